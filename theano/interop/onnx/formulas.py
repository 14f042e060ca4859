"""Functions of floats that ONNX lacks, or that onnxruntime has for float32 alone."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.special

from theano.gof.hints import Array
from theano.interop.onnx.moves import where
from theano.interop.onnx.net import Value, op

Function = Callable[[Value], Value]

_ROOT_PI = math.sqrt(math.pi)
#: B(2), B(4), ... of the Bernoulli numbers, for Stirling's series. It is used from `_FAR` on.
_BERNOULLI = list(enumerate(scipy.special.bernoulli(16)[2::2], 1))
_FAR = 10


def native(name: str, otherwise: Function | None = None) -> Function:
    """Return ONNX's function `name`; for float64, `otherwise` if that is given."""
    return lambda x: otherwise(x) if otherwise and x.dtype == "float64" else op(name, x)


def in_double(function: Function) -> Function:
    """Return `function`, computed in float64, for a formula that loses a few digits."""
    return lambda x: function(x.astype("float64")).astype(x.dtype)


exp, log, sqrt, sin, cos = map(native, ["Exp", "Log", "Sqrt", "Sin", "Cos"])
floor, rint, isnan, isinf = map(native, ["Floor", "Round", "IsNaN", "IsInf"])


def _polynomial(x: Value, coefficients: Sequence[float] | Array) -> Value:
    """The constant term comes first."""
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _with_sign(magnitude: Value, x: Value) -> Value:
    return where(x < 0, -magnitude, magnitude)


def sign(x: Value) -> Value:
    """NaN stays NaN, of which ONNX says nothing."""
    return where(x > 0, 1, where(x < 0, -1, x))


def signbit(x: Value) -> Value:
    """A reciprocal tells the sign of a zero. That of NaN cannot be seen."""
    return (x < 0) | (1 / x < 0)


def copysign(x: Value, y: Value) -> Value:
    """The magnitude of x with the sign of y."""
    return abs(x) * where(signbit(y), -1, x.like(1))


def trunc(x: Value) -> Value:
    """Round towards zero."""
    return where(x < 0, op("Ceil", x), floor(x))


def round_away(x: Value) -> Value:
    """Round, and a half away from zero."""
    return where(abs(x - trunc(x)).equals(0.5), trunc(x) + sign(x), rint(x))


def log1p(x: Value) -> Value:
    """The quotient undoes the rounding of 1 + x."""
    u = 1 + x
    return where(u.equals(1) | x.equals(np.inf), x, log(u) * (x / (u - 1)))


def expm1(x: Value) -> Value:
    """The quotient undoes the rounding of exp(x)."""
    u = exp(x)
    return where(abs(x) < 1, where(u.equals(1), x, (u - 1) * (x / log(u))), u - 1)


def softplus(x: Value) -> Value:
    """log(1 + exp(x)), in both tails."""
    return x.at_least(0) + log1p(exp(-abs(x)))


def logaddexp(x: Value, y: Value) -> Value:
    """Equal infinities have no difference."""
    return x.at_least(y) + log1p(exp(where(x.equals(y), 0, -abs(x - y))))


def log1mexp(x: Value) -> Value:
    """log(1 - exp(x))."""
    return where(x < -0.693, log1p(-exp(x)), log(-expm1(x)))


def softsign(x: Value) -> Value:
    """x / (1 + abs(x)), also at infinity."""
    return where(isinf(x), sign(x), x / (1 + abs(x)))


def cbrt(x: Value) -> Value:
    """A step of Newton's method makes up for the rounding of a third."""
    y = _with_sign(op("Pow", abs(x), x.like(1 / 3)), x)
    return where(x.equals(0) | isinf(x), x, y + (x / (y * y) - y) / 3)


def hypot(x: Value, y: Value) -> Value:
    """Scaled, so that the squares stay in range."""
    large, small = abs(x).at_least(abs(y)), abs(x).at_most(abs(y))
    ratio = small / where(large.equals(0), 1, large)
    return where(isinf(x) | isinf(y), np.inf, large * sqrt(1 + ratio * ratio))


