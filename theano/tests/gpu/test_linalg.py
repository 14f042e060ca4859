"""Linear algebra on a device: a real one if it has cuSOLVER, and else with LAPACK in its place."""

import numpy as np
import pytest
from numpy.linalg import LinAlgError

import theano
import theano.tensor as T
from theano.tensor import nlinalg, slinalg
from theano.tensor.linalg.systems import Cofactors, SolveDefinite, slogdet
from theano.tests.gpu.support import CALLS, MODE, all_nodes, check, using, with_gradients
from theano.tests.support import PYTHON, assert_close, declare, sample


@pytest.fixture
def solver(device, request):
    with using(device if device.library("solver") else request.getfixturevalue("shared_memory")):
        yield


def definite(*shape, dtype="float64"):
    x = sample(*shape, shape[-1])
    return (x @ x.swapaxes(-1, -2) + shape[-1] * np.eye(shape[-1])).astype(dtype)


def each_solution(a, b):
    kinds = [slinalg.Solve(f"{side}_triangular") for side in ("lower", "upper")]
    kinds += [slinalg.Solve(), *(slinalg.Solve("symmetric", lower) for lower in (True, False))]
    return [op(x, y) for op in kinds for x in (a, a.swapaxes(-1, -2)) for y in (b, b[..., 0])]


@pytest.mark.parametrize("stack, n", [((), 5), ((), 1), ((3,), 4), ((2, 2), 3), ((), 0), ((0,), 2)])
def test_systems(solver, stack, n):
    a = definite(*stack, n) + sample(*stack, n, n, seed=1) / 4
    check(each_solution, a, sample(*stack, n, 2))
    check(lambda a: [nlinalg.matrix_inverse(a), nlinalg.det(a), *slogdet(a)], a[..., ::-1, :])
    check(lambda a: [slinalg.Cholesky(lower)(a) for lower in (True, False)], a)


def test_float32_and_a_definite_system(solver):
    def build(a, b):
        return [SolveDefinite()(a, b), slinalg.solve_lower_triangular(slinalg.cholesky(a), b)]

    check(build, definite(4, dtype="float32"), sample(4, 2, dtype="float32"))


def test_gradients(solver):
    def cost(a, b):
        values, vectors = nlinalg.eigh(a)
        terms = slinalg.solve(a, b), slinalg.cholesky(a), nlinalg.matrix_inverse(a), slogdet(a)[1]
        return sum(x.sum() for x in (*terms, nlinalg.det(a) / 100, values * vectors**2))

    check(with_gradients(cost), definite(3), sample(3, 2))


@pytest.mark.parametrize("n", [3, 40])
def test_one_factorisation_serves_a_matrix_and_its_transpose(calls, n):
    def build(a, b):
        return [slinalg.solve(a, b), slinalg.solve(a.T, b), nlinalg.det(a), Cofactors()(a.T)]

    check(build, np.eye(n)[::-1] + sample(n, n) / n, sample(n))
    assert calls.count("cusolverDnDgetrf") == CALLS


def test_small_matrices_are_factored_in_one_call(calls):
    check(lambda a: [nlinalg.matrix_inverse(a), slinalg.cholesky(a)], definite(9, 3))
    assert len(calls) == 3 * CALLS and all(name.endswith("Batched") for name in calls)


def test_determinants_of_singular_and_extreme_matrices(solver):
    rank_two = np.array([[1.0, 2, 4], [2, 4, 8], [1, 0, 1]])
    stack = [rank_two, np.eye(3, k=1), np.ones((3, 3)), np.zeros((3, 3)), sample(3, 3)]
    stack += [np.diag([1e200, 1e200, 1e-300])[::-1], np.diag([1e-310, 2, 3])]
    x = T.dtensor3()
    host, device = (
        theano.function([x], [nlinalg.det(x), *slogdet(x), Cofactors()(x)], mode=mode)
        for mode in (PYTHON, MODE)
    )
    for matrix, *results in zip(stack, *device(stack)):
        with np.errstate(all="ignore"):
            wanted = host([matrix])
        for got, want in zip(results[: 3 if matrix.max() > 1e100 else 4], wanted):
            np.testing.assert_allclose(got, want[0], 1e-10, 1e-12)
    assert device([[[0.0]]])[3] == 1
    small = sample(3, 3)
    assert_close(device([small * 1e-110])[3][0] * 1e220, host([small])[3][0])


