"""The description of one loop, shared by Elemwise, the reductions and their fusions.

A loop has `depth` axes, none of them broadcastable. A step refers to earlier steps by position.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from theano.codegen.scalar_code import has_c_code, is_builtin, may_fail
from theano.gof.hints import Array
from theano.scalar import logic
from theano.scalar.base import ScalarOp
from theano.scalar.casts import cast_op, identity
from theano.scalar.dtypes import KIND

#: For each axis of the loop, the operand's own axis, or -1 if it does not vary along it.
Axes = tuple[int, ...]


# As in ``native/tensor/loop.c``.
_NOT_BROADCASTABLE = (
    "An axis of length 1 is stretched only if its type is broadcastable: use addbroadcast, a row "
    "or a col, or shared(value, broadcastable=...)."
)
_MISALIGNED = "Operands are aligned at their last axes: transpose one, or add an axis with None."


class Load(NamedTuple):
    """An item of input number `position`."""

    dtype: str
    position: int
    axes: Axes

    @property
    def args(self) -> tuple[int, ...]:
        """The steps that it needs: none."""
        return ()


class Number(NamedTuple):
    """A real constant, held as bytes so that NaN equals itself and -0.0 does not equal 0.0."""

    dtype: str
    data: bytes

    @property
    def args(self) -> tuple[int, ...]:
        """The steps that it needs: none."""
        return ()

    def value(self) -> np.generic:
        """Return the constant as a NumPy scalar."""
        value: np.generic = np.frombuffer(self.data, self.dtype)[0]
        return value


class Map(NamedTuple):
    """The scalar op `op`, applied to the steps `args`."""

    dtype: str
    op: ScalarOp
    args: tuple[int, ...]


class Fold(NamedTuple):
    """The one step in `args`, combined by `op` along the loop axes `over`, in `acc_dtype`."""

    dtype: str
    op: ScalarOp
    args: tuple[int, ...]
    over: tuple[int, ...]
    acc_dtype: str
    needs_items: bool  # an empty axis is an error

    def identity(self) -> Any:
        """Return the value that the accumulator starts from, or None if the op has none."""
        return identity_of(self.op, self.acc_dtype)


Step: TypeAlias = Load | Number | Map | Fold


class Store(NamedTuple):
    """An output, which takes the values of `step`."""

    step: int
    axes: Axes


class Program(NamedTuple):
    """A loop. Each input is loaded by exactly one step, and the loads are in order."""

    depth: int
    steps: tuple[Step, ...]
    stores: tuple[Store, ...]

    def loads(self) -> list[Load]:
        """Return the step that loads each input."""
        return [step for step in self.steps if isinstance(step, Load)]

    def whole_rows(self) -> bool:
        """Tell whether some value is computed once per row, from the whole row or for an output."""
        used = {arg for step in self.steps for arg in step.args}
        if any(isinstance(self.steps[arg], Fold) for arg in used):
            return True
        return any(
            -1 in store.axes and not isinstance(self.steps[store.step], Fold)
            for store in self.stores
        )

    def weight(self) -> int:
        """Estimate the time of an item, as a multiple of that of adding two float32 arrays."""
        costs: list[int] = []
        for step in self.steps:
            # What is the same along a row costs nothing.
            if isinstance(step, Load):
                cost = int(self.depth > 0 and step.axes[-1] >= 0)
            elif isinstance(step, (Map, Fold)) and any(costs[arg] for arg in step.args):
                cost = 4 if isinstance(step, Fold) else getattr(step.op, "cost", 1)
            else:
                cost = 0
            costs.append(cost * np.dtype(step.dtype).itemsize)
        return max(1, sum(costs) // (3 * 4))

    def spans(self) -> list[frozenset[int]]:
        """Return, for each step, the axes of the loop along which it varies."""
        spans: list[frozenset[int]] = []
        for step in self.steps:
            if isinstance(step, Load):
                spans.append(frozenset(d for d, axis in enumerate(step.axes) if axis >= 0))
            elif isinstance(step, Fold):
                spans.append(frozenset(range(self.depth)).difference(step.over))
            else:
                spans.append(frozenset().union(*(spans[arg] for arg in step.args)))
        return spans

    def has_c_code(self) -> bool:
        """Tell whether C can be written for every step."""
        for step in self.steps:
            if isinstance(step, Map):
                if not has_c_code(
                    step.op, tuple(self.steps[a].dtype for a in step.args), step.dtype
                ):
                    return False
            elif isinstance(step, Fold):
                operands = step.acc_dtype, step.acc_dtype
                if step.identity() is None or not has_c_code(step.op, operands, step.acc_dtype):
                    return False
        return True

    def operand_axes(self) -> list[Axes]:
        """Return the axes of each input, and then of each output."""
        return [*(load.axes for load in self.loads()), *(store.axes for store in self.stores)]

    def is_plain(self) -> bool:
        """Tell whether every step is one of ours, on real numbers that the processor has."""
        for step in self.steps:
            dtypes = {step.dtype, getattr(step, "acc_dtype", "")}
            is_foreign = isinstance(step, (Map, Fold)) and not is_builtin(step.op)
            if is_foreign or dtypes & {"float16", "complex64", "complex128"}:
                return False
        return True

    def may_fail(self) -> bool:
        """Tell whether some item may have no result."""
        return any(may_fail(s.op, s.dtype) for s in self.steps if isinstance(s, (Map, Fold)))

    def stages(self) -> list[int]:
        """Return, for each step, how many passes over the row must end before it is known."""
        stages: list[int] = []
        for step in self.steps:
            latest = max((stages[arg] for arg in step.args), default=0)
            stages.append(latest + isinstance(step, Fold))
        return stages


def identity_of(op: ScalarOp, dtype: str) -> Any:
    """Return the value of `dtype` that leaves another unchanged under `op`, or None."""
    if isinstance(op, logic.Extremum):
        kind = KIND[dtype]
        if kind == "c":
            return None
        limits = (
            (-np.inf, np.inf)
            if kind == "f"
            else (0, 1)
            if kind == "b"
            else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        )
        return np.asarray(limits[isinstance(op, logic.Minimum)], dtype)
    return np.asarray(op.identity).astype(dtype) if hasattr(op, "identity") else None


def varying_axes(pattern: Sequence[bool]) -> list[int]:
    """Return the axes of a tensor that are not broadcastable."""
    return [axis for axis, flag in enumerate(pattern) if not flag]


class Builder:
    """Collects the steps of a program, without repeats."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self._positions: dict[Step, int] = {}
        self.steps: list[Step] = []

    def add(self, step: Step) -> int:
        """Return the position of `step`, appending it if it is new."""
        if step not in self._positions:
            self._positions[step] = len(self.steps)
            self.steps.append(step)
        return self._positions[step]

    def cast(self, arg: int, dtype: str) -> int:
        """Return the position of the step `arg` converted to `dtype`."""
        return (
            arg if self.steps[arg].dtype == dtype else self.add(Map(dtype, cast_op(dtype), (arg,)))
        )

    def copy(self, arg: int) -> int:
        """Return the position of a computed step equal to `arg`, since only those are stored."""
        step = self.steps[arg]
        return arg if isinstance(step, Map) else self.add(Map(step.dtype, identity, (arg,)))

    def program(self, stores: Sequence[Store]) -> Program:
        """Return the program with these outputs."""
        return Program(self.depth, tuple(self.steps), tuple(stores))


