"""Spares storing a value such as ``x - mean`` that later loops can as well compute from ``x``."""

from __future__ import annotations

from theano.codegen.scalar_code import is_builtin
from theano.gof.fg import Client, FunctionGraph
from theano.gof.graph import Apply
from theano.tensor.axes import DimShuffle
from theano.tensor.elemwise import scalar_op_of
from theano.tensor.rewrites.matching import made_by
from theano.tensor.rewrites.partition import MAX_READS, Group, Partition, reads_of
from theano.tensor.var import Tensor


def _is_cheaper_than_reading(node: Apply[Tensor], partition: Partition) -> bool:
    """Tell whether `node` is one quick step from a single array that is in memory anyway."""
    (out,), home, reads = node.outputs, partition.group_of[node], reads_of(node)
    op = scalar_op_of(out)
    if not (is_builtin(op) and op.cost == 1 and len(reads[0].axes) == len(home.space) > 0):
        return False
    whole = [read for read in reads if -1 not in read.axes]
    return (
        len(whole) == 1
        and whole[0].var.dtype == out.dtype
        and not made_by(whole[0].var, DimShuffle)  # a transpose is slow to read
        and all(partition.group_of.get(read.var.owner) is not home for read in reads)
    )


def _later_uses(
    node: Apply[Tensor], fgraph: FunctionGraph, partition: Partition
) -> dict[Group, list[Client]]:
    """Return the uses of `node` in other groups, if its own uses it and all can compute it."""
    home = partition.group_of[node]
    later: dict[Group, list[Client]] = {}
    for use in fgraph.uses[node.outputs[0]]:
        group = partition.group_of.get(use[0])
        if group is None or group.space != home.space or len(group.reads) >= MAX_READS:
            return {}
        later.setdefault(group, []).append(use)
    return later if later.pop(home, None) else {}


def recompute_cheap_values(fgraph: FunctionGraph, partition: Partition, reason: object) -> None:
    """Give each later loop that needs a cheap value its own copy of the node that makes it."""
    if any(getattr(node.op, "destroy_map", None) for node in partition.position):
        return  # a user's op may overwrite the array first
    for node in list(partition.reads):
        if not _is_cheaper_than_reading(node, partition):
            continue
        for group, uses in _later_uses(node, fgraph, partition).items():
            twin = node.clone()
            for client, position in uses:
                fgraph.change_input(client, position, twin.outputs[0], reason)
            partition.add_twin(twin, node, group)
