"""Scalar special functions. Those with no C, in libm or in ``prelude.h``, run through SciPy."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from theano.gof.hints import Array
from theano.gradient.markers import grad_not_implemented
from theano.scalar.base import Items, Slopes, function_named, like, register
from theano.scalar.complex_parts import real
from theano.scalar.dtypes import KIND
from theano.scalar.elementary import FloatFunction, RealFunction, exp
from theano.scalar.logic import eq, switch
from theano.scalar.operators import Numeric
from theano.scalar.types import Scalar, upgrade_to_float

# Each pullback takes its own number of inputs, and SciPy does not declare what its ufuncs return.
# mypy: disable-error-code="override, no-any-return"

_ERF_SLOPE = 2 / math.sqrt(math.pi)


def _polygamma(n: Array | int, x: np.ndarray) -> Items:
    return function_named("scipy.special.polygamma")(np.asarray(n, "int64"), x)


def _tri_gamma(x: np.ndarray) -> Items:
    return _polygamma(1, x)


def _chi2sf(x: np.ndarray, k: np.ndarray) -> Items:
    return function_named("scipy.special.chdtrc")(k, np.maximum(x, 0))


def _gamma_density(k: np.ndarray, x: np.ndarray) -> Items:
    n, x = k.astype("float64") - 1, x.astype("float64")
    with np.errstate(all="ignore"):
        plain = np.where(x < 700, x**n * np.exp(-x), np.exp(n * np.log(x) - x))
        plain = plain * function_named("scipy.special.rgamma")(k.astype("float64"))
        # For a large k, the logarithms of the three factors cancel. Stirling's series says how.
        excess, r = (x - n) / n, 1 / (n * n)
        gap = excess - np.where(excess > -0.5, np.log1p(excess), np.log(x / n))
        rest = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / n
        density = np.where(n < 15, plain, np.exp(-n * gap - rest) / np.sqrt(2 * np.pi * n))
    is_pole = (k <= 0) & (k == np.floor(k))
    return np.where((x < 0) | (x == np.inf) | is_pole, 0, density)


def _erfcx_rest(x: np.ndarray) -> Items:
    x, rest = x.astype(np.result_type(x, "float64")), 0.0
    with np.errstate(all="ignore"):
        for k in range(64, 0, -1):  # Laplace's continued fraction
            rest = 0.5 * k / (x + rest)
        plain = 0.5 * _ERF_SLOPE / function_named("scipy.special.erfcx")(x) - x
    return np.where(x.real < 2, plain, rest)


class Erf(FloatFunction):
    """The error function."""

    ufunc, c_name, vector_since = "scipy.special.erf", "erf", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * like(z, _ERF_SLOPE) * exp(-x * x)


class Erfc(FloatFunction):
    """1 - erf(x), accurate for large x."""

    ufunc, c_name, vector_since = "scipy.special.erfc", "erfc", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * like(z, -_ERF_SLOPE) * exp(-x * x)


class Erfcx(FloatFunction):
    """exp(x * x) * erfc(x), without overflow."""

    ufunc, c_expr = "scipy.special.erfcx", "special_erfcx({0})"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * z * erfcx_rest(x) * -2


class ErfcxRest(FloatFunction):
    """1 / (sqrt(pi) * erfcx(x)) - x, accurate for large x, where those two nearly cancel."""

    ufunc, c_expr = _erfcx_rest, "special_erfcx_rest({0})"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * (2 * z * (x + z) - 1)


class Erfinv(RealFunction):
    """The inverse of erf."""

    ufunc = "scipy.special.erfinv"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * like(z, 1 / _ERF_SLOPE) * exp(z * z)


class Erfcinv(RealFunction):
    """The inverse of erfc."""

    ufunc = "scipy.special.erfcinv"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        # exp(z * z) would magnify the rounding of z.
        return gz * like(z, -1 / _ERF_SLOPE) * switch(eq(x, 0), 1, erfcx(z)) / x


class Gamma(FloatFunction):
    """The gamma function."""

    ufunc, c_name = "scipy.special.gamma", "tgamma"

    def on_arrays(self, x: np.ndarray) -> Items:
        if x.dtype.kind == "c":
            return super().on_arrays(x)
        # As in C. Older releases of SciPy give +inf at every pole.
        at_poles = np.where(x == 0, np.copysign(np.inf, x), np.nan)
        return np.where((x <= 0) & (x == np.floor(x)), at_poles, super().on_arrays(x))

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * z * psi(x)


class GammaLn(RealFunction):
    """The logarithm of the magnitude of gamma."""

    ufunc, c_name, needs_definition = "scipy.special.gammaln", "lgamma", True

    def c_template(self, count: int) -> dict[str, str]:
        return {"f": "lanes_gammaln{f}({0})"}

    def on_arrays(self, x: np.ndarray) -> Items:
        return np.where(np.isinf(x), np.inf, super().on_arrays(x))  # as in C, also for -inf

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * psi(x)


class Psi(FloatFunction):
    """The derivative of gammaln."""

    ufunc, c_expr, needs_definition = "scipy.special.psi", "lanes_psi{f}({0})", True

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        if KIND[x.dtype] == "c":
            return grad_not_implemented(self, 0, x, "tri_gamma takes real numbers only.")
        return gz * tri_gamma(x)


class TriGamma(RealFunction):
    """The derivative of psi."""

    ufunc, c_expr = _tri_gamma, "special_tri_gamma({0})"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * polygamma(2, x)


class PolyGamma(RealFunction):
    """Derivative number n of psi."""

    nin, ufunc = 2, _polygamma

    def pullback(self, gz: Numeric, z: Numeric, n: Numeric, x: Numeric) -> Slopes:
        return grad_not_implemented(self, 0, n), gz * polygamma(n + 1, x)


class GammaDensity(RealFunction):
    """The derivative of gammainc(k, x), and zero for a negative x."""

    nin, ufunc = 2, _gamma_density

    def pullback(self, gz: Numeric, z: Numeric, k: Numeric, x: Numeric) -> Slopes:
        return grad_not_implemented(self, 0, k), gz * (gamma_density(k - 1, x) - z)


class GammaInc(RealFunction):
    """The regularized lower incomplete gamma function."""

    nin, ufunc = 2, "scipy.special.gammainc"

    def pullback(self, gz: Numeric, z: Numeric, k: Numeric, x: Numeric) -> Slopes:
        return grad_not_implemented(self, 0, k), gz * gamma_density(k, x)


class GammaIncC(RealFunction):
    """1 - gammainc(k, x)."""

    nin, ufunc = 2, "scipy.special.gammaincc"

    def pullback(self, gz: Numeric, z: Numeric, k: Numeric, x: Numeric) -> Slopes:
        return grad_not_implemented(self, 0, k), -gz * gamma_density(k, x)


class Chi2SF(RealFunction):
    """The chance that a chi-squared variable of k degrees of freedom exceeds x."""

    nin, ufunc = 2, _chi2sf

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, k: Numeric) -> Slopes:
        return -gz * gamma_density(k / 2, x / 2) / 2, grad_not_implemented(self, 1, k)


class Vanishing(RealFunction):
    """A function that is zero at both infinities, where SciPy and Windows give NaN."""

    def on_arrays(self, x: np.ndarray) -> Items:
        return np.where(np.isinf(x), 0, super().on_arrays(x))


class J0(Vanishing):
    """The Bessel function of order 0."""

    ufunc, c_expr = "scipy.special.j0", "(__builtin_isinf({0}) ? 0 : j0({0}))"

    def runs_on_device(self, dtypes: Sequence[str]) -> bool:
        return False

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return -gz * j1(x)


class J1(Vanishing):
    """The Bessel function of order 1."""

    ufunc, c_expr = "scipy.special.j1", "(__builtin_isinf({0}) ? 0 : j1({0}))"

    def runs_on_device(self, dtypes: Sequence[str]) -> bool:
        return False

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * (j0(x) - jv(2, x)) / 2


class OfRealOrder(FloatFunction):
    """A function of a real order v, and of an x that may be complex."""

    nin = 2

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        if KIND[types[0].dtype] == "c":
            raise TypeError(f"the order of {self} must be real, got {types[0].dtype}")
        return super().output_types(types)

    def on_arrays(self, v: np.ndarray, x: np.ndarray) -> Items:
        return super().on_arrays(v.real, x)


class Jv(OfRealOrder):
    """The Bessel function of order v."""

    ufunc = "scipy.special.jv"

    def pullback(self, gz: Numeric, z: Numeric, v: Numeric, x: Numeric) -> Slopes:
        below, above = jv(real(v) - 1, x), jv(real(v) + 1, x)
        return grad_not_implemented(self, 0, v), gz * (below - above) / 2


class I0(RealFunction):
    """The modified Bessel function of order 0."""

    ufunc = "scipy.special.i0"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * i1(x)


class I1(RealFunction):
    """The modified Bessel function of order 1."""

    ufunc = "scipy.special.i1"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * (i0(x) / 2 + iv(2, x) / 2)


class Iv(OfRealOrder):
    """The modified Bessel function of order v."""

    ufunc = "scipy.special.iv"

    def pullback(self, gz: Numeric, z: Numeric, v: Numeric, x: Numeric) -> Slopes:
        below, above = iv(real(v) - 1, x), iv(real(v) + 1, x)
        return grad_not_implemented(self, 0, v), gz * (below / 2 + above / 2)


erf = register(Erf(upgrade_to_float, "erf"))
erfc = register(Erfc(upgrade_to_float, "erfc"))
erfcx = register(Erfcx(upgrade_to_float, "erfcx"))
erfcx_rest = register(ErfcxRest(upgrade_to_float, "erfcx_rest"), is_public=False)
erfinv = register(Erfinv(upgrade_to_float, "erfinv"))
erfcinv = register(Erfcinv(upgrade_to_float, "erfcinv"))
gamma = register(Gamma(upgrade_to_float, "gamma"))
gammaln = register(GammaLn(upgrade_to_float, "gammaln"))
psi = register(Psi(upgrade_to_float, "psi"))
tri_gamma = register(TriGamma(upgrade_to_float, "tri_gamma"))
polygamma = register(PolyGamma(upgrade_to_float, "polygamma"), is_public=False)
gamma_density = register(GammaDensity(upgrade_to_float, "gamma_density"), is_public=False)
gammainc = register(GammaInc(upgrade_to_float, "gammainc"))
gammaincc = register(GammaIncC(upgrade_to_float, "gammaincc"))
chi2sf = register(Chi2SF(upgrade_to_float, "chi2sf"))
j0 = register(J0(upgrade_to_float, "j0"))
j1 = register(J1(upgrade_to_float, "j1"))
jv = register(Jv(upgrade_to_float, "jv"))
i0 = register(I0(upgrade_to_float, "i0"))
i1 = register(I1(upgrade_to_float, "i1"))
iv = register(Iv(upgrade_to_float, "iv"))
