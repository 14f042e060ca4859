"""ProfileStats: where the time and the memory of compiled functions go."""

from __future__ import annotations

import atexit
import contextlib
import functools
import inspect
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TextIO

import numpy as np

from theano.compile.mode import Mode
from theano.compile.profile_report import report
from theano.compile.seen_shapes import SeenShapes
from theano.configdefaults import config
from theano.gof.cc import runs_in_c
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable, nodes_in_order
from theano.gof.hints import TypeVar
from theano.gof.op import CellMap, Op
from theano.gof.subjects import inner_subject
from theano.gof.trace import Stack, simple_extract_stack, trace_of
from theano.gof.vm import Action, Binding
from theano.printing.notebook import text_block

Key = TypeVar("Key")

_printed_at_exit: list[ProfileStats] = []

_SUMMED = "fct_call_time fct_callcount compile_time optimizer_time linker_time watched".split()


class NodeTime(NamedTuple):
    """What was measured for one node. `node` is None if the whole graph is one C module."""

    node: Apply | None
    position: int
    seconds: float
    calls: int
    in_c: bool
    shapes: SeenShapes


class ProfileStats:
    """The measurements of one function, or the sums over several. Times are in seconds.

    With `atexit_print`, the report is printed when Python ends. Nodes are timed if
    `flag_time_thunks`, by default ``config.profiling.time_thunks``. The keywords `message` and
    `name` give the report its title. `gpu_checks` has no effect.
    """

    def __init__(
        self,
        atexit_print: bool = True,
        flag_time_thunks: bool | None = None,
        gpu_checks: bool = True,
        **kwargs: str | None,
    ) -> None:
        if unknown := sorted(kwargs.keys() - {"message", "name"}):
            raise TypeError(f"ProfileStats does not take {', '.join(unknown)}")
        self.message = kwargs.get("message") or kwargs.get("name")
        self.flag_time_thunks = (
            config.profiling.time_thunks if flag_time_thunks is None else flag_time_thunks
        )
        self.records_memory, self.records_optimizer = (
            config.profile_memory,
            config.profile_optimizer,
        )
        self.ignore_first_call = config.profiling.ignore_first_call
        self.fct_call_time, self.fct_callcount = 0.0, 0
        self.compile_time = self.optimizer_time = self.linker_time = 0.0
        self.watched: list[SeenShapes] = []
        #: The statistics of the graph inside each node that has one.
        self.inner: dict[Apply, ProfileStats] = {}
        #: The shape and the bytes of each variable, where it was largest.
        self.variable_sizes: dict[Variable, tuple[object, int]] = {}
        #: For each stage of the optimizer: its name, its time, and the nodes before and after.
        self.stages: list[tuple[str, float, int, int]] = []
        #: For each rewrite: its time, how often it was tried, and how often it fired.
        self.rewrites: dict[str, list[float]] = defaultdict(lambda: [0.0, 0, 0])
        #: Each step that brings float64 into a float32 graph, and the trace of its result.
        self.upcasts: list[tuple[str, list[Stack]]] = []
        if atexit_print:
            if not _printed_at_exit:
                atexit.register(_print_at_exit)
            _printed_at_exit.append(self)

    @property
    def bindings(self) -> list[Binding]:
        """The graphs that are measured, each with its thunks."""
        return [each.bound for each in self.watched]

    def inside(self, node: Apply) -> ProfileStats:
        """Return the statistics for the graph that `node` holds."""
        stats = ProfileStats(False, self.flag_time_thunks, message=str(node.op))
        stats.records_memory, stats.records_optimizer = self.records_memory, False
        return self.inner.setdefault(node, stats)

    def find_upcasts(self, fgraph: FunctionGraph) -> None:
        """Note where `fgraph`, which is still as the user wrote it, turns to float64."""
        if "float32" in _dtypes(fgraph.inputs):
            for node in _upcasts(nodes_in_order((), fgraph.outputs)):
                operands = (f"{x}: {getattr(x.type, 'dtype', x.type)}" for x in node.inputs)
                text = f"{node.op}({', '.join(operands)})"
                self.upcasts.append((text, trace_of(node.outputs[0])))

    def watch(self, bound: Binding) -> None:
        """Have the VM of `bound` time itself and its thunks, and report their shapes."""
        self.watched.append(SeenShapes(bound))
        if self.flag_time_thunks:
            bound.clock = np.zeros((len(bound.thunks) + 1, 2))

    def measuring(self, node: Apply, thunk: Action, storage_map: CellMap) -> Callable[[], None]:
        """Return a thunk that runs `thunk`, and notes the sizes of the node's values."""

        def run() -> None:
            thunk()
            for var in (*node.inputs, *node.outputs):
                value = storage_map[var][0]
                size = _bytes_of(var, value)
                if size >= self.variable_sizes.get(var, ((), 0))[1]:
                    self.variable_sizes[var] = getattr(value, "shape", None), size

        run.__dict__.update(getattr(thunk, "__dict__", {}), parts=[thunk])
        return run

    def reset(self) -> None:
        """Forget the calls so far."""
        self.fct_call_time, self.fct_callcount = 0.0, 0
        for bound in self.bindings:
            if bound.clock is not None:
                bound.clock[:] = 0
        for stats in self.inner.values():
            stats.reset()

    def node_times(self) -> Iterator[NodeTime]:
        """Yield the measurements of each node, in the order of execution."""
        for bound, shapes in zip(self.bindings, self.watched):
            for position, (node, thunk) in enumerate(zip(bound.nodes, bound.thunks)):
                seconds, calls = (0, 0) if bound.clock is None else bound.clock[position]
                in_c = runs_in_c(inspect.unwrap(thunk))
                yield NodeTime(node, position, float(seconds), int(calls), in_c, shapes)

    def _totals(self, field: str, key: Callable[[Apply], Key]) -> dict[Key, Any]:
        totals: dict[Key, float] = defaultdict(int)
        for row in self.node_times():
            if row.node is not None and row.calls:
                totals[key(row.node)] += getattr(row, field)
        return dict(totals)

    @property
    def apply_time(self) -> dict[Apply, float]:
        """The time spent in each node that has run."""
        return self._totals("seconds", lambda node: node)

    @property
    def apply_callcount(self) -> dict[Apply, int]:
        """How often each node has run."""
        return self._totals("calls", lambda node: node)

    @property
    def apply_cimpl(self) -> dict[Apply | None, bool]:
        """Whether each node runs in C."""
        return {row.node: row.in_c for row in self.node_times()}

    @property
    def vm_call_time(self) -> float:
        """The time spent in the VM: that of the calls, less the handling of arguments."""
        return float(sum(bound.clock[-1, 0] for bound in self.bindings if bound.clock is not None))

    @property
    def vm_callcount(self) -> int:
        """How often the graph has run. For the body of a loop, that is the number of steps."""
        return int(sum(bound.clock[-1, 1] for bound in self.bindings if bound.clock is not None))

    @property
    def nb_nodes(self) -> int:
        """The number of nodes after optimization."""
        return sum(len(bound.nodes) for bound in self.bindings)

    def op_time(self) -> dict[Op, float]:
        """Return the time spent in each op."""
        return self._totals("seconds", lambda node: node.op)

    def op_callcount(self) -> dict[Op, int]:
        """Return how often each op has run."""
        return self._totals("calls", lambda node: node.op)

    def class_time(self) -> dict[type, float]:
        """Return the time spent in each class of ops."""
        return self._totals("seconds", lambda node: type(node.op))

    def class_callcount(self) -> dict[type, int]:
        """Return how often each class of ops has run."""
        return self._totals("calls", lambda node: type(node.op))

    def summary(
        self,
        file: TextIO | None = None,
        n_ops_to_print: int | None = None,
        n_apply_to_print: int | None = None,
    ) -> None:
        """Print the report to `file`, by default standard error."""
        n_ops = config.profiling.n_ops if n_ops_to_print is None else n_ops_to_print
        n_apply = config.profiling.n_apply if n_apply_to_print is None else n_apply_to_print
        print("\n".join(report(self, n_ops, n_apply)), file=file or sys.stderr)

    print_summary = summary

    def _repr_html_(self) -> str:
        # A notebook is made to be passed on, so it names files without their folders.
        lines = report(self, config.profiling.n_ops, config.profiling.n_apply, os.path.basename)
        return text_block("\n".join(lines).strip().splitlines())

    def __reduce__(self) -> tuple[object, ...]:
        # Measurements belong to the nodes of this process, so a copy starts afresh.
        return functools.partial(ProfileStats, message=self.message), (self in _printed_at_exit,)


