import operator

import numpy as np
import pytest
import scipy.signal
import scipy.sparse as sp

import theano
import theano.tensor as T
from theano import sparse as S
from theano.ifelse import ifelse
from theano.sparse.sandbox import sp as filters
from theano.sparse.sandbox import sp2
from theano.sparse.tests.test_basic import sparse_random_inputs
from theano.tests.sparse.support import check, declare, dense, matrix
from theano.tests.support import FAST, PYTHON, assert_close, check_gradient, sample

formats = pytest.mark.parametrize("format", ["csr", "csc"])
R, ST = "regular", "structured"

# The other operands are given by shape; a list stands for a CSC matrix.
CASES = {
    "neg": (operator.neg, None, [], R),
    "transpose": (lambda x: x.T, None, [], R),
    "add": (operator.add, None, [[3, 4]], R),
    "sub": (operator.sub, None, [[3, 4]], R),
    "mul": (operator.mul, None, [[3, 4]], R),
    "add dense": (operator.add, None, [(3, 4)], ST),
    "dense minus": (lambda x, y: y - x, None, [(3, 4)], ST),
    "add row": (operator.add, None, [(4,)], ST),
    "mul dense": (operator.mul, None, [(3, 4)], R),
    "mul scalar": (lambda x, y: y * x, None, [()], R),
    "mul column": (lambda x, y: x * y[:, None], None, [(3,)], R),
    "mul_s_v": (S.mul_s_v, operator.mul, [(4,)], R),
    "add_s_v": (S.structured_add_s_v, lambda x, y: (x + y) * (x != 0), [(4,)], ST),
    "add data": (lambda x: S.add_s_s_data(x, S.sqr(x)), lambda x: x + x * x, [], ST),
    "row_scale": (S.row_scale, lambda x, s: x * s[:, None], [(3,)], ST),
    "col_scale": (S.col_scale, operator.mul, [(4,)], ST),
    "exp": (S.structured_exp, lambda x: np.exp(x) * (x != 0), [], ST),
    "pow": (S.structured_pow, lambda x, y: np.where(x, x, 1) ** y * (x != 0), [()], ST),
    "sum": (S.sp_sum, np.sum, [], R),
    "sum 0": (lambda x: x.sum(0), None, [], R),
    "sum -1": (lambda x: S.sp_sum(x, -1, True), lambda x: x.sum(1), [], ST),
    "sum of product": (lambda x, y: (x * y).sum(1), None, [[3, 4]], R),
    "toarray": (lambda x: x.toarray(), np.array, [], ST),
    "round trip": (lambda x: S.csr_from_dense(x.toarray()), np.array, [], ST),
    "clean": (S.clean, np.array, [], R),
    "sort": (S.ensure_sorted_indices, np.array, [], R),
    "cast": (lambda x: x.astype("complex64"), None, [], None),
    "ones": (S.sp_ones_like, lambda x: x != 0, [], None),
    "zeros": (S.sp_zeros_like, np.zeros_like, [], None),
    "item": (lambda x: x[-1, 2], None, [], R),
    "block": (lambda x: x[::-1, 1::2], None, [], R),
    "symbolic block": (lambda x: x[: x.shape[0] - 1], None, [], R),
    "empty block": (lambda x: x[2:1], None, [], None),
    "rows": (lambda x: x[[2, 0, -1]], None, [], R),
    "columns": (lambda x: x[1:, [3, 3]], None, [], R),
    "pairs": (lambda x: x[[2, 0, 2], [1, -1, 1]], None, [], R),
    "diag": (lambda x: S.diag(x[:, :3]), np.diag, [], R),
    "square": (lambda x: S.square_diagonal(x.sum(0)), lambda x: np.diag(x.sum(0)), [], R),
    "hstack": (lambda *x: S.hstack(x), lambda *x: np.hstack(x), [[3, 2]], R),
    "vstack": (lambda *x: S.vstack(x, "csr"), lambda *x: np.vstack(x), [[2, 4]], R),
    "less": (operator.lt, None, [[3, 4]], None),
    "at least": (operator.ge, None, [[3, 4]], None),
    "dense less": (lambda x, y: y < x, None, [(3, 4)], None),
    "dot": (S.dot, np.dot, [(4, 2)], R),
    "dot vector": (S.dot, np.dot, [(4,)], R),
    "dense dot": (lambda x, y: S.dot(y, -x), lambda x, y: y @ -x, [(2, 3)], R),
    "dot sparse": (S.dot, np.dot, [[4, 2]], R),
    "structured_dot": (theano.dot, np.dot, [(4, 2)], ST),
    "dense structured_dot": (lambda x, y: theano.dot(y, x), lambda x, y: y @ x, [(2, 3)], ST),
    "structured_dot sparse": (S.structured_dot, np.dot, [[4, 2]], ST),
    "true_dot": (S.true_dot, np.dot, [(4, 2)], R),
    "true_dot sparse": (S.true_dot, np.dot, [[4, 2]], R),
    "sampling_dot": (
        lambda p, x, y: S.sampling_dot(x, y, p),
        lambda p, x, y: p * (x @ y.T),
        [(3, 2), (4, 2)],
        ST,
    ),
    "usmm": (
        lambda x, y, z: S.usmm(-2, x, y, z),
        lambda x, y, z: z - 2 * x @ y,
        [(4, 2), (2,)],
        None,
    ),
}


