"""NumPy's and SciPy's reductions and running totals."""

from __future__ import annotations

import numpy as np

from theano.gof.hints import DTypeLike
from theano.gradient.barriers import disconnected_grad
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.axes import insert_axes, one_axis, shape_padright, some_axes
from theano.tensor.creation import full
from theano.tensor.cumulative import CumOp
from theano.tensor.joining import join
from theano.tensor.methods import Axes, Axis
from theano.tensor.products import grouped
from theano.tensor.reduce import MaxOrMinusInfinity
from theano.tensor.shape import require, shape_i
from theano.tensor.sort import sort
from theano.tensor.standard.making import float_dtype
from theano.tensor.standard.manipulation import atleast_1d, moveaxis
from theano.tensor.var import Tensor, as_tensor_variable
from theano.tensor.widening import together

#: The exponential of a number below this is finite in float32.
_SAFE_EXPONENT = 80


def as_wide_float(x: Tensor) -> Tensor:
    """Return the real `x` as floats in which sums keep their digits: float32 at least."""
    if KIND[x.dtype] == "c":
        raise TypeError(f"expected real numbers, but {x} is a {x.type}")
    dtype = float_dtype(x)
    return x.astype("float32" if dtype == "float16" else dtype)


def safe_shift(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Return what to subtract from `x` before ``exp``. It cancels out, and so has no gradient."""
    largest = MaxOrMinusInfinity(axes)(x)
    return disconnected_grad(insert_axes(math.switch(math.isinf(largest), 0, largest), axes))


def log_of_shifted(total: Tensor) -> Tensor:
    """Return the logarithm of a sum of exponentials that the optimizer need not shift again."""
    logarithm = math.log(total)
    logarithm.tag.is_shifted = True
    return logarithm


def logsumexp(
    a: TensorLike, axis: Axes = None, b: TensorLike | None = None, keepdims: bool = False
) -> Tensor:
    """Return ``log(sum(b * exp(a), axis))`` without overflow, as ``scipy.special`` does.

    >>> T.logsumexp(np.array([[1000.0, 1000.0], [-np.inf, 0.0]]), axis=1).eval().round(3)
    array([1000.693,    0.   ])
    """
    given = [as_tensor_variable(x) for x in (a, b) if x is not None]
    dtype = float_dtype(*given)
    a, *weights = (as_wide_float(x.astype(dtype)) for x in given)
    counted = math.switch(math.eq(weights[0], 0), -np.inf, a) if weights else a
    axes = some_axes(axis, counted.ndim)
    shift = safe_shift(counted, axes)
    exponents = a - shift
    if weights:  # a term without weight counts for nothing, however large
        is_kept = math.neq(weights[0], 0) | (exponents < _SAFE_EXPONENT)
        terms = weights[0] * math.exp(math.switch(is_kept, exponents, -np.inf))
    else:
        terms = math.exp(exponents)
    result = (log_of_shifted(terms.sum(axes, keepdims=True)) + shift).astype(dtype)
    return result if keepdims else result.squeeze(axes)


def count_nonzero(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Return the number of items that are not zero."""
    return math.neq(as_tensor_variable(a), 0).sum(axis, "int64", keepdims)


def median(a: TensorLike, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Return the middle item, or the mean of the two in the middle; NaN if any item is."""
    a = as_tensor_variable(a)
    axes = some_axes(axis, a.ndim)
    lines = sort(grouped(a, *([k] for k in range(a.ndim) if k not in axes), axes))
    n = shape_i(lines, lines.ndim - 1)
    result = lines[..., (n - 1) // 2 : n // 2 + 1].mean(-1)
    result = math.switch(math.isnan(lines[..., -1:]).any(-1), np.nan, result).astype(result.dtype)
    return insert_axes(result, axes) if keepdims else result


def vecdot(x1: TensorLike, x2: TensorLike, /, *, axis: int = -1) -> Tensor:
    """Return the inner products along `axis`, with `x1` conjugated. The other axes broadcast."""
    a, b = (moveaxis(x, axis, -1) for x in (x1, x2))
    fits = math.eq(shape_i(a, a.ndim - 1), shape_i(b, b.ndim - 1))
    a = require(a, ValueError, "the vectors of vecdot differ in length", fits)
    terms = conjugate(a) * b
    return terms.sum(-1, None if together([a, b])[1] else terms.dtype)


def cross(a: TensorLike, b: TensorLike, *, axis: int = -1) -> Tensor:
    """Return the cross products of the vectors of three items along `axis`."""
    u, v = (moveaxis(x, axis, -1) for x in (a, b))
    fits = [math.eq(shape_i(x, x.ndim - 1), 3) for x in (u, v)]
    u = require(u, ValueError, "a cross product needs vectors of three items", *fits)
    parts = [u[..., i] * v[..., j] - u[..., j] * v[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return moveaxis(join(-1, *map(shape_padright, parts)), -1, axis)


def _running(
    mode: str, x: TensorLike, axis: Axis | None, dtype: DTypeLike | None, include_initial: bool
) -> Tensor:
    x = atleast_1d(x)
    if axis is None and x.ndim > 1:
        raise ValueError(f"an axis must be given for {x}, a {x.type}")
    along = one_axis(0 if axis is None else axis, x.ndim)
    op = CumOp(along, mode)
    result = op(x) if dtype is None else op(x.astype(dtype)).astype(dtype)
    if not include_initial:
        return result
    lengths = [1 if k == along else shape_i(x, k) for k in range(x.ndim)]
    return join(along, full(lengths, int(mode == "mul"), result.dtype), result)


def cumulative_sum(
    x: TensorLike,
    /,
    *,
    axis: Axis | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Return the running sum along `axis`, behind a zero if `include_initial`."""
    return _running("add", x, axis, dtype, include_initial)


def cumulative_prod(
    x: TensorLike,
    /,
    *,
    axis: Axis | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Tensor:
    """Return the running product along `axis`, behind a one if `include_initial`."""
    return _running("mul", x, axis, dtype, include_initial)
