"""Launches the kernels that compute item by item; several like ones at once, where they may be."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from theano.codegen import device
from theano.codegen.device import GROUP_SIZE, PACK, Operand, Work
from theano.codegen.program import Builder, Load, Map, Step
from theano.gpu.array import GpuArray, assign
from theano.gpu.commands import Block
from theano.gpu.drivers.base import Buffer, Context
from theano.gpu.launching import launch_groups, merged_axes
from theano.gpu.queue import GUARDED, before_commits, checked
from theano.scalar.base import FAILURES, ScalarOp

# A kernel is written for one, for a few or for many jobs.
_FEW_JOBS, _MOST_JOBS = 4, 16


class Ramp(NamedTuple):
    """The integers ``start + sum(index * strides)``, which take no memory."""

    start: int
    strides: tuple[int, ...]


#: What a kernel is given for a step. An array has an axis for each axis of the loop.
Given: TypeAlias = GpuArray | Ramp | np.generic


def strides_of(x: Given, depth: int) -> tuple[int, ...]:
    """Return the strides of `x` in a loop, which are zero where it has one item."""
    if isinstance(x, GpuArray):
        return tuple([stride * (n != 1) for n, stride in zip(x.shape, x.strides)])
    return x.strides if isinstance(x, Ramp) else (0,) * depth


def operand(step: int, x: Given, is_packed: bool = False) -> Operand:
    """Return what a kernel must know of `x`."""
    if isinstance(x, Ramp):
        return Operand(step, "int64", device.RAMP)
    kind = device.ARRAY if isinstance(x, GpuArray) else device.NUMBER
    return Operand(step, x.dtype.name, kind, is_packed)


def as_arguments(x: Given, strides: Iterable[int]) -> list[object]:
    """Return the arguments of a kernel for `x`."""
    if isinstance(x, np.generic):
        return [x.item() if x.dtype.kind == "f" else int(x.astype("int64"))]
    return [x.start if isinstance(x, Ramp) else x, *strides]


def launch_checked(
    context: Context, steps: Sequence[Step], text: str, values: Sequence[object], groups: int
) -> None:
    """Queue a generated kernel, whose last arguments are for its status."""
    if not device.can_fail(steps):
        unused = next(x for x in values if isinstance(x, GpuArray))
        return launch_groups(context, text, "run", [*values, unused, 0], groups)
    checked(
        context, _failure, lambda *at: launch_groups(context, text, "run", [*values, *at], groups)
    )


def _failure(statuses: int) -> Exception:
    return next(f.error(f.message) for f in FAILURES if f.status & statuses)


class Job(NamedTuple):
    """One set of `arguments` of the kernel of `work`, and the memory that it touches."""

    work: Work
    arguments: list[object]
    groups: int
    reads: set[Block]
    writes: set[Block]
    node: object

    def must_follow(self, other: Job) -> bool:
        """Tell whether the order of the two matters."""
        touched = other.reads | other.writes
        return not (self.writes.isdisjoint(touched) and self.reads.isdisjoint(other.writes))


def _fits_packs(x: Given, strides: Sequence[int], may_repeat: bool) -> bool:
    if not isinstance(x, GpuArray) or not strides[-1]:
        return may_repeat and not strides[-1]
    unit = device.pack_bytes(x.dtype)
    places = x.alignment(), *strides[:-1]
    return unit > 0 and strides[-1] == x.itemsize and not any(n % unit for n in places)


def map_job(
    steps: tuple[Step, ...], known: Mapping[int, Given], targets: Sequence[tuple[int, GpuArray]]
) -> Job:
    """Return the job that computes the steps of `targets` into their arrays, of one shape."""
    read = [k for k in device.needed(steps, [k for k, _ in targets], known) if k in known]
    pairs: list[tuple[int, Given]] = [*((k, known[k]) for k in read), *targets]
    first = targets[0][1]
    whole = [strides_of(x, first.ndim) for _, x in pairs]
    axes = merged_axes(first.shape, range(first.ndim), whole)
    lengths = [n for n, _ in axes] or [1]
    strides = [[s[axis] for _, axis in axes] or [0] for s in whole]
    packs = lengths[-1] % PACK == 0 and all(
        _fits_packs(x, s, k < len(read)) for k, ((_, x), s) in enumerate(zip(pairs, strides))
    )
    operands = [operand(k, x, packs and s[-1] != 0) for (k, x), s in zip(pairs, strides)]
    lengths[-1] //= PACK if packs else 1
    arguments: list[object] = []
    for (_, x), s in zip(pairs, strides):
        arguments += as_arguments(x, [*s[:-1], s[-1] * (PACK if packs else 1)])
    count, queue = math.prod(lengths), first.context.thread.queue
    return Job(
        Work(steps, len(lengths), tuple(operands[: len(read)]), tuple(operands[len(read) :])),
        [*arguments, *lengths, count],
        -(-count // GROUP_SIZE),
        {x.buffer.block for _, x in pairs[: len(read)] if isinstance(x, GpuArray)},
        {x.buffer.block for _, x in targets},
        queue and queue.node,
    )


def _most_jobs(context: Context, job: Job) -> int:
    words = 1 + len(job.arguments) + sum(isinstance(x, GpuArray) for x in job.arguments)
    return max(1, min(_MOST_JOBS, (context.argument_bytes // 8 - 3) // words))


def batches_of(context: Context, jobs: Iterable[Job], are_apart: bool) -> list[list[Job]]:
    """Gather like `jobs`. Unless they `are_apart`, those that touch one memory keep their order."""
    batches: list[list[Job]] = []
    for job in jobs:
        home = None
        for batch in reversed(batches):
            if not are_apart and any(map(job.must_follow, batch)):
                break
            if batch[0].work == job.work and len(batch) < _most_jobs(context, job):
                home = batch
                break
        if home is None:
            batches.append(home := [])
        home.append(job)
    return batches


def launch_batch(context: Context, batch: Sequence[Job], guard: Buffer | None = None) -> None:
    """Queue one kernel for all of `batch`. It does nothing if the status `guard` is set."""
    work, most = batch[0].work, _most_jobs(context, batch[0])
    room = min(most, next(n for n in (1, _FEW_JOBS, _MOST_JOBS) if n >= len(batch)))
    values, groups = list[object](), 0
    for k in range(room):  # no group reaches the jobs that fill it up
        values += [*batch[min(k, len(batch) - 1)].arguments, groups]
        groups += batch[k].groups if k < len(batch) else 0
    text = device.map_kernel(work, room)
    if guard:
        launch_groups(context, text, "run", [*values, guard, GUARDED], groups)
    else:
        launch_checked(context, work.steps, text, values, groups)


def launch_jobs(context: Context, jobs: Sequence[Job]) -> None:
    """Queue `jobs`, of which none writes what another touches; or leave them for the commit."""
    queue = context.thread.queue
    if queue and queue.commits is not None:
        queue.commits += jobs
        return
    for batch in batches_of(context, jobs, True):
        launch_batch(context, batch)


def as_number(x: ArrayLike) -> np.generic:
    """Return the only item of a value of the host."""
    return cast("np.generic", np.asarray(x).flat[0])


def copy_job(target: GpuArray, values: ArrayLike, combine: ScalarOp | None = None) -> Job:
    """Return the job that stores `values` in `target` or else what `combine` makes of both."""
    if not isinstance(values, GpuArray):
        values = np.asarray(values, target.dtype)
        np.broadcast_to(values, target.shape)  # refuses a shape that does not fit
        values = values if values.size == 1 else GpuArray(values, context=target.context)
    given = values.broadcast_to(target.shape) if isinstance(values, GpuArray) else as_number(values)
    builder, dtype = Builder(target.ndim), target.dtype.name
    old, new = builder.add(Load(dtype, 0, ())), builder.add(Load(values.dtype.name, 1, ()))
    result = builder.cast(new, dtype)
    result = builder.add(Map(dtype, combine, (old, result))) if combine else builder.copy(result)
    return map_job(tuple(builder.steps), {old: target, new: given}, [(result, target)])


def copy_into(target: GpuArray, values: ArrayLike, combine: ScalarOp | None = None) -> None:
    """Launch `copy_job`."""
    if isinstance(values, GpuArray) and values.buffer is target.buffer:
        with before_commits(target.context):
            values = values.copy()
    launch_jobs(target.context, [copy_job(target, values, combine)])


assign.fill(copy_into)
