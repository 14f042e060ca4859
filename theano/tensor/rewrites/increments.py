"""Rewrites that let increments of a part of a tensor run one after another, in place.

Together they turn ``W - rate * grad(cost(W[rows]), W)`` into an increment of those rows of W.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeGuard

from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer
from theano.scalar.arithmetic import Add, Mul, Neg, Sub, TrueDiv
from theano.scalar.dtypes import KIND
from theano.tensor.elemwise import scalar_op_of
from theano.tensor.rewrites.matching import made_by, negated, used_once
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.static import uniform_value
from theano.tensor.subtensor import Update
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.tensor.rewrites.matching import Made


def is_increment(var: Tensor) -> TypeGuard[Made[Update]]:
    """Tell whether `var` is a copy of a tensor with something added to a part of it."""
    return made_by(var, Update) and not (var.owner.op.set_instead_of_inc or var.owner.op.inplace)


def _increments(var: Tensor) -> tuple[Tensor, list[Apply[Tensor]]]:
    """Return a tensor, and the increments of it, first to last, that lead to `var` alone."""
    nodes: list[Apply[Tensor]] = []
    while is_increment(var) and used_once(var):
        nodes.append(var.owner)
        var = var.owner.inputs[0]
    return var, nodes[::-1]


def _incremented(
    x: Tensor, nodes: list[Apply[Tensor]], change: Callable[[Tensor], Tensor]
) -> Tensor:
    for node in nodes:
        _, y, *index = node.inputs
        x = node.op(x, change(y), *index)
    return x


@register_canonicalize
@local_optimizer([Add, Sub])
def local_IncSubtensor_serialize(node: Apply[Tensor]) -> Replacements:
    """a - inc(zeros[i], y) -> inc(a[i], -y), and inc(a[i], x) + inc(b[j], y) -> two of a + b."""
    (out,) = node.outputs
    kind = type(scalar_op_of(out))
    if kind not in (Add, Sub) or node.nin != 2 or not any(map(is_increment, node.inputs)):
        return None
    left, right = node.inputs
    same, signed = (lambda y: y), (negated if kind is Sub else lambda y: y)
    base, nodes = _increments(right)
    if nodes and right.type == out.type and uniform_value(base) == 0:
        return [_incremented(node.op(left, base), nodes, signed)]
    start, earlier = _increments(left)
    if not earlier or left.type != out.type:
        return None
    if nodes and right.type == out.type:
        return [_incremented(_incremented(node.op(start, base), earlier, same), nodes, signed)]
    # Anything else would add a dense term before an increment instead of after it.
    if uniform_value(start) != 0 or uniform_value(right) is not None:
        return None
    return [_incremented(node.op(start, right), earlier, same)]


@register_canonicalize
@local_optimizer([Mul, TrueDiv, Neg])
def local_scale_increments(node: Apply[Tensor]) -> Replacements:
    """s * inc(zeros[i], y) -> inc(zeros[i], s * y), for a scalar s; also -x and x / s."""
    (out,) = node.outputs
    arrays = [x for x in node.inputs if not all(getattr(x, "broadcastable", ()))]
    if len(arrays) != 1 or not is_increment(arrays[0]):
        return None
    (whole,), kind = arrays, type(scalar_op_of(out))
    if kind not in (Mul, TrueDiv, Neg) or (kind is TrueDiv and node.inputs[0] is not whole):
        return None
    if whole.type != out.type or KIND[out.dtype] == "b" or out.dtype == "float16":
        return None
    base, nodes = _increments(whole)
    if not nodes or uniform_value(base) != 0:
        return None

    def scaled(y: Tensor) -> Tensor:
        return node.op(*[y if x is whole else x.dimshuffle(()) for x in node.inputs])

    return [_incremented(base, nodes, scaled)]
