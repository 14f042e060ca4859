#!/usr/bin/env python3
"""Measure what must not grow: importing, beside NumPy, and work, beside a tenth of that work.

``scaling.py --only NAME ...`` measures some directions.

Each size runs in new processes, on one thread. The figures are the least CPU time and the least
growth of the peak resident memory. Ten times the work may take 15 times as much of either.
"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy as np

import theano
import theano.tensor as T
from theano.ifelse import ifelse

MOST_GROWTH = 15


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


def _run(inputs: list[Any], outputs: Any, *values: Any, **options: Any) -> None:
    theano.function(inputs, outputs, **options)(*values)


def width(count: int) -> None:
    """Differentiate a sum of many experts that read one input."""
    x, params = T.dvector(), [theano.shared(np.eye(4)) for _ in range(count)]
    cost = sum(T.tanh(T.dot(x, w)).sum() for w in params)
    _run([x], T.grad(cost, [x, *params]), np.ones(4))


def inputs(count: int) -> None:
    """Differentiate a cost for each of its many arguments."""
    xs = [T.dvector() for _ in range(count)]
    _run(xs, T.grad(T.tanh(T.stack(xs)).sum(), xs), *[np.ones(4)] * count)


def updates(count: int) -> None:
    """Call a function that updates many borrowed shared variables."""
    x, params = T.dvector(), [theano.shared(np.ones(4), borrow=True) for _ in range(count)]
    f = theano.function([x], updates=[(p, 0.5 * p + x) for p in params])
    for _ in range(100):
        f(np.ones(4))


def branches(count: int) -> None:
    """Differentiate a chain of else-ifs."""
    x = y = T.dvector()
    case = T.lscalar()
    for k in range(count):
        y = ifelse(T.eq(case, k), T.tanh(T.dot(x, theano.shared(np.eye(4)))), y)
    _run([x, case], T.grad(y.sum(), x), np.ones(4), 1)


def nesting(count: int) -> None:
    """Differentiate conditions within conditions, each with a weight of its own."""
    x = y = T.dvector()
    case, params = T.lscalar(), [theano.shared(np.ones(4)) for _ in range(count)]
    for k, w in enumerate(params):
        y = ifelse(case > k, T.tanh(y * w), x)
    _run([x, case], T.grad(y.sum(), params), np.ones(4), count)


def loops(count: int) -> None:
    """Differentiate many loops within one loop."""
    x = T.dtensor3()

    def outer(rows: Any) -> Any:
        for _ in range(count):
            rows, _ = theano.scan(lambda row, h: T.tanh(row + h), rows, T.zeros_like(rows[0]))
        return rows

    _run([x], T.grad(theano.scan(outer, x)[0].sum(), x), np.ones((2, 3, 4)))


def _deep(x: Any, count: int) -> Any:
    for _ in range(count):
        x = T.tanh(T.dot(x, theano.shared(np.eye(4))))
    return (x**2).sum()


def hessian(count: int) -> None:
    """Compile the Hessian of a deep network."""
    x = T.dvector()
    _run([x], theano.gradient.hessian(_deep(x, count), x), np.ones(4))


def third_order(count: int) -> None:
    """Compile a third derivative of a deep network. Each order multiplies the graph itself."""
    x = T.dvector()
    cost = _deep(x, count)
    for _ in range(3):
        cost = T.grad(cost, x).sum()
    _run([x], cost, np.ones(4))


USUAL_SIZES = {layers: 100, elements: 2_000_000, scan_steps: 20_000, functions: 200}
USUAL_SIZES |= {width: 100, inputs: 200, updates: 200, branches: 50, nesting: 50, loops: 10}
USUAL_SIZES |= {hessian: 30, third_order: 20}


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


def main(only: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as cache:
        ours, numpy = (import_time(module, cache) for module in ("theano.tensor", "numpy"))
    print(f"import theano.tensor {ours:7.3f} s   numpy {numpy:7.3f} s {ours / numpy:7.2f}x")
    worst = 0.0
    for work, size in USUAL_SIZES.items():
        if only and work.__name__ not in only:
            continue
        small, large = (measure(work.__name__, n) for n in (size, 10 * size))
        growth = large / small
        worst = max(worst, *growth)
        print(
            f"{work.__name__:11} {size:9,} to {10 * size:10,}"
            f"   {small[0]:6.3f} to {large[0]:6.3f} s {growth[0]:5.1f}x"
            f"   {small[1]:6.1f} to {large[1]:6.1f} MiB {growth[1]:5.1f}x"
        )
    return bool(worst > MOST_GROWTH)


if __name__ == "__main__":
    is_child = sys.argv[1:] and sys.argv[1] != "--only"
    sys.exit(measure_here(sys.argv[1], int(sys.argv[2])) if is_child else main(sys.argv[2:]))
