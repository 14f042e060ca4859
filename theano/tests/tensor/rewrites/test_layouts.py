"""Rewrites of allocations, reshapes and joins."""

import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, rewritten, sample


@pytest.mark.parametrize(
    "build, op, count",
    [
        (lambda x, v: T.alloc(x, *x.shape), "Alloc", 0),
        (lambda x, v: T.alloc(v, 1, v.shape[0]), "Alloc", 0),
        (lambda x, v: T.alloc(v, 2, v.shape[0]), "Alloc", 1),
        (lambda x, v: T.alloc(T.alloc(v[0], v.shape[0]), 3, v.shape[0]), "Alloc", 1),
        (lambda x, v: T.alloc(T.alloc(v[0], v.shape[0]), 3, x.shape[1]), "Alloc", 2),
        (lambda x, v: T.alloc(v[0], *x.shape).T, "DimShuffle", 0),
        (lambda x, v: T.alloc(v[0], 3, 4) * x, "Alloc", 0),
        (lambda x, v: T.tile(v[None], (x.shape[0], 1)) + x, "Alloc", 0),
        (lambda x, v: T.alloc(v[0], 3, 4) * v, "Alloc", 1),
        (lambda x, v: T.alloc(v[:1], 3, 4) * x, "Alloc", 1),
        (lambda x, v: T.exp(x).reshape(x.shape), "Reshape", 0),
        (lambda x, v: x.reshape((x.shape[0], 1, x.shape[1])), "Reshape", 0),
        (lambda x, v: v.reshape((-1, 1)), "Reshape", 0),
        (lambda x, v: x.reshape((x.shape[1], x.shape[0])), "Reshape", 1),
        (lambda x, v: x.dimshuffle(0, "x", 1).reshape((2, 6)), "DimShuffle", 0),
        (lambda x, v: x.T.reshape((2, 6)), "DimShuffle", 1),
        (lambda x, v: T.join(0, T.join(0, x, x + 1), T.join(0, x * 2, x)), "Join", 1),
        (lambda x, v: T.join(1, T.join(0, x, x), T.join(0, x + 1, x)), "Join", 3),
        (lambda x, v: T.concatenate([x.shape, [2], v.shape]), "Join", 0),
        (lambda x, v: T.max([x, -x, x * x], 0), "Join", 0),
        (lambda x, v: T.stack([x, x * x], 1).sum(1), "Join", 0),
        (lambda x, v: T.stack([x, x * x], 1).sum(0), "Join", 1),
        (lambda x, v: T.max_and_argmax(x, 1)[0], "Argmax", 0),
    ],
)
def test_ops_left(build, op, count):
    assert rewritten(build, sample(3, 4), sample(4))[op] == count


@pytest.mark.parametrize(
    "build",
    [
        lambda x, y: T.alloc(x[0], 4) + y,
        lambda x, y: T.alloc(x[0], x.shape[0]) * y,
        lambda x, y: T.alloc(x, y.shape[0]),
        lambda x, y: T.alloc(T.alloc(x[0], x.shape[0]), y.shape[0]),
        lambda x, y: x.reshape(y.shape),
        lambda x, y: T.max([x, y], 0),
        lambda x, y: T.sum([x, x[0][None]], 0),
    ],
)
def test_mismatches_stay_errors(build):
    x, y = T.dvectors(2)
    with pytest.raises(ValueError):
        theano.function([x, y], build(x, y), mode=FAST, on_unused_input="ignore")([0, 1, 2], [1, 2])
