"""Whole matrices of derivatives, built row by row in a loop."""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Symbolic
from theano.gof.utils import Hook
from theano.gradient.derivatives import grad, like, variable_list

#: Given a function of an index and a count, returns each of its results stacked for every index.
for_each_index = Hook("for_each_index")


def jacobian(
    expression: Symbolic,
    wrt: Any,
    consider_constant: Any = None,
    disconnected_inputs: str = "raise",
) -> Any:
    """Return the gradient of each item of `expression` for `wrt`, in the form of `wrt`.

    A result has the axes of `expression`, then those of its variable. The options are `grad`'s.
    """
    (expression,), variables = (
        variable_list([expression], "the expression"),
        variable_list(wrt, "wrt"),
    )
    if expression.ndim == 0:
        return grad(expression, wrt, consider_constant, disconnected_inputs)
    items = expression if expression.ndim == 1 else expression.flatten()
    rows = for_each_index(
        lambda i: grad(items[i], variables, consider_constant, disconnected_inputs), items.shape[0]
    )
    if expression.ndim > 1:
        rows = [row.reshape([*expression.shape, *var.shape]) for row, var in zip(rows, variables)]
    return like(wrt, rows)


def hessian(
    cost: Symbolic, wrt: Any, consider_constant: Any = None, disconnected_inputs: str = "raise"
) -> Any:
    """Return the second derivatives of `cost` for each of `wrt`, in the form of `wrt`."""
    variables = variable_list(wrt, "wrt")
    slopes = grad(cost, variables, consider_constant, disconnected_inputs)
    # The slope of a linear cost is constant, which is no error.
    return like(
        wrt, [jacobian(g, var, consider_constant, "ignore") for g, var in zip(slopes, variables)]
    )
