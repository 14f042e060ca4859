import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import AS_WRITTEN_IN_C, FAST, PYTHON, check, sample


@pytest.mark.parametrize("rows", [0, 1, 2])
@pytest.mark.parametrize("shape", [(), (3,)])
def test_alloc(rows, shape):
    check(lambda x, n: T.alloc(x, n, 3), lambda x, n: np.full((n, 3), x), sample(*shape), rows)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float16", "complex128"])
def test_zeros_and_ones(dtype):
    def build(module):
        return lambda x: [module.zeros(x.shape, dtype), module.ones(3, dtype), module.ones_like(x)]

    check(build(T), build(np), sample(2, 3, dtype=dtype))


def test_zeros_like_ignores_the_values():
    check(T.zeros_like, np.zeros_like, np.array([np.nan, np.inf]), gradient=False)


@pytest.mark.parametrize("bounds", [(0, 5, 1), (5, 0, -2), (3, 3, 1), (5, 0, 1), (-120, 120, 100)])
def test_arange_of_integers(bounds):
    check(T.arange, lambda *b: np.arange(*map(int, b)), *np.array(bounds, "int8"))


def test_arange_of_floats():
    check(T.arange, np.arange, 0.5, 2.0, 0.4, in_c=False)


def test_the_dtype_of_arange():
    assert (T.arange(5).dtype, T.arange(300).dtype) == ("int8", "int16")
    with theano.change_flags(compat="1.0"):
        assert T.arange(5).dtype == "int64"


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C, FAST])
@pytest.mark.parametrize(
    "build",
    [
        lambda n: T.zeros([-n]),
        lambda n: T.zeros([-n]).sum(),
        lambda n: T.zeros([n * 2**60, n * 2**60]),
        lambda n: T.alloc(np.ones(3), n),
        lambda n: T.arange(0, 5, n - 2),
    ],
)
def test_impossible_lengths(mode, build):
    n = T.lscalar()
    f = theano.function([n], build(n), mode)
    with pytest.raises((ValueError, ZeroDivisionError, MemoryError, OverflowError)):
        f(2)


@pytest.mark.parametrize(
    "build",
    [lambda: T.zeros([1.5]), lambda: T.alloc(T.dmatrix(), 2), lambda: T.arange(T.lvector())],
)
def test_bad_arguments(build):
    with pytest.raises(TypeError):
        build()
