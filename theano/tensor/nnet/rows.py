"""The softmax and its logarithm, along the last axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import TypeVar

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.axes import shape_padleft, shape_padright
from theano.tensor.reduce import MaxOrMinusInfinity
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable

Rows = TypeVar("Rows", Tensor, Array)


def row_sum(x: Tensor) -> Tensor:
    """Return the sum along the last axis, keeping that axis."""
    return x.sum(-1, keepdims=True)


class RowFunction(Op[Tensor]):
    """A function of each row. Before fusion, it is replaced by what `expand` returns."""

    __props__ = ()
    keeps_holes = False  # each item depends on its whole row

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        if x.ndim == 0 or KIND[x.dtype] == "c":
            raise ValueError(f"{self} needs rows of real numbers, but {x} is a {x.type}")
        x = shape_padleft(x.astype(math.exp(x).dtype), x.ndim == 1)
        return Apply(self, [x], [x.type.make_variable()])

    def formula(self, xp: ModuleType, shifted: Rows, total: Callable[[Rows], Rows]) -> Rows:
        """Return the result, from the rows less their maxima, with the functions of `xp`."""
        raise NotImplementedError

    def expand(self, x: Tensor) -> Tensor:
        """Return the same in elementwise ops and reductions."""
        return self.formula(math, x - shape_padright(MaxOrMinusInfinity(-1)(x)), row_sum)

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        shifted = inputs[0] - inputs[0].max(-1, keepdims=True, initial=-np.inf)
        output_storage[0][0] = self.formula(
            np, shifted, lambda e: e.sum(-1, "float64", keepdims=True).astype(e.dtype)
        )

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes

    def leaves_loops(self, node: Apply[Tensor], stacked: Sequence[bool]) -> bool:
        return True

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return self(inputs[0])

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return self.L_op(inputs, [self(*inputs)], output_grads)


class Softmax(RowFunction):
    """exp(x), scaled so that each row sums to one. A vector counts as a matrix of one row."""

    def formula(self, xp: ModuleType, shifted: Rows, total: Callable[[Rows], Rows]) -> Rows:
        powers: Rows = xp.exp(shifted)
        shares: Rows = powers / total(powers)
        return shares

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> list[Tensor]:
        (p,), (gz,) = outputs, output_grads
        return [(gz - row_sum(gz * p)) * p]


class LogSoftmax(RowFunction):
    """The logarithm of the softmax, without its underflow."""

    def formula(self, xp: ModuleType, shifted: Rows, total: Callable[[Rows], Rows]) -> Rows:
        logarithms: Rows = shifted - xp.log(total(xp.exp(shifted)))
        return logarithms

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> Sequence[Variable]:
        (gz,) = output_grads
        return [gz - math.exp(outputs[0]) * row_sum(gz)]


softmax = softmax_op = Softmax()
logsoftmax = logsoftmax_op = LogSoftmax()
