"""The smallest complete op, to copy from."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.scalar.operators import TensorLike
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


class DoubleOp(Op[Tensor]):
    """Twice a tensor."""

    __props__ = ()

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        return Apply(self, [x], [x.type()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.asarray(inputs[0] + inputs[0])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [self(output_grads[0])]
