"""Convolution of films whose time comes before their channels."""

from __future__ import annotations

from collections.abc import Sequence

from theano.scalar.operators import TensorLike
from theano.tensor.nnet import conv_shapes
from theano.tensor.nnet.conv_ops import AbstractConv3d
from theano.tensor.nnet.conv_shapes import ShapeHint
from theano.tensor.shape import addbroadcast
from theano.tensor.var import Tensor, as_tensor_variable

_SWAPPED = (0, 2, 1, 3, 4)


def _channels_first(x: TensorLike, hint: ShapeHint | None) -> tuple[Tensor, list[int | None]]:
    x, lengths = as_tensor_variable(x), conv_shapes.read_hint(hint, 5, "a shape")
    if x.ndim != 5:
        raise TypeError(f"conv3d needs tensors with 5 axes, but {x} is a {x.type}")
    return x.dimshuffle(_SWAPPED), [lengths[axis] for axis in _SWAPPED]


def conv3d(
    signals: TensorLike,
    filters: TensorLike,
    signals_shape: ShapeHint | None = None,
    filters_shape: ShapeHint | None = None,
    border_mode: str | Sequence[str] = "valid",
) -> Tensor:
    """Convolve `signals`, by ``(film, time, channel, row, column)``, with `filters` likewise.

    `border_mode` is "valid", "full" or "half", or one of those for each of the three axes.
    """
    x, x_hint = _channels_first(signals, signals_shape)
    w, w_hint = _channels_first(filters, filters_shape)
    names = [border_mode] * 3 if isinstance(border_mode, str) else list(border_mode)
    if len(names) != 3 or not set(names) <= set(conv_shapes.NAMED_BORDERS):
        raise ValueError(
            f"border_mode must be among {conv_shapes.NAMED_BORDERS}; got {border_mode}"
        )
    # The op takes one name for all axes, so the widest border is cut down to the others.
    widest = max(names, key=("valid", "half", "full").index)
    result = AbstractConv3d(x_hint, w_hint, widest)(x, w)
    known: dict[int, conv_shapes.Length | None] = {0: x_hint[0], 1: w_hint[0]}
    for axis, name in enumerate(names, 2):
        if name != widest:
            taps = w.shape[axis]
            cut = conv_shapes.padding(widest, taps)[0] - conv_shapes.padding(name, taps)[0]
            result = result[(slice(None),) * axis + (slice(cut, result.shape[axis] - cut),)]
        if axis > 2 or w_hint[axis] == 1:
            known[axis] = conv_shapes.get_conv_shape_1axis(x_hint[axis], w_hint[axis], name, 1)
    return addbroadcast(result, *[axis for axis, n in known.items() if n == 1]).dimshuffle(_SWAPPED)
