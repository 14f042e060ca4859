"""Linkers that run several others side by side, and hand each node's thunks to the user."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

from theano.gof.graph import Apply, Constant
from theano.gof.link import Linker
from theano.gof.op import Cell, CellMap
from theano.gof.vm import VM, Loop


class _SideBySide(Loop):
    """Follows the plan of the first machine, after giving the `others` copies of its inputs."""

    others: Sequence[VM] = ()

    def _separate_inputs(self) -> None:
        super()._separate_inputs()
        for machine in self.others:
            machine.plan.release()
            for theirs, ours in zip(machine.plan.inputs, self.plan.inputs):
                theirs[0] = copy.deepcopy(ours[0])


class WrapLinker(Linker):
    """Calls ``wrapper(position, node, *thunks)`` for each node, with a thunk from each linker.

    The wrapper must run the thunks. Each linker has its own values; the first gives the results.
    """

    def __init__(self, linkers: Sequence[Linker], wrapper: Callable[..., Any]) -> None:
        if not linkers or not all(hasattr(linker, "node_thunk") for linker in linkers):
            raise TypeError("WrapLinker needs a list of linkers that give each node a thunk")
        super().__init__()
        self.linkers, self.wrapper = list(linkers), wrapper

    def make_vm(self, order: list[Apply], storage_map: CellMap, outputs: list[Cell]) -> VM:
        machines = []
        for k, linker in enumerate(self.linkers):
            own: Any = linker.accept(self.fgraph)
            own.use_cloop = False
            cells = {v: [v.data if isinstance(v, Constant) else None] for v in storage_map}
            machines.append(own.make_vm(order, cells if k else storage_map, outputs))
        groups = zip(*[machine.thunks for machine in machines])
        steps = [(node, self._step(k, node, g)) for k, (node, g) in enumerate(zip(order, groups))]
        result = _SideBySide(self.make_plan(steps, storage_map, outputs))
        result.others = machines[1:]
        return result

    def _step(self, position: int, node: Apply, thunks: Sequence[Any]) -> Callable[[], Any]:
        return lambda: self.wrapper(position, node, *thunks)


class _InTurn(list):
    def __call__(self, *arguments: Any) -> None:
        for wrapper in self:
            wrapper(*arguments)


def WrapLinkerMany(linkers: Sequence[Linker], wrappers: Sequence[Callable[..., Any]]) -> WrapLinker:
    """Return a WrapLinker that calls each of `wrappers` in turn."""
    return WrapLinker(linkers, _InTurn(wrappers))
