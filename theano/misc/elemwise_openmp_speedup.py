"""Times a cheap and a costly loop with and without threads, to tune openmp_elemwise_minsize."""

from __future__ import annotations

import argparse
import timeit
from collections.abc import Callable, Sequence

import numpy as np

from theano.compile import function
from theano.configdefaults import config
from theano.configparser import change_flags
from theano.tensor import tanh
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor

_LOOPS: dict[str, Callable[[Tensor], Tensor]] = {
    "Fast": lambda x: 2 * x + x * x,
    "Slow": tanh,
}


def seconds_per_call(build: Callable[[Tensor], Tensor], size: int, threads: bool) -> float:
    """Return the best time of ``build(x)`` on a vector of `size` items."""
    x, values = TensorType(config.floatX, [False])(), np.linspace(0, 1, size, dtype=config.floatX)
    with change_flags(openmp=threads, openmp_elemwise_minsize=0):
        f = function([x], build(x))
    return min(timeit.repeat(lambda: f(values), number=20, repeat=10)) / 20


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the script."""
    parser = argparse.ArgumentParser(description=__doc__)
    default = config.openmp_elemwise_minsize
    parser.add_argument("-N", "--N", type=int, default=default, help="the length of the vector")
    size = parser.parse_args(arguments).N
    if size < 1:
        parser.error("the length must be positive")
    for name, build in _LOOPS.items():
        alone, shared = (seconds_per_call(build, size, threads) for threads in (False, True))
        times = f"without openmp {alone:.6f}s with openmp {shared:.6f}s"
        print(f"{name} op time {times} speedup {alone / shared:.2f}")


if __name__ == "__main__":
    main()
