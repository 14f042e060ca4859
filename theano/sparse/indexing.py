"""Picking from sparse matrices, building them from items, and stacking them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
import scipy.sparse

from theano.gof.graph import Apply, Constant, Variable, applies
from theano.gof.hints import Array, DTypeLike
from theano.gof.type import generic
from theano.gradient.markers import disconnected
from theano.scalar.dtypes import dtype_name, upcast
from theano.scalar.operators import TensorLike
from theano.sparse import values
from theano.sparse.op import Signature, SparseOp, as_dense, tensor_type
from theano.sparse.products import true_dot
from theano.sparse.structure import densified
from theano.sparse.type import Operand, Sparse, SparseLike, SparseType, as_sparse_variable
from theano.sparse.values import Matrix
from theano.tensor.creation import arange
from theano.tensor.indices import ARRAY
from theano.tensor.methods import Index
from theano.tensor.shape import FirstInputOnly, as_integer, shape_i
from theano.tensor.subtensor import AdvancedSubtensor, AdvancedSubtensor1, slice_length
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Moves


def _in_range(index: np.ndarray, length: int | Array) -> np.ndarray:
    """Return `index` counted from the start, or raise IndexError."""
    length = int(length)
    for bound in (index.min(), index.max()) if index.size else ():
        if not -length <= int(bound) < length:
            raise IndexError(f"index {bound} is out of bounds for an axis of length {length}")
    index = index.astype(np.int64)
    return np.where(index < 0, index + length, index)


class FromItems(FirstInputOnly, SparseOp):
    """A matrix of `format` and of the given lengths, with items summed at (rows, columns)."""

    __props__ = ("format",)

    def __init__(self, format: str) -> None:
        self.format = format

    def signature(self, items: Tensor, *integers: Tensor) -> Signature:
        return [items, *integers], SparseType(self.format, items.dtype)

    def compute(
        self, items: Array, rows: Array, columns: Array, height: Array, width: Array
    ) -> Matrix:
        places = _in_range(rows, height), _in_range(columns, width)
        return cast("Matrix", scipy.sparse.coo_matrix((items, places), (int(height), int(width))))

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[as_tensor_variable(n) for n in node.inputs[3:]]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [get_item_2lists(output_grads[0], *inputs[1:3]), *disconnected(4)]


def _selector(index: Tensor, length: Tensor, dtype: str) -> Sparse:
    """Return the matrix S for which ``dot(S, x)`` is ``x[index]``, if x has `length` rows."""
    count = shape_i(index, 0)
    steps = arange(count, dtype="int64")
    return FromItems("csr")(index.ones_like(dtype), steps, index, count, length)


class GetItemList(Moves, FirstInputOnly, SparseOp):
    """x[rows], for a vector of integers."""

    placement = "moved"

    def signature(self, x: SparseLike, index: TensorLike) -> Signature:
        x = as_sparse_variable(x)
        return [x, as_integer(index, "the index", 1)], x.type

    def compute(self, x: Matrix, index: np.ndarray) -> Matrix:
        return x[_in_range(index, x.shape[0])]

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[1][0], shapes[0][1]]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        (x, index), (gz,) = inputs, output_grads
        return [
            true_dot(_selector(as_tensor_variable(index), shape_i(x, 0), gz.dtype).T, gz),
            *disconnected(1),
        ]


class GetItem2Lists(Moves, FirstInputOnly, SparseOp[Tensor]):
    """x[rows, columns], for two vectors of integers: a dense vector."""

    def signature(self, x: SparseLike, ind1: TensorLike, ind2: TensorLike) -> Signature:
        x = as_sparse_variable(x)
        return [x, *(as_integer(i, "an index", 1) for i in (ind1, ind2))], tensor_type(x.dtype, 1)

    def compute(self, x: Matrix, rows: np.ndarray, columns: np.ndarray) -> Array:
        if len(rows) != len(columns):
            raise IndexError(f"got {len(rows)} rows but {len(columns)} columns")
        return values.entries(x, *map(_in_range, (rows, columns), x.shape))

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[1:2]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        x, *index = inputs
        gx = FromItems(as_sparse_variable(x).format)(
            output_grads[0], *index, shape_i(x, 0), shape_i(x, 1)
        )
        return [gx, *disconnected(2)]


class GetItemScalar(Moves, FirstInputOnly, SparseOp[Tensor]):
    """x[row, column], for two integers: a dense scalar."""

    def signature(self, x: SparseLike, *index: Any) -> Signature:
        x, (row, column) = as_sparse_variable(x), index[0] if len(index) == 1 else index
        return [x, *(as_integer(i, "an index") for i in (row, column))], tensor_type(x.dtype, 0)

    def compute(self, x: Matrix, row: np.ndarray, column: np.ndarray) -> object:
        return x[int(row), int(column)]

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        gz, *index = (as_tensor_variable(v).dimshuffle("x") for v in (*output_grads, *inputs[1:]))
        return get_item_2lists.grad([inputs[0], *index], [gz])


class GetItem2d(Moves, FirstInputOnly, SparseOp):
    """x[a:b:c, d:e:f]. The node's inputs are x and the six bounds, of which any may be None."""

    placement = "moved"

    def signature(self, x: SparseLike, *index: Any) -> Signature:
        x = as_sparse_variable(x)
        if len(index) == 1:
            parts = [*index[0], slice(None)] if len(index[0]) == 1 else index[0]
            if len(parts) != 2 or not all(isinstance(part, slice) for part in parts):
                raise NotImplementedError(
                    "there are no sparse vectors: index a sparse matrix with two integers, with "
                    "slices, as in x[i:i + 1, a:b], or with one or two vectors of integers"
                )
            index = tuple(n for part in parts for n in (part.start, part.stop, part.step))
        bounds = [
            Constant(generic, None) if _is_none(n) else as_integer(n, "a bound") for n in index
        ]
        return [x, *bounds], x.type

    def compute(self, x: Matrix, *bounds: Array | None) -> Matrix:
        numbers = [None if n is None else int(n) for n in bounds]
        return x[slice(*numbers[:3]), slice(*numbers[3:])]

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [list(map(slice_length, _slices(node.inputs[1:]), shapes[0]))]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        x, (gz,) = inputs[0], output_grads
        rows, columns = (
            _selector(arange(shape_i(x, k), dtype="int64")[part], shape_i(x, k), gz.dtype)
            for k, part in enumerate(_slices(inputs[1:]))
        )
        return [true_dot(true_dot(rows.T, gz), columns), *disconnected(6)]


