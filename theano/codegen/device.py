"""The schedules of a Program on a GPU.

A kernel computes some steps from `sources`, the steps whose values it is given. `map_kernel` gives
each thread an item, or a few neighbours. In `fold_kernel` some threads, its *lanes*, share a row.
Every parameter is one word of 64 bits.
"""

from __future__ import annotations

import functools
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from theano.codegen import folds, ir, printer
from theano.codegen.program import Fold, Map, Number, Program, Step
from theano.codegen.scalar_code import is_builtin, may_fail
from theano.scalar.base import C_TYPES
from theano.scalar.dtypes import KIND

#: The threads in a group, and the neighbours that a thread may load at once.
GROUP_SIZE, PACK = 256, 4
#: A source is in memory, is one number for all items, or is itself its position in memory.
ARRAY, NUMBER, RAMP = "array", "number", "ramp"
_ARGUMENT_BYTES = 4000
# As in ``gpu/kernels/dialect.h``.
_THREAD, _GROUP = ir.Var("THREAD", ir.INDEX), ir.Var("GROUP", ir.INDEX)
_STATUS = ir.Var("status", "char*"), ir.Var("status_start", ir.INDEX), ir.Var("check", ir.INDEX)
_FLAG = ir.Address(_STATUS[0], _STATUS[1], "int64*")

_Index: TypeAlias = Mapping[int, ir.Value]


class Operand(NamedTuple):
    """The values of `step`, of `dtype`. It `is_packed` if neighbours are moved together."""

    step: int
    dtype: str
    kind: str = ARRAY
    is_packed: bool = False


class Work(NamedTuple):
    """What a kernel does, in a loop of `depth` axes: it reads `sources` and writes `targets`."""

    steps: tuple[Step, ...]
    depth: int
    sources: tuple[Operand, ...]
    targets: tuple[Operand, ...]


def can_write(program: Program) -> bool:
    """Tell whether a device can run `program`."""
    steps = program.steps
    operands = len(program.loads()) + len(program.stores) + sum(isinstance(s, Fold) for s in steps)
    if (operands + 4) * (2 + program.depth) * 8 > _ARGUMENT_BYTES or not program.has_c_code():
        return False
    return not any("complex" in step.dtype for step in steps) and all(
        is_builtin(step.op) and step.op.runs_on_device([steps[a].dtype for a in step.args])
        for step in steps
        if isinstance(step, (Map, Fold))
    )


def can_fail(steps: Sequence[Step]) -> bool:
    """Tell whether some item may have no result."""
    return any(may_fail(step.op, step.dtype) for step in steps if isinstance(step, Map))


def needed(steps: Sequence[Step], results: Sequence[int], given: Container[int]) -> list[int]:
    """Return, in order, the steps that `results` need, up to and including those `given`."""
    found = set(results)
    for k in reversed(range(len(steps))):
        if k in found and k not in given:
            found.update(steps[k].args)
    return sorted(found)


def _parameters(operand: Operand, name: str, depth: int) -> list[ir.Var]:
    """Return a number; or a buffer unless it is a ramp, then its start and strides."""
    if operand.kind == NUMBER:
        wide = {"f": "float64", "u": "uint64"}.get(KIND[operand.dtype], "int64")
        return [ir.Var(name, wide)]
    places = [ir.Var(f"{name}_{part}", ir.INDEX) for part in ("start", *range(depth))]
    return [*[ir.Var(name, "char*")] * (operand.kind == ARRAY), *places]


