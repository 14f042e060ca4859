"""The discrete Fourier transform of complex numbers, along one axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.gradient.markers import disconnected
from theano.scalar import logic
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.axes import one_axis
from theano.tensor.methods import Axis
from theano.tensor.shape import FirstInputOnly, as_integer, shape_i
from theano.tensor.static import uniform_value
from theano.tensor.subtensor import set_subtensor, sliced
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant


class Fourier(FirstInputOnly, Op[Tensor]):
    """``numpy.fft.fft(a, n, axis)``, as complex128. The axis is a constant."""

    __props__ = ()
    keeps_holes = False  # each item depends on its whole row

    def make_node(
        self, a: TensorLike, n: TensorLike | None = None, axis: Axis | None = None
    ) -> Apply[Tensor]:
        a = as_tensor_variable(a)
        axis = one_axis(-1 if axis is None else axis, a.ndim)
        n = shape_i(a, axis) if n is None else as_integer(n, "the length of a transform")
        pattern = [flag and k != axis for k, flag in enumerate(a.broadcastable)]
        inputs = [a, n.astype("int64"), constant(axis, dtype="int64")]
        return Apply(self, inputs, [a.type.clone("complex128", pattern)()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        a, n, axis = inputs
        output_storage[0][0] = np.fft.fft(a.astype("complex128"), int(n), int(axis))

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        a, n, axis = inputs
        return None if stacked[1] else self(a, n, one_axis(axis, a.ndim - 1) + 1)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        axis = uniform_value(node.inputs[2])
        return [[node.inputs[1] if k == axis else n for k, n in enumerate(shapes[0])]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (a, n, axis), (gz,) = inputs, output_grads
        k = one_axis(axis, a.ndim)
        back = conjugate(self(conjugate(gz), n, axis))
        back = back if KIND[a.dtype] == "c" else math.real(back)
        read = slice(logic.minimum(n, shape_i(a, k)))
        blank = sliced(a.zeros_like(back.dtype), k, read)
        return [set_subtensor(blank, sliced(back, k, read)), *disconnected(2)]


fft = Fourier()
