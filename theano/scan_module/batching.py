"""Applies a node to the values of all steps at once."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from theano.gof.graph import Apply, Variable, VariableT, postorder
from theano.gof.utils import as_list
from theano.scan_module.body import conformed_to, stack_type
from theano.tensor.axes import shape_padright
from theano.tensor.blas import Dot, as_rows
from theano.tensor.var import Tensor


class Stacked(NamedTuple):
    """A value that has a first axis for the steps."""

    var: Variable


def summed_products(x: Tensor, y: Tensor) -> Tensor:
    """Return the sum over the steps of ``dot(x[t], y[t])``, as one product."""
    left = x.dimshuffle(0, 2, 1) if x.ndim == 3 else shape_padright(x)
    total = Dot()(as_rows(left).T, as_rows(y if y.ndim == 3 else shape_padright(y)))
    return total[(slice(None) if x.ndim == 3 else 0, slice(None) if y.ndim == 3 else 0)]


def batched(node: Apply, inputs: Sequence[Variable | Stacked]) -> Tensor | None:
    """Return the stack of the results of `node`, or None if the node is better left in the loop."""
    plain = [x.var if isinstance(x, Stacked) else x for x in inputs]
    stacked = [isinstance(x, Stacked) for x in inputs]
    gains = len(node.outputs) == 1 and node.op.leaves_loops(node, stacked)
    result = node.op.batching_rule(node, plain, stacked) if gains else None
    return None if result is None else conformed_to(stack_type(node.out), as_list(result)[0])


def traced(outer: VariableT, inner: Variable) -> VariableT:
    """Let the new nodes that compute `outer` report the user's line that made `inner`."""
    trace = vars(inner.tag).get("trace")

    def untraced(variables: Iterable[Variable]) -> list[Variable]:
        return [var for var in variables if var.owner and not vars(var.tag).get("trace")]

    for var in (
        list(postorder(untraced([outer]), lambda v: untraced(v.owner.inputs if v.owner else ())))
        if trace
        else ()
    ):
        var.tag.trace = trace
    return outer
