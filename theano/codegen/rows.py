"""The general schedule of a Program on the CPU: a pass in lanes over each row, for each stage.

``native/tensor/loop.c`` describes the two functions that are written, and calls them.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import cast

import numpy as np

from theano.codegen import folds, ir
from theano.codegen.program import Fold, Load, Map, Number, Program
from theano.codegen.scalar_code import is_builtin
from theano.gof.kernels import NAME

DATA, STEP = ir.Var("data", "char**"), ir.Var("step", "index*")
ROWS, LENGTH, SCRATCH = ir.Var("rows", ir.INDEX), ir.Var("n", ir.INDEX), ir.Var("scratch", "char*")
PARAMETERS = DATA, STEP, ROWS, LENGTH, SCRATCH
NARROW = "bool", "int8", "uint8", "int16", "uint16"
# The cost of a pass from which further passes over its narrow items are not felt.
_HEAVY = 16


class Rows:
    """How `program` runs along rows, and what the runtime must know to call it.

    A step is computed once per row unless it is `varying`.
    """

    def __init__(self, program: Program) -> None:
        self.program, self.steps = program, program.steps
        self.whole_rows, self.stages = program.whole_rows(), program.stages()
        self.last = program.depth - 1
        self.varying = [self.last in axes for axes in program.spans()]
        self.folds = {k: step for k, step in enumerate(self.steps) if isinstance(step, Fold)}
        #: The name of the support code for each step that is a user's op.
        self.labels = {
            k: f"step{k}"
            for k, step in enumerate(self.steps)
            if isinstance(step, (Map, Fold)) and not is_builtin(step.op)
        }
        #: The folds whose accumulators the runtime keeps between calls of the kernel.
        self.accumulated = {
            k: fold
            for k, fold in self.folds.items()
            if not (self.whole_rows and fold.over == (self.last,))
        }
        later = {
            a
            for k, step in enumerate(self.steps)
            for a in step.args
            if self.pass_of(k) > self.stages[a]
        }
        #: The computed steps that a later pass needs, and that so get a row of scratch memory.
        self.kept = sorted(k for k in later if self.varying[k] and isinstance(self.steps[k], Map))

    def pass_of(self, k: int) -> int:
        """Return the pass that works on step `k`."""
        return self.stages[k] - (k in self.folds)

    def stored_dtype(self, k: int) -> str:
        """Return the dtype in which the kernel finds or leaves the operand that is step `k`."""
        return self.accumulated[k].acc_dtype if k in self.accumulated else self.steps[k].dtype

    def operands(self) -> list[int]:
        """Return the step of each input, and then of each output."""
        loads = [k for k, step in enumerate(self.steps) if isinstance(step, Load)]
        return [*loads, *(store.step for store in self.program.stores)]

    def row_scratch(self) -> int:
        """Return the bytes of scratch memory per item of a row."""
        return sum(np.dtype(self.steps[k].dtype).itemsize for k in self.kept)

    def functions(self) -> list[ir.Definition | ir.Helper]:
        """Return the IR."""
        return [*_Passes(self).write(), *(_finish(self) if self.accumulated else ())]


class _Passes:
    """Writes the kernel of `rows`."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.steps, self.w = rows, rows.steps, ir.Writer()
        #: The steps whose items lie in a row of memory, and the outputs that each step goes to.
        self.sources: dict[int, ir.Expr] = {}
        self.targets: dict[int, list[ir.Expr]] = {}
        self.values: dict[int, ir.Expr] = {}

    def write(self) -> list[ir.Definition | ir.Helper]:
        rows, w, offset = self.rows, self.w, 0
        w.add(ir.Let(ir.FAILED, 0))
        for k in rows.kept:
            place = ir.Binary("/", LENGTH + 63, 64) * (64 * offset)
            self.sources[k] = w.let(ir.Address(SCRATCH, place, f"{self.steps[k].dtype}*"), "kept")
            offset += np.dtype(self.steps[k].dtype).itemsize
        if rows.last < 0:
            self._write_row(0)
        else:
            with w.loop(ROWS) as row:
                self._write_row(row)
        w.add(ir.Return(ir.FAILED))
        return w.functions(f"{NAME}run", PARAMETERS, "int")

    def _write_row(self, row: ir.Value) -> None:
        rows, inputs = self.rows, len(self.rows.program.loads())
        for position, k in enumerate(rows.operands()):
            start = row * ir.Item(STEP, position)
            address = ir.Address(ir.Item(DATA, position), start, f"{rows.stored_dtype(k)}*")
            if position < inputs:
                self.sources[k] = self.w.let(address, "in")
            else:
                self.targets.setdefault(k, []).append(self.w.let(address, "out"))
        for stage in range(max(rows.stages) + 1):
            now = [k for k in range(len(self.steps)) if rows.pass_of(k) == stage]
            plain = [k for k in now if k not in rows.folds]
            self._compute(once := [k for k in plain if not rows.varying[k]], 0)
            for k in once:
                for target in self.targets.get(k, ()):
                    self.w.set(ir.Item(target), self.values[k])
            # Loads belong to the first stage, but are made wherever they are needed.
            computed = [k for k in plain if rows.varying[k] and isinstance(self.steps[k], Map)]
            self._write_pass(computed, [k for k in now if k in rows.folds])

    def _compute(self, positions: Sequence[int], item: ir.Value) -> None:
        """Compute the steps. Only then may they be stored, as an output may overwrite an input."""
        w, values = self.w, self.values
        for k in positions:
            step = self.steps[k]
            if isinstance(step, Number):
                values[k] = ir.Const(step.value(), step.dtype)
            elif isinstance(step, Map):
                args = [values[a] for a in step.args]
                values[k] = w.compute(step.op, args, step.dtype, self.rows.labels.get(k, ""))
            else:
                values[k] = w.let(ir.Item(self.sources[k], item))

    def _write_pass(self, computed: list[int], folded: list[int]) -> None:
        rows, w = self.rows, self.w
        along = {k: rows.folds[k] for k in folded if rows.last in rows.folds[k].over}
        totals = {k: w.let(folds.start_of(fold), "total") for k, fold in along.items()}
        # Lanes fold a piece at a time, from memory. The rest goes item by item.
        later = {k: f for k, f in along.items() if folds.has_lanes(f, self.steps[f.args[0]].dtype)}
        at_once = {k: totals.get(k) for k in folded if k not in later}
        staged = self._narrow_steps(computed, at_once)
        if later or staged:
            with w.loop(LENGTH, step=folds.PIECE) as start:
                stop = w.let(ir.Call("smaller_index", [start + folds.PIECE, LENGTH], ir.INDEX))
                args = {f.args[0]: self.steps[f.args[0]].dtype for f in later.values()}
                pieces = {
                    a: w.local(folds.lane_dtype(dtype), folds.PIECE)
                    for a, dtype in args.items()
                    if self._is_lost(a, computed) or folds.lane_dtype(dtype) != dtype
                }
                self._write_items(computed, at_once, pieces, start, stop, staged)
                for k, fold in later.items():
                    (a,) = fold.args
                    items = pieces.get(a) or w.let(
                        ir.Binary("+", self.sources[a], start, self.sources[a].dtype)
                    )
                    folds.accumulate(
                        w, fold, totals[k], folds.piece_total(w, fold, items, stop - start)
                    )
        else:
            self._write_items(computed, at_once, {}, 0, LENGTH)
        for k, fold in along.items():
            if k in rows.accumulated:
                for target in self.targets[k]:
                    folds.accumulate(w, fold, ir.Item(target), totals[k], rows.labels.get(k, ""))
            else:
                self.values[k] = w.let(ir.cast(totals[k], fold.dtype))
                for target in self.targets.get(k, ()):
                    w.set(ir.Item(target), self.values[k])

    def _narrow_steps(self, computed: list[int], folded: Collection[int]) -> list[int]:
        """Return the bytes and shorts that a heavy pass should move in loops of their own.

        A vector has the lanes of the narrowest item in memory, so the compiler would repeat the
        arithmetic of doubles eight times: slow to compile, and too much for the registers.
        """
        steps, rows = self.steps, self.rows
        wide = [steps[k] for k in computed if np.dtype(steps[k].dtype).itemsize >= 4]
        if sum(getattr(cast("Map", step).op, "cost", 1) for step in wide) < _HEAVY or folded:
            return []
        read = {a for k in computed for a in steps[k].args if rows.varying[a] and a not in computed}
        in_memory = {*self.targets, *self.sources, *(f.args[0] for f in rows.folds.values())}
        return [k for k in sorted(read | (in_memory & {*computed})) if steps[k].dtype in NARROW]

    def _is_lost(self, k: int, computed: Sequence[int]) -> bool:
        """Tell whether no row holds the items of step `k` once the steps `computed` are stored."""
        may_be_overwritten = isinstance(self.steps[k], Load) and any(
            c in self.targets for c in computed
        )
        return k not in self.sources or not self.rows.varying[k] or may_be_overwritten

    def _write_items(
        self,
        computed: list[int],
        folded: dict[int, ir.Var | None],
        pieces: dict[int, ir.Var],
        start: ir.Value,
        stop: ir.Value,
        staged: Sequence[int] = (),
    ) -> None:
        """Compute the steps, fold into totals or else accumulators, and fill the `pieces`.

        The `staged` steps pass through arrays of int.
        """
        rows, w, values = self.rows, self.w, self.values
        used = {a for k in [*computed, *folded] for a in self.steps[k].args} | pieces.keys()
        if not used:
            return
        stages = {k: w.local("int32", folds.PIECE) for k in staged}
        for k in (k for k in staged if k not in computed):
            with w.loop(stop, start, in_lanes=True) as i:
                w.set(ir.Item(stages[k], i - start), ir.Item(self.sources[k], i))

        def places(k: int, i: ir.Var) -> list[ir.Item]:
            found = [*self.targets.get(k, ()), self.sources.get(k)] if k in computed else []
            own = [ir.Item(pieces[k], i - start)] if k in pieces else []
            return [*(ir.Item(row, i) for row in found if row), *own]

        with w.loop(stop, start, in_lanes=not any(folded.values())) as i:
            for k in sorted(used):
                if k in stages and k not in computed:
                    values[k] = w.load_as(ir.Item(stages[k], i - start), self.steps[k].dtype)
                elif rows.varying[k] and k not in computed:
                    values[k] = w.let(ir.Item(self.sources[k], i))
            self._compute(computed, i)
            for k in dict.fromkeys([*computed, *pieces]):
                is_staged = k in stages and k in computed
                for place in [ir.Item(stages[k], i - start)] if is_staged else places(k, i):
                    w.set(place, values[k])
            for k, total in folded.items():
                fold = rows.folds[k]
                for target in [total] if total else [ir.Item(t, i) for t in self.targets[k]]:
                    folds.accumulate(w, fold, target, values[fold.args[0]], rows.labels.get(k, ""))
        for k in (k for k in staged if k in computed):
            with w.loop(stop, start, in_lanes=True) as i:
                for place in places(k, i):
                    w.set(place, ir.Item(stages[k], i - start))


