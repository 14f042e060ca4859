"""The elementwise functions of tensors: the rows of ``theano.scalar``, and what is made of them."""

# ruff: noqa: F405
from __future__ import annotations

import builtins
import functools

from theano.dialect import dialect
from theano.gof.hints import DTypeLike
from theano.scalar import casts
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor.elemwise import elemwise_of
from theano.tensor.functions import *  # noqa: F403
from theano.tensor.texts import describe_elementwise
from theano.tensor.var import Tensor, as_tensor_variable

second, tensor_copy = map(elemwise_of, (casts.second, casts.identity))
describe_elementwise("second", second)
describe_elementwise("tensor_copy", tensor_copy)
floor_div, power, square, where, fill = int_div, pow, sqr, switch, second
bitwise_and, bitwise_or, bitwise_xor, bitwise_not = and_, or_, xor, invert


def cast(x: TensorLike, dtype: DTypeLike) -> Tensor:
    """Return `x` converted to `dtype`, which from then on counts as chosen."""
    return casts.cast(as_tensor_variable(x), dtype)


def zeros_like(model: TensorLike, dtype: DTypeLike | None = None, opt: bool = False) -> Tensor:
    """Return zeros in the shape of `model`. `opt` has no effect."""
    return as_tensor_variable(model).zeros_like(dtype)


def ones_like(model: TensorLike, dtype: DTypeLike | None = None, opt: bool = False) -> Tensor:
    """Return ones in the shape of `model`. `opt` has no effect."""
    return as_tensor_variable(model).ones_like(dtype)


def round(a: TensorLike, mode: str | int | None = None, *, decimals: int = 0) -> Tensor:
    """Round to `decimals` places: "half_away_from_zero" or "half_to_even", or by dialect.

    As in NumPy, `decimals` may also be the second argument.
    """
    if isinstance(mode, int):
        return round(a, decimals=mode)
    if decimals:
        a = as_tensor_variable(a)
        if KIND[a.dtype] not in "fc" and decimals > 0:
            return a
        x = a if KIND[a.dtype] in "fc" else cast(a, "float64")
        unit = cast(10.0 ** builtins.abs(decimals), x.dtype)
        whole = round(x * unit if decimals > 0 else x / unit, mode)
        return cast(whole / unit if decimals > 0 else whole * unit, a.dtype)
    modes = {"half_away_from_zero": round_half_away_from_zero, "half_to_even": round_half_to_even}
    if (mode or dialect().round_mode) not in modes:
        raise ValueError(f"the mode of round must be one of {list(modes)}, got {mode!r}")
    rounded: Tensor = modes[mode or dialect().round_mode](a)
    return rounded


def iround(a: TensorLike, mode: str | None = None) -> Tensor:
    """The same as `round`, giving int64."""
    return cast(round(a, mode), "int64")


def ceil_intdiv(a: TensorLike, b: TensorLike) -> Tensor:
    """Return a / b, rounded up, without leaving the integers."""
    quotient: Tensor = int_div(a, b)
    return quotient + cast(neq(mod(a, b), 0), quotient.dtype)


def divmod(x: TensorLike, y: TensorLike) -> tuple[Tensor, Tensor]:
    """Return x // y and x % y."""
    return int_div(x, y), mod(x, y)


def largest(*args: TensorLike) -> Tensor:
    """Return the largest of the arguments, item by item."""
    return as_tensor_variable(functools.reduce(maximum, args))


def smallest(*args: TensorLike) -> Tensor:
    """Return the smallest of the arguments, item by item."""
    return as_tensor_variable(functools.reduce(minimum, args))


def complex_from_polar(abs: TensorLike, angle: TensorLike) -> Tensor:
    """Return the complex numbers with these magnitudes and angles."""
    numbers: Tensor = complex(abs * cos(angle), abs * sin(angle))
    return numbers


def gammal(k: TensorLike, x: TensorLike) -> Tensor:
    """Return the lower incomplete gamma function."""
    regularized: Tensor = gammainc(k, x)
    return regularized * gamma(cast(k, regularized.dtype))


def gammau(k: TensorLike, x: TensorLike) -> Tensor:
    """Return the upper incomplete gamma function."""
    regularized: Tensor = gammaincc(k, x)
    return regularized * gamma(cast(k, regularized.dtype))


def isclose(
    a: TensorLike, b: TensorLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Tell, item by item, whether `a` is within ``atol + rtol * abs(b)`` of `b`."""
    a, b = (
        cast(x, "float64") if KIND[x.dtype] in "biu" else x for x in map(as_tensor_variable, (a, b))
    )
    close = eq(a, b) | (le(builtins.abs(a - b), atol + rtol * builtins.abs(b)) & ~isinf(b))
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def allclose(
    a: TensorLike, b: TensorLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """Tell whether `isclose` holds for every item."""
    return isclose(a, b, rtol, atol, equal_nan).all()
