"""Symbolic differentiation."""

from theano.gradient.barriers import (
    ConsiderConstant as ConsiderConstant,
    DisconnectedGrad as DisconnectedGrad,
    GradClip as GradClip,
    GradScale as GradScale,
    UndefinedGrad as UndefinedGrad,
    ZeroGrad as ZeroGrad,
    consider_constant as consider_constant,
    disconnected_grad as disconnected_grad,
    grad_clip as grad_clip,
    grad_scale as grad_scale,
    undefined_grad as undefined_grad,
    zero_grad as zero_grad,
)
from theano.gradient.checks import (
    GradientError as GradientError,
    numeric_grad as numeric_grad,
    verify_grad as verify_grad,
)
from theano.gradient.derivatives import (
    Lop as Lop,
    Rop as Rop,
    format_as as format_as,
    grad as grad,
    subgraph_grad as subgraph_grad,
    value_and_grad as value_and_grad,
)
from theano.gradient.markers import (
    DisconnectedInputError as DisconnectedInputError,
    DisconnectedType as DisconnectedType,
    NullType as NullType,
    NullTypeGradError as NullTypeGradError,
    disconnected_type as disconnected_type,
    grad_not_implemented as grad_not_implemented,
    grad_undefined as grad_undefined,
)
from theano.gradient.matrices import hessian as hessian, jacobian as jacobian
