"""The arithmetic of a convolution's shapes. A length is a number, a variable or None."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import SupportsIndex, TypeAlias, TypeVar, cast, overload

import numpy as np

from theano.gof.graph import Variable
from theano.gof.hints import Array
from theano.tensor.static import uniform_value
from theano.tensor.var import Tensor

NAMED_BORDERS = ("valid", "full", "half")
#: A length, a stride or a padding.
Length: TypeAlias = int | Tensor
#: A shape, of which some lengths may not be known.
PartialShape: TypeAlias = Sequence[Length | None] | Tensor | Array
#: What a program may say of a shape.
ShapeHint: TypeAlias = Sequence[float | np.integer | Tensor | None] | Tensor | Array
#: A stride or a dilation for each axis.
Steps: TypeAlias = Sequence[Length] | Array
#: For one axis: a named border, the padding at both ends, or a pair of paddings.
Border: TypeAlias = str | Length | Sequence[Length]
#: One border for all axes, or one for each.
BorderMode: TypeAlias = str | Length | Sequence[Border] | Array
#: The padding at both ends of an axis, or that before and that after it.
Padding: TypeAlias = int | tuple[int, ...]
LengthT = TypeVar("LengthT", int, Tensor, Length)
_LARGEST = 2**31 - 1


def known_integer(value: object) -> int | None:
    """Return `value` as an int, or None if it is None or not known until it is computed."""
    value = uniform_value(value) if isinstance(value, Variable) else value
    return None if value is None else operator.index(cast("SupportsIndex", value))


def read_hint(hint: ShapeHint | None, ndim: int, name: str) -> tuple[int | None, ...]:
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


def _integers(values: Iterable[object], count: int, least: int) -> tuple[int, ...] | None:
    try:
        items = [known_integer(value) for value in values]
    except TypeError:
        return None
    valid = tuple(n for n in items if n is not None and least <= n <= _LARGEST)
    return valid if len(items) == len(valid) == count else None


def read_steps(steps: Steps | None, ndim: int, name: str) -> tuple[int, ...]:
    """Return strides or dilations as `ndim` positive integers. None stands for ones."""
    items = (1,) * ndim if steps is None else _integers(steps, ndim, 1)
    if items is None:
        raise ValueError(f"{name} must be {ndim} positive integers; got {steps}")
    return items


def read_border(mode: BorderMode, ndim: int) -> str | tuple[Padding, ...]:
    """Return `mode` as a name, or as a tuple that has a padding or a pair of them for each axis."""
    if isinstance(mode, str) and mode in NAMED_BORDERS:
        return mode
    axes = mode if isinstance(mode, (tuple, list, np.ndarray)) else [mode] * ndim
    read = [_integers(x if isinstance(x, (tuple, list)) else (x, x), 2, 0) for x in axes]
    pairs = [pair for pair in read if pair is not None]
    if not len(read) == len(pairs) == ndim:
        raise ValueError(
            f"border_mode must be one of {NAMED_BORDERS}, a padding that is not negative, or "
            f"{ndim} "
            f"paddings or pairs of them; got {mode!r}"
        )
    paddings = tuple(pair[0] if pair[0] == pair[1] else pair for pair in pairs)
    return paddings if any(paddings) else "valid"


def borders_by_axis(mode: BorderMode, ndim: int) -> Sequence[str | Padding]:
    """Return the border of each axis."""
    mode = read_border(mode, ndim)
    return [mode] * ndim if isinstance(mode, str) else mode


def padding(border: str | Padding, span: LengthT) -> tuple[LengthT | int, ...]:
    """Return the padding before and after an axis, for a filter that covers `span` items."""
    if isinstance(border, str):
        named: dict[str, LengthT | int] = {"valid": 0, "full": span - 1, "half": span // 2}
        return named[border], named[border]
    return border if isinstance(border, tuple) else (border, border)


def border_mode_to_pad(
    mode: BorderMode, convdim: int, kshp: Sequence[LengthT]
) -> tuple[tuple[LengthT | int, ...], ...]:
    """Return the padding before and after each axis, for dilated filters of the shape `kshp`."""
    return tuple(
        padding(border, kshp[k]) for k, border in enumerate(borders_by_axis(mode, convdim))
    )


def _slack(kernel: Length, border: Border, dilation: Length) -> Length:
    """Return how much longer the result of a convolution without strides is than the image."""
    span = (kernel - 1) * dilation + 1
    (checked,) = borders_by_axis(border if isinstance(border, str) else [border], 1)
    before, after = padding(checked, span)
    return before + after - span + 1


def get_conv_shape_1axis(
    image_shape: Length | None,
    kernel_shape: Length | None,
    border_mode: Border | None,
    subsample: Length | None,
    dilation: Length | None = 1,
) -> Length | None:
    """Return the length of the result along one axis."""
    if image_shape is None or kernel_shape is None:
        return None
    if border_mode is None or subsample is None or dilation is None:
        return None
    length = image_shape + _slack(kernel_shape, border_mode, dilation)
    return length if known_integer(subsample) == 1 else (length - 1) // subsample + 1


def get_conv_gradinputs_shape_1axis(
    kernel_shape: Length | None,
    top_shape: Length | None,
    border_mode: Border | None,
    subsample: Length | None,
    dilation: Length | None,
) -> Length | None:
    """Return the length of the images along one axis. With a stride, it cannot be told."""
    if kernel_shape is None or top_shape is None or border_mode is None or dilation is None:
        return None
    if known_integer(subsample) != 1:
        return None
    return top_shape - _slack(kernel_shape, border_mode, dilation)


def get_conv_gradweights_shape_1axis(
    image_shape: Length | None,
    top_shape: Length | None,
    border_mode: Border | None,
    subsample: Length | None,
    dilation: Length | None,
) -> Length | None:
    """Return the length of the filters along one axis. A stride or a half border hides it."""
    if image_shape is None or top_shape is None or border_mode is None or dilation is None:
        return None
    if known_integer(subsample) != 1 or border_mode == "half":
        return None
    if border_mode == "full":
        return (top_shape - image_shape) // dilation + 1
    return (image_shape + _slack(1, border_mode, 1) - top_shape) // dilation + 1


def _along_axes(
    rule: Callable[..., Length | None],
    a: PartialShape,
    b: PartialShape,
    mode: BorderMode,
    subsample: Steps,
    dilation: Steps | None,
) -> list[Length | None]:
    """Apply `rule` to the last lengths of the shapes `a` and `b`."""
    ndim = len(subsample)
    dilation = (1,) * ndim if dilation is None else dilation
    return [
        rule(a[k - ndim], b[k - ndim], border, subsample[k], dilation[k])
        for k, border in enumerate(borders_by_axis(mode, ndim))
    ]


@overload
def get_conv_output_shape(
    image_shape: Sequence[int],
    kernel_shape: Sequence[int],
    border_mode: BorderMode,
    subsample: Sequence[int],
    filter_dilation: Sequence[int] | None = ...,
) -> tuple[int, ...]: ...
@overload
def get_conv_output_shape(
    image_shape: Sequence[Length] | Tensor,
    kernel_shape: Sequence[Length] | Tensor,
    border_mode: BorderMode,
    subsample: Steps,
    filter_dilation: Steps | None = ...,
) -> tuple[Length, ...]: ...
@overload
def get_conv_output_shape(
    image_shape: PartialShape,
    kernel_shape: PartialShape,
    border_mode: BorderMode,
    subsample: Steps,
    filter_dilation: Steps | None = ...,
) -> tuple[Length | None, ...]: ...
def get_conv_output_shape(
    image_shape: PartialShape,
    kernel_shape: PartialShape,
    border_mode: BorderMode,
    subsample: Steps,
    filter_dilation: Steps | None = None,
) -> tuple[Length | None, ...]:
    """Return the shape of the result of a convolution."""
    space = _along_axes(
        get_conv_shape_1axis, image_shape, kernel_shape, border_mode, subsample, filter_dilation
    )
    return image_shape[0], kernel_shape[0], *space


def get_conv_gradinputs_shape(
    kernel_shape: PartialShape,
    top_shape: PartialShape,
    border_mode: BorderMode,
    subsample: Steps,
    filter_dilation: Steps | None = None,
    num_groups: int = 1,
) -> tuple[Length | None, ...]:
    """Return the shape of the images, from those of the filters and the result."""
    rule, channels = get_conv_gradinputs_shape_1axis, kernel_shape[-len(subsample) - 1]
    space = _along_axes(rule, kernel_shape, top_shape, border_mode, subsample, filter_dilation)
    return top_shape[0], None if channels is None else channels * num_groups, *space


def get_conv_gradweights_shape(
    image_shape: PartialShape,
    top_shape: PartialShape,
    border_mode: BorderMode,
    subsample: Steps,
    filter_dilation: Steps | None = None,
    num_groups: int = 1,
    unshared: bool = False,
) -> tuple[Length | None, ...]:
    """Return the shape of the filters, from those of the images and the result."""
    rule, channels = get_conv_gradweights_shape_1axis, image_shape[1]
    space = _along_axes(rule, image_shape, top_shape, border_mode, subsample, filter_dilation)
    places = [top_shape[k + 2] for k in range(len(space) * bool(unshared))]
    return top_shape[1], *places, None if channels is None else channels // num_groups, *space


def check_conv_gradinputs_shape(
    image_shape: Sequence[Length | None] | Array,
    kernel_shape: Sequence[Length | None] | Array,
    output_shape: Sequence[Length | None] | Array,
    border_mode: BorderMode,
    subsample: Steps,
    filter_dilation: Steps | None = None,
) -> bool:
    """Tell whether nothing that is known of the three shapes rules out this convolution."""
    if {len(image_shape), len(kernel_shape), len(output_shape)} != {len(subsample) + 2}:
        return False
    options = border_mode, subsample, filter_dilation
    candidates = zip(get_conv_output_shape(image_shape, kernel_shape, *options), output_shape)
    return all(len(set(map(known_integer, pair)) - {None}) < 2 for pair in candidates)
