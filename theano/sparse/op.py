"""The base of sparse ops, which compute through SciPy, and checks of their arguments."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
from scipy.sparse import issparse

from theano.gof.graph import Apply, Symbolic
from theano.gof.op import Cell, Op
from theano.sparse import values
from theano.sparse.type import (
    _is_sparse_variable,
    as_sparse_or_tensor_variable,
    as_sparse_variable,
    sparse_function,
)
from theano.tensor.type import TensorType
from theano.tensor.var import as_tensor_variable
from theano.tensor.widening import Moves


class SparseOp(Op):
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

    def signature(self, *inputs: Any) -> tuple[Any, ...]:
        """Return the list of the inputs as variables, and then the type of each output."""
        (x,) = map(as_sparse_variable, inputs)
        return [x], x.type

    def compute(self, *inputs: Any) -> Any:
        """Return the value of the output, in any format and dtype, or a tuple of several."""
        raise NotImplementedError

    def __call__(self, *inputs: Any, return_list: bool = False, **named: Any) -> Symbolic:
        if named:  # the rules for dtypes find operands by position
            inputs = inspect.signature(self.signature).bind(*inputs, **named).args
        return super().__call__(*inputs, return_list=return_list)

    def make_node(self, *inputs: Any) -> Apply:
        variables, *types = self.signature(*inputs)
        return Apply(self, variables, [kind.make_variable() for kind in types])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        if self.merges:
            inputs = [values.merged(x) if issparse(x) else x for x in inputs]
        results = self.compute(*inputs)
        for out, cell, x in zip(
            node.outputs, output_storage, results if len(node.outputs) > 1 else [results]
        ):
            if isinstance(out.type, TensorType):
                cell[0] = np.asarray(x.toarray() if issparse(x) else x, out.type.dtype)
            else:
                x = x.asformat(out.format) if issparse(x) else values.CLASSES[out.format](x)
                cell[0] = values.converted(x, out.dtype)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return shapes[:1]

    def L_op(
        self, inputs: list[Symbolic], outputs: list[Symbolic], output_grads: list[Symbolic]
    ) -> list[Symbolic]:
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

    def compute(self, x: Any) -> Any:
        return x

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        return list(output_grads)


def tensor_type(dtype: str, ndim: int) -> TensorType:
    """Return a type with no broadcastable axis."""
    return TensorType(dtype, [False] * ndim)


def as_dense(x: Any, role: str, *ranks: int) -> Symbolic:
    """Return `x` as a tensor, whose rank must be one of `ranks`."""
    x = as_tensor_variable(x)
    if x.ndim not in ranks:
        raise TypeError(f"{role} must have a rank in {ranks}, but {x} is a {x.type}")
    return x


def as_operands(x: Any, y: Any, role: Any) -> tuple[Symbolic, Symbolic]:
    """Return `x` and `y` as variables, of which at least one must be sparse."""
    x, y = as_sparse_or_tensor_variable(x), as_sparse_or_tensor_variable(y)
    if not (_is_sparse_variable(x) or _is_sparse_variable(y)):
        raise TypeError(f"{role} needs a sparse operand, got a {x.type} and a {y.type}")
    return x, y
