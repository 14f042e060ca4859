"""Rewrites of ``fill(model, value)``, which needs only the shape of its model."""

from __future__ import annotations

from theano.gof.graph import Apply
from theano.gof.op import outputs_of
from theano.gof.opt import Replacements, local_optimizer
from theano.scalar.casts import Second
from theano.tensor.creation import alloc
from theano.tensor.elemwise import Elemwise, operands, scalar_op_of
from theano.tensor.rewrites.matching import fitted
from theano.tensor.rewrites.shapes import shapes_in, track_shapes
from theano.tensor.rewrites.stages import (
    register_canonicalize,
    register_everywhere,
    register_specialize,
    register_uncanonicalize,
)
from theano.tensor.var import Tensor


@register_everywhere
@local_optimizer([Second], requirements=[track_shapes])
def local_useless_fill(node: Apply[Tensor]) -> Replacements:
    """fill(model, x) -> x, if x is known to have that shape."""
    (model, x), (out,) = node.inputs, node.outputs
    if not operands(out, Second) or x.type != out.type:
        return None
    return [x] if all(model.broadcastable) or shapes_in(node).same_shape(x, model) else None


@register_specialize
@register_canonicalize
@local_optimizer([Elemwise])
def local_fill_cut(node: Apply[Tensor, Elemwise]) -> Replacements:
    """f(fill(model, x), y) -> f(x, y), filled only if the model decides the shape."""
    scalar_op = scalar_op_of(node.outputs[0])
    if scalar_op is None or isinstance(scalar_op, Second):
        return None
    models, values = [], []
    for x in node.inputs:
        while fill := operands(x, Second):
            models.append(fill[0])
            x = fill[1]
        values.append(x)
    if not models:
        return None
    return [
        fitted(new, old, models) for new, old in zip(outputs_of(node.op, *values), node.outputs)
    ]


@register_uncanonicalize
@local_optimizer([Second], requirements=[track_shapes])
def local_fill_to_alloc(node: Apply[Tensor]) -> Replacements:
    """fill(model, x) -> alloc(x, *model.shape), so that the model need not be computed."""
    (model, x), (out,) = node.inputs, node.outputs
    if not operands(out, Second) or x.type == out.type:
        return None
    shapes = shapes_in(node)
    lengths = [
        ours if flag else theirs
        for flag, ours, theirs in zip(model.broadcastable, shapes[x], shapes[model])
    ]
    # Unlike fill, alloc would stretch any axis that happens to have length one.
    if any(not flag and n is not own for flag, n, own in zip(x.broadcastable, lengths, shapes[x])):
        return None
    return [fitted(alloc(x, *lengths), out)]