def _arctan(x: Value) -> Value:
    """Correct the float32 result by the tangent of its error."""
    x = where(abs(x) > 1e30, sign(x) * 1e30, x)
    y = op("Atan", x.astype("float32")).astype("float64")
    return y + (x * cos(y) - sin(y)) / (cos(y) + x * sin(y))


def arctan2(y: Value, x: Value) -> Value:
    """The angle of a point."""
    diagonal = where(y.equals(0), 0, y.like(1))
    angle = arctan(where(abs(x).equals(abs(y)), diagonal, abs(y / x)))
    angle = where(signbit(x), math.pi - angle, angle)
    return copysign(angle, y)


def _sinh(x: Value) -> Value:
    t, half = expm1(abs(x)), exp(abs(x) * 0.5)
    return _with_sign(where(abs(x) < 30, (t + t / (t + 1)) * 0.5, half * 0.5 * half), x)


def _cosh(x: Value) -> Value:
    half = exp(abs(x) * 0.5)
    return half * 0.5 * half + exp(-abs(x)) * 0.5


def _arcsinh(x: Value) -> Value:
    a = abs(x)
    near = log1p(a + a * a / (1 + sqrt(1 + a * a)))
    return _with_sign(where(a > 1e9, log(a) + math.log(2), near), x)


def _arccosh(x: Value) -> Value:
    near = log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1))
    return where(x > 1e9, log(x) + math.log(2), near)


tan = native("Tan", lambda x: sin(x) / cos(x))
arctan = native("Atan", _arctan)
arcsin = native("Asin", lambda x: _arctan(x / sqrt((1 - x) * (1 + x))))
arccos = native("Acos", lambda x: 2 * _arctan(sqrt((1 - x) / (1 + x))))
sinh, cosh = native("Sinh", _sinh), native("Cosh", _cosh)
arcsinh, arccosh = native("Asinh", _arcsinh), native("Acosh", _arccosh)
arctanh = native("Atanh", lambda x: _with_sign(log1p(2 * abs(x) / (1 - abs(x))) * 0.5, x))
sigmoid = native("Sigmoid", lambda x: 1 / (1 + exp(-x)))


@functools.cache
def _erfcx_coefficients(degree: int) -> Array:
    """Fit (1 + 2 x) erfcx(x), which is smooth in t = (x - 4) / (x + 4), for all positive x."""

    def scaled(t: Any) -> Any:
        x = 4 * (1 + t) / (1 - t)
        return np.asarray((1 + 2 * x) * scipy.special.erfcx(x))

    return np.polynomial.chebyshev.cheb2poly(
        np.polynomial.Chebyshev.interpolate(scaled, degree).coef
    )


def _erfcx_of_positive(x: Value) -> Value:
    coefficients = _erfcx_coefficients(23 if x.dtype == "float64" else 10)
    return _polynomial(1 - 8 / (x + 4), coefficients) * 0.5 / (x + 0.5)


@in_double
def erfcx(x: Value) -> Value:
    """exp(x * x) * erfc(x)."""
    right = _erfcx_of_positive(abs(x))
    return where(x < 0, 2 * exp(x * x) - right, right)


@in_double
def erfcx_rest(x: Value) -> Value:
    """1 / (sqrt(pi) * erfcx(x)) - x: a continued fraction, where those nearly cancel."""
    rest = x.like(0)
    for k in range(64, 0, -1):
        rest = 0.5 * k / (x + rest)
    return where(x < 2, 1 / _ROOT_PI / erfcx(x) - x, rest)


def erfc(x: Value) -> Value:
    """1 - erf(x), also for a large x."""
    tail = exp(-x * x) * _erfcx_of_positive(abs(x))
    return where(x < 0, 2 - tail, tail)


