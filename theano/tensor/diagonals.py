"""Diagonals and triangles. An offset counts diagonals upwards from the main one."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

import numpy as np

from theano.codegen.routine import Routine, View
from theano.configdefaults import config
from theano.gof.facts import DEVICE, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike, TypeVar
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.markers import disconnected
from theano.scalar import logic, spans
from theano.scalar.base import literal_value
from theano.scalar.dtypes import dtype_name
from theano.scalar.operators import TensorLike
from theano.tensor.axes import one_axis, shape_padleft, shape_padright
from theano.tensor.creation import arange
from theano.tensor.picking import coordinates
from theano.tensor.shape import as_integer, require, shape_i
from theano.tensor.static import get_scalar_constant_value
from theano.tensor.subtensor import inc_subtensor, set_subtensor
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Copies, Moves

T = TypeVar("T")
_LARGEST_FOLDED = 1 << 16


class DiagonalOp(NativeOp[Tensor]):
    """The base of the ops that map a diagonal of `axis1` and `axis2` to a last axis, or back."""

    __props__: tuple[str, ...] = ("offset", "axis1", "axis2")

    def __init__(self, offset: int | Variable = 0, axis1: int = 0, axis2: int = 1) -> None:
        try:
            self.offset = operator.index(
                literal_value(offset) if isinstance(offset, Variable) else offset
            )
        except TypeError:
            raise TypeError(f"the offset must be a constant integer, got {offset!r}") from None
        if abs(self.offset) >= 2**62:
            raise ValueError(f"the offset {offset} is too large")
        self.axis1, self.axis2 = axis1, axis2

    def _axes(self, ndim: int) -> list[int]:
        """Return the two axes, counted from the front of a tensor that has the diagonal."""
        axes = [one_axis(self.axis1, ndim), one_axis(self.axis2, ndim)]
        if axes[0] == axes[1]:
            raise ValueError(f"a diagonal needs two different axes, got {axes[0]} twice")
        return axes

    def axis_order(self, ndim: int) -> list[int]:
        """Return all axes, with the two of the diagonal last."""
        axes = self._axes(ndim)
        return [*(a for a in range(ndim) if a not in axes), *axes]


class ExtractDiag(Copies, DiagonalOp):
    """A diagonal, as ``numpy.diagonal`` defines it: a copy, or a `view`."""

    __props__ = ("offset", "axis1", "axis2", "view")
    makes_holes = True

    def __init__(self, offset: int = 0, axis1: int = 0, axis2: int = 1, view: bool = False) -> None:
        if isinstance(offset, bool):  # in release 0.7, `view` was the only argument
            view, offset = bool(offset), 0
        super().__init__(offset, axis1, axis2)
        self.view = bool(view)
        self.view_map = {0: [0]} if view else {}

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        if x.ndim < 2:
            raise TypeError(f"{x}, a {x.type}, has no diagonal")
        pattern = [*(x.broadcastable[a] for a in self.axis_order(x.ndim)[:-2]), False]
        return Apply(self, [x], [x.type.clone(broadcastable=pattern)()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        (x,) = inputs
        offset = max(-max(x.shape), min(self.offset, max(x.shape)))
        view = x.diagonal(offset, *self._axes(x.ndim))
        if self.view and x.flags.writeable:
            view.flags.writeable = True
        output_storage[0][0] = view if self.view else view.copy()

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        first, second = self._axes(node.inputs[0].ndim)
        return NativeCall(
            "extract_diag", offset=self.offset, axis1=first, axis2=second, is_view=self.view
        )

    def inline(self, node: Apply[Tensor], code: Routine, x: View) -> View:
        x, shape = x.shuffled(self.axis_order(len(x.shape))), code.samples[node.out].shape
        *others, down, right = x.strides
        start = x.offset + (self.offset * right if self.offset > 0 else -self.offset * down)
        view = View(x.buffer, shape, (*others, down + right), start)
        return view if self.view else code.copy(view)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("extract_diagonal", [DEVICE])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        first, second = self._axes(node.inputs[0].ndim)
        return ExtractDiag(self.offset, first + 1, second + 1, self.view)(inputs[0])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        *others, rows, columns = (shapes[0][a] for a in self.axis_order(node.inputs[0].ndim))
        return [[*others, _diagonal_length(rows, columns, self.offset)]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (x,), (gz,), order = inputs, output_grads, self.axis_order(inputs[0].ndim)
        zeros = x.dimshuffle(order).zeros_like(gz.dtype)
        filled = inc_subtensor(_diagonal_part(zeros, self.offset), gz)
        return [filled.dimshuffle(np.argsort(order))]


class AllocDiag(Moves, DiagonalOp):
    """Square matrices of zeros, with the last axis of the input along a diagonal."""

    span = staticmethod(spans.or_zero)

    def make_node(self, diag: TensorLike) -> Apply[Tensor]:
        diag = as_tensor_variable(diag)
        if diag.ndim == 0:
            raise TypeError(f"a diagonal needs an axis, but {diag} is a {diag.type}")
        pattern = self.placed([*diag.broadcastable[:-1], False, False])
        return Apply(self, [diag], [diag.type.clone(broadcastable=pattern)()])

    def placed(self, items: list[T]) -> list[T]:
        """Given an item per axis, the diagonal's two last, return them in the result's order."""
        return [items[k] for k in np.argsort(self.axis_order(len(items)))]

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        (x,) = inputs
        side, steps = x.shape[-1] + abs(self.offset), np.arange(x.shape[-1])
        result = np.zeros(self.placed([*x.shape[:-1], side, side]), x.dtype)
        rows, columns = steps + max(-self.offset, 0), steps + max(self.offset, 0)
        result.transpose(self.axis_order(result.ndim))[..., rows, columns] = x
        output_storage[0][0] = result

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        first, second = self._axes(node.outputs[0].ndim)
        return NativeCall(
            "alloc_diag", offset=self.offset, axis1=first, axis2=second, is_view=False
        )

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("alloc_diagonal", [DEVICE])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        first, second = self._axes(node.out.ndim)
        return AllocDiag(self.offset, first + 1, second + 1)(inputs[0])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        *others, length = shapes[0]
        side = length + abs(self.offset) if self.offset else length
        return [self.placed([*others, side, side])]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [ExtractDiag(self.offset, self.axis1, self.axis2)(output_grads[0])]


def _skipped(offset: TensorLike) -> tuple[Tensor, Tensor]:
    """Return the row and the column in which a diagonal starts."""
    offset = as_integer(offset, "the offset").astype("int64")
    return logic.maximum(-offset, 0), logic.maximum(offset, 0)


def _diagonal_length(rows: Tensor, columns: Tensor, offset: TensorLike) -> Tensor:
    row, column = _skipped(offset)
    return logic.maximum(logic.minimum(rows - row, columns - column), 0)


def _diagonal_part(x: Tensor, offset: TensorLike) -> Tensor:
    """Return a diagonal of the last two axes in a form that can be assigned to."""
    length = _diagonal_length(shape_i(x, x.ndim - 2), shape_i(x, x.ndim - 1), offset)
    return x[(..., *(arange(n, n + length, dtype="int64") for n in _skipped(offset)))]


def diagonal(a: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """Return a diagonal of two axes of `a`, as the last axis of the result."""
    return ExtractDiag(int(offset) if isinstance(offset, bool) else offset, axis1, axis2)(a)


def diag(v: TensorLike, k: int = 0) -> Tensor:
    """Return a matrix with the vector `v` on diagonal `k`, or that diagonal of the matrix `v`."""
    v = as_tensor_variable(v)
    if v.ndim == 0:
        raise ValueError(f"diag needs a vector or a matrix, but {v} is a {v.type}")
    return AllocDiag(k)(v) if v.ndim == 1 else diagonal(v, k)


def trace(
    X: TensorLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Tensor:
    """Return the sum along a diagonal; by default, the main one of the first two axes."""
    return diagonal(X, offset, axis1, axis2).sum(-1, dtype)


def _as_scalar(val: TensorLike, a: Tensor) -> Tensor:
    val = as_tensor_variable(val)
    if val.ndim:
        raise TypeError(f"a diagonal is filled with a scalar, but {val} is a {val.type}")
    return val


def fill_diagonal(a: TensorLike, val: TensorLike) -> Tensor:
    """Return a copy of `a` whose items with all indices equal are the scalar `val`."""
    a = as_tensor_variable(a)
    if a.ndim < 2:
        raise TypeError(f"{a}, a {a.type}, has no diagonal")
    if a.ndim == 2:
        return fill_diagonal_offset(a, val, 0)
    side, *others = (shape_i(a, axis) for axis in range(a.ndim))
    message = "beyond two dimensions, fill_diagonal needs axes of one length"
    side = require(side, ValueError, message, *(logic.eq(side, n) for n in others))
    steps = arange(side, dtype="int64")
    return set_subtensor(a[(steps,) * a.ndim], _as_scalar(val, a))


def fill_diagonal_offset(a: TensorLike, val: TensorLike, offset: TensorLike) -> Tensor:
    """Return a copy of the matrix `a` in which a diagonal is the scalar `val`."""
    a = as_tensor_variable(a)
    if a.ndim != 2:
        raise TypeError(f"expected a matrix, but {a} is a {a.type}")
    return set_subtensor(_diagonal_part(a, offset), _as_scalar(val, a))


class Band(NativeOp[Tensor]):
    """The base of matrices of zeros and ones, made from two lengths and an offset."""

    __props__ = ("dtype",)
    fills_below: bool

    def __init__(self, dtype: DTypeLike | None = None) -> None:
        self.dtype = dtype_name(config.floatX if dtype is None else dtype)

    def make_node(self, n: TensorLike, m: TensorLike, k: TensorLike) -> Apply[Tensor]:
        inputs = [as_integer(x, f"each argument of {type(self).__name__}") for x in (n, m, k)]
        return Apply(self, inputs, [TensorType(self.dtype, [False, False])()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        n, m, k = map(int, inputs)
        if min(n, m) < 0:
            raise ValueError("negative dimensions are not allowed")
        make: Callable[..., Array] = np.tri if self.fills_below else np.eye
        output_storage[0][0] = make(n, m, max(-n, min(k, m)), self.dtype)

    def inline(self, node: Apply[Tensor], code: Routine, *inputs: View) -> View:
        return code.folded(node)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("band")

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        one = np.ones((), self.dtype).tobytes()
        return NativeCall("band", fills_below=self.fills_below, one=one)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        if any(stacked[:2]):
            return None
        rows, columns = (coordinates(self(*inputs[:2], 0), axis) for axis in (0, 1))
        compare = logic.le if self.fills_below else logic.eq
        return compare(columns - rows, shape_padright(inputs[2], 2)).astype(self.dtype)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [node.inputs[:2]]

    def do_constant_folding(self, node: Apply[Tensor]) -> bool:
        rows, columns = (int(get_scalar_constant_value(n)) for n in node.inputs[:2])
        return rows * columns <= _LARGEST_FOLDED

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The inputs only say where the ones go."""
        return [[False]] * 3

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return disconnected(3)