def _dtypes(variables: Iterable[Variable]) -> set[str | None]:
    return {getattr(var.type, "dtype", None) for var in variables}


def _upcasts(nodes: Iterable[Apply]) -> Iterator[Apply]:
    """Yield the nodes that bring in float64, but not those that only follow from an earlier one."""
    spoiled: set[Variable] = set()
    # A float64 that is made from integers matters once it meets float32.
    origins: dict[Variable, Apply] = {}
    for node in nodes:
        given = _dtypes(node.inputs)
        wide = [var for var in node.outputs if _dtypes([var]) == {"float64"}]
        earlier = [origins[var] for var in node.inputs if var in origins]
        if not (wide and spoiled.isdisjoint(node.inputs)):
            spoiled.update(wide)
        elif "float32" in given:
            inner = inner_subject(node)
            yield from [*earlier, *(list(_upcasts(inner.nodes() if inner else ())) or [node])]
            spoiled.update(wide)
        elif earlier or "float64" not in given:
            origins.update(dict.fromkeys(wide, earlier[0] if earlier else node))


def _bytes_of(var: Variable, value: object) -> int:
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if value is not None and hasattr(var.type, "get_size") and hasattr(var.type, "get_shape_info"):
        return int(var.type.get_size(var.type.get_shape_info(value)))
    return 0


