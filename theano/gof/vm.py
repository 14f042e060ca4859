"""Virtual machines, which follow a plan that is bound to thunks and cells."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat, zip_longest
from time import perf_counter
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.lib.array_utils import byte_bounds

from theano.gof.failure import blame_node
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.laziness import is_conditional
from theano.gof.op import CellMap
from theano.gof.plan import Plan
from theano.gof.utils import Hook
from theano.native import runtime

#: A thunk, or anything else that is called without arguments for its effect on cells.
Action: TypeAlias = Callable[[], object]
InputCallback: TypeAlias = Callable[[Variable, Any], object]


class Observer(Protocol):
    """What the C VM asks of the second tier."""

    def look(self) -> int:
        """Return after how many calls to be asked again; or 0, to `observe` this call."""

    def observe(self, position: int) -> None:
        """Note the results of the step at `position`."""


second_tier: Hook[[Binding], Observer | None] = Hook("second_tier")
_OWN_THUNKS = (runtime.Thunk, runtime.Either, runtime.Stepper, runtime.VM) if runtime else ()


class Storage(dict[Variable, Cell]):
    """The cell of each variable, where the inputs live in `homes` between calls.

    A call begins by taking their values into cells of its own. So it holds what it reads, and sees
    one value of each input throughout, whatever another thread stores meanwhile.
    """

    homes: Sequence[Cell] = ()


class Binding:
    """A plan with a thunk for each step, and with lists of cells in place of its variables.

    Before thunk i, ``emptied[i]`` are emptied. After it ``frees[i]`` are, but that the C VM leaves
    small arrays to be filled again. At the end each of `sources` is stored in its target, which
    delivers the results and the updates, and `cleared` are emptied. `needs` are those of the steps,
    each followed by the cell of its condition.

    Only the runtime's thunks can be checked before they run, and only by a VM that `commits`.
    Otherwise no step is a commit, and states are overwritten in copies.
    """

    #: None, or an array to which the VM adds seconds and runs: for each thunk, then for the whole.
    clock: Array | None = None
    #: None, or what makes `shortcuts` once the C VM has run often enough.
    tier: Observer | None = None

    def __init__(
        self,
        plan: Plan,
        thunks: Sequence[Action],
        storage_map: CellMap,
        output_cells: Sequence[Cell],
        allow_gc: bool,
        commits: bool = False,
    ) -> None:
        fgraph, steps = plan.fgraph, plan.steps

        def cells(variables: Iterable[Variable]) -> tuple[Cell, ...]:
            return tuple([storage_map[var] for var in variables])

        self.plan, self.storage_map, self.nodes = plan, storage_map, [s.node for s in steps]
        commits = commits and all(isinstance(t, runtime.Thunk) for t in thunks[plan.first_commit :])
        self.first_commit = plan.first_commit if commits else len(steps)
        self.thunks = [
            on_copies(thunk, cells(step.states)) if step.states and k < self.first_commit else thunk
            for k, (step, thunk) in enumerate(zip(steps, thunks, strict=True))
        ]
        self.inputs, self.sources = cells(fgraph.inputs), cells(fgraph.outputs)
        self.homes, self.is_overwritten = getattr(storage_map, "homes", ()), plan.is_overwritten
        self.targets = list(output_cells)
        self.returned = [c for i, c in enumerate(output_cells) if i not in fgraph.update_mapping]
        for output, position in fgraph.update_mapping.items():
            self.targets[output] = (self.homes or self.inputs)[position]
        computed = [out for node in plan.nodes for out in node.outputs]
        leaving = plan.returned_buffers()
        self.temporaries = cells(computed)
        self.cleared = cells(var for var in computed if plan.buffer(var) in leaving)
        #: For each step, the routines that can stand for the steps from there on.
        self.shortcuts: list[tuple[object, ...]] = [()] * len(steps)
        self.is_lazy = [step.is_lazy for step in steps]
        self.needs = [
            (s.needs[0], s.needs[1], self._condition(s.node)) if s.needs else None for s in steps
        ]
        self.frees = [cells(step.frees) if allow_gc else () for step in steps]
        # Users' ops are promised empty cells, and many would mistake an old result.
        self.emptied = [
            cells(node.outputs) if node and allow_gc and not isinstance(thunk, _OWN_THUNKS) else ()
            for node, thunk in zip(self.nodes, self.thunks)
        ]

    def _condition(self, node: Apply | None) -> Cell:
        return self.storage_map[node.inputs[0]] if node and is_conditional(node) else [0]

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

    bound: Binding

    if TYPE_CHECKING:  # CVM must find the runtime's

        def __call__(self, n_calls: int = 1) -> list[Any]: ...

    @property
    def plan(self) -> Plan:
        """What a call does."""
        return self.bound.plan

    @property
    def nodes(self) -> list[Apply | None]:
        """The nodes, in the order they run."""
        return self.bound.nodes

    @property
    def fgraph(self) -> FunctionGraph:
        """The graph."""
        return self.plan.fgraph

    @property
    def thunks(self) -> list[Action]:
        """The thunk of each node."""
        return self.bound.thunks

    @property
    def storage_map(self) -> CellMap:
        """The cell in which each variable is found between calls."""
        bound = self.bound
        homes = dict(zip(bound.plan.fgraph.inputs, bound.homes))
        return bound.storage_map | homes if homes else bound.storage_map


class PythonVM(VM):
    """The VM written in Python. It begins by calling `on_input` with each input and its value."""

    def __init__(self, bound: Binding, on_input: InputCallback | None = None) -> None:
        self.bound, self.on_input = bound, on_input

    def __call__(self, n_calls: int = 1) -> list[Any]:
        held = list(zip(self.bound.inputs, self.bound.homes))
        try:
            for _ in range(n_calls):
                for cell, home in held:
                    cell[0] = home[0]
                self._run()
        finally:
            for cell, _ in held:
                cell[0] = None
        return self.bound.results()

    def _run(self) -> None:
        bound, clock, began = self.bound, self.bound.clock, perf_counter()
        if self.on_input:
            for var, cell in zip(bound.plan.fgraph.inputs, bound.inputs):
                self.on_input(var, cell[0])
        self._separate_inputs()
        for position in self._demanded():
            start = clock is not None and perf_counter()
            try:
                bound.thunks[position]()
            except BaseException as error:
                bound.abandon(position, error)
                raise
            if clock is not None:
                clock[position] += perf_counter() - start, 1
            for cell in bound.frees[position]:
                cell[0] = None
        _store_all(bound.targets, [cell[0] for cell in bound.sources])
        for cell in bound.cleared:
            cell[0] = None
        if clock is not None:
            clock[-1] += perf_counter() - began, 1

    def _demanded(self) -> Iterator[int]:
        """Yield the position of each thunk to run, once those before it have run."""
        bound, done = self.bound, set()
        stack = [(k, False) for k in reversed(range(len(bound.thunks))) if not bound.is_lazy[k]]
        while stack:
            position, is_ready = stack.pop()
            if position in done:
                continue
            needs = None if is_ready else bound.needs[position]
            if needs is None:
                done.add(position)
                yield position
            else:
                stack += [
                    (position, True),
                    *((k, False) for k in reversed(needs[1] if needs[2][0] else needs[0])),
                ]

    def _separate_inputs(self) -> None:
        """Replace by a copy each input that will be overwritten and cannot safely be."""
        bound = self.bound
        spans = [
            (*byte_bounds(cell[0]), is_overwritten, k, cell[0])
            for k, (cell, is_overwritten) in enumerate(zip(bound.inputs, bound.is_overwritten))
            if isinstance(cell[0], np.ndarray)
        ] if any(bound.is_overwritten) else []  # fmt: skip
        spans.sort()
        reach = 0  # of the earlier spans that stay
        for (low, high, is_overwritten, k, array), later in zip_longest(spans, spans[1:]):
            is_alone = reach <= low and not (later and later[0] < high)
            if is_overwritten and not (is_alone and array.flags.writeable):
                bound.inputs[k][0] = array.copy()
            else:
                reach = max(reach, high)


def _store_all(cells: Sequence[Cell], values: Sequence[object]) -> None:
    """Fill `cells` without running Python in between, so that Ctrl-C leaves all or none filled."""
    list(map(operator.setitem, cells, repeat(0), values))


class CVM(VM, runtime.VM if runtime else object):  # type: ignore[misc]
    """The VM of the native runtime."""

    def __init__(self, bound: Binding, first_commit: int) -> None:
        self.bound = bound


def either(condition: Cell, if_zero: Sequence[Action], otherwise: Sequence[Action]) -> Action:
    """Return a thunk that runs the thunks of one list or the other, as `condition` says."""

    def thunk() -> None:
        for part in otherwise if condition[0] else if_zero:
            part()

    return runtime.Either(condition, tuple(if_zero), tuple(otherwise)) if runtime else thunk


def on_copies(thunk: Action, cells: Sequence[Cell]) -> Action:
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
