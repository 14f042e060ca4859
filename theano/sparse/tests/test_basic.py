"""Random inputs for tests of sparse ops."""

from __future__ import annotations

import numpy as np

from theano.gof.hints import DTypeLike
from theano.sparse import values
from theano.sparse.type import Sparse, matrix
from theano.sparse.values import Matrix


def sparse_random_inputs(
    format: str,
    shape: tuple[int, int],
    n: int = 1,
    out_dtype: DTypeLike | None = None,
    p: float = 0.5,
    gap: tuple[float, ...] | None = None,
    explicit_zero: bool = False,
    unsorted_indices: bool = False,
) -> tuple[list[Sparse], list[Matrix]]:
    """Return `n` variables, and for each a matrix that stores a position with probability `p`.

    `gap` is (high,) or (low, high); by default values are below 1, or below 50 for integers.
    `explicit_zero` makes some stored values zero, and `unsorted_indices` reverses their order.
    """
    variables = [matrix(format, dtype=out_dtype) for _ in range(n)]
    matrices = []
    for var in variables:
        low, high = (0, *(gap or [50 if "int" in var.dtype else 1]))[-2:]
        x = values.CLASSES[format](np.random.random(shape) < p)
        x.data = np.random.uniform(low, high, x.nnz).astype(var.dtype)
        x.eliminate_zeros()
        if explicit_zero:
            x.data[::3] = 0
        if unsorted_indices:
            lines = values.positions(x)[values.MAJOR_AXIS[format]]
            order = np.lexsort((-x.indices, lines))
            x = values.assembled(format, x.data[order], x.indices[order], x.indptr, shape)
        matrices.append(x)
    return variables, matrices
