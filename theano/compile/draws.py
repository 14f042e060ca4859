"""How the states of random streams advance: by the draws of the graph that is being compiled.

A state's ``default_update`` belongs to the graph in which the draw was first written, and a copy of
that draw, or a loop around it, takes other samples. So an op that draws is asked for its
``next_state``.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Iterator, Sequence

from theano.compile.substitute import Substitution
from theano.gof.compare import equal_computations
from theano.gof.graph import Apply, Variable, new_nodes, nodes_in_order


@contextlib.contextmanager
def replaying() -> Iterator[None]:
    """Mark the nodes made meanwhile, for a derivative, as repeating draws and making no new one."""
    with new_nodes() as made:
        yield
    for node in made:
        if node.op.may_draw:
            node.tag.is_replay = True


def is_replay(node: Apply) -> bool:
    """Tell whether `node` only repeats the draws of another."""
    return "is_replay" in vars(node.tag)


def _next_states(state: Variable, node: Apply) -> list[Variable]:
    found = [node.op.next_state(node, k) for k, x in enumerate(node.inputs) if x is state]
    return [var for var in found if var is not None]


def is_advance(state: Variable, update: Variable | None) -> bool:
    """Tell whether `state` is that of a random stream, and `update` what a draw leaves of it."""
    node = getattr(update, "owner", None)
    return (
        getattr(state.tag, "is_rng", False)
        and node is not None
        and any(var is update for var in _next_states(state, node))
    )


def draws_anew(outputs: Sequence[Variable]) -> bool:
    """Tell whether `outputs` need a draw without a state, which differs each time that it runs."""
    return any(node.op.draws_anew for node in nodes_in_order((), outputs))


class Draws:
    """The nodes that draw, among those that have been added."""

    def __init__(self, nodes: Iterable[Apply] = ()) -> None:
        self._readers: dict[Variable, dict[Apply, None]] = {}
        for node in nodes:
            self.add(node)

    def add(self, node: Apply) -> None:
        """Take note of `node`."""
        for var in node.inputs if node.op.may_draw else ():
            self._readers.setdefault(var, {})[node] = None

    def readers(self, state: Variable) -> Collection[Apply]:
        """Return the nodes that are given `state`."""
        return self._readers.get(state, ())

    def after(self, state: Variable) -> Variable | None:
        """Return `state` beyond every sample that the nodes take from it, or None for no draw."""
        ends = [
            (is_replay(node), end)
            for node in self.readers(state)
            for end in _next_states(state, node)
        ]
        distinct: list[Variable] = []
        for end in [end for replays, end in ends if not replays] or [end for _, end in ends[:1]]:
            if not any(equal_computations([end], [other]) for other in distinct):
                distinct.append(end)
        # Copies of a draw start from one state. Which takes most is not known, so all are skipped.
        result = None
        for end in distinct:
            result = end if result is None else Substitution({state: result}, True)(end)
        return result
