"""NumPy's names for functions of each item."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.hints import DTypeLike
from theano.scalar import activations, bits, logic
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.elemwise import DialectElemwise, tensor_op
from theano.tensor.var import Tensor, as_tensor_variable

e, inf, nan, pi, newaxis = np.e, np.inf, np.nan, np.pi, None


def abs(x: TensorLike, /) -> Tensor:
    """Return the magnitude."""
    return math.abs_(as_tensor_variable(x))


def acos(x: TensorLike, /) -> Tensor:
    """Return the inverse cosine."""
    return math.arccos(as_tensor_variable(x))


def acosh(x: TensorLike, /) -> Tensor:
    """Return the inverse hyperbolic cosine."""
    return math.arccosh(as_tensor_variable(x))


def asin(x: TensorLike, /) -> Tensor:
    """Return the inverse sine."""
    return math.arcsin(as_tensor_variable(x))


def asinh(x: TensorLike, /) -> Tensor:
    """Return the inverse hyperbolic sine."""
    return math.arcsinh(as_tensor_variable(x))


def atan(x: TensorLike, /) -> Tensor:
    """Return the inverse tangent."""
    return math.arctan(as_tensor_variable(x))


def atan2(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the angle of the point whose ordinate is `x1` and whose abscissa is `x2`."""
    return math.arctan2(as_tensor_variable(x1), x2)


def atanh(x: TensorLike, /) -> Tensor:
    """Return the inverse hyperbolic tangent."""
    return math.arctanh(as_tensor_variable(x))


def negative(x: TensorLike, /) -> Tensor:
    """Return ``-x``."""
    return math.neg(as_tensor_variable(x))


def reciprocal(x: TensorLike, /) -> Tensor:
    """Return ``1 / x``, which is a float also for an integer."""
    return math.inv(as_tensor_variable(x))


def rint(x: TensorLike, /) -> Tensor:
    """Return the nearest integer; of two, the even one."""
    return math.round_half_to_even(as_tensor_variable(x))


def subtract(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 - x2``."""
    return math.sub(as_tensor_variable(x1), x2)


def multiply(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 * x2``."""
    return math.mul(as_tensor_variable(x1), x2)


def divide(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 / x2``."""
    return math.true_div(as_tensor_variable(x1), x2)


def floor_divide(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 // x2``."""
    return math.int_div(as_tensor_variable(x1), x2)


def remainder(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 % x2``, which has the sign of `x2`."""
    return math.mod(as_tensor_variable(x1), x2)


def equal(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Tell where `x1` equals `x2`."""
    return math.eq(as_tensor_variable(x1), x2)


def not_equal(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Tell where `x1` differs from `x2`."""
    return math.neq(as_tensor_variable(x1), x2)


def less(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 < x2``."""
    return math.lt(as_tensor_variable(x1), x2)


def less_equal(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 <= x2``."""
    return math.le(as_tensor_variable(x1), x2)


def greater(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 > x2``."""
    return math.gt(as_tensor_variable(x1), x2)


def greater_equal(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 >= x2``."""
    return math.ge(as_tensor_variable(x1), x2)


def bitwise_invert(x: TensorLike, /) -> Tensor:
    """Return ``~x``."""
    return math.invert(as_tensor_variable(x))


def bitwise_left_shift(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 << x2``."""
    return tensor_op(bits.left_shift)(x1, x2)


def bitwise_right_shift(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``x1 >> x2``."""
    return tensor_op(bits.right_shift)(x1, x2)


def isfinite(x: TensorLike, /) -> Tensor:
    """Tell which items are neither infinite nor NaN."""
    return tensor_op(bits.isfinite)(x)


def signbit(x: TensorLike, /) -> Tensor:
    """Tell which items have a minus sign, as -0.0 does."""
    return tensor_op(bits.signbit)(x)


def copysign(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the magnitude of `x1` with the sign of `x2`."""
    return tensor_op(bits.copysign)(x1, x2)


def nextafter(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return the float next to `x1` in the direction of `x2`."""
    return tensor_op(bits.nextafter)(x1, x2)


def logaddexp(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Return ``log(exp(x1) + exp(x2))``, without overflow.

    >>> T.logaddexp(np.array([1000.0]), -np.inf).eval()
    array([1000.])
    """
    return tensor_op(activations.logaddexp)(x1, x2)


class Clipping(DialectElemwise):
    """``clip(x, min=None, max=None)`` limits `x` to a range, which may be open at either end."""

    def __call__(
        self,
        x: TensorLike,
        a_min: TensorLike | None = None,
        a_max: TensorLike | None = None,
        *,
        min: TensorLike | None = None,
        max: TensorLike | None = None,
        **options: Any,
    ) -> Tensor:
        if (a_min is not None and min is not None) or (a_max is not None and max is not None):
            raise TypeError("a bound of clip is given twice")
        low, high = a_min if min is None else min, a_max if max is None else max
        result: Tensor = as_tensor_variable(x)
        if low is not None and high is not None:
            result = math.clip(result, low, high, **options)
        elif low is not None:
            result = math.maximum(result, low, **options)
        elif high is not None:
            result = math.minimum(result, high, **options)
        return result


#: An op, as in the original, since programs compare it with those of nodes.
clip = Clipping(logic.clip)


def positive(x: TensorLike, /) -> Tensor:
    """Return ``+x``."""
    return as_tensor_variable(x)


def sign(x: TensorLike, /) -> Tensor:
    """Return -1, 0 or 1; for a complex number, the one of magnitude 1 in its direction."""
    x = as_tensor_variable(x)
    return x / math.switch(equal(x, 0), 1, abs(x)) if KIND[x.dtype] == "c" else math.sgn(x)


def logical_not(x: TensorLike, /) -> Tensor:
    """Tell where `x` is zero."""
    return equal(x, 0)


def logical_and(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Tell where neither is zero."""
    return not_equal(x1, 0) & not_equal(x2, 0)


def logical_or(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Tell where at least one is not zero."""
    return not_equal(x1, 0) | not_equal(x2, 0)


def logical_xor(x1: TensorLike, x2: TensorLike, /) -> Tensor:
    """Tell where exactly one is zero."""
    return not_equal(x1, 0) ^ not_equal(x2, 0)


def astype(x: TensorLike, dtype: DTypeLike, /, *, copy: bool = True) -> Tensor:
    """Return `x` converted to `dtype`. A variable never changes, so `copy` has no effect."""
    return math.cast(x, dtype)


def nan_to_num(
    x: TensorLike,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Tensor:
    """Return `x` with numbers in place of NaN and the infinities; by default, the extreme ones."""
    x = result = as_tensor_variable(x)
    if KIND[x.dtype] == "c":
        return math.complex(*(nan_to_num(v, copy, nan, posinf, neginf) for v in (x.real, x.imag)))
    if KIND[x.dtype] != "f":
        return x
    limits = np.finfo(x.dtype)
    for place, value in [
        (math.isnan(x), nan),
        (equal(x, inf), limits.max if posinf is None else posinf),
        (equal(x, -inf), limits.min if neginf is None else neginf),
    ]:
        result = math.switch(place, math.cast(value, x.dtype), result)
    return result
