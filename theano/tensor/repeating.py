"""Repeating a tensor as a whole, or item by item."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Symbolic
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.op import Cell
from theano.scalar import logic
from theano.tensor.axes import one_axis, shape_padleft
from theano.tensor.creation import alloc, ones
from theano.tensor.joining import join
from theano.tensor.shape import as_integer, lengths_of, require, reshape, shape_i, shape_vector
from theano.tensor.static import is_one, known_items
from theano.tensor.subtensor import sliced
from theano.tensor.type import TensorType
from theano.tensor.var import as_tensor_variable


def _stretched(x: Symbolic, counts: dict[int, Symbolic], item_by_item: bool) -> Symbolic:
    """Broadcast `x` along a new axis beside each axis in `counts`, and merge the pairs."""
    order: list[Any] = []
    wide, final = [], []
    for axis in range(x.ndim):
        length, count = shape_i(x, axis), counts.get(axis)
        if count is None or is_one(count):
            parts: list[tuple[Any, Symbolic]] = [(axis, length)]
        elif x.broadcastable[axis]:
            parts = [(axis, count)]
        else:
            parts = [("x", count), (axis, length)][:: -1 if item_by_item else 1]
        order += [source for source, _ in parts]
        wide += [n for _, n in parts]
        final.append(length * count if len(parts) == 2 else parts[0][1])
    result = alloc(x.dimshuffle(order), *wide)
    return result if len(wide) == x.ndim else reshape(result, final)


def tile(x: Any, reps: Any, ndim: int | None = None) -> Symbolic:
    """Return `x` repeated ``reps[k]`` times along axis k. The shorter is padded on the left.

    `ndim` is the rank of the result. It is needed if the length of `reps` is not known yet.
    """
    x, reps = as_tensor_variable(x), shape_vector(reps, "reps").astype("int64")
    if ndim is not None and known_items(reps) is None:
        counts = _padded_counts(reps, ndim)
    else:
        counts = lengths_of(reps)
    least = max(x.ndim, len(counts))
    if ndim is not None and ndim < least:
        raise ValueError(f"ndim is {ndim}, but the result has at least {least} dimensions")
    x = shape_padleft(x, (ndim or least) - x.ndim)
    return _stretched(x, dict(enumerate(counts, x.ndim - len(counts))), False)


def _padded_counts(reps: Symbolic, ndim: int) -> list[Symbolic]:
    padding = require(
        ndim - reps.shape[0],
        ValueError,
        "reps has more than ndim items",
        logic.le(reps.shape[0], ndim),
    )
    return lengths_of(join(0, ones(padding, "int64"), reps), ndim)


class RepeatedPositions(NativeOp):
    """Each number below a length, as often as a vector says. A lone count holds for all."""

    __props__ = ()

    def make_node(self, repeats: Any, length: Any) -> Apply:  # type: ignore[override]
        inputs = [as_integer(repeats, "repeats", 1), as_integer(length, "the length")]
        return Apply(self, inputs, [TensorType("int64", [False])()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        repeats, n = inputs[0].astype("int64"), int(inputs[1])
        if len(repeats) not in (1, n):
            raise ValueError(f"there are {len(repeats)} repeats for an axis of length {n}")
        if n and repeats.min() < 0:
            raise ValueError(f"an item cannot be repeated {repeats.min()} times")
        output_storage[0][0] = np.arange(n, dtype="int64").repeat(repeats if n else 0)

    def native_call(self, node: Apply) -> NativeCall | None:
        return NativeCall("repeat_positions")

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        repeats, n = (x.astype("int64") for x in node.inputs)
        return [[repeats.sum() * logic.switch(logic.eq(shapes[0][0], 1), n, 1)]]


def repeat(x: Any, repeats: Any, axis: Any = None) -> Symbolic:
    """Repeat each item along `axis`, or of the flattened `x`, by one count or by its own."""
    x = as_tensor_variable(x)
    if axis is None:
        x, axis = x if x.ndim == 1 else reshape(x, [-1 if x.ndim else 1]), 0
    axis = one_axis(axis, x.ndim)
    repeats = as_integer(repeats, "repeats", min(as_tensor_variable(repeats).ndim, 1))
    if not all(repeats.broadcastable):
        return sliced(x, axis, RepeatedPositions()(repeats, shape_i(x, axis)))
    return _stretched(x, {axis: repeats.dimshuffle(()).astype("int64")}, True)
