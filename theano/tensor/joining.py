"""Joining tensors along an axis, old or new, and splitting them."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from theano.codegen.routine import Routine, View
from theano.gof.facts import DEVICE, HOST, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.op import outputs_of
from theano.gradient.markers import disconnected, is_disconnected
from theano.scalar import arithmetic, logic
from theano.scalar.dtypes import upcast
from theano.scalar.operators import TensorLike
from theano.scalar.weak import marked
from theano.tensor import stacks
from theano.tensor.axes import one_axis, shape_padaxis
from theano.tensor.methods import Axis
from theano.tensor.shape import (
    FirstInputOnly,
    MakeVector,
    as_integer,
    flatten,
    lengths_of,
    reshape,
    shape_i,
    shape_vector,
)
from theano.tensor.static import known_items, uniform_value
from theano.tensor.subtensor import sliced
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant
from theano.tensor.widening import Copies, Views, together


class Join(Copies, NativeOp[Tensor]):
    """Tensors of one rank, end to end along the axis that the first input gives."""

    __props__ = ()
    operand_range = slice(1, None)

    def make_node(self, axis: TensorLike, *tensors: TensorLike) -> Apply[Tensor]:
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

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.concatenate(inputs[1:], int(inputs[0]))

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("join")

    def inline(self, node: Apply[Tensor], code: Routine, axis: View, *parts: View) -> View:
        whole, start = code.result(node.out), 0
        number = int(code.known(node.inputs[0])) % len(whole.shape)
        for part in parts:
            code.assign(whole.sliced(number, start, part.shape[number]), part)
            start += part.shape[number]
        return whole

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("join", [HOST, DEVICE])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        if stacked[0]:
            return None
        axis = stacks.axis_of_stack(inputs[0], node.out.ndim)
        return self(axis, *stacks.all_stacked(inputs[1:], stacked[1:]))

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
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

    def known_items(self, node: Apply[Tensor]) -> Sequence[Tensor | None] | None:
        """Return the items of the parts, if all are known."""
        items: list[Tensor | None] = []
        for part in node.inputs[1:]:
            if (found := known_items(part)) is None:
                return None
            items += found
        return items

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The axis only says where values go."""
        return [[k > 0] for k in range(len(node.inputs))]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (axis, *parts), (gz,) = inputs, output_grads
        known = uniform_value(axis)
        lengths = [
            x.shape[axis] if known is None else shape_i(x, int(known) % x.ndim) for x in parts
        ]
        return [*disconnected(1), *outputs_of(Split(len(parts)), gz, axis, lengths)]


class Split(Views, FirstInputOnly, NativeOp[Tensor]):
    """Views of `len_splits` consecutive parts. The inputs are a tensor, an axis and the lengths."""

    __props__ = ("len_splits",)
    makes_holes = True

    def __init__(self, len_splits: int) -> None:
        self.len_splits = operator.index(len_splits)
        if self.len_splits < 1:
            raise ValueError(f"cannot split into {len_splits} parts")
        self.view_map = {k: [0] for k in range(self.len_splits)}

    def make_node(self, x: TensorLike, axis: TensorLike, splits: TensorLike) -> Apply[Tensor]:
        x, axis = as_tensor_variable(x), as_integer(axis, "the axis")
        splits, known = shape_vector(splits, "splits"), uniform_value(axis)
        if (items := known_items(splits)) is not None and len(items) != self.len_splits:
            raise ValueError(f"there are {len(items)} lengths for {self.len_splits} parts")
        number = one_axis(0 if known is None else known[()], x.ndim)
        pattern = [
            flag and known is not None and a != number for a, flag in enumerate(x.broadcastable)
        ]
        parts = [x.type.clone(broadcastable=pattern)() for _ in range(self.len_splits)]
        return Apply(self, [x, axis, splits], parts)

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, axis, lengths = inputs[0], one_axis(int(inputs[1]), inputs[0].ndim), inputs[2].tolist()
        if len(lengths) != self.len_splits or min(lengths) < 0 or sum(lengths) != x.shape[axis]:
            raise ValueError(
                f"cannot split a length of {x.shape[axis]} into {self.len_splits} parts of lengths "
                f"{lengths}"
            )
        for cell, part in zip(
            output_storage, np.split(x, np.cumsum(lengths[:-1], dtype=int), axis)
        ):
            cell[0] = part

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("split")

    def inline(self, node: Apply[Tensor], code: Routine, x: View, *where: View) -> list[View]:
        axis, lengths = int(code.known(node.inputs[1])), code.known(node.inputs[2]).tolist()
        return [x.sliced(axis, sum(lengths[:k]), n) for k, n in enumerate(lengths)]

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("split", [DEVICE, HOST])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Sequence[Tensor] | None:
        x, axis, splits = inputs
        if any(stacked[1:]):
            return None
        return outputs_of(self, x, stacks.axis_of_stack(axis, x.ndim - 1), splits)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        (x, axis, splits), known = node.inputs, uniform_value(node.inputs[1])

        def length(a: int, part: Tensor) -> Tensor:
            if known is None:
                return logic.switch(logic.eq(axis % x.ndim, a), part.astype("int64"), shapes[0][a])
            return part if a == known % x.ndim else shapes[0][a]

        return [
            [length(a, part) for a in range(x.ndim)] for part in lengths_of(splits, self.len_splits)
        ]

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> Sequence[Variable]:
        parts = [
            out.zeros_like() if is_disconnected(gz) else gz
            for out, gz in zip(outputs, output_grads)
        ]
        return [join(inputs[1], *parts), *disconnected(2)]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return self.L_op(inputs, outputs_of(self, *inputs), output_grads)


