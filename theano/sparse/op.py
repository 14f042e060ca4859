"""The base of sparse ops, which compute through SciPy, and checks of their arguments."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Cell, TypeVar
from theano.gof.op import Op
from theano.sparse import values
from theano.sparse.type import (
    Operand,
    Sparse,
    SparseLike,
    SparseType,
    _is_sparse_variable,
    as_sparse_or_tensor_variable,
    as_sparse_variable,
    sparse_function,
)
from theano.sparse.values import Matrix, issparse
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Moves

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: The class of what calling a sparse op returns.
Result = TypeVar("Result", bound=Operand, default=Sparse, covariant=True)
#: The inputs of a node, and then the type of each output.
Signature: TypeAlias = "tuple[Sequence[Variable], Unpack[tuple[SparseType | TensorType, ...]]]"


def _of_one_matrix(op: SparseOp, *inputs: SparseLike) -> Signature:
    (x,) = map(as_sparse_variable, inputs)
    return [x], x.type


class SparseOp(Op[Operand, Result]):
    """An op that supplies `signature` and `compute`. By default it keeps its input's type.

    The gradient of a sparse variable may be dense, but `grad` is always given a sparse one.
    """

    __props__: tuple[str, ...] = ()
    #: Whether `compute` needs sorted indices without duplicates. Many of SciPy's methods would
    #: otherwise arrange that in place, in the user's matrix.
    merges = True
    #: Where a sparse result has entries: at positions that are "fixed", at those "kept" from the
    #: last sparse input, or at those to which the op has "moved" the entries of its inputs.
    placement = "fixed"
    #: Whether it then leaves out the items that are zero.
    drops_zeros = False
    as_operand = staticmethod(as_sparse_or_tensor_variable)
    #: Given the inputs, returns the list of them as variables, and then the type of each output.
    signature: Callable[..., Signature] = _of_one_matrix
    #: Given values, returns that of the output, in any format and dtype, or a tuple of several.
    compute: Callable[..., Any]

    def __call__(self, *inputs: object, return_list: bool = False, **named: object) -> Result:
        if named:  # the rules for dtypes find operands by position
            inputs = inspect.signature(self.signature).bind(*inputs, **named).args
        return super().__call__(*inputs, return_list=return_list)

    def make_node(self, *inputs: object) -> Apply[Operand]:
        variables, *types = self.signature(*inputs)
        return Apply(self, variables, [kind.make_variable() for kind in types])

    def perform(
        self, node: Apply[Operand], inputs: list[object], output_storage: list[Cell]
    ) -> None:
        if self.merges:
            inputs = [values.merged(x) if issparse(x) else x for x in inputs]
        results = self.compute(*inputs)
        for out, cell, x in zip(
            node.outputs, output_storage, results if len(node.outputs) > 1 else [results]
        ):
            if isinstance(out.type, TensorType):
                cell[0] = np.asarray(x.toarray() if issparse(x) else x, out.type.dtype)
            else:
                format = out.type.format
                x = x.asformat(format) if issparse(x) else values.CLASSES[format](x)
                cell[0] = values.converted(x, out.dtype)

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[:1]

    def L_op(
        self, inputs: list[Operand], outputs: list[Operand], output_grads: list[Operand]
    ) -> Sequence[Variable]:
        gradients = [
            sparse_function("sparsified")(g, out.format)
            if _is_sparse_variable(out) and isinstance(g.type, TensorType)
            else g
            for out, g in zip(outputs, output_grads)
        ]
        return self.grad(inputs, gradients)


class SameItems(Moves, SparseOp):
    """The base of ops that change only how a matrix is stored."""

    placement = "kept"

    def compute(self, x: Matrix) -> Matrix:
        return x

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return list(output_grads)


def tensor_type(dtype: str, ndim: int) -> TensorType:
    """Return a type with no broadcastable axis."""
    return TensorType(dtype, [False] * ndim)


def as_dense(x: object, role: str, *ranks: int) -> Tensor:
    """Return `x` as a tensor, whose rank must be one of `ranks`."""
    x = as_tensor_variable(x)
    if x.ndim not in ranks:
        raise TypeError(f"{role} must have a rank in {ranks}, but {x} is a {x.type}")
    return x


def as_operands(x: object, y: object, role: object) -> tuple[Operand, Operand]:
    """Return `x` and `y` as variables, of which at least one must be sparse."""
    x, y = as_sparse_or_tensor_variable(x), as_sparse_or_tensor_variable(y)
    if not (_is_sparse_variable(x) or _is_sparse_variable(y)):
        raise TypeError(f"{role} needs a sparse operand, got a {x.type} and a {y.type}")
    return x, y
