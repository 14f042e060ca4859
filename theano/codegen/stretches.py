"""The second tier's schedule of a plan: a stretch of its steps, or all those of a loop, as one
function. ``native/vm/routine.h`` describes how that is called."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from theano import native
from theano.codegen import ir, printer
from theano.codegen.routine import (
    GIVE_UP,
    UNROLLED_ITEMS,
    Declined,
    Memory,
    Routine,
    Sample,
    View,
    dense_strides,
)
from theano.codegen.rows import DATA, STEP
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.kernels import NAME
from theano.gof.plan import Plan
from theano.scalar.weak import dtype_of

# A compiler's time grows faster than a function does; and local arrays are on the stack.
_MOST_STATEMENTS, _MOST_BYTES = 6000, 192 << 10
#: A routine costs about as much to call as one step does, so it must spare more than that.
_FEWEST_SPARED = 3
_COUNT, _STOPPED = ir.Var("count", ir.INDEX), ir.Var("stopped", "int*")
_PARAMETERS = DATA, STEP, _COUNT, _STOPPED, ir.Var("services", "Services*")

Samples = Mapping[Variable, Sample]


class Stepping(NamedTuple):
    """How a loop uses a plan: so many inputs are rows, and the next so many are carries.

    The outputs are the next carries, the emitted values and, if the loop `stops`, its condition.
    """

    rows: int
    carries: int
    stops: bool


class Stretch(NamedTuple):
    """The `source` that stands for `steps`, from the variables `inputs` to `outputs`.

    The steps `after` make views, and still run: so each result has the general path's layout.
    """

    steps: range
    source: str
    inputs: Sequence[Variable]
    outputs: Sequence[Variable]
    after: Sequence[int]
    work: int


@functools.cache
def _declarations() -> str:
    folder = Path(native.__file__).parent
    return "".join(
        (folder / name).read_text()
        for name in ("core/services.h", "core/fused.h", "linalg/small.h")
    )


def _is_written_in(var: Variable) -> bool:
    is_real = not dtype_of(var).startswith("complex")
    return isinstance(var, Constant) and is_real and 0 < np.size(var.data) <= UNROLLED_ITEMS


def _inputs_of(nodes: Sequence[Apply]) -> list[Variable]:
    inside = set(nodes)
    read = dict.fromkeys(x for node in nodes for x in node.inputs if x.owner not in inside)
    return [var for var in read if not _is_written_in(var)]


class _Function(Routine):
    """A routine whose operands are numbered as they are taken."""

    def __init__(self, samples: Samples) -> None:
        super().__init__(samples)
        self.add(ir.Let(ir.FAILED, 0))

    def operand(self, position: int, var: Variable, row: ir.Value = 0, dense: bool = False) -> View:
        """Return the memory of `var`, which moves on by its step for each `row`."""
        dtype, (shape, strides, _) = dtype_of(var), self.samples[var]
        address = ir.Address(ir.Item(DATA, position), row * ir.Item(STEP, position), f"{dtype}*")
        buffer = Memory(dtype, 0, self.let(address, "p"))
        return View(buffer, shape, dense_strides(shape) if dense else strides)

    def read(self, position: int, var: Variable, row: ir.Value = 0) -> None:
        """Take `var` from an operand. Few items are loaded at once, so no store can touch them."""
        self.values[var] = view = self.operand(position, var, row)
        for index in np.ndindex(view.shape) if view.size <= UNROLLED_ITEMS else ():
            view.buffer.held[view.at(index).offset] = self.load(view, index)  # type: ignore[index]

    def value(self, var: Variable) -> View:
        """Return the view of `var`, which has been read or computed, or is a small constant."""
        if var not in self.values and isinstance(var, Constant):
            self.values[var] = self.constant(np.asarray(var.data))
        return self.values[var]

    def write(self, nodes: Iterable[Apply]) -> None:
        """Compute `nodes`, and give up if any has failed."""
        for node in nodes:
            results = node.op.inline(node, self, *map(self.value, node.inputs))
            if results is None:
                raise Declined
            views = [results] if isinstance(results, View) else cast("list[View]", results)
            for var, view in zip(node.outputs, views, strict=True):
                if (view.dtype, view.shape) != (dtype_of(var), self.samples[var].shape):
                    raise TypeError(
                        f"the inline form of {node.op} does not give what its kernel does"
                    )
                self.values[var] = view
        self.require(ir.Binary("==", ir.FAILED, 0))

    def stretch(
        self,
        steps: range,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        after: Sequence[int],
    ) -> Stretch:
        """Return what has been written."""
        text = printer.source(self.functions(f"{NAME}run", _PARAMETERS, ir.INDEX))
        return Stretch(steps, _declarations() + text, inputs, outputs, after, self.work + self.size)


def _size_of(node: Apply, samples: Samples) -> tuple[int, int] | None:
    """Return the statements and the bytes of `node`, or None if it cannot be written."""
    if not all(var in samples for var in (*node.inputs, *node.outputs)):
        return None
    code, inputs = _Function(samples), _inputs_of([node])
    for position, var in enumerate(inputs):
        code.values[var] = code.operand(position, var)
    try:
        code.write([node])
    except Declined:
        return None
    return code.size - len(inputs), code.bytes


def runs(plan: Plan, samples: Samples, allowed: Sequence[bool]) -> Iterator[range]:
    """Yield the longest ranges of `allowed` steps that can be written, within the bounds."""
    start = statements = taken = 0
    for k, node in enumerate(plan.nodes):
        size = _size_of(node, samples) if allowed[k] else None
        statements, taken = statements + (size[0] if size else 0), taken + (size[1] if size else 0)
        if size is None or statements > _MOST_STATEMENTS or taken > _MOST_BYTES:
            yield range(start, k)
            start, (statements, taken) = k + (size is None), size or (0, 0)
    yield range(start, len(plan.nodes))


def shortcut(plan: Plan, samples: Samples, steps: range) -> Stretch | None:
    """Write the function that runs `steps` once, unless that would spare too few of them."""
    nodes, uses = plan.nodes[steps.start : steps.stop], plan.fgraph.uses
    written, after = set(nodes), list[int]()
    for k, node in zip(reversed(steps), reversed(nodes)):
        leaves = any(user not in written for var in node.outputs for user, _ in uses[var])
        if leaves and getattr(node.op, "view_map", None):
            written.remove(node)
            after.insert(0, k)
    if len(written) < _FEWEST_SPARED:
        return None
    made = [var for node in nodes if node in written for var in node.outputs]
    outputs = [var for var in made if any(user not in written for user, _ in uses[var])]
    code, inputs = _Function(samples), _inputs_of(nodes)
    for position, var in enumerate(inputs):
        code.read(position, var)
    code.write(nodes)
    for position, var in enumerate(outputs, len(inputs)):
        code.assign(code.operand(position, var, dense=True), code.values[var])
    for statement in ir.Return(1), ir.Jump(GIVE_UP, is_label=True), ir.Return(0):
        code.add(statement)
    return code.stretch(steps, inputs, outputs, after)


def whole_loop(plan: Plan, samples: Samples, stepping: Stepping) -> Stretch | None:
    """Write the function that takes many steps of a loop, if its carries keep their layouts."""
    fgraph, (rows, count, stops) = plan.fgraph, stepping
    given, results = fgraph.inputs, fgraph.outputs[: len(fgraph.outputs) - stops]
    inputs = [*given, *(x for x in _inputs_of(plan.nodes) if isinstance(x, Constant))]
    carries = dict(zip(given[rows : rows + count], results))
    if not all(var in samples for var in (*inputs, *fgraph.outputs)):
        return None
    for var in itertools.chain(*carries.items()):
        if samples[var].strides != dense_strides(samples[var].shape):
            return None
    if any(samples[var].shape != samples[after].shape for var, after in carries.items()):
        return None
    code = _Function(samples)
    homes = {var: code.operand(k, var) for k, var in enumerate(carries, rows)}
    states = {var: _variable(code, home) for var, home in homes.items()}
    for position, var in list(enumerate(inputs))[rows + count :]:
        code.read(position, var)
    done = code.let(0, "done")
    with code.repeated(_COUNT) as step:
        for position, var in enumerate(given[:rows]):
            code.read(position, var, step)
        code.values.update(states)
        code.write(plan.nodes)
        is_last = code.load(code.value(fgraph.outputs[-1])) if stops else 0
        for position, var in enumerate(results[count:], len(inputs)):
            code.assign(code.operand(position, var, step, dense=True), code.value(var))
        # One carry's next value may lie in another's memory.
        held = {state.buffer for state in states.values()}
        nexts = [code.copy(x) if x.buffer in held else x for x in map(code.value, carries.values())]
        for state, value in zip(states.values(), nexts):
            code.assign(state, value)
        code.set(done, step + 1)
        with code.when(is_last):
            code.set(ir.Item(_STOPPED), 1)
            code.add(ir.Jump(GIVE_UP))
    code.add(ir.Jump(GIVE_UP, is_label=True))
    for home, state in zip(homes.values(), states.values()):
        code.assign(home, state)
    code.add(ir.Return(done))
    return code.stretch(range(len(plan.nodes)), inputs, results[count:], ())


def _variable(code: Routine, start: View) -> View:
    """Return a copy of `start` that lasts from step to step, and that no node may overwrite."""
    state = code.new(start.dtype, start.shape)
    code.pointer(state)
    state.buffer.is_ours = False
    code.assign(state, start)
    return state