@formats
@pytest.mark.parametrize("name", CASES)
def test_against_dense_arithmetic(format, name):
    build, reference, shapes, gradient = CASES[name]
    others = [
        matrix("csc", *shape, seed=k) if isinstance(shape, list) else sample(*shape, seed=k)
        for k, shape in enumerate(shapes, 1)
    ]
    # Gradients are costly to check, and one format shows most of what can be wrong with them.
    gradient = gradient if format == "csr" or "dot" in name else None
    check(build, reference or build, matrix(format, 3, 4), *others, gradient=gradient)


@formats
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (2, 2)])
def test_matrices_without_entries(format, shape):
    def combined(x, y, dot):
        return dot((x * y + x).T, y + x) + x.sum(0)

    x, y = matrix(format, *shape, density=0), sample(*shape)
    check(lambda *v: combined(*v, theano.dot), lambda *v: combined(*v, np.dot), x, y)


@pytest.mark.parametrize(
    "dtypes", ["int8 float32", "int16 int64", "float32 complex64", "uint8 int8"]
)
def test_mixed_dtypes(dtypes):
    first, second = dtypes.split()
    x, y = matrix("csr", 3, 3, dtype=first), sample(3, 3, dtype=second)
    for op in (operator.matmul, operator.mul, lambda x, y: y - x):
        assert op(declare(x), declare(y)).dtype == np.result_type(first, second)
        check(op, op, x, y)


def test_nan_is_not_ordered():
    x = S.as_sparse(sp.csr_matrix([[np.nan, 0, 1]]))
    assert (x <= x).eval().toarray().tolist() == [[0, 1, 1]]


def test_gradient_of_stored_values_with_duplicates():
    def build(data, y):
        x = S.CSR(data, [2, 0, 2, 1], [0, 3, 4], (2, 3))
        return S.dot(x, y) + S.structured_dot(S.tanh(x), y)

    T.verify_grad(build, [sample(4), sample(3, 2)], 1)
    T.verify_grad(lambda d, y: T.grad((build(d, y) ** 2).sum(), d), [sample(4), sample(3, 2)], 1)


def zeros_inside(*shape):
    return sample(*shape) * (sample(*shape, seed=3) > 0)


