"""Rewrites of reshapes that move no item."""

from __future__ import annotations

from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer
from theano.tensor.axes import DimShuffle
from theano.tensor.rewrites.lengths import same_lengths
from theano.tensor.rewrites.matching import fitted, made_by
from theano.tensor.rewrites.shapes import shapes_in, track_shapes
from theano.tensor.rewrites.stages import register_canonicalize, register_specialize
from theano.tensor.shape import Reshape
from theano.tensor.static import known_items, uniform_value
from theano.tensor.var import Tensor


@register_specialize
@register_canonicalize
@local_optimizer([Reshape], requirements=[track_shapes])
def local_useless_reshape(node: Apply[Tensor, Reshape]) -> Replacements:
    """x.reshape(x.shape) -> x; a dimshuffle if only broadcastable axes come or go."""
    (x, shape), (out,) = node.inputs, node.outputs
    lengths = known_items(shape)
    if lengths is None or None in lengths:
        return None
    wanted = [n for n, flag in zip(lengths, out.broadcastable) if n is not None and not flag]
    axes = [axis for axis, flag in enumerate(x.broadcastable) if not flag]
    takes_all = len(wanted) == len(axes) == 1 and uniform_value(wanted[0]) == -1
    if not (takes_all or same_lengths(wanted, [shapes_in(node)[x][a] for a in axes])):
        return None
    remaining = iter(axes)
    return [x.dimshuffle(["x" if flag else next(remaining) for flag in out.broadcastable])]


@register_canonicalize
@local_optimizer([Reshape])
def local_useless_dimshuffle_in_reshape(node: Apply[Tensor, Reshape]) -> Replacements:
    """x.dimshuffle(0, "x").reshape(s) -> x.reshape(s), for a dimshuffle that keeps the order."""
    x, shape = node.inputs
    if not made_by(x, DimShuffle):
        return None
    (source,) = x.owner.inputs
    axes = [axis for axis in x.owner.op.shuffle if not source.broadcastable[axis]]
    return [fitted(node.op(source, shape), node.outputs[0])] if axes == sorted(axes) else None