class _Kernel(ir.Writer):
    """What both kinds of kernel have: their operands, and the steps for one item."""

    is_for_host = False

    def __init__(self, work: Work, counts: Sequence[str], jobs: int = 1) -> None:
        super().__init__()
        self.work, self.steps, operands = work, work.steps, [*work.sources, *work.targets]
        names = [*(f"n{axis}" for axis in range(work.depth)), *counts]
        lists = [
            [
                *(_parameters(x, f"job{job}_x{k}", work.depth) for k, x in enumerate(operands)),
                [ir.Var(f"job{job}_{name}", ir.INDEX) for name in names],
            ]
            for job in range(jobs)
        ]
        self.parameters = [*(p for job in lists for part in job for p in part), *_STATUS]
        is_guarded = ir.Binary("&&", ir.Binary("<", _STATUS[2], 0), ir.Item(_FLAG))
        with self.when(is_guarded):
            self.add(ir.Return(None))
        *places, numbers = lists[0] if jobs == 1 else self._own_job(lists)
        self.places = dict(zip(range(len(operands)), places))
        self.lengths, self.counts = numbers[: work.depth], numbers[work.depth :]
        self.add(ir.Let(ir.FAILED, 0))

    def _own_job(self, jobs: list[list[list[ir.Var]]]) -> list[list[ir.Var]]:
        """Return the parameters of this group's job. The last of each is its first group."""
        own = [[self.let(parameter, "p") for parameter in part] for part in jobs[0]]
        for job in jobs[1:]:
            with self.when(ir.Binary(">=", _GROUP, job[-1][-1])):
                for variables, part in zip(own, job):
                    for var, parameter in zip(variables, part):
                        self.set(var, parameter)
        return own

    def unravel(self, position: ir.Value, axes: Sequence[int]) -> dict[int, ir.Value]:
        """Return the index along `axes` of the item at this `position` in C order."""
        index: dict[int, ir.Value] = {}
        for axis in reversed(axes[1:]):
            index[axis] = self.let(ir.Binary("%", position, self.lengths[axis]), "i")
            position = self.let(ir.Binary("/", position, self.lengths[axis]))
        return index | dict.fromkeys(axes[:1], position)

    def place(self, k: int, operand: Operand, index: _Index) -> ir.Expr:
        """Return operand number `k` at `index`, which is zero along the axes that it lacks."""
        if operand.kind == NUMBER:
            return self.places[k][0]
        start, *strides = self.places[k][operand.kind == ARRAY :]
        offset: ir.Expr = start
        for axis, i in index.items():
            offset = ir.Binary("+", offset, ir.Binary("*", i, strides[axis]))
        if operand.kind == RAMP:
            return ir.Binary("+", offset, 0, "int64")
        return ir.Item(ir.Address(self.places[k][0], offset, f"{operand.dtype}*"))

    def sources_at(self, index: _Index) -> dict[int, ir.Expr]:
        """Return the item of each source."""
        return {x.step: self.place(k, x, index) for k, x in enumerate(self.work.sources)}

    def target_at(self, k: int, index: _Index) -> ir.Expr:
        """Return the item of target number `k`."""
        return self.place(len(self.work.sources) + k, self.work.targets[k], index)

    def evaluate(self, results: Sequence[int], given: Mapping[int, ir.Expr]) -> dict[int, ir.Expr]:
        """Return the steps `results`, and those that they need."""
        values: dict[int, ir.Expr] = {}
        for k in needed(self.steps, results, given):
            step = self.steps[k]
            if k in given:
                values[k] = self.let(ir.cast(given[k], step.dtype))
            elif isinstance(step, Number):
                values[k] = ir.Const(step.value(), step.dtype)
            elif isinstance(step, Map):
                values[k] = self.compute(step.op, [values[a] for a in step.args], step.dtype)
        return values

    def source(self) -> str:
        """Return the text."""
        if can_fail(self.steps):
            with self.when(ir.FAILED):
                self.add(ir.Call("report", [_FLAG, _STATUS[2], ir.FAILED]))
        return printer.source(self.functions("run", self.parameters, "void"), for_device=True)


def _move_pack(w: ir.Writer, direction: str, local: ir.Var, item: ir.Expr) -> None:
    assert isinstance(item, ir.Item)
    name, alignment = C_TYPES[item.dtype], pack_bytes(np.dtype(item.dtype))
    w.helpers[name] = ir.Helper(f"pack_{name}", "DEFINE_PACK", [name, str(alignment)])
    w.add(ir.Call(f"{direction}_{name}", [local, item.array]))


@functools.lru_cache(maxsize=4096)
def map_kernel(work: Work, jobs: int) -> str:
    """Return the kernel that stores the targets, for so many `jobs`: sets of operands.

    After its operands and lengths, a job has its number of threads and its first group. If the
    targets are packed, a step along the last axis is over `PACK` items.
    """
    w = _Kernel(work, ["count", "first"], jobs)
    (count, first), is_packed = w.counts, work.targets[0].is_packed
    item, results = w.let((_GROUP - first) * GROUP_SIZE + _THREAD), [x.step for x in work.targets]
    with w.when(ir.Binary("<", item, count)):
        index = w.unravel(item, range(work.depth))
        given = w.sources_at(index)
        targets = [w.target_at(k, index) for k in range(len(results))]
        # Everything is read before anything is written, as a target may be a source.
        packs = {x.step: w.local(x.dtype, PACK) for x in work.sources if x.is_packed}
        for k, pack in packs.items():
            _move_pack(w, "load", pack, given[k])
        if not is_packed:
            values = w.evaluate(results, given)
            for target, k in zip(targets, results):
                w.set(target, values[k])
        else:
            outs = [w.local(target.dtype, PACK) for target in targets]
            with w.loop(PACK, in_lanes=True) as i:
                values = w.evaluate(results, given | {k: ir.Item(a, i) for k, a in packs.items()})
                for out, k in zip(outs, results):
                    w.set(ir.Item(out, i), values[k])
            for out, target in zip(outs, targets):
                _move_pack(w, "store", out, target)
    return w.source()


