"""Cheaper forms of powers, products, selections and sums."""

from __future__ import annotations

from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer
from theano.scalar import arithmetic, logic
from theano.scalar.base import literal_value
from theano.scalar.casts import Cast
from theano.scalar.dtypes import KIND
from theano.tensor import math
from theano.tensor.creation import Alloc, alloc
from theano.tensor.elemwise import operands, scalar_op_of
from theano.tensor.masks import chosen_or_zero, joined, masked
from theano.tensor.reduce import Sum
from theano.tensor.rewrites.matching import fitted, literal_like, made_by, used_once
from theano.tensor.rewrites.stages import (
    register_canonicalize,
    register_specialize,
    register_uncanonicalize,
)
from theano.tensor.shape import is_length
from theano.tensor.var import Tensor

# The rounding error of repeated squaring grows with the exponent.
_LARGEST_EXPANDED_POWERS = {"float16": 2, "f": 10, "c": 10, "i": 32, "u": 32}


def _real_exponent(var: Tensor) -> float | None:
    inputs = operands(var, arithmetic.Pow)
    exponent = literal_value(inputs[1]) if inputs else None
    return None if exponent is None or exponent.dtype.kind == "c" else exponent.item()


@register_canonicalize
@local_optimizer([arithmetic.Pow])
def local_pow_canonicalize(node: Apply[Tensor]) -> Replacements:
    """x ** 0 -> 1, x ** 1 -> x."""
    x, (out,) = node.inputs[0], node.outputs
    exponent = _real_exponent(out)
    return (
        [fitted(x if exponent else literal_like(out, 1), out, [x])] if exponent in (0, 1) else None
    )


def _integer_power(x: Tensor, exponent: int) -> Tensor:
    result = x
    for bit in bin(exponent)[3:]:
        result = math.sqr(result) * x if bit == "1" else math.sqr(result)
    return result


@register_specialize
@local_optimizer([arithmetic.Pow])
def local_pow_specialize(node: Apply[Tensor]) -> Replacements:
    """x ** n -> squarings, a square root or a reciprocal."""
    (out,) = node.outputs
    exponent, x = _real_exponent(out), node.inputs[0]
    if not exponent or out.dtype == "bool" or (exponent < 0 and KIND[out.dtype] in "iu"):
        return None
    largest = _LARGEST_EXPANDED_POWERS[out.dtype if out.dtype == "float16" else KIND[out.dtype]]
    if abs(exponent) == 0.5:
        result = math.sqrt(x.astype(out.dtype))
    elif abs(exponent) <= largest and exponent == int(exponent):
        result = _integer_power(x.astype(out.dtype), int(abs(exponent)))
    else:
        return None
    return [math.inv(result) if exponent < 0 else result]


@register_specialize
@local_optimizer([arithmetic.Mul])
def local_mul_to_sqr(node: Apply[Tensor]) -> Replacements:
    """x * x -> sqr(x)."""
    inputs = operands(node.outputs[0], arithmetic.Mul)
    return [math.sqr(inputs[0])] if inputs and len(inputs) == 2 and inputs[0] is inputs[1] else None


_ARITHMETIC = [arithmetic.Add, arithmetic.Sub, arithmetic.Mul]


@register_uncanonicalize
@local_optimizer(_ARITHMETIC)
def local_upcast_elemwise_constant_inputs(node: Apply[Tensor]) -> Replacements:
    """5 * x -> 5.0 * x, and likewise for sums and differences of floats."""
    (out,) = node.outputs
    values = [None if x.dtype == out.dtype else literal_value(x) for x in node.inputs]
    if KIND[out.dtype] != "f" or all(value is None for value in values):
        return None
    inputs = [x if v is None else literal_like(out, v) for x, v in zip(node.inputs, values)]
    return [node.op(*inputs)] if any(operands(out, kind) for kind in _ARITHMETIC) else None


@register_canonicalize
@local_optimizer([logic.Switch])
def local_useless_switch(node: Apply[Tensor]) -> Replacements:
    """switch(constant, x, y) -> x or y, and switch(c, x, x) -> x."""
    (condition, x, y), (out,) = node.inputs, node.outputs
    known = literal_value(condition)
    if not operands(out, logic.Switch) or (known is None and x is not y):
        return None
    return [fitted(x if known is None or known else y, out, node.inputs)]


#: For the ops that keep a zero, in how many of their first inputs it may stand.
_KEEP_ZERO: dict[type, int | None] = {
    arithmetic.Mul: None,
    arithmetic.TrueDiv: 1,
    arithmetic.Neg: 1,
    Cast: 1,
}


@register_canonicalize
@local_optimizer(list(_KEEP_ZERO))
def local_chosen_zero_stays(node: Apply[Tensor]) -> Replacements:
    """switch(c, x, 0) * y -> switch(c, x * y, 0), although y may be infinite; also for / y."""
    (out,) = node.outputs
    count = _KEEP_ZERO.get(type(scalar_op_of(out)), 0) if KIND[out.dtype] in "fc" else 0
    for k, factor in enumerate(node.inputs[:count]):
        value, mask = chosen_or_zero(factor)
        if mask:
            product = node.op(*node.inputs[:k], value.astype(factor.dtype), *node.inputs[k + 1 :])
            # One condition for them all keeps a chain of such products from growing as a square.
            return [fitted(masked(product, mask if len(mask) == 1 else joined(mask)), out)]
    return None


@register_specialize
@local_optimizer([Sum])
def local_sum_mul_by_scalar(node: Apply[Tensor, Sum]) -> Replacements:
    """sum(s * x) -> s * sum(x), for a scalar s."""
    (product,), (out,) = node.inputs, node.outputs
    factors = operands(product, arithmetic.Mul)
    if not (
        factors
        and used_once(product)
        and product.dtype == out.dtype != "float16"
        and KIND[out.dtype] in "fc"
    ):
        return None
    scalars = [x.dimshuffle(()) for x in factors if all(x.broadcastable)]
    others = [x.astype(out.dtype) for x in factors if not all(x.broadcastable)]
    if len(scalars) != 1 or len(others) != 1:
        return None
    return [fitted(scalars[0] * node.op(others[0]), out)]


@register_uncanonicalize
@local_optimizer([Sum])
def local_sum_of_alloc(node: Apply[Tensor, Sum]) -> Replacements:
    """sum(alloc(s, n)) -> s * n, for a scalar s."""
    (x,), (out,), axes = node.inputs, node.outputs, node.op.axes(node)
    if not (made_by(x, Alloc) and all(x.owner.inputs[0].broadcastable) and axes):
        return None
    (value, *lengths), accumulator = x.owner.inputs, node.op.dtypes(x.dtype)[0]
    # A negative length is an error that only alloc would report.
    if not all(map(is_length, lengths)):
        return None
    count = math.mul(*[lengths[axis].astype(accumulator) for axis in axes])
    total = logic.switch(count, value.dimshuffle(()).astype(accumulator) * count, count)
    kept = [n for axis, n in enumerate(lengths) if axis not in axes]
    return [fitted(alloc(total.astype(out.dtype), *kept) if kept else total, out)]
