"""The Fourier transforms of ``numpy.fft``, whose spectra are complex.

`norm` says which direction is divided by the length: "backward", "forward", or both by its root,
"ortho". A length that is given cuts the input, or pads it with zeros.
"""

from __future__ import annotations

from collections.abc import Sequence

from theano.configdefaults import config
from theano.gof.hints import DTypeLike
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.axes import one_axis, shape_padright, some_axes
from theano.tensor.creation import arange
from theano.tensor.fourier import Fourier
from theano.tensor.joining import roll
from theano.tensor.methods import Axes
from theano.tensor.shape import as_integer, shape_i
from theano.tensor.standard.making import float_dtype
from theano.tensor.static import uniform_value
from theano.tensor.subtensor import sliced
from theano.tensor.var import Tensor, as_tensor_variable

__all__ = [
    "fft", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifftn", "ifftshift", "ihfft", "irfft",
    "irfftn", "rfft", "rfftfreq", "rfftn",
]  # fmt: skip

Length = TensorLike | None
Lengths = Sequence[TensorLike] | None
# The power of the length by which the forward transform is divided.
_POWERS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


def _power(norm: str | None) -> float:
    if norm not in _POWERS:
        raise ValueError(f"norm must be one of {list(_POWERS)}, got {norm!r}")
    return _POWERS[norm]


def _length(a: Tensor, n: Length, axis: int) -> Tensor:
    given = shape_i(a, one_axis(axis, a.ndim)) if n is None else as_integer(n, "a length")
    return given.astype("int64")


def _transform(a: TensorLike, n: Length, axis: int, power: float) -> Tensor:
    a = as_tensor_variable(a)
    n = _length(a, n, axis)
    spectrum = Fourier()(a, n, axis)
    spectrum = spectrum / n.astype("float64") ** power if power else spectrum
    return spectrum.astype(upcast(float_dtype(a), "complex64"))


