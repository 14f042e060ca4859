"""Each function of linear algebra against NumPy or SciPy, with its shape and derivatives."""

import pickle

import numpy as np
import pytest
import scipy.linalg
from numpy.linalg import LinAlgError

import theano
import theano.tensor as T
from theano.sandbox.linalg import spectral_radius_bound
from theano.tensor import nlinalg as N
from theano.tensor import slinalg as S
from theano.tests.support import PYTHON, assert_close, check, check_gradient, declare, sample

L = np.linalg
# Neither is symmetric, so a test notices which triangle is read. All triangles are definite.
A, B = (sample(3, 3, seed=seed) / 2 + np.diag([3, 5, 8]) for seed in (1, 2))
TALL, WIDE, VECTOR, COLUMNS = sample(4, 3), sample(2, 3), sample(3), sample(3, 2)
CUBE = sample(6, 2, 3) + 4 * np.eye(6).reshape(6, 2, 3)


def both(function, *arguments, **options):
    """Return the symbolic and the NumPy function of this name, with further arguments."""
    return [lambda *x, m=m: getattr(m, function)(*x, *arguments, **options) for m in (N, L)]


def mirrored_solvers(structure, lower):
    options = dict(lower=lower, assume_a=structure[:3])
    return S.Solve(structure, lower), lambda a, b: scipy.linalg.solve(a, b, **options)


def singular_values(a):
    return N.SVD(compute_uv=False)(a)


CASES = {
    "inverse": (N.matrix_inverse, L.inv, A),
    "pinv_tall": (*both("pinv"), TALL),
    "pinv_wide": (*both("pinv"), WIDE),
    "det": (*both("det"), A),
    "slogdet": (*both("slogdet"), -A),
    "solve_vector": (S.solve, L.solve, A, VECTOR),
    "solve_matrix": (S.solve, L.solve, A, COLUMNS),
    "solve_symmetric": (*mirrored_solvers("symmetric", False), A, COLUMNS),
    "solve_symmetric_lower": (*mirrored_solvers("symmetric", True), A, VECTOR),
    "solve_hermitian": (*mirrored_solvers("hermitian", True), A, VECTOR),
    "solve_lower": (S.solve_lower_triangular, lambda a, b: L.solve(np.tril(a), b), A, COLUMNS),
    "solve_upper": (S.solve_upper_triangular, lambda a, b: L.solve(np.triu(a), b), A, VECTOR),
    "cholesky": (S.cholesky, L.cholesky, A),
    "cholesky_upper": (S.Cholesky(lower=False), scipy.linalg.cholesky, A),
    "qr_tall": (*both("qr"), TALL),
    "qr_wide": (*both("qr"), WIDE),
    "qr_complete": (*both("qr", "complete"), TALL),
    "qr_r": (*both("qr", "r"), TALL),
    "svd_tall": (*both("svd", False), TALL),
    "svd_wide": (*both("svd", False), WIDE),
    "svd_full_tall": (*both("svd"), TALL),
    "svd_full_wide": (*both("svd"), WIDE),
    "singular_values": (singular_values, L.svdvals, TALL),
    "eig": (*both("eig"), A),
    "eigh": (*both("eigh"), A),
    "eigh_upper": (*both("eigh", "U"), A),
    "eigvalsh": (S.eigvalsh, scipy.linalg.eigvalsh, A),
    "eigvalsh_pair": (S.eigvalsh, scipy.linalg.eigvalsh, A, B),
    "eigvalsh_upper": (S.Eigvalsh(False), lambda a, b: scipy.linalg.eigvalsh(a.T, b.T), A, B),
    "expm": (S.expm, scipy.linalg.expm, A / 4),
    "lstsq": (lambda a, b: N.lstsq()(a, b, -1), L.lstsq, TALL, sample(4, 2)),
    "lstsq_vector": (lambda a, b: N.lstsq()(a, b, -1), L.lstsq, TALL, sample(4)),
    "tensorinv": (*both("tensorinv", 1), CUBE),
    "TensorInv": (N.TensorInv(1), lambda a: L.tensorinv(a, 1), CUBE),
    "tensorsolve": (*both("tensorsolve"), CUBE, sample(6)),
    "TensorSolve": (N.TensorSolve([0]), lambda a, b: L.tensorsolve(a, b, [0]), CUBE, WIDE),
    "power": (*both("matrix_power", 5), A / 4),
    "negative_power": (*both("matrix_power", -2), A),
    "kron": (S.kron, np.kron, WIDE, COLUMNS),
    "kron_vector": (S.kron, np.kron, VECTOR, COLUMNS),
    "kron_vectors": (S.kron, np.kron, VECTOR, sample(2)),
    "matrix_dot": (N.matrix_dot, lambda *x: L.multi_dot(x), TALL, A, COLUMNS),
}


