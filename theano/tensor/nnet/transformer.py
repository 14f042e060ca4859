"""The parts of a transformer: layer normalisation, attention, and the loss of its logits."""

from __future__ import annotations

import numpy as np

from theano.scalar.base import like
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.axes import insert_axes, shape_padright, some_axes
from theano.tensor.contraction import stacked_product
from theano.tensor.creation import arange
from theano.tensor.methods import Axes
from theano.tensor.nnet.rows import softmax_op
from theano.tensor.shape import require, shape_i
from theano.tensor.standard.making import float_dtype
from theano.tensor.standard.summaries import as_wide_float, log_of_shifted, safe_shift
from theano.tensor.var import Tensor, as_tensor_variable


def layer_norm(
    x: TensorLike,
    gamma: TensorLike | None = None,
    beta: TensorLike | None = None,
    axis: Axes = -1,
    epsilon: TensorLike = 1e-5,
) -> Tensor:
    """Return ``(x - mean) / sqrt(variance + epsilon) * gamma + beta``, taken along `axis`.

    `gamma` and `beta` have the axes `axis`, which may be several, or else broadcast against `x`.

    >>> T.nnet.layer_norm(np.array([[1.0, 3.0]]), np.array([2.0, 2.0])).eval().round(3)
    array([[-2.,  2.]])
    """
    x = as_tensor_variable(x)
    axes, wide = some_axes(axis, x.ndim), as_wide_float(x)

    def placed(parameter: TensorLike) -> Tensor:
        var = as_tensor_variable(parameter)
        others = [a for a in range(x.ndim) if a not in axes]
        return insert_axes(var, others) if var.ndim == len(axes) else var

    centred = wide - wide.mean(axes, keepdims=True)
    variance = math.sqr(centred).mean(axes, keepdims=True)
    result = centred * math.inv(math.sqrt(variance + math.cast(epsilon, wide.dtype)))
    result = result.astype(float_dtype(x))
    result = result if gamma is None else result * placed(gamma)
    return result if beta is None else result + placed(beta)


def _not_later(query: Tensor, key: Tensor) -> Tensor:
    """Return which keys each query may see, if the queries are those of the last positions."""
    queries, keys = (shape_i(x, x.ndim - 2) for x in (query, key))
    message = "causal attention needs at least as many keys as queries"
    first = require(keys - queries, ValueError, message, math.le(queries, keys))
    rows, columns = (arange(n, dtype="int64") for n in (queries, keys))
    return math.le(columns, shape_padright(rows) + first)


def attention(
    query: TensorLike,
    key: TensorLike,
    value: TensorLike,
    mask: TensorLike | None = None,
    causal: bool = False,
    scale: TensorLike | None = None,
) -> Tensor:
    """Return ``softmax(query @ key.mT * scale) @ value``; by default the scale is 1 / sqrt(depth).

    The last two axes are positions and features. Those before them, such as the batch and the
    heads, are broadcast as in arithmetic. A `mask` by ``(..., query, key)`` of integers or truth
    values hides the keys at its zeros; one of floats is added to the scores. If `causal`, a query
    sees no later key, and fewer queries than keys are the last positions, as with a cache. A query
    that sees no key gives zeros.

    >>> x = np.zeros((3, 2))
    >>> T.nnet.attention(x, x, np.array([[6.0], [0.0], [0.0]]), causal=True).eval().ravel()
    array([6., 3., 2.])
    """
    given = [as_tensor_variable(x) for x in (query, key, value)]
    if any(x.ndim < 2 for x in given):
        raise TypeError(f"attention needs positions and features, got {[x.type for x in given]}")
    dtype = float_dtype(*given)
    query, key, value = (as_wide_float(x.astype(dtype)) for x in given)
    if scale is None:
        scale = math.inv(math.sqrt(shape_i(query, query.ndim - 1).astype(query.dtype)))
    scores = stacked_product(query, key.mT, False) * math.cast(scale, query.dtype)
    is_seen = _not_later(query, key) if causal else None
    sees_any = None
    if mask is not None:
        mask = as_tensor_variable(mask)
        is_bias = KIND[mask.dtype] == "f"
        is_open = math.neq(mask, -np.inf if is_bias else 0)
        scores = scores + math.switch(is_open, mask, 0).astype(scores.dtype) if is_bias else scores
        is_seen = as_tensor_variable(
            is_open if is_seen is None else is_open & is_seen, ndim=scores.ndim
        )
        sees_any = is_seen.any(-1, keepdims=True)
    if is_seen is not None:
        hidden = like(scores, -np.inf)
        # A whole row of minus infinity would have no softmax.
        scores = math.switch(
            is_seen, scores, hidden if sees_any is None else math.switch(sees_any, hidden, 0)
        )
    result = stacked_product(softmax_op(scores), value, False)
    return (result if sees_any is None else math.switch(sees_any, result, 0)).astype(dtype)


def cross_entropy(
    logits: TensorLike, labels: TensorLike, ignore_index: int | None = None
) -> Tensor:
    """Return ``-log(softmax(logits))`` at each label. The classes are the last axis of `logits`.

    `labels` has an integer for each row, such as by ``(batch, time)``, or else a distribution. A
    label that equals `ignore_index` has a loss of zero; others out of range are an IndexError.

    >>> T.nnet.cross_entropy(np.zeros((1, 2, 4)), [[3, -1]], ignore_index=-1).eval().round(3)
    array([[1.386, 0.   ]])
    """
    logits, labels = as_tensor_variable(logits), as_tensor_variable(labels)
    is_index = labels.ndim == logits.ndim - 1 and KIND[labels.dtype] in "biu"
    if not (is_index or (labels.ndim == logits.ndim > 0 and ignore_index is None)):
        raise TypeError(
            f"for logits that are a {logits.type}, the labels must be an integer for each row or, "
            f"without ignore_index, a distribution; got a {labels.type}"
        )
    scores, last = as_wide_float(logits), logits.ndim - 1
    shifted = scores - safe_shift(scores, (last,))
    log_total = log_of_shifted(math.exp(shifted).sum(-1, keepdims=True))
    if not is_index:
        surprises = log_total - shifted
        # A class that never occurs may be impossible.
        surprises = math.switch(math.eq(labels, 0) & math.isinf(surprises), 0, surprises)
        return (labels * surprises).sum(-1).astype(float_dtype(logits, labels))
    classes = shape_i(logits, last)
    is_valid = math.ge(labels, 0) & math.lt(labels, classes)
    is_allowed = is_valid if ignore_index is None else is_valid | math.eq(labels, ignore_index)
    fits = [math.eq(shape_i(logits, axis), shape_i(labels, axis)) for axis in range(last)]
    labels = require(labels, ValueError, "there must be one label for each row", *fits)
    labels = require(labels, IndexError, "a label is not one of the classes", is_allowed.all())
    # A comparison fuses with the sums and their gradient, where an index would not.
    is_true = math.eq(arange(classes, dtype="int32"), shape_padright(labels).astype("int32"))
    losses = log_total.squeeze(-1) - math.switch(is_true, shifted, 0).sum(-1)
    if ignore_index is not None:
        losses = math.switch(math.eq(labels, ignore_index), 0, losses)
    return losses.astype(float_dtype(logits))
