"""The parts of a transformer, against their formulas in NumPy and SciPy."""

import numpy as np
import pytest
import scipy.special as sp

import theano
import theano.tensor as T
from theano.tests.support import FAST, PYTHON, assert_close, check, check_gradient, declare, sample

cases = pytest.mark.parametrize


def computed(build, *arrays, mode=PYTHON):
    inputs = [declare(a) for a in arrays]
    return theano.function(inputs, build(*inputs), mode)(*arrays)


def test_gelu():
    def both(x):
        curve = np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))
        return x * sp.ndtr(x), x * (1 + curve) / 2

    check(lambda x: [T.nnet.gelu(x), T.nnet.gelu(x, "tanh")], both, sample(3, 5, low=-6, high=6))
    far = np.array([-1e12, -50, 50, 1e12], "float32")
    for approximate in (False, True):
        slope = computed(lambda x, a=approximate: T.grad(T.nnet.gelu(x, a).sum(), x), far)
        assert slope.dtype == "float32" and slope.tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="approximate"):
        T.nnet.gelu(far, "sigmoid")


@cases("axis, shape", [(-1, (4,)), (1, (3, 1)), ((1, 2), (3, 4))])
def test_layer_norm(axis, shape):
    def reference(x, gamma, beta):
        standard = (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)
        return standard * gamma.reshape(shape) + beta.reshape(shape)

    arrays = sample(2, 3, 4), sample(*shape).squeeze(), sample(*shape, seed=1).squeeze()
    assert_close(computed(lambda *v: T.nnet.layer_norm(*v, axis), *arrays), reference(*arrays))
    check_gradient(lambda *v: T.nnet.layer_norm(*v, axis), *arrays)


def attended(q, k, v, bias):
    scores = q @ k.mT / np.sqrt(q.shape[-1]) + bias
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(sp.softmax(scores, -1)) @ v


def test_causal_attention_runs_in_c():
    bias = np.where(np.tri(3, 5, 2), 0, -np.inf)
    arrays = sample(2, 2, 3, 4), sample(2, 2, 5, 4), sample(2, 2, 5, 3)
    check(lambda *v: T.nnet.attention(*v, causal=True), lambda *v: attended(*v, bias), *arrays)


@cases("seed", range(12))
def test_attention_with_masks(seed):
    rng, causal = np.random.default_rng(seed), seed % 2
    stack, (queries, keys) = [2, 3][: seed % 3], sorted(rng.integers(1, 5, 2))
    q, k, v = sample(*stack, queries, 3), sample(*stack[1:], keys, 3, seed=1), sample(keys, 2)
    is_open = rng.random((*stack, queries, keys)[rng.integers(len(stack) + 2) :]) < 0.6
    bias = np.where(is_open, sample(*is_open.shape) * (seed >= 6), -np.inf)
    mask = bias if seed >= 6 else is_open
    bias = bias + np.where(np.tri(queries, keys, keys - queries if causal else keys), 0, -np.inf)
    got = computed(lambda *v: T.nnet.attention(*v, causal=causal), q, k, v, mask)
    assert_close(got, attended(q, k, v, bias))
    check_gradient(lambda *v: T.nnet.attention(*v, mask, causal), q, k, v)


def test_a_hidden_key_may_hold_anything():
    q, k, v = sample(2, 3), sample(3, 3), sample(3, 2)
    k[2] = np.nan
    got = computed(lambda *x: T.nnet.attention(*x, [1, 1, 0], scale=3**-0.5), q, k, v)
    assert_close(got, attended(q, k[:2], v[:2], 0))
    with pytest.raises(ValueError, match="as many keys"):
        computed(lambda k, q: T.nnet.attention(k, q, q, causal=True), k, q)


def test_cross_entropy():
    def reference(z, y):
        losses = -np.take_along_axis(sp.log_softmax(z, -1), y[..., None], -1)[..., 0]
        return losses, losses * (y != 1), losses

    def build(z, y):
        older = T.nnet.categorical_crossentropy(T.nnet.softmax(z, -1), y)
        return T.nnet.cross_entropy(z, y), T.nnet.cross_entropy(z, y, ignore_index=1), older

    z, y = sample(2, 3, 5), sample(2, 3, dtype="int32", low=0, high=4)
    check(build, reference, z, y)
    for got, want in zip(computed(build, z * 1e4, y, mode=FAST), reference(z * 1e4, y)):
        assert_close(got, want)
    p = sp.softmax(sample(2, 3, 5, seed=1), -1)
    assert_close(computed(T.nnet.cross_entropy, z, p), -(p * sp.log_softmax(z, -1)).sum(-1))
    check_gradient(T.nnet.cross_entropy, z, p)


def test_impossible_classes_and_ignored_rows_add_nothing():
    z = np.array([[0, -np.inf, 0], [np.nan, 0, 0]])

    def build(z):
        loss = T.nnet.cross_entropy(z, [0, -100], ignore_index=-100).sum()
        return loss, T.grad(loss, z), T.nnet.cross_entropy(z[0], [1.0, 0, 0])

    loss, slope, soft = computed(build, z)
    assert_close([loss, soft], np.log([2, 2]))
    assert_close(slope, [[-0.5, 0, 0.5], [0, 0, 0]])


@cases("label", [-1, 3, 2**32])
def test_a_label_must_be_a_class(label):
    for build in (T.nnet.cross_entropy, lambda z, y: T.grad(T.nnet.cross_entropy(z, y).sum(), z)):
        with pytest.raises(IndexError, match="one of the classes"):
            computed(build, sample(1, 3), np.array([label]), mode=FAST)
    with pytest.raises(ValueError, match="one label for each row"):
        computed(lambda z: T.nnet.cross_entropy(z, [0]), sample(2, 3))


@cases("shape", [(4,), (2, 3), (2, 3, 4, 2)])
def test_softmax_along_any_axis(shape):
    x = sample(*shape)
    for axis in range(-1, x.ndim):

        def build(x, axis=axis):
            return T.nnet.softmax(x, axis), T.nnet.logsoftmax(x, axis)

        for got, f in zip(computed(build, x), (sp.softmax, sp.log_softmax)):
            assert_close(got, f(x, axis))
        check_gradient(build, x)


@cases("dtype", ["float16", "float32"])
def test_narrow_floats_keep_their_dtype_and_do_not_overflow(dtype):
    def build(x):
        parts = [T.nnet.layer_norm(x), T.nnet.attention(x, x, x, x[:, :2] > 0, True)]
        return [*parts, T.nnet.cross_entropy(x, [0, 1]), T.nnet.gelu(x), T.nnet.gelu(x, True)]

    x = (sample(2, 9) * 500).astype(dtype)
    for got, want in zip(computed(build, x), computed(build, x.astype("float64"))):
        assert got.dtype == dtype
        assert_close(got, want)
