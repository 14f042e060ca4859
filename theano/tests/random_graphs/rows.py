"""Runs random loops of mixed dtypes over many rows, in both tiers and in Python.

``python -m theano.tests.random_graphs.rows FIRST COUNT`` tries so many seeds. The other random
graphs are too small for the kernels of short rows, and have few comparisons of bytes.
"""

import sys

import numpy as np

import theano
import theano.tensor as T
from theano.tensor.loops import op
from theano.tests.support import PYTHON, same_bits

DTYPES = ["bool", "int8", "uint8", "int16", "uint16", "int32", "int64", "float32", "float64"]
STEPS = [
    lambda x, y, z, axis: x + y,
    lambda x, y, z, axis: x * y,
    lambda x, y, z, axis: x > y,
    lambda x, y, z, axis: T.eq(x, y),
    lambda x, y, z, axis: T.maximum(x, y),
    lambda x, y, z, axis: T.minimum(x > y, x < z),
    lambda x, y, z, axis: T.switch(x, y, z),
    lambda x, y, z, axis: (x > y) & (z < 2),
    lambda x, y, z, axis: ~(x > y) ^ T.neq(z, 0),
    lambda x, y, z, axis: T.clip(x, y, z),
    lambda x, y, z, axis: (x > 0).astype(y.dtype),
    lambda x, y, z, axis: T.eq(x, x.max(axis, keepdims=True)),
    lambda x, y, z, axis: x.astype("float64") - x.sum(axis, keepdims=True),
]


def _array(rng, shape):
    """Few values, so that items tie and sums are exact."""
    dtype = np.dtype(rng.choice(DTYPES))
    low, high = {"b": (0, 2), "u": (0, 200)}.get(dtype.kind, (-6, 7))
    x = rng.integers(low, high, shape).astype(dtype)
    if dtype.kind == "f":
        x.flat[rng.integers(x.size)] = rng.choice([np.nan, np.inf, 1, 1, 1, 1])
    return x if rng.random() < 0.8 else np.concatenate([x, x], -1)[..., : shape[-1]]


def draw(seed):
    """Return inputs, outputs and arguments."""
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    n, m = pick([1, 1, 2, 3, 4, 5, 7, 8, 10, 13, 31, 70]), pick([2, 5, 17, 27, 54, 131, 300])
    count = max(2, pick([300, 3000, 3000]) // (m * n)) + int(rng.integers(3))
    shapes = [(count, m, n), (count, m, n), (count, n), (count, m), (n,)]
    arrays = [_array(rng, shape) for shape in shapes]
    inputs = [T.TensorType(x.dtype.name, [False] * x.ndim)() for x in arrays]
    whole, stretched = inputs[:2], [inputs[2][:, None], inputs[3][:, :, None], inputs[4]]
    for _ in range(rng.integers(1, 6)):
        y, z = pick(whole + stretched), pick(whole + stretched)
        whole.append(pick(STEPS)(pick(whole), y, z, pick([1, 2])))
    outputs = []
    for x in whole[2:][-3:]:
        fold = getattr(x, pick(["sum", "max", "min", "any", "all"]))
        outputs += [fold(pick([1, 1, 2, 2, (0, 1), (1, 2), None])), *[x] * pick([0, 1])]
    return inputs, outputs, arrays


def check(seed):
    inputs, outputs, arrays = draw(seed)
    op._compile.cache_clear()  # a loop has kernels for only a few lengths
    results = []
    for tier, mode in [("off", "FAST_RUN"), ("eager", "FAST_RUN"), ("off", PYTHON)]:
        with theano.change_flags(second_tier=tier), np.errstate(all="ignore"):
            f = theano.function(inputs, outputs, mode, on_unused_input="ignore")
            results.append([f(*arrays) for _ in range(4)][-1])
    for general, second, plain in zip(*results):
        assert same_bits(general, second), "the tiers differ"
        assert np.allclose(general, plain, 1e-5, 1e-5, equal_nan=True), "C and Python differ"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    failures = 0
    for seed in range(first, first + count):
        try:
            check(seed)
        except Exception as error:
            failures += 1
            print(seed, repr(error)[:300], flush=True)
    print(f"{failures} of {count} failed")
    sys.exit(bool(failures))
