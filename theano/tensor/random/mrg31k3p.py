"""The arithmetic of the generator MRG31k3p (L'Ecuyer and Touzin, 2000), in NumPy.

A state is six numbers: the latest three values of each of two linear recurrences, newest first.
A step multiplies each half by a matrix, so a power of that matrix jumps far ahead at once.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.gof.hints import Array
from theano.tensor.random.seeds import Seed, hashed_seed, integer_seed

# NumPy does not declare what arithmetic on arrays of any dtype returns.
# mypy: disable-error-code="no-any-return"

M1, M2 = 2**31 - 1, 2**31 - 21069
#: A stream starts 2**134 steps after the previous one, and a substream 2**72.
STREAM, SUBSTREAM = 134, 72

#: Six times this is the customary first state, and the integer stands for that.
DEFAULT_SEED = 12345

_MODULI = np.array([M1] * 3 + [M2] * 3, "uint64")
_STEP = np.zeros((6, 6), "uint64")
_STEP[:3, :3] = [[0, 2**22, 2**7 + 1], [1, 0, 0], [0, 1, 0]]
_STEP[3:, 3:] = [[2**15, 0, 2**15 + 1], [1, 0, 0], [0, 1, 0]]


@functools.cache
def jump_matrix(log2_steps: int) -> np.ndarray:
    """Return the matrix that makes ``2 ** log2_steps`` steps; its two blocks are 3 by 3."""
    if log2_steps == 0:
        return _STEP
    half = jump_matrix(log2_steps - 1)
    return half @ half % _MODULI  # three products of 31-bit numbers fit in 64 bits


def jump(states: np.ndarray, log2_steps: int) -> np.ndarray:
    """Return a state, or each row of a matrix of them, ``2 ** log2_steps`` steps later."""
    return (states.astype("uint64") @ jump_matrix(log2_steps).T % _MODULI).astype("int32")


def substreams(start: np.ndarray, count: int) -> np.ndarray:
    """Return the states of `count` successive substreams, of which the first is `start`."""
    states = np.empty((count, 6), "int32")
    states[0] = start
    for doubling in range((count - 1).bit_length()):
        later = states[2**doubling : 2 ** (doubling + 1)]
        later[:] = jump(states[: len(later)], SUBSTREAM + doubling)
    return states


def _spread(seed: Seed) -> list[int]:
    """Hash an integer: the generator is linear, so states in a simple ratio are correlated."""
    if seed is not None and integer_seed(seed) == DEFAULT_SEED:
        return [DEFAULT_SEED] * 6
    words = hashed_seed(seed, 6).tolist()
    return [1 + word % (modulus - 1) for word, modulus in zip(words, _MODULI.tolist())]


def is_whole(seed: Seed) -> bool:
    """Tell whether `seed` is a sequence, and so stands for a state as it is."""
    return np.ndim(cast("Array", seed)) > 0


def seed_state(seed: Seed) -> np.ndarray:
    """Return the state for a seed: its six numbers, any one integer, or None for a fresh one."""
    words = list(cast("Sequence[int]", seed)) if is_whole(seed) else _spread(seed)
    if len(words) != 6 or not all(isinstance(word, (int, np.integer)) for word in words):
        raise TypeError(f"a seed is one integer or six, got {seed!r}")
    for half, modulus in ((words[:3], M1), (words[3:], M2)):
        if not any(half) or min(half) < 0 or max(half) >= modulus:
            raise ValueError(
                f"the seed {seed} is out of range: of its six numbers, three lie below {M1} and "
                f"three below {M2}, and neither three are all 0"
            )
    return np.array(words, "int32")


def advance(states: np.ndarray, count: int) -> np.ndarray:
    """Deal `count` integers from 1 to `M1` from the rows of `states` in turn, updating those."""
    dealt = np.empty(count, "int64")
    for start in range(0, count, len(states)):
        active = states[: count - start]
        active[:] = jump(active, 0)
        dealt[start : start + len(active)] = active[:, 0].astype("int64") - active[:, 3]
    return np.where(dealt > 0, dealt, dealt + M1)


def to_unit_interval(integers: np.ndarray, dtype: str) -> np.ndarray:
    """Scale the integers of `advance` to lie strictly between 0 and 1, also after rounding."""
    if dtype == "float64":
        return integers * 2.0**-31
    if dtype == "float32":
        return integers.astype(dtype) * np.float32(2.0**-31 - 2.0**-55)
    return (((integers & 0x7FFF) + 1) * (511 * 2.0**-24)).astype(dtype)