def _of_real(a: TensorLike, n: Length, axis: int, power: float) -> Tensor:
    a = as_tensor_variable(a)
    if KIND[a.dtype] == "c":
        raise TypeError(f"this transform needs real numbers, but {a} is a {a.type}")
    kept = slice(_length(a, n, axis) // 2 + 1)
    return sliced(_transform(a, n, axis, power), one_axis(axis, a.ndim), kept)


def _to_real(a: TensorLike, n: Length, axis: int, power: float) -> Tensor:
    a = as_tensor_variable(a)
    axis = one_axis(axis, a.ndim)
    n = 2 * (shape_i(a, axis) - 1) if n is None else _length(a, n, axis)
    half = sliced(a, axis, slice(n // 2 + 1)).astype(float_dtype(a))
    # Each frequency also stands for its mirror image, unless it is its own.
    k = shape_padright(arange(shape_i(half, axis), dtype="int64"), a.ndim - 1 - axis)
    doubled = math.switch(math.eq(k, 0) | math.eq(2 * k, n), half, 2 * half)
    return _transform(doubled, n, axis, power).real


def fft(a: TensorLike, n: Length = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """Return the discrete Fourier transform along `axis`."""
    return _transform(a, n, axis, _power(norm))


def ifft(a: TensorLike, n: Length = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """Invert `fft`."""
    return conjugate(_transform(conjugate(as_tensor_variable(a)), n, axis, 1 - _power(norm)))


def rfft(a: TensorLike, n: Length = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """Return the first ``n // 2 + 1`` frequencies of the real `a`."""
    return _of_real(a, n, axis, _power(norm))


def irfft(a: TensorLike, n: Length = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """Invert `rfft`. `n` is the length of the result, which by default is even."""
    return _to_real(conjugate(as_tensor_variable(a)), n, axis, 1 - _power(norm))


def hfft(a: TensorLike, n: Length = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """Return the real spectrum of a Hermitian signal, of which `a` is the first half."""
    return _to_real(a, n, axis, _power(norm))


def ihfft(a: TensorLike, n: Length = None, axis: int = -1, norm: str | None = None) -> Tensor:
    """Invert `hfft`."""
    return conjugate(_of_real(a, n, axis, 1 - _power(norm)))


def _passes(a: Tensor, s: Lengths, axes: Sequence[int] | None) -> list[tuple[Length, int]]:
    """Return the length and the axis of each transform."""
    axes = range(-(a.ndim if s is None else len(s)), 0) if axes is None else axes
    if s is not None and len(s) != len(axes):
        raise ValueError(f"there are {len(s)} lengths for {len(axes)} axes")
    return [
        (_length(a, None, axis) if uniform_value(n) == -1 else n, axis)
        for n, axis in zip([None] * len(axes) if s is None else s, axes)
    ]


def fftn(
    a: TensorLike, s: Lengths = None, axes: Sequence[int] | None = None, norm: str | None = None
) -> Tensor:
    """Return `fft` along each of `axes`, with the lengths `s`; by default, along all."""
    a = as_tensor_variable(a)
    for n, axis in reversed(_passes(a, s, axes)):
        a = fft(a, n, axis, norm)
    return a


def ifftn(
    a: TensorLike, s: Lengths = None, axes: Sequence[int] | None = None, norm: str | None = None
) -> Tensor:
    """Invert `fftn`."""
    a = as_tensor_variable(a)
    for n, axis in reversed(_passes(a, s, axes)):
        a = ifft(a, n, axis, norm)
    return a


def rfftn(
    a: TensorLike, s: Lengths = None, axes: Sequence[int] | None = None, norm: str | None = None
) -> Tensor:
    """Return `rfft` along the last of `axes`, and `fft` along the others."""
    *others, last = _passes(as_tensor_variable(a), s, axes)
    spectrum = rfft(a, *last, norm)
    for n, axis in reversed(others):
        spectrum = fft(spectrum, n, axis, norm)
    return spectrum


def irfftn(
    a: TensorLike, s: Lengths = None, axes: Sequence[int] | None = None, norm: str | None = None
) -> Tensor:
    """Invert `rfftn`."""
    *others, last = _passes(as_tensor_variable(a), s, axes)
    for n, axis in others:
        a = ifft(a, n, axis, norm)
    return irfft(a, *last, norm)


def _frequencies(cycles: Tensor, n: Tensor, d: TensorLike, dtype: DTypeLike | None) -> Tensor:
    duration = n.astype("float64") * math.cast(d, "float64")
    return (cycles / duration).astype(config.floatX if dtype is None else dtype)


def fftfreq(n: TensorLike, d: TensorLike = 1.0, *, dtype: DTypeLike | None = None) -> Tensor:
    """Return the frequencies of `fft` for `n` samples that are `d` apart."""
    n = as_integer(n, "the number of samples").astype("int64")
    k = arange(n, dtype="int64")
    return _frequencies(math.switch(2 * k < n, k, k - n), n, d, dtype)


def rfftfreq(n: TensorLike, d: TensorLike = 1.0, *, dtype: DTypeLike | None = None) -> Tensor:
    """Return the frequencies of `rfft` for `n` samples that are `d` apart."""
    n = as_integer(n, "the number of samples").astype("int64")
    return _frequencies(arange(n // 2 + 1, dtype="int64"), n, d, dtype)


def _rolled_by_half(x: TensorLike, axes: Axes, sign: int) -> Tensor:
    x = as_tensor_variable(x)
    for axis in some_axes(axes, x.ndim):
        x = roll(x, sign * (shape_i(x, axis) // 2), axis)
    return x


def fftshift(x: TensorLike, axes: Axes = None) -> Tensor:
    """Move the frequency zero to the middle of `axes`; by default, of all."""
    return _rolled_by_half(x, axes, 1)


def ifftshift(x: TensorLike, axes: Axes = None) -> Tensor:
    """Invert `fftshift`."""
    return _rolled_by_half(x, axes, -1)
