"""Reuses memory: in a fixed schedule, the last reader of a buffer may write its result over it.

An op takes part through ``inplace_pairs`` and ``with_inplace``. ``gof/commit.py`` says which nodes
may overwrite a shared variable.
"""

from __future__ import annotations

from theano.compile.mode import optdb
from theano.gof.commit import Ending
from theano.gof.destroyhandler import DestroyHandler, is_protected, view_roots
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable
from theano.gof.laziness import Branches
from theano.gof.nativeop import NativeOp
from theano.gof.opt import optimizer
from theano.gof.toolbox import InconsistencyError


def _choose(fgraph: FunctionGraph) -> dict[Apply, dict[int, int]]:
    order = fgraph.toposort()
    ending, roots = Ending(fgraph, order), view_roots(order)
    late = set(ending.commits(filter(ending.makes_update, order)))
    order = sorted(order, key=late.__contains__)
    last_reader: dict[Variable, Apply | None] = {
        roots.get(x, x): node for node in order for x in node.inputs
    }
    last_reader.update((roots.get(x, x), None) for x in fgraph.outputs)
    # Waiting for a reader in another lazy region would force that reader to run.
    regions = Branches(order, fgraph.outputs).regions
    for node, region in regions.items():
        for var in (roots.get(x, x) for x in node.inputs):
            if (reader := last_reader[var]) and regions.get(reader) != region:
                last_reader[var] = None
    chosen: dict[Apply, dict[int, int]] = {}
    for node in order:
        pairs: dict[int, int] = {}
        # A device's tape may give up midway, and then needs the host's values as they were.
        is_left = getattr(node.op, "destroy_map", None) or (
            fgraph.device_vm and isinstance(node.op, NativeOp)
        )
        offered = () if is_left else node.op.inplace_pairs(node)
        # An update prefers its own variable, whose memory then never changes hands.
        for out, position in sorted(offered, key=lambda p: node.inputs[p[1]] not in ending.states):
            var = node.inputs[position]
            is_free = last_reader.get(var) is node and not is_protected(var)
            if out in pairs or position in pairs.values() or not is_free:
                continue
            is_read_once = sum(roots.get(x, x) is var for x in node.inputs) == 1
            if is_read_once and ending.may_overwrite(node, out, var):
                pairs[out] = position
        if pairs:
            chosen[node] = pairs
    return chosen


@optimizer
def inplace_opt(fgraph: FunctionGraph) -> None:
    """Replace each node that may overwrite an input by the version that does."""
    fgraph.attach_feature(DestroyHandler())
    checkpoint = fgraph.checkpoint()
    for node, pairs in _choose(fgraph).items():
        twin = node.clone()
        twin.op = node.op.with_inplace(pairs)
        fgraph.replace_all(zip(node.outputs, twin.outputs), inplace_opt)
    try:
        fgraph.validate()
    except InconsistencyError:
        fgraph.revert(checkpoint)
        raise


optdb.register("inplace_opt", inplace_opt, 75, "fast_run", "inplace", "inplace_elemwise_optimizer")
