"""Linear systems, inverses and determinants."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array
from theano.gof.texts import describe
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor.contraction import matmul
from theano.tensor.diagonals import tril, triu
from theano.tensor.linalg.base import (
    LapackOp,
    ResultTypes,
    adjoint,
    as_columns,
    check_square,
    folded,
    half_triangle,
    lapack,
    matrix_dot,
    real_dtype,
)
from theano.tensor.linalg.kernels import NativeLapackOp
from theano.tensor.products import dot
from theano.tensor.shape import shape_i
from theano.tensor.stacks import merged, parted
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable

# NumPy and SciPy do not declare what most of their functions return.
# mypy: disable-error-code="no-any-return"

MATRIX_STRUCTURES = (
    "general", "symmetric", "lower_triangular", "upper_triangular", "hermitian", "banded",
    "diagonal", "toeplitz",
)  # fmt: skip
#: The structure of the transpose, for the structures of which only one triangle is read.
TRIANGLES = {"lower_triangular": "upper_triangular", "upper_triangular": "lower_triangular"}
#: The structures of which one triangle is read, and stands for the other too.
MIRRORED = ("symmetric", "hermitian")


class Solve(NativeLapackOp):
    """The x for which ``dot(A, x)`` is `b`, a vector or a matrix; or one for each of two stacks.

    Of a triangular `A_structure` only that triangle is read. Of a symmetric or Hermitian one, the
    `lower` triangle is, or else the upper, as in SciPy. Every other is solved as a general one.
    The last two arguments permit overwriting, which is never done.
    """

    __props__ = ("A_structure", "lower")
    ranks, job = ((2,), (1, 2)), "solve"

    def __init__(
        self,
        A_structure: str = "general",
        lower: bool = False,
        overwrite_A: bool = False,
        overwrite_b: bool = False,
    ) -> None:
        if A_structure not in MATRIX_STRUCTURES:
            raise ValueError(f"A_structure must be one of {MATRIX_STRUCTURES}, got {A_structure!r}")
        self.A_structure = A_structure
        self.lower = bool(lower) if A_structure in MIRRORED else A_structure == "lower_triangular"
        self.overwrite_A, self.overwrite_b = overwrite_A, overwrite_b

    @property
    def structure(self) -> str:
        if self.A_structure in MIRRORED:
            return "mirrored lower" if self.lower else "mirrored upper"
        # A stored op may have a `lower` that contradicts its triangle.
        return self.A_structure.split("_")[0] if self.A_structure in TRIANGLES else "general"

    def compute(self, A: np.ndarray, b: np.ndarray) -> np.ndarray:
        check_square(A)
        if len(A) != len(b):
            raise ValueError(f"a matrix of shape {A.shape} does not fit a right side of {b.shape}")
        if b.size == 0:
            return b.copy()
        if self.A_structure in TRIANGLES:
            # LAPACK reads a matrix in C order as its transpose, which saves a copy.
            flip, lower = A.flags.c_contiguous, self.A_structure == "lower_triangular"
            x, info = lapack("trtrs", A.dtype)(A.T if flip else A, b, lower != flip, flip)
        else:
            *_, x, info = lapack("gesv", A.dtype)(self._whole(A), b)
        if info:
            raise np.linalg.LinAlgError("Singular matrix")
        return x

    def _whole(self, A: np.ndarray) -> np.ndarray:
        if self.A_structure not in MIRRORED:
            return A
        is_read, is_hermitian = np.tri(len(A), dtype=bool), self.A_structure == "hermitian"
        whole = np.where(
            is_read if self.lower else is_read.T, A, A.T.conj() if is_hermitian else A.T
        )
        if is_hermitian:
            np.fill_diagonal(whole, A.diagonal().real)
        return whole

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Sequence[Tensor] | None:
        A, b = inputs
        if stacked[0]:
            return super().batching_rule(node, inputs, stacked)
        # One factorisation serves all the right sides, as columns.
        last = A.ndim - 1
        if b.ndim == A.ndim:
            return [self(A, b.dimshuffle([*range(1, b.ndim), 0])).dimshuffle([last, *range(last)])]
        return [parted(self(A, merged(b, last)), shape_i(b, 0), shape_i(b, A.ndim), last)]

    def pullback(self, A: Tensor, b: Tensor, x: Tensor, gx: Tensor) -> list[Tensor]:
        structure = self.A_structure
        gb = Solve(TRIANGLES.get(structure, structure), not self.lower)(adjoint(A), gx)
        gA = -dot(as_columns(gb), adjoint(as_columns(x)))
        if structure in TRIANGLES:
            gA = tril(gA) if structure == "lower_triangular" else triu(gA)
        elif structure == "symmetric":
            gA = half_triangle(gA + gA.T, self.lower)
        elif structure == "hermitian":
            gA = folded(gA, self.lower)
        return [gA, gb]


class SolveDefinite(Solve):
    """`Solve` for a positive semi-definite `A`: by Cholesky's method, unless that breaks down."""

    structure = "definite"

    def compute(self, A: np.ndarray, b: np.ndarray) -> np.ndarray:
        if b.size and A.shape == (len(b), len(b)):
            _, x, info = lapack("posv", A.dtype)(A, b)
            if not info:
                return x
        return super().compute(A, b)


