"""Eigenvalues and eigenvectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.gof.facts import DeviceCall
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Array
from theano.gof.op import outputs_of
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor.diagonals import diag
from theano.tensor.linalg.base import (
    MATRIX,
    VECTOR,
    Composed,
    LapackOp,
    ResultTypes,
    adjoint,
    folded,
    matrix_dot,
    mirrored,
    real_dtype,
)
from theano.tensor.linalg.factors import cholesky, no_phase, over_gaps
from theano.tensor.linalg.systems import solve, solve_lower_triangular, solve_upper_triangular
from theano.tensor.products import dot
from theano.tensor.static import uniform_value
from theano.tensor.var import Dims, Lengths, Tensor


def _in_eigenbasis(w: Tensor, v: Tensor, gw: Tensor | None, gv: Tensor | None) -> Tensor:
    """Return the gradient for the matrix, in the basis `v`, whose vectors have a fixed length.

    The gaps, which are infinite where eigenvalues repeat, enter only if the vectors matter.
    """
    if gv is None:
        return diag(cast("Tensor", gw))  # one of the two is connected
    along = dot(v.T, gv - v * (v * gv).sum(0))
    turning = over_gaps(along, w, gv, uniform_value(gv) is None)
    return turning if gw is None else turning + diag(gw)


class Eig(LapackOp):
    """The eigenvalues of a square matrix, and its right eigenvectors as columns of length 1.

    They have the dtype of the matrix: cast it to a complex one if they are not real.
    """

    def result_types(self, a: Tensor) -> ResultTypes:
        return [(a.dtype, VECTOR), (a.dtype, MATRIX)]

    def compute(self, a: np.ndarray) -> tuple[Array, Array]:
        w, v = np.linalg.eig(a)
        if a.dtype.kind == "c" or w.dtype.kind != "c":
            return w, v
        # Rounding is judged for each value by the items that its own vector meets.
        sizes = (abs(a) @ abs(v)).max(0) / abs(v).max(0)
        noise = 4 * len(a) ** 0.5 * np.finfo(a.dtype).eps * sizes
        if (abs(w.imag) > noise).any() and not np.array_equal(a, a.T):
            raise np.linalg.LinAlgError(
                "this real matrix has complex eigenvalues; cast it to a complex dtype for eig"
            )
        # Rounding split a repeated value into a conjugate pair, whose two parts span its space.
        v = np.where(w.imag < 0, v.imag, v.real)
        return w.real, v / np.linalg.norm(v, axis=0)

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[0][:1], shapes[0]]

    def pullback(
        self, a: Tensor, w: Tensor, v: Tensor, gw: Tensor | None, gv: Tensor | None
    ) -> Sequence[Variable]:
        if KIND[a.dtype] == "c" and gv is not None:
            return no_phase(self, a)
        return [solve(adjoint(v), dot(_in_eigenbasis(w, v, gw, gv), adjoint(v)))]


eig = Eig()


def _triangle_name(UPLO: str) -> str:
    if UPLO not in ("L", "U"):
        raise ValueError(f"UPLO must be 'L' or 'U', got {UPLO!r}")
    return UPLO


class Eigh(Eig):
    """The rising eigenvalues, and eigenvectors, of the Hermitian matrix in the triangle `UPLO`."""

    __props__ = ("UPLO",)
    job, computes_stacks = "eigh", True

    def __init__(self, UPLO: str = "L") -> None:
        self.UPLO = _triangle_name(UPLO)

    def result_types(self, a: Tensor) -> ResultTypes:
        return [(real_dtype(a.dtype), VECTOR), (a.dtype, MATRIX)]

    def compute(self, a: np.ndarray) -> tuple[Array, Array]:
        return np.linalg.eigh(a, "L" if self.UPLO == "L" else "U")

    def pullback(
        self, a: Tensor, w: Tensor, v: Tensor, gw: Tensor | None, gv: Tensor | None
    ) -> Sequence[Variable]:
        if KIND[a.dtype] == "c" and gv is not None:
            return no_phase(self, a)
        return [EighGrad(self.UPLO).expression(a, w, v, gw, gv)]


def eigh(a: TensorLike, UPLO: str = "L") -> list[Tensor]:
    """Return the eigenvalues and eigenvectors of the Hermitian `a`, read from one triangle."""
    return outputs_of(Eigh(UPLO), a)


class EighGrad(Composed):
    """The gradient of `Eigh`, given the matrix, the two results and their gradients."""

    __props__ = ("UPLO",)

    def __init__(self, UPLO: str = "L") -> None:
        self.UPLO = _triangle_name(UPLO)

    def expression(
        self, x: Tensor, w: Tensor, v: Tensor, gw: Tensor | None, gv: Tensor | None
    ) -> Tensor:
        return folded(matrix_dot(v, _in_eigenbasis(w, v, gw, gv), adjoint(v)), self.UPLO == "L")


class Eigvalsh(LapackOp):
    """The rising w for which ``dot(a, v)`` is ``w * dot(b, v)``, for a positive definite `b`.

    Both are Hermitian, and read from the `lower` triangle or else the upper. Without `b`, these
    are the eigenvalues of `a`.
    """

    __props__ = ("lower",)
    ranks, job = ((2,), (2,)), "eigh"

    def __init__(self, lower: bool = True) -> None:
        self.lower = bool(lower)

    def make_node(self, a: TensorLike, b: TensorLike | None = None) -> Apply[Tensor]:  # type: ignore[override]
        if b is None or (isinstance(b, Constant) and b.data is None):
            plain = Eigh().make_node(a)
            return Apply(self, plain.inputs, [plain.outputs[0].type.make_variable()])
        return super().make_node(a, b)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return super().device_call(node) if len(node.inputs) == 1 else None

    def result_types(self, *inputs: Tensor) -> ResultTypes:
        return [(real_dtype(inputs[0].dtype), VECTOR)]

    def compute(self, *arrays: Array) -> Array:
        import scipy.linalg

        return cast("Array", scipy.linalg.eigvalsh(*arrays, lower=self.lower))

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[0][:1]]

    def pullback(self, *variables: Tensor) -> Sequence[Variable]:
        a, *b, _, gw = variables
        if b:
            return EigvalshGrad(self.lower).expression(a, b[0], gw)
        plain = Eigh("L" if self.lower else "U")
        w, v = plain(a)
        return plain.pullback(a, w, v, gw, None)


def eigvalsh(a: TensorLike, b: TensorLike | None = None, lower: bool = True) -> Tensor:
    """Return the eigenvalues of the Hermitian `a`, relative to the positive definite `b`."""
    return Eigvalsh(lower)(a, b)


class EigvalshGrad(Composed):
    """The gradients of `Eigvalsh`, given the two matrices and the gradient of the result."""

    __props__ = ("lower",)

    def __init__(self, lower: bool = True) -> None:
        self.lower = bool(lower)

    def expression(self, a: Tensor, b: Tensor, gw: Tensor) -> list[Tensor]:
        # The factor of b turns this into an ordinary eigenproblem.
        factor = cholesky(b if self.lower else adjoint(b))
        half = solve_lower_triangular(factor, mirrored(a, self.lower))
        w, rotation = eigh(solve_lower_triangular(factor, adjoint(half)))
        v = solve_upper_triangular(adjoint(factor), rotation)
        return [folded(dot(v * weights, adjoint(v)), self.lower) for weights in (gw, -gw * w)]
