"""The second tier of one function, or of one loop's body: it watches, and installs routines.

The VM counts its calls and looks in here. Two calls show the shapes, and what has the same small
shapes in both is written by `stretches`. A routine checks its operands; if they differ, or if it
gives up, the general path runs as before and the count goes on.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import as_strided

from theano.codegen import stretches
from theano.codegen.heat import MOST_VARIANTS, Compiler, current_compiler
from theano.codegen.routine import Declined, Sample, dense_strides
from theano.codegen.stretches import Stepping, Stretch
from theano.configdefaults import thread_count
from theano.gof.destroyhandler import destroyed_positions
from theano.gof.graph import Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeOp, layout_of
from theano.gof.vm import Binding, second_tier
from theano.native import runtime
from theano.scalar.weak import dtype_of

# What dispatching a step costs, and how often a call may stop to look at the compiler.
_SECONDS_PER_STEP, _SECONDS_BETWEEN_LOOKS = 6e-8, 5e-4
# Each look that finds nothing new to write makes the wait for the next so many times longer.
_BACKING_OFF = 8
_NEVER = 2**62


def sample_of(var: Variable, value: object) -> Sample | None:
    """Return what a routine may assume of `var`, or None if it cannot take such a value."""
    dtype = dtype_of(var)
    if (
        type(value) is not np.ndarray
        or not layout_of(var)
        or dtype in ("float16", "complex64", "complex128")
    ):
        return None
    if value.dtype != dtype or not value.flags.aligned or not value.size:
        return None
    if any(stride % value.itemsize for stride in value.strides):
        return None
    strides = [s // value.itemsize * (n != 1) for n, s in zip(value.shape, value.strides)]
    are_few_integers = value.dtype.kind in "iu" and value.size <= runtime.MAX_DIMS
    return Sample(value.shape, tuple(strides), value.copy() if are_few_integers else None)


class Tier:
    """Makes the routines of `bound`. A loop sets `stepping`, and reads `loops`."""

    stepping: Stepping | None = None

    def __init__(self, bound: Binding, compiler: Compiler) -> None:
        self._bound, self.compiler, self.threads = weakref.ref(bound), compiler, thread_count()
        self.loops: list[object] = []
        self.samples: dict[Variable, Sample] = {}
        self._seen: dict[Variable, Sample | None] = {}
        self._installed: set[str] = set()
        self._life = self._live()

    @property
    def bound(self) -> Binding:
        """Held weakly, so that a function's arrays go when the function does."""
        bound = self._bound()
        assert bound is not None  # its VM is calling
        return bound

    def look(self) -> int:
        """Return after how many calls to be asked again; or 0, to `observe` this call."""
        return self.compiler.advance(self._life, _NEVER)

    def observe(self, position: int) -> None:
        """Note the results of the step at `position`."""
        self._note(self.bound.plan.nodes[position].outputs)

    def _note(self, variables: list[Variable]) -> None:
        cells = self.bound.storage_map
        self._seen.update((var, sample_of(var, cells[var][0])) for var in variables)

    def _sample(self) -> Iterator[int]:
        """Watch two calls, and keep what they agree on."""
        runs = []
        for _ in range(2):
            self._seen = {}
            self._note([var for var in self.bound.storage_map if var.owner is None])
            yield 0
            runs.append(self._seen)
        self.samples = {
            var: latest
            for var, latest in runs[1].items()
            if latest and (earlier := runs[0].get(var)) and earlier[:2] == latest[:2]
        }

    def _allowed(self) -> list[bool]:
        """Tell of each step whether a routine may stand in for it."""
        bound, plan, allowed = self.bound, self.bound.plan, []
        for k, (node, step, thunk) in enumerate(zip(plan.nodes, plan.steps, bound.thunks)):
            # The caller may be counting on a user's own op to overwrite an argument.
            written = [plan.buffer(node.inputs[i]) for i in destroyed_positions(node.op)]
            is_seen = not plan.fgraph.is_inner and any(var.owner is None for var in written)
            is_usual = isinstance(thunk, runtime.Thunk) or not isinstance(node.op, NativeOp)
            is_plain = k < plan.first_commit and not (step.is_lazy or step.needs or step.states)
            allowed.append(is_plain and is_usual and not is_seen)
        return allowed

    def _write(self) -> tuple[list[Stretch], bool]:
        """Return the stretches that are new, and whether that is one for the whole loop."""
        plan, samples = self.bound.plan, self.samples
        runs = list(stretches.runs(plan, samples, self._allowed()))
        whole = None
        if self.stepping and runs == [range(len(plan.nodes))]:
            try:
                whole = stretches.whole_loop(plan, samples, self.stepping)
            except Declined:  # a carry is large
                pass
        found = [whole] if whole else [stretches.shortcut(plan, samples, run) for run in runs]
        return [x for x in found if x and self._key(x) not in self._installed], bool(whole)

    def _key(self, stretch: Stretch) -> str:
        return f"{stretch.steps} {[self.samples[x][:2] for x in stretch.inputs]} {stretch.source}"

    def _live(self) -> Iterator[int]:
        compiler, steps, variants = self.compiler, max(len(self.bound.thunks), 1), 0
        calls = math.ceil(compiler.seconds_before_writing(1) / _SECONDS_PER_STEP)
        while variants < MOST_VARIANTS and calls < _NEVER:
            yield from [calls] * (calls > 0)
            yield from self._sample()
            written, is_whole = self._write()
            if not written:
                calls = max(calls, 1) * _BACKING_OFF
                continue
            kernels = [compiler.routine(stretch.source) for stretch in written]
            spared = _SECONDS_PER_STEP * (
                sum(len(x.steps) - len(x.after) for x in written) + is_whole
            )
            wait = math.ceil(compiler.seconds_before_compiling(kernels) / spared) - calls
            yield from [wait] * (wait > 0)
            pause = math.ceil(_SECONDS_BETWEEN_LOOKS / (_SECONDS_PER_STEP * steps))
            yield from (pause for _ in compiler.compiling(kernels))
            for stretch, kernel in zip(written, kernels):
                self._install(stretch, kernel.loaded("run"), is_whole)
            variants, calls = variants + 1, max(calls, 1)

    def _operand(self, var: Variable, dense: bool) -> tuple[Cell, Array]:
        """Return the cell of `var`, and an array that has its layout but no items of its own."""
        shape, strides, _ = self.samples[var]
        item = np.zeros(1, dtype_of(var))
        steps = [s * item.itemsize for s in (dense_strides(shape) if dense else strides)]
        return self.bound.storage_map[var], as_strided(item, shape, steps)

    def _install(self, stretch: Stretch, address: int | None, is_whole: bool) -> None:
        self._installed.add(self._key(stretch))
        if address is None:
            return
        bound, steps = self.bound, stretch.steps
        inputs = [self._operand(var, False) for var in stretch.inputs]
        outputs = [self._operand(var, True) for var in stretch.outputs]
        # Only these cells are filled, as the others belong to the steps that are left out.
        made = [var for k in stretch.after for var in bound.plan.nodes[k].outputs]
        filled = {id(bound.storage_map[var]) for var in (*stretch.inputs, *stretch.outputs, *made)}
        routine = runtime.Routine(
            address=address,
            inputs=tuple(inputs),
            outputs=tuple(outputs),
            stop=steps.stop,
            after=tuple(stretch.after),
            frees=tuple(cell for k in steps for cell in bound.frees[k] if id(cell) in filled),
            work=stretch.work,
            threads=self.threads,
        )
        if is_whole:
            self.loops.append(routine)
        else:
            bound.shortcuts[steps.start] += (routine,)


@second_tier.fill
def _new_tier(bound: Binding) -> Tier | None:
    compiler = current_compiler()
    return Tier(bound, compiler) if compiler else None
