"""DimShuffle, and the functions that add, drop and permute axes."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from theano.codegen.routine import Routine, View
from theano.gof.facts import DEVICE, DeviceCall
from theano.gof.graph import Apply, Constant, Symbolic, Variable
from theano.gof.hints import Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.scalar.base import literal_value
from theano.tensor.var import Tensor, as_tensor_variable
from theano.tensor.widening import Views


class AxisError(ValueError, IndexError):
    """An axis does not exist."""


def one_axis(axis: Any, ndim: int) -> int:
    """Return `axis`, an integer or a constant, counted from the front of `ndim` axes."""
    value = literal_value(axis) if isinstance(axis, Variable) else axis
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"an axis must be a constant integer, got {axis!r}") from None
    if not -ndim <= number < ndim:
        raise AxisError(f"axis {number} is out of range for a tensor of {ndim} dimensions")
    return number % ndim


def some_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """Return, sorted, the axes that `axis` names: one, several, or all if it is None."""
    if (axis.data if isinstance(axis, Constant) else axis) is None:
        return tuple(range(ndim))
    if isinstance(axis, Variable) and axis.type.ndim == 1:
        axis = getattr(axis, "data", axis)
    several = isinstance(axis, (list, tuple, set, range)) or (
        isinstance(axis, np.ndarray) and axis.ndim
    )
    axes = [one_axis(each, ndim) for each in (axis if several else [axis])]
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    return tuple(sorted(axes))


class DimShuffle(Views, NativeOp):
    """A view whose axes are `new_order`: axes of the input, or "x" for a new broadcastable one.

    Axes that are left out must be broadcastable. `inplace` has no effect.
    """

    __props__ = ("input_broadcastable", "new_order")
    view_map = {0: [0]}
    only_moves_axes = True

    def __init__(
        self, input_broadcastable: Iterable[Any], new_order: Iterable[Any], inplace: bool = True
    ) -> None:
        self.input_broadcastable = pattern = tuple(map(bool, input_broadcastable))
        self.new_order: tuple[Any, ...] = tuple(
            "x" if isinstance(a, str) and a == "x" else one_axis(a, len(pattern)) for a in new_order
        )
        if len(set(self.shuffle)) < len(self.shuffle):
            raise ValueError(f"an axis is repeated in the pattern {self.new_order}")
        for axis in self.drop:
            if not pattern[axis]:
                raise ValueError(
                    f"the pattern {self.new_order} drops axis {axis}, which is not broadcastable"
                )

    shuffle = property(lambda self: [a for a in self.new_order if a != "x"], doc="The axes kept.")
    drop = property(
        lambda self: [a for a in range(len(self.input_broadcastable)) if a not in self.new_order],
        doc="The axes left out.",
    )

    def make_node(self, x: Any) -> Apply:  # type: ignore[override]
        x = as_tensor_variable(x)
        pattern = x.type.broadcastable
        if pattern != self.input_broadcastable:
            if len(pattern) != len(self.input_broadcastable):
                raise TypeError(
                    f"{self} expects {len(self.input_broadcastable)} dimensions, got a {x.type}"
                )
            return DimShuffle(pattern, self.new_order).make_node(x)
        return Apply(
            self,
            [x],
            [x.type.clone(broadcastable=[a == "x" or pattern[a] for a in self.new_order])()],
        )

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        x = np.asarray(inputs[0])
        shape = [1 if a == "x" else x.shape[a] for a in self.new_order]
        output_storage[0][0] = x.transpose(self.shuffle + self.drop).reshape(shape)

    def native_call(self, node: Apply) -> NativeCall | None:
        return NativeCall("dimshuffle", order=[-1 if a == "x" else a for a in self.new_order])

    def inline(self, node: Apply[Tensor], code: Routine, x: View) -> View:
        return x.shuffled(self.new_order)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("dimshuffle", [DEVICE])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return inputs[0].dimshuffle([0, *(a if a == "x" else a + 1 for a in self.new_order)])

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[1 if a == "x" else shapes[0][a] for a in self.new_order]]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        order = self.new_order
        return [
            output_grads[0].dimshuffle(
                [order.index(a) if a in order else "x" for a in range(inputs[0].ndim)]
            )
        ]

    def notation(self, node: Apply) -> list[Any]:
        """Padding on the left is implicit, and so not written."""
        x, kept = node.inputs[0], tuple(range(node.inputs[0].ndim))
        if self.new_order == ("x",) * (len(self.new_order) - len(kept)) + kept:
            return [x]
        return [x, ".T"] if self.new_order == kept[::-1] else [f"{self}(", x, ")"]

    def __str__(self) -> str:
        return f"DimShuffle{{{','.join(map(str, self.new_order))}}}"


def transpose(x: Any, axes: Any = None) -> Symbolic:
    """Return `x` with its axes permuted; by default, reversed."""
    x = as_tensor_variable(x)
    order = list(range(x.ndim))[::-1] if axes is None else list(axes)
    if sorted(one_axis(axis, x.ndim) for axis in order) != list(range(x.ndim)):
        raise ValueError(f"{axes} is not a permutation of the {x.ndim} axes of {x}")
    result = x.dimshuffle(order)
    if x.name and axes is None:
        result.name = f"{x.name}.T"
    return result


def swapaxes(y: Any, axis1: int, axis2: int) -> Symbolic:
    """Return `y` with two axes exchanged."""
    y = as_tensor_variable(y)
    first, second = one_axis(axis1, y.ndim), one_axis(axis2, y.ndim)
    return y.dimshuffle([{first: second, second: first}.get(a, a) for a in range(y.ndim)])


def insert_axes(x: Symbolic, axes: Iterable[int]) -> Symbolic:
    """Return `x` with broadcastable axes that end up at the positions `axes`."""
    order: list[Any] = list(range(x.ndim))
    for axis in sorted(axes):
        order.insert(axis, "x")
    return x if len(order) == x.ndim else x.dimshuffle(order)


def shape_padleft(t: Any, n_ones: int = 1) -> Symbolic:
    """Return `t` with `n_ones` broadcastable axes in front."""
    return insert_axes(as_tensor_variable(t), range(n_ones))


def shape_padright(t: Any, n_ones: int = 1) -> Symbolic:
    """Return `t` with `n_ones` broadcastable axes behind."""
    t = as_tensor_variable(t)
    return insert_axes(t, range(t.ndim, t.ndim + n_ones))


def shape_padaxis(t: Any, axis: int) -> Symbolic:
    """Return `t` with a broadcastable axis at the position `axis`."""
    t = as_tensor_variable(t)
    return insert_axes(t, [one_axis(axis, t.ndim + 1)])


def squeeze(x: Any) -> Symbolic:
    """Return `x` without its broadcastable axes."""
    x = as_tensor_variable(x)
    return x.dimshuffle([axis for axis, flag in enumerate(x.broadcastable) if not flag])
