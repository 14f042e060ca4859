"""Runs a Program on a device: a kernel for each set of axes that it folds, or one for none."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, cast

from theano.codegen import device
from theano.codegen.device import GROUP_SIZE, Work
from theano.codegen.program import Axes, Fold, Load, Program, Step, loop_lengths
from theano.gof.hints import Array
from theano.gpu import maps
from theano.gpu.array import GpuArray, Value
from theano.gpu.drivers.base import Context
from theano.gpu.launching import merged_axes, power_of_two
from theano.gpu.maps import Given

_WARP = 32
# So many groups fill a large device. A row is cut into parts only while there are fewer, and if
# a thread would otherwise fold more than so many items; it then still folds the last number.
_ENOUGH_GROUPS, _ITEMS_WORTH_PARTS, _FEWEST_ITEMS = 512, 64, 16

#: A step, and the array that takes its values.
Target: TypeAlias = tuple[int, GpuArray]


def along_loop(x: Value, axes: Axes) -> Given:
    """Return an array with an axis for each axis of the loop, or a host value as a number."""
    if not isinstance(x, GpuArray):
        return maps.as_number(x)
    return x.strided(
        [1 if a < 0 else x.shape[a] for a in axes], [0 if a < 0 else x.strides[a] for a in axes]
    )


class Teams(NamedTuple):
    """So many `lanes`, `spread` threads apart, share each of the `parts` of a row."""

    lanes: int
    spread: int
    parts: int

    def groups(self, rows: int) -> int:
        """Return the number of groups for so many `rows`."""
        return -(-rows * self.lanes // GROUP_SIZE) * self.parts


def teams_for(rows: int, count: int, is_down_columns: bool) -> Teams:
    """Share out `rows` of `count` items, so that neighbouring threads read neighbouring items."""
    spread = min(_WARP, power_of_two(rows)) if is_down_columns else 1
    enough = power_of_two(-(-_ENOUGH_GROUPS * GROUP_SIZE // max(rows, 1)))
    least = 1 if is_down_columns else _WARP
    lanes = min(
        GROUP_SIZE // spread, power_of_two(count), max(least, min(enough, power_of_two(count // 4)))
    )
    groups, each = Teams(lanes, spread, 1).groups(rows), count // lanes
    parts = min(_ENOUGH_GROUPS // max(groups, 1), each // _FEWEST_ITEMS)
    return Teams(lanes, spread, max(parts, 1) if each > _ITEMS_WORTH_PARTS else 1)


class ProgramRun:
    """One run of `steps` over `lengths`. `known` holds the steps that are at hand."""

    def __init__(
        self,
        context: Context,
        steps: tuple[Step, ...],
        lengths: Sequence[int],
        known: dict[int, Given],
    ) -> None:
        self.context, self.steps, self.lengths, self.known = context, steps, lengths, known

    def _missing_folds(self, results: Sequence[int]) -> dict[int, Fold]:
        found = (k for k in device.needed(self.steps, results, self.known) if k not in self.known)
        return {k: step for k in found if isinstance(step := self.steps[k], Fold)}

    def _row_shape(self, over: Sequence[int], parts: int = 1) -> list[int]:
        return [
            parts if d == over[0] else 1 if d in over else n for d, n in enumerate(self.lengths)
        ]

    def _teams(self, over: Sequence[int], results: Sequence[int]) -> Teams:
        lengths, read = self.lengths, device.needed(self.steps, results, self.known)
        arrays = [x for k in read if isinstance(x := self.known.get(k), GpuArray)]
        widest = max(arrays, key=lambda x: x.size, default=None)
        strides = maps.strides_of(widest, len(lengths)) if widest is not None else ()
        inner = min(((abs(s), d) for d, s in enumerate(strides) if s), default=(0, over[0]))[1]
        count = math.prod(lengths[d] for d in over)
        return teams_for(math.prod(self._row_shape(over)), count, inner not in over)

    def _launch(
        self, over: Sequence[int], teams: Teams, whole: list[Target], per_row: list[Target]
    ) -> None:
        lengths, targets = self.lengths, [*whole, *per_row]
        read = device.needed(self.steps, [k for k, _ in targets], self.known)
        pairs = [*((k, self.known[k]) for k in read if k in self.known), *targets]
        strides = [maps.strides_of(x, len(lengths)) for _, x in pairs]
        kept = merged_axes(lengths, (d for d in range(len(lengths)) if d not in over), strides)
        folded = merged_axes(lengths, over, strides[: -len(per_row) or None]) or [(1, over[0])]
        values: list[object] = []
        for number, ((_, x), s) in enumerate(zip(pairs, strides)):
            own = [s[axis] for _, axis in (*kept, *folded)]
            if number >= len(pairs) - len(per_row):
                own[len(kept)] = s[over[0]]  # from part to part
            values += maps.as_arguments(x, own)
        rows, count = (math.prod(n for n, _ in axes) for axes in (kept, folded))
        values += [n for n, _ in (*kept, *folded)]
        values += [rows, count, teams.parts, teams.lanes.bit_length() - 1, teams.spread]
        operands = tuple([maps.operand(k, x) for k, x in pairs])
        work = Work(
            self.steps,
            len(kept) + len(folded),
            operands[: -len(targets)],
            operands[-len(targets) :],
        )
        text = device.fold_kernel(work, len(kept), (False,) * len(whole) + (True,) * len(per_row))
        maps.launch_checked(self.context, self.steps, text, values, teams.groups(rows))

    def _in_parts(self, over: tuple[int, ...], teams: Teams, targets: list[Target]) -> list[Target]:
        """Compute the earliest folds with many groups for each row. Return the other `targets`."""
        missing = self._missing_folds([k for k, _ in targets])
        first = {
            k: fold
            for k, fold in missing.items()
            if fold.over == over and not self._missing_folds(fold.args)
        }
        is_whole = [
            x.shape == tuple(self.lengths) and not self._missing_folds([k]) for k, x in targets
        ]
        shape, done = self._row_shape(over, teams.parts), dict(targets)
        partial = [(k, GpuArray.empty(shape, f.acc_dtype, self.context)) for k, f in first.items()]
        self._launch(over, teams, [x for x, flag in zip(targets, is_whole) if flag], partial)
        steps: list[Step] = [Load(fold.acc_dtype, n, ()) for n, fold in enumerate(first.values())]
        steps += [fold._replace(args=(n,)) for n, fold in enumerate(first.values())]
        totals = {
            k: done[k]
            if k in done
            else GpuArray.empty(self._row_shape(over), f.dtype, self.context)
            for k, f in first.items()
        }
        again = ProgramRun(
            self.context, tuple(steps), shape, dict(enumerate(x for _, x in partial))
        )
        again.store([*enumerate(totals.values(), len(first))])
        self.known.update(totals)
        return [
            (k, x) for (k, x), flag in zip(targets, is_whole) if not flag and totals.get(k) is not x
        ]

    def _fold(self, targets: list[Target]) -> list[Target]:
        """Launch the kernel of the earliest missing fold. Return the `targets` it leaves."""
        missing = self._missing_folds([k for k, _ in targets])
        over = next(iter(missing.values())).over
        own = [k for k, fold in missing.items() if fold.over == over]
        if not math.prod(self.lengths[d] for d in over) and any(
            missing[k].needs_items for k in own
        ):
            raise ValueError("zero-size axis in a reduction with no identity")
        teams, row = self._teams(over, own), tuple(self._row_shape(over))
        if teams.parts > 1:
            return self._in_parts(over, teams, targets)
        whole, per_row, left = list[Target](), list[Target](), list[Target]()
        for k, x in targets:
            fits = x.shape in (row, tuple(self.lengths)) and self._missing_folds([k]).keys() <= {
                *own
            }
            (left if not fits else per_row if x.shape == row else whole).append((k, x))
        for k in self._missing_folds([k for k, _ in left]).keys() & own - dict(per_row).keys():
            per_row.append((k, GpuArray.empty(row, missing[k].dtype, self.context)))
        self._launch(over, teams, whole, per_row)
        self.known.update([*whole, *per_row])
        return left

    def store(self, targets: list[Target]) -> None:
        """Compute steps into arrays, which have an axis for each axis of the loop."""
        while self._missing_folds([k for k, _ in targets]):
            targets = self._fold(targets)
        batches: dict[tuple[int, ...], list[Target]] = {}
        for k, x in targets:
            batches.setdefault(x.shape, []).append((k, x))
        for batch in batches.values():
            maps.launch_jobs(self.context, [maps.map_job(self.steps, self.known, batch)])


def run_program(
    context: Context,
    program: Program,
    inputs: Sequence[Value],
    ranks: Sequence[int],
    into: Sequence[GpuArray | None],
) -> list[GpuArray]:
    """Return the outputs, of `ranks`; they are `into` where that fits.

    An input of one item may be on the host.
    """
    steps, outs = program.steps, []
    lengths = loop_lengths([load.axes for load in program.loads()], cast("list[Array]", inputs))
    known = {
        k: along_loop(inputs[s.position], s.axes)
        for k, s in enumerate(steps)
        if isinstance(s, Load)
    }
    for store, rank, place in zip(program.stores, ranks, into):
        spanned = dict(zip(store.axes, lengths))
        shape = tuple([spanned.get(axis, 1) for axis in range(rank)])
        fits = place is not None and place.shape == shape
        outs.append(
            cast("GpuArray", place)
            if fits
            else GpuArray.empty(shape, steps[store.step].dtype, context)
        )
    targets = [
        (s.step, cast("GpuArray", along_loop(x, s.axes))) for s, x in zip(program.stores, outs)
    ]
    ProgramRun(context, steps, lengths, known).store(targets)
    return outs
