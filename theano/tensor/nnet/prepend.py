"""A further first column for a matrix."""

from __future__ import annotations

from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor.creation import alloc
from theano.tensor.joining import concatenate
from theano.tensor.shape import shape_i
from theano.tensor.var import Tensor, as_tensor_variable, constant


def prepend_scalar_to_each_row(val: TensorLike, mat: TensorLike) -> Tensor:
    """Return `mat` behind a column that holds `val`, in the dtype of `mat` if that is inexact."""
    mat = as_tensor_variable(mat)
    is_inexact = KIND[mat.dtype] in "fc"
    is_literal = is_inexact and isinstance(val, float)
    val = constant(val, dtype=mat.dtype) if is_literal else as_tensor_variable(val)
    mat = mat if is_inexact else mat.astype(upcast(mat.dtype, val.dtype))
    if (val.ndim, mat.ndim) != (0, 2):
        raise TypeError(f"expected a scalar and a matrix, got a {val.type} and a {mat.type}")
    return concatenate([alloc(val.astype(mat.dtype), shape_i(mat, 0), 1), mat], 1)


def prepend_0_to_each_row(mat: TensorLike) -> Tensor:
    """Return `mat` behind a column of zeros."""
    return prepend_scalar_to_each_row(constant(0, dtype=as_tensor_variable(mat).dtype), mat)


def prepend_1_to_each_row(mat: TensorLike) -> Tensor:
    """Return `mat` behind a column of ones."""
    return prepend_scalar_to_each_row(constant(1, dtype=as_tensor_variable(mat).dtype), mat)
