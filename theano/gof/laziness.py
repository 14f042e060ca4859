"""Which nodes run on every call, and which only when a condition selects their branch."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from theano.gof.graph import Apply, Orderings, Variable, postorder

#: The branches that need a node, each a conditional node and 0 or 1.
Region = frozenset[tuple[Apply, int]]
_MOST_TRIGGERS = 8


def is_conditional(node: Apply) -> bool:
    """Tell whether `node` needs only some of its inputs."""
    return node.op.branch_inputs(node) is not None


def certain_inputs(node: Apply) -> Sequence[Variable]:
    """Return the inputs that `node` always needs."""
    return node.inputs[:1] if is_conditional(node) else node.inputs


class Branches:
    """The lazy parts of the graph that computes `outputs` by the sorted nodes `order`.

    `needs` maps a conditional node to the lazy nodes to run, in order, for each of its branches.
    `regions` has an entry for each lazy node. Nodes of one region either all run, or none does.

    A lazy node that many branches need demands its own inputs, as if it had two equal branches.
    Otherwise each of those branches would list all that it is computed from.
    """

    def __init__(
        self,
        order: Sequence[Apply],
        outputs: Sequence[Variable],
        orderings: Orderings | None = None,
    ) -> None:
        self.needs: dict[Apply, list[list[Apply]]] = {
            node: [[], []] for node in order if is_conditional(node)
        }
        self.regions: dict[Apply, Region] = {}
        if not self.needs:
            return

        def parents(node: Apply) -> list[Apply]:
            return [*_owners(certain_inputs(node)), *(orderings or {}).get(node, ())]

        eager = set(postorder(_owners(outputs), parents))
        triggers: dict[Apply, set[tuple[Apply, int]]] = {}

        def demand(nodes: Sequence[Apply], by: Iterable[tuple[Apply, int]]) -> None:
            for node in nodes:
                if node not in eager:
                    triggers.setdefault(node, set()).update(by)

        for node in reversed(order):
            for side, inputs in enumerate(node.op.branch_inputs(node) or ()):
                demand(_owners(inputs), [(node, side)])
            if node in triggers:
                region = self.regions[node] = frozenset(triggers.pop(node))
                if len(region) > _MOST_TRIGGERS and not is_conditional(node):
                    self.needs[node] = [[]] * 2  # one list, for both sides
                    region = frozenset([(node, 0)])
                demand(parents(node), region)
        for node in order:
            for trigger, side in self.regions.get(node, ()):
                self.needs[trigger][side].append(node)


def _owners(variables: Sequence[Variable]) -> list[Apply]:
    return [var.owner for var in variables if var.owner is not None]
