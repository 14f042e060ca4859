"""What the ops' batching rules share. A stack has a first axis more than each of its items."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from theano.scalar import logic
from theano.tensor.axes import one_axis
from theano.tensor.creation import alloc
from theano.tensor.shape import patternbroadcast, reshape, shape_i
from theano.tensor.static import uniform_value
from theano.tensor.var import Tensor, constant


def lengths(x: Tensor) -> list[Tensor]:
    """Return the length of each axis."""
    return [shape_i(x, axis) for axis in range(x.ndim)]


def count_of(inputs: Sequence[Tensor], stacked: Sequence[bool]) -> Tensor:
    """Return the number of items in those of `inputs` that are `stacked`."""
    return shape_i(inputs[list(stacked).index(True)], 0)


def repeated(x: Tensor, count: Tensor) -> Tensor:
    """Return a stack of `count` copies of `x`."""
    return patternbroadcast(alloc(x, count, *lengths(x)), (False, *x.broadcastable))


def all_stacked(inputs: Sequence[Tensor], stacked: Sequence[bool]) -> list[Tensor]:
    """Return `inputs`, of which those that are not `stacked` are repeated."""
    count = count_of(inputs, stacked)
    return [x if flag else repeated(x, count) for x, flag in zip(inputs, stacked)]


def axis_of_stack(axis: Tensor, ndim: int) -> Tensor:
    """Return where a stack has the `axis` of items of rank `ndim`. One out of range stays so."""
    if (known := uniform_value(axis)) is not None:
        return constant(one_axis(known[()], ndim) + 1, dtype="int64")
    axis = axis.astype("int64")
    return logic.switch(logic.ge(axis, 0), axis + 1, axis - logic.lt(axis, -ndim))


def merged(stack: Tensor, axis: int = 0, interleaved: bool = False) -> Tensor:
    """Return the items of `stack` along their `axis`: end to end, or else `interleaved`."""
    count, *shape = lengths(stack)
    order = list(range(1, stack.ndim))
    order.insert(axis + interleaved, 0)
    shape[axis] = count * shape[axis]
    return reshape(stack.dimshuffle(order), shape)


def parted(
    x: Tensor, count: Tensor, length: Tensor, axis: int = 0, interleaved: bool = False
) -> Tensor:
    """Undo `merged`, for `count` items that have this `length` along `axis`."""
    shape, place = lengths(x), axis + interleaved
    shape[axis : axis + 1] = [length, count] if interleaved else [count, length]
    return reshape(x, shape).dimshuffle([place, *(a for a in range(x.ndim + 1) if a != place)])


def by_batch(fn: Callable[..., Tensor], stack: Tensor, *others: Tensor) -> Tensor:
    """Apply to each item a function whose input and result have a first axis for a batch."""
    return parted(fn(merged(stack), *others), shape_i(stack, 0), shape_i(stack, 1))
