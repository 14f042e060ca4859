"""The base of ops that hold a graph of their own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from theano.compile.io import In, Out
from theano.compile.maker import FunctionMaker
from theano.compile.mode import FAST_COMPILE, Mode, ModeLike, get_mode
from theano.compile.profiling import ProfileStats
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, V, Variable, nodes_in_order
from theano.gof.hints import Cell, Thunk
from theano.gof.link import Linker
from theano.gof.op import CellMap, Op, R
from theano.gof.plan import inner_plan
from theano.gof.vm import VM, Action


class HasInnerGraph(Op[V, R]):
    """An op that runs a graph, compiled in `mode` or else in that of the function around it."""

    mode: ModeLike = None
    #: The ProfileStats of the graph, if it has its own.
    profile: ProfileStats | None = None

    def inner_graph(self, node: Apply[V], mode: Mode) -> tuple[Sequence[In], Sequence[Out]]:
        """Return the inputs and the outputs of the graph to compile."""
        raise NotImplementedError

    def compile_inner(self, node: Apply[V]) -> FunctionGraph:
        mode = get_mode(self.mode or getattr(node.fgraph, "mode", None) or FAST_COMPILE)
        inputs, outputs = self.inner_graph(node, mode)
        around = getattr(node.fgraph, "profile", None)
        profile = self.profile or (around.inside(node) if around else False)
        return FunctionMaker(
            inputs, list(outputs), mode, True, "ignore", profile=profile, is_inner=True
        ).fgraph

    def inner_machine(self, node: Apply[V], inputs: Sequence[Cell], outputs: Sequence[Cell]) -> VM:
        """Return the machine that runs the graph on these cells."""
        plan = inner_plan(node)
        linker: Linker = plan.fgraph.mode.linker
        return linker.accept(plan.fgraph).make_thunk(inputs, outputs, plan)[0]

    def inner_thunk(self, node: Apply[V], storage_map: CellMap) -> VM:
        """Return the machine that runs the graph directly on the cells of `node`."""
        inputs, outputs = ([storage_map[v] for v in side] for side in (node.inputs, node.outputs))
        return self.inner_machine(node, inputs, outputs)

    def do_constant_folding(self, node: Apply[V]) -> bool:
        # Folding runs in Python, which a long loop would make far slower than running it in C.
        return False

    def L_op(self, inputs: list[V], outputs: list[V], output_grads: list[V]) -> Sequence[Variable]:
        return self.L_op_for(list(range(len(inputs))), inputs, outputs, output_grads)

    def grad(self, inputs: list[V], output_grads: list[V]) -> Sequence[Variable]:
        return self.L_op(inputs, self.make_node(*inputs).outputs, output_grads)

    def L_op_for(
        self,
        wanted: list[int],
        inputs: list[V],
        outputs: list[V],
        output_grads: list[V],
    ) -> Sequence[Variable]:
        """The same as `L_op`, but only the gradients at the positions `wanted` must be right."""
        raise NotImplementedError


def forget_test_values(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
    """Remove the test values of an inner graph, which hold for one use of it at best."""
    for var in [
        *inputs,
        *(out for node in nodes_in_order(inputs, outputs) for out in node.outputs),
    ]:
        vars(var.tag).pop("test_value", None)


def note_sources(inner: Sequence[Variable], outer: Sequence[Variable]) -> None:
    """Before a graph is differentiated, tell the types that ask what its inputs stand for."""
    for var, source in zip(inner, outer):
        if hasattr(var.type, "note_source"):
            var.type.note_source(var, source)


def described(
    thunk: Any,
    node: Apply[V],
    storage_map: CellMap,
    parts: Sequence[Action | None],
    machine: VM | None = None,
) -> Thunk:
    """Give `thunk` the attributes that every thunk has. `parts` do its work; None is Python.

    `machine` is the VM of the graph that it holds.
    """
    thunk.inputs, thunk.outputs = (
        [storage_map[v] for v in side] for side in (node.inputs, node.outputs)
    )
    thunk.lazy, thunk.parts = False, parts
    if machine is not None and machine is not thunk:
        thunk.machine = machine
    return cast("Thunk", thunk)
