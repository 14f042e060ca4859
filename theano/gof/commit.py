"""Makes a call all or nothing, although it overwrites shared variables in place.

A built-in node that overwrites state is a commit: the C VM runs it last, once every commit has
been checked. One that cannot wait that long works on a copy instead.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from theano.gof.destroyhandler import destroyed_positions, view_roots
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Symbolic
from theano.gof.nativeop import NativeOp
from theano.native import runtime


def state_writers(fgraph: FunctionGraph, order: Sequence[Apply]) -> dict[Apply, list[Symbolic]]:
    """Map each built-in node that overwrites an updated input to those of its inputs."""
    state = {fgraph.inputs[position] for position in fgraph.update_mapping.values()}
    roots, writers = view_roots(order), {}
    for node in order:
        overwritten = [node.inputs[i] for i in destroyed_positions(node.op)]
        overwritten = [var for var in overwritten if roots.get(var, var) in state]
        if overwritten and isinstance(node.op, NativeOp) and not node.op.advances_state:
            writers[node] = overwritten
    return writers


def find_commits(
    fgraph: FunctionGraph, thunks: dict[Apply, Any], writers: dict[Apply, list[Symbolic]]
) -> dict[Apply, None]:
    """Return, in order, the `writers` that can run last, and the nodes that must follow them."""
    followers: dict[Apply, list[Apply]] = {}
    for node, earlier in fgraph.orderings().items():
        for other in earlier:
            followers.setdefault(other, []).append(node)
    can_wait: set[Apply] = set()
    for node, thunk in reversed(thunks.items()):
        if not isinstance(thunk, runtime.Thunk) or node.op.may_fail_midway(node):
            continue
        clients = [use for out in node.outputs for use in fgraph.uses[out] if use[0] != "output"]
        # A commit is checked before any has run, so it may rely on another's result for its shape
        # alone. That is so where it only overwrites it.
        if all(i in destroyed_positions(client.op) for client, i in clients):
            followers.setdefault(node, []).extend(client for client, _ in clients)
            if can_wait.issuperset(followers[node]):
                can_wait.add(node)
    commits = can_wait.intersection(writers)
    for node in thunks:
        if node in commits:
            commits.update(followers[node])
    return dict.fromkeys(node for node in thunks if node in commits)
