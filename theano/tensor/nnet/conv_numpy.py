"""The three convolutions in NumPy, a tap of the filters at a time, for any dtype."""

from __future__ import annotations

import math
from collections.abc import Iterator
from types import EllipsisType
from typing import TYPE_CHECKING

import numpy as np

from theano.tensor.nnet.conv_shapes import border_mode_to_pad, get_conv_output_shape

if TYPE_CHECKING:
    from theano.tensor.nnet.conv_ops import BaseAbstractConv

Shape = tuple[int, ...]
ArrayIndex = tuple[EllipsisType | int | slice, ...]


class Geometry:
    """How the convolution `op` combines images and filters of these shapes, which it checks."""

    def __init__(
        self, op: BaseAbstractConv, images: Shape, filters: Shape, result: Shape | None = None
    ) -> None:
        self.op, self.images, self.filters = op, images, filters
        self.kernel = filters[-op.convdim :]
        spans = [(k - 1) * d + 1 for k, d in zip(self.kernel, op.filter_dilation)]
        self.pads = border_mode_to_pad(op.border_mode, op.convdim, spans)
        self.result = get_conv_output_shape(
            images, filters, op.border_mode, op.subsample, op.filter_dilation
        )
        for problem in self._problems(result):
            raise ValueError(
                f"cannot convolve images of shape {images} with filters of shape {filters}: "
                f"{problem}"
            )
        self.per_group = filters[0] // op.num_groups, filters[-op.convdim - 1]
        self.places = math.prod(self.result[2:])

    def _problems(self, result: Shape | None) -> Iterator[str]:
        op, images, filters = self.op, self.images, self.filters
        for name, hint, shape in (("images", op.imshp, images), ("filters", op.kshp, filters)):
            if any(told not in (None, n) for told, n in zip(hint, shape)):
                yield f"the hint for the shape of the {name} says otherwise"
        if images[1] != filters[-op.convdim - 1] * op.num_groups:
            yield "the images must have the channels of a filter, times the groups"
        if filters[0] % op.num_groups:
            yield "the filters cannot be shared equally between the groups"
        if min(images) < 0 or min(self.kernel) < 1:
            yield "a length is out of range"
        if min(self.result[2:]) < 1:
            yield "a filter is larger than the padded image"
        if op.unshared and filters[1 : op.convdim + 1] != self.result[2:]:
            yield "unshared filters must be as many as the places of the output"
        if result not in (None, self.result):
            yield f"the gradient of the result must have the shape {self.result}"

    def _taps(self) -> Iterator[tuple[ArrayIndex, ArrayIndex]]:
        """Yield the index of each tap in the filters, and of what it meets in the padded images."""
        op = self.op
        for tap in np.ndindex(*self.kernel):
            axes = zip(tap, op.filter_dilation, op.subsample, self.result[2:])
            met = [slice(k * d, k * d + n * s, s) for k, d, s, n in axes]
            yield (..., *(-1 - k if op.filter_flip else k for k in tap)), (..., *met)

    def _padded(self, x: np.ndarray) -> np.ndarray:
        return np.pad(x, [(0, 0), (0, 0), *self.pads])

    def _by_group(self, maps: np.ndarray) -> np.ndarray:
        """Return `maps` by image, group, channel and place."""
        groups = self.op.num_groups
        return maps.reshape(len(maps), groups, maps.shape[1] // groups, self.places)

    def _weights(self, w: np.ndarray) -> np.ndarray:
        """Return one tap by group, filter, place if unshared, and channel."""
        filters, channels = self.per_group
        return w.reshape(self.op.num_groups, filters, *[self.places] * self.op.unshared, channels)

    def forward(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the convolution."""
        x, y = self._padded(x), self._by_group(np.zeros(self.result, x.dtype))
        for tap, met in self._taps():
            a, b = self._weights(w[tap]), self._by_group(x[met])
            y += np.einsum("gfpc,bgcp->bgfp", a, b) if self.op.unshared else a @ b
        return y.reshape(self.result)

    def back_to_images(self, w: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the gradient of the images, given that of the result."""
        x, y = self._padded(np.zeros(self.images, y.dtype)), self._by_group(y)
        for tap, met in self._taps():
            a = self._weights(w[tap])
            part = np.einsum("gfpc,bgfp->bgcp", a, y) if self.op.unshared else a.mT @ y
            x[met] += part.reshape(x[met].shape)
        inside: ArrayIndex = (
            ...,
            *(slice(p, p + n) for (p, _), n in zip(self.pads, self.images[2:])),
        )
        return x[inside]

    def back_to_filters(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the gradient of the filters, given that of the result."""
        x, y, w = self._padded(x), self._by_group(y), np.zeros(self.filters, y.dtype)
        for tap, met in self._taps():
            b = self._by_group(x[met])
            part = np.einsum("bgfp,bgcp->gfpc", y, b) if self.op.unshared else (y @ b.mT).sum(0)
            w[tap] = part.reshape(w[tap].shape)
        return w
