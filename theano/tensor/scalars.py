"""Conversions between scalars and tensors that have no axes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.scalar.operators import Numeric, TensorLike
from theano.scalar.types import as_scalar, get_scalar_type
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


class TensorFromScalar(Op[Numeric, Tensor]):
    """A scalar as a tensor."""

    __props__ = ()

    def make_node(self, s: TensorLike) -> Apply[Numeric]:
        s = as_scalar(s)
        return Apply(self, [s], [TensorType(s.type.dtype, ())()])

    def perform(
        self, node: Apply[Numeric], inputs: list[Array], output_storage: list[Cell]
    ) -> None:
        output_storage[0][0] = np.array(inputs[0], node.outputs[0].dtype)

    def infer_shape(self, node: Apply[Numeric], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[]]

    def grad(self, inputs: list[Numeric], output_grads: list[Numeric]) -> Sequence[Variable]:
        return [scalar_from_tensor(output_grads[0])]


class ScalarFromTensor(Op[Numeric]):
    """A tensor that has no axes as a scalar."""

    __props__ = ()

    def make_node(self, t: TensorLike) -> Apply[Numeric]:
        t = as_tensor_variable(t)
        if t.ndim:
            raise TypeError(f"cannot convert {t}, a {t.type}, to a scalar")
        return Apply(self, [t], [get_scalar_type(t.dtype)()])

    def perform(
        self, node: Apply[Numeric], inputs: list[Array], output_storage: list[Cell]
    ) -> None:
        output_storage[0][0] = np.asarray(inputs[0])[()]

    def grad(self, inputs: list[Numeric], output_grads: list[Numeric]) -> Sequence[Variable]:
        return [tensor_from_scalar(output_grads[0])]


tensor_from_scalar, scalar_from_tensor = TensorFromScalar(), ScalarFromTensor()
