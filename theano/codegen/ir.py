"""The IR of generated functions, and the `Writer` with which a schedule builds one.

A type is a dtype, `INDEX` or ``"int"``, or one of those or ``"char"`` followed by stars.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from theano.scalar.base import ScalarOp, TableOp
from theano.scalar.casts import Cast
from theano.scalar.dtypes import KIND

INDEX = "index"


class Expr:
    """A value of the type `dtype`. Arithmetic on it is for positions, and drops what is neutral."""

    __slots__ = ()
    dtype: str

    def __add__(self, other: Value) -> Value:
        return self if other == 0 else Binary("+", self, other)

    def __sub__(self, other: Value) -> Value:
        return self if other == 0 else Binary("-", self, other)

    def __mul__(self, other: Value) -> Value:
        return self if other == 1 else 0 if other == 0 else Binary("*", self, other)

    __radd__, __rmul__ = __add__, __mul__


Value: TypeAlias = Expr | int


@dataclass(eq=False, slots=True)
class Var(Expr):
    """A variable. One that `is_truth` or `is_wide` is held in an int, as bytes lengthen vectors."""

    name: str
    dtype: str
    is_truth: bool = False
    #: The length of the longest chain of ops that lead to it and that each `chooses` an operand.
    choices: int = 0
    is_wide: bool = False


@dataclass(eq=False, slots=True)
class Const(Expr):
    """A real number."""

    value: np.generic
    dtype: str


@dataclass(eq=False, slots=True)
class Binary(Expr):
    """An operator of C."""

    symbol: str
    left: Value
    right: Value
    dtype: str = INDEX


@dataclass(eq=False, slots=True)
class Converted(Expr):
    """`value`, converted as NumPy would."""

    value: Expr
    dtype: str


@dataclass(eq=False, slots=True)
class Address(Expr):
    """A pointer, so many `bytes` after the ``char*`` `base`."""

    base: Expr
    bytes: Value
    dtype: str


class Item(Expr):
    """What lies `position` items after the pointer or local `array`."""

    __slots__ = "array", "position", "dtype"

    def __init__(self, array: Expr, position: Value = 0) -> None:
        self.array, self.position, self.dtype = array, position, array.dtype[:-1]


@dataclass(eq=False, slots=True)
class Call(Expr):
    """The result of a function. As a statement, the call alone."""

    function: str
    args: Sequence[Value]
    dtype: str = "void"


class Let(NamedTuple):
    """Declares `var`."""

    var: Var
    value: Value


class Set(NamedTuple):
    """Assigns to a variable or an item."""

    target: Expr
    value: Value


class Compute(NamedTuple):
    """Declares `var` as the result of a scalar op, which may set `FAILED`.

    `label` names the support code of a user's op.
    """

    var: Var
    op: ScalarOp
    args: Sequence[Expr]
    label: str = ""


class Local(NamedTuple):
    """Declares `array`, which belongs to a thread or else to its group."""

    array: Var
    length: int
    is_shared: bool = False


class For(NamedTuple):
    """A loop. If it runs `in_lanes`, no pass reads what another writes, so they fill vectors."""

    var: Var
    start: Value
    stop: Value
    step: Value
    body: list[Statement]
    in_lanes: bool


class If(NamedTuple):
    """Runs `body` unless `condition` is zero."""

    condition: Value
    body: list[Statement]


class Return(NamedTuple):
    """Leaves the function."""

    value: Value | None


class Jump(NamedTuple):
    """Goes to the label `name` or, if it `is_label`, is that place."""

    name: str
    is_label: bool = False


Statement: TypeAlias = Let | Set | Compute | Local | For | If | Return | Jump | Call

#: The statuses of the scalar ops that have failed. A function that computes any declares it.
FAILED = Var("failed", "int")


class Definition(NamedTuple):
    """A function that the kernel offers."""

    name: str
    parameters: Sequence[Var]
    result: str
    body: list[Statement]


class Helper(NamedTuple):
    """The function `name`, as a header's `macro` defines it once for all kernels of a library."""

    name: str
    macro: str
    args: Sequence[str | Expr]


def constant(value: object, dtype: str) -> Const:
    """Return `value` as a constant of `dtype`."""
    return Const(np.asarray(value).astype(dtype).flat[0], dtype)


def cast(value: Expr, dtype: str) -> Expr:
    """Return `value` in `dtype`."""
    return value if value.dtype == dtype else Converted(value, dtype)


def _loses(source: Expr, result: Var) -> bool:
    """Tell whether GCC 12 may skip this conversion if the result is converted back.

    It does so for a pair of doubles; and for an integer it truncates the float, which gives -0.0.
    """
    kinds = KIND.get(source.dtype, "") + KIND.get(result.dtype, "")
    return kinds == "fi" or (source.dtype, result.dtype) == ("float64", "float32")


