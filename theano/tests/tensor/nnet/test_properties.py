"""Convolution and pooling, and their gradients, against naive loops over random parameters."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor.nnet.abstract_conv import AbstractConv, BaseAbstractConv
from theano.tensor.signal.pool import MODES, Pool
from theano.tests.support import (
    AS_WRITTEN_IN_C,
    FAST,
    PYTHON,
    declare,
    python_nodes,
    sample,
    strided,
)
from theano.tests.tensor.nnet import naive


def channels_last(array):
    return np.moveaxis(np.moveaxis(array, 1, -1).copy(), -1, 1)


def assert_near(got, want):
    assert got.shape == want.shape
    error = 200 * np.finfo(got.dtype).eps * abs(want).max(initial=1)
    np.testing.assert_allclose(got, want, rtol=0, atol=error)


def convolution_function(arrays, options, mode=AS_WRITTEN_IN_C):
    x, w, gy = inputs = [declare(array) for array in arrays]
    border, stride, dilation, flip, groups, unshared = options
    op = AbstractConv(x.ndim - 2, None, None, border, stride, flip, dilation, groups, unshared)
    y = op(x, w)
    return theano.function(inputs, [y, *T.Lop(y, [x, w], gy)], mode=mode)


def check_convolution(monkeypatch, x, w, *options, layout=np.array, mode=AS_WRITTEN_IN_C):
    y, gy, gx, gw = naive.convolution(x, w, lambda shape: sample(*shape, dtype=x.dtype), *options)
    for vector_bytes in (0, 16, 32, 64):
        monkeypatch.setattr(BaseAbstractConv, "vector_bytes", vector_bytes)
        function = convolution_function([x, w, gy], options, mode if vector_bytes else PYTHON)
        assert not (vector_bytes and python_nodes(function))
        for got, want in zip(function(*map(layout, (x, w, gy))), (y, gx, gw)):
            assert_near(got, want)


@pytest.mark.parametrize("seed", range(120))
def test_random_convolution(seed, monkeypatch):
    rng = np.random.default_rng(seed)

    def draw(low, high, count=None):
        values = rng.integers(low, high + 1, count).tolist()
        return tuple(values) if count else values

    ndim, dtype = [2, 2, 3, 2, 1][seed % 5], ["float32", "float64"][draw(0, 1)]
    kernel, groups = draw(1, 4, ndim), [1, 1, 2, 3][draw(0, 3)]
    stride, dilation = draw(1, draw(1, 3), ndim), draw(1, draw(1, 3), ndim)
    pads = tuple(draw(0, 4, 2) for _ in range(ndim))
    border = ["valid", "half", "full", draw(0, 3, ndim), pads][draw(0, 4)]
    spans = [(k - 1) * d + 1 for k, d in zip(kernel, dilation)]
    pads = [
        naive._padding(b, n)
        for b, n in zip([border] * 3 if isinstance(border, str) else border, spans)
    ]
    extra = draw(0, {1: 600, 2: 22, 3: 4}[ndim], ndim)
    image = [max(span - sum(pad), 1) + more for span, pad, more in zip(spans, pads, extra)]
    places = [(n + sum(p) - k) // s + 1 for n, p, k, s in zip(image, pads, spans, stride)]
    unshared, channels, filters = seed % 10 == 1, draw(1, 7), draw(1, 15)
    x = sample(draw(1, 5), groups * channels, *image, dtype=dtype)
    w = sample(groups * filters, *places * unshared, channels, *kernel, dtype=dtype)
    options = border, stride, dilation, draw(0, 1), groups, unshared
    layout = [np.array, strided, channels_last][draw(0, 2)]
    check_convolution(monkeypatch, x, w, *options, layout=layout)


@pytest.mark.parametrize(
    "images, filters, border, stride, dilation",
    [
        ((37, 20, 12, 12), (50, 20, 5, 5), "valid", (1, 1), (1, 1)),
        ((1, 3, 70, 61), (7, 3, 7, 7), "half", (2, 2), (1, 1)),
        ((1, 110, 9, 9), (100, 110, 3, 2), "full", (1, 1), (1, 1)),
        ((3, 60, 23, 21), (30, 60, 3, 3), "half", (2, 1), (1, 2)),
        ((2, 4, 1, 3001), (5, 4, 1, 2), "valid", (1, 1), (1, 1500)),
        ((2, 5, 11, 13, 14), (9, 5, 3, 3, 3), "half", (1, 1, 1), (1, 1, 1)),
        ((9, 20, 9, 9), (70, 20, 3, 3), "half", (2, 2), (1, 1)),
        ((40, 30, 30, 6), (6, 30, 5, 5), "valid", (1, 1), (1, 1)),
        ((30, 70, 2, 2), (50, 70, 3, 3), "half", (1, 1), (1, 1)),
        ((70, 130, 1, 1), (40, 130, 1, 1), "valid", (1, 1), (1, 1)),
        ((9, 40, 3, 2), (20, 40, 1, 1), (1, 0), (2, 1), (1, 1)),
    ],
)
def test_convolutions_of_many_tasks(images, filters, border, stride, dilation, monkeypatch):
    x, w = sample(*images, dtype="float32"), sample(*filters, dtype="float32")
    options = border, stride, dilation, True, 1, False
    check_convolution(monkeypatch, x, w, *options)
    gy = naive.convolution(x, w, lambda shape: sample(*shape, dtype="float32"), *options)[1]
    with theano.configparser.change_flags(openmp=False):
        alone = convolution_function([x, w, gy], options)
    for got, want in zip(convolution_function([x, w, gy], options)(x, w, gy), alone(x, w, gy)):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("layout", [np.array, strided, channels_last])
@pytest.mark.parametrize(
    "images, filters, border, stride, dilation",
    [
        ((3, 9, 301, 1), (14, 9, 5, 1), "half", (1, 1), (3, 2)),
        ((3, 9, 301, 1), (14, 9, 4, 1), "full", (2, 3), (1, 1)),
        ((3, 40, 70, 1), (14, 40, 1, 1), "valid", (1, 1), (1, 1)),
        ((3, 9, 30, 1), (14, 9, 5, 1), (0, 1), (1, 5), (1, 1)),  # its only column is padding
        ((2, 4, 50, 1, 1), (7, 4, 3, 1, 1), "valid", (1, 1, 1), (1, 1, 1)),
        ((2, 4, 9, 21, 1), (7, 4, 2, 3, 1), "half", (2, 1, 1), (1, 1, 1)),
    ],
)
def test_last_axes_of_one_item(images, filters, border, stride, dilation, layout, monkeypatch):
    x, w = sample(*images, dtype="float32"), sample(*filters, dtype="float32")
    check_convolution(monkeypatch, x, w, border, stride, dilation, True, 1, False, layout=layout)


@pytest.mark.parametrize("spoiled", range(3))
@pytest.mark.parametrize("stride", [(1, 1), (2, 3)])
def test_a_nan_spreads_only_to_what_depends_on_it(spoiled, stride):
    x, w = sample(2, 3, 7, 8), sample(40, 3, 4, 4)
    options = "valid", stride, (1, 1), False, 1, False
    arrays = [x, w, naive.convolution(x, w, lambda shape: sample(*shape), *options)[1]]
    arrays[spoiled][0, 1, -1, -1] = np.nan
    y, _, gx, gw = naive.convolution(x, w, lambda shape: arrays[2], *options)
    for got, want in zip(convolution_function(arrays, options)(*arrays), (y, gx, gw)):
        np.testing.assert_allclose(got, want, atol=1e-12)


@pytest.mark.parametrize("seed", range(160))
def test_random_pooling(seed):
    rng = np.random.default_rng(seed)
    ndim, mode, ignore_border = [2, 3, 2, 1, 2][seed % 5], MODES[seed % 4], bool(rng.integers(2))
    window, stride = rng.integers(1, [5, 5, 12][seed % 3], (2, ndim))
    pad = rng.integers(0, window) * ignore_border
    if seed % 8 == 0:
        window, stride, pad = [2] * ndim, [2] * ndim, [0] * ndim
    shape = [*rng.integers(1, 9, rng.integers(3)), *rng.integers(1, 60 // ndim - 8, ndim)]
    dtype, layout = rng.choice(["float32", "float64"]), [np.array, strided][rng.integers(2)]
    x = sample(*shape, dtype=dtype).round(1)  # so that there are ties
    direction, settings = sample(*shape, dtype=dtype, seed=1), (window, stride, pad)
    y, gy, gx, tangent = naive.pooling(
        x, direction, lambda shape: sample(*shape, dtype=dtype), *settings, ignore_border, mode
    )
    a, b, c = inputs = [declare(array) for array in (x, gy, direction)]
    out = Pool(ignore_border, mode, ndim)(a, *settings)
    for linker in (PYTHON, AS_WRITTEN_IN_C):
        function = theano.function(inputs, [out, T.Lop(out, a, b), T.Rop(out, a, c)], mode=linker)
        for got, want in zip(function(*map(layout, (x, gy, direction))), (y, gx, tangent)):
            assert_near(got, want)
    assert not python_nodes(function)
    assert tuple(Pool.out_shape(shape, window, ignore_border, stride, pad, ndim)) == y.shape


WINOGRAD = theano.Mode("cvm", theano.gof.Query(include=["conv_winograd"]))


@pytest.mark.parametrize("seed", range(16))
def test_winograd(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    channels, filters = rng.integers(45, 110 if seed < 3 else 70, 2).tolist()
    groups, depth = 1 + (seed % 4 == 3), [3] * (seed == 5)
    batch, *sides = [(7, 16, 16), (1, 31, 37), (20, 7, 11), (2, 4, 140)][seed // 4]
    x = sample(batch, groups * channels, *depth, *sides, dtype="float32")
    w = sample(groups * filters, channels, *[1] * len(depth), 3, 3, dtype="float32")
    border = ["half", "valid", "full", ((0, 3), (2, 1))][seed % 4]
    options = border, (1,) * (x.ndim - 2), (1,) * (x.ndim - 2), seed % 3 == 0, groups, False
    layout = [np.array, np.array, strided][seed % 3]
    check_convolution(monkeypatch, x, w, *options, layout=layout, mode=WINOGRAD)


@pytest.mark.parametrize(
    "shape", [(1, 64, 48, 48), (1, 130, 26, 23), (3, 40, 9, 70), (33, 64, 8, 8)]
)
def test_winograd_is_cut_for_the_threads_but_gives_the_same_bits(shape, monkeypatch):
    x, w = sample(*shape, dtype="float32"), sample(125, shape[1], 3, 3, dtype="float32")
    inputs, results = [T.ftensor4(), T.ftensor4()], []
    y = T.nnet.conv2d(*inputs, border_mode="half")
    for threads in "1237":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(theano.function(inputs, y, mode=FAST)(x, w))
    direct = theano.function(inputs, y, mode=FAST.excluding("conv_winograd"))(x, w)
    assert_near(results[0], direct)
    assert (results[0] != direct).any() and all((each == results[0]).all() for each in results)


def test_winograd_is_used_unless_a_number_is_not_finite():
    x, w, gy = (sample(n, 64, k, k, dtype="float32") for n, k in [(4, 18), (64, 3), (4, 16)])
    options = "valid", (1, 1), (1, 1), True, 1, False
    direct = convolution_function([x, w, gy], options, FAST.excluding("conv_winograd"))
    fast = convolution_function([x, w, gy], options, FAST)
    with theano.configparser.change_flags(openmp=False):
        alone = convolution_function([x, w, gy], options, FAST)
    for got, want, same in zip(fast(x, w, gy), direct(x, w, gy), alone(x, w, gy)):
        assert_near(got, want)
        assert (got != want).any() and (got == same).all()
    x[1, 2, 0, 0], gy[3, 4, 5, 6] = np.inf, np.nan
    for got, want in zip(fast(x, w, gy), direct(x, w, gy)):
        np.testing.assert_allclose(got, want, atol=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("layout", [np.array, strided, channels_last])
@pytest.mark.parametrize(
    "images, filters, border, stride, flip",
    [
        ((5, 1, 9, 40), (7, 1, 3, 40), "valid", (1, 1), False),
        ((3, 2, 6, 33), (6, 2, 2, 34), (0, 1), (2, 1), True),
        ((300, 9, 5, 5), (8, 9, 5, 5), "valid", (1, 1), True),
        ((70, 500, 4, 3), (6, 500, 3, 5), (1, 1), (1, 2), False),
    ],
)
def test_filters_nearly_as_wide_as_the_image(images, filters, border, stride, flip, layout, dtype):
    x, w = sample(*images, dtype=dtype), sample(*filters, dtype=dtype)
    options = border, stride, (1, 1), flip, 1, False
    y, gy, gx, gw = naive.convolution(x, w, lambda shape: sample(*shape, dtype=dtype), *options)
    results = convolution_function([x, w, gy], options)(*map(layout, (x, w, gy)))
    for got, want in zip(results, (y, gx, gw)):
        assert_near(got, want)
