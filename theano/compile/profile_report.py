"""The text of a profile."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from theano.compile.memory import Footprint
from theano.configdefaults import config
from theano.gof.graph import Apply
from theano.gof.op import Op
from theano.gof.trace import Stack, trace_of
from theano.gof.tree import debugprint

if TYPE_CHECKING:
    from theano.compile.profiling import NodeTime, ProfileStats

Lines = Iterator[str]


def _heading(title: str, rule: str = "-") -> list[str]:
    return ["", title, rule * len(title)]


def _share(part: float, whole: float) -> str:
    return f"{100 * part / whole if whole else 0:.1f}%"


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Lines:
    """Align every column but the last, which is cut to the width of a line."""
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    for row in cells:
        line = "  " + "  ".join([*map(str.rjust, row[:-1], widths), row[-1]])
        yield line[: config.profiling.output_line_width]


def node_name(node: Apply | None) -> str:
    """Return the text of a node, which is None for a graph compiled as one module."""
    return "(the whole graph, as one C module)" if node is None else str(node)


def op_name(node: Apply | None) -> str:
    """Return the text of a node's op."""
    return node_name(None) if node is None else str(node.op)


def _class_name(node: Apply | None) -> str:
    return (
        node_name(None) if node is None else f"{type(node.op).__module__}.{type(node.op).__name__}"
    )


def grouped(
    rows: Sequence[NodeTime], key: Callable[[Apply | None], Hashable]
) -> list[list[NodeTime]]:
    """Return the rows of the nodes that have run, by `key` of the node, the slowest group first."""
    groups: dict[Hashable, list[NodeTime]] = {}
    for row in rows:
        if row.calls:
            groups.setdefault(key(row.node), []).append(row)
    return sorted(groups.values(), key=lambda group: -seconds_of(group))


def seconds_of(rows: Sequence[NodeTime]) -> float:
    """Return the total time of `rows`."""
    return sum(row.seconds for row in rows)


def _shapes(group: Sequence[NodeTime]) -> str:
    """Return the shapes of the slowest node."""
    row = max(group, key=lambda row: row.seconds)
    return row.shapes.text(row.node) if row.node else ""


def _ranking(
    title: str, rows: list[NodeTime], name: Callable[[Apply | None], str], limit: int
) -> Lines:
    by_node = name is node_name
    groups = grouped(rows, (lambda node: node) if by_node else name)
    total, so_far, table = seconds_of(rows), 0.0, []
    for group in groups[:limit]:
        seconds, calls = seconds_of(group), sum(row.calls for row in group)
        so_far += seconds
        kind = "/".join(sorted({"C" if row.in_c else "Py" for row in group}))
        times = [f"{seconds:.3f}s", f"{seconds / calls:.2e}s"]
        number = group[0].position if by_node else len(group)
        shares = _share(seconds, total), _share(so_far, total)
        table.append([*shares, *times, kind, calls, number, _shapes(group), name(group[0].node)])
    header = ["time", "sum", "total", "per call", "type", "calls", "id" if by_node else "nodes"]
    yield from _heading(title)
    yield from _table([*header, "shapes", "name"], table)
    if groups[limit:]:
        yield f"  ... the other {len(groups[limit:])} take {_share(total - so_far, total)}"


def _overview(stats: ProfileStats, in_thunks: float) -> Lines:
    total = stats.fct_call_time
    yield from _heading("Function profiling", "=")
    yield f"  Message: {stats.message}"
    if stats.fct_callcount or not stats.vm_callcount:
        yield f"  Time in {stats.fct_callcount} calls to Function.__call__: {total:.3e}s"
    else:
        total = stats.vm_call_time
        yield f"  Time in {stats.vm_callcount} runs of the graph: {total:.3e}s"
    if stats.vm_callcount:
        in_vm = stats.vm_call_time
        yield f"  Time in Function.fn.__call__: {in_vm:.3e}s ({_share(in_vm, total)})"
        yield f"  Time in thunks: {in_thunks:.3e}s ({_share(in_thunks, total)})"
    yield f"  Total compile time: {stats.compile_time:.3e}s"
    yield f"    Number of Apply nodes: {stats.nb_nodes}"
    yield f"    Theano Optimizer time: {stats.optimizer_time:.3e}s"
    yield f"    Theano Linker time (includes compiling C): {stats.linker_time:.3e}s"


def _graphs(stats: ProfileStats) -> Iterator[tuple[str, ProfileStats]]:
    """Yield the statistics of the graph and of all those inside it, each with its place."""
    stack = [("", stats)]
    while stack:
        place, each = stack.pop()
        yield place, each
        for node, inner in reversed(each.inner.items()):
            stack.append((f"{place} > {node.op}" if place else str(node.op), inner))


