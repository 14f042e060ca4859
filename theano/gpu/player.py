"""Follows the plan of a function on a device, in Python, and records what that does."""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any, cast

from theano.gof.facts import EITHER, HOST
from theano.gof.failure import blame_node
from theano.gof.graph import Apply, Variable
from theano.gof.nativeop import NativeOp
from theano.gof.vm import Binding
from theano.gpu import maps
from theano.gpu.array import GpuArray
from theano.gpu.ops import GpuGraph, GpuKernel, KernelThunk
from theano.gpu.recording import Live, Recording, value_of
from theano.gpu.stepping import Stepping
from theano.gpu.type import GpuArrayType, GpuFromHost, HostFromGpu
from theano.scalar.weak import dtype_of
from theano.scan_module.stepping import Loop


def _touches_device(node: Apply) -> bool:
    return any(isinstance(var.type, GpuArrayType) for var in (*node.inputs, *node.outputs))


class Player:
    """One call, of which `recording` takes note."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.queue = recording, recording.queue

    def play(
        self, bound: Binding, inputs: Sequence[Any], wishes: Mapping[Variable, GpuArray] = {}
    ) -> list[Any]:
        """Return the outputs of a plan, which may be in the places that `wishes` offer.

        The work of its commits is left in the queue.
        """
        frame, plan = Frame(self, bound, wishes), bound.plan
        frame.values.update(zip(plan.fgraph.inputs, inputs))
        for position, step in enumerate(plan.steps):
            if position == plan.first_commit:
                self.queue.commits = []
            if not step.is_lazy:
                frame.take_step(position)
        return [*map(frame.get, plan.fgraph.outputs)]


class Frame:
    """The values of one run of the plan of `bound`."""

    def __init__(self, player: Player, bound: Binding, wishes: Mapping[Variable, GpuArray]) -> None:
        self.player, self.bound, self.wishes = player, bound, wishes
        self.recording, self.queue = player.recording, player.queue
        self.values: dict[Variable, Any] = {}
        self._taken: set[int] = set()

    def get(self, var: Variable) -> Any:
        """Return the value of `var`, which has been computed or is a constant."""
        return self.values[var] if var in self.values else self.bound.storage_map[var][0]

    def take_step(self, position: int) -> None:
        """Run a step, after the lazy ones that it needs."""
        step, queue = self.bound.plan.steps[position], self.queue
        node, side = cast("Apply", step.node), None
        if step.needs:
            branches = node.op.branch_inputs(node)
            holds = bool(branches and self.recording.known(self.get(node.inputs[0])))
            for lazy in step.needs[holds]:
                if lazy not in self._taken:
                    self._taken.add(lazy)
                    self.take_step(lazy)
            side = branches and branches[holds]
        inputs = [*map(self.get, side or node.inputs)]
        queue.node, queue.inputs = node, inputs
        try:
            if queue.commits is None:
                inputs = [
                    copy.copy(x) if v in step.states and isinstance(x, GpuArray) else x
                    for v, x in zip(side or node.inputs, inputs)
                ]
            results = (
                [*map(self._passed, side, node.outputs)]
                if side
                else self._run(position, node, inputs)
            )
        except Exception as error:
            if error is not queue.failure:
                blame_node(error, node, [value_of(self.get(var)) for var in node.inputs])
            raise
        self.values.update(zip(node.outputs, results))
        for var in step.frees:
            self.values.pop(var, None)
        if queue.commits is None:
            queue.relieve()

    def _is_only_read(self, var: Variable) -> bool:
        plan = self.bound.plan
        return plan.buffer(var) not in plan.written and var not in plan.returned_buffers()

    def _passed(self, source: Variable, target: Variable) -> Any:
        """Return the value of `source` for `target`, which is planned with its own memory."""
        if isinstance(x := self.get(source), GpuArray):
            return x if self._is_only_read(source) and self._is_only_read(target) else x.copy()
        return self.recording.derived(copy.deepcopy, x)

    def _run(self, position: int, node: Apply, inputs: list[Any]) -> Sequence[Any]:
        op, recording, thunk = node.op, self.recording, self.bound.thunks[position]
        if isinstance(op, GpuKernel):
            return self._launch(node, cast("Any", thunk).kernel, inputs)
        if op.reads_only_shape and (not isinstance(inputs[0], Live) or inputs[0].has_shape):
            return self._call(position, node, [*map(value_of, inputs)])
        if not _touches_device(node):
            return self._on_host(position, node, inputs)
        if isinstance(op, HostFromGpu) and inputs[0].context is self.queue.context:
            return [recording.download(inputs[0])]
        if isinstance(op, GpuFromHost) and op.context_name is None:
            return [self._uploaded(inputs[0], node.outputs[0])]
        if isinstance(op, Loop):
            return Stepping(self.player, cast("Any", thunk), inputs).run()
        if isinstance(op, GpuGraph) and not (op.is_loop and not recording.known(inputs[0])):
            return self.player.play(cast("Any", thunk).machine.bound, inputs)
        values = [*map(recording.known, inputs)]
        if type(op).__module__.startswith(("theano.gpu.", "theano.compile.copies")):
            return self._call(position, node, values)
        (context := self.queue.context).expose()
        with context.for_users():
            return context.thread.with_queue(None, lambda: self._call(position, node, values))

    def _call(self, position: int, node: Apply, values: Sequence[object]) -> list[Any]:
        """Run the node's own thunk."""
        inputs, outputs = (
            [self.bound.storage_map[v] for v in x] for x in (node.inputs, node.outputs)
        )
        former = [cell[0] for cell in inputs]
        try:
            for cell, value in zip(inputs, values):
                cell[0] = value
            self.bound.thunks[position]()
            return [cell[0] for cell in outputs]
        finally:
            for cell, value in [*zip(inputs, former), *((cell, None) for cell in outputs)]:
                cell[0] = value

    def _on_host(self, position: int, node: Apply, inputs: list[Any]) -> Sequence[Any]:
        op, values = node.op, [*map(value_of, inputs)]
        is_pure = isinstance(op, NativeOp) and not op.advances_state
        is_fixed = bool(inputs) and not any(isinstance(x, Live) for x in inputs)
        if getattr(op, "destroy_map", None) and not op.advances_state:
            self.queue.is_repeatable = False
        elif is_fixed and not op.draws_anew and (is_pure or op.do_constant_folding(node)):
            return self._call(position, node, values)
        cells = [[self.bound.storage_map[v] for v in side] for side in (node.inputs, node.outputs)]
        compute, thunk = (
            functools.partial(self._call, position, node, values),
            self.bound.thunks[position],
        )
        made = self.recording.run(compute, thunk, (cells[0], cells[1]), inputs, node, is_pure)
        if op.only_moves_axes and all(cast("Any", node.out).broadcastable) and not is_fixed:
            made[0].number = inputs[0]
        return made

    def _uploaded(self, x: Any, var: Variable) -> GpuArray:
        is_shared = self._is_only_read(var)
        if isinstance(x, Live):
            return self.recording.upload(x, dtype_of(var), is_shared)
        constant = GpuArray(x, dtype_of(var), self.queue.context)
        return constant if is_shared else constant.copy()

    def _launch(self, node: Apply, kernel: KernelThunk, inputs: list[Any]) -> list[GpuArray]:
        recording, values = self.recording, []
        for var, x, place in zip(node.inputs, inputs, kernel.places):
            if isinstance(x, Live) and place == EITHER and not x.has_value:
                x = recording.upload(x, dtype_of(var), True)
            values.append(recording.known(x) if place in (HOST, EITHER) else x)
        if kernel.is_foreign:
            self.queue.is_repeatable = False
        return kernel.compute(values, [self.wishes.get(var) for var in node.outputs])


def commit(player: Player) -> None:
    """Queue what the commits have left, with like kernels as one launch."""
    queue, jobs = player.queue, list[maps.Job]()
    entries, queue.commits = queue.commits or [], None
    for entry in [*entries, None]:
        if isinstance(entry, maps.Job):
            jobs.append(entry)
            continue
        for batch in maps.batches_of(queue.context, jobs, False):
            queue.node = cast("Apply | None", batch[0].node)
            maps.launch_batch(queue.context, batch, queue.status)
        if entry is not None:
            command, buffers, queue.node = cast("Any", entry)
            queue.add(command, buffers)
        jobs = []
