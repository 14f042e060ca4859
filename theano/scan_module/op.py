"""Scan: a loop, as it stands in a graph."""

from __future__ import annotations

import copy
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from theano.compile.constants import without_idle_tangents
from theano.compile.draws import draws_anew, replaying
from theano.compile.function import function
from theano.compile.function_module import Function
from theano.compile.inner import HasInnerGraph, described
from theano.compile.io import In, Out
from theano.compile.mode import Mode, ModeLike
from theano.compile.profiling import ProfileStats
from theano.configparser import change_flags
from theano.gof.facts import EITHER, HOST, DeviceCall
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Thunk
from theano.gof.op import CellMap, with_test_values
from theano.gof.vm import Action, either
from theano.scan_module import derivatives
from theano.scan_module.body import Body, Iteration, reach, stack_type
from theano.scan_module.loop_batching import batched_loop
from theano.scan_module.lowering import lowered
from theano.tensor.rewrites.shapes import ShapeFeature


class Scan(Iteration, HasInnerGraph):
    """Repeats `body` for any number of steps.

    The gradient goes back `truncate_gradient` steps, or through all if that is -1. The work that
    is moved out of the loop stays inside this op, so that none of it is done for zero steps.
    """

    __props__ = ("body", "truncate_gradient")
    may_draw = True

    def __init__(
        self,
        body: Body,
        truncate_gradient: int = -1,
        name: str | None = None,
        mode: ModeLike = None,
        profile: ProfileStats | None = None,
    ) -> None:
        super().__init__(body)
        self.truncate_gradient, self.name, self.mode = truncate_gradient, name, mode
        self.profile = profile

    def with_body(self, body: Body) -> Scan:
        """Return an op with these options and another body."""
        return Scan(body, self.truncate_gradient, self.name, self.mode, self.profile)

    def bound(self, inputs: Sequence[Variable], varied: Iterable[int] = ()) -> Scan:
        """Return the op to use for `inputs`, whose positions `varied` are differentiated for."""
        body = self.body.bound(inputs, varied)
        return self if body is self.body else self.with_body(body)

    def twin_key(self, node: Apply) -> Hashable:
        """Return what is equal for the loops that differ only in what they stack."""
        return self.body._replace(emits=()), self.truncate_gradient, *node.inputs

    def merged(self, twins: Sequence[Apply[Variable, Scan]]) -> dict[Variable, Variable]:
        """Return, for each output of `twins`, the same from one loop that stacks all they do."""
        emits = {(e.value, e.kept): e for twin in twins for e in twin.op.body.emits}
        body = self.body._replace(emits=tuple(emits.values()))
        results = self.with_body(body).run(body.arguments(twins[0].inputs))
        stacks = dict(zip(emits, results.stacks))
        found: dict[Variable, Variable] = {}
        for twin in twins:
            own = [stacks[e.value, e.kept] for e in twin.op.body.emits]
            plain = [results.steps, *results.finals, *own]
            found.update(zip(twin.outputs, plain + twin.op.histories(twin.inputs, plain)))
        return found

    def copied_inputs(self, node: Apply, index: int) -> dict[int, Variable]:
        """A stack is a copy of what the steps emit."""
        k = index - 1 - len(self.body.carries)
        return {k: self.body.emits[k].value} if k >= 0 else {}

    def with_copied(self, node: Apply, index: int, inputs: Mapping[int, Variable]) -> Variable:
        ((k, value),) = inputs.items()
        body = self.body._replace(emits=(self.body.emits[k]._replace(value=value),))
        with replaying():
            return self.with_body(body).run(body.arguments(node.inputs)).stacks[0]

    def next_state(self, node: Apply, position: int) -> Variable | None:
        """Return the last value of the input at `position`, if the loop updates that."""
        carries, k = self.body.carries, position - 1 - len(self.body.rows)
        is_updated = 0 <= k < len(carries) and carries[k].label is None
        return self.body.results(node.outputs).finals[k] if is_updated else None

    @property
    def draws_anew(self) -> bool:
        """Whether the step holds a draw without a state."""
        return draws_anew(self.body.outputs())

    def inner_graph(self, node: Apply, mode: Mode) -> tuple[Sequence[In], Sequence[Out]]:
        inputs = [var.type(var.name) for var in node.inputs]
        given = self.body.arguments(inputs)
        outer = zip(self.body.invariants, self.body.arguments(node.inputs).invariants)
        body = self.body.bound(node.inputs).substituted(
            {inner: var.clone() for inner, var in outer if isinstance(var, Constant)}
        )
        with change_flags(compute_test_value="off", warn_float64="ignore"):
            results = lowered(body, given, mode)
        for new, old in zip(results.flat(), node.outputs):
            new.tag.trace = vars(new.tag).get("trace") or vars(old.tag).get("trace")
        return [In(var, autoname=False) for var in inputs], [Out(var) for var in results.flat()]

    def batching_rule(
        self, node: Apply, inputs: Sequence[Variable], stacked: Sequence[bool]
    ) -> list[Variable] | None:
        body = self.body.bound(node.inputs)
        return batched_loop(body, inputs, stacked, lambda new, x: self.with_body(new).run(x))

    def device_call(self, node: Apply) -> DeviceCall | None:
        return DeviceCall("scan", [HOST, EITHER])

    def make_thunk(
        self,
        node: Apply,
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        machine = self.inner_thunk(node, storage_map)
        thunk = either(
            storage_map[node.inputs[0]], [self.without_steps(node, storage_map)], [machine]
        )
        return described(thunk, node, storage_map, machine.thunks, machine)

    def without_steps(self, node: Apply, storage_map: CellMap) -> Action:
        """Return the thunk for zero steps."""
        return NoSteps(self, node, storage_map)

    def histories(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
        """Return the outputs that a subclass has beyond these `outputs`."""
        return []

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """An initial state also reaches its final one directly, if there is no step."""
        body = self.body
        count = len(body.carries) + len(body.emits)
        rows = [[False, *row[:count]] for row in reach(body)]
        for k in range(len(body.carries)):
            rows[len(body.rows) + k][1 + k] = True
        return [[False] * len(node.outputs), *rows]

    def L_op_for(
        self,
        wanted: list[int],
        inputs: list[Variable],
        outputs: list[Variable],
        output_grads: list[Variable],
    ) -> list[Variable]:
        with replaying(), change_flags(compute_test_value="off"):
            found = derivatives.gradients(self.bound(inputs, wanted), wanted, inputs, output_grads)
        return with_test_values(found)

    def R_op(
        self, inputs: list[Variable], eval_points: list[Variable | None]
    ) -> list[Variable | None]:
        eval_points = without_idle_tangents(inputs, eval_points)
        varied = [k for k, point in enumerate(eval_points) if point is not None]
        with replaying(), change_flags(compute_test_value="off"):
            found = derivatives.tangents(self.bound(inputs, varied), inputs, eval_points)
        return with_test_values(found)

    def __str__(self) -> str:
        return f"{'for' if self.body.stop is None else 'do_while'}{{{self.name or 'scan_fn'}}}"


class NoSteps:
    """The thunk for zero steps: stacks without rows, but with the shape that rows would have."""

    def __init__(self, op: Scan, node: Apply, storage_map: CellMap) -> None:
        self.op, self.types = op, [var.type for var in node.inputs]
        self.inputs, self.outputs = (
            [storage_map[v] for v in side] for side in (node.inputs, node.outputs)
        )
        self.lengths: Function | None = None

    def _compile(self) -> Function:
        inputs = [kind() for kind in self.types]
        feature = ShapeFeature()
        lengths: dict[tuple[int, int], Any] = {}
        body = self.op.body
        op = self.op.with_body(body._replace(emits=tuple(e._replace(kept=0) for e in body.emits)))
        shapes = body.results(op.infer_shape(op.make_node(*inputs), [feature[x] for x in inputs]))
        for k, shape in enumerate(shapes.stacks):
            lengths.update({(k, axis): n for axis, n in enumerate(shape or ()) if axis})
        return function(inputs, lengths, Mode("py", None), on_unused_input="ignore")

    def __call__(self) -> None:
        body, values = self.op.body, [cell[0] for cell in self.inputs]
        if self.lengths is None:
            with change_flags(compute_test_value="off"):
                self.lengths = self._compile()
        known, results = self.lengths(*values), body.results(self.outputs)
        results.steps[0] = np.array(0, "int64")
        for cell, initial in zip(results.finals, body.arguments(values).initials):
            cell[0] = copy.deepcopy(initial)
        for k, (cell, emit) in enumerate(zip(results.stacks, body.emits)):
            kind = stack_type(emit.value)
            shape = [
                known.get((k, axis), int(flag)) for axis, flag in enumerate(kind.broadcastable)
            ]
            cell[0] = np.zeros(shape, kind.dtype)
