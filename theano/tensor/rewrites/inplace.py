"""Reuses memory: in a fixed schedule, the last reader of a buffer may write its result over it.

An op takes part through ``inplace_pairs`` and ``with_inplace``. A call is all or nothing, so a
shared variable is overwritten only by the nodes that compute its update and can run last.
"""

from __future__ import annotations

from typing import Any

from theano.compile.mode import optdb
from theano.gof.destroyhandler import DestroyHandler, is_protected, view_roots
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Symbolic
from theano.gof.laziness import Branches
from theano.gof.nativeop import NativeOp
from theano.gof.opt import optimizer
from theano.gof.toolbox import InconsistencyError


def _pairs(node: Apply) -> Any:
    op = node.op
    return (
        ()
        if getattr(op, "destroy_map", None) or not hasattr(op, "inplace_pairs")
        else op.inplace_pairs(node)
    )


def _final_updates(fgraph: FunctionGraph, order: list[Apply]) -> dict[Symbolic, Symbolic]:
    """Map the results of nodes that can run last to the input whose next value they become."""
    states = {fgraph.outputs[out]: fgraph.inputs[i] for out, i in fgraph.update_mapping.items()}
    pinned = {node for earlier in fgraph.orderings().values() for node in earlier}
    final: dict[Symbolic, Symbolic] = {}

    def destination(var: Symbolic) -> Any:
        """Return the state that `var` becomes, None if it is only returned, or else False."""
        uses = fgraph.uses[var]
        if all(client == "output" for client, _ in uses):
            return states.get(var)
        (client, position), *others = uses
        if others or not any(out in final for out in client.outputs):
            return False
        return next(
            (final.get(client.outputs[o], False) for o, i in _pairs(client) if i == position), False
        )

    for node in reversed(order):
        found = [destination(out) for out in node.outputs]
        targets = {out: state for out, state in zip(node.outputs, found) if state is not None}
        if targets and all(state is not False for state in found) and node not in pinned:
            if isinstance(node.op, NativeOp) and _pairs(node) and not node.op.may_fail_midway(node):
                final.update(targets)
    return final


def _choose(fgraph: FunctionGraph) -> dict[Apply, dict[int, int]]:
    order = fgraph.toposort()
    final, roots = _final_updates(fgraph, order), view_roots(order)
    order.sort(key=lambda node: any(out in final for out in node.outputs))
    last_reader: dict[Symbolic, Any] = {
        roots.get(x, x): node for node in order for x in node.inputs
    }
    last_reader.update((roots.get(x, x), None) for x in fgraph.outputs)
    # Waiting for a reader in another lazy region would force that reader to run.
    regions = Branches(order, fgraph.outputs).regions
    for node, region in regions.items():
        for var in (roots.get(x, x) for x in node.inputs):
            if regions.get(last_reader[var]) != region:
                last_reader[var] = None
    states = {fgraph.inputs[i] for i in fgraph.update_mapping.values()}
    chosen: dict[Apply, dict[int, int]] = {}
    for node in order:
        pairs: dict[int, int] = {}
        # An update prefers its own variable, whose memory then never changes hands.
        for out, position in sorted(
            _pairs(node), key=lambda pair: node.inputs[pair[1]] not in states
        ):
            var = node.inputs[position]
            if (
                out in pairs
                or position in pairs.values()
                or last_reader.get(var) is not node
                or is_protected(var)
            ):
                continue
            if (
                var in states
                and final.get(node.outputs[out]) is not var
                and not getattr(node.op, "advances_state", False)
            ):
                continue
            if sum(roots.get(x, x) is var for x in node.inputs) == 1:
                pairs[out] = position
        if pairs:
            chosen[node] = pairs
    return chosen


@optimizer
def inplace_opt(fgraph: FunctionGraph) -> None:
    """Replace each node that may overwrite an input by the version that does."""
    fgraph.attach_feature(DestroyHandler())
    checkpoint = fgraph.checkpoint()  # type: ignore[attr-defined]
    for node, pairs in _choose(fgraph).items():
        twin = node.clone()
        twin.op = node.op.with_inplace(pairs)
        fgraph.replace_all(zip(node.outputs, twin.outputs), inplace_opt)
    try:
        fgraph.validate()
    except InconsistencyError:
        fgraph.revert(checkpoint)  # type: ignore[attr-defined]
        raise


optdb.register("inplace_opt", inplace_opt, 75, "fast_run", "inplace", "inplace_elemwise_optimizer")
