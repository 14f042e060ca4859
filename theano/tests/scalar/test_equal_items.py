"""A result depends on its arguments, and not on where they lie in an array or a loop."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import theano
import theano.tensor as T
from theano.tests.scalar import accuracy

pytestmark = pytest.mark.skipif(not theano.config.cxx, reason="there are no generated loops")
dtypes = pytest.mark.parametrize("dtype", ["float32", "float64"])


def results(x, y):
    return [accuracy.apply(name, x, y) for name in accuracy.FUNCTIONS]


def assert_all_equal(found, wanted):
    for name, got, want in zip(accuracy.FUNCTIONS, found, wanted, strict=True):
        assert_array_equal(got, want, name)


@dtypes
@pytest.mark.parametrize("variant", accuracy.VARIANTS)
def test_body_and_remainder_agree(variant, dtype):
    x, y = T.vector(dtype=dtype), T.vector(dtype=dtype)
    with theano.change_flags(accuracy.VARIANTS[variant]):
        f = theano.function([x, y], results(x, y), theano.Mode("cvm", None))
    a, b = accuracy.arguments(dtype, 600)
    whole = f(a, b)
    for length in (1, 2, 3, 7, 15, 35):
        pieces = [f(a[k : k + length], b[k : k + length]) for k in range(0, len(a), length)]
        assert_all_equal(np.concatenate(pieces, 1), whole)
    assert_all_equal(np.array(f(a[::-3], b[::-3])), np.array(whole)[:, ::-3])


@dtypes
def test_short_rows_and_steps_of_a_scan_agree_with_a_vector(dtype):
    x, y, rows = T.vector(dtype=dtype), T.vector(dtype=dtype), T.matrix(dtype=dtype)
    a, b = accuracy.arguments(dtype, 6000)
    whole = np.array(theano.function([x, y], results(x, y))(a, b))
    ones = np.ones(3, dtype)  # a row keeps the two axes from being merged
    f = theano.function([rows, x, y], results(rows * x, y[:, None] * x))
    assert_all_equal(f(np.repeat(a[:, None], 3, 1), ones, b), np.repeat(whole[..., None], 3, 2))
    steps, _ = theano.scan(results, [x, y])
    in_steps = theano.function([x, y], steps, theano.Mode("cvm", None))
    assert_all_equal(in_steps(a, b), whole)
