"""Symbolic differentiation."""

from theano.gradient.barriers import (
    ConsiderConstant,
    DisconnectedGrad,
    GradClip,
    GradScale,
    UndefinedGrad,
    ZeroGrad,
    consider_constant,
    disconnected_grad,
    grad_clip,
    grad_scale,
    undefined_grad,
    zero_grad,
)
from theano.gradient.checks import GradientError, numeric_grad, verify_grad
from theano.gradient.derivatives import Lop, Rop, format_as, grad, subgraph_grad
from theano.gradient.markers import (
    DisconnectedInputError,
    DisconnectedType,
    NullType,
    NullTypeGradError,
    disconnected_type,
    grad_not_implemented,
    grad_undefined,
)
from theano.gradient.matrices import hessian, jacobian
