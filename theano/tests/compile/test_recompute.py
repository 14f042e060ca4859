"""A recomputed block has the same values and gradients, and keeps less."""

import pickle
import tracemalloc

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tests.support import DEBUGGING, FAST, PYTHON, assert_close, sample


def derivatives(wrap):
    x, outer, w = T.dmatrix("x"), T.dvector("outer"), theano.shared(sample(3, 3))
    gain = T.exp(outer)

    @wrap
    def inner(h):
        return T.tanh(h @ w)

    @wrap
    def block(h, k, *, shift):
        return inner(inner(h)) * gain + shift, h.argmax(k), h, T.sin(h)

    a, positions, same, unused = block(block(x, 0, shift=0.5)[0], 1, shift=outer)
    cost = (a * same).sum() + positions.sum()
    slopes = T.grad(cost, [x, outer, w, gain])
    more = [T.grad((slopes[0] ** 2).sum(), w), T.Rop(a, x, x), unused.shape]
    return theano.function([x, outer], [cost, *slopes, *more], theano.Mode("py", "fast_run"))


def test_values_and_derivatives_are_the_same():
    f = pickle.loads(pickle.dumps(derivatives(theano.recompute)))
    given = sample(2, 3), sample(3)
    for got, want in zip(f(*given), derivatives(lambda fn: fn)(*given), strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("streams", [RandomStreams, MRG_RandomStreams])
def test_the_gradient_sees_the_same_draw(streams):
    x = T.dvector()

    def dropped(wrap):
        rng = streams(5)
        y = wrap(lambda h: h * rng.uniform(h.shape, dtype="float64", ndim=1))(x)
        return theano.function([x], [y, T.grad(y.sum(), x)], FAST)

    f, plain = dropped(theano.recompute), dropped(lambda fn: fn)
    for _ in range(3):
        y, slope = f(np.ones(6))
        assert_close(slope, y)
        assert_close(y, plain(np.ones(6))[0])


def test_with_test_values_and_a_condition():
    with theano.change_flags(compute_test_value="raise"):
        x = T.dscalar()
        x.tag.test_value = 4.0
        root = theano.recompute(lambda h: T.sqrt(h) * 4)(x)
        slope = T.grad(theano.ifelse.ifelse(x > 0, root, x), x)
    assert slope.tag.test_value == 1 == theano.function([x], slope, FAST)(-1)


def test_in_a_loop():
    x = T.dmatrix()

    def slope(wrap):
        h, _ = theano.scan(wrap(lambda row, h: T.tanh(row * h + 1)), x, x[0])
        return theano.function([x], T.grad(h[-1].sum(), x), PYTHON)(sample(4, 3))

    assert_close(slope(theano.recompute), slope(lambda fn: fn))


@pytest.mark.skipif(DEBUGGING, reason="DebugMode keeps every value")
def test_memory_is_saved():
    def peak(wrap):
        x, rng = T.dmatrix(), np.random.default_rng(0)
        weights = [theano.shared(rng.normal(0, 0.1, s)) for s in [(8, 256), (256, 8)] * 8]
        h, data = x, sample(1000, 8)
        for up, down in zip(weights[::2], weights[1::2]):
            h = wrap(lambda h, up, down: h + T.tanh(h @ up) @ down)(h, up, down)
        f = theano.function([x], T.grad(h.sum(), weights), FAST)
        tracemalloc.start()
        try:
            f(data)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(theano.recompute) < peak(lambda fn: fn) / 2.5


def test_a_block_must_return_variables():
    with pytest.raises(TypeError, match="must return variables"):
        theano.recompute(lambda x: {"y": x + 1})(T.dscalar())