solve, solve_symmetric = Solve(), Solve("symmetric")
solve_lower_triangular = Solve("lower_triangular", lower=True)
solve_upper_triangular = Solve("upper_triangular")
describe(
    solve,
    """The x for which ``dot(A, x)`` is `b`, a vector or a matrix, for any square `A`.

    >>> T.slinalg.solve(np.diag([2.0, 4.0]), np.ones(2)).eval().tolist()
    [0.5, 0.25]
    """,
)
describe(solve_symmetric, "The same as `solve`, for a symmetric `A`.")
describe(
    solve_lower_triangular, "The same as `solve`, but it reads only the lower triangle of `A`."
)
describe(
    solve_upper_triangular, "The same as `solve`, but it reads only the upper triangle of `A`."
)


class MatrixInverse(NativeLapackOp):
    """The inverse of a square matrix. Where it is only multiplied, a system is solved instead."""

    job, compute, computes_stacks = "invert", staticmethod(np.linalg.inv), True

    def pullback(self, x: Tensor, z: Tensor, gz: Tensor) -> list[Tensor]:
        return [-matrix_dot(adjoint(z), gz, adjoint(z))]

    def R_op(
        self, inputs: list[Tensor], eval_points: list[Tensor | None]
    ) -> Sequence[Variable | None]:
        z = self(*inputs)
        return [None if eval_points[0] is None else -matmul(matmul(z, eval_points[0]), z)]


matrix_inverse = MatrixInverse()


class MatrixPinv(LapackOp):
    """The pseudo-inverse of Moore and Penrose. Its gradient holds while the rank stays the same."""

    def result_types(self, x: Tensor) -> ResultTypes:
        return [(x.dtype, x.broadcastable[::-1])]

    compute, computes_stacks, needs_finite = staticmethod(np.linalg.pinv), True, True

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[0][::-1]]

    def pullback(self, x: Tensor, z: Tensor, gz: Tensor) -> list[Tensor]:
        # The gradient comes first in each product, so that the inverse is never squared by itself.
        zh, gh = adjoint(z), adjoint(gz)
        left, right = matrix_dot(gh, z, zh), dot(zh, dot(z, gh))
        outside = left - matrix_dot(x, z, left) + right - dot(right, dot(z, x))
        return [outside - matrix_dot(zh, gz, zh)]


pinv = MatrixPinv()


def _exact_determinant(x: np.ndarray) -> int:
    """Bareiss's elimination, in which every division is exact, on Python's integers."""
    check_square(x)
    rest, sign, pivot = x.astype(object), 1, 1
    while len(rest):
        candidates = np.flatnonzero(rest[:, 0])
        if not len(candidates):
            return 0
        if row := candidates[0]:
            rest[[0, row]], sign = rest[[row, 0]], -sign
        minors = rest[1:, 1:] * rest[0, 0] - rest[1:, :1] * rest[:1, 1:]
        rest, pivot = minors // pivot, rest[0, 0]
    return sign * pivot


class Det(NativeLapackOp):
    """The determinant of a square matrix. That of int32 or int64 is exact, in the same dtype."""

    job = "determinant"

    def make_node(self, x: TensorLike) -> Apply[Tensor]:  # type: ignore[override]
        x = as_tensor_variable(x)
        node = super().make_node(x)
        if x.dtype in ("int32", "int64"):
            return Apply(self, [x], [node.outputs[0].type.clone(x.dtype).make_variable()])
        return node

    def result_types(self, x: Tensor) -> ResultTypes:
        return [(x.dtype, ())]

    def compute(self, x: np.ndarray) -> int | np.inexact:
        # Storing a Python integer that does not fit raises OverflowError.
        return _exact_determinant(x) if x.dtype.kind == "i" else np.linalg.det(x)

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[]]

    def pullback(self, x: Tensor, z: Tensor, gz: Tensor) -> list[Tensor]:
        return [gz * conjugate(Cofactors()(x))]


