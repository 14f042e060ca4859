"""The op that draws from MRG31k3p."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from theano.gof.facts import DEVICE, HOST, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.op import outputs_of
from theano.gradient.markers import disconnected, grad_undefined
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor.random import mrg31k3p
from theano.tensor.shape import check_broadcastable, lengths_of, shape_vector
from theano.tensor.static import is_one
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


class mrg_uniform(NativeOp[Tensor]):
    """Given a state with a row per stream and a size, the next state and samples within (0, 1)."""

    __props__ = ("output_type", "inplace")
    advances_state = True
    may_draw = True

    def __init__(self, output_type: TensorType, inplace: bool = False) -> None:
        if KIND[output_type.dtype] != "f":
            raise TypeError(f"uniform samples are floats, not {output_type.dtype}")
        self.output_type, self.inplace = output_type, inplace
        if inplace:
            self.destroy_map = {0: [0]}

    @classmethod
    def new(
        cls, rstate: TensorLike, ndim: int | None, dtype: DTypeLike, size: TensorLike
    ) -> list[Tensor]:
        """Return the next state, and samples of `dtype` and `size`."""
        size = shape_vector(size, "the size of a draw")
        return outputs_of(cls(TensorType(dtype, map(is_one, lengths_of(size, ndim)))), rstate, size)

    def make_node(self, rstate: TensorLike, size: TensorLike) -> Apply[Tensor]:
        rstate, size = as_tensor_variable(rstate), shape_vector(size, "the size of a draw")
        if (rstate.dtype, rstate.ndim) != ("int32", 2):
            raise TypeError(f"the state must be an int32 matrix, but {rstate} is a {rstate.type}")
        lengths_of(size, self.output_type.ndim)
        outputs = [rstate.type.make_variable(), self.output_type.make_variable()]
        return Apply(self, [rstate, size], outputs)

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        state, size = inputs[0] if self.inplace else np.array(inputs[0]), inputs[1].tolist()
        if len(state) < 1 or state.shape[1] != 6:
            raise ValueError(
                f"the state must have at least one row, of 6 numbers; its shape is {state.shape}"
            )
        if len(size) != self.output_type.ndim or min(size, default=0) < 0:
            raise ValueError(
                f"the size {size} does not fit a draw of {self.output_type.ndim} dimensions"
            )
        integers = mrg31k3p.advance(state, math.prod(size))
        sample = mrg31k3p.to_unit_interval(integers, self.output_type.dtype).reshape(size)
        output_storage[0][0] = state
        output_storage[1][0] = check_broadcastable(sample, node.outputs[1])

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        fits = node.outputs[-1].dtype in ("float32", "float64")
        return DeviceCall("draw", [DEVICE, HOST]) if fits else None

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return None if self.output_type.dtype == "float16" else NativeCall("mrg_uniform")

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        lengths = lengths_of(node.inputs[1], self.output_type.ndim)
        return [shapes[0], [n.astype("int64") for n in lengths]]

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The size decides only how many samples there are."""
        return [[True, True], [False, False]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [grad_undefined(self, 0, inputs[0], "It is a random state."), *disconnected(1)]

    def next_state(self, node: Apply[Tensor], position: int) -> Tensor | None:
        """Return the state after the draw, if that is the input at `position`."""
        return None if position else node.outputs[0]

    def do_constant_folding(self, node: Apply[Tensor]) -> bool:
        return False

    def inplace_pairs(self, node: Apply[Tensor]) -> Sequence[tuple[int, int]]:
        return [(0, 0)]

    def with_inplace(self, pairs: dict[int, int]) -> mrg_uniform:
        return type(self)(self.output_type, inplace=True)

    def __str__(self) -> str:
        return f"mrg_uniform{{{self.output_type},{'inplace' if self.inplace else 'no_inplace'}}}"
