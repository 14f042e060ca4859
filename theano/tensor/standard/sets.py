"""The distinct items of a tensor, and membership. For the ``unique_`` functions, NaNs differ."""

from __future__ import annotations

from typing import NamedTuple

from theano.gof.op import outputs_of
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.creation import arange
from theano.tensor.cumulative import cumsum, diff
from theano.tensor.extra_ops import Unique, searchsorted
from theano.tensor.joining import roll
from theano.tensor.picking import flatnonzero, inverse_permutation
from theano.tensor.shape import flatten
from theano.tensor.sort import argsort, sort
from theano.tensor.var import Tensor, as_tensor_variable


class UniqueAllResult(NamedTuple):
    """The distinct items, where each first occurs, which each of the input's is, and how many."""

    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCountsResult(NamedTuple):
    """The distinct items, and how often each occurs."""

    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    """The distinct items, and which of them each item of the input is."""

    values: Tensor
    inverse_indices: Tensor


def unique_all(x: TensorLike, /) -> UniqueAllResult:
    """Return the distinct items in ascending order, with their positions and counts."""
    x = as_tensor_variable(x)
    items = flatten(x)
    order = argsort(items, stable=True)
    ordered = items[order]
    is_new = math.neq(ordered, roll(ordered, 1)) | math.eq(arange(items.size, dtype="int64"), 0)
    starts = flatnonzero(is_new)
    inverse = (cumsum(is_new.astype("int64")) - 1)[inverse_permutation(order)]
    counts = diff(starts, append=items.size)
    return UniqueAllResult(ordered[starts], order[starts], inverse.reshape(x.shape), counts)


def unique_values(x: TensorLike, /) -> Tensor:
    """Return the distinct items in ascending order."""
    return unique_all(x).values


def unique_counts(x: TensorLike, /) -> UniqueCountsResult:
    """Return the distinct items in ascending order, and how often each occurs."""
    found = unique_all(x)
    return UniqueCountsResult(found.values, found.counts)


def unique_inverse(x: TensorLike, /) -> UniqueInverseResult:
    """Return the distinct items in ascending order, and the indices that make `x` of them."""
    found = unique_all(x)
    return UniqueInverseResult(found.values, found.inverse_indices)


def unique(
    ar: TensorLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """Return the distinct items or slices along `axis`, and what the flags add, as NumPy does."""
    ar = as_tensor_variable(ar)
    results = list(outputs_of(Unique(return_index, return_inverse, return_counts, axis), ar))
    if return_inverse and axis is None:
        results[1 + return_index] = results[1 + return_index].reshape(ar.shape)
    return tuple(results) if len(results) > 1 else results[0]


def isin(element: TensorLike, test_elements: TensorLike, *, invert: bool = False) -> Tensor:
    """Tell which items of `element` are among `test_elements`; with `invert`, which are not."""
    x, known = as_tensor_variable(element), sort(test_elements, None)
    is_found = math.gt(searchsorted(known, x, "right"), searchsorted(known, x)) & ~math.isnan(x)
    return ~is_found if invert else is_found
