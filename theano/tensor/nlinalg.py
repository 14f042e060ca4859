"""The linear algebra of ``numpy.linalg``, for symbolic matrices."""

from theano.tensor.diagonals import AllocDiag, ExtractDiag, trace
from theano.tensor.linalg.base import matrix_dot
from theano.tensor.linalg.factors import SVD, QRFull, QRIncomplete, lstsq, qr, svd
from theano.tensor.linalg.functions import (
    TensorInv,
    TensorSolve,
    diag,
    matrix_power,
    norm,
    tensorinv,
    tensorsolve,
)
from theano.tensor.linalg.spectra import Eig, Eigh, EighGrad, eig, eigh
from theano.tensor.linalg.systems import (
    Det,
    MatrixInverse,
    MatrixPinv,
    SLogDet,
    det,
    matrix_inverse,
    pinv,
    slogdet,
)

alloc_diag, extract_diag = AllocDiag(), ExtractDiag()

__all__ = [
    "AllocDiag", "Det", "Eig", "Eigh", "EighGrad", "ExtractDiag", "MatrixInverse", "MatrixPinv",
    "QRFull", "QRIncomplete", "SLogDet", "SVD", "TensorInv", "TensorSolve", "alloc_diag", "det",
    "diag", "eig", "eigh", "extract_diag", "lstsq", "matrix_dot", "matrix_inverse", "matrix_power",
    "norm", "pinv", "qr", "slogdet", "svd", "tensorinv", "tensorsolve", "trace",
]  # fmt: skip
