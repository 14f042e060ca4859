"""Jacobians whose loop takes many rows a step."""

import tracemalloc

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.ifelse import ifelse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.scan_module import Scan
from theano.tensor import slinalg
from theano.tests.support import PYTHON, sample

QUICK = theano.Mode("py", "fast_run")


def steps_of(result, values):
    """Return how many steps the last loop before `result` takes."""
    nodes = theano.gof.graph.nodes_in_order((), [result])
    count = [node for node in nodes if isinstance(node.op, Scan)][-1].inputs[0]
    return theano.function([*values], count, PYTHON, on_unused_input="ignore")(*values.values())


@pytest.mark.parametrize("rows, steps", [(0, 0), (1, 1), (128, 1), (131, 2)])
def test_any_number_of_rows(rows, steps):
    x, w, s = T.dvector(), T.dmatrix(), T.dscalar()
    values = {x: sample(3), w: sample(rows, 3), s: 2.0}
    by_x, by_s = T.jacobian(s * T.sin(w.dot(x)), [x, s])
    assert steps_of(by_x, values) == steps
    got = theano.function([*values], [by_x, by_s, T.grad(by_x.sum(), s)], QUICK)(*values.values())
    inner = values[w] @ values[x]
    slopes = np.cos(inner)[:, None] * values[w]
    for found, wanted in zip(got, [2 * slopes, np.sin(inner), slopes.sum()]):
        assert found.shape == wanted.shape
        np.testing.assert_allclose(found, wanted)


def test_rows_that_share_no_work_or_have_branches_go_one_by_one():
    x, w = T.dvector(), sample(3, 3)
    for result in T.sin(x), ifelse(x[0] > 0, T.dot(w, x), T.dot(w[1:], x)):
        assert steps_of(T.jacobian(result, x), {x: np.ones(3)}) == 3


def test_loops_systems_and_test_values():
    w, start = sample(4, 4) + 4 * np.eye(4), sample(4)
    with theano.change_flags(compute_test_value="raise"):
        x = theano.shared(start)
        last = theano.scan(lambda h: slinalg.solve(w, h), None, x, n_steps=3)[0][-1]
        found, curvature = T.jacobian(last, x), T.hessian((last**2).sum() / 2, x)
    wanted = np.linalg.matrix_power(w, -3)
    for result, want in (found, wanted), (curvature, wanted.T @ wanted):
        np.testing.assert_allclose(result.tag.test_value, want)
        np.testing.assert_allclose(theano.function([], result, QUICK)(), want)


@pytest.mark.parametrize("wrapped", [lambda fn: fn, theano.recompute])
def test_all_rows_see_one_draw(wrapped):
    x, streams = T.dvector(), MRG_RandomStreams(1)
    y = wrapped(lambda v: streams.uniform((200, 3), dtype="float64").dot(v))(x).dot(np.eye(200))
    f, value = theano.function([x], [y, T.jacobian(y, x)], QUICK), sample(3)
    (first, slopes), (second, later) = f(value), f(value)
    np.testing.assert_allclose([slopes @ value, later @ value], [first, second])
    assert (first != second).all()


def test_an_infinite_slope_stays_in_its_row():
    x = T.dvector()
    found = theano.function([x], T.jacobian(T.sqrt(x.dot(np.eye(2) + 1)), x), QUICK)
    with np.errstate(all="ignore"):
        assert found([-1, 2]).tolist()[1] == pytest.approx([12**-0.5, 3**-0.5])


def test_memory_does_not_grow_with_rows_times_hidden_units():
    x, w = T.dvector(), theano.shared(sample(2, 20000))
    hidden = T.tanh(x.dot(w))
    f = theano.function([x], T.jacobian(hidden.reshape((400, -1)).sum(1), x), QUICK)
    tracemalloc.start()
    f(sample(2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * 20000 * 8 / 4
