"""Scalar comparisons, bitwise operators and selections."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.dialect import dialect
from theano.gof.graph import Symbolic
from theano.scalar.base import ScalarOp, TableOp, register
from theano.scalar.dtypes import KIND
from theano.scalar.types import Scalar, bool_out, int8_out, same_out, upcast_out

# Each pullback takes its own number of inputs.
# mypy: disable-error-code="override"


class Predicate(TableOp):
    """An op whose result is true or false: a bool or an int8, by dialect."""

    def in_dialect(self) -> ScalarOp:
        return self if dialect().truth_dtype == "bool" else type(self)(int8_out, self.name)

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        # NumPy compares int64 with uint64 exactly, although they promote to float64.
        if all(KIND[dtype] in "iu" for dtype in dtypes):
            return list(dtypes)
        return super().working_dtypes(dtypes, np.result_type(*dtypes).name)

    def c_expression(self, names: Sequence[str], dtypes: Sequence[str], out: str) -> str | None:
        if {KIND[dtype] for dtype in dtypes} == {"i", "u"}:
            wide = "__int128" if "uint64" in dtypes else "npy_int64"
            names = [f"({wide}){name}" for name in names]
        return super().c_expression(names, dtypes, "int8")


class Comparison(Predicate):
    """x against y, by the C operator `c_symbol`."""

    nin = 2
    c_symbol: str

    def c_template(self, count: int) -> str:
        return f"{{0}} {self.c_symbol} {{1}}"


class Ordering(Comparison):
    """A comparison that has an operator in Python, and so is often mistaken for a bool."""

    kinds, is_ordering = "biuf", True


class LT(Ordering):
    """x < y."""

    ufunc, c_symbol = np.less, "<"


class GT(Ordering):
    """x > y."""

    ufunc, c_symbol = np.greater, ">"


class LE(Ordering):
    """x <= y."""

    ufunc, c_symbol = np.less_equal, "<="


class GE(Ordering):
    """x >= y."""

    ufunc, c_symbol = np.greater_equal, ">="


class EQ(Comparison):
    """x == y."""

    ufunc, c_symbol = np.equal, "=="


class NEQ(Comparison):
    """x != y."""

    ufunc, c_symbol = np.not_equal, "!="


class IsNan(Predicate):
    """Whether x is not a number."""

    nin, ufunc, c_expr = 1, np.isnan, "{0} != {0}"


class IsInf(Predicate):
    """Whether x is infinite."""

    nin, ufunc, c_expr = (
        1,
        np.isinf,
        {"f": "__builtin_fabs{f}({0}) == __builtin_inf{f}()", "biu": "0"},
    )


class Bitwise(TableOp):
    """An operator on the bits of integers."""

    nin, kinds = 2, "biu"

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        result = super().output_types(types)
        if KIND[result[0].dtype] == "f":
            raise TypeError(f"{self} has no integer dtype for {' and '.join(map(str, types))}")
        return result


class AND(Bitwise):
    """x & y."""

    ufunc, c_expr, identity = np.bitwise_and, "{0} & {1}", -1


class OR(Bitwise):
    """x | y."""

    ufunc, c_expr, identity = np.bitwise_or, "{0} | {1}", 0


class XOR(Bitwise):
    """x ^ y."""

    ufunc, c_expr, identity = np.bitwise_xor, "{0} ^ {1}", 0


class Invert(Bitwise):
    """~x."""

    nin, ufunc, c_expr = 1, np.invert, {"b": "!{0}", "iu": "~{0}"}


class Switch(TableOp):
    """x where the condition is not zero, and y elsewhere."""

    nin, ufunc, c_expr = 3, np.where, "{0} != 0 ? {1} : {2}"

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        return upcast_out(*types[1:])

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return [dtypes[0], out, out]

    def pullback(
        self, gz: Symbolic, z: Symbolic, condition: Symbolic, x: Symbolic, y: Symbolic
    ) -> Any:
        return z.zeros_like(), switch(condition, gz, 0), switch(condition, 0, gz)


class Extremum(TableOp):
    """The larger or the smaller of x and y; NaN if either is.

    At a tie, the gradient goes to x, and also to y if `ties_go_to_both`.
    """

    __props__ = ("ties_go_to_both",)
    nin, kinds = 2, "biuf"

    def __init__(
        self,
        output_types_preference: Any = None,
        name: str | None = None,
        ties_go_to_both: bool = False,
    ) -> None:
        super().__init__(output_types_preference, name)
        self.ties_go_to_both = ties_go_to_both

    def in_dialect(self) -> ScalarOp:
        return type(self)(upcast_out, self.name, dialect().ties_go_to_both)

    def pullback(self, gz: Symbolic, z: Symbolic, x: Symbolic, y: Symbolic) -> Any:
        to_y = switch(eq(z, y), gz, 0) if self.ties_go_to_both else switch(eq(z, x), 0, gz)
        return switch(eq(z, x), gz, 0), to_y


class Maximum(Extremum):
    """The larger of x and y."""

    ufunc, c_expr = np.maximum, "({0} > {1}) | ({0} != {0}) ? {0} : {1}"


class Minimum(Extremum):
    """The smaller of x and y."""

    ufunc, c_expr = np.minimum, "({0} < {1}) | ({0} != {0}) ? {0} : {1}"


class Clip(TableOp):
    """`low` where x is below it, else `high` where x is above that, else x."""

    nin, kinds, c_expr = 3, "biuf", "{0} < {1} ? {1} : {0} > {2} ? {2} : {0}"

    def on_arrays(self, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> Any:
        return np.where(x < low, low, np.where(x > high, high, x))

    def pullback(
        self, gz: Symbolic, z: Symbolic, x: Symbolic, low: Symbolic, high: Symbolic
    ) -> Any:
        below, above = lt(x, low), gt(x, high)
        return switch(below | above, 0, gz), switch(below, gz, 0), switch(above & ~below, gz, 0)


lt = register(LT(bool_out, "lt"))
gt = register(GT(bool_out, "gt"))
le = register(LE(bool_out, "le"))
ge = register(GE(bool_out, "ge"))
eq = register(EQ(bool_out, "eq"))
neq = register(NEQ(bool_out, "neq"))
isnan = register(IsNan(bool_out, "isnan"))
isinf = register(IsInf(bool_out, "isinf"))
and_ = register(AND(upcast_out, "and_"))
or_ = register(OR(upcast_out, "or_"))
xor = register(XOR(upcast_out, "xor"))
invert = register(Invert(same_out, "invert"))
switch = register(Switch(name="switch"))
maximum = register(Maximum(upcast_out, "maximum"))
minimum = register(Minimum(upcast_out, "minimum"))
clip = register(Clip(upcast_out, "clip"))
