"""cuDNN's recurrent networks and spatial transformer, and the other views of release 1.0."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.special import expit

import theano
import theano.tensor as T
from theano.gpuarray import ctc, dnn, linalg
from theano.tests.gpu.support import check, with_gradients
from theano.tests.support import PYTHON, assert_close, sample


def values(results):
    return theano.function([], [T.as_tensor_variable(x) for x in results], mode=PYTHON)()


def by_the_manual(mode, parts, xs, h, c):
    """One direction of a layer, by the equations in cuDNN's manual."""
    gates, outputs = len(parts) // 4, []
    for x in xs:
        pairs = list(zip(parts[::2], parts[1::2]))
        a = [(x @ w if len(w) else x) + b for w, b in pairs[:gates]]
        r = [h @ w + b for w, b in pairs[gates:]]
        s = np.add(a, r)
        if mode == "lstm":
            c = expit(s[1]) * c + expit(s[0]) * np.tanh(s[2])
            h = expit(s[3]) * np.tanh(c)
        elif mode == "gru":
            h = (1 - expit(s[1])) * np.tanh(a[2] + expit(s[0]) * r[2]) + expit(s[1]) * h
        else:
            h = np.tanh(s[0]) if mode == "rnn_tanh" else np.maximum(s[0], 0)
        outputs.append(h)
    return np.array(outputs), h, c


@pytest.mark.parametrize("mode", ["rnn_relu", "rnn_tanh", "lstm", "gru"])
@pytest.mark.parametrize(
    "sides, entry, inputs", [(1, "linear", 5), (2, "linear", 1), (2, "skip", 3)]
)
def test_recurrent_layers(mode, sides, entry, inputs):
    block = dnn.RNNBlock("float64", 3, 2, mode, entry, ["uni", "bi"][sides - 1] + "directional")
    w = theano.shared(np.full(block.get_param_size([2, inputs]), np.nan))
    layers = [block.split_params(w, k, [2, inputs]) for k in range(2 * sides)]
    assert sum(part.size for parts in layers for part in parts) == w.get_value().size
    for seed, part in enumerate(part for parts in layers for part in parts):
        part[:] = sample(*part.shape, seed=seed)
    y, h, c = sample(4, 2, inputs), sample(2 * sides, 2, 3), sample(2 * sides, 2, 3, seed=1)
    got = values(block.apply(w, y, h.copy(), c.copy() if mode == "lstm" else None))
    for first in (0, sides):
        outputs = []
        for k, step in zip(range(first, first + sides), (1, -1)):
            output, h[k], c[k] = by_the_manual(mode, layers[k], y[::step], h[k], c[k])
            outputs.append(output[::step])
        y = np.concatenate(outputs, 2)
    assert len(got) == 2 + (mode == "lstm") and np.isfinite(y).all()
    for result, want in zip(got, (y, h, c)):
        assert_close(result, want)


def test_recurrent_layers_train_on_a_device(gpu):
    block = dnn.RNNBlock("float32", 2, 1, "gru")
    shapes = (block.get_param_size([2, 3]),), (3, 2, 3), (1, 2, 2)
    build = with_gradients(lambda *inputs: T.as_tensor_variable(block.apply(*inputs)[0]))
    check(build, *(sample(*shape, dtype="float32") for shape in shapes))


def test_recurrent_layers_refuse_what_does_not_fit():
    block, x, h = dnn.RNNBlock("float64", 2, 1, "rnn_tanh"), sample(3, 2, 4), sample(1, 2, 2)
    assert block.get_param_size([2, 4]) == 2 * (4 + 2 + 2)
    for arguments, message in [
        ((sample(17), x, h), "get_param_size"),
        ((sample(16), x, sample(2, 2, 2)), "a state must"),
        ((sample(16), x, h, h), "cx"),
    ]:
        with pytest.raises(ValueError, match=message):
            values(block.apply(*arguments))
    with pytest.raises(ValueError, match="rnn_mode"):
        dnn.RNNBlock("float32", 2, 1, "elman")


def test_the_spatial_transformer():
    images, theta = sample(2, 3, 5, 4), np.eye(2, 3) + sample(2, 2, 3) / 2
    (got,) = values([dnn.dnn_spatialtf(images, theta, 1.5, 0.5)])
    grid = np.array([*np.meshgrid(np.linspace(-1, 1, 6), np.linspace(-1, 1, 3)), np.ones((3, 6))])
    for image, matrix, result in zip(images, theta, got, strict=True):
        x, y = (np.tensordot(matrix, grid, 1) + 1) / 2
        at = [4 * y, 3 * x]
        want = [map_coordinates(plane, at, order=1, mode="grid-constant") for plane in image]
        assert_close(result, np.array(want))
    theano.gradient.verify_grad(
        lambda *inputs: T.as_tensor_variable(dnn.dnn_spatialtf(*inputs)),
        [images[:1, :1], theta[:1]],
        rng=np.random.RandomState(0),
        mode=PYTHON,
    )
    with pytest.raises(ValueError, match="theta must"):
        values([dnn.dnn_spatialtf(images, theta[:1])])


def test_the_spatial_transformer_on_a_device(gpu):
    build = with_gradients(lambda *inputs: T.as_tensor_variable(dnn.dnn_spatialtf(*inputs)))
    check(build, sample(2, 2, 3, 4), np.eye(2, 3) + sample(2, 2, 3) / 2)


def test_ctc():
    inputs = sample(4, 2, 3), [[1, 2], [2, -1]], [4, 3]
    assert_close(*values([ctc.gpu_ctc(*inputs), T.nnet.ctc.ctc(*inputs)]))


def test_the_names_of_linear_algebra():
    a, b = sample(3, 3) + 3 * np.eye(3), sample(3, 2)
    whole, solve = a @ a.T, np.linalg.solve
    cases = [
        (linalg.GpuCusolverSolve(trans="T")(a, b), solve(a.T, b)),
        (linalg.gpu_solve(whole, b, "symmetric", "T"), solve(whole, b)),
        (linalg.gpu_solve(a, b, "lower_triangular", "T"), solve(np.tril(a).T, b)),
        (linalg.gpu_solve_lower_triangular(a, b), solve(np.tril(a), b)),
        (linalg.gpu_solve_upper_triangular(a, b, "T"), solve(np.triu(a).T, b)),
        (linalg.GpuCublasTriangularSolve(False)(a, b), solve(np.triu(a), b)),
        (linalg.GpuCholesky(False)(whole), np.linalg.cholesky(whole).T),
        (linalg.GpuMagmaMatrixInverse()(a), np.linalg.inv(a)),
        (linalg.GpuMagmaSVD()(a)[0], np.linalg.svd(a)[1]),
        (linalg.GpuMagmaQR()(a)[0], np.linalg.qr(a)[1]),
        (linalg.GpuMagmaEigh("U", False)(a), np.linalg.eigvalsh(a, "U")),
    ]
    for got, (_, want) in zip(values([x for x, _ in cases]), cases):
        assert_close(got, want)
    with pytest.raises(ValueError, match="trans"):
        linalg.gpu_solve(a, b, trans="X")
