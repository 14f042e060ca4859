"""The elementwise functions of tensors."""

from __future__ import annotations

import builtins
import functools
from typing import Any

from theano.dialect import dialect
from theano.gof.graph import Symbolic
from theano.scalar import activations, arithmetic, casts, complex_parts, elementary, logic, special
from theano.scalar.dtypes import KIND
from theano.tensor.elemwise import DialectElemwise, elemwise_of
from theano.tensor.var import as_tensor_variable

add, sub, mul, neg = map(
    elemwise_of, (arithmetic.add, arithmetic.sub, arithmetic.mul, arithmetic.neg)
)
true_div, int_div, mod, inv = map(
    elemwise_of, (arithmetic.true_div, arithmetic.int_div, arithmetic.mod, arithmetic.inv)
)
pow, sqr, abs_, sgn = map(
    elemwise_of, (arithmetic.pow, arithmetic.sqr, arithmetic.abs_, arithmetic.sgn)
)
ceil, floor, trunc = map(DialectElemwise, (arithmetic.ceil, arithmetic.floor, arithmetic.trunc))
round_half_to_even = elemwise_of(arithmetic.round_half_to_even)
round_half_away_from_zero = elemwise_of(arithmetic.round_half_away_from_zero)

lt, gt, le, ge, eq, neq = map(
    DialectElemwise, (logic.lt, logic.gt, logic.le, logic.ge, logic.eq, logic.neq)
)
isnan, isinf = map(DialectElemwise, (logic.isnan, logic.isinf))
maximum, minimum = map(elemwise_of, (logic.maximum, logic.minimum))
and_, or_, xor, invert = map(elemwise_of, (logic.and_, logic.or_, logic.xor, logic.invert))
switch, clip, second, tensor_copy = map(
    elemwise_of, (logic.switch, logic.clip, casts.second, casts.identity)
)

exp, exp2, expm1, sqrt = map(
    elemwise_of, (elementary.exp, elementary.exp2, elementary.expm1, elementary.sqrt)
)
log, log2, log10, log1p = map(
    elemwise_of, (elementary.log, elementary.log2, elementary.log10, elementary.log1p)
)
sin, cos, tan = map(elemwise_of, (elementary.sin, elementary.cos, elementary.tan))
sinh, cosh, tanh = map(elemwise_of, (elementary.sinh, elementary.cosh, elementary.tanh))
arcsin, arccos, arctan = map(elemwise_of, (elementary.arcsin, elementary.arccos, elementary.arctan))
arcsinh, arccosh, arctanh = map(
    elemwise_of, (elementary.arcsinh, elementary.arccosh, elementary.arctanh)
)
arctan2, deg2rad, rad2deg = map(
    elemwise_of, (elementary.arctan2, elementary.deg2rad, elementary.rad2deg)
)

erf, erfc, erfcx = map(elemwise_of, (special.erf, special.erfc, special.erfcx))
erfinv, erfcinv, chi2sf = map(elemwise_of, (special.erfinv, special.erfcinv, special.chi2sf))
gamma, gammaln, psi = map(elemwise_of, (special.gamma, special.gammaln, special.psi))
tri_gamma, gammainc, gammaincc = map(
    elemwise_of, (special.tri_gamma, special.gammainc, special.gammaincc)
)
j0, j1, jv, i0, i1, iv = map(
    elemwise_of, (special.j0, special.j1, special.jv, special.i0, special.i1, special.iv)
)
sigmoid, softplus = map(elemwise_of, (activations.sigmoid, activations.softplus))

real, imag, angle = map(elemwise_of, (complex_parts.real, complex_parts.imag, complex_parts.angle))
conj, complex = map(elemwise_of, (complex_parts.conj, complex_parts.complex))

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
