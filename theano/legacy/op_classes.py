"""Ops of the original that nothing here needs. Each builds its result from our ops."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

import theano.tensor as T
from theano.scalar.composite import InRange
from theano.scalar.rules import ComplexError
from theano.tensor import nnet, picking, subtensor
from theano.tensor.recipes import recipe
from theano.tensor.var import Tensor


def _updated(
    x: Tensor, y: Tensor, *index: Tensor, inplace: bool, set_instead_of_inc: bool
) -> Tensor:
    return T.inc_subtensor(T.getitem(x, index), y, inplace, set_instead_of_inc)


def _product_without_zeros(
    x: Tensor, axis: int | None, dtype: str | None, acc_dtype: str | None
) -> Tensor:
    product = T.prod(T.switch(T.eq(x, 0), T.ones_like(x), x), axis, dtype, acc_dtype=acc_dtype)
    return T.switch(T.any(x, axis), product, T.zeros_like(product))


def crossentropy_categorical_1hot_grad(
    g_y: Tensor, coding_dist: Tensor, true_one_of_n: Tensor
) -> Tensor:
    """Return the gradient for the distributions, given that of their cross-entropies."""
    p = T.as_tensor_variable(coding_dist)
    index = T.arange(p.shape[0]), true_one_of_n
    return T.inc_subtensor(p.zeros_like()[index], -g_y / p[index])


def crossentropy_softmax_1hot_with_bias_dx(dy: Tensor, sm: Tensor, y_idx: Tensor) -> Tensor:
    """Return the gradient for the scores under the softmax `sm`, given that of the costs."""
    dy, sm = T.as_tensor_variable(dy), T.as_tensor_variable(sm)
    return T.inc_subtensor((T.shape_padright(dy) * sm)[T.arange(sm.shape[0]), y_idx], -dy)


def diagonal_subtensor(x: Tensor, i0: int, i1: int, inplace: bool = False) -> Tensor:
    """Along the axes `i0` and `i1`, item (r, c) of the result is x[r + n - 1 - c, c]."""
    x = T.as_tensor_variable(x)
    axes = [int(T.get_scalar_constant_value(axis)) for axis in (i0, i1)]
    order = [*axes, *(axis for axis in range(x.ndim) if axis not in axes)]
    moved = x.dimshuffle(order)
    columns, rows = T.arange(moved.shape[1]), T.arange(moved.shape[0] - moved.shape[1] + 1)
    picked = moved[rows[:, None] + columns[::-1], columns]
    return picked.dimshuffle(np.argsort(order).tolist())


def inc_diagonal_subtensor(
    x: Tensor, i0: int, i1: int, amt: Tensor, inplace: bool = False
) -> Tensor:
    """Return a copy of `x` in which `amt` is added to its `diagonal_subtensor`."""
    x = T.as_tensor_variable(x)
    blank = x.zeros_like()
    return x + T.Lop(diagonal_subtensor(blank, i0, i1), blank, T.as_tensor_variable(amt))


def _prepend(mat: Tensor, val: float) -> Tensor:
    wider: Tensor = nnet.prepend_scalar_to_each_row(val, mat)
    return wider


def _ravel(*inputs: Tensor, mode: str, order: str) -> Tensor:
    return T.ravel_multi_index(inputs[:-1], inputs[-1], mode, order)


def _unravel(indices: Tensor, dims: Tensor, ndim: int | None, order: str) -> list[Tensor]:
    return list(T.unravel_index(indices, dims, order, ndim))


def mod_check(x: Tensor, y: Tensor) -> Tensor:
    """Return ``x % y``, for real numbers."""
    if any(T.as_tensor_variable(v).dtype in T.complex_dtypes for v in (x, y)):
        raise ComplexError("complex numbers have no remainder")
    return x % y


def _allclose(
    a: ArrayLike, b: ArrayLike, rtol: float | None = None, atol: float | None = None
) -> bool:
    is_narrow = any(np.asarray(x).dtype.name in ("float32", "complex64") for x in (a, b))
    default = 1e-5 if is_narrow else 1e-8
    return np.allclose(a, b, 1e-5 if rtol is None else rtol, default if atol is None else atol)


inopenrange, inclosedrange = InRange(True, True), InRange(False, False)
AdvancedBooleanSubtensor = recipe("AdvancedBooleanSubtensor", subtensor.advanced_subtensor)
AdvancedBooleanIncSubtensor = recipe(
    "AdvancedBooleanIncSubtensor", _updated, inplace=False, set_instead_of_inc=False
)
BinCountOp = recipe("BinCountOp", T.bincount, minlength=None)
BroadcastTo = recipe("BroadcastTo", picking.broadcast_to)
ConvGrad3D = recipe("ConvGrad3D", nnet.convGrad3D)
ConvTransp3D = recipe("ConvTransp3D", nnet.convTransp3D)
Diag = recipe("Diag", T.diag)
Diagonal = recipe("Diagonal", T.diagonal, offset=0, axis1=0, axis2=1)
DiagonalSubtensor = recipe("DiagonalSubtensor", diagonal_subtensor, inplace=False)
IncDiagonalSubtensor = recipe("IncDiagonalSubtensor", inc_diagonal_subtensor, inplace=False)
ProdWithoutZeros = recipe(
    "ProdWithoutZeros", _product_without_zeros, axis=None, dtype=None, acc_dtype=None
)
RavelMultiIndex = recipe("RavelMultiIndex", _ravel, mode="raise", order="C")
UnravelIndex = recipe("UnravelIndex", _unravel, ndim=None, order="C")
SoftmaxGrad = recipe("SoftmaxGrad", nnet.softmax_grad)
SoftmaxWithBias = recipe("SoftmaxWithBias", nnet.softmax_with_bias)
Prepend_scalar_to_each_row = recipe("Prepend_scalar_to_each_row", nnet.prepend_scalar_to_each_row)
Prepend_scalar_constant_to_each_row = recipe("Prepend_scalar_constant_to_each_row", _prepend, val=0)
CrossentropyCategorical1Hot = recipe(
    "CrossentropyCategorical1Hot", nnet.crossentropy_categorical_1hot
)
CrossentropyCategorical1HotGrad = recipe(
    "CrossentropyCategorical1HotGrad", crossentropy_categorical_1hot_grad
)
CrossentropySoftmax1HotWithBiasDx = recipe(
    "CrossentropySoftmax1HotWithBiasDx", crossentropy_softmax_1hot_with_bias_dx
)
CrossentropySoftmaxArgmax1HotWithBias = recipe(
    "CrossentropySoftmaxArgmax1HotWithBias", nnet.crossentropy_softmax_argmax_1hot_with_bias
)
