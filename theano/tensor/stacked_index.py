"""The index that does to each item of a stack what another does to one tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from theano.tensor import indices
from theano.tensor.axes import insert_axes, shape_padright
from theano.tensor.creation import arange
from theano.tensor.indices import ARRAY, Description, Entry, Slice
from theano.tensor.var import Tensor


class StackedIndex(NamedTuple):
    """An index, and the `order` of the axes in which what it selects is a stack of the parts."""

    description: Description
    inputs: list[Tensor]
    order: list[int]


def stacked_index(
    description: Description,
    inputs: Sequence[Tensor],
    stacked: Sequence[bool],
    count: Tensor | None,
    ndim: int,
) -> StackedIndex | None:
    """Return the index for all items, whose parts have `ndim` axes, unless their slices differ.

    `count` is the length of the stack that is indexed, or None if all items index one tensor.
    """
    rank = max((x.ndim - flag for x, flag in zip(inputs, stacked)), default=0)
    entries: list[Entry] = []
    flags = iter(stacked)
    for entry in description:
        if isinstance(entry, Slice) and any(next(flags) for b in entry if isinstance(b, str)):
            return None
        if entry is not ...:
            entries.append(ARRAY if isinstance(entry, str) and next(flags) else entry)
    index = [
        insert_axes(x, range(1, rank + 2 - x.ndim)) if flag else x
        for x, flag in zip(inputs, stacked)
    ]
    differs = any(stacked)
    if count is not None:
        entries.insert(0, ARRAY if differs else Slice())
        index[:0] = [shape_padright(arange(count, dtype="int64"), rank)] if differs else []
    # The axes of the index arrays stay together. If those differ, the stack's axis leads them.
    start = indices.array_position(tuple(entries))
    picked = list(range(start, start + rank + differs))
    others = [axis for axis in range(ndim + 1) if axis not in picked]
    first, place = (picked if differs else others).pop(0), indices.array_position(description)
    return StackedIndex(tuple(entries), index, [first, *others[:place], *picked, *others[place:]])
