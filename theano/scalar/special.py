"""Scalar special functions. Those with no C, in libm or in ``prelude.h``, run through SciPy."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from theano.gof.graph import Symbolic
from theano.gradient.markers import grad_not_implemented
from theano.scalar.base import function_named, like, register
from theano.scalar.elementary import RealFunction, exp, log
from theano.scalar.types import upgrade_to_float

# Each pullback takes its own number of inputs.
# mypy: disable-error-code="override"

_ERF_SLOPE = 2 / math.sqrt(math.pi)


def _polygamma(n: Any, x: np.ndarray) -> Any:
    return function_named("scipy.special.polygamma")(np.asarray(n, "int64"), x)


def _tri_gamma(x: np.ndarray) -> Any:
    return _polygamma(1, x)


def _chi2sf(x: np.ndarray, k: np.ndarray) -> Any:
    return function_named("scipy.special.chdtrc")(k, np.maximum(x, 0))


def _gamma_density(k: Symbolic, x: Symbolic, z: Symbolic) -> Symbolic:
    k, x = k.astype(z.dtype), x.astype(z.dtype)
    return exp((k - 1) * log(x) - x - gammaln(k))


class Erf(RealFunction):
    """The error function."""

    ufunc, c_name = "scipy.special.erf", "erf"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * like(z, _ERF_SLOPE) * exp(-x * x)


class Erfc(RealFunction):
    """1 - erf(x), accurate for large x."""

    ufunc, c_name = "scipy.special.erfc", "erfc"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * like(z, -_ERF_SLOPE) * exp(-x * x)


class Erfcx(RealFunction):
    """exp(x * x) * erfc(x), without overflow."""

    ufunc, c_expr = "scipy.special.erfcx", "special_erfcx({0})"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * (2 * x * z - like(z, _ERF_SLOPE))


class Erfinv(RealFunction):
    """The inverse of erf."""

    ufunc = "scipy.special.erfinv"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * like(z, 1 / _ERF_SLOPE) * exp(z * z)


class Erfcinv(RealFunction):
    """The inverse of erfc."""

    ufunc = "scipy.special.erfcinv"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * like(z, -1 / _ERF_SLOPE) * exp(z * z)


class Gamma(RealFunction):
    """The gamma function."""

    ufunc, c_name = "scipy.special.gamma", "tgamma"

    def on_arrays(self, x: np.ndarray) -> Any:
        # As in C. Older releases of SciPy give +inf at every pole.
        at_poles = np.where(x == 0, np.copysign(np.inf, x), np.nan)
        return np.where((x <= 0) & (x == np.floor(x)), at_poles, super().on_arrays(x))

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * z * psi(x)


class GammaLn(RealFunction):
    """The logarithm of the magnitude of gamma."""

    ufunc, c_name = "scipy.special.gammaln", "lgamma"

    def on_arrays(self, x: np.ndarray) -> Any:
        return np.where(np.isinf(x), np.inf, super().on_arrays(x))  # as in C, also for -inf

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * psi(x)


class Psi(RealFunction):
    """The derivative of gammaln."""

    ufunc, c_expr = "scipy.special.psi", "special_psi({0})"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * tri_gamma(x)


class TriGamma(RealFunction):
    """The derivative of psi."""

    ufunc, c_expr = _tri_gamma, "special_tri_gamma({0})"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * polygamma(2, x)


class PolyGamma(RealFunction):
    """Derivative number n of psi."""

    nin, ufunc = 2, _polygamma

    def pullback(self, gz: Symbolic, z: Symbolic, n: Symbolic, x: Symbolic) -> Any:
        return grad_not_implemented(self, 0, n), gz * polygamma(n + 1, x)


class GammaInc(RealFunction):
    """The regularized lower incomplete gamma function."""

    nin, ufunc = 2, "scipy.special.gammainc"

    def pullback(self, gz: Symbolic, z: Symbolic, k: Symbolic, x: Symbolic) -> Any:
        return grad_not_implemented(self, 0, k), gz * _gamma_density(k, x, z)


class GammaIncC(RealFunction):
    """1 - gammainc(k, x)."""

    nin, ufunc = 2, "scipy.special.gammaincc"

    def pullback(self, gz: Symbolic, z: Symbolic, k: Symbolic, x: Symbolic) -> Any:
        return grad_not_implemented(self, 0, k), -gz * _gamma_density(k, x, z)


class Chi2SF(RealFunction):
    """The chance that a chi-squared variable of k degrees of freedom exceeds x."""

    nin, ufunc = 2, _chi2sf

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic, k: Symbolic) -> Any:
        return -gz * _gamma_density(k / like(z, 2), x / like(z, 2), z) / 2, grad_not_implemented(
            self, 1, k
        )


class Vanishing(RealFunction):
    """A function that is zero at both infinities, as libm has it; SciPy gives NaN there."""

    def on_arrays(self, x: np.ndarray) -> Any:
        return np.where(np.isinf(x), 0, super().on_arrays(x))


class J0(Vanishing):
    """The Bessel function of order 0."""

    ufunc, c_expr = "scipy.special.j0", "j0({0})"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return -gz * j1(x)


class J1(Vanishing):
    """The Bessel function of order 1."""

    ufunc, c_expr = "scipy.special.j1", "j1({0})"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * (j0(x) - jv(2, x)) / 2


class Jv(RealFunction):
    """The Bessel function of order v."""

    nin, ufunc = 2, "scipy.special.jv"

    def pullback(self, gz: Symbolic, z: Symbolic, v: Symbolic, x: Symbolic) -> Any:
        return grad_not_implemented(self, 0, v), gz * (jv(v - 1, x) - jv(v + 1, x)) / 2


class I0(RealFunction):
    """The modified Bessel function of order 0."""

    ufunc = "scipy.special.i0"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * i1(x)


class I1(RealFunction):
    """The modified Bessel function of order 1."""

    ufunc = "scipy.special.i1"

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic) -> Any:
        return gz * (i0(x) + iv(2, x)) / 2


class Iv(RealFunction):
    """The modified Bessel function of order v."""

    nin, ufunc = 2, "scipy.special.iv"

    def pullback(self, gz: Symbolic, z: Symbolic, v: Symbolic, x: Symbolic) -> Any:
        return grad_not_implemented(self, 0, v), gz * (iv(v - 1, x) + iv(v + 1, x)) / 2


erf = register(Erf(upgrade_to_float, "erf"))
erfc = register(Erfc(upgrade_to_float, "erfc"))
erfcx = register(Erfcx(upgrade_to_float, "erfcx"))
erfinv = register(Erfinv(upgrade_to_float, "erfinv"))
erfcinv = register(Erfcinv(upgrade_to_float, "erfcinv"))
gamma = register(Gamma(upgrade_to_float, "gamma"))
gammaln = register(GammaLn(upgrade_to_float, "gammaln"))
psi = register(Psi(upgrade_to_float, "psi"))
tri_gamma = register(TriGamma(upgrade_to_float, "tri_gamma"))
polygamma = register(PolyGamma(upgrade_to_float, "polygamma"))
gammainc = register(GammaInc(upgrade_to_float, "gammainc"))
gammaincc = register(GammaIncC(upgrade_to_float, "gammaincc"))
chi2sf = register(Chi2SF(upgrade_to_float, "chi2sf"))
j0 = register(J0(upgrade_to_float, "j0"))
j1 = register(J1(upgrade_to_float, "j1"))
jv = register(Jv(upgrade_to_float, "jv"))
i0 = register(I0(upgrade_to_float, "i0"))
i1 = register(I1(upgrade_to_float, "i1"))
iv = register(Iv(upgrade_to_float, "iv"))
