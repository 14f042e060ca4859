"""Deep graphs, threads and forks."""

import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import assert_close, needs_fork, sample


def test_a_graph_deeper_than_the_recursion_limit():
    y = x = T.dscalar("x")
    value, slope = 1.0, 1.0
    for _ in range(2 * sys.getrecursionlimit()):
        y, value, slope = T.sin(y), np.sin(value), slope * np.cos(value)
    x, y = pickle.loads(pickle.dumps((x, theano.clone(y))))
    assert_close(theano.function([x], [y, T.grad(y, x)])(1), [value, slope])


def test_threads_take_turns_on_one_function():
    x, count = T.dvector(), theano.shared(0)
    f = theano.function([x], (x * 2).sum(), updates={count: count + 1})
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda k: f(np.full(300_000, float(k))), range(40)))
    assert results == [600_000 * k for k in range(40)] and count.get_value() == 40


def test_threads_compile_side_by_side():
    def run(k):
        x = T.dmatrix()
        return theano.function([x], T.dot(x, x).sum() + k)(np.ones((100, 100)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(4))) == [1_000_000 + k for k in range(4)]


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@needs_fork
def test_a_forked_child_can_use_threads():
    x, data = T.dmatrix(), sample(500, 500)
    f = theano.function([x], T.tanh(T.dot(x, x)).sum())
    wanted = f(data)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_close(f(data), wanted), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_sums_do_not_depend_on_threads():
    x, data, totals = T.dmatrix(), sample(700, 900), []
    for openmp in (False, True):
        with theano.change_flags(openmp=openmp):
            totals.append(theano.function([x], [x.sum(), x.sum(0)])(data))
    np.testing.assert_equal(*totals)
