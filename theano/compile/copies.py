"""The identity, as a view and as a copy."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.gof.graph import Apply, V, Variable
from theano.gof.hints import Cell
from theano.gof.nativeop import NativeCall, NativeOp


class Identity(NativeOp[V]):
    """The base of ops whose result equals their first input."""

    __props__: tuple[str, ...] = ()

    def make_node(self, x: Variable) -> Apply[V]:
        return Apply(self, [x], [x.type()])

    def infer_shape(
        self, node: Apply[V], shapes: Sequence[Sequence[V]]
    ) -> Sequence[Sequence[Variable | int]]:
        return shapes[:1]

    def grad(self, inputs: list[V], output_grads: list[V]) -> Sequence[Variable]:
        return list(output_grads)


class ViewOp(Identity):
    """Returns its input itself."""

    view_map = {0: [0]}

    def perform(self, node: Apply, inputs: list[object], output_storage: list[Cell]) -> None:
        output_storage[0][0] = inputs[0]

    def inline(self, node: Apply, code: object, *inputs: object) -> object:
        return inputs[0]

    def batching_rule(
        self, node: Apply, inputs: Sequence[Variable], stacked: Sequence[bool]
    ) -> Variable | None:
        return self(inputs[0])

    def native_call(self, node: Apply) -> NativeCall | None:
        return NativeCall("view")


class OutputGuard(ViewOp):
    """Returns its input, and claims to overwrite it so that no other node may."""

    view_map = {}
    destroy_map = {0: [0]}

    def native_call(self, node: Apply) -> NativeCall | None:
        return None


class DeepCopyOp(Identity):
    """Returns a copy of its input."""

    def perform(self, node: Apply, inputs: list[object], output_storage: list[Cell]) -> None:
        is_tensor = node.inputs[0].type.array_layout() is not None
        output_storage[0][0] = np.array(inputs[0]) if is_tensor else copy.deepcopy(inputs[0])

    def inline(self, node: Apply, code: Any, *inputs: object) -> object:
        return code.copy(inputs[0])

    def batching_rule(
        self, node: Apply, inputs: Sequence[Variable], stacked: Sequence[bool]
    ) -> Variable | None:
        return self(inputs[0])

    def native_call(self, node: Apply) -> NativeCall | None:
        return NativeCall("copy")


view_op, deep_copy_op = ViewOp(), DeepCopyOp()
