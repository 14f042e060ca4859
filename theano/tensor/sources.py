"""Where a tensor's value comes from: a default for one that is not given, or another device."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from theano.gof.graph import Apply, Symbolic
from theano.gof.op import Cell, Op
from theano.tensor.shape import patternbroadcast
from theano.tensor.var import as_tensor_variable

_transfers: list[Callable[[Symbolic, str], Symbolic]] = []


class Default(Op):
    """The first input, or a copy of the second if the function was given None for the first."""

    __props__ = ()
    view_map = {0: [0]}
    takes_none = True

    def make_node(self, x: Any, default: Any) -> Apply:  # type: ignore[override]
        x, default = as_tensor_variable(x), as_tensor_variable(default)
        if (x.dtype, x.ndim) != (default.dtype, default.ndim):
            raise TypeError(f"a {default.type} cannot be the default of {x}, a {x.type}")
        return Apply(self, [x, patternbroadcast(default, x.broadcastable)], [x.type()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.array(inputs[1]) if inputs[0] is None else inputs[0]


default = setdefault = Default()


def register_transfer(fn: Callable[[Symbolic, str], Symbolic]) -> None:
    """Let `transfer` ask ``fn(var, target)``, which returns None for a target it does not know."""
    _transfers.append(fn)


def transfer(var: Any, target: str) -> Symbolic:
    """Return `var` on the device `target`, such as "cpu"."""
    if target == "cpu":
        return as_tensor_variable(var)
    for attempt in _transfers:
        if (moved := attempt(var, target)) is not None:
            return moved
    raise ValueError(f"there is no device {target!r} to transfer to")
