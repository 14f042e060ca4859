"""Constant folding, within bounds of memory and time. What is not folded runs in each call."""

from __future__ import annotations

import math
from typing import Any, cast

import numpy as np

from theano.gof.graph import Apply, Constant, Variable, nodes_in_order
from theano.gof.op import evaluate
from theano.gof.opt import Replacements, local_optimizer
from theano.tensor.elemwise import Elemwise
from theano.tensor.loops.op import LoopOp
from theano.tensor.rewrites.stages import register_everywhere
from theano.tensor.shape import MakeVector, ShapeReader, as_integer
from theano.tensor.type import is_tensor
from theano.tensor.var import Dims, Tensor, constant

#: Work on so few items is not counted.
_FEW_ITEMS = 1 << 12
#: The most items that a result may have beyond those of its inputs.
_MOST_NEW_ITEMS = 1 << 20
#: For one function: the most bytes of results, and the most items passed over. A result that is
#: folded further still counts, since it is freed only when compiling is over.
_MOST_BYTES, _MOST_WORK = 64 << 20, 1 << 27


def _items(value: object) -> int:
    return getattr(value, "size", 1)


def _data(node: Apply) -> list[Any]:
    return [x.data for x in node.inputs if isinstance(x, Constant)]


def _value_of(length: Tensor) -> int:
    values: dict[Variable, Any] = {}
    for node in nodes_in_order((), [length]):
        given = [x.data if isinstance(x, Constant) else values[x] for x in node.inputs]
        values.update(zip(node.outputs, evaluate(node, given)))
    return int(length.data if isinstance(length, Constant) else values[length])


def _result_items(node: Apply) -> list[int]:
    """Return how many items each output will have: 0 if only computing it can tell."""
    unknown = [0] * len(node.outputs)
    if isinstance(node.op, Elemwise):
        return [np.broadcast(*_data(node)[:32]).size] * len(node.outputs)
    outputs = [out for out in node.outputs if is_tensor(out)]
    if len(outputs) < len(node.outputs):
        return unknown
    if all(all(out.broadcastable) for out in outputs):
        return [1] * len(node.outputs)
    given = [
        [constant(n, dtype="int64") for n in data.shape] if hasattr(data, "shape") else None
        for data in _data(node)
    ]
    try:
        shapes = [
            [as_integer(shape[k], "a length") for k in range(out.ndim)]
            for out, shape in zip(outputs, cast("list[Dims]", node.op.infer_shape(node, given)))
        ]
        if node in nodes_in_order((), [n for shape in shapes for n in shape]):
            return unknown
        return [math.prod(map(_value_of, shape)) for shape in shapes]
    except Exception:  # the op has no infer_shape, or that declines
        return unknown


def _cost(node: Apply, counts: list[int]) -> tuple[float, float]:
    """Return the shares of a function's work and bytes that folding into so many items takes.

    They are counted and not timed, so a program is always compiled alike.
    """
    given, made = sum(map(_items, _data(node))), sum(counts)
    if max(given, made) <= _FEW_ITEMS:
        return 0, 0
    work: float = given + made if made <= given + _MOST_NEW_ITEMS else math.inf
    if not isinstance(node.op, LoopOp) and any(getattr(x, "ndim", 0) > 1 for x in node.inputs):
        work = max(work, given**1.5 / 64)  # as for a product or a factorisation of matrices
    size = sum(
        n * np.dtype(getattr(out.type, "dtype", object)).itemsize
        for n, out in zip(counts, node.outputs)
    )
    return work / _MOST_WORK, size / _MOST_BYTES


def _folded(node: Apply) -> list[Constant]:
    values = evaluate(node, _data(node))
    return [out.type.Constant(out.type, value) for out, value in zip(node.outputs, values)]


def _folded_within_bounds(node: Apply) -> list[Constant] | None:
    is_view = len(getattr(node.op, "view_map", ())) == len(node.outputs)
    if is_view or isinstance(node.op, (ShapeReader, MakeVector)) or node.fgraph is None:
        return _folded(node)
    spent = vars(node.fgraph).setdefault("spent_on_folding", [0, 0])

    def with_cost(counts: list[int]) -> list[float]:
        return [a + b for a, b in zip(spent, _cost(node, counts))]

    if max(with_cost(getattr(node.tag, "result_items", None) or _result_items(node))) > 1:
        return None
    results = _folded(node)
    node.tag.result_items = [_items(x.data) for x in results]
    if max(total := with_cost(node.tag.result_items)) > 1:
        return None
    spent[:] = total
    return results


@register_everywhere("fast_compile")
@local_optimizer(None)
def constant_folding(node: Apply) -> Replacements:
    """f(constants) -> the constant that it gives."""
    for var in node.inputs:
        if not isinstance(var, Constant):
            return None
    if not node.op.do_constant_folding(node):
        return None
    try:
        with np.errstate(all="ignore"):
            return _folded_within_bounds(node)
    except Exception:
        # The node stays. If it is ever run, it reports the error with the user's line.
        return None
