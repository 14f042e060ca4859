"""Checks the gradient of a sparse op against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from scipy.sparse import issparse

from theano.gof.graph import Symbolic
from theano.gradient.checks import verify_grad
from theano.sparse import values
from theano.sparse.structure import densified, sparsified, with_data
from theano.sparse.type import _is_sparse_variable


def verify_grad_sparse(
    op: Callable[..., Any], pt: Sequence[Any], structured: bool = False, *args: Any, **kwargs: Any
) -> None:
    """Call ``verify_grad`` for an `op` with sparse inputs or a sparse output.

    If `structured`, only the stored entries of the matrices in `pt` are varied.
    """
    point = [values.merged(values.checked(p)) if issparse(p) else p for p in pt]

    def rebuilt(var: Symbolic, p: Any) -> Symbolic:
        if not issparse(p):
            return var
        return with_data(var, p) if structured else sparsified(var, p.format)

    def on_arrays(*variables: Symbolic) -> Symbolic:
        result = op(*map(rebuilt, variables, point))
        return densified(result) if _is_sparse_variable(result) else result

    arrays = [(p.data if structured else p.toarray()) if issparse(p) else p for p in point]
    verify_grad(on_arrays, arrays, *args, **kwargs)
