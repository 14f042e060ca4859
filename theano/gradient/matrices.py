"""Whole matrices of derivatives, built row by row in a loop."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

from theano.gof.graph import V, Variable
from theano.gof.type import Typed
from theano.gof.utils import Hook
from theano.gradient.derivatives import grad, like, variable_list

#: Given a function of an index and a count, returns each of its results stacked for every index.
for_each_index: Hook[[Callable[[Variable], Sequence[Variable]], Variable], list[Any]] = Hook(
    "for_each_index"
)


@overload
def jacobian(
    expression: Variable,
    wrt: Typed[V],
    consider_constant: Iterable[Variable] | None = ...,
    disconnected_inputs: str = ...,
) -> V: ...
@overload
def jacobian(
    expression: Variable,
    wrt: Sequence[Typed[V]],
    consider_constant: Iterable[Variable] | None = ...,
    disconnected_inputs: str = ...,
) -> list[V]: ...
def jacobian(
    expression: Any,
    wrt: Any,
    consider_constant: Iterable[Variable] | None = None,
    disconnected_inputs: str = "raise",
) -> object:
    """Return the gradient of each item of `expression` for `wrt`, in the form of `wrt`.

    A result has the axes of `expression`, then those of its variable. The options are `grad`'s.
    """
    variable_list([expression], "the expression")
    variables: list[Any] = variable_list(wrt, "wrt")
    if expression.ndim == 0:
        return grad(expression, wrt, consider_constant, disconnected_inputs)
    items = expression if expression.ndim == 1 else expression.flatten()
    rows = for_each_index(
        lambda i: grad(items[i], variables, consider_constant, disconnected_inputs), items.shape[0]
    )
    if expression.ndim > 1:
        rows = [row.reshape([*expression.shape, *var.shape]) for row, var in zip(rows, variables)]
    return like(wrt, rows)


@overload
def hessian(
    cost: Variable,
    wrt: Typed[V],
    consider_constant: Iterable[Variable] | None = ...,
    disconnected_inputs: str = ...,
) -> V: ...
@overload
def hessian(
    cost: Variable,
    wrt: Sequence[Typed[V]],
    consider_constant: Iterable[Variable] | None = ...,
    disconnected_inputs: str = ...,
) -> list[V]: ...
def hessian(
    cost: Variable,
    wrt: object,
    consider_constant: Iterable[Variable] | None = None,
    disconnected_inputs: str = "raise",
) -> object:
    """Return the second derivatives of `cost` for each of `wrt`, in the form of `wrt`."""
    variables = variable_list(wrt, "wrt")
    slopes = grad(cost, variables, consider_constant, disconnected_inputs)
    # The slope of a linear cost is constant, which is no error.
    return like(
        wrt, [jacobian(g, var, consider_constant, "ignore") for g, var in zip(slopes, variables)]
    )
