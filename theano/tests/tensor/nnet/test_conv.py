import pickle

import numpy as np
import pytest
from scipy import signal

import theano
import theano.tensor as T
from theano.configparser import change_flags
from theano.tensor import nnet
from theano.tensor.nnet import abstract_conv as ac
from theano.tensor.nnet import corr, corr3d
from theano.tests.support import (
    FAST,
    PYTHON,
    assert_close,
    check,
    check_gradient,
    declare,
    python_nodes,
    sample,
)
from theano.tests.tensor.nnet import naive

X, W = sample(2, 4, 5, 6), sample(3, 4, 2, 3)
X3, W3 = sample(1, 2, 3, 4, 3), sample(2, 2, 2, 3, 1)


def by_definition(x, w, border="valid", stride=None, dilation=None, flip=True, groups=1, gy=None):
    """Return the result or, given `gy`, the gradients of `x` and `w`."""
    ones, gradient = (1,) * (x.ndim - 2), np.ones if gy is None else lambda shape: gy
    options = border, stride or ones, dilation or ones, flip, groups, w.ndim > x.ndim
    results = naive.convolution(x, w, gradient, *options)
    return results[0] if gy is None else results[2:]


@pytest.mark.parametrize(
    "build, options",
    [
        (nnet.conv2d, ()),
        (
            lambda x, w: nnet.conv.conv2d(x, w, X.shape, W.shape, "full", (2, 1), unroll_kern=3),
            ("full", (2, 1)),
        ),
        (lambda x, w: nnet.conv2d(x, w, image_shape=(None, 4.0, T.constant(5), x.shape[3])), ()),
        (
            lambda x, w: nnet.conv2d(x, w, border_mode=((1, 0), 2), filter_dilation=(2, 1)),
            (((1, 0), 2), None, (2, 1)),
        ),
        (nnet.ConvOp((4, 5, 6), (2, 3), 3, 2, 1, 2, "full"), ("full", (1, 2))),
        (corr.CorrMM("half", (2, 2)), ("half", (2, 2), None, False)),
    ],
)
def test_front_ends(build, options):
    check(build, lambda x, w: by_definition(x, w, *options), X, W)


@pytest.mark.parametrize("unshared", [False, True])
def test_the_gradients_are_ops_of_their_own(unshared):
    w = sample(4, *(3, 3) * unshared, 2, 2, 3)
    options = dict(border_mode="half", subsample=(2, 2), num_groups=2, unshared=unshared)
    gy = sample(2, 4, 3, 3)
    gx, gw = by_definition(X, w, "half", (2, 2), groups=2, gy=gy)
    check(lambda y, w: ac.conv2d_grad_wrt_inputs(y, w, X.shape, **options), lambda *_: gx, gy, w)
    check(lambda x, y: ac.conv2d_grad_wrt_weights(x, y, w.shape, **options), lambda *_: gw, X, gy)


def test_transposed_and_inferred_shapes():
    gy = sample(2, 3, 6, 8)
    gx, gw = by_definition(X, W, "full", flip=False, gy=gy)
    shape = (None, None, 5, 6)
    check(
        lambda y, w: nnet.conv2d_transpose(y, w, shape, None, "full", filter_flip=False),
        lambda *_: gx,
        gy,
        W,
    )
    check(corr.CorrMM_gradInputs("full"), lambda *_: gx, W, gy)
    check(corr.CorrMM_gradWeights("full"), lambda *_: gw, X, gy)
    with pytest.raises(ValueError, match="the shape must be given"):
        corr.CorrMM_gradWeights("half")(X, gy)


def test_three_axes():
    check(
        lambda x, w: nnet.conv3d(x, w, border_mode="half"),
        lambda *a: by_definition(*a, "half"),
        X3,
        W3,
    )
    check(corr3d.Corr3dMM(), lambda *a: by_definition(*a, flip=False), X3, W3)
    gy = sample(1, 2, 2, 2, 3)
    gx, gw = by_definition(X3, W3, gy=gy)
    check(lambda y, w: ac.conv3d_grad_wrt_inputs(y, w, X3.shape), lambda *_: gx, gy, W3)
    check(lambda x, y: ac.conv3d_grad_wrt_weights(x, y, W3.shape), lambda *_: gw, X3, gy)


