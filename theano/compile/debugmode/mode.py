"""The mode itself, with its linker and its VM."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from theano.compile.debugmode.errors import StochasticOrder
from theano.compile.debugmode.nodes import CheckedThunk, check_value
from theano.compile.debugmode.rewrites import EditLog, GraphEdit, check_edits
from theano.compile.debugmode.values import snapshot
from theano.compile.inner import HasInnerGraph
from theano.compile.mode import LinkerLike, Mode, OptimizerLike
from theano.configdefaults import checked_storage_kinds, config
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Cell, Thunk
from theano.gof.link import VM_Linker
from theano.gof.op import CellMap
from theano.gof.plan import Plan
from theano.gof.utils import as_list
from theano.gof.vm import VM, Binding, PythonVM


class _CheckingLoop(PythonVM):
    """Checks the inputs before the nodes run, and the rewrites before any update is stored."""

    def __init__(
        self, bound: Binding, values: dict[Variable, object], edits: list[GraphEdit]
    ) -> None:
        super().__init__(bound)
        self.values, self.edits = values, edits

    def _demanded(self) -> Iterator[int]:
        fgraph = self.plan.fgraph
        self.values.clear()
        for var, (value,) in zip(fgraph.inputs, self.bound.inputs):
            if value is not None and not fgraph.is_inner:
                check_value(var, value, f"The input {var}", fgraph.mode.check_isfinite)
            self.values[var] = snapshot(value)
        yield from super()._demanded()
        check_edits(self.edits, self.values)
        self.values.clear()


def _as_written(node: Apply) -> list[GraphEdit]:
    """An op may rework its graph as it is linked. That counts as a rewrite of the whole node."""
    if not isinstance(node.op, HasInnerGraph) or node.op.mode is not None:
        return []
    reason = f"of the graph inside {node.op}"
    pairs = zip(node.clone().outputs, node.outputs)
    return [
        GraphEdit(client, i, old, var, reason) for old, var in pairs for client, i in var.clients
    ]


class DebugLinker(VM_Linker):
    """Runs each node under the checks that the DebugMode of its graph asks for."""

    values: dict[Variable, object]

    def __init__(self) -> None:
        super().__init__(allow_gc=False)

    def __repr__(self) -> str:
        return "DebugLinker()"

    def node_thunk(self, node: Apply, storage_map: CellMap, compute_map: CellMap) -> Thunk:
        return CheckedThunk(node, storage_map, self.values, self.fgraph.mode)

    def make_vm(self, plan: Plan, storage_map: CellMap, outputs: list[Cell]) -> VM:
        fgraph: Any = self.fgraph
        self.values, self.impl = {}, None if fgraph.mode.check_c_code else "py"
        inside = [] if fgraph.is_inner else [e for node in plan.nodes for e in _as_written(node)]
        bound = super().make_vm(plan, storage_map, outputs).bound
        return _CheckingLoop(bound, self.values, [*fgraph.edit_log.edits, *inside])


class DebugMode(Mode):
    """Checks ops and rewrites, and raises a DebugModeError at the first fault.

    What is None comes from ``config.DebugMode``, and `linker` has no effect.

    :param stability_patience: how often to optimize each graph, to compare the steps taken.
    :param check_c_code: run C code.
    :param check_py_code: where C code runs, run ``perform`` too.
    :param check_isfinite: refuse NaN and infinities.
    :param check_preallocated_output: the kinds of old memory to offer for outputs.
    :param require_matching_strides: if the strides of C and Python differ, 1 warns and 2 raises.
    """

    def __init__(
        self,
        optimizer: OptimizerLike = "fast_run",
        stability_patience: int | None = None,
        check_c_code: bool | None = None,
        check_py_code: bool | None = None,
        check_isfinite: bool | None = None,
        check_preallocated_output: str | Sequence[str] | None = None,
        require_matching_strides: int | None = None,
        linker: LinkerLike = None,
    ) -> None:
        def chosen(value: object, flag: str) -> Any:
            return getattr(config.DebugMode, flag) if value is None else value

        super().__init__(DebugLinker(), optimizer)
        self.stability_patience = chosen(stability_patience, "patience")
        self.check_c_code = chosen(check_c_code, "check_c")
        self.check_py_code = chosen(check_py_code, "check_py")
        self.check_isfinite = chosen(check_isfinite, "check_finite")
        self.require_matching_strides = chosen(require_matching_strides, "check_strides")
        self.check_preallocated_output = checked_storage_kinds(
            ":".join(as_list(chosen(check_preallocated_output, "check_preallocated_output")))
        )
        if not (self.check_c_code or self.check_py_code):
            raise ValueError("DebugMode needs at least one of check_c_code and check_py_code")

    def _logged(self, fgraph: FunctionGraph) -> list[str]:
        log = vars(fgraph)["edit_log"] = EditLog()
        fgraph.attach_feature(log)
        self.optimizer.optimize(fgraph)
        fgraph.check_integrity()
        order = [f"run {type(node.op).__name__}" for node in fgraph.toposort()]
        return [*log.steps(), *order]

    def optimize(self, fgraph: FunctionGraph) -> None:
        twins = [fgraph.clone() for _ in range(self.stability_patience - 1)]
        steps = self._logged(fgraph)
        for twin in twins:
            twin.mode = self
            pairs = itertools.zip_longest(steps, self._logged(twin), fillvalue="(nothing)")
            for number, (first, second) in enumerate(pairs):
                if first != second:
                    raise StochasticOrder(
                        f"Two optimizations of one graph part at step {number}. A rewrite may "
                        f"depend on the order of a set, or keep state.\n  {first}\n  {second}"
                    )
