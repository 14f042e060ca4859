"""The rows of Scan and of ScalarLoop, which both become our Scan."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from pytensor.graph import basic as theirs

from theano.compile.sharedvalue import SharedVariable
from theano.gof.graph import Variable, ancestors
from theano.interop.pytensor.elementwise import spread
from theano.interop.pytensor.table import row, translated
from theano.interop.pytensor.types import in_dtype
from theano.scalar.operators import ops
from theano.scan_module.body import Arguments, Body, Carry, Emit, Results, conformed_to, row_of
from theano.scan_module.op import Scan
from theano.tensor.axes import shape_padleft
from theano.tensor.creation import alloc
from theano.tensor.joining import concatenate
from theano.tensor.rewrites.shapes import ShapeFeature
from theano.tensor.shape import shape_i
from theano.tensor.static import uniform_value
from theano.tensor.var import Tensor, constant

_STATE, _OUTPUT = "a state of the loop", "an output of the loop"


class _Loop:
    """A loop of `n_steps` that is being put together."""

    def __init__(self, n_steps: Tensor) -> None:
        self.given: Arguments = Arguments(n_steps, [], [], [])
        self.rows: list[Variable] = []
        self.states: list[Variable] = []
        self.invariants: list[Variable] = []

    def row(self, sequence: Tensor) -> Tensor:
        """Return the step's row of `sequence`."""
        self.given.sequences.append(sequence[: self.given.n_steps])
        self.rows.append(var := row_of(sequence))
        return var

    def state(self, initial: Any) -> Any:
        """Return the step's value of a new state."""
        self.given.initials.append(initial)
        self.states.append(var := initial.type.make_variable())
        return var

    def invariant(self, value: Any) -> Any:
        """Return what stands for `value` in the step."""
        self.given.invariants.append(value)
        self.invariants.append(var := value.type.make_variable())
        return var

    def run(
        self,
        nexts: Sequence[Variable],
        emitted: Sequence[Variable],
        stop: Variable | None,
        free: int = 0,
    ) -> Results[Any]:
        """Apply the loop. The last `free` states may change their shapes."""
        carries = [
            Carry(var, conformed_to(var.type, after), _STATE if k < len(nexts) - free else None)
            for k, (var, after) in enumerate(zip(self.states, nexts, strict=True))
        ]
        emits = tuple(Emit(value, _OUTPUT) for value in emitted)
        body = Body(tuple(self.rows), tuple(carries), (), emits, stop)
        shared = [x for x in ancestors(body.outputs()) if isinstance(x, SharedVariable)]
        if shared:
            body = body.substituted({x: self.invariant(x) for x in shared})
        return Scan(body._replace(invariants=tuple(self.invariants))).run(self.given)


def _taken(values: Iterator[Any], count: int) -> list[Any]:
    return list(itertools.islice(values, count))


def _known(length: Tensor) -> int | None:
    value = uniform_value(length)
    return None if value is None else int(value)


def _fitted(history: Tensor, length: Tensor, planned: Tensor) -> Tensor:
    """Return `history` as a buffer of `length` rows holds it, if it would have `planned` rows.

    A shorter buffer keeps the last rows, and a longer one ends in zeros.
    """
    if (count := _known(length)) is not None and count == _known(planned):
        return history
    rest = [shape_i(history, axis) for axis in range(1, history.ndim)]
    zeros = alloc(constant(0, dtype=history.dtype), ops.maximum(length - planned, 0), *rest)
    return concatenate([history[ops.maximum(shape_i(history, 0) - length, 0) :], zeros])


@row("Scan")
def _scan(node: theirs.Apply, n_steps: Tensor, *inputs: Any) -> list[Variable] | None:
    """PyTensor keeps each state in a buffer, whose rows a step reads and writes at its *taps*.

    Here the rows between the first tap and the last are states, which move down by one each step.
    """
    op, info, outer = node.op, node.op.info, iter(inputs)
    loop, shapes = _Loop(n_steps := in_dtype(n_steps, "int64")), ShapeFeature()
    inner: list[Variable] = [loop.row(x) for x in _taken(outer, info.n_seqs)]

    # A gradient's buffers hold values all along, to which the steps add.
    passages = []
    for reads, writes in zip(info.mit_mot_in_slices, info.mit_mot_out_slices):
        buffer, first = next(outer), min(reads)
        if min(writes) < first:
            return None
        depth = max(*reads, *writes) - first
        window = [*(loop.state(buffer[k]) for k in range(depth)), loop.row(buffer[depth:])]
        inner += [window[tap - first] for tap in reads]
        passages.append((buffer, window, [tap - first for tap in writes]))
    histories = []
    for taps in (*info.mit_sot_in_slices, *info.sit_sot_in_slices):
        buffer = next(outer)
        window = [loop.state(buffer[k]) for k in range(-min(taps))]
        inner += [window[tap] for tap in taps]
        histories.append((buffer, window))
    untraced = [loop.state(x) for x in _taken(outer, info.n_untraced_sit_sot)]
    counts = _taken(outer, info.n_nit_sot)
    inner += [*untraced, *map(loop.invariant, outer)]

    step = iter(translated(op.inner_inputs, op.inner_outputs, inner))
    nexts, emitted = [], []
    for _, window, places in passages:
        written = dict(enumerate(window)) | {k: next(step) for k in places}
        leaving, *staying = (conformed_to(window[0].type, x) for x in written.values())
        nexts += staying
        emitted.append(leaving)
    for _, window in histories:
        newest = conformed_to(window[0].type, next(step))
        nexts += [*window[1:], newest]
        emitted.append(newest)
    emitted += _taken(step, info.n_nit_sot)
    nexts += _taken(step, len(untraced))
    results = loop.run(nexts, emitted, next(step, None), len(untraced))

    finals, stacks, outputs = iter(results.finals), iter(results.stacks), []
    for buffer, window, _ in passages:
        last = [shape_padleft(x) for x in _taken(finals, len(window) - 1)]
        outputs.append(concatenate([next(stacks), *last, buffer[results.steps + len(last) :]]))
    for buffer, window in histories:
        depth = len(_taken(finals, len(window)))
        history = concatenate([buffer[:depth], next(stacks)])
        outputs.append(_fitted(history, shapes[buffer][0], n_steps + depth))
    outputs += [_fitted(stack, count, n_steps) for stack, count in zip(stacks, counts)]
    return [*outputs, *finals]


@row("scalar.ScalarLoop")
def _scalar_loop(node: theirs.Apply, limits: Tensor, *inputs: Tensor) -> list[Tensor]:
    """All items take their steps together, and one that is done keeps its states."""
    op, everything = node.op, [limits, *inputs]
    count, limits = len(op.outputs) - op.is_while, in_dtype(limits, "int64")
    loop = _Loop(concatenate([limits.flatten(), constant([0], dtype="int64")]).max())
    states = [loop.state(spread(x, everything)) for x in inputs[:count]]
    left = loop.state(spread(limits, everything))
    done = loop.state(spread(ops.le(limits, 0), everything))
    updates = translated(op.inputs, op.outputs, [*states, *map(loop.invariant, inputs[count:])])
    is_active = ops.gt(left, 0) & ~done
    nexts = [ops.switch(is_active, new, old) for new, old in zip(updates, states)]
    is_done = ops.switch(is_active, in_dtype(updates[-1], "bool"), done) if op.is_while else done
    stop = (is_done | ops.le(left, 1)).all()
    *finals, _, was_done = loop.run([*nexts, left - 1, is_done], [], stop).finals
    return [*finals, was_done] if op.is_while else finals
