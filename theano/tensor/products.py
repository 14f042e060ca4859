"""The functions that multiply tensors along axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.gof.graph import Symbolic
from theano.scalar import arithmetic, logic
from theano.tensor.axes import one_axis
from theano.tensor.blas import Dot
from theano.tensor.shape import Assert, flatten, reshape, shape_i
from theano.tensor.var import as_tensor_variable


def dot(a: Any, b: Any) -> Symbolic:
    """Sum the products over the last axis of `a` and the last but one of `b`."""
    a, b = as_tensor_variable(a), as_tensor_variable(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    if a.ndim > 2 or b.ndim > 2:
        return tensordot(a, b, [[a.ndim - 1], [max(b.ndim - 2, 0)]])
    return Dot()(a, b)


def matmul(a: Any, b: Any) -> Symbolic:
    """Return ``a @ b``, for a `b` of one or two dimensions."""
    a, b = as_tensor_variable(a), as_tensor_variable(b)
    if a.ndim == 0 or b.ndim not in (1, 2):
        raise TypeError(
            f"@ cannot multiply a {a.type} by a {b.type}; use dot, tensordot or batched_dot"
        )
    return dot(a, b)


def outer(x: Any, y: Any) -> Symbolic:
    """Return the product of each item of `x` with each item of `y`, as a matrix."""
    x, y = (v if v.ndim == 1 else flatten(v) for v in map(as_tensor_variable, (x, y)))
    return dot(x.dimshuffle(0, "x"), y.dimshuffle("x", 0))


def paired_axes(a: Symbolic, b: Symbolic, axes: Any, skip: int = 0) -> tuple[list[int], list[int]]:
    """Return the axes of `a` and of `b` that `axes` pairs up. The first `skip` are barred."""
    if np.isscalar(axes):
        count = int(axes)  # type: ignore[arg-type]
        if not 0 <= count <= min(a.ndim, b.ndim) - skip:
            raise ValueError(f"cannot sum over {count} axes of a {a.type} and a {b.type}")
        return list(range(a.ndim - count, a.ndim)), list(range(skip, skip + count))
    if len(axes) != 2:
        raise ValueError(f"axes must be an integer or a pair, got {axes}")
    left, right = (
        [one_axis(n, x.ndim) for n in np.atleast_1d(side)] for x, side in zip((a, b), axes)
    )
    if (
        not len(left) == len(right) == len(set(left)) == len(set(right))
        or min([*left, *right, skip]) < skip
    ):
        raise ValueError(f"{axes} does not pair distinct axes that can be summed over")
    return left, right


def grouped(x: Symbolic, *groups: Sequence[int]) -> Symbolic:
    """Return `x` with one axis for each group of its axes."""
    order = [axis for group in groups for axis in group]
    lengths = [
        arithmetic.mul(*[shape_i(x, axis) for axis in group]) if group else 1 for group in groups
    ]
    return (
        x.dimshuffle(order)
        if all(len(group) == 1 for group in groups)
        else reshape(x.dimshuffle(order), lengths)
    )


def with_matching_axes(
    a: Symbolic, b: Symbolic, left: Sequence[int], right: Sequence[int]
) -> Symbolic:
    """Return `a`, checking the paired lengths, of which a product would see only the total."""
    checks = [logic.eq(shape_i(a, i), shape_i(b, j)) for i, j in zip(left, right)]
    return (
        Assert("the axes that are summed over differ in length")(a, *checks)
        if len(checks) > 1
        else a
    )


def tensordot(a: Any, b: Any, axes: Any = 2) -> Symbolic:
    """Sum the products over the last `axes` of `a` and the first of `b`, or over two lists."""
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
