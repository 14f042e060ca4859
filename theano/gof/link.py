"""Linkers: they turn an optimized FunctionGraph into something that can be called."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from theano import native
from theano.configdefaults import config
from theano.gof import compiler
from theano.gof.cc import Module
from theano.gof.container import Container
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Constant, applies
from theano.gof.hints import Cell
from theano.gof.kernels import compile_kernels
from theano.gof.nativeop import NativeOp
from theano.gof.op import CellMap, thunk_for
from theano.gof.plan import Plan
from theano.gof.vm import CVM, VM, Action, Binding, InputCallback, PythonVM, Storage, second_tier

if TYPE_CHECKING:
    from typing_extensions import Self

Schedule = Callable[[FunctionGraph], list[Apply]]


class Linker:
    """The base class of linkers. A subclass supplies `make_vm`."""

    fgraph: FunctionGraph

    def __init__(self, allow_gc: bool | None = None, schedule: Schedule | None = None) -> None:
        self.allow_gc, self._schedule = allow_gc, schedule

    def accept(self, fgraph: FunctionGraph, no_recycling: object = None) -> Self:
        """Return a copy of this linker for `fgraph`. No output's memory is ever recycled."""
        linker = copy.copy(self)
        linker.fgraph = fgraph
        return linker

    def schedule(self, fgraph: FunctionGraph) -> list[Apply]:
        """Return the nodes in the order in which they will run."""
        return self._schedule(fgraph) if self._schedule else fgraph.toposort()

    def make_vm(self, plan: Plan, storage_map: CellMap, outputs: list[Cell]) -> VM:
        """Return the callable that follows `plan` and stores the results in `outputs`."""
        raise NotImplementedError

    def bind(
        self,
        plan: Plan,
        thunks: Sequence[Action],
        storage_map: CellMap,
        outputs: list[Cell],
        commits: bool = False,
    ) -> Binding:
        """Return `plan` with these thunks and cells, timed if the graph has a profile."""
        allow_gc = config.allow_gc if self.allow_gc is None else self.allow_gc
        bound = Binding(plan, thunks, storage_map, outputs, allow_gc, commits)
        if self.fgraph.profile:
            self.fgraph.profile.watch(bound)
        return bound

    def make_thunk(
        self,
        input_storage: Sequence[Cell] | None = None,
        output_storage: Sequence[Cell] | None = None,
        plan: Plan | None = None,
    ) -> tuple[VM, list[Container], list[Container]]:
        """Return a callable without arguments, and the containers of its inputs and outputs."""
        fgraph = self.fgraph
        plan = fgraph.plan = plan or Plan(fgraph, self.schedule(fgraph))
        storage_map = Storage(
            {v: [v.data if isinstance(v, Constant) else None] for v in fgraph.variables}
        )
        homes: list[Cell] = list(input_storage or ()) or [[None] for _ in fgraph.inputs]
        # An inner graph's values are held by the call around it, and arguments by their caller.
        # But a loop returns to a cell at each step, so there even those are held.
        has_state = any(cell[0] is not None for cell in homes)
        if fgraph.is_inner or not (has_state or plan.inner):
            storage_map.update(zip(fgraph.inputs, homes))
        else:
            storage_map.homes = homes
        outputs: list[Cell] = list(output_storage or ()) or [[None] for _ in fgraph.outputs]
        return (
            self.make_vm(plan, storage_map, outputs),
            [Container(var, cell) for var, cell in zip(fgraph.inputs, homes)],
            [Container(var, cell, readonly=True) for var, cell in zip(fgraph.outputs, outputs)],
        )

    def make_function(self, unpack_single: bool = True) -> Callable[..., Any]:
        """Return a plain function of the graph's inputs."""
        vm, inputs, _ = self.make_thunk()

        def run(*values: object) -> Any:
            if len(values) != len(inputs):
                raise TypeError(f"expected {len(inputs)} arguments, got {len(values)}")
            for container, value in zip(inputs, values):
                container.value = value
            results = vm()
            return results[0] if unpack_single and len(results) == 1 else results

        return run


def _build_kernels(plan: Plan) -> None:
    if native.runtime is None:
        compiler.warn_once(
            f"Theano's C runtime is not built ({native.problem}), so everything runs in NumPy, "
            "more slowly. Install a C compiler, then install Theano again."
        )
        return
    in_c = [
        each
        for each in plan.nested()
        if each is plan or getattr(each.fgraph.mode.linker, "impl", None) != "py"
    ]
    nodes = (node for each in in_c for node in each.nodes)
    compile_kernels(
        filter(None, (node.op.kernel(node) for node in nodes if applies(node, NativeOp)))
    )


