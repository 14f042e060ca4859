"""Simplifying a graph, and writing its nodes in order."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from theano.compile.mode import Mode
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Constant, Variable, postorder
from theano.gof.laziness import certain_inputs, is_conditional
from theano.gof.utils import as_list
from theano.interop.onnx.moves import ranked
from theano.interop.onnx.net import Inexpressible, Value, code_of, const, net
from theano.interop.onnx.table import ROWS, entry_for, refusal
from theano.scalar.types import Scalar

#: The stable forms and the simplifications, without what only suits our own back ends.
MODE = Mode("py", "fast_run").excluding("BlasOpt", "UsmmOpt", "local_share_factors").stopping_at(4)


def simplified(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> FunctionGraph:
    """Return a copy of a graph that computes what a compiled function would."""
    fgraph = FunctionGraph(list(inputs), list(outputs))
    MODE.optimize(fgraph)
    return fgraph


def layout(var: Variable) -> tuple[str, tuple[bool, ...]]:
    """Return the dtype and the broadcast pattern of `var`, which must be a dense array."""
    dtype = getattr(var.type, "dtype", None)
    pattern = () if isinstance(var.type, Scalar) else getattr(var.type, "broadcastable", None)
    if dtype is None or pattern is None or hasattr(var.type, "format"):
        raise Inexpressible(f"a model holds dense tensors, and no {var.type}")
    code_of(dtype)
    return dtype, pattern


def _pending(variables: Iterable[Variable]) -> list[Apply]:
    return [var.owner for var in variables if var.owner and var not in net().values]


def _certain(outputs: Sequence[Variable]) -> list[Apply]:
    """Return, in order, the unwritten nodes that `outputs` need whichever branches are chosen."""
    order = list(postorder(_pending(outputs), lambda node: _pending(node.inputs)))
    if not any(map(is_conditional, order)):
        return order
    needs: dict[Apply, int] = {}  # a bit for each node of the order

    def needed_by(variables: Sequence[Variable]) -> int:
        return functools.reduce(operator.or_, (needs[node] for node in _pending(variables)), 0)

    for position, node in enumerate(order):
        first, second = node.op.branch_inputs(node) or ((), ())
        by_both = needed_by(first) & needed_by(second)
        needs[node] = 1 << position | needed_by(certain_inputs(node)) | by_both
    wanted = needed_by(outputs)
    return [node for position, node in enumerate(order) if wanted >> position & 1]


def _value_of(var: Variable) -> Value:
    if var not in net().values:
        dtype, _ = layout(var)
        assert isinstance(var, Constant)
        net().values[var] = const(np.asarray(var.data), dtype)
    return net().values[var]


def _write(node: Apply) -> None:
    write = entry_for(node.op, ROWS)
    if write is None:
        raise Inexpressible("ONNX has no operator for it")
    layouts = [layout(var) for var in node.outputs]
    results = as_list(write(node, *map(_value_of, certain_inputs(node))))
    for var, value, (dtype, pattern) in zip(node.outputs, results, layouts, strict=True):
        net().values[var] = ranked(value, len(pattern)).astype(dtype)


def values_of(outputs: Sequence[Variable]) -> list[Value]:
    """Write the nodes that `outputs` still need, and return their values."""
    for node in _certain(outputs):
        try:
            _write(node)
        except Inexpressible as reason:
            name = getattr(node.op, "scalar_op", None) if node.op.is_elementwise else None
            raise refusal(name or node.op, reason, node.outputs[0]) from None
    return [_value_of(var) for var in outputs]


def inlined(
    inputs: Sequence[Variable], outputs: Sequence[Variable], given: Sequence[Value]
) -> list[Value]:
    """Write an inner graph for the values `given`."""
    fgraph = simplified(inputs, outputs)
    net().values.update(zip(fgraph.inputs, given, strict=True))
    return values_of(fgraph.outputs)
