"""The back end for PyTensor, against PyTensor's own Python code."""

import copy
import pickle

import numpy as np
import pytest
import scipy.sparse

import theano

pytensor = pytest.importorskip("pytensor")

import pytensor.tensor as pt  # noqa: E402
from pytensor import sparse as ps  # noqa: E402
from pytensor.compile.builders import OpFromGraph  # noqa: E402
from pytensor.compile.mode import Mode  # noqa: E402
from pytensor.graph.basic import Apply  # noqa: E402
from pytensor.graph.op import Op  # noqa: E402
from pytensor.raise_op import CheckAndRaise  # noqa: E402
from pytensor.scan.utils import until  # noqa: E402

from theano.interop.pytensor import fallbacks, mode  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::DeprecationWarning")
REFERENCE, UNREWRITTEN = Mode("py", None), Mode(mode.linker, None)
rng, L = np.random.default_rng(0), pt.linalg
x, y, m, a = pt.dvector("x"), pt.dvector("y"), pt.dmatrix("m"), pt.dmatrix("a")
t, s, f = pt.dtensor3("t"), pt.dscalar("s"), pt.fvector("f")
i, k, small, flags = pt.lvector("i"), pt.lscalar("k"), pt.bvector("small"), pt.vector(dtype="bool")
fixed = pt.tensor("fixed", shape=(1, 4))
far = pt.dvector("far")
VALUES = {
    far: np.array([0, -0.0, 1e-20, -40, 40, -800, 1e150, np.inf, np.nan]),
    x: rng.uniform(0.1, 0.9, 4),
    y: rng.normal(size=4),
    m: rng.normal(size=(3, 4)),
    a: np.cov(rng.normal(size=(4, 9))),
    t: rng.normal(size=(2, 4, 4)) + 4 * np.eye(4),
    s: 1.5,
    f: rng.uniform(0.1, 0.9, 4).astype("float32"),
    i: np.array([2, 0, 2, -1]),
    k: 2,
    small: np.array([100, -100, 7, 0], "int8"),
    flags: np.array([True, False, True, True]),
    fixed: rng.normal(size=(1, 4)),
}


def agree(outputs, modes=(mode, UNREWRITTEN), values=VALUES, falls_back=False):
    def compiled(each):
        return pytensor.function(list(values), list(outputs), each, on_unused_input="ignore")

    expected = compiled(REFERENCE)(*values.values())
    for each in modes:
        function = compiled(each)
        assert bool(fallbacks(function)) == falls_back, fallbacks(function)
        for _ in range(4):  # the last with the second tier, if that is eager
            results = function(*values.values())
            for out, result, wanted in zip(outputs, results, expected, strict=True):
                assert (result.dtype, result.shape) == (out.dtype, wanted.shape), out
                if scipy.sparse.issparse(wanted):
                    assert result.format == wanted.format
                    result, wanted = result.toarray(), wanted.toarray()
                tolerance = 1e-5 if out.dtype == "float32" else 1e-9
                np.testing.assert_allclose(result, wanted, tolerance, 1e-12, err_msg=str(out))
    return function


def with_gradients(outputs, *wrt):
    outputs = outputs if isinstance(outputs, list) else [outputs]
    cost = sum(pt.sin(out).sum() for out in outputs)
    return [*outputs, *pytensor.grad(cost, list(wrt))]


def scan(*args, **options):
    return pytensor.scan(*args, **options, return_updates=False)


def named(names, *inputs):
    return [getattr(pt, name)(*inputs) for name in names.split()]


UNARY = """exp exp2 expm1 log log2 log10 log1p sqrt sqr sin cos tan arcsin arccos arctan sinh cosh
    tanh arcsinh arctanh deg2rad rad2deg erf erfc erfcx erfinv erfcinv gamma gammaln psi tri_gamma
    j0 j1 i0 i1 sigmoid softplus abs sign ceil floor trunc round neg reciprocal isnan isinf"""
