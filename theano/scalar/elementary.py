"""Scalar exponentials, logarithms and trigonometry."""

from __future__ import annotations

import math

import numpy as np

from theano.scalar.base import Slopes, TableOp, like, register
from theano.scalar.complex_parts import complex as from_parts
from theano.scalar.complex_parts import imag, real
from theano.scalar.dtypes import KIND
from theano.scalar.operators import Numeric
from theano.scalar.types import upgrade_to_float

# Each pullback takes its own number of inputs.
# mypy: disable-error-code="override"


class FloatFunction(TableOp):
    """A function of floats, which libm may have under `c_name` for those that are real."""

    nin = 1
    cost, is_holomorphic = 16, True

    def c_template(self, count: int) -> str | dict[str, str] | None:
        operands = ", ".join(f"{{{k}}}" for k in range(count))
        real = f"{self.c_name}{{f}}({operands})" if self.c_name else self.c_expr
        return {"f": real} if isinstance(real, str) else real


class RealFunction(FloatFunction):
    """A function that refuses complex numbers."""

    kinds = "biuf"


def _times_i(x: Numeric) -> Numeric:
    return from_parts(-imag(x), real(x))


def _other_side(x: Numeric) -> Numeric:
    """Return sqrt(1 - x * x), on the branch that goes with the inverse sine."""
    if KIND[x.dtype] != "c":
        return sqrt((1 - x) * (1 + x))
    # Part by part, as the sign of a zero tells the side of the cut.
    return sqrt(from_parts(1 - real(x), -imag(x))) * sqrt(_plus_one(x))


def _plus_one(x: Numeric) -> Numeric:
    return from_parts(real(x) + 1, imag(x)) if KIND[x.dtype] == "c" else x + 1


class Exp(FloatFunction):
    """e ** x."""

    ufunc, c_name = np.exp, "exp"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * z


class Exp2(FloatFunction):
    """2 ** x."""

    ufunc, c_name, vector_since = np.exp2, "exp2", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * z * like(z, math.log(2))


class Expm1(FloatFunction):
    """e ** x - 1, accurate for small x."""

    ufunc, c_name, vector_since = np.expm1, "expm1", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * exp(x)


class Log(FloatFunction):
    """The natural logarithm."""

    ufunc, c_name = np.log, "log"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / x


class Log2(FloatFunction):
    """The logarithm to base 2."""

    ufunc, c_name, vector_since = np.log2, "log2", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * like(z, 1 / math.log(2)) / x


class Log10(FloatFunction):
    """The logarithm to base 10."""

    ufunc, c_name, vector_since = np.log10, "log10", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * like(z, 1 / math.log(10)) / x


class Log1p(FloatFunction):
    """log(1 + x), accurate for small x."""

    ufunc, c_name = np.log1p, "log1p"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / (1 + x)


class Sqrt(FloatFunction):
    """The square root."""

    ufunc, c_name, cost = np.sqrt, "__builtin_sqrt", 8

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / (2 * z)


class Cbrt(RealFunction):
    """The cube root, which for a negative number is negative."""

    ufunc, c_name, vector_since = np.cbrt, "cbrt", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / (3 * z * z)


class Sin(FloatFunction):
    """The sine."""

    ufunc, c_name, vector_since = np.sin, "sin", 22

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * cos(x)


class Cos(FloatFunction):
    """The cosine."""

    ufunc, c_name, vector_since = np.cos, "cos", 22

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return -gz * sin(x)


class Tan(FloatFunction):
    """The tangent."""

    ufunc, c_name, vector_since = np.tan, "tan", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / cos(x) / cos(x) if KIND[z.dtype] == "c" else gz * (1 + z * z)


class ArcSin(FloatFunction):
    """The inverse sine."""

    ufunc, c_name, vector_since = np.arcsin, "asin", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / _other_side(x)


class ArcCos(FloatFunction):
    """The inverse cosine."""

    ufunc, c_name, vector_since = np.arccos, "acos", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return -gz / _other_side(x)


