"""Taking sparse matrices apart, putting them together, and changing how they are stored.

A *structured* gradient has entries only on the `support` of its matrix, and a *regular* one
anywhere. The graph of a gradient is always regular in the gradients of the outputs, which `Rop`
relies on.
"""

from __future__ import annotations

import typing
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from theano.gof.graph import Apply, Constant, Variable, postorder
from theano.gof.hints import Array, DTypeLike
from theano.gof.texts import describe
from theano.gof.trace import is_recording
from theano.gradient.backward import is_discrete
from theano.gradient.markers import disconnected
from theano.scalar import logic
from theano.scalar.dtypes import KIND, dtype_name
from theano.scalar.operators import TensorLike
from theano.scalar.weak import weak_of
from theano.sparse import values
from theano.sparse.op import SameItems, Signature, SparseOp, as_dense, tensor_type
from theano.sparse.type import (
    Operand,
    OperandLike,
    Sparse,
    SparseLike,
    SparseType,
    _is_sparse_variable,
    as_sparse_or_tensor_variable,
    as_sparse_variable,
)
from theano.sparse.values import Matrix, Value, issparse
from theano.tensor.creation import ones
from theano.tensor.rewrites.shapes import ShapeError
from theano.tensor.shape import FirstInputOnly, as_integer, shape_vector
from theano.tensor.var import Dims, Lengths, Tensor
from theano.tensor.widening import Moves

OperandT = TypeVar("OperandT", Sparse, Tensor, Operand)


class Entries(SparseOp[Tensor]):
    """The base of ops that give a vector with an item for each stored entry."""

    merges = False

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        raise ShapeError("the shape of a matrix does not tell how many entries it stores")


class Data(Entries):
    """The stored values."""

    view_map = {0: [0]}

    def signature(self, x: SparseLike) -> Signature:
        x = as_sparse_variable(x)
        return [x], tensor_type(x.dtype, 1)

    def compute(self, x: Matrix) -> Array | tuple[object, ...]:
        return x.data

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [with_data(output_grads[0], inputs[0])]


class CSMProperties(Data):
    """The data, indices, indptr and shape of a matrix. All but the first are int32."""

    view_map = {0: [0], 1: [0], 2: [0]}

    def __init__(self, kmap: None = None) -> None:
        _refuse(kmap)

    def signature(self, csm: SparseLike) -> Signature:
        x = as_sparse_variable(csm)
        integers = tensor_type("int32", 1)
        return [x], tensor_type(x.dtype, 1), integers, integers, integers

    def compute(self, x: Matrix) -> tuple[Array, Array, Array, tuple[int, int]]:
        if max(len(x.data), *x.shape) > values.LARGEST_INT32:
            raise OverflowError(
                f"the indices of a matrix of shape {x.shape} with {x.nnz} entries do not fit int32"
            )
        return x.data, x.indices, x.indptr, x.shape

    def connection_pattern(self, node: Apply[Operand]) -> list[list[bool]]:
        """Only the data has a gradient."""
        return [[True, False, False, False]]


def _refuse(kmap: object) -> None:
    if kmap is not None:
        raise NotImplementedError("kmap is not supported; index the data instead: data[kmap]")


class Positions(Entries):
    """The row and the column of each stored entry."""

    def signature(self, x: SparseLike) -> Signature:
        return [as_sparse_variable(x)], *[tensor_type("int64", 1)] * 2

    def compute(self, x: Matrix) -> tuple[Array, Array]:
        return values.positions(x)

    def connection_pattern(self, node: Apply[Operand]) -> list[list[bool]]:
        """The values do not matter."""
        return [[False, False]]


class ValuesAt(FirstInputOnly, Entries):
    """The items of a sparse or dense x at the positions that `pattern` stores."""

    def signature(self, x: OperandLike, pattern: SparseLike) -> Signature:
        x = as_sparse_or_tensor_variable(x)
        return [x, as_sparse_variable(pattern)], tensor_type(x.dtype, 1)

    def compute(self, x: Value, pattern: Matrix) -> Array:
        values.check_same_shape(x, pattern)
        if issparse(x):
            x = values.merged(x)
            if values.same_positions(x, pattern):
                return x.data.copy()
        return values.entries(x, *values.positions(pattern))

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        x, pattern = inputs
        gx = with_data(output_grads[0], pattern)
        return [gx if _is_sparse_variable(x) else densified(gx), *disconnected(1)]


