"""MonitorMode: calls the user's functions before and after each node runs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from theano.compile.mode import LinkerLike, Mode, OptimizerLike
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Cell
from theano.gof.link import VM_Linker
from theano.gof.op import CellMap
from theano.gof.plan import Plan
from theano.gof.tree import debugprint
from theano.gof.utils import takes_graph_first
from theano.gof.vm import VM, Action

Callback: TypeAlias = Callable[..., object]


class MonitoringLinker(VM_Linker):
    """Runs each thunk between `before` and `after`, which get its position, node and itself."""

    def __init__(self, before: Callback | None, after: Callback | None) -> None:
        super().__init__()
        self.before, self.after = before, after

    def make_vm(self, plan: Plan, storage_map: CellMap, outputs: list[Cell]) -> VM:
        machine = super().make_vm(plan, storage_map, outputs)
        machine.thunks[:] = map(
            self._watched, range(len(plan.nodes)), plan.nodes, list(machine.thunks)
        )
        return machine

    def _watched(self, position: int, node: Apply, thunk: Action) -> Callable[[], None]:
        before, after = (
            partial(call, self.fgraph) if call and takes_graph_first(call, 3) else call
            for call in (self.before, self.after)
        )

        def run() -> None:
            if before:
                before(position, node, thunk)
            thunk()
            if after:
                after(position, node, thunk)

        return run


class MonitorMode(Mode):
    """Calls `pre_func` and `post_func` with ``(position, node, thunk)`` around each node.

    The cells of the node's values are ``thunk.inputs`` and ``thunk.outputs``.
    """

    def __init__(
        self,
        pre_func: Callback | None = None,
        post_func: Callback | None = None,
        optimizer: OptimizerLike = "default",
        linker: LinkerLike = None,
    ) -> None:
        if linker is not None:
            raise ValueError("MonitorMode brings its own linker")
        self.pre_func, self.post_func = pre_func, post_func
        super().__init__(MonitoringLinker(pre_func, post_func), optimizer)


def numbers_in(value: object) -> Iterator[np.ndarray]:
    """Yield the arrays of floating-point or complex numbers that a value of any type holds."""
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from numbers_in(item)
    elif hasattr(value, "tocoo") and hasattr(value, "data"):
        yield from numbers_in(value.data)
    elif hasattr(value, "__array__") or isinstance(value, (float, complex)):
        if (array := np.asarray(value)).dtype.kind in "fc":
            yield array


def contains_nan(arr: object, node: Apply | None = None, var: Variable | None = None) -> bool:
    """Tell whether a value of any type holds a NaN. `node` and `var` have no effect."""
    return any(np.isnan(x).any() for x in numbers_in(arr))


def contains_inf(arr: object, node: Apply | None = None, var: Variable | None = None) -> bool:
    """Tell whether a value of any type holds an infinity. `node` and `var` have no effect."""
    return any(np.isinf(x).any() for x in numbers_in(arr))


def is_uninitialised(var: Variable) -> bool:
    """Tell whether the items of `var` are whatever its memory held."""
    return var.owner is not None and var.owner.op.leaves_uninitialised


def detect_nan(i: int, node: Apply, fn: Any) -> None:
    """A `post_func` that prints each node which has a NaN among its outputs."""
    values = [cell[0] for cell in fn.outputs]
    if not is_uninitialised(node.outputs[0]) and contains_nan(values):
        print("*** NaN detected ***")
        debugprint(node)
        print(f"Inputs : {[cell[0] for cell in fn.inputs]}\nOutputs: {values}")
