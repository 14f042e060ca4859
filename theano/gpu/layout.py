"""NumPy's arithmetic of shapes and strides, for memory that is elsewhere."""

from __future__ import annotations

import types
from collections.abc import Sequence

import numpy as np

_ORIGIN = 1 << 40
MAX_RANK = 8  # of a Shape in kernels/dialect.h


def phantom(shape: Sequence[int], strides: Sequence[int] | None, dtype: np.dtype) -> np.ndarray:
    """Return an array with no memory behind it. Take views of it, and never read an item."""
    interface = dict(
        version=3,
        shape=tuple(shape),
        strides=strides and tuple(strides),
        typestr=dtype.str,
        data=(_ORIGIN, True),
    )
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


def start_of(view: np.ndarray) -> int:
    """Return by how many bytes a view of a phantom begins after it."""
    return int(view.__array_interface__["data"][0]) - _ORIGIN if view.size else 0


def dense_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    """Return the strides of a contiguous array."""
    strides = [itemsize]
    for length in shape[:0:-1]:
        strides.append(strides[-1] * max(length, 1))
    return tuple(strides[::-1][: len(shape)])
