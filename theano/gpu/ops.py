"""The ops of the host, on a device. One op wraps them all; each says how it is computed."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Any, cast

import numpy as np

from theano.codegen import device
from theano.codegen.program import Fold, Program
from theano.compile.inner import HasInnerGraph, described
from theano.compile.io import In, Out
from theano.compile.mode import Mode
from theano.compile.substitute import Substitution
from theano.gof.facts import DEVICE, EITHER, HOST, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Cell, Thunk
from theano.gof.op import CellMap, Op
from theano.gof.utils import as_list
from theano.gof.vm import Action, either
from theano.gpu import arrays, contexts, indexing, linalg, ordering, products, windows
from theano.gpu.array import GpuArray, Value
from theano.gpu.layout import MAX_RANK
from theano.gpu.loops import run_program
from theano.gpu.type import GpuArrayType, GpuOp, host_from_gpu
from theano.scalar.dtypes import KIND
from theano.scan_module.op import Scan
from theano.tensor.loops.op import LoopOp
from theano.tensor.type import TensorType, is_tensor
from theano.tensor.var import Tensor


def _loop(node: Apply[Tensor], *inputs: Value, into: Sequence[GpuArray | None]) -> list[GpuArray]:
    ranks = [out.ndim for out in node.outputs]
    return run_program(contexts.get_context(), node.tag.program, inputs, ranks, into)


#: What an op may name in its `DeviceCall`. Each is given the node and the values of its inputs.
#: It may have the parameters `how`, for the Settings, and `into`, for places of its results.
KERNELS: dict[str, Callable[..., object]] = {
    "loop": _loop,
    "dimshuffle": arrays.dimshuffle,
    "reshape": arrays.reshape,
    "perform": arrays.performed,
    "require": arrays.required,
    "alloc": arrays.alloc,
    "empty": arrays.empty,
    "arange": arrays.arange,
    "band": arrays.band,
    "extract_diagonal": arrays.extract_diagonal,
    "alloc_diagonal": arrays.alloc_diagonal,
    "join": arrays.join,
    "split": arrays.split,
    "make_vector": arrays.make_vector,
    "read": indexing.read,
    "update": indexing.update,
    "rows_from": indexing.rows_from,
    "argmax": ordering.argmax,
    "sort": ordering.sort,
    "top_k": ordering.top_k,
    "cumulate": ordering.cumulate,
    "product": products.product,
    "batched_product": products.batched_product,
    "convolve": windows.convolve,
    "pool": windows.pool,
    "draw": arrays.draw,
    **linalg.KERNELS,
}


class RowsFrom(Op[Tensor]):
    """So many rows of an array from a first on, all of which it has. Only a device computes this.

    A slice is a view, which a tape would hold for one start alone.
    """

    __props__ = ()

    def make_node(self, x: Tensor, first: Tensor, count: Tensor) -> Apply[Tensor]:
        return Apply(self, [x, first, count], [x.type.make_variable()])

    def device_call(self, node: Apply[Tensor]) -> DeviceCall:
        return DeviceCall("rows_from", [DEVICE, EITHER, HOST])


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
    if call.kernel in linalg.KERNELS and not linalg.has_libraries():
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


class KernelThunk:
    """Computes the node that `original` stands for, in its cells or on values that it is given."""

    def __init__(self, original: Apply, options: dict[str, object]) -> None:
        call = cast("DeviceCall", original.op.device_call(original))
        self.original, self.places = original, call.places_of(original)
        #: Whether the kernel is a user's, and so may do what a tape would miss.
        self.is_foreign = callable(call.kernel)
        self._run = call.kernel if callable(call.kernel) else KERNELS[call.kernel]
        parameters = () if self.is_foreign else inspect.signature(self._run).parameters
        self._options = {name: value for name, value in options.items() if name in parameters}
        self._takes_places = "into" in parameters
        original.tag.program = _program(original) if call.kernel == "loop" else None

    def compute(self, values: Sequence[Value], wishes: Sequence[GpuArray | None]) -> list[GpuArray]:
        """Return the results. `wishes` are places for those that overwrite no input."""
        written = getattr(self.original.op, "destroy_map", {})
        into = [values[written[k][0]] if k in written else x for k, x in enumerate(wishes)]
        options = dict(self._options, into=into) if self._takes_places else self._options
        return as_list(cast("Any", self._run(self.original, *values, **options)))


class GpuKernel(Wrapper):
    """An op that names a kernel. `options` go to that."""

    __props__ = (*Wrapper.__props__, "options")
    respects_commits = True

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
        kernel = KernelThunk(on_host(node), dict(self.options))
        kernel.original.tag.moved = node

        def thunk() -> None:
            results = kernel.compute(
                cast("Any", [cell[0] for cell in inputs]), [None] * len(outputs)
            )
            for cell, result in zip(outputs, results):
                cell[0] = result

        inputs, outputs = (
            [storage_map[var] for var in side] for side in (node.inputs, node.outputs)
        )
        vars(thunk).update(kernel=kernel)
        return described(thunk, node, storage_map, [None])

    def can_commit(self, node: Apply) -> bool:
        """All its writing must be done by one kernel that a status can stop."""
        kernel = self._kernel(original := on_host(node))
        if kernel != "loop":
            return kernel == "update" or (
                kernel == "product" and bool(self.op.inplace_pairs(original) or self.destroy_map)
            )
        program = cast("Program", _program(original))
        is_map = not any(isinstance(step, Fold) for step in program.steps)
        return (
            is_map
            and len({x.axes for x in program.stores}) == 1
            and not device.can_fail(program.steps)
        )

    def inplace_pairs(self, node: Apply) -> Sequence[tuple[int, int]]:
        pairs = self.op.inplace_pairs(on_host(node)) if self.can_commit(node) else ()
        is_loop = self._kernel(on_host(node)) == "loop"
        # An arena reuses a loop's operands anyway, and its results may be wanted in a stack.
        return [
            (k, i)
            for k, i in pairs
            if node.inputs[i].type == node.outputs[k].type
            and not (is_loop and node.inputs[i].owner)
        ]

    def with_inplace(self, pairs: dict[int, int]) -> GpuKernel:
        inputs, outputs = (
            [kind() for kind in side] for side in (self.input_types, self.output_types)
        )
        return kernel_op(Apply(self.op.with_inplace(pairs), inputs, outputs), **dict(self.options))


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

    @property
    def is_loop(self) -> bool:
        """Whether the first input is a number of steps, which may be zero."""
        return isinstance(self.op, Scan)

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
        machine = self.inner_thunk(node, storage_map)
        thunk: Action = functools.partial(machine)
        if self.is_loop:
            thunk = either(
                storage_map[node.inputs[0]], [self._no_steps(node, storage_map)], [machine]
            )
        return described(thunk, node, storage_map, [None], machine)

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
