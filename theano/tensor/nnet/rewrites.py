"""Rewrites for neural networks."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from theano.compile.mode import optdb
from theano.gof.graph import Apply, Variable
from theano.gof.opt import in2out, local_optimizer
from theano.tensor.nnet.conv_ops import BaseAbstractConv
from theano.tensor.var import Tensor


@local_optimizer([BaseAbstractConv])
def local_conv_winograd(node: Apply[Tensor, BaseAbstractConv]) -> Sequence[Variable] | None:
    """Let a float32 convolution use Winograd's method, whenever its shapes make that faster."""
    op = copy.copy(node.op)
    steps = {*op.subsample[-2:], *op.filter_dilation[-2:]}
    if op.winograd or op.unshared or steps != {1} or node.outputs[0].dtype != "float32":
        return None
    op.winograd = True
    return [op(*node.inputs)]


optdb.register("conv_winograd", in2out(local_conv_winograd), 48, "fast_run")
