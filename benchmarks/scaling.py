#!/usr/bin/env python3
"""Measure what must not grow: importing, beside NumPy, and work, beside a tenth of that work.

Each size runs in new processes, on one thread. The figures are the least CPU time and the least
growth of the peak resident memory. Ten times the work may take 13 times as much of either.
"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np

import theano
import theano.tensor as T

MOST_GROWTH = 13


def import_time(module: str, cache: str) -> float:
    """Return the best time to import `module` in a new process, with its bytecode cached."""
    env = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    command = [sys.executable, "-X", f"pycache_prefix={cache}", "-c", code]
    return min(float(subprocess.check_output(command, env=env)) for _ in range(10))


def layers(count: int) -> None:
    """Differentiate a deep perceptron, compile its training step, and take one."""
    x = h = T.dmatrix("x")
    params = []
    for _ in range(count):
        params += [theano.shared(np.eye(4)), theano.shared(np.zeros(4))]
        h = T.tanh(T.dot(h, params[-2]) + params[-1])
    cost = (h**2).mean()
    updates = [(p, p - 0.01 * g) for p, g in zip(params, T.grad(cost, params))]
    theano.function([x], cost, updates=updates)(np.ones((2, 4)))


def elements(count: int) -> None:
    """Compute a loss of a long vector, and its gradient, ten times."""
    x, data = T.dvector(), np.linspace(-1, 1, count)
    cost = T.log1p(T.exp(T.tanh(x))).sum()
    f = theano.function([x], [cost, T.grad(cost, x)])
    for _ in range(10):
        f(data)


def scan_steps(count: int) -> None:
    """Differentiate a recurrent layer through time."""
    x, w = T.dmatrix(), theano.shared(np.eye(16))
    states, _ = theano.scan(lambda row, h: T.tanh(row + T.dot(h, w)), x, T.zeros_like(x[0]))
    f = theano.function([x], T.grad(states.sum(), w))
    for _ in range(10):
        f(np.ones((count, 16)))


def functions(count: int) -> None:
    """Compile, call and keep many small functions."""
    x, kept = T.dvector(), []
    for _ in range(count):
        w = theano.shared(np.ones(4))
        kept.append(theano.function([x], T.tanh(x * w).sum(), updates={w: w + x}))
        kept[-1](np.ones(4))


USUAL_SIZES = {layers: 100, elements: 2_000_000, scan_steps: 20_000, functions: 200}


def measure_here(name: str, size: int) -> None:
    """Print the seconds and the MiB that a workload takes, once its code is loaded."""
    work = globals()[name]
    work(4)
    peak, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    work(size)
    seconds, grown = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(seconds, (grown - peak) / (2**20 if sys.platform == "darwin" else 2**10))


def measure(name: str, size: int) -> np.ndarray:
    """Return the least seconds and MiB of three processes."""
    command = [sys.executable, __file__, name, str(size)]
    env = {**os.environ, "OMP_NUM_THREADS": "1"}
    runs = [subprocess.check_output(command, env=env).split() for _ in range(3)]
    return np.array(runs, float).min(0)


def main() -> bool:
    with tempfile.TemporaryDirectory() as cache:
        ours, numpy = (import_time(module, cache) for module in ("theano.tensor", "numpy"))
    print(f"import theano.tensor {ours:7.3f} s   numpy {numpy:7.3f} s {ours / numpy:7.2f}x")
    worst = 0.0
    for work, size in USUAL_SIZES.items():
        small, large = (measure(work.__name__, n) for n in (size, 10 * size))
        growth = large / small
        worst = max(worst, *growth)
        print(
            f"{work.__name__:10} {size:9,} to {10 * size:10,}"
            f"   {small[0]:6.3f} to {large[0]:6.3f} s {growth[0]:5.1f}x"
            f"   {small[1]:6.1f} to {large[1]:6.1f} MiB {growth[1]:5.1f}x"
        )
    return bool(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(measure_here(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main())
