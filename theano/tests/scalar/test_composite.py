"""Composite."""

import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import scalar

close = np.testing.assert_allclose


def composite():
    a, b = scalar.floats("ab")
    return T.Elemwise(scalar.Composite([a, b], [a * b + 1, scalar.exp(a)]))


@pytest.mark.parametrize("optimizer", [None, "fast_run"])
def test_values_broadcast_whether_or_not_it_is_taken_apart(optimizer):
    x, y = T.dvector(), T.dmatrix()
    f = theano.function([x, y], composite()(x, y), theano.Mode(optimizer=optimizer))
    first, second = f([1, 2], np.ones((3, 2)))
    close(first, [[2, 3]] * 3)
    close(second, np.exp([[1, 2]] * 3))
    kept = [n for n in f.maker.fgraph.apply_nodes if n.op == composite()]
    assert len(kept) == (optimizer is None)


@pytest.mark.parametrize("output", [0, 1])
def test_gradient_sums_over_broadcast_axes_once(output):
    theano.gradient.verify_grad(
        lambda x, y: composite()(x, y)[output], [np.ones(2), np.ones((3, 2))]
    )


def test_it_pickles_and_refuses_a_missing_input():
    assert pickle.loads(pickle.dumps(composite())) == composite()
    a, b = scalar.floats("ab")
    with pytest.raises(ValueError, match="needs b"):
        scalar.Composite([a], [a + b])
