"""The accuracy of the library functions in generated loops, over the whole range of each dtype."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.scalar import accuracy


def samples(dtype):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    any_bits = np.frombuffer(rng.bytes(100_000 * info.dtype.itemsize), dtype)
    edges = [0, np.inf, np.nan, 1, info.max, info.tiny, info.smallest_subnormal, np.log(info.max)]
    spreads = [rng.uniform(-limit, limit, 100_000).astype(dtype) for limit in (1, 3, 110, 760)]
    edges = np.array(edges, dtype)
    return np.concatenate([any_bits, edges, -edges, *spreads])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["exp", "log", "log1p", "tanh"])
def test_within_three_ulp(name, dtype):
    if np.finfo(np.longdouble).eps == np.finfo(dtype).eps:
        pytest.skip("there is no wider float to compare with")
    x, values = T.vector(dtype=dtype), samples(dtype)
    got = theano.function([x], getattr(T, name)(x))(values)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(values.astype(np.longdouble))
        rounded = exact.astype(dtype)
        errors = abs(got - exact) / np.spacing(abs(rounded))
    finite = np.isfinite(rounded)
    assert errors[finite].max() <= 3
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(got[finite]), np.signbit(rounded[finite]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("variant", accuracy.VARIANTS)
def test_against_mpmath(variant, dtype):
    if not theano.config.cxx:
        pytest.skip("there are no generated loops")
    errors = accuracy.errors(dtype, 600, accuracy.VARIANTS[variant])
    assert not {name: e for name, e in errors.items() if not e <= accuracy.FUNCTIONS[name][1]}
