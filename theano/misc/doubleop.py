"""The smallest complete op, to copy from."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Symbolic
from theano.gof.op import Cell, Op
from theano.tensor.var import as_tensor_variable


class DoubleOp(Op):
    """Twice a tensor."""

    __props__ = ()

    def make_node(self, x: Any) -> Apply:  # type: ignore[override]
        x = as_tensor_variable(x)
        return Apply(self, [x], [x.type()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.asarray(inputs[0] + inputs[0])

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return shapes

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        return [self(output_grads[0])]
