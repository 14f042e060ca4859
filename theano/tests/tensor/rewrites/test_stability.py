import numpy as np
import pytest
from scipy.special import erfc, log_ndtr

import theano
import theano.tensor as T
from theano.tensor.nnet import sigmoid, softmax
from theano.tests.support import (
    FAST,
    rewritten,
    sample,
)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "build, point, wanted",
    [
        (lambda x: T.log(1 + x), 1e-20, 1e-20),
        (lambda x: T.log(1 - x), 1e-20, -1e-20),
        (lambda x: T.exp(x) - 1, 1e-20, 1e-20),
        (lambda x: -1 + T.exp(x), 1e-20, 1e-20),
        (lambda x: 1 + T.erf(x), -8, erfc(8)),
        (lambda x: -T.erf(x) + 1, 8, erfc(8)),
        (lambda x: T.erf(x) - 1, 8, -erfc(8)),
        (lambda x: -1 - T.erf(x), -8, -erfc(8)),
        (lambda x: 1 - T.erfc(x), 1e-20, 2e-20 / np.pi**0.5),
        (lambda x: -1 + T.erfc(-x), 1e-20, 2e-20 / np.pi**0.5),
        (lambda x: T.log(T.erfc(x)), 40, log_ndtr(-40 * 2**0.5) + np.log(2)),
        (lambda x: T.log(T.erfc(x)), -40, np.log(2)),
        (lambda x: T.log(1 + T.erf(x)), -40, log_ndtr(-40 * 2**0.5) + np.log(2)),
        (lambda x: T.log(1 + T.erf(x)), 1e-20, 2e-20 / np.pi**0.5),
        (lambda x: T.log(T.exp(x) + 1), 800, 800),
        (lambda x: T.log(sigmoid(x)), -800, -800),
        (lambda x: T.log(1 - sigmoid(x)), 800, -800),
        (lambda x: T.log(1 - 1 / (1 + T.exp(-x))), 800, -800),
        (lambda x: 1 - sigmoid(x), 50, np.exp(-50)),
        (lambda x: T.exp(x) / (1 + T.exp(x)), 800, 1),
        (lambda x: sigmoid(-x) * T.exp(x), 800, 1),
        (lambda x: T.log(T.exp(x) + T.exp(2 * x)), 800, 1600),
        (lambda x: T.log(T.exp(T.stack(x, -x)).sum()), 800, 800),
        (lambda x: T.log(T.exp(T.stack(x, x)).sum()), -np.inf, -np.inf),
        (lambda x: T.log(softmax(T.stack(x, -x)[None])[0, 1]), 800, -1600),
    ],
)
def test_hard_points(build, point, wanted, dtype):
    x = T.scalar(dtype=dtype)
    f = theano.function([x], build(x), theano.Mode("py", "fast_run"))
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(f(np.array(point, dtype)), wanted, 1e-6)
    assert rewritten(build, np.array(0.3, dtype))


@pytest.mark.parametrize(
    "build, op",
    [
        (lambda x, y: T.log(3 + x), "Log1p"),
        (lambda x, y: 1 - T.exp(x), "Expm1"),
        (lambda x, y: 2 + T.erf(x), "Erfc"),
        (lambda x, y: 1 + T.erfc(x), "Erf"),
        (lambda x, y: T.log(T.erfc(x) + abs(y)), "Erfcx"),
        (lambda x, y: 1 / (2 + T.exp(x)), "ScalarSigmoid"),
        (lambda x, y: T.log(2 + T.exp(x)), "ScalarSoftplus"),
        (lambda x, y: T.log(1 + x.astype("complex128")), "Log1p"),
        (lambda x, y: T.log(T.exp(x) + abs(y)), "Maximum"),
        (lambda x, y: T.log(T.exp(x - x.max()).sum()), "MaxOrMinusInfinity"),
    ],
)
def test_near_misses(build, op):
    assert op not in rewritten(build, sample(3), sample(3, seed=1))


@pytest.mark.parametrize(
    "build", [lambda x, y: T.exp(y) / (1 + T.exp(x)), lambda x, y: sigmoid(x) * T.exp(x)]
)
def test_an_exponential_that_does_not_cancel(build):
    assert "Exp" in rewritten(build, sample(3), sample(3, seed=1))


@pytest.mark.parametrize("build", [lambda x: T.log(sigmoid(x)), lambda x: 1 / (1 + T.exp(x))])
@pytest.mark.parametrize("dtype", ["uint8", "bool"])
def test_unsigned_arguments_are_not_negated(build, dtype):
    assert "Log" not in rewritten(build, np.array([0, 1], dtype))


def test_an_empty_sum_of_exponentials():
    x = T.dvector()
    assert theano.function([x], T.log(T.exp(x).sum()), FAST)([]) == -np.inf


@pytest.mark.parametrize("build", [lambda x: T.erfc(-x), lambda x: 1 + T.erf(x)])
def test_the_slope_of_a_normal_tail(build):
    x, points = T.dvector(), np.array([-1e3, -40, -7, -0.5, 0, 0.5, 3, 40])
    wanted = np.exp(-(points**2) - log_ndtr(points * 2**0.5)) / np.pi**0.5
    slopes = theano.function([x], T.grad(T.log(build(x)).sum(), x), FAST)(points)
    np.testing.assert_allclose(slopes, wanted, 1e-9)


def by_hand(x):
    return T.exp(x) / T.exp(x).sum(-1, keepdims=True)


@pytest.mark.parametrize("shape", [(2,), (1, 2), (1, 1, 2)])
@pytest.mark.parametrize(
    "cost, value, slopes",
    [
        (lambda x: (by_hand(x) * [1, 2]).sum(), 1, [0, 0]),
        (lambda x: T.log(by_hand(x)).sum(), -1600, [-1, 1]),
        (lambda x: T.log(by_hand(x)[..., 1]).sum(), -1600, [-1, 1]),
    ],
)
def test_a_softmax_written_by_hand_and_its_gradient(shape, cost, value, slopes):
    x = T.TensorType("float64", [False] * len(shape))()
    f = theano.function([x], [cost(x), T.grad(cost(x), x)], theano.Mode("py", "fast_run"))
    got, gradient = f(np.reshape([800.0, -800], shape))
    assert got == value and gradient.ravel().tolist() == slopes
    T.verify_grad(cost, [sample(*shape)], rng=np.random.RandomState(0))
