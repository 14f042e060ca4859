"""The plan: how one call of a graph runs, as data that is the same for every back end."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from theano.gof.commit import Ending
from theano.gof.destroyhandler import destroyed_positions, view_roots
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable
from theano.gof.laziness import Branches


class Step(NamedTuple):
    """One node's turn. `node` is None if a single routine runs the whole graph."""

    node: Apply | None
    #: The intermediate results that no later step needs.
    frees: tuple[Variable, ...] = ()
    #: The states that it overwrites. Unless it runs as a commit, it must get copies of them.
    states: tuple[Variable, ...] = ()
    #: Whether it runs only on demand, and then at most once a call.
    is_lazy: bool = False
    #: The lazy steps that it demands first: if its condition is zero, and if it is not.
    needs: tuple[tuple[int, ...], ...] | None = None


class Plan:
    """The steps that compute `fgraph`, in the given `order` but for the commits, which come last.

    :ivar first_commit: the steps from here on run all or not at all.
    :ivar buffers: for each view or result in place, the variable that owns its memory.
    :ivar written: the buffers that a step overwrites.
    :ivar is_overwritten: for each input, whether it is among those.
    :ivar inner: the plan of the graph inside each node that has one.
    """

    def __init__(self, fgraph: FunctionGraph, order: Sequence[Apply]) -> None:
        ending = Ending(fgraph, order)
        writers = ending.writers()
        commits = dict.fromkeys(ending.commits(writers))
        self.fgraph, self.first_commit = fgraph, len(order) - len(commits)
        self.nodes = nodes = [*(node for node in order if node not in commits), *commits]
        self.buffers = view_roots(nodes, through_destroyers=True)
        self.written = {self.buffer(n.inputs[i]) for n in nodes for i in destroyed_positions(n.op)}
        self.is_overwritten = [var in self.written for var in fgraph.inputs]

        branches = Branches(nodes, fgraph.outputs, fgraph.orderings())
        self._place = {node: k for k, node in enumerate(nodes)}
        self._last_use = self._find_last_uses(branches)
        frees: list[list[Variable]] = [[] for _ in nodes]
        returned = set(fgraph.outputs)
        for var, position in self._last_use.items():
            if var.owner is not None and var not in returned:
                frees[position].append(var)
        needs = {
            node: tuple([tuple([self._place[each] for each in side]) for side in sides])
            for node, sides in branches.needs.items()
        }
        self.steps = [
            Step(
                node, tuple(ends), writers.get(node, ()), node in branches.regions, needs.get(node)
            )
            for node, ends in zip(nodes, frees)
        ]
        # A graph that is linked again keeps what its nodes have optimized.
        known = _inner_plans(fgraph)
        found = ((node, known.get(node) or _new_inner_plan(node)) for node in nodes)
        self.inner: dict[Apply, Plan] = {node: plan for node, plan in found if plan}

    def _find_last_uses(self, branches: Branches) -> dict[Variable, int]:
        last_use: dict[Variable, int] = {}
        # A lazy node is over once the last node that may demand it is.
        over: dict[Apply, int] = {}
        for position, node in reversed(list(enumerate(self.nodes))):
            triggers = branches.regions.get(node, ())
            over[node] = max([over[trigger] for trigger, _ in triggers], default=position)
            for var in (*node.inputs, *node.outputs):
                last_use[var] = max(last_use.get(var, 0), over[node])
        return last_use

    def buffer(self, var: Variable) -> Variable:
        """Return the variable that owns the memory of `var`."""
        return self.buffers.get(var, var)

    def returned_buffers(self) -> set[Variable]:
        """Return the buffers that leave the call, and so must never be offered to a step again."""
        return set(map(self.buffer, self.fgraph.outputs))

    def lifetimes(self) -> dict[Variable, range]:
        """Return, for each buffer that a step allocates, the steps during which it is held."""
        ends: dict[Variable, int] = {}
        for var, position in self._last_use.items():
            ends[self.buffer(var)] = max(ends.get(self.buffer(var), 0), position)
        ends.update(dict.fromkeys(self.returned_buffers(), len(self.nodes) - 1))
        return {
            var: range(self._place[var.owner], end + 1) for var, end in ends.items() if var.owner
        }

    def nested(self) -> Iterator[Plan]:
        """Yield this plan and all those inside it."""
        pending = [self]
        while pending:
            yield (plan := pending.pop())
            pending += plan.inner.values()

    def as_one_step(self) -> Plan:
        """Return the plan for a routine that runs all the nodes, and so cannot commit."""
        whole, fgraph = copy.copy(self), self.fgraph
        is_writing = any(step.states for step in self.steps)
        states = [fgraph.inputs[i] for i in fgraph.update_mapping.values() if is_writing]
        whole.steps = [Step(None, states=tuple(states))] if self.nodes else []
        whole.first_commit = len(whole.steps)
        return whole


def _inner_plans(fgraph: FunctionGraph | None) -> dict[Apply, Plan]:
    return fgraph.plan.inner if fgraph and isinstance(fgraph.plan, Plan) else {}


def _new_inner_plan(node: Apply) -> Plan | None:
    fgraph = node.op.compile_inner(node)
    if fgraph is None:
        return None
    fgraph.plan = plan = Plan(fgraph, fgraph.mode.linker.schedule(fgraph))
    return plan


def planned_inside(node: Apply) -> Plan | None:
    """Return the plan of the graph inside `node`, if the graph around it has been planned."""
    return _inner_plans(node.fgraph).get(node)


def inner_plan(node: Apply) -> Plan:
    """Return the plan of the graph inside `node`. A node that stands alone gets a new one."""
    plan = planned_inside(node) or _new_inner_plan(node)
    if plan is None:
        raise TypeError(f"{node.op} holds no graph")
    return plan
