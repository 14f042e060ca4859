"""Ops that make a tensor from lengths or bounds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast, overload

import numpy as np

from theano.codegen.routine import Routine, View
from theano.configdefaults import config
from theano.dialect import dialect
from theano.gof.facts import EITHER, HOST, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.texts import describe
from theano.gradient.markers import disconnected
from theano.scalar import arithmetic, logic, spans
from theano.scalar.dtypes import KIND, dtype_name, is_literal, upcast
from theano.scalar.operators import TensorLike
from theano.scalar.weak import NUMBER, Weak, marked, weak_of
from theano.tensor.axes import insert_axes, shape_padleft
from theano.tensor.shape import (
    FirstInputOnly,
    as_integer,
    is_length,
    lengths_of,
    require,
    shape_i,
    shape_vector,
)
from theano.tensor.static import get_scalar_constant_value, is_one, uniform_value, unnamed_items
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant
from theano.tensor.widening import Copies, record_for

_LARGEST_FOLDED = 64


class Alloc(Copies, FirstInputOnly, NativeOp[Tensor]):
    """A new tensor of the given lengths, filled by broadcasting a value."""

    __props__ = ()

    def make_node(self, value: TensorLike, *shape: TensorLike) -> Apply[Tensor]:
        value, lengths = (
            as_tensor_variable(value),
            [as_integer(n, "each length of alloc") for n in shape],
        )
        if value.ndim > len(lengths):
            raise TypeError(f"cannot fit {value}, a {value.type}, into {len(lengths)} dimensions")
        return Apply(
            self, [value, *lengths], [TensorType(value.dtype, map(is_one, lengths)).make_variable()]
        )

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.full(
            [int(n) for n in inputs[1:]], inputs[0], node.outputs[0].dtype
        )

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("alloc")

    def inline(self, node: Apply[Tensor], code: Routine, value: View, *lengths: View) -> View:
        for length in node.inputs[1:]:
            code.known(length)
        code.assign(filled := code.result(node.out), value)
        return filled

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("alloc", [EITHER, HOST])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        value, *lengths = inputs
        if any(stacked[1:]):
            return None
        padded = insert_axes(value, range(1, len(lengths) - value.ndim + 2))
        return self(padded, shape_i(value, 0), *lengths)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [node.inputs[1:]]

    def same_items_as(self, node: Apply[Tensor]) -> Tensor:
        """Return the value."""
        return node.inputs[0]

    def known_items(self, node: Apply[Tensor]) -> Sequence[Tensor | None] | None:
        """Return as many unnamed items as the vector has, if that is a constant."""
        return unnamed_items(node.inputs[1])

    def do_constant_folding(self, node: Apply[Tensor]) -> bool:
        # A constant would stay in memory, and be copied before anything could be written to it.
        return (
            math.prod(int(get_scalar_constant_value(n)) for n in node.inputs[1:]) <= _LARGEST_FOLDED
        )

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [sum_over_copies(output_grads[0], inputs[0]), *disconnected(len(inputs) - 1)]


alloc = Alloc()


def sum_over_copies(gradient: Tensor, value: Tensor) -> Tensor:
    """Return the gradient of `value`, given that of a tensor which was filled with its copies."""
    padding = gradient.ndim - value.ndim
    axes = [a for a, flag in enumerate(shape_padleft(value, padding).broadcastable) if flag]
    if axes:
        gradient = gradient.sum(axes, keepdims=True).dimshuffle(range(padding, gradient.ndim))
    checks = [
        logic.eq(shape_i(gradient, axis), shape_i(value, axis))
        for axis, flag in enumerate(value.broadcastable)
        if not flag
    ]
    message = (
        "a value has no gradient if it is repeated along an axis that is not broadcastable; "
        "mark that axis with addbroadcast"
    )
    return require(gradient, ValueError, message, *checks)


class AllocEmpty(NativeOp[Tensor]):
    """A new tensor of the given lengths, whose items are whatever its memory held."""

    leaves_uninitialised = True
    __props__ = ("dtype",)

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = dtype_name(dtype)

    def make_node(self, *shape: TensorLike) -> Apply[Tensor]:
        lengths = [as_integer(n, "each length of AllocEmpty") for n in shape]
        out = TensorType(self.dtype, map(is_one, lengths)).make_variable()
        out.tag.nan_guard_mode_check = False
        return Apply(self, lengths, [out])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.empty([int(n) for n in inputs], self.dtype)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("empty")

    def inline(self, node: Apply[Tensor], code: Routine, *lengths: View) -> View:
        for length in node.inputs:
            code.known(length)
        code.assign(filled := code.result(node.out), code.constant(np.zeros((), self.dtype)))
        return filled

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("empty")

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [node.inputs]

    def do_constant_folding(self, node: Apply[Tensor]) -> bool:
        return False

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The lengths decide no value."""
        return [[False]] * len(node.inputs)

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return disconnected(len(inputs))


