"""PdbBreakpoint: a conditional breakpoint inside a compiled function."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Cell
from theano.gof.op import Op
from theano.gradient.markers import disconnected
from theano.tensor.var import as_tensor_variable


class PdbBreakpoint(Op):
    """Given a condition and some tensors, returns those, and stops in the debugger if it holds.

    There the values are in the list ``monitored``, and changes to it are passed on. The op only
    runs if its results are used. ``PYTHONBREAKPOINT`` chooses the debugger.
    """

    __props__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def make_node(self, condition: Any, *monitored_vars: Any) -> Apply:  # type: ignore[override]
        condition, *values = map(as_tensor_variable, (condition, *monitored_vars))
        if condition.ndim or not values:
            raise TypeError("PdbBreakpoint takes a scalar condition, then at least one tensor")
        return Apply(self, [condition, *values], [var.type() for var in values])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        monitored = [np.array(value) for value in inputs[1:]]
        if inputs[0]:
            print(f"Breakpoint {self.name!r}: the values are in the list `monitored`.")
            breakpoint()
        for cell, var, value in zip(output_storage, node.outputs, monitored, strict=True):
            cell[0] = var.type.filter(value)

    def do_constant_folding(self, node: Apply) -> bool:
        return False

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return shapes[1:]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Each tensor reaches its own output, and the condition none."""
        return [[k == j + 1 for j in range(node.nout)] for k in range(node.nin)]

    def grad(self, inputs: list[Variable], output_grads: list[Variable]) -> list[Variable]:
        return [*disconnected(1), *output_grads]
