"""The rows of products and of linear algebra."""

from __future__ import annotations

from typing import Literal

import numpy as np
from pytensor.graph import basic as theirs

from theano.gof.graph import Constant
from theano.interop.pytensor.table import plain_rows, row
from theano.interop.pytensor.types import in_dtype
from theano.scalar.operators import ops
from theano.tensor.creation import zeros
from theano.tensor.diagonals import eye
from theano.tensor.joining import concatenate
from theano.tensor.linalg import factors, functions, systems
from theano.tensor.linalg.base import adjoint, check_square
from theano.tensor.products import batched_dot, dot
from theano.tensor.shape import shape_i
from theano.tensor.var import Tensor, TensorConstant

_SHORT_SIDE = 32
_STRUCTURES = {"gen": "general", "sym": "symmetric", "her": "hermitian"}


class SolveOrNan(systems.Solve):
    """Gives NaN for a singular matrix, as PyTensor does, so that a sampler rejects the point."""

    def compute(self, A: np.ndarray, b: np.ndarray) -> np.ndarray:
        check_square(A)
        try:
            return super().compute(A, b)
        except np.linalg.LinAlgError:
            return np.full_like(b, np.nan)


def _operands(node: theirs.Apply, *inputs: Tensor) -> list[Tensor]:
    return [in_dtype(x, node.outputs[0].type.dtype) for x in inputs]


def _triangular(a: Tensor, b: Tensor, lower: bool) -> Tensor:
    return SolveOrNan("lower_triangular" if lower else "upper_triangular")(a, b)


def _by_factor(factor: Tensor, b: Tensor, lower: bool) -> Tensor:
    left, right = (factor, adjoint(factor)) if lower else (adjoint(factor), factor)
    return _triangular(right, _triangular(left, b, True), False)


plain_rows(
    {
        "BatchedDot": batched_dot,
        "MatrixInverse": systems.matrix_inverse,
        "SLogDet": lambda x: systems.slogdet.make_node(x).outputs,
        "Expm": functions.expm,
    }
)


def _lengthwise(x: Tensor) -> Tensor:
    """Lay out a constant matrix along its long side, where the BLAS is slow for the short one."""
    if not isinstance(x, Constant) or x.ndim != 2 or min(x.data.shape) > _SHORT_SIDE:
        return x
    order: Literal["C", "F"] = "F" if x.data.shape[0] > x.data.shape[1] else "C"
    return TensorConstant(x.type, np.asarray(x.data, order=order))


@row("Dot Dot22")
def _product(node: theirs.Apply, *inputs: Tensor) -> Tensor:
    x, y = _operands(node, *inputs)
    has_vector = sum(not flag for flag in node.outputs[0].type.broadcastable) <= 1
    return dot(_lengthwise(x), _lengthwise(y)) if has_vector else dot(x, y)


@row("Det")
def _determinant(node: theirs.Apply, x: Tensor) -> Tensor:
    return systems.det(*_operands(node, x))


@row("Cholesky")
def _cholesky(node: theirs.Apply, x: Tensor) -> Tensor:
    return factors.Cholesky(node.op.lower, "nan")(*_operands(node, x))


@row("SolveTriangular")
def _solve_triangular(node: theirs.Apply, *inputs: Tensor) -> Tensor:
    a, b = _operands(node, *inputs)
    if node.op.unit_diagonal:
        a = ops.switch(eye(shape_i(a, 0), dtype="bool"), a.ones_like(), a)
    return _triangular(a, b, node.op.lower)


@row("CholeskySolve")
def _solve_by_factor(node: theirs.Apply, *inputs: Tensor) -> Tensor:
    factor, b = _operands(node, *inputs)
    return _by_factor(factor, b, node.op.lower)


@row("Solve")
def _solve(node: theirs.Apply, *inputs: Tensor) -> Tensor | None:
    (a, b), kind, lower = _operands(node, *inputs), node.op.assume_a, node.op.lower
    if kind == "pos":
        return _by_factor(factors.Cholesky(lower, "nan")(a), b, lower)
    return SolveOrNan(_STRUCTURES[kind], lower)(a, b) if kind in _STRUCTURES else None


@row("BlockDiagonal")
def _block_diagonal(node: theirs.Apply, *inputs: Tensor) -> Tensor:
    blocks = _operands(node, *inputs)

    def band(k: int, x: Tensor) -> Tensor:
        gaps = [zeros((shape_i(x, 0), shape_i(other, 1)), x.dtype) for other in blocks]
        return concatenate([*gaps[:k], x, *gaps[k + 1 :]], axis=1)

    return concatenate([band(k, x) for k, x in enumerate(blocks)])
