"""How much memory a graph holds at its peak, given the size of each variable."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from theano.gof.destroyhandler import view_roots
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Symbolic

# The search for the best order keeps about this many partial orders over all its steps.
_SEARCH_STATES = 20000


class Footprint:
    """The buffers that the nodes of `order` allocate. A view or an in-place result adds none."""

    def __init__(
        self, order: Sequence[Any], fgraph: FunctionGraph, sizes: Mapping[Symbolic, int]
    ) -> None:
        self.order, self.sizes = order, sizes
        roots = view_roots(order, through_destroyers=True)
        returned = {roots.get(var, var) for var in fgraph.outputs}
        self.made = {node: [x for x in node.outputs if x not in roots] for node in order}
        #: The buffers that each node touches and that may be freed, and who touches each of them.
        self.touched: dict[Apply, list[Symbolic]] = {}
        self.users: dict[Symbolic, set[Apply]] = {}
        for node in order:
            buffers = dict.fromkeys(roots.get(x, x) for x in (*node.inputs, *node.outputs))
            self.touched[node] = [x for x in buffers if x.owner and x not in returned]
            for buffer in self.touched[node]:
                self.users.setdefault(buffer, set()).add(node)
        extra = fgraph.orderings()
        self.before = {
            node: {*(x.owner for x in node.inputs if x.owner), *extra.get(node, ())}
            for node in order
        }

    def _bytes(self, variables: Sequence[Symbolic]) -> int:
        return sum(self.sizes.get(var, 0) for var in variables)

    def _step(self, node: Apply, done: Any, held: int) -> tuple[int, int]:
        """Return the bytes held while `node`, the latest of `done`, runs, and afterwards."""
        during = held + self._bytes(self.made[node])
        return during, during - self._bytes(
            [x for x in self.touched[node] if self.users[x] <= done]
        )

    def total(self) -> int:
        """Return the bytes held if nothing is freed."""
        return sum(map(self._bytes, self.made.values()))

    def peak(self) -> int:
        """Return the most bytes held if each buffer is freed after its last use."""
        done: set[Apply] = set()
        peak = held = 0
        for node in self.order:
            done.add(node)
            during, held = self._step(node, done, held)
            peak = max(peak, during)
        return peak

    def least_peak(self) -> tuple[int, bool]:
        """Return the lowest peak found among the valid orders, and whether all were considered."""
        width, is_exact = max(_SEARCH_STATES // max(len(self.order), 1), 1), True
        states: dict[frozenset[Apply], tuple[int, int]] = {frozenset(): (0, 0)}
        for _ in self.order:
            following: dict[frozenset[Apply], tuple[int, int]] = {}
            for done, (peak, held) in states.items():
                for node in self.order:
                    if node not in done and self.before[node] <= done:
                        after = done | {node}
                        during, left = self._step(node, after, held)
                        found = max(peak, during), left
                        following[after] = min(found, following.get(after, found))
            is_exact = is_exact and len(following) <= width
            states = dict(sorted(following.items(), key=lambda item: item[1])[:width])
        return min(self.peak(), *(peak for peak, _ in states.values())), is_exact
