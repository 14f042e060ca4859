"""Indexing and its updates on a device."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from theano.gof.graph import Apply
from theano.gpu.array import GpuArray, Value
from theano.gpu.launching import launch, shape_struct
from theano.gpu.maps import copy_into
from theano.gpu.ordering import sorting_order
from theano.gpu.queue import before_commits, checked, guard
from theano.scalar import arithmetic
from theano.tensor.indices import ARRAY, array_position, filled
from theano.tensor.subtensor import Indexing, Update
from theano.tensor.var import Tensor

_LARGEST = 2**63 - 1
# Up to so many places, each thread of a scatter looks through them all, which spares the sorting.
_MOST_UNSORTED = 128


def _index(
    node: Apply[Tensor, Indexing], values: Sequence[Value]
) -> tuple[int | slice | GpuArray | EllipsisType | None, ...]:
    return filled(
        node.op.idx_list, [v if isinstance(v, GpuArray) else min(int(v), _LARGEST) for v in values]
    )


def _as_bits(x: GpuArray) -> str:
    return f"uint{8 * x.itemsize}"


def on_device(x: Value, beside: GpuArray) -> GpuArray:
    """Return `x`, which may be a number of the host, as an array."""
    return x if isinstance(x, GpuArray) else GpuArray(x, context=beside.context)


class Picked(NamedTuple):
    """What index arrays pick from an array, as ``kernels/indexing.cu`` describes it."""

    rest: GpuArray
    offsets: GpuArray
    position: int

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of ``x[index]``."""
        return (
            self.rest.shape[: self.position] + self.offsets.shape + self.rest.shape[self.position :]
        )

    def launch(self, kernel: str, dtype: str, other: GpuArray, *more: object) -> None:
        """Queue a kernel that moves items between the selection and `other`, of its shape."""
        picked = range(self.position, self.position + self.offsets.ndim)
        other = other.transpose([*picked, *(a for a in range(other.ndim) if a not in picked)])
        sides = self.rest, shape_struct(self.rest), other, shape_struct(other)
        counts = self.offsets.size, self.rest.size
        launch(f"indexing.{kernel}", dtype, other.size, *sides, self.offsets, *counts, *more)


def _out_of_bounds(length: int, is_unsigned: bool, item: int) -> IndexError:
    shown = item % 2**64 if is_unsigned else item
    return IndexError(f"index {shown} is out of bounds for an axis with size {length}")


def _select(node: Apply[Tensor, Indexing], x: GpuArray, given: Sequence[Value]) -> Picked:
    index = _index(node, given)
    view = x[tuple([slice(None) if isinstance(part, GpuArray) else part for part in index])]
    parts = [part for part in index if not isinstance(part, int) and part is not ...]
    arrays = {axis: part for axis, part in enumerate(parts) if isinstance(part, GpuArray)}
    try:
        shape = np.broadcast_shapes(*[part.shape for part in arrays.values()])
    except ValueError:
        raise IndexError(
            f"shape mismatch: indexing arrays of shapes {[p.shape for p in arrays.values()]} "
            "cannot be broadcast together"
        ) from None
    offsets = GpuArray.empty(shape, "int64", x.context)
    for number, (axis, part) in enumerate(arrays.items()):
        length, spread, is_unsigned = (
            view.shape[axis],
            part.broadcast_to(shape),
            part.dtype.kind == "u",
        )
        if offsets.size and not length:  # a kernel would have no item to go on with
            raise IndexError("an index is out of bounds for an axis with size 0")
        places = offsets, spread, shape_struct(spread), offsets.size
        bounds = length, 0 if is_unsigned else length, view.strides[axis], number
        checked(
            x.context,
            functools.partial(_out_of_bounds, length, is_unsigned),
            functools.partial(
                launch, "indexing.add_offsets", part.dtype, offsets.size, *places, *bounds
            ),
        )
    kept = [axis for axis in range(view.ndim) if axis not in arrays]
    rest = view.strided([view.shape[a] for a in kept], [view.strides[a] for a in kept])
    return Picked(
        rest, offsets, array_position(node.op.idx_list) if ARRAY in node.op.idx_list else 0
    )


def _is_basic(index: Sequence[Value]) -> bool:
    return not any(isinstance(part, GpuArray) for part in index)


def read(node: Apply[Tensor, Indexing], x: GpuArray, *index: Value) -> GpuArray:
    """Subtensor and AdvancedSubtensor."""
    if _is_basic(index):
        return x[_index(node, index)]
    selection = _select(node, x, index)
    out = GpuArray.empty(selection.shape, x.dtype, x.context)
    selection.launch("gather", _as_bits(x), out, 1)
    return out


def rows_from(node: Apply[Tensor], x: GpuArray, first: Value, count: np.ndarray) -> GpuArray:
    """RowsFrom."""
    rows = x[: int(count)]
    out = GpuArray.empty(rows.shape, x.dtype, x.context)
    Picked(rows, on_device(first, x), 0).launch("gather", _as_bits(x), out, x.strides[0])
    return out


def update(node: Apply[Tensor, Update], x: GpuArray, y: Value, *index: Value) -> GpuArray:
    """IncSubtensor and AdvancedIncSubtensor."""
    out, sets = x if node.op.inplace else x.copy(), node.op.set_instead_of_inc
    if _is_basic(index):
        copy_into(out[_index(node, index)], y, None if sets else arithmetic.add)
        return out
    with before_commits(x.context):
        selection = _select(node, out, index)
        y, offsets = on_device(y, x), selection.offsets.reshape(-1)
        y = (y if y.dtype == x.dtype else y.astype(x.dtype)).broadcast_to(selection.shape)
        are_sorted = offsets.size > _MOST_UNSORTED
        order = sorting_order(offsets) if are_sorted else offsets
    dtype, status = _as_bits(x) if sets else x.dtype.name, guard(x.context, x.buffer)
    selection.launch("scatter", dtype, y, order, int(are_sorted), int(sets), *status)
    return out
