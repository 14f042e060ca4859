"""The gradients of array ops are linear in the output gradient, and have gradients themselves."""

import re

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import PYTHON, assert_close, check_gradient, sample

EXPRESSIONS = """
    T.cumsum(x, 0); T.cumprod(x, 1); T.diff(x); T.tile(x, (2, 2)); x.repeat(2, 0)
    T.split(x, [1, 2], 2, 1)[1]; T.roll(x, 1); T.tril(x); T.diag(x[0], 1); x.diagonal(-1)
    T.fill_diagonal(x, x.sum()); x.take([7, 1], 0, "wrap"); x[(x > 0).astype("bool")]; T.sort(x, 0)
    T.topk(x, 2); T.choose([0, 2, 1], x); T.permute_row_elements(x, [2, 0, 1], 1); T.cov(x)
    T.batched_dot(T.stack([x, x]), T.stack([x.T, x])); T.bincount([1, 1, 0], x[0]); T.fft.rfft(x)
    T.fft.irfft(T.fft.rfft(x) ** 2); T.max_and_argmax(x, 1)[0]; T.extra_ops.Unique()(x)
    x.repeat([1, 0, 2], 1); x.trace()
"""


@pytest.mark.parametrize("text", re.split(r"[;\n]\s*", EXPRESSIONS.strip()))
def test_forward_and_second_derivatives(text):
    def build(x):
        return eval(text, {"T": T, "x": x})

    x, point, direction = T.dmatrix(), sample(3, 3), sample(3, 3, seed=1)
    f = theano.function([x], [build(x), T.Rop(build(x), x, T.constant(direction))], mode=PYTHON)
    slope = (f(point + 1e-6 * direction)[0] - f(point - 1e-6 * direction)[0]) / 2e-6
    assert_close(f(point)[1], slope, 1e-6)
    assert np.any(slope)
    check_gradient(lambda x: T.grad(T.sin(build(x)).sum(), x), point)
