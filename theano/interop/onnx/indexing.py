"""The rows of ``x[index]`` and of its updates."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from theano.gof.graph import Apply
from theano.interop.onnx import moves
from theano.interop.onnx.moves import FARTHEST, cut, integer, length, lengths, rank, take, where
from theano.interop.onnx.net import Operand, Value, op
from theano.interop.onnx.reductions import total
from theano.interop.onnx.table import row
from theano.tensor import indices, subtensor
from theano.tensor.nnet.blocksparse import SparseBlockGemv
from theano.tensor.var import Tensor


def _sliced(x: Value, axis: int, part: slice) -> Value:
    step = integer(1 if part.step is None else part.step)
    known = 0 if step.known is None else int(step.known)
    if part.start is None and part.stop is None and known in (1, -1):
        return x if known == 1 else moves.flip(x, [axis])
    if known > 0:
        ends = 0 if part.start is None else part.start, FARTHEST if part.stop is None else part.stop
        return cut(x, axis, *ends, known)
    # Going backwards, ONNX clamps a bound otherwise than Python does.
    n, forwards = length(x, axis), step > 0
    low, high = where(forwards, 0, -1), where(forwards, n, n - 1)

    def bound(given: Operand | None, default: Value) -> Value:
        if given is None:
            return default
        at = integer(given)
        return where(at < 0, at + n, at).at_least(low).at_most(high)

    start = bound(part.start, where(forwards, low, high))
    stop = bound(part.stop, where(forwards, high, low))
    return take(x, moves.stepping(start, stop, step), axis)


def _selected(x: Value, description: indices.Description, inputs: Sequence[Value]) -> Value:
    parts = [part for part in indices.filled(description, inputs) if part is not ...]
    x = moves.unsqueeze(x, (axis for axis, part in enumerate(parts) if part is None))
    picks: dict[int, Value] = {}
    for axis, part in enumerate(parts):
        if isinstance(part, slice):
            x = _sliced(x, axis, part)
        elif part is not None:
            picks[axis] = integer(part)
    if indices.ARRAY not in description or len(picks) == 1:
        for axis in reversed(picks):
            x = take(x, picks[axis], axis)
        return x
    others = [axis for axis in range(rank(x)) if axis not in picks]
    shape = lengths(functools.reduce(Value.__add__, picks.values()))
    columns = [moves.unsqueeze(moves.expand(index, shape), [-1]) for index in picks.values()]
    x = op("GatherND", moves.transpose(x, [*picks, *others]), op("Concat", *columns, axis=-1))
    rest, position = range(len(shape), rank(x)), indices.array_position(description)
    return moves.transpose(x, [*rest[:position], *range(len(shape)), *rest[position:]])


@row(subtensor.Selection)
def _select(node: Apply[Tensor, subtensor.Selection], x: Value, *index: Value) -> Value:
    return _selected(x, node.op.idx_list, index)


def serials(x: Value) -> Value:
    """Return the position of each item of `x` among all."""
    return moves.reshape(moves.count_to(moves.product(lengths(x))), lengths(x))


@row(subtensor.Update)
def _update(node: Apply[Tensor, subtensor.Update], x: Value, y: Value, *index: Value) -> Value:
    """Index the positions of the items, and write to those."""
    places = _selected(serials(x), node.op.idx_list, index)
    updates = moves.flat(moves.expand(y.astype(x.dtype), lengths(places)))
    adds = not node.op.set_instead_of_inc
    return moves.reshape(
        moves.put(moves.flat(x), moves.flat(places), updates, adds=adds), lengths(x)
    )


@row(SparseBlockGemv)
def _block_product(node: Apply, o: Value, w: Value, h: Value, rows: Value, columns: Value) -> Value:
    index = moves.unsqueeze(rows, [2]), moves.unsqueeze(columns, [1])
    blocks = _selected(w, (indices.ARRAY, indices.ARRAY), index)
    return o + total(op("MatMul", moves.unsqueeze(h, [2, 3]), blocks), [1, 3])
