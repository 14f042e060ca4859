"""The rows of ops that make, join, reshape and check tensors."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from pytensor.graph import basic as theirs

from theano.gof.graph import Constant, Variable
from theano.interop.pytensor.checks import Raises
from theano.interop.pytensor.table import plain_rows, row
from theano.interop.pytensor.types import in_dtype, lengths
from theano.scalar.operators import ops
from theano.tensor import diagonals, extra_ops, picking
from theano.tensor.creation import AllocEmpty, ARange, alloc
from theano.tensor.joining import Split, join
from theano.tensor.repeating import repeat
from theano.tensor.shape import (
    MakeVector,
    Reshape,
    lengths_of,
    make_vector,
    patternbroadcast,
    shape_i,
    specify_shape,
)
from theano.tensor.static import uniform_value
from theano.tensor.type import is_tensor
from theano.tensor.var import Tensor, TensorConstant

plain_rows(
    {
        # We copy what a function returns, where that is needed.
        "ViewOp DeepCopyOp TensorFromScalar ScalarFromTensor SpecifyAssumptions": lambda x: x,
        "Alloc": alloc,
        "CpuContiguous": extra_ops.cpu_contiguous,
        "FillDiagonal": diagonals.fill_diagonal,
        "FillDiagonalOffset": diagonals.fill_diagonal_offset,
        "Nonzero": lambda x: list(picking.nonzero(x)),
        "Bartlett": extra_ops.bartlett,
    }
)


def axis_and_rest(
    node: theirs.Apply, inputs: Sequence[Tensor]
) -> tuple[Tensor | int, list[Tensor]]:
    """Return the op's axis, which PyTensor 2 has as the first of `inputs`, and the others."""
    axis, *rest = (node.op.axis, *inputs) if hasattr(node.op, "axis") else inputs
    return axis, rest


@row("Shape")
def _shape(node: theirs.Apply, x: Variable) -> Tensor | None:
    kind = node.inputs[0].type
    return make_vector(*lengths(x, kind)) if hasattr(x.type, "ndim") else None


@row("Shape_i")
def _length(node: theirs.Apply, x: Variable) -> Tensor | None:
    return lengths(x, node.inputs[0].type)[node.op.i] if hasattr(x.type, "ndim") else None


@row("DimShuffle")
def _dimshuffle(node: theirs.Apply, x: Tensor) -> Tensor:
    # An axis that is dropped need not be known to have length one.
    dropped = [axis for axis in range(x.ndim) if axis not in node.op.new_order]
    result = patternbroadcast(
        x, [flag or axis in dropped for axis, flag in enumerate(x.broadcastable)]
    ).dimshuffle(node.op.new_order)
    if isinstance(x, Constant) and not x.ndim:  # most are, and our optimizer is spared them
        return TensorConstant(result.type, x.data.reshape((1,) * result.ndim))
    return result


@row("Reshape")
def _reshape(node: theirs.Apply, x: Tensor, shape: Tensor) -> Tensor:
    return Reshape(node.op.ndim)(x, shape if node.op.ndim else [])


@row("JoinDims")
def _join_dims(node: theirs.Apply, x: Tensor) -> Tensor:
    own, start = lengths(x, node.inputs[0].type), node.op.start_axis
    stop = start + node.op.n_axes
    joined = ops.mul(*own[start:stop]) if node.op.n_axes else 1
    return x.reshape([*own[:start], joined, *own[stop:]])


@row("SplitDims")
def _split_dims(node: theirs.Apply, x: Tensor, shape: Tensor) -> Tensor:
    own, axis = lengths(x, node.inputs[0].type), node.op.axis
    parts = lengths_of(shape, node.outputs[0].type.ndim - x.ndim + 1)
    return x.reshape([*own[:axis], *parts, *own[axis + 1 :]])


@row("SpecifyShape")
def _specify_shape(node: theirs.Apply, x: Tensor, *shape: Variable) -> Tensor | None:
    if not is_tensor(x):
        return None
    known = node.inputs[0].type.shape
    if all(
        not is_tensor(n) or (length is not None and uniform_value(n) == length)
        for n, length in zip(shape, known)
    ):
        return x
    return specify_shape(x, [n if is_tensor(n) else shape_i(x, k) for k, n in enumerate(shape)])


@row("CheckAndRaise")
def _check(node: theirs.Apply, x: Variable, *conditions: Tensor) -> Tensor:
    holds = functools.reduce(ops.and_, [in_dtype(each, "bool") for each in conditions])
    return Raises(node.op.exc_type, node.op.msg)(x, holds)


@row("AllocEmpty")
def _alloc_empty(node: theirs.Apply, *shape: Tensor) -> Tensor:
    return AllocEmpty(node.op.dtype)(*shape)


@row("MakeVector")
def _make_vector(node: theirs.Apply, *items: Tensor) -> Tensor:
    return MakeVector(node.op.dtype)(*(in_dtype(x, node.op.dtype) for x in items))


@row("ARange")
def _arange(node: theirs.Apply, *bounds: Tensor) -> Tensor:
    return ARange(node.op.dtype)(*bounds)


@row("Eye")
def _eye(node: theirs.Apply, *given: Tensor) -> Tensor:
    return diagonals.Eye(node.op.dtype)(*given)


@row("ExtractDiag")
def _diagonal(node: theirs.Apply, x: Tensor) -> Tensor:
    return diagonals.ExtractDiag(node.op.offset, node.op.axis1, node.op.axis2, view=True)(x)


@row("Join")
def _join(node: theirs.Apply, *inputs: Tensor) -> Tensor:
    axis, parts = axis_and_rest(node, inputs)
    return join(axis, *(in_dtype(x, node.outputs[0].type.dtype) for x in parts))


@row("Split")
def _split(node: theirs.Apply, x: Tensor, *given: Tensor) -> Sequence[Tensor]:
    axis, (sizes,) = axis_and_rest(node, given)
    return Split(node.op.len_splits).make_node(x, axis, sizes).outputs


@row("Repeat")
def _repeat(node: theirs.Apply, x: Tensor, repeats: Tensor) -> Tensor:
    return repeat(x, repeats, node.op.axis)


@row("PermuteRowElements")
def _permute(node: theirs.Apply, x: Tensor, order: Tensor) -> Tensor:
    return picking.permute_row_elements(x, order, int(node.op.inverse))


@row("UnravelIndex")
def _unravel(node: theirs.Apply, indices: Tensor, shape: Tensor) -> Sequence[Tensor]:
    return list(extra_ops.unravel_index(indices, shape, node.op.order, len(node.outputs)))


@row("RavelMultiIndex")
def _ravel(node: theirs.Apply, *inputs: Tensor) -> Tensor:
    return extra_ops.ravel_multi_index(inputs[:-1], inputs[-1], node.op.mode, node.op.order)
