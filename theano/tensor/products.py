"""The functions that multiply tensors along axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias, cast

import numpy as np

from theano.scalar import arithmetic, logic
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor.axes import one_axis, shape_padright, squeeze
from theano.tensor.blas import BatchedDot, Dot
from theano.tensor.joining import join
from theano.tensor.shape import flatten, require, reshape, shape_i
from theano.tensor.var import Tensor, as_tensor_variable

#: A number of axes, or the axes of each operand.
PairedAxes: TypeAlias = int | np.integer | Sequence[int | Sequence[int]]


def dot(a: TensorLike, b: TensorLike) -> Tensor:
    """Return the product that ``numpy.dot`` defines, for operands of any rank."""
    factors = [as_tensor_variable(x) for x in (a, b)]
    lowest, highest = sorted(x.ndim for x in factors)
    if not lowest:
        return arithmetic.mul(*factors)
    if highest <= 2:
        return Dot()(*factors)
    return tensordot(a, b, (-1, -2 if factors[1].ndim > 1 else -1))


def outer(x: TensorLike, y: TensorLike) -> Tensor:
    """Return the product of each item of `x` with each item of `y`, as a matrix."""
    x, y = (v if v.ndim == 1 else flatten(v) for v in map(as_tensor_variable, (x, y)))
    return dot(x.dimshuffle(0, "x"), y.dimshuffle("x", 0))


def paired_axes(
    a: Tensor, b: Tensor, axes: PairedAxes, skip: int = 0
) -> tuple[list[int], list[int]]:
    """Return the axes of `a` and of `b` that `axes` pairs up. The first `skip` are barred."""
    if np.isscalar(axes):
        count = int(cast("int", axes))
        if not 0 <= count <= min(a.ndim, b.ndim) - skip:
            raise ValueError(f"cannot sum over {count} axes of a {a.type} and a {b.type}")
        return list(range(a.ndim - count, a.ndim)), list(range(skip, skip + count))
    axes = cast("Sequence[int | Sequence[int]]", axes)
    if len(axes) != 2:
        raise ValueError(f"axes must be an integer or a pair, got {axes}")
    left, right = (
        [one_axis(n, x.ndim) for n in np.atleast_1d(side).tolist()] for x, side in zip((a, b), axes)
    )
    if (
        not len(left) == len(right) == len(set(left)) == len(set(right))
        or min([*left, *right, skip]) < skip
    ):
        raise ValueError(f"{axes} does not pair distinct axes that can be summed over")
    return left, right


def grouped(x: Tensor, *groups: Sequence[int]) -> Tensor:
    """Return `x` with one axis for each group of its axes."""
    order = [axis for group in groups for axis in group]
    lengths = [
        arithmetic.mul(*[shape_i(x, axis) for axis in group]) if group else 1 for group in groups
    ]
    if all(len(group) <= 1 for group in groups):
        return x.dimshuffle([group[0] if group else "x" for group in groups])
    return reshape(x.dimshuffle(order), lengths)


def with_matching_axes(a: Tensor, b: Tensor, left: Sequence[int], right: Sequence[int]) -> Tensor:
    """Return `a`, checking the paired lengths, of which a product would see only the total."""
    checks = [logic.eq(shape_i(a, i), shape_i(b, j)) for i, j in zip(left, right)]
    message = "the axes that are summed over differ in length"
    return require(a, ValueError, message, *checks) if len(checks) > 1 else a


def tensordot(a: TensorLike, b: TensorLike, axes: PairedAxes = 2) -> Tensor:
    """Sum the products over the last `axes` of `a` and the first of `b`, or over two lists.

    >>> T.tensordot(T.ones((2, 3, 4)), T.ones((4, 3)), [[1, 2], [1, 0]]).eval()
    array([12., 12.])
    """
    a, b = as_tensor_variable(a), as_tensor_variable(b)
    left, right = paired_axes(a, b, axes)
    rows, columns = (
        [i for i in range(a.ndim) if i not in left],
        [i for i in range(b.ndim) if i not in right],
    )
    product = dot(
        grouped(with_matching_axes(a, b, left, right), rows, left), grouped(b, right, columns)
    )
    return reshape(product, [*(shape_i(a, i) for i in rows), *(shape_i(b, i) for i in columns)])


def batched_tensordot(x: TensorLike, y: TensorLike, axes: PairedAxes = 2) -> Tensor:
    """Return `tensordot` for each index of the first axis, which `axes` counts but cannot name."""
    x, y = as_tensor_variable(x), as_tensor_variable(y)
    if x.ndim == 0 or y.ndim == 0:
        raise TypeError(f"a batch needs a first axis, but got a {x.type} and a {y.type}")
    left, right = paired_axes(x, y, axes, skip=1)
    rows = [i for i in range(1, x.ndim) if i not in left]
    columns = [i for i in range(1, y.ndim) if i not in right]
    product = BatchedDot()(
        grouped(with_matching_axes(x, y, left, right), [0], rows, left),
        grouped(y, [0], right, columns),
    )
    if max(len(rows), len(columns)) <= 1:
        return product.dimshuffle([0, *[1] * len(rows), *[2] * len(columns)])
    lengths = [shape_i(product, 0), *(shape_i(x, i) for i in rows)]
    return reshape(product, [*lengths, *(shape_i(y, i) for i in columns)])


def batched_dot(
    a: TensorLike | None = None,
    b: TensorLike | None = None,
    *,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
) -> Tensor:
    """Return `dot` for each index of the first axis. `x` and `y` are other names of `a` and `b`.

    >>> T.batched_dot(T.ones((5, 2, 3)), T.ones((5, 3, 4))).eval().shape
    (5, 2, 4)
    """
    if (a is None) == (x is None) or (b is None) == (y is None):
        raise TypeError("batched_dot takes two tensors")
    a, b = as_tensor_variable(x if a is None else a), as_tensor_variable(y if b is None else b)
    if min(a.ndim, b.ndim) <= 1:
        return batched_tensordot(a, b, 0)
    return batched_tensordot(a, b, [[a.ndim - 1], [max(b.ndim - 2, 1)]])


def cov(
    m: TensorLike,
    y: TensorLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: TensorLike | None = None,
    fweights: TensorLike | None = None,
    aweights: TensorLike | None = None,
) -> Tensor:
    """Return the covariance of the rows of `m` and `y`, or the columns, as ``numpy.cov`` does."""
    parts = [as_tensor_variable(v) for v in (m, y) if v is not None]
    if any(v.ndim > 2 for v in parts):
        raise ValueError(f"cov takes vectors and matrices, got {[v.type for v in parts]}")
    parts = [v.T if v.ndim == 2 and not rowvar else as_tensor_variable(v, ndim=2) for v in parts]
    data = join(0, *parts).astype(upcast("float64", *(v.dtype for v in parts)))
    ddof = (0 if bias else 1) if ddof is None else ddof
    weights = [
        as_tensor_variable(w).astype("float64") for w in (fweights, aweights) if w is not None
    ]
    if any(w.ndim != 1 for w in weights):
        raise ValueError("the weights of cov must be vectors")
    if weights:
        weight = arithmetic.mul(*weights)
        valid = [logic.ge(w, 0).all() for w in weights]
        weight = require(weight, ValueError, "the weights of cov cannot be negative", *valid)
        total = weight.sum()
        centred = data - shape_padright(dot(data, weight) / total)
        lost = ddof if aweights is None else ddof * (weight * weights[-1]).sum() / total
    else:
        centred, total, lost = data - data.mean(1, keepdims=True), shape_i(data, 1), ddof
    other = centred * weight if weights else centred
    other = other.conj() if KIND[other.dtype] == "c" else other
    return squeeze(dot(centred, other.T) / logic.maximum(total - lost, 0))
