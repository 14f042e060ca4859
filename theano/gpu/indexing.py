"""Indexing, its updates, and argmax on a device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from theano.gof.graph import Apply
from theano.gpu import source
from theano.gpu.array import GpuArray, Value, arguments
from theano.gpu.layout import shape_struct
from theano.gpu.loops import add_into
from theano.tensor.indices import ARRAY, array_position, filled
from theano.tensor.reduce import Argmax
from theano.tensor.subtensor import Indexing, Update
from theano.tensor.var import Tensor

_LARGEST = 2**63 - 1
# So many threads are enough to keep a device busy with a scatter.
_SCATTERING_THREADS = 4096


def _index(
    node: Apply[Tensor, Indexing], values: Sequence[Value]
) -> tuple[int | slice | GpuArray | None, ...]:
    return filled(
        node.op.idx_list, [v if isinstance(v, GpuArray) else min(int(v), _LARGEST) for v in values]
    )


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

    def launch(self, kernel: str, dtype: str, other: GpuArray, threads: int, *more: int) -> None:
        """Queue a kernel that moves items between the selection and `other`, of its shape."""
        picked = range(self.position, self.position + self.offsets.ndim)
        other = other.transpose([*picked, *(a for a in range(other.ndim) if a not in picked)])
        values = arguments(
            self.rest,
            shape_struct(self.rest),
            other,
            shape_struct(other),
            self.offsets,
            self.offsets.size,
            self.rest.size,
            *more,
        )
        other.context.launch(source.from_file("indexing", dtype), kernel, values, threads)


def _select(node: Apply[Tensor, Indexing], x: GpuArray, given: Sequence[Value]) -> Picked:
    index = _index(node, given)
    view = x[tuple([slice(None) if isinstance(part, GpuArray) else part for part in index])]
    arrays = {
        axis: part
        for axis, part in enumerate(p for p in index if not isinstance(p, int))
        if isinstance(part, GpuArray)
    }
    try:
        shape = np.broadcast_shapes(*[part.shape for part in arrays.values()])
    except ValueError:
        raise IndexError(
            f"shape mismatch: indexing arrays of shapes {[p.shape for p in arrays.values()]} "
            "cannot be broadcast together"
        ) from None
    offsets = GpuArray.zeros(shape, "int64", x.context)
    for axis, part in arrays.items():
        wide, length = (
            (part if part.itemsize == 8 else part.astype("int64")).broadcast_to(shape),
            view.shape[axis],
        )
        status = GpuArray(np.zeros(2, "int64"), context=x.context)
        values = arguments(
            offsets,
            wide,
            shape_struct(wide),
            offsets.size,
            length,
            length * (part.dtype.kind == "i"),
            view.strides[axis],
            status,
        )
        x.context.launch(source.from_file("indexing", "int64"), "add_offsets", values, offsets.size)
        failed, item = np.asarray(status)
        if failed:
            raise IndexError(f"index {item} is out of bounds for an axis with size {length}")
    kept = [axis for axis in range(view.ndim) if axis not in arrays]
    return Picked(
        view.strided([view.shape[a] for a in kept], [view.strides[a] for a in kept]),
        offsets,
        array_position(node.op.idx_list),
    )


def read(node: Apply[Tensor, Indexing], x: GpuArray, *index: Value) -> GpuArray:
    """Subtensor and AdvancedSubtensor."""
    if ARRAY not in node.op.idx_list:
        return x[_index(node, index)]
    selection = _select(node, x, index)
    out = GpuArray.empty(selection.shape, x.dtype, x.context)
    selection.launch("gather", f"uint{8 * x.itemsize}", out, out.size)
    return out


def update(node: Apply[Tensor, Update], x: GpuArray, y: Value, *index: Value) -> GpuArray:
    """IncSubtensor and AdvancedIncSubtensor."""
    out, sets = x if node.op.inplace else x.copy(), node.op.set_instead_of_inc
    if ARRAY not in node.op.idx_list:
        if sets:
            out[_index(node, index)] = y
        else:
            add_into(out[_index(node, index)], y)
        return out
    selection = _select(node, out, index)
    y = (y if isinstance(y, GpuArray) else GpuArray(y, context=x.context)).broadcast_to(
        selection.shape
    )
    width = selection.rest.size
    owners = 1 << max(
        min(_SCATTERING_THREADS // max(width, 1), selection.offsets.size).bit_length() - 1, 0
    )
    selection.launch(
        "scatter",
        f"uint{8 * x.itemsize}" if sets else x.dtype.name,
        y,
        width * owners,
        owners,
        int(sets),
    )
    return out


def argmax(node: Apply[Tensor, Argmax], x: GpuArray) -> GpuArray:
    """Argmax."""
    axis = node.op.axis
    if not x.shape[axis]:
        raise ValueError("attempt to get argmax of an empty sequence")
    rest = x[(*[slice(None)] * axis, 0)]
    out = GpuArray.empty(rest.shape, "int64", x.context)
    values = arguments(
        rest,
        shape_struct(rest),
        out,
        math.prod(rest.shape),
        x.shape[axis],
        x.strides[axis],
        int(node.op.smallest),
    )
    x.context.launch(source.from_file("indexing", x.dtype.name), "argmax", values, out.size)
    return out
