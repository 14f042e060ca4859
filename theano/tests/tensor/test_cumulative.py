"""Running sums, products and differences."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import check, check_gradient, sample


@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
@pytest.mark.parametrize(
    "shape, axis",
    [((5,), 0), ((2, 3, 4), 1), ((3, 2), -1), ((2, 3), None), ((), None), ((0, 2), 0), ((2, 0), 0)],
)
def test_values_and_gradients(name, shape, axis):
    check(lambda x: getattr(x, name)(axis), lambda x: getattr(x, name)(axis), sample(*shape))


@pytest.mark.parametrize("name", ["cumsum", "cumprod"])
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "float16", "float32", "complex64"])
def test_dtypes_are_numpy_s(name, dtype):
    data = sample(200 if dtype == "int8" else 6, 2, dtype=dtype, low=0, high=2)
    check(
        lambda x: getattr(x, name)(0), lambda x: getattr(x, name)(0), data, in_c=dtype != "float16"
    )
    assert getattr(T.vector(dtype=dtype), name)().dtype == getattr(data, name)().dtype


def test_overwriting_a_temporary():
    check(lambda x: T.exp(x).cumsum(1), lambda x: np.exp(x).cumsum(1), sample(3, 4))


@pytest.mark.parametrize("order", [0, 1, 2])
def test_derivatives_of_a_product_with_zeros(order):
    def derivative(x):
        x = x + 0
        result = T.cumprod(x, 1)
        for _ in range(order):
            result = T.grad(T.sin(result + 1).sum(), x)
        return result

    check_gradient(derivative, np.array([[0.5, 0, 2, 0, 1.5], [0, 0, 0, 1, 2]]))


def test_the_gradient_in_c():
    x, data = T.dmatrix(), np.array([[2.0, 0, 3], [1, 2, 3]])
    f = theano.function([x], [T.grad(x.cumprod(axis).sum(), x) for axis in (1, 0)])
    np.testing.assert_array_equal(f(data), [[[1, 8, 0], [9, 4, 2]], [[2, 3, 4], [2, 0, 3]]])


@pytest.mark.parametrize("n, axis", [(0, 0), (1, 0), (2, -1), (5, 1)])
def test_diff(n, axis):
    for data in (sample(3, 4), sample(3, 4, dtype="bool", high=1)):
        check(lambda x: T.diff(x, n, axis), lambda x: np.diff(x, n, axis), data)


def test_bad_input():
    with pytest.raises(ValueError, match="out of range"):
        T.cumsum(T.vector(), 1)
    with pytest.raises(ValueError, match="negative"):
        T.diff(T.vector(), -1)
