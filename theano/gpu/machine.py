"""The VM of a function on a device. It plays the plan in Python until it has a tape for a call."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from theano.configdefaults import config
from theano.gof.hints import Cell
from theano.gof.vm import VM, Binding
from theano.gpu import contexts, maps, steps
from theano.gpu.array import GpuArray
from theano.gpu.drivers.base import Buffer
from theano.gpu.player import Player, commit
from theano.gpu.queue import Queue, before_commits
from theano.gpu.recording import Recording, value_of
from theano.gpu.tape import Boundary, Tape
from theano.native import runtime

# So many sets of shapes are remembered, and each is recorded at most so often: once more whenever
# a value that the tape relies on, such as a condition, is another.
_MOST_SHAPES, _MOST_RECORDINGS = 128, 4
# A tape that gives up so many more times than it gets through is dropped.
_MOST_MISSES = 4


class Variants:
    """The `tapes` for one set of shapes, which has been `played` in Python so many times."""

    def __init__(self) -> None:
        self.tapes: list[Tape] = []
        self.played = 0


def _layout(x: object) -> Hashable:
    if isinstance(x, GpuArray):
        return x.shape, x.strides, x.alignment(), x.context, x.buffer.is_writable
    return (x.shape, x.dtype) if type(x) is np.ndarray else None


def _takes_updates(x: GpuArray) -> bool:
    return x.is_c_contiguous() and x.buffer.is_writable


def _overlapping(values: Sequence[object]) -> set[int]:
    """Return the positions of the arrays on a device that share memory with another."""
    extents = sorted(
        (*x.context.extent(x.buffer.block), k)
        for k, x in enumerate(values)
        if isinstance(x, GpuArray)
    )
    reaches = itertools.accumulate(((end, k) for _, end, k in extents), max)
    return {
        k for (end, j), (begin, _, i) in zip(reaches, extents[1:]) if begin < end for k in (i, j)
    }


class DeviceVM(VM, runtime.Replayer if runtime else object):  # type: ignore[misc]
    """Runs `bound` on the default device."""

    _tape: object

    def __init__(self, bound: Binding) -> None:
        self.bound, self.context = bound, contexts.get_context()
        self._homes = bound.homes or bound.inputs
        self._variants: dict[Hashable, Variants] = {}
        self._latest: Tape | None = None
        self._arenas: list[Buffer] = []
        self._records, self._captures = config.second_tier != "off", config.cuda.graphs

    def __call__(self, n_calls: int = 1) -> list[Any]:
        for _ in range(n_calls):
            runtime.Replayer.__call__(self)
        return self.bound.results()

    def _abandon(self, position: int, error: BaseException) -> None:
        if self._latest:
            self._latest.abandon(error)

    def _take_over(self, was_tried: bool) -> None:
        """Make the call that the latest tape has not made."""
        done = self._latest.stopped() if was_tried and self._latest else None
        tried = None if done is None else self._latest
        self.context.check_process()
        values = [home[0] for home in self._homes]
        key, shared = tuple(map(_layout, values)), _overlapping(values)
        self._variants[key] = variants = self._variants.pop(key, None) or Variants()
        if len(self._variants) > _MOST_SHAPES:
            del self._variants[next(iter(self._variants))]
        variants.tapes = [x for x in variants.tapes if 2 * x.misses <= x.native.runs + _MOST_MISSES]
        for tape in [] if shared else variants.tapes:
            if tape is not tried and not done:
                if self._replay(tape, values):
                    return
                done = tape.stopped()
        self._tape = None
        variants.played += not shared
        # Shapes that never come again need no tape.
        is_due = self._records and not shared and 1 < variants.played <= 1 + _MOST_RECORDINGS
        (queue := Queue(self.context)).is_repeatable = is_due
        if new := queue.serve(lambda: self._play(Recording(queue, done or ()), values, shared)):
            variants.tapes.insert(0, new)

    def _replay(self, tape: Tape, values: Sequence[object]) -> bool:
        self._tape = None  # one that Ctrl-C leaves half bound must not run
        sizes = [arena.block.size for arena in self._arenas] or [-1, -1]
        if any(needed > size for needed, size in zip(tape.sizes, sizes)):
            self._arenas = []  # the old ones go first
            wanted = map(max, tape.sizes, sizes)
            self._arenas = [*map(self.context.allocate, wanted, (False, True))]
        tape.bind(values, self._arenas, self._captures)
        self._latest, self._tape = tape, tape.native
        try:
            return bool(tape.native())
        except BaseException as error:
            tape.abandon(error)
            raise

    def _play(
        self,
        recording: Recording,
        values: Sequence[Any],
        shared: set[int],
    ) -> Tape | None:
        queue, plan, inputs = recording.queue, self.plan, list[Any]()
        held = [recording.live(x) for x in values]
        for k, (x, live) in enumerate(zip(values, held)):
            live.has_shape = type(x) is np.ndarray
            if (
                isinstance(x, GpuArray)
                and plan.is_overwritten[k]
                and (k in shared or not _takes_updates(x))
            ):
                x, queue.is_repeatable = x.copy(), False
            inputs.append(x if isinstance(x, GpuArray) else live)
        player = Player(recording)
        results = self._leaving(queue, inputs, player.play(self.bound, inputs), shared)
        queue.read()
        commit(player)
        cells: list[Cell | GpuArray] = []
        for x in results:
            kept = next((live.cell for live, own in zip(held, inputs) if own is x), None)
            cells.append(kept or (x if isinstance(x, GpuArray) else recording.cell_of(x)))
        boundary = Boundary(
            self._homes, [(x.cell, x.value) for x in held], self.bound.targets, cells
        )
        tape = Tape(recording, boundary) if queue.is_repeatable else None
        queue.flush(steps.move(self.bound.targets, [[value_of(x)] for x in results]))
        return tape

    def _leaving(
        self, queue: Queue, inputs: list[Any], results: list[Any], shared: set[int]
    ) -> list[Any]:
        """Return the `results` as they are stored. A state stays the array it was, if it can."""
        fgraph, copies = self.plan.fgraph, []
        given = {x.buffer for x in inputs if isinstance(x, GpuArray)}
        queue.commits = queue.commits or []
        for k, x in enumerate(results):
            i = fgraph.update_mapping.get(k)
            state: Any = None if i is None else inputs[i]
            if not isinstance(x, GpuArray):
                continue
            fits = isinstance(state, GpuArray) and state.shape == x.shape
            if fits and (x.span, x.strides) == (state.span, state.strides):
                results[k] = state
                continue
            with before_commits(self.context):
                x = x.copy() if x.buffer in given else x
            is_ours = i is not None and not (i in shared or fgraph.inputs[i].tag.indestructible)
            if fits and is_ours and _takes_updates(state):
                copies.append(maps.copy_job(state, x))
                results[k] = state
            else:
                results[k] = x.contiguous()
        queue.commits += copies
        return results
