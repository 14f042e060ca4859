"""Convolution of images that have no channels."""

from __future__ import annotations

from collections.abc import Sequence

from theano.scalar.operators import TensorLike
from theano.tensor.nnet import conv
from theano.tensor.nnet.conv_shapes import BorderMode, Length, Steps
from theano.tensor.var import Tensor, as_tensor_variable


def _with_channel(
    x: Tensor, hint: Sequence[Length | None] | None
) -> tuple[Tensor, Sequence[Length | None] | None]:
    if x.ndim not in (2, 3):
        raise TypeError(f"expected an image or a stack of them, but {x} is a {x.type}")
    if hint is not None:
        if len(hint) not in (2, 3):
            raise ValueError(f"the hint {hint} for {x} must have 2 or 3 lengths")
        hint = (hint[0] if len(hint) == 3 else None, 1, *hint[-2:])
    return x.dimshuffle(0 if x.ndim == 3 else "x", "x", x.ndim - 2, x.ndim - 1), hint


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    image_shape: Sequence[Length | None] | None = None,
    filter_shape: Sequence[Length | None] | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1),
    **kargs: object,
) -> Tensor:
    """Convolve an image, or each of a stack, with a filter, or each of a stack.

    The axes of the result are ``([image,] [filter,] row, column)``.
    """
    input, filters = as_tensor_variable(input), as_tensor_variable(filters)
    x, image_shape = _with_channel(input, image_shape)
    w, filter_shape = _with_channel(filters, filter_shape)
    result = conv.conv2d(x, w, image_shape, filter_shape, border_mode, subsample, **kargs)
    return result.dimshuffle([k for k, v in enumerate((input, filters)) if v.ndim == 3] + [2, 3])
