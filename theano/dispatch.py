"""The names of ``theano`` that reach sparse matrices, without importing SciPy before it is used."""

from __future__ import annotations

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, cast, overload

import numpy as np

from theano.compile import sharedvalue
from theano.compile.sharedvalue import SharedVariable, shared_constructor
from theano.scalar.operators import TensorLike
from theano.tensor import products
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.tensor.sharedvar import TensorSharedVariable


class _SparseMatrix(Protocol):
    def tocsr(self) -> object: ...


class _Shared(Protocol):
    """The signature of `shared`, whose own layer does not know of tensors."""

    constructors: list[Callable[..., SharedVariable]]

    @overload
    def __call__(
        self,
        value: np.ndarray | np.generic | complex,
        name: str | None = None,
        strict: bool = False,
        allow_downcast: bool | None = None,
        **kwargs: object,
    ) -> TensorSharedVariable: ...
    @overload
    def __call__(
        self,
        value: _SparseMatrix | Hashable | Sequence[object] | Mapping[Any, object],
        name: str | None = None,
        strict: bool = False,
        allow_downcast: bool | None = None,
        **kwargs: object,
    ) -> SharedVariable: ...


shared = cast("_Shared", sharedvalue.shared)


def _is_sparse(x: object) -> bool:
    # Nothing is sparse until somebody has imported SciPy's module.
    scipy_sparse = sys.modules.get("scipy.sparse")
    if scipy_sparse is None:
        return False
    return scipy_sparse.issparse(x) or hasattr(getattr(x, "type", None), "format_cls")


def dot(l: object, r: object) -> Tensor:
    """Return ``tensor.dot(l, r)`` or, if either is sparse, ``sparse.structured_dot(l, r)``."""
    if not (_is_sparse(l) or _is_sparse(r)):
        return products.dot(cast("TensorLike", l), cast("TensorLike", r))
    from theano.sparse.products import structured_dot

    product: Tensor = structured_dot(l, r)
    return product


def sparse_grad(var: Tensor) -> Tensor:
    """Return `var`, some rows ``w[vector]`` of a dense matrix, with a sparse gradient for w."""
    from theano.sparse import indexing

    rows: Tensor = indexing.sparse_grad(var)
    return rows


@shared_constructor
def sparse_constructor(value: object, **options: Any) -> SharedVariable:
    """Share one of SciPy's sparse matrices."""
    if not _is_sparse(value):
        raise TypeError("it is not a sparse matrix")
    from theano.sparse import type as sparse_type

    variable: SharedVariable = sparse_type.sparse_constructor(value, **options)
    return variable
