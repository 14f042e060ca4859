"""Looks for cliffs: times drawn shapes, dtypes and layouts of each family of ops beside the peers.

    sweep.py PEERS/bin/python [--first 0] [--count 300] [--only reduce conv]

Lists the draws with the worst ratio to the faster of JAX and PyTorch, and those where a neighbour,
in which one length is greater by one, takes a very different time. Hot code is compiled at once.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from systems import SYSTEMS
from workloads import Job

PEERS = ("jax", "torch")
SHOWN = 25
#: Each system calls each draw in so many turns, of so many seconds.
TURNS, TURN = 3, 0.02


class Draw:
    """The choices of one case. In a `neighbour`, one of its first two lengths is greater by one."""

    def __init__(self, seed: int, neighbour: bool = False) -> None:
        self.rng, self.values = np.random.default_rng(seed), np.random.default_rng(seed)
        self.grown = seed // len(FAMILIES) % 2 if neighbour else -1
        self.lengths = 0
        self.notes: list[str] = []
        self.dtype = self.pick("float32", "float64")

    def pick(self, *options: Any) -> Any:
        choice = options[self.rng.integers(len(options))]
        self.notes.append(str(choice))
        return choice

    def length(self, low: float, high: float) -> int:
        drawn = int(math.exp(self.rng.uniform(math.log(low), math.log(high + 1))))
        self.lengths += 1
        return drawn + (self.lengths - 1 == self.grown)

    def shape(self, ndim: int, most: float = 2e6) -> tuple[int, ...]:
        """Share a drawn number of items between the axes."""
        size = self.rng.uniform(math.log(100), math.log(most))
        shares = np.exp(size * self.rng.dirichlet(np.ones(ndim)))
        return tuple(self.length(n, n) + 1 for n in shares)

    def array(self, *shape: int, scale: float = 1.0) -> np.ndarray:
        self.notes.append("x".join(map(str, shape)))
        return (scale * self.values.standard_normal(shape)).astype(self.dtype)

    def job(self, fn: Callable[..., Any], *arrays: np.ndarray, data: Any = ()) -> Job:
        """Evaluate `fn`, or take the gradient of its squares. `data` has no gradient."""
        if self.pick("value", "gradient") == "value":
            return Job("eval", fn, [*arrays, *data])
        return Job("grad", lambda *args: (fn(*args) ** 2).sum(), data, arrays)


def elementwise(d: Draw) -> Job:
    shape, name = d.shape(d.pick(2, 3)), d.pick("tanh", "exp", "sin", "sigmoid", "relu", "erf")
    layout, axis = d.pick("alike", "broadcast", "transposed"), d.pick(0, -1)
    other = {"alike": shape, "broadcast": [shape[axis]], "transposed": shape[::-1]}[layout]

    def fn(xp, x, y):
        if layout == "transposed":
            y = xp.transpose(y, *reversed(range(len(shape))))
        elif layout == "broadcast" and axis == 0:
            y = y[(slice(None),) + (None,) * (len(shape) - 1)]
        return getattr(xp, name)(x * y) + x

    return d.job(fn, d.array(*shape), d.array(*other))


def reduce(d: Draw) -> Job:
    shape, name = d.shape(d.pick(2, 3)), d.pick("sum", "max", "mean")
    axis = d.pick(*range(len(shape)))
    return d.job(lambda xp, x: getattr(xp, name)(x, axis), d.array(*shape))


def normalise(d: Draw) -> Job:
    shape, name = d.shape(d.pick(2, 3)), d.pick("standard", "logsumexp")
    axis = d.pick(*range(len(shape)))

    def fn(xp, x):
        if name == "logsumexp":
            return xp.log(xp.sum(xp.exp(x - xp.max(x, axis)), axis)) + xp.max(x, axis)
        centred = x - xp.mean(x, axis)
        return centred / xp.sqrt(xp.mean(centred**2, axis) + 1)

    return d.job(fn, d.array(*shape))


def product(d: Draw) -> Job:
    (m, n, k), left, right = d.shape(3, 2e8), d.pick("a", "a.T"), d.pick("b", "b.T")
    m, n, k = (min(length, 4000) for length in (m, n, k))
    a, b = (
        d.array(*(m, k)[:: 1 if left == "a" else -1]),
        d.array(*(k, n)[:: 1 if right == "b" else -1]),
    )
    return d.job(
        lambda xp, a, b: xp.dot(a if left == "a" else a.T, b if right == "b" else b.T), a, b
    )


def stack(d: Draw) -> Job:
    m, n, k = (d.length(2, 96) for _ in range(3))
    count = d.length(2, 2e6 / (m * n + n * k + m * k))
    return d.job(lambda xp, a, b: xp.bmm(a, b), d.array(count, m, k), d.array(count, k, n))


def conv(d: Draw) -> Job:
    side, channels, filters = d.length(7, 64), d.length(1, 128), d.length(4, 128)
    size, stride, pad = d.pick(1, 3, 5, 7), d.pick(1, 2), d.pick(0, 1)
    batch = d.length(1, min(64, 1 + 2e8 / (channels * filters * (side * size) ** 2)))
    x, k = d.array(batch, channels, side, side), d.array(filters, channels, size, size, scale=0.1)
    return d.job(lambda xp, x, k: xp.conv(x, k, stride, pad * (size // 2)), x, k)


def pool(d: Draw) -> Job:
    side, channels, size = d.length(6, 100), d.length(1, 64), d.pick(2, 3, 4)
    x = d.array(d.length(1, 1 + 2e6 / channels / side**2), channels, side, side)
    name = d.pick("max_pool", "mean_pool")
    return d.job(lambda xp, x: getattr(xp, name)(x, size), x)


def index(d: Draw) -> Job:
    shape, axis = d.shape(2), d.pick(0, 1)
    chosen = d.values.integers(shape[axis], size=d.length(2, 2 * shape[axis]))
    d.notes.append(f"{len(chosen)} indices")
    return d.job(lambda xp, x, i: x[:, i] if axis else x[i], d.array(*shape), data=[chosen])


def rearrange(d: Draw) -> Job:
    shape, name, axis = d.shape(3), d.pick("transpose", "concatenate", "cumsum"), d.pick(0, 1, 2)

    def fn(xp, x):
        if name == "transpose":
            return xp.transpose(x, *[(1, 0, 2), (0, 2, 1), (2, 1, 0)][axis]).flatten() * 2
        return xp.concatenate([x, 2 * x], axis) if name == "concatenate" else xp.cumsum(x, axis)

    return d.job(fn, d.array(*shape))


def system(d: Draw) -> Job:
    n, columns, name = d.length(2, 400), d.length(1, 50), d.pick("solve", "cholesky")
    a, b = d.array(n, n, scale=n**-0.5), d.array(n, columns)

    def fn(xp, a, b, eye):
        if name == "solve":
            return xp.solve(a + 4 * eye, b)
        return xp.solve_lower(xp.cholesky(xp.dot(a, a.T) + eye), b)

    return d.job(fn, a, b, data=[np.eye(n, dtype=d.dtype)])


FAMILIES = [elementwise, reduce, normalise, product, stack, conv, pool, index, rearrange, system]


def drawn(seed: int, neighbour: bool = False) -> tuple[Job, str]:
    """Return a case and its description."""
    family, draw = FAMILIES[seed % len(FAMILIES)], Draw(seed, neighbour)
    return family(draw), " ".join([str(seed), family.__name__, *draw.notes])


def best_time(step: Callable[[], Any]) -> float:
    """Return the shortest time of a call in one turn."""
    best, calls, end = math.inf, 1, time.perf_counter() + TURN
    while (start := time.perf_counter()) < end:
        for _ in range(calls):
            step()
        best = min(best, (time.perf_counter() - start) / calls)
        calls = math.ceil(0.002 / best)
    return best


def serve(name: str, neighbour: bool) -> None:
    """Answer each seed on the standard input with a time, and a checksum of the results."""
    build = SYSTEMS[name]()
    for seed, lines in itertools.groupby(sys.stdin):
        step = build(drawn(int(seed), neighbour)[0])
        results = [step() for _ in range(3)][-1]
        results = results if isinstance(results, list) else [results]
        checksum = sum(float(np.square(np.asarray(x, "float64")).sum()) for x in results)
        for _ in lines:
            print(best_time(step), checksum, flush=True)


def run(systems: list[tuple[str, ...]], seeds: list[int]) -> np.ndarray:
    """Return the times and the checksums, by system and seed.

    Each system has its own process. They take turns on each draw, as a shared host's speed drifts.
    """
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    env["THEANO_FLAGS"] = ",".join(filter(None, [env.get("THEANO_FLAGS"), "second_tier=eager"]))
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env)

    def ask(process: subprocess.Popen[str], seed: int) -> list[float]:
        time.sleep(TURN)  # for the threads of the last system to stop spinning
        print(seed, file=process.stdin, flush=True)
        seconds, checksum = process.stdout.readline().split()
        return [float(seconds), float(checksum)]

    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(subprocess.Popen([python, __file__, "--serve", *words], **pipes))
            for python, *words in systems
        ]
        figures = [[[ask(p, seed) for p in processes] for _ in range(TURNS)] for seed in seeds]
    return np.min(figures, 1).T


def main() -> int:
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2], "neighbour" in sys.argv[3:])
        return 0
    names = [family.__name__ for family in FAMILIES]
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("peers", help="a Python that has JAX and PyTorch")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300, help="the seeds, over all families")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    seeds = [seed for seed in seeds if names[seed % len(names)] in args.only]

    ours = [(sys.executable, "theano"), (sys.executable, "theano", "neighbour")]
    (times, neighbours, *peers), (sums, _, *their_sums) = run(
        [*ours, *((args.peers, name) for name in PEERS)], seeds
    )
    ratios, jumps = times / np.min(peers, 0), neighbours / times
    for title, figures, order in [
        ("Over the faster peer", ratios, -ratios),
        ("A neighbour's time over the draw's", jumps, -abs(np.log(jumps))),
    ]:
        print(title)
        for i in np.argsort(order)[:SHOWN]:
            print(f"{figures[i]:7.2f} {times[i] * 1e6:10.1f} us   {drawn(seeds[i])[1]}")
    print(
        f"{len(seeds)} draws: geometric mean {np.exp(np.log(ratios).mean()):.2f}, "
        f"{np.mean(ratios < 1):.0%} below 1, {np.sum(ratios > 1.5)} above 1.5"
    )
    differing = np.flatnonzero(~np.isclose(their_sums, sums, rtol=1e-2).all(0))
    for i in differing:
        print("Results differ:", drawn(seeds[i])[1], sums[i], [each[i] for each in their_sums])
    return 1 if len(differing) else 0


if __name__ == "__main__":
    sys.exit(main())
