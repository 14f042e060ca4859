"""The ops of the host, on a device. One op wraps them all; each says how it is computed."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Sequence
from typing import cast

import numpy as np

from theano.codegen import device
from theano.codegen.program import Program
from theano.compile.inner import HasInnerGraph, described
from theano.compile.io import In, Out
from theano.compile.mode import Mode
from theano.compile.substitute import Substitution
from theano.gof.facts import DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Cell, Thunk
from theano.gof.op import CellMap
from theano.gof.utils import as_list
from theano.gof.vm import Action, either
from theano.gpu import arrays, contexts, indexing, products, windows
from theano.gpu.array import GpuArray, Value
from theano.gpu.layout import MAX_RANK
from theano.gpu.loops import run_program
from theano.gpu.type import GpuArrayType, GpuOp, host_from_gpu
from theano.scalar.dtypes import KIND
from theano.scan_module.op import Scan
from theano.tensor.loops.op import LoopOp
from theano.tensor.type import TensorType, is_tensor
from theano.tensor.var import Tensor


def _loop(node: Apply[Tensor], *inputs: Value) -> list[GpuArray]:
    return run_program(
        contexts.get_context(), node.tag.program, inputs, [out.ndim for out in node.outputs]
    )


#: What an op may name in its `DeviceCall`. Each is given the node and the values of its inputs.
KERNELS: dict[str, Callable[..., object]] = {
    "loop": _loop,
    "dimshuffle": arrays.dimshuffle,
    "reshape": arrays.reshape,
    "perform": arrays.performed,
    "alloc": arrays.alloc,
    "empty": lambda node, *lengths: arrays.alloc(node, 0, *lengths),
    "arange": arrays.arange,
    "band": arrays.band,
    "join": arrays.join,
    "split": arrays.split,
    "make_vector": arrays.make_vector,
    "read": indexing.read,
    "update": indexing.update,
    "argmax": indexing.argmax,
    "product": products.product,
    "batched_product": products.batched_product,
    "convolve": windows.convolve,
    "pool": windows.pool,
    "draw": arrays.draw,
}


def fits_device(var: Variable) -> bool:
    """Tell whether `var` is a tensor that a device could hold."""
    return is_tensor(var) and KIND[var.dtype] != "c" and var.ndim <= MAX_RANK


def _program(node: Apply) -> Program | None:
    """Return the loop of a node whose op names the kernel "loop"."""
    return cast("LoopOp", node.op).program(cast("Apply[Tensor]", node))


def kernel_for(node: Apply) -> DeviceCall | None:
    """Return how one kernel of a device computes `node`, or None if none does."""
    call = node.op.device_call(node) if all(map(fits_device, node.inputs + node.outputs)) else None
    if call is None or not (callable(call.kernel) or call.kernel in KERNELS):
        return None
    program = _program(node) if call.kernel == "loop" else None
    return call if program is None or device.can_write(program) else None


def on_host(node: Apply) -> Apply:
    """Return the node of the host's op that the wrapping `node` stands for, with new variables."""
    op = cast("Wrapper", node.op)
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

    def make_node(self, *inputs: Variable) -> Apply:
        kinds = [
            GpuArrayType(t.dtype, t.broadcastable) if moved and isinstance(t, TensorType) else t
            for t, moved in zip(self.output_types, self.moved_outputs)
        ]
        return Apply(self, inputs, [kind() for kind in kinds])

    def _kernel(self, node: Apply) -> str | Callable[..., object]:
        """Return what the host's op names for its `node`."""
        return cast("DeviceCall", self.op.device_call(node)).kernel

    def __str__(self) -> str:
        return f"Gpu{self.op}"


class GpuKernel(Wrapper):
    """An op that names a kernel. `options` go to that."""

    __props__ = (*Wrapper.__props__, "options")

    def __init__(self, node: Apply, **options: object) -> None:
        super().__init__(node, [True] * len(node.outputs))
        self.options = tuple(options.items())

    def make_thunk(
        self,
        node: Apply,
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        original, options = on_host(node), dict(self.options)
        kernel = self._kernel(original)
        run = kernel if callable(kernel) else KERNELS[kernel]
        original.tag.program = _program(original) if kernel == "loop" else None

        def thunk() -> None:
            results = as_list(run(original, *[cell[0] for cell in inputs], **options))
            for cell, result in zip(outputs, results):
                cell[0] = result

        inputs, outputs = (
            [storage_map[var] for var in side] for side in (node.inputs, node.outputs)
        )
        return described(thunk, node, storage_map, [None])

    def inplace_pairs(self, node: Apply) -> Sequence[tuple[int, int]]:
        is_update = self._kernel(on_host(node)) == "update"
        return self.op.inplace_pairs(node) if is_update else ()

    def with_inplace(self, pairs: dict[int, int]) -> GpuKernel:
        inputs, outputs = (
            [kind() for kind in side] for side in (self.input_types, self.output_types)
        )
        return kernel_op(Apply(self.op.with_inplace(pairs), inputs, outputs))


@functools.cache
def _kernel_class(name: str) -> type[GpuKernel]:
    return type(f"Gpu{name}", (GpuKernel,), {})


def kernel_op(node: Apply, **options: object) -> GpuKernel:
    """Return the op for `node`. Programs look at its class's name, such as GpuGemm."""
    return _kernel_class(type(node.op).__name__)(node, **options)


class GpuGraph(Wrapper, HasInnerGraph):
    """A Scan or an OpFromGraph whose arguments and results stay on the device."""

    op: HasInnerGraph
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
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        thunk: Action = self.inner_thunk(node, storage_map)
        if self._kernel(node) == "scan":
            thunk = either(
                storage_map[node.inputs[0]], [self._no_steps(node, storage_map)], [thunk]
            )
        return described(thunk, node, storage_map, [None])

    def _no_steps(self, node: Apply, storage_map: CellMap) -> Callable[[], None]:
        original = on_host(node)
        cells: dict[Variable, Cell] = {var: [None] for var in original.inputs + original.outputs}
        run = cast("Scan", self.op).without_steps(original, cells)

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
