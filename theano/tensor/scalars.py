"""Conversions between scalars and tensors that have no axes."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Symbolic
from theano.gof.op import Cell, Op
from theano.scalar.types import as_scalar, get_scalar_type
from theano.tensor.type import TensorType
from theano.tensor.var import as_tensor_variable


class TensorFromScalar(Op):
    """A scalar as a tensor."""

    __props__ = ()

    def make_node(self, s: Any) -> Apply:  # type: ignore[override]
        s = as_scalar(s)
        return Apply(self, [s], [TensorType(s.type.dtype, ())()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.array(inputs[0], node.outputs[0].dtype)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[]]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        return [scalar_from_tensor(output_grads[0])]


class ScalarFromTensor(Op):
    """A tensor that has no axes as a scalar."""

    __props__ = ()

    def make_node(self, t: Any) -> Apply:  # type: ignore[override]
        t = as_tensor_variable(t)
        if t.ndim:
            raise TypeError(f"cannot convert {t}, a {t.type}, to a scalar")
        return Apply(self, [t], [get_scalar_type(t.dtype)()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.asarray(inputs[0])[()]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        return [tensor_from_scalar(output_grads[0])]


tensor_from_scalar, scalar_from_tensor = TensorFromScalar(), ScalarFromTensor()
