"""A loop on a device, step by step. A tape then holds the work of all the steps."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from theano.gof.graph import Variable
from theano.gpu import maps
from theano.gpu.array import GpuArray
from theano.gpu.arrays import concatenate
from theano.gpu.recording import Live, value_of
from theano.scan_module.stepping import PythonStepper

if TYPE_CHECKING:
    from theano.gpu.player import Player


def _stacked(dtype: str, *rows: object) -> np.ndarray:
    return np.array(rows, dtype)


class Stepping:
    """One run of the loop whose thunk is `stepper`."""

    def __init__(self, player: Player, stepper: PythonStepper, inputs: Sequence[Any]) -> None:
        self.player, self.recording, self.cells = player, player.recording, stepper.cells
        self.bound, self.overwritten = stepper.machine.bound, stepper.overwritten
        self.body, self.given = self.cells.body, self.cells.body.arguments(inputs)
        self.count = int(self.recording.known(self.given.n_steps))
        #: For each emit, the array that takes every row, or else a list of the rows so far.
        self.stacks: list[GpuArray | list[Any]] = [[] for _ in self.body.emits]

    def run(self) -> list[Any]:
        """Return the outputs of the loop's node."""
        body, states = self.body, self.given.initials
        for k, sequence in enumerate(
            [*map(self.recording.with_shape, self.given.sequences)] or [None]
        ):
            if self.count < 1 or (sequence is not None and len(sequence) < self.count):
                self.cells.refuse_count(k, self.count, sequence)
        for step in range(self.count):
            t = self.count - 1 - step if body.reverse else step
            results = self._step(step, t, states)
            states = results[: len(states)]
            self._emit(step, t, results[len(states) :])
            if body.stop is not None and self.recording.known(results[-1]):
                break
        finals = [
            GpuArray.empty(x.shape, x.dtype, x.context)
            if isinstance(x, GpuArray)
            else self.recording.derived(copy.deepcopy, x)
            for x in states
        ]
        self._copy([pair for pair in zip(finals, states) if isinstance(pair[0], GpuArray)])
        return [np.array(step + 1, "int64"), *finals, *map(self._whole, range(len(body.emits)))]

    def _copy(self, pairs: Sequence[tuple[GpuArray, GpuArray]]) -> None:
        maps.launch_jobs(self.player.queue.context, [maps.copy_job(*pair) for pair in pairs])

    def _own(self, step: int, states: list[Any]) -> list[Any]:
        """Return `states`, with a copy of each that is overwritten and is not this loop's alone."""
        others = [*states, *self.given.sequences, *self.given.invariants, *self.stacks]
        buffers = [x.buffer for x in others if isinstance(x, GpuArray)]

        def own(x: Any) -> Any:
            if not isinstance(x, GpuArray):
                return x if step else self.recording.derived(copy.deepcopy, x)
            return x if step and x.is_c_contiguous() and buffers.count(x.buffer) == 1 else x.copy()

        return [own(x) if is_written else x for x, is_written in zip(states, self.overwritten)]

    def _step(self, step: int, t: int, states: list[Any]) -> list[Any]:
        row = operator.itemgetter((t, ...))
        rows = [self.recording.derived(row, sequence) for sequence in self.given.sequences]
        outputs = self.bound.plan.fgraph.outputs[len(states) :]
        wishes: dict[Variable, GpuArray] = {
            var: stack[t] for var, stack in zip(outputs, self.stacks) if isinstance(stack, GpuArray)
        }
        inputs = [*rows, *self._own(step, states), *self.given.invariants]
        try:
            results = self.player.play(self.bound, inputs, wishes)
        except Exception as error:
            self.cells.blame_step(step, error)
            raise
        for k, (carry, old, new) in enumerate(zip(self.body.carries, states, results)):
            if carry.label and self._shape(new) != self._shape(old):
                self.cells.results[k][0] = value_of(new)
                self.cells.refuse_carry(k, step, value_of(old))
        return results

    def _shape(self, x: Any) -> tuple[int, ...]:
        is_number = isinstance(x, Live) and not np.ndim(x.value)
        return () if is_number else np.shape(self.recording.with_shape(x))

    def _emit(self, step: int, t: int, results: Sequence[Any]) -> None:
        pairs = []
        for k, (emit, x) in enumerate(zip(self.body.emits, results)):
            if not step and isinstance(x, GpuArray) and not emit.kept and self.body.stop is None:
                self.stacks[k] = GpuArray.empty((self.count, *x.shape), x.dtype, x.context)
            stack = self.stacks[k]
            last = stack[t] if isinstance(stack, GpuArray) else stack[-1] if stack else x
            if self._shape(x) != self._shape(last):
                self.cells.results[position := len(self.body.carries) + k][0] = value_of(x)
                self.cells.refuse_row(position, step, value_of(last)[None])
            if not isinstance(stack, GpuArray):
                stack.append(x.copy() if isinstance(x, GpuArray) and any(self.overwritten) else x)
                del stack[: -emit.kept]
            elif (x.span, x.strides) != (last.span, last.strides):
                pairs.append((last, x))
        self._copy(pairs)

    def _whole(self, k: int) -> Any:
        stack = self.stacks[k]
        if isinstance(stack, GpuArray):
            return stack
        rows = stack[::-1] if self.body.reverse else stack
        if isinstance(rows[0], GpuArray):
            return concatenate([row[None] for row in rows], 0)
        dtype = value_of(rows[0]).dtype
        return self.recording.derived(functools.partial(_stacked, dtype), *rows)
