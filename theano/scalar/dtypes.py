"""Which dtype a Python number gets, and which dtype results from mixing several."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import TypeGuard, cast

import numpy as np

from theano.configdefaults import config
from theano.dialect import dialect
from theano.gof.hints import DTypeLike, HasDType
from theano.gof.texts import describe as _describe  # the facade imports * from here

int_dtypes = ["int8", "int16", "int32", "int64"]
uint_dtypes = ["uint8", "uint16", "uint32", "uint64"]
float_dtypes = ["float16", "float32", "float64"]
complex_dtypes = ["complex64", "complex128"]
integer_dtypes = int_dtypes + uint_dtypes
discrete_dtypes = ["bool", *integer_dtypes]
continuous_dtypes = float_dtypes + complex_dtypes
all_dtypes = discrete_dtypes + continuous_dtypes

#: NumPy's letter for each dtype: b, i, u, f or c.
KIND = {name: np.dtype(name).kind for name in all_dtypes}


def dtype_name(dtype: DTypeLike) -> str:
    """Return the name of a supported dtype, given in any of NumPy's spellings or as "floatX"."""
    if isinstance(dtype, str) and dtype in KIND:
        return dtype
    if hasattr(dtype, "make_variable"):  # a type, such as scalar.uint32
        return cast("HasDType", dtype).dtype
    is_default = isinstance(dtype, str) and dtype == "floatX"
    name: str = config.floatX if is_default else np.dtype(cast("str", dtype)).name
    if dtype is None or name not in KIND:
        raise TypeError(f"Unsupported dtype {dtype!r}; choose from {', '.join(all_dtypes)}")
    return name


@functools.cache
def _promote(dtypes: tuple[str | np.dtype, ...]) -> str:
    return functools.reduce(np.promote_types, [np.dtype(each) for each in dtypes]).name


def upcast(dtype: str | np.dtype, *dtypes: str | np.dtype) -> str:
    """Return the dtype of an operation between values of these dtypes."""
    result = _promote((dtype, *dtypes))
    if result == "float64" and config.cast_policy == "numpy+floatX":
        if not any(np.dtype(each) == "float64" for each in (dtype, *dtypes)):
            return _promote(
                (config.floatX, *(d for d in (dtype, *dtypes) if np.dtype(d).kind == "f"))
            )
    return result


class NumpyAutocaster:
    """Converts a Python number to the first of `dtypes` that holds it exactly, or to the last."""

    def __init__(self, dtypes: Iterable[str]) -> None:
        self.dtypes = tuple(dtypes)

    def __call__(self, x: float) -> np.ndarray:
        is_float = isinstance(x, float)
        if config.cast_policy == "numpy+floatX":
            return np.asarray(x, config.floatX if is_float else None)
        with np.errstate(over="ignore"):
            if is_float and config.floatX != "float64" and config.floatX in self.dtypes:
                return np.asarray(x, config.floatX)
            for dtype in (d for d in self.dtypes if d != "float16"):
                if not is_float and KIND[dtype] in "iu":
                    if np.iinfo(dtype).min <= x <= np.iinfo(dtype).max:
                        return np.asarray(x, dtype)
                elif x != x or np.asarray(x, dtype).item() == x:
                    return np.asarray(x, dtype)
            if not is_float:
                raise OverflowError(f"{x} does not fit in any of {self.dtypes}")
            return np.asarray(x, self.dtypes[-1])


autocast_int = NumpyAutocaster([*int_dtypes, "uint64"])
autocast_float = NumpyAutocaster(float_dtypes)
_describe(autocast_int, "Converts a Python int to the first of its `dtypes` that holds it.")
_describe(
    autocast_float, "Converts a Python float to the first of its `dtypes` that holds it exactly."
)


class autocast_float_as:
    """Within a ``with`` block, Python floats get one of these dtypes."""

    def __init__(self, *dtypes: str) -> None:
        self.dtypes = dtypes

    def __enter__(self) -> None:
        self._before, autocast_float.dtypes = autocast_float.dtypes, self.dtypes

    def __exit__(self, *exc_info: object) -> None:
        autocast_float.dtypes = self._before


def is_literal(x: object) -> TypeGuard[int | float]:
    """Tell whether `x` is an int or a float of Python's, which has no dtype of its own."""
    return isinstance(x, (int, float)) and not isinstance(x, (bool, np.generic))


def convert(x: object, dtype: DTypeLike | None = None) -> np.ndarray:
    """Return a new array for the constant `x`, with `dtype` or else the one it is due."""
    if isinstance(x, np.ndarray) and np.any(getattr(x, "mask", False)):
        raise TypeError("a masked array would lose its mask; fill it first")
    if dtype is not None:
        return np.array(x, dtype_name(dtype))
    if is_literal(x):
        is_small = isinstance(x, int) and -(2**63) <= x < 2**64
        return autocast_int(x) if is_small else autocast_float(float(x))
    array = np.array(x)
    if array.size == 0 and isinstance(x, (list, tuple)) and array.dtype == "float64":
        return array.astype(config.floatX)
    return array.astype(dialect().bool_data_dtype) if array.dtype == bool else array
