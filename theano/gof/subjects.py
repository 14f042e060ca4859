"""What there is to show about a variable, a node, a FunctionGraph or a function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable, nodes_in_order
from theano.gof.hints import Cell
from theano.gof.utils import as_list


class Subject:
    """The graph of `outputs`. With a `fgraph`, its nodes have an `order`, and perhaps times."""

    def __init__(
        self, outputs: Sequence[Variable], fgraph: FunctionGraph | None = None, vm: Any = None
    ) -> None:
        self.outputs, self.fgraph = list(outputs), fgraph
        ran = vm.nodes if vm and None not in vm.nodes else fgraph.toposort() if fgraph else ()
        self.order: dict[Apply, int] = {node: position for position, node in enumerate(ran)}
        self.storage: Mapping[Variable, Cell] = vm.storage_map if vm else {}
        times = fgraph.profile.apply_time if fgraph and fgraph.profile else {}
        self.seconds: dict[Apply, float] = {node: times[node] for node in ran if node in times}
        self._total = sum(self.seconds.values())

    def nodes(self) -> list[Apply]:
        """Return the nodes, each after those it needs."""
        return list(self.order) or nodes_in_order((), self.outputs)

    def share(self, node: Apply) -> float:
        """Return the fraction of the measured time that `node` took."""
        return self.seconds.get(node, 0) / (self._total or 1)


def subjects_of(obj: object, caller: str) -> list[Subject]:
    """Return a subject for `obj`, or for each of its items."""
    found = []
    items: list[Any] = as_list(obj)
    for item in items:
        graph = getattr(getattr(item, "maker", None), "fgraph", item)
        if isinstance(graph, FunctionGraph):
            found.append(Subject(graph.outputs, graph, None if graph is item else item.fn))
        elif isinstance(item, (Variable, Apply)):
            found.append(Subject([item] if isinstance(item, Variable) else item.outputs))
        else:
            raise TypeError(f"{caller} cannot print a {type(item).__name__}")
    return found


def subject_of(obj: object, caller: str) -> Subject:
    """Return one subject for all of `obj`."""
    parts = subjects_of(obj, caller)
    return parts[0] if len(parts) == 1 else Subject([x for part in parts for x in part.outputs])


def inner_subject(node: Apply) -> Subject | None:
    """Return the graph that `node` holds, if any: as it runs, or else as it was written."""
    op: Any = node.op
    around = node.fgraph and node.fgraph.plan
    if plan := around and around.inner.get(node):
        return Subject(plan.fgraph.outputs, plan.fgraph)
    if hasattr(getattr(op, "body", None), "outputs"):
        return Subject(op.body.outputs())
    return Subject(op.outputs) if hasattr(op, "inner_graph") else None
