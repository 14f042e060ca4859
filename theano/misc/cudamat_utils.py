"""Conversions between our arrays and CUDAMat's matrices, which share their memory and shape.

CUDAMat reads that memory by columns, and we by rows. So the items of our `x` are those of
``matrix.asarray().T.reshape(x.shape)``.
"""

from __future__ import annotations

import ctypes
import importlib.util
import types
from collections.abc import Sequence
from typing import Any

from theano.gpu.array import GpuArray

cudamat_available = importlib.util.find_spec("cudamat") is not None


def lent_matrix(x: GpuArray, copyif: bool, shape: Sequence[int] | None = None) -> Any:
    """Return a CUDAMatrix of `shape`, or else of that of `x`, which keeps the memory of `x`."""
    import cudamat

    if not isinstance(x, GpuArray) or x.dtype != "float32" or (shape is None and x.ndim != 2):
        raise ValueError("CUDAMat needs a GpuArray of float32, with two axes for a matrix")
    if not (copyif or x.is_c_contiguous()):
        raise ValueError("CUDAMat needs a contiguous GpuArray, or copyif=True")
    if x.size >= 2**31:
        raise ValueError(f"CUDAMat cannot count {x.size} items")
    x, record = x.contiguous(), cudamat.cudamat()
    record.data_device = ctypes.cast(x.gpudata, ctypes.POINTER(ctypes.c_float))
    record.size[:], record.on_device = shape or x.shape, 1
    matrix = cudamat.CUDAMatrix(record)  # with `owns_data` zero, it frees nothing
    matrix.base = x
    return matrix


def borrowed_matrix(matrix: Any, shape: Sequence[int], owner: object) -> GpuArray:
    """Return the memory of a CUDAMatrix as an array of `shape`, which keeps `owner` alive."""
    if not matrix.mat.on_device:
        raise ValueError("the matrix is not on the device; call its copy_to_device")
    address = ctypes.cast(matrix.mat.data_device, ctypes.c_void_p).value
    interface = dict(version=3, shape=tuple(shape), typestr="<f4", data=(address, False))
    return GpuArray.borrowing(
        types.SimpleNamespace(__cuda_array_interface__=interface, owner=owner)
    )


def cudandarray_to_cudamat(x: GpuArray, copyif: bool = False) -> Any:
    """Return `x` as a CUDAMatrix. It must be contiguous, unless `copyif` allows a copy."""
    return lent_matrix(x, copyif)


def cudamat_to_cudandarray(x: Any) -> GpuArray:
    """Return the CUDAMatrix `x` as our array, which keeps it alive."""
    import cudamat

    if not isinstance(x, cudamat.CUDAMatrix):
        raise ValueError(f"cudamat_to_cudandarray needs a CUDAMatrix, got a {type(x).__name__}")
    return borrowed_matrix(x, x.shape, x)