def split(
    x: TensorLike, splits_size: TensorLike, n_splits: int | None = None, axis: TensorLike = 0
) -> Tensor | list[Tensor]:
    """Return the `n_splits` consecutive parts of `x` along `axis` that have these lengths.

    As in NumPy, a number in place of both gives a list of so many equal parts.
    """
    if n_splits is not None:
        return Split(n_splits)(x, axis, splits_size)
    if not isinstance(splits_size, (int, np.integer)):
        raise TypeError("split takes a number of equal parts, or their lengths and then n_splits")
    x, op = as_tensor_variable(x), Split(int(splits_size))
    return outputs_of(op, x, axis, [x.shape[axis] // op.len_splits] * op.len_splits)


def roll(x: TensorLike, shift: TensorLike, axis: Axis | Sequence[Axis] | None = None) -> Tensor:
    """Move the items `shift` places along `axis`, or as if flattened. Those that leave come round.

    Tuples of shifts and axes roll several axes.
    """
    x = as_tensor_variable(x)
    if axis is None:
        flat = roll(flatten(x), shift, 0)
        return reshape(flat, [shape_i(x, a) for a in range(x.ndim)])
    shifts, axes = (list(v) if isinstance(v, (list, tuple)) else [v] for v in (shift, axis))
    shifts, axes = (v * max(len(shifts), len(axes)) if len(v) == 1 else v for v in (shifts, axes))
    if len(shifts) != len(axes):
        raise ValueError(f"there are {len(shifts)} shifts for {len(axes)} axes")
    for step, given in zip(shifts, axes):
        along = one_axis(given, x.ndim)
        length = shape_i(x, along)
        cut = length - as_integer(step, "the shift").astype("int64") % logic.maximum(length, 1)
        x = join(along, sliced(x, along, slice(cut, None)), sliced(x, along, slice(cut)))
    return x


def join(axis: TensorLike, *tensors_list: TensorLike) -> Tensor:
    """Return the tensors end to end along `axis`, which may be symbolic."""
    return Join()(axis, *tensors_list)


def concatenate(tensor_list: Sequence[TensorLike], axis: TensorLike | None = 0) -> Tensor:
    """Return the tensors of a list end to end along `axis`, or flattened if that is None."""
    if not isinstance(tensor_list, (list, tuple)):
        raise TypeError(f"concatenate takes a list of tensors, got {tensor_list!r}")
    return join(0, *map(flatten, tensor_list)) if axis is None else join(axis, *tensor_list)


def stack(*given: TensorLike, axis: int = 0, tensors: Iterable[TensorLike] | None = None) -> Tensor:
    """Join tensors of one shape along a new axis: ``stack([a, b], axis)`` or ``stack(a, b)``."""
    if given and tensors is not None:
        raise TypeError("stack takes its tensors by position or by name, not both")
    tensors = given if tensors is None else (list(tensors),)
    if tensors and isinstance(tensors[0], (list, tuple)):
        if len(tensors) == 1 or (len(tensors) == 2 and isinstance(tensors[1], (int, np.integer))):
            tensors, axis = (
                tuple(tensors[0]),
                cast("int", tensors[1]) if len(tensors) == 2 else axis,
            )
    parts = [as_tensor_variable(x) for x in tensors]
    if parts and all(x.ndim == 0 for x in parts):
        one_axis(axis, 1)
        parts, record = together(parts)
        return marked(MakeVector(parts[0].dtype)(*parts), record)
    return join(axis, *(shape_padaxis(x, axis) for x in parts))


def stacklists(arg: TensorLike) -> Tensor:
    """Stack nested lists of tensors, each level along a new axis."""
    return (
        stack([stacklists(x) for x in arg])
        if isinstance(arg, (list, tuple))
        else cast("Tensor", arg)
    )


def _stack_matrices(axis: int, matrices: Sequence[TensorLike]) -> Tensor:
    for x in map(as_tensor_variable, matrices):
        if x.ndim != 2:
            raise TypeError(f"expected matrices, but {x} is a {x.type}")
    return join(axis, *matrices)


def vertical_stack(*args: TensorLike) -> Tensor:
    """Return matrices one above another."""
    return _stack_matrices(0, args)


def horizontal_stack(*args: TensorLike) -> Tensor:
    """Return matrices side by side."""
    return _stack_matrices(1, args)
