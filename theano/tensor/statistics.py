"""The functions that reduce tensors.

`axis` is one axis, several, or None for all. With `keepdims`, the reduced axes stay, broadcastable.
"""

from __future__ import annotations

import builtins
import typing
from collections.abc import Callable, Sequence

import numpy as np

from theano.dialect import dialect
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.op import Op, outputs_of
from theano.gradient.barriers import disconnected_grad
from theano.scalar.base import conjugate, literal_value
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.axes import insert_axes, some_axes
from theano.tensor.methods import Axes
from theano.tensor.reduce import All, Any, Argmax, CAReduce, Max, MaxOrMinusInfinity, Min, Prod, Sum
from theano.tensor.shape import flatten, shape_i
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Moves


def _reduce(
    op_class: Callable[..., CAReduce], x: TensorLike, axis: Axes, keepdims: bool, *options: object
) -> Tensor:
    x = as_tensor_variable(x)
    axes = some_axes(axis, x.ndim)
    result = op_class(None if axis is None else axes, *options)(x)
    return insert_axes(result, axes) if keepdims else result


def makeKeepDims(x: TensorLike, y: TensorLike, axis: Axes) -> Tensor:
    """Return `y`, a reduction of `x` along `axis`, as `keepdims` would have left it."""
    return insert_axes(as_tensor_variable(y), some_axes(axis, as_tensor_variable(x).ndim))


def sum(
    input: TensorLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
) -> Tensor:
    """Return the sum, accumulated in `acc_dtype`, by default the widest of the input's kind."""
    return _reduce(Sum, input, axis, keepdims, dtype, acc_dtype)


def prod(
    input: TensorLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
    no_zeros_in_input: bool = False,
) -> Tensor:
    """Return the product, with the dtypes of `sum`."""
    return _reduce(Prod, input, axis, keepdims, dtype, acc_dtype, no_zeros_in_input)


