import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import (
    FAST,
    PYTHON,
    UNFUSED,
    assert_close,
    sample,
)

x = T.dmatrix("x")


def writers(function):
    return sum(bool(getattr(node.op, "destroy_map", None)) for node in function.fn.nodes)


@pytest.mark.parametrize(
    "inputs, outputs, count",
    [
        ([x], [-T.exp(x)], 1),
        ([x], [-x], 0),
        ([theano.In(x, mutable=True)], [-x], 1),
        ([theano.In(x, mutable=True)], [-x, T.exp(x)], 1),
        ([theano.In(x, mutable=True)], [x - x.T], 0),
        ([theano.In(x, mutable=True, value=np.ones((3, 3)))], [-x], 0),
        ([x], [T.exp(x), -T.exp(x)], 0),
        ([x], [T.exp(x)[0], -T.exp(x)], 0),
        ([x], [T.exp(x).astype("float32")], 0),
        ([x], [x + np.eye(3)], 0),
        ([x], [T.exp(x) + T.dot(x, x)], 1),
        ([x], [T.inc_subtensor(T.exp(x)[0], 1)], 1),
    ],
)
def test_who_overwrites(inputs, outputs, count):
    f, plain = (theano.function(inputs, outputs, mode) for mode in (UNFUSED, PYTHON))
    for _ in range(2):
        for got, wanted in zip(f(sample(3, 3)), plain(sample(3, 3))):
            assert_close(got, wanted)
    assert writers(f) == count


@pytest.mark.parametrize(
    "update",
    [
        lambda w: 0.9 * w - T.tanh(x),
        lambda w: w - 0.1 * T.dot(x.T, T.dot(x, w)),
        lambda w: T.inc_subtensor(w[[0, 0]], x[0]),
    ],
)
def test_an_update_keeps_its_memory(update):
    w, data = theano.shared(sample(3, 3)), sample(3, 3, seed=1)
    memory, before = w.get_value(borrow=True), w.get_value()
    wanted = theano.function([x], update(w), PYTHON)(data)
    assert_close(theano.function([x], w.sum(), FAST, {w: update(w)})(data), before.sum())
    assert w.get_value(borrow=True) is memory
    assert_close(memory, wanted)


def test_a_shared_variable_without_an_update_is_protected():
    assert writers(theano.function([], -theano.shared(np.ones(2)), FAST)) == 0


def test_updates_that_read_each_other():
    a, b = theano.shared(np.eye(2)), theano.shared(np.ones((2, 2)))
    theano.function([], None, FAST, {a: a + T.dot(b, b), b: b + T.dot(a, a)})()
    assert_close([a.get_value(), b.get_value()], [np.eye(2) + 2, np.eye(2) + 1])


def test_it_can_be_excluded():
    assert writers(theano.function([x], -T.exp(x), UNFUSED.excluding("inplace"))) == 0
