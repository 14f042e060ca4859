"""Fusion: each group of `partition` becomes one node, which is one pass over memory."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import cast

from theano.codegen.program import Axes, Builder, Load, Number, Store, varying_axes
from theano.compile.mode import optdb
from theano.configdefaults import config
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, nodes_in_order
from theano.gof.laziness import Branches
from theano.gof.opt import MergeOptimizer, optimizer
from theano.gof.toolbox import InconsistencyError
from theano.gof.trace import Stack, trace_of
from theano.scalar.arithmetic import Variadic
from theano.tensor.elemwise import Elemwise, scalar_op_of
from theano.tensor.loops.fused import Fused
from theano.tensor.loops.op import can_generate
from theano.tensor.nnet.rows import RowFunction
from theano.tensor.reduce import CAReduce
from theano.tensor.rewrites.partition import (
    MAX_READS,
    Group,
    Partition,
    is_inlined,
    keeps_order,
    reads_of,
)
from theano.tensor.rewrites.recompute import recompute_cheap_values
from theano.tensor.var import Tensor


def _in_smaller_steps(node: Apply[Tensor]) -> Tensor | None:
    """Return the output of `node` in ops that a loop can hold, or None if it needs no change."""
    if isinstance(node.op, RowFunction):
        return node.op.expand(*node.inputs)
    if len(node.inputs) <= MAX_READS or not isinstance(scalar_op_of(node.outputs[0]), Variadic):
        return None
    result, step = node.inputs[0].astype(node.outputs[0].dtype), MAX_READS - 1
    for start in range(1, len(node.inputs), step):
        result = node.op(result, *node.inputs[start : start + step])
    return result


def _padded(axes: Sequence[int], depth: int) -> Axes:
    return (*axes, *[-1] * (depth - len(axes)))


def _fused(group: Group, partition: Partition) -> list[tuple[Tensor, Tensor]]:
    """Return the results of `group` that are used outside, each with its replacement."""
    depth, members = len(group.space), set(group.nodes)
    builder = Builder(depth)
    loads: dict[tuple[Tensor, Axes], int] = {}
    steps: dict[Tensor, int] = {}
    traces: dict[int, list[Stack]] = {}
    stores: dict[Tensor, Store] = {}
    for node in sorted(members, key=partition.position.__getitem__):
        args, (out,) = [], node.outputs
        for var, axes in reads_of(node):
            if var in steps:
                args.append(steps[var])
            elif is_inlined(var):
                args.append(builder.add(Number(var.dtype, var.data.tobytes())))
            else:
                axes = _padded(axes, depth)
                args.append(
                    builder.add(Load(var.dtype, loads.setdefault((var, axes), len(loads)), axes))
                )
        steps[out] = cast("Elemwise | CAReduce", node.op).add_steps(node, builder, args)
        traces.setdefault(steps[out], trace_of(out))
        if not members.issuperset(partition.consumers(out)):
            kept_axes = (
                node.op.output_axes(node)
                if isinstance(node.op, CAReduce)
                else varying_axes(out.broadcastable)
            )
            stores[out] = Store(steps[out], _padded(kept_axes, depth))
    # Results that turn out to be one step are one output, so that nothing accumulates twice.
    first = {store.step: out for out, store in reversed(stores.items())}
    kept = [out for out, store in stores.items() if first[store.step] is out]
    fused = Fused(
        builder.program([stores[out] for out in kept]), [out.type for out in kept]
    ).make_node(*[var for var, _ in loads])
    fused.tag.step_traces = traces
    results = {}
    for old, new in zip(kept, fused.outputs):
        new.tag.trace, results[steps[old]] = trace_of(old), new
    return [(out, _with_pattern_of(results[store.step], out)) for out, store in stores.items()]


def _with_pattern_of(new: Tensor, old: Tensor) -> Tensor:
    axes = iter(varying_axes(new.broadcastable))
    return (
        new
        if new.type == old.type
        else new.dimshuffle(["x" if flag else next(axes) for flag in old.broadcastable])
    )


def _nodes(fgraph: FunctionGraph) -> list[Apply[Tensor]]:
    """Return the nodes in order. Of those that are not of tensors, only the op is looked at."""
    return cast("list[Apply[Tensor]]", nodes_in_order((), fgraph.outputs))


@optimizer
def elemwise_fusion(fgraph: FunctionGraph) -> None:
    """Replace elementwise nodes and reductions that can share a loop by Fused nodes."""
    if not (config.tensor.local_elemwise_fusion and can_generate()):
        return
    expanded = False
    for node in _nodes(fgraph):
        if (result := _in_smaller_steps(node)) is not None:
            fgraph.replace(node.outputs[0], result, elemwise_fusion)
            expanded = True
    if expanded:
        MergeOptimizer().apply(fgraph)
    order = _nodes(fgraph)
    partition = Partition(order, fgraph.uses, Branches(order, fgraph.outputs).regions)
    recompute_cheap_values(fgraph, partition, elemwise_fusion)
    for group in partition.groups():
        if len(group.nodes) > 1 or any(keeps_order(x.owner) for x in group.nodes[0].inputs):
            with contextlib.suppress(
                InconsistencyError
            ):  # a user's op overwrites what it would read
                fgraph.replace_all_validate(_fused(group, partition), elemwise_fusion)


optdb.register(
    "elemwise_fusion", elemwise_fusion, 49, "fast_run", "fusion", "local_elemwise_fusion"
)
