"""Checks the gradient of a sparse op against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

from theano.gof.graph import Variable
from theano.gof.hints import Array
from theano.gradient.checks import verify_grad
from theano.sparse import values
from theano.sparse.structure import densified, sparsified, with_data
from theano.sparse.type import Operand, _is_sparse_variable
from theano.sparse.values import SciPyMatrix, issparse
from theano.tensor.var import Tensor


def verify_grad_sparse(
    op: Callable[..., Variable],
    pt: Sequence[SciPyMatrix | Array | complex],
    structured: bool = False,
    *args: Any,
    **kwargs: Any,
) -> None:
    """Call ``verify_grad`` for an `op` with sparse inputs or a sparse output.

    If `structured`, only the stored entries of the matrices in `pt` are varied.
    """
    point = [values.merged(values.checked(p)) if issparse(p) else p for p in pt]

    def rebuilt(var: Tensor, p: object) -> Operand:
        if not issparse(p):
            return var
        return with_data(var, p) if structured else sparsified(var, p.format)

    def on_arrays(*variables: Tensor) -> Variable:
        result = op(*map(rebuilt, variables, point))
        return densified(result) if _is_sparse_variable(result) else result

    arrays = [(p.data if structured else p.toarray()) if issparse(p) else p for p in point]
    verify_grad(on_arrays, cast("list[Array]", arrays), *args, **kwargs)
