"""NumPy's functions that rearrange, join and stretch tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.scalar.operators import TensorLike
from theano.tensor.axes import insert_axes, one_axis, shape_padleft, some_axes, transpose
from theano.tensor.creation import alloc
from theano.tensor.joining import concatenate
from theano.tensor.methods import Axes, Axis
from theano.tensor.picking import broadcast_shape, broadcast_to
from theano.tensor.shape import flatten, shape_i
from theano.tensor.var import Tensor, as_tensor_variable, holds_variables


class NoMatrixError(ValueError, AttributeError):
    """A vector has no ``mT``. Programs that list a variable's attributes then pass over it."""


def axes_in_order(axis: Axes, ndim: int) -> list[int]:
    """Return the distinct axes that `axis` names, in the order in which it does."""
    axes = some_axes(axis, ndim)
    given: Any = axis
    return [one_axis(a, ndim) for a in given] if axis is not None and len(axes) > 1 else list(axes)


def expand_dims(a: TensorLike, axis: Axis | Sequence[Axis] = 0) -> Tensor:
    """Return a view with a broadcastable axis at each of the positions `axis` of the result.

    >>> T.expand_dims(T.vector(), (0, -1)).broadcastable
    (True, False, True)
    """
    a, count = as_tensor_variable(a), len(axis) if isinstance(axis, (list, tuple)) else 1
    return insert_axes(a, some_axes(axis, a.ndim + count))


def moveaxis(a: TensorLike, source: Axes, destination: Axes) -> Tensor:
    """Return a view with the axes `source` at `destination`, and the others in their order.

    >>> T.moveaxis(np.ones((2, 3, 4)), 0, -1).eval().shape
    (3, 4, 2)
    """
    a = as_tensor_variable(a)
    moved, places = axes_in_order(source, a.ndim), axes_in_order(destination, a.ndim)
    if len(moved) != len(places):
        raise ValueError(f"there are {len(places)} destinations for {len(moved)} axes")
    order = [axis for axis in range(a.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved)):
        order.insert(place, axis)
    return a.dimshuffle(order)


def permute_dims(a: TensorLike, axes: Sequence[Axis] | None = None) -> Tensor:
    """Return a view with the axes in the order `axes`; by default, reversed."""
    return transpose(a, axes)


def matrix_transpose(x: TensorLike, /) -> Tensor:
    """Return a view with the last two axes exchanged, as ``x.mT`` does."""
    x = as_tensor_variable(x)
    if x.ndim < 2:
        raise NoMatrixError(f"expected a matrix or a stack of them, but {x} is a {x.type}")
    return x.swapaxes(-1, -2)


def flip(m: TensorLike, axis: Axes = None) -> Tensor:
    """Return a view with the items reversed along `axis`; by default, along all."""
    m = as_tensor_variable(m)
    axes = [a for a in some_axes(axis, m.ndim) if not m.broadcastable[a]]
    return m[tuple(slice(None, None, -1 if a in axes else None) for a in range(m.ndim))]


def ravel(a: TensorLike) -> Tensor:
    """Return the items as a vector."""
    return flatten(a)


def atleast_1d(a: TensorLike) -> Tensor:
    """Return `a`, or a scalar as a vector of one item."""
    a = as_tensor_variable(a)
    return shape_padleft(a, 1 - a.ndim)


def atleast_2d(a: TensorLike) -> Tensor:
    """Return `a`, or a scalar or a vector as a matrix of one row."""
    a = as_tensor_variable(a)
    return shape_padleft(a, 2 - a.ndim)


def concat(arrays: Sequence[TensorLike], /, axis: Axis | None = 0) -> Tensor:
    """Return the tensors end to end along `axis`, or flattened if that is None."""
    return concatenate(arrays, axis)


def append(arr: TensorLike, values: TensorLike, axis: Axis | None = None) -> Tensor:
    """Return `arr` followed by `values` along `axis`; by default, both are flattened."""
    return concatenate([arr, values], axis)


def hstack(tup: Sequence[TensorLike]) -> Tensor:
    """Join tensors along their second axis, or scalars and vectors into one vector."""
    parts = [atleast_1d(x) for x in tup]
    return concatenate(parts, int(any(x.ndim > 1 for x in parts)))


def vstack(tup: Sequence[TensorLike]) -> Tensor:
    """Join tensors along their first axis. A vector counts as a row."""
    return concatenate([atleast_2d(x) for x in tup])


def broadcast_shapes(*shapes: Any) -> tuple[Tensor | int, ...]:
    """Return the shape to which these broadcast. It is symbolic if any of their lengths is."""
    listed = [list(shape) if np.iterable(shape) else [shape] for shape in shapes]
    if holds_variables(listed):
        return broadcast_shape(*listed, arrays_are_shapes=True)
    return np.broadcast_shapes(*listed)


def broadcast_arrays(*arrays: TensorLike) -> tuple[Tensor, ...]:
    """Return the tensors stretched to one shape, along any axis of length 1."""
    shape = broadcast_shape(*arrays)
    return tuple(broadcast_to(x, shape) for x in arrays)


def meshgrid(*xi: TensorLike, sparse: bool = False, indexing: str = "xy") -> tuple[Tensor, ...]:
    """Return the coordinates of the grid that the vectors span, a tensor for each.

    With `indexing` "xy" the first two axes are exchanged, and with "ij" they are not. The results
    of a `sparse` grid are broadcastable along the other axes.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing must be "xy" or "ij", got {indexing!r}')
    lines, owners = [flatten(x) for x in xi], list(range(len(xi)))
    if indexing == "xy":
        owners[:2] = owners[:2][::-1]
    spread = [x.dimshuffle([0 if n == k else "x" for n in owners]) for k, x in enumerate(lines)]
    lengths = [shape_i(lines[k], 0) for k in owners]
    return tuple(x if sparse else alloc(x, *lengths) for x in spread)
