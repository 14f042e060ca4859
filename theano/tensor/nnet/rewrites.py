"""Rewrites for neural networks."""

from __future__ import annotations

import copy
from typing import Any

from theano.compile.mode import optdb
from theano.gof.graph import Apply
from theano.gof.opt import in2out, local_optimizer
from theano.scalar.arithmetic import Sub, TrueDiv
from theano.scalar.dtypes import KIND
from theano.scalar.elementary import Exp
from theano.tensor.axes import DimShuffle
from theano.tensor.elemwise import operands
from theano.tensor.nnet.conv_ops import BaseAbstractConv
from theano.tensor.nnet.rows import softmax_op
from theano.tensor.reduce import Max, Sum
from theano.tensor.rewrites.matching import fitted, made_by, unshuffled
from theano.tensor.rewrites.stages import register_canonicalize, register_stabilize


@register_stabilize
@register_canonicalize
@local_optimizer([TrueDiv])
def local_softmax(node: Apply) -> Any:
    """exp(x) / exp(x).sum(-1, keepdims=True) -> softmax(x), for a matrix or more."""
    (out,) = node.outputs
    last = out.ndim - 1
    if last < 1 or KIND[out.dtype] != "f" or not operands(out, TrueDiv):
        return None
    powers, divisor = node.inputs
    if not operands(powers, Exp) or not made_by(divisor, DimShuffle):
        return None
    (total,), (x,) = divisor.owner.inputs, powers.owner.inputs
    if tuple(divisor.owner.op.new_order) != (*range(last), "x") or not made_by(total, Sum):
        return None
    if tuple(total.owner.op.axes(total.owner)) != (last,) or total.owner.inputs[0] is not powers:
        return None
    # The softmax subtracts the maximum of each row anyway.
    if (pair := operands(x, Sub)) and made_by(largest := unshuffled(pair[1]), Max):
        x = pair[0] if pair[1].broadcastable[last] and largest.owner.inputs[0] is pair[0] else x
    return [fitted(softmax_op(x), out)]


@local_optimizer([BaseAbstractConv])
def local_conv_winograd(node: Apply) -> Any:
    """Let a float32 convolution use Winograd's method, whenever its shapes make that faster."""
    op = copy.copy(node.op)
    steps = {*op.subsample[-2:], *op.filter_dilation[-2:]}
    if op.winograd or op.unshared or steps != {1} or node.outputs[0].dtype != "float32":
        return None
    op.winograd = True
    return [op(*node.inputs)]


optdb.register("conv_winograd", in2out(local_conv_winograd), 48, "fast_run")
