"""The functions that build convolutions, as release 1.0 spells them."""

# Programs also import the ops, the arithmetic of shapes and the upsampling from here.
# ruff: noqa: I001

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np

from theano.gof.graph import Variable
from theano.scalar import logic
from theano.scalar.operators import TensorLike
from theano.tensor.nnet.conv_ops import (
    AbstractConv as AbstractConv,
    AbstractConv2d as AbstractConv2d,
    AbstractConv2d_gradInputs as AbstractConv2d_gradInputs,
    AbstractConv2d_gradWeights as AbstractConv2d_gradWeights,
    AbstractConv3d as AbstractConv3d,
    AbstractConv3d_gradInputs as AbstractConv3d_gradInputs,
    AbstractConv3d_gradWeights as AbstractConv3d_gradWeights,
    AbstractConv_gradInputs as AbstractConv_gradInputs,
    AbstractConv_gradWeights as AbstractConv_gradWeights,
    BaseAbstractConv as BaseAbstractConv,
)
from theano.tensor.nnet.conv_shapes import (
    BorderMode,
    Length,
    ShapeHint,
    Steps,
    known_integer,
    border_mode_to_pad as border_mode_to_pad,
    check_conv_gradinputs_shape as check_conv_gradinputs_shape,
    get_conv_gradinputs_shape as get_conv_gradinputs_shape,
    get_conv_gradinputs_shape_1axis as get_conv_gradinputs_shape_1axis,
    get_conv_gradweights_shape as get_conv_gradweights_shape,
    get_conv_gradweights_shape_1axis as get_conv_gradweights_shape_1axis,
    get_conv_output_shape as get_conv_output_shape,
    get_conv_shape_1axis as get_conv_shape_1axis,
)
from theano.tensor.nnet.upsampling import (
    bilinear_kernel_1D as bilinear_kernel_1D,
    bilinear_kernel_2D as bilinear_kernel_2D,
    bilinear_upsampling as bilinear_upsampling,
    frac_bilinear_upsampling as frac_bilinear_upsampling,
)
from theano.tensor.shape import Assert
from theano.tensor.static import uniform_value
from theano.tensor.var import Tensor, as_tensor_variable


def _lengths_of_space(
    shape: ShapeHint, rank: int, convdim: int
) -> list[float | np.integer | Tensor | None]:
    """Return the last lengths of a shape that is required, and not just a hint."""
    if not isinstance(shape, Variable) and (
        len(shape) != rank or any(n is None for n in shape[-convdim:])
    ):
        raise ValueError(f"expected {rank} lengths, the last {convdim} not None; got {shape}")
    return [shape[axis] for axis in range(rank - convdim, rank)]


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    input_shape: ShapeHint | None = None,
    filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
) -> Tensor:
    """The same as `nnet.conv2d`, without the arguments of release 0.7."""
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
    return AbstractConv2d(input_shape, filter_shape, *options)(input, filters)


def conv3d(
    input: TensorLike,
    filters: TensorLike,
    input_shape: ShapeHint | None = None,
    filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1, 1),
    num_groups: int = 1,
) -> Tensor:
    """The same as `nnet.conv2d`, over three axes."""
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups
    return AbstractConv3d(input_shape, filter_shape, *options)(input, filters)


def conv2d_grad_wrt_inputs(
    output_grad: TensorLike,
    filters: TensorLike,
    input_shape: ShapeHint,
    filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
) -> Tensor:
    """Return the gradient of the images of `conv2d`, which have `input_shape`."""
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
    op = AbstractConv2d_gradInputs(input_shape, filter_shape, *options)
    return op(filters, output_grad, _lengths_of_space(input_shape, 4, 2))


def conv2d_grad_wrt_weights(
    input: TensorLike,
    output_grad: TensorLike,
    filter_shape: ShapeHint,
    input_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
) -> Tensor:
    """Return the gradient of the filters of `conv2d`, which have `filter_shape`."""
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
    op = AbstractConv2d_gradWeights(input_shape, filter_shape, *options)
    return op(input, output_grad, _lengths_of_space(filter_shape, len(op.kshp), 2))


def conv3d_grad_wrt_inputs(
    output_grad: TensorLike,
    filters: TensorLike,
    input_shape: ShapeHint,
    filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1, 1),
    num_groups: int = 1,
) -> Tensor:
    """Return the gradient of the images of `conv3d`, which have `input_shape`."""
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups
    op = AbstractConv3d_gradInputs(input_shape, filter_shape, *options)
    return op(filters, output_grad, _lengths_of_space(input_shape, 5, 3))


def conv3d_grad_wrt_weights(
    input: TensorLike,
    output_grad: TensorLike,
    filter_shape: ShapeHint,
    input_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1, 1),
    num_groups: int = 1,
) -> Tensor:
    """Return the gradient of the filters of `conv3d`, which have `filter_shape`."""
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups
    op = AbstractConv3d_gradWeights(input_shape, filter_shape, *options)
    return op(input, output_grad, _lengths_of_space(filter_shape, len(op.kshp), 3))


