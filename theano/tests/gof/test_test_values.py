import numpy as np
import pytest

import theano
import theano.tensor as T


@pytest.fixture(autouse=True)
def computing():
    with theano.change_flags(compute_test_value="raise"):
        yield


def vector(value):
    x = T.dvector("x")
    x.tag.test_value = value
    return x


def test_values_flow_through_ops_and_gradients():
    x = vector([1, 2])
    cost = (x**2 * theano.shared(3.0)).sum()
    assert cost.tag.test_value == 15
    assert T.grad(cost, x).tag.test_value.tolist() == [6, 12]
    assert theano.function([x], cost, mode="FAST_COMPILE")([1]) == 3


def test_errors_come_when_the_graph_is_built():
    with pytest.raises(ValueError):
        vector([1, 2]) + vector([1, 2, 3])
    with pytest.raises(TypeError, match="test value of x"):
        -vector([[1]])


def test_a_missing_value():
    x = T.dvector("bare")
    with pytest.raises(ValueError, match="bare has no test value"):
        T.exp(x)
    with theano.change_flags(compute_test_value="warn"), pytest.warns(UserWarning, match="bare"):
        T.exp(x)
    with theano.change_flags(compute_test_value="ignore"):
        assert not hasattr(T.exp(x).tag, "test_value")


def test_an_op_in_place_leaves_its_input_alone():
    x = vector(np.ones(2))
    y = T.inc_subtensor(x[:1], 1, inplace=True)
    assert (x.tag.test_value.tolist(), y.tag.test_value.tolist()) == ([1, 1], [2, 1])
