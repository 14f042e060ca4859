"""The windows of a pooling: how many fit, and how NumPy walks them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from types import EllipsisType
from typing import TypeVar

import numpy as np

from theano.gof.graph import Variable
from theano.gof.hints import Array
from theano.scalar import logic
from theano.tensor.var import Tensor

Index = tuple[EllipsisType | slice, ...]
LengthT = TypeVar("LengthT", int, int | Tensor)


def pooled_length(
    n: LengthT, window: LengthT, stride: LengthT, pad: LengthT, ignore_border: bool
) -> LengthT:
    """Return the number of windows along an axis of length `n`. Anything may be symbolic."""
    is_symbolic = any(isinstance(x, Variable) for x in (n, window, stride, pad))
    larger: Callable[..., LengthT] = logic.maximum if is_symbolic else max
    smaller: Callable[..., LengthT] = logic.minimum if is_symbolic else min
    room = n + 2 * pad - window
    if ignore_border:
        return larger(room // stride + 1, 0) * smaller(n, 1)
    return smaller((n + stride - 1) // stride, (larger(room, 0) + stride - 1) // stride + 1)


class Windows:
    """The windows over the last `ndim` axes of an array of `shape`."""

    def __init__(
        self, shape: tuple[int, ...], settings: Iterable[Array], ndim: int, ignore_border: bool
    ):
        window, stride, pad = (np.asarray(x).tolist() for x in settings)
        if {len(window), len(stride), len(pad)} != {ndim} or not all(
            s > 0 and 0 <= p < w and (ignore_border or not p)
            for w, s, p in zip(window, stride, pad)
        ):
            raise ValueError(
                f"cannot pool over {ndim} axes with the window {window}, the stride {stride} and "
                f"the padding {pad}"
            )
        self.axes = list(zip(shape[-ndim:], window, stride, pad))
        self.counts = [pooled_length(n, w, s, p, ignore_border) for n, w, s, p in self.axes]
        self.shape = (*shape[:-ndim], *self.counts)

    def taps(self) -> Iterator[tuple[Index, Index]]:
        """For each place in a window, yield where it is inside the image: in both arrays."""
        choices = []
        for (n, window, stride, pad), count in zip(self.axes, self.counts):
            pairs = []
            for shift in range(max(-pad, -count * stride), min(window - pad, n)):
                first, end = max(0, -(shift // stride)), min(count, -((shift - n) // stride))
                if first < end:
                    pairs.append(
                        (
                            slice(first, end),
                            slice(first * stride + shift, end * stride + shift, stride),
                        )
                    )
            choices.append(pairs)
        for tap in itertools.product(*choices):
            pooled, image = zip(*tap)
            yield (..., *pooled), (..., *image)

    def divisors(self, mode: str) -> Array | int:
        """Return what the sum of each window is divided by."""
        sizes = []
        for (n, window, stride, pad), count in zip(self.axes, self.counts):
            begin, margin = np.arange(count) * stride - pad, pad * (mode == "average_inc_pad")
            sizes.append(np.minimum(begin + window, n + margin) - np.maximum(begin, -margin))
        return functools.reduce(np.multiply.outer, sizes) if mode.startswith("average") else 1
