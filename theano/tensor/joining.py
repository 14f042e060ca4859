"""Joining tensors along an axis, old or new."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Symbolic
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.op import Cell
from theano.gradient.markers import disconnected
from theano.scalar import arithmetic, logic
from theano.scalar.dtypes import upcast
from theano.tensor.axes import one_axis, shape_padaxis
from theano.tensor.shape import MakeVector, as_integer, shape_i
from theano.tensor.static import known_items, uniform_value
from theano.tensor.type import TensorType
from theano.tensor.var import as_tensor_variable, constant


class Join(NativeOp):
    """Tensors of one rank, end to end along the axis that the first input gives."""

    __props__ = ()

    def make_node(self, axis: Any, *tensors: Any) -> Apply:  # type: ignore[override]
        parts = [as_tensor_variable(x) for x in tensors]
        if not parts:
            raise ValueError("there must be at least one tensor to join")
        ndim, dtype = parts[0].ndim, upcast(*(x.dtype for x in parts))
        if ndim == 0 or any(x.ndim != ndim for x in parts):
            raise TypeError(
                f"only tensors of one rank, above 0, can be joined; got {[x.type for x in parts]}"
            )
        axis, pattern = as_integer(axis, "the axis"), [False] * ndim
        if (known := uniform_value(axis)) is not None:
            number = one_axis(known[()], ndim)
            axis = constant(number, dtype="int64")
            pattern = [any(flags) for flags in zip(*(x.broadcastable for x in parts))]
            pattern[number] = len(parts) == 1 and pattern[number]
        return Apply(
            self,
            [axis, *(x.astype(dtype) for x in parts)],
            [TensorType(dtype, pattern).make_variable()],
        )

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.concatenate(inputs[1:], int(inputs[0]))

    def native_call(self, node: Apply) -> NativeCall | None:
        return NativeCall("join")

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        columns, known = list(zip(*shapes[1:])), uniform_value(node.inputs[0])
        if known is not None:
            return [
                [
                    arithmetic.add(*c) if a == known % len(columns) else c[0]
                    for a, c in enumerate(columns)
                ]
            ]
        axis = node.inputs[0] % len(columns)
        return [
            [
                logic.switch(logic.eq(axis, a), arithmetic.add(*c), c[0])
                for a, c in enumerate(columns)
            ]
        ]

    def items(self, node: Apply) -> list[Any] | None:
        """Return the items of the parts, if all are known."""
        items: list[Any] = []
        for part in node.inputs[1:]:
            if (found := known_items(part)) is None:
                return None
            items += found
        return items

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """The axis only says where values go."""
        return [[k > 0] for k in range(len(node.inputs))]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        (axis, *parts), (gz,) = inputs, output_grads
        known, gradients, start = uniform_value(axis), disconnected(1), 0
        for part in parts:
            if known is not None:
                stop = start + shape_i(part, int(known) % gz.ndim)
                index = [*[slice(None)] * (int(known) % gz.ndim), slice(start, stop)]
            else:
                stop = start + part.shape[axis]
                along = [logic.eq(axis % gz.ndim, a) for a in range(gz.ndim)]
                index = [
                    slice(here * start, logic.switch(here, stop, gz.shape[a]))
                    for a, here in enumerate(along)
                ]
            gradients.append(gz[tuple(index)])
            start = stop
        return gradients


def join(axis: Any, *tensors_list: Any) -> Symbolic:
    """Return the tensors end to end along `axis`, which may be symbolic."""
    return Join()(axis, *tensors_list)


def concatenate(tensor_list: Any, axis: Any = 0) -> Symbolic:
    """Return the tensors of a list end to end along `axis`."""
    if not isinstance(tensor_list, (list, tuple)):
        raise TypeError(f"concatenate takes a list of tensors, got {tensor_list!r}")
    return join(axis, *tensor_list)


def stack(*tensors: Any, axis: int = 0) -> Symbolic:
    """Join tensors of one shape along a new axis: ``stack([a, b], axis)`` or ``stack(a, b)``."""
    if tensors and isinstance(tensors[0], (list, tuple)):
        if len(tensors) == 1 or (len(tensors) == 2 and isinstance(tensors[1], (int, np.integer))):
            tensors, axis = tuple(tensors[0]), tensors[1] if len(tensors) == 2 else axis
    parts = [as_tensor_variable(x) for x in tensors]
    if parts and all(x.ndim == 0 for x in parts):
        one_axis(axis, 1)
        return MakeVector(upcast(*(x.dtype for x in parts)))(*parts)
    return join(axis, *(shape_padaxis(x, axis) for x in parts))


def stacklists(arg: Any) -> Symbolic:
    """Stack nested lists of tensors, each level along a new axis."""
    return stack([stacklists(x) for x in arg]) if isinstance(arg, (list, tuple)) else arg


def _stack_matrices(axis: int, matrices: tuple[Any, ...]) -> Symbolic:
    for x in map(as_tensor_variable, matrices):
        if x.ndim != 2:
            raise TypeError(f"expected matrices, but {x} is a {x.type}")
    return join(axis, *matrices)


def vertical_stack(*args: Any) -> Symbolic:
    """Return matrices one above another."""
    return _stack_matrices(0, args)


def horizontal_stack(*args: Any) -> Symbolic:
    """Return matrices side by side."""
    return _stack_matrices(1, args)
