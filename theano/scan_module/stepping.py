"""Loop: the op that runs a compiled body once for each step."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias, cast

import numpy as np

from theano.codegen.stretches import Stepping
from theano.codegen.tier import Tier
from theano.compile.inner import HasInnerGraph, described
from theano.compile.io import In, Out
from theano.compile.mode import Mode
from theano.gof.facts import DeviceCall
from theano.gof.failure import extend_message
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Thunk
from theano.gof.nativeop import layout_of
from theano.gof.op import CellMap
from theano.gof.vm import CVM, VM
from theano.native import runtime
from theano.scalar.weak import dtype_of
from theano.scan_module.body import Body, Iteration

#: A cell whose value the loop looks into.
ValueCell: TypeAlias = list[Any]


def _cells_for(parts: Sequence[object]) -> list[ValueCell]:
    return [[None] for _ in parts]


class LoopCells:
    """The cells that join a loop's node to its body, as ``native/scan/scan.c`` reads them.

    `counts` are the steps asked for and those taken. The body reads `rows` and `carries`, and
    fills `results`. A result's memory may be offered again in the corresponding one of `spares`.
    """

    copy = staticmethod(copy.deepcopy)
    #: The routines that take many steps at once.
    routines: list[object]

    def __init__(
        self, body: Body, inputs: Sequence[ValueCell], outputs: Sequence[ValueCell]
    ) -> None:
        self.body = body
        given, made = body.arguments(inputs), body.results(outputs)
        self.sequences, self.initials = given.sequences, given.initials
        self.invariants, self.finals, self.stacks = given.invariants, made.finals, made.stacks
        self.counts = [given.n_steps, made.steps]
        self.rows, self.carries = _cells_for(body.rows), _cells_for(body.carries)
        self.results, self.spares = _cells_for(body.outputs()), _cells_for(body.outputs())

    def blame_step(self, step: int, error: BaseException) -> None:
        """Say in `error`, which the body raised, when that was."""
        if isinstance(error, Exception):
            extend_message(error, f"\n\nThis happened in step {step} of a loop, counting from 0.")

    def refuse_count(self, k: int, n_steps: int, sequence: Array | None) -> None:
        """Raise, since the loop cannot take so many steps."""
        limit = "" if sequence is None else f": sequence {k} has the shape {np.shape(sequence)}"
        raise ValueError(f"this loop cannot take {n_steps} steps{limit}")

    def refuse_carry(self, k: int, step: int, before: Array) -> None:
        """Raise, since carry `k` has changed its shape."""
        self._refuse(self.body.carries[k].label, k, step, np.shape(before))

    def refuse_row(self, k: int, step: int, stack: Array) -> None:
        """Raise, since result `k` does not fit its `stack`."""
        self._refuse(self.body.emits[k - len(self.carries)].label, k, step, np.shape(stack)[1:])

    def _refuse(self, label: str | None, k: int, step: int, before: tuple[int, ...]) -> None:
        raise ValueError(
            f"{label} must keep its shape, but in step {step} it went from {before} to "
            f"{np.shape(self.results[k][0])}"
        )


class PythonStepper:
    """The loop of ``native/scan/scan.c``, for the linkers that run in Python."""

    def __init__(self, cells: LoopCells, machine: VM, overwritten: list[bool]) -> None:
        self.cells, self.machine, self.overwritten = cells, machine, overwritten

    def __call__(self) -> None:
        cells, body, n = self.cells, self.cells.body, int(self.cells.counts[0][0])
        for k, (sequence,) in enumerate(cells.sequences or [[None]]):
            if n < 1 or (sequence is not None and len(sequence) < n):
                cells.refuse_count(k, n, sequence)
        states = [cell[0] for cell in cells.initials]
        stacks: list[list[Any]] = [[] for _ in body.emits]
        for step in range(n):
            results = self._step(step, n - 1 - step if body.reverse else step, states)
            states = results[: len(states)]
            for k, (emit, stack) in enumerate(zip(body.emits, stacks), len(states)):
                if stack and np.shape(results[k]) != stack[-1].shape:
                    cells.refuse_row(k, step, stack[-1][None])
                stack.append(
                    np.array(results[k], dtype_of(emit.value))
                    if layout_of(emit.value)
                    else copy.copy(results[k])
                )
                del stack[: -emit.kept]
            if body.stop is not None and results[-1]:
                break
        cells.counts[1][0] = np.array(step + 1, "int64")
        for cell, state in zip(cells.finals, states):
            cell[0] = copy.deepcopy(state)
        for cell, emit, stack in zip(cells.stacks, body.emits, stacks):
            cell[0] = getattr(emit.value.type, "stacked", np.array)(
                stack[::-1] if body.reverse else stack
            )

    def _step(self, step: int, t: int, states: list[Any]) -> list[Any]:
        cells = self.cells
        for cell, (sequence,) in zip(cells.rows, cells.sequences):
            cell[0] = sequence[t, ...]
        for cell, state, is_overwritten in zip(cells.carries, states, self.overwritten):
            cell[0] = copy.deepcopy(state) if is_overwritten else state
        try:
            results = self.machine()
        except Exception as error:
            cells.blame_step(step, error)
            raise
        for k, (carry, state) in enumerate(zip(cells.body.carries, states)):
            if carry.label and np.shape(results[k]) != np.shape(state):
                cells.refuse_carry(k, step, state)
        return results


class Loop(Iteration, HasInnerGraph):
    """Takes at least one step, with the body as it stands. A Scan is compiled into one."""

    def inner_graph(self, node: Apply, mode: Mode) -> tuple[Sequence[In], Sequence[Out]]:
        # On a device, a state that is also stacked is computed into its row, and must stay there.
        stacked = {emit.value for emit in self.body.emits if not layout_of(emit.value)}
        carried = {carry.var for carry in self.body.carries if carry.next not in stacked}
        inputs = [
            In(var, mutable=var in carried, borrow=True, autoname=False)
            for var in self.body.inputs()
        ]
        return inputs, [Out(var, borrow=True) for var in self.body.outputs()]

    def device_call(self, node: Apply) -> DeviceCall | None:
        return DeviceCall("steps")

    def make_thunk(
        self,
        node: Apply,
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        body = self.body
        cells = LoopCells(
            body, *([storage_map[var] for var in side] for side in (node.inputs, node.outputs))
        )
        machine = self.inner_machine(
            node, [*cells.rows, *cells.carries, *cells.invariants], cells.results
        )
        overwritten = machine.plan.is_overwritten[len(body.rows) :][: len(body.carries)]
        stacked = [
            *body.rows,
            *(emit.value for emit in body.emits),
            *(c.var for c in body.carries if c.label),
        ]
        if not isinstance(machine, CVM) or not all(map(layout_of, stacked)):
            return described(PythonStepper(cells, machine, overwritten), node, storage_map, [None])
        for k, var in enumerate(machine.fgraph.outputs):
            if (
                (root := machine.plan.buffer(var)).owner
                and root.type == var.type
                and layout_of(var)
            ):
                cells.spares[k] = machine.storage_map[root]
        tier, stops = cast("Tier | None", machine.bound.tier), body.stop is not None
        cells.routines = tier.loops if tier else []
        if tier:
            tier.stepping = Stepping(len(body.rows), len(body.carries), stops)
        facts = [
            (layout_of(c.var), bool(c.label and layout_of(c.var)), flag, 0)
            for c, flag in zip(body.carries, overwritten)
        ]
        facts += [(layout_of(emit.value), True, False, emit.kept) for emit in body.emits]
        stepper = runtime.Stepper(cells, machine, facts, body.reverse, stops)
        return described(stepper, node, storage_map, machine.thunks, machine)
