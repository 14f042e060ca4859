"""Orders for the nodes of a graph, from comparisons that the user supplies."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any, TypeAlias

from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable, is_in_ancestors, nodes_in_order
from theano.gof.hints import Generic, TypeVar

T = TypeVar("T")
#: Negative if its first argument should come first, positive if last, and zero if it has no view.
Comparison: TypeAlias = Callable[[T, T], float]


def key_to_cmp(key: Callable[[T], Any]) -> Comparison[T]:
    """Return the comparison that puts the smaller `key` first."""
    return lambda a, b: (key(a) > key(b)) - (key(a) < key(b))


def make_dependence_cmp() -> Comparison[Apply]:
    """Return the comparison that puts a node after those it is computed from."""
    return lambda a, b: is_in_ancestors(a, b) - is_in_ancestors(b, a)


class _PartialOrder(Generic[T]):
    """For each of some items, a bit for each item that must come later."""

    def __init__(self, items: Iterable[T]) -> None:
        self.items = list(items)
        self.later = [0] * len(self.items)

    def prefer(self, first: int, second: int) -> None:
        """Put one position before another, unless their order is settled."""
        later = self.later
        if not (later[second] >> first & 1 or later[first] >> second & 1):
            added = later[second] | 1 << second
            for k, bits in enumerate(later):
                if k == first or bits >> first & 1:
                    later[k] |= added

    def sorted(self, cmps: Iterable[Comparison[T]]) -> list[T]:
        items, positions = self.items, range(len(self.items))
        for compare in cmps:
            for i, j in combinations(positions, 2):
                if sign := compare(items[i], items[j]):
                    self.prefer(*((i, j) if sign < 0 else (j, i)))
        waiting = [sum(bits >> k & 1 for bits in self.later) for k in positions]
        ready, order = [k for k in positions if not waiting[k]], []
        while ready:
            order.append(heapq.heappop(ready))
            for k in (k for k in positions if self.later[order[-1]] >> k & 1):
                waiting[k] -= 1
                if not waiting[k]:
                    heapq.heappush(ready, k)
        return [items[k] for k in order]


def posort(l: Iterable[T], *cmps: Comparison[T]) -> list[T]:
    """Sort by several comparisons. Each is heeded where it contradicts no earlier one."""
    return _PartialOrder(l).sorted(cmps)


def sort_apply_nodes(
    inputs: Sequence[Variable], outputs: Sequence[Variable], cmps: Iterable[Comparison[Apply]]
) -> list[Apply]:
    """Return the nodes between `inputs` and `outputs`, by `posort`."""
    return posort(nodes_in_order(inputs, outputs), *cmps)


def sort_schedule_fn(*cmps: Comparison[Apply]) -> Callable[[FunctionGraph], list[Apply]]:
    """Return a linker's ``schedule`` that follows `cmps` as far as the graph allows."""

    def schedule(fgraph: FunctionGraph) -> list[Apply]:
        order, orderings = _PartialOrder(fgraph.toposort()), fgraph.orderings()
        place = {node: k for k, node in enumerate(order.items)}
        for node, k in place.items():
            for earlier in [*(x.owner for x in node.inputs if x.owner), *orderings.get(node, ())]:
                order.prefer(place[earlier], k)
        return order.sorted(cmps)

    return schedule
