"""Matrix products with a sparse operand or a sparse result. `rewrites` moves them to C."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gradient.markers import disconnected
from theano.scalar.dtypes import upcast
from theano.scalar.operators import TensorLike
from theano.sparse import values
from theano.sparse.op import Result, Signature, SparseOp, as_dense, as_operands, tensor_type
from theano.sparse.structure import (
    Entries,
    conjugated,
    csm_data,
    densified,
    merged,
    restricted,
    support,
    values_at,
    with_data,
)
from theano.sparse.type import (
    Dense,
    Operand,
    OperandLike,
    Sparse,
    SparseLike,
    SparseType,
    _is_sparse_variable,
    as_sparse_variable,
)
from theano.sparse.values import Matrix, SciPyMatrix, Value, issparse
from theano.tensor import products as dense
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Computes

# The most items that `row_products` gathers at a time.
_CHUNK = 1 << 18


def multiplied(x: Value, y: Value) -> Value:
    """Return the product of two values, sparse or dense."""
    if x.shape[-1] != y.shape[0]:
        raise ValueError(f"Shape mismatch: shapes {x.shape} and {y.shape} are not aligned")
    return x @ y


class SparseProduct(Computes, SparseOp[Result]):
    """The base of the products of two matrices, at least one of them sparse."""

    merges, placement, drops_zeros = False, "moved", True

    def gives_sparse(self, x: Operand, y: Operand) -> bool:
        """Tell whether the product of these is sparse."""
        return False

    def signature(
        self, x: OperandLike, y: OperandLike
    ) -> tuple[list[Operand], SparseType | TensorType]:
        x, y = as_operands(x, y, self)
        if (x.ndim, y.ndim) != (2, 2):
            raise TypeError(f"{self} needs two matrices, got a {x.type} and a {y.type}")
        dtype = upcast(x.dtype, y.dtype)
        inputs = [x.astype(dtype), y.astype(dtype)]
        if self.gives_sparse(x, y):
            return inputs, SparseType(next(filter(_is_sparse_variable, inputs)).format, dtype)
        return inputs, TensorType(dtype, [x.type.broadcastable[0], y.type.broadcastable[1]])

    def compute(self, x: Value, y: Value) -> Value:
        return multiplied(x, y)

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[0][0], shapes[1][1]]]


def _dense_dot(x: Operand, y: Operand) -> Tensor:
    return (dot if _is_sparse_variable(x) or _is_sparse_variable(y) else dense.dot)(x, y)


class Dot(SparseProduct[Tensor]):
    """The dense product. The gradients are regular, and dense."""

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        (x, y), (gz,) = map(conjugated, inputs), output_grads
        return [_dense_dot(gz, y.T), _dense_dot(x.T, gz)]

    def R_op(
        self, inputs: list[Operand], eval_points: list[Operand | None]
    ) -> Sequence[Variable | None]:
        # Transposing the gradient would go through a dense matrix of the sparse one's shape.
        (x, y), (dx, dy) = inputs, eval_points
        terms = [_dense_dot(a, b) for a, b in ((dx, y), (x, dy)) if a is not None and b is not None]
        return [sum(terms[1:], terms[0])]


class StructuredDot(SparseProduct[Operand]):
    """A sparse x times y, sparse if y is. The gradient for x is structured."""

    def signature(
        self, a: OperandLike, b: OperandLike
    ) -> tuple[list[Operand], SparseType | TensorType]:
        return super().signature(as_sparse_variable(a), b)

    def gives_sparse(self, x: Operand, y: Operand) -> bool:
        return _is_sparse_variable(y)

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        (x, y), (gz,) = map(conjugated, inputs), output_grads
        pattern = merged(support(inputs[0]))
        if _is_sparse_variable(y):
            return [restricted(true_dot(gz, y.T), pattern), true_dot(x.T, gz)]
        return [with_data(RowProducts()(gz, y, pattern), pattern), self(x.T, gz)]


class TrueDot(SparseProduct):
    """The sparse product. The gradients are regular; see `true_dot`."""

    __props__ = ("grad_preserves_dense",)

    def __init__(self, grad_preserves_dense: bool = True) -> None:
        self.grad_preserves_dense = bool(grad_preserves_dense)

    def gives_sparse(self, x: Operand, y: Operand) -> bool:
        return True

    def compute(self, x: Value, y: Value) -> Value:
        format = next(filter(issparse, (x, y))).format
        return multiplied(
            *(values.CLASSES[format](v) if type(v) is np.ndarray else v for v in (x, y))
        )

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        (x, y), (gz,) = map(conjugated, inputs), output_grads
        return [
            densified(g) if self.grad_preserves_dense and not _is_sparse_variable(var) else g
            for var, g in zip(inputs, [true_dot(gz, y.T), true_dot(x.T, gz)])
        ]


def check_row_shapes(x: np.ndarray, y: np.ndarray, shape: tuple[int, ...]) -> None:
    """Raise ValueError unless ``dot(x, y.T)`` exists and has `shape`."""
    if x.shape[1] != y.shape[1] or (len(x), len(y)) != shape:
        raise ValueError(
            f"Shape mismatch: the rows of arrays of shapes {x.shape} and {y.shape} cannot be "
            f"multiplied at the positions of a matrix of shape {shape}"
        )


def row_products(x: np.ndarray, y: np.ndarray, pattern: Matrix) -> np.ndarray:
    """Return the items of ``dot(x, y.T)`` at the positions that `pattern` stores."""
    check_row_shapes(x, y, pattern.shape)
    (rows, columns), step = values.positions(pattern), _CHUNK // (x.shape[1] + 1) + 1
    result = np.empty(len(rows), np.result_type(x, y))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        result[part] = np.einsum("ij,ij->i", x[rows[part]], y[columns[part]])
    return result


def _sampling_inputs(
    x: TensorLike, y: TensorLike, pattern: SparseLike
) -> tuple[Tensor, Tensor, Sparse]:
    x, y = (as_dense(v, "a factor of a sampled product", 2) for v in (x, y))
    dtype = upcast(x.dtype, y.dtype)
    return x.astype(dtype), y.astype(dtype), as_sparse_variable(pattern)


class RowProducts(Computes, Entries):
    """The items of dot(x, y.T) at the positions that `pattern` stores, as a vector."""

    operand_range = slice(2)

    def signature(self, x: TensorLike, y: TensorLike, pattern: SparseLike) -> Signature:
        inputs = _sampling_inputs(x, y, pattern)
        return inputs, tensor_type(inputs[0].dtype, 1)

    def compute(self, x: np.ndarray, y: np.ndarray, pattern: Matrix) -> Array:
        return row_products(x, y, pattern)

    def connection_pattern(self, node: Apply[Operand]) -> list[list[bool]]:
        """The values of the pattern do not matter."""
        return [[True], [True], [False]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        x, y = map(conjugated, inputs[:2])
        gz = with_data(output_grads[0], inputs[2])
        return [structured_dot(gz, y), structured_dot(gz.T, x), *disconnected(1)]


class SamplingDot(Computes, SparseOp):
    """p * dot(x, y.T), computed only where the sparse p has entries. Its gradient is structured."""

    placement = "kept"

    def signature(self, x: TensorLike, y: TensorLike, p: SparseLike) -> Signature:
        x, y, p = _sampling_inputs(x, y, p)
        return [x, y, p], p.type.clone(dtype=upcast(x.dtype, p.dtype))

    def compute(self, x: np.ndarray, y: np.ndarray, p: Matrix) -> Matrix:
        return values.refilled(p, p.data * row_products(x, y, p))

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[2:]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        (x, y, p), whole = inputs, support(inputs[2])
        pattern = merged(whole)
        gz = values_at(output_grads[0], pattern)
        gp = with_data(gz * conjugated(RowProducts()(x, y, pattern)), pattern)
        if whole is p:
            gx, gy, _ = RowProducts().grad([x, y, pattern], [gz * conjugated(csm_data(pattern))])
            return [gx, gy, gp]
        # The support may be far larger than p.
        weights = output_grads[0] * conjugated(p)
        return [dot(weights, conjugated(y)), dot(weights.T, conjugated(x)), gp]


class Usmm(SparseOp[Tensor]):
    """alpha * dot(x, y) + z, for a scalar alpha and a dense z, where x or y is sparse."""

    merges = False

    def signature(
        self, alpha: TensorLike, x: OperandLike, y: OperandLike, z: TensorLike
    ) -> Signature:
        alpha, z = as_tensor_variable(alpha), as_tensor_variable(as_dense(z, "z", 0, 1, 2), ndim=2)
        if not all(alpha.broadcastable):
            raise TypeError(f"alpha must be a scalar, but {alpha} is a {alpha.type}")
        (x, y), product = Dot().signature(x, y)
        dtype = upcast(alpha.dtype, product.dtype, z.dtype)
        inputs = [v.astype(dtype) for v in (alpha.dimshuffle(()) if alpha.ndim else alpha, x, y, z)]
        return inputs, TensorType(dtype, map(all, zip(product.broadcastable, z.broadcastable)))

    def perform(self, node: Apply[Operand], inputs: list[Any], output_storage: list[Cell]) -> None:
        alpha, x, y, z = inputs
        product = multiplied(x, y)
        product = product if isinstance(product, np.ndarray) else product.toarray()
        flags = [node.inputs[k].type.broadcastable[k - 1] for k in (1, 2)]
        for n, m, *stretches in zip(
            product.shape, z.shape, flags, node.inputs[3].type.broadcastable
        ):
            if n != m and not any(stretches):
                raise ValueError(
                    f"Shape mismatch: a product of shape {product.shape} is added to an array of "
                    f"shape {z.shape}"
                )
        output_storage[0][0] = alpha * product + z

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        flags = node.inputs[3].type.broadcastable
        return [[shapes[k + 1 if flag else 3][k] for k, flag in enumerate(flags)]]


sampling_dot, usmm = SamplingDot(), Usmm()


def _on_vectors_too(multiply: Callable[..., Result], x: Operand, y: Operand) -> Result | Tensor:
    if not _is_sparse_variable(x) and x.ndim == 1:
        return as_tensor_variable(multiply(x.dimshuffle("x", 0), y)).dimshuffle(1)
    if not _is_sparse_variable(y) and y.ndim == 1:
        return as_tensor_variable(multiply(x, y.dimshuffle(0, "x"))).dimshuffle(0)
    return multiply(x, y)


def dot(x: OperandLike, y: OperandLike) -> Tensor:
    """Return the dense product of a sparse matrix and a matrix or vector, in either order.

    The gradients are regular, so that for the sparse matrix is a dense one of its shape.
    """
    return _on_vectors_too(Dot(), *as_operands(x, y, "dot"))


@overload
def structured_dot(x: Sparse | SciPyMatrix, y: Sparse | SciPyMatrix) -> Sparse: ...
@overload
def structured_dot(x: OperandLike, y: Dense) -> Tensor: ...
@overload
def structured_dot(x: Dense, y: OperandLike) -> Tensor: ...
@overload
def structured_dot(x: object, y: object) -> Any: ...
def structured_dot(x: object, y: object) -> Operand:
    """Return `dot` with a structured gradient. The product of two sparse matrices is sparse."""
    x, y = as_operands(x, y, "structured_dot")
    if _is_sparse_variable(x):
        return _on_vectors_too(StructuredDot(), x, y)
    return structured_dot(y.T, x.T).T


def true_dot(x: OperandLike, y: OperandLike, grad_preserves_dense: bool = True) -> Sparse:
    """Return the product as a sparse matrix, with regular gradients.

    That for a dense operand is dense if `grad_preserves_dense`, and otherwise sparse.
    """
    return TrueDot(grad_preserves_dense)(x, y)
