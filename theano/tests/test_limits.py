"""The limits of doc/limits.rst: what lies within them works, and what lies beyond is refused."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, assert_close, declare, sample


@pytest.mark.parametrize("rank", [32, 33, 64])
def test_high_ranks(rank):
    data = sample(2, *[1] * (rank - 2), 3)
    x = declare(data)
    outputs = [
        (x * 2 + 1).sum(0).T[1],
        T.grad((x**2).sum(), x),
        x.astype("int64") // 2,
        x.cumsum(0),
    ]
    wanted = [(data * 2 + 1).sum(0).T[1], 2 * data, data.astype("int64") // 2, data.cumsum(0)]
    for got, want in zip(theano.function([x], outputs, FAST)(data), wanted):
        assert got.shape == want.shape
        assert_close(got.ravel(), want.ravel())


@pytest.mark.parametrize(
    "build",
    [lambda: T.TensorType("int8", [False] * 65), lambda: T.shape_padleft(T.vector(), 64)],
)
def test_too_many_axes(build):
    with pytest.raises(ValueError, match="at most 64 axes, not 65"):
        build()


@pytest.mark.parametrize("length", [2**55, 2**62, 2**63 - 1])
@pytest.mark.parametrize(
    "build",
    [
        lambda x, n: T.zeros((n, n)),
        lambda x, n: T.arange(n),
        lambda x, n: T.eye(n),
        lambda x, n: T.repeat(x, n),
        lambda x, n: T.tile(x, (n,)),
        lambda x, n: theano.scan(lambda h: h * 2, None, x, n_steps=n)[0],
    ],
)
def test_a_result_beyond_memory_is_refused_and_changes_nothing(build, length):
    x, n, calls = T.dvector(), T.lscalar(), theano.shared(0)
    f = theano.function(
        [x, n], build(x, n), "FAST_RUN", {calls: calls + 1}, on_unused_input="ignore"
    )
    with pytest.raises((MemoryError, ValueError), match="allocate|too big"):
        f(np.ones(4), length)
    assert calls.get_value() == 0 and f(np.ones(4), 2).size and calls.get_value() == 1


def test_a_huge_constant_is_not_built_while_compiling():
    n = T.lscalar()
    assert theano.function([n], T.zeros((10**7, 10**7)).shape[0] + n)(1) == 10**7 + 1


def test_more_operands_than_a_loop_takes():
    xs = [T.dvector() for _ in range(200)]
    assert theano.function(xs, T.add(*xs))(*[np.ones(1)] * 200) == 200
