import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.sandbox.neighbours import images2neibs, neibs2images
from theano.tensor.signal import downsample, pool
from theano.tests.support import FAST, PYTHON, assert_close, check, check_gradient, sample
from theano.tests.tensor.nnet import naive

X = sample(2, 1, 5, 6)


def by_definition(x, *settings):
    return naive.pooling(x, x, np.ones, *settings)[0]


@pytest.mark.parametrize("mode", pool.MODES)
def test_front_ends(mode):
    settings = (3, 2), (2, 1), (1, 1), True, mode
    for build in [
        lambda x: pool.pool_2d(x, (3, 2), True, (2, 1), (1, 1), mode),
        lambda x: pool.pool_2d(
            x, ds=[3, 2], ignore_border=True, st=(2, 1), padding=(1, 1), mode=mode
        ),
        downsample.DownsampleFactorMax((3, 2), True, (2, 1), (1, 1), mode),
    ]:
        check(build, lambda x: by_definition(x, *settings), X)
    settings = (2, 2, 4), (2, 2, 4), (0, 0, 0), False, mode
    check(
        lambda x: pool.pool_3d(x, (2, 2, 4), mode=mode),
        lambda x: by_definition(x, *settings),
        sample(3, 2, 5),
    )


@pytest.mark.parametrize("mode", pool.MODES)
def test_second_order(mode):
    check_gradient(
        lambda x: T.grad(T.sin(pool.pool_2d(x, (2, 3), stride=(1, 2), mode=mode)).sum(), x), X
    )
    x = T.dtensor4()
    slope = T.grad(pool.pool_2d(x, (2, 2), mode=mode).sum(), x)
    assert not T.grad(slope.sum(), x).eval({x: X}).any()


def test_symbolic_windows_pool_whole_images():
    check(
        lambda x: pool.pool_2d(x, x.shape[2:], mode="sum"),
        lambda x: x.sum((2, 3), keepdims=True),
        X,
    )
    check(lambda x: pool.pool_2d(x, (x.shape[2], 10**6)), lambda x: x.max((2, 3), keepdims=True), X)


@pytest.mark.parametrize(
    "shape, pooled", [((0, 4, 4), (0, 2, 2)), ((3, 0, 4), (3, 0, 2)), ((1, 4), (0, 2))]
)
def test_empty(shape, pooled):
    def build(x):
        y = pool.pool_2d(x, (2, 2), True)
        return y, T.grad(y.sum(), x)

    check(build, lambda x: (np.zeros(pooled), 0 * x), sample(*shape), gradient=False)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int64", "float16"])
@pytest.mark.parametrize("mode", ["max", "sum", "average_inc_pad"])
def test_other_dtypes_neither_wrap_nor_truncate(dtype, mode):
    x = sample(4, 5, dtype=dtype, low=-127, high=1 if dtype == "bool" else 127)
    want = by_definition(x.astype(float), (2, 2), (2, 2), (0, 0), False, mode)
    check(lambda x: pool.pool_2d(x, (2, 2), mode=mode), lambda x: want, x, in_c=False)


def test_pooling_counts_truth_values():
    x = T.fmatrix()
    with theano.change_flags(floatX="float32"):
        count, share = (pool.pool_2d(x > 0, (20, 20), mode=mode) for mode in pool.MODES[1:3])
    assert share.dtype == "float32"
    assert_close(count.eval({x: np.tri(20, dtype="f")}), [[210]])
    assert_close(share.eval({x: np.tri(20, dtype="f")}), [[0.525]])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "window, stride, pad",
    [
        ((2, 2), (2, 2), (0, 0)),
        ((3, 3), (2, 2), (1, 1)),
        ((2, 3), (1, 1), (1, 2)),
        ((3, 3), (3, 3), (0, 1)),
        ((5, 20), (5, 9), (0, 3)),
        ((2, 2, 3), (1, 2, 2), (1, 0, 1)),
    ],
)
def test_the_first_of_tied_items_gets_the_whole_gradient(window, stride, pad, dtype):
    x = sample(2, 3, 7, 21, dtype="int8", low=0, high=1).astype(dtype)
    direction = sample(*x.shape, dtype=dtype)
    _, gy, *wanted = naive.pooling(
        x, direction, lambda shape: sample(*shape, dtype=dtype), window, stride, pad, True, "max"
    )

    def build(x, direction, gy):
        y = pool.Pool(True, "max", len(window))(x, window, stride, pad)
        return T.Lop(y, x, gy), T.Rop(y, x, direction)

    check(build, lambda *_: wanted, x, direction, gy, gradient=False)