def _is_none(bound: object) -> bool:
    return bound is None or (isinstance(bound, Constant) and bound.data is None)


def _slices(bounds: Sequence[Variable]) -> tuple[slice, slice]:
    given = [None if _is_none(n) else n for n in bounds]
    return slice(*given[:3]), slice(*given[3:])


class Diag(Moves, SparseOp[Tensor]):
    """The diagonal of a square matrix, as a dense vector."""

    def signature(self, x: SparseLike) -> Signature:
        x = as_sparse_variable(x)
        return [x], tensor_type(x.dtype, 1)

    def compute(self, x: Matrix) -> Array:
        if x.shape[0] != x.shape[1]:
            raise ValueError(f"diag needs a square matrix, got one of shape {x.shape}")
        return x.diagonal()

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[0][:1]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [square_diagonal(output_grads[0])]


class SquareDiagonal(Moves, SparseOp):
    """The CSC matrix that has a dense vector as its diagonal."""

    def signature(self, diag: TensorLike) -> Signature:
        x = as_dense(diag, "a diagonal", 1)
        return [x], SparseType("csc", x.dtype)

    def compute(self, x: np.ndarray) -> Matrix:
        n = len(x)
        return values.assembled("csc", x.copy(), np.arange(n), np.arange(n + 1), (n, n))

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[0][0]] * 2]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [diag(output_grads[0])]