def _is_real_zero(x: Expr) -> bool:
    return isinstance(x, Const) and x.value.dtype.kind == "f" and not x.value


class Writer:
    """Collects the statements of one function, nested as the ``with`` blocks are."""

    #: Whether the compiler may be GCC, from which some values must be hidden.
    is_for_host = True

    def __init__(self) -> None:
        #: The open blocks, from the function's body on. Each joins its parent when it closes.
        self.blocks: list[list[Statement]] = [[]]
        self.helpers: dict[str, Helper] = {}
        self.size = 0
        self._numbers = itertools.count()
        self._zeros: dict[str, Var] = {}

    def add(self, statement: Statement) -> None:
        """Append `statement` to the innermost block."""
        self.blocks[-1].append(statement)
        self.size += 1

    def fresh(self, stem: str, dtype: str) -> Var:
        """Return a variable that has not been declared yet."""
        return Var(f"{stem}{next(self._numbers)}", dtype)

    def let(self, value: Value, stem: str = "v") -> Var:
        """Return a new variable that starts as `value`."""
        var = self.fresh(stem, getattr(value, "dtype", INDEX))
        var.choices = getattr(value, "choices", 0)
        self.add(Let(var, value))
        return (
            self._hidden(var) if isinstance(value, Converted) and _loses(value.value, var) else var
        )

    def load_as(self, item: Item, dtype: str) -> Var:
        """Return a variable for an `item` of `dtype`. It `is_wide` if the array is of ints."""
        var = self.let(item)
        var.dtype, var.is_wide = dtype, item.dtype != dtype
        return var

    def set(self, target: Expr, value: Value) -> None:
        """Assign `value` to `target`."""
        if isinstance(target, Var):
            target.choices = getattr(value, "choices", 0)
        self.add(Set(target, value))

    def local(self, dtype: str, length: int, is_shared: bool = False) -> Var:
        """Return a new array."""
        self.add(Local(array := self.fresh("a", f"{dtype}*"), length, is_shared))
        return array

    def compute(self, op: ScalarOp, args: Sequence[Expr], dtype: str, label: str = "") -> Var:
        """Return a variable of `dtype` that holds the result of `op`."""
        var = self.fresh("v", dtype)
        var.is_truth = op.is_truth_in_c([getattr(x, "is_truth", False) for x in args])
        # In one expression, GCC 12 takes 0.0 - i for -i, which differs in the sign of zero.
        self.add(Compute(var, op, [self.let(x) if _is_real_zero(x) else x for x in args], label))
        if isinstance(op, TableOp) and op.needs_definition:
            name = f"{op.name}_{op.working_dtypes([x.dtype for x in args], dtype)[0]}"
            self.helpers[name] = Helper(name, f"DEFINE_{name}", ())
        if isinstance(op, TableOp) and op.chooses and not var.is_truth:
            var.choices = 1 + max(getattr(x, "choices", 0) for x in args)
        # It tries each operation on every arm of a chain of choices, in exponential time.
        is_rounded = isinstance(op, Cast) and _loses(args[0], var)
        return self._hidden(var) if var.choices > 3 or is_rounded else var

    def _hidden(self, var: Var) -> Var:
        """Return the same number, of which the compiler does not see where it comes from."""
        if not self.is_for_host or KIND[var.dtype] not in "iuf" or var.dtype == "float16":
            return var
        if var.dtype not in self._zeros:
            self._zeros[var.dtype] = self.fresh("zero", var.dtype)
            zero = cast(Binary("-", Call("unknown_one", [], INDEX), 1), var.dtype)
            self.blocks[0].insert(0, Let(self._zeros[var.dtype], zero))
        return self.let(Binary("-", var, self._zeros[var.dtype], var.dtype))

    @contextlib.contextmanager
    def loop(
        self, stop: Value, start: Value = 0, step: Value = 1, in_lanes: bool = False
    ) -> Iterator[Var]:
        """Repeat what is written meanwhile. Gives the counter."""
        self.blocks.append([])
        yield (var := self.fresh("i", INDEX))
        self.add(For(var, start, stop, step, self.blocks.pop(), in_lanes))

    @contextlib.contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Run what is written meanwhile only if `condition` is not zero."""
        self.blocks.append([])
        yield
        self.add(If(condition, self.blocks.pop()))

    def functions(
        self, name: str, parameters: Sequence[Var], result: str
    ) -> list[Definition | Helper]:
        """Return the helpers, and last the function that has been written."""
        return [*self.helpers.values(), Definition(name, parameters, result, self.blocks[0])]
