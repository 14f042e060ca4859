"""Scalar functions of how a number is stored: its sign, its neighbours and its bits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.scalar.base import Slopes, register
from theano.scalar.elementary import RealFunction
from theano.scalar.logic import Bitwise, Predicate, eq, switch
from theano.scalar.operators import Numeric
from theano.scalar.spans import unknown
from theano.scalar.types import bool_out, upcast_out, upgrade_to_float

# Each pullback takes its own number of inputs.
# mypy: disable-error-code="override"


class IsFinite(Predicate):
    """Whether x is neither infinite nor NaN."""

    nin, ufunc = 1, np.isfinite
    c_expr = {"f": "__builtin_fabs{f}({0}) < __builtin_inf{f}()", "biu": "1"}


class SignBit(Predicate):
    """Whether x has a minus sign, as -0.0 does."""

    nin, ufunc, kinds = 1, np.signbit, "biuf"
    c_expr = {"f": "__builtin_copysign{f}(1.0{f}, {0}) < 0", "i": "{0} < 0", "bu": "0"}


class CopySign(RealFunction):
    """The magnitude of x with the sign of y."""

    nin, ufunc, c_name, cost = 2, np.copysign, "__builtin_copysign", 1

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        return switch(eq(z, x), gz, -gz), z.zeros_like()


class NextAfter(RealFunction):
    """The float next to x in the direction of y."""

    nin, ufunc, c_name = 2, np.nextafter, "__builtin_nextafter"

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return [out, out]

    def c_expression(self, names: Sequence[str], dtypes: Sequence[str], out: str) -> str | None:
        return None if out == "float16" else super().c_expression(names, dtypes, out)

    def runs_on_device(self, dtypes: Sequence[str]) -> bool:
        return False

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        return gz, z.zeros_like()


class Shift(Bitwise):
    """A shift. As in NumPy, a count that is negative or too large shifts every bit out."""

    kinds, keeps_truth, span = "iu", False, unknown

    def is_truth_in_c(self, operands: Sequence[bool]) -> bool:
        return False


class LeftShift(Shift):
    """x << y."""

    ufunc, symbol = np.left_shift, "<<"
    c_expr = "(npy_uint64){1} < 64 ? (npy_uint64){0} << {1} : 0"


class RightShift(Shift):
    """x >> y."""

    ufunc, symbol = np.right_shift, ">>"
    c_expr = {
        "i": "(npy_int64){0} >> ((npy_uint64){1} < 64 ? {1} : 63)",
        "u": "(npy_uint64){1} < 64 ? (npy_uint64){0} >> {1} : 0",
    }


# ``tensor.standard`` has their functions.
isfinite = register(IsFinite(bool_out, "isfinite"), is_public=False)
signbit = register(SignBit(bool_out, "signbit"), is_public=False)
copysign = register(CopySign(upgrade_to_float, "copysign"), is_public=False)
nextafter = register(NextAfter(upgrade_to_float, "nextafter"), is_public=False)
left_shift = register(LeftShift(upcast_out, "left_shift"), is_public=False)
right_shift = register(RightShift(upcast_out, "right_shift"), is_public=False)
