"""Scalar comparisons, bitwise operators and selections."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.dialect import dialect
from theano.gof.graph import Apply
from theano.gradient.markers import disconnected_type
from theano.scalar import spans
from theano.scalar.base import Items, ScalarOp, Slopes, TableOp, register
from theano.scalar.dtypes import KIND
from theano.scalar.operators import Numeric
from theano.scalar.types import Scalar, bool_out, int8_out, same_out, transfer_type, upcast_out

# Each pullback takes its own number of inputs, and NumPy does not declare what its ufuncs return.
# mypy: disable-error-code="override, no-any-return"


class Predicate(TableOp):
    """An op whose result is true or false: a bool or an int8, by dialect."""

    gives_truth = True

    def in_dialect(self) -> ScalarOp:
        return self if dialect().truth_dtype == "bool" else type(self)(int8_out, self.name)

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        # NumPy compares int64 with uint64 exactly, although they promote to float64.
        if all(KIND[dtype] in "iu" for dtype in dtypes):
            return list(dtypes)
        return super().working_dtypes(dtypes, np.result_type(*dtypes).name)

    def is_truth_in_c(self, operands: Sequence[bool]) -> bool:
        return True

    def runs_on_device(self, dtypes: Sequence[str]) -> bool:
        return "uint64" not in dtypes or all(KIND[dtype] != "i" for dtype in dtypes)

    def c_expression(self, names: Sequence[str], dtypes: Sequence[str], out: str) -> str | None:
        if {KIND[dtype] for dtype in dtypes} == {"i", "u"}:
            wide = "__int128" if "uint64" in dtypes else "npy_int64"
            names = [f"({wide}){name}" for name in names]
        return super().c_expression(names, dtypes, "int8")


class Comparison(Predicate):
    """x against y, by the C operator `c_symbol`."""

    nin = 2
    c_symbol: str

    def c_template(self, count: int) -> str | dict[str, str]:
        return f"{{0}} {self.c_symbol} {{1}}"


class BySize(Comparison):
    """A comparison by size. As in NumPy, imaginary parts decide between equal real parts."""

    def c_template(self, count: int) -> dict[str, str]:
        return {"biuf": f"{{0}} {self.c_symbol} {{1}}"}


class LT(BySize):
    """x < y."""

    ufunc, c_symbol = np.less, "<"


class GT(BySize):
    """x > y."""

    ufunc, c_symbol = np.greater, ">"


class LE(BySize):
    """x <= y."""

    ufunc, c_symbol = np.less_equal, "<="


class GE(BySize):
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

    nin, kinds, keeps_truth = 2, "biu", True
    span: Any = spans.bitwise

    def is_truth_in_c(self, operands: Sequence[bool]) -> bool:
        return self.nin == 2 and all(operands)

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
    span = spans.inverted

    def for_truths(self) -> ScalarOp:
        return not_


class Not(Bitwise):
    """The opposite of the truth value x, in its dtype."""

    nin, ufunc, c_expr = 1, np.logical_not, "!{0}"


class Switch(TableOp):
    """x where the condition is not zero, and y elsewhere."""

    nin, ufunc, c_expr = 3, np.where, "{0} != 0 ? {1} : {2}"
    item_operands, span, keeps_truth = slice(1, None), spans.union, True
    makes_holes = only_copies = chooses = True

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        return upcast_out(*types[1:])

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return [dtypes[0], out, out]

    def pullback(
        self, gz: Numeric, z: Numeric, condition: Numeric, x: Numeric, y: Numeric
    ) -> Slopes:
        return z.zeros_like(), switch(condition, gz, 0), switch(condition, 0, gz)


class Extremum(TableOp):
    """The larger or the smaller of x and y; NaN if either is. At a tie, x gets the gradient."""

    nin, span, keeps_truth, chooses = 2, spans.union, True, True

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        return switch(eq(z, x), gz, 0), switch(eq(z, x), 0, gz)


class Maximum(Extremum):
    """The larger of x and y."""

    ufunc, c_expr = np.maximum, {"biuf": "({0} > {1}) | ({0} != {0}) ? {0} : {1}"}


class Minimum(Extremum):
    """The smaller of x and y."""

    ufunc, c_expr = np.minimum, {"biuf": "({0} < {1}) | ({0} != {0}) ? {0} : {1}"}


class Clip(TableOp):
    """``minimum(maximum(x, low), high)``."""

    nin, kinds, span, keeps_truth, chooses = 3, "biuf", spans.union, True, True
    c_expr = (
        "({0} > {2}) | ({1} > {2}) | ({2} != {2}) ? ({0} != {0} ? {0} : {1} != {1} ? {1} : {2}) : "
        "({0} < {1}) | ({1} != {1}) ? {1} : {0}"
    )

    def on_arrays(self, x: np.ndarray, low: np.ndarray, high: np.ndarray) -> Items:
        return np.minimum(np.maximum(x, low), high)

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, low: Numeric, high: Numeric) -> Slopes:
        below, above = lt(x, low), gt(x, high) | gt(low, high)
        return switch(below | above, 0, gz), switch(below & ~above, gz, 0), switch(above, gz, 0)


class ZeroStays(TableOp):
    """`term`, which is `gradient` times something; but zero where that is zero times infinity."""

    nin, c_expr = 2, "({0} == 0) & ({1} != {1}) ? 0 : {1}"

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return list(dtypes)

    def on_arrays(self, gradient: np.ndarray, term: np.ndarray) -> Items:
        return np.where((gradient == 0) & np.isnan(term), 0, term)

    def connection_pattern(self, node: Apply[Numeric]) -> list[list[bool]]:
        return [[False], [True]]

    def pullback(self, gz: Numeric, z: Numeric, gradient: Numeric, term: Numeric) -> Slopes:
        return disconnected_type(), switch(eq(gradient, 0) & isnan(term), 0, gz)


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
not_ = register(Not(same_out, "not_"), is_public=False)
switch = register(Switch(name="switch"))
maximum = register(Maximum(upcast_out, "maximum"))
minimum = register(Minimum(upcast_out, "minimum"))
zero_stays = ZeroStays(transfer_type(1), "zero_stays")
clip = register(Clip(upcast_out, "clip"))
