"""Times a training step on one single-threaded rank and on two, which share each batch.

It needs mpi4py, ``mpiexec`` and two idle cores.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time

import numpy as np

BATCH, WIDTHS, STEPS, ROUNDS = 4096, [784, 512, 512, 10], 15, 3


def work() -> None:
    """Train a float32 network, and print the median time of a step and the last cost."""
    import theano
    import theano.tensor as T
    from theano import distributed

    rng = np.random.default_rng(0)
    shapes = zip(WIDTHS, WIDTHS[1:])
    weights = [theano.shared(rng.normal(0, 0.05, shape).astype("float32")) for shape in shapes]
    x, y = T.fmatrix(), T.lvector()
    hidden = x
    for w in weights[:-1]:
        hidden = T.tanh(T.dot(hidden, w))
    cost = T.nnet.categorical_crossentropy(T.nnet.softmax(T.dot(hidden, weights[-1])), y).mean()
    cost, *gradients = distributed.average_gradients([cost, *T.grad(cost, weights)])
    updates = [(w, w - np.float32(0.1) * g) for w, g in zip(weights, gradients)]
    train = theano.function([x, y], cost, updates=updates)
    batch = rng.standard_normal((BATCH, WIDTHS[0]), "float32"), rng.integers(WIDTHS[-1], size=BATCH)
    times = []
    for _ in range(STEPS):
        start = time.perf_counter()
        value = train(*map(distributed.shard, batch))
        times.append(time.perf_counter() - start)
    if distributed.rank() == 0:
        print(statistics.median(times), value)


def measure(ranks: int) -> tuple[float, ...]:
    """Return what a job of so many ranks prints."""
    command = ["mpiexec", "-n", str(ranks), sys.executable, __file__, "work"]
    env = dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    return tuple(map(float, subprocess.check_output(command, env=env).split()))


def main() -> None:
    """Print the best of several jobs of each size, which take turns."""
    rounds = [(measure(1), measure(2)) for _ in range(ROUNDS)]
    (one, cost), (two, same_cost) = map(min, zip(*rounds))
    np.testing.assert_allclose(same_cost, cost, rtol=1e-4)
    print(
        f"one rank {one * 1e3:.1f} ms, two ranks {two * 1e3:.1f} ms: {one / two:.2f} times as fast"
    )


if __name__ == "__main__":
    work() if sys.argv[1:] == ["work"] else main()
