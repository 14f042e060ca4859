"""The ops of the host, on a device. One op wraps them all; a table says how each is computed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from theano.compile.inner import HasInnerGraph, described
from theano.compile.io import In, Out
from theano.compile.mode import Mode
from theano.compile.substitute import Substitution
from theano.gof.graph import Apply, Symbolic
from theano.gof.op import Cell, CellMap
from theano.gof.utils import as_list
from theano.gof.vm import either
from theano.gpu import arrays, contexts, emit, indexing, products, windows
from theano.gpu.array import GpuArray
from theano.gpu.layout import MAX_RANK
from theano.gpu.loops import run_program
from theano.gpu.type import GpuArrayType, GpuOp, host_from_gpu
from theano.scalar.dtypes import KIND
from theano.scan_module.op import NoSteps, Scan
from theano.tensor.axes import DimShuffle
from theano.tensor.blas import BatchedDot, Product
from theano.tensor.creation import Alloc, AllocEmpty, ARange
from theano.tensor.diagonals import Band
from theano.tensor.joining import Join, Split
from theano.tensor.loops.op import LoopOp
from theano.tensor.nnet.conv_ops import BaseAbstractConv
from theano.tensor.random.mrg_uniform import mrg_uniform
from theano.tensor.reduce import Argmax
from theano.tensor.shape import Check, MakeVector, Rebroadcast, Reshape
from theano.tensor.signal.pool import BasePool
from theano.tensor.subtensor import Selection, Update
from theano.tensor.type import TensorType

#: Where an input must be. One of a single item that may be on EITHER side is not moved.
HOST, DEVICE, EITHER = "host", "device", "either"


class Rule(NamedTuple):
    """How a device runs ops of a class, where their inputs must be, and which nodes qualify."""

    run: Callable[..., Any]
    places: Callable[[Apply], Sequence[str]]
    accepts: Callable[[Apply], Any] = lambda node: True


def _first(*places: str, rest: str = HOST) -> Callable[[Apply], Sequence[str]]:
    return lambda node: [*places, *[rest] * (node.nin - len(places))]


def _by_rank(*places: str) -> Callable[[Apply], Sequence[str]]:
    """After `places`, arrays go to the device and scalars stay."""
    return lambda node: [*places, *(DEVICE if x.ndim else HOST for x in node.inputs[len(places) :])]


def _dtype_in(*dtypes: str) -> Callable[[Apply], bool]:
    return lambda node: node.outputs[-1].dtype in dtypes


def _loop(node: Apply, *inputs: Any) -> list[GpuArray]:
    return run_program(
        contexts.get_context(), node.tag.program, inputs, [out.ndim for out in node.outputs]
    )


def _is_loop(node: Apply) -> bool:
    program = node.op.program(node)
    return program is not None and emit.can_write(program)


def _can_update(node: Apply) -> bool:
    return node.op.set_instead_of_inc or node.outputs[0].dtype not in ("float16", "bool")


_FLOATS = _dtype_in("float32", "float64")
_MULTIPLIED = _dtype_in("float32", "float64", "int32", "int64", "uint32", "uint64")
RULES: dict[Any, Rule] = {
    LoopOp: Rule(_loop, _first(rest=EITHER), _is_loop),
    DimShuffle: Rule(arrays.dimshuffle, _first(DEVICE)),
    Reshape: Rule(arrays.reshape, _first(DEVICE)),
    (Rebroadcast, Check): Rule(arrays.performed, _first(DEVICE)),
    Alloc: Rule(arrays.alloc, _first(EITHER)),
    AllocEmpty: Rule(lambda node, *lengths: arrays.alloc(node, 0, *lengths), _first()),
    ARange: Rule(
        arrays.arange,
        _first(),
        lambda node: all(
            KIND[x.dtype] in "iu" and x.dtype != "uint64" for x in node.inputs + node.outputs
        ),
    ),
    Band: Rule(arrays.band, _first()),
    Join: Rule(arrays.join, _first(HOST, rest=DEVICE)),
    Split: Rule(arrays.split, _first(DEVICE)),
    MakeVector: Rule(
        arrays.make_vector, _first(rest=EITHER), lambda node: KIND[node.op.dtype] == "f"
    ),
    Selection: Rule(indexing.read, _by_rank(DEVICE)),
    Update: Rule(indexing.update, _by_rank(DEVICE, EITHER), _can_update),
    Argmax: Rule(indexing.argmax, _first(DEVICE)),
    Product: Rule(products.product, _by_rank(), _MULTIPLIED),
    BatchedDot: Rule(products.batched_product, _by_rank(), _MULTIPLIED),
    BaseAbstractConv: Rule(
        windows.convolve,
        _first(DEVICE, DEVICE),
        lambda node: _FLOATS(node) and not node.op.unshared,
    ),
    BasePool: Rule(
        windows.pool,
        lambda node: [DEVICE] * (node.nin - 3) + [HOST] * 3,
        lambda node: _FLOATS(node) and node.op.ndim <= 3,
    ),
    mrg_uniform: Rule(arrays.draw, _first(DEVICE), _FLOATS),
}


def fits_device(var: Symbolic) -> bool:
    """Tell whether `var` is a tensor that a device could hold."""
    return isinstance(var.type, TensorType) and KIND[var.dtype] != "c" and var.ndim <= MAX_RANK


def rule_for(node: Apply) -> Rule | None:
    """Return how a device computes `node`, or None if it does not."""
    rule = next((rule for kind, rule in RULES.items() if isinstance(node.op, kind)), None)
    # A user's subclass may compute something else.
    is_ours = type(node.op).perform.__module__.startswith("theano.")
    return (
        rule
        if rule
        and is_ours
        and all(map(fits_device, node.inputs + node.outputs))
        and rule.accepts(node)
        else None
    )


def on_host(node: Apply) -> Apply:
    """Return the node of the host's op that the wrapping `node` stands for, with new variables."""
    op = node.op
    return Apply(op.op, [kind() for kind in op.input_types], [kind() for kind in op.output_types])


