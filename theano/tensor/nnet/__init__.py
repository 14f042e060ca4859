"""Ops for neural networks."""

from theano.tensor.math import sigmoid, softplus
from theano.tensor.nnet.activations import hard_sigmoid, ultra_fast_sigmoid
from theano.tensor.nnet.losses import binary_crossentropy, categorical_crossentropy
from theano.tensor.nnet.rows import (
    LogSoftmax,
    Softmax,
    logsoftmax,
    logsoftmax_op,
    softmax,
    softmax_op,
)
