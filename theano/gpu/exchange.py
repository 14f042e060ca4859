"""Arrays pass to and from other CUDA libraries without a copy: by DLPack, or the array interface.

NumPy writes and reads DLPack's records for us, from and to arrays whose memory it never touches.
"""

from __future__ import annotations

import ctypes
import types
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.lib.array_utils import byte_bounds

from theano.gpu.drivers.base import Buffer, Context, Memory

if TYPE_CHECKING:
    from theano.gpu.drivers.cuda import CudaContext

#: DLPack's numbers for kinds of memory.
DLPACK_CPU, DLPACK_CUDA, DLPACK_OPENCL, _DLPACK_MANAGED = 1, 2, 4, 13
# Its numbers, and the array interface's, for no ordering and for the stream that is ours.
_UNORDERED, _OUR_STREAM = -1, 1
# Where the device lies in the record of a capsule of each name.
_DEVICE_OFFSETS = {b"dltensor": 8, b"dltensor_versioned": 40}

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Foreign(NamedTuple):
    """Another library's array: NumPy's `view` of its layout, from `start` on in `buffer`."""

    view: np.ndarray
    buffer: Buffer
    start: int


def _device_in(capsule: object) -> Any:
    name = _name_of(capsule)
    return (ctypes.c_int32 * 2).from_address(_pointer_of(capsule, name) + _DEVICE_OFFSETS[name])


def _view(interface: dict[str, Any], owner: object) -> np.ndarray:
    wanted = {key: interface.get(key) for key in ("shape", "typestr", "strides", "data")}
    wanted["data"] = interface["data"][0] or 256, interface["data"][1]  # NumPy refuses null
    return np.asarray(
        types.SimpleNamespace(__array_interface__=dict(wanted, version=3), owner=owner)
    )


def to_capsule(
    interface: dict[str, Any], buffer: Buffer, context: Context, stream: int | None, **options: Any
) -> object:
    """Return the DLPack capsule of an array in `buffer`, for a consumer that works on `stream`."""
    cuda = cast("CudaContext", context)
    if stream == 0:
        raise ValueError("DLPack has no stream 0 for CUDA: the default stream is 1")
    if stream not in (None, _OUR_STREAM):
        context.share(buffer)  # their work may outlast their hold on it
    if stream not in (None, _OUR_STREAM, _UNORDERED):
        cuda.order_streams(_OUR_STREAM, stream)
    capsule = _view(interface, buffer).__dlpack__(**options)
    _device_in(capsule)[:] = DLPACK_CUDA, cuda.number
    return capsule


def is_on_cuda(x: object) -> bool:
    """Tell whether `x` is an array in the memory of a CUDA device."""
    if hasattr(type(x), "__dlpack_device__"):
        return cast("Any", x).__dlpack_device__()[0] in (DLPACK_CUDA, _DLPACK_MANAGED)
    return hasattr(x, "__cuda_array_interface__")


def _from_dlpack(x: Any) -> tuple[np.ndarray, int]:
    try:
        capsule = x.__dlpack__(stream=_OUR_STREAM, max_version=(1, 0))
    except TypeError:  # how the protocol tells an older producer
        capsule = x.__dlpack__(stream=_OUR_STREAM)
    device = _device_in(capsule)
    kind, number = device
    device[:] = DLPACK_CPU, 0
    try:
        return np.from_dlpack(
            cast("Any", types.SimpleNamespace(__dlpack__=lambda **_: capsule))
        ), number
    finally:
        device[:] = kind, number


def borrowed(x: Any, context: Context) -> Foreign:
    """Return the memory of `x`, which `is_on_cuda`. Our later work waits for its own."""
    if context.kind != "CUDA":
        raise TypeError(f"an array of CUDA cannot be used on an {context.kind} device")
    cuda = cast("CudaContext", context)
    if hasattr(type(x), "__dlpack__"):
        view, number = _from_dlpack(x)
    else:
        interface = x.__cuda_array_interface__
        if interface.get("mask") is not None:
            raise TypeError("an array with a mask cannot be used")
        view = _view(interface, x)
        number = cuda.device_of(view.ctypes.data) if view.size else cuda.number
        if interface.get("stream") not in (None, _OUR_STREAM):
            cuda.order_streams(interface["stream"], _OUR_STREAM)
    if number != cuda.number:
        raise ValueError(
            f"the array is on CUDA device {number}, but device {cuda.number} is in use"
        )
    if not view.flags.aligned:
        raise ValueError("the items of the array are not aligned")
    low, high = byte_bounds(view)
    # Its owner may reuse the memory on another stream, so we hold it until our work is done.
    context.share(buffer := Buffer(Memory(low, view), high - low))
    buffer.is_writable = view.flags.writeable
    return Foreign(view, buffer, view.ctypes.data - low)
