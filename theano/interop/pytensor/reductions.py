"""The rows of reductions, running totals, softmaxes and sorting."""

from __future__ import annotations

import functools
from collections.abc import Callable

from pytensor.graph import basic as theirs

from theano.gof.graph import applies
from theano.interop.pytensor.shapes import axis_and_rest
from theano.interop.pytensor.table import row
from theano.interop.pytensor.types import in_dtype
from theano.scalar.arithmetic import Mul, Neg
from theano.scalar.dtypes import KIND
from theano.scalar.operators import ops
from theano.tensor import reduce, statistics
from theano.tensor.axes import insert_axes, some_axes
from theano.tensor.cumulative import CumOp
from theano.tensor.elemwise import operands
from theano.tensor.extra_ops import searchsorted
from theano.tensor.products import dot
from theano.tensor.shape import MakeVector
from theano.tensor.sort import argsort, sort
from theano.tensor.var import Tensor, constant

_OF_SCALARS = {"Add": ops.add, "AND": ops.and_, "OR": ops.or_}
_ACCUMULATING: dict[str, Callable[..., reduce.CAReduce]] = {"Add": reduce.Sum, "Mul": reduce.Prod}
_CHOOSING = {"Maximum": reduce.Max, "Minimum": reduce.Min}
_QUANTIFYING = {"AND": reduce.All, "OR": reduce.Any}


def _as_product(x: Tensor, axis: int) -> Tensor | None:
    """Return a sum of outer products, as the gradient of MvNormal has one, as a product."""
    rows, columns = (a for a in range(3) if a != axis)
    groups: dict[int, list[Tensor]] = {axis: [], rows: [], columns: []}
    pending = [x]
    while pending:
        factor = pending.pop()
        if lacking := [a for a in groups if factor.broadcastable[a]]:
            groups[lacking[0]].append(factor)
        elif parts := operands(factor, Mul):
            pending += parts
        elif parts := operands(factor, Neg):
            pending += [*parts, constant(-1, ndim=3, dtype=x.dtype)]
        else:
            return None
    if not (groups[rows] and groups[columns]):
        return None
    left = ops.mul(*groups[columns]).dimshuffle(rows, axis)
    right = ops.mul(*groups[rows]).dimshuffle(axis, columns)
    total: Tensor = ops.mul(dot(left, right), *(y.dimshuffle(rows, columns) for y in groups[axis]))
    return total


@row("CAReduce Sum Prod Max Min All Any")
def _reduction(node: theirs.Apply, x: Tensor) -> Tensor | None:
    op, dtype = node.op, node.outputs[0].type.dtype
    name, axes = type(op.scalar_op).__name__, some_axes(op.axis, x.ndim)
    if not axes:
        return x
    if applies(x.owner, MakeVector) and x.owner.inputs and name in _OF_SCALARS:
        # PyMC totals its terms and its checks in this way, which would part our loops.
        items = [in_dtype(y, dtype) for y in x.owner.inputs]
        total: Tensor = functools.reduce(_OF_SCALARS[name], items)
        return total
    if name == "MulWithoutZeros":
        factors = reduce.Prod(axes, dtype)(ops.switch(ops.eq(x, 0), x.ones_like(), x))
        total = factors * reduce.Any(axes)(x)
        return total
    if name == "Add" and x.ndim == 3 and len(axes) == 1 and x.dtype == dtype == "float64":
        if (product := _as_product(x, *axes)) is not None:
            return product
    if name in _ACCUMULATING:
        return _ACCUMULATING[name](axes, dtype)(x)
    if name in _QUANTIFYING and dtype == "bool":
        return _QUANTIFYING[name](axes)(x)
    if name not in _CHOOSING:
        return None
    if not getattr(op, "initial", False):
        return _CHOOSING[name](axes)(x)
    if KIND[dtype] != "f":
        return None
    largest = reduce.MaxOrMinusInfinity(axes)
    return largest(x) if name == "Maximum" else -largest(-x)


@row("Argmax")
def _argmax(node: theirs.Apply, x: Tensor) -> Tensor:
    return statistics.argmax(x, node.op.axis)


@row("CumOp")
def _cumulative(node: theirs.Apply, x: Tensor) -> Tensor:
    return CumOp(node.op.axis, node.op.mode)(x)


def _largest(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    return insert_axes(reduce.MaxOrMinusInfinity(axes)(x), axes)


@row("Softmax")
def _softmax(node: theirs.Apply, x: Tensor) -> Tensor:
    axes = some_axes(node.op.axis, x.ndim)
    powers: Tensor = ops.exp(x - _largest(x, axes))
    return powers / powers.sum(axes, keepdims=True)


@row("LogSoftmax")
def _log_softmax(node: theirs.Apply, x: Tensor) -> Tensor:
    axes = some_axes(node.op.axis, x.ndim)
    shifted = x - _largest(x, axes)
    total: Tensor = ops.log(ops.exp(shifted).sum(axes, keepdims=True))
    return shifted - total


@row("SoftmaxGrad")
def _softmax_gradient(node: theirs.Apply, gz: Tensor, shares: Tensor) -> Tensor:
    terms = gz * shares
    return terms - terms.sum(node.op.axis, keepdims=True) * shares


@row("SortOp ArgSortOp")
def _sorting(node: theirs.Apply, x: Tensor, *given: Tensor) -> Tensor:
    axis, _ = axis_and_rest(node, given)
    return (argsort if type(node.op).__name__ == "ArgSortOp" else sort)(x, axis, node.op.kind)


@row("SearchsortedOp")
def _searching(node: theirs.Apply, x: Tensor, values: Tensor, *sorter: Tensor) -> Tensor:
    return searchsorted(x, values, node.op.side, *sorter)
