"""Counting, searching and index arithmetic, beside other functions that NumPy users know."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from theano.compile.copies import Identity
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.nativeop import NativeCall
from theano.gof.op import Op
from theano.scalar import arithmetic, logic
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor.axes import one_axis, squeeze
from theano.tensor.creation import bartlett, zeros
from theano.tensor.cumulative import CumOp, cumprod, cumsum, diff
from theano.tensor.diagonals import fill_diagonal, fill_diagonal_offset
from theano.tensor.joining import concatenate
from theano.tensor.picking import compress, coordinates
from theano.tensor.recipes import (
    Bartlett,
    CumprodOp,
    CumsumOp,
    DiffOp,
    FillDiagonal,
    FillDiagonalOffset,
    RepeatOp,
)
from theano.tensor.repeating import repeat
from theano.tensor.shape import as_integer, lengths_of, require, shape_i, shape_vector
from theano.tensor.subtensor import as_indices, in_range, inc_subtensor, set_subtensor
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant
from theano.tensor.widening import Moves

__all__ = [
    "Bartlett", "CpuContiguous", "CumOp", "CumprodOp", "CumsumOp", "DiffOp", "FillDiagonal",
    "FillDiagonalOffset", "RepeatOp", "SearchsortedOp", "Unique", "bartlett", "bincount",
    "compress", "cpu_contiguous", "cumprod", "cumsum", "diff", "fill_diagonal",
    "fill_diagonal_offset", "ravel_multi_index", "repeat", "searchsorted", "squeeze",
    "to_one_hot", "unravel_index",
]  # fmt: skip


class CpuContiguous(Identity[Tensor]):
    """Its input in C order: itself, or else a copy."""

    view_map = {0: [0]}

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        return super().make_node(as_tensor_variable(x))

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.asarray(inputs[0], order="C")

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("contiguous")

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return self(inputs[0])


cpu_contiguous = CpuContiguous()


def bincount(
    x: TensorLike,
    weights: TensorLike | None = None,
    minlength: TensorLike | None = None,
    assert_nonneg: bool = False,
) -> Tensor:
    """Count each number in the vector `x`, or add up its `weights` as float64.

    A negative number is an error, whatever `assert_nonneg` is.
    """
    x = as_integer(as_indices(x), "the input of bincount", 1).astype("int64")
    x = require(x, ValueError, "bincount cannot count negative numbers", logic.ge(x, 0).all())
    least = as_integer(0 if minlength is None else minlength, "minlength").astype("int64")
    least = require(least, ValueError, "minlength cannot be negative", logic.ge(least, 0))
    length = concatenate([x + 1, [least]]).max()
    if weights is None:
        return inc_subtensor(zeros(length, "int64")[x], 1)
    weights = as_tensor_variable(weights)
    if weights.ndim != 1:
        raise TypeError(f"the weights must be a vector, but {weights} is a {weights.type}")
    fits = logic.eq(shape_i(x, 0), shape_i(weights, 0))
    weights = require(weights, ValueError, "bincount needs one weight for each number", fits)
    return inc_subtensor(zeros(length, "float64")[x], weights)


def to_one_hot(y: TensorLike, nb_class: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return zeros with a new last axis of `nb_class` items, and a one where `y` says.

    A class that is negative or too large is an IndexError.

    >>> T.extra_ops.to_one_hot(np.array([2, 0]), 3).eval().tolist()
    [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]
    """
    y = as_tensor_variable(y)
    y = as_indices(y.astype("int64") if KIND[y.dtype] in "biu" else y)
    y = require(y, IndexError, "to_one_hot got a negative class", logic.ge(y, 0).all())
    blank = zeros([*(shape_i(y, k) for k in range(y.ndim)), nb_class], dtype)
    return set_subtensor(blank[(*(coordinates(y, k) for k in range(y.ndim)), y)], 1)