def outputs_of(build, *variables):
    result = build(*variables)
    return result if isinstance(result, list) else [result]


def cost_of(build, *variables):
    return sum(T.sin(out).sum() for out in outputs_of(build, *variables) if out.dtype == "float64")


@pytest.mark.parametrize("name", CASES)
def test_value_shape_and_gradient(name):
    check(*CASES[name], in_c=False)


@pytest.mark.parametrize("name", CASES)
def test_second_and_forward_derivatives(name):
    build, _, *arrays = CASES[name]
    check_gradient(lambda *v: T.grad(cost_of(build, *v), list(v)), *arrays)
    inputs, directions = [declare(a) for a in arrays], [sample(*a.shape, seed=5) for a in arrays]
    cost = cost_of(build, *inputs)
    forward = theano.gradient.Rop(cost, inputs, [T.constant(d) for d in directions])
    backward = sum((g * d).sum() for g, d in zip(T.grad(cost, inputs), directions))
    assert_close(*theano.function(inputs, [forward, backward], mode=PYTHON)(*arrays))


@pytest.mark.parametrize("name", CASES)
def test_float32_stays_float32_and_pickles(name):
    build, reference, *arrays = CASES[name]
    inputs = [declare(a.astype("float32")) for a in arrays]
    outputs = [out for out in outputs_of(build, *inputs) if out.dtype != "int64"]
    outputs += T.grad(sum(out.sum() for out in outputs), inputs)
    function = pickle.loads(pickle.dumps(theano.function(inputs, outputs, mode=PYTHON)))
    results, want = function(*[a.astype("float32") for a in arrays]), reference(*arrays)
    assert {result.dtype.name for result in results} == {"float32"}
    assert_close(results[0], want[0] if isinstance(want, tuple) else want, 1e-4)


@pytest.mark.parametrize(
    "name", "inverse det solve_vector solve_lower cholesky qr_tall svd_tall eig eigh expm".split()
)
def test_empty_and_complex(name):
    build, reference, *arrays = CASES[name]
    empty = [np.zeros((0,) * a.ndim) for a in arrays]
    for given in (empty, [a + 1j * np.tril(a, -1) if a.ndim == 2 else a for a in arrays]):
        check(build, reference, *given, in_c=False, gradient=False)


WITH_VECTORS = [name for name in CASES if name.startswith(("svd", "eig")) and "vals" not in name]


LEFT_OUT = ("tensor", "kron", "matrix_dot", "power", "negative_power", "qr_complete")


@pytest.mark.parametrize("name", [name for name in CASES if not name.lower().startswith(LEFT_OUT)])
def test_gradient_through_complex_matrices(name):
    build, _, *arrays = CASES[name]

    def parts(*halves):
        outputs = outputs_of(build, *map(T.complex, halves[::2], halves[1::2]))
        outputs = [out for out in outputs if out.ndim == 1] if name in WITH_VECTORS else outputs
        return [part(out) for out in outputs if out.dtype != "int64" for part in (T.real, T.imag)]

    check_gradient(parts, *[x for a in arrays for x in (a, sample(*a.shape, seed=9) / 4)])


