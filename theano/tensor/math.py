"""The elementwise functions of tensors: the rows of ``theano.scalar``, and what is made of them."""

# ruff: noqa: F405
from __future__ import annotations

import builtins
import functools
from typing import Any

from theano.dialect import dialect
from theano.gof.graph import Symbolic
from theano.scalar import casts
from theano.scalar.dtypes import KIND
from theano.tensor.elemwise import elemwise_of
from theano.tensor.functions import *  # noqa: F403
from theano.tensor.var import as_tensor_variable

second, tensor_copy = map(elemwise_of, (casts.second, casts.identity))
floor_div, power, square, where, fill = int_div, pow, sqr, switch, second
bitwise_and, bitwise_or, bitwise_xor, bitwise_not = and_, or_, xor, invert


def cast(x: Any, dtype: Any) -> Symbolic:
    """Return `x` converted to `dtype`, which from then on counts as chosen."""
    return casts.cast(as_tensor_variable(x), dtype)


def zeros_like(model: Any, dtype: Any = None, opt: bool = False) -> Symbolic:
    """Return zeros in the shape of `model`. `opt` has no effect."""
    return as_tensor_variable(model).zeros_like(dtype)


def ones_like(model: Any, dtype: Any = None, opt: bool = False) -> Symbolic:
    """Return ones in the shape of `model`. `opt` has no effect."""
    return as_tensor_variable(model).ones_like(dtype)


def round(a: Any, mode: str | None = None) -> Symbolic:
    """Round to an integer: "half_away_from_zero" or "half_to_even", by default by dialect."""
    modes = {"half_away_from_zero": round_half_away_from_zero, "half_to_even": round_half_to_even}
    if (mode or dialect().round_mode) not in modes:
        raise ValueError(f"the mode of round must be one of {list(modes)}, got {mode!r}")
    return modes[mode or dialect().round_mode](a)


def iround(a: Any, mode: str | None = None) -> Symbolic:
    """The same as `round`, giving int64."""
    return cast(round(a, mode), "int64")


def ceil_intdiv(a: Any, b: Any) -> Symbolic:
    """Return a / b, rounded up, without leaving the integers."""
    quotient = int_div(a, b)
    return quotient + cast(neq(mod(a, b), 0), quotient.dtype)


def divmod(x: Any, y: Any) -> tuple[Symbolic, Symbolic]:
    """Return x // y and x % y."""
    return int_div(x, y), mod(x, y)


def largest(*args: Any) -> Symbolic:
    """Return the largest of the arguments, item by item."""
    return functools.reduce(maximum, args)


def smallest(*args: Any) -> Symbolic:
    """Return the smallest of the arguments, item by item."""
    return functools.reduce(minimum, args)


def complex_from_polar(abs: Any, angle: Any) -> Symbolic:
    """Return the complex numbers with these magnitudes and angles."""
    return complex(abs * cos(angle), abs * sin(angle))


def gammal(k: Any, x: Any) -> Symbolic:
    """Return the lower incomplete gamma function."""
    regularized = gammainc(k, x)
    return regularized * gamma(cast(k, regularized.dtype))


def gammau(k: Any, x: Any) -> Symbolic:
    """Return the upper incomplete gamma function."""
    regularized = gammaincc(k, x)
    return regularized * gamma(cast(k, regularized.dtype))


def isclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Symbolic:
    """Tell, item by item, whether `a` is within ``atol + rtol * abs(b)`` of `b`."""
    a, b = (
        cast(x, "float64") if KIND[x.dtype] in "biu" else x for x in map(as_tensor_variable, (a, b))
    )
    close = eq(a, b) | (le(builtins.abs(a - b), atol + rtol * builtins.abs(b)) & ~isinf(b))
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def allclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Symbolic:
    """Tell whether `isclose` holds for every item."""
    return isclose(a, b, rtol, atol, equal_nan).all()
