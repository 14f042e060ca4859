"""A RandomState as a vector, so that a loop can stack its states and repeat its draws later."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.gof.type import Type
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, constant

_KEY_WORDS = 624  # of the Mersenne Twister; its position and its spare normal sample follow


class PackState(Op[Tensor]):
    """The numbers of a RandomState, which float64 holds exactly."""

    __props__ = ()

    def make_node(self, state: Variable) -> Apply[Tensor]:
        return Apply(self, [state], [TensorType("float64", [False]).make_variable()])

    def perform(
        self, node: Apply[Tensor], inputs: list[np.random.RandomState], output_storage: list[Cell]
    ) -> None:
        state = inputs[0].get_state(legacy=False)
        if state["bit_generator"] != "MT19937":
            raise NotImplementedError(
                f"this gradient repeats draws, which needs MT19937, not {state['bit_generator']}"
            )
        rest = [state["state"]["pos"], state["has_gauss"], state["gauss"]]
        output_storage[0][0] = np.concatenate([state["state"]["key"], rest], dtype="float64")

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[constant(_KEY_WORDS + 3, dtype="int64")]]

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """Nothing can be differentiated through a state."""
        return [[False]]


class UnpackState(Op):
    """The RandomState, a variable of `state_type`, that `PackState` was given."""

    __props__ = ("state_type",)

    def __init__(self, state_type: Type) -> None:
        self.state_type = state_type

    def make_node(self, numbers: Tensor) -> Apply:
        return Apply(self, [numbers], [self.state_type.make_variable()])

    def perform(self, node: Apply, inputs: list[Array], output_storage: list[Cell]) -> None:
        key, (position, has_gauss, gauss) = np.split(inputs[0], [_KEY_WORDS])
        state = output_storage[0][0] = np.random.RandomState(0)
        state.set_state(("MT19937", key.astype("uint32"), int(position), int(has_gauss), gauss))

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Nothing can be differentiated through a state."""
        return [[False]]

    def do_constant_folding(self, node: Apply) -> bool:
        return False
