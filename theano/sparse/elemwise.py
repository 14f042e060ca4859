"""Arithmetic, comparisons and sums of sparse matrices, item by item."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from scipy.sparse import SparseEfficiencyWarning

from theano.compile.copies import view_op
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.gradient.derivatives import grad
from theano.gradient.markers import disconnected
from theano.scalar import logic, spans
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.scalar.weak import as_truth, weak_of
from theano.sparse import values
from theano.sparse.op import Result, Signature, SparseOp, as_dense, as_operands, tensor_type
from theano.sparse.structure import (
    Structured,
    conjugated,
    csm_data,
    dense_from_sparse,
    densified,
    indicator,
    merged,
    positions,
    remove0,
    restricted,
    support,
    values_at,
    with_data,
)
from theano.sparse.type import (
    Operand,
    OperandLike,
    Sparse,
    SparseLike,
    SparseType,
    _is_sparse_variable,
    as_sparse_variable,
)
from theano.sparse.values import Matrix
from theano.tensor.axes import one_axis
from theano.tensor.math import sigmoid
from theano.tensor.numpy_calls import tensor_function
from theano.tensor.shape import FirstInputOnly, require, shape_i
from theano.tensor.subtensor import inc_subtensor
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Computes


class Neg(Computes, SparseOp):
    """-x."""

    merges, placement, span = False, "kept", staticmethod(spans.negative)

    def compute(self, x: Matrix) -> Matrix:
        return values.refilled(x, -x.data)

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [-output_grads[0]]


class Pairwise(Computes, SparseOp):
    """The base of ops on two sparse matrices of one shape. The result has the first's format."""

    placement, drops_zeros = "moved", True

    def signature(self, x: SparseLike, y: SparseLike) -> tuple[list[Sparse], SparseType]:
        x, y = as_sparse_variable(x), as_sparse_variable(y)
        dtype = upcast(x.dtype, y.dtype)
        return [x.astype(dtype), y.astype(dtype)], x.type.clone(dtype=dtype)

    def compute(self, x: Matrix, y: Matrix) -> Matrix:
        values.check_same_shape(x, y)
        return self.combine(x, y)

    def combine(self, x: Matrix, y: Matrix) -> Matrix:
        """Return the result for two matrices of one shape."""
        raise NotImplementedError


class AddSS(Pairwise):
    """x + y."""

    span = staticmethod(spans.total)

    def combine(self, x: Matrix, y: Matrix) -> Matrix:
        return values.refilled(x, x.data + y.data) if values.same_positions(x, y) else x + y

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return output_grads * 2


class AddSSData(Pairwise):
    """x + y, for matrices that store the same positions. The gradient is structured."""

    placement, drops_zeros, span = "kept", False, staticmethod(spans.total)

    def combine(self, x: Matrix, y: Matrix) -> Matrix:
        y = y.asformat(x.format)
        if not values.same_positions(x, y):
            raise ValueError("add_s_s_data needs two matrices that store the same positions")
        return values.refilled(x, x.data + y.data)

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [restricted(output_grads[0], support(x)) for x in inputs]


class MulSS(Pairwise):
    """x * y."""

    span, keeps_truth = staticmethod(spans.product), True

    def combine(self, x: Matrix, y: Matrix) -> Matrix:
        return x.multiply(y)

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [output_grads[0] * conjugated(other) for other in reversed(inputs)]


class CompareSS(Pairwise):
    """One where the `relation`, named as in the module ``operator``, holds."""

    __props__, gives_truth = ("relation",), True

    def __init__(self, relation: str) -> None:
        self.relation = relation

    def signature(self, x: SparseLike, y: SparseLike) -> tuple[list[Sparse], SparseType]:
        inputs, kind = super().signature(x, y)
        return inputs, kind.clone(dtype="uint8")

    def combine(self, x: Matrix, y: Matrix) -> Matrix:
        with warnings.catch_warnings():
            # Where zeros satisfy the relation, the result is full; that is what was asked for.
            warnings.simplefilter("ignore", SparseEfficiencyWarning)
            result: Matrix = getattr(operator, self.relation)(x, y)
        if self.relation in ("le", "ge"):
            # SciPy negates the opposite relation, which is wrong for NaN.
            result = result > (x != x) + (y != y)
        return result


