"""Decides how a call stays all or nothing, although it overwrites shared variables in place.

A node that does so is a *commit*. Commits run last, and none starts until all have been checked
and have their memory. The rewrite that makes nodes work in place and the plan both ask here.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from theano.gof.destroyhandler import destroyed_positions, view_roots
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable


def _overwrites(node: Apply) -> Sequence[tuple[int, int]]:
    """Return the ``(output, input)`` positions that share memory, or could be made to."""
    written = getattr(node.op, "destroy_map", None)
    return [(out, of[0]) for out, of in written.items()] if written else node.op.inplace_pairs(node)


class Ending:
    """The nodes that can run last, among those of `fgraph` in their `order`.

    A commit is checked before any has run, so it may rely on another's result for its shape alone.
    That is so where it only overwrites it.
    """

    def __init__(self, fgraph: FunctionGraph, order: Sequence[Apply]) -> None:
        self.fgraph, self.order = fgraph, order
        self.states = {fgraph.inputs[position] for position in fgraph.update_mapping.values()}
        #: For each node that can run last, those that must follow it.
        self.followers: dict[Apply, list[Apply]] = {}
        #: For each result of such a node, the state whose next value it becomes, if any.
        self.becomes: dict[Variable, Variable | None] = {}
        if not self.states:
            return
        self._updated = {
            fgraph.outputs[k]: fgraph.inputs[i] for k, i in fgraph.update_mapping.items()
        }
        self._later: dict[Apply, list[Apply]] = {}
        for node, earlier in fgraph.orderings().items():
            for other in earlier:
                self._later.setdefault(other, []).append(node)
        for node in reversed(order):
            self._consider(node)

    def _consider(self, node: Apply) -> None:
        followers, becomes = list(self._later.get(node, ())), {}
        for var in node.outputs:
            uses = self.fgraph.uses[var]
            becomes[var] = self._updated.get(var)
            for client, position in uses:
                if client == "output":
                    continue
                pairs = _overwrites(client) if len(uses) == 1 and client in self.followers else ()
                out = next((out for out, i in pairs if i == position), None)
                if out is None:
                    return
                followers.append(client)
                becomes[var] = self.becomes[client.outputs[out]]
        if all(other in self.followers for other in followers) and node.op.can_commit(node):
            self.followers[node] = followers
            self.becomes.update(becomes)

    def makes_update(self, node: Apply) -> bool:
        """Tell whether `node` can run last, and work on the next value of a state in place."""
        updates = any(self.becomes.get(out) is not None for out in node.outputs)
        return updates and bool(_overwrites(node))

    def may_overwrite(self, node: Apply, output: int, var: Variable) -> bool:
        """Tell whether result `output` of `node` may take the memory of its input `var`."""
        is_update = self.becomes.get(node.outputs[output]) is var
        return var not in self.states or is_update or node.op.advances_state

    def writers(self) -> dict[Apply, tuple[Variable, ...]]:
        """Map each built-in node that overwrites a state to those of its inputs."""
        roots, writers = view_roots(self.order) if self.states else {}, {}
        for node in self.order if self.states else ():
            written = (node.inputs[i] for i in destroyed_positions(node.op))
            states = tuple([var for var in written if roots.get(var, var) in self.states])
            if states and node.op.respects_commits and not node.op.advances_state:
                writers[node] = states
        return writers

    def commits(self, writers: Iterable[Apply]) -> list[Apply]:
        """Return, in order, the `writers` that can run last, and the nodes that follow them."""
        found = {node for node in writers if node in self.followers}
        for node in self.order:
            if node in found:
                found.update(self.followers[node])
        return [node for node in self.order if node in found]
