"""Where a tensor's value comes from: a default for one that is not given, or another device."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.scalar.operators import TensorLike
from theano.tensor.shape import patternbroadcast
from theano.tensor.var import Tensor, as_tensor_variable

_transfers: list[Callable[[TensorLike, str], Variable | None]] = []


class Default(Op[Tensor]):
    """The first input, or a copy of the second if the function was given None for the first."""

    __props__ = ()
    view_map = {0: [0]}
    takes_none = True

    def make_node(self, x: TensorLike, default: TensorLike) -> Apply[Tensor]:
        x, default = as_tensor_variable(x), as_tensor_variable(default)
        if (x.dtype, x.ndim) != (default.dtype, default.ndim):
            raise TypeError(f"a {default.type} cannot be the default of {x}, a {x.type}")
        return Apply(self, [x, patternbroadcast(default, x.broadcastable)], [x.type()])

    def perform(
        self, node: Apply[Tensor], inputs: list[Array | None], output_storage: list[Cell]
    ) -> None:
        output_storage[0][0] = np.array(inputs[1]) if inputs[0] is None else inputs[0]


default = setdefault = Default()


def register_transfer(fn: Callable[[TensorLike, str], Variable | None]) -> None:
    """Let `transfer` ask ``fn(var, target)``, which returns None for a target it does not know."""
    _transfers.append(fn)


def transfer(var: TensorLike, target: str) -> Variable:
    """Return `var` on the device `target`, such as "cpu"."""
    if target == "cpu":
        return as_tensor_variable(var)
    for attempt in _transfers:
        if (moved := attempt(var, target)) is not None:
            return moved
    raise ValueError(f"there is no device {target!r} to transfer to")
