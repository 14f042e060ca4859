"""Rewrites that spare filling memory with copies of a value."""

from __future__ import annotations

from typing import TYPE_CHECKING

from theano.gof.graph import Apply
from theano.gof.op import outputs_of
from theano.gof.opt import Replacements, local_optimizer
from theano.scalar import logic
from theano.tensor.axes import DimShuffle, shape_padleft
from theano.tensor.creation import Alloc, alloc
from theano.tensor.elemwise import Elemwise, scalar_op_of
from theano.tensor.rewrites.lengths import same_length, same_lengths
from theano.tensor.rewrites.matching import fitted, made_by, used_once
from theano.tensor.rewrites.shapes import ShapeFeature, shapes_in, track_shapes
from theano.tensor.rewrites.stages import register_canonicalize, register_specialize
from theano.tensor.shape import require
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.tensor.rewrites.matching import Made


def _padded_value(node: Apply[Tensor]) -> Tensor:
    value = node.inputs[0]
    return shape_padleft(value, node.outputs[0].ndim - value.ndim)


@register_canonicalize
@local_optimizer([Alloc], requirements=[track_shapes])
def local_useless_alloc(node: Apply[Tensor, Alloc]) -> Replacements:
    """alloc(x, *x.shape) -> x, also with further lengths of one in front."""
    value = _padded_value(node)
    fits = same_lengths(shapes_in(node)[value], node.inputs[1:])
    return [fitted(value, node.outputs[0])] if fits else None


@register_canonicalize
@local_optimizer([Alloc])
def local_merge_alloc(node: Apply[Tensor, Alloc]) -> Replacements:
    """alloc(alloc(x, n), m, n) -> alloc(x, m, n)."""
    inner, *lengths = node.inputs
    if not made_by(inner, Alloc):
        return None
    value, *earlier = inner.owner.inputs
    stretched = zip(earlier, lengths[len(lengths) - inner.ndim :], inner.broadcastable)
    narrow = _padded_value(inner.owner).broadcastable
    if not all(same_length(n, m) or (flag and own) for (n, m, flag), own in zip(stretched, narrow)):
        return None
    return [fitted(alloc(value, *lengths), node.outputs[0])]


@register_specialize
@local_optimizer([DimShuffle])
def local_dimshuffle_alloc(node: Apply[Tensor, DimShuffle]) -> Replacements:
    """alloc(s, m, n).T -> alloc(s, n, m), for a scalar s."""
    (x,) = node.inputs
    if not (made_by(x, Alloc) and used_once(x) and all(x.owner.inputs[0].broadcastable)):
        return None
    value, *lengths = x.owner.inputs
    order = [1 if axis == "x" else lengths[axis] for axis in node.op.new_order]
    return [fitted(alloc(value.dimshuffle(()), *order), node.outputs[0])]


def _unstretched(var: Made[Alloc], others: list[Tensor], shapes: ShapeFeature) -> Tensor | None:
    """Return the value of the allocation `var` if broadcasting with `others` can do its work."""
    value, checks = _padded_value(var.owner), []
    for axis, length in enumerate(var.owner.inputs[1:]):
        if not value.broadcastable[axis]:
            # Unlike an elementwise op, alloc would stretch this axis if its length were one.
            if not same_length(shapes[value][axis], length):
                return None
        elif not var.broadcastable[axis]:
            spanning = [shapes[x][axis] for x in others if not x.broadcastable[axis]]
            if not spanning:
                return None
            if not any(same_length(length, n) for n in spanning):
                checks.append(logic.eq(length, spanning[0]))
    message = "Input dimension mis-match: an allocated operand differs in shape from the others"
    return require(value, ValueError, message, *checks)


@register_specialize
@local_optimizer([Elemwise], requirements=[track_shapes])
def local_elemwise_alloc(node: Apply[Tensor, Elemwise]) -> Replacements:
    """f(alloc(x, *shape), y) -> f(x, y), once the shape of y is checked."""
    if not any(made_by(x, Alloc) for x in node.inputs) or not scalar_op_of(node.outputs[0]):
        return None
    others, shapes = [x for x in node.inputs if not made_by(x, Alloc)], shapes_in(node)
    values = [_unstretched(x, others, shapes) if made_by(x, Alloc) else None for x in node.inputs]
    inputs = [x if value is None else value for x, value in zip(node.inputs, values)]
    if inputs == node.inputs:
        return None
    return list(map(fitted, outputs_of(node.op, *inputs), node.outputs))