class ConstructSparseFromList(SparseOp):
    """A CSC matrix shaped like the dense x, with each row of `values` added at its `ilist`."""

    def signature(self, x: TensorLike, values: TensorLike, ilist: TensorLike) -> Signature:
        x, rows = as_dense(x, "x", 2), as_dense(values, "values", 2)
        return [x, rows, as_integer(ilist, "ilist", 1)], SparseType("csc", rows.dtype)

    def compute(self, x: np.ndarray, rows: np.ndarray, index: np.ndarray) -> Matrix:
        height, width = x.shape
        if rows.shape != (len(index), width):
            raise ValueError(f"expected {len(index)} rows of {width} items, got shape {rows.shape}")
        indices, indptr = np.tile(_in_range(index, height), width), np.arange(width + 1) * len(rows)
        result = values.assembled("csc", rows.T.flatten(), indices, indptr, x.shape)
        result.sum_duplicates()
        return result

    def connection_pattern(self, node: Apply[Operand]) -> list[list[bool]]:
        """Only the rows have a gradient."""
        return [[False], [True], [False]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        rows = densified(get_item_list(output_grads[0], inputs[2]))
        return [*disconnected(1), rows, *disconnected(1)]


class RowsWithSparseGrad(AdvancedSubtensor1):
    """x[rows] for a dense matrix, whose gradient is a sparse matrix."""

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        x, index = inputs
        return [construct_sparse_from_list(x, output_grads[0], index), *disconnected(1)]


class Stack(Moves, SparseOp):
    """The base of the ops that join matrices along `axis`. The format is CSC by default."""

    __props__ = ("format", "dtype")
    placement = "moved"

    def operands(self, inputs: Sequence[object]) -> slice | None:
        return None if self.dtype else slice(None)

    axis: int

    def __init__(self, format: str | None = None, dtype: DTypeLike | None = None) -> None:
        self.format, self.dtype = format or "csc", dtype_name(dtype) if dtype else None

    def signature(self, *mat: SparseLike) -> Signature:
        blocks = [as_sparse_variable(x) for x in mat]
        if not blocks:
            raise ValueError("cannot stack an empty list of matrices")
        return blocks, SparseType(self.format, self.dtype or upcast(*(x.dtype for x in blocks)))

    def compute(self, *blocks: Matrix) -> Matrix:
        if len({x.shape[1 - self.axis] for x in blocks}) > 1:
            shapes = [x.shape for x in blocks]
            raise ValueError(f"Shape mismatch: cannot join shapes {shapes} along axis {self.axis}")
        join: Callable[..., Matrix] = scipy.sparse.hstack if self.axis else scipy.sparse.vstack
        return join(blocks, self.format)

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[sum(ns) if k == self.axis else ns[0] for k, ns in enumerate(zip(*shapes))]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        end: int | Tensor = 0
        gradients = []
        for x in inputs:
            start, end = end, end + shape_i(x, self.axis)
            gradients.append(output_grads[0][(*[slice(None)] * self.axis, slice(start, end))])
        return gradients


class HStack(Stack):
    """Matrices side by side."""

    axis = 1


class VStack(Stack):
    """Matrices one above the other."""

    axis = 0


get_item_list, get_item_2lists = GetItemList(), GetItem2Lists()
get_item_scalar, get_item_2d = GetItemScalar(), GetItem2d()
diag, square_diagonal = Diag(), SquareDiagonal()
construct_sparse_from_list = ConstructSparseFromList()


def hstack(
    blocks: Iterable[SparseLike], format: str | None = None, dtype: DTypeLike | None = None
) -> Sparse:
    """Return sparse matrices side by side, as CSC by default."""
    return HStack(format, dtype)(*blocks)


def vstack(
    blocks: Iterable[SparseLike], format: str | None = None, dtype: DTypeLike | None = None
) -> Sparse:
    """Return sparse matrices one above the other, as CSC by default."""
    return VStack(format, dtype)(*blocks)


def getitem(x: Sparse, index: Index) -> Operand:
    """Return ``x[index]``."""
    parts = index if isinstance(index, tuple) else (index,)
    ranks = [
        None if isinstance(i, slice) else 1 if isinstance(i, list) else getattr(i, "ndim", 0)
        for i in parts
    ]
    if ranks == [0, 0]:
        return get_item_scalar(x, parts)
    if ranks == [1, 1]:
        return get_item_2lists(x, *parts)
    if ranks in ([1], [1, None]):
        rows, columns = get_item_list(x, parts[0]), cast("tuple[slice, ...]", parts[1:])
        is_whole = all(n is None for s in columns for n in (s.start, s.stop, s.step))
        return rows if is_whole else rows[:, columns[0]]
    if ranks == [None, 1]:
        return x.T[parts[::-1]].T
    return get_item_2d(x, parts)


def sparse_grad(var: Tensor) -> Tensor:
    """Return `var`, some rows ``w[vector]`` of a dense matrix, with a sparse gradient for w."""
    node: Apply[Tensor] | None = getattr(var, "owner", None)
    if not (
        applies(node, AdvancedSubtensor)
        and node.op.idx_list == (ARRAY,)
        and [x.ndim for x in node.inputs] == [2, 1]
    ):
        raise TypeError(f"sparse_grad needs a matrix indexed by a vector of integers, got {var}")
    return RowsWithSparseGrad()(*node.inputs)
