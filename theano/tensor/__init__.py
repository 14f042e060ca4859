"""Symbolic arrays and the operations on them."""

from theano.gradient import (
    Lop,
    Rop,
    consider_constant,
    grad,
    hessian,
    jacobian,
    numeric_grad,
    verify_grad,
)
from theano.tensor import (
    basic,
    blas,
    blas_c,
    elemwise,
    extra_ops,
    fft,
    inplace,
    io,
    nlinalg,
    nnet,
    raw_random,
    reduce,
    rewrites,
    shared_randomstreams,
    sharedvar,
    signal,
    slinalg,
    subtensor,
    utils,
    widening,
    xlogx,
)
from theano.tensor.basic import *
from theano.tensor.basic import _tensor_py_operators
from theano.tensor.rewrites.shapes import ShapeError
from theano.tensor.sharedvar import tensor_constructor as _shared
from theano.tensor.var import tensor_function as _tensor_function

_tensor_function.fill(globals().__getitem__)
