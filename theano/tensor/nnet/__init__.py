"""Ops for neural networks."""

from theano.scalar.activations import sigmoid as scalar_sigmoid
from theano.scalar.activations import softplus as scalar_softplus
from theano.tensor.math import sigmoid, softplus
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
    rewrites,
)
from theano.tensor.nnet.abstract_conv import (
    conv2d_grad_wrt_inputs,
    conv2d_transpose,
    conv3d,
    separable_conv2d,
    separable_conv3d,
)
from theano.tensor.nnet.activations import (
    elu,
    hard_sigmoid,
    relu,
    selu,
    softsign,
    ultra_fast_sigmoid,
)
from theano.tensor.nnet.bn import batch_normalization
from theano.tensor.nnet.conv import ConvOp
from theano.tensor.nnet.conv import conv2d_of_both_releases as conv2d
from theano.tensor.nnet.Conv3D import Conv3D, conv3D, convGrad3D, convTransp3D
from theano.tensor.nnet.losses import (
    binary_crossentropy,
    categorical_crossentropy,
    confusion_matrix,
    crossentropy_categorical_1hot,
    crossentropy_softmax_1hot,
    crossentropy_softmax_1hot_with_bias,
    crossentropy_softmax_argmax_1hot_with_bias,
    crossentropy_softmax_max_and_argmax_1hot,
    crossentropy_softmax_max_and_argmax_1hot_with_bias,
    sigmoid_binary_crossentropy,
)
from theano.tensor.nnet.prepend import (
    prepend_0_to_each_row,
    prepend_1_to_each_row,
    prepend_scalar_to_each_row,
)
from theano.tensor.nnet.rows import LogSoftmax, Softmax, logsoftmax_op, softmax_op
from theano.tensor.nnet.softmaxes import (
    h_softmax,
    logsoftmax,
    softmax,
    softmax_grad,
    softmax_graph,
    softmax_with_bias,
)