class Wrapper(GpuOp):
    """The base of ops that stand for the `op` of a `node`, with some of its values on a device."""

    __props__: tuple[str, ...] = ("op", "input_types", "output_types", "moved_outputs")

    def __init__(self, node: Apply, moved_outputs: Sequence[bool]) -> None:
        self.op, self.moved_outputs = node.op, tuple(moved_outputs)
        self.input_types, self.output_types = (
            tuple(var.type for var in side) for side in (node.inputs, node.outputs)
        )
        self.view_map = getattr(node.op, "view_map", {})
        self.destroy_map = getattr(node.op, "destroy_map", {})

    def make_node(self, *inputs: Symbolic) -> Apply:
        kinds = [
            GpuArrayType(t.dtype, t.broadcastable) if moved else t
            for t, moved in zip(self.output_types, self.moved_outputs)
        ]
        return Apply(self, inputs, [kind() for kind in kinds])

    def __str__(self) -> str:
        return f"Gpu{self.op}"


class GpuKernel(Wrapper):
    """An op that `RULES` cover. `options` go to its rule."""

    __props__ = (*Wrapper.__props__, "options")

    def __init__(self, node: Apply, **options: Any) -> None:
        super().__init__(node, [True] * len(node.outputs))
        self.options = tuple(options.items())

    def make_thunk(
        self,
        node: Apply,
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Any,
        impl: str | None = None,
    ) -> Any:
        original, options = on_host(node), dict(self.options)
        run = next(rule.run for kind, rule in RULES.items() if isinstance(self.op, kind))
        original.tag.program = self.op.program(original) if isinstance(self.op, LoopOp) else None

        def thunk() -> None:
            results = as_list(run(original, *[cell[0] for cell in inputs], **options))
            for cell, result in zip(outputs, results):
                cell[0] = result

        inputs, outputs = (
            [storage_map[var] for var in side] for side in (node.inputs, node.outputs)
        )
        return described(thunk, node, storage_map, [None])

    def inplace_pairs(self, node: Apply) -> Sequence[tuple[int, int]]:
        return self.op.inplace_pairs(node) if isinstance(self.op, Update) else ()

    def with_inplace(self, pairs: dict[int, int]) -> Any:
        inputs, outputs = (
            [kind() for kind in side] for side in (self.input_types, self.output_types)
        )
        return kernel_op(Apply(self.op.with_inplace(pairs), inputs, outputs))


@functools.cache
def _kernel_class(name: str) -> type[GpuKernel]:
    return type(f"Gpu{name}", (GpuKernel,), {})


def kernel_op(node: Apply, **options: Any) -> GpuKernel:
    """Return the op for `node`. Programs look at its class's name, such as GpuGemm."""
    return _kernel_class(type(node.op).__name__)(node, **options)


class GpuGraph(Wrapper, HasInnerGraph):
    """A Scan or an OpFromGraph whose arguments and results stay on the device."""

    mode = property(lambda self: self.op.mode)

    def inner_graph(self, node: Apply, mode: Mode) -> tuple[Sequence[In], Sequence[Out]]:
        specs, results = self.op.inner_graph(on_host(node), mode)
        inputs = [var.type() for var in node.inputs]
        rebuild = Substitution(
            [
                (s.variable, x if x.type == s.variable.type else host_from_gpu(x))
                for s, x in zip(specs, inputs)
            ],
            True,
        )
        outputs = [
            var.type.filter_variable(rebuild(out.variable))
            for var, out in zip(node.outputs, results)
        ]
        return [In(var, autoname=False) for var in inputs], [Out(var) for var in outputs]

    def make_thunk(
        self,
        node: Apply,
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Any,
        impl: str | None = None,
    ) -> Any:
        thunk = self.inner_thunk(node, storage_map)
        if isinstance(self.op, Scan):
            thunk = either(
                storage_map[node.inputs[0]], [self._no_steps(node, storage_map)], [thunk]
            )
        return described(thunk, node, storage_map, [None])

    def _no_steps(self, node: Apply, storage_map: CellMap) -> Callable[[], None]:
        original = on_host(node)
        cells: dict[Symbolic, Cell] = {var: [None] for var in original.inputs + original.outputs}
        run = NoSteps(original, cells)

        def thunk() -> None:
            for ours, theirs in zip(node.inputs, original.inputs):
                cells[theirs][0] = (
                    storage_map[ours][0]
                    if ours.type == theirs.type
                    else np.asarray(storage_map[ours][0])
                )
            run()
            for ours, theirs in zip(node.outputs, original.outputs):
                storage_map[ours][0] = ours.type.filter(cells[theirs][0])

        return thunk