class ArcTan(FloatFunction):
    """The inverse tangent."""

    ufunc, c_name, vector_since = np.arctan, "atan", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        if KIND[z.dtype] == "c":
            return gz / (1 + _times_i(x)) / (1 - _times_i(x))
        length: Numeric = hypot(x, like(z, 1))
        return gz / length / length


class Hypot(RealFunction):
    """sqrt(x * x + y * y), also where the squares are out of range."""

    nin, ufunc, c_expr, cost = 2, np.hypot, "scaled_hypot{f}({0}, {1})", 12

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        return gz * (x / z), gz * (y / z)


class ArcTan2(RealFunction):
    """The angle of the point (x, y)."""

    nin, ufunc, c_name, vector_since = 2, np.arctan2, "atan2", 35

    def pullback(self, gz: Numeric, z: Numeric, y: Numeric, x: Numeric) -> Slopes:
        length = hypot(x, y)
        return gz * (x / length) / length, -gz * (y / length) / length


class Sinh(FloatFunction):
    """The hyperbolic sine."""

    ufunc, c_name, vector_since = np.sinh, "sinh", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * cosh(x)


class Cosh(FloatFunction):
    """The hyperbolic cosine."""

    ufunc, c_name, vector_since = np.cosh, "cosh", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * sinh(x)


class Tanh(FloatFunction):
    """The hyperbolic tangent."""

    ufunc, c_name = np.tanh, "tanh"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * (1 - z * z)


class ArcSinh(FloatFunction):
    """The inverse hyperbolic sine."""

    ufunc, c_name, vector_since = np.arcsinh, "asinh", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / (_other_side(_times_i(x)) if KIND[z.dtype] == "c" else hypot(x, like(z, 1)))


class ArcCosh(FloatFunction):
    """The inverse hyperbolic cosine."""

    ufunc, c_name, vector_since = np.arccosh, "acosh", 35
    needs_one = True

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / (sqrt(x - 1) * sqrt(_plus_one(x)))


class ArcTanh(FloatFunction):
    """The inverse hyperbolic tangent."""

    ufunc, c_name, vector_since = np.arctanh, "atanh", 35

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz / (1 - x) / (1 + x)


class Deg2Rad(RealFunction):
    """Degrees as radians."""

    ufunc, c_expr = np.deg2rad, "{0} * 0.017453292519943295{f}"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return deg2rad(gz)


class Rad2Deg(RealFunction):
    """Radians as degrees."""

    ufunc, c_expr = np.rad2deg, "{0} * 57.29577951308232{f}"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return rad2deg(gz)


exp = register(Exp(upgrade_to_float, "exp"))
exp2 = register(Exp2(upgrade_to_float, "exp2"))
expm1 = register(Expm1(upgrade_to_float, "expm1"))
log = register(Log(upgrade_to_float, "log"))
log2 = register(Log2(upgrade_to_float, "log2"))
log10 = register(Log10(upgrade_to_float, "log10"))
log1p = register(Log1p(upgrade_to_float, "log1p"))
sqrt = register(Sqrt(upgrade_to_float, "sqrt"))
cbrt = register(Cbrt(upgrade_to_float, "cbrt"))
sin = register(Sin(upgrade_to_float, "sin"))
cos = register(Cos(upgrade_to_float, "cos"))
tan = register(Tan(upgrade_to_float, "tan"))
arcsin = register(ArcSin(upgrade_to_float, "arcsin"))
arccos = register(ArcCos(upgrade_to_float, "arccos"))
arctan = register(ArcTan(upgrade_to_float, "arctan"))
arctan2 = register(ArcTan2(upgrade_to_float, "arctan2"))
hypot = register(Hypot(upgrade_to_float, "hypot"))
sinh = register(Sinh(upgrade_to_float, "sinh"))
cosh = register(Cosh(upgrade_to_float, "cosh"))
tanh = register(Tanh(upgrade_to_float, "tanh"))
arcsinh = register(ArcSinh(upgrade_to_float, "arcsinh"))
arccosh = register(ArcCosh(upgrade_to_float, "arccosh"))
arctanh = register(ArcTanh(upgrade_to_float, "arctanh"))
deg2rad = register(Deg2Rad(upgrade_to_float, "deg2rad"))
rad2deg = register(Rad2Deg(upgrade_to_float, "rad2deg"))