@pytest.mark.parametrize("side", [2, 3])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_window_that_is_not_finite_has_a_winner_too(side, value):
    want = np.zeros((side, 4 * side))
    want[0, ::side] = 1
    check(
        lambda x: T.grad(pool.pool_2d(x, (side, side)).sum(), x),
        lambda x: want,
        np.full(want.shape, value),
        gradient=False,
    )


@pytest.mark.parametrize("side", [2, 3, 9])
def test_a_nan_wins_from_any_place(side):
    x = np.where(np.eye(side * side), np.nan, 1).reshape(-1, side, side)
    check(
        lambda x: pool.pool_2d(x, (side, side)),
        lambda x: np.full((len(x), 1, 1), np.nan),
        x,
        gradient=False,
    )


def test_same_size():
    x = np.arange(9.0).reshape(1, 1, 3, 3)
    assert_close(downsample.max_pool_2d_same_size(x, (2, 2)).eval(), np.where(x == 4, x, 0))
    shift = T.dscalar()
    kept = pool.max_pool_2d_same_size(np.zeros((3, 3)) + shift, (2, 2)).sum()
    f = theano.function([shift], [kept, T.grad(kept, shift)])
    assert f(2) == [8, 4] and f(0) == [0, 4] and np.isnan(f(np.nan)[0])
    large = np.array([[2**62 + 1, 0]])
    assert pool.max_pool_2d_same_size(large, (1, 2)).eval().tolist() == large.tolist()


@pytest.mark.parametrize(
    "options, error",
    [
        ({}, ValueError),
        ({"ws": (2, 2), "ds": (2, 2)}, ValueError),
        ({"ws": (2, 0)}, ValueError),
        ({"ws": (2, 2, 2)}, ValueError),
        ({"ws": (2, 2.5)}, TypeError),
        ({"ws": (2, 2), "mode": "median"}, ValueError),
        ({"ws": (2, 2), "pad": (1, 1)}, NotImplementedError),
        ({"ws": (2, 2), "pad": (2, 1), "ignore_border": True}, NotImplementedError),
    ],
)
def test_bad_options(options, error):
    with pytest.raises(error):
        pool.pool_2d(X, **options)


@pytest.mark.parametrize("mode", [PYTHON, FAST])
def test_bad_values(mode):
    x, gz, window = T.dtensor4(), T.dtensor4(), T.lvector()
    function = theano.function(
        [x, gz, window], pool.AveragePoolGrad(True)(x, gz, window), mode=mode
    )
    for lengths, text in [
        ((0, 1), "cannot pool"),
        ((2,), "cannot pool"),
        ((2, 2), r"\(2, 1, 2, 3\)"),
    ]:
        with pytest.raises(ValueError, match=text):
            function(X, X, lengths)


@pytest.mark.parametrize("dtype", ["float64", "int16"])
@pytest.mark.parametrize(
    "mode, patch, step, pads",
    [
        ("valid", (3, 2), (2, 2), (0, 0)),
        ("ignore_borders", (2, 4), (2, 3), (0, 0)),
        ("half", (3, 2), (2, 3), (1, 1)),
        ("full", (3, 2), (3, 1), (2, 1)),
        ("wrap_centered", (3, 5), (2, 1), (1, 2)),
    ],
)
def test_images2neibs(mode, patch, step, pads, dtype):
    def reference(x):
        padded = np.pad(
            x, [(0, 0), (0, 0), *zip(pads, pads)], "wrap" if "wrap" in mode else "constant"
        )
        windows = np.lib.stride_tricks.sliding_window_view(padded, patch, (2, 3))
        return windows[:, :, :: step[0], :: step[1]].reshape(-1, np.prod(patch))

    def build(x):
        return images2neibs(x, patch, step, mode)

    for x in (X, X[:0]):
        check(build, reference, x.astype(dtype))
    if dtype == "float64":
        counts = np.bincount(reference(np.arange(1, 61).reshape(X.shape)).ravel(), minlength=61)[1:]
        check(
            lambda x: T.grad((build(x) ** 2).sum(), x), lambda x: 2 * x * counts.reshape(x.shape), X
        )


