"""Which variables share memory, and the order that makes overwriting it safe."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Constant, Variable, graph_of, nodes_in_order
from theano.gof.op import Op
from theano.gof.toolbox import AlreadyThere, Bookkeeper, InconsistencyError


def destroyed_positions(op: Op) -> list[int]:
    """Return the positions of the inputs that `op` overwrites."""
    return [i for positions in getattr(op, "destroy_map", {}).values() for i in positions]


def view_roots(
    nodes: Iterable[Apply], through_destroyers: bool = False
) -> dict[Variable, Variable]:
    """Map each view among the outputs of the sorted `nodes` to the variable that owns its memory.

    An output written over an input counts as new memory, unless `through_destroyers`.
    """
    roots: dict[Variable, Variable] = {}
    for node in nodes:
        links = getattr(node.op, "view_map", {})
        if through_destroyers:
            links = {**getattr(node.op, "destroy_map", {}), **links}
        for out, positions in links.items():
            if len(positions) != 1 and not through_destroyers:
                raise NotImplementedError(f"an output of {node.op} is a view of several inputs")
            source = node.inputs[positions[0]]
            roots[node.outputs[out]] = roots.get(source, source)
    return roots


def is_protected(var: Variable) -> bool:
    """Tell whether the memory of `var` may never be overwritten."""
    return isinstance(var, Constant) or var.tag.__dict__.get("indestructible", False)


def fast_inplace_check(inputs: Sequence[Variable]) -> list[Variable]:
    """Return those of `inputs`, variables of a FunctionGraph, that a rewrite might overwrite."""
    return [
        var
        for var in inputs
        if not is_protected(var)
        and var not in graph_of(var).outputs
        and not (hasattr(var.fgraph, "destroyers") and graph_of(var).destroyers(var))
    ]


def _tolerates(op: Op, destroyed: int, other: int, same: bool) -> bool:
    pairs = list(getattr(op, "destroyhandler_tolerate_aliased", ()))
    if same:
        pairs += getattr(op, "destroyhandler_tolerate_same", ())
    return any(tuple(pair) == (destroyed, other) for pair in pairs)


class DestroyHandler(Bookkeeper):
    """Refuses graphs that overwrite a value still needed, and orders readers before writers.

    A check walks the whole graph, but only if the graph has changed and overwrites something.
    """

    follows_copies = True
    provides = ("destroyers",)

    def __init__(self, do_imports_on_attach: bool = True, algo: str | None = None) -> None:
        self._writers: dict[Apply, None] = {}
        self._analysis: tuple[dict[Apply, list[Apply]], dict[Variable, Apply]] | None = None

    def on_attach(self, function_graph: FunctionGraph) -> None:
        if hasattr(function_graph, "destroy_handler"):
            raise AlreadyThere("DestroyHandler")
        super().on_attach(function_graph)
        function_graph.destroy_handler = self

    def on_detach(self, function_graph: FunctionGraph) -> None:
        super().on_detach(function_graph)
        del function_graph.destroy_handler

    def on_import(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        if getattr(node.op, "destroy_map", None):
            self._writers[node] = None
        self._analysis = None

    def on_prune(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        self._writers.pop(node, None)
        self._analysis = None

    def on_change_input(
        self,
        function_graph: FunctionGraph,
        node: Apply | Literal["output"],
        i: int,
        r: Variable,
        new_r: Variable,
        reason: object = None,
    ) -> None:
        self._analysis = None

    def validate(self, fgraph: FunctionGraph) -> None:
        """Raise InconsistencyError unless some order of the nodes is safe."""
        self._analyse(fgraph)

    def orderings(self, function_graph: FunctionGraph) -> dict[Apply, list[Apply]]:
        return self._analyse(function_graph)[0]

    def destroyers(self, fgraph: FunctionGraph, r: Variable) -> list[Apply]:
        """Return the node that overwrites the memory of `r`, if any, in a list."""
        writer = self._analyse(fgraph)[1].get(r)
        return [writer] if writer else []

    def _analyse(
        self, fgraph: FunctionGraph
    ) -> tuple[dict[Apply, list[Apply]], dict[Variable, Apply]]:
        if not self._writers:
            return {}, {}
        if self._analysis is None:
            roots = view_roots(_sorted(fgraph, {}))
            views: dict[Variable, list[Variable]] = {}
            for view, root in roots.items():
                views.setdefault(root, []).append(view)
            before: dict[Apply, list[Apply]] = {}
            writer_of: dict[Variable, Apply] = {}
            for node in self._writers:
                for position in destroyed_positions(node.op):
                    root = roots.get(node.inputs[position], node.inputs[position])
                    if is_protected(root):
                        raise InconsistencyError(f"{node} overwrites {root}, which is not mutable")
                    if root in writer_of:
                        raise InconsistencyError(f"{root} is overwritten twice")
                    aliases = [root, *views.get(root, ())]
                    writer_of.update(dict.fromkeys(aliases, node))
                    before.setdefault(node, []).extend(_readers(fgraph, node, position, aliases))
            _sorted(fgraph, before)
            self._analysis = before, writer_of
        return self._analysis


def _sorted(fgraph: FunctionGraph, orderings: dict[Apply, list[Apply]]) -> list[Apply]:
    try:
        return nodes_in_order((), fgraph.outputs, orderings)
    except ValueError:
        raise InconsistencyError("no order of the nodes reads each value while it exists") from None


def _readers(
    fgraph: FunctionGraph, writer: Apply, position: int, aliases: Sequence[Variable]
) -> list[Apply]:
    """Return the other nodes that read the memory which `writer` overwrites."""
    readers = []
    for alias in aliases:
        for client, i in fgraph.uses[alias]:
            if client == "output":
                raise InconsistencyError(f"{writer} overwrites {alias}, an output of the graph")
            if client is not writer:
                readers.append(client)
            elif i != position and not _tolerates(
                writer.op, position, i, alias is writer.inputs[position]
            ):
                raise InconsistencyError(f"{writer} overwrites memory that it also reads")
    return readers
