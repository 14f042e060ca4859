"""The rows of the ops that read shapes, make arrays, and move or pass on their items."""

from __future__ import annotations

import numpy as np

from theano.compile.copies import DeepCopyOp, Identity, ViewOp
from theano.gof.graph import Apply
from theano.gpu.type import GpuFromHost, HostFromGpu
from theano.interop.onnx import moves
from theano.interop.onnx.moves import checked, count_to, cut, integer, length, lengths, rank
from theano.interop.onnx.net import Value, const, op
from theano.interop.onnx.table import row
from theano.printing.op import Print
from theano.tensor import creation, diagonals, joining
from theano.tensor.axes import DimShuffle
from theano.tensor.extra_ops import CpuContiguous
from theano.tensor.linalg.hints import Hint
from theano.tensor.picking import Nonzero
from theano.tensor.repeating import RepeatedPositions
from theano.tensor.scalars import ScalarFromTensor, TensorFromScalar
from theano.tensor.shape import (
    Assert,
    MakeVector,
    Rebroadcast,
    Reshape,
    Shape,
    Shape_i,
    SpecifyShape,
)
from theano.tensor.sources import Default
from theano.tensor.var import Tensor


@row(Identity, ViewOp, DeepCopyOp, Hint, CpuContiguous, Rebroadcast, Default, Print)
@row(ScalarFromTensor, TensorFromScalar, GpuFromHost, HostFromGpu)
def _same(node: Apply, x: Value, *others: Value) -> Value:
    return x


@row(Assert)
def _assert(node: Apply, x: Value, *conditions: Value) -> Value:
    return checked(x, *(condition.astype("bool") for condition in conditions))


@row(SpecifyShape)
def _specify_shape(node: Apply, x: Value, wanted: Value) -> Value:
    return checked(x, *map(Value.equals, lengths(x), moves.items(wanted, rank(x))))


@row(Shape)
def _shape(node: Apply, x: Value) -> Value:
    return moves.vector(lengths(x))


@row(Shape_i)
def _length(node: Apply[Tensor, Shape_i], x: Value) -> Value:
    return length(x, node.op.i)


@row(MakeVector)
def _make_vector(node: Apply[Tensor, MakeVector], *items: Value) -> Value:
    parts = [moves.unsqueeze(x.astype(node.op.dtype), [0]) for x in items]
    return op("Concat", *parts, axis=0) if parts else const([])


@row(Reshape)
def _reshape(node: Apply, x: Value, wanted: Value) -> Value:
    return op("Reshape", x, integer(wanted), allowzero=1)


@row(DimShuffle)
def _dimshuffle(node: Apply[Tensor, DimShuffle], x: Value) -> Value:
    kept, dropped = node.op.shuffle, node.op.drop
    x = op("Squeeze", x, const(dropped)) if dropped else x
    x = moves.transpose(x, map(sorted(kept).index, kept))
    return moves.unsqueeze(x, (k for k, axis in enumerate(node.op.new_order) if axis == "x"))


@row(joining.Join)
def _join(node: Apply, axis: Value, *parts: Value) -> Value:
    return op("Concat", *parts, axis=moves.fixed_axis(axis, rank(parts[0])))


@row(joining.Split)
def _split(node: Apply, x: Value, along: Value, sizes: Value) -> list[Value]:
    axis, ends = moves.fixed_axis(along, rank(x)), [const(0)]
    for size in moves.items(sizes, len(node.outputs)):
        ends.append(ends[-1] + size)
    ends[-1] = checked(ends[-1], ends[-1].equals(length(x, axis)))
    return [cut(x, axis, start, stop) for start, stop in zip(ends, ends[1:])]


@row(creation.Alloc)
def _alloc(node: Apply, value: Value, *wanted: Value) -> Value:
    return moves.expand(value, wanted)


@row(creation.AllocEmpty)
def _empty(node: Apply[Tensor, creation.AllocEmpty], *wanted: Value) -> Value:
    return moves.zeros(wanted, node.op.dtype)


@row(creation.ARange)
def _arange(node: Apply, *bounds: Value) -> Value:
    if all(x.kind != "f" for x in bounds):
        return moves.stepping(*map(integer, bounds))
    # Range may add step after step, and so drift from NumPy's values.
    start, stop, step = (x.astype("float64") for x in bounds)
    steps = count_to(op("Ceil", (stop - start) / step).astype("int64")).astype("float64")
    return start + steps * (start + step - start)


@row(diagonals.Band)
def _band(node: Apply[Tensor, diagonals.Band], n: Value, m: Value, k: Value) -> Value:
    offsets = count_to(m) - moves.unsqueeze(count_to(n), [1])
    return offsets <= integer(k) if node.op.fills_below else offsets.equals(integer(k))


def _diagonal(offset: int, count: Value, columns: Value) -> Value:
    """Return where a diagonal lies among the items of a matrix."""
    return count_to(count) * (columns + 1) + (offset if offset > 0 else columns * -offset)


def _diagonal_last(diagonal: diagonals.DiagonalOp, ndim: int) -> list[int]:
    axes = [diagonal.axis1 % ndim, diagonal.axis2 % ndim]
    return [*(axis for axis in range(ndim) if axis not in axes), *axes]


@row(diagonals.ExtractDiag)
def _extract_diagonal(node: Apply[Tensor, diagonals.ExtractDiag], x: Value) -> Value:
    x, offset = moves.transpose(x, _diagonal_last(node.op, rank(x))), node.op.offset
    *others, rows, columns = lengths(x)
    count = (rows + min(offset, 0)).at_most(columns - max(offset, 0))
    x = moves.reshape(x, [*others, rows * columns])
    return moves.take(x, _diagonal(offset, count, columns), -1)


@row(diagonals.AllocDiag)
def _make_diagonal(node: Apply[Tensor, diagonals.AllocDiag], x: Value) -> Value:
    *others, count = lengths(x)
    side = count + abs(node.op.offset)
    places = moves.expand(_diagonal(node.op.offset, count, side), lengths(x))
    filled = moves.put(moves.zeros([*others, side * side], x.dtype), places, x, -1, adds=False)
    order = np.argsort(_diagonal_last(node.op, rank(x) + 1))
    return moves.transpose(moves.reshape(filled, [*others, side, side]), order)


@row(Nonzero)
def _nonzero(node: Apply, mask: Value) -> Value:
    return op("NonZero", mask.astype("bool"))


@row(RepeatedPositions)
def _repeated_positions(node: Apply, repeats: Value, n: Value) -> Value:
    """Mark where each run ends, and count the marks."""
    ends = op("CumSum", moves.pad(moves.expand(integer(repeats), [n]), [(1, 0)]), const(0))
    marks = moves.zeros([moves.take(ends, -1) + 1], "int64")
    marks = moves.put(marks, ends, moves.expand(const(1), lengths(ends)))
    return cut(op("CumSum", marks, const(0)), 0, 0, -1) - 1
