"""GpuArray: a strided array in the memory of a device."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from theano.gof.hints import Array
from theano.gof.utils import Hook
from theano.gpu import contexts, exchange
from theano.gpu.commands import Span
from theano.gpu.drivers.base import Buffer, Context
from theano.gpu.layout import dense_strides, phantom, start_of

if TYPE_CHECKING:
    from theano.gpu.drivers.cuda import CudaContext

#: Copies, converting and broadcasting, its second argument into the array that is its first.
assign: Hook[[GpuArray, ArrayLike], None] = Hook("assign")


def _held(dtype: DTypeLike) -> np.dtype:
    native = np.dtype(dtype).newbyteorder("=")
    if native.kind not in "biuf" or native.itemsize > 8:
        raise TypeError(f"a GPU holds real numbers, not {native}")
    return native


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
        if exchange.is_on_cuda(values) and not isinstance(values, GpuArray):
            values = self.borrowing(values, context)
        if isinstance(values, GpuArray) and context in (None, values.context):
            self._allocate(values.shape, values.dtype if dtype is None else dtype, values.context)
            assign(self, values)
            return
        values = np.asarray(values, dtype, "C")
        self._allocate(values.shape, values.dtype, context)
        if values.size:
            self.context.upload(self.buffer, values.astype(self.dtype, copy=False))

    def _allocate(self, shape: Sequence[int], dtype: DTypeLike, context: Context | None) -> None:
        self.shape, self.dtype = tuple(map(operator.index, shape)), _held(dtype)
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
    def borrowing(cls, array: object, context: Context | None = None) -> GpuArray:
        """Return a view of another library's `array` on the same CUDA device, such as a tensor.

        That must offer DLPack or the CUDA array interface.
        """
        if isinstance(array, GpuArray):
            return array
        if not exchange.is_on_cuda(array):
            raise TypeError(f"a {type(array).__name__} is not an array on a CUDA device")
        found = object.__new__(cls)
        found.context = context or contexts.get_context()
        view, found.buffer, found.start = exchange.borrowed(array, found.context)
        found.shape, found.strides, found.dtype = view.shape, view.strides, _held(view.dtype)
        return found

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
        self.context.expose()
        return self.context.pointer(self.buffer) + self.start

    @property
    def span(self) -> Span:
        """Where the first item is."""
        return Span(self.buffer.block, self.start)

    def alignment(self) -> int:
        """Return the address modulo 256, by which kernels may be chosen."""
        return self.context.alignment(self.span)

    def __dlpack_device__(self) -> tuple[int, int]:
        if self.context.kind != "CUDA":
            return exchange.DLPACK_OPENCL, 0
        return exchange.DLPACK_CUDA, cast("CudaContext", self.context).number

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Return a DLPack capsule. An array that runs backwards is copied, as few can take that."""
        options: dict[str, Any] = {} if max_version is None else {"max_version": max_version}
        if dl_device is not None and dl_device[0] == exchange.DLPACK_CPU and copy is not False:
            return np.asarray(self).__dlpack__(**options)
        is_backwards = min(self.strides, default=0) < 0
        is_elsewhere = self.context.kind != "CUDA" or dl_device not in (
            None,
            self.__dlpack_device__(),
        )
        if is_elsewhere or (is_backwards and copy is False):
            raise BufferError("this array cannot be given as it was asked for")
        x = self.copy() if copy or is_backwards else self
        return exchange.to_capsule(
            x.__cuda_array_interface__, x.buffer, x.context, stream, **options
        )

    @property
    def __cuda_array_interface__(self) -> dict[str, object]:
        # Our work is queued on the legacy default stream, whose number here is 1.
        strides, data = (
            None if self.is_c_contiguous() else self.strides,
            (self.gpudata if self.size else 0, not self.buffer.is_writable),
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
        if not self.buffer.is_writable:
            raise ValueError("this array has been lent only to be read")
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
            self.context.download(dense.span, values)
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
