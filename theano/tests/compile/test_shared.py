import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import shared


@pytest.mark.parametrize(
    "value, kind",
    [
        (1, T.lscalar),
        (1.0, T.dscalar),
        (1j, T.zscalar),
        (True, T.TensorType("bool", [])),
        (np.float32(1), T.fscalar),
        (np.ones((1, 0), "int8"), T.bmatrix),
        (np.ones(2, ">f8"), T.dvector),
        ([1, 2], theano.generic),
        ("text", theano.generic),
    ],
)
def test_types(value, kind):
    variable = shared(value)
    assert variable.type == kind
    np.testing.assert_array_equal(variable.get_value(), value)


@pytest.mark.parametrize("borrow", [False, True])
def test_borrow(borrow):
    first, second = np.ones(2), np.ones(3)
    s = shared(first, borrow=borrow)
    assert (s.get_value(borrow=True) is first) == borrow
    s.set_value(second, borrow=borrow)
    assert (s.get_value(borrow=True) is second) == borrow
    assert s.get_value() is not s.get_value(borrow=True)


@pytest.mark.parametrize(
    "value", [np.ones((1, 2)), np.ones(2, "float32"), np.ones((2, 2), "f"), "a"]
)
def test_a_bad_value_changes_nothing(value):
    s = shared(np.zeros((1, 2), "float32"), "w", broadcastable=(True, False))
    with pytest.raises(TypeError, match="shared variable w"):
        s.set_value(value)
    assert s.get_value().tolist() == [[0, 0]]


def test_bad_arguments():
    with pytest.raises(NotImplementedError, match="mask"):
        shared(np.ma.masked_equal([0.0, 1.0], 0))
    with pytest.raises(TypeError, match="symbolic"):
        shared(T.dscalar())
    with pytest.raises(TypeError, match="borow"):
        shared(np.ones(2), borow=True)
    with pytest.raises(TypeError, match="broadcastable"):
        shared(np.ones(2), broadcastable=[True])


def test_zero():
    s = shared(np.array([np.nan, 1]))
    s.zero()
    assert s.get_value().tolist() == [0, 0]


def test_two_variables_that_borrow_one_array():
    array = np.ones(2)
    a, b = shared(array, borrow=True), shared(array, borrow=True)
    theano.function([], updates={a: a + 1, b: b * 5})()
    assert (a.get_value().tolist(), b.get_value().tolist()) == ([2, 2], [5, 5])
