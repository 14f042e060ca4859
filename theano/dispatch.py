"""The names of ``theano`` that reach sparse matrices, without importing SciPy before it is used."""

from __future__ import annotations

import sys
from typing import Any

from theano.compile.sharedvalue import shared_constructor
from theano.gof.graph import Symbolic
from theano.tensor import products


def _is_sparse(x: Any) -> bool:
    # Nothing is sparse until somebody has imported SciPy's module.
    scipy_sparse = sys.modules.get("scipy.sparse")
    if scipy_sparse is None:
        return False
    return scipy_sparse.issparse(x) or hasattr(getattr(x, "type", None), "format_cls")


def dot(l: Any, r: Any) -> Symbolic:
    """Return ``tensor.dot(l, r)`` or, if either is sparse, ``sparse.structured_dot(l, r)``."""
    if not (_is_sparse(l) or _is_sparse(r)):
        return products.dot(l, r)
    from theano.sparse.products import structured_dot

    return structured_dot(l, r)


def sparse_grad(var: Symbolic) -> Symbolic:
    """Return `var`, some rows ``w[vector]`` of a dense matrix, with a sparse gradient for w."""
    from theano.sparse import indexing

    return indexing.sparse_grad(var)


@shared_constructor
def sparse_constructor(value: Any, **options: Any) -> Symbolic:
    """Share one of SciPy's sparse matrices."""
    if not _is_sparse(value):
        raise TypeError("it is not a sparse matrix")
    from theano.sparse import type as sparse_type

    return sparse_type.sparse_constructor(value, **options)
