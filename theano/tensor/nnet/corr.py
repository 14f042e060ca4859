"""Correlations over two axes, by the names of the ops that release 1.0 computed them with."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar

from theano.scalar.operators import TensorLike
from theano.tensor.nnet import conv_shapes
from theano.tensor.nnet.conv_ops import BACK_TO_FILTERS, BACK_TO_IMAGES, FORWARD, AbstractConv
from theano.tensor.nnet.conv_shapes import BorderMode, PartialShape, Steps
from theano.tensor.var import Tensor, as_tensor_variable

_SHAPE_RULES: dict[int, Callable[..., PartialShape]] = {
    BACK_TO_IMAGES: conv_shapes.get_conv_gradinputs_shape,
    BACK_TO_FILTERS: conv_shapes.get_conv_gradweights_shape,
}


class BaseCorrMM:
    """Calls the convolution of its `direction`, without flipping. It never appears in a graph."""

    convdim: ClassVar[int] = 2
    direction: ClassVar[int]

    def __init__(
        self,
        border_mode: BorderMode = "valid",
        subsample: Steps | None = None,
        filter_dilation: Steps | None = None,
        num_groups: int = 1,
        unshared: bool = False,
        openmp: bool | None = None,
    ) -> None:
        options = border_mode, subsample, False, filter_dilation, num_groups, unshared
        self.op = AbstractConv(self.convdim, None, None, *options).sibling(self.direction)
        self.op.openmp = openmp

    def __call__(
        self, first: TensorLike, second: TensorLike, shape: PartialShape | None = None
    ) -> Tensor:
        """A gradient needs its last lengths, `shape`, only if the arrays do not tell them."""
        op = self.op
        if shape is None and self.direction != FORWARD:
            rule = _SHAPE_RULES[self.direction]
            shapes = [list(as_tensor_variable(x).shape) for x in (first, second)]
            shape = rule(*shapes, op.border_mode, op.subsample, op.filter_dilation)[-op.convdim :]
            if any(n is None for n in shape):
                raise ValueError("with these strides and borders, the shape must be given")
        return op(first, second) if shape is None else op(first, second, shape)


class CorrMM(BaseCorrMM):
    """Called with the images and the filters."""

    direction = FORWARD


class CorrMM_gradInputs(BaseCorrMM):
    """Called with the filters and the gradient of the result."""

    direction = BACK_TO_IMAGES


class CorrMM_gradWeights(BaseCorrMM):
    """Called with the images and the gradient of the result."""

    direction = BACK_TO_FILTERS
