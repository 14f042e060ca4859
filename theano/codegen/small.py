"""The second tier's schedule of a Program: for lengths that are constants."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from theano.codegen import folds
from theano.codegen.program import Fold, Load, Map, Number, Program
from theano.codegen.routine import FEWEST_LANES, Declined, Routine, View, merged
from theano.native import runtime


class Evaluation:
    """Writes `program` for the loop's `lengths`. Each of `values` has an axis for each of those.

    The steps of one stage that vary along the same axes share a loop.
    """

    def __init__(self, code: Routine, program: Program, lengths: Sequence[int]) -> None:
        if not (0 < math.prod(lengths) <= runtime.SMALL_ITEMS and program.is_plain()):
            raise Declined
        self.code, self.program, self.steps, self.lengths = code, program, program.steps, lengths
        self.spans = [tuple(sorted(d for d in span if lengths[d] > 1)) for span in program.spans()]
        self.values: dict[int, View] = {}

    def run(self, inputs: Sequence[View], unfinished: Sequence[int] = ()) -> None:
        """Compute the `values` of the stores, from those of the inputs.

        The folds `unfinished` only fold along the last axis, and stay in their accumulator's dtype.
        """
        groups: dict[tuple[int, int, tuple[int, ...]], dict[int, Map | Fold]] = {}
        for k, (step, stage) in enumerate(zip(self.steps, self.program.stages())):
            if isinstance(step, Load):
                self.values[k] = inputs[step.position]
            elif isinstance(step, Number):
                self.values[k] = self.code.constant(np.full((1,) * len(self.lengths), step.value()))
            else:
                rank = -1 if isinstance(step, Fold) else len(self.spans[k])
                groups.setdefault((stage, rank, self.spans[k]), {})[k] = step
        for _, group in sorted(groups.items()):
            for k, fold in group.items():
                if isinstance(fold, Fold):
                    self.values[k] = self._fold(fold, k in unfinished)
            self._map({k: step for k, step in group.items() if isinstance(step, Map)})

    def _shape(self, axes: Sequence[int]) -> list[int]:
        return [n if d in axes else 1 for d, n in enumerate(self.lengths)]

    def _map(self, group: dict[int, Map]) -> None:
        code, steps = self.code, self.steps
        wanted = {a for k, step in enumerate(steps) if k not in group for a in step.args}
        wanted.update(store.step for store in self.program.stores)
        outputs = [k for k in group if k in wanted]
        if not outputs:
            return
        shape = self._shape(self.spans[outputs[0]])
        self.values.update((k, code.new(steps[k].dtype, shape)) for k in outputs)
        inputs = sorted({a for step in group.values() for a in step.args} - group.keys())
        # What is the same for all items stays in a variable.
        items = {k: code.load(self.values[k]) for k in inputs if self.values[k].size == 1}
        operands = [*(k for k in inputs if k not in items), *outputs]
        views = dict(zip(operands, merged([self.values[k].stretched(shape) for k in operands])))
        cost = sum(getattr(step.op, "cost", 1) for step in group.values())
        for index in code.each(views[outputs[0]].shape, cost, in_lanes=True):
            items.update((k, code.load(views[k], index)) for k in operands if k not in group)
            for k, step in group.items():
                items[k] = code.compute(step.op, [items[a] for a in step.args], step.dtype)
            for k in outputs:
                code.store(views[k], index, items[k])

    def _fold(self, fold: Fold, is_unfinished: bool) -> View:
        code, last = self.code, len(self.lengths) - 1
        items = self.values[fold.args[0]].stretched(self.lengths)
        if last in fold.over:
            items = self._row_totals(fold, items)
        if is_unfinished:
            return items
        totals = code.new(
            fold.acc_dtype, self._shape([d for d in range(last + 1) if d not in fold.over])
        )
        if totals.shape == items.shape and last in fold.over:
            totals = items
        else:
            for index in code.each(totals.shape, in_lanes=True):
                code.store(totals, index, folds.start_of(fold))
            in_lanes = last not in fold.over and self.lengths[-1] >= FEWEST_LANES
            for index in code.each(items.shape, in_lanes=in_lanes):
                total = folds.combined(
                    code, fold, code.load(totals, index), code.load(items, index)
                )
                code.store(totals, index, total)
        if fold.dtype == fold.acc_dtype:
            return totals
        code.assign(result := code.new(fold.dtype, totals.shape), totals)
        return result

    def _row_axes(self) -> int:
        """Return how many of the last axes the general path walks as one row."""
        program, lengths, columns = self.program, self.lengths, []
        for axes in program.operand_axes():
            own = [n if axis >= 0 else 1 for axis, n in zip(axes, lengths)]
            columns.append([math.prod(own[d + 1 :]) * (axis >= 0) for d, axis in enumerate(axes)])
        count = 1
        while count < len(lengths) and not program.whole_rows():
            size = math.prod(lengths[-count:])
            if lengths[-count - 1] > 1 and any(c[-count - 1] != c[-1] * size for c in columns):
                break
            count += 1
        return count

    def _row_totals(self, fold: Fold, items: View) -> View:
        code, count = self.code, self._row_axes()
        rows, n = items.shape[:-count], math.prod(items.shape[-count:])
        totals = code.new(fold.acc_dtype, (*rows, *[1] * count))
        items = code.reshaped(items, (*rows, n)) if count > 1 else items
        in_pieces = n >= folds.LANES
        if in_pieces and not folds.has_lanes(fold, items.dtype):
            raise Declined
        if in_pieces and items.strides[-1] != 1:
            items = code.copy(items)
        for index in code.each(rows, n, in_lanes=not in_pieces):
            row, total = items.at(index), folds.start_of(fold)
            if not in_pieces:
                parts = [code.load(row, (i,)) for i in range(n)]
            else:
                starts = range(0, n, folds.PIECE)
                pieces = [(code.pointer(row.at([i])), min(n - i, folds.PIECE)) for i in starts]
                parts = [folds.piece_total(code, fold, *piece) for piece in pieces]
            for part in parts:
                total = folds.combined(code, fold, total, part)
            code.store(totals, index, total)
        return totals


def inline_program(
    code: Routine, program: Program, inputs: Sequence[View], ranks: Sequence[int]
) -> list[View]:
    """Write `program`, and return its outputs, which have these `ranks`."""
    views = [
        view.shuffled(["x" if axis < 0 else axis for axis in load.axes])
        for load, view in zip(program.loads(), inputs)
    ]
    lengths = [min(column) and max(column) for column in zip(*(view.shape for view in views))]
    evaluation = Evaluation(code, program, lengths)
    evaluation.run(views)
    outputs: list[View] = []
    for (step, axes), rank in zip(program.stores, ranks):
        value = evaluation.values[step]
        shape = tuple(1 if axis < 0 else n for axis, n in zip(axes, lengths))
        # Each output is memory of its own, which a later node may overwrite.
        if value.shape != shape or any(value.buffer is other.buffer for other in outputs):
            value = code.copy(value.stretched(shape))
        outputs.append(value.shuffled([axes.index(a) if a in axes else "x" for a in range(rank)]))
    return outputs
