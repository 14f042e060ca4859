"""Bounds on the values of a variable, and how each kind of operation changes them."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from theano.scalar.dtypes import KIND

_LARGEST_EXPONENT = 64


class Span(NamedTuple):
    """Multiples of `grain`, a power of two, from `low` to `high`. A grain of 0 means unknown."""

    low: float
    high: float
    grain: float = 1

    @property
    def magnitude(self) -> float:
        """The largest distance from zero."""
        return max(-self.low, self.high)

    def fits(self, dtype: str) -> bool:
        """Tell whether `dtype` holds each of these values exactly."""
        if KIND[dtype] in "biu":
            limits = of_dtype(dtype)
            return self.grain >= 1 and limits.low <= self.low and self.high <= limits.high
        info = np.finfo(dtype)
        most = min(self.grain * 2 ** (info.nmant + 1), float(info.max))
        return KIND[dtype] == "f" and self.grain >= float(info.tiny) and self.magnitude <= most


UNKNOWN = Span(-math.inf, math.inf, 0)


@functools.cache
def of_dtype(dtype: str) -> Span:
    """Return the span of all values of `dtype`."""
    if KIND[dtype] in "iu":
        return Span(int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
    return Span(0, 1) if dtype == "bool" else UNKNOWN


def of_number(x: float) -> Span:
    """Return the span of the Python number `x` alone."""
    if isinstance(x, int) or x == 0:
        return Span(x, x)
    if not math.isfinite(x):
        return UNKNOWN
    numerator, denominator = x.as_integer_ratio()
    return Span(x, x, (numerator & -numerator) / denominator)


def unknown(*spans: Span) -> Span:
    """The rule of an op that rounds, or that adds up any number of items."""
    return UNKNOWN


def union(*spans: Span) -> Span:
    """The rule of an op that only passes on items of its operands."""
    lows, highs, grains = zip(*spans)
    return Span(min(lows), max(highs), min(grains))


def or_zero(x: Span) -> Span:
    """x, or 0."""
    return union(x, Span(0, 0))


def total(*spans: Span) -> Span:
    """x + y + ..."""
    lows, highs, grains = zip(*spans)
    return Span(sum(lows), sum(highs), min(grains))


def negative(x: Span) -> Span:
    """-x."""
    return Span(-x.high, -x.low, x.grain)


def difference(x: Span, y: Span) -> Span:
    """x - y."""
    return total(x, negative(y))


def product(first: Span, *others: Span) -> Span:
    """x * y * ..."""
    for y in others:
        corners = [a * b for a in first[:2] for b in y[:2]]
        first = Span(min(corners), max(corners), first.grain * y.grain)
    return first


def absolute(x: Span) -> Span:
    """abs(x)."""
    return Span(max(x.low, -x.high, 0), x.magnitude, x.grain)


def square(x: Span) -> Span:
    """x * x."""
    return product(absolute(x), absolute(x))


def power(x: Span, y: Span) -> Span:
    """x ** y."""
    if x.magnitude <= 1 <= min(x.grain, y.grain):
        return Span(min(x.low, 0), 1)
    if y.grain < 1 or y.low < 0 or y.high > _LARGEST_EXPONENT:
        return UNKNOWN
    last = int(y.high)
    if y.low == last:
        base = x if last % 2 else absolute(x)
        return product(Span(1, 1), *[base] * last)
    largest = math.prod([max(x.magnitude, 1)] * last)
    return Span(0 if x.low >= 0 else -largest, largest, min(x.grain, 1) ** last)


def quotient(x: Span, y: Span) -> Span:
    """x / y, which is exact if y is a power of two."""
    is_exact = y.low == y.high and math.frexp(y.magnitude)[0] == 0.5
    return product(x, of_number(1 / y.low)) if is_exact else UNKNOWN


def whole(x: Span) -> Span:
    """x, rounded to an integer in either direction."""
    return Span(math.floor(x.low), math.ceil(x.high))


def floored_quotient(x: Span, y: Span) -> Span:
    """x // y."""
    if y.grain < 1:
        return UNKNOWN
    return whole(or_zero(x if y.low >= 0 else union(x, negative(x))))


def remainder(x: Span, y: Span) -> Span:
    """x % y."""
    return or_zero(y)._replace(grain=min(x.grain, y.grain))


def sign(x: Span) -> Span:
    """-1, 0 or 1."""
    return Span(-1 if x.low < 0 else 0, 1)


def bitwise(*spans: Span) -> Span:
    """x & y, x | y or x ^ y."""
    low, high, _ = union(*spans)
    size = 2 ** max(int(high), ~int(low), 0).bit_length()
    return Span(0 if low >= 0 else -size, size - 1)


def inverted(x: Span) -> Span:
    """~x."""
    return Span(-1 - x.high, -1 - x.low)