BINARY = "add sub mul true_div int_div mod maximum minimum lt le gt ge eq neq"
SPECIAL = "gammainc gammaincc gammainccinv gammaincinv owens_t iv ive jv kve pow arctan2"
CASES = {
    "unary": lambda: [*named(UNARY, x), pt.log1mexp(-2 * x), pt.arccosh(x + 1)],
    "far out": lambda: [
        *(z for u in (far, -far) for z in named("sigmoid softplus log1mexp", u)),
        *(far**power for power in (1.5, -1.5, 2.5)),
    ],
    "float32": lambda: [
        *named("exp erfinv gammaln sigmoid", f),
        f * 0.1,
        f + small,
        f / k,
        f.sum(),
    ],
    "binary": lambda: [*named(BINARY, y, x), *named(BINARY, i, small | 1), pt.clip(y, x, 0.5)],
    "special": lambda: [*named(SPECIAL, x + 1, x), pt.betainc(s, 2, x), pt.hyp2f1(s, 1, 3, x)],
    "narrow integers wrap": lambda: [small + small, small * 3, (small > 0) + small, small.cumsum()],
    "truths": lambda: [
        *named("and_ or_ xor mul maximum eq", flags, y > 0),
        *named("invert all any sum max prod argmax", flags),
        *[pt.switch(flags, y > 0, x > 0.5), (y > 0) * f, y.astype("bool") & flags, ~small],
        *[(y[:0] > 0).all(), (m > 0).any(0), (m > 0).sum(1), pt.all([s > 0, k > 3])],
    ],
    "loops in gradients": lambda: [
        pytensor.grad(out.sum(), s) for out in (pt.gammainc(s, 9 * x), pt.betainc(s, 2, x))
    ],
    "reductions": lambda: [
        *(z for axis in (None, 0, (0, 2)) for z in named("sum prod max min argmax var", t, axis)),
        *with_gradients([t.prod(1), t.max(2), t.cumsum(1), t.cumprod(0), pt.logsumexp(t, 1)], t),
        *with_gradients([pt.special.softmax(m, axis=0), pt.special.log_softmax(m, axis=1)], m),
        *[pt.sort(m, 0), pt.argsort(m), pt.searchsorted(pt.sort(x), y)],
    ],
    "shapes": lambda: [
        *with_gradients([m.reshape((k, -1)), pt.concatenate([m, fixed]), pt.tile(m, (2, 1))], m),
        *with_gradients(
            [pt.stack([x, y], 1), pt.repeat(m, 2, 1), fixed + m, m.T.ravel()], m, fixed
        ),
        *[m.shape, fixed.shape, pt.arange(k, 7), pt.eye(k, 3, 1), pt.zeros((k, 2), "int8")],
        *[
            pt.diag(x),
            pt.diagonal(t, 1, 1, 2),
            pt.tril(a),
            pt.fill_diagonal(a, s),
            *flags.nonzero(),
        ],
        *[m[:1].squeeze(0), pt.specify_shape(m, (None, 4)), pt.broadcast_to(x, (k, 4))],
        *[
            *pt.split(x, [1, 3], n_splits=2),
            pt.repeat(x, abs(i), 0),
            pt.roll(x, k),
            x[:1].reshape(()),
        ],
    ],
    "indexing": lambda: (
        with_gradients(
            [
                *[x[k], x[k:], m[::-1, 1:k], x[i], t[:, i, i], t[0, i, :k], t[None, k - 1, :, i]],
                *[x[flags], m[m > 0], x[i].inc(y), x[k:].set(s), m[:, i].inc(1), m[m > 0].set(0)],
            ],
            *[x, m, t],
        )
        + [pt.inc_subtensor(x[i], y, ignore_duplicates=True), small[:2].set(k)]
    ),
    "products": lambda: with_gradients(
        [m @ x, x @ y, m @ a, t @ a, t @ t, pt.outer(x, y), pt.einsum("bij,j->bi", t, x)], x, t
    ),
    "sums of outer products": lambda: [
        (m[:, :, None] * m[:, None, :2] * -s).sum(0),
        (-(m[:, None] * a[None] * x[None, :, None])).sum(2),
        (m[:, :, None] * m[:, None] * a[None]).sum(0),
        (m[:, :, None] * m[:, None] * t[[0, 1, 0]]).sum(0),
    ],
    "tall constants": lambda: with_gradients(rng.normal(size=(40, 4)) @ x, x),
    "linear algebra": lambda: (
        with_gradients(
            [
                *[L.cholesky(a), L.cholesky(a, lower=False), L.inv(a), L.det(a), L.slogdet(a)[1]],
                *[L.solve(a, x), L.solve(a, m.T, assume_a="pos"), L.solve(a, x, assume_a="sym")],
                *[
                    L.solve_triangular(a, x, lower=True),
                    L.solve_triangular(a, x, unit_diagonal=True),
                ],
                *[L.block_diag(a, m), L.kron(a, m)],
            ],
            *[x, a],
        )
        + [L.cho_solve((a, True), x), L.cho_solve((a, False), a)]
    ),
    "stacks of matrices": lambda: with_gradients(
        [
            *[L.cholesky(t @ t.mT), L.det(t), L.solve(t, x, b_ndim=1), L.solve(a, t)],
            L.solve_triangular(t[:, None], m[None], b_ndim=1),
            L.solve_triangular(a, m, lower=True, b_ndim=1),
        ],
        t,
    ),
    "no solution": lambda: [
        L.cholesky(-a),
        L.solve(pt.tril(a, -1), a),
        L.solve_triangular(pt.tril(a, -1), x),
    ],
    "inner graphs": lambda: [
        *with_gradients(OpFromGraph([x, s], [pt.exp(x) * s, x.sum()])(y, s), y, s),
        *with_gradients(pytensor.ifelse(s > 0, [x * 2, y], [y, x]), x),
    ],
    "scan": lambda: with_gradients(
        scan(lambda row, h, w: [pt.tanh(h * w + row), row.sum()], [m], [x, None], [s]), m, x, s
    ),
    "scan with taps": lambda: with_gradients(
        scan(
            lambda u, v, far, near: pt.sin(far * u) + near * v,
            [dict(input=y, taps=[-1, 0])],
            [dict(initial=x[:3], taps=[-3, -1])],
        ),
        *[x, y],
    ),
    "scan to second order": lambda: with_gradients(
        pytensor.grad(scan(lambda u, h: pt.sin(h * u), [y], [s])[-1], y), y, s
    ),
    "scan that stops": lambda: with_gradients(
        scan(lambda h, w: (h * w, until(h > 5)), outputs_info=[s], non_sequences=[s], n_steps=50), s
    ),
    "scan cut short": lambda: with_gradients(
        scan(lambda u, h: pt.sin(h + u), [y], [s], truncate_gradient=2, go_backwards=True), y, s
    ),
    "scan of special functions": lambda: [
        scan(lambda u, h: pt.gammainc(h + 1, u), [x], [s])[-1],
        scan(lambda row: scan(lambda u, h: u + h, [row], [row[0]]), [m]),
    ],
}
IN_C = "special", "truths", "far out", "scan with taps", "scan of special functions"


