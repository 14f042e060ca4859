"""Rewrites that let increments of a part of a tensor run one after another, in place.

Together they turn ``W - rate * grad(cost(W[rows]), W)`` into an increment of those rows of W.
"""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Apply, Symbolic
from theano.gof.opt import local_optimizer
from theano.scalar.arithmetic import Add, Mul, Neg, Sub, TrueDiv
from theano.scalar.dtypes import KIND
from theano.tensor import math
from theano.tensor.elemwise import operands, scalar_op_of
from theano.tensor.rewrites.matching import made_by, negated, only_client, used_once
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.static import uniform_value
from theano.tensor.subtensor import Update


def is_increment(var: Symbolic) -> bool:
    """Tell whether `var` is a copy of a tensor with something added to a part of it."""
    return made_by(var, Update) and not (var.owner.op.set_instead_of_inc or var.owner.op.inplace)


def _is_sum(var: Symbolic) -> bool:
    return type(scalar_op_of(var)) in (Add, Sub)


@register_canonicalize
@local_optimizer([Add, Sub])
def local_IncSubtensor_serialize(node: Apply) -> Any:
    """inc(a[i], x) - inc(b[j], y) -> inc(inc((a - b)[i], x)[j], -y), and the same for sums."""
    (root,) = node.outputs
    parent = only_client(root)
    if not _is_sum(root) or (
        parent and _is_sum(parent.outputs[0]) and parent.outputs[0].type == root.type
    ):
        return None
    stack, increments = [(root, False)], []
    terms: tuple[list[Symbolic], list[Symbolic]] = ([], [])
    while stack:
        var, minus = stack.pop()
        is_inner = var is root or (var.type == root.type and used_once(var))
        if is_inner and _is_sum(var):
            flips = [False, True] if operands(var, Sub) else [False] * var.owner.nin
            stack += reversed([(x, minus != flip) for x, flip in zip(var.owner.inputs, flips)])
        elif is_inner and is_increment(var):
            increments.append((var.owner, minus))
            stack.append((var.owner.inputs[0], minus))
        else:
            terms[minus].append(var)
    if not increments:
        return None
    added, subtracted = ([x.astype(root.dtype) for x in side] for side in terms)
    result = math.add(*added) - math.add(*subtracted) if subtracted else math.add(*added)
    for increment, minus in reversed(increments):
        _, y, *index = increment.inputs
        result = increment.op(result, negated(y) if minus else y, *index)
    return [result]


@register_canonicalize
@local_optimizer([Mul, TrueDiv, Neg])
def local_scale_increments(node: Apply) -> Any:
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
    result, increments = whole, []
    while is_increment(result) and used_once(result):
        increments.append(result.owner)
        result = result.owner.inputs[0]
    if not increments or uniform_value(result) != 0:
        return None
    for increment in reversed(increments):
        _, y, *index = increment.inputs
        scaled = node.op(*[y if x is whole else x.dimshuffle(()) for x in node.inputs])
        result = increment.op(result, scaled, *index)
    return [result]
