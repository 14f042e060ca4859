"""FirstRows: the part of a sequence that a loop will read."""

from __future__ import annotations

from collections.abc import Sequence

from theano.gof.facts import DEVICE, HOST, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.markers import disconnected
from theano.scalar.operators import TensorLike
from theano.tensor.shape import FirstInputOnly, as_integer
from theano.tensor.subtensor import inc_subtensor
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


class FirstRows(FirstInputOnly, NativeOp[Tensor]):
    """``x[:n]``, and an error that names `label` if x has fewer rows."""

    __props__ = ("label",)
    view_map = {0: [0]}

    def __init__(self, label: str) -> None:
        self.label = label

    def make_node(self, x: TensorLike, n: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        return Apply(
            self,
            [x, as_integer(n, "n_steps")],
            [x.type.clone(broadcastable=[False, *x.broadcastable[1:]])()],
        )

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, n = inputs
        if not 0 <= n <= len(x):
            raise ValueError(f"{self.label} has rows for {len(x)} steps, but n_steps is {n}")
        output_storage[0][0] = x[: int(n)]

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("first_rows", label=self.label)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("perform", [DEVICE, HOST])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        x, n = inputs
        return None if stacked[1] else self(x.swapaxes(0, 1), n).swapaxes(0, 1)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[node.inputs[1], *shapes[0][1:]]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (x, n), (gz,) = inputs, output_grads
        return [inc_subtensor(x.zeros_like(gz.dtype)[:n], gz), *disconnected(1)]

    def __str__(self) -> str:
        return "FirstRows"
