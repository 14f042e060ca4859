"""Picking items by conditions and by indices."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import AS_WRITTEN_IN_C, FAST, PYTHON, check, sample

every_mode = pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C, FAST])


@pytest.mark.parametrize("shape", [(7,), (3, 41), (2, 3, 2), (0, 2), (2, 0)])
@pytest.mark.parametrize("dtype", ["bool", "int8", "float32"])
def test_nonzero(shape, dtype):
    data = sample(*shape, dtype="int8", low=-1, high=1).astype(dtype)
    check(T.nonzero, np.nonzero, data)
    check(T.flatnonzero, np.flatnonzero, data)
    check(T.nonzero_values, lambda a: a[a != 0], data)


def test_nan_is_not_zero():
    check(T.nonzero, np.nonzero, [np.nan, -0.0, 1], gradient=False)


@pytest.mark.parametrize(
    "index, shape",
    [
        (lambda m: m, (3, 4)),
        (lambda m: m, (3,)),
        (lambda m: (..., m), (4, 2)),
        (lambda m: (1, m, slice(1)), (4,)),
    ],
)
def test_masks(index, shape):
    x, mask = sample(3, 4, 2), sample(*shape, dtype="bool", high=1)

    def stored(x, mask):
        x[index(mask)] = 7
        return x

    check(lambda x, m: x[index(m)], lambda x, m: x[index(m)], x, mask)
    check(lambda x, m: T.set_subtensor(x[index(m)], 7), stored, x, mask)


@every_mode
@pytest.mark.parametrize("mask", [[True], [True, False, False]])
def test_a_mask_of_the_wrong_shape(mode, mask):
    x, m = T.dvector(), T.vector(dtype="bool")
    for out in (x[m], T.inc_subtensor(x[m], 1)):
        with pytest.raises(IndexError, match="boolean index"):
            theano.function([x, m], out, mode=mode)([1, 2], mask)


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize(
    "indices, mode",
    [([2, -1, 2], "raise"), (1, "raise"), ([[-9, 1], [30, 2]], "clip"), ([-9, 30], "wrap")],
)
def test_take(indices, mode, axis):
    check(
        lambda a, i: a.take(i, axis, mode),
        lambda a, i: a.take(i, axis, mode=mode),
        *(sample(3, 4), np.int8(indices)),
    )


def test_take_with_odd_indices():
    data = sample(300)
    check(lambda a: a.take([]), lambda a: a[:0], data, gradient=False)
    for mode, want in (("clip", 299), ("wrap", (2**64 - 1) % 300)):
        assert T.take(data, np.uint64(2**64 - 1), mode=mode).eval() == data[want]
    assert T.take(data, np.int8(-1), mode="wrap").eval() == data[-1]
    with pytest.raises(IndexError):
        T.take(data[:0], [1], mode="wrap").eval()
    with pytest.raises(ValueError, match="mode"):
        T.take(data, [1], mode="nearest")
    with pytest.raises(TypeError, match="integers"):
        T.take(data, [1.5])


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_compress(axis):
    check(
        lambda x, c: x.compress(c, axis), lambda x, c: x.compress(c, axis), sample(3, 4), [2, 0, 1]
    )


@pytest.mark.parametrize("mode", ["raise", "clip", "wrap"])
@pytest.mark.parametrize("shape, choices", [((4,), (3, 4)), ((2, 1), (3, 4)), ((2, 4), (3,))])
def test_choose(shape, choices, mode):
    low, high = (0, 2) if mode == "raise" else (-4, 6)
    numbers = sample(*shape, dtype="int32", low=low, high=high)
    check(
        lambda a, c: a.choose(c, mode=mode),
        lambda a, c: a.choose(c, mode=mode),
        *(numbers, sample(*choices)),
    )


def test_choose_from_a_list():
    check(
        lambda a, x, s: T.choose(a, [x, s, 5]),
        lambda a, x, s: np.choose(a, [x, s, 5]),
        *([0, 1, 2, 0], sample(4), sample()),
    )


@every_mode
@pytest.mark.parametrize("numbers", [[0, -1], [0, 3], [0, 1, 1]])
def test_bad_choice(mode, numbers):
    a = T.lvector()
    with pytest.raises(ValueError, match="choice"):
        theano.function([a], T.choose(a, sample(3, 2)), mode=mode)(numbers)


def test_permutations():
    orders, x = np.array([[2, 0, 1], [0, 2, 1]], "int32"), sample(2, 3)
    check(T.inverse_permutation, np.argsort, orders)
    check(T.permute_row_elements, lambda x, p: np.take_along_axis(x, p, 1), x, orders)
    check(T.permute_row_elements, lambda x, p: x[:, p], x, orders[0])
    check(lambda x, p: T.permute_row_elements(x, p, 1), lambda x, p: x[p.argsort()], x[0], orders)
    for flag in (0, 1):
        check(
            T.permute_row_elements,
            lambda x, p, inverse: x[p.argsort() if inverse else p],
            *(x[0], orders[0], flag),
        )
    with pytest.raises(ValueError, match="as long as"):
        T.permute_row_elements(x, [1, 0]).eval()


@pytest.mark.parametrize("labels", [[2, 0, 2], [[1, 0], [2, 2]], 1, np.zeros(0, int)])
def test_one_hot(labels):
    check(lambda y: T.extra_ops.to_one_hot(y, 3, "int8"), lambda y: np.eye(3)[y], labels)


def test_one_hot_refuses_an_unknown_class():
    with pytest.raises(IndexError):
        T.extra_ops.to_one_hot([3], 3).eval()


@pytest.mark.parametrize(
    "index", [np.s_[:, [0, 1, 1], ..., 1], np.s_[..., :, [0], [1]], np.s_[:, [0], [1], ...]]
)
def test_an_ellipsis_of_no_axes_still_parts_arrays(index):
    check(lambda x: x[index], lambda x: x[index], sample(4, 3, 2))


def test_slices_after_an_ellipsis_of_no_axes_keep_their_places():
    index = np.s_[:, [0, 1], ..., [1, 0], :]
    check(lambda x: x[index], lambda x: x[index], sample(2, 3, 4, 5))