class Eye(Band):
    """Ones on a diagonal."""

    fills_below = False


class Tri(Band):
    """Ones on and below a diagonal."""

    fills_below = True


def eye(
    n: TensorLike, m: TensorLike | None = None, k: TensorLike = 0, dtype: DTypeLike | None = None
) -> Tensor:
    """Return `n` by `m` zeros with ones on diagonal `k`; by default square, of ``floatX``."""
    return Eye(dtype)(n, n if m is None else m, k)


def tri(
    N: TensorLike, M: TensorLike | None = None, k: TensorLike = 0, dtype: DTypeLike | None = None
) -> Tensor:
    """Return `N` by `M` zeros with ones on and below diagonal `k`."""
    return Tri(dtype)(N, N if M is None else M, k)


def identity_like(x: TensorLike) -> Tensor:
    """Return `eye` in the shape and dtype of the matrix `x`."""
    x = as_tensor_variable(x)
    if x.ndim != 2:
        raise TypeError(f"expected a matrix, but {x} is a {x.type}")
    return eye(shape_i(x, 0), shape_i(x, 1), dtype=x.dtype)


def _triangle(m: TensorLike, k: TensorLike, keeps_lower: bool) -> Tensor:
    m = as_tensor_variable(m)
    if m.ndim < 2:
        raise TypeError(f"{m}, a {m.type}, has no triangles")
    rows, columns = (arange(shape_i(m, a), dtype="int64") for a in (m.ndim - 2, m.ndim - 1))
    offsets = columns - rows.dimshuffle(0, "x")
    keeps = (logic.le if keeps_lower else logic.ge)(offsets, as_integer(k, "the offset"))
    return logic.switch(shape_padleft(keeps, m.ndim - 2), m, m.zeros_like())


def tril(m: TensorLike, k: TensorLike = 0) -> Tensor:
    """Return `m` with zeros above diagonal `k` of its last two axes."""
    return _triangle(m, k, True)


def triu(m: TensorLike, k: TensorLike = 0) -> Tensor:
    """Return `m` with zeros below diagonal `k` of its last two axes."""
    return _triangle(m, k, False)