# Each makes a matrix that lacks some items only because they are zero when `d` is `zeros_inside`.
A = sp.csr_matrix(sample(3, 3, seed=4) * (sample(3, 3, seed=5) > -1))
VANISHING = {
    "from dense": S.csr_from_dense,
    "cancelled": lambda d: S.as_sparse(A) * (d + 1) - S.as_sparse(A),
    "removed": lambda d: S.remove0(S.as_sparse(A) * d).T,
    "multiplied": lambda d: (S.as_sparse(A) * d) * S.as_sparse(A.T),
    "product": lambda d: S.true_dot(sp.csc_matrix(np.diag([1.0, 0, 2])), d),
    "moved": lambda d: S.vstack([S.csc_from_dense(d)[[2, 0]], -S.csr_from_dense(d)[1:2]]),
    "chosen": lambda d: ifelse(d.sum() < 100, S.csr_from_dense(d), S.as_sparse(A)),
}
STRUCTURED = {
    "toarray": lambda x, w: x.toarray() * w,
    "add": lambda x, w: x + w,
    "add row": lambda x, w: x + w[0],
    "sum": lambda x, w: S.sp_sum(x, 0, sparse_grad=True) * w[0],
    "dot": S.structured_dot,
    "dot sparse": lambda x, w: S.structured_dot(x, x).toarray() * w,
    "sampling_dot": lambda x, w: S.sampling_dot(w, w**2, x).toarray(),
    "row_scale": lambda x, w: S.row_scale(x, w[0]).toarray(),
    "functions": lambda x, w: S.expm1(S.structured_minimum(S.tanh(x), 5)) + w,
    "square": lambda x, w: S.structured_dot(S.structured_pow(x, 2), w),
}


@pytest.mark.parametrize(
    "source, use",
    [(source, use) for source in list(VANISHING)[:2] for use in STRUCTURED]
    + [(source, use) for source in list(VANISHING)[2:] for use in ("dot", "functions")],
)
def test_dense_variables_have_their_true_gradient_where_items_vanish(source, use):
    def cost(d, w):
        return T.sin(STRUCTURED[use](VANISHING[source](d), w) + 1).sum()

    point, variables = [zeros_inside(3, 3), sample(3, 3, seed=1)], T.dmatrices(2)
    check_gradient(lambda *v: [cost(*v), *T.grad(cost(*v), list(v))], *point)
    gradients = T.grad(cost(*variables), variables)
    forward = T.Rop(cost(*variables), variables, [w := T.constant(sample(3, 3, seed=2))] * 2)
    backward = ((gradients[0] + gradients[1]) * w).sum()
    want = theano.function(variables, backward, PYTHON)(*point)
    assert_close(theano.function(variables, [forward, backward], FAST)(*point), [want] * 2)


def test_a_gradient_stays_as_sparse_as_the_inputs_where_terms_cancel():
    a, b, s = S.csr_dmatrix(), S.csr_dmatrix(), T.dscalar()
    cost = S.structured_dot(a * s - b, T.ones((a.shape[1], 1))).sum()
    huge = sp.csr_matrix(([1.0, 2.0], ([0, 0], [0, 1])), (10**6, 10**6))
    ga, gs = theano.function([a, b, s], T.grad(cost, [a, s]), FAST)(huge, huge.multiply(huge), 1)
    assert (ga.nnz, gs) == (2, 3)


@pytest.mark.parametrize("holder", ["scan", "OpFromGraph"])
def test_vanished_items_have_their_gradient_through_an_inner_graph(holder):
    def cost(x):
        if holder == "scan":
            return theano.scan(lambda row: S.structured_dot(x, row), T.ones((1, 2)))[0].sum()
        inner = x.type()
        return theano.OpFromGraph([inner], [S.tanh(inner).toarray().sum()])(x)

    d, a = T.dmatrix(), S.csr_dmatrix()
    total = cost(S.csr_from_dense(d))
    assert_close(T.grad(total, d).eval({d: [[0, 0]]}), [[1, 1]])
    assert_close(T.Rop(total, d, d + 1).eval({d: [[0, 0]]}), 2)
    assert T.grad(cost(a), a).eval({a: [[0, 1]]}).nnz == 1


