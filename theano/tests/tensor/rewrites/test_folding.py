import tracemalloc

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, op_names, rewritten, sample


def test_constants_are_folded():
    assert rewritten(lambda x: x + T.exp(T.constant([1.0, 2.0])).sum(), sample(3)) == {"Add": 1}


def test_shared_variables_are_not():
    assert "Exp" in rewritten(lambda x: x + T.exp(theano.shared(1.0)), sample(3))


def test_a_large_allocation_is_not():
    assert "Alloc" not in op_names(theano.function([], T.ones(3), FAST))
    assert "Alloc" in op_names(theano.function([], T.ones(1000), FAST))


def test_an_error_waits_for_the_call():
    f = theano.function([], T.constant(1) // 0, FAST)
    with pytest.raises(ZeroDivisionError):
        f()


def chain(x):
    for _ in range(30):
        x = x * 3 + 1
    return x


def long(n):
    return T.arange(n, dtype="int64")


LARGE = {
    "range": lambda: long(5 * 10**7),
    "range of floats": lambda: T.arange(0, 1, 2e-8),
    "broadcast": lambda: long(7000)[:, None] + long(7000),
    "product": lambda: T.dot(np.ones((7000, 2)), np.ones((2, 7000))),
    "repeat": lambda: T.repeat(np.ones(5), 10**7),
    "tile": lambda: T.tile(T.constant(np.ones(7000)), (7000,)),
    "index": lambda: T.constant(np.ones((1, 7000)))[np.zeros(7000, "int64")],
    "counts": lambda: T.extra_ops.bincount(np.array([5 * 10**7])),
    "chain": lambda: chain(long(10**6)),
    "many": lambda: T.concatenate([long(10**6 - k) for k in range(40)]),
}


@pytest.mark.parametrize("name", LARGE)
def test_compiling_does_not_build_huge_constants(name):
    n = T.lscalar()
    tracemalloc.start()
    try:
        theano.function([n], LARGE[name]()[:n], theano.Mode("py", "fast_run"))
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()


def test_cheap_work_on_large_data_is_folded_and_costly_work_is_not():
    data = T.constant(sample(2100, 2100))
    f = theano.function(
        [], [data.T.mean(0), T.exp(data[:500]), T.dot(data, data)[0]], "FAST_COMPILE"
    )
    assert op_names(f).keys() - {"DeepCopyOp"} == {"Dot", "Subtensor"}
