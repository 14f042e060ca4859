"""A further first column for a matrix."""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Symbolic
from theano.tensor.creation import alloc
from theano.tensor.joining import concatenate
from theano.tensor.shape import shape_i
from theano.tensor.var import as_tensor_variable, constant


def prepend_scalar_to_each_row(val: Any, mat: Any) -> Symbolic:
    """Return `mat` behind a column that holds `val`, in the dtype of `mat`."""
    mat = as_tensor_variable(mat)
    val = constant(val, dtype=mat.dtype) if isinstance(val, float) else as_tensor_variable(val)
    if (val.ndim, mat.ndim) != (0, 2):
        raise TypeError(f"expected a scalar and a matrix, got a {val.type} and a {mat.type}")
    return concatenate([alloc(val.astype(mat.dtype), shape_i(mat, 0), 1), mat], 1)


def prepend_0_to_each_row(mat: Any) -> Symbolic:
    """Return `mat` behind a column of zeros."""
    return prepend_scalar_to_each_row(0, mat)


def prepend_1_to_each_row(mat: Any) -> Symbolic:
    """Return `mat` behind a column of ones."""
    return prepend_scalar_to_each_row(1, mat)