def as_profile(asked: object, mode: Mode | None, name: str | None) -> ProfileStats | None:
    """Return the statistics that a ``profile`` argument stands for. None leaves it to the flag."""
    if isinstance(asked, ProfileStats):
        return asked
    if not (asked is None or isinstance(asked, (int, str))):
        raise TypeError(f"profile must be True, False, a title or a ProfileStats, got {asked!r}")
    if asked is None and mode and (own := mode.new_profile(name)):
        return own
    if not (config.profile if asked is None else asked):
        return None
    title = asked if isinstance(asked, str) else name
    sites = [f"{os.path.basename(path)}:{line}" for path, line, *_ in simple_extract_stack(limit=1)]
    return ProfileStats(message=title or "".join(sites))


def combined(profiles: list[ProfileStats], message: str) -> ProfileStats:
    """Return the sum of `profiles`."""
    total = ProfileStats(False, message=message)
    total.records_memory = total.records_optimizer = False
    for stats in profiles:
        for name in _SUMMED:
            setattr(total, name, getattr(total, name) + getattr(stats, name))
    return total


def _destination() -> contextlib.AbstractContextManager[TextIO]:
    name = config.profiling.destination
    if name in ("stderr", "stdout"):
        return contextlib.nullcontext(getattr(sys, name))
    try:
        return open(name, "w", encoding="utf-8")
    except OSError as error:
        print(f"Cannot write the profile to {name} ({error.strerror}).", file=sys.stderr)
        return contextlib.nullcontext(sys.stderr)


def _print_at_exit() -> None:
    used = [s for s in _printed_at_exit if s.fct_callcount or s.vm_callcount or s.compile_time > 1]
    functions = [stats for stats in used if stats.fct_callcount]
    if len(functions) > 1:
        used.append(combined(functions, f"Sum of all {len(functions)} functions"))
    if used:
        with _destination() as file:
            for stats in used:
                stats.summary(file)