def _reporting(
    thunk: Action, callback: Callable[..., object], **context: object
) -> Callable[[], None]:
    def run() -> None:
        thunk()
        callback(thunk=thunk, **context)

    run.__dict__.update(getattr(thunk, "__dict__", {}), __wrapped__=thunk)
    return run


class VM_Linker(Linker):
    """Gives each node a thunk: C where there is any, unless `c_thunks` is false.

    The thunks are run by the C VM if `use_cloop`, and otherwise by a loop in Python. `callback`
    is called after each, with the keywords ``node``, ``thunk``, ``storage_map`` and
    ``compute_map``; `callback_input` before the first, with each input and its value. `lazy` and
    `allow_partial_eval` have no effect: branches are always lazy, and ``output_subset`` works.
    """

    impl: str | None = None
    callback: Callable[..., object] | None = None
    callback_input: InputCallback | None = None

    def __init__(
        self,
        allow_gc: bool | None = None,
        use_cloop: bool = False,
        schedule: Schedule | None = None,
        c_thunks: bool | None = True,
        callback: Callable[..., object] | None = None,
        callback_input: InputCallback | None = None,
        lazy: bool | None = None,
        allow_partial_eval: bool | None = None,
    ) -> None:
        super().__init__(allow_gc, schedule)
        self.use_cloop, self.callback, self.callback_input = use_cloop, callback, callback_input
        if c_thunks is not None and not c_thunks:
            self.impl = "py"

    def node_thunk(self, node: Apply, storage_map: CellMap, compute_map: CellMap) -> Action:
        """Return the thunk of one node."""
        return thunk_for(node, storage_map, compute_map, [], self.impl)

    def make_vm(self, plan: Plan, storage_map: CellMap, outputs: list[Cell]) -> VM:
        if self.impl != "py":
            _build_kernels(plan)
        # Every node runs, in order, so a thunk that asks always finds its inputs computed.
        computed: CellMap = {var: [True] for var in storage_map}
        nodes = plan.nodes
        thunks = [self.node_thunk(node, storage_map, computed) for node in nodes]
        if (profile := self.fgraph.profile) and profile.records_memory:
            thunks = [profile.measuring(*step, storage_map) for step in zip(nodes, thunks)]
        if self.callback:
            maps = {"storage_map": storage_map, "compute_map": computed}
            thunks = [_reporting(t, self.callback, node=n, **maps) for n, t in zip(nodes, thunks)]
        is_watched = self.callback or self.callback_input
        in_c = self.use_cloop and native.runtime is not None and not is_watched
        bound = self.bind(plan, thunks, storage_map, outputs, commits=in_c)
        if in_c and self.fgraph.device_vm and not (self.fgraph.profile or self.fgraph.is_inner):
            return cast("VM", self.fgraph.device_vm(bound))
        if in_c and self.impl != "py" and not self.fgraph.profile:
            bound.tier = second_tier(bound)
        return CVM(bound, bound.first_commit) if in_c else PythonVM(bound, self.callback_input)


class PerformLinker(VM_Linker):
    """Runs each node's ``perform``, in a Python loop."""

    def __init__(self, allow_gc: bool | None = None, schedule: Schedule | None = None) -> None:
        super().__init__(allow_gc, schedule=schedule, c_thunks=False)


class OpWiseCLinker(VM_Linker):
    """Runs each node's C code, in a Python loop. Errors always describe their node."""

    def __init__(
        self,
        fallback_on_perform: bool = True,
        allow_gc: bool | None = None,
        nice_errors: bool = True,
        schedule: Schedule | None = None,
    ) -> None:
        super().__init__(allow_gc, schedule=schedule)
        self.impl = None if fallback_on_perform else "c"


class CLinker(Linker):
    """Compiles the whole graph into one module. Every op must have C code."""

    def __init__(self, schedule: Schedule | None = None) -> None:
        super().__init__(False, schedule)

    def make_vm(self, plan: Plan, storage_map: CellMap, outputs: list[Cell]) -> VM:
        if not compiler.command():
            raise compiler.CompileError("linker='c' needs a compiler, and config.cxx names none")
        _build_kernels(plan)
        thunks = [Module(plan.nodes, self.fgraph.outputs).thunk(storage_map)] if plan.nodes else []
        return PythonVM(self.bind(plan.as_one_step(), thunks, storage_map, outputs))
