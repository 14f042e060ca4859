"""Reading a tensor from a file, and passing tensors between MPI ranks, while a function runs."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np

from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Constant, Orderings, Variable
from theano.gof.hints import Array, Cell, DTypeLike, FilePath
from theano.gof.op import Op, outputs_of
from theano.gof.type import generic
from theano.scalar.dtypes import dtype_name
from theano.scalar.operators import TensorLike
from theano.tensor.messages import Receiving, Sending, is_launched, mpi
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


class LoadFromDisk(Op[Tensor]):
    """The array in a ``.npy`` file. With `mmap_mode` "c", only the parts that are used are read."""

    __props__ = ("dtype", "broadcastable", "mmap_mode")

    def __init__(
        self,
        dtype: DTypeLike,
        broadcastable: Iterable[object],
        mmap_mode: Literal["c"] | None = None,
    ) -> None:
        if mmap_mode not in (None, "c"):
            raise ValueError(f'mmap_mode must be None or "c", got {mmap_mode!r}')
        self.dtype, self.broadcastable = dtype_name(dtype), tuple(map(bool, broadcastable))
        self.mmap_mode = mmap_mode

    def make_node(self, path: FilePath | Variable) -> Apply[Tensor]:
        path = path if isinstance(path, Variable) else Constant(generic, path)
        return Apply(self, [path], [TensorType(self.dtype, self.broadcastable)()])

    def perform(
        self, node: Apply[Tensor], inputs: list[FilePath], output_storage: list[Cell]
    ) -> None:
        (path,) = inputs
        array = np.load(path, self.mmap_mode, allow_pickle=False)
        if not isinstance(array, np.ndarray):
            array.close()
            raise ValueError(f"{path} is an archive, not a .npy file")
        if array.dtype.name != self.dtype:
            raise TypeError(f"{path} holds {array.dtype}, not {self.dtype}")
        checked = node.outputs[0].type.filter(np.asarray(array, self.dtype))
        output_storage[0][0] = array if np.may_share_memory(checked, array) else checked

    def do_constant_folding(self, node: Apply[Tensor]) -> bool:
        # The file may change between calls.
        return False


def load(
    path: FilePath | Variable,
    dtype: DTypeLike,
    broadcastable: Iterable[object],
    mmap_mode: Literal["c"] | None = None,
) -> Tensor:
    """Return the array in the ``.npy`` file `path`, a name or a variable of ``Generic`` type."""
    return LoadFromDisk(dtype, broadcastable, mmap_mode)(path)


class MPIOp(Op[Tensor]):
    """The base of the ops that pass messages. No two are equal, so no message is merged away."""

    def __init__(self, tag: int) -> None:
        self.tag = tag
        if is_launched():
            mpi()  # the sooner, the sooner a failure of this rank ends the others

    def do_constant_folding(self, node: Apply[Tensor]) -> bool:
        return False

    def __str__(self) -> str:
        return f"{type(self).__name__}{{{', '.join(f'{k}={v}' for k, v in vars(self).items())}}}"


class MPIRecv(MPIOp):
    """Starts to receive an array. Gives a request and a buffer, both for `MPIRecvWait`."""

    def __init__(self, source: int, tag: int, shape: Iterable[int], dtype: DTypeLike) -> None:
        self.source = source
        super().__init__(tag)
        self.shape, self.dtype = tuple(map(int, shape)), dtype_name(dtype)

    def make_node(self) -> Apply[Tensor]:
        return Apply(self, [], [generic(), TensorType(self.dtype, [False] * len(self.shape))()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        data = np.zeros(self.shape, self.dtype)
        output_storage[0][0], output_storage[1][0] = Receiving(data, self.source, self.tag), data

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths | None]:
        return [None, self.shape]


class MPIRecvWait(MPIOp):
    """Gives the array that `MPIRecv` asked for, once it has arrived."""

    view_map = {0: [1]}

    def make_node(self, request: Variable, data: Tensor) -> Apply[Tensor]:
        return Apply(self, [request, data], [data.type()])

    def perform(self, node: Apply[Tensor], inputs: list[Any], output_storage: list[Cell]) -> None:
        request, data = inputs
        request.wait()
        output_storage[0][0] = data

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[1:]


class MPISend(MPIOp):
    """Starts to send an array. Gives a request and a copy of the array, both for `MPISendWait`."""

    def __init__(self, dest: int, tag: int) -> None:
        self.dest = dest
        super().__init__(tag)

    def make_node(self, data: TensorLike) -> Apply[Tensor]:
        data = as_tensor_variable(data)
        return Apply(self, [data], [generic(), data.type()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        data = np.array(inputs[0], order="C")
        output_storage[0][0], output_storage[1][0] = Sending(data, self.dest, self.tag), data


class MPISendWait(MPIOp):
    """Gives True once the array of `MPISend` is on its way."""

    def make_node(self, request: Variable, data: Tensor) -> Apply[Tensor]:
        return Apply(self, [request, data], [generic()])

    def perform(
        self, node: Apply[Tensor], inputs: list[Sending], output_storage: list[Cell]
    ) -> None:
        inputs[0].wait()
        output_storage[0][0] = True


def isend(var: TensorLike, dest: int, tag: int) -> list[Variable]:
    """Start to send `var` to the rank `dest`. Return the inputs of `MPISendWait`."""
    return list(outputs_of(MPISend(dest, tag), var))


def send(var: TensorLike, dest: int, tag: int) -> Variable:
    """Return a variable whose computation sends `var` to the rank `dest`; make it an output."""
    return MPISendWait(tag)(*isend(var, dest, tag))


def irecv(shape: Iterable[int], dtype: DTypeLike, source: int, tag: int) -> list[Variable]:
    """Start to receive an array from the rank `source`. Return the inputs of `MPIRecvWait`."""
    return list(outputs_of(MPIRecv(source, tag, shape, dtype)))


def recv(shape: Iterable[int], dtype: DTypeLike, source: int, tag: int) -> Tensor:
    """Return the array that the rank `source` sends with `tag`."""
    return MPIRecvWait(tag)(*irecv(shape, dtype, source, tag))


def mpi_send_wait_key(a: Apply) -> int:
    """Sort the nodes that start a transfer first, and those that wait for one last."""
    return isinstance(a.op, (MPIRecvWait, MPISendWait)) - isinstance(a.op, (MPIRecv, MPISend))


def mpi_tag_key(a: Apply) -> int:
    """Sort transfers by their tags."""
    return a.op.tag if isinstance(a.op, MPIOp) else 0


mpi_keys = (mpi_send_wait_key, mpi_tag_key)


def sorted_nodes(
    order: list[Apply], orderings: Orderings, key: Callable[[Apply], int | list[int]]
) -> list[Apply]:
    """Rearrange a valid `order`: of the nodes that could run next, take the least by `key`."""
    waiting, followers = {}, {node: list[int]() for node in order}
    for k, node in enumerate(order):
        before = {*(x.owner for x in node.inputs if x.owner), *orderings.get(node, ())}
        waiting[k] = len(before)
        for earlier in before:
            followers[earlier].append(k)
    ready = sorted((key(node), k) for k, node in enumerate(order) if not waiting[k])
    result = []
    while ready:
        result.append(order[heapq.heappop(ready)[1]])
        for k in followers[result[-1]]:
            waiting[k] -= 1
            if not waiting[k]:
                heapq.heappush(ready, (key(order[k]), k))
    return result


def mpi_schedule(fgraph: FunctionGraph) -> list[Apply]:
    """A linker's `schedule` that follows `mpi_keys`, so that transfers overlap with other work."""
    return sorted_nodes(fgraph.toposort(), fgraph.orderings(), lambda a: [k(a) for k in mpi_keys])
