"""Conversions between our arrays and PyCUDA's, which share their memory."""

from __future__ import annotations

from typing import Any

from theano.gpu.array import GpuArray


def to_gpuarray(x: GpuArray, copyif: bool = False) -> Any:
    """Return `x` as PyCUDA's GPUArray. It must be contiguous, unless `copyif` allows a copy."""
    from pycuda.gpuarray import GPUArray

    if not isinstance(x, GpuArray) or not (copyif or x.is_c_contiguous()):
        raise ValueError("to_gpuarray needs a contiguous GpuArray, or copyif=True")
    x = x.contiguous()
    return GPUArray(x.shape, x.dtype, base=x, gpudata=x.gpudata)


def to_cudandarray(x: Any) -> GpuArray:
    """Return PyCUDA's GPUArray `x` as ours, which keeps it alive."""
    if not hasattr(x, "gpudata"):
        raise ValueError(f"to_cudandarray needs PyCUDA's GPUArray, got a {type(x).__name__}")
    return GpuArray.borrowing(x)
