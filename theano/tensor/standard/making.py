"""NumPy's functions that make a tensor from data, from bounds, or after a model."""

from __future__ import annotations

from typing import Literal, overload

import numpy as np

from theano.configdefaults import config
from theano.gof.hints import DTypeLike
from theano.scalar.dtypes import KIND, dtype_name, upcast
from theano.scalar.operators import TensorLike
from theano.scalar.weak import is_truth, weak_of
from theano.tensor import math
from theano.tensor.axes import shape_padright
from theano.tensor.creation import AllocEmpty, arange, full
from theano.tensor.dlpack import unpacked
from theano.tensor.shape import as_integer, lengths_of, require, shape_i, shape_vector
from theano.tensor.standard.manipulation import moveaxis
from theano.tensor.var import Tensor, as_tensor_variable, constant
from theano.tensor.widening import widened


def asarray(a: object, dtype: DTypeLike | None = None, *, copy: bool | None = None) -> Tensor:
    """Return `a` as a tensor. Data is always copied into a constant, whatever `copy` is."""
    x = as_tensor_variable(unpacked(a))
    return x if dtype is None else x.astype(dtype)


def from_dlpack(x: object, /, *, copy: bool | None = None) -> Tensor:
    """Return a constant that holds a copy of an array of another library."""
    return constant(unpacked(x))


def empty(shape: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return a tensor whose items are whatever its memory held; by default, of ``floatX``."""
    return AllocEmpty(config.floatX if dtype is None else dtype)(*lengths_of(shape_vector(shape)))


def _shape_of(x: Tensor) -> list[Tensor]:
    return [shape_i(x, axis) for axis in range(x.ndim)]


def empty_like(prototype: TensorLike, /, dtype: DTypeLike | None = None) -> Tensor:
    """Return `empty` in the shape of `prototype`, and by default in its dtype."""
    x = as_tensor_variable(prototype)
    return empty(_shape_of(x), x.dtype if dtype is None else dtype)


def full_like(a: TensorLike, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return `fill_value` in the shape of `a`, and by default in its dtype."""
    a = as_tensor_variable(a)
    if dtype is None and is_truth(a):
        return full(_shape_of(a), math.neq(as_tensor_variable(fill_value), 0))
    return full(_shape_of(a), fill_value, widened(a).dtype if dtype is None else dtype)


def float_dtype(*variables: Tensor) -> str:
    """Return the dtype of the floats that were chosen among `variables`, or else ``floatX``."""
    inexact = [x for x in variables if KIND[x.dtype] in "fc"]
    chosen = [x.dtype for x in inexact if not weak_of(x)]
    return upcast(*chosen or [config.floatX], *(x.dtype for x in inexact if KIND[x.dtype] == "c"))


@overload
def linspace(
    start: TensorLike,
    stop: TensorLike,
    num: TensorLike = ...,
    endpoint: bool = ...,
    retstep: Literal[False] = ...,
    dtype: DTypeLike | None = ...,
    axis: int = ...,
) -> Tensor: ...
@overload
def linspace(
    start: TensorLike,
    stop: TensorLike,
    num: TensorLike = ...,
    endpoint: bool = ...,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = ...,
    axis: int = ...,
) -> tuple[Tensor, Tensor]: ...
def linspace(
    start: TensorLike,
    stop: TensorLike,
    num: TensorLike = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Tensor | tuple[Tensor, Tensor]:
    """Return `num` evenly spaced numbers from `start`, the last of which is `stop` if `endpoint`.

    All three may be symbolic. Bounds that are arrays give the result a new `axis`. With `retstep`,
    the spacing is returned too. The dtype is that of the bounds if they are floats, or ``floatX``.

    >>> T.linspace(0, 1, 5).eval()
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """
    bounds = [as_tensor_variable(x) for x in (start, stop)]
    dtype = float_dtype(*bounds) if dtype is None else dtype_name(dtype)
    is_whole = KIND[dtype] not in "fc"
    # The positions are exact in this dtype, and the result is rounded once.
    wide = upcast(dtype, "float64")
    first, last = (x.astype(wide) for x in bounds)
    count = as_integer(num, "the number of points").astype("int64")
    positions = require(
        arange(count, dtype="int64"), ValueError, "num cannot be negative", math.ge(count, 0)
    )
    positions = shape_padright(positions, max(first.ndim, last.ndim))
    gaps = count - 1 if endpoint else count
    step = (last - first) / math.maximum(gaps, 1).astype(wide)
    points = positions.astype(wide) * step + first
    points = math.switch(math.eq(positions, math.maximum(gaps, 1)), last, points)
    points = moveaxis((math.floor(points) if is_whole else points).astype(dtype), 0, axis)
    step = math.switch(gaps > 0, step, np.nan)
    return (points, step if is_whole else step.astype(dtype)) if retstep else points