class WithData(FirstInputOnly, SparseOp):
    """The matrix that holds `data` at the positions that `pattern` stores."""

    merges, view_map = False, {0: [0]}

    def signature(self, data: TensorLike, pattern: SparseLike) -> Signature:
        data, pattern = as_dense(data, "the data", 1), as_sparse_variable(pattern)
        return [data, pattern], pattern.type.clone(dtype=data.dtype)

    def compute(self, data: np.ndarray, pattern: Matrix) -> Matrix:
        if len(data) != len(pattern.data):
            raise ValueError(f"got {len(data)} values for {len(pattern.data)} stored entries")
        return values.refilled(pattern, data)

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[1:]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [values_at(output_grads[0], inputs[1]), *disconnected(1)]


class CSM(FirstInputOnly, SparseOp):
    """The matrix of `format` that has the given data, indices, indptr and shape."""

    __props__ = ("format",)

    def __init__(self, format: str, kmap: None = None) -> None:
        _refuse(kmap)
        self.format = SparseType(format, "float64").format

    def signature(
        self, data: TensorLike, indices: TensorLike, indptr: TensorLike, shape: TensorLike
    ) -> Signature:
        data = as_dense(data, "the data", 1)
        structure = as_integer(indices, "indices", 1), as_integer(indptr, "indptr", 1)
        return [data, *structure, shape_vector(shape)], SparseType(self.format, data.dtype)

    def compute(self, data: Array, indices: Array, indptr: Array, shape: Array) -> Matrix:
        values.check_structure(self.format, data, indices, indptr, shape)
        if indptr[-1] != len(data):
            raise ValueError(f"indptr ends at {indptr[-1]}, but there are {len(data)} values")
        return values.assembled(self.format, data.copy(), indices.copy(), indptr.copy(), shape)

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [typing.cast("Lengths", node.inputs[3])]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [values_at(output_grads[0], self(*inputs)), *disconnected(3)]


class DenseFromSparse(Moves, SparseOp[Tensor]):
    """The matrix as an array. The gradient is `structured`, or else regular."""

    __props__, merges = ("structured",), False

    def __init__(self, structured: bool = True) -> None:
        self.structured = bool(structured)

    def signature(self, x: SparseLike) -> Signature:
        x = as_sparse_variable(x)
        return [x], tensor_type(x.dtype, 2)

    def compute(self, x: Matrix) -> Matrix:
        return x

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        (x,), (gz,) = inputs, output_grads
        return [
            restricted(gz, support(x))
            if self.structured
            else sparsified(gz, as_sparse_variable(x).format)
        ]


class SparseFromDense(Moves, SparseOp):
    """The items of an array that are not zero."""

    __props__ = ("format",)
    placement, drops_zeros = "moved", True

    def __init__(self, format: str) -> None:
        self.format = SparseType(format, "float64").format

    def signature(self, x: TensorLike) -> Signature:
        x = as_dense(x, "an array that is made sparse", 0, 1, 2)
        x = x.astype("uint8") if x.dtype == "bool" else x
        x = x if x.ndim == 2 else x.dimshuffle(["x", "x", *range(x.ndim)][-2:])
        return [x], SparseType(self.format, x.dtype)

    def compute(self, x: np.ndarray) -> Array:
        return x

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [densified(output_grads[0])]


class Cast(SameItems):
    """The matrix with the dtype `out_type`."""

    __props__, view_map = ("out_type",), {0: [0]}

    def __init__(self, out_type: DTypeLike) -> None:
        self.out_type = dtype_name(out_type)

    def operands(self, inputs: Sequence[object]) -> None:
        """The dtype is a choice, so the result is never weak."""

    def item_sources(self, node: Apply[Operand]) -> list[tuple[Operand, Operand]]:
        return []

    def signature(self, x: SparseLike) -> Signature:
        x = as_sparse_variable(x)
        return [x], x.type.clone(dtype=self.out_type)


class Reformat(SameItems):
    """The matrix in the other format."""

    merges = False

    def signature(self, x: SparseLike) -> Signature:
        x = as_sparse_variable(x)
        return [x], x.type.clone(values.TRANSPOSED[x.format])


