"""DimShuffle, and the functions that add, drop and permute axes."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from theano.codegen.routine import Routine, View
from theano.gof.facts import DEVICE, DeviceCall
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.scalar.base import literal_value
from theano.scalar.operators import TensorLike
from theano.tensor.methods import Axes, Axis
from theano.tensor.numpy_calls import tensor_function
from theano.tensor.type import is_tensor
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Views


class AxisError(ValueError, IndexError):
    """An axis does not exist."""


def one_axis(axis: object, ndim: int) -> int:
    """Return `axis`, an integer or a constant, counted from the front of `ndim` axes."""
    value: Any = literal_value(axis) if isinstance(axis, Variable) else axis
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"an axis must be a constant integer, got {axis!r}") from None
    if not -ndim <= number < ndim:
        raise AxisError(f"axis {number} is out of range for a tensor of {ndim} dimensions")
    return number % ndim


def some_axes(axis: Axes | Array, ndim: int) -> tuple[int, ...]:
    """Return, sorted, the axes that `axis` names: one, several, or all if it is None."""
    if (axis.data if isinstance(axis, Constant) else axis) is None:
        return tuple(range(ndim))
    if is_tensor(axis) and axis.ndim == 1:
        axis = getattr(axis, "data", axis)
    if isinstance(axis, (list, tuple, set, range)) or (isinstance(axis, np.ndarray) and axis.ndim):
        axes = [one_axis(each, ndim) for each in axis]
    else:
        axes = [one_axis(axis, ndim)]
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    return tuple(sorted(axes))


class DimShuffle(Views, NativeOp[Tensor]):
    """A view whose axes are `new_order`: axes of the input, or "x" for a new broadcastable one.

    Axes that are left out must be broadcastable. `inplace` has no effect.
    """

    __props__ = ("input_broadcastable", "new_order")
    view_map = {0: [0]}
    only_moves_axes = True

    def __init__(
        self,
        input_broadcastable: Iterable[object],
        new_order: Iterable[Axis | str],
        inplace: bool = True,
    ) -> None:
        self.input_broadcastable = pattern = tuple(map(bool, input_broadcastable))
        self.new_order: tuple[int | Literal["x"], ...] = tuple(
            "x" if isinstance(a, str) and a == "x" else one_axis(a, len(pattern)) for a in new_order
        )
        if len(set(self.shuffle)) < len(self.shuffle):
            raise ValueError(f"an axis is repeated in the pattern {self.new_order}")
        for axis in self.drop:
            if not pattern[axis]:
                raise ValueError(
                    f"the pattern {self.new_order} drops axis {axis}, which is not broadcastable"
                )

    @property
    def shuffle(self) -> list[int]:
        """The axes kept."""
        return [a for a in self.new_order if a != "x"]

    @property
    def drop(self) -> list[int]:
        """The axes left out."""
        return [a for a in range(len(self.input_broadcastable)) if a not in self.new_order]

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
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

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x = np.asarray(inputs[0])
        shape = [1 if a == "x" else x.shape[a] for a in self.new_order]
        output_storage[0][0] = x.transpose(self.shuffle + self.drop).reshape(shape)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("dimshuffle", order=[-1 if a == "x" else a for a in self.new_order])

    def inline(self, node: Apply[Tensor], code: Routine, x: View) -> View:
        return x.shuffled(self.new_order)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("dimshuffle", [DEVICE])

    def leaves_loops(self, node: Apply[Tensor], stacked: Sequence[bool]) -> bool:
        return True

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return inputs[0].dimshuffle([0, *(a if a == "x" else a + 1 for a in self.new_order)])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[1 if a == "x" else shapes[0][a] for a in self.new_order]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        order = self.new_order
        return [
            output_grads[0].dimshuffle(
                [order.index(a) if a in order else "x" for a in range(inputs[0].ndim)]
            )
        ]

    def notation(self, node: Apply[Tensor]) -> Sequence[str | Variable]:
        """Padding on the left is implicit, and so not written."""
        x, kept = node.inputs[0], tuple(range(node.inputs[0].ndim))
        if self.new_order == ("x",) * (len(self.new_order) - len(kept)) + kept:
            return [x]
        return [x, ".T"] if self.new_order == kept[::-1] else [f"{self}(", x, ")"]

    def __str__(self) -> str:
        return f"DimShuffle{{{','.join(map(str, self.new_order))}}}"


def transpose(x: TensorLike, axes: Iterable[Axis] | None = None) -> Tensor:
    """Return `x` with its axes permuted; by default, reversed."""
    x = as_tensor_variable(x)
    order = list(range(x.ndim))[::-1] if axes is None else list(axes)
    if sorted(one_axis(axis, x.ndim) for axis in order) != list(range(x.ndim)):
        raise ValueError(f"{axes} is not a permutation of the {x.ndim} axes of {x}")
    result = x.dimshuffle(order)
    if x.name and axes is None:
        result.name = f"{x.name}.T"
    return result


def swapaxes(y: TensorLike, axis1: Axis, axis2: Axis) -> Tensor:
    """Return `y` with two axes exchanged."""
    y = as_tensor_variable(y)
    first, second = one_axis(axis1, y.ndim), one_axis(axis2, y.ndim)
    return y.dimshuffle([{first: second, second: first}.get(a, a) for a in range(y.ndim)])


def insert_axes(x: Tensor, axes: Iterable[int]) -> Tensor:
    """Return `x` with broadcastable axes that end up at the positions `axes`."""
    order: list[int | str] = list(range(x.ndim))
    for axis in sorted(axes):
        order.insert(axis, "x")
    return x if len(order) == x.ndim else x.dimshuffle(order)


def shape_padleft(t: TensorLike, n_ones: int = 1) -> Tensor:
    """Return `t` with `n_ones` broadcastable axes in front."""
    return insert_axes(as_tensor_variable(t), range(n_ones))


def shape_padright(t: TensorLike, n_ones: int = 1) -> Tensor:
    """Return `t` with `n_ones` broadcastable axes behind.

    >>> T.shape_padright(T.vector(), 2).broadcastable
    (False, True, True)
    """
    t = as_tensor_variable(t)
    return insert_axes(t, range(t.ndim, t.ndim + n_ones))


def shape_padaxis(t: TensorLike, axis: Axis) -> Tensor:
    """Return `t` with a broadcastable axis at the position `axis`."""
    t = as_tensor_variable(t)
    return insert_axes(t, [one_axis(axis, t.ndim + 1)])


def squeeze(x: TensorLike, axis: Axes = None) -> Tensor:
    """Return `x` without the axes `axis`, of length one; by default, the broadcastable ones."""
    x = as_tensor_variable(x)
    if axis is not None:
        axes = some_axes(axis, x.ndim)
        x = tensor_function("addbroadcast")(x, *axes)
        return x.dimshuffle([a for a in range(x.ndim) if a not in axes])
    return x.dimshuffle([a for a, flag in enumerate(x.broadcastable) if not flag])