def test_a_function_that_jumps_at_zero_passes_no_slope_there():
    d = T.dmatrix()
    cost = S.sp_sum(S.structured_log(S.csr_from_dense(d)))
    assert_close(T.grad(cost, d).eval({d: [[0, 4]]}), [[0, 0.25]])


THROUGH_COMPLEX = {
    "add": lambda x, w: S.conj(x) + w,
    "sum": lambda x, w: S.sp_sum(x * w, 0, sparse_grad=True),
    "mul": lambda x, w: (x * (x * w).T).toarray(),
    "mul dense": lambda x, w: (x * w + x * w[0] + x * w[0, 0]).toarray(),
    "row_scale": lambda x, w: S.row_scale(x, w[0]).toarray(),
    "dot": lambda x, w: S.dot(w, x) + S.dot(x, w),
    "structured_dot": lambda x, w: S.structured_dot(S.structured_dot(x, x), w),
    "true_dot": lambda x, w: S.true_dot(x, w).toarray(),
    "sampling_dot": lambda x, w: S.sampling_dot(w, w.T, x).toarray(),
    "sampling_dot of a sum": lambda x, w: S.sampling_dot(w, w.T, x + x.T).toarray(),
}


@pytest.mark.parametrize("name", THROUGH_COMPLEX)
def test_gradient_of_a_real_cost_through_complex_matrices(name):
    def parts(*variables):
        d, w = T.complex(*variables[:2]), T.complex(*variables[2:])
        z = THROUGH_COMPLEX[name](S.as_sparse(A * 0.5j) * d, w)
        return T.real(z) + 2 * T.imag(z)

    check_gradient(parts, *[sample(3, 3, seed=seed) / 2 for seed in range(4)])


COUNTS = {
    "sum": lambda p, q, m: p.sum() - q.sum(),
    "sum of rows": lambda p, q, m: p.sum(1),
    "dot": lambda p, q, m: m.dot(p, q.T),
    "sparse dot": lambda p, q, m: (S.true_dot if m is S else np.dot)(p[:1], q.T),
    "difference": lambda p, q, m: q - p,
    "negative": lambda p, q, m: -p,
    "scaled": lambda p, q, m: (p * 100 + q * 100) * 2,
    "many terms": lambda p, q, m: sum([p] * 299, p),
}


@pytest.mark.parametrize("name", COUNTS)
@pytest.mark.parametrize("source", ["sparse comparison", "dense comparison", "booleans"])
def test_counts_of_truth_values_do_not_wrap(name, source):
    data = np.arange(1200.0).reshape(2, 600)

    def above(limit):
        if source == "booleans":
            return S.as_sparse(sp.csr_matrix(data > limit))
        if source == "dense comparison":
            return S.csr_from_dense(T.constant(data) > limit)
        return S.as_sparse(sp.csr_matrix(data)) > sp.csr_matrix(np.full(data.shape, limit))

    got = theano.function([], COUNTS[name](above(10), above(300), S), PYTHON)()
    assert_close(dense(got), COUNTS[name]((data > 10) * 1, (data > 300) * 1, np))


def test_declared_integers_are_summed_as_in_numpy_and_counts_keep_float32():
    x, y = S.csr_matrix(dtype="uint8"), S.csr_fmatrix()
    assert x.sum().eval({x: sp.csr_matrix(np.full((2, 2), 200, "uint8"))}) == 800
    assert (x + x).dtype == "uint8" and (((y > y.T) - (y < y.T)) * y).dtype == "float32"


def test_sparse_grad():
    w, rows = theano.shared(np.ones((4, 2))), T.lvector()
    g = T.grad((theano.sparse_grad(w[rows]) ** 2).sum(), w)
    got = theano.function([rows], g, updates={w: w - 0.25 * g})([3, -1, 0])
    assert got.nnz == 4 and w.get_value()[:, 0].tolist() == [0.5, 1, 1, 0]
    with pytest.raises(TypeError, match="vector of integers"):
        theano.sparse_grad(w[0])


