"""Bilinear upsampling."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias, cast

from theano.configdefaults import config
from theano.scalar import logic
from theano.scalar.dtypes import upcast
from theano.scalar.operators import TensorLike
from theano.tensor.axes import shape_padright
from theano.tensor.creation import arange
from theano.tensor.nnet.conv_shapes import Length, known_integer
from theano.tensor.shape import as_integer, shape_i, unbroadcast
from theano.tensor.subtensor import take
from theano.tensor.var import Tensor, as_tensor_variable

#: A whole number, a numerator and a denominator, or such a pair for each axis.
Ratios: TypeAlias = Length | Sequence[Length] | Sequence[Sequence[Length]]


def _ratio(value: TensorLike) -> Tensor:
    ratio = as_integer(value, "a ratio of upsampling").astype("int64")
    if (known := known_integer(ratio)) is not None and known < 1:
        raise ValueError(f"a ratio of upsampling must be positive, not {known}")
    return ratio


def bilinear_kernel_1D(ratio: TensorLike, normalize: bool = True) -> Tensor:
    """Return 1, 2, ..., `ratio`, ..., 2, 1; divided by `ratio` if `normalize`."""
    ratio = _ratio(ratio)
    kernel = (ratio - abs(arange(1 - ratio, ratio))).astype(config.floatX)
    return kernel / ratio.astype(config.floatX) if normalize else kernel


def bilinear_kernel_2D(ratio: TensorLike, normalize: bool = True) -> Tensor:
    """Return the outer product of `bilinear_kernel_1D` with itself."""
    kernel = bilinear_kernel_1D(ratio, normalize)
    return shape_padright(kernel) * kernel


def _stretched(x: Tensor, axis: int, up: Length, down: Length) -> Tensor:
    """Interpolate `up` items for each along `axis`, and keep every `down`-th."""
    numbers = [known for n in (up, down) if (known := known_integer(_ratio(n))) is not None]
    if len(numbers) == 2:
        up, down = (n // math.gcd(*numbers) for n in numbers)
    up, down, last = _ratio(up), _ratio(down), shape_i(x, axis) - 1
    fine = arange(0, (last + 1) * up, down, "int64") - (up - 1) // 2
    fine = logic.minimum(logic.maximum(fine, 0), last * up)
    weight = shape_padright((fine % up).astype(x.dtype) / up.astype(x.dtype), 3 - axis)
    below, above = take(x, fine // up, axis), take(x, (fine + up - 1) // up, axis)
    return below * (1 - weight) + above * weight


def _upsampled(input: TensorLike, rows: Sequence[Length], columns: Sequence[Length]) -> Tensor:
    x = as_tensor_variable(input)
    if x.ndim != 4:
        raise TypeError(f"upsampling needs a tensor with 4 axes, but {x} is a {x.type}")
    x = x.astype(upcast(x.dtype, config.floatX))
    return unbroadcast(_stretched(_stretched(x, 3, *columns), 2, *rows), 2, 3)


def frac_bilinear_upsampling(input: TensorLike, frac_ratio: Ratios) -> Tensor:
    """Upsample by a whole number, a pair (numerator, denominator), or such a pair for each axis."""
    ratio = frac_ratio if isinstance(frac_ratio, (tuple, list)) else (frac_ratio, 1)
    pairs = ratio if any(isinstance(x, (tuple, list)) for x in ratio) else (ratio, ratio)
    if len(pairs) != 2 or not all(isinstance(x, (tuple, list)) and len(x) == 2 for x in pairs):
        raise ValueError(f"frac_ratio must be a pair of integers, or two pairs; got {frac_ratio}")
    return _upsampled(input, *cast("Sequence[Sequence[Length]]", pairs))


def bilinear_upsampling(
    input: TensorLike,
    ratio: Length | None = None,
    frac_ratio: Ratios | None = None,
    batch_size: Length | None = None,
    num_input_channels: Length | None = None,
    use_1D_kernel: bool = True,
) -> Tensor:
    """Stretch the last two of four axes by `ratio` or `frac_ratio`, repeating the borders.

    The last three arguments chose between implementations, and have no effect.
    """
    if ratio is not None and frac_ratio is None:
        return frac_bilinear_upsampling(input, (ratio, 1))
    if ratio is None and frac_ratio is not None:
        return frac_bilinear_upsampling(input, frac_ratio)
    raise ValueError("give either ratio or frac_ratio")
