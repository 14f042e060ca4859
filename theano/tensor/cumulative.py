"""Running sums, products and differences along an axis."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from theano.codegen.routine import Routine, View
from theano.gof.facts import DEVICE, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.backward import has_holes
from theano.scalar import arithmetic, logic
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.axes import one_axis
from theano.tensor.creation import alloc
from theano.tensor.joining import join
from theano.tensor.masks import with_zeros_kept
from theano.tensor.methods import Axis
from theano.tensor.shape import reshape, shape_i
from theano.tensor.subtensor import set_subtensor, sliced
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Computes

_MODES: dict[str, Callable[..., Array]] = {"add": np.cumsum, "mul": np.cumprod}
_WIDENED = {"b": "int64", "i": "int64", "u": "uint64"}


def _flipped(x: Tensor, axis: int) -> Tensor:
    return sliced(x, axis, slice(None, None, -1))


def _delayed(x: Tensor, axis: int, first: int) -> Tensor:
    """Return `x` moved one place along `axis`, behind the number `first`, which is 0 or 1."""
    start = x.ones_like() if first else x.zeros_like()
    return set_subtensor(sliced(start, axis, slice(1, None)), sliced(x, axis, slice(-1)))


def _backwards(terms: Tensor, factors: Tensor, axis: int) -> Tensor:
    """Return y, where y[i] = terms[i] + factors[i + 1] * y[i + 1]."""
    factors = _delayed(_flipped(factors, axis), axis, 0)
    return _flipped(Recurrence(axis)(_flipped(terms, axis), factors), axis)


class Sweep(NativeOp[Tensor]):
    """The base of ops that go once along an axis of their first input."""

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[:1]

    def _call(self, node: Apply[Tensor], axis: int, sweep: str) -> NativeCall | None:
        if node.outputs[0].dtype == "float16":
            return None
        return NativeCall("cumulative", axis=axis, sweep=sweep)


class CumOp(Computes, Sweep):
    """The running sum (`mode` "add") or product ("mul") along `axis`, or along all items.

    As in `sum`, integers are widened to 64 bits.
    """

    __props__ = ("axis", "mode", "inplace")

    def __init__(self, axis: Axis | None = None, mode: str = "add", inplace: bool = False) -> None:
        if mode not in _MODES:
            raise ValueError(f"the mode must be one of {list(_MODES)}, got {mode!r}")
        # In the op of a node, the axis is counted from the front.
        self.axis, self.mode, self.inplace = cast("int", axis), mode, inplace
        self.destroy_map = {0: [0]} if inplace else {}

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        x = x.astype(_WIDENED.get(KIND[x.dtype], x.dtype))
        if self.axis is None and x.broadcastable != (False,):
            x = reshape(x, [-1])
        axis = 0 if self.axis is None else one_axis(self.axis, x.ndim)
        return Apply(CumOp(axis, self.mode, self.inplace), [x], [x.type()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = _MODES[self.mode](inputs[0], self.axis)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return self._call(node, self.axis, self.mode)

    def inline(self, node: Apply[Tensor], code: Routine, x: View) -> View:
        result, op = code.copy(x), arithmetic.add if self.mode == "add" else arithmetic.mul
        rows = result.shuffled([*(a for a in range(len(x.shape)) if a != self.axis), self.axis])
        for index in code.each(rows.shape[:-1], rows.shape[-1]):
            row = rows.at(index)
            for (k,) in code.each([row.shape[0] - 1]) if row.size > 1 else ():
                pair = [code.load(row, (k,)), code.load(row, (k + 1,))]
                code.store(row, (k + 1,), code.compute(op, pair, x.dtype))
        return result

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return CumOp(self.axis + 1, self.mode)(inputs[0])

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("cumulate", [DEVICE]) if node.outputs[0].dtype != "float16" else None

    def inplace_pairs(self, node: Apply[Tensor]) -> Sequence[tuple[int, int]]:
        return [(0, 0)]

    def with_inplace(self, pairs: dict[int, int]) -> CumOp:
        return CumOp(self.axis, self.mode, True)

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        x, (gz,), axis = conjugate(inputs[0]), output_grads, self.axis
        if self.mode == "add":
            return [_flipped(cumsum(_flipped(gz, axis), axis), axis)]
        if has_holes(gz):  # the items after the last product that is used may be anything
            uses = _flipped(cumsum(_flipped(logic.neq(gz, 0), axis), axis), axis)
            x = logic.switch(logic.eq(uses, 0) & (logic.isnan(x) | logic.isinf(x)), 1, x)
        # Dividing the products by x would be shorter, but fails at a zero.
        later = _backwards(gz, x, axis)
        term = _delayed(cumprod(x, axis), axis, 1) * later
        return [with_zeros_kept(term, later) if has_holes(gz) else term]

    def __str__(self) -> str:
        return f"CumOp{{{self.axis}, {self.mode}{', inplace' * self.inplace}}}"


class Recurrence(Sweep):
    """y[0] = terms[0], and y[i] = terms[i] + factors[i] * y[i - 1], along `axis`."""

    __props__ = ("axis",)

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def make_node(self, terms: TensorLike, factors: TensorLike) -> Apply[Tensor]:
        terms, factors = as_tensor_variable(terms), as_tensor_variable(factors)
        if not 0 <= self.axis < terms.ndim == factors.ndim:
            raise TypeError(f"{self} does not fit a {terms.type} and a {factors.type}")
        dtype = upcast(terms.dtype, factors.dtype)
        inputs = [x.astype(_WIDENED.get(KIND[dtype], dtype)) for x in (terms, factors)]
        return Apply(self, inputs, [inputs[0].type()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        if inputs[0].shape != inputs[1].shape:
            raise ValueError("the terms and the factors differ in shape")
        output_storage[0][0] = result = np.array(inputs[0])
        y, factors = (np.moveaxis(x, self.axis, 0) for x in (result, inputs[1]))
        for i in range(1, len(y)):
            y[i] += factors[i] * y[i - 1]

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return self._call(node, self.axis, "recurrence")

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return Recurrence(self.axis + 1)(*stacks.all_stacked(inputs, stacked))

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        total = _backwards(output_grads[0], conjugate(inputs[1]), self.axis)
        return [total, total * _delayed(conjugate(self(*inputs)), self.axis, 0)]


def cumsum(x: TensorLike, axis: Axis | None = None) -> Tensor:
    """Return the running sum along `axis`; by default, of the flattened items."""
    return CumOp(axis, "add")(x)


def cumprod(x: TensorLike, axis: Axis | None = None) -> Tensor:
    """Return the running product along `axis`; by default, of the flattened items."""
    return CumOp(axis, "mul")(x)


def diff(
    x: TensorLike,
    n: int = 1,
    axis: int = -1,
    prepend: TensorLike | None = None,
    append: TensorLike | None = None,
) -> Tensor:
    """Return each item less the one before it along `axis`, and so on, `n` times.

    `prepend` and `append` are joined to `x` first. A scalar stands for a whole slice.
    """
    x = as_tensor_variable(x)
    axis = one_axis(axis, x.ndim)
    if operator.index(n) < 0:
        raise ValueError(f"the order of a difference cannot be negative, got {n}")
    if n and not (prepend is None and append is None):
        lengths = [1 if k == axis else shape_i(x, k) for k in range(x.ndim)]
        parts = [as_tensor_variable(v) for v in (prepend, x, append) if v is not None]
        x = join(axis, *(v if v.ndim else alloc(v, *lengths) for v in parts))
    for _ in range(n):
        later, earlier = sliced(x, axis, slice(1, None)), sliced(x, axis, slice(-1))
        x = later ^ earlier if x.dtype == "bool" else later - earlier
    return x
