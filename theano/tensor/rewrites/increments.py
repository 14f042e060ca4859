"""Rewrites that let increments of a part of a tensor run one after another, in place."""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Apply, Symbolic
from theano.gof.opt import local_optimizer
from theano.scalar.arithmetic import Add
from theano.tensor import math
from theano.tensor.elemwise import operands
from theano.tensor.rewrites.matching import made_by, only_client, used_once
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.subtensor import Update


def is_increment(var: Symbolic) -> bool:
    """Tell whether `var` is a copy of a tensor with something added to a part of it."""
    return made_by(var, Update) and not (var.owner.op.set_instead_of_inc or var.owner.op.inplace)


@register_canonicalize
@local_optimizer([Add])
def local_IncSubtensor_serialize(node: Apply) -> Any:
    """inc(a[i], x) + inc(b[j], y) -> inc(inc((a + b)[i], x)[j], y)."""
    (root,) = node.outputs
    parent = only_client(root)
    if not operands(root, Add) or (
        parent and operands(parent.outputs[0], Add) and parent.outputs[0].type == root.type
    ):
        return None
    stack, terms, increments = node.inputs[::-1], [], []
    while stack:
        var = stack.pop()
        is_inner = var.type == root.type and used_once(var)
        if is_inner and operands(var, Add):
            stack += reversed(var.owner.inputs)
        elif is_inner and is_increment(var):
            increments.append(var.owner)
            stack.append(var.owner.inputs[0])
        else:
            terms.append(var)
    if not increments:
        return None
    result = math.add(*[x.astype(root.dtype) for x in terms])
    for increment in reversed(increments):
        result = increment.op(result, *increment.inputs[1:])
    return [result]
