"""Layers and losses at saturated values, and with dtypes that could wrap or truncate."""

import numpy as np
import pytest
import scipy.signal

import theano
import theano.tensor as T
from theano.tensor import fft, nnet
from theano.tensor.nnet import blocksparse
from theano.tests.support import FAST, PYTHON, assert_close, check, check_gradient, sample

modes = pytest.mark.parametrize("mode", [PYTHON, FAST], ids=["python", "fast"])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@modes
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_crossentropy_of_a_perfect_prediction(mode, dtype):
    p, truth = T.matrix(dtype=dtype), T.matrix(dtype=dtype)
    for loss, slopes in [
        (nnet.categorical_crossentropy(p, truth), [[-1, 0]]),
        (nnet.binary_crossentropy(p, truth), [[-1, 1]]),
    ]:
        f = theano.function([p, truth], [loss.sum(), T.grad(loss.sum(), p)], mode)
        value, gradient = f([[1, 0]], [[1, 0]])
        assert (value, value.dtype, gradient.tolist()) == (0, dtype, slopes)
        assert f([[0, 1]], [[1, 0]])[0] == np.inf and np.isnan(f([[1, np.nan]], [[1, 0]])[0])


def test_a_true_probability_of_zero_has_its_slope():
    check_gradient(nnet.categorical_crossentropy, np.array([[0.25, 0.75]]), np.array([[0.0, 1]]))


def test_crossentropy_of_infinite_logits():
    z, truth = T.fmatrices(2)
    for loss, logits, slopes in [
        (nnet.categorical_crossentropy(nnet.softmax(z), truth), [0, -np.inf], [0, 0]),
        (nnet.binary_crossentropy(nnet.sigmoid(z), truth), [np.inf, -np.inf], [0, 0]),
        (nnet.sigmoid_binary_crossentropy(z, truth), [np.inf, -np.inf], [0, 0]),
    ]:
        f = theano.function([z, truth], [loss.sum(), T.grad(loss.sum(), z)], FAST)
        value, gradient = f(np.float32([logits]), [[1, 0]])
        assert value == 0 and gradient.tolist() == [slopes]
        assert_close(f([[-200, 0]], [[1, 0]])[0], 200, 1e-2)


def test_a_softmax_that_is_spelled_out_has_a_stable_gradient():
    z = T.dmatrix()
    loss = nnet.categorical_crossentropy(nnet.softmax_graph(z), np.array([[1.0, 0]])).sum()
    assert_close(theano.function([z], T.grad(loss, z), FAST)([[0, 1000]]), [[-1, 1]])


def test_labels_are_an_input_of_the_softmax_that_comes_with_the_loss():
    x, bias, labels = T.dmatrix(), T.dvector(), T.bvector()
    _, p, best = nnet.crossentropy_softmax_argmax_1hot_with_bias(x, bias, labels)
    f = theano.function([x, bias, labels], p)
    assert_close(f(np.zeros((1, 2)), np.zeros(2), [0]), [[0.5, 0.5]])
    with pytest.raises(ValueError, match="one label"):
        f(np.zeros((1, 2)), np.zeros(2), [0, 0])
    assert best.eval({x: np.eye(300)[[299]], bias: np.zeros(300), labels: [0]}) == [299]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_slopes_of_activations(dtype):
    x = np.array([-np.inf, -1e9, -4, 0, 4, 1e9, np.inf, np.nan], dtype)

    def slope(function):
        return lambda x: T.grad(function(x).sum(), x)

    for build, want in [
        (nnet.softsign, [-1, -1e9 / (1e9 + 1), -0.8, 0, 0.8, 1e9 / (1e9 + 1), 1, np.nan]),
        (lambda x: slope(nnet.softsign)(x)[1:6] * (1 + abs(x[1:6])) ** 2, np.ones(5)),
        (slope(nnet.relu), [0, 0, 0, 0.5, 1, 1, 1, np.nan]),
        (lambda x: slope(lambda x: T.sqrt(nnet.relu(x)))(x)[2:5:2], [0, 0.25]),
        (lambda x: slope(nnet.elu)(x)[:7], [0, 0, np.exp(-4), 1, 1, 1, 1]),
        (lambda x: slope(nnet.ultra_fast_sigmoid)(x)[::3], [0, 0.375, 0]),
    ]:
        check(build, lambda x, want=want: want, x, gradient=False)