class Cofactors(NativeLapackOp):
    """The derivative of the determinant for each item, which a singular matrix has too."""

    job = "cofactors"

    def compute(self, x: np.ndarray) -> np.ndarray:
        size = np.linalg.det(x)
        if np.finfo(x.dtype).tiny <= abs(size) < np.inf or not np.isfinite(x).all():
            return size * np.linalg.inv(x).T
        left, values, right = np.linalg.svd(x)
        others = np.where(np.eye(len(x), dtype=bool), 1, values).prod(1)
        return np.linalg.det(left @ right) * ((left * others) @ right).conj()

    def pullback(self, x: Tensor, z: Tensor, gz: Tensor) -> list[Tensor]:
        return [conjugate(CofactorSlopes()(x, conjugate(gz)))]


class CofactorSlopes(LapackOp):
    """How the cofactors of a matrix, singular or not, change along each of `order` directions."""

    __props__ = ("order",)
    order = 1

    def __init__(self, order: int = 1) -> None:
        self.order = order

    ranks = property(lambda self: ((2,),) * (1 + self.order))

    def compute(self, x: np.ndarray, direction: np.ndarray, *others: np.ndarray) -> np.ndarray:
        if not all(np.isfinite(each).all() for each in (x, *others)):
            return np.full_like(x, np.nan)
        return self._along_all(x, direction, *others) if others else self._along(x, direction)

    def _along_all(self, x: np.ndarray, *directions: np.ndarray) -> np.ndarray:
        """Along a line the result is a polynomial, so its values on a circle give its slope."""
        *rest, line = directions
        if not line.any():
            return np.zeros_like(x)
        radius = (np.linalg.norm(x) or 1) / np.linalg.norm(line) / len(x)
        points = radius * np.exp(2j * np.pi * np.arange(len(x) + 1) / (len(x) + 1))
        slope = cast("Array", sum(self.compute(x + t * line, *rest) / t for t in points)) / len(
            points
        )
        return slope if np.iscomplexobj(x) else slope.real

    def _along(self, x: np.ndarray, direction: np.ndarray) -> np.ndarray:
        left, values, right = np.linalg.svd(x)
        # For a diagonal matrix, each term is the product of all its values but two.
        same = np.eye(len(x), dtype=bool)
        rows, ones = np.where(same, 1, values), np.ones((len(x), 1), values.dtype)
        before = np.cumprod(np.hstack([ones, rows]), 1)[:, :-1]
        after = np.cumprod(np.hstack([ones, rows[:, ::-1]]), 1)[:, -2::-1]
        others = np.where(same, 0, before * after)
        turned = left.conj().T @ direction @ right.conj().T
        slopes = np.diag(others @ turned.diagonal()) - others * turned.T
        return np.linalg.det(left @ right) * (left.conj() @ slopes @ right.conj())

    def pullback(self, x: Tensor, *given: Tensor) -> list[Tensor]:
        # With the gradient as one more direction, this is a derivative, and so symmetric in all.
        *directions, _, gz = given
        slopes = [CofactorSlopes(self.order + 1)(x, conjugate(gz), *directions)]
        for k in range(self.order):
            slopes.append(self(x, conjugate(gz), *directions[:k], *directions[k + 1 :]))
        return [conjugate(slope) for slope in slopes]


det = Det()


class SLogDet(NativeLapackOp):
    """The sign of the determinant and the logarithm of its size, which does not overflow."""

    def result_types(self, x: Tensor) -> ResultTypes:
        return [(x.dtype, ()), (real_dtype(x.dtype), ())]

    job, compute, computes_stacks = "determinant", staticmethod(np.linalg.slogdet), True

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[], []]

    def pullback(
        self, x: Tensor, sign: Tensor, size: Tensor, gsign: Tensor | None, gsize: Tensor | None
    ) -> list[Tensor]:
        if gsign is not None and KIND[x.dtype] == "c":
            turning = (gsign * sign.conj() - gsign.conj() * sign) / 2
            gsize = turning if gsize is None else gsize + turning
        return [x.zeros_like() if gsize is None else gsize * adjoint(matrix_inverse(x))]


slogdet = SLogDet()
