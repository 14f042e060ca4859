"""FunctionMaker: copies a graph, optimizes it, makes its outputs safe to hand out, and links it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from time import perf_counter
from typing import Any

from theano.compile.copies import deep_copy_op
from theano.compile.function_module import Function, ProfiledFunction, ProfileLike
from theano.compile.io import In, Out
from theano.compile.mode import ModeLike, get_mode
from theano.compile.profiling import as_profile
from theano.compile.progress import BUILDING, OPTIMIZING, progress
from theano.configdefaults import config
from theano.configparser import change_flags
from theano.gof.container import Container
from theano.gof.destroyhandler import DestroyHandler, destroyed_positions, view_roots
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Constant, Variable, nodes_in_order
from theano.gof.hints import Cell
from theano.gof.pickling import FORMAT_VERSION, check_version
from theano.gof.toolbox import PreserveNames
from theano.gof.trace import not_recording, warn_user
from theano.gof.utils import as_list, collector_paused


class UnusedInputError(Exception):
    """A function is given an input that none of its outputs needs."""


class FunctionMaker:
    """Holds the optimized graph, `fgraph`, of a function with these `inputs` and `outputs`.

    `inputs` includes the shared variables. `outputs` is None, an Out or a list of them.
    The graph of an op `is_inner`.
    """

    def __init__(
        self,
        inputs: Sequence[In],
        outputs: Out | Sequence[Out] | None,
        mode: ModeLike = None,
        accept_inplace: bool = False,
        on_unused_input: str | None = None,
        output_keys: list[Hashable] | None = None,
        name: str | None = None,
        profile: ProfileLike = None,
        is_inner: bool = False,
    ) -> None:
        start = perf_counter()
        self.inputs, self.orig_outputs = list(inputs), outputs
        self.outputs: list[Out] = [] if outputs is None else as_list(outputs)
        self.mode, self.accept_inplace = get_mode(mode), accept_inplace
        self.output_keys, self.name = output_keys, name
        self.profile = as_profile(profile, self.mode, name)
        with collector_paused(), not_recording(), progress(name, OPTIMIZING):
            self.fgraph = self._copy_graph()
            vars(self.fgraph).update(
                mode=self.mode, profile=self.profile, is_inner=is_inner, name=name
            )
            self._check_unused(on_unused_input or config.on_unused_input)
            self._protect_inputs()
            if self.profile:
                self.profile.find_upcasts(self.fgraph)
            copied = perf_counter()
            with change_flags(
                compute_test_value=config.compute_test_value_opt, warn_float64="ignore"
            ):
                self.mode.optimize(self.fgraph)
                self._separate_outputs()
        self.linker = self.mode.linker.accept(self.fgraph)
        self._seconds = perf_counter() - start
        if self.profile:
            self.profile.optimizer_time += perf_counter() - copied
            self.profile.compile_time += perf_counter() - start

    @property
    def expanded_inputs(self) -> list[In]:
        """The same as ``inputs``."""
        return self.inputs

    def _copy_graph(self) -> FunctionGraph:
        variables = [spec.variable for spec in self.inputs]
        if len(set(variables)) < len(variables):
            twice = next(var for var in variables if variables.count(var) > 1)
            raise UnusedInputError(f"The variable {twice} is listed twice among the inputs.")
        updated = {i: spec.update for i, spec in enumerate(self.inputs) if spec.update is not None}
        results = [*(out.variable for out in self.outputs), *updated.values()]
        mapping = dict(enumerate(updated, len(self.outputs)))
        return FunctionGraph(variables, results, [PreserveNames()], update_mapping=mapping)

    def _check_unused(self, policy: str) -> None:
        if policy not in ("raise", "warn", "ignore"):
            raise ValueError(f"on_unused_input must be 'raise', 'warn' or 'ignore', got {policy!r}")
        for position, (spec, var) in enumerate(zip(self.inputs, self.fgraph.inputs)):
            if self.fgraph.uses[var] or spec.update is not None or policy == "ignore":
                continue
            message = (
                f"The input {var}, at position {position}, is not needed to compute the outputs. "
                "Pass on_unused_input='ignore' if that is intended."
            )
            if policy == "raise":
                raise UnusedInputError(message)
            warn_user(message)

    def _protect_inputs(self) -> None:
        """Protect the inputs, unless they are mutable or the user's own ops overwrite them."""
        fgraph = self.fgraph
        writers = [node for node in fgraph.apply_nodes if getattr(node.op, "destroy_map", None)]
        if writers and not self.accept_inplace:
            raise TypeError(
                f"{writers[0]} overwrites an input; pass accept_inplace=True to allow it"
            )
        roots = view_roots(fgraph.toposort()) if writers else {}
        targets = [node.inputs[k] for node in writers for k in destroyed_positions(node.op)]
        overwritten = {roots.get(var, var) for var in targets}
        for spec, var in zip(self.inputs, fgraph.inputs):
            keeps_default = spec.value is not None and spec.update is None
            var.tag.indestructible = keeps_default or not (spec.mutable or var in overwritten)
        if writers:
            fgraph.attach_feature(DestroyHandler())
            fgraph.validate()

    def _separate_outputs(self) -> None:
        """Copy each output whose memory is a constant's, an input's or an earlier output's."""
        fgraph = self.fgraph
        order = nodes_in_order((), fgraph.outputs)
        roots, viewed = view_roots(order, through_destroyers=True), view_roots(order)
        specs = dict(zip(fgraph.inputs, self.inputs))
        borrowed_by_all: dict[Variable, bool] = {}
        # Updates choose first, so that one made in place keeps its memory.
        for position in [*fgraph.update_mapping, *range(len(self.outputs))]:
            var, is_update = fgraph.outputs[position], position in fgraph.update_mapping
            root, borrow = roots.get(var, var), not is_update and self.outputs[position].borrow
            spec = specs.get(viewed.get(var, var))
            if root in borrowed_by_all:
                may_share = borrow and borrowed_by_all[root]
            elif spec is not None:
                may_share = spec.update is not None if is_update else borrow and spec.borrow
            else:
                may_share = not isinstance(root, Constant)
            if may_share:
                borrowed_by_all[root] = borrow
            else:
                fgraph.change_input("output", position, deep_copy_op(var), "separate_outputs")

    def create(self, input_storage: Sequence[Cell] | None = None) -> Function:
        """Link a Function. Its inputs live in `input_storage`, or start from their defaults."""
        start, containers = perf_counter(), []
        for position, spec in enumerate(self.inputs):
            container = Container(
                spec.variable, [None], False, spec.strict, spec.allow_downcast, spec.name
            )
            if input_storage is not None:
                container.storage = input_storage[position]
            elif isinstance(spec.value, Container):
                container.storage = spec.value.storage
            else:
                container.value = spec.value
            containers.append(container)
        with collector_paused(), not_recording(), progress(self.name, BUILDING, self._seconds):
            vm, _, results = self.linker.make_thunk([c.storage for c in containers])
        if self.profile:
            self.profile.linker_time += (seconds := perf_counter() - start)
            self.profile.compile_time += seconds
        kind = ProfiledFunction if self.profile else Function
        return kind(vm, containers, results[: len(self.outputs)], self)

    def __getstate__(self) -> tuple[object, ...]:
        # Only the graph as the user wrote it is stored, so a later release can optimize it anew.
        return (
            FORMAT_VERSION,
            self.inputs,
            self.orig_outputs,
            self.mode,
            self.accept_inplace,
            self.output_keys,
            self.name,
        )

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(state[0], "function")
        inputs, outputs, mode, accept_inplace, output_keys, name = state[1:]
        if config.unpickle_function:
            FunctionMaker.__init__(
                self, inputs, outputs, mode, accept_inplace, "ignore", output_keys, name
            )
