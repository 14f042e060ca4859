"""Linear systems, inverses and determinants."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Symbolic
from theano.tensor.diagonals import tril, triu
from theano.tensor.linalg.base import (
    LapackOp,
    ResultTypes,
    as_columns,
    check_square,
    lapack,
    matrix_dot,
    real_dtype,
)
from theano.tensor.products import dot
from theano.tensor.var import as_tensor_variable

MATRIX_STRUCTURES = (
    "general", "symmetric", "lower_triangular", "upper_triangular", "hermitian", "banded",
    "diagonal", "toeplitz",
)  # fmt: skip
#: The structure of the transpose, for the structures of which only one triangle is read.
TRIANGLES = {"lower_triangular": "upper_triangular", "upper_triangular": "lower_triangular"}


class Solve(LapackOp):
    """The x for which ``dot(A, x)`` is `b`, a vector or a matrix.

    Of a triangular `A_structure` only that triangle is read. Every other structure is solved as
    a general one, and the remaining arguments have no effect.
    """

    __props__ = ("A_structure",)
    ranks = ((2,), (1, 2))

    def __init__(
        self,
        A_structure: str = "general",
        lower: bool = False,
        overwrite_A: bool = False,
        overwrite_b: bool = False,
    ) -> None:
        if A_structure not in MATRIX_STRUCTURES:
            raise ValueError(f"A_structure must be one of {MATRIX_STRUCTURES}, got {A_structure!r}")
        self.A_structure, self.lower = A_structure, lower
        self.overwrite_A, self.overwrite_b = overwrite_A, overwrite_b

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
            *_, x, info = lapack("gesv", A.dtype)(A, b)
        if info:
            raise np.linalg.LinAlgError("Singular matrix")
        return x

    def pullback(self, A: Symbolic, b: Symbolic, x: Symbolic, gx: Symbolic) -> list[Symbolic]:
        gb = Solve(TRIANGLES.get(self.A_structure, self.A_structure))(A.T, gx)
        gA = -dot(as_columns(gb), as_columns(x).T)
        if self.A_structure in TRIANGLES:
            gA = tril(gA) if self.A_structure == "lower_triangular" else triu(gA)
        return [gA, gb]


solve, solve_symmetric = Solve(), Solve("symmetric")
solve_lower_triangular = Solve("lower_triangular", lower=True)
solve_upper_triangular = Solve("upper_triangular")


class MatrixInverse(LapackOp):
    """The inverse of a square matrix. Where it is only multiplied, a system is solved instead."""

    compute = staticmethod(np.linalg.inv)

    def pullback(self, x: Symbolic, z: Symbolic, gz: Symbolic) -> list[Symbolic]:
        return [-matrix_dot(z.T, gz, z.T)]

    def R_op(self, inputs: list[Symbolic], eval_points: list[Symbolic]) -> list[Symbolic]:
        z = self(*inputs)
        return [None if eval_points[0] is None else -matrix_dot(z, eval_points[0], z)]


matrix_inverse = MatrixInverse()


class MatrixPinv(LapackOp):
    """The pseudo-inverse of Moore and Penrose. Its gradient holds while the rank stays the same."""

    def result_types(self, x: Symbolic) -> ResultTypes:
        return [(x.dtype, x.broadcastable[::-1])]

    compute = staticmethod(np.linalg.pinv)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [shapes[0][::-1]]

    def pullback(self, x: Symbolic, z: Symbolic, gz: Symbolic) -> list[Symbolic]:
        left, right = matrix_dot(gz.T, z, z.T), matrix_dot(z.T, z, gz.T)
        outside = left - matrix_dot(x, z, left) + right - matrix_dot(right, z, x)
        return [outside - matrix_dot(z.T, gz, z.T)]


pinv = MatrixPinv()


class Det(LapackOp):
    """The determinant of a square matrix. That of int32 or int64 is rounded to the same dtype."""

    def make_node(self, x: Any) -> Apply:  # type: ignore[override]
        x = as_tensor_variable(x)
        node = super().make_node(x)
        if x.dtype in ("int32", "int64"):
            return Apply(self, [x], [x.type.clone(broadcastable=()).make_variable()])
        return node

    def result_types(self, x: Symbolic) -> ResultTypes:
        return [(x.dtype, ())]

    def compute(self, x: np.ndarray) -> Any:
        # Storing a Python integer that does not fit raises OverflowError.
        return round(np.linalg.det(x)) if x.dtype.kind == "i" else np.linalg.det(x)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[]]

    def pullback(self, x: Symbolic, z: Symbolic, gz: Symbolic) -> list[Symbolic]:
        return [gz * z * matrix_inverse(x).T]


det = Det()


class SLogDet(LapackOp):
    """The sign of the determinant and the logarithm of its size, which does not overflow."""

    def result_types(self, x: Symbolic) -> ResultTypes:
        return [(x.dtype, ()), (real_dtype(x.dtype), ())]

    compute = staticmethod(np.linalg.slogdet)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[], []]

    def pullback(self, x: Symbolic, sign: Any, size: Any, gsign: Any, gsize: Any) -> list[Symbolic]:
        return [x.zeros_like() if gsize is None else gsize * matrix_inverse(x).T]


slogdet = SLogDet()
