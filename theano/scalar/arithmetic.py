"""Scalar arithmetic and rounding."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from theano.configdefaults import config
from theano.dialect import dialect
from theano.gof.graph import Variable
from theano.scalar import spans
from theano.scalar.base import (
    DIVIDED_BY_ZERO,
    NEGATIVE_POWER,
    Items,
    ScalarOp,
    Slopes,
    TableOp,
    literal_value,
    register,
)
from theano.scalar.dtypes import KIND
from theano.scalar.operators import Numeric, ops
from theano.scalar.types import (
    Scalar,
    discrete_types,
    get_scalar_type,
    real_out,
    same_out,
    upcast_out,
    upgrade_to_float,
)

# Each pullback takes its own number of inputs, and NumPy does not declare what its ufuncs return.
# mypy: disable-error-code="override, no-any-return"


class Variadic(TableOp):
    """An associative operator over any number of inputs."""

    def on_arrays(self, *arrays: np.ndarray) -> Items:
        return functools.reduce(type(self).ufunc, arrays)

    def c_template(self, count: int) -> str:
        return f" {self.symbol} ".join(f"{{{k}}}" for k in range(count))


class Add(Variadic):
    """x + y + ..."""

    ufunc, symbol, identity = np.add, "+", 0
    span = spans.total

    def pullback(self, gz: Numeric, z: Numeric, *inputs: Numeric) -> Slopes:
        return [gz] * len(inputs)


class Mul(Variadic):
    """x * y * ..."""

    ufunc, symbol, identity = np.multiply, "*", 1
    span, keeps_truth, is_holomorphic = spans.product, True, True

    def pullback(self, gz: Numeric, z: Numeric, *inputs: Numeric) -> Slopes:
        return [mul(gz, *inputs[:k], *inputs[k + 1 :]) for k in range(len(inputs))]


class NotForBooleans(TableOp):
    """An op that has no meaning if all its inputs are bool."""

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        if all(t.dtype == "bool" for t in types):
            raise TypeError(f"{self} is not defined for bool; use ^ or ~, or cast to an integer")
        return super().output_types(types)


class Sub(NotForBooleans):
    """x - y."""

    nin, ufunc, c_expr, symbol = 2, np.subtract, "{0} - {1}", "-"
    span = spans.difference

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        return gz, -gz


class Neg(NotForBooleans):
    """-x."""

    nin, ufunc, c_expr, symbol = 1, np.negative, "-{0}", "-"
    span = spans.negative

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return -gz


class TrueDiv(TableOp):
    """x / y. Two integers give a ``floatX``."""

    nin, ufunc, c_expr, symbol = 2, np.true_divide, "{0} / {1}", "/"
    cost, span, is_holomorphic = 6, spans.quotient, True

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        if all(t in discrete_types for t in types):
            return [get_scalar_type(config.floatX)]
        return super().output_types(types)

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        exact = all(KIND[dtype] in "biu" for dtype in dtypes)
        return super().working_dtypes(dtypes, "float64" if exact else out)

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        return gz / y, -(gz / y) * z


class Inv(TableOp):
    """1 / x."""

    nin, ufunc, c_expr = 1, np.reciprocal, "1 / {0}"
    cost, is_holomorphic = TrueDiv.cost, True

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return -gz * z * z


class FlooredDivision(TableOp):
    """The quotient or the remainder of Python's division. Integers refuse a divisor of zero."""

    nin = 2
    failure = DIVIDED_BY_ZERO

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        if any(KIND[t.dtype] == "c" for t in types):
            raise NotImplementedError(f"{self} is not defined for complex numbers")
        return super().output_types(types)

    def on_arrays(self, x: np.ndarray, y: np.ndarray) -> Items:
        if y.dtype.kind != "f" and not y.all() and np.broadcast(x, y).size:
            raise self.failure.error(self.failure.message)
        return super().on_arrays(x, y)

    def c_failure(self, names: Sequence[str], out: str) -> str | None:
        return None if KIND[out] == "f" else f"{names[1]} == 0"


class IntDiv(FlooredDivision):
    """x // y."""

    ufunc, symbol, span = np.floor_divide, "//", spans.floored_quotient
    # The processor traps on a divisor of 0, and on the most negative integer divided by -1.
    c_expr = {
        "f": "floored_div{f}({0}, {1})",
        "bu": "{1} ? {0} / {1} : 0",
        "i": "{1} == 0 || {1} == -1 ? -{0} : {0} / {1} - ({0} % {1} && ({0} < 0) != ({1} < 0))",
    }

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        return z.zeros_like(), z.zeros_like()


