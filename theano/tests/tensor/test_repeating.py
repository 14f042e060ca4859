"""Tiling, repeating, splitting and rolling."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import AS_WRITTEN_IN_C, FAST, PYTHON, check, sample

every_mode = pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C, FAST])


@pytest.mark.parametrize("reps", [2, (1,), (2, 1), (2, 3, 2), (0, 2), ()])
@pytest.mark.parametrize("shape", [(), (2, 3), (0,)])
def test_tile(shape, reps):
    check(lambda x: T.tile(x, reps), lambda x: np.tile(x, reps), sample(*shape))


def test_tile_by_symbolic_counts():
    check(lambda x, n: T.tile(x, (n, 2)), lambda x, n: np.tile(x, (n, 2)), sample(2, 3), np.int8(3))
    for reps in ([2], [3, 2]):
        check(lambda x, r: T.tile(x, r, ndim=2), np.tile, sample(2, 3), reps)
    with pytest.raises(ValueError, match="more than ndim"):
        r = T.lvector()
        T.tile(np.ones(2), r, ndim=1).eval({r: [1, 2]})


def test_patterns():
    assert T.tile(T.row(), (1, 2)).broadcastable == (True, False)
    assert T.tile(T.row(), (2, 1)).broadcastable == (False, False)
    assert T.row().repeat(2, 1).broadcastable == (True, False)
    assert T.row().repeat(2, 0).broadcastable == (False, False)
    assert T.stack(T.scalar()).broadcastable == (False,)


@pytest.mark.parametrize(
    "repeats, axis", [(2, None), (0, 0), (3, -1), ([2, 0], 0), ([1, 3, 2], 1), ([2], 1)]
)
def test_repeat(repeats, axis):
    data = sample(2, 3)
    check(lambda x: x.repeat(repeats, axis), lambda x: x.repeat(repeats, axis), data)
    check(lambda x, r: x.repeat(r, axis), lambda x, r: x.repeat(r, axis), data, np.uint8(repeats))


def test_repeat_along_a_broadcastable_axis():
    check(lambda x: x[None].repeat(3, 0), lambda x: x[None].repeat(3, 0), sample(2))


@every_mode
def test_bad_repeats(mode):
    x, r = T.dvector(), T.lvector()
    f = theano.function([x, r], x.repeat(r), mode=mode)
    with pytest.raises(ValueError, match="3 repeats for an axis of length 2"):
        f([1, 2], [1, 1, 1])
    with pytest.raises(ValueError, match="-1 times"):
        f([1, 2], [3, -1])
    with pytest.raises(ValueError, match="negative"):
        theano.function([x, r], x.repeat(r[0]), mode=mode)([1, 2], [-1])


@pytest.mark.parametrize("axis", [0, -1])
def test_split(axis):
    def reference(x, *_):
        return np.split(x, [1, 1], axis)

    check(lambda x: T.split(x, [1, 0, 3], 3, axis), reference, sample(4, 4))
    check(lambda x, n, a: T.split(x, n, 3, a), reference, sample(4, 4), [1, 0, 3], axis)


@every_mode
def test_parts_share_no_memory_with_the_argument(mode):
    x, data = T.dvector(), sample(4)
    parts = theano.function([x], T.split(x, [1, 3], 2), mode=mode)(data)
    assert not any(np.shares_memory(part, data) for part in parts)


@every_mode
@pytest.mark.parametrize("lengths", [[1, 2], [5, -1], [1, 1, 2], [2**62, 2**62]])
def test_bad_split(mode, lengths):
    x, n = T.dvector(), T.lvector()
    with pytest.raises(ValueError, match="cannot split a length of 4"):
        theano.function([x, n], T.split(x, n, 2), mode=mode)(sample(4), lengths)


@pytest.mark.parametrize(
    "shift, axis", [(1, 0), (-7, 1), (0, -1), (4, None), ((1, 2), (0, 1)), (1, (0, 1))]
)
@pytest.mark.parametrize("shape", [(2, 3), (0, 3)])
def test_roll(shape, shift, axis):
    check(lambda x: T.roll(x, shift, axis), lambda x: np.roll(x, shift, axis), sample(*shape))


def test_roll_by_a_symbolic_shift():
    check(T.roll, lambda x, shift: np.roll(x, int(shift)), sample(5), np.uint8(7))


def test_many_short_rows():
    for shape in [(600,), (2, 300)]:
        data = sample(*shape, dtype="int16", high=999)
        check(lambda x: x.repeat(3, -1), lambda x: x.repeat(3, -1), data)
