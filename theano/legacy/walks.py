"""Walks over graphs as Theano-PyMC spells them: they return iterators."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from theano.gof import graph
from theano.gof.graph import Variable
from theano.gradient.markers import NullType

Item = TypeVar("Item")
null_type = NullType()


def walk(
    nodes: Iterable[Item],
    expand: Callable[[Item], Iterable[Item] | None],
    bfs: bool = True,
    return_children: bool = False,
    hash_fn: Callable[[Item], object] = id,
) -> Iterator[Any]:
    """Yield what is reachable through `expand`, each paired with its expansion if asked."""
    pending, seen = deque(nodes), {}
    while pending:
        item = pending.popleft() if bfs else pending.pop()
        if hash_fn(item) not in seen:
            seen[hash_fn(item)], children = item, expand(item)
            yield (item, children) if return_children else item
            pending.extend(children or ())


def ancestors(
    graphs: Iterable[Variable], blockers: Iterable[Variable] | None = None
) -> Iterator[Variable]:
    """Yield the variables and all they are computed from, without looking past `blockers`."""
    return iter(graph.ancestors(graphs, blockers))


def graph_inputs(
    graphs: Iterable[Variable], blockers: Iterable[Variable] | None = None
) -> Iterator[Variable]:
    """Yield the ancestors that have no owner."""
    return iter(graph.inputs(graphs, blockers))


def _between(function: Callable[..., Any]) -> Callable[..., Iterator[object]]:
    return lambda ins, outs: iter(function(list(ins), list(outs)))


vars_between, orphans_between, applys_between = map(
    _between, (graph.variables, graph.orphans, graph.list_of_nodes)
)


def view_roots(r: Variable) -> list[Variable]:
    """Return the variables whose memory `r` is a view of, or `r` itself."""

    def viewed(var: Any) -> list[Variable]:
        positions = getattr(var.owner and var.owner.op, "view_map", {}).get(var.index, ())
        return [var.owner.inputs[k] for k in positions]

    return [var for var in walk([r], viewed) if not viewed(var)]