class _FoldKernel(_Kernel):
    """The first `kept` axes count the rows, and the others are folded."""

    def __init__(self, work: Work, kept: int) -> None:
        super().__init__(work, ["rows", "count", "parts", "rounds", "spread"])
        rows, count, self.parts, self.rounds, self.spread = self.counts
        self.lanes, self.over = self.let(ir.Binary("<<", 1, self.rounds)), range(kept, work.depth)
        team = self.let(ir.Binary("/", _THREAD, self.spread))
        self.lane = self.let(ir.Binary("%", team, self.lanes), "lane")
        self.part = self.let(ir.Binary("%", _GROUP, self.parts), "part")
        first = ir.Binary("/", _GROUP, self.parts) * ir.Binary(">>", GROUP_SIZE, self.rounds)
        slot = ir.Binary("%", _THREAD, self.spread) + ir.Binary("/", team, self.lanes) * self.spread
        row = self.let(first + slot, "row")
        # Threads beyond the last row still take part in the exchanges.
        self.is_active = self.let(ir.Binary("<", row, rows))
        self.count = self.let(count * self.is_active, "count")
        self.index = self.unravel(self.let(row * self.is_active), range(kept))
        self.totals: dict[int, ir.Expr] = {}

    def write_pass(self, folded: Sequence[int], stored: Sequence[int]) -> None:
        """Go along the row once, to compute some folds and to store some targets."""
        steps = {k: step for k in folded if isinstance(step := self.steps[k], Fold)}
        totals = {k: self.let(folds.start_of(fold), "total") for k, fold in steps.items()}
        results = [*(fold.args[0] for fold in steps.values())]
        results += [self.work.targets[k].step for k in stored]
        with self.loop(
            self.count, self.part * self.lanes + self.lane, self.parts * self.lanes
        ) as i:
            index = self.index | self.unravel(i, self.over)
            values = self.evaluate(results, self.sources_at(index) | self.totals)
            for k, fold in steps.items():
                folds.accumulate(self, fold, totals[k], values[fold.args[0]])
            for k in stored:
                self.set(self.target_at(k, index), values[self.work.targets[k].step])
        for k, fold in steps.items():
            shared = self.fresh("shared", f"{fold.acc_dtype}*")
            self.blocks[0].insert(0, ir.Local(shared, GROUP_SIZE, True))
            with self.loop(self.rounds) as level:
                other = self.let(totals[k], "other")
                gap = ir.Binary("<<", self.spread, level)
                self.add(ir.Call("EXCHANGE", [other, totals[k], gap, shared]))
                folds.accumulate(self, fold, totals[k], other)
        self.totals |= totals

    def write_results(self, stored: Sequence[int]) -> None:
        """Store the targets that have one value for each row, or for each part of a row."""
        with self.when(ir.Binary("&&", self.is_active, ir.Binary("==", self.lane, 0))):
            targets = [self.work.targets[k] for k in stored]
            given = self.sources_at(self.index) | self.totals
            values = self.evaluate([x.step for x in targets], given)
            for k, x in zip(stored, targets):
                total = self.totals.get(x.step)
                value = total if total and total.dtype == x.dtype else values[x.step]
                self.set(self.target_at(k, self.index | {self.over[0]: self.part}), value)


@functools.lru_cache(maxsize=4096)
def fold_kernel(work: Work, kept: int, per_row: tuple[bool, ...]) -> str:
    """Return the kernel that folds all but `kept` axes, as often as the targets need.

    A target is `per_row`, or has an item for each of the loop. After the operands and the lengths
    come the numbers of rows, of their items, and of the parts of a row, which go to different
    groups; then the logarithm of the lanes, and how many threads apart those are.
    """
    w, steps, given = _FoldKernel(work, kept), work.steps, {x.step for x in work.sources}
    passes: dict[int, int] = {}  # how many must end before a step is known
    for k in needed(steps, [x.step for x in work.targets], given):
        before = [] if k in given else [passes[a] for a in steps[k].args]
        passes[k] = max(before, default=0) + (isinstance(steps[k], Fold) and k not in given)
    for number in range(max(passes.values()) + 1):
        folded = [k for k, n in passes.items() if n == number + 1 and isinstance(steps[k], Fold)]
        stored = [
            k for k, x in enumerate(work.targets) if not per_row[k] and passes[x.step] == number
        ]
        if folded or stored:
            w.write_pass(folded, stored)
    w.write_results([k for k, flag in enumerate(per_row) if flag])
    return w.source()


def pack_bytes(dtype: np.dtype) -> int:
    """Return the alignment that a pack of `dtype` needs, or 0 if its items cannot be packed."""
    return 0 if dtype == "float16" else min(PACK * dtype.itemsize, 16)