def _erf(x: Value) -> Value:
    series = [2 / _ROOT_PI * (-1) ** n / math.factorial(n) / (2 * n + 1) for n in range(13)]
    return where(abs(x) < 0.5, x * _polynomial(x * x, series), _with_sign(1 - erfc(abs(x)), x))


erf = native("Erf", _erf)


def _inverse_of_erf(inner: Value, outer: Value) -> Value:
    """Return the y >= 0 whose erf is `inner` and whose erfc is `outer`, by Newton's method."""
    target, near = log(outer), inner * (_ROOT_PI / 2)
    far = sqrt(-target - log(1 - target) * 0.5)
    for _ in range(4):
        near = near - (_erf(near) - inner) * (_ROOT_PI / 2) * exp(near * near)
        scaled = _erfcx_of_positive(far)
        far = far + (log(scaled) - far * far - target) * scaled * (_ROOT_PI / 2)
    return where(inner < 0.5, near, where(outer.equals(0), np.inf, far))


@in_double
def erfinv(x: Value) -> Value:
    """The inverse of erf."""
    return _with_sign(_inverse_of_erf(abs(x), 1 - abs(x)), x)


@in_double
def erfcinv(x: Value) -> Value:
    """The inverse of erfc."""
    return _with_sign(_inverse_of_erf(abs(1 - x), x.at_most(2 - x)), 1 - x)


def _mirrored(x: Value) -> tuple[Value, Value, Value]:
    """Return the positive one of x and 1 - x, pi x less its whole turns, and where poles are."""
    return where(x > 0, x, 1 - x), (x - rint(x)) * math.pi, (x <= 0) & x.equals(floor(x))


@in_double
def gammaln(x: Value) -> Value:
    """Stirling's series, after a shift by the recurrence; a reflection for a negative x."""
    y, angle, is_pole = _mirrored(x)
    z = where(y < _FAR, y + _FAR, y)
    series = _polynomial(1 / (z * z), [b / (2 * n * (2 * n - 1)) for n, b in _BERNOULLI]) / z
    right = (z - 0.5) * (log(z) - 1) + (0.5 * math.log(2 * math.pi) - 0.5) + series
    right = right - where(y < _FAR, log(math.prod((y + k for k in range(1, _FAR)), start=y)), 0)
    right = where(y.equals(1) | y.equals(2), 0, right)
    left = math.log(math.pi) - log(abs(sin(angle))) - right
    return where(is_pole, np.inf, where(x > 0, right, left))


@in_double
def gamma(x: Value) -> Value:
    """It is negative between every other pair of poles."""
    is_negative = (x < 0) & ~floor(x * 0.5).equals(floor(x) * 0.5)
    size, at_pole = exp(gammaln(x)), where(x.equals(0), 1 / x, np.nan)
    return where(_mirrored(x)[2], at_pole, where(is_negative, -size, size))


@in_double
def psi(x: Value) -> Value:
    """The derivative of `gammaln`, in the same way."""
    y, angle, is_pole = _mirrored(x)
    z = y + _FAR
    series = _polynomial(1 / (z * z), [0, *(b / (2 * n) for n, b in _BERNOULLI)])
    right = log(z) - 0.5 / z - series - sum(1 / (y + k) for k in range(_FAR))
    at_pole = where(x.equals(0), -1 / x, np.nan)
    return where(is_pole, at_pole, where(x > 0, right, right - math.pi / tan(angle)))


@in_double
def tri_gamma(x: Value) -> Value:
    """The derivative of `psi`, in the same way."""
    y, angle, is_pole = _mirrored(x)
    z = y + _FAR
    series = _polynomial(1 / (z * z), [1, *(b for _, b in _BERNOULLI)]) / z
    right = series + 0.5 / (z * z) + sum(1 / ((y + k) * (y + k)) for k in range(_FAR))
    left = math.pi**2 / (sin(angle) * sin(angle)) - right
    return where(is_pole, np.inf, where(x > 0, right, left))