@pytest.mark.parametrize("shape", [(5, 3), (3, 5), (2, 3, 3), (0, 2)])
def test_qr_and_svd(solver, shape):
    def build(a):
        results = [*nlinalg.qr(a), *nlinalg.qr(a, "complete"), *nlinalg.qr(a, "raw")]
        results += [nlinalg.qr(a, mode) for mode in ("r", "economic")]
        # The sign of a singular vector is the library's choice.
        return [*results, *map(abs, nlinalg.svd(a, False)), nlinalg.SVD(compute_uv=False)(a)]

    check(build, a := sample(*shape))
    u, s, vt = theano.function([x := declare(a)], nlinalg.svd(x), mode=MODE)(a)
    k = s.shape[-1]
    assert_close(u[..., :k] * s[..., None, :] @ vt[..., :k, :], a)
    for basis, n in zip((u, vt), shape[-2:]):
        assert np.allclose(basis @ basis.swapaxes(-1, -2), np.eye(n))


@pytest.mark.parametrize("shape", [(4, 4), (2, 3, 3)])
def test_eigenvalues_read_one_triangle(solver, shape):
    def build(a):
        pairs = [abs(x) for side in "LU" for x in nlinalg.eigh(a, side)]
        return pairs + [slinalg.eigvalsh(a, None, lower) for lower in (True, False)]

    check(build, sample(*shape))


@pytest.mark.parametrize(
    "build, bad, error, message",
    [
        (lambda a: slinalg.solve(a, a[0]), np.ones((2, 2)), LinAlgError, "Singular"),
        (lambda a: slinalg.solve_lower_triangular(a, a), np.eye(2)[::-1], LinAlgError, "Singular"),
        (nlinalg.matrix_inverse, np.ones((2, 2)), LinAlgError, "Singular"),
        (nlinalg.matrix_inverse, np.ones((2, 3)), LinAlgError, "square"),
        (lambda a: slinalg.solve(a[:2, :2], a), np.eye(3), ValueError, "does not fit"),
        (slinalg.cholesky, np.diag([1.0, -1]), LinAlgError, "order 2"),
        (slinalg.cholesky, np.diag([1, np.inf]), ValueError, "infs or NaNs"),
        (slinalg.eigvalsh, np.diag([1, np.inf]), ValueError, "infs or NaNs"),
        (lambda a: nlinalg.svd(a)[1], np.diag([1, np.nan]), LinAlgError, "a NaN"),
    ],
)
def test_an_error_is_the_hosts_and_changes_nothing(solver, build, bad, error, message):
    a, total = T.dmatrix(), theano.shared(np.zeros(2))
    f = theano.function([a], updates={total: total + build(a).sum()}, mode=MODE)
    for _ in range(2):  # in Python, and then by the tape
        before = total.get_value()
        with pytest.raises(error, match=message):
            f(bad)
        assert np.array_equal(total.get_value(), before)
        for _ in range(3):
            f(np.eye(2))
    with pytest.raises(error, match=message):
        theano.function([a], build(a), mode=PYTHON)(bad)


def test_cholesky_gives_nan_only_for_the_matrices_that_fail(solver):
    stack = np.array([np.diag([1.0, -1]), definite(2), np.diag([1, np.nan])])
    check(slinalg.Cholesky(on_error="nan"), stack)


def test_without_the_libraries_it_stays_on_the_host(gpu):
    if gpu.library("solver"):
        pytest.skip("this device has cuSOLVER")
    f = check(lambda a: slinalg.solve(a * 2, a) + nlinalg.det(a * 2), definite(3), stays=False)
    assert not any("GpuWith" in type(node.op).__name__ for node in all_nodes(f))
