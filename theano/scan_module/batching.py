"""How an op is applied to the values of all steps at once.

A rule gets a node and its inputs, each either as in the node or `Stacked`. It returns the stack of
the node's results, or None if it cannot.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from theano.gof.graph import Apply, Symbolic
from theano.scan_module.body import conformed_to, stack_type
from theano.tensor.axes import DimShuffle, shape_padright
from theano.tensor.blas import Dot
from theano.tensor.elemwise import Elemwise
from theano.tensor.indices import ARRAY, SCALAR, Slice
from theano.tensor.nnet.rows import RowFunction
from theano.tensor.reduce import Argmax, CAReduce
from theano.tensor.shape import Rebroadcast, shape_i
from theano.tensor.subtensor import AdvancedSubtensor, Subtensor


class Stacked(NamedTuple):
    """A value that has a first axis for the steps."""

    var: Symbolic


def _elementwise(node: Apply, *inputs: Any) -> Symbolic:
    return (
        None
        if node.op.inplace_pattern
        else node.op(*[x.var if isinstance(x, Stacked) else x for x in inputs])
    )


def _shuffled(node: Apply, x: Stacked) -> Symbolic:
    return x.var.dimshuffle([0, *(a if a == "x" else a + 1 for a in node.op.new_order)])


def _reduced(node: Apply, x: Stacked) -> Symbolic:
    return node.op.along(tuple(axis + 1 for axis in node.op.axes(node)))(x.var)


def _indexed(node: Apply, x: Any, *index: Any) -> Symbolic:
    entries, varies = node.op.idx_list, [isinstance(i, Stacked) for i in index]
    if isinstance(x, Stacked):
        return (
            None
            if any(varies) or ARRAY in entries
            else Subtensor((Slice(), *entries))(x.var, *index)
        )
    if (
        varies != [True]
        or entries[-1] not in (SCALAR, ARRAY)
        or any(e != Slice() for e in entries[:-1])
    ):
        return None
    axis = len(entries) - 1
    picked = AdvancedSubtensor((*entries[:-1], ARRAY))(x, index[0].var)
    return picked.dimshuffle([axis, *(a for a in range(picked.ndim) if a != axis)])


def as_rows(x: Symbolic) -> Symbolic:
    """Return a stack of matrices as one matrix."""
    return x.reshape([shape_i(x, 0) * shape_i(x, 1), shape_i(x, 2)])


def _multiplied(node: Apply, x: Any, y: Any) -> Symbolic:
    if isinstance(x, Stacked) and isinstance(y, Stacked):
        return (x.var * y.var).sum(1, x.var.dtype) if x.var.ndim == y.var.ndim == 2 else None
    if isinstance(y, Stacked):
        if y.var.ndim == 2:
            return Dot()(y.var, x.T)
        flipped = _multiplied(node, Stacked(y.var.dimshuffle(0, 2, 1)), x.T)
        return flipped.dimshuffle(0, 2, 1) if x.ndim == 2 else flipped
    if x.var.ndim == 2:
        return Dot()(x.var, y)
    return Dot()(as_rows(x.var), y).reshape(
        [shape_i(x.var, 0), shape_i(x.var, 1), *[shape_i(y, 1) for _ in range(y.ndim - 1)]]
    )


def summed_products(x: Symbolic, y: Symbolic) -> Symbolic:
    """Return the sum over the steps of ``dot(x[t], y[t])``, as one product."""
    left = x.dimshuffle(0, 2, 1) if x.ndim == 3 else shape_padright(x)
    total = Dot()(as_rows(left).T, as_rows(y if y.ndim == 3 else shape_padright(y)))
    return total[(slice(None) if x.ndim == 3 else 0, slice(None) if y.ndim == 3 else 0)]


_RULES: dict[Any, Any] = {
    Elemwise: _elementwise,
    DimShuffle: _shuffled,
    CAReduce: _reduced,
    (Subtensor, AdvancedSubtensor): _indexed,
    Dot: _multiplied,
    RowFunction: lambda node, x: node.op(x.var),
    Argmax: lambda node, x: Argmax(node.op.axis + 1, node.op.smallest)(x.var),
    Rebroadcast: lambda node, x: x.var,
}


def batched(node: Apply, inputs: list[Any]) -> Symbolic:
    """Return the stack of the results of `node`, or None if there is no rule for it."""
    rule = next((rule for kind, rule in _RULES.items() if isinstance(node.op, kind)), None)
    result = rule(node, *inputs) if rule and len(node.outputs) == 1 else None
    return None if result is None else conformed_to(stack_type(node.outputs[0]), result)
