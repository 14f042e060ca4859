import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor.opt import Assert
from theano.tests.support import (
    FAST,
    assert_close,
)


@pytest.mark.parametrize("name", ["ultra_fast_sigmoid", "hard_sigmoid"])
def test_approximations_run_only_when_asked(name):
    x, array = T.dvector(), np.linspace(-6, 6, 9)
    exact, rough = (
        theano.function([x], T.nnet.sigmoid(x), mode)(array)
        for mode in (FAST, FAST.including(f"local_{name}"))
    )
    assert_close(exact, 1 / (1 + np.exp(-array)))
    assert_close(rough, getattr(T.nnet, name)(x).eval({x: array}))
    assert 1e-3 < abs(rough - exact).max() < 0.1


def test_stabilization_comes_first():
    x, mode = T.dscalar(), FAST.including("local_hard_sigmoid")
    assert theano.function([x], T.log(T.nnet.sigmoid(x)), mode)(-800) == -800


def test_assertions_go_only_when_asked():
    x = T.dscalar()
    assert theano.function([x], Assert()(x, x > 0), FAST.including("unsafe"))(-1) == -1
    with pytest.raises(AssertionError):
        theano.function([x], Assert()(x, x > 0), FAST)(-1)
