"""Rewrites of loops as a whole: merging those that take the same steps, and dropping the unused."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, cast

from theano.compile.mode import optdb
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable, ancestors, applies, graph_of, nodes_in_order
from theano.gof.opt import Replacements, local_optimizer, optimizer, out2in
from theano.scan_module.body import Arguments, Carry
from theano.scan_module.history import AfterZeros, History, Steps
from theano.scan_module.op import Scan
from theano.scan_module.with_histories import ScanWithHistories
from theano.tensor.indices import Slice
from theano.tensor.shape import Shape_i
from theano.tensor.subtensor import Subtensor


def _dissolve_histories(fgraph: FunctionGraph) -> None:
    """Put plain loops and ordinary ops in their place. A slice goes before what it slices."""
    for kind in (Steps, ScanWithHistories, (History, AfterZeros)):
        for node in [node for node in fgraph.apply_nodes if isinstance(node.op, kind)]:
            if node in fgraph.apply_nodes:
                op: Any = node.op
                pairs = (
                    op.merged([node]) if kind is ScanWithHistories else {node.out: op.expand(node)}
                )
                fgraph.replace_all_validate(list(pairs.items()), scan_merge)


@optimizer
def scan_merge(fgraph: FunctionGraph) -> None:
    """Merge the loops that differ only in what they stack, as one and its gradient's history do."""
    if not any(isinstance(n.op, (Scan, Steps, History, AfterZeros)) for n in fgraph.apply_nodes):
        return
    seen: dict[Hashable, Apply[Variable, Scan]] = {}
    _dissolve_histories(fgraph)
    for node in nodes_in_order((), fgraph.outputs):
        if not applies(node, Scan):
            continue
        first = seen.setdefault(key := node.op.twin_key(node), node)
        if first is not node and first in fgraph.apply_nodes:
            merged = first.op.merged([node, first])
            fgraph.replace_all_validate(list(merged.items()), scan_merge)
            seen[key] = cast("Apply[Variable, Scan]", merged[node.outputs[0]].owner)


def _rows_read(client: Apply | str, position: int) -> int:
    """Return how many of the last rows of a stack `client` looks at, or 0 if it may be all."""
    op = getattr(client, "op", None)
    if isinstance(op, Shape_i):
        return int(op.i > 0)
    entry = op.idx_list[0] if isinstance(op, Subtensor) and position == 0 and op.idx_list else None
    if isinstance(entry, Slice):
        is_tail = entry.step in (None, 1) and (
            entry.stop is None or (isinstance(entry.stop, int) and entry.stop < 0)
        )
        entry = entry.start if is_tail else None
    return -entry if isinstance(entry, int) and entry < 0 else 0


def _kept(node: Apply[Variable, Scan], stack: Variable) -> int:
    counts, body = [_rows_read(*use) for use in graph_of(node).uses[stack]], node.op.body
    if body.reverse or 0 in counts or (body.stop is not None and max(counts) > 1):
        return 0
    return max(counts)


@local_optimizer([Scan])
def scan_save_mem(node: Apply[Variable, Scan]) -> Replacements:
    """Keep only the outputs of a loop that are used, their rows that are, and what those need."""
    if isinstance(node.op, ScanWithHistories):
        return None
    old, uses = node.op.body.bound(node.inputs), graph_of(node).uses
    given, results = old.arguments(node.inputs), old.results(node.outputs)
    emits = {
        stack: emit._replace(kept=emit.kept or _kept(node, stack))
        for emit, stack in zip(old.emits, results.stacks)
        if uses[stack]
    }
    roots = [*(emit.value for emit in emits.values()), *([] if old.stop is None else [old.stop])]
    needed = {
        *ancestors(roots),
        *(c.var for c, final in zip(old.carries, results.finals) if uses[final]),
    }
    carries: dict[int, Carry] = {}
    while more := {k: c for k, c in enumerate(old.carries) if c.var in needed and k not in carries}:
        carries.update(more)
        needed.update(ancestors([carry.next for carry in more.values()], needed))
    order = sorted(carries)
    rows, invariants = (
        {v: x for v, x in zip(*pair) if v in needed}
        for pair in ((old.rows, given.sequences), (old.invariants, given.invariants))
    )
    body = old._replace(
        rows=tuple(rows),
        carries=tuple(carries[k] for k in order),
        invariants=tuple(invariants),
        emits=tuple(emits.values()),
    )
    if body == node.op.body:
        return None
    arguments = Arguments(
        given.n_steps, [*rows.values()], [given.initials[k] for k in order], [*invariants.values()]
    )
    replaced = [results.steps, *(results.finals[k] for k in order), *emits]
    return dict(zip(replaced, node.op.with_body(body).run(arguments).flat()))


optdb.register("scan_merge", scan_merge, 0.1, "fast_run", "fast_compile", "scan")
# A stable form of what a loop stacks is stacked by a twin of that loop.
optdb.register("scan_merge2", optimizer(scan_merge.fn), 1.6, "fast_run", "scan", "scan_merge")
# By now, what only asked for the shape of a stack no longer uses it.
optdb.register("scanOp_save_mem", out2in(scan_save_mem), 3.5, "fast_run", "scan")
