"""Copies, gathers and scatters that are large enough to be transposed in blocks, or shared."""

import itertools

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, declare, sample


def run(build, *arrays):
    inputs = [declare(array) for array in arrays]
    return theano.function(inputs, build(*inputs), mode=FAST)(*arrays)


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64", "complex64"])
@pytest.mark.parametrize("shape", [(4, 5, 7), (3, 133, 261), (67, 2, 130)])
def test_every_order_of_axes(dtype, shape):
    x = sample(*shape, dtype=dtype, low=-99, high=99)
    orders = list(itertools.permutations(range(3)))
    got = run(lambda x: [x.transpose(order).flatten() for order in orders], x)
    for order, flat in zip(orders, got):
        np.testing.assert_array_equal(flat, x.transpose(order).ravel())
    np.testing.assert_array_equal(run(lambda x: -x.swapaxes(1, 2), x), -x.swapaxes(1, 2))


@pytest.mark.parametrize("shape", [(-1,), (6, 1, -1), (30, 7, 10), (70, -1), (2, 15, 70)])
def test_reshaping_a_part(shape):
    x = sample(30, 75)
    np.testing.assert_array_equal(
        run(lambda x: x[:, 5:].reshape(shape), x), x[:, 5:].reshape(shape)
    )
    with pytest.raises(ValueError):
        run(lambda x: x[:, 4:].reshape((*shape, 11)), x)


def test_joining_allocating_and_writing_a_slice():
    def build(x, concatenate, repeat, add_to_tail):
        return [concatenate([x, x.T], 1), repeat(x[0]), add_to_tail(x, x.T[1:])]

    x = sample(401, 401)
    symbolic = T.concatenate, lambda v: T.alloc(v, 300, 401), lambda x, y: T.inc_subtensor(x[1:], y)
    numeric = np.concatenate, lambda v: np.tile(v, (300, 1)), lambda x, y: np.r_[x[:1], x[1:] + y]
    for got, want in zip(run(lambda x: build(x, *symbolic), x), build(x, *numeric)):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("rows", [1, 2, 50])
def test_repeated_rows_are_written_in_order(rows):
    x, y = sample(rows, 37, dtype="float32"), sample(3001, 37, dtype="float32")
    i = sample(3001, dtype="int64", low=-rows, high=rows - 1)
    read, added, replaced = run(
        lambda x, y, i: [x[::-1][i], T.inc_subtensor(x[i], y), T.set_subtensor(x[i], y)], x, y, i
    )
    np.testing.assert_array_equal(read, x[::-1][i])
    np.add.at(total := x.copy(), i, y)
    np.testing.assert_array_equal(added, total)
    for k, row in zip(i, y):
        x[k] = row
    np.testing.assert_array_equal(replaced, x)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int16"])
@pytest.mark.parametrize("shape", [(20001, 5), (3, 7001, 4), (2, 3, 9)])
def test_columns_of_many_rows(shape, dtype):
    x, i = sample(*shape, dtype=dtype)[::-1], np.array([3, 0, -1, 3])
    y = sample(*shape[:-1], 4, dtype=dtype)
    read, added, replaced = run(
        lambda x, y, i: [x[..., i], T.inc_subtensor(x[..., i], y), T.set_subtensor(x[..., i], y)],
        *(x, y, i),
    )
    np.testing.assert_array_equal(read, x[..., i])
    np.add.at(total := x.copy(), (..., i), y)
    np.testing.assert_array_equal(added, total)
    for k, column in enumerate(i):
        x[..., column] = y[..., k]
    np.testing.assert_array_equal(replaced, x)


@pytest.mark.parametrize("shape", [(7, 3001, 5), (9, 2, 4099), (1, 70001, 1)])
@pytest.mark.parametrize("axis", range(3))
def test_running_sums_and_reductions_that_threads_share(shape, axis):
    x = sample(*shape, dtype="float32")
    for given in (x, np.asfortranarray(x)):
        sums, in_place, total, top = run(
            lambda x: [x.cumsum(axis), (2 * x).cumsum(axis), x.sum(axis), x.max(axis)], given
        )
        np.testing.assert_array_equal(sums, x.cumsum(axis))
        np.testing.assert_array_equal(in_place, 2 * sums)
        np.testing.assert_allclose(total, x.sum(axis, "float64"), rtol=1e-6)
        np.testing.assert_array_equal(top, x.max(axis))


@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_short_rows_that_run_in_groups(dtype):
    def build(x, v, w):
        y = x * v + w[:, None]
        return [y, x - v, y.sum(0), y.sum(1), y.sum((0, 1)), (x + v).sum(), x.max(1), x.min((0, 1))]

    inputs = [T.tensor3(dtype=dtype), T.vector(dtype=dtype), T.matrix(dtype=dtype)]
    f = theano.function(inputs, build(*inputs), mode=FAST)
    shapes = [(3, 1013, n) for n in (1, 2, 3, 6, 13, 20, 68, 128, 129)]
    shapes += [(319, 19, 2), (1, 9001, 7), (40, 131, 1)]
    for shape in shapes:
        # Small integers, so that sums are exact in any order.
        x, v, w = (
            sample(*s, dtype="int16", low=-9, high=9).astype(dtype)
            for s in (shape, shape[2:], shape[::2])
        )
        if dtype == "float32":
            x[-1, -1, 0] = x[0, 5, -1] = np.nan
        apart = np.concatenate([x, x], 2)[:, :, : shape[2]]
        for given in (x, np.asfortranarray(x), apart, x[:, ::-1]):
            for got, want in zip(f(given, v[::-1], w), build(given, v[::-1], w)):
                np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("shape", [(3001, 7), (9001, 1), (1, 9001), (40, 1, 3, 50)])
def test_rows_chosen_by_indices_with_several_axes(shape):
    def build(x, k, y):
        steps = y[..., :1, :]  # the same along the last axis of the indices
        both = [T.inc_subtensor(x[k], v) for v in (y, T.addbroadcast(steps, y.ndim - 2))]
        return [x[k], x[k, 2], x.T[:, k], *both]

    x, y = (
        sample(*s, dtype="int16", low=-9, high=9).astype("float32") for s in [(500, 9), (*shape, 9)]
    )
    k = sample(*shape, dtype="int64", low=0, high=499)
    for values in (y, np.asfortranarray(y)):
        added = [x.copy(), x.copy()]
        np.add.at(added[0], k, y)
        np.add.at(added[1], k, y[..., :1, :])
        for got, want in zip(run(build, x, k, values), [x[k], x[k, 2], x.T[:, k], *added]):
            np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("rows", [15, 16, 1025, 40001])
def test_single_columns_that_are_not_broadcastable(rows):
    def build(x):
        return [
            x[:, 1:2] * x[::-1, :1] + 1,
            (x[:, 2:] ** 2).sum(),
            x[:, 1:2].max(0),
            x[:, :1].sum(1),
        ]

    x = sample(rows, 3, dtype="int16", low=-9, high=9).astype("float32")
    for got, want in zip(run(build, x), build(x)):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("shape", [(20001, 2, 2), (1, 3001, 9), (51, 13, 124), (3, 2, 9001)])
@pytest.mark.parametrize("axis", range(3))
def test_joins_that_go_by_slices(shape, axis):
    x = sample(*shape)
    parts = [x, np.asfortranarray(x + 1), np.take(x, [], axis), np.take(x, [0], axis)[::-1]]
    got = run(lambda *parts: T.concatenate(parts, axis), *parts)
    np.testing.assert_array_equal(got, np.concatenate(parts, axis))