@pytest.mark.parametrize("name", WITH_VECTORS)
def test_complex_vectors_have_no_gradient(name):
    a = T.zmatrix()
    with pytest.raises(NotImplementedError, match="phases"):
        T.grad(sum(T.real(out).sum() for out in CASES[name][0](a)), a)


def test_an_integer_determinant_is_exact():
    a, n = T.lmatrix(), 10**9
    f = theano.function([a], N.det(a))
    assert f([[n + 1, n], [n, n - 1]]) == -1 and f([[n, n], [n, n]]) == 0
    assert f(np.zeros((0, 0), int)) == 1 and f([[0, 2], [3, 0]]) == -6
    for seed in range(20):
        x = sample(5, 5, dtype="int64", low=-1, high=1, seed=seed)
        assert f(x) == round(L.det(x))


@pytest.mark.parametrize("floatX", ["float32", "float64"])
def test_narrow_integers_are_computed_in_floatx(floatX):
    a = np.array([[2, 1], [7, -128]], "int8")
    with theano.change_flags(floatX=floatX):
        results = [N.matrix_inverse(a), N.det(a), S.solve(a, a[0]), N.norm(a, 1)]
    for got, want in zip(results, [L.inv(a), L.det(a), L.solve(a, a[0]), 129]):
        assert got.dtype == floatX
        assert_close(got.eval(), want)


@pytest.mark.parametrize("dtype, large", [("float32", 1e4), ("float32", 1e20), ("float64", 1e9)])
def test_eig_keeps_imaginary_parts_beside_a_large_eigenvalue(dtype, large):
    with pytest.raises(LinAlgError, match="complex"):
        N.eig(np.array([[large, 0, 0], [0, 1, -2], [0, 2, 1]], dtype))[0].eval()


def test_eig_takes_matrices_of_low_rank():
    a = T.dmatrix()
    f = theano.function([a], N.eig(a))
    for seed in range(20):
        x, y = sample(30, 2, seed=seed), sample(30, 60, seed=seed)
        for value in (x @ x.T, L.inv(y @ y.T) @ (x @ x.T)):
            w, v = f(value)
            assert_close(value @ v, v * w)


@pytest.mark.parametrize(
    "vector",
    [lambda a: N.eigh(a)[1][:, -1], lambda a: N.eig(a)[1][:, 0], lambda a: N.svd(a)[0][:, 0]],
)
@pytest.mark.parametrize("others", [0.0, 1.0])
def test_values_may_repeat_among_the_vectors_that_are_not_used(vector, others):
    a, point = T.dmatrix(), np.diag([3, others, others])
    cost = vector(a)[0] * vector(a)[1]
    slope = T.grad(cost, a).eval({a: point})
    assert np.isfinite(slope).all()
    step = 1e-6 * (A + A.T)
    want = (cost.eval({a: point + step}) - cost.eval({a: point - step})) / 2
    assert_close((slope * step).sum() * 1e6, want * 1e6, 1e-6)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_singular_vectors_have_a_gradient_at_any_scale(scale):
    a = T.dmatrix()
    f = theano.function([a], T.grad((N.svd(a, False)[0] ** 2 * TALL).sum(), a))
    assert_close(f(TALL * scale) * scale, f(TALL))
    assert_close(spectral_radius_bound(np.diag([scale, 0]), 6).eval() / scale, 1)


def test_singular_vectors_of_a_singular_square_matrix():
    check_gradient(lambda a: N.svd(a)[0] ** 2, COLUMNS @ WIDE)