class MulSD(Computes, SparseOp):
    """A sparse x times a dense y, which is broadcast to the shape of x."""

    placement, span, keeps_truth = "kept", staticmethod(spans.product), True

    def signature(self, x: SparseLike, y: TensorLike) -> Signature:
        x, y = as_sparse_variable(x), as_dense(y, "a factor of a sparse matrix", 0, 1, 2)
        dtype = upcast(x.dtype, y.dtype)
        y = as_tensor_variable(y.astype(dtype), ndim=2)
        return [x, y], x.type.clone(dtype=dtype)

    def perform(self, node: Apply[Operand], inputs: list[Any], output_storage: list[Cell]) -> None:
        x, y, pattern = values.merged(inputs[0]), inputs[1], node.inputs[1].type.broadcastable
        if y.shape != tuple(1 if flag else n for flag, n in zip(pattern, x.shape)):
            raise ValueError(f"Shape mismatch: the factors have shapes {x.shape} and {y.shape}")
        factors = y[0] if all(pattern) else np.broadcast_to(y, x.shape)[values.positions(x)]
        output_storage[0][0] = values.refilled(x, (x.data * factors).astype(y.dtype, copy=False))

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        x, y = map(conjugated, inputs)
        y, gz = as_tensor_variable(y), as_sparse_variable(output_grads[0])
        if not any(y.broadcastable):
            return [gz * y, densified(x * gz)]
        gy = sp_sum(x * gz, None if all(y.broadcastable) else y.broadcastable.index(True))
        return [gz * y, gy.dimshuffle(["x" if flag else 0 for flag in y.broadcastable])]


class MulSV(MulSD):
    """Each row of a sparse x times a dense vector."""

    def signature(self, x: SparseLike, y: TensorLike) -> Signature:
        return super().signature(x, y if getattr(y, "ndim", 1) == 2 else as_dense(y, "y", 1))


class StructuredAddSV(Computes, SparseOp):
    """x, with the item of the vector y for its column added to each stored entry."""

    span = staticmethod(spans.total)

    def signature(self, x: SparseLike, y: TensorLike) -> Signature:
        x, y = as_sparse_variable(x), as_dense(y, "what is added to each row", 1)
        return [x, y], x.type.clone(dtype=upcast(x.dtype, y.dtype))

    def compute(self, x: Matrix, y: np.ndarray) -> Matrix:
        if len(y) != x.shape[1]:
            raise ValueError(f"Shape mismatch: cannot add {len(y)} items to rows of {x.shape[1]}")
        return values.refilled(x, x.data + y[values.positions(x)[1]])

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        gx = restricted(output_grads[0], inputs[0])
        return [gx, sp_sum(gx, 0, sparse_grad=True)]


class SpSum(Computes, SparseOp[Tensor]):
    """The dense sum along `axis`, or of everything. `sparse_grad` makes the gradient structured."""

    __props__, merges = ("axis", "structured"), False

    def __init__(self, axis: int | None = None, sparse_grad: bool = True) -> None:
        self.axis, self.structured = None if axis is None else one_axis(axis, 2), bool(sparse_grad)

    def signature(self, x: SparseLike) -> Signature:
        x = as_sparse_variable(x)
        dtype = {"i": "int64", "u": "uint64"}.get(KIND[x.dtype], x.dtype)
        return [x], tensor_type(dtype, self.axis is not None)

    def compute(self, x: Matrix) -> Array | np.generic:
        if self.axis is None:
            total: np.generic = (values.merged(x) if x.dtype.kind in "iu" else x).data.sum()
            return total
        return np.asarray(values.merged(x).sum(self.axis)).ravel()

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[] if self.axis is None else [shapes[0][1 - self.axis]]]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        (x,), (gz,) = inputs, output_grads
        if not self.structured:
            return [Spread(self.axis)(gz, x)]
        pattern = merged(support(x))
        return [with_data(spread_over(gz, pattern, self.axis), pattern)]