@pytest.mark.parametrize("function", [nnet.relu, nnet.softsign, nnet.ultra_fast_sigmoid])
def test_second_derivatives_of_activations(function):
    check_gradient(lambda x: T.grad(T.sin(function(x)).sum(), x), sample(6))


def test_selu_keeps_the_digits_of_float64():
    x = T.dscalar()
    with theano.change_flags(floatX="float32"):
        y = nnet.selu(x)
    assert_close(y.eval({x: -1}), 1.0507009873554805 * 1.6732632423543772 * np.expm1(-1))


def test_float16_does_not_overflow_on_the_way():
    x, one = np.float16([[-1000], [1000]]), np.ones(1, "float16")
    results = nnet.bn.batch_normalization_train(x, one, 0 * one)
    assert {result.dtype for result in results} == {"float16"}
    assert_close(results[0].eval(), [[-1], [1]])
    signal = np.ones((1, 70_000), "float16")
    assert_close(fft.irfft(fft.rfft(signal, "ortho"), "ortho").eval(), signal)


def test_one_example_does_not_spoil_a_running_variance():
    x, one = T.dmatrix(), np.ones(2)
    results = nnet.bn.batch_normalization_train(x, one, one, running_mean=one, running_var=one)
    with pytest.raises(ValueError, match="more than one value"):
        results[-1].eval({x: [[1, 2]]})


@pytest.mark.parametrize("compat", ["0.7", "1.0"])
def test_a_convolution_counts_truth_values(compat):
    x = sample(1, 1, 20, 20)
    with theano.change_flags(compat=compat):
        counts = nnet.conv2d(T.constant(x) > -1, T.constant(x[..., 1:]) > -1)
    want = scipy.signal.convolve2d((x[0, 0] > -1) * 1, (x[0, 0, :, 1:] > -1) * 1, "valid")
    assert want.min() > 127
    assert_close(counts.eval()[0, 0], want)


def test_fractions_are_not_truncated_to_integer_operands():
    ones = np.ones((1, 1, 1, 1), "int32")
    assert nnet.prepend_scalar_to_each_row(0.5, ones[0, 0]).eval().tolist() == [[0.5, 1]]
    assert blocksparse.sparse_block_outer(ones, ones[0], ones[0], [[0]], [[0]], 0.5).eval() == 1.5


@pytest.mark.parametrize(
    "build",
    [
        nnet.conv2d,
        lambda x, w: nnet.conv2d_transpose(x, w, (2, 2, 3, 3)),
        lambda x, w: nnet.abstract_conv.conv2d_grad_wrt_weights(x, w, (2, 2, 1, 1)),
        lambda x, w: blocksparse.sparse_block_gemv(x[0], w, x[1], [[0, 1]] * 2, [[1, 0]] * 2),
    ],
)
def test_gradient_through_complex_filters(build):
    def parts(a, b, c, d):
        z = build(T.complex(a, b), T.complex(c, d))
        return T.real(z), T.imag(z)

    check_gradient(parts, *[sample(2, 2, 2, 2, seed=seed) for seed in range(4)])


@modes
@pytest.mark.parametrize("hints", [((1, 1, 2, 2), None), (None, (1, 1, 3, 3)), [(1, 1, 2, 2)] * 2])
def test_wrong_hints_are_refused_by_every_direction(mode, hints):
    x, w = T.dtensor4(), T.dtensor4()
    y = nnet.conv2d(x, w, *hints)
    for result in (y, *T.grad((y**2).sum(), [x, w]), T.grad(y.sum(), x), T.grad(y.sum(), w)):
        with pytest.raises(ValueError, match="hint"):
            theano.function([x, w], result, mode)(sample(1, 1, 4, 4), sample(1, 1, 2, 2))