def conv2d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: ShapeHint,
    filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    input_dilation: Steps = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
) -> Tensor:
    """Return the transposed convolution: `conv2d_grad_wrt_inputs`, with other names.

    The axes of `filters` are ``(channel of input, channel of the result, row, column)``.
    """
    options = border_mode, input_dilation, filter_flip, filter_dilation, num_groups, unshared
    return conv2d_grad_wrt_inputs(input, filters, output_shape, filter_shape, *options)


def separable_conv2d(
    input: TensorLike,
    depthwise_filters: TensorLike,
    pointwise_filters: TensorLike,
    num_channels: int,
    input_shape: ShapeHint | None = None,
    depthwise_filter_shape: ShapeHint | None = None,
    pointwise_filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1),
) -> Tensor:
    """Convolve each of the `num_channels` by itself over 2 axes, and then mix the channels."""
    options = border_mode, subsample, filter_flip, filter_dilation, num_channels
    maps = conv2d(input, depthwise_filters, input_shape, depthwise_filter_shape, *options)
    return conv2d(maps, pointwise_filters, None, pointwise_filter_shape, filter_flip=filter_flip)


def separable_conv3d(
    input: TensorLike,
    depthwise_filters: TensorLike,
    pointwise_filters: TensorLike,
    num_channels: int,
    input_shape: ShapeHint | None = None,
    depthwise_filter_shape: ShapeHint | None = None,
    pointwise_filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1, 1),
    filter_flip: bool = True,
    filter_dilation: Steps = (1, 1, 1),
) -> Tensor:
    """Convolve each of the `num_channels` by itself over 3 axes, and then mix the channels."""
    options = border_mode, subsample, filter_flip, filter_dilation, num_channels
    maps = conv3d(input, depthwise_filters, input_shape, depthwise_filter_shape, *options)
    return conv3d(maps, pointwise_filters, None, pointwise_filter_shape, filter_flip=filter_flip)


def causal_conv1d(
    input: TensorLike,
    filters: TensorLike,
    filter_shape: Sequence[Length | None],
    input_shape: Sequence[Length | None] | None = None,
    subsample: int = 1,
    filter_flip: bool = True,
    filter_dilation: int = 1,
    num_groups: int = 1,
    unshared: bool = False,
) -> Tensor:
    """Convolve sequences, by ``(sequence, channel, time)``, so that no result sees the future.

    The last length of `filter_shape` must be known. Unshared filters have the axes
    ``(filter, time, channel, tap)``.
    """
    x, w = as_tensor_variable(input), as_tensor_variable(filters)
    if (x.ndim, w.ndim) != (3, 3 + bool(unshared)):
        raise ValueError(f"cannot convolve a {x.type} in time with a {w.type}")
    if len(filter_shape) != w.ndim or (taps := known_integer(filter_shape[-1])) is None:
        raise ValueError(
            f"filter_shape must have {w.ndim} lengths, the last known; got {filter_shape}"
        )
    order: Sequence[int | Literal["x"]] = (0, "x", 1, 2, "x", 3) if unshared else (0, 1, "x", 2)
    hint = [1 if axis == "x" else filter_shape[axis] for axis in order]
    input_shape = None if input_shape is None else (*input_shape[:2], 1, *input_shape[2:])
    border = (0, ((taps - 1) * filter_dilation, 0))
    options = border, (1, subsample), filter_flip, (1, filter_dilation), num_groups, unshared
    return conv2d(x.dimshuffle(0, 1, "x", 2), w.dimshuffle(order), input_shape, hint, *options)[
        :, :, 0
    ]


def assert_shape(
    x: TensorLike,
    expected_shape: Iterable[TensorLike | None] | None,
    msg: str = "Unexpected shape.",
) -> Tensor:
    """Return `x`, with a check that it has `expected_shape`. None stands for any length."""
    x = as_tensor_variable(x)
    wanted = enumerate(() if expected_shape is None else expected_shape)
    fits = [logic.eq(x.shape[k], n) for k, n in wanted if n is not None]
    return Assert(msg)(x, *fits) if fits else x


def assert_conv_shape(shape: Iterable[Length]) -> tuple[Length, ...]:
    """Return `shape`, with a check that its first two lengths are at least 0, and the others 1."""
    checked = []
    for axis, n in enumerate(shape):
        least = int(axis >= 2)
        problem = f"axis {axis} of this convolution would be shorter than {least}"
        if (known := uniform_value(as_tensor_variable(n))) is None:
            n = Assert(problem)(n, logic.ge(n, least))
        elif known < least:
            raise ValueError(problem)
        checked.append(n)
    return tuple(checked)