class Spread(FirstInputOnly, SparseOp):
    """The regular gradient of a sum: g, repeated along `axis` to fill the shape of x."""

    __props__, merges = ("axis",), False
    placement, drops_zeros = "moved", True

    def __init__(self, axis: int | None) -> None:
        self.axis = axis

    def signature(self, g: Tensor, x: Sparse) -> Signature:
        return [g, x], x.type.clone(dtype=g.dtype)

    def compute(self, g: np.ndarray, x: Matrix) -> Array:
        return np.broadcast_to(g[:, None] if self.axis == 1 else g, x.shape)

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[1:]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [sp_sum(output_grads[0], self.axis), *disconnected(1)]


class OfEntries(Op[Operand, Result]):
    """Its first input, which was computed from the stored entries of the second, and arguments.

    It adds the gradient for the items of the support that are not stored. Each counts as a zero
    that went through the structured function `name`, or, without a name, that was added.
    """

    __props__ = ("name",)
    view_map = {0: [0]}
    placement, drops_zeros = "kept", False

    def __init__(self, name: str | None = None) -> None:
        self.name = name

    def make_node(self, *inputs: Operand) -> Apply[Operand]:
        return Apply(self, inputs, [inputs[0].type.make_variable()])

    def perform(
        self, node: Apply[Operand], inputs: list[object], output_storage: list[Cell]
    ) -> None:
        output_storage[0][0] = inputs[0]

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[:1]

    def connection_pattern(self, node: Apply[Operand]) -> list[list[bool]]:
        """The arguments have their gradient through the first input."""
        return [[k < 2] for k in range(len(node.inputs))]

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        (_, x, *arguments), (gz,) = inputs, output_grads
        whole = support(x)
        if whole is x or any(argument.ndim for argument in arguments):
            return [gz, *disconnected(1 + len(arguments))]
        holes = merged(remove0(sub(indicator(whole), indicator(x))))
        slopes = values_at(gz, holes)
        if self.name:
            zeros = cast("Tensor", view_op(values_at(x, holes)))
            y = _on_data(self.name)(zeros, *arguments)
            # Where the function does not keep a zero, it jumps, and has no slope to pass on.
            known = {logic.switch(logic.eq(y, 0), y, 0): slopes}
            slopes = grad(None, zeros, arguments, "ignore", known_grads=known)
        return [gz, with_data(slopes, holes), *disconnected(len(arguments))]


def spread_over(g: Operand, x: Operand, axis: int | None) -> Tensor:
    """Return, for each stored entry of `x`, its item of `g`, which lacks the `axis` of `x`."""
    g = as_tensor_variable(g)
    return csm_data(x).fill(g) if axis is None else g[positions(x)[1 - axis]]


neg, add_s_s, add_s_s_data, mul_s_s = Neg(), AddSS(), AddSSData(), MulSS()
mul_s_d, mul_s_v, structured_add_s_v = MulSD(), MulSV(), StructuredAddSV()


def sp_sum(x: SparseLike, axis: int | None = None, sparse_grad: bool = False) -> Tensor:
    """Return the dense sum along `axis`. `sparse_grad` makes the gradient structured."""
    return SpSum(axis, sparse_grad)(x)


def add_s_d(x: SparseLike, y: TensorLike) -> Tensor:
    """Return the dense sum of a sparse `x` and a dense `y`. The gradient for `x` is structured."""
    x, y = merged(x), as_dense(y, "what is added to a sparse matrix", 0, 1, 2)
    if y.broadcastable != (False, False) or weak_of(x) or weak_of(y):
        return dense_from_sparse(x) + y
    fits = [logic.eq(shape_i(x, axis), shape_i(y, axis)) for axis in range(2)]
    data = require(csm_data(x), ValueError, "Shape mismatch: the terms differ in shape", *fits)
    total = inc_subtensor(y.astype(upcast(x.dtype, y.dtype))[tuple(positions(x))], data)
    return OfEntries[Tensor]()(total, x)


def _commutative(
    x: OperandLike,
    y: OperandLike,
    name: str,
    both: Callable[..., Sparse],
    one: Callable[..., Result],
) -> Sparse | Result:
    x, y = as_operands(x, y, name)
    if not _is_sparse_variable(x):
        return one(y, x)
    return both(x, y) if _is_sparse_variable(y) else one(x, y)