class SearchsortedOp(Op[Tensor]):
    """Where values would go in a sorted vector: before equal items ("left"), or after ("right")."""

    __props__ = ("side",)

    def __init__(self, side: Literal["left", "right"] = "left") -> None:
        if side not in ("left", "right"):
            raise ValueError(f'side must be "left" or "right", got {side!r}')
        self.side = side

    def make_node(
        self, x: TensorLike, v: TensorLike, sorter: TensorLike | None = None
    ) -> Apply[Tensor]:
        x, v = as_tensor_variable(x), as_tensor_variable(v)
        if x.ndim != 1:
            raise ValueError(f"only a vector can be searched, but {x} is a {x.type}")
        order = [] if sorter is None else [as_integer(sorter, "sorter", 1).astype("int64")]
        return Apply(self, [x, v, *order], [v.type.clone(dtype="int64")()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, v, *order = inputs
        output_storage[0][0] = np.asarray(x.searchsorted(v, self.side, *order), "int64")

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return None if stacked[0] or any(stacked[2:]) else self(*inputs)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[1]]


def searchsorted(
    x: TensorLike,
    v: TensorLike,
    side: Literal["left", "right"] = "left",
    sorter: TensorLike | None = None,
) -> Tensor:
    """Return where each of `v` would go in the sorted vector `x`, or in ``x[sorter]``."""
    return SearchsortedOp(side)(x, v, sorter)


class Unique(Moves, Op[Tensor]):
    """The distinct items, or slices along `axis`, in order.

    The flags add vectors: where each first occurs, which each of the input's is, and their counts.
    """

    __props__ = ("return_index", "return_inverse", "return_counts", "axis")

    def __init__(
        self,
        return_index: bool = False,
        return_inverse: bool = False,
        return_counts: bool = False,
        axis: int | None = None,
    ) -> None:
        self.return_index, self.return_inverse = bool(return_index), bool(return_inverse)
        self.return_counts, self.axis = bool(return_counts), axis

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x, pattern = as_tensor_variable(x), [False]
        if self.axis is not None:
            pattern = list(x.broadcastable)
            pattern[one_axis(self.axis, x.ndim)] = False
        extras = [TensorType("int64", [False])() for flag in self._props()[:3] if flag]
        return Apply(self, [x], [x.type.clone(broadcastable=pattern)(), *extras])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        flags = self.return_index, self.return_inverse, self.return_counts
        results = np.unique(inputs[0], *flags, self.axis)  # type: ignore[call-overload]
        output_storage[0][0], *extras = results if isinstance(results, tuple) else [results]
        for cell, extra in zip(output_storage[1:], extras):
            cell[0] = extra.astype("int64").ravel()

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        """The gradient goes to the first of equal items."""
        (x,), gz = inputs, output_grads[0]
        first = Unique(True, axis=self.axis)(x)[1]
        spread = inc_subtensor(x.zeros_like(gz.dtype).take(first, self.axis), gz)
        return [spread.reshape(x.shape, x.ndim)]


def _lengths(dims: TensorLike, ndim: int | None, order: str) -> list[Tensor]:
    """Return the lengths in `dims`, from the slowest axis to the fastest."""
    if order not in ("C", "F"):
        raise ValueError(f'order must be "C" or "F", got {order!r}')
    lengths = [n.astype("int64") for n in lengths_of(shape_vector(dims, "dims"), ndim)]
    if not lengths:
        raise ValueError("dims must have at least one length")
    size = arithmetic.mul(*[n.astype("float64") for n in lengths])
    valid = [logic.lt(size, 2.0**63), *(logic.ge(n, 0) for n in lengths)]
    lengths[0] = require(
        lengths[0], ValueError, "dims is not a shape that an array can have", *valid
    )
    return lengths if order == "C" else lengths[::-1]


def _within(index: Tensor, length: Tensor) -> Tensor:
    valid = (logic.ge(index, 0) & logic.lt(index, length)).all()
    return require(index, ValueError, "an index is out of bounds for the shape `dims`", valid)


def unravel_index(
    indices: TensorLike, dims: TensorLike, order: str = "C", ndim: int | None = None
) -> tuple[Tensor, ...]:
    """Return the coordinates, a tensor for each axis, of flat positions in the shape `dims`."""
    lengths = _lengths(dims, ndim, order)
    rest, found = _within(as_indices(indices).astype("int64"), arithmetic.mul(*lengths)), []
    for length in reversed(lengths):
        rest, coordinate = divmod(rest, logic.maximum(length, 1))
        found.append(coordinate)
    return tuple(found[::-1] if order == "C" else found)


def ravel_multi_index(
    multi_index: Sequence[TensorLike],
    dims: TensorLike,
    mode: str | Sequence[str] = "raise",
    order: str = "C",
) -> Tensor:
    """Return the flat positions of coordinates in the shape `dims`. `mode` is that of ``take``."""
    if not isinstance(multi_index, (list, tuple)):
        raise TypeError(f"multi_index must be a tuple with an entry per axis, got {multi_index!r}")
    modes = [mode] * len(multi_index) if isinstance(mode, str) else mode
    axes = list(zip(multi_index, modes, strict=True))[:: 1 if order == "C" else -1]
    position: Tensor = constant(0, dtype="int64")
    for (index, how), length in zip(axes, _lengths(dims, len(axes), order)):
        index = in_range(as_indices(index).astype("int64"), length, how)
        position = position * length + _within(index, length)
    return position
