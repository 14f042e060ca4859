"""Loops, conditions and their derivatives can be built while test values are computed."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import scan
from theano.ifelse import ifelse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.scan_module import until
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tests.support import PYTHON, assert_close, sample


def updated(x, w):
    return scan(lambda row: {w: T.tanh(w * row)}, x)[1][w]


def drawn(streams):
    def build(x, w):
        rng = streams(1)
        return scan(lambda r: scan(lambda v: v**2 * rng.normal(()), r * w)[0], x)[0]

    return build


def wrapped(x, w):
    inner = x.type()
    inner.tag.test_value = sample(1, 2)
    return theano.OpFromGraph([inner], [scan(lambda row: T.sin(row * w), inner)[0]])(x)


FORMS = {
    "shared non-sequence": lambda x, w: scan(lambda r, w: r * w, x, non_sequences=w)[0],
    "invariant work": lambda x, w: scan(lambda r: T.sin(r * T.exp(w) * x.sum()), x)[0],
    "state": lambda x, w: scan(lambda r, h: T.tanh(r + T.outer(w, w).dot(h)), x, w)[0][-1],
    "taps": lambda x, w: scan(
        lambda a, b, c, d: T.sin(a * c + b * d * w),
        {"input": x, "taps": [-1, 0]},
        {"initial": x[:2], "taps": [-2, -1]},
    )[0],
    "no sequence": lambda x, w: scan(lambda h: T.sin(h * w), None, x[0], n_steps=3)[0],
    "no steps": lambda x, w: scan(lambda r, h: T.sin(r * h * T.exp(w)), x[:0], w)[0],
    "backwards": lambda x, w: scan(lambda r, h: r * h, x, w, go_backwards=True)[0],
    "truncated": lambda x, w: scan(lambda r, h: r * h * w, x, w, truncate_gradient=2)[0],
    "until": lambda x, w: scan(lambda r, h: (r * h, until(r[0] < 9)), x, w)[0],
    "indices": lambda x, w: scan(lambda i: (x[: i + 1] ** 2 * w).sum(), T.arange(3))[0],
    "integer state": lambda x, w: scan(
        lambda i, h: [i + 1, h * x[i]], None, [np.int64(0), w], n_steps=3
    )[0][1],
    "update": updated,
    "reduce": lambda x, w: theano.reduce(lambda r, h: T.sin(r * h), x, w)[0],
    "checkpoints": lambda x, w: theano.scan_checkpoints(lambda r, h: r * h, x, w, save_every_N=3)[
        0
    ],
    "nested": lambda x, w: scan(lambda r: scan(lambda v, h: T.sin(v * h), r, w)[0], x)[0],
    "mrg": drawn(MRG_RandomStreams),
    "numpy": drawn(RandomStreams),
    "op": wrapped,
    "jacobian": lambda x, w: theano.gradient.jacobian(T.sin(x.dot(w)), w),
    "hessian": lambda x, w: theano.gradient.hessian(T.sin(x.dot(w)).sum(), w),
    "branch in a step": lambda x, w: scan(
        lambda r: ifelse(r[0] > 9, T.sin(x * w).flatten(), r * w).sum(), x
    )[0],
    "loop in a branch": lambda x, w: ifelse(x[0, 0] > 9, scan(lambda r: r * w, x[:2])[0], x**2 * w),
    "branches of two shapes": lambda x, w: ifelse(x[0, 0] < 9, x[:1] ** 2 * w, T.sin(x * w)),
    "nested branches": lambda x, w: ifelse(
        x[0, 0] > 9, T.sin(ifelse(x[0, 0] < 9, x[:2] * w, x[:3] ** 2)), x * w
    ),
    "lists": lambda x, w: T.mul(*ifelse(x[0, 0] > 9, [x[:2] ** 2, x[:2] * w], [x * w, T.sin(x)])),
}


@pytest.mark.parametrize("name", FORMS)
def test_derivatives_have_their_values_as_test_values(name):
    def derivatives():
        x, w = T.dmatrix("x"), theano.shared(sample(2, seed=1))
        x.tag.test_value = sample(4, 2)
        cost = (FORMS[name](x, w) ** 2).sum()
        slopes = T.grad(cost, [x, w])
        second = T.grad((slopes[1] ** 2).sum(), x, disconnected_inputs="ignore")
        return x, [cost, *slopes, second, T.Rop(cost, x, x)]

    def values(x, results):
        return theano.function([x], results, PYTHON)(sample(4, 2))

    wanted = values(*derivatives())
    with theano.change_flags(compute_test_value="raise"):
        x, results = derivatives()
        computed = values(x, results)
    for result, got, want in zip(results, computed, wanted):
        assert_close(result.tag.test_value, want)
        assert_close(got, want)
