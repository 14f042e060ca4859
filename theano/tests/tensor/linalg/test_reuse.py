"""One factorisation serves a system, its gradient and the determinant."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor.linalg.reuse import Pivoted, WithFactors
from theano.tensor.nlinalg import det, matrix_inverse
from theano.tensor.slinalg import solve, solve_lower_triangular
from theano.tests.support import same_bits


def count(function, kind):
    return sum(isinstance(node.op, kind) for node in function.maker.fgraph.apply_nodes)


def everything(dtype):
    a, b = T.matrix(dtype=dtype), T.matrix(dtype=dtype)
    outputs = [solve(a, b), solve(a.T, b[:, 0]), matrix_inverse(a), det(a.T), T.grad(det(a), a)]
    return theano.function([a, b], [*outputs, T.grad(det(a.T), a)], "FAST_RUN")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_values(dtype):
    function, rng = everything(dtype), np.random.default_rng(0)
    assert count(function, Pivoted) == 1 and count(function, WithFactors) >= 6
    for n, m in [(1, 1), (3, 2), (12, 200), (13, 1), (40, 7), (0, 2)]:
        a = rng.permutation(rng.normal(size=(n, n)) / 8 + np.eye(n)).astype(dtype)
        b = rng.normal(size=(n, m)).astype(dtype)
        inverse, size = np.linalg.inv(a), np.linalg.det(a)
        wanted = [inverse @ b, inverse.T @ b[:, 0], inverse, size, *[size * inverse.T] * 2]
        for got, expected in zip(function(a, b), wanted):
            tolerance = 5000 * np.finfo(dtype).eps
            np.testing.assert_allclose(got, expected, tolerance, tolerance)


def test_a_routine_gives_the_same_bits():
    a, b = np.random.default_rng(1).normal(size=(2, 4, 4))
    with theano.change_flags(second_tier="eager"):
        function = everything("float64")
    first, *_, last = (function(a, b) for _ in range(5))
    assert all(map(same_bits, first, last))


def test_singular_and_misshapen_matrices():
    a = T.dmatrix()
    function = theano.function([a], [det(a), T.grad(det(a), a)], "FAST_RUN")
    size, slopes = function(np.diag([0.0, *[1] * 19]))
    assert size == 0 and abs(slopes).sum() == pytest.approx(slopes[0, 0]) == 1
    for shape in (20, 20), (20, 21):
        with pytest.raises(np.linalg.LinAlgError):
            everything("float64")(np.zeros(shape), np.ones((20, 1)))


def test_a_lone_system_and_triangles_are_left():
    a, b = T.dmatrix(), T.dvector()
    function = theano.function([a, b], [solve(a, b), solve_lower_triangular(a, b)], "FAST_RUN")
    assert not count(function, Pivoted)
    assert count(theano.function([a, b], T.grad(solve(a, b).sum(), a), "FAST_RUN"), Pivoted) == 1
