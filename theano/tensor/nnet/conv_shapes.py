"""The arithmetic of a convolution's shapes. A length is a number, a variable or None."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.gof.graph import Variable
from theano.tensor.static import uniform_value

NAMED_BORDERS = ("valid", "full", "half")
#: For one axis: a named border, the padding at both ends, or a pair of paddings.
Border = Any
_LARGEST = 2**31 - 1


def known_integer(value: Any) -> int | None:
    """Return `value` as an int, or None if it is None or not known until it is computed."""
    value = uniform_value(value) if isinstance(value, Variable) else value
    return None if value is None else operator.index(value)


def read_hint(hint: Any, ndim: int, name: str) -> tuple[int | None, ...]:
    """Return a hint for a shape as `ndim` numbers, with None for those that are not known."""
    if hint is None or isinstance(hint, Variable):
        return (None,) * ndim
    # Programs written for Python 2 work out lengths by dividing, which now gives floats.
    whole = [int(n) if isinstance(n, float) and n.is_integer() else n for n in hint]
    try:
        lengths = tuple(map(known_integer, whole))
    except TypeError:
        lengths = ()
    if len(lengths) != ndim or any(n is not None and n < 0 for n in lengths):
        raise ValueError(f"{name} must have {ndim} lengths, each an integer or None; got {hint}")
    return lengths


def _integers(values: Any, count: int, least: int) -> tuple[int, ...] | None:
    try:
        items: Any = tuple(map(known_integer, values))
        return items if len(items) == count and all(least <= n <= _LARGEST for n in items) else None
    except TypeError:
        return None


def read_steps(steps: Any, ndim: int, name: str) -> tuple[int, ...]:
    """Return strides or dilations as `ndim` positive integers. None stands for ones."""
    items = (1,) * ndim if steps is None else _integers(steps, ndim, 1)
    if items is None:
        raise ValueError(f"{name} must be {ndim} positive integers; got {steps}")
    return items


def read_border(mode: Any, ndim: int) -> Any:
    """Return `mode` as a name, or as a tuple that has a padding or a pair of them for each axis."""
    if isinstance(mode, str) and mode in NAMED_BORDERS:
        return mode
    axes = mode if isinstance(mode, (tuple, list, np.ndarray)) else [mode] * ndim
    pairs: Any = [_integers(x if isinstance(x, (tuple, list)) else (x, x), 2, 0) for x in axes]
    if len(pairs) != ndim or None in pairs:
        raise ValueError(
            f"border_mode must be one of {NAMED_BORDERS}, a padding that is not negative, or "
            f"{ndim} "
            f"paddings or pairs of them; got {mode!r}"
        )
    paddings = tuple(pair[0] if pair[0] == pair[1] else pair for pair in pairs)
    return paddings if any(paddings) else "valid"


def borders_by_axis(mode: Any, ndim: int) -> Sequence[Border]:
    """Return the border of each axis."""
    mode = read_border(mode, ndim)
    return [mode] * ndim if isinstance(mode, str) else mode


def padding(border: Border, span: Any) -> tuple[Any, Any]:
    """Return the padding before and after an axis, for a filter that covers `span` items."""
    if isinstance(border, str):
        border = {"valid": 0, "full": span - 1, "half": span // 2}[border]
    return border if isinstance(border, tuple) else (border, border)


def border_mode_to_pad(mode: Any, convdim: int, kshp: Any) -> tuple[tuple[Any, Any], ...]:
    """Return the padding before and after each axis, for dilated filters of the shape `kshp`."""
    return tuple(
        padding(border, kshp[k]) for k, border in enumerate(borders_by_axis(mode, convdim))
    )


def _slack(kernel: Any, border: Border, dilation: int) -> Any:
    """Return how much longer the result of a convolution without strides is than the image."""
    span = (kernel - 1) * dilation + 1
    (border,) = borders_by_axis(border if isinstance(border, str) else [border], 1)
    before, after = padding(border, span)
    return before + after - span + 1


def get_conv_shape_1axis(
    image_shape: Any, kernel_shape: Any, border_mode: Border, subsample: Any, dilation: Any = 1
) -> Any:
    """Return the length of the result along one axis."""
    if any(x is None for x in (image_shape, kernel_shape, border_mode, subsample, dilation)):
        return None
    length = image_shape + _slack(kernel_shape, border_mode, dilation)
    return length if known_integer(subsample) == 1 else (length - 1) // subsample + 1


def get_conv_gradinputs_shape_1axis(
    kernel_shape: Any, top_shape: Any, border_mode: Border, subsample: Any, dilation: Any
) -> Any:
    """Return the length of the images along one axis. With a stride, it cannot be told."""
    unknown = any(x is None for x in (kernel_shape, top_shape, border_mode, dilation))
    if unknown or known_integer(subsample) != 1:
        return None
    return top_shape - _slack(kernel_shape, border_mode, dilation)


def get_conv_gradweights_shape_1axis(
    image_shape: Any, top_shape: Any, border_mode: Border, subsample: Any, dilation: Any
) -> Any:
    """Return the length of the filters along one axis. A stride or a half border hides it."""
    unknown = any(x is None for x in (image_shape, top_shape, border_mode, dilation))
    if unknown or known_integer(subsample) != 1 or border_mode == "half":
        return None
    if border_mode == "full":
        return (top_shape - image_shape) // dilation + 1
    return (image_shape + _slack(1, border_mode, 1) - top_shape) // dilation + 1


def _along_axes(rule: Any, a: Any, b: Any, mode: Any, subsample: Any, dilation: Any) -> list[Any]:
    """Apply `rule` to the last lengths of the shapes `a` and `b`."""
    ndim = len(subsample)
    dilation = (1,) * ndim if dilation is None else dilation
    return [
        rule(a[k - ndim], b[k - ndim], border, subsample[k], dilation[k])
        for k, border in enumerate(borders_by_axis(mode, ndim))
    ]


def get_conv_output_shape(
    image_shape: Any,
    kernel_shape: Any,
    border_mode: Any,
    subsample: Any,
    filter_dilation: Any = None,
) -> tuple[Any, ...]:
    """Return the shape of the result of a convolution."""
    space = _along_axes(
        get_conv_shape_1axis, image_shape, kernel_shape, border_mode, subsample, filter_dilation
    )
    return image_shape[0], kernel_shape[0], *space


def get_conv_gradinputs_shape(
    kernel_shape: Any,
    top_shape: Any,
    border_mode: Any,
    subsample: Any,
    filter_dilation: Any = None,
    num_groups: int = 1,
) -> tuple[Any, ...]:
    """Return the shape of the images, from those of the filters and the result."""
    rule, channels = get_conv_gradinputs_shape_1axis, kernel_shape[-len(subsample) - 1]
    space = _along_axes(rule, kernel_shape, top_shape, border_mode, subsample, filter_dilation)
    return top_shape[0], None if channels is None else channels * num_groups, *space


def get_conv_gradweights_shape(
    image_shape: Any,
    top_shape: Any,
    border_mode: Any,
    subsample: Any,
    filter_dilation: Any = None,
    num_groups: int = 1,
    unshared: bool = False,
) -> tuple[Any, ...]:
    """Return the shape of the filters, from those of the images and the result."""
    rule, channels = get_conv_gradweights_shape_1axis, image_shape[1]
    space = _along_axes(rule, image_shape, top_shape, border_mode, subsample, filter_dilation)
    places = [top_shape[k + 2] for k in range(len(space) * bool(unshared))]
    return top_shape[1], *places, None if channels is None else channels // num_groups, *space


def check_conv_gradinputs_shape(
    image_shape: Any,
    kernel_shape: Any,
    output_shape: Any,
    border_mode: Any,
    subsample: Any,
    filter_dilation: Any = None,
) -> bool:
    """Tell whether nothing that is known of the three shapes rules out this convolution."""
    if {len(image_shape), len(kernel_shape), len(output_shape)} != {len(subsample) + 2}:
        return False
    options = border_mode, subsample, filter_dilation
    candidates = zip(get_conv_output_shape(image_shape, kernel_shape, *options), output_shape)
    return all(len(set(map(known_integer, pair)) - {None}) < 2 for pair in candidates)
