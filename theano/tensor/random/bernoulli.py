"""RandomState's binomial samples, several times faster for the single trials of a dropout mask."""

from __future__ import annotations

import numpy as np

from theano.gof.hints import Array

_FEWEST_SAMPLES, _ROUNDING = 1000, 1e-14


def draw_binomial(
    state: np.random.RandomState, n: np.ndarray, p: np.ndarray, size: tuple[int, ...]
) -> np.ndarray:
    """Return the values of ``state.binomial(n, p, size)``, and leave `state` as that would.

    For one trial, NumPy draws one uniform number and compares it with the likelier outcome's
    probability, which it gets by way of a logarithm. It keeps the draws that rounding decides.
    """
    is_plain = n.size == 1 and n.dtype.kind in "iu" and n == 1 and n.ndim <= len(size)
    fits = p.ndim <= len(size) and all(a in (1, b) for a, b in zip(p.shape[::-1], size[::-1]))
    is_large = np.prod(size) >= _FEWEST_SAMPLES
    if is_plain and fits and is_large and p.size and 0 <= p.min() and p.max() <= 1:
        before, p = state.get_state(legacy=False), p.astype("float64")
        excess = state.random_sample(size)
        is_clear = excess.max() < 1 - _ROUNDING
        excess -= np.maximum(p, 1 - p)
        sample: Array = (excess > 0) ^ (p > 0.5)
        if is_clear and np.abs(excess, out=excess).min() > _ROUNDING:
            return sample
        state.set_state(before)
    return state.binomial(n, p, size)
