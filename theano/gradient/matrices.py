"""Whole matrices of derivatives, built in a loop over their rows."""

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
#: The same for the gradients of the items of a vector, given also that and what they are for.
for_each_row: Hook[[Callable[[Variable], Sequence[Variable]], Any, Sequence[Any]], list[Any]] = (
    Hook("for_each_row")
)
#: Given a function of items and a stack for each of its arguments, returns its results, stacked.
for_each_item: Hook[[Callable[..., Sequence[Variable]], Sequence[Any]], list[Any]] = Hook(
    "for_each_item"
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

    >>> x = T.dvector("x")
    >>> theano.gradient.jacobian(x**2, x).eval({x: [1, 2]}).tolist()
    [[2.0, 0.0], [0.0, 4.0]]
    """
    variable_list([expression], "the expression")
    variables: list[Any] = variable_list(wrt, "wrt")
    if expression.ndim == 0:
        return grad(expression, wrt, consider_constant, disconnected_inputs)
    items = expression if expression.ndim == 1 else expression.flatten()
    rows = for_each_row(
        lambda i: grad(items[i], variables, consider_constant, disconnected_inputs),
        items,
        variables,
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
    """Return the second derivatives of `cost` for each of `wrt`, in the form of `wrt`.

    >>> x = T.dvector("x")
    >>> theano.gradient.hessian(x[0] * x[1], x).eval({x: [1, 2]}).tolist()
    [[0.0, 1.0], [1.0, 0.0]]
    """
    variables = variable_list(wrt, "wrt")
    slopes = grad(cost, variables, consider_constant, disconnected_inputs)
    # The slope of a linear cost is constant, which is no error.
    return like(
        wrt, [jacobian(g, var, consider_constant, "ignore") for g, var in zip(slopes, variables)]
    )
