"""Times a sparse matrix times a dense one against SciPy. A ratio above 1 means that we are faster.

The matrix is an argument of each call, so our time includes checking its structure.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

import theano
import theano.tensor as T
from theano import sparse

# Rows, columns, and entries for each row.
MATRICES = [(256, 20_000, 100), (20_000, 20_000, 50)]
WIDTHS = [1, 10, 64, 256]


def best_times(*calls: Callable[[], Any]) -> list[float]:
    """Return the shortest time of each call. They take turns, so that all meet the same machine."""
    best, deadline = [np.inf] * len(calls), time.perf_counter() + 0.5
    for rounds in itertools.count():
        if rounds >= 3 and time.perf_counter() > deadline:
            break
        for k, call in enumerate(calls):
            for _ in range(3):
                start = time.perf_counter()
                call()
                best[k] = min(best[k], time.perf_counter() - start)
    return best


def compare(x: Any, y: np.ndarray) -> list[float]:
    """Return our time and SciPy's for ``x @ y``, after checking that the results agree."""
    inputs = [sparse.matrix(x.format, dtype=x.dtype), T.matrix(dtype=y.dtype)]
    product = theano.function(inputs, sparse.structured_dot(*inputs))
    np.testing.assert_allclose(product(x, y), x @ y, rtol=1e-3)
    return best_times(lambda: product(x, y), lambda: x @ y)


def main() -> None:
    """Print a line for each case."""
    rng = np.random.default_rng(0)
    print("matrix         format dtype    width   ours ms  SciPy ms  ratio")
    for (rows, columns, count), format, dtype in itertools.product(
        MATRICES, ["csr", "csc"], ["float32", "float64"]
    ):
        places = np.repeat(np.arange(rows), count), rng.integers(0, columns, rows * count)
        x = scipy.sparse.coo_matrix((rng.random(rows * count, dtype), places), (rows, columns))
        for width in WIDTHS:
            ours, theirs = compare(x.asformat(format), rng.random((columns, width), dtype))
            case = f"{rows:>5} x {columns:<6} {format:<6} {dtype:<8} {width:>5}"
            print(f"{case} {ours * 1e3:9.3f} {theirs * 1e3:9.3f} {theirs / ours:6.2f}")


if __name__ == "__main__":
    main()
