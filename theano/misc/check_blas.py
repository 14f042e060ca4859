"""Times large matrix products, to show how fast the BLAS is and whether threads help."""

from __future__ import annotations

import argparse
import time
from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.compile import function, shared
from theano.configdefaults import config, thread_count
from theano.dispatch import dot
from theano.gof.cc import runs_in_c
from theano.misc.checkup import blas_in_use
from theano.tensor.sharedvar import TensorSharedVariable


def execute(
    execute: bool = True,
    verbose: bool = True,
    M: int = 2000,
    N: int = 2000,
    K: int = 2000,
    iters: int = 10,
    order: str = "C",
) -> tuple[float, str]:
    """Multiply an M by N matrix with an N by K one `iters` times. Return the seconds, and how."""
    a, b, c = (
        cast("TensorSharedVariable", shared(np.ones(shape, config.floatX, order)))  # type: ignore[call-overload]
        for shape in ((M, N), (N, K), (M, K))
    )
    f = function([], updates=[(c, 0.5 * c + 0.25 * dot(a, b))])
    how = "CPU, " + ("calling the BLAS from C" if all(map(runs_in_c, f.fn.thunks)) else "in NumPy")
    if verbose:
        threads = thread_count() if config.openmp else 1
        print(f"BLAS: {blas_in_use()}\nthreads: {threads}\nfloatX: {config.floatX}\n{how}")
    if not execute:
        return 0.0, how
    f()
    start = time.perf_counter()
    for _ in range(iters):
        f()
    return time.perf_counter() - start, how


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the script."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-q", "--quiet", action="store_true", help="print only the result")
    parser.add_argument("--print_only", action="store_true", help="print only the settings")
    for name in "MNK":
        parser.add_argument(f"-{name}", f"--{name}", type=int, default=2000, help="a length")
    parser.add_argument("--iter", type=int, default=10, help="the number of products")
    parser.add_argument("--order", choices="CF", default="C", help="the layout of the matrices")
    given = parser.parse_args(arguments)
    sizes = given.M, given.N, given.K
    if min(*sizes, given.iter) < 1:
        parser.error("the lengths and the number of products must be positive")
    seconds, how = execute(not given.print_only, not given.quiet, *sizes, given.iter, given.order)
    if not given.print_only:
        speed = 2 * given.iter * given.M * given.N * given.K / seconds / 1e9
        print(f"We executed {given.iter} calls to gemm with M, N, K = {sizes}.")
        print(f"Total execution time: {seconds:.2f}s on {how}: {speed:.1f} GFLOP/s.")


if __name__ == "__main__":
    main()
