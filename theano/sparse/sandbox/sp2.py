"""Random sparse matrices. They draw from NumPy's global generator, anew at every call."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, DTypeLike
from theano.gradient.markers import grad_undefined
from theano.scalar.dtypes import dtype_name
from theano.scalar.operators import TensorLike
from theano.sparse import values
from theano.sparse.op import Signature, SparseOp, as_dense
from theano.sparse.type import Operand, SparseLike, SparseType, as_sparse_variable
from theano.sparse.values import Matrix
from theano.tensor.shape import shape_vector
from theano.tensor.var import Dims, Lengths


class Draw(SparseOp):
    """The base of the random ops. Each application is a draw of its own."""

    __props__: tuple[str, ...] = ("identity",)
    #: Tells apart the ops of different draws. Copies of a node keep it, and are one draw.
    identity: object = None
    draws_anew = True

    def make_node(self, *inputs: object) -> Apply[Operand]:
        node = super().make_node(*inputs)
        node.op = op = copy.copy(self)
        op.identity = object()
        return node

    def __str__(self) -> str:
        return type(self).__name__

    def do_constant_folding(self, node: Apply[Operand]) -> bool:
        return False

    def grad(self, inputs: list[Operand], output_grads: list[Operand]) -> Sequence[Variable]:
        return [grad_undefined(self, k, x, "It draws counts.") for k, x in enumerate(inputs)]


def _counts(x: Matrix, counts: np.ndarray) -> Matrix:
    result = values.refilled(x, counts)
    result.eliminate_zeros()
    return result


class Poisson(Draw):
    """Counts whose means are the items of a sparse matrix."""

    def compute(self, x: Matrix) -> Matrix:
        return _counts(x, np.random.poisson(x.data))


class Binomial(Draw):
    """A matrix of `shape` that counts the successes in n trials of probability p."""

    __props__ = ("identity", "format", "dtype")

    def __init__(self, format: str, dtype: DTypeLike) -> None:
        self.format, self.dtype = format, dtype_name(dtype)

    def signature(self, n: TensorLike, p: TensorLike, shape: TensorLike) -> Signature:
        inputs = [as_dense(n, "n", 0), as_dense(p, "p", 0), shape_vector(shape)]
        return inputs, SparseType(self.format, self.dtype)

    def compute(self, n: Array, p: Array, shape: Array) -> Array:
        if len(shape) != 2:
            raise ValueError(f"the shape of a sparse matrix has two lengths, got {shape}")
        return np.random.binomial(n, p, shape)

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return [cast("Lengths", node.inputs[2])]


class Multinomial(Draw):
    """The counts of n trials for each row of probabilities in p. n is a scalar or a vector."""

    def signature(self, n: TensorLike, p: SparseLike) -> Signature:
        p = as_sparse_variable(p)
        return [as_dense(n, "n", 0, 1), p], p.type

    def compute(self, n: np.ndarray, p: Matrix) -> Matrix:
        if n.ndim and len(n) != p.shape[0]:
            raise ValueError(f"got {len(n)} numbers of trials for {p.shape[0]} rows")
        p = p.tocsr()
        counts = np.zeros(len(p.data), "int64")
        for trials, start, end in zip(np.broadcast_to(n, p.shape[:1]), p.indptr, p.indptr[1:]):
            row = p.data[start:end].astype("float64")
            if len(row) or trials:
                if not abs(row.sum() - 1) <= 1e-4:
                    raise ValueError(f"each row of p must sum to 1, but one sums to {row.sum()}")
                counts[start:end] = np.random.multinomial(trials, row / row.sum())
        return _counts(p, counts)

    def infer_shape(self, node: Apply[Operand], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[1:]


poisson, multinomial = Poisson(), Multinomial()
csc_fbinomial, csc_dbinomial = Binomial("csc", "float32"), Binomial("csc", "float64")
csr_fbinomial, csr_dbinomial = Binomial("csr", "float32"), Binomial("csr", "float64")