class Blocks(SameItems):
    """A BSR matrix as CSR, or any other as BSR."""

    merges = False

    def node_for(self, *inputs: object, **kwargs: object) -> Apply[Operand]:
        return self.make_node(*inputs)  # the rules for dtypes would ask for a CSR operand

    def signature(self, x: Sparse) -> Signature:
        return [x], x.type.clone("csr" if x.format == "bsr" else "bsr")


class Merged(SameItems):
    """The matrix with sorted indices, and with one entry for each position that it stores."""

    view_map = {0: [0]}


class Structured(SameItems):
    """The matrix itself, with a structured gradient."""

    merges, view_map = False, {0: [0]}

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [restricted(output_grads[0], support(inputs[0]))]


class Conjugate(SparseOp):
    """The complex conjugate, with a regular gradient."""

    merges, placement = False, "kept"

    def compute(self, x: Matrix) -> Matrix:
        return values.refilled(x, x.data.conj())

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [self(output_grads[0])]


class Tidying(SameItems):
    """The base of ops that tidy a copy of a matrix. `inplace` only permits, and is not needed."""

    merges = False

    def __init__(self, inplace: bool = False) -> None:
        pass


class EnsureSortedIndices(Tidying):
    """The matrix with the indices of each row or column in order."""

    def compute(self, x: Matrix) -> Matrix:
        return x.sorted_indices()


class Remove0(Tidying):
    """The matrix without the zeros that it stores."""

    drops_zeros = True

    def compute(self, x: Matrix) -> Matrix:
        x = x.copy()
        x.eliminate_zeros()
        return x


class Transpose(Moves, SparseOp):
    """The transpose, which has the same arrays and the other format."""

    merges, view_map = False, {0: [0]}
    placement = "moved"

    def signature(self, x: SparseLike) -> Signature:
        x = as_sparse_variable(x)
        return [x], x.type.clone(values.TRANSPOSED[x.format])

    def compute(self, x: Matrix) -> Matrix:
        return x.transpose()

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[0][::-1]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [self(output_grads[0])]


class ZerosLike(SparseOp):
    """A matrix of the same type and shape, without entries."""

    merges = False

    def compute(self, x: Matrix) -> Matrix:
        return values.CLASSES[x.format](x.shape, dtype=x.dtype)

    def connection_pattern(self, node: Apply[Operand]) -> list[list[bool]]:
        """The values do not matter."""
        return [[False]]


CSC, CSR, csm_properties, transpose = CSM("csc"), CSM("csr"), CSMProperties(), Transpose()
positions, values_at, with_data, merged = Positions(), ValuesAt(), WithData(), Merged()
dense_from_sparse, densified = DenseFromSparse(), DenseFromSparse(structured=False)
csc_from_dense, csr_from_dense = SparseFromDense("csc"), SparseFromDense("csr")
ensure_sorted_indices, remove0 = EnsureSortedIndices(), Remove0()
bcast, wcast, icast, lcast = map(Cast, ("int8", "int16", "int32", "int64"))
fcast, dcast, ccast, zcast = map(Cast, ("float32", "float64", "complex64", "complex128"))
for _cast in (bcast, wcast, icast, lcast, fcast, dcast, ccast, zcast):
    describe(_cast, f"The sparse matrix x, converted to {_cast.out_type}.")
for _format, _build, _convert in (("CSC", CSC, csc_from_dense), ("CSR", CSR, csr_from_dense)):
    describe(_build, f"The {_format} matrix that has the given data, indices, indptr and shape.")
    describe(_convert, f"The items of a dense matrix that are not zero, as a {_format} matrix.")


def csm_data(csm: SparseLike) -> Tensor:
    """Return the stored values."""
    return Data()(csm)


def csm_indices(csm: SparseLike) -> Tensor:
    """Return the column (CSR) or the row (CSC) of each stored value."""
    return csm_properties(csm)[1]


def csm_indptr(csm: SparseLike) -> Tensor:
    """Return where each row (CSR) or column (CSC) starts among the stored values."""
    return csm_properties(csm)[2]


def csm_shape(csm: SparseLike) -> Tensor:
    """Return the shape, as int32."""
    return csm_properties(csm)[3]


