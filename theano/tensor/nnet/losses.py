"""Cross-entropies. The optimizer makes them stable when they follow a sigmoid or a softmax."""

from __future__ import annotations

from typing import cast

from theano.gof.graph import Apply
from theano.scalar import logic
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.creation import arange
from theano.tensor.extra_ops import Unique
from theano.tensor.joining import concatenate
from theano.tensor.nnet.softmaxes import softmax, softmax_with_bias
from theano.tensor.products import dot, grouped
from theano.tensor.shape import require, shape_i
from theano.tensor.statistics import max_and_argmax
from theano.tensor.var import Tensor, as_tensor_variable

_LARGEST_INDEX = 2**63 - 1


def _weighted(weight: Tensor, logarithm: Tensor) -> Tensor:
    """Return their product. An outcome that never happens may be predicted to be impossible."""
    return weight * logic.switch(logic.eq(weight, 0) & logic.isinf(logarithm), 0, logarithm)


def binary_crossentropy(output: TensorLike, target: TensorLike) -> Tensor:
    """Return ``-target * log(output) - (1 - target) * log(1 - output)``, item by item."""
    output, target = as_tensor_variable(output), as_tensor_variable(target)
    return -(_weighted(target, math.log(output)) + _weighted(1.0 - target, math.log(1.0 - output)))


def categorical_crossentropy(coding_dist: TensorLike, true_dist: TensorLike) -> Tensor:
    """Return the cross-entropy of each row of `coding_dist`.

    `true_dist` has a distribution for each row or the number of its true class.

    >>> T.nnet.categorical_crossentropy(np.array([[0.5, 0.5]]), np.array([1])).eval().round(3)
    array([0.693])
    """
    p, truth = as_tensor_variable(coding_dist), as_tensor_variable(true_dist)
    if truth.ndim == p.ndim:
        return -_weighted(truth, math.log(p)).sum(-1)
    if not 0 < truth.ndim == p.ndim - 1 or KIND[truth.dtype] not in "iu":
        raise TypeError(
            f"for a {p.type}, the truth must have the same rank or be an integer for each row; got "
            f"a {truth.type}"
        )
    if truth.ndim > 1:
        axes = range(truth.ndim)
        fits = [logic.eq(shape_i(p, axis), shape_i(truth, axis)) for axis in axes]
        labels = require(truth, ValueError, "there must be one label for each row", *fits)
        losses = categorical_crossentropy(grouped(p, axes, [truth.ndim]), labels.flatten())
        return losses.reshape(truth.shape)
    rows = arange(shape_i(p, 0), dtype="int64")
    # As an index, a negative label would count from the end, and a lone label would be repeated.
    labels = math.second(
        rows, math.switch(logic.lt(truth, 0), _LARGEST_INDEX, truth.astype("int64"))
    )
    return -math.log(p[rows, labels])


def sigmoid_binary_crossentropy(output: TensorLike, target: TensorLike) -> Tensor:
    """Return ``binary_crossentropy(sigmoid(output), target)``, stable in every mode."""
    output, target = as_tensor_variable(output), as_tensor_variable(target)
    return _weighted(target, math.softplus(-output)) + _weighted(1 - target, math.softplus(output))


def crossentropy_categorical_1hot(coding_dist: TensorLike, true_one_of_n: TensorLike) -> Tensor:
    """The same as `categorical_crossentropy`, for a vector of labels only."""
    labels = as_tensor_variable(true_one_of_n)
    if labels.ndim != 1 or KIND[labels.dtype] not in "iu":
        raise TypeError(f"the labels must be a vector of integers, but {labels} is a {labels.type}")
    return categorical_crossentropy(coding_dist, labels)


def _scores_of(p: Tensor) -> Tensor:
    """Return the input of the softmax `p`."""
    return cast("Apply[Tensor]", p.owner).inputs[0]


def _scored(p: Tensor, y_idx: TensorLike) -> tuple[Tensor, Tensor]:
    scores, labels = _scores_of(p), as_tensor_variable(y_idx)
    # The check also makes the labels an input of the softmax, as when one op gave both results.
    fits = [logic.eq(shape_i(scores, 0), shape_i(labels, 0))] if labels.ndim == 1 else []
    p = softmax(require(scores, ValueError, "there must be one label for each row", *fits))
    return crossentropy_categorical_1hot(p, labels), p


def crossentropy_softmax_1hot(x: TensorLike, y_idx: TensorLike) -> tuple[Tensor, ...]:
    """Return the cross-entropy of the labels `y_idx` under ``softmax(x)``, and that softmax."""
    return _scored(softmax(x), y_idx)


def crossentropy_softmax_1hot_with_bias(
    x: TensorLike, b: TensorLike, y_idx: TensorLike
) -> tuple[Tensor, ...]:
    """The same as `crossentropy_softmax_1hot`, for ``x + b``."""
    return _scored(softmax_with_bias(x, b), y_idx)


def crossentropy_softmax_argmax_1hot_with_bias(
    x: TensorLike, b: TensorLike, y_idx: TensorLike
) -> list[Tensor]:
    """Also return the likeliest class of each row, in the dtype of `y_idx` or at least int32."""
    cost, p = crossentropy_softmax_1hot_with_bias(x, b, y_idx)
    dtype = as_tensor_variable(y_idx).dtype
    dtype = dtype if dtype == "uint64" else upcast(dtype, "int32")
    return [cost, p, _scores_of(p).argmax(1).astype(dtype)]


def crossentropy_softmax_max_and_argmax_1hot(
    x: TensorLike, y_idx: TensorLike
) -> tuple[Tensor, ...]:
    """Also return the largest probability of each row, and its class."""
    cost, p = crossentropy_softmax_1hot(x, y_idx)
    return cost, p, *max_and_argmax(p, -1)


def crossentropy_softmax_max_and_argmax_1hot_with_bias(
    x: TensorLike, b: TensorLike, y_idx: TensorLike
) -> tuple[Tensor, ...]:
    """The same as `crossentropy_softmax_max_and_argmax_1hot`, for ``x + b``."""
    cost, p = crossentropy_softmax_1hot_with_bias(x, b, y_idx)
    return cost, p, *max_and_argmax(p, -1)


def confusion_matrix(actual: TensorLike, pred: TensorLike) -> list[Tensor]:
    """Return how often each actual class (row) got each prediction (column), and the classes."""
    vectors = [as_tensor_variable(x) for x in (actual, pred)]
    if any(x.ndim != 1 for x in vectors):
        raise ValueError(f"a confusion matrix needs two vectors; got {[x.type for x in vectors]}")
    classes = Unique()(concatenate(vectors))
    rows, columns = (logic.eq(x.dimshuffle(0, "x"), classes).astype("float64") for x in vectors)
    return [dot(rows.T, columns).astype("int64"), classes]
