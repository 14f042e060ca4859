"""The rows of conditions, loops and ops that hold a graph."""

from __future__ import annotations

from theano.compile.builders import OpFromGraph
from theano.gof.graph import Apply, Variable
from theano.ifelse import IfElse
from theano.interop.onnx import moves
from theano.interop.onnx.net import Value, choose, const, loop
from theano.interop.onnx.table import row
from theano.interop.onnx.walk import MODE, inlined, values_of
from theano.scan_module.body import steady_shapes
from theano.scan_module.op import Scan
from theano.scan_module.sequences import FirstRows


@row(IfElse)
def _ifelse(node: Apply[Variable, IfElse], condition: Value) -> list[Value]:
    otherwise, then = node.op.branch_inputs(node)
    return choose(condition.astype("bool"), lambda: values_of(then), lambda: values_of(otherwise))


@row(OpFromGraph)
def _inner_graph(node: Apply[Variable, OpFromGraph], *given: Value) -> list[Value]:
    inputs, outputs = node.op.inner_graph(node, MODE)
    return inlined([x.variable for x in inputs], [x.variable for x in outputs], given)


@row(FirstRows)
def _first_rows(node: Apply, x: Value, n: Value) -> Value:
    """If there are too few, the loop fails when it reads past them."""
    return moves.cut(x, 0, 0, n)


@row(Scan)
def _scan(node: Apply[Variable, Scan], *inputs: Value) -> list[Value]:
    body = node.op.body.bound(node.inputs)
    given, carried = body.arguments(inputs), len(body.carries)
    count = moves.checked(given.n_steps, given.n_steps >= 0)

    def step(number: Value, taken: Value, *states: Value) -> tuple[Value | None, list[Value]]:
        at = count - 1 - number if body.reverse else number
        rows = [moves.take(sequence, at) for sequence in given.sequences]
        results = inlined(body.inputs(), body.outputs(), [*rows, *states, *given.invariants])
        goes_on = None if body.stop is None else ~moves.reshape(results.pop(), []).astype("bool")
        stacked = [x for x, last in zip(results[carried:], lasts) if last is None]
        return goes_on, [taken + 1, *results[:carried], *stacked]

    # A stack of which only the last row is kept is often a last state, and takes no memory.
    nexts = {carry.next: k for k, carry in enumerate(body.carries)}
    lasts = [nexts.get(emit.value) if emit.kept == 1 else None for emit in body.emits]
    taken, *results = loop(count, [const(0), *given.initials], step)
    finals, stacked, stacks = results[:carried], iter(results[carried:]), []
    shapes = steady_shapes(body, body.arguments(node.inputs), [e.value for e in body.emits])
    for emit, last, shape in zip(body.emits, lasts, shapes):
        if last is not None:
            stacks.append(moves.cut(moves.unsqueeze(finals[last], [0]), 0, 0, taken))
            continue
        stack = next(stacked)
        if shape is not None:  # after no steps, the runtime has not seen the shape of a row
            stack = moves.reshape(stack, [taken, *values_of(shape)])
        stack = moves.flip(stack, [0] * body.reverse)
        stacks.append(moves.cut(stack, 0, -emit.kept) if emit.kept else stack)
    return [taken, *finals, *stacks]
