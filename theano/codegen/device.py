"""The schedule of a Program on a GPU.

A kernel computes some steps from `sources`, the steps whose values it is given. It either stores
them, an item per thread, or folds them, with a group of threads for each result.
"""

from __future__ import annotations

import functools
from collections.abc import Container, Sequence
from typing import NamedTuple

from theano.codegen import folds, ir, printer
from theano.codegen.program import Fold, Map, Number, Program, Step
from theano.codegen.scalar_code import is_builtin

#: The most threads in a group.
GROUP_SIZE = 256
_ARGUMENT_BYTES = 4000
# As in ``gpu/kernels/dialect.h``.
_THREAD, _THREADS, _GROUP, _GROUPS = (
    ir.Var(name, ir.INDEX) for name in ("THREAD", "THREADS", "GROUP", "GROUPS")
)
_COUNT, _PARTS = ir.Var("count", ir.INDEX), ir.Var("parts", ir.INDEX)


class Source(NamedTuple):
    """The values of `step`, of `dtype`: in an array, or else one for all items."""

    step: int
    dtype: str
    is_array: bool


def can_write(program: Program) -> bool:
    """Tell whether a device can run `program`."""
    steps = program.steps
    operands = len(program.loads()) + len(program.stores) + sum(isinstance(s, Fold) for s in steps)
    if operands * (2 + program.depth) * 8 > _ARGUMENT_BYTES or not program.has_c_code():
        return False
    return not any("complex" in step.dtype for step in steps) and all(
        is_builtin(step.op) and step.op.runs_on_device([steps[a].dtype for a in step.args])
        for step in steps
        if isinstance(step, (Map, Fold))
    )


def needed(steps: Sequence[Step], results: Sequence[int], given: Container[int]) -> list[int]:
    """Return, in order, the steps that `results` need, up to and including those `given`."""
    found = set(results)
    for k in reversed(range(len(steps))):
        if k in found and k not in given:
            found.update(steps[k].args)
    return sorted(found)


class _Array:
    """An operand: a buffer, the place of its first item there, and its strides, all in bytes."""

    def __init__(self, name: str, depth: int) -> None:
        self.buffer, self.start = ir.Var(name, "char*"), ir.Var(f"{name}_start", ir.INDEX)
        self.strides = [ir.Var(f"{name}_{axis}", ir.INDEX) for axis in range(depth)]
        self.parameters = [self.buffer, self.start, *self.strides]

    def at(self, index: dict[int, ir.Value], dtype: str) -> ir.Item:
        """Return the item at `index`, which is zero along the axes that it lacks."""
        offset = sum((i * self.strides[axis] for axis, i in index.items()), self.start + 0)
        return ir.Item(ir.Address(self.buffer, offset, f"{dtype}*"))


