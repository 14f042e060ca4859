"""Functions of matrices: powers, the exponential, norms, and tensors treated as matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.gof.graph import Apply
from theano.gof.hints import Array, Cell
from theano.gradient.barriers import disconnected_grad
from theano.gradient.matrices import for_each_item
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import diagonals, math, statistics
from theano.tensor.axes import one_axis, shape_padleft, shape_padright
from theano.tensor.joining import concatenate
from theano.tensor.linalg.base import (
    Composed,
    LapackOp,
    as_matrix,
    check_square,
    inexact_dtype,
)
from theano.tensor.linalg.factors import SVD
from theano.tensor.linalg.systems import matrix_inverse, solve
from theano.tensor.products import dot, grouped
from theano.tensor.shape import shape_i
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


def diag(x: TensorLike) -> Tensor:
    """Return the diagonal of a matrix, or the matrix that has a vector as its diagonal."""
    x = as_tensor_variable(x)
    if x.ndim not in (1, 2):
        raise TypeError(f"diag needs a vector or a matrix, but {x} is a {x.type}")
    return diagonals.diag(x)


def matrix_power(M: TensorLike, n: int) -> Tensor:
    """Return the square `M`, or each of a stack, raised to the integer `n`, even a negative one."""
    M = as_tensor_variable(M)
    if M.ndim > 2:
        return cast("Tensor", for_each_item(lambda item: [matrix_power(item, n)], [M])[0])
    M = as_matrix(M, "matrix_power")
    if not isinstance(n, (int, np.integer)):
        raise TypeError(f"the exponent of matrix_power must be a Python integer, got {n!r}")
    if n == 0:
        return diagonals.identity_like(M)
    result = base = M if n > 0 else matrix_inverse(M)
    for digit in f"{abs(n):b}"[1:]:
        result = dot(result, result) if digit == "0" else dot(dot(result, result), base)
    return result


def spectral_radius_bound(X: TensorLike, log2_exponent: int) -> Tensor:
    """Return an upper bound on the size of the eigenvalues of the symmetric `X`.

    It is a root of the trace of `X` squared `log2_exponent` times, and tightens as that grows.
    """
    X = as_matrix(X, "spectral_radius_bound")
    if not isinstance(log2_exponent, (int, np.integer)):
        raise TypeError(f"log2_exponent must be an integer, got {log2_exponent!r}")
    if log2_exponent < 1:
        raise ValueError(f"log2_exponent must be positive, got {log2_exponent}")
    # The powers are kept near 1, or they would soon overflow, or underflow to a false bound of 0.
    X, factors = X.astype(inexact_dtype(X)), []
    for k in range(log2_exponent):
        largest = disconnected_grad(abs(X).max())
        scale = math.switch(math.eq(largest, 0), 1, largest)
        X = matrix_power(X / scale, 2)
        factors.append(scale**0.5**k)
    return math.mul(*factors, diagonals.trace(X) ** 0.5**log2_exponent)


class Expm(LapackOp):
    """The exponential of a square matrix."""

    def compute(self, a: np.ndarray) -> np.ndarray:
        import scipy.linalg

        check_square(a)
        return cast("Array", scipy.linalg.expm(a))

    def pullback(self, a: Tensor, z: Tensor, gz: Tensor) -> list[Tensor]:
        return [ExpmGrad()(conjugate(a), gz)]


expm = Expm()


class ExpmGrad(Composed):
    """The gradient of `Expm`, given the matrix and the gradient of the result."""

    def expression(self, a: Tensor, gz: Tensor) -> Tensor:
        rows = [concatenate(blocks, axis=1) for blocks in ([a.T, gz], [a.zeros_like(), a.T])]
        n = shape_i(a, 0)
        return expm(concatenate(rows))[:n, n:]

    def simpler(self, node: Apply[Tensor]) -> None:
        """The expression is less accurate."""

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        import scipy.linalg

        # This avoids the matrix of twice the size, whose accuracy suffers from a large gradient.
        a, gz = inputs
        result = scipy.linalg.expm_frechet(a.T, gz, None, False, False) if a.size else a
        output_storage[0][0] = np.array(result, node.outputs[0].dtype)


def _matrix_norm(x: Tensor, order: float | str | None) -> Tensor:
    if order in (None, "fro"):
        return statistics.norm(x, 2)
    if order == "nuc":
        return SVD(compute_uv=False)(x).sum()
    if order is None or isinstance(order, str) or order not in (1, -1, 2, -2, np.inf, -np.inf):
        raise ValueError(f"a matrix has no norm of order {order!r}")
    sizes = SVD(compute_uv=False)(x) if abs(order) == 2 else abs(x).sum(int(abs(order) != 1))
    return sizes.max() if order > 0 else sizes.min()


def norm(x: TensorLike, ord: float | str | None = None) -> Tensor:
    """Return a norm of a vector or a matrix. The orders are NumPy's, and "inf" and "-inf"."""
    x, order = as_tensor_variable(x), float(str(ord)) if ord in ("inf", "-inf") else ord
    x = x.astype(inexact_dtype(x)) if KIND[x.dtype] in "biu" else x
    if x.ndim not in (1, 2):
        error = NotImplementedError if x.ndim else ValueError
        raise error(f"norm needs a vector or a matrix, but {x} is a {x.type}")
    if x.ndim == 2:
        return _matrix_norm(x, order)
    if isinstance(order, str):
        raise ValueError(f"a vector has no norm of order {order!r}")
    return abs(x).sum() if order == 1 else statistics.norm(x, 2 if order is None else order)


