"""FirstRows: the part of a sequence that a loop will read."""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Apply, Symbolic
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.op import Cell
from theano.gradient.markers import disconnected
from theano.tensor.shape import FirstInputOnly, as_integer
from theano.tensor.subtensor import inc_subtensor
from theano.tensor.var import as_tensor_variable


class FirstRows(FirstInputOnly, NativeOp):
    """``x[:n]``, and an error that names `label` if x has fewer rows."""

    __props__ = ("label",)
    view_map = {0: [0]}

    def __init__(self, label: str) -> None:
        self.label = label

    def make_node(self, x: Any, n: Any) -> Apply:  # type: ignore[override]
        x = as_tensor_variable(x)
        return Apply(
            self,
            [x, as_integer(n, "n_steps")],
            [x.type.clone(broadcastable=[False, *x.broadcastable[1:]])()],
        )

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        x, n = inputs
        if not 0 <= n <= len(x):
            raise ValueError(f"{self.label} has rows for {len(x)} steps, but n_steps is {n}")
        output_storage[0][0] = x[: int(n)]

    def native_call(self, node: Apply) -> NativeCall | None:
        return NativeCall("first_rows", label=self.label)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[node.inputs[1], *shapes[0][1:]]]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        (x, n), (gz,) = inputs, output_grads
        return [inc_subtensor(x.zeros_like(gz.dtype)[:n], gz), *disconnected(1)]

    def __str__(self) -> str:
        return "FirstRows"