def full(shape: TensorLike, fill_value: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return a tensor of `shape`, filled with `fill_value`."""
    value = constant(fill_value, dtype=dtype) if is_literal(fill_value) else fill_value
    value = as_tensor_variable(value)
    return alloc(value if dtype is None else value.astype(dtype), *lengths_of(shape_vector(shape)))


def zeros(shape: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return zeros of `dtype`, by default ``config.floatX``."""
    return full(shape, constant(0, dtype=config.floatX if dtype is None else dtype))


def ones(shape: TensorLike, dtype: DTypeLike | None = None) -> Tensor:
    """Return ones of `dtype`, by default ``config.floatX``."""
    return full(shape, constant(1, dtype=config.floatX if dtype is None else dtype))


class ARange(NativeOp[Tensor]):
    """The numbers from a start, by a step, that come before a stop."""

    __props__ = ("dtype",)

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = dtype_name(dtype)

    def make_node(self, start: TensorLike, stop: TensorLike, step: TensorLike) -> Apply[Tensor]:
        bounds = [as_tensor_variable(x) for x in (start, stop, step)]
        for x in bounds:
            if x.ndim or KIND[x.dtype] == "c":
                raise TypeError(f"the bounds of arange must be real scalars, but {x} is a {x.type}")
        return Apply(self, bounds, [TensorType(self.dtype, [False]).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.arange(*(np.asarray(x).item() + 0 for x in inputs)).astype(
            self.dtype
        )

    def _counts(self, node: Apply[Tensor]) -> bool:
        integers = all(KIND[x.dtype] in "iu" and x.dtype != "uint64" for x in node.inputs)
        return integers and KIND[self.dtype] in "iu"

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("arange") if self._counts(node) else None

    def inline(self, node: Apply[Tensor], code: Routine, *bounds: View) -> View:
        return code.folded(node)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("arange") if self._counts(node) and self.dtype != "uint64" else None

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        start, stop, step = node.inputs
        if uniform_value(start) == 0 and is_one(step) and is_length(stop):
            return [[stop]]
        exact = all(KIND[x.dtype] in "biu" for x in node.inputs)
        start, stop, step = (x.astype("int64" if exact else "float64") for x in node.inputs)
        if exact:
            length = stop - start if is_one(step) else -((start - stop) // step)
        else:
            length = arithmetic.ceil((stop - start) / step).astype("int64")
        return [[logic.maximum(length, 0)]]

    def known_items(self, node: Apply[Tensor]) -> Sequence[Tensor | None] | None:
        """Return as many unnamed items as there are, if the bounds are constants."""
        return unnamed_items(self.infer_shape(node, [])[0][0])

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The stop decides only how many numbers there are."""
        return [[True], [False], [True]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (gz,) = output_grads
        return [
            gz.sum(),
            *disconnected(1),
            (gz * arange(gz.shape[0], dtype="int64").astype(gz.dtype)).sum(),
        ]


def arange(
    start: TensorLike,
    stop: TensorLike | None = None,
    step: TensorLike = 1,
    dtype: DTypeLike | None = None,
) -> Tensor:
    """Return the numbers from `start`, by `step`, before `stop`; or from 0 to before `start`."""
    bounds = [
        as_tensor_variable(x) for x in ((0, start, step) if stop is None else (start, stop, step))
    ]
    if dtype is None:
        return _weak_range(*bounds)
    if KIND[dtype_name(dtype)] in "fc" and all(KIND[x.dtype] in "iu" for x in bounds):
        return ARange("int64")(*bounds).astype(dtype)
    return ARange(dtype)(*_unrounded(bounds))


def _unrounded(bounds: Sequence[Tensor]) -> list[Tensor]:
    """Return the bounds as they were written, since rounding them could change the length."""
    return [x.astype("float64") if getattr(weak_of(x), "unrounded", 0) else x for x in bounds]


def _weak_range(*bounds: Tensor) -> Tensor:
    """Return a range in the dtype of its bounds, or in a wider one if that would round it."""
    records = [weak_of(x) for x in bounds]
    dtype = upcast(*(x.dtype for x in bounds))
    nominal = upcast(*(r.nominal if r else x.dtype for r, x in zip(records, bounds)))
    start, stop, step = (r.span if r else spans.of_dtype(x.dtype) for r, x in zip(records, bounds))
    span = spans.union(start, stop)._replace(grain=min(start.grain, step.grain))
    if all(KIND[x.dtype] in "biu" for x in bounds):
        if not dialect().narrow_arange or KIND[dtype] in "bf":
            return ARange("int64")(*bounds)
        if step.low > 0:
            span = spans.Span(start.low, max(start.low, stop.high - 1))
    elif any(r is None and KIND[x.dtype] == "f" for r, x in zip(records, bounds)):
        return ARange(nominal)(*_unrounded(bounds))
    elif dtype != nominal or not span.fits(dtype):
        dtype, span = upcast(nominal, config.floatX), spans.UNKNOWN
    record = record_for(dtype, Weak(NUMBER, nominal, span))
    return marked(ARange(dtype)(*_unrounded(bounds)), record)


def bartlett(M: TensorLike) -> Tensor:
    """Return the triangular window of `M` points, as float64."""
    M = as_integer(M, "the number of points").astype("int64")
    return 1 - abs(2 * arange(M, dtype="int64") - (M - 1)) / logic.maximum(M - 1, 1).astype(
        "float64"
    )


class Grid:
    """Indexed with a slice for each axis, it gives a list of the coordinates along each.

    Those of a `sparse` grid are broadcastable along the other axes. As in NumPy, an imaginary step
    is a number of points, the last of which is the stop.
    """

    def __init__(self, sparse: bool) -> None:
        self.sparse = sparse

    @overload
    def __getitem__(self, slices: slice) -> Tensor: ...
    @overload
    def __getitem__(self, slices: tuple[slice, ...]) -> list[Tensor]: ...
    def __getitem__(self, slices: slice | tuple[slice, ...]) -> Tensor | list[Tensor]:
        if isinstance(slices, slice):
            return _points(slices)
        lines = [_points(part) for part in slices]
        spread = [
            line.dimshuffle([0 if a == axis else "x" for a in range(len(lines))])
            for axis, line in enumerate(lines)
        ]
        if self.sparse:
            return spread
        dtype, lengths = upcast(*(x.dtype for x in lines)), [shape_i(x, 0) for x in lines]
        return [alloc(x if x.dtype == dtype else x.astype(dtype), *lengths) for x in spread]


def _points(part: slice) -> Tensor:
    if not isinstance(part, slice) or part.stop is None:
        raise TypeError(f"a grid is indexed with slices that have a stop, got {part!r}")
    start, step = (0 if part.start is None else part.start), (1 if part.step is None else part.step)
    if isinstance(step, complex):
        count = int(abs(step))
        fractions = constant(np.linspace(0, 1, count), dtype=config.floatX)
        return cast("Tensor", start + (part.stop - start) * fractions)
    points = arange(start, part.stop, step)
    return points.astype("int64") if KIND[points.dtype] in "biu" else points


mgrid, ogrid = Grid(False), Grid(True)
describe(
    mgrid,
    """Indexed with a slice for each axis, it gives the coordinates of a grid, each in full.

    >>> T.mgrid[0:2, 0:3][0].eval().tolist()
    [[0, 0, 0], [1, 1, 1]]
    """,
)
describe(
    ogrid,
    """Indexed with a slice for each axis, it gives the coordinates of a grid, ready to broadcast.

    >>> T.ogrid[0:2, 0:3][0].eval().tolist()
    [[0], [1]]
    """,
)
