"""The arrays of other libraries, as NumPy's."""

from __future__ import annotations

from typing import Any

import numpy as np

_HOST = 1  # DLPack's number for the CPU


def unpacked(data: Any) -> Any:
    """Return a view of `data` if it offers main memory through DLPack, and else `data` itself."""
    if isinstance(data, np.ndarray) or not hasattr(type(data), "__dlpack__"):
        return data
    if hasattr(data, "__dlpack_device__") and data.__dlpack_device__()[0] != _HOST:
        return data
    try:
        return np.from_dlpack(data)
    except (BufferError, RuntimeError) as error:
        raise ValueError(f"cannot read this {type(data).__name__} by DLPack: {error}") from None