class Mod(FlooredDivision):
    """x % y."""

    ufunc, symbol, span = np.remainder, "%", spans.remainder
    c_expr = {
        "f": "floored_mod{f}({0}, {1})",
        "bu": "{1} ? {0} % {1} : 0",
        "i": "{1} == 0 || {1} == -1 ? 0 : {0} % {1} + ({0} % {1} && ({0} < 0) != ({1} < 0)) * {1}",
    }

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        return gz, -(x // y) * gz


class Pow(TableOp):
    """x ** y. Integers refuse a power that is a fraction."""

    nin, symbol, cost = 2, "**", 32
    c_name, vector_since = "pow", 22
    span, is_holomorphic = spans.power, True
    failure = NEGATIVE_POWER
    c_expr = {
        "f": "pow{f}({0}, {1})",
        "i": "power_signed({0}, {1})",
        "bu": "power_unsigned({0}, {1})",
    }

    def on_arrays(self, x: np.ndarray, y: np.ndarray) -> Items:
        if x.dtype.kind != "i":
            return np.power(x, y)
        if ((y < 0) & (abs(x) != 1)).any():
            raise self.failure.error(self.failure.message)
        return np.power(x, np.where(y < 0, y & 1, y))

    def c_failure(self, names: Sequence[str], out: str) -> str | None:
        x, y = names
        return f"({y} < 0 && {x} != 1 && (npy_int64){x} != -1)" if KIND[out] == "i" else None

    def _gradients(self, inputs: list[Numeric], z: Numeric, gz: Numeric) -> Sequence[Variable]:
        x, y = inputs
        if KIND[y.dtype] == "i" and (literal_value(y) or 0) > 0:  # y - 1 is exact as it stands
            return self._pulled_back(gz, z, [x.astype(z.dtype), y])
        return super()._gradients(inputs, z, gz)

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        # At x = 0, the plain formulas multiply an infinity by zero. Below 0.5, y - 1 is rounded,
        # which a huge or tiny base magnifies: there, x ** y is divided by x instead.
        for_y = gz * z * ops.log(ops.switch(ops.eq(x, 0), 1, x).astype(z.dtype))
        known = np.real(literal_value(y) or 0)
        if known < 0 and KIND[z.dtype] != "c":
            return gz * y * z / x, for_y
        if known >= 0.5:
            return gz * y * x ** (y - 1), for_y
        divides = ops.lt(y, 0.5) & ops.neq(x, 0) & ops.lt(abs(x), np.inf)
        lower = ops.switch(divides | ops.eq(y, 0), y, y - 1)
        return gz * y * x**lower / ops.switch(divides, x, 1).astype(z.dtype), for_y


class Sqr(TableOp):
    """x * x."""

    nin, ufunc, c_expr = 1, np.square, "{0} * {0}"
    span, is_holomorphic = spans.square, True

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * x * 2


class Abs(TableOp):
    """The magnitude of x."""

    nin, ufunc, span, keeps_truth = 1, np.abs, spans.absolute, True
    c_expr = {
        "f": "__builtin_fabs{f}({0})",
        "c": "__builtin_cabs{f}({0})",
        "i": "{0} < 0 ? -{0} : {0}",
        "bu": "{0}",
    }

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return super().working_dtypes(dtypes, dtypes[0])

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * (x / ops.switch(ops.eq(z, 0), 1, z) if KIND[x.dtype] == "c" else sgn(x))


class Staircase(TableOp):
    """A function of one real number that is constant between its jumps."""

    nin, kinds = 1, "biuf"

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return z.zeros_like()


class Sgn(Staircase):
    """-1, 0 or 1, as x is negative, zero or positive."""

    c_expr = "{0} > 0 ? 1 : {0} < 0 ? -1 : {0} == 0 ? 0 : {0}"
    span = spans.sign

    def on_arrays(self, x: np.ndarray) -> Items:
        return x if x.dtype.kind == "b" else np.sign(x)


class Rounding(Staircase):
    """Rounds by the compiler's function `c_name`. An integer is left as it is."""

    span = spans.whole

    def c_template(self, count: int) -> dict[str, str]:
        return {"f": f"{self.c_name}{{f}}({{0}})", "biu": "{0}"}

    def on_arrays(self, x: np.ndarray) -> Items:
        return super().on_arrays(x) if x.dtype.kind == "f" else x


class DirectedRounding(Rounding):
    """A rounding that gives integers back as floats in one of the two dialects."""

    def in_dialect(self) -> ScalarOp:
        return type(self)(
            same_out if dialect().rounding_keeps_integers else upgrade_to_float, self.name
        )


class Ceil(DirectedRounding):
    """x, rounded up."""

    ufunc, c_name = np.ceil, "__builtin_ceil"


class Floor(DirectedRounding):
    """x, rounded down."""

    ufunc, c_name = np.floor, "__builtin_floor"


class Trunc(DirectedRounding):
    """x, rounded towards zero."""

    ufunc, c_name = np.trunc, "__builtin_trunc"


class RoundHalfToEven(Rounding):
    """The integer nearest to x; of two, the even one."""

    ufunc, c_name = np.rint, "__builtin_rint"


def _round_half_away(x: np.ndarray) -> Items:
    whole = np.trunc(x)
    return np.where(abs(x - whole) == 0.5, whole + np.sign(x), np.rint(x))


class RoundHalfAwayFromZero(Rounding):
    """The integer nearest to x; of two, the one further from zero."""

    ufunc, c_name = _round_half_away, "__builtin_round"


add = register(Add(upcast_out, "add"))
mul = register(Mul(upcast_out, "mul"))
sub = register(Sub(upcast_out, "sub"))
neg = register(Neg(same_out, "neg"))
true_div = register(TrueDiv(upcast_out, "true_div"))
inv = register(Inv(upgrade_to_float, "inv"))
int_div = floor_div = register(IntDiv(upcast_out, "int_div"))
mod = register(Mod(upcast_out, "mod"))
pow = register(Pow(upcast_out, "pow"))
sqr = register(Sqr(same_out, "sqr"))
abs_ = register(Abs(real_out, "abs_"))
sgn = register(Sgn(same_out, "sgn"))
ceil = register(Ceil(same_out, "ceil"))
floor = register(Floor(same_out, "floor"))
trunc = register(Trunc(same_out, "trunc"))
round_half_to_even = register(RoundHalfToEven(same_out, "round_half_to_even"))
round_half_away_from_zero = register(RoundHalfAwayFromZero(same_out, "round_half_away_from_zero"))
