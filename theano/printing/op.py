"""``Print``: shows a value while a function runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Cell
from theano.gof.op import KeepsType, Op


def print_attributes(op: Print, xin: object) -> None:
    """Print each of the op's attributes of the value `xin`; a method is called first."""
    for name in op.attrs:
        found = getattr(xin, name)
        print(op.message, name, "=", found() if callable(found) else found)


class Print(KeepsType, Op):
    """Returns its input, after printing `message` and the value's attributes named in `attrs`.

    `global_fn`, given the op and the value, does the printing. It only runs if the result is used.
    """

    __props__ = ("message", "attrs", "global_fn")
    view_map = {0: [0]}

    def __init__(
        self,
        message: str = "",
        attrs: Sequence[str] = ("__str__",),
        global_fn: Callable[[Print, Any], object] = print_attributes,
    ) -> None:
        self.message, self.global_fn = message, global_fn
        self.attrs = (attrs,) if isinstance(attrs, str) else tuple(attrs)

    def make_node(self, xin: Variable) -> Apply:
        if not isinstance(xin, Variable):
            raise TypeError(f"Print needs a symbolic variable, got {xin!r}")
        return Apply(self, [xin], [xin.type.make_variable()])

    def perform(self, node: Apply, inputs: list[object], output_storage: list[Cell]) -> None:
        output_storage[0][0] = inputs[0]
        self.global_fn(self, inputs[0])

    def do_constant_folding(self, node: Apply) -> bool:
        return False

    def grad(self, inputs: list[Variable], output_grads: list[Variable]) -> Sequence[Variable]:
        return list(output_grads)

    def R_op(
        self, inputs: list[Variable], eval_points: list[Variable | None]
    ) -> Sequence[Variable | None]:
        return list(eval_points)

    def __str__(self) -> str:
        return f"Print{{message={self.message!r}}}"
