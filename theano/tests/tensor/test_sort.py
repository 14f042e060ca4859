"""Sorting and top-k."""

import numpy as np
import pytest

import theano.tensor as T
from theano.tests.support import check, check_gradient, sample


@pytest.mark.parametrize("name", ["sort", "argsort"])
@pytest.mark.parametrize(
    "shape, axis", [((5,), -1), ((2, 3, 4), 1), ((3, 2), None), ((0, 2), 0), ((), None)]
)
def test_sort(name, shape, axis):
    ours, theirs = getattr(T, name), getattr(np, name)
    check(lambda a: ours(a, axis), lambda a: theirs(a, axis), sample(*shape), in_c=False)


@pytest.mark.parametrize("axis", [0, -1])
def test_a_symbolic_axis(axis):
    check(T.sort, np.sort, sample(3, 4), axis, in_c=False)


def test_a_stable_sort_keeps_ties_in_order():
    data = sample(100, dtype="int8")
    check(lambda a: a.argsort(kind="stable"), lambda a: a.argsort(kind="stable"), data, in_c=False)


def test_second_derivative():
    check_gradient(lambda x: T.grad((T.sort(x) ** 3 * np.arange(4)).sum(), x), sample(4))


@pytest.mark.parametrize("k", [1, 3, -2, -3])
@pytest.mark.parametrize("axis", [0, -1, None])
def test_topk(k, axis):
    def reference(x, k):
        order = np.argsort(-x if k > 0 else x, axis).take(range(abs(k)), axis)
        return np.take_along_axis(x, order, axis), order

    check(lambda x, k: T.topk_and_argtopk(x, k, axis), reference, sample(3, 4), k, in_c=False)
    unsorted = T.topk(sample(3, 4), k, axis, sorted=False).eval()
    wanted = reference(sample(3, 4), k)[0]
    np.testing.assert_array_equal(np.sort(unsorted, axis), np.sort(wanted, axis))


def test_topk_at_the_ends_of_a_range():
    assert T.topk(np.array([0, 255, 3], "uint8"), 2).eval().tolist() == [255, 3]
    assert T.argtopk([1, np.nan, np.inf], 2, idx_dtype="int8").eval().tolist() == [1, 2]


def test_bad_input():
    for k in (0, 4, -4):
        with pytest.raises(ValueError, match="between 1 and 3"):
            T.topk(sample(3), k).eval()
    with pytest.raises(ValueError, match="int8 cannot hold"):
        T.argtopk(sample(200), 1, idx_dtype="int8").eval()
    with pytest.raises(ValueError, match="out of range"):
        T.sort(T.vector(), 1)
    with pytest.raises(ValueError, match="kind"):
        T.sort(T.vector(), kind="bogosort")