def _finish(rows: Rows) -> list[ir.Definition | ir.Helper]:
    """Write what combines the accumulators of the blocks, and converts them."""
    w, output = ir.Writer(), ir.Var("output", "int")
    to, source = ir.Var("to", "char*"), ir.Var("from", "char*")
    count, blocks = ir.Var("count", ir.INDEX), ir.Var("blocks", ir.INDEX)
    for position, (k, _) in enumerate(rows.program.stores):
        if fold := rows.accumulated.get(k):
            parts = ir.Address(source, 0, f"{fold.acc_dtype}*")
            result = ir.Address(to, 0, f"{fold.dtype}*")
            # Vectors take time to compile, which a lone total could not repay.
            in_lanes = len(fold.over) < rows.program.depth
            with w.when(ir.Binary("==", output, position)):
                with w.loop(blocks, 1) as block, w.loop(count, in_lanes=in_lanes) as i:
                    part = ir.Item(parts, block * count + i)
                    folds.accumulate(w, fold, ir.Item(parts, i), part, rows.labels.get(k, ""))
                converts = fold.dtype != fold.acc_dtype
                with w.when(to), w.loop(count, in_lanes=in_lanes and converts) as i:
                    w.set(ir.Item(result, i), ir.cast(ir.Item(parts, i), fold.dtype))
    w.add(ir.Return(0))
    return w.functions(f"{NAME}finish", [output, to, source, count, blocks], "int")