def _lengths(x: Tensor, axes: Sequence[int]) -> list[Tensor]:
    return [shape_i(x, axis) for axis in axes]


def kron(a: TensorLike, b: TensorLike) -> Tensor:
    """Return the Kronecker product, in which a vector beside a matrix counts as a row.

    Beyond matrices, the axes of `a` and then `b` are lined up, the first is merged with the
    third and the second with the fourth.
    """
    a, b = as_tensor_variable(a), as_tensor_variable(b)
    if a.ndim == 0 or b.ndim == 0:
        return math.mul(a, b)
    if a.ndim + b.ndim == 3:
        a, b = (shape_padleft(x, 2 - x.ndim) for x in (a, b))
    products = shape_padright(a, b.ndim) * b
    if products.ndim == 2:
        return grouped(products, [0, 1])
    return grouped(products, [0, 2], [1, 3], *([axis] for axis in range(4, products.ndim)))


class TensorInv(Composed):
    """The inverse with respect to ``tensordot`` over the first `ind` axes."""

    __props__ = ("ind",)

    def __init__(self, ind: int = 2) -> None:
        self.ind = ind

    def expression(self, a: Tensor) -> Tensor:
        if not 0 < self.ind <= a.ndim:
            raise ValueError(f"ind must lie between 1 and the rank {a.ndim}, got {self.ind}")
        rows, columns = range(self.ind), range(self.ind, a.ndim)
        return matrix_inverse(grouped(a, rows, columns)).reshape(_lengths(a, [*columns, *rows]))

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[*shapes[0][self.ind :], *shapes[0][: self.ind]]]


def tensorinv(a: TensorLike, ind: int = 2) -> Tensor:
    """Return the inverse of `a`, taken as a matrix whose rows are its first `ind` axes."""
    return TensorInv(ind).expression(as_tensor_variable(a))


class TensorSolve(Composed):
    """The x whose ``tensordot`` with `a`, over all its axes, is `b`. `axes` of `a` move last."""

    __props__ = ("axes",)

    def __init__(self, axes: Sequence[int] | None = None) -> None:
        self.axes = None if axes is None else tuple(axes)

    def _split(self, a: Tensor, b: Tensor) -> tuple[list[int], list[int]]:
        """Return the axes of `a` that belong to `b`, and those that belong to the solution."""
        if b.ndim > a.ndim:
            raise TypeError(f"the right side {b} has more dimensions than {a}")
        last = [one_axis(axis, a.ndim) for axis in self.axes or ()]
        order = [*(axis for axis in range(a.ndim) if axis not in last), *last]
        return order[: b.ndim], order[b.ndim :]

    def expression(self, a: Tensor, b: Tensor) -> Tensor:
        rows, columns = self._split(a, b)
        return solve(grouped(a, rows, columns), b.flatten()).reshape(_lengths(a, columns))

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[0][axis] for axis in self._split(*node.inputs)[1]]]


def tensorsolve(a: TensorLike, b: TensorLike, axes: Sequence[int] | None = None) -> Tensor:
    """Solve ``tensordot(a, x, x.ndim) == b`` for x, after moving `axes` of `a` to the end."""
    return TensorSolve(axes).expression(as_tensor_variable(a), as_tensor_variable(b))
