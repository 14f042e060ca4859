"""Gradient steps that touch only some rows of a shared matrix."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor.shape import ShapeReader
from theano.tensor.subtensor import Selection, Update
from theano.tests.support import FAST, PYTHON, assert_close, rewritten, sample

LOOKUPS = [
    lambda W, i: W[i[0]],
    lambda W, i: W[i],
    lambda W, i: W[i.flatten()].reshape((2, -1)),
    lambda W, i: W[i[0]] * W[i[1]] + W[i[0, 0]],
    lambda W, i: W.take(i, 0, "clip")[..., 1:],
]
STEPS = [
    lambda W, g, rate: W - rate * g,
    lambda W, g, rate: W - 0.5 * g,
    lambda W, g, rate: W + -rate * g / 4,
    lambda W, g, rate: W - g * rate / (rate + 1),
    lambda W, g, rate: -g + W,
]


def trainer(lookup, step, mode):
    W, i, rate = theano.shared(sample(9, 4, dtype="float32")), T.imatrix(), T.fscalar()
    cost = T.tanh(lookup(W, i)).mean()
    updates = [(W, step(W, T.grad(cost, W), rate))]
    return W, theano.function([i, rate], cost, updates=updates, mode=mode, on_unused_input="ignore")


@pytest.mark.parametrize(
    "lookup, step", [*((f, STEPS[0]) for f in LOOKUPS), *((LOOKUPS[3], f) for f in STEPS[1:])]
)
def test_only_rows_are_touched(lookup, step):
    (W, fast), (plain_W, plain) = (trainer(lookup, step, mode) for mode in (FAST, PYTHON))
    for f in (fast, plain, fast, plain):
        f([[1, 8, 1], [0, 1, -1]], 0.25)
    assert_close(W.get_value(), plain_W.get_value())
    graph = fast.maker.fgraph
    versions = {graph.inputs[-1]}
    for node in graph.toposort():
        if versions.intersection(node.inputs) and not isinstance(node.op, (Selection, ShapeReader)):
            assert isinstance(node.op, Update) and node.op.inplace
            versions.update(node.outputs)
        assert not isinstance(node.op, T.Alloc) or node.inputs[1].owner.inputs[0] not in versions
    assert graph.outputs[-1] in versions


def test_a_bad_index_leaves_the_matrix_as_it_was():
    W, step = trainer(LOOKUPS[3], STEPS[0], FAST)
    before = W.get_value()
    with pytest.raises(IndexError):
        step([[1, 2], [3, 9]], 0.25)
    np.testing.assert_array_equal(W.get_value(), before)


@pytest.mark.parametrize(
    "build",
    [
        lambda x, y: 3 * T.inc_subtensor(x[1:], y[1:]),
        lambda x, y: 3 * T.set_subtensor(x.zeros_like()[[0, 0]], y[:2]),
        lambda x, y: y * T.inc_subtensor(x.zeros_like()[1:], 2),
        lambda x, y: 3 / T.inc_subtensor(x.zeros_like()[::-1], y),
        lambda x, y: x - (y - T.inc_subtensor(y[[0, 0]], x[:2])) - T.inc_subtensor(x[1], 5),
    ],
)
def test_other_arithmetic_keeps_its_value(build):
    rewritten(build, sample(4), sample(4, seed=1))
