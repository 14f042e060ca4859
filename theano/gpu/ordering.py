"""Sorting, top-k, argmax and running sums on a device."""

from __future__ import annotations

import functools
import math

import numpy as np

from theano.codegen.program import Builder, Fold, Load, Map, Step
from theano.gof.graph import Apply
from theano.gpu import source
from theano.gpu.array import GpuArray
from theano.gpu.launching import launch, launch_groups, power_of_two, shape_struct
from theano.gpu.loops import ProgramRun, Teams, teams_for
from theano.gpu.maps import Given, Ramp
from theano.scalar import logic
from theano.scalar.base import ScalarOp
from theano.tensor.axes import one_axis
from theano.tensor.cumulative import CumOp
from theano.tensor.reduce import Argmax
from theano.tensor.sort import Ordering, TopKOp
from theano.tensor.var import Tensor

_TILE = 1024  # as in kernels/sorting.cu


def _last(x: GpuArray, axis: int) -> GpuArray:
    return x.transpose([*(a for a in range(x.ndim) if a != axis), axis])


def _first_items(x: GpuArray) -> GpuArray:
    return x.strided(x.shape[:-1], x.strides[:-1])


def sorting_order(x: GpuArray, descends: bool = False) -> GpuArray:
    """Return the positions that sort the last axis of `x`, stably, followed by some padding."""
    padded, context = power_of_two(x.shape[-1]), x.context
    keys, order = (GpuArray.empty((*x.shape[:-1], padded), "int64", context) for _ in range(2))
    pairs, text = (keys, order, keys.size, padded), source.from_file("sorting", x.dtype.name)
    launch(
        "sorting.make_keys",
        x.dtype,
        keys.size,
        *pairs,
        x,
        shape_struct(x),
        x.shape[-1],
        int(descends),
    )
    size, tiles = min(padded, _TILE), -(-keys.size // _TILE)
    launch_groups(context, text, "merge_near", [*pairs, 2, size], tiles)
    while (size := 2 * size) <= padded:
        for level in reversed(range(_TILE.bit_length() - 1, size.bit_length() - 1)):
            launch("sorting.merge_far", x.dtype, keys.size // 2, *pairs, size, 1 << level)
        launch_groups(context, text, "merge_near", [*pairs, size, size], tiles)
    return order


def _in_order(
    x: GpuArray, axis: int, count: int, descends: bool, dtypes: list[str | None]
) -> list[GpuArray]:
    """Return, for each of `dtypes`, so many first positions along `axis`; for None, their items."""
    rows, outs = _last(x, axis), []
    order, shape = sorting_order(rows, descends), (*x.shape[:axis], count, *x.shape[axis + 1 :])
    for dtype in dtypes:
        outs.append(GpuArray.empty(shape, dtype or x.dtype, x.context))
        out = _last(outs[-1], axis)
        if dtype:
            out[...] = order[..., :count]
        else:
            sides = out, shape_struct(out), order, order.shape[-1], rows, shape_struct(rows)
            launch("sorting.take", x.dtype, out.size, *sides, rows.shape[-1], count, out.size)
    return outs


def sort(node: Apply[Tensor, Ordering], x: GpuArray, axis: np.ndarray) -> list[GpuArray]:
    """SortOp and ArgSortOp. Equal items keep their order, whatever the kind."""
    number = one_axis(int(axis), x.ndim)
    return _in_order(x, number, x.shape[number], False, [node.op.dtype])


def top_k(node: Apply[Tensor, TopKOp], x: GpuArray, kth: np.ndarray) -> list[GpuArray]:
    """TopKOp."""
    op, k = node.op, int(kth)
    op.check_lengths(k, x.shape[op.axis])
    dtypes: list[str | None] = [*[None] * op.return_values, *[op.idx_dtype] * op.return_indices]
    return _in_order(x, op.axis, abs(k), k > 0, dtypes)


@functools.cache
def _argmax_steps(dtype: str, last: int, smallest: bool) -> tuple[Step, ...]:
    """The least position whose item is the extreme or NaN. The loads are x, positions, length."""
    builder = Builder(last + 1)
    x, place, length = (
        builder.add(Load(d, k, ())) for k, d in enumerate([dtype, "int64", "int64"])
    )

    def mapped(op: ScalarOp, *args: int, dtype: str = "int8") -> int:
        return builder.add(Map(dtype, op, args))

    extreme = logic.Minimum() if smallest else logic.Maximum()
    best = builder.add(Fold(dtype, extreme, (x,), (last,), dtype, True))
    wins = mapped(logic.OR(), mapped(logic.EQ(), x, best), mapped(logic.NEQ(), x, x))
    candidate = mapped(logic.Switch(), wins, place, length, dtype="int64")
    builder.add(Fold("int64", logic.Minimum(), (candidate,), (last,), "int64", True))
    return tuple(builder.steps)


def argmax(node: Apply[Tensor, Argmax], x: GpuArray) -> GpuArray:
    """Argmax."""
    rows = _last(x, node.op.axis)
    if not rows.shape[-1]:
        raise ValueError("attempt to get argmax of an empty sequence")
    out = GpuArray.empty(rows.shape[:-1], "int64", x.context)
    steps = _argmax_steps(x.dtype.name, out.ndim, node.op.smallest)
    known: list[Given] = [rows, Ramp(0, (*[0] * out.ndim, 1)), np.int64(rows.shape[-1])]
    run = ProgramRun(x.context, steps, rows.shape, dict(enumerate(known)))
    run.store([(len(steps) - 1, out[..., None])])
    return out


def _sweep(x: GpuArray, out: GpuArray, multiplies: bool) -> None:
    """Fill the last axis of `out` with the running sums or products along that of `x`."""
    rows, length = math.prod(x.shape[:-1]), x.shape[-1]
    is_down_columns = any(0 < abs(s) < abs(x.strides[-1]) for s in x.strides[:-1])
    # Products are taken in order: regrouped, they could overflow where the host's do not.
    teams = Teams(1, 1, 1) if multiplies else teams_for(rows, length, is_down_columns)

    def run(target: GpuArray, starts: GpuArray, only_totals: bool) -> None:
        ends = [p for a in (x, target) for p in (a, shape_struct(_first_items(a)), a.strides[-1])]
        values = *ends, starts, rows, length, *teams, int(multiplies), int(only_totals)
        text = source.from_file("sweeps", x.dtype.name)
        launch_groups(x.context, text, "sweep", values, teams.groups(rows))

    starts = out
    if teams.parts > 1:
        totals, starts = (
            GpuArray.empty((*x.shape[:-1], teams.parts), x.dtype, x.context) for _ in range(2)
        )
        run(totals, totals, True)
        _sweep(totals, starts, multiplies)
    run(out, starts, False)


def cumulate(node: Apply[Tensor, CumOp], x: GpuArray) -> GpuArray:
    """CumOp."""
    out = GpuArray.empty(x.shape, x.dtype, x.context)
    if out.size:
        _sweep(_last(x, node.op.axis), _last(out, node.op.axis), node.op.mode == "mul")
    return out
