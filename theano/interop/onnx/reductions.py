"""The rows of reductions, running sums, sorting and products."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from theano.gof.graph import Apply
from theano.gof.utils import as_list
from theano.interop.onnx import moves
from theano.interop.onnx.moves import checked, cut, length, lengths, rank, reshape, take, where
from theano.interop.onnx.net import Inexpressible, Value, const, loop, op, ops
from theano.interop.onnx.table import entry_for, row
from theano.interop.onnx.walk import values_of
from theano.scalar import arithmetic, logic
from theano.tensor import blas, cumulative, extra_ops, reduce, statistics
from theano.tensor.linalg.base import Composed
from theano.tensor.linalg.systems import Det
from theano.tensor.nnet.rows import LogSoftmax, Softmax
from theano.tensor.sort import Ordering, SortOp, TopKOp
from theano.tensor.var import Tensor

Axes = Sequence[int]


def _reduced(name: str, x: Value, axes: Axes) -> Value:
    return op(name, x, const(list(axes)), keepdims=0)


def merged_last(x: Value, axes: Axes) -> Value:
    """Return `x` with `axes` made into one, which comes last."""
    kept = [a for a in range(rank(x)) if a not in axes]
    moved = moves.transpose(x, [*kept, *axes])
    if len(axes) == 1:
        return moved
    return reshape(
        moved, [*(length(x, a) for a in kept), moves.product(length(x, a) for a in axes)]
    )


def _swept(x: Value, first: float, combine: Callable[[Value, Value], Value]) -> list[Value]:
    """Return the last state, and all, that `combine(state, k)` gives along the last axis."""

    def step(k: Value, state: Value) -> tuple[None, list[Value]]:
        return None, [combine(state, k)] * 2

    *others, count = lengths(x)
    last, stack = loop(count, [moves.expand(x.like(first), others)], step)
    return [last, moves.transpose(reshape(stack, [count, *others]), [*range(1, rank(x)), 0])]


def _folded(function: Callable[[Value, Value], Value], first: int) -> Callable[..., Value]:
    def fold(x: Value, axes: Axes) -> Value:
        x = merged_last(x, axes)
        return _swept(x, first, lambda state, k: function(state, take(x, k, -1)))[0]

    return fold


def total(x: Value, axes: Axes) -> Value:
    """Return the sum. That of integers is a running one, since ReduceSum may round them."""
    if x.kind == "f":
        return _reduced("ReduceSum", x, axes)
    return take(op("CumSum", moves.pad(merged_last(x, axes), [(1, 0)]), const(-1)), -1, -1)


def _product(x: Value, axes: Axes) -> Value:
    return _reduced("ReduceProd", x, axes) if x.kind == "f" else _folded(Value.__mul__, 1)(x, axes)


def any_of(x: Value, axes: Axes | None = None) -> Value:
    """Tell whether some truth value along `axes`, by default all, is true."""
    axes = range(rank(x)) if axes is None else axes
    return _reduced("ReduceSum", x.astype("float32"), axes) > 0 if axes else x


def _ordered(x: Value) -> Value:
    """Return numbers that are ordered as those of `x`, in a dtype that all kernels take."""
    return x.astype("int64") + -(2**63) if x.dtype == "uint64" else x


def extremum(x: Value, axes: Axes, name: str = "ReduceMax") -> Value:
    """Return the largest or the smallest item, and NaN if there is one."""
    if x.dtype == "uint64":
        return (_reduced(name, _ordered(x), axes) + -(2**63)).astype("uint64")
    found = _reduced(name, x, axes)
    return where(any_of(op("IsNaN", x), axes), np.nan, found) if x.kind == "f" else found


def position(x: Value, axis: int, name: str = "ArgMax") -> Value:
    """Return where the first largest or smallest item is, or else the first NaN."""
    axis %= rank(x)
    found = op(name, _ordered(x), axis=axis, keepdims=0)
    if x.kind != "f":
        return found
    holes = op("IsNaN", x)
    return where(any_of(holes, [axis]), op("ArgMax", holes, axis=axis, keepdims=0), found)


def _bitwise(name: str, first: int, of_truths: Callable[..., Value]) -> Callable[..., Value]:
    of_bits = _folded(lambda a, b: op(name, a, b), first)
    return lambda x, axes: (of_truths if x.kind == "b" else of_bits)(x, axes)


_FOLDS: dict[type, Callable[..., Value]] = {
    arithmetic.Add: total,
    arithmetic.Mul: _product,
    logic.Maximum: extremum,
    logic.Minimum: lambda x, axes: extremum(x, axes, "ReduceMin"),
    logic.AND: _bitwise("BitwiseAnd", -1, lambda x, axes: ~any_of(~x, axes)),
    logic.OR: _bitwise("BitwiseOr", 0, any_of),
    logic.XOR: _bitwise("BitwiseXor", 0, _folded(lambda a, b: op("Xor", a, b), 0)),
}


@row(reduce.CAReduce)
def _reduce(node: Apply[Tensor, reduce.CAReduce], x: Value) -> Value:
    fold, axes = entry_for(node.op.scalar_op, _FOLDS), node.op.axes(node)
    if fold is None:
        raise Inexpressible(f"ONNX has no reduction by {node.op.scalar_op}")
    working, dtype = node.op.dtypes(x.dtype)
    if x.dtype == dtype == "float32" and not getattr(node.op, "acc_dtype", None):
        working = dtype  # many tools take no float64
    return fold(x.astype(working), axes) if axes else x.astype(working)


@row(reduce.Argmax)
def _argmax(node: Apply[Tensor, reduce.Argmax], x: Value) -> Value:
    return position(x, node.op.axis, "ArgMin" if node.op.smallest else "ArgMax")


@row(statistics.MaxAndArgmax)
def _max_and_argmax(node: Apply[Tensor, statistics.MaxAndArgmax], x: Value) -> list[Value]:
    x = merged_last(x, node.op.axis)
    return [extremum(x, [rank(x) - 1]), position(x, -1)]


@row(Softmax, LogSoftmax)
def _softmax(node: Apply, x: Value) -> Value:
    return op("Softmax" if isinstance(node.op, Softmax) else "LogSoftmax", x, axis=-1)


def _restored(x: Value, axis: int) -> Value:
    """Return `x` with its last axis back at `axis`."""
    last = rank(x) - 1
    return moves.transpose(x, [*range(axis), last, *range(axis, last)])


@row(cumulative.CumOp)
def _cumulative(node: Apply[Tensor, cumulative.CumOp], x: Value) -> Value:
    if node.op.mode == "add":
        return op("CumSum", x, const(node.op.axis))
    x = merged_last(x, [node.op.axis])
    return _restored(_swept(x, 1, lambda state, k: state * take(x, k, -1))[1], node.op.axis)


@row(cumulative.Recurrence)
def _recurrence(node: Apply[Tensor, cumulative.Recurrence], *inputs: Value) -> Value:
    terms, factors = (merged_last(x, [node.op.axis]) for x in inputs)

    def combine(state: Value, k: Value) -> Value:
        return take(terms, k, -1) + where(k > 0, take(factors, k, -1) * state, 0)

    return _restored(_swept(terms, 0, combine)[1], node.op.axis)


def _picked(x: Value, index: Value, axis: int) -> Value:
    return op("GatherElements", x, index, axis=axis)


def _argsort(x: Value, axis: int) -> Value:
    """Equal items keep their order, and NaN comes last."""

    def stable(keys: Value) -> Value:
        count = moves.vector([length(x, axis)])
        return moves.ranked(ops("TopK", keys, count, count=2, axis=axis, largest=0)[1], rank(x))

    if x.kind != "f":
        return stable(_ordered(x))
    holes = op("IsNaN", x)
    order = stable(where(holes, np.inf, x))
    return _picked(order, stable(_picked(holes, order, axis)), axis)


@row(Ordering)
def _sort(node: Apply, x: Value, along: Value) -> Value:
    axis = moves.fixed_axis(along, rank(x))
    order = _argsort(x, axis)
    return _picked(x, order, axis) if isinstance(node.op, SortOp) else order


@row(TopKOp)
def _top(node: Apply[Tensor, TopKOp], x: Value, k: Value) -> list[Value]:
    axis, k = node.op.axis, moves.integer(k)
    ranks = moves.count_to(checked(abs(k), ~k.equals(0)))
    order = take(_argsort(x, axis), where(k > 0, -1 - ranks, ranks), axis)
    return [_picked(x, order, axis)] * node.op.return_values + [order] * node.op.return_indices


@row(extra_ops.SearchsortedOp)
def _search(
    node: Apply[Tensor, extra_ops.SearchsortedOp], x: Value, v: Value, sorter: Value | None = None
) -> Value:
    """Count the items that come first, in any order."""
    common = np.promote_types(x.dtype, v.dtype).name
    x, v = x.astype(common), moves.unsqueeze(v.astype(common), [-1])
    first, second = (x, v) if node.op.side == "left" else (v, x)
    is_before = (first < second) | (first.equals(first) & ~second.equals(second))
    return total(
        (is_before if node.op.side == "left" else ~is_before).astype("int64"), [rank(v) - 1]
    )


@row(extra_ops.Unique)
def _unique(node: Apply[Tensor, extra_ops.Unique], x: Value) -> list[Value]:
    if node.op.axis is not None:
        raise Inexpressible("only distinct items are exported, and not distinct slices")
    x = moves.flat(x)
    order = _argsort(x, 0)
    x = take(x, order)
    before, after = cut(x, 0, 0, -1), cut(x, 0, 1)
    differs = ~before.equals(after) & before.equals(before)
    is_first = cut(op("Concat", const([True], "bool"), differs, axis=0), 0, 0, length(x, 0))
    starts = take(op("NonZero", is_first), 0)
    groups = op("CumSum", is_first.astype("int64"), const(0)) - 1
    ends = cut(op("Concat", starts, moves.vector(lengths(x)), axis=0), 0, 1)
    extras = [take(order, starts), moves.put(order, order, groups, adds=False), ends - starts]
    flags = node.op.return_index, node.op.return_inverse, node.op.return_counts
    return [take(x, starts), *(extra for extra, flag in zip(extras, flags) if flag)]


def _times(x: Value, y: Value) -> Value:
    """Multiply matrices alone: onnxruntime fuses a transposed one and a vector wrongly."""
    added = [axis for axis, operand in enumerate([x, y]) if rank(operand) == 1]
    x, y = (moves.unsqueeze(operand, {axis} & {*added}) for axis, operand in enumerate([x, y]))
    return op("Squeeze", op("MatMul", x, y), const(added)) if added else op("MatMul", x, y)


@row(blas.Product)
def _dot(node: Apply[Tensor, blas.Product], *inputs: Value) -> Value:
    given = dict(zip(node.op.roles, inputs))
    x, y = given["x"], given["y"]
    result = moves.unsqueeze(x, [1]) * y if node.op.is_outer else _times(x, y)
    if "z" not in given:
        return result
    beta = given.get("beta", x.like(1))
    return result * given["alpha"] + where(beta.equals(0), 0, beta * given["z"])


@row(blas.BatchedDot)
def _batched_dot(node: Apply, x: Value, y: Value) -> Value:
    return op("MatMul", x, y)


@row(Det)
def _determinant(node: Apply, x: Value) -> Value:
    if x.dtype != "float32":
        raise Inexpressible("onnxruntime has determinants in float32 alone")
    return op("Det", x)


@row(Composed)
def _composed(node: Apply[Tensor, Composed], *inputs: Value) -> list[Value]:
    return values_of(as_list(node.op.expression(*node.inputs)))
