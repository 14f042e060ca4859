"""Ops for neural networks."""

from theano.scalar import activations as _scalar
from theano.tensor.math import sigmoid as sigmoid, softplus as softplus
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
    conv2d_grad_wrt_inputs as conv2d_grad_wrt_inputs,
    conv2d_transpose as conv2d_transpose,
    conv3d as conv3d,
    separable_conv2d as separable_conv2d,
    separable_conv3d as separable_conv3d,
)
from theano.tensor.nnet.activations import (
    elu as elu,
    gelu as gelu,
    hard_sigmoid as hard_sigmoid,
    relu as relu,
    selu as selu,
    softsign as softsign,
    ultra_fast_sigmoid as ultra_fast_sigmoid,
)
from theano.tensor.nnet.bn import batch_normalization as batch_normalization
from theano.tensor.nnet.conv import ConvOp as ConvOp

from theano.tensor.nnet.Conv3D import (
    Conv3D as Conv3D,
    conv3D as conv3D,
    convGrad3D as convGrad3D,
    convTransp3D as convTransp3D,
)
from theano.tensor.nnet.losses import (
    binary_crossentropy as binary_crossentropy,
    categorical_crossentropy as categorical_crossentropy,
    confusion_matrix as confusion_matrix,
    crossentropy_categorical_1hot as crossentropy_categorical_1hot,
    crossentropy_softmax_1hot as crossentropy_softmax_1hot,
    crossentropy_softmax_1hot_with_bias as crossentropy_softmax_1hot_with_bias,
    crossentropy_softmax_argmax_1hot_with_bias as crossentropy_softmax_argmax_1hot_with_bias,
    crossentropy_softmax_max_and_argmax_1hot as crossentropy_softmax_max_and_argmax_1hot,
    crossentropy_softmax_max_and_argmax_1hot_with_bias as crossentropy_softmax_max_and_argmax_1hot_with_bias,  # noqa: E501
    sigmoid_binary_crossentropy as sigmoid_binary_crossentropy,
)
from theano.tensor.nnet.prepend import (
    prepend_0_to_each_row as prepend_0_to_each_row,
    prepend_1_to_each_row as prepend_1_to_each_row,
    prepend_scalar_to_each_row as prepend_scalar_to_each_row,
)
from theano.tensor.nnet.rows import (
    LogSoftmax as LogSoftmax,
    Softmax as Softmax,
    logsoftmax_op as logsoftmax_op,
    softmax_op as softmax_op,
)
from theano.tensor.nnet.softmaxes import (
    h_softmax as h_softmax,
    logsoftmax as logsoftmax,
    softmax as softmax,
    softmax_grad as softmax_grad,
    softmax_graph as softmax_graph,
    softmax_with_bias as softmax_with_bias,
)
from theano.tensor.nnet.transformer import (
    attention as attention,
    cross_entropy as cross_entropy,
    layer_norm as layer_norm,
)

conv2d = conv.conv2d_of_both_releases
scalar_sigmoid, scalar_softplus = _scalar.sigmoid, _scalar.softplus
