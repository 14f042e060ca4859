"""Questions about dtypes. Each takes a variable in place of its dtype."""

from __future__ import annotations

from typing import Any

import numpy as np


def _dtype(x: Any) -> Any:
    """Return the dtype that `x` has or names. A Python number has none, and stays as it is."""
    if type(x) in (bool, int, float, complex):
        return x
    return np.dtype(x if isinstance(x, type) else getattr(x, "dtype", x))


def result_type(*arrays_and_dtypes: object) -> str:
    """Return the name of the dtype to which NumPy promotes these."""
    return np.result_type(*map(_dtype, arrays_and_dtypes)).name


def can_cast(from_: object, to: object, /) -> bool:
    """Tell whether NumPy counts the conversion as safe."""
    return np.can_cast(_dtype(from_), _dtype(to))


def finfo(type: object, /) -> np.finfo[np.floating]:
    """Return the limits of a floating-point dtype."""
    return np.finfo(_dtype(type))


def iinfo(type: object, /) -> np.iinfo[np.integer]:
    """Return the limits of an integer dtype."""
    return np.iinfo(_dtype(type))


def isdtype(dtype: object, kind: Any) -> bool:
    """Tell whether `dtype` is `kind`: a dtype, a class such as "integral", or in a tuple."""
    kinds = kind if isinstance(kind, tuple) else (kind,)
    named = tuple(np.dtype(k) if k in np.sctypeDict else k for k in kinds)
    return np.isdtype(_dtype(dtype), named)
