"""Picking items by a condition, or by an index for each place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, cast, overload

import numpy as np

from theano.gof.graph import Apply
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.scalar import logic
from theano.scalar.operators import TensorLike
from theano.tensor.axes import one_axis, shape_padleft, shape_padright
from theano.tensor.creation import alloc, arange
from theano.tensor.joining import stack
from theano.tensor.methods import Axis
from theano.tensor.shape import as_integer, flatten, lengths_of, require, shape_i, shape_vector
from theano.tensor.static import is_one, uniform_value
from theano.tensor.subtensor import as_indices, in_range, set_subtensor, take
from theano.tensor.type import TensorType
from theano.tensor.var import Lengths, Tensor, as_tensor_variable, constant, holds_variables


class Nonzero(NativeOp[Tensor]):
    """The indices of the items that are not zero, in C order: a row for each axis."""

    __props__ = ()

    def make_node(self, a: TensorLike) -> Apply[Tensor]:
        a = as_tensor_variable(a)
        if a.ndim == 0:
            raise ValueError(f"the scalar {a} has no indices to list")
        mask = a if a.dtype == "bool" else logic.neq(a, 0)
        return Apply(self, [mask], [TensorType("int64", [False, False])()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.array(np.nonzero(inputs[0]), "int64")

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("nonzero")


@overload
def nonzero(a: TensorLike, return_matrix: Literal[False] = ...) -> tuple[Tensor, ...]: ...
@overload
def nonzero(a: TensorLike, return_matrix: Literal[True]) -> Tensor: ...
@overload
def nonzero(a: TensorLike, return_matrix: bool) -> Tensor | tuple[Tensor, ...]: ...
def nonzero(a: TensorLike, return_matrix: bool = False) -> Tensor | tuple[Tensor, ...]:
    """Return the indices of the items that are not zero: a vector for each axis, or a matrix."""
    a = as_tensor_variable(a)
    matrix = Nonzero()(a)
    return matrix if return_matrix else tuple(matrix[k] for k in range(a.ndim))


def flatnonzero(a: TensorLike) -> Tensor:
    """Return the positions in the flattened `a` of the items that are not zero."""
    a = as_tensor_variable(a)
    return nonzero(flatten(a) if a.ndim > 1 else a)[0]


def nonzero_values(a: TensorLike) -> Tensor:
    """Return the items that are not zero, as a vector."""
    return flatten(a)[flatnonzero(a)]


def compress(condition: TensorLike, x: TensorLike, axis: Axis | None = None) -> Tensor:
    """Return the slices of `x` along `axis` at which the vector `condition` is not zero."""
    condition = as_tensor_variable(condition)
    if condition.ndim != 1:
        raise ValueError(f"the condition must be a vector, but {condition} is a {condition.type}")
    return take(x, flatnonzero(condition), axis)


def coordinates(x: Tensor, axis: int) -> Tensor:
    """Return the positions along `axis` of `x`, ready to be broadcast against it."""
    steps = (
        constant([0], dtype="int64")
        if x.broadcastable[axis]
        else arange(shape_i(x, axis), dtype="int64")
    )
    return shape_padright(steps, x.ndim - 1 - axis)


def take_along_axis(arr: TensorLike, indices: TensorLike, axis: TensorLike = -1) -> Tensor:
    """Pick from each line of `arr` along `axis` by the matching line of `indices`.

    The result can be given to ``set_subtensor``. `axis` may be symbolic.
    """
    arr, indices = as_tensor_variable(arr), as_indices(indices)
    if arr.ndim != indices.ndim:
        raise ValueError(f"a {arr.type} needs indices of its own rank, got a {indices.type}")
    axis, grid = as_integer(axis, "the axis"), [coordinates(arr, k) for k in range(arr.ndim)]
    if (known := uniform_value(axis)) is not None:
        grid[one_axis(known[()], arr.ndim)] = indices
        return arr[tuple(grid)]
    here = [logic.eq(axis % arr.ndim, k) for k in range(arr.ndim)]
    return arr[tuple(logic.switch(flag, indices, steps) for flag, steps in zip(here, grid))]


def broadcast_shape(*arrays: TensorLike, arrays_are_shapes: bool = False) -> tuple[Tensor, ...]:
    """Return the shape to which NumPy would broadcast `arrays`: any axis of length 1 stretches."""
    shapes = [
        [as_integer(n, "a length").astype("int64") for n in cast("Lengths", x)]
        if arrays_are_shapes
        else [shape_i(as_tensor_variable(x), k) for k in range(as_tensor_variable(x).ndim)]
        for x in arrays
    ]
    lengths = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        given = [shape[axis] for shape in shapes if len(shape) >= -axis]
        length, *others = [n for n in given if not is_one(n)] or given[:1]
        for other in others:
            fits = logic.eq(length, other) | logic.eq(length, 1) | logic.eq(other, 1)
            length = logic.switch(logic.eq(length, 1), other, length)
            length = require(length, ValueError, "the shapes cannot be broadcast together", fits)
        lengths.append(length)
    return tuple(lengths)


def broadcast_to(a: TensorLike, shape: TensorLike) -> Tensor:
    """Return `a` stretched to `shape` as NumPy would, along any axis of length 1.

    >>> T.broadcast_to([1, 2], (2, 2)).eval()
    array([[1, 2],
           [1, 2]])
    """
    a, lengths = as_tensor_variable(a), lengths_of(shape_vector(shape), None)
    if a.ndim > len(lengths):
        raise ValueError(f"{a}, a {a.type}, cannot be broadcast to {len(lengths)} dimensions")
    for axis, length in enumerate(lengths[len(lengths) - a.ndim :]):
        if not a.broadcastable[axis]:
            own = shape_i(a, axis)
            fits = logic.eq(own, length) | logic.eq(own, 1)
            length = require(length, ValueError, "the tensor does not broadcast to the shape", fits)
            a = a.take(logic.minimum(arange(length, dtype="int64"), own - 1), axis)
    return alloc(a, *lengths)


def choose(a: TensorLike, choices: TensorLike, out: None = None, mode: str = "raise") -> Tensor:
    """Return, at each place, the item of the choice whose number `a` holds there.

    `choices` is a list, or a tensor with the choices along its first axis. A number out of range
    is an error, or by `mode` is wrapped ("wrap") or clipped ("clip").
    """
    if out is not None:
        raise TypeError("choose cannot write into `out`; use its result")
    if holds_variables(choices):
        parts = [as_tensor_variable(x) for x in cast("Sequence[TensorLike]", choices)]
        shape = broadcast_shape(*parts)
        choices = stack([broadcast_to(x, shape) for x in parts])
    a, choices = as_indices(a), as_tensor_variable(choices)
    if choices.ndim == 0:
        raise TypeError(f"choose needs several choices, but {choices} is a scalar")
    count = shape_i(choices, 0)
    a = in_range(a, count, mode)
    if mode == "raise":
        valid = (logic.ge(a, 0) & logic.lt(a, count)).all()
        a = require(a, ValueError, "an index of choose is not the number of a choice", valid)
    pairs = [
        (shape_i(a, a.ndim - k), shape_i(choices, choices.ndim - k))
        for k in range(1, min(a.ndim + 1, choices.ndim))
    ]
    fits = [logic.eq(n, m) | logic.eq(n, 1) | logic.eq(m, 1) for n, m in pairs]
    a = require(a, ValueError, "the indices and the choices cannot be broadcast together", *fits)
    return choices[(a, *(coordinates(choices, k) for k in range(1, choices.ndim)))]


def inverse_permutation(perm: TensorLike) -> Tensor:
    """Return the inverse of each permutation along the last axis."""
    perm = as_indices(perm)
    steps = coordinates(perm, one_axis(-1, perm.ndim))
    return set_subtensor(take_along_axis(perm.zeros_like(), perm), steps)


def permute_row_elements(x: TensorLike, y: TensorLike, inverse: TensorLike = 0) -> Tensor:
    """Reorder the last axis of `x` by the permutations `y`, or by their inverses."""
    x, y, known = as_tensor_variable(x), as_indices(y), uniform_value(inverse)
    if known is None:
        y = logic.switch(inverse, inverse_permutation(y), y)
    elif known:
        y = inverse_permutation(y)
    ndim = max(x.ndim, y.ndim)
    fits = logic.eq(*(shape_i(v, one_axis(-1, v.ndim)) for v in (x, y)))
    y = require(y, ValueError, "a permutation must be as long as the rows that it reorders", fits)
    return take_along_axis(shape_padleft(x, ndim - x.ndim), shape_padleft(y, ndim - y.ndim))
