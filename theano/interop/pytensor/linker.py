"""The linker, which hands a PyTensor graph to our compiler, and the mode that has it."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Sequence

from pytensor.compile.mode import Mode, register_linker, register_mode
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.link.basic import Container, Linker
from pytensor.scalar import ScalarType
from pytensor.tensor.random.type import RandomGeneratorType

from theano.compile.function_module import Function
from theano.compile.io import In, Out
from theano.compile.maker import FunctionMaker
from theano.compile.mode import FAST_RUN
from theano.compile.sharedvalue import SharedVariable
from theano.configparser import change_flags
from theano.gof.graph import ancestors
from theano.gof.hints import Cell
from theano.gof.opt import MergeOptimizer
from theano.gof.trace import not_recording
from theano.gof.utils import collector_paused
from theano.interop.pytensor.cheaper import cheaper_forms
from theano.interop.pytensor.foreign import Exported
from theano.interop.pytensor.table import translated
from theano.interop.pytensor.truths import wide_truths
from theano.interop.pytensor.types import type_for, with_lengths

# These come just before fusion, and after constants have been folded.
_OWN_MODE = FAST_RUN.register((cheaper_forms, 48.4), (MergeOptimizer(), 48.5), (wide_truths, 48.6))


def _compiled(fgraph: FunctionGraph, cells: Sequence[Cell]) -> Function:
    """Return a function without arguments, which finds the inputs of `fgraph` in `cells`."""
    inputs = [type_for(var.type).make_variable(var.name) for var in fgraph.inputs]
    with collector_paused(), not_recording(), change_flags(compute_test_value="off"):
        given = [with_lengths(x, var.type) for x, var in zip(inputs, fgraph.inputs)]
        outputs = [
            Exported(var.type)(x) if isinstance(var.type, ScalarType) else x
            for x, var in zip(translated(fgraph.inputs, fgraph.outputs, given), fgraph.outputs)
        ]
    # PyTensor stores the updates. Only a generator is advanced where it lies.
    updated = set((fgraph.update_mapping or {}).values())
    specs = [
        In(x, implicit=True, mutable=k in updated and isinstance(var.type, RandomGeneratorType))
        for k, (x, var) in enumerate(zip(inputs, fgraph.inputs))
    ]
    own = [x for x in ancestors(outputs) if isinstance(x, SharedVariable)]
    specs += [In(x, implicit=True) for x in own]
    maker = FunctionMaker(specs, [Out(x) for x in outputs], _OWN_MODE, on_unused_input="ignore")
    return maker.create([*cells, *(x.container.storage for x in own)])


class TheanoLinker(Linker):  # type: ignore[misc]
    """Runs a PyTensor graph on Theano. A function's ``vm`` is then a Theano function."""

    required_rewrites = ("minimum_compile",)
    #: Our optimizer does these itself, and we have no rows for the ops that they bring.
    incompatible_rewrites = (
        *("cxx_only", "BlasOpt", "fusion", "inplace", "scan_save_mem"),
        "local_subtensor_of_reduce",  # it would reverse whole matrices, and part our loops
        "reuse_decomposition_multiple_solves",
        "reuse_lu_decomposition_multiple_solves",
        "scan_split_non_sequence_decomposition_and_solve",
        "scan_split_non_sequence_lu_decomposition_solve",
    )
    fgraph: FunctionGraph | None = None

    def accept(
        self, fgraph: FunctionGraph, no_recycling: object = None, profile: object = None
    ) -> TheanoLinker:
        """Return a linker for `fgraph`. No result's memory is ever used again."""
        linker = copy.copy(self)
        linker.fgraph = fgraph
        return linker

    def make_thunk(
        self,
        input_storage: Sequence[Cell] | None = None,
        output_storage: Sequence[Cell] | None = None,
        storage_map: object = None,
    ) -> tuple[Function, list[Container], list[Container]]:
        """Return what computes and returns the outputs, and the containers of both sides."""
        assert self.fgraph is not None
        inputs, outputs = self.fgraph.inputs, self.fgraph.outputs
        input_storage = input_storage or [[None] for _ in inputs]
        output_storage = output_storage or [[None] for _ in outputs]
        thunk = _compiled(self.fgraph, input_storage)
        # What PyTensor asks of a VM.
        vars(thunk).update(
            allow_gc=True,
            need_update_inputs=True,
            storage_map=dict(zip([*inputs, *outputs], [*input_storage, *output_storage])),
        )
        return (
            thunk,
            [Container(var, cell) for var, cell in zip(inputs, input_storage)],
            [Container(var, cell, readonly=True) for var, cell in zip(outputs, output_storage)],
        )

    def __repr__(self) -> str:
        return "TheanoLinker()"


def _rewrite_inner(
    linker: TheanoLinker, op: object, node: object, inner: FunctionGraph, *, mode: Mode
) -> None:
    # Recognising a softmax within Softmax would never end.
    mode.excluding("symbolic_op_recognition").optimizer.rewrite(inner)


# Later releases ask each linker how the graphs inside ops are rewritten.
with contextlib.suppress(ImportError):
    from pytensor.compile.rewriting import rewrite_ofg_inner_graph
    from pytensor.scan.rewriting.inner_graph import rewrite_scan_inner_graph

    rewrite_ofg_inner_graph.register(TheanoLinker, _rewrite_inner)
    rewrite_scan_inner_graph.register(TheanoLinker, _rewrite_inner)

#: PyTensor's mode for compiling with Theano.
mode = Mode(TheanoLinker(), RewriteDatabaseQuery(include=["fast_run"]))
register_linker("theano", mode.linker)
register_mode("THEANO", mode)
