"""Rewrites that spare copying tensors into a joined one."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer
from theano.scalar.operators import TensorLike
from theano.tensor.elemwise import elemwise_of
from theano.tensor.joining import Join, join
from theano.tensor.reduce import CAReduce, Max, Min, Prod, Sum
from theano.tensor.rewrites.matching import fitted, made_by, only_client, used_once
from theano.tensor.rewrites.stages import register_canonicalize, register_specialize
from theano.tensor.shape import MakeVector
from theano.tensor.static import uniform_value
from theano.tensor.var import Tensor

_MOST_PARTS = 16


def _join_axis(var: Tensor) -> int | None:
    """Return the constant axis along which `var` is joined, or None."""
    axis = uniform_value(var.owner.inputs[0]) if made_by(var, Join) else None
    return int(axis) % var.ndim if axis is not None and -var.ndim <= axis < var.ndim else None


@register_canonicalize
@local_optimizer([Join])
def local_merge_joins(node: Apply[Tensor, Join]) -> Replacements:
    """join(join(x, y), z) -> join(x, y, z), along one axis."""
    (out,) = node.outputs
    axis, parent = _join_axis(out), only_client(out)
    # Only the outermost join acts, so that a long chain is rebuilt once.
    if axis is None or (parent and _join_axis(parent.outputs[0]) == axis):
        return None
    stack, parts = node.inputs[:0:-1], []
    while stack:
        var = stack.pop()
        if var.owner and used_once(var) and _join_axis(var) == axis:
            stack += var.owner.inputs[:0:-1]
        else:
            parts.append(var)
    return None if parts == node.inputs[1:] else [fitted(join(axis, *parts), out)]


def _scalars(vector: Tensor) -> Sequence[TensorLike] | None:
    if made_by(vector, MakeVector):
        return list(vector.owner.inputs)
    if hasattr(vector, "data") and vector.data.size <= _MOST_PARTS and vector.dtype != "bool":
        return list(vector.data)
    return [vector.dimshuffle(())] if vector.broadcastable[0] else None


@register_canonicalize
@local_optimizer([Join])
def local_join_make_vector(node: Apply[Tensor, Join]) -> Replacements:
    """join(make_vector(a, b), [c]) -> make_vector(a, b, c), as when a shape is put together."""
    (out,) = node.outputs
    if out.ndim != 1 or _join_axis(out) is None:
        return None
    found = [_scalars(part) for part in node.inputs[1:]]
    if None in found:
        return None
    return [fitted(MakeVector(out.dtype)(*(x for part in found for x in part or ())), out)]


@register_specialize
@local_optimizer([Sum, Prod, Max, Min])
def local_reduce_join(node: Apply[Tensor, CAReduce]) -> Replacements:
    """max(stack([x, y]), 0) -> maximum(x, y), and the same for min, sum and prod."""
    (joined,), (out,) = node.inputs, node.outputs
    axis = _join_axis(joined) if used_once(joined) else None
    if (
        axis is None
        or joined.owner is None
        or node.op.axes(node) != (axis,)
        or out.dtype != joined.dtype
    ):
        return None
    parts, accumulator = joined.owner.inputs[1:], node.op.dtypes(out.dtype)[0]
    # Parts that differ in pattern would be broadcast, where joining them would have failed.
    if len(parts) > _MOST_PARTS or any(x.type != parts[0].type for x in parts):
        return None
    if not parts[0].broadcastable[axis]:
        return None
    kept = [a for a in range(joined.ndim) if a != axis]
    items = [x.dimshuffle(kept).astype(accumulator) for x in parts]
    return [fitted(functools.reduce(elemwise_of(node.op.scalar_op), items), out)]
