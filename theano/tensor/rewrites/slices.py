"""Merges slices, and moves them towards the inputs so that what is dropped is never computed.

Moving waits until the graph is stabilized, since it would hide patterns such as log(softmax(x)).
"""

from __future__ import annotations

from typing import Any

from theano.compile.mode import optdb
from theano.gof.graph import Apply, Symbolic
from theano.gof.opt import local_optimizer, out2in
from theano.tensor.blas import Dot
from theano.tensor.creation import Alloc, alloc
from theano.tensor.elemwise import scalar_op_of
from theano.tensor.indices import filled
from theano.tensor.rewrites.lengths import same_length
from theano.tensor.rewrites.matching import fitted, made_by, used_once
from theano.tensor.rewrites.shapes import track_shapes
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.shape import is_length
from theano.tensor.subtensor import Subtensor, slice_length

_ALL, _REVERSED = slice(None), slice(None, None, -1)


def _index_of(node: Apply) -> list[Any] | None:
    """Return an integer or a slice for each axis of the input, or None if axes are added."""
    index = filled(node.op.idx_list, node.inputs[1:])
    return None if None in index else [*index, *[_ALL] * (node.inputs[0].ndim - len(index))]


def _indexed(x: Symbolic, index: list[Any]) -> Symbolic:
    return x if all(part == _ALL for part in index) else x[tuple(index)]


def _counts_forwards(part: Any) -> bool:
    bounds = (part.start, part.stop, part.step) if isinstance(part, slice) else (part,)
    return all(n is None or (isinstance(n, int) and n >= 0) for n in bounds)


def _composed(first: slice, second: Any) -> Any:
    """Return what picks from an axis as `first` and then `second` do, errors included; or None."""
    if _ALL in (first, second):
        return second if first == _ALL else first
    if first == _REVERSED and (second == _REVERSED or isinstance(second, int)):
        return _ALL if second == _REVERSED else -1 - second
    if not (_counts_forwards(first) and _counts_forwards(second)):
        return None
    start, step = first.start or 0, first.step or 1
    if isinstance(second, int):
        position = start + second * step
        return position if first.stop is None or position < first.stop else None
    stops = [first.stop, None if second.stop is None else start + second.stop * step]
    stop = min((n for n in stops if n is not None), default=None)
    total = step * (second.step or 1)
    return slice(start + (second.start or 0) * step, stop, None if total == 1 else total)


@register_canonicalize
@local_optimizer([Subtensor])
def local_subtensor_merge(node: Apply) -> Any:
    """x[a][b] -> x[c], where no length is needed to work out c."""
    inner = node.inputs[0]
    first, second = made_by(inner, Subtensor) and _index_of(inner.owner), _index_of(node)
    if not first or not second:
        return None
    later = iter(second)
    index = [_composed(part, next(later)) if isinstance(part, slice) else part for part in first]
    if None in index:
        return None
    return [fitted(_indexed(inner.owner.inputs[0], index), node.outputs[0])]


def _saving_index(node: Apply) -> list[Any] | None:
    """Return the index, if it drops items that nothing else needs."""
    index = _index_of(node) if used_once(node.inputs[0]) else None
    return index if index and any(part not in (_ALL, _REVERSED) for part in index) else None


def _spread_index(x: Symbolic, whole: Symbolic, index: list[Any]) -> list[Any]:
    """Return the index for `x` that matches `index` for `whole`, to which `x` is broadcast."""
    return [
        (_ALL if isinstance(part, slice) else 0) if narrow and not both else part
        for part, narrow, both in zip(index, x.broadcastable, whole.broadcastable)
    ]


@local_optimizer([Subtensor], requirements=[track_shapes])
def local_subtensor_lift(node: Apply) -> Any:
    """f(x, y)[i] -> f(x[i], y[i]), for an elementwise f that could not have failed elsewhere."""
    whole, shapes = node.inputs[0], node.fgraph.shape_feature
    index = _saving_index(node) if scalar_op_of(whole) else None
    source = whole.owner
    if not index or len(source.outputs) > 1 or source.op.may_fail_midway(source):
        return None
    for axis, part in enumerate(index):
        spanning = [x for x in source.inputs if not x.broadcastable[axis] and part != _ALL]
        if not all(same_length(shapes[x][axis], shapes[spanning[0]][axis]) for x in spanning[1:]):
            return None
    parts = {x: _indexed(x, _spread_index(x, whole, index)) for x in source.inputs}
    return [fitted(source.op(*map(parts.get, source.inputs)), node.outputs[0])]


@local_optimizer([Subtensor])
def local_subtensor_of_dot(node: Apply) -> Any:
    """dot(x, y)[i, j] -> dot(x[i], y[:, j])."""
    index = _saving_index(node) if made_by(node.inputs[0], Dot) else None
    if not index:
        return None
    x, y = node.inputs[0].owner.inputs
    rows, columns = index[: x.ndim - 1], index[x.ndim - 1 :]
    return [fitted(Dot()(_indexed(x, rows), _indexed(y, [_ALL, *columns])), node.outputs[0])]


@local_optimizer([Subtensor])
def local_subtensor_of_alloc(node: Apply) -> Any:
    """alloc(s, n)[a:b] -> alloc(s, m), for a scalar s."""
    index = _saving_index(node) if made_by(node.inputs[0], Alloc) else None
    if not index:
        return None
    value, *lengths = node.inputs[0].owner.inputs
    # An integer may be out of range, a step zero and a length negative: those errors must stay.
    if not (
        all(value.broadcastable)
        and all(isinstance(p, slice) and isinstance(p.step, int | None) for p in index)
        and all(map(is_length, lengths))
    ):
        return None
    kept = [slice_length(part, n.astype("int64")) for part, n in zip(index, lengths)]
    return [fitted(alloc(value, *kept), node.outputs[0])]


# From the outputs inwards, a slice stops at the next one, or takes it along. The other way, each
# would travel the whole depth of the graph.
_LIFTS = local_subtensor_lift, local_subtensor_of_dot, local_subtensor_of_alloc
optdb.register("lift_slices", out2in(local_subtensor_merge, *_LIFTS), 1.8, "fast_run")
