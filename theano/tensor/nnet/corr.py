"""Correlations over two axes, by the names of the ops that release 1.0 computed them with."""

from __future__ import annotations

from typing import Any, ClassVar

from theano.gof.graph import Symbolic
from theano.tensor.nnet import conv_shapes
from theano.tensor.nnet.conv_ops import BACK_TO_FILTERS, BACK_TO_IMAGES, FORWARD, AbstractConv
from theano.tensor.var import as_tensor_variable


class BaseCorrMM:
    """Calls the convolution of its `direction`, without flipping. It never appears in a graph."""

    convdim: ClassVar[int] = 2
    direction: ClassVar[int]

    def __init__(
        self,
        border_mode: Any = "valid",
        subsample: Any = None,
        filter_dilation: Any = None,
        num_groups: int = 1,
        unshared: bool = False,
        openmp: bool | None = None,
    ) -> None:
        options = border_mode, subsample, False, filter_dilation, num_groups, unshared
        self.op = AbstractConv(self.convdim, None, None, *options).sibling(self.direction)
        self.op.openmp = openmp

    def __call__(self, first: Any, second: Any, shape: Any = None) -> Symbolic:
        """A gradient needs its last lengths, `shape`, only if the arrays do not tell them."""
        op = self.op
        if shape is None and self.direction != FORWARD:
            rule: Any = {
                BACK_TO_IMAGES: conv_shapes.get_conv_gradinputs_shape,
                BACK_TO_FILTERS: conv_shapes.get_conv_gradweights_shape,
            }[self.direction]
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