@pytest.mark.parametrize("basis", [lambda a: N.qr(a, "complete")[0], lambda a: N.svd(a)[0]])
def test_an_arbitrary_basis_has_a_gradient_only_through_its_space(basis):
    a = T.dmatrix()
    check_gradient(lambda a: T.dot(rest := basis(a)[:, 2:], rest.T), sample(5, 2))
    with pytest.raises(ValueError, match="arbitrary"):
        T.grad(basis(a)[0, 3], a).eval({a: sample(5, 2)})


def test_lstsq_refuses_the_gradient_of_a_truncated_solution():
    a = T.dmatrix()
    with pytest.raises(ValueError, match="rcond"):
        T.grad(N.lstsq()(a, VECTOR, 0.1)[0].sum(), a).eval({a: np.diag([1, 1, 0.01])})


def test_integers_give_floats_except_for_a_determinant():
    a = np.array([[2, 1], [7, 6]], "int32")
    check(N.matrix_inverse, L.inv, a, in_c=False)
    check(S.solve, L.solve, a.astype("int8"), np.ones(2, "float32"), in_c=False)
    check(N.det, lambda a: 5, a, in_c=False)
    with pytest.raises(OverflowError):
        N.det(a * 2**20).eval()


@pytest.mark.parametrize("order", [None, 1, -1, 2, -2, "inf", "-inf", np.inf, "fro", "nuc", 0, 3])
def test_norm(order):
    for x, refused in ((VECTOR, ("fro", "nuc")), (TALL, (0, 3))):
        if order in refused:
            with pytest.raises(ValueError, match="no norm"):
                N.norm(x, order)
        else:
            want = L.norm(x, float(order) if "inf" in str(order) else order)
            assert_close(N.norm(x, order).eval(), want)


def test_remaining_forms():
    check(*both("matrix_power", 0), A, gradient=False)
    check(*both("qr", "raw"), TALL, in_c=False, gradient=False)
    assert_close(N.qr(TALL, "economic").eval(), L.qr(TALL, "raw")[0].T)
    assert S.kron(sample(3, 3, 1), sample(2, 1, 3)).eval().shape == (3, 6, 1, 3)
    assert_close(N.diag(N.alloc_diag(N.extract_diag(A))).eval(), A.diagonal())
    for compat, kind in (("0.7", list), ("1.0", T.TensorVariable)):
        with theano.change_flags(compat=compat):
            assert isinstance(N.svd(A, compute_uv=False), kind)
    largest = L.eigvalsh(A + A.T).max()
    loose, tight = (spectral_radius_bound(A + A.T, n).eval() for n in (1, 5))
    assert largest <= tight < loose and tight < 1.001 * largest


def test_gradient_ops_equal_the_gradients():
    a, b = T.dmatrices("a", "b")
    factor, (w, v), weights = S.cholesky(a), N.eigh(a), T.constant(sample(3, 3))
    pairs = [
        (S.CholeskyGrad()(a, factor, weights), T.Lop(factor, a, weights)),
        (N.EighGrad()(a, w, v, weights[0], weights), T.Lop([w, v], a, [weights[0], weights])),
        *zip(S.EigvalshGrad()(a, b, weights[0]), T.Lop(S.eigvalsh(a, b), [a, b], weights[0])),
    ]
    for pair in pairs:
        assert_close(*theano.function([a, b], list(pair), on_unused_input="ignore")(A, B))
    check_gradient(lambda a: S.CholeskyGrad()(a, S.cholesky(a), a), A)


def test_repeated_eigenvalues_have_a_gradient():
    a = T.dmatrix()
    assert_close(T.grad(N.eigh(a)[0].sum(), a).eval({a: np.eye(3)}), np.eye(3))


def test_eig_refuses_to_drop_imaginary_parts():
    a, rotation = T.dmatrix(), np.array([[0.0, -1], [1, 0]])
    with pytest.raises(LinAlgError, match="complex"):
        N.eig(a)[0].eval({a: rotation})
    assert_close(N.eig(a.astype("complex128"))[0].eval({a: rotation}), [1j, -1j])
    w, v = theano.function([a], N.eig(a))(np.eye(2) + 1e-15 * rotation)
    assert_close(w, [1, 1])
    assert_close(abs(L.det(v)), 1)