@pytest.mark.parametrize(
    "build, error",
    [
        (lambda x, y: x + y, ValueError),
        (lambda x, y: x * y, ValueError),
        (lambda x, y: x + x.T, ValueError),
        (lambda x, y: S.dot(x, y), ValueError),
        (lambda x, y: y - S.dot(x, x.T.toarray()), ValueError),
        (lambda x, y: S.sampling_dot(y, y, x), ValueError),
        (lambda x, y: S.row_scale(x, y[0]), ValueError),
        (lambda x, y: S.add_s_s_data(x, x[::-1]), ValueError),
        (lambda x, y: S.hstack([x, x.T]), ValueError),
        (lambda x, y: S.diag(x), ValueError),
        (lambda x, y: x[3, 0], IndexError),
        (lambda x, y: x[[-4]], IndexError),
        (lambda x, y: x[[0], [4]], IndexError),
    ],
)
def test_shapes_and_indices_are_checked(build, error):
    x, y = S.csr_dmatrix(), T.dmatrix()
    for mode in (PYTHON, FAST):
        f = theano.function([x, y], build(x, y), mode, on_unused_input="ignore")
        with pytest.raises(error):
            f(matrix("csr", 3, 4), sample(5, 5))


@pytest.mark.parametrize("mode", ["valid", "full"])
def test_convolution_by_sparse_products(mode):
    images, kernels, bias = sample(2, 2, 4, 5), sample(3, 2, 2, 3), sample(3)
    want = np.array(
        [[sum(map(scipy.signal.convolve2d, x, k, [mode] * 2)) for k in kernels] for x in images]
    )[:, :, ::2]
    common = (2, 3), 3, images.reshape(2, -1), (2, 4, 5), (2, 1)
    maps, shape = filters.convolve(kernels.reshape(3, -1), *common, bias, mode, flatten=False)
    assert tuple(shape) == want.shape[1:]
    assert_close(maps.eval(), want.reshape(2, 3, -1) + bias[:, None])
    repeated = np.repeat(kernels, want[0, 0].size, axis=0).ravel()
    assert_close(
        filters.applySparseFilter(repeated, *common, mode=mode)[0].eval(), want.reshape(2, -1)
    )


def test_pooling_by_sparse_products():
    images = sample(2, 3, 4, 5)
    pooled, shape = filters.max_pool(images.reshape(2, -1), (3, 4, 5), (2, 2))
    assert tuple(shape) == (2, 2)
    assert_close(
        pooled.eval(), images[..., :4].reshape(2, 3, 2, 2, 2, 2).max((3, 5)).reshape(2, -1)
    )


def test_random_matrices():
    np.random.seed(0)
    p = sp.csc_matrix([[0.5, 0, 0.5], [0, 1, 0]])
    draws = [
        sp2.poisson(p * 1e4),
        sp2.multinomial([10_000] * 2, p),
        sp2.csr_fbinomial(100, 0.5, (9, 9)),
    ]
    f = theano.function([], draws)
    poisson, multinomial, binomial = map(dense, f())
    np.testing.assert_allclose([poisson, multinomial], [p.toarray() * 1e4] * 2, rtol=0.1)
    assert multinomial.sum(1).tolist() == [10_000] * 2 and 45 < binomial.mean() < 55
    assert (dense(f()[2]) != binomial).any()


@formats
def test_random_inputs(format):
    np.random.seed(0)
    (x,), (value,) = sparse_random_inputs(format, (6, 7), 1, "int16", 0.5, (2, 5), True, True)
    assert x.type.is_valid_value(value) and not value.has_sorted_indices
    assert set(value.data) == {0, 2, 3, 4}
