#!/usr/bin/env python3
"""Time a float32 dropout mask in Theano, JAX and PyTorch.

    dropout.py PEERS/bin/python

Each system runs in a process of its own, and draws a new mask in every call. A time is the best
median of five batches of calls. The last column is Theano's time over the fastest other's.
"""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

SHAPES = [(32, 128), (128, 1024), (2048, 2048)]
KEEP = 0.8
Shape = tuple[int, int]


def theano_mrg(shape: Shape) -> Callable[[], Any]:
    """The size is symbolic, as in the dropout layers of libraries."""
    import theano
    from theano.sandbox.rng_mrg import MRG_RandomStreams

    theano.config.floatX = "float32"
    x = theano.shared(np.zeros(shape, "float32"))
    return theano.function([], MRG_RandomStreams(1).binomial(x.shape, p=KEEP, dtype="float32"))


def jax_with(generator: str) -> Callable[[Shape], Callable[[], Any]]:
    def build(shape: Shape) -> Callable[[], Any]:
        import jax

        @jax.jit
        def draw(key: Any) -> Any:
            key, used = jax.random.split(key)
            return key, jax.random.bernoulli(used, KEEP, shape).astype("float32")

        key = jax.random.key(1, impl=generator)

        def step() -> Any:
            nonlocal key
            key, mask = draw(key)
            return mask.block_until_ready()

        return step

    return build


def torch_eager(shape: Shape) -> Callable[[], Any]:
    import torch

    return lambda: torch.empty(shape).bernoulli_(KEEP)


def torch_compiled(shape: Shape) -> Callable[[], Any]:
    import torch

    return torch.compile(lambda: (torch.rand(shape) < KEEP).float(), dynamic=False)


SYSTEMS = {
    "theano": theano_mrg,
    "jax": jax_with("threefry2x32"),
    "jax rbg": jax_with("unsafe_rbg"),
    "torch": torch_eager,
    "torch.compile": torch_compiled,
}


def measure(step: Callable[[], Any]) -> float:
    """Check that `step` draws masks, and return the seconds that it takes."""
    first, second = (np.asarray(step()).copy() for _ in range(2))
    if abs(first.mean() - KEEP) > 0.03 or (first == second).all() or first.dtype != "float32":
        raise ValueError("this is not a fresh float32 mask")

    def batch() -> float:
        times, end = [], time.perf_counter() + 0.2
        while (start := time.perf_counter()) < end:
            step()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    return min(batch() for _ in range(5))


def main() -> None:
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps([measure(SYSTEMS[sys.argv[2]](shape)) for shape in SHAPES]))
        return
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    columns = []
    for name in SYSTEMS:
        command = [sys.executable if name == "theano" else sys.argv[1], __file__, "--measure", name]
        columns.append(json.loads(subprocess.check_output(command, env=env).splitlines()[-1]))
    print(f"{'mask (us)':14}" + "".join(f"{name:>15}" for name in SYSTEMS))
    for shape, times in zip(SHAPES, zip(*columns)):
        cells = "".join(f"{t * 1e6:15.1f}" for t in times)
        print(f"{shape!s:14}{cells}{times[0] / min(times[1:]):10.2f}x")


if __name__ == "__main__":
    main()
