"""Turns any integer into words from which a generator can start."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import SupportsIndex, TypeAlias, cast

import numpy as np

from theano.gof.hints import Array

#: An integer, a sequence of them, or None for a fresh seed.
Seed: TypeAlias = int | np.integer | Sequence[int] | Array | None


def integer_seed(seed: object) -> int:
    """Return `seed` as a Python integer."""
    try:
        return operator.index(cast("SupportsIndex", seed))
    except TypeError:
        raise TypeError(f"a seed is an integer or a sequence of them, got {seed!r}") from None


def hashed_seed(seed: object, count: int) -> np.ndarray:
    """Return `count` words of 32 bits, unrelated to those of any other seed. None draws them."""
    number = None if seed is None else integer_seed(seed)
    entropy = None if number is None else 2 * abs(number) + (number < 0)
    return np.random.SeedSequence(entropy).generate_state(count)
