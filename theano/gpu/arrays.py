"""The ops that view, make or join arrays, on a device."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.codegen.program import Load, Map
from theano.gof.graph import Apply
from theano.gof.hints import Array, Cell
from theano.gpu import maps
from theano.gpu.array import GpuArray, Value
from theano.gpu.launching import launch
from theano.gpu.queue import checked
from theano.scalar.casts import cast_op
from theano.tensor.axes import DimShuffle, one_axis
from theano.tensor.diagonals import AllocDiag, Band, DiagonalOp, ExtractDiag
from theano.tensor.joining import Split
from theano.tensor.random import mrg31k3p
from theano.tensor.shape import Assert, Reshape, check_broadcastable
from theano.tensor.var import Tensor


def _checked(array: GpuArray, var: Tensor) -> GpuArray:
    check_broadcastable(cast("Array", array), var)  # which reads only the shape
    return array


def performed(node: Apply[Tensor], *inputs: Value) -> object:
    """An op whose ``perform`` only looks at the shape of its first input, and returns it."""
    cell: Cell = [None]
    node.op.perform(node, list(inputs), [cell])
    return cell[0]


def required(node: Apply[Tensor, Assert], x: GpuArray, *conditions: Value) -> GpuArray:
    """Assert."""
    for condition in conditions:
        if isinstance(condition, GpuArray):
            require = functools.partial(launch, "indexing.require", condition.dtype, 1, condition)
            checked(x.context, lambda _: node.op.error(node.op.msg), require)
        elif not condition:
            raise node.op.error(node.op.msg)
    return x


def dimshuffle(node: Apply[Tensor, DimShuffle], x: GpuArray) -> GpuArray:
    """DimShuffle."""
    order = node.op.new_order
    return x.strided(
        [1 if a == "x" else x.shape[a] for a in order],
        [0 if a == "x" else x.strides[a] for a in order],
    )


def reshape(node: Apply[Tensor, Reshape], x: GpuArray, shape: np.ndarray) -> GpuArray:
    """Reshape."""
    if len(shape) != node.op.ndim:
        raise ValueError(
            f"the shape has {len(shape)} entries, but the result has {node.op.ndim} axes"
        )
    return _checked(x.reshape(shape.tolist()), node.outputs[0])


def alloc(node: Apply[Tensor], value: Value | int, *lengths: np.ndarray) -> GpuArray:
    """Alloc."""
    out = GpuArray.empty([int(n) for n in lengths], node.outputs[0].dtype)
    out[...] = value
    return out


def empty(node: Apply[Tensor], *lengths: np.ndarray) -> GpuArray:
    """AllocEmpty."""
    return alloc(node, 0, *lengths)


def arange(node: Apply[Tensor], *bounds: np.ndarray) -> GpuArray:
    """ARange, of integers."""
    start, stop, step = map(int, bounds)
    if not step:
        raise ZeroDivisionError("the step of arange is zero")
    out = GpuArray.empty([len(range(start, stop, step))], node.outputs[0].dtype)
    steps = Load("int64", 0, ()), Map(out.dtype.name, cast_op(out.dtype.name), (0,))
    maps.launch_jobs(out.context, [maps.map_job(steps, {0: maps.Ramp(start, (step,))}, [(1, out)])])
    return out


def band(
    node: Apply[Tensor, Band], rows: np.ndarray, columns: np.ndarray, k: np.ndarray
) -> GpuArray:
    """Eye and Tri. Each diagonal has one value, so the matrix is a view of a vector."""
    n, m = int(rows), int(columns)
    if min(n, m) < 0:
        raise ValueError("negative dimensions are not allowed")
    diagonals, own = GpuArray.zeros([n + m + 1], node.outputs[0].dtype), n + max(-n, min(int(k), m))
    diagonals[0 if node.op.fills_below else own : own + 1] = 1
    return diagonals[n:].strided((n, m), (-diagonals.itemsize, diagonals.itemsize)).copy()


def _diagonal(op: DiagonalOp, x: GpuArray) -> GpuArray:
    x = x.transpose(op.axis_order(x.ndim))[..., max(-op.offset, 0) :, max(op.offset, 0) :]
    return x.strided((*x.shape[:-2], min(x.shape[-2:])), (*x.strides[:-2], sum(x.strides[-2:])))


def extract_diagonal(node: Apply[Tensor, ExtractDiag], x: GpuArray) -> GpuArray:
    """ExtractDiag."""
    return _diagonal(node.op, x) if node.op.view else _diagonal(node.op, x).copy()


def alloc_diagonal(node: Apply[Tensor, AllocDiag], x: GpuArray) -> GpuArray:
    """AllocDiag."""
    side = x.shape[-1] + abs(node.op.offset)
    out = GpuArray.zeros(node.op.placed([*x.shape[:-1], side, side]), x.dtype, x.context)
    _diagonal(node.op, out)[...] = x
    return out


def concatenate(parts: Sequence[GpuArray], axis: int) -> GpuArray:
    """Return `parts` end to end along `axis`."""
    first, axis = parts[0], one_axis(axis, parts[0].ndim)
    if len({x.shape[:axis] + x.shape[axis + 1 :] for x in parts}) > 1:
        raise ValueError(
            f"cannot join arrays of the shapes {[x.shape for x in parts]} along axis {axis}"
        )
    ends = list(itertools.accumulate(x.shape[axis] for x in parts))
    out = GpuArray.empty(
        (*first.shape[:axis], ends[-1], *first.shape[axis + 1 :]), first.dtype, first.context
    )
    places = [
        out[(*[slice(None)] * axis, slice(end - x.shape[axis], end))] for x, end in zip(parts, ends)
    ]
    maps.launch_jobs(out.context, [*map(maps.copy_job, places, parts)])
    return out


def join(node: Apply[Tensor], axis: np.ndarray, *parts: GpuArray) -> GpuArray:
    """Join."""
    return concatenate(parts, int(axis))


def make_vector(node: Apply[Tensor], *items: Value) -> GpuArray:
    """MakeVector."""
    out = GpuArray.empty([len(items)], node.outputs[0].dtype)
    maps.launch_jobs(out.context, [maps.copy_job(out[k], item) for k, item in enumerate(items)])
    return out


def split(
    node: Apply[Tensor, Split], x: GpuArray, axis: np.ndarray, lengths: np.ndarray
) -> list[GpuArray]:
    """Split."""
    number, sizes = one_axis(int(axis), x.ndim), lengths.tolist()
    if len(sizes) != node.op.len_splits or min(sizes) < 0 or sum(sizes) != x.shape[number]:
        raise ValueError(
            f"cannot split a length of {x.shape[number]} into {node.op.len_splits} parts of "
            f"lengths {sizes}"
        )
    return [
        x[(*[slice(None)] * number, slice(end - n, end))].copy()
        for n, end in zip(sizes, itertools.accumulate(sizes))
    ]


def draw(node: Apply[Tensor], state: GpuArray, size: np.ndarray) -> list[GpuArray]:
    """mrg_uniform."""
    if len(state) < 1 or state.shape[1] != 6 or len(size) != node.outputs[1].ndim:
        raise ValueError(
            f"cannot draw the size {size.tolist()} from a state of the shape {state.shape}"
        )
    state, out = state.copy(), GpuArray.empty(size.tolist(), node.outputs[1].dtype)
    scale = mrg31k3p.to_unit_interval(np.ones((), "int64"), out.dtype.name)
    values = state, out, len(state), out.size, float(out.dtype.type(scale))
    launch("mrg.draw", out.dtype, min(len(state), out.size), *values)
    return [state, _checked(out, node.outputs[1])]
