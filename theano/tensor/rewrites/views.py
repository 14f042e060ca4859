"""Rewrites of ops that only rearrange or pass on their input."""

from __future__ import annotations

from theano.compile.copies import ViewOp
from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer
from theano.gof.utils import as_list
from theano.scalar.casts import Identity
from theano.tensor.axes import DimShuffle
from theano.tensor.elemwise import scalar_op_of
from theano.tensor.indices import Slice
from theano.tensor.joining import Join
from theano.tensor.reduce import CAReduce
from theano.tensor.rewrites.matching import fitted, made_by, used_once
from theano.tensor.rewrites.stages import register_canonicalize, register_everywhere
from theano.tensor.scalars import ScalarFromTensor, TensorFromScalar
from theano.tensor.shape import Assert, MakeVector, Rebroadcast, Reshape, patternbroadcast
from theano.tensor.static import known_items, uniform_value
from theano.tensor.subtensor import Subtensor
from theano.tensor.var import Tensor


@register_everywhere
@local_optimizer([DimShuffle])
def local_merge_dimshuffles(node: Apply[Tensor, DimShuffle]) -> Replacements:
    """x.dimshuffle(a).dimshuffle(b) -> one dimshuffle, or none if it would change nothing."""
    (x,), order = node.inputs, node.op.new_order
    if made_by(x, DimShuffle):
        order = tuple([a if isinstance(a, str) else x.owner.op.new_order[a] for a in order])
        x = x.owner.inputs[0]
    stays = [
        a == k or (x.broadcastable[k] and (isinstance(a, str) or x.broadcastable[a]))
        for k, a in zip(range(x.ndim), order)
    ]
    if len(order) == x.ndim and all(stays):
        return [x]
    return None if x is node.inputs[0] else [x.dimshuffle(order)]


@register_everywhere
@local_optimizer([Rebroadcast])
def local_merge_rebroadcasts(node: Apply[Tensor, Rebroadcast]) -> Replacements:
    """Drop a Rebroadcast that changes nothing, or that follows one which checked nothing."""
    (x,), (out,) = node.inputs, node.outputs
    if made_by(x, Rebroadcast) and not any(x.owner.op.axis.values()):
        return [patternbroadcast(x.owner.inputs[0], out.broadcastable)]
    return [x] if x.type == out.type else None


@register_everywhere
@local_optimizer([ViewOp, Identity])
def local_useless_identity(node: Apply[Tensor]) -> Replacements:
    """identity(x) -> x, also for a cast to the same dtype and the ops that steer gradients."""
    (x,), (out,) = node.inputs, node.outputs
    is_plain = isinstance(node.op, ViewOp) or scalar_op_of(out) is not None
    return [x] if is_plain and x.type == out.type else None


@register_canonicalize
@local_optimizer([TensorFromScalar, ScalarFromTensor])
def local_scalar_round_trip(node: Apply[Tensor]) -> Replacements:
    """tensor_from_scalar(scalar_from_tensor(x)) -> x, and the other way round."""
    (x,) = node.inputs
    return x.owner.inputs if made_by(x, (TensorFromScalar, ScalarFromTensor)) else None


@register_canonicalize
@local_optimizer([Reshape])
def local_reshape_chain(node: Apply[Tensor, Reshape]) -> Replacements:
    """x.reshape(a).reshape(b) -> x.reshape(b), unless a -1 in b would hide that a does not fit."""
    x, shape = node.inputs
    if not made_by(x, Reshape):
        return None
    first, second = (
        [*map(uniform_value, known_items(s) or [None])] for s in (x.owner.inputs[1], shape)
    )
    if -1 in second and first != [-1]:
        return None
    return [fitted(node.op(x.owner.inputs[0], shape), node.outputs[0])]


@register_everywhere
@local_optimizer([Subtensor])
def local_subtensor_make_vector(node: Apply[Tensor, Subtensor]) -> Replacements:
    """make_vector(a, b, c)[1] -> b, and the same for a slice."""
    (out,) = node.outputs
    picked = node.op.picked(node) if made_by(node.inputs[0], (MakeVector, Rebroadcast)) else None
    if picked is None or None in as_list(picked):
        return None
    return [fitted(MakeVector(out.dtype)(*picked), out) if isinstance(picked, list) else picked]


@register_canonicalize
@local_optimizer([Subtensor])
def local_useless_subtensor(node: Apply[Tensor, Subtensor]) -> Replacements:
    """x[:, None] -> x.dimshuffle(0, "x"), for an index that takes every item."""
    x, entries = node.inputs[0], node.op.idx_list
    if not all(
        e is None
        or (isinstance(e, Slice) and e.start in (None, 0) and e[1:] in ((None, None), (None, 1)))
        for e in entries
    ):
        return None
    axes = iter(range(x.ndim))
    order = ["x" if entry is None else next(axes) for entry in entries]
    return [fitted(x.dimshuffle([*order, *axes]), node.outputs[0])]


@register_canonicalize
@local_optimizer([Join])
def local_join_1(node: Apply[Tensor, Join]) -> Replacements:
    """join(axis, x) -> x, for a constant axis."""
    axis, *parts = node.inputs
    return (
        [fitted(parts[0], node.outputs[0])]
        if len(parts) == 1 and uniform_value(axis) is not None
        else None
    )


@register_canonicalize
@local_optimizer([CAReduce])
def local_useless_reduce(node: Apply[Tensor, CAReduce]) -> Replacements:
    """Reducing only broadcastable axes -> dropping them."""
    (x,), axes = node.inputs, node.op.axes(node)
    if not all(x.broadcastable[axis] for axis in axes):
        return None
    accumulator, dtype = node.op.dtypes(x.dtype)
    kept = x.dimshuffle([axis for axis in range(x.ndim) if axis not in axes])
    return [
        kept
        if dtype == x.dtype and accumulator != "bool"
        else kept.astype(accumulator).astype(dtype)
    ]


@register_canonicalize
@local_optimizer([CAReduce])
def local_reduce_chain(node: Apply[Tensor, CAReduce]) -> Replacements:
    """x.sum(a).sum(b) -> one sum, and the same for other reductions."""
    (partial,), (out,) = node.inputs, node.outputs
    if not (
        made_by(partial, CAReduce)
        and type(partial.owner.op) is type(node.op)
        and used_once(partial)
    ):
        return None
    inner, (x,) = partial.owner.op, partial.owner.inputs
    if not (x.dtype == partial.dtype == out.dtype and inner.along(node.op.axis) == node.op):
        return None
    first = inner.axes(partial.owner)
    kept = [axis for axis in range(x.ndim) if axis not in first]
    return [node.op.along(tuple(sorted([*first, *(kept[a] for a in node.op.axes(node))])))(x)]


@register_everywhere
@local_optimizer([Assert])
def local_remove_useless_assert(node: Apply[Tensor, Assert]) -> Replacements:
    """Drop the conditions that are known to hold."""
    x, *conditions = node.inputs
    left = [condition for condition in conditions if not uniform_value(condition)]
    if not left:
        return [x]
    return [node.op(x, *left)] if len(left) < len(conditions) else None
