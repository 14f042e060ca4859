"""How much memory a graph holds at its peak, given the size of each variable."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Set

from theano.gof.graph import Apply, Variable
from theano.gof.plan import Plan

# The search for the best order keeps about this many partial orders over all its steps.
_SEARCH_STATES = 20000


class Footprint:
    """The buffers that the steps of `plan` allocate. A view or an in-place result adds none."""

    def __init__(self, plan: Plan, sizes: Mapping[Variable, int]) -> None:
        order, returned = plan.nodes, plan.returned_buffers()
        self.order, self.sizes, self.lifetimes = order, sizes, plan.lifetimes()
        self.made = {node: [x for x in node.outputs if x in self.lifetimes] for node in order}
        #: The buffers that each node touches and that may be freed, and who touches each of them.
        self.touched: dict[Apply, list[Variable]] = {}
        self.users: dict[Variable, set[Apply]] = {}
        for node in order:
            buffers = dict.fromkeys(map(plan.buffer, (*node.inputs, *node.outputs)))
            self.touched[node] = [x for x in buffers if x.owner and x not in returned]
            for buffer in self.touched[node]:
                self.users.setdefault(buffer, set()).add(node)
        extra = plan.fgraph.orderings()
        self.before = {
            node: {*(x.owner for x in node.inputs if x.owner), *extra.get(node, ())}
            for node in order
        }

    def _bytes(self, variables: Iterable[Variable]) -> int:
        return sum(self.sizes.get(var, 0) for var in variables)

    def _step(self, node: Apply, done: Set[Apply], held: int) -> tuple[int, int]:
        """Return the bytes held while `node`, the latest of `done`, runs, and afterwards."""
        during = held + self._bytes(self.made[node])
        return during, during - self._bytes(
            [x for x in self.touched[node] if self.users[x] <= done]
        )

    def total(self) -> int:
        """Return the bytes held if nothing is freed."""
        return self._bytes(self.lifetimes)

    def peak(self) -> int:
        """Return the most bytes held if each buffer is freed after its last use."""
        changes = [0] * (len(self.order) + 1)
        for buffer, steps in self.lifetimes.items():
            changes[steps.start] += self.sizes.get(buffer, 0)
            changes[steps.stop] -= self.sizes.get(buffer, 0)
        return max(itertools.accumulate(changes))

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
