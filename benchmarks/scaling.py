#!/usr/bin/env python3
"""Time what must not grow: importing, beside NumPy, and optimising, beside a tenth of the graph."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time


def import_time(module: str, cache: str) -> float:
    """Return the best time to import `module` in a new process, with its bytecode cached."""
    env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    command = [sys.executable, "-X", f"pycache_prefix={cache}", "-c", code]
    return min(float(subprocess.check_output(command, env=env)) for _ in range(10))


def build_time(layers: int) -> float:
    """Return the time to differentiate a deep perceptron and compile its training step."""
    import numpy as np

    import theano
    import theano.tensor as T

    x = h = T.dmatrix("x")
    params = []
    for _ in range(layers):
        params += [theano.shared(np.eye(4)), theano.shared(np.zeros(4))]
        h = T.tanh(T.dot(h, params[-2]) + params[-1])
    start = time.perf_counter()
    cost = (h**2).mean()
    updates = [(p, p - 0.01 * g) for p, g in zip(params, T.grad(cost, params))]
    theano.function([x], cost, updates=updates)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        ours, numpy = (import_time(module, cache) for module in ("theano.tensor", "numpy"))
    print(f"import theano.tensor {ours:7.3f} s   numpy      {numpy:7.3f} s {ours / numpy:7.2f}x")
    small, large = (min(build_time(layers) for _ in range(3)) for layers in (100, 1000))
    print(f"1,000 layers         {large:7.3f} s   100 layers {small:7.3f} s {large / small:7.2f}x")


if __name__ == "__main__":
    main()
