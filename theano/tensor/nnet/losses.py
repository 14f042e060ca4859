"""Cross-entropies. The optimizer makes them stable when they follow a sigmoid or a softmax."""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Symbolic
from theano.scalar import logic
from theano.scalar.dtypes import KIND
from theano.tensor import math
from theano.tensor.creation import arange
from theano.tensor.shape import shape_i
from theano.tensor.var import as_tensor_variable

_LARGEST_INDEX = 2**63 - 1


def binary_crossentropy(output: Any, target: Any) -> Symbolic:
    """Return ``-target * log(output) - (1 - target) * log(1 - output)``, item by item."""
    output, target = as_tensor_variable(output), as_tensor_variable(target)
    return -(target * math.log(output) + (1.0 - target) * math.log(1.0 - output))


def categorical_crossentropy(coding_dist: Any, true_dist: Any) -> Symbolic:
    """Return the cross-entropy of each row of `coding_dist`.

    `true_dist` has a distribution for each row or, for a matrix, the number of its true class.
    """
    p, truth = as_tensor_variable(coding_dist), as_tensor_variable(true_dist)
    if truth.ndim == p.ndim:
        return -(truth * math.log(p)).sum(-1)
    if (p.ndim, truth.ndim) != (2, 1) or KIND[truth.dtype] not in "iu":
        raise TypeError(
            f"for a {p.type}, the truth must have the same rank or be a vector of integers; got a "
            f"{truth.type}"
        )
    rows = arange(shape_i(p, 0), dtype="int64")
    # As an index, a negative label would count from the end, and a lone label would be repeated.
    labels = math.second(
        rows, math.switch(logic.lt(truth, 0), _LARGEST_INDEX, truth.astype("int64"))
    )
    return -math.log(p[rows, labels])