@pytest.mark.parametrize(
    "build, value, error",
    [
        (N.matrix_inverse, np.ones((2, 2)), LinAlgError),
        (N.det, WIDE, LinAlgError),
        (S.expm, WIDE, LinAlgError),
        (S.cholesky, -A, LinAlgError),
        (S.cholesky, WIDE, LinAlgError),
        (S.cholesky, np.where(np.eye(3, k=-2), np.nan, A), ValueError),
        (lambda a: S.solve(a, a), np.ones((2, 2)), LinAlgError),
        (lambda a: S.solve(a, a[1:]), A, ValueError),
        (lambda a: S.solve_lower_triangular(a, a), np.diag([1.0, 0]), LinAlgError),
        (lambda a: S.eigvalsh(a, -a), A, LinAlgError),
    ],
)
def test_bad_matrix(build, value, error):
    a = T.dmatrix()
    with pytest.raises(error):
        theano.function([a], build(a))(value)


@pytest.mark.parametrize("bad", [np.inf, np.nan])
@pytest.mark.parametrize(
    "build",
    [N.pinv, N.svd, lambda a: N.svd(a, compute_uv=False), lambda a: N.lstsq()(a, a[0], 1e-15)],
    ids=["pinv", "svd", "singular values", "lstsq"],
)
def test_singular_values_need_a_finite_matrix(build, bad):
    a, value = T.dmatrix(), A.copy()
    value[0, 0] = bad  # LAPACK would never return
    with pytest.raises(LinAlgError, match="an infinity or a NaN"):
        theano.function([a], build(a))(value)


def test_cholesky_can_give_nan_instead():
    a = T.dmatrix()
    factor = S.Cholesky(on_error="nan")(a)
    value, gradient = theano.function([a], [factor, T.grad(factor.sum(), a)])(-A)
    assert np.isnan(value).all() and np.isnan(gradient[np.tril_indices(3)]).all()


@pytest.mark.parametrize(
    "build, error",
    [
        (lambda: N.det(VECTOR), TypeError),
        (lambda: S.solve(A, CUBE), TypeError),
        (lambda: S.solve(A), TypeError),
        (lambda: N.diag(CUBE), TypeError),
        (lambda: N.matrix_power(A, 0.5), TypeError),
        (lambda: N.qr(A, "partial"), ValueError),
        (lambda: N.eigh(A, "X"), ValueError),
        (lambda: S.Solve("round"), ValueError),
        (lambda: S.Cholesky(on_error="ignore"), ValueError),
        (lambda: N.tensorinv(A, 3), ValueError),
        (lambda: spectral_radius_bound(A, 0), ValueError),
        (lambda: T.grad(N.qr(a := T.dmatrix(), "raw")[0].sum(), a), NotImplementedError),
    ],
)
def test_bad_expression(build, error):
    with pytest.raises(error):
        build()


def test_the_determinant_has_a_gradient_at_a_singular_matrix():
    x = T.dmatrix()
    slope = T.grad(T.nlinalg.det(x), x)
    np.testing.assert_allclose(slope.eval({x: [[1, 2], [2, 4]]}), [[4, -2], [-2, 1]])


@pytest.mark.parametrize("rank", [0, 1, 2, 3])
def test_the_determinant_has_a_second_derivative_at_any_rank(rank):
    left, right = np.random.default_rng(rank).normal(size=(2, 3, rank))
    T.verify_grad(lambda a: T.grad(T.nlinalg.det(a), a), [left @ right.T])


def test_the_determinant_has_a_third_derivative():
    def second(a):
        return T.grad((T.grad(T.nlinalg.det(a), a) ** 2).sum(), a)

    T.verify_grad(second, [np.eye(3) + np.arange(3) / 5])
