"""The ops in which all ranks take part, and the pass that orders them alike on every rank."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from theano.compile.function import function
from theano.compile.mode import optdb
from theano.distributed.job import agree, communicator, rank, size
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Symbolic
from theano.gof.op import Cell, Op
from theano.gof.opt import optimizer
from theano.gof.toolbox import Feature
from theano.gof.utils import as_list
from theano.gradient.derivatives import check_choice, like
from theano.gradient.markers import grad_not_implemented, is_disconnected
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.logic import switch
from theano.tensor.io import mpi, sorted_nodes
from theano.tensor.var import as_tensor_variable

#: Arrays below this size share a message. For a larger one, copying costs more than a message.
PACKED_BYTES = 1 << 16

_serials = itertools.count()


def messages(arrays: list[np.ndarray]) -> list[list[int]]:
    """Return the positions of the arrays that go into each message."""
    groups: dict[Any, list[int]] = {}
    for k, x in enumerate(arrays):
        groups.setdefault(x.dtype.name if x.nbytes < PACKED_BYTES else k, []).append(k)
    return list(groups.values())


class Collective(Op):
    """Combines each input over the ranks by `how`: "sum", "max", "min" or "broadcast".

    A broadcast takes the value of `root`. A sum with a `root` gives zeros on the other ranks.
    No two of these ops are equal, so none is merged away on some ranks only.
    """

    def __init__(self, how: str, root: int | None = None) -> None:
        self.how, self.root, self.serial = how, root, next(_serials)

    def make_node(self, *inputs: Any) -> Apply:
        variables = [as_tensor_variable(x) for x in inputs]
        kinds = {"broadcast": "biufc", "sum": "iufc"}.get(self.how, "iuf")
        for x in variables:
            if KIND[x.dtype] not in kinds or (x.dtype == "float16" and self.how != "broadcast"):
                raise TypeError(f"MPI cannot take the {self.how} of {x}, a {x.type}; cast it")
        return Apply(self, variables, [x.type() for x in variables])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        arrays = [np.asarray(x) for x in inputs]
        if self.root is not None and not 0 <= self.root < size():
            raise ValueError(f"the root is rank {self.root}, but the job has {size()} ranks")
        if size() > 1:
            kinds = ", ".join(f"{x.dtype.char}{x.shape}" for x in arrays)
            agree(f"collective {getattr(node.tag, 'turn', 0)} of a function, {self}, on {kinds}")
        for group in messages(arrays):
            parts = [arrays[k].ravel() for k in group]
            result, end = self._exchange(np.concatenate(parts) if parts[1:] else parts[0]), 0
            for k in group:
                start, end = end, end + arrays[k].size
                output_storage[k][0] = result[start:end].reshape(arrays[k].shape)

    def _exchange(self, message: np.ndarray) -> np.ndarray:
        if size() == 1:
            return message.copy()
        result = np.empty_like(message)
        if self.how == "broadcast":
            result[:] = message
            communicator().Bcast(result.view("uint8"), self.root)
        else:
            communicator().Allreduce(message, result, getattr(mpi(), self.how.upper()))
            if self.root not in (None, rank()):
                result[:] = 0
        return result

    def make_thunk(self, node: Apply, *args: Any, **kwargs: Any) -> Any:
        # If no pass has ordered the collectives, `agree` must notice when they come out of turn.
        others = node.fgraph.apply_nodes if getattr(node, "fgraph", None) else ()
        node.tag.turn = sum(0 <= _serial(other) < self.serial for other in others)
        return super().make_thunk(node, *args, **kwargs)

    def do_constant_folding(self, node: Apply) -> bool:
        return False

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return shapes

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Each output comes from its own input."""
        return np.eye(len(node.inputs), dtype=bool).tolist()

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        if self.how in ("max", "min"):
            return [grad_not_implemented(self, k, x) for k, x in enumerate(inputs)]
        how = "broadcast" if self.how == "sum" and self.root is not None else "sum"
        given = [g for g in output_grads if not is_disconnected(g)]
        results = iter(Collective(how, self.root)(*given, return_list=True))
        return [g if is_disconnected(g) else next(results) for g in output_grads]

    def __str__(self) -> str:
        return f"Collective{{{self.how}{'' if self.root is None else f', root={self.root}'}}}"


def _serial(node: Apply) -> int:
    return node.op.serial if isinstance(node.op, Collective) else -1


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


def _applied(op: Collective, x: Any) -> list[Symbolic]:
    return op(*as_list(x), return_list=True) if as_list(x) else []


def allreduce(x: Any, op: str = "sum") -> Any:
    """Return the "sum", "mean", "max" or "min" over the ranks of a variable, or of each of a list.

    The gradient is that of the sum of all ranks' costs.
    """
    op = check_choice("op", op, "sum", "mean", "max", "min")
    results = _applied(Collective("sum" if op == "mean" else op), x)
    if op == "mean":
        results = [
            y / np.asarray(size(), y.dtype if KIND[y.dtype] in "fc" else "int64") for y in results
        ]
    return like(x, results)


def broadcast(x: Any, root: int = 0) -> Any:
    """Return the value on rank `root` of a variable, or of each of a list. Shapes must agree."""
    return like(x, _applied(Collective("broadcast", root), x))


def average_gradients(gradients: Any, weight: Any = None) -> Any:
    """Return the mean over the ranks of each gradient.

    If the shards of a batch differ in size, give this rank's number of rows as `weight`.
    """
    if weight is None:
        return allreduce(gradients, "mean")
    weight, given = as_tensor_variable(weight), as_list(gradients)
    if weight.ndim:
        raise TypeError(f"the weight must be a scalar, but {weight} is a {weight.type}")
    # The mean cost of an empty shard is NaN, and must not reach the others.
    terms = [switch(weight, g * weight.astype(g.dtype), g.zeros_like()) for g in given]
    total, *sums = allreduce([weight.astype(upcast("float32", *(g.dtype for g in given))), *terms])
    return like(gradients, [g / total.astype(g.dtype) for g in sums])


def synchronize(variables: Any, root: int = 0) -> None:
    """Give shared variables, now, the values that they have on rank `root`."""
    variables = as_list(variables)
    function([], updates=list(zip(variables, broadcast(variables, root))))()
