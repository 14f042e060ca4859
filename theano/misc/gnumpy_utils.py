"""Conversions between our arrays and Gnumpy's, which share their memory."""

from __future__ import annotations

import importlib.util
from typing import Any

from theano.gpu.array import GpuArray
from theano.misc.cudamat_utils import borrowed_matrix, cudamat_available, lent_matrix

gnumpy_available = cudamat_available and importlib.util.find_spec("gnumpy") is not None


def cudandarray_to_garray(x: GpuArray, copyif: bool = False) -> Any:
    """Return `x` as a garray. It must be contiguous, unless `copyif` allows a copy."""
    import gnumpy

    matrix = lent_matrix(x, copyif, (getattr(x, "size", 0), 1))
    # Gnumpy reuses the memory of a garray that has died, unless that is an alias of another.
    return gnumpy.garray(matrix, x.shape, gnumpy.zeros(1))


def garray_to_cudandarray(x: Any) -> GpuArray:
    """Return the garray `x` as our array, which keeps it alive."""
    import gnumpy

    if not isinstance(x, gnumpy.garray):
        raise ValueError(f"garray_to_cudandarray needs a garray, got a {type(x).__name__}")
    return borrowed_matrix(x._base, x.shape, x)
