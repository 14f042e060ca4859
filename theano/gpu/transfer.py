"""The pass that moves a graph to the device, once it has been simplified and fused.

Arrays of floats are computed there, and so is whatever takes a value that is there already.
Integers and single numbers otherwise stay on the host, where shapes and indices are needed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import cast

from theano.compile.mode import optdb
from theano.configdefaults import config
from theano.gof.facts import DEVICE, HOST, DeviceCall
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Constant, Variable, applies, graph_of, nodes_in_order, postorder
from theano.gof.op import outputs_of
from theano.gof.opt import Optimizer, in2out, local_optimizer
from theano.gof.trace import creation_site, warn_user
from theano.gpu import contexts
from theano.gpu.machine import DeviceVM
from theano.gpu.ops import GpuGraph, RowsFrom, fits_device, kernel_for, kernel_op
from theano.gpu.settings import settings_of
from theano.gpu.type import (
    GpuArrayType,
    GpuContiguous,
    GpuFromHost,
    GpuOp,
    HostFromGpu,
    Transfer,
    gpu_from_host,
    host_from_gpu,
    infer_context_name,
)
from theano.scalar.dtypes import KIND
from theano.scalar.weak import dtype_of
from theano.scan_module.stepping import Loop
from theano.tensor.blas import Dot, Gemm, Gemv
from theano.tensor.indices import SCALAR, Slice, filled
from theano.tensor.rewrites.stages import register_everywhere
from theano.tensor.shape import Shape_i, patternbroadcast
from theano.tensor.static import uniform_value
from theano.tensor.subtensor import Subtensor, slice_length
from theano.tensor.var import Tensor


@register_everywhere("fast_compile", "gpu")
@local_optimizer([HostFromGpu, GpuFromHost])
def local_cut_gpu_transfers(node: Apply) -> Sequence[Variable] | None:
    """A transfer that undoes the one before -> neither."""
    (x,) = node.inputs
    is_undone = applies(x.owner, Transfer) and x.owner.inputs[0].type == node.outputs[0].type
    return x.owner.inputs if x.owner and is_undone else None


@register_everywhere("fast_compile", "gpu")
@local_optimizer([GpuContiguous])
def local_contiguous_without_gpu(node: Apply) -> Sequence[Variable] | None:
    """gpu_contiguous(x) -> x, if no device is in use and only the host reads the result."""
    readers = [getattr(client, "op", None) for client, _ in graph_of(node).uses[node.outputs[0]]]
    is_for_host = all(isinstance(op, HostFromGpu) for op in readers)
    return node.inputs if is_for_host and not contexts.list_contexts() else None


def _there(var: Variable) -> Variable | None:
    """Return the variable on the default device of which `var` is a copy, or None."""
    source = var.owner.inputs[0] if applies(var.owner, HostFromGpu) else None
    return source if source is not None and infer_context_name(source) is None else None


def _is_single(var: Variable) -> bool:
    return all(cast("Tensor", var).type.broadcastable)


def _is_bulk(var: Variable) -> bool:
    return fits_device(var) and KIND[dtype_of(var)] == "f" and not _is_single(var)


def _sources(variables: Iterable[Variable]) -> Iterator[Variable]:
    """Yield all that `variables` are computed from, other than through a shape."""

    def parents(x: Variable) -> Sequence[Variable]:
        return x.owner.inputs if x.owner and not x.owner.op.reads_only_shape else ()

    return postorder(variables, parents)


def _follows_values(var: Variable) -> bool:
    """Tell whether `var` depends on more of the arguments than their shapes."""
    return any(x.owner is None and not isinstance(x, Constant) for x in _sources([var]))


def _is_fed(var: Variable) -> bool:
    return any(_there(x) is not None for x in _sources([var]))


def _deciding_shapes(outputs: Sequence[Variable]) -> set[Variable]:
    """Return the variables of a graph whose values its nodes need on the host."""
    calls = ((node, node.op.device_call(node)) for node in nodes_in_order((), outputs))
    pairs = (
        pair for node, call in calls if call for pair in zip(node.inputs, call.places_of(node))
    )
    return set(_sources([var for var, place in pairs if place == HOST]))


class Mover:
    """Moves the nodes of `fgraph`, from its inputs on."""

    def __init__(self, fgraph: FunctionGraph) -> None:
        self.fgraph, self.uploads = fgraph, dict[Variable, Variable]()
        self.settings = settings_of(fgraph.mode)

    def on_device(self, var: Variable) -> Variable:
        """Return `var` on the device. Integers are computed there if that spares a transfer."""

        def pending(x: Variable) -> list[Variable]:
            node = None if x in self.uploads else x.owner
            call = node and kernel_for(node)
            places = zip(node.inputs, call.places_of(node)) if node and call else ()
            return [
                y
                for y, place in places
                if place != HOST and not _is_single(y) and _there(y) is None
            ]

        if (there := _there(var)) is not None:
            return there
        for x in postorder([var], pending):
            if x in self.uploads:
                continue
            if isinstance(x, Constant):
                kind = GpuArrayType(dtype_of(x), cast("Tensor", x).broadcastable)
                self.uploads[x] = kind.Constant(kind, x.data)
            elif (
                x.owner
                and not _is_single(x)
                and not getattr(x.owner.op, "destroy_map", None)
                and kernel_for(x.owner)
            ):
                self.uploads.update(zip(x.owner.outputs, self._kernel(x.owner)))
            else:
                self.uploads[x] = gpu_from_host(x)
        return self.uploads[var]

    def _as_it_is(self, var: Variable) -> Variable:
        return self.on_device(var) if _there(var) is not None or _is_bulk(var) else var

    def _kernel(self, node: Apply) -> list[Variable]:
        call = cast("DeviceCall", kernel_for(node))
        inputs = []
        for var, place in zip(node.inputs, call.places_of(node)):
            stays = place == HOST or (place != DEVICE and _is_single(var) and _there(var) is None)
            inputs.append(var if stays else self.on_device(var))
        outputs = kernel_op(node, how=self.settings).make_node(*inputs).outputs
        for old, new in zip(node.outputs, outputs):
            new.tag.trace = vars(old.tag).get("trace")
        return outputs

    def _loop(self, node: Apply) -> list[Variable]:
        op = cast("Loop", node.op)
        body, given = op.body, op.body.arguments(node.inputs)
        deciding = _deciding_shapes(body.outputs())

        def placed(var: Variable, may_move: bool = True) -> Variable:
            is_real = fits_device(var) and KIND[dtype_of(var)] == "f"
            is_there = is_real or (fits_device(var) and may_move and not _is_single(var))
            return gpu_from_host(var) if is_there else var

        invariants = [self._as_it_is(x) for x in given.invariants]
        old = body.inputs()
        new = [
            *(placed(x, x not in deciding).type() for x in old[: len(old) - len(invariants)]),
            *(x.type() for x in invariants),
        ]
        inner = body.substituted(
            [(a, b if a.type == b.type else host_from_gpu(b)) for a, b in zip(old, new)]
        )
        results = [placed(carry.next, carry.var not in deciding) for carry in inner.carries]
        results += [placed(emit.value, _is_fed(emit.value)) for emit in inner.emits]
        results += [] if inner.stop is None else [inner.stop]
        varying = [
            x if a.type == b.type else self.on_device(x)
            for x, a, b in zip([*given.sequences, *given.initials], old, new)
        ]
        moved = type(op)(body.with_graph(new, results))
        return outputs_of(moved, given.n_steps, *varying, *invariants)

    def moved(self, node: Apply) -> list[Variable] | None:
        """Return the results of `node` as the device computes them, or None to leave it."""
        op, is_fed = node.op, any(_there(x) is not None for x in node.inputs)
        if op.reads_only_shape:
            return [op(_there(node.inputs[0]))] if is_fed else None
        if isinstance(op, GpuFromHost):
            return (
                [self.on_device(node.inputs[0])]
                if op.context_name is None and node.inputs[0].owner
                else None
            )
        if not (is_fed or any(map(_is_bulk, node.inputs + node.outputs))):
            return None
        call = op.device_call(node)
        if call is not None and call.kernel in _HOLDERS:
            return _HOLDERS[call.kernel](self, node)
        call = kernel_for(node)
        if call is None:
            return None
        # Values that only say where or how many, such as a shape, are no reason to move.
        data = [x for x, place in zip(node.inputs, call.places_of(node)) if place != HOST]
        is_due = any(_there(x) is not None for x in data) or any(map(_is_bulk, data + node.outputs))
        return (self._window(node) or self._kernel(node)) if is_due else None

    def _window(self, node: Apply) -> list[Variable] | None:
        """Return ``x[start:stop]`` in a form that one tape serves wherever an argument puts it."""
        op, (x, *index) = node.op, cast("list[Tensor]", node.inputs)
        first = op.idx_list[0] if type(op) is Subtensor and op.idx_list else None
        if not isinstance(first, Slice) or first.start != SCALAR or first.step not in (None, 1):
            return None
        if self.fgraph.is_inner or x.broadcastable[0] or not _follows_values(index[0]):
            return None
        (part,), length = filled((first,), index), Shape_i(0)(self.on_device(x))
        bounds = slice_length(slice(part.start), length), slice_length(part, length)
        rows = RowsFrom().make_node(x, *(n.astype("int64") for n in bounds))
        rows.out.tag.trace = vars(node.out.tag).get("trace")
        rest = cast("Subtensor", op).idx_list[1:]
        if not rest:
            return self._kernel(rows)
        others = index[1 + (first.stop == SCALAR) :]
        return self._kernel(
            Subtensor((Slice(), *rest)).make_node(host_from_gpu(*self._kernel(rows)), *others)
        )

    def _branches(self, node: Apply) -> list[Variable] | None:
        values = [self.on_device(x) if fits_device(x) else x for x in node.inputs[1:]]
        is_due = any(map(_is_bulk, node.outputs))
        return outputs_of(node.op, node.inputs[0], *values) if is_due else None

    def _graph(self, node: Apply) -> list[Variable]:
        places = cast("DeviceCall", node.op.device_call(node)).places_of(node)
        inputs = [x if at == HOST else self._as_it_is(x) for x, at in zip(node.inputs, places)]
        moved = [fits_device(out) and KIND[dtype_of(out)] == "f" for out in node.outputs]
        return GpuGraph(node, moved).make_node(*inputs).outputs


#: What an op may name in its `DeviceCall` if it only passes values to other nodes.
_HOLDERS: dict[object, Callable[[Mover, Apply], list[Variable] | None]] = {
    "branches": Mover._branches,
    "steps": Mover._loop,
    "scan": Mover._graph,
    "graph": Mover._graph,
}


class MoveToGpu(Optimizer):
    """Replaces the nodes that the default device can compute. `is_on` is false until asked for."""

    is_on = False

    def apply(self, fgraph: FunctionGraph) -> None:
        if not (self.is_on and contexts.is_active()):
            return
        mover = Mover(fgraph)
        for node in nodes_in_order((), fgraph.outputs):
            results = mover.moved(node) if node in fgraph.apply_nodes else None
            for old, new in list(zip(node.outputs, results or ())):
                fgraph.replace(old, new if new.type == old.type else host_from_gpu(new), self)
        if any(isinstance(var.type, GpuArrayType) for var in fgraph.variables):
            fgraph.device_vm = DeviceVM


@local_optimizer([Gemm, Gemv])
def local_unpack_gemm(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """beta * z + alpha * dot(x, y) -> a product and a sum, which fuses with what follows.

    The update of an argument stays, as programs look for its op to learn that a GPU is in use.
    """
    z, alpha, x, y, beta = node.inputs
    is_update = not graph_of(node).is_inner and (z.owner is None or _there(z) is not None)
    if is_update or not uniform_value(beta):
        return None
    parts = (Dot()(x, y), alpha), (z, beta)
    new, old = (term if uniform_value(factor) == 1 else factor * term for term, factor in parts)
    return [patternbroadcast(old + new, z.broadcastable)]


class PrepareForGpu(Optimizer):
    """Undoes, before loops are fused, what only gains on the host."""

    def apply(self, fgraph: FunctionGraph) -> None:
        if move_to_gpu.is_on and contexts.is_active():
            in2out(local_unpack_gemm).optimize(fgraph)


class CheckForCpuOps(Optimizer):
    """Reports, as ``config.assert_no_cpu_op`` asks, arrays of floats that the host computes."""

    #: A user has asked for this error, so it is not one of a rewrite, to be skipped.
    is_check = True

    def apply(self, fgraph: FunctionGraph) -> None:
        for node in (
            fgraph.apply_nodes
            if config.assert_no_cpu_op != "ignore" and contexts.is_active()
            else ()
        ):
            if not isinstance(node.op, (GpuOp, Transfer)) and any(map(_is_bulk, node.outputs)):
                site = creation_site(node.outputs[0])
                message = f"{node} runs on the CPU, and assert_no_cpu_op is set.{site}"
                if config.assert_no_cpu_op == "raise":
                    raise AssertionError(message)
                warn_user(message)
                if config.assert_no_cpu_op == "pdb":
                    breakpoint()


move_to_gpu = MoveToGpu()
optdb.register("gpu_prepare", PrepareForGpu(), 48.9, "fast_run", "gpu", "gpuarray")
optdb.register("gpu_opt", move_to_gpu, 49.1, "fast_run", "gpu", "gpuarray")
optdb.register("assert_no_cpu_op", CheckForCpuOps(), 49.3, "fast_run", "gpu", "gpuarray")
