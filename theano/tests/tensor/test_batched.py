"""Batched products and covariances."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import AS_WRITTEN_IN_C, PYTHON, assert_close, check, rewritten, sample


def each(function):
    return lambda a, b: np.stack([function(x, y) for x, y in zip(a, b)])


@pytest.mark.parametrize(
    "left, right",
    [
        ((3, 4), (4, 2)),
        ((3, 4), (4,)),
        ((4,), (4, 3)),
        ((4,), (4,)),
        ((), (3,)),
        ((3, 2), ()),
        ((3, 1), (1, 2)),
        ((3, 0), (0, 2)),
        ((0, 2), (2, 2)),
        ((2, 3, 4), (2, 4, 3)),
    ],
)
def test_batched_dot(left, right):
    check(T.batched_dot, each(np.dot), sample(2, *left), sample(2, *right, seed=1))


@pytest.mark.parametrize("dtype", ["int16", "float32", "complex64", "complex128"])
def test_dtypes_and_transposed_operands(dtype):
    check(
        lambda a, b: T.batched_dot(a.dimshuffle(1, 2, 0), b.dimshuffle(2, 0, 1)),
        lambda a, b: a.transpose(1, 2, 0) @ b.transpose(2, 0, 1),
        *(sample(4, 2, 3, dtype=dtype), sample(4, 5, 2, dtype="int8")),
        in_c=dtype != "int16",
    )


@pytest.mark.parametrize(
    "shape", [(9, 40, 50, 60), (1, 140, 150, 130), (300, 1, 30, 20), (0, 2, 2, 2)]
)
def test_batches_that_threads_share(shape):
    count, m, k, n = shape
    a, b, x, y = sample(count, m, k), sample(count, k, n), T.dtensor3(), T.dtensor3()
    assert_close(theano.function([x, y], T.batched_dot(x, y))(a, b), a @ b)


@pytest.mark.parametrize("axes, single", [(1, 1), (0, 0), ([[1, 2], [2, 1]], [[0, 1], [1, 0]])])
def test_batched_tensordot(axes, single):
    check(
        lambda a, b: T.batched_tensordot(a, b, axes),
        each(lambda a, b: np.tensordot(a, b, single)),
        *(sample(2, 3, 4), sample(2, 4, 3)),
    )


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C])
@pytest.mark.parametrize("shape", [(1, 4, 2), (2, 3, 2)])
def test_shapes_must_match(mode, shape):
    x, y = T.dtensor3(), T.dtensor3()
    with pytest.raises(ValueError, match="not aligned"):
        theano.function([x, y], T.batched_dot(x=x, y=y), mode=mode)(sample(2, 3, 4), sample(*shape))


def test_the_batch_axis_cannot_be_summed():
    with pytest.raises(ValueError, match="distinct axes"):
        T.batched_tensordot(T.tensor3(), T.tensor3(), [[0], [1]])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rowvar": False},
        {"bias": True},
        {"ddof": 2, "fweights": [1, 2, 1, 3]},
        {"fweights": [1, 2, 1, 3], "aweights": [0.5, 2, 1, 1]},
    ],
)
def test_cov(options):
    check(lambda m: T.cov(m, **options), lambda m: np.cov(m, **options), sample(3, 4))
    vectors = sample(4), sample(4, seed=1)
    check(lambda *v: T.cov(*v, **options), lambda *v: np.cov(*v, **options), *vectors)


def test_cov_of_one_complex_variable():
    check(T.cov, np.cov, sample(5, dtype="complex128"))


@pytest.mark.parametrize(
    "build, count",
    [
        (lambda a, b: T.batched_dot(a, b), 0),
        (lambda a, b: T.batched_tensordot(a, b, 0), 0),
        (lambda a, b: T.batched_dot(a[:, None].repeat(2, 1), b), 1),
    ],
)
def test_batches_of_vectors_need_no_blas(build, count):
    assert rewritten(build, sample(3, 4), sample(3, 4, seed=1))["BatchedDot"] == count
