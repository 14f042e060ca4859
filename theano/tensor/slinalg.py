"""The linear algebra of ``scipy.linalg``, for symbolic matrices."""

from theano.tensor.linalg.factors import Cholesky, CholeskyGrad, cholesky
from theano.tensor.linalg.functions import Expm, ExpmGrad, expm, kron
from theano.tensor.linalg.spectra import Eigvalsh, EigvalshGrad, eigvalsh
from theano.tensor.linalg.systems import (
    MATRIX_STRUCTURES,
    Solve,
    solve,
    solve_lower_triangular,
    solve_symmetric,
    solve_upper_triangular,
)

__all__ = [
    "Cholesky", "CholeskyGrad", "Eigvalsh", "EigvalshGrad", "Expm", "ExpmGrad", "MATRIX_STRUCTURES",
    "Solve", "cholesky", "eigvalsh", "expm", "kron", "solve", "solve_lower_triangular",
    "solve_symmetric", "solve_upper_triangular",
]  # fmt: skip
