"""``pad``, in each of NumPy's modes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from theano.gof.graph import Variable
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.scalar.weak import is_truth, weak_of
from theano.tensor import math, statistics
from theano.tensor.axes import one_axis, shape_padright
from theano.tensor.creation import alloc, arange
from theano.tensor.joining import join
from theano.tensor.shape import as_integer, require, shape_i
from theano.tensor.standard.summaries import median
from theano.tensor.static import uniform_value
from theano.tensor.subtensor import set_subtensor, sliced
from theano.tensor.var import Tensor, as_tensor_variable
from theano.tensor.widening import widened


def _as_item(value: Tensor, x: Tensor) -> Tensor:
    """Return `value` in the dtype of `x`, unless that is weak and so will widen to hold it."""
    if is_truth(x):
        return math.neq(value, 0)
    return value if weak_of(x) else value.astype(x.dtype)


class Border(NamedTuple):
    """The `width` places before or after `x` along `axis`."""

    x: Tensor
    axis: int
    width: Tensor
    is_after: bool

    @property
    def length(self) -> Tensor:
        """That of `x`."""
        return shape_i(self.x, self.axis)

    def positions(self) -> Tensor:
        """Return the places, counted from the first item of `x`."""
        return arange(self.width, dtype="int64") + (self.length if self.is_after else -self.width)

    def along(self, vector: Tensor) -> Tensor:
        """Return `vector`, ready to be broadcast against the border."""
        return shape_padright(vector, self.x.ndim - 1 - self.axis)

    def edge(self, is_last: bool) -> Tensor:
        """Return the first or the last slice of `x`, with its axis."""
        return sliced(self.x, self.axis, (-1 if is_last else 0)).dimshuffle(
            [*range(self.axis), "x", *range(self.axis, self.x.ndim - 1)]
        )

    def filled(self, value: Tensor) -> Tensor:
        """Return the border, filled with `value`."""
        lengths = [self.width if k == self.axis else shape_i(self.x, k) for k in range(self.x.ndim)]
        return alloc(_as_item(value, self.x), *lengths)


def _constant(border: Border, value: TensorLike) -> Tensor:
    return border.filled(as_tensor_variable(value))


def _edge(border: Border, option: None) -> Tensor:
    return border.x.take(border.positions(), border.axis, "clip")


def _wrap(border: Border, option: None) -> Tensor:
    return border.x.take(border.positions(), border.axis, "wrap")


def _ramp(border: Border, end_value: TensorLike) -> Tensor:
    dtype = border.x.dtype
    wide = dtype if KIND[dtype] in "fc" else "float64"
    end = math.cast(end_value, wide)
    step = (border.edge(border.is_after).astype(wide) - end) / math.maximum(border.width, 1).astype(
        wide
    )
    counts = arange(border.width, dtype="int64")[:: -1 if border.is_after else 1]
    ramp = border.along(counts).astype(wide) * step + end
    return (ramp if wide == dtype else math.floor(ramp)).astype(dtype)


def _statistic(function: Callable[..., Tensor]) -> Callable[[Border, Any], Tensor]:
    def fill(border: Border, count: TensorLike | None) -> Tensor:
        x = border.x
        if count is not None:
            n = as_integer(count, "stat_length").astype("int64")
            n = require(n, ValueError, "stat_length must be positive", math.gt(n, 0))
            x = sliced(x, border.axis, slice(-n, None) if border.is_after else slice(n))
        value = function(x, border.axis, keepdims=True)
        if value.dtype != x.dtype:  # the mean of integers
            value = math.round_half_to_even(value).astype(x.dtype)
        return border.filled(value)

    return fill


def _mirror(repeats_edge: bool) -> Callable[[Border, str], Tensor]:
    def fill(border: Border, kind: str) -> Tensor:
        if kind not in ("even", "odd"):
            raise ValueError(f'reflect_type must be "even" or "odd", got {kind!r}')
        n = border.length
        period = math.maximum(2 * n if repeats_edge else 2 * n - 2, 1)
        turns, place = divmod(border.positions(), period)
        is_back = place >= n
        index = math.switch(is_back, period - place - int(repeats_edge), place)
        items = border.x.take(index, border.axis)
        if kind == "even":
            return items
        # Each reflection through an end adds twice that end.
        firsts, lasts = (
            border.along(count).astype(items.dtype) * border.edge(is_last)
            for count, is_last in ((-2 * turns, False), (2 * (turns + is_back), True))
        )
        return firsts + lasts + math.switch(border.along(is_back), -items, items)

    return fill


#: For each mode: what makes a border, the name of its option, and the default of that.
_MODES: dict[str, tuple[Callable[[Border, Any], Tensor], str, object]] = {
    "constant": (_constant, "constant_values", 0),
    "empty": (_constant, "", 0),
    "edge": (_edge, "", None),
    "wrap": (_wrap, "", None),
    "linear_ramp": (_ramp, "end_values", 0),
    "maximum": (_statistic(statistics.max), "stat_length", None),
    "minimum": (_statistic(statistics.min), "stat_length", None),
    "mean": (_statistic(statistics.mean), "stat_length", None),
    "median": (_statistic(median), "stat_length", None),
    "reflect": (_mirror(False), "reflect_type", "even"),
    "symmetric": (_mirror(True), "reflect_type", "even"),
}


def _stretched(value: Any, count: int, role: str) -> list[Any]:
    """Return `count` items, given them all or one."""
    if isinstance(value, Variable) and as_tensor_variable(value).ndim:
        var = as_tensor_variable(value)
        n = shape_i(var, 0)
        message = f"{role} has the wrong length"
        var = require(var, ValueError, message, math.eq(n, 1) | math.eq(n, count))
        return [var[math.minimum(n - 1, k)] for k in range(count)]
    items = list(value) if _rank(value) else [value]
    if len(items) not in (1, count):
        raise ValueError(f"{role} has {len(items)} entries where 1 or {count} are needed")
    return items * count if len(items) == 1 else items


def _rank(value: object) -> int:
    if isinstance(value, (list, tuple)):
        return 1 + max(map(_rank, value), default=0)
    return getattr(value, "ndim", 0)


def _pairs(value: object, ndim: int, role: str) -> list[list[Any]]:
    """Return a value for before and after each axis, from one, a pair, or pairs."""
    rows = _stretched(value, ndim, role) if _rank(value) > 1 else [value] * ndim
    return [_stretched(row, 2, role) for row in rows]


def _width(value: TensorLike) -> Tensor:
    width, message = as_integer(value, "each width of pad"), "a width of pad cannot be negative"
    known = uniform_value(width)
    if known is not None and known < 0:
        raise ValueError(f"{message}, got {known}")
    width = width.astype("int64")
    return width if known is not None else require(width, ValueError, message, math.ge(width, 0))


def pad(array: TensorLike, pad_width: object, mode: str = "constant", **kwargs: object) -> Tensor:
    """Return `array` with borders, as ``numpy.pad`` does.

    `pad_width` is one width, a pair (before, after), such a pair for each axis, or a dict of them
    by axis. The widths may be symbolic. The modes, with their options, are "constant"
    (`constant_values`), "edge", "wrap", "reflect" and "symmetric" (`reflect_type`), "linear_ramp"
    (`end_values`), "maximum", "minimum", "mean" and "median" (`stat_length`), and "empty".

    >>> T.pad([1, 2, 3], (2, 1), "reflect").eval()
    array([3, 2, 1, 2, 3, 2])
    """
    x = as_tensor_variable(array)
    if mode not in _MODES:
        raise ValueError(f"the mode of pad must be one of {list(_MODES)}, got {mode!r}")
    fill, name, default = _MODES[mode]
    if unknown := sorted(kwargs.keys() - {name}):
        raise ValueError(f"the mode {mode!r} of pad does not take {', '.join(unknown)}")
    if isinstance(pad_width, dict):
        by_axis = {one_axis(axis, x.ndim): pair for axis, pair in pad_width.items()}
        pad_width = [_stretched(by_axis.get(k, 0), 2, "pad_width") for k in range(x.ndim)]
    widths = {
        axis: [_width(n) for n in pair]
        for axis, pair in enumerate(_pairs(pad_width, x.ndim, "pad_width"))
    }
    widths = {k: pair for k, pair in widths.items() if any(uniform_value(n) != 0 for n in pair)}
    option = kwargs.get(name, default)
    if fill is _ramp or (name == "reflect_type" and option == "odd"):
        x = widened(x)
    if fill is _constant and widths and not _rank(option):
        return _framed(x, widths, as_tensor_variable(option))
    options = _pairs(option, x.ndim, name)
    for axis, pair in widths.items():
        before, after = (
            fill(Border(x, axis, width, bool(side)), options[axis][side])
            for side, width in enumerate(pair)
        )
        x = join(axis, before, x, after)
    return x


def _framed(x: Tensor, widths: dict[int, list[Tensor]], value: Tensor) -> Tensor:
    """Return `x` amid one value, which takes one copy however many axes are padded."""
    lengths, inside = [shape_i(x, k) for k in range(x.ndim)], [slice(None)] * x.ndim
    for axis, (before, after) in widths.items():
        inside[axis] = slice(before, before + lengths[axis])
        lengths[axis] = before + lengths[axis] + after
    return set_subtensor(alloc(_as_item(value, x), *lengths)[tuple(inside)], x)
