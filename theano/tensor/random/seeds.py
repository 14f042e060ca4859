"""Turns any integer into words from which a generator can start."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np


def integer_seed(seed: Any) -> int:
    """Return `seed` as a Python integer."""
    try:
        return operator.index(seed)
    except TypeError:
        raise TypeError(f"a seed is an integer or a sequence of them, got {seed!r}") from None


def hashed_seed(seed: Any, count: int) -> np.ndarray:
    """Return `count` words of 32 bits, unrelated to those of any other seed. None draws them."""
    if seed is not None:
        seed = integer_seed(seed)
        seed = 2 * abs(seed) + (seed < 0)
    return np.random.SeedSequence(seed).generate_state(count)
