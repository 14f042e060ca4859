"""Which nodes run on every call, and which only when a condition selects their branch.

An op is conditional if it has ``branch_inputs(node)``, which returns the inputs that are needed
when its first input is zero, and those that are needed when it is not.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from theano.gof.graph import Apply, Symbolic, postorder

#: The branches that need a node, each a conditional node and 0 or 1.
Region = frozenset[tuple[Apply, int]]


def is_conditional(node: Apply) -> bool:
    """Tell whether `node` needs only some of its inputs."""
    return hasattr(node.op, "branch_inputs")


def certain_inputs(node: Apply) -> Sequence[Symbolic]:
    """Return the inputs that `node` always needs."""
    return node.inputs[:1] if is_conditional(node) else node.inputs


class Branches:
    """The lazy parts of the graph that computes `outputs` by the sorted nodes `order`.

    `needs` maps a conditional node to the lazy nodes to run, in order, for each of its branches.
    `regions` has an entry for each lazy node. Nodes of one region either all run, or none does.
    """

    def __init__(
        self, order: Sequence[Apply], outputs: Sequence[Symbolic], orderings: Any = None
    ) -> None:
        self.needs: dict[Apply, list[list[Apply]]] = {}
        self.regions: dict[Apply, Region] = {}
        conditionals = [node for node in order if is_conditional(node)]
        if not conditionals:
            return
        self._orderings = orderings or {}
        eager, position = self._required(outputs, set()), {node: k for k, node in enumerate(order)}
        triggers: dict[Apply, list[tuple[Apply, int]]] = {}
        for node in conditionals:
            sides = [self._required(inputs, eager) for inputs in node.op.branch_inputs(node)]
            self.needs[node] = [sorted(side, key=position.__getitem__) for side in sides]
            for side, members in enumerate(sides):
                for member in members:
                    triggers.setdefault(member, []).append((node, side))
        self.regions = {node: frozenset(found) for node, found in triggers.items()}

    def _required(self, variables: Sequence[Symbolic], done: set[Apply]) -> set[Apply]:
        def pending(nodes: Sequence[Apply | None]) -> list[Apply]:
            return [node for node in nodes if node is not None and node not in done]

        def parents(node: Apply) -> list[Apply]:
            return pending(
                [*(x.owner for x in certain_inputs(node)), *self._orderings.get(node, ())]
            )

        return set(postorder(pending([var.owner for var in variables]), parents))