def max(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return the largest item."""
    return _reduce(Max, x, axis, keepdims)


def min(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return the smallest item."""
    return _reduce(Min, x, axis, keepdims)


def all(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Tell whether no item is zero."""
    return _reduce(All, x, axis, keepdims, dialect().truth_dtype)


def any(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Tell whether some item is not zero."""
    return _reduce(Any, x, axis, keepdims, dialect().truth_dtype)


def _position(x: TensorLike, axis: Axes, keepdims: bool, smallest: bool) -> Tensor:
    x = as_tensor_variable(x)
    axes = some_axes(axis, x.ndim)
    if len(axes) == 1:
        result = Argmax(axes[0], smallest)(x)
    else:
        kept = [a for a in range(x.ndim) if a not in axes]
        result = Argmax(-1, smallest)(
            flatten(x.dimshuffle([*kept, *(axes or ["x"])]), len(kept) + 1)
        )
    return insert_axes(result, axes) if keepdims else result


def argmax(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return the position of the first largest item; along several axes, as if they were flat."""
    return _position(x, axis, keepdims, False)


def argmin(x: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return the position of the first smallest item; along several axes, as if they were flat."""
    return _position(x, axis, keepdims, True)


class MaxAndArgmax(Moves, Op[Tensor]):
    """`max` and `argmax` along `axis`, as one node. A rewrite separates them."""

    __props__ = ("axis",)

    def __init__(self, axis: Axes = None) -> None:
        # In the op of a node, these are the sorted axes counted from the front.
        self.axis = typing.cast("tuple[int, ...]", tuple(axis) if isinstance(axis, list) else axis)

    def make_node(self, x: TensorLike, axis: Axes = None) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        axes = some_axes(self.axis if axis is None else axis, x.ndim)
        largest = Max(axes).make_node(x).outputs[0].type
        return Apply(MaxAndArgmax(axes), [x], [largest(), largest.clone(dtype="int64")()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        (x,), count = inputs, len(self.axis)
        moved = np.moveaxis(x, self.axis, range(x.ndim - count, x.ndim))
        kept, merged = moved.shape[: x.ndim - count], moved.shape[x.ndim - count :]
        lines = moved.reshape(*kept, int(np.prod(merged)))
        output_storage[0][0] = np.asarray(lines.max(-1))
        output_storage[1][0] = np.asarray(lines.argmax(-1), "int64")

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Sequence[Tensor] | None:
        return outputs_of(MaxAndArgmax([axis + 1 for axis in self.axis]), inputs[0])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[n for axis, n in enumerate(shapes[0]) if axis not in self.axis]] * 2

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return Max(self.axis).grad(inputs, output_grads[:1])

    def __str__(self) -> str:
        return "MaxAndArgmax"


def max_and_argmax(a: TensorLike, axis: Axes = None, keepdims: bool = False) -> list[Tensor]:
    """Return `max` and `argmax`."""
    results = outputs_of(MaxAndArgmax(), a, axis)
    return [makeKeepDims(a, x, axis) for x in results] if keepdims else results


def ptp(a: TensorLike, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return the largest item less the smallest."""
    return max(a, axis, keepdims) - min(a, axis, keepdims)


def _average(
    x: Tensor,
    axis: Axes,
    keepdims: bool,
    dtype: DTypeLike | None = None,
    acc_dtype: DTypeLike | None = None,
    ddof: TensorLike = 0,
) -> Tensor:
    """Return the sum divided by the number of items less `ddof`."""
    wanted = dtype or ("float16" if x.dtype == "float16" else None)
    total = sum(x, axis, "float32" if wanted == "float16" else dtype, keepdims, acc_dtype)
    lengths: Lengths = [shape_i(x, a) for a in some_axes(axis, x.ndim)]
    count = math.mul(*lengths or [1])
    count = count if isinstance(ddof, int) and ddof == 0 else count - ddof
    result: Tensor = total / math.cast(
        count, "float32" if total.dtype in ("float32", "complex64") else "float64"
    )
    return result.astype(wanted) if wanted else result


def _named(result: Tensor, name: str) -> Tensor:
    if dialect().names_statistics:
        result.name = name
    return result


def mean(
    input: TensorLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    op: bool = False,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
) -> Tensor:
    """Return the mean; of integers, as a float64. `op` has no effect."""
    return _named(_average(as_tensor_variable(input), axis, keepdims, dtype, acc_dtype), "mean")


def _scale(size: Tensor, axis: Axes, order: TensorLike) -> Tensor:
    """Return a factor that keeps a sum of ``size ** order`` in range, and is 1 where it can be.

    A norm is the same whatever this is, so no gradient goes through it.
    """
    limits = np.finfo(size.dtype)
    order = math.cast(order, size.dtype)
    leading = _reduce(MaxOrMinusInfinity, size * math.sgn(order), axis, True)
    leading = math.clip(builtins.abs(leading), limits.tiny, limits.max)
    bits = builtins.abs(order * math.log2(leading))
    is_safe = (bits < limits.maxexp // 2) | (builtins.abs(order) <= 1)
    # Only part of the way to 1, so that a gradient which is divided by it stays in range too.
    factor: Tensor = math.switch(is_safe, 1, leading ** (1 / (2 * abs(order)) - 1))
    return disconnected_grad(factor)


def _root(total: Tensor, order: TensorLike, scale: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Return ``total ** (1 / order) / scale``. Where that is 0, so is its slope, as for `abs`."""
    is_square, order = literal_value(as_tensor_variable(order)) == 2, math.cast(order, total.dtype)
    is_zero = math.eq(total, 0) & (order > 0)
    base = total + is_zero
    root: Tensor = math.sqrt(base) if is_square else base ** math.inv(order)
    kept = [a for a in range(scale.ndim) if total.ndim == scale.ndim or a not in axes]
    is_nonzero: Tensor = math.eq(is_zero, 0)
    return root * is_nonzero / scale.dimshuffle(kept)


def _variance(
    centred: Tensor,
    axis: Axes,
    ddof: TensorLike = 0,
    keepdims: bool = False,
    corrected: bool = False,
    correction: float | None = None,
) -> Tensor:
    ddof = ddof if correction is None else correction
    if isinstance(ddof, bool):
        raise ValueError("ddof must be a number; to keep the dimensions, pass keepdims by name")
    squares = math.sqr(builtins.abs(centred) if KIND[centred.dtype] == "c" else centred)
    result = _average(squares, axis, keepdims, ddof=ddof)
    if corrected:  # the mean's rounding error is the mean of what is left
        error = _average(centred, axis, keepdims) * _average(
            conjugate(centred), axis, keepdims, ddof=ddof
        )
        result = result - (math.real(error) if KIND[error.dtype] == "c" else error)
    return result


def _by_name(args: tuple[object, ...]) -> dict[str, typing.Any]:
    names = dialect().var_positionals
    if len(args) > len(names):
        raise TypeError(f"after the axis, only {', '.join(names)} may be given by position")
    return dict(zip(names, args))


def var(input: TensorLike, axis: Axes = None, *args: object, **options: typing.Any) -> Tensor:
    """Return the variance. The options are ``ddof=0``, ``keepdims=False`` and ``corrected=False``.

    Which of them may be given by position depends on the dialect. `correction` is the array API
    standard's name for `ddof`.
    """
    x = as_tensor_variable(input)
    return _named(_variance(x - _average(x, axis, True), axis, **_by_name(args), **options), "var")


def std(input: TensorLike, axis: Axes = None, *args: object, **options: typing.Any) -> Tensor:
    """Return the square root of `var`, also where that is out of range."""
    x = as_tensor_variable(input)
    centred = x - _average(x, axis, True)
    scale = _scale(builtins.abs(centred), axis, 2)
    total = _variance(centred * scale, axis, **_by_name(args), **options)
    return _named(_root(total, 2, scale, some_axes(axis, x.ndim)), "std")


def norm(x: TensorLike, L: float, axis: Axes = None, keepdims: bool = False) -> Tensor:
    """Return the `L`-norm. That of order 0 counts the items that are not zero."""
    size = math.abs_(x)
    if L == 0:
        return sum(math.neq(size, 0), axis, keepdims=keepdims)
    if isinstance(L, float) and builtins.abs(L) == float("inf"):
        return (max if L > 0 else min)(size, axis, keepdims)
    if KIND[size.dtype] in "biu":
        x = size = size.astype("float64")
    if L == 1:
        return sum(size, axis, keepdims=keepdims)
    scale = _scale(size, axis, L)
    total = sum(math.abs_(x * scale) ** L, axis, keepdims=keepdims)
    return _root(total, L, scale, some_axes(axis, size.ndim))
