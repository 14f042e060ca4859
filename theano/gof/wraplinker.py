"""Linkers that run several others side by side, and hand each node's thunks to the user."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

from theano.gof.graph import Apply, Constant
from theano.gof.hints import Cell
from theano.gof.link import Linker, OpWiseCLinker, PerformLinker, Schedule
from theano.gof.op import CellMap
from theano.gof.plan import Plan
from theano.gof.vm import VM, Action, PythonVM


class _SideBySide(PythonVM):
    """Follows the plan of the first machine, after giving the `others` copies of its inputs."""

    others: Sequence[VM] = ()

    def _separate_inputs(self) -> None:
        super()._separate_inputs()
        for machine in self.others:
            machine.bound.release()
            for theirs, ours in zip(machine.bound.inputs, self.bound.inputs):
                theirs[0] = copy.deepcopy(ours[0])


class WrapLinker(Linker):
    """Calls ``wrapper(position, node, *thunks)`` for each node, with a thunk from each linker.

    The wrapper must run the thunks. Each linker has its own values; the first gives the results.
    """

    def __init__(self, linkers: Sequence[Linker], wrapper: Callable[..., object]) -> None:
        if not linkers or not all(hasattr(linker, "node_thunk") for linker in linkers):
            raise TypeError("WrapLinker needs a list of linkers that give each node a thunk")
        super().__init__()
        self.linkers, self.wrapper = list(linkers), wrapper

    def make_vm(self, plan: Plan, storage_map: CellMap, outputs: list[Cell]) -> VM:
        machines = []
        for k, linker in enumerate(self.linkers):
            own: Any = linker.accept(self.fgraph)
            own.use_cloop = False
            cells = {v: [v.data if isinstance(v, Constant) else None] for v in storage_map}
            machines.append(own.make_vm(plan, cells if k else storage_map, outputs))
        groups = zip(*[machine.thunks for machine in machines])
        thunks = [self._step(k, *step) for k, step in enumerate(zip(plan.nodes, groups))]
        result = _SideBySide(self.bind(plan, thunks, storage_map, outputs))
        result.others = machines[1:]
        return result

    def _step(self, position: int, node: Apply, thunks: Sequence[Action]) -> Action:
        return lambda: self.wrapper(position, node, *thunks)


class _InTurn(list[Callable[..., object]]):
    def __call__(self, *arguments: object) -> None:
        for wrapper in self:
            wrapper(*arguments)


def WrapLinkerMany(
    linkers: Sequence[Linker], wrappers: Sequence[Callable[..., object]]
) -> WrapLinker:
    """Return a WrapLinker that calls each of `wrappers` in turn."""
    return WrapLinker(linkers, _InTurn(wrappers))


class DualLinker(WrapLinker):
    """Runs each node by ``perform`` and in C, and hands `checker` the two cells of each result.

    By default, results that differ beyond rounding are an error.
    """

    def __init__(
        self,
        checker: Callable[[Cell, Cell], object] | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        super().__init__([PerformLinker(), OpWiseCLinker()], self._compare)
        self.checker, self._schedule = checker, schedule

    def _compare(self, position: int, node: Apply, in_python: Any, in_c: Any) -> None:
        in_python()
        in_c()
        for out, first, second in zip(node.outputs, in_python.outputs, in_c.outputs):
            if self.checker:
                self.checker(first, second)
            elif not out.type.values_eq_approx(first[0], second[0]):
                raise ValueError(f"perform gives {first[0]!r}, but the C code {second[0]!r}")
