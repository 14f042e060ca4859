"""Diagonals, triangles and identity matrices."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import AS_WRITTEN_IN_C, PYTHON, check, sample


@pytest.mark.parametrize("view", [False, True])
@pytest.mark.parametrize(
    "shape, where",
    [((3, 4), (0,)), ((3, 4), (-1,)), ((3, 4), (9,)), ((2, 3, 4), (1, -1, 0)), ((0, 2), (0,))],
)
def test_extract(shape, where, view):
    check(T.ExtractDiag(*where, view=view), lambda a: a.diagonal(*where), sample(*shape))


@pytest.mark.parametrize("k", [-2, 0, 1])
def test_alloc(k):
    check(lambda v: T.diag(v, k), lambda v: np.diag(v, k), sample(3))
    check(lambda v: T.diag(v, k), lambda v: np.diag(v, k), sample(0, dtype="int8"))
    check(
        T.AllocDiag(k, 2, 0),
        lambda a: np.stack([np.diag(row, k).T for row in a], 1),
        sample(2, 3),
    )


def test_trace():
    check(T.trace, np.trace, sample(3, 4))
    check(T.trace, np.trace, sample(3, 3, 2))


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "complex128"])
@pytest.mark.parametrize("name", ["eye", "tri"])
def test_eye_and_tri(name, dtype):
    n, m, k = T.lscalar(), T.iscalar(), T.lscalar()
    for mode in (PYTHON, AS_WRITTEN_IN_C):
        f = theano.function([n, m, k], getattr(T, name)(n, m, k, dtype), mode=mode)
        for given in [(3, 3, 0), (2, 4, 1), (4, 2, -1), (3, 2, 5), (3, 2, -5), (0, 2, 0)]:
            np.testing.assert_array_equal(f(*given), getattr(np, name)(*given, dtype), strict=True)
        with pytest.raises(ValueError, match="negative"):
            f(-1, 2, 0)


def test_identity_like():
    check(T.identity_like, lambda a: np.eye(2, 3), sample(2, 3, dtype="int16"))


@pytest.mark.parametrize("name", ["tril", "triu"])
@pytest.mark.parametrize("shape", [(3, 4), (2, 4, 3), (0, 2)])
def test_triangles(name, shape):
    check(getattr(T, name), getattr(np, name), sample(*shape), np.int8(-1))


def test_a_triangle_drops_what_is_not_finite():
    check(T.tril, np.tril, np.array([[1, np.nan], [2, 3]]), gradient=False)


def test_fill_diagonal():
    def reference(a, value):
        np.fill_diagonal(a, value)
        return a

    for shape in [(3, 4), (5, 2), (2, 2, 2)]:
        check(T.fill_diagonal, reference, sample(*shape), sample())
    for k in (-1, 2, 7):
        check(
            T.fill_diagonal_offset,
            lambda a, value, k: np.where(np.eye(3, 4, k), value, a),
            *(sample(3, 4), sample(), k),
        )
    with pytest.raises(ValueError, match="one length"):
        T.fill_diagonal(np.ones((2, 2, 3)), 0).eval()


def test_bad_input():
    with pytest.raises(TypeError, match="no diagonal"):
        T.diagonal(T.vector())
    with pytest.raises(ValueError, match="two different axes"):
        T.diagonal(T.matrix(), 0, 1, -1)
    with pytest.raises(TypeError, match="constant integer"):
        T.diag(T.vector(), T.iscalar())
    with pytest.raises(TypeError, match="integer"):
        T.eye(2.5)
    for value in (0.5, 300):
        with pytest.raises(ValueError, match="truncated or would wrap"):
            T.fill_diagonal(np.zeros((2, 2), "int8"), value).eval()
