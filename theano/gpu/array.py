"""GpuArray: a strided array in the memory of a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from theano.gof.hints import Array
from theano.gof.utils import Hook
from theano.gpu import contexts
from theano.gpu.drivers.base import Buffer, Context
from theano.gpu.layout import dense_strides, phantom, start_of

#: Copies, converting and broadcasting, its second argument into the array that is its first.
assign: Hook[[GpuArray, ArrayLike], None] = Hook("assign")


class GpuArray:
    """Items of a real `dtype` in a `buffer` of the device `context`, from the byte `start` on.

    ``GpuArray(values)`` copies from the host, and ``numpy.asarray`` back to it. Basic indices,
    `transpose` and `reshape` work as NumPy's do.
    """

    buffer: Buffer
    context: Context
    dtype: np.dtype
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    start: int

    def __init__(
        self, values: ArrayLike, dtype: DTypeLike | None = None, context: Context | None = None
    ) -> None:
        values = np.asarray(values, dtype, "C")
        self._allocate(values.shape, values.dtype, context)
        if values.size:
            self.context.upload(self.buffer, 0, values.astype(self.dtype, copy=False))

    def _allocate(self, shape: Sequence[int], dtype: DTypeLike, context: Context | None) -> None:
        self.shape, self.dtype = tuple(map(operator.index, shape)), np.dtype(np.dtype(dtype).name)
        if self.dtype.kind not in "biuf" or self.itemsize > 8:
            raise TypeError(f"a GPU holds real numbers, not {self.dtype}")
        if min(self.shape, default=0) < 0:
            raise ValueError("negative dimensions are not allowed")
        self.context, self.start = context or contexts.get_context(), 0
        self.buffer, self.strides = (
            self.context.allocate(self.nbytes),
            dense_strides(self.shape, self.itemsize),
        )

    @classmethod
    def empty(
        cls, shape: Sequence[int], dtype: DTypeLike = "float32", context: Context | None = None
    ) -> GpuArray:
        """Return a contiguous array of any values."""
        array = object.__new__(cls)
        array._allocate(shape, dtype, context)
        return array

    @classmethod
    def zeros(
        cls, shape: Sequence[int], dtype: DTypeLike = "float32", context: Context | None = None
    ) -> GpuArray:
        """Return a contiguous array of zeros."""
        array = cls.empty(shape, dtype, context)
        array[...] = 0
        return array

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of items."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        """The bytes of one item."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all items."""
        return self.size * self.itemsize

    @property
    def T(self) -> GpuArray:
        """A view with the axes reversed."""
        return self.transpose()

    @property
    def gpudata(self) -> int:
        """The CUDA address."""
        return self.context.pointer(self.buffer) + self.start

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        # Our work is queued on the legacy default stream, whose number here is 1.
        strides, data = (
            None if self.is_c_contiguous() else self.strides,
            (self.gpudata if self.size else 0, False),
        )
        return dict(
            version=3,
            shape=self.shape,
            typestr=self.dtype.str,
            data=data,
            strides=strides,
            stream=1,
        )

    def is_c_contiguous(self) -> bool:
        """Tell whether the items lie side by side, in C order."""
        dense = dense_strides(self.shape, self.itemsize)
        return (
            self.strides == dense
            or not self.size
            or all(n == 1 or a == b for n, a, b in zip(self.shape, self.strides, dense))
        )

    def strided(self, shape: Sequence[int], strides: Sequence[int], start: int = 0) -> GpuArray:
        """Return a view with this layout, `start` bytes further on. Nothing is checked."""
        view = object.__new__(type(self))
        vars(view).update(
            vars(self), shape=tuple(shape), strides=tuple(strides), start=self.start + start
        )
        return view

    def transpose(self, *axes: Any) -> GpuArray:
        """Return a view with the axes permuted; by default, reversed."""
        view = phantom(self.shape, self.strides, self.dtype).transpose(*axes)
        return self.strided(view.shape, view.strides)

    def broadcast_to(self, shape: Sequence[int]) -> GpuArray:
        """Return a view in which the items repeat to fill `shape`."""
        if tuple(shape) == self.shape:
            return self
        return self.strided(
            shape, np.broadcast_to(phantom(self.shape, self.strides, self.dtype), shape).strides
        )

    def reshape(self, *shape: Any) -> GpuArray:
        """Return the items in another shape: a view if they are contiguous."""
        lengths = phantom(self.shape, None, self.dtype).reshape(*shape).shape
        return self.contiguous().strided(lengths, dense_strides(lengths, self.itemsize))

    def __getitem__(self, index: object) -> GpuArray:
        parts = index if isinstance(index, tuple) else (index,)
        if any(
            isinstance(p, (bool, np.bool_)) or np.ndim(p) for p in parts if not isinstance(p, slice)
        ):
            raise IndexError("a GpuArray takes only integers, slices, None and ... as indices")
        parts = tuple(
            [
                p if p is None or p is ... or isinstance(p, slice) else operator.index(p)
                for p in parts
            ]
        )
        view = phantom(self.shape, self.strides, self.dtype)[
            parts if ... in parts else (*parts, ...)
        ]
        return self.strided(view.shape, view.strides, start_of(view))

    def __setitem__(self, index: object, values: ArrayLike) -> None:
        if isinstance(values, GpuArray) and values.buffer is self.buffer:
            values = values.copy()
        assign(self[index], values)

    def astype(self, dtype: DTypeLike) -> GpuArray:
        """Return a contiguous copy of `dtype`."""
        result = self.empty(self.shape, dtype, self.context)
        assign(result, self)
        return result

    def copy(self) -> GpuArray:
        """Return a contiguous copy."""
        return self.astype(self.dtype)

    def contiguous(self) -> GpuArray:
        """Return this array if it is contiguous, and else a copy."""
        return self if self.is_c_contiguous() else self.copy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("the values of a GpuArray can only be copied to the host")
        dense, values = self.contiguous(), np.empty(self.shape, self.dtype)
        if values.size:
            self.context.download(dense.buffer, dense.start, values)
        return values if dtype is None else values.astype(dtype, copy=False)

    def __len__(self) -> int:
        return len(phantom(self.shape, None, self.dtype))

    def __bool__(self) -> bool:
        return bool(np.asarray(self))

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> GpuArray:
        return self.copy()

    def __reduce__(self) -> tuple[object, ...]:
        return restored, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"GpuArray({np.array2string(np.asarray(self), separator=', ')}, '{self.dtype}')"


#: An input of a kernel, which is on the device or on the host.
Value: TypeAlias = GpuArray | Array


def restored(values: np.ndarray) -> Value:
    """Return stored `values` on the device, or as they are without one. Pickles name this."""
    return GpuArray(values) if contexts.is_active() else values


def arguments(*values: object) -> list[object]:
    """Return `values` as a kernel takes them: an array as ``ARRAY``, and an int as an int64."""
    flat: list[object] = []
    for value in values:
        if isinstance(value, GpuArray):
            flat += value.buffer, np.int64(value.start)
        else:
            flat.append(np.int64(value) if isinstance(value, int) else value)
    return flat
