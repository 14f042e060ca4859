"""Lengths, and moves of items, on the values of a model: the words in which rows are written."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from theano.interop.onnx.net import Inexpressible, Operand, Value, code_of, const, op

FARTHEST = 2**63 - 1


def integer(n: Operand) -> Value:
    """Return a length or an index as int64."""
    if not isinstance(n, Value):
        return const(n)
    return (n.at_most(FARTHEST) if n.dtype == "uint64" else n).astype("int64")


def fixed(values: Iterable[Operand]) -> list[int] | None:
    """Return integers as Python's, if all are known."""
    known = [integer(n).known for n in values]
    return None if any(n is None for n in known) else [int(n) for n in known if n is not None]


def fixed_axis(axis: Value, ndim: int) -> int:
    """Return an axis, which ONNX must be told when the model is written."""
    if axis.known is None:
        raise Inexpressible("its axis is not a constant")
    return int(axis.known) % ndim


def ranked(x: Value, ndim: int) -> Value:
    """Return `x`, after noting its rank, which ONNX cannot always infer."""
    if x.shape is None:
        x.shape = (None,) * ndim
    return x


def rank(x: Value) -> int:
    """Return the number of axes."""
    assert x.shape is not None
    return len(x.shape)


def length(x: Value, axis: int) -> Value:
    """Return the length of an axis."""
    known = None if x.shape is None else x.shape[axis]
    return op("Gather", op("Shape", x), const(axis)) if known is None else const(known)


def lengths(x: Value) -> list[Value]:
    """Return the length of each axis."""
    return [length(x, axis) for axis in range(rank(x))]


def items(vector: Value, count: int) -> list[Value]:
    """Return the `count` integers of a vector."""
    if vector.known is not None:
        return [const(n) for n in vector.known]
    return [op("Gather", integer(vector), const(k)) for k in range(count)]


def product(numbers: Iterable[Value]) -> Value:
    """Return the product of lengths."""
    return functools.reduce(operator.mul, list(numbers) or [const(1)])


def vector(numbers: Iterable[Operand]) -> Value:
    """Return integers as a vector."""
    parts = [unsqueeze(integer(n), [0]) for n in numbers]
    return op("Concat", *parts, axis=0) if parts else const([])


def unsqueeze(x: Value, axes: Iterable[int]) -> Value:
    """Return `x` with new axes at these places of the result."""
    axes = list(axes)
    return op("Unsqueeze", x, const(axes)) if axes else x


def transpose(x: Value, order: Iterable[int]) -> Value:
    """Return `x` with its axes in this order."""
    order = [int(axis) for axis in order]
    return x if order == sorted(order) else op("Transpose", x, perm=order)


def reshape(x: Value, shape: Sequence[Operand]) -> Value:
    """Return the items of `x` in this shape."""
    return ranked(op("Reshape", x, vector(shape), allowzero=1), len(shape))


def flat(x: Value) -> Value:
    """Return the items of `x` as a vector."""
    return x if rank(x) == 1 else reshape(x, [product(lengths(x))])


def expand(x: Value, shape: Sequence[Operand]) -> Value:
    """Return `x`, broadcast against a shape of at least its rank."""
    return ranked(op("Expand", x, vector(shape)), len(shape)) if shape else x


def zeros(shape: Sequence[Operand], dtype: str) -> Value:
    """Return zeros."""
    return expand(const(0, dtype), shape)


def count_to(n: Operand) -> Value:
    """Return the numbers below `n`."""
    return op("Range", const(0), integer(n), const(1))


def stepping(start: Value, stop: Value, step: Value) -> Value:
    """Return Python's range. Indexing by a plain Range, onnxruntime takes it for a slice."""
    count = where(step > 0, stop - start, start - stop) + abs(step) - 1
    return count_to((count // abs(step)).at_least(0)) * step + start


def cut(x: Value, axis: int, start: Operand, stop: Operand = FARTHEST, step: int = 1) -> Value:
    """Return a slice along `axis`, by the rules of ONNX, which for a positive step are Python's."""
    part = op("Slice", x, *(vector([n]) for n in (start, stop, axis, step)))
    return ranked(part, rank(x))


def flip(x: Value, axes: Iterable[int]) -> Value:
    """Return `x` backwards along `axes`."""
    for axis in axes:
        x = cut(x, axis, -1, -FARTHEST, -1)
    return x


def take(x: Value, index: Operand, axis: int = 0) -> Value:
    """Return the items at `index` along `axis`."""
    index = integer(index)
    if x.known is not None and index.known is not None and index.known.ndim == 0:
        if -x.known.shape[axis] <= index.known < x.known.shape[axis]:
            return const(np.take(x.known, index.known, axis), x.dtype)
    return op("Gather", x, index, axis=axis)


def put(x: Value, index: Value, updates: Value, axis: int = 0, adds: bool = True) -> Value:
    """Return `x` with `updates` added, or stored, at the `index` of the same shape."""
    return op("ScatterElements", x, index, updates, axis=axis, reduction="add" if adds else "none")


def pad(x: Value, margins: Sequence[Sequence[Operand]], fill: float = 0) -> Value:
    """Return `x` with a margin before and after each of its last axes."""
    sides = [(0, 0)] * (rank(x) - len(margins)) + [(m[0], m[1]) for m in margins]
    widths = vector([side[k] for k in (0, 1) for side in sides])
    return x if widths.is_all(0) else ranked(op("Pad", x, widths, x.like(fill)), rank(x))


def where(condition: Value, then: Operand, otherwise: Operand) -> Value:
    """Choose item by item. A number takes the dtype of the other choice, or else int64."""
    model = next((x for x in (then, otherwise) if isinstance(x, Value)), const(0))
    return op("Where", condition, model.like(then), model.like(otherwise))


def checked(x: Value, *conditions: Value) -> Value:
    """Return `x`, so that a run fails unless the `conditions` hold.

    ONNX has no assertion, but an index out of bounds is an error.
    """
    holds = functools.reduce(operator.and_, conditions, const(True, "bool"))
    if holds.is_all(True):
        return x
    index = op("Cast", ~holds, to=code_of("int64"))
    result = take(op("Unsqueeze", x, const([0])), index)
    result.shape = x.shape
    return result