@pytest.mark.parametrize(
    "border", ["valid", "full", ("valid", "half", "full"), ("half", "valid", "valid")]
)
def test_conv3d2d(border):
    want = by_definition(X3, W3, border).swapaxes(1, 2)
    arrays = X3.swapaxes(1, 2), W3.swapaxes(1, 2)
    check(lambda x, w: nnet.conv3d2d.conv3d(x, w, border_mode=border), lambda *_: want, *arrays)


@pytest.mark.parametrize("is_symbolic", [False, True])
def test_channels_last(is_symbolic):
    d, b, gy = (1, 1, 2), sample(2), sample(1, 2, 2, 2, 2)
    y, (gx, gw) = (by_definition(X3, W3, stride=d, flip=False, gy=g) for g in (None, gy))
    x, w, y, gy, gx, gw = (np.moveaxis(a, 1, -1) for a in (X3, W3, y, gy, gx, gw))
    d = theano.shared(np.array(d)) if is_symbolic else d
    check(lambda *v: nnet.conv3D(*v, d), lambda *_: y + b, x, w, b)
    check(lambda x, y: nnet.convGrad3D(x, d, w.shape, y), lambda *_: gw, x, gy)
    check(lambda w, y: nnet.convTransp3D(w, b, d, y, (3, -1, -1)), lambda *_: gx + b, w, gy)


def test_separable_and_causal():
    depthwise, pointwise = sample(8, 1, 2, 3), sample(3, 8, 1, 1)
    want = by_definition(by_definition(X, depthwise, "half", groups=4), pointwise)
    check(
        lambda *v: nnet.separable_conv2d(*v, 4, border_mode="half"),
        lambda *_: want,
        X,
        depthwise,
        pointwise,
    )
    depthwise, pointwise = W3[:, :1], W3[..., :1, :1, :1]
    want = by_definition(by_definition(X3, depthwise, groups=2), pointwise)
    check(lambda *v: nnet.separable_conv3d(*v, 2), lambda *_: want, X3, depthwise, pointwise)
    x, w = sample(2, 3, 9), sample(2, 3, 3)
    want = by_definition(x, w, [(4, 0)], (2,), (2,))
    check(lambda x, k: ac.causal_conv1d(x, k, w.shape, None, 2, True, 2), lambda *_: want, x, w)


@pytest.mark.parametrize("mode", ["valid", "full"])
def test_signal_conv2d(mode):
    x, w = sample(2, 5, 4), sample(3, 2, 3)
    want = np.array([[signal.convolve2d(a, b, mode) for b in w] for a in x])
    for i, j in [(0, 0), (0, slice(None)), (slice(None), 0), (slice(None), slice(None))]:
        got = T.signal.conv.conv2d(x[i], w[j], x[i].shape, w[j].shape, mode)
        assert_close(got.eval(), want[i, j])


@pytest.mark.parametrize("images, filters", [((0, 2), (3, 2)), ((2, 0), (3, 0)), ((2, 2), (0, 2))])
def test_empty(images, filters):
    x, w = sample(*images, 4, 4), sample(*filters, 2, 2)

    def build(x, w):
        y = nnet.conv2d(x, w)
        return [y, *T.grad(y.sum(), [x, w])]

    zeros = [np.zeros((len(x), len(w), 3, 3)), 0 * x, 0 * w]
    check(build, lambda *_: zeros, x, w, gradient=False)


@pytest.mark.parametrize(
    "dtypes",
    [("float32", "float64"), ("int8", "float32"), ("int32", "int64"), ("float16", "float16")],
)
def test_mixed_dtypes(dtypes):
    x, w = (a.round().astype(dtype) for a, dtype in zip((X, W), dtypes))
    assert nnet.conv2d(x, w).dtype == np.result_type(*dtypes)
    in_c = dtypes[1] in ("float32", "float64")
    check(nnet.conv2d, by_definition, x, w, in_c=in_c, gradient=False)


def test_second_order():
    def build(x, w):
        return T.grad(T.sin(nnet.conv2d(x, w, subsample=(2, 1))).sum(), [x, w])

    check_gradient(build, X[:1, :2], W[:, :2])


