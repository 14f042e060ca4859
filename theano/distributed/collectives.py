"""The ops in which all ranks take part, and the pass that orders them alike on every rank."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from typing import TypeAlias, overload

import numpy as np

from theano.compile.function import function
from theano.compile.mode import optdb
from theano.compile.sharedvalue import SharedVariable
from theano.distributed import devices
from theano.distributed.job import agree, peers, rank, size
from theano.gof.facts import DEVICE, DeviceCall
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, Thunk
from theano.gof.op import CellMap, Op, outputs_of
from theano.gof.opt import optimizer
from theano.gof.toolbox import Feature
from theano.gof.utils import as_list
from theano.gpu.array import GpuArray, Value
from theano.gpu.ops import KERNELS, GpuKernel
from theano.gradient.derivatives import check_choice, like
from theano.gradient.markers import grad_not_implemented, is_disconnected
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.logic import switch
from theano.scalar.operators import TensorLike
from theano.tensor.io import sorted_nodes
from theano.tensor.messages import MOST_BYTES, mpi
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable

#: Arrays below this size share a message. For a larger one, copying costs more than a message.
PACKED_BYTES = 1 << 16

#: What is not taken for a list of operands.
One: TypeAlias = Variable | Array | complex
Operands: TypeAlias = One | Sequence[TensorLike]

_serials = itertools.count()


def messages(arrays: list[np.ndarray]) -> list[list[int]]:
    """Return the positions of the arrays that go into each message."""
    groups: dict[str | int, list[int]] = {}
    for k, x in enumerate(arrays):
        groups.setdefault(x.dtype.name if x.nbytes < PACKED_BYTES else k, []).append(k)
    return list(groups.values())


def _ordered(bits: np.ndarray) -> np.ndarray:
    """Turn the bits of floats into integers that are ordered as those are, or back."""
    return np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)


class Collective(Op[Tensor]):
    """Combines each input over the ranks by `how`: "sum", "max", "min" or "broadcast".

    A broadcast takes the value of `root`. A sum with a `root` gives zeros on the other ranks.
    No two of these ops are equal, so none is merged away on some ranks only.
    """

    def __init__(self, how: str, root: int | None = None) -> None:
        self.how, self.root, self.serial = how, root, next(_serials)

    def make_node(self, *inputs: TensorLike) -> Apply[Tensor]:
        variables = [as_tensor_variable(x) for x in inputs]
        kinds = {"broadcast": "biufc", "sum": "iufc"}.get(self.how, "iuf")
        for x in variables:
            if KIND[x.dtype] not in kinds or (x.dtype == "float16" and self.how != "broadcast"):
                raise TypeError(f"MPI cannot take the {self.how} of {x}, a {x.type}; cast it")
        return Apply(self, variables, [x.type() for x in variables])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        arrays = [np.asarray(x) for x in inputs]
        step = self._step(getattr(node.tag, "turn", 0), arrays)
        if size() > 1:
            agree(step)
        for cell, result in zip(output_storage, self._on_host(arrays)):
            cell[0] = result

    def _step(self, turn: int, arrays: Sequence[Value]) -> str:
        """Return what the ranks must agree on."""
        if self.root is not None and not 0 <= self.root < size():
            raise ValueError(f"the root is rank {self.root}, but the job has {size()} ranks")
        kinds = ", ".join(f"{x.dtype.char}{x.shape}" for x in arrays)
        return f"collective {turn} of a function, {self}, on {kinds}"

    def _turn(self, node: Apply) -> int:
        """If no pass has ordered the collectives, `agree` must notice one that is out of turn."""
        others = node.fgraph.apply_nodes if node.fgraph else ()
        return sum(0 <= _serial(other) < self.serial for other in others)

    def _on_host(self, arrays: list[Array]) -> list[Array]:
        results = list(arrays)
        for group in messages(arrays):
            parts = [arrays[k].ravel() for k in group]
            result, end = self._exchange(np.concatenate(parts) if parts[1:] else parts[0]), 0
            for k in group:
                start, end = end, end + arrays[k].size
                results[k] = result[start:end].reshape(arrays[k].shape)
        return results

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        # NCCL's extremes are not promised to keep a NaN. Integers and single numbers could be
        # wanted on both sides, and would then be exchanged twice.
        is_due = (
            self.how in ("sum", "broadcast")
            and all(x.dtype in ("float32", "float64") for x in node.inputs)
            and not all(all(x.broadcastable) for x in node.inputs)
        )
        return DeviceCall("collective", [DEVICE]) if is_due and devices.can_exchange() else None

    def on_device(self, node: Apply[Tensor], *arrays: GpuArray) -> list[GpuArray]:
        """Return the results, through NCCL if all the ranks can use it."""
        step = self._step(self._turn(node.tag.moved), arrays)
        if size() == 1:
            return [x.copy() for x in arrays]
        source = self.root or 0 if self.how == "broadcast" else None
        results = devices.exchanged(step, arrays, source)
        if results is None:
            return [*map(GpuArray, self._on_host([*map(np.asarray, arrays)]))]
        if self.how == "sum" and self.root not in (None, rank()):
            return [GpuArray.zeros(x.shape, x.dtype) for x in results]
        return results

    def _exchange(self, message: np.ndarray) -> np.ndarray:
        if size() == 1:
            return message.copy()
        if self.how in ("max", "min") and message.dtype.kind == "f":
            # MPI compares as C does, and so keeps or loses a NaN by the order of the ranks.
            keys = _ordered(message.view(f"i{message.itemsize}"))
            keys[np.isnan(message)] = getattr(np.iinfo(keys.dtype), self.how)
            return _ordered(self._exchange(keys)).view(message.dtype)
        result, length = np.empty_like(message), MOST_BYTES // message.itemsize
        for start in range(0, len(message), length):
            own, part = message[start : start + length], result[start : start + length]
            if self.how == "broadcast":
                part[:] = own
                peers().Bcast(part.view("uint8"), self.root or 0)
            else:
                peers().Allreduce(own, part, getattr(mpi(), self.how.upper()))
        if self.how == "sum" and self.root not in (None, rank()):
            result[:] = 0
        return result

    def make_thunk(
        self,
        node: Apply[Tensor],
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        node.tag.turn = self._turn(node)
        return super().make_thunk(node, storage_map, compute_map, no_recycling, impl)

    def do_constant_folding(self, node: Apply[Tensor]) -> bool:
        return False

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """Each output comes from its own input."""
        return [[j == k for j in range(node.nout)] for k in range(node.nin)]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        if self.how in ("max", "min"):
            return [grad_not_implemented(self, k, x) for k, x in enumerate(inputs)]
        how = "broadcast" if self.how == "sum" and self.root is not None else "sum"
        given = [g for g in output_grads if not is_disconnected(g)]
        results = iter(outputs_of(Collective(how, self.root), *given))
        return [g if is_disconnected(g) else next(results) for g in output_grads]

    def __str__(self) -> str:
        return f"Collective{{{self.how}{'' if self.root is None else f', root={self.root}'}}}"


KERNELS["collective"] = lambda node, *arrays: node.op.on_device(node, *arrays)


def _serial(node: Apply) -> int:
    op = node.op.op if isinstance(node.op, GpuKernel) else node.op
    return op.serial if isinstance(op, Collective) else -1


class InTurn(Feature):
    """Makes each of `nodes` wait for the one before."""

    def __init__(self, nodes: list[Apply]) -> None:
        self.nodes = nodes

    def orderings(self, fgraph: FunctionGraph) -> dict[Apply, list[Apply]]:
        nodes = [node for node in self.nodes if node in fgraph.apply_nodes]
        return {later: [earlier] for earlier, later in itertools.pairwise(nodes)}


@optimizer
def order_collectives(fgraph: FunctionGraph) -> None:
    """Run collectives in the order in which they were written, whatever else a rank computes."""
    if sum(_serial(node) >= 0 for node in fgraph.apply_nodes) > 1:
        order = sorted_nodes(fgraph.toposort(), fgraph.orderings(), _serial)
        fgraph.attach_feature(InTurn([node for node in order if _serial(node) >= 0]))


# After fusion, and before the in-place pass fixes a schedule.
optdb.register("order_collectives", order_collectives, 49.4, "fast_run", "fast_compile", "merge")


def _applied(op: Collective, x: Operands) -> list[Tensor]:
    return outputs_of(op, *as_list(x)) if as_list(x) else []


def _reduced_dtypes(x: Tensor, op: str) -> tuple[str, str]:
    """Return the dtype in which `x` travels, and that of the result, which is as for an axis."""
    result = getattr(x.flatten(), op)().dtype
    if op == "mean" and KIND[x.dtype] in "biu":
        return "float64", result
    return {"bool": "int8", "float16": "float32"}.get(result, result), result


@overload
def allreduce(x: One, op: str = ...) -> Tensor: ...
@overload
def allreduce(x: Sequence[TensorLike], op: str = ...) -> Sequence[Tensor]: ...
def allreduce(x: Operands, op: str = "sum") -> object:
    """Return the "sum", "mean", "max" or "min" over the ranks of a variable, or of each of a list.

    The dtype is that of the same reduction along an axis, so a sum of narrow integers is wide.
    The gradient is that of the sum of all ranks' costs.
    """
    op = check_choice("op", op, "sum", "mean", "max", "min")
    given = [as_tensor_variable(each) for each in as_list(x)]
    dtypes = [_reduced_dtypes(each, op) for each in given]
    sent = [each.astype(dtype) for each, (dtype, _) in zip(given, dtypes)]
    results = _applied(Collective("sum" if op == "mean" else op), sent)
    if op == "mean":
        results = [y / np.asarray(size(), y.dtype) for y in results]
    return like(x, [y.astype(dtype) for y, (_, dtype) in zip(results, dtypes)])


@overload
def broadcast(x: One, root: int = ...) -> Tensor: ...
@overload
def broadcast(x: Sequence[TensorLike], root: int = ...) -> Sequence[Tensor]: ...
def broadcast(x: Operands, root: int = 0) -> object:
    """Return the value on rank `root` of a variable, or of each of a list. Shapes must agree."""
    return like(x, _applied(Collective("broadcast", root), x))


@overload
def average_gradients(gradients: One, weight: TensorLike | None = ...) -> Tensor: ...
@overload
def average_gradients(
    gradients: Sequence[TensorLike], weight: TensorLike | None = ...
) -> Sequence[Tensor]: ...
def average_gradients(gradients: Operands, weight: TensorLike | None = None) -> object:
    """Return the mean over the ranks of each gradient.

    If the shards of a batch differ in size, give this rank's number of rows as `weight`.
    """
    if weight is None:
        return allreduce(gradients, "mean")
    weight, given = as_tensor_variable(weight), [as_tensor_variable(g) for g in as_list(gradients)]
    if weight.ndim:
        raise TypeError(f"the weight must be a scalar, but {weight} is a {weight.type}")
    dtypes = [_reduced_dtypes(g, "mean") for g in given]
    sent = [g.astype(dtype) for g, (dtype, _) in zip(given, dtypes)]
    # The mean cost of an empty shard is NaN, and must not reach the others.
    terms = [switch(weight, g * weight.astype(g.dtype), g.zeros_like()) for g in sent]
    total, *sums = allreduce([weight.astype(upcast("float32", *(g.dtype for g in sent))), *terms])
    means = [(g / total.astype(g.dtype)).astype(dtype) for g, (_, dtype) in zip(sums, dtypes)]
    return like(gradients, means)


def synchronize(variables: SharedVariable | Sequence[SharedVariable], root: int = 0) -> None:
    """Give shared variables, now, the values that they have on rank `root`."""
    variables = as_list(variables)
    function([], updates=list(zip(variables, broadcast(variables, root))))()
