"""Merges slices, and moves them towards the inputs so that what is dropped is never computed.

Moving waits until the graph is stabilized, since it would hide patterns such as log(softmax(x)).
"""

from __future__ import annotations

from typing import TypeAlias

from theano.compile.mode import optdb
from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer, out2in
from theano.tensor.blas import Dot
from theano.tensor.creation import Alloc, alloc
from theano.tensor.indices import filled
from theano.tensor.rewrites.lengths import same_length
from theano.tensor.rewrites.matching import fitted, made_by, mapped_by, used_once
from theano.tensor.rewrites.shapes import shapes_in, track_shapes
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.shape import is_length
from theano.tensor.subtensor import Subtensor, slice_length
from theano.tensor.var import Tensor

#: What picks from one axis.
Part: TypeAlias = int | slice | Tensor
_ALL, _REVERSED = slice(None), slice(None, None, -1)


def _index_of(node: Apply[Tensor, Subtensor]) -> list[Part] | None:
    """Return an integer or a slice for each axis of the input, or None if axes are added."""
    index = filled(node.op.idx_list, node.inputs[1:])
    return None if None in index else [*index, *[_ALL] * (node.inputs[0].ndim - len(index))]


def _indexed(x: Tensor, index: list[Part]) -> Tensor:
    return x if all(part == _ALL for part in index) else x[tuple(index)]


def _counts_forwards(part: Part) -> bool:
    bounds = (part.start, part.stop, part.step) if isinstance(part, slice) else (part,)
    return all(n is None or (isinstance(n, int) and n >= 0) for n in bounds)


def _composed(first: slice, second: Part) -> Part | None:
    """Return what picks from an axis as `first` and then `second` do, errors included; or None."""
    if _ALL in (first, second):
        return second if first == _ALL else first
    if first == _REVERSED and (second == _REVERSED or isinstance(second, int)):
        return -1 - second if isinstance(second, int) else _ALL
    if not (
        isinstance(second, (int, slice)) and _counts_forwards(first) and _counts_forwards(second)
    ):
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
def local_subtensor_merge(node: Apply[Tensor, Subtensor]) -> Replacements:
    """x[a][b] -> x[c], where no length is needed to work out c."""
    inner = node.inputs[0]
    if not made_by(inner, Subtensor):
        return None
    first, second = _index_of(inner.owner), _index_of(node)
    if not first or not second:
        return None
    later = iter(second)
    parts = [_composed(part, next(later)) if isinstance(part, slice) else part for part in first]
    index = [part for part in parts if part is not None]
    if len(index) < len(parts):
        return None
    return [fitted(_indexed(inner.owner.inputs[0], index), node.outputs[0])]


def _saving_index(node: Apply[Tensor, Subtensor]) -> list[Part] | None:
    """Return the index, if it drops items that nothing else needs."""
    index = _index_of(node) if used_once(node.inputs[0]) else None
    return index if index and any(part not in (_ALL, _REVERSED) for part in index) else None


def _spread_index(x: Tensor, whole: Tensor, index: list[Part]) -> list[Part]:
    """Return the index for `x` that matches `index` for `whole`, to which `x` is broadcast."""
    return [
        (_ALL if isinstance(part, slice) else 0) if narrow and not both else part
        for part, narrow, both in zip(index, x.broadcastable, whole.broadcastable)
    ]


@local_optimizer([Subtensor], requirements=[track_shapes])
def local_subtensor_lift(node: Apply[Tensor, Subtensor]) -> Replacements:
    """f(x, y)[i] -> f(x[i], y[i]), for an elementwise f that could not have failed elsewhere."""
    whole, shapes = node.inputs[0], shapes_in(node)
    if not (mapped_by(whole) and (index := _saving_index(node))):
        return None
    source = whole.owner
    if len(source.outputs) > 1 or source.op.may_fail_midway(source):
        return None
    for axis, part in enumerate(index):
        spanning = [x for x in source.inputs if not x.broadcastable[axis] and part != _ALL]
        if not all(same_length(shapes[x][axis], shapes[spanning[0]][axis]) for x in spanning[1:]):
            return None
    parts = {x: _indexed(x, _spread_index(x, whole, index)) for x in source.inputs}
    return [fitted(source.op(*map(parts.get, source.inputs)), node.outputs[0])]


@local_optimizer([Subtensor])
def local_subtensor_of_dot(node: Apply[Tensor, Subtensor]) -> Replacements:
    """dot(x, y)[i, j] -> dot(x[i], y[:, j])."""
    if not (made_by(whole := node.inputs[0], Dot) and (index := _saving_index(node))):
        return None
    x, y = whole.owner.inputs
    rows, columns = index[: x.ndim - 1], index[x.ndim - 1 :]
    return [fitted(Dot()(_indexed(x, rows), _indexed(y, [_ALL, *columns])), node.outputs[0])]


@local_optimizer([Subtensor])
def local_subtensor_of_alloc(node: Apply[Tensor, Subtensor]) -> Replacements:
    """alloc(s, n)[a:b] -> alloc(s, m), for a scalar s."""
    if not (made_by(whole := node.inputs[0], Alloc) and (index := _saving_index(node))):
        return None
    value, *lengths = whole.owner.inputs
    slices = [p for p in index if isinstance(p, slice) and isinstance(p.step, int | None)]
    # An integer may be out of range, a step zero and a length negative: those errors must stay.
    if not (
        all(value.broadcastable) and len(slices) == len(index) and all(map(is_length, lengths))
    ):
        return None
    kept = [slice_length(part, n.astype("int64")) for part, n in zip(slices, lengths)]
    return [fitted(alloc(value, *kept), node.outputs[0])]


# From the outputs inwards, a slice stops at the next one, or takes it along. The other way, each
# would travel the whole depth of the graph.
_LIFTS = local_subtensor_lift, local_subtensor_of_dot, local_subtensor_of_alloc
optdb.register("lift_slices", out2in(local_subtensor_merge, *_LIFTS), 1.8, "fast_run")