@pytest.mark.parametrize("mode", [PYTHON, FAST])
@pytest.mark.parametrize(
    "x, w, options, text",
    [
        (X[:, :3], W, {}, "the channels of a filter"),
        (X[..., :2], W, {}, "larger than the padded image"),
        (X, W[..., :0], {}, "out of range"),
        (X, W[:, :2], {"num_groups": 2}, "shared equally"),
        (X, W, {"input_shape": (3, None, None, None)}, "hint for the shape of the images"),
        (X, W, {"filter_shape": (3, 4, 3, 2)}, "hint for the shape of the filters"),
        (X, sample(3, 4, 3, 4, 2, 3), {"unshared": True}, "as many as the places"),
    ],
)
def test_bad_shapes_name_the_line(mode, x, w, options, text):
    inputs = [declare(x), declare(w)]
    function = theano.function(inputs, nnet.conv2d(*inputs, **options), mode=mode)
    with pytest.raises(ValueError, match=text) as error:
        function(x, w)
    assert f"images of shape {x.shape} with filters of shape {w.shape}" in str(error.value)
    assert "nnet.conv2d(*inputs, **options)" in str(error.value)


@pytest.mark.parametrize("mode", [PYTHON, FAST])
def test_a_gradient_must_fit_the_shape_asked_for(mode):
    y, w, shape = T.dtensor4(), T.dtensor4(), T.lvector()
    function = theano.function(
        [y, w, shape], ac.AbstractConv2d_gradInputs()(w, y, shape), mode=mode
    )
    for lengths, text in [
        ((5, 7), r"shape \(2, 3, 4, 5\)"),
        ((-5, 6), "range"),
        ((5,), "2 entries"),
    ]:
        with pytest.raises(ValueError, match=text):
            function(sample(2, 3, 4, 4), W, lengths)


@pytest.mark.parametrize(
    "options, error",
    [
        ({"border_mode": "same"}, ValueError),
        ({"border_mode": (1, -1)}, ValueError),
        ({"subsample": (0, 1)}, ValueError),
        ({"filter_dilation": 2}, ValueError),
        ({"num_groups": 0}, ValueError),
        ({"filter_shape": (3, 4, 2.5, 3)}, ValueError),
        ({"input_shape": X.shape, "image_shape": X.shape}, ValueError),
        ({"stride": (2, 2)}, TypeError),
        ({"unshared": True}, TypeError),
    ],
)
def test_bad_options(options, error):
    with pytest.raises(error):
        nnet.conv2d(X, W, **options)


@pytest.mark.parametrize("compat, pattern", [("0.7", (True, False)), ("1.0", (False, False))])
def test_hints_make_a_lone_row_broadcastable_in_the_old_release(compat, pattern):
    with change_flags(compat=compat):
        y = nnet.conv2d(T.tensor4(), T.tensor4(), (2, 1, 3, 5), (2, 1, 3, 3))
    assert y.broadcastable[2:] == pattern


def test_shape_arithmetic():
    images, filters, result, options = (
        (5, 4, 9, 8),
        (6, 2, 3, 2),
        (5, 6, 7, 9),
        ((1, (2, 0)), (1, 1), (2, 1)),
    )
    assert ac.get_conv_output_shape(images, filters, *options) == result
    assert ac.get_conv_gradinputs_shape(filters, result, *options, 2) == images
    assert ac.get_conv_gradweights_shape(images, result, *options, 2) == filters
    assert ac.get_conv_output_shape((None, 1, None, 8), filters, "half", (1, 3)) == (
        None,
        6,
        None,
        3,
    )
    assert ac.check_conv_gradinputs_shape(images, filters, result, *options)
    assert not ac.check_conv_gradinputs_shape(images, filters, (5, 6, 7, 8), *options)