def _site(trace: list[Stack] | None, file_name: Callable[[str], str]) -> str:
    return f"  ({file_name(trace[0][-1][0])}, line {trace[0][-1][1]})" if trace and trace[0] else ""


def _section(title: str, lines: list[str], limit: int) -> Lines:
    if lines:
        yield from _heading(title)
        yield from lines[:limit]
        if lines[limit:]:
            yield f"  ... and {len(lines[limit:])} more"


def _advice(stats: ProfileStats, limit: int, file_name: Callable[[str], str]) -> Lines:
    slow = [
        (row, row.node, f", in {place}" if place else "")
        for place, each in _graphs(stats)
        for row in each.node_times()
        if row.node and not row.in_c and row.node not in each.inner
    ]
    lines = [
        f"  {row.seconds:.3f}s  {_shapes([row])}  {node}{place}"
        + _site(trace_of(node.outputs[0]), file_name)
        for row, node, place in sorted(slow, key=lambda entry: -entry[0].seconds)
    ]
    yield from _section("Nodes that run in Python", lines, limit)
    firsts: dict[str, str] = {}
    for text, trace in stats.upcasts:
        firsts.setdefault((site := _site(trace, file_name)) or text, f"  {text}{site}")
    yield from _section("Where float64 enters a float32 graph", list(firsts.values()), limit)


def memory_report(stats: ProfileStats, limit: int) -> Lines:
    """Yield the lines on the peak of memory and on the largest results."""
    yield from _heading("Memory Profile")
    sizes = {var: size for var, (_, size) in stats.variable_sizes.items()}
    rows: list[tuple[int, str, str, Apply]] = []
    for bound in stats.bindings:
        plan, nodes = bound.plan, bound.plan.nodes
        if None in bound.nodes:
            yield "  Not measured: the whole graph is one C module."
            continue
        footprint = Footprint(plan, sizes)
        yield f"  Inputs and shared variables: {sum(sizes.get(x, 0) for x in plan.fgraph.inputs)} B"
        yield f"  Peak of the rest, with allow_gc=True: {footprint.peak()} B"
        yield f"  Peak of the rest, with allow_gc=False: {footprint.total()} B"
        if config.profiling.min_peak_memory:
            least, is_exact = footprint.least_peak()
            yield f"  Minimum peak over {'all' if is_exact else 'the tried'} orders: {least} B"
        for node in nodes:
            size = sum(sizes.get(out, 0) for out in node.outputs)
            shapes = [stats.variable_sizes.get(out, (None,))[0] for out in node.outputs]
            kinds = " ".join(_origin(node.op, k) for k in range(len(node.outputs)))
            if size >= config.profiling.min_memory_size:
                rows.append((size, " ".join(map(str, shapes)), kinds, node))
    rows.sort(key=lambda row: -row[0])
    yield from _table(["bytes", "shapes", "memory", "node"], rows[:limit])


def _origin(op: Op, output: int) -> str:
    if output in getattr(op, "destroy_map", {}):
        return "in place"
    return "view" if output in getattr(op, "view_map", {}) else "new"


def _optimizer(stats: ProfileStats, limit: int) -> Lines:
    yield from _heading("Optimizer Profile")
    stages = [[f"{t:.2e}s", before, after, name] for name, t, before, after in stats.stages]
    yield from _table(["time", "nodes before", "after", "stage"], stages)
    ranked = sorted(stats.rewrites.items(), key=lambda item: (not item[1][2], -item[1][0]))
    rewrites = [[f"{t:.2e}s", tried, fired, name] for name, (t, tried, fired) in ranked[:limit]]
    yield ""
    yield from _table(["time", "tried", "fired", "rewrite"], rewrites)


def report(
    stats: ProfileStats, n_ops: int, n_apply: int, file_name: Callable[[str], str] = str
) -> Lines:
    """Yield the lines of the whole report. `file_name` says how to write a path."""
    rows = list(stats.node_times())
    yield from _overview(stats, seconds_of(rows))
    if stats.vm_callcount:
        yield from _ranking("Class", rows, _class_name, n_ops)
        yield from _ranking("Ops", rows, op_name, n_ops)
        yield from _ranking("Apply", rows, node_name, n_apply)
    for place, inner in _graphs(stats):
        if place and inner.vm_callcount:
            title = f"Inside {place}: {inner.vm_callcount} runs, {inner.vm_call_time:.3e}s"
            yield from _ranking(title, list(inner.node_times()), node_name, n_apply)
    yield from _advice(stats, n_apply, file_name)
    if stats.records_memory:
        yield from memory_report(stats, n_apply)
    if stats.records_optimizer:
        yield from _optimizer(stats, n_ops)
    if config.profiling.debugprint:
        yield from _heading("Graph")
        graphs = [each.plan.fgraph for each in stats.bindings]
        yield str(debugprint(graphs, print_type=True, file="str"))