@pytest.fixture(autouse=True)
def quick_reference():
    """PyTensor compiles the graphs inside its ops with its default mode."""
    with pytensor.config.change_flags(mode=REFERENCE, cxx="", on_opt_error="raise"):
        yield


@pytest.fixture
def in_python():
    with theano.change_flags(cxx=""):
        yield


@pytest.mark.parametrize("name", CASES)
def test_rows(name, in_python):
    agree(CASES[name]())


@pytest.mark.parametrize("name", IN_C)
def test_rows_in_both_tiers(name):
    with theano.change_flags(second_tier="eager"):
        agree(CASES[name](), [mode])


def test_loops_hold_no_bools_and_share_one_exponential():
    cost = pt.switch((y > 0) & (x < 1), pt.sigmoid(y), pt.softplus(-y)).sum()
    nodes = pytensor.function([x, y], cost, mode).vm.maker.fgraph.apply_nodes
    (steps,) = [node.op.program(node).steps for node in nodes]
    assert "bool" not in [step.dtype for step in steps]
    assert [str(getattr(step, "op", "")) for step in steps].count("exp") == 1


def test_sparse_rows(in_python):
    c, r = ps.csc_matrix(dtype="float64"), ps.csr_matrix(dtype="float64")
    dense = VALUES[m] * (VALUES[m] > 0)
    values = {**VALUES, c: scipy.sparse.csc_matrix(dense), r: scipy.sparse.csr_matrix(dense)}
    outputs = [c.T, c + c, c + m, c * m, c * c, ps.sp_sum(r, 0), ps.dense_from_sparse(r)]
    outputs += [ps.dot(c, x), *with_gradients(ps.structured_dot(r, a), a)]
    agree([*outputs, ps.csr_from_dense(m), ps.cast(c, "float32")], values=values)


class Doubled(Op):
    __props__ = ()
    destroy_map = {0: [0]}

    def make_node(self, x):
        return Apply(self, [x], [x.type()])

    def perform(self, node, inputs, outputs):
        inputs[0] *= 2
        outputs[0][0] = inputs[0]


class OddCumsum(type(x.cumsum().owner.op)):
    def perform(self, node, inputs, outputs):
        outputs[0][0] = -inputs[0]


class Cube(pytensor.scalar.UnaryScalarOp):
    def output_types(self, types):
        return types

    def impl(self, x):
        return x**3


def test_an_op_without_a_row_runs_its_own_code_and_is_named(in_python):
    cube = pt.elemwise.Elemwise(Cube())
    outputs = [OddCumsum(0)(x), cube(x), scan(lambda row: pt.unique(row).sum(), [m])]
    found = fallbacks(agree([*outputs, L.eig(t)[0].real.sum()], falls_back=True))
    for name in "Cum", "Cube", "Unique", "Eig":
        assert name in str(found)
    with pytest.raises(TypeError, match="not compiled with"):
        fallbacks(pytensor.function([x], x + 1, REFERENCE))