@pytest.mark.parametrize("up, down", [(1, 1), (2, 1), (3, 1), (4, 1), (5, 3), (2, 3)])
def test_upsampling_interpolates(up, down):
    def stretched(line):
        places = (np.arange(0, len(line) * up, down) - (up - 1) // 2) / up
        return np.interp(places, np.arange(len(line)), line)

    def reference(x):
        return np.apply_along_axis(stretched, 2, np.apply_along_axis(stretched, 3, x))

    options = {"ratio": up} if down == 1 else {"frac_ratio": (2 * up, 2 * down)}
    check(lambda x: ac.bilinear_upsampling(x, **options), reference, sample(1, 2, 3, 4))


def test_bilinear_kernels():
    line = np.array([1, 2, 3, 2, 1.0])
    assert_close(ac.bilinear_kernel_1D(3).eval(), line / 3)
    assert_close(ac.bilinear_kernel_2D(theano.shared(3), False).eval(), np.outer(line, line))


def test_a_training_step_runs_in_c_and_can_be_pickled():
    x, y = T.ftensor4(), T.lvector()
    shapes = [(4, 1, 3, 3), (4,), (4,), (3, 4, 3, 3)]
    k1, scale, shift, k2 = params = [theano.shared(sample(*s, dtype="float32")) for s in shapes]
    h = nnet.bn.batch_normalization_train(
        nnet.conv2d(x, k1, border_mode="half"), scale, shift, "spatial"
    )[0]
    h = nnet.conv2d(T.signal.pool.pool_2d(nnet.relu(h), (2, 2), True), k2)
    h = T.signal.pool.pool_2d(h, (2, 2), mode="average_exc_pad")
    loss = nnet.categorical_crossentropy(nnet.softmax(h.flatten(2)), y).mean()
    updates = [(p, p - np.float32(0.01) * g) for p, g in zip(params, T.grad(loss, params))]
    step, batch = (
        theano.function([x, y], loss, updates=updates),
        (sample(3, 1, 8, 8, dtype="float32"), [0, 1, 2]),
    )
    assert not python_nodes(step)
    copy = pickle.loads(pickle.dumps(step))
    losses = [step(*batch) for _ in range(5)]
    assert losses == [copy(*batch) for _ in range(5)] and losses[-1] < losses[0]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("batch", "channels", "side"), [(1, 9, 7), (5, 300, 7), (19, 33, 17), (6, 1, 9), (3, 2, 40)]
)
@pytest.mark.parametrize("count", [1, 3, 13])
def test_filters_of_one_tap(dtype, batch, channels, side, count):
    x, w, gy = (T.tensor4(dtype=dtype) for _ in range(3))
    y = nnet.conv2d(x, w)
    f = theano.function([x, w, gy], [y, *T.grad(None, [x, w], known_grads={y: gy})], mode=FAST)
    images = sample(batch, channels + 1, side, side, dtype=dtype)[::-1, 1:]
    filters, back = (
        sample(count, channels, dtype=dtype),
        sample(batch, count, side, side, dtype=dtype),
    )
    wanted = [
        np.einsum("bcij,fc->bfij", images, filters),
        np.einsum("bfij,fc->bcij", back, filters),
        np.einsum("bfij,bcij->fc", back, images, dtype="float64")[..., None, None],
    ]
    for got, want in zip(f(images, filters[..., None, None], back), wanted):
        assert_close(got, want, 1e-3 if dtype == "float32" else None)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize(
    ("images", "filters", "border", "stride", "dilation"),
    [
        ((3, 1, 9, 20), (7, 1, 3, 20), "valid", (1, 1), (1, 1)),
        ((2, 3, 5, 5), (6, 3, 5, 5), "valid", (1, 1), (1, 1)),
        ((2, 2, 7, 17), (6, 2, 2, 10), ((1, 2), (2, 1)), (2, 2), (2, 2)),
        ((70, 1, 40, 120), (6, 1, 2, 120), "valid", (1, 1), (1, 1)),
    ],
)
def test_filters_nearly_as_wide_as_the_images(images, filters, border, stride, dilation, flip):
    arrays = sample(*images), sample(*filters)
    x, w = map(declare, arrays)
    y = nnet.conv2d(x, w, None, None, border, stride, flip, filter_dilation=dilation)
    outputs = [y, *T.grad((y**2).sum(), [x, w])]
    fast, plain = (theano.function([x, w], outputs, mode) for mode in (FAST, PYTHON))
    for layout in (np.array, np.asfortranarray):
        for got, want in zip(fast(*map(layout, arrays)), plain(*arrays)):
            assert_close(got, want)


@pytest.mark.parametrize("flip", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_small_images_under_filters_of_each_width(dtype, flip):
    x, w = T.tensor4(dtype=dtype), T.tensor4(dtype=dtype)
    y = nnet.conv2d(x, w, None, None, "half", (2, 2), flip)
    outputs = [y, *T.grad((y**2).sum(), [x, w])]
    fast, plain = (theano.function([x, w], outputs, mode) for mode in (FAST, PYTHON))
    for width in range(1, 9):
        arrays = sample(3, 11, 5, 6, dtype=dtype), sample(40, 11, 3, width, dtype=dtype) / 8
        for got, want in zip(fast(*arrays), plain(*arrays)):
            assert_close(got, want, 1e-3 if dtype == "float32" else None)
