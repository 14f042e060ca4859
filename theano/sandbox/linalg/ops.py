"""Hints about matrices, and the rewrites and ops that go with them."""

from theano.tensor.linalg.functions import spectral_radius_bound
from theano.tensor.linalg.hints import (
    Hint,
    HintsFeature,
    HintsOptimizer,
    hints,
    is_hint_node,
    is_psd,
    is_symmetric,
    psd,
)
from theano.tensor.linalg.rewrites import (
    inv_as_solve,
    local_det_chol,
    no_transpose_symmetric,
    psd_solve_with_chol,
    remove_hint_nodes,
    tag_solve_triangular,
    transinv_to_invtrans,
)
from theano.tensor.nlinalg import (
    AllocDiag,
    Det,
    Eig,
    Eigh,
    ExtractDiag,
    MatrixInverse,
    MatrixPinv,
    alloc_diag,
    det,
    diag,
    eig,
    eigh,
    extract_diag,
    matrix_dot,
    matrix_inverse,
    pinv,
    trace,
)
from theano.tensor.slinalg import Cholesky, Solve, cholesky, eigvalsh, kron, solve

__all__ = [
    "AllocDiag", "Cholesky", "Det", "Eig", "Eigh", "ExtractDiag", "Hint", "HintsFeature",
    "HintsOptimizer", "MatrixInverse", "MatrixPinv", "Solve", "alloc_diag", "cholesky", "det",
    "diag", "eig", "eigh", "eigvalsh", "extract_diag", "hints", "inv_as_solve", "is_hint_node",
    "is_psd", "is_symmetric", "kron", "local_det_chol", "matrix_dot", "matrix_inverse",
    "no_transpose_symmetric", "pinv", "psd", "psd_solve_with_chol", "remove_hint_nodes", "solve",
    "spectral_radius_bound", "tag_solve_triangular", "trace", "transinv_to_invtrans",
]  # fmt: skip