class _Kernel(ir.Writer):
    """What both kinds of kernel have: their operands, and the steps for one item."""

    most_choices = float("inf")

    def __init__(
        self, steps: Sequence[Step], depth: int, sources: Sequence[Source], outputs: int
    ) -> None:
        super().__init__()
        self.steps, self.dtypes = steps, {source.step: source.dtype for source in sources}
        self.inputs = {
            k: _Array(f"in{k}", depth) if is_array else ir.Var(f"in{k}", dtype)
            for k, dtype, is_array in sources
        }
        self.outputs = [_Array(f"out{k}", depth) for k in range(outputs)]
        self.lengths = [ir.Var(f"n{axis}", ir.INDEX) for axis in range(depth)]
        self.status = _Array("status", 0)

    def unravel(self, position: ir.Value, axes: Sequence[int]) -> dict[int, ir.Value]:
        """Return the index along `axes` of the item at this `position` in C order."""
        index: dict[int, ir.Value] = {}
        for axis in reversed(axes[1:]):
            index[axis] = self.let(ir.Binary("%", position, self.lengths[axis]), "i")
            position = self.let(ir.Binary("/", position, self.lengths[axis]))
        return index | dict.fromkeys(axes[:1], position)

    def evaluate(self, results: Sequence[int], index: dict[int, ir.Value]) -> list[ir.Expr]:
        """Return the steps `results` at `index`."""
        values: dict[int, ir.Expr] = {}
        self.add(ir.Let(ir.FAILED, 0))
        for k in needed(self.steps, results, self.inputs):
            step, given = self.steps[k], self.inputs.get(k)
            if given is not None:
                item = given.at(index, self.dtypes[k]) if isinstance(given, _Array) else given
                values[k] = self.let(ir.cast(item, step.dtype))
            elif isinstance(step, Number):
                values[k] = ir.Const(step.value(), step.dtype)
            elif isinstance(step, Map):
                values[k] = self.compute(step.op, [values[a] for a in step.args], step.dtype)
        with self.when(ir.FAILED):
            self.set(self.status.at({}, "int64"), ir.FAILED)
        return [values[k] for k in results]

    def source(self, *more: ir.Var) -> str:
        """Return the text, with `more` parameters before the status."""
        operands = [*self.inputs.values(), *self.outputs, *self.lengths, *more, self.status]
        flat = [p for x in operands for p in (x.parameters if isinstance(x, _Array) else [x])]
        return printer.source(self.functions("run", flat, "void"), for_device=True)


@functools.lru_cache(maxsize=4096)
def map_kernel(
    steps: tuple[Step, ...], depth: int, sources: tuple[Source, ...], results: tuple[int, ...]
) -> str:
    """Return the kernel that stores the steps `results`."""
    w = _Kernel(steps, depth, sources, len(results))
    with w.loop(_COUNT, _GROUP * _THREADS + _THREAD, _GROUPS * _THREADS) as item:
        index = w.unravel(item, range(depth))
        for out, value in zip(w.outputs, w.evaluate(results, index)):
            w.set(out.at(index, value.dtype), value)
    return w.source(_COUNT)


@functools.lru_cache(maxsize=4096)
def fold_kernel(
    steps: tuple[Step, ...], depth: int, sources: tuple[Source, ...], results: tuple[int, ...]
) -> str:
    """Return the kernel for the folds `results`, all along the same axes.

    It leaves, for each result, `parts` accumulators side by side, each from one group.
    """
    w = _Kernel(steps, depth, sources, len(results))
    wanted = [step for k in results if isinstance(step := steps[k], Fold)]
    over, part = wanted[0].over, w.let(ir.Binary("%", _GROUP, _PARTS), "part")
    kept = w.unravel(ir.Binary("/", _GROUP, _PARTS), [d for d in range(depth) if d not in over])
    shared = [w.local(fold.acc_dtype, GROUP_SIZE, is_shared=True) for fold in wanted]
    totals = [w.let(folds.start_of(fold), "total") for fold in wanted]
    with w.loop(_COUNT, part * _THREADS + _THREAD, _PARTS * _THREADS) as item:
        items = w.evaluate([fold.args[0] for fold in wanted], kept | w.unravel(item, over))
        for fold, total, value in zip(wanted, totals, items):
            folds.accumulate(w, fold, total, value)
    for array, total in zip(shared, totals):
        w.set(ir.Item(array, _THREAD), total)
    with w.loop(GROUP_SIZE.bit_length(), 1) as halvings:
        gap = w.let(ir.Binary(">>", _THREADS, halvings), "gap")
        w.add(ir.Call("synchronize_group", []))
        with w.when(ir.Binary("<", _THREAD, gap)):
            for fold, array in zip(wanted, shared):
                folds.accumulate(w, fold, ir.Item(array, _THREAD), ir.Item(array, _THREAD + gap))
    with w.when(ir.Binary("==", _THREAD, 0)):
        for fold, array, out in zip(wanted, shared, w.outputs):
            w.set(out.at(kept | {over[0]: part}, fold.acc_dtype), ir.Item(array))
    return w.source(_COUNT, _PARTS)
