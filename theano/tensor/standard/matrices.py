"""The functions of ``numpy.linalg``, with its signatures. ``theano.tensor.linalg`` has them.

Each takes stacks: matrices in the last two axes.
"""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np

from theano.gof.hints import DTypeLike
from theano.gof.op import outputs_of
from theano.gradient.matrices import for_each_item
from theano.scalar.base import conjugate
from theano.scalar.operators import TensorLike
from theano.tensor import diagonals, math, products, statistics
from theano.tensor.axes import insert_axes, shape_padright, some_axes
from theano.tensor.contraction import matmul
from theano.tensor.linalg import factors, spectra, systems
from theano.tensor.linalg.base import inexact_dtype
from theano.tensor.linalg.functions import matrix_power
from theano.tensor.methods import Axes
from theano.tensor.picking import broadcast_shape, broadcast_to
from theano.tensor.products import tensordot
from theano.tensor.shape import shape_i
from theano.tensor.stacks import lengths
from theano.tensor.standard.manipulation import axes_in_order, matrix_transpose, moveaxis
from theano.tensor.standard.summaries import cross, vecdot
from theano.tensor.var import Tensor, as_tensor_variable

__all__ = [
    "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matmul",
    "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "norm", "outer", "pinv", "qr",
    "slogdet", "solve", "svd", "svdvals", "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


class EigResult(NamedTuple):
    """The eigenvalues, and the eigenvectors as columns."""

    eigenvalues: Tensor
    eigenvectors: Tensor


class QRResult(NamedTuple):
    """An orthonormal and an upper triangular factor."""

    Q: Tensor
    R: Tensor


class SlogdetResult(NamedTuple):
    """The sign of a determinant, and the logarithm of its magnitude."""

    sign: Tensor
    logabsdet: Tensor


class SVDResult(NamedTuple):
    """The left singular vectors, the singular values, and the adjoint of the right vectors."""

    U: Tensor
    S: Tensor
    Vh: Tensor


def cholesky(a: TensorLike, /, *, upper: bool = False) -> Tensor:
    """Return the lower or `upper` factor of a positive definite matrix, from that triangle."""
    return factors.Cholesky(not upper)(a)


def det(a: TensorLike) -> Tensor:
    """Return the determinant."""
    return systems.det(a)


def slogdet(a: TensorLike) -> SlogdetResult:
    """Return the sign of the determinant and the logarithm of its magnitude."""
    return SlogdetResult(*outputs_of(systems.slogdet, a))


def inv(a: TensorLike) -> Tensor:
    """Return the inverse."""
    return systems.matrix_inverse(a)


def solve(a: TensorLike, b: TensorLike) -> Tensor:
    """Return the x for which ``a @ x`` is `b`: one vector, or matrices. Stacks are broadcast."""
    a, b = as_tensor_variable(a), as_tensor_variable(b)
    if max(a.ndim, b.ndim) <= 2 or a.ndim < 2 or b.ndim == 0:
        return systems.solve(a, b)
    if b.ndim == 1:
        return solve(a, shape_padright(b))[..., 0]
    if b.ndim > a.ndim:  # the matrices are factored once for all of this axis
        return cast("Tensor", for_each_item(lambda item: [solve(a, item)], [b])[0])
    stack = broadcast_shape(lengths(a)[:-2], lengths(b)[:-2], arrays_are_shapes=True)
    return systems.solve(*(broadcast_to(x, [*stack, *lengths(x)[-2:]]) for x in (a, b)))


def eig(a: TensorLike) -> EigResult:
    """Return the eigenvalues and the right eigenvectors, which are complex."""
    a = as_tensor_variable(a)
    return EigResult(*outputs_of(spectra.eig, a.astype(np.result_type(inexact_dtype(a), 1j))))


def eigvals(a: TensorLike) -> Tensor:
    """Return the eigenvalues, which are complex."""
    return eig(a).eigenvalues


def eigh(a: TensorLike, UPLO: str = "L") -> EigResult:
    """Return the ascending eigenvalues and the eigenvectors of a Hermitian matrix's triangle."""
    return EigResult(*spectra.eigh(a, UPLO))


def eigvalsh(a: TensorLike, UPLO: str = "L") -> Tensor:
    """Return the ascending eigenvalues of a Hermitian matrix, of which one triangle is read."""
    return eigh(a, UPLO).eigenvalues


def qr(a: TensorLike, mode: str = "reduced") -> QRResult | Tensor:
    """Return the QR factors, "reduced" or "complete"; or with the mode "r", R alone."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f'the mode of qr must be "reduced", "complete" or "r", got {mode!r}')
    result = factors.qr(a, mode)
    return QRResult(*result) if isinstance(result, list) else result


def svdvals(x: TensorLike, /) -> Tensor:
    """Return the singular values, the largest first."""
    return factors.SVD(compute_uv=False)(x)


def svd(a: TensorLike, full_matrices: bool = True, compute_uv: bool = True) -> SVDResult | Tensor:
    """Return the singular value decomposition or, unless `compute_uv`, the values alone."""
    return SVDResult(*outputs_of(factors.SVD(full_matrices), a)) if compute_uv else svdvals(a)


def _is_significant(values: Tensor, rtol: TensorLike) -> Tensor:
    return values > shape_padright(math.cast(rtol, values.dtype)) * values[..., :1].sum(
        -1, keepdims=True
    )


def matrix_rank(A: TensorLike, *, rtol: TensorLike | None = None) -> Tensor:
    """Count the singular values above `rtol` times the largest; by default, above its rounding."""
    A = as_tensor_variable(A)
    values = svdvals(A)
    if rtol is None:
        size = math.maximum(shape_i(A, A.ndim - 2), shape_i(A, A.ndim - 1))
        rtol = size.astype(values.dtype) * np.finfo(values.dtype).eps
    return _is_significant(values, rtol).sum(-1, "int64")


def pinv(a: TensorLike, *, rtol: TensorLike | None = None) -> Tensor:
    """Return the pseudo-inverse, without the singular values up to `rtol` times the largest."""
    if rtol is None:
        return systems.pinv(a)
    u, s, vh = outputs_of(factors.SVD(False), a)
    inverses = math.switch(_is_significant(s, rtol), 1 / s, 0)
    return conjugate(matmul(u, shape_padright(inverses) * vh)).mT


def diagonal(x: TensorLike, /, *, offset: int = 0) -> Tensor:
    """Return a diagonal of the last two axes."""
    return diagonals.diagonal(x, offset, -2, -1)


def trace(x: TensorLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Tensor:
    """Return the sum along a diagonal of the last two axes."""
    return diagonals.trace(x, offset, -2, -1, dtype)


def outer(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the outer product of two vectors."""
    vectors = [as_tensor_variable(x) for x in (x1, x2)]
    if any(x.ndim != 1 for x in vectors):
        raise ValueError(f"outer needs two vectors, got {[x.type for x in vectors]}")
    return products.outer(*vectors)


def vector_norm(
    x: TensorLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
) -> Tensor:
    """Return the norm of order `ord` of the items along `axis`, which may be several or all."""
    if isinstance(ord, str):
        raise ValueError(f"a vector has no norm of order {ord!r}")
    x = as_tensor_variable(x)
    x = x.astype(inexact_dtype(x))
    return statistics.norm(x, ord, axis, keepdims).astype(np.finfo(x.dtype).dtype)


def matrix_norm(x: TensorLike, /, *, keepdims: bool = False, ord: float | str = "fro") -> Tensor:
    """Return a norm of the last two axes: "fro", "nuc", or plus or minus 1, 2 or infinity."""
    x = as_tensor_variable(x)
    x, axes = x.astype(inexact_dtype(x)), some_axes((-2, -1), x.ndim)
    if ord == "fro":
        result = vector_norm(x, axis=axes)
    elif ord == "nuc":
        result = svdvals(x).sum(-1)
    elif isinstance(ord, str) or abs(ord) not in (1, 2, np.inf):
        raise ValueError(f"a matrix has no norm of order {ord!r}")
    else:
        sizes = svdvals(x) if abs(ord) == 2 else abs(x).sum(-2 if abs(ord) == 1 else -1)
        result = sizes.max(-1) if ord > 0 else sizes.min(-1)
    return insert_axes(result, axes) if keepdims else result


def norm(
    x: TensorLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Tensor:
    """Return `vector_norm` along one axis, or `matrix_norm` along two; by default, of all items."""
    x = as_tensor_variable(x)
    axes = axes_in_order(axis, x.ndim)
    if ord is None or (len(axes) == 1 and not isinstance(ord, str)):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"there is no norm of order {ord!r} along {len(axes)} axes")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return insert_axes(result, axes) if keepdims else result
