"""Sorting, and finding the largest items. As in NumPy, NaN counts as larger than any number."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence

import numpy as np

from theano.gof.facts import DEVICE, HOST, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike, TypeVar
from theano.gof.op import Op, outputs_of
from theano.gradient.markers import disconnected
from theano.scalar.dtypes import KIND, dtype_name
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.axes import one_axis
from theano.tensor.picking import take_along_axis
from theano.tensor.shape import FirstInputOnly, as_integer, reshape
from theano.tensor.static import uniform_value
from theano.tensor.subtensor import inc_subtensor, sliced
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Moves

A = TypeVar("A")
_KINDS = ("quicksort", "mergesort", "heapsort", "stable")


def _with_axis(a: TensorLike, axis: A | None) -> tuple[Tensor, A | int]:
    """An axis of None stands for the only one of the flattened tensor."""
    a = as_tensor_variable(a)
    return (a, axis) if axis is not None else (a if a.ndim == 1 else reshape(a, [-1]), 0)


class Ordering(FirstInputOnly, Op[Tensor]):
    """The base of ops that sort, by NumPy's algorithm `kind`, along an axis that is an input."""

    __props__ = ("kind",)
    dtype: str | None = None
    function: Callable[..., Array]

    def __init__(self, kind: str = "quicksort", order: None = None) -> None:
        if kind not in _KINDS:
            raise ValueError(f"the kind of sort must be one of {_KINDS}, got {kind!r}")
        if order is not None:
            raise ValueError("a tensor has no fields that `order` could name")
        self.kind = kind

    def make_node(self, input: TensorLike, axis: TensorLike | None = -1) -> Apply[Tensor]:
        x, axis = _with_axis(input, axis)
        axis = as_integer(axis, "the axis")
        known = uniform_value(axis)
        one_axis(0 if known is None else known[()], x.ndim)
        return Apply(self, [x, axis], [x.type.clone(dtype=self.dtype or x.dtype)()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        result = self.function(inputs[0], int(inputs[1]), self.kind)
        output_storage[0][0] = np.asarray(result, node.outputs[0].dtype)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        x, axis = inputs
        return None if stacked[1] else self(x, stacks.axis_of_stack(axis, x.ndim - 1))

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("sort", [DEVICE, HOST]) if node.inputs[0].dtype != "float16" else None

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[:1]


class SortOp(Moves, Ordering):
    """The items in ascending order."""

    function = staticmethod(np.sort)

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (x, axis), (gz,) = inputs, output_grads
        places = take_along_axis(x.zeros_like(gz.dtype), ArgSortOp(self.kind)(x, axis), axis)
        return [inc_subtensor(places, gz), *disconnected(1)]


class ArgSortOp(Ordering):
    """The positions of the items in ascending order."""

    function, dtype = staticmethod(np.argsort), "int64"


def _backwards(x: Tensor, axis: TensorLike) -> Tensor:
    return sliced(x, one_axis(axis, x.ndim), slice(None, None, -1))


def sort(
    a: TensorLike,
    axis: TensorLike | None = -1,
    kind: str = "quicksort",
    order: None = None,
    *,
    descending: bool = False,
    stable: bool = False,
) -> Tensor:
    """Return `a` sorted along `axis`, or flattened if that is None.

    The axis may be symbolic, unless the order is `descending`. `stable` keeps equal items in order.
    """
    op, (x, along) = SortOp("mergesort" if stable else kind, order), _with_axis(a, axis)
    return _backwards(op(_backwards(x, along), along), along) if descending else op(x, along)


def argsort(
    a: TensorLike,
    axis: TensorLike | None = -1,
    kind: str = "quicksort",
    order: None = None,
    *,
    descending: bool = False,
    stable: bool = False,
) -> Tensor:
    """Return the positions along `axis` that would sort `a`, with the options of `sort`."""
    op, (x, along) = ArgSortOp("mergesort" if stable else kind, order), _with_axis(a, axis)
    if not descending:
        return op(x, along)
    return x.shape[along] - 1 - _backwards(op(_backwards(x, along), along), along)


class TopKOp(Moves, Op[Tensor]):
    """The k largest items along `axis`, or for a negative k the smallest; and their positions.

    If `sorted`, the most extreme comes first.
    """

    __props__ = ("axis", "sorted", "idx_dtype", "return_values", "return_indices")
    makes_holes = True

    def __init__(
        self,
        axis: int = -1,
        sorted: bool = True,
        idx_dtype: DTypeLike = "int64",
        return_values: bool = True,
        return_indices: bool = True,
    ) -> None:
        self.axis, self.sorted, self.idx_dtype = axis, bool(sorted), dtype_name(idx_dtype)
        self.return_values, self.return_indices = bool(return_values), bool(return_indices)
        if KIND[self.idx_dtype] not in "iu":
            raise TypeError(f"idx_dtype must be an integer dtype, got {self.idx_dtype}")
        if not (return_values or return_indices):
            raise ValueError("TopKOp must return the values, the indices or both")

    def make_node(self, x: TensorLike, kth: TensorLike) -> Apply[Tensor]:
        x, op = as_tensor_variable(x), copy.copy(self)
        op.axis = one_axis(self.axis, x.ndim)
        pattern = [flag and axis != op.axis for axis, flag in enumerate(x.broadcastable)]
        dtypes = [x.dtype] * self.return_values + [self.idx_dtype] * self.return_indices
        return Apply(op, [x, as_integer(kth, "kth")], [x.type.clone(d, pattern)() for d in dtypes])

    def check_lengths(self, k: int, n: int) -> None:
        """Raise unless `k` items can be taken from `n`."""
        if not 0 < abs(k) <= n:
            raise ValueError(f"kth must be between 1 and {n} in size, got {k}")
        if n - 1 > np.iinfo(self.idx_dtype).max:
            raise ValueError(f"{self.idx_dtype} cannot hold the positions of {n} items")

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("top_k", [DEVICE, HOST]) if node.inputs[0].dtype != "float16" else None

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, k = np.moveaxis(inputs[0], self.axis, -1), int(inputs[1])
        self.check_lengths(k, x.shape[-1])
        parted = np.argpartition(x, -k if k > 0 else -k - 1)
        found = parted[..., -k:] if k > 0 else parted[..., :-k]
        if self.sorted:
            # Equal items are listed in the order of their positions.
            step = -1 if k > 0 else 1
            found = np.sort(found)[..., ::step]
            order = np.argsort(np.take_along_axis(x, found, -1), kind="stable")[..., ::step]
            found = np.take_along_axis(found, order, -1)
        results = [np.take_along_axis(x, found, -1)] if self.return_values else []
        for cell, out, result in zip(output_storage, node.outputs, [*results, found]):
            cell[0] = np.moveaxis(result, -1, self.axis).astype(out.dtype)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Sequence[Tensor] | None:
        op = copy.copy(self)
        op.axis += 1
        return None if stacked[1] else outputs_of(op, *inputs)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        count = abs(node.inputs[1].astype("int64"))
        return [[count if axis == self.axis else n for axis, n in enumerate(shapes[0])]] * node.nout

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The count is not connected."""
        return [[True] * node.nout, [False] * node.nout]

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> Sequence[Variable]:
        (x, kth), gz = inputs, output_grads[0]
        positions = outputs[-1] if self.return_indices else ArgTopK(self.axis, self.sorted)(x, kth)
        places = take_along_axis(x.zeros_like(gz.dtype), positions, self.axis)
        return [inc_subtensor(places, gz), *disconnected(1)]


class ArgTopK(TopKOp):
    """`TopKOp` for the positions alone."""

    return_values, return_indices = False, True

    def __init__(self, axis: int = -1, sorted: bool = True, idx_dtype: DTypeLike = "int64") -> None:
        super().__init__(axis, sorted, idx_dtype, return_values=False)


def topk_and_argtopk(
    x: TensorLike,
    kth: TensorLike,
    axis: int | None = -1,
    sorted: bool = True,
    idx_dtype: DTypeLike = "int64",
) -> list[Tensor]:
    """Return `topk` and `argtopk`."""
    x, axis = _with_axis(x, axis)
    return outputs_of(TopKOp(axis, sorted, idx_dtype), x, kth)


def topk(
    x: TensorLike,
    kth: TensorLike,
    axis: int | None = -1,
    sorted: bool = True,
    idx_dtype: DTypeLike = "int64",
) -> Tensor:
    """Return the `kth` largest items along `axis`, largest first; if negative, the smallest."""
    return topk_and_argtopk(x, kth, axis, sorted, idx_dtype)[0]


def argtopk(
    x: TensorLike,
    kth: TensorLike,
    axis: int | None = -1,
    sorted: bool = True,
    idx_dtype: DTypeLike = "int64",
) -> Tensor:
    """Return the positions of the items that `topk` returns."""
    x, axis = _with_axis(x, axis)
    return ArgTopK(axis, sorted, idx_dtype)(x, kth)
