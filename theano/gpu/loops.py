"""Runs a Program on a device: a kernel for each stage of its folds, then one for its stores."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from theano.codegen import device
from theano.codegen.device import GROUP_SIZE
from theano.codegen.program import Axes, Builder, Fold, Load, Map, Program, Step, loop_lengths
from theano.gof.hints import Array
from theano.gpu.array import GpuArray, Value, arguments, assign
from theano.gpu.drivers.base import Context
from theano.scalar import arithmetic
from theano.scalar.base import FAILURES, ScalarOp, TableOp

# A fold with fewer results than this shares each between several groups, of so many items each.
_ENOUGH_GROUPS, _ITEMS_PER_GROUP = 256, 8192


#: What a kernel is given for a step.
Operand: TypeAlias = GpuArray | np.generic


def _along_loop(x: Value, axes: Axes) -> Operand:
    """Return an array with an axis for each axis of the loop, or a host value as a scalar."""
    if not isinstance(x, GpuArray):
        value = np.asarray(x).reshape(())
        dtype = {"float16": "float32", "bool": "uint8"}.get(value.dtype.name, value.dtype.name)
        return cast("np.generic", value.astype(dtype)[()])
    return x.strided(
        [1 if a < 0 else x.shape[a] for a in axes], [0 if a < 0 else x.strides[a] for a in axes]
    )


class ProgramRun:
    """One run of `steps`. `values` holds the known steps, as `_along_loop` returns them."""

    def __init__(
        self, context: Context, steps: tuple[Step, ...], values: dict[int, Operand]
    ) -> None:
        self.context, self.steps, self.values = context, steps, values
        self.may_fail = any(
            isinstance(s, Map) and cast("TableOp", s.op).c_failure(["x", "y"], s.dtype)
            for s in steps
        )

    def _folds(self, positions: Sequence[int]) -> list[Fold]:
        return [cast("Fold", self.steps[k]) for k in positions]

    def _launch(
        self,
        write: Callable[..., str],
        results: Sequence[int],
        outs: Sequence[GpuArray],
        lengths: Sequence[int],
        *rest: int,
        **geometry: Any,
    ) -> None:
        reads = (
            [f.args[0] for f in self._folds(results)] if write is device.fold_kernel else results
        )
        given = {
            k: self.values[k]
            for k in device.needed(self.steps, reads, self.values)
            if k in self.values
        }
        operands = [*given.values(), *outs]
        arrays = [x for x in operands if isinstance(x, GpuArray)]
        # Along one axis, a thread finds its item without dividing.
        if (
            write is device.map_kernel
            and len(lengths) > 1
            and all(
                x.size == 1 or (x.shape == tuple(lengths) and x.is_c_contiguous()) for x in arrays
            )
        ):
            operands = [
                x.strided([x.size], [x.itemsize]) if isinstance(x, GpuArray) else x
                for x in operands
            ]
            lengths = [math.prod(lengths)]
        sources = tuple(
            [device.Source(k, x.dtype.name, isinstance(x, GpuArray)) for k, x in given.items()]
        )
        flat: list[Operand | int] = []
        for x in operands:
            flat += (
                [x, *(s * (n != 1) for n, s in zip(x.shape, x.strides))]
                if isinstance(x, GpuArray)
                else [x]
            )
        status = GpuArray(np.zeros(1, "int64"), context=self.context) if self.may_fail else outs[0]
        source = write(self.steps, len(lengths), sources, tuple(results))
        self.context.launch(source, "run", arguments(*flat, *lengths, *rest, status), **geometry)
        if self.may_fail and status:
            failed = int(np.asarray(status)[0])
            raise next(f.error(f.message) for f in FAILURES if f.status & failed)

    def store(self, results: Sequence[int], outs: Sequence[GpuArray]) -> None:
        """Compute the steps `results` into `outs`, which have one shape."""
        self._launch(
            device.map_kernel, results, outs, outs[0].shape, outs[0].size, count=outs[0].size
        )

    def fold(self, results: Sequence[int], lengths: Sequence[int]) -> None:
        """Compute the accumulators of the folds `results`, which are along the same axes."""
        folds = self._folds(results)
        over = folds[0].over
        count, kept = (
            math.prod(lengths[d] for d in over),
            math.prod(n for d, n in enumerate(lengths) if d not in over),
        )
        if not count and any(fold.needs_items for fold in folds):
            raise ValueError("zero-size axis in a reduction with no identity")
        parts = max(1, min(_ENOUGH_GROUPS // max(kept, 1), count // _ITEMS_PER_GROUP))
        shape = [parts if d == over[0] else 1 if d in over else n for d, n in enumerate(lengths)]
        outs = [GpuArray.empty(shape, fold.acc_dtype, self.context) for fold in folds]
        group = 32 if count <= 4 * 32 else GROUP_SIZE
        self._launch(
            device.fold_kernel,
            results,
            outs,
            lengths,
            count,
            parts,
            count=kept * parts * group,
            group=group,
            exact=True,
        )
        for k, fold, out in zip(results, folds, outs):
            if parts > 1:
                again = ProgramRun(
                    self.context, (Load(fold.acc_dtype, 0, ()), fold._replace(args=(0,))), {0: out}
                )
                again.fold([1], shape)
            self.values[k] = again.values[1] if parts > 1 else out


def run_program(
    context: Context, program: Program, inputs: Sequence[Value], ranks: Sequence[int]
) -> list[GpuArray]:
    """Return the outputs, of `ranks`. An input of one item may be on the host."""
    steps, stages = program.steps, program.stages()
    lengths = loop_lengths([load.axes for load in program.loads()], cast("list[Array]", inputs))
    run = ProgramRun(
        context,
        steps,
        {
            k: _along_loop(inputs[s.position], s.axes)
            for k, s in enumerate(steps)
            if isinstance(s, Load)
        },
    )
    folds: dict[tuple[int, tuple[int, ...]], list[int]] = {}
    for k, step in enumerate(steps):
        if isinstance(step, Fold):
            folds.setdefault((stages[k], step.over), []).append(k)
    for _, results in sorted(folds.items()):
        run.fold(results, lengths)
    outs: list[GpuArray] = []
    batches: dict[tuple[bool, ...], list[tuple[int, Operand]]] = {}
    for store, rank in zip(program.stores, ranks):
        known = dict(zip(store.axes, lengths))
        shape, dtype, ready = (
            [known.get(axis, 1) for axis in range(rank)],
            steps[store.step].dtype,
            run.values.get(store.step),
        )
        outs.append(
            ready.reshape(shape)
            if isinstance(ready, GpuArray) and ready.dtype == dtype
            else GpuArray.empty(shape, dtype, context)
        )
        if not isinstance(ready, GpuArray) or ready.dtype != dtype:
            batches.setdefault(tuple([a < 0 for a in store.axes]), []).append(
                (store.step, _along_loop(outs[-1], store.axes))
            )
    for batch in batches.values():
        run.store(*zip(*batch))
    return outs


def copy_into(target: GpuArray, values: ArrayLike, combine: ScalarOp | None = None) -> None:
    """Store `values` in `target` or, given a scalar op, what that makes of both."""
    if not isinstance(values, GpuArray):
        values = np.asarray(values, target.dtype)
        np.broadcast_to(values, target.shape)  # refuses a shape that does not fit
        values = values if values.size == 1 else GpuArray(values, context=target.context)
    given = (
        values.broadcast_to(target.shape)
        if isinstance(values, GpuArray)
        else _along_loop(values, ())
    )
    builder, dtype = Builder(target.ndim), target.dtype.name
    old, new = builder.add(Load(dtype, 0, ())), builder.add(Load(values.dtype.name, 1, ()))
    result = builder.cast(new, dtype)
    result = (
        builder.copy(result) if combine is None else builder.add(Map(dtype, combine, (old, result)))
    )
    ProgramRun(target.context, tuple(builder.steps), {old: target, new: given}).store(
        [result], [target]
    )


assign.fill(copy_into)


def add_into(target: GpuArray, values: ArrayLike) -> None:
    """Add `values` to `target`."""
    copy_into(target, values, arithmetic.add)
