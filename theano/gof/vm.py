"""Virtual machines, and the plan that they follow."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat, zip_longest
from time import perf_counter
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from theano.gof.destroyhandler import destroyed_positions, view_roots
from theano.gof.failure import blame_node
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply
from theano.gof.laziness import Branches, is_conditional
from theano.gof.op import Cell, CellMap
from theano.native import runtime

_OWN_THUNKS = (runtime.Thunk, runtime.Either, runtime.Stepper, runtime.VM) if runtime else ()


class Storage(dict):
    """The cell of each variable, where the inputs live in `homes` between calls.

    A call begins by taking their values into cells of its own. So it holds what it reads, and sees
    one value of each input throughout, whatever another thread stores meanwhile.
    """

    homes: Sequence[Cell] = ()


class Plan:
    """Everything that a VM does in one call, as lists of cells.

    Before thunk i, ``emptied[i]`` are emptied. After it ``frees[i]`` are, but that the C VM leaves
    small arrays to be filled again. At the end each of `sources` is stored in its target, which
    delivers the results and the updates, and `cleared` are emptied. A step's node is None if its
    thunk runs the whole graph.

    A thunk that `is_lazy` runs only on demand, and at most once a call. For a conditional thunk,
    `needs` holds the positions of those that it demands if its condition is zero, the same if it
    is not, and the condition's cell.
    """

    #: None, or an array to which the VM adds seconds and runs: for each thunk, then for the whole.
    clock: Any = None

    def __init__(
        self,
        fgraph: FunctionGraph,
        steps: Sequence[tuple[Apply | None, Callable[[], Any]]],
        storage_map: CellMap,
        output_cells: Sequence[Cell],
        allow_gc: bool,
    ) -> None:
        self.nodes, self.thunks = [node for node, _ in steps], [thunk for _, thunk in steps]
        self.fgraph, self.storage_map = fgraph, storage_map
        self.inputs = [storage_map[var] for var in fgraph.inputs]
        self.homes = getattr(storage_map, "homes", ())
        self.sources = [storage_map[var] for var in fgraph.outputs]
        self.targets = list(output_cells)
        self.returned = [c for i, c in enumerate(output_cells) if i not in fgraph.update_mapping]
        for output, position in fgraph.update_mapping.items():
            self.targets[output] = (self.homes or self.inputs)[position]

        order = [node for node in self.nodes if node] or fgraph.toposort()
        roots = view_roots(order, through_destroyers=True)
        written = {
            roots.get(v, v) for n in order for i in destroyed_positions(n.op) for v in [n.inputs[i]]
        }
        self.is_overwritten = [var in written for var in fgraph.inputs]
        # Memory that leaves the function must never be offered to an op again.
        leaving = {roots.get(var, var) for var in fgraph.outputs}
        computed = [out for node in order for out in node.outputs]
        self.temporaries = [storage_map[var] for var in computed]
        self.cleared = [storage_map[var] for var in computed if roots.get(var, var) in leaving]
        branches = Branches(order, fgraph.outputs, fgraph.orderings())
        place = {node: k for k, node in enumerate(self.nodes)}
        self.is_lazy = [node in branches.regions for node in self.nodes]
        self.needs: list[Any] = [None] * len(steps)
        for node, sides in branches.needs.items():
            lazy = [tuple([place[each] for each in side]) for side in sides]
            condition = storage_map[node.inputs[0]] if is_conditional(node) else [0]
            self.needs[place[node]] = (*lazy, condition)
        self.frees = self._frees(set(fgraph.outputs), branches) if allow_gc else [()] * len(steps)
        # Users' ops are promised empty cells, and many would mistake an old result.
        self.emptied = [
            tuple([storage_map[out] for out in node.outputs])
            if node and allow_gc and not isinstance(thunk, _OWN_THUNKS)
            else ()
            for node, thunk in steps
        ]

    def _frees(self, outputs: set[Any], branches: Branches) -> list[tuple[Cell, ...]]:
        last_use: dict[Any, int] = {}
        # A lazy node is over once the last node that may demand it is.
        over: dict[Any, int] = {}
        for position, node in reversed(list(enumerate(self.nodes))):
            triggers = branches.regions.get(node, ())  # type: ignore[arg-type]
            over[node] = max([over[trigger] for trigger, _ in triggers], default=position)
            for var in (*node.inputs, *node.outputs) if node else ():
                last_use[var] = max(last_use.get(var, 0), over[node])
        frees: list[list[Cell]] = [[] for _ in self.nodes]
        for var, position in last_use.items():
            if var.owner is not None and var not in outputs:
                frees[position].append(self.storage_map[var])
        return [tuple(cells) for cells in frees]

    def results(self) -> list[Any]:
        """Return the outputs of the latest call."""
        return [cell[0] for cell in self.returned]

    def release(self) -> None:
        """Drop every intermediate result."""
        for cell in self.temporaries:
            cell[0] = None

    def abandon(self, position: int, error: BaseException) -> None:
        """Give up a call in which thunk number `position` raised `error`."""
        if isinstance(error, Exception):
            node = self.nodes[position] or self.thunks[position].failed_node()  # type: ignore[attr-defined]
            blame_node(error, node, [self.storage_map[var][0] for var in node.inputs])
        self.release()


class VM:
    """A callable that runs a graph. ``vm(n_calls=n)`` runs it n times."""

    plan: Plan
    nodes = property(lambda self: self.plan.nodes, doc="The nodes, in the order they run.")
    fgraph = property(lambda self: self.plan.fgraph, doc="The graph.")
    thunks = property(lambda self: self.plan.thunks, doc="The thunk of each node.")

    @property
    def storage_map(self) -> CellMap:
        """The cell in which each variable is found between calls."""
        plan = self.plan
        homes = dict(zip(plan.fgraph.inputs, plan.homes))
        return plan.storage_map | homes if homes else plan.storage_map


class Loop(VM):
    """The VM written in Python. It begins by calling `on_input` with each input and its value."""

    def __init__(self, plan: Plan, on_input: Callable[[Any, Any], Any] | None = None) -> None:
        self.plan, self.on_input = plan, on_input

    def __call__(self, n_calls: int = 1) -> list[Any]:
        held = list(zip(self.plan.inputs, self.plan.homes))
        try:
            for _ in range(n_calls):
                for cell, home in held:
                    cell[0] = home[0]
                self._run()
        finally:
            for cell, _ in held:
                cell[0] = None
        return self.plan.results()

    def _run(self) -> None:
        plan, clock, began = self.plan, self.plan.clock, perf_counter()
        if self.on_input:
            for var, cell in zip(plan.fgraph.inputs, plan.inputs):
                self.on_input(var, cell[0])
        self._separate_inputs()
        for position in self._demanded():
            start = clock is not None and perf_counter()
            try:
                plan.thunks[position]()
            except BaseException as error:
                plan.abandon(position, error)
                raise
            if clock is not None:
                clock[position] += perf_counter() - start, 1
            for cell in plan.frees[position]:
                cell[0] = None
        _store_all(plan.targets, [cell[0] for cell in plan.sources])
        for cell in plan.cleared:
            cell[0] = None
        if clock is not None:
            clock[-1] += perf_counter() - began, 1

    def _demanded(self) -> Iterator[int]:
        """Yield the position of each thunk to run, once those before it have run."""
        plan, done = self.plan, set()
        stack = [(k, False) for k in reversed(range(len(plan.thunks))) if not plan.is_lazy[k]]
        while stack:
            position, is_ready = stack.pop()
            if position in done:
                continue
            needs = None if is_ready else plan.needs[position]
            if needs is None:
                done.add(position)
                yield position
            else:
                stack += [
                    (position, True),
                    *((k, False) for k in reversed(needs[bool(needs[2][0])])),
                ]

    def _separate_inputs(self) -> None:
        """Replace by a copy each input that will be overwritten and cannot safely be."""
        plan = self.plan
        spans = [
            (*byte_bounds(cell[0]), is_overwritten, k)
            for k, (cell, is_overwritten) in enumerate(zip(plan.inputs, plan.is_overwritten))
            if isinstance(cell[0], np.ndarray)
        ] if any(plan.is_overwritten) else []  # fmt: skip
        spans.sort()
        reach = 0  # of the earlier spans that stay
        for (low, high, is_overwritten, k), later in zip_longest(spans, spans[1:]):
            cell, is_alone = plan.inputs[k], reach <= low and not (later and later[0] < high)
            if is_overwritten and not (is_alone and cell[0].flags.writeable):
                cell[0] = cell[0].copy()
            else:
                reach = max(reach, high)


def _store_all(cells: Sequence[Cell], values: Sequence[Any]) -> None:
    """Fill `cells` without running Python in between, so that Ctrl-C leaves all or none filled."""
    list(map(operator.setitem, cells, repeat(0), values))


class CVM(VM, runtime.VM if runtime else object):  # type: ignore[misc]
    """The VM of the native runtime. The thunks from `first_commit` on run all or not at all."""

    def __init__(self, plan: Plan, first_commit: int) -> None:
        self.plan = plan


def either(condition: Cell, if_zero: Sequence[Any], otherwise: Sequence[Any]) -> Any:
    """Return a thunk that runs the thunks of one list or the other, as `condition` says."""

    def thunk() -> None:
        for part in otherwise if condition[0] else if_zero:
            part()

    return runtime.Either(condition, tuple(if_zero), tuple(otherwise)) if runtime else thunk


def on_copies(thunk: Callable[[], Any], cells: Sequence[Cell]) -> Callable[[], Any]:
    """Return a thunk that runs `thunk` with copies in `cells`, and then restores them."""

    def protected() -> None:
        originals = [cell[0] for cell in cells]
        try:
            for cell in cells:
                cell[0] = copy.copy(cell[0])
            thunk()
        finally:
            for cell, value in zip(cells, originals):
                cell[0] = value

    protected.__dict__.update(getattr(thunk, "__dict__", {}), __wrapped__=thunk)
    return protected