def test_an_op_that_overwrites_its_input_spoils_nothing(in_python):
    both = [Doubled()(x + 1), Doubled()(x + 1) + x]
    results = pytensor.function([x], both, UNREWRITTEN, accept_inplace=True)(np.ones(2))
    np.testing.assert_array_equal(results, [[4, 4], [5, 5]])


class Refusal(ArithmeticError):
    pass


@pytest.mark.parametrize("error", [Refusal, AssertionError])
def test_a_check_keeps_its_exception_and_names_the_line(error):
    checked = CheckAndRaise(error, "too large")(pt.exp(x), s < 2, s > 0)
    with theano.change_flags(second_tier="eager"):
        function = pytensor.function([x, s], (checked * s)[1:].sum(), mode)
    assert [function([0, 0], 1.5) for _ in range(4)] == [1.5] * 4
    with pytest.raises(error, match="too large") as caught:
        function([0, 0], 3)
    assert type(caught.value) is error and "test_pytensor.py" in str(caught.value)


def test_a_branch_that_is_not_taken_does_not_run(in_python):
    assert pytensor.function([x, k], pytensor.ifelse(k < 2, x[k], -x[0]), mode)([1, 2], 7) == -1


def test_a_wrong_shape_is_refused_also_if_inputs_are_trusted(in_python):
    function = pytensor.function([fixed], fixed.sum() / fixed.shape[1], mode, trust_input=True)
    assert function(np.ones((1, 4))) == 1
    with pytest.raises(AssertionError, match="shape"):
        function(np.ones((1, 5)))


def test_a_function_can_be_profiled_and_copied(in_python):
    profile = pytensor.compile.ProfileStats(atexit_print=False)
    function = pytensor.function([s], s + 1, mode, profile=profile)
    assert function(1) == 2 and profile.fct_callcount == 1
    assert function.copy(share_memory=True)(2) == 3


def test_numbers_stay_numbers(in_python):
    number = pytensor.scalar.float32()
    result = pytensor.function([number], pytensor.scalar.exp(number), mode)(np.float32(0))
    assert type(result) is np.float32 and result == 1


def test_shared_variables_stay_pytensors_and_results_are_never_aliased(in_python):
    state, given = pytensor.shared(np.zeros(2)), np.ones(2)
    step = pytensor.function([x], [state, x, x], mode, updates={state: state + x})
    first, second = step(given), step(given)
    arrays = [*first, *second, given, state.get_value(borrow=True)]
    assert sum(np.shares_memory(p, q) for p in arrays for q in arrays) == len(arrays)
    assert (first[0].tolist(), state.get_value().tolist()) == ([0, 0], [2, 2])
    state.set_value(np.full(2, 7.0))
    assert step(given)[0].tolist() == [7, 7]
    for twin in pickle.loads(pickle.dumps(step)), copy.deepcopy(step):
        assert [twin(given)[0][0] for _ in range(2)] == [8, 9]
    step.free()
    other = pytensor.shared(np.zeros(2))
    assert step.copy(swap={state: other})(given)[0].tolist() == [0, 0]
    assert (state.get_value()[0], other.get_value()[0]) == (8, 1)


@pytest.mark.parametrize("is_updated", [True, False])
def test_draws_are_pytensors_own(is_updated, in_python):
    def draws(each):
        state = pytensor.shared(np.random.default_rng(1))

        def step(last, state):
            after, draw = pt.random.normal(last, rng=state).owner.outputs
            return draw, after

        after, start = pt.random.gamma(2.0, scale=1.0, rng=state).owner.outputs
        walk, after = scan(step, outputs_info=[start, after], n_steps=3)
        function = pytensor.function([], walk, each, updates={state: after} if is_updated else {})
        return [function(), function()]

    results = draws(mode)
    np.testing.assert_array_equal(results, draws(REFERENCE))
    assert np.array_equal(*results) != is_updated


def test_it_can_be_named_or_be_the_default_mode(in_python):
    assert isinstance(pytensor.function([x], x + 1, "THEANO").vm, theano.compile.Function)
    with pytensor.config.change_flags(mode=mode):
        assert isinstance(pytensor.function([x], x + 1).vm, theano.compile.Function)
        assert (s + 1).eval({s: 1}) == 2
        assert scan(lambda h: 2 * h, outputs_info=[s], n_steps=3).eval({s: 1})[-1] == 8