def cast(variable: SparseLike, dtype: DTypeLike) -> Sparse:
    """Return a sparse matrix with another dtype."""
    x = as_sparse_variable(variable)
    return (
        x
        if x.dtype == dtype_name(dtype) and not (is_recording() and weak_of(x))
        else Cast(dtype)(x)
    )


def reformatted(x: Sparse, format: str) -> Sparse:
    """Return a sparse matrix in `format`."""
    if x.format != format and "bsr" in (x.format, format):
        x = Blocks()(x)
    return x if x.format == format else Reformat()(x)


def sparsified(x: TensorLike, format: str) -> Sparse:
    """Return a dense matrix as a sparse one."""
    return SparseFromDense(format)(x)


def clean(x: SparseLike) -> Sparse:
    """Return `x` with sorted indices, and with neither duplicates nor stored zeros."""
    return remove0(merged(x))


def restricted(x: OperandLike, pattern: SparseLike) -> Sparse:
    """Return the sparse matrix of the items of `x` at the positions that `pattern` stores."""
    pattern = merged(pattern)
    return with_data(values_at(x, pattern), pattern)


def conjugated(x: OperandT) -> OperandT:
    """Return the complex conjugate of a sparse or dense `x`, which is `x` itself if it is real."""
    if KIND[x.dtype] != "c":
        return x
    return Conjugate()(x) if _is_sparse_variable(x) else x.conj()


def _may_vary(var: Variable) -> bool:
    return hasattr(var.type, "dtype") and not (is_discrete(var) or isinstance(var, Constant))


def indicator(var: Operand) -> Operand:
    """Return ones where `var` has entries or, if it is dense, wherever it can differ from zero."""
    if _is_sparse_variable(var):
        return sp_ones_like(var, "float32")
    return var.ones_like("float32") if _may_vary(var) else logic.neq(var, 0).astype("float32")


def _everywhere(x: Sparse) -> Sparse:
    return sparsified(ones(x.shape, "float32"), x.format)


def _covering(out: Sparse, node: Apply[Operand], supports: dict[Operand, Sparse]) -> Sparse:
    op, inputs = node.op, node.inputs
    matrices = list(filter(_is_sparse_variable, inputs))
    is_exact = all(supports[x] is x for x in matrices)
    if not (hasattr(op, "placement") and hasattr(op, "drops_zeros")):
        # Nothing is known of this op, so any value that it reads may decide what it stores.
        if is_exact and not any(_may_vary(x) for x in inputs if x not in supports):
            return out
        return _everywhere(out)
    if op.placement == "fixed" or (is_exact and not op.drops_zeros):
        return out
    if op.placement == "kept":
        return supports[matrices[-1]]
    # Ones cannot cancel. The other inputs of an op that drops nothing are indices.
    marks = [
        indicator(supports.get(x, x)) if x in supports or op.drops_zeros else x for x in inputs
    ]
    return typing.cast("Sparse", op(*marks))


def support(x: Operand) -> Sparse:
    """Return a matrix with an entry wherever `x` has one, or would if values were different.

    For an input that is `x` itself. A computed matrix also lacks the items that happen to be zero,
    as where terms cancel, and the gradient for what it is computed from passes through those too.
    """

    def matrices(var: Sparse) -> list[Sparse]:
        inputs = var.owner.inputs if var.owner and not is_discrete(var) else []
        return list(filter(_is_sparse_variable, inputs))

    supports: dict[Operand, Sparse] = {}
    for var in postorder([typing.cast("Sparse", x)], matrices):
        if getattr(var.tag, "lacks_entries", False):
            supports[var] = _everywhere(var)
        elif var.owner and not is_discrete(var):
            supports[var] = _covering(var, var.owner, supports)
        else:
            supports[var] = var
    return supports[x]


def sp_ones_like(x: SparseLike, dtype: DTypeLike | None = None) -> Sparse:
    """Return a matrix with a one at each position that `x` stores."""
    x = merged(x)
    return with_data(csm_data(x).ones_like(dtype), x)


def sp_zeros_like(x: SparseLike) -> Sparse:
    """Return a matrix of the type and shape of `x`, without entries."""
    return ZerosLike()(x)