def add(x: OperandLike, y: OperandLike) -> Operand:
    """Return x + y, which is dense if either is."""
    return _commutative(x, y, "add", add_s_s, add_s_d)


def sub(x: OperandLike, y: OperandLike) -> Operand:
    """Return x - y, which is dense if either is."""
    x, y = as_operands(x, y, "sub")
    is_weak = weak_of(y) and y.dtype != "bool"  # then its negative gets the room that it needs
    return add(x, -(y if is_weak else y.astype(upcast(x.dtype, y.dtype))))


def mul(x: OperandLike, y: OperandLike) -> Sparse:
    """Return x * y, item by item, as a sparse matrix. A dense factor is broadcast."""
    return _commutative(x, y, "mul", mul_s_s, mul_s_d)


def _scaled(x: SparseLike, s: TensorLike, axis: int) -> Sparse:
    x, s = as_sparse_variable(x), as_dense(s, "the scales", 1)
    message = f"Shape mismatch: there must be one scale for each {('row', 'column')[axis]}"
    s = require(s, ValueError, message, logic.eq(shape_i(s, 0), shape_i(x, axis)))
    return Structured()(mul_s_d(x, s if axis else s.dimshuffle(0, "x")))


def row_scale(x: SparseLike, s: TensorLike) -> Sparse:
    """Multiply each row of `x` by its item of the vector `s`. The gradient is structured."""
    return _scaled(x, s, 0)


def col_scale(x: SparseLike, s: TensorLike) -> Sparse:
    """Multiply each column of `x` by its item of the vector `s`. The gradient is structured."""
    return _scaled(x, s, 1)


def _comparison(name: str, relation: str) -> Callable[[OperandLike, OperandLike], Operand]:
    def compare(x: OperandLike, y: OperandLike) -> Operand:
        operands = as_operands(x, y, name)
        if all(map(_is_sparse_variable, operands)):
            return CompareSS(relation)(*operands)
        dense = [dense_from_sparse(v) if _is_sparse_variable(v) else v for v in operands]
        return as_truth(tensor_function(name)(*dense).astype("uint8"))

    compare.__name__ = compare.__qualname__ = name
    compare.__doc__ = f"Return ``tensor.{name}(x, y)`` as uint8, which is dense if either is."
    return compare


eq, neq = _comparison("eq", "eq"), _comparison("neq", "ne")
lt, le, gt, ge = (_comparison(name, name) for name in ("lt", "le", "gt", "ge"))


def _on_data(name: str) -> Callable[..., Tensor]:
    if name == "rint":
        return lambda data: data.round("half_to_even")
    name = name.removeprefix("structured_")
    return sigmoid if name == "sigmoid" else tensor_function(name)


def _structured(name: str) -> Callable[..., Sparse]:
    def apply(x: SparseLike, *arguments: TensorLike) -> Sparse:
        x = merged(x)
        result = with_data(_on_data(name)(csm_data(x), *arguments), x)
        return OfEntries(name)(result, x, *map(as_tensor_variable, arguments))

    apply.__name__ = apply.__qualname__ = name
    apply.__doc__ = (
        f"Apply `{name.removeprefix('structured_')}` to the stored entries of `x` alone. "
        "The gradient is structured."
    )
    return apply


sin, tan, sinh, tanh = map(_structured, ("sin", "tan", "sinh", "tanh"))
arcsin, arctan, arcsinh, arctanh = map(_structured, ("arcsin", "arctan", "arcsinh", "arctanh"))
ceil, floor, trunc, sgn, conj = map(_structured, ("ceil", "floor", "trunc", "sgn", "conj"))
rad2deg, deg2rad, log1p, expm1 = map(_structured, ("rad2deg", "deg2rad", "log1p", "expm1"))
sqr, sqrt = map(_structured, ("sqr", "sqrt"))
structured_exp, structured_log = map(_structured, ("structured_exp", "structured_log"))
structured_add, structured_pow = map(_structured, ("structured_add", "structured_pow"))
structured_minimum = _structured("structured_minimum")
structured_maximum = _structured("structured_maximum")
structured_sigmoid, rint = map(_structured, ("structured_sigmoid", "rint"))
