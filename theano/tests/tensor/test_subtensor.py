import itertools

import numpy as np
import pytest
from numpy import s_

import theano
import theano.tensor as T
from theano.tests.support import AS_WRITTEN_IN_C, FAST, PYTHON, check, sample

INDICES = [
    s_[1],
    s_[-1, 2, -2],
    s_[()],
    s_[None],
    s_[1:, None, ::-2],
    s_[..., 0],
    s_[5:],
    s_[-9:9, 2:0:-1],
    s_[[2, -1, 0]],
    s_[:, [[0, 1], [1, 3]]],
    s_[[0, 1], [1, 2]],
    s_[[0, 1], :, [1, 0]],
    s_[[[0], [2]], [1, 2, 3]],
    s_[[2, 0], -1, ::-1],
    s_[1, :, [0, 1]],
    s_[:, [0, 1], ..., [1, 0]],
    s_[None, [0, 1], None, [1, 0]],
    s_[np.zeros(0, "int64"), 1:],
    s_[np.array([1, 2], "uint8")],
]


def updated(x, index, y, add):
    x = x.copy()
    if add:
        np.add.at(x, index, y)
    else:
        x[index] = y
    return x


@pytest.mark.parametrize("index", INDICES, ids=str)
def test_read_and_write(index):
    array = sample(3, 4, 2)

    def build(x, y):
        return [x[index], T.inc_subtensor(x[index], y), T.set_subtensor(x[index], 7)]

    def reference(x, y):
        return [x[index], updated(x, index, y, True), updated(x, index, 7, False)]

    check(build, reference, array, sample(*array[index].shape))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "complex128"])
def test_dtypes(dtype):
    check(
        lambda x, i, y: [x[i], T.inc_subtensor(x[i], y), T.set_subtensor(x[1:], y)],
        lambda x, i, y: [x[i], updated(x, i, y, True), updated(x, s_[1:], y, False)],
        sample(3, 2, dtype=dtype),
        np.array([2, 0, 2], "int16"),
        sample(2, dtype=dtype, seed=1),
        in_c=dtype != "float16",
    )


@pytest.mark.parametrize("mode", [PYTHON, FAST])
def test_symbolic_slices_and_their_lengths(mode):
    x, bounds, array = T.dvector(), T.lscalars(3), np.arange(4.0)
    part = x[slice(*bounds)]
    read, measure = (theano.function([x, *bounds], out, mode) for out in (part, part.shape[0]))
    ends = [-(2**63), -5, -4, -1, 0, 2, 4, 5, 2**63 - 1]
    for values in itertools.product(ends, ends, [-3, -1, 1, 2]):
        wanted = array[slice(*values)].tolist()
        assert (read(array, *values).tolist(), measure(array, *values)) == (wanted, len(wanted))


def test_a_value_that_overlaps_its_target():
    def build(x):
        x = x * 2
        return T.inc_subtensor(x[1:], x[:-1])

    check(build, lambda x: updated(x * 2, s_[1:], 2 * x[:-1], True), sample(5))


@pytest.mark.parametrize("step", [1, 2, 3, -1])
def test_one_odd_index_among_many(step):
    x, i = T.dvector(), T.lvector()
    f, values = theano.function([x, i], x[i], FAST), np.arange(30.0)[::step]
    n = len(values)
    for position in range(19):
        index = np.arange(19) % n
        for odd in (0, n - 1, -1, -n):
            index[position] = odd
            np.testing.assert_array_equal(f(values, index), values[index])
        for bad in (n, -n - 1, 2**61, 2**63 - 1, -(2**63)):
            index[position] = bad
            with pytest.raises(IndexError, match=str(bad)):
                f(values, index)


@pytest.mark.parametrize("mode", [PYTHON, FAST])
@pytest.mark.parametrize(
    "fill",
    [
        lambda x, y: T.inc_subtensor(x[1:], y),
        lambda x, y: T.set_subtensor(x[[0, 1, 3]], y),
        lambda x, y: T.alloc(y, x.shape[0] - 1),
    ],
)
def test_the_gradient_of_a_stretched_value_needs_a_broadcastable_axis(mode, fill):
    x, y = T.dvectors("x", "y")
    plain, marked = (
        theano.function([x, y], T.grad(fill(x, value).sum(), y), mode)
        for value in (y, T.addbroadcast(y, 0))
    )
    assert marked(np.ones(4), [2.0]).tolist() == [3]
    assert plain(np.ones(4), np.ones(3)).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="addbroadcast"):
        plain(np.ones(4), [2.0])


def test_the_last_of_repeated_indices_is_kept():
    x = T.dvector()
    assert T.set_subtensor(x[[0, 0]], [1, 2]).eval({x: [0, 0]}).tolist() == [2, 0]


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C, FAST])
@pytest.mark.parametrize(
    "build, error",
    [
        (lambda x, n: x[n], IndexError),
        (lambda x, n: x[0, -n - 1], IndexError),
        (lambda x, n: x[T.stack([n])], IndexError),
        (lambda x, n: x[T.stack([2 - n]).astype("uint64")], IndexError),
        (lambda x, n: x[T.arange(n), [0, 1]], IndexError),
        (lambda x, n: x[:: n - 3], ValueError),
        (lambda x, n: T.set_subtensor(x[n], 1), IndexError),
        (lambda x, n: T.inc_subtensor(x[0], T.ones([n - 1])), ValueError),
        (lambda x, n: T.inc_subtensor(x[[0, 1]], T.ones([n, n])), ValueError),
    ],
)
def test_bad_values(mode, build, error):
    x, n = T.dmatrix(), T.lscalar()
    f = theano.function([x, n], build(x, n), mode)
    with pytest.raises(error):
        f(np.ones((3, 3)), 3)


@pytest.mark.parametrize("index", [s_[0, 0, 0], 1.5, s_[0.5:], s_[..., ...], "a", T.dvector()])
def test_bad_indices(index):
    with pytest.raises((IndexError, TypeError)):
        T.dmatrix()[index]


def test_only_a_part_can_be_written():
    x = T.dvector()
    with pytest.raises(TypeError, match="part of a tensor"):
        T.set_subtensor(x + 1, 0)
    with pytest.raises(TypeError, match="set_subtensor"):
        x[0] = 1


@pytest.mark.parametrize("linker", ["py", "cvm"])
def test_an_index_is_checked_although_the_result_is_empty(linker):
    x, i = T.dmatrix(), T.lvector()
    for output in (x[:0, i], T.set_subtensor(x[:0, i], 0), T.inc_subtensor(x[:0, i], 1)):
        f = theano.function([x, i], output, theano.Mode(linker, None))
        f(np.ones((2, 3)), [-3, 2])
        with pytest.raises(IndexError, match="index 3 is out of bounds for axis 1"):
            f(np.ones((2, 3)), [0, 3])
