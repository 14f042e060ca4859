import numpy as np
import pytest

import theano.tensor as T
from theano.tests.support import (
    rewritten,
    sample,
)

PRODUCTS = {"Gemm", "Gemv", "Ger", "Dot22", "Dot"}


def used_twice(z, x, y, s):
    product = T.dot(x, y)
    return (z + product) * product


def left(build, dtype):
    arrays = [sample(*shape, dtype=dtype) for shape in [(2, 4), (2, 3), (3, 4), ()]]
    return {op: n for op, n in rewritten(build, *arrays).items() if op in PRODUCTS}


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    "build, ops",
    [
        (lambda z, x, y, s: z + T.dot(x, y), {"Gemm": 1}),
        (lambda z, x, y, s: s * z - T.dot(x, y) / 4, {"Gemm": 1}),
        (lambda z, x, y, s: z - T.dot(x, y) / s, {"Dot22": 1}),
        (lambda z, x, y, s: z - T.dot(x, y) / 3, {"Dot22": 1}),
        (lambda z, x, y, s: -s * T.dot(x, y) - z, {"Gemm": 1}),
        (lambda z, x, y, s: z.T - T.dot(x, y).T, {"Gemm": 1}),
        (lambda z, x, y, s: z + T.dot(x, y) + T.dot(x * x, y), {"Gemm": 2}),
        (lambda z, x, y, s: z[0] - s * T.dot(x[0], y), {"Gemv": 1}),
        (lambda z, x, y, s: z[:, 0] + T.dot(x, y[:, 0]), {"Gemv": 1}),
        (lambda z, x, y, s: z + s * T.outer(x[:, 0], y[0]), {"Ger": 1}),
        (lambda z, x, y, s: z[0] + T.dot(x, y), {"Dot22": 1}),
        (lambda z, x, y, s: z + z * T.dot(x, y), {"Dot22": 1}),
        (lambda z, x, y, s: z + s / T.dot(x, y), {"Dot22": 1}),
        (used_twice, {"Dot22": 1}),
    ],
)
def test_what_is_left(build, ops, dtype):
    assert left(build, dtype) == ops


def test_integers_stay_out():
    assert left(lambda z, x, y, s: z + T.dot(x, y), "int32") == {"Dot": 1}


def test_a_wider_scale_is_not_narrowed():
    # Whole numbers keep the rounding of the narrow product out of the wide result.
    arrays = [sample(2, 2, dtype="int8", seed=seed).astype("float32") for seed in range(3)]
    ops = rewritten(lambda z, x, y: z + np.float64(0.1) * T.dot(x, y), *arrays)
    assert {op: n for op, n in ops.items() if op in PRODUCTS} == {"Dot22": 1}


def test_a_product_is_made_in_the_order_in_which_it_is_used():
    x, y = sample(3, 2), sample(3, 4)
    assert rewritten(lambda x, y: T.dot(x.T, y).T, x, y) == {"Dot22": 1, "DimShuffle": 1}

    def twice(x, y):
        product = T.dot(x.T, y)
        return T.dot(product, product.T)

    assert rewritten(twice, x, y) == {"Dot22": 2, "DimShuffle": 2}
