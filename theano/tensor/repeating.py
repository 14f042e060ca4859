"""Repeating a tensor as a whole, or item by item."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.gof.graph import Apply
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.scalar import logic
from theano.scalar.operators import TensorLike
from theano.tensor.axes import one_axis, shape_padleft
from theano.tensor.creation import alloc, ones
from theano.tensor.joining import join
from theano.tensor.methods import Axis
from theano.tensor.shape import as_integer, lengths_of, require, reshape, shape_i, shape_vector
from theano.tensor.static import is_one, known_items
from theano.tensor.subtensor import sliced
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


def _stretched(x: Tensor, counts: dict[int, Tensor], item_by_item: bool) -> Tensor:
    """Broadcast `x` along a new axis beside each axis in `counts`, and merge the pairs."""
    order: list[int | str] = []
    wide, final = [], []
    for axis in range(x.ndim):
        length, count = shape_i(x, axis), counts.get(axis)
        if count is None or is_one(count):
            parts: list[tuple[int | str, Tensor]] = [(axis, length)]
        elif x.broadcastable[axis]:
            parts = [(axis, count)]
        else:
            parts = [("x", count), (axis, length)]
            parts = parts[::-1] if item_by_item else parts
        order += [source for source, _ in parts]
        wide += [n for _, n in parts]
        final.append(length * count if count is not None and len(parts) == 2 else parts[0][1])
    result = alloc(x.dimshuffle(order), *wide)
    return result if len(wide) == x.ndim else reshape(result, final)


def tile(x: TensorLike, reps: TensorLike, ndim: int | None = None) -> Tensor:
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


def _padded_counts(reps: Tensor, ndim: int) -> list[Tensor]:
    padding = require(
        ndim - reps.shape[0],
        ValueError,
        "reps has more than ndim items",
        logic.le(reps.shape[0], ndim),
    )
    return lengths_of(join(0, ones(padding, "int64"), reps), ndim)


class RepeatedPositions(NativeOp[Tensor]):
    """Each number below a length, as often as a vector says. A lone count holds for all."""

    __props__ = ()

    def make_node(self, repeats: TensorLike, length: TensorLike) -> Apply[Tensor]:
        inputs = [as_integer(repeats, "repeats", 1), as_integer(length, "the length")]
        return Apply(self, inputs, [TensorType("int64", [False])()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        repeats, n = inputs[0].astype("int64"), int(inputs[1])
        if len(repeats) not in (1, n):
            raise ValueError(f"there are {len(repeats)} repeats for an axis of length {n}")
        if n and repeats.min() < 0:
            raise ValueError(f"an item cannot be repeated {repeats.min()} times")
        output_storage[0][0] = np.arange(n, dtype="int64").repeat(repeats if n else 0)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("repeat_positions")

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        repeats, n = (x.astype("int64") for x in node.inputs)
        return [[repeats.sum() * logic.switch(logic.eq(shapes[0][0], 1), n, 1)]]


def repeat(x: TensorLike, repeats: TensorLike, axis: Axis | None = None) -> Tensor:
    """Repeat each item along `axis`, or of the flattened `x`, by one count or by its own."""
    x = as_tensor_variable(x)
    if axis is None:
        x, axis = x if x.ndim == 1 else reshape(x, [-1 if x.ndim else 1]), 0
    axis = one_axis(axis, x.ndim)
    repeats = as_integer(repeats, "repeats", min(as_tensor_variable(repeats).ndim, 1))
    if not all(repeats.broadcastable):
        return sliced(x, axis, RepeatedPositions()(repeats, shape_i(x, axis)))
    return _stretched(x, {axis: repeats.dimshuffle(()).astype("int64")}, True)
