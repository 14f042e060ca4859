#!/usr/bin/env python3
"""Time a training step on an embedding of a million rows, beside one of ten thousand.

Every step looks up other rows, as in training. The exit status is 1 if a ratio is above 2.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import theano
import theano.tensor as T

WIDTH, CLASSES, BATCH, STEPS, LIMIT = 64, 32, 128, 100, 2

# For each way to look rows up: the indices' dtype and shape, and the features that they give.
LOOKUPS: dict[str, tuple[str, tuple[int, ...], Callable[..., Any]]] = {
    "vector": ("int64", (BATCH,), lambda W, rows: W[rows]),
    "int32 matrix": ("int32", (BATCH, 2), lambda W, rows: W[rows].mean(1)),
    "two lookups": ("int64", (2, BATCH), lambda W, rows: W[rows[0]] * W[rows[1]]),
}


def timer(
    rows: int, dtype: str, shape: tuple[int, ...], features: Callable[..., Any]
) -> Callable[[], float]:
    """Return a function that times a step of gradient descent on a softmax classifier."""
    rng = np.random.default_rng(0)
    params = [
        theano.shared(rng.random(size, "float32") - 0.5, borrow=True)
        for size in [(rows, WIDTH), (WIDTH, CLASSES)]
    ]
    index, labels, rate = T.TensorType(dtype, [False] * len(shape))(), T.lvector(), T.fscalar()
    scores = T.nnet.softmax(T.dot(features(params[0], index), params[1]))
    cost = T.nnet.categorical_crossentropy(scores, labels).mean()
    updates = [(p, p - rate * g) for p, g in zip(params, T.grad(cost, params))]
    step = theano.function([index, labels, rate], cost, updates=updates)
    fixed = rng.integers(CLASSES, size=BATCH), np.array(0.1, "float32")

    def mean_time() -> float:
        batches = list(rng.integers(rows, size=(STEPS, *shape)).astype(dtype))
        start = time.perf_counter()
        for batch in batches:
            step(batch, *fixed)
        return (time.perf_counter() - start) / STEPS

    return mean_time


def main() -> int:
    ratios = []
    for name, lookup in LOOKUPS.items():
        timers = [timer(rows, *lookup) for rows in (10_000, 1_000_000)]
        # The two take turns, so that both meet the same state of the machine.
        small, large = np.min([[run() for run in timers] for _ in range(30)], axis=0)
        ratios.append(large / small)
        print(
            f"{name:13} 1,000,000 rows {large * 1e6:7.1f} us   "
            f"10,000 rows {small * 1e6:7.1f} us {ratios[-1]:6.2f}x"
        )
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