def loop_lengths(operand_axes: Sequence[Axes], arrays: Sequence[Array]) -> list[int]:
    """Return the length of each axis of a loop, or raise if the `arrays` disagree on one."""
    lengths = []
    for column in zip(*operand_axes):
        (first, axis), *others = [(k, axis) for k, axis in enumerate(column) if axis >= 0]
        lengths.append(length := np.shape(arrays[first])[axis])
        for k, own in others:
            if np.shape(arrays[k])[own] != length:
                raise ValueError(
                    f"Input dimension mis-match: input[{first}].shape[{axis}] is {length}, "
                    f"but input[{k}].shape[{own}] is {np.shape(arrays[k])[own]}. "
                    + (
                        _NOT_BROADCASTABLE
                        if 1 in (length, np.shape(arrays[k])[own])
                        else _MISALIGNED
                    )
                )
    return lengths


def fold_array(
    op: ScalarOp, x: np.ndarray, axes: tuple[int, ...], dtype: str, needs_items: bool
) -> np.ndarray:
    """Combine the items of `x` by the scalar `op` along `axes`, in `dtype`, keeping those axes."""
    start = None if needs_items else identity_of(op, dtype)
    if start is None and any(x.shape[axis] == 0 for axis in axes):
        raise ValueError("zero-size axis in a reduction with no identity")
    options = {} if start is None else {"initial": start[()]}
    ufunc = getattr(type(op), "ufunc", None)
    if isinstance(ufunc, np.ufunc):
        return np.asarray(ufunc.reduce(x, axes, dtype, keepdims=True, **options))
    x = x.astype(dtype)
    for axis in axes:
        x = (
            np.frompyfunc(op.impl, 2, 1)
            .reduce(x, axis, object, keepdims=True, **options)
            .astype(dtype)
        )
    return x
