"""Counting, searching, index arithmetic, grids and Fourier transforms."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor import extra_ops, fft
from theano.tests.support import check, check_gradient, sample


@pytest.mark.parametrize("minlength", [None, 9])
@pytest.mark.parametrize("numbers", [[3, 0, 3, 127], []])
def test_bincount(numbers, minlength):
    x, least = np.array(numbers, "int8"), minlength or 0
    check(lambda x: T.bincount(x, None, minlength), lambda x: np.bincount(x, None, least), x)
    check(
        lambda x, w: T.bincount(x, w, minlength),
        lambda x, w: np.bincount(x, w, least),
        *(x, sample(len(x))),
    )


def test_bad_bincount():
    with pytest.raises(ValueError, match="negative numbers"):
        T.bincount([3, -1]).eval()
    with pytest.raises(ValueError, match="one weight"):
        T.bincount([3, 1], [1.0]).eval()
    with pytest.raises(TypeError, match="integer"):
        T.bincount(T.vector())


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(side):
    x, v = np.array([3, 1, 1, 2]), np.array([[1, 0.5], [3, 9]], "float32")
    check(
        lambda x, v, order: x.searchsorted(v, side, order),
        lambda x, v, order: x.searchsorted(v, side, order),
        *(x, v, x.argsort().astype("int8")),
        in_c=False,
    )


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_unique(axis):
    def reference(x):
        values, *others = np.unique(x, True, True, True, axis)
        return [values, *(vector.ravel() for vector in others)]

    op = extra_ops.Unique(True, True, True, axis)
    check(op, reference, [[1, 0, 1], [2, 2, 2], [1, 0, 1]], in_c=False)
    check(op, reference, sample(3, 2), in_c=False)


@pytest.mark.parametrize("order", ["C", "F"])
def test_index_arithmetic(order):
    dims, flat = (2, 3, 50), np.array([[0, 127], [7, 11]], "int8")
    check(
        lambda i: T.unravel_index(i, dims, order), lambda i: np.unravel_index(i, dims, order), flat
    )
    for mode in ("wrap", "clip", ("clip", "wrap")):
        check(
            lambda *index, mode=mode: T.ravel_multi_index(index, (3, 100), mode, order),
            lambda *index, mode=mode: np.ravel_multi_index(index, (3, 100), mode, order),
            *(np.int8([-1, 2, 7]), np.int8([120, -3, 5])),
        )
    for outside in (T.unravel_index([6], (2, 3))[0], T.ravel_multi_index(([0], [-1]), (2, 3))):
        with pytest.raises(ValueError, match="out of bounds"):
            outside.eval()
    for dims in ((-2, -3), (2**40, 2**40)):
        with pytest.raises(ValueError, match="not a shape"):
            T.unravel_index([1], dims, order)[0].eval()


@pytest.mark.parametrize("points", [-1, 0, 1, 2, 5, 8])
def test_bartlett(points):
    check(T.bartlett, np.bartlett, np.int8(points))


def test_cpu_contiguous():
    check(extra_ops.cpu_contiguous, np.array, sample(2, 3))
    x = T.dmatrix()
    assert theano.function([x], extra_ops.cpu_contiguous(T.exp(x).T))(sample(2, 3)).flags.carray


@pytest.mark.parametrize("name", ["mgrid", "ogrid"])
@pytest.mark.parametrize("index", [np.s_[:3, 1:8:2], np.s_[0:1:0.25, -1:1:3j], np.s_[2:5]])
def test_grids(name, index):
    ours, theirs = getattr(T, name)[index], getattr(np, name)[index]
    for got, want in [(ours, theirs)] if isinstance(index, slice) else zip(ours, theirs):
        np.testing.assert_array_equal(got.eval(), want)


@pytest.mark.parametrize("norm", [None, "ortho", "no_norm"])
@pytest.mark.parametrize("shape", [(2, 6), (1, 5), (2, 3, 4)])
def test_fourier(shape, norm):
    axes = range(1, len(shape))

    def forward(x):
        spectrum = np.fft.rfftn(x, axes=axes, norm="ortho" if norm == "ortho" else None)
        return np.stack([spectrum.real, spectrum.imag], -1)

    def backward(a):
        how = "forward" if norm == "no_norm" else norm
        return np.fft.irfftn(a[..., 0] + 1j * a[..., 1], shape[1:], axes, how)

    spectrum = sample(*shape[:-1], shape[-1] // 2 + 1, 2)
    check(lambda x: fft.rfft(x, norm), forward, sample(*shape), in_c=False)
    check(lambda a: fft.irfft(a, norm, shape[-1] % 2), backward, spectrum, in_c=False)
    check(lambda x: fft.rfft(x, norm), forward, sample(*shape, dtype="float32"), in_c=False)


def test_second_derivative_of_a_spectrum():
    check_gradient(lambda x: T.grad((fft.rfft(x) ** 4).mean(), x), sample(1, 4))


def test_bad_transforms():
    with pytest.raises(TypeError, match="batch"):
        fft.rfft(T.vector())
    with pytest.raises(ValueError, match="norm"):
        fft.rfft(T.matrix(), "forward")
    with pytest.raises(ValueError, match="spectrum"):
        fft.irfft(sample(2, 3, 3)).eval()


@pytest.mark.parametrize("label", [-1, 3, np.uint64(2**64 - 1)])
def test_one_hot_refuses_a_class_out_of_range(label):
    with pytest.raises(IndexError):
        T.extra_ops.to_one_hot(np.array([label]), 3).eval()


def test_one_hot_takes_truth_values_as_classes():
    x = T.dvector()
    assert T.extra_ops.to_one_hot(x > 0, 2).eval({x: [1, -1]}).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    "pick",
    [lambda v: T.sort(v)[-1], lambda v: T.topk(v, 1)[0], lambda v: T.extra_ops.Unique()(v)[0]],
)
def test_slopes_at_a_tie_add_up_to_one(pick):
    x = T.dvector()
    assert T.grad(pick(x), x).eval({x: np.zeros(40)}).sum() == 1