def test_neibs2images_leaves_zeros_at_ignored_borders():
    def build(x):
        return neibs2images(
            images2neibs(x, (2, 3), mode="ignore_borders"), (2, 3), x.shape, "ignore_borders"
        )

    check(build, lambda x: x * (np.arange(5) < 4)[:, None], X)


@pytest.mark.parametrize("linker", [PYTHON, FAST])
def test_patches_that_do_not_fit(linker):
    x, patch = T.dtensor4(), T.lvector()
    for mode, lengths, error in [
        ("valid", (2, 2), TypeError),
        ("wrap_centered", (2, 3), TypeError),
        ("ignore_borders", (0, 2), ValueError),
        ("ignore_borders", (2,), ValueError),
    ]:
        with pytest.raises(error, match="patch"):
            theano.function([x, patch], images2neibs(x, patch, mode=mode), mode=linker)(X, lengths)
    with pytest.raises(ValueError, match="4 patches of 15 items"):
        theano.function([x], neibs2images(x[0, 0], (5, 3), x.shape), mode=linker)(X)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mode", ["max", "sum", "average_exc_pad"])
def test_squares_of_the_common_kinds(dtype, mode):
    x = T.tensor3(dtype=dtype)
    for side, step in [(2, 2), (3, 2), (3, 3), (4, 4)]:
        y = pool.pool_2d(x, (side, side), True, (step, step), mode=mode)
        outputs = [y, T.grad(None, x, known_grads={y: y})]
        fast, plain = (theano.function([x], outputs, mode=m) for m in (FAST, PYTHON))
        for shape in [(4, 12, 24), (4, 7, 38)]:
            images = sample(*shape, dtype=dtype, low=-1)
            images[1, 1, 1], images[2, 0, :2], images[3, :4] = np.nan, (np.inf, -np.inf), -np.inf
            with np.errstate(invalid="ignore"):
                for got, want in zip(fast(images), plain(images)):
                    np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mode", pool.MODES)
@pytest.mark.parametrize("ignore_border", [True, False])
def test_windows_that_take_whole_rows(dtype, mode, ignore_border):
    x, (window, stride, pad) = T.tensor4(dtype=dtype), T.lvectors(3)
    y = pool.Pool(ignore_border, mode, ndim=3)(x, window, stride, pad)
    gradient = T.grad(None, x, known_grads={y: T.ones_like(y) + y**2})
    outputs = [y, gradient, T.Rop(y, x, x * x)]
    fast, plain = (theano.function([x, window, stride, pad], outputs, m) for m in (FAST, PYTHON))
    rng = np.random.default_rng(0)
    for _ in range(60):
        sides = np.array([rng.choice([1, 5, 40]), rng.choice([1, 7, 33]), rng.choice([1, 3, 19])])
        windows = np.where(rng.random(3) < [0.3, 0.5, 0.9], sides, rng.integers(1, sides + 1))
        pads = rng.integers(windows) * (rng.random(3) < [0.5, 0.3, 0.1]) * ignore_border
        # Few values, so that maxima tie.
        images = rng.integers(-9, 9, (3, *sides)).astype(dtype)
        images[0].flat[rng.integers(sides.prod())] = np.nan
        settings = images, windows, rng.integers(1, windows + 3), pads
        for got, want in zip(fast(*settings), plain(*settings)):
            np.testing.assert_allclose(got, want, 1e-5, 1e-5, err_msg=str(settings[1:]))
