"""Ops for neural networks."""

from theano.tensor.nnet import (
    abstract_conv,
    blocksparse,
    bn,
    conv,
    conv3d2d,
    corr,
    corr3d,
    ctc,
    neighbours,
    nnet,
    rewrites,
)
from theano.tensor.nnet.abstract_conv import (
    conv2d_grad_wrt_inputs,
    conv2d_transpose,
    conv3d,
    separable_conv2d,
    separable_conv3d,
)
from theano.tensor.nnet.bn import batch_normalization
from theano.tensor.nnet.conv import ConvOp
from theano.tensor.nnet.conv import conv2d_of_both_releases as conv2d
from theano.tensor.nnet.Conv3D import Conv3D, conv3D, convGrad3D, convTransp3D
from theano.tensor.nnet.nnet import *
