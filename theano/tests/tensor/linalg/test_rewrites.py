"""The rewrites of linear algebra fire, hold back, and keep values."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.sandbox.linalg import Hint, HintsOptimizer, hints, psd
from theano.tensor.nlinalg import det
from theano.tensor.nlinalg import matrix_inverse as inverse
from theano.tensor.slinalg import Cholesky, Solve, cholesky, solve, solve_lower_triangular
from theano.tests.support import assert_close, check, rewritten, sample

A = sample(3, 3) + 6 * np.eye(3)
DEFINITE = A @ A.T
REWRITES = {
    "left": (lambda a, b: T.dot(inverse(a), b), dict(MatrixInverse=0, Solve=1)),
    "right": (lambda a, b: T.dot(b, inverse(a)), dict(MatrixInverse=0, Solve=1)),
    "vector": (lambda a, b: T.dot(b[0], inverse(a).T), dict(MatrixInverse=0, Solve=1)),
    "row": (lambda a, b: T.dot(b[None, 0], inverse(a.T)), dict(MatrixInverse=0, Solve=1)),
    "needed": (lambda a, b: T.dot(inverse(a), b) * inverse(a), dict(MatrixInverse=1, Solve=0)),
    "one_inverse": (lambda a, b: inverse(a.T) * inverse(a), dict(MatrixInverse=1)),
    "symmetric": (lambda a, b: psd(b).T * a, dict(Hint=0, DimShuffle=0)),
    "not_symmetric": (lambda a, b: a.T * psd(b), dict(Hint=0, DimShuffle=1)),
    "definite": (lambda a, b: T.dot(inverse(psd(b)), a), dict(SolveDefinite=1, Solve=0)),
    "factored": (lambda a, b: solve(psd(b), a) * Cholesky(False)(b), dict(Cholesky=1, Solve=2)),
    "mirrored": (lambda a, b: Solve("symmetric", True)(cholesky(b), a), dict(Solve=1)),
    "hint_moves": (lambda a, b: solve(psd(b * 1 + 0), a), dict(SolveDefinite=1)),
    "only_symmetric": (lambda a, b: solve(Hint(symmetric=True)(b), a), dict(SolveDefinite=0)),
    "one_triangle": (lambda a, b: solve_lower_triangular(psd(b), a), dict(SolveDefinite=0)),
    "det": (lambda a, b: det(psd(b)) * cholesky(b), dict(Det=0)),
    "log_det": (lambda a, b: T.log(det(psd(b))) * cholesky(b), dict(Det=0, SLogDet=0)),
    "det_unhinted": (lambda a, b: det(a) * cholesky(a), dict(Det=1)),
    "det_maybe_singular": (lambda a, b: det(psd(b)), dict(Det=1, Cholesky=0)),
    "log": (lambda a, b: T.log(det(a)), dict(Det=0, SLogDet=1)),
    "log_abs": (lambda a, b: T.log(abs(det(-a))), dict(Det=0, SLogDet=1)),
    "log_negative": (lambda a, b: T.log(det(-a)), dict(Det=0, SLogDet=1)),
    "log2": (lambda a, b: T.log2(det(a)), dict(Det=1)),
}


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("name", REWRITES)
def test_rewrite(name):
    build, counts = REWRITES[name]
    ops = rewritten(build, A, DEFINITE)
    assert {op: ops[op] for op in counts} == counts


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("transposed", [True, False])
def test_cholesky_factor_is_solved_as_a_triangle(lower, transposed):
    def build(a):
        factor = Cholesky(lower)(a)
        return solve(factor.T if transposed else factor, a)

    rewritten(build, DEFINITE)
    a = T.dmatrix()
    ops = [node.op for node in theano.function([a], build(a), "FAST_RUN").maker.fgraph.toposort()]
    assert Solve("lower_triangular" if lower != transposed else "upper_triangular") in ops


def test_log_det_and_its_gradient_do_not_overflow():
    a = T.dmatrix()
    cost = T.log(det(a))
    value, gradient = theano.function([a], [cost, T.grad(cost, a)], "FAST_RUN")(1e9 * np.eye(40))
    assert_close(value, 40 * np.log(1e9))
    assert_close(1e9 * gradient, np.eye(40))


def test_a_matrix_that_rounding_made_indefinite_is_still_solved():
    rewritten(lambda a: solve(psd(a), a[0]), np.array([[1, 1], [1, 1 - 1e-15]]))


def test_a_determinant_from_a_factor_does_not_overflow_on_the_way():
    rewritten(lambda a: det(psd(a)) + cholesky(a)[0, 1], np.diag([1e200, 1e200, 1e-200, 1e-200]))


def test_hint_is_the_identity_and_is_remembered():
    check(psd, lambda a: a, DEFINITE)
    a = T.dmatrix()
    fgraph = theano.FunctionGraph([a], [-Hint(banded=2)(a)])
    HintsOptimizer().optimize(fgraph)
    fgraph.replace(fgraph.outputs[0].owner.inputs[0], fgraph.inputs[0])
    assert hints(fgraph.inputs[0]) == {"banded": 2}
