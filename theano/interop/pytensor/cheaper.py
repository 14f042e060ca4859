"""Cheaper forms of functions that densities are full of. They come after every stable form."""

from __future__ import annotations

from theano.gof.graph import Apply
from theano.gof.opt import Replacements, in2out, local_optimizer
from theano.scalar.activations import ScalarSigmoid, ScalarSoftplus
from theano.scalar.arithmetic import Neg, Pow
from theano.scalar.base import like, literal_value
from theano.scalar.dtypes import KIND
from theano.scalar.operators import ops
from theano.tensor.elemwise import operands, scalar_op_of
from theano.tensor.var import Tensor


@local_optimizer([ScalarSigmoid, ScalarSoftplus])
def local_one_exponential(node: Apply[Tensor]) -> Replacements:
    """sigmoid(x), softplus(x) and both of -x -> expressions of exp(-abs(x)), which they share."""
    (x,), (out,) = node.inputs, node.outputs
    if x.type != out.type:
        return None
    small, zero, one = ops.exp(-abs((operands(x, Neg) or [x])[0])), like(x, 0), like(x, 1)
    if isinstance(scalar_op_of(out), ScalarSoftplus):
        return [ops.switch(ops.gt(x, zero), x, zero) + ops.log1p(small)]
    return [ops.switch(ops.gt(x, zero), one, small) / (one + small)]


@local_optimizer([Pow])
def local_power_by_root(node: Apply[Tensor]) -> Replacements:
    """x ** 1.5 -> x * sqrt(x), and x ** -1.5 -> 1 / x / sqrt(x), as the slope of x ** -0.5 has."""
    (x, y), (out,) = node.inputs, node.outputs
    if x.type != out.type or KIND[x.dtype] != "f" or (power := literal_value(y)) not in (1.5, -1.5):
        return None
    return [x * ops.sqrt(x) if power > 0 else ops.inv(abs(x)) / abs(ops.sqrt(x))]


cheaper_forms = in2out(local_one_exponential, local_power_by_root)
