"""Re-exports the activations, softmaxes and losses, as earlier releases did."""

# ruff: noqa: F401

from theano.scalar.activations import sigmoid as scalar_sigmoid
from theano.scalar.activations import softplus as scalar_softplus
from theano.tensor.math import sigmoid, softplus
from theano.tensor.nnet.activations import (
    elu,
    hard_sigmoid,
    relu,
    selu,
    softsign,
    ultra_fast_sigmoid,
)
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
