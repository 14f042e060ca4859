"""Correlations over three axes, by the names of the ops that release 1.0 computed them with."""

from __future__ import annotations

from theano.tensor.nnet.conv_ops import BACK_TO_FILTERS, BACK_TO_IMAGES, FORWARD
from theano.tensor.nnet.conv_shapes import BorderMode, Steps
from theano.tensor.nnet.corr import BaseCorrMM


class BaseCorr3dMM(BaseCorrMM):
    """The same as `BaseCorrMM`, over three axes."""

    convdim = 3

    def __init__(
        self,
        border_mode: BorderMode = "valid",
        subsample: Steps | None = None,
        filter_dilation: Steps | None = None,
        openmp: bool | None = None,
        num_groups: int = 1,
    ) -> None:
        super().__init__(border_mode, subsample, filter_dilation, num_groups, False, openmp)


class Corr3dMM(BaseCorr3dMM):
    """Called with the images and the filters."""

    direction = FORWARD


class Corr3dMM_gradInputs(BaseCorr3dMM):
    """Called with the filters and the gradient of the result."""

    direction = BACK_TO_IMAGES


class Corr3dMM_gradWeights(BaseCorr3dMM):
    """Called with the images and the gradient of the result."""

    direction = BACK_TO_FILTERS
