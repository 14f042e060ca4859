"""MRG31k3p against its published recurrence, and the distributions built on it."""

import numpy as np
import pytest
import scipy.stats

import theano
import theano.tensor as T
from theano.sandbox import rng_mrg
from theano.sandbox.multinomial import ChoiceFromUniform, MultinomialFromUniform
from theano.sandbox.rng_mrg import M1, M2, MRG_RandomStreams, mrg_uniform
from theano.tests.support import (
    FAST,
    PYTHON,
    assert_close,
    check,
    check_gradient,
    python_nodes,
    sample,
    strided,
)

each_mode = pytest.mark.parametrize("mode", [PYTHON, FAST])
ROWS = np.random.default_rng(0).dirichlet(np.ones(4), 5)


def recurrence(states, count):
    """Return the next states and `count` samples, in Python's exact integers."""
    states, samples = states.tolist(), []
    for k in range(count):
        a, b, c, d, e, f = states[k % len(states)]
        x, y = (2**22 * b + (2**7 + 1) * c) % M1, (2**15 * d + (2**15 + 1) * f) % M2
        states[k % len(states)] = [x, a, b, y, d, e]
        samples.append(((x - y) % M1 or M1) / 2**31)
    return states, samples


@each_mode
@pytest.mark.parametrize("inplace", [False, True])
def test_uniform_follows_the_recurrence(mode, inplace):
    state, n = T.imatrix(), T.lscalar()
    outputs = mrg_uniform(T.dvector, inplace)(state, [n])
    function = theano.function(
        [theano.In(state, mutable=inplace), n], outputs, mode, accept_inplace=True
    )
    extremes = np.array(list(np.ndindex((3,) * 6))) - 1
    extremes = (extremes % ([M1] * 3 + [M2] * 3)).astype("int32")
    ordinary = MRG_RandomStreams(7).get_substream_rstates(300)
    for states in (ordinary[:1], ordinary[:7], strided(ordinary), extremes):
        for count in (0, 1, 299, 300, 1500):
            want = list(recurrence(states, count))
            assert [a.tolist() for a in function(states, count)] == want
    for bad in (ordinary[:0], ordinary[:, :5]):
        with pytest.raises(ValueError, match="6 numbers"):
            function(bad, 1)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_large_draw_is_the_same_in_c_and_excludes_the_bounds(dtype):
    state = MRG_RandomStreams(7).get_substream_rstates(5000)
    state[0] = [1, 0, 0, 0, 1, 0]  # gives the largest sample
    outputs = mrg_uniform.new(state, None, dtype, (301, 997))
    python, c = (theano.function([], outputs, mode)() for mode in (PYTHON, FAST))
    assert all(map(np.array_equal, python, c))
    assert 0 < c[1].min() and 0.99 < c[1][0, 0] and c[1].max() < 1


def test_jumps():
    start = np.arange(1, 7, dtype="int32")
    powers = []
    for step, modulus in (([0, 2**22, 129], M1), ([2**15, 0, 2**15 + 1], M2)):
        matrix = np.array([step, [1, 0, 0], [0, 1, 0]], object)
        for _ in range(72):
            matrix = matrix.dot(matrix) % modulus
        powers.append(matrix.astype("int64"))
    assert_close(powers, [rng_mrg.A1p72, rng_mrg.A2p72])
    rng = MRG_RandomStreams(start)
    states = rng.get_substream_rstates(11)
    for before, after in zip(states, states[1:]):
        assert_close(after, rng_mrg.multMatVect(before, powers[0], M1, powers[1], M2))
    far = rng_mrg.DotModulo()(rng_mrg.A1p134, start[:3], M1, rng_mrg.A2p134, start[3:], M2)
    assert_close(far.eval(), rng.rstate)


@pytest.mark.parametrize("seed", [[0, 0, 0, 1, 1, 1], [M1] + [1] * 5, [1, 2], 1.5, "1"])
def test_bad_seed(seed):
    with pytest.raises((ValueError, TypeError), match="seed"):
        MRG_RandomStreams(seed)


@pytest.mark.parametrize("compat, counts", [("0.7", [16, 4, 15360]), ("1.0", [16, 15360, 15360])])
def test_number_of_streams(compat, counts):
    with theano.change_flags(compat=compat):
        rng = MRG_RandomStreams()
        draws = [rng.uniform((10, 10)), rng.normal((23,)), rng.uniform((T.lscalar(),))]
    assert [len(draw.rng.get_value()) for draw in draws] == counts


TRUNCATED = scipy.stats.truncnorm(-2, 2)
CONTINUOUS = {
    "uniform": (lambda r, n: r.uniform(n, -1, 3), scipy.stats.uniform(-1, 4)),
    "normal": (lambda r, n: r.normal(n, 5, 2, dtype="float32"), scipy.stats.norm(5, 2)),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_distribution(name):
    draw, distribution = CONTINUOUS[name]
    values = draw(MRG_RandomStreams(9), (45, 101)).eval()
    assert values.shape == (45, 101)
    assert scipy.stats.kstest(values.ravel(), distribution.cdf).pvalue > 0.01


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_truncated_normal_has_one_distribution_at_every_position(dtype):
    values = MRG_RandomStreams(9).normal((100_000,), dtype=dtype, truncate=True).eval()
    assert values.dtype == dtype
    for part in (values, values[-2000:]):
        assert scipy.stats.kstest(part, TRUNCATED.cdf).pvalue > 0.01


@pytest.mark.parametrize("seed", [9, [9] * 6])
def test_truncated_normal(seed):
    values = MRG_RandomStreams(seed).truncated_normal((5001,), 1, 3).eval()
    assert abs(values - 1).max() <= 6 / TRUNCATED.std()
    assert_close([values.mean(), values.std()], [1, 3], 0.06)


@pytest.mark.parametrize("size", [(), (50,), (1, 50)])
@pytest.mark.parametrize(
    "method, keyword",
    [("normal", "avg"), ("truncated_normal", "std"), ("uniform", "high"), ("binomial", "p")],
)
def test_a_larger_parameter_enlarges_the_draw(method, keyword, size):
    x = T.dmatrix()
    draw = getattr(MRG_RandomStreams(1), method)(size, **{keyword: x})
    first, second = draw.eval({x: np.full((2, 50), 0.5)})
    assert not np.array_equal(first, second) and first.std() > 0


def test_choice_needs_a_probability_for_each_item():
    for a in (3, [7, 8, 9]):
        with pytest.raises(ValueError, match="each item"):
            MRG_RandomStreams(1).choice(2, a, p=[0.5, 0.5]).eval()


def test_draws_stay_in_float32_and_constant_parameters_cost_no_check():
    with theano.change_flags(floatX="float32"):
        rng, x = MRG_RandomStreams(1), T.vector()
        draws = [rng.binomial(x.shape, p=x, dtype="float32"), rng.uniform(x.shape, x, 2)]
        draws += [rng.normal(x.shape, x, x), rng.truncated_normal(x.shape), rng.choice(2, x)]
        nodes = theano.function([x], draws, FAST).maker.fgraph.apply_nodes
        mask = theano.function([x], rng.binomial(x.shape, p=1 - T.constant(0.2)), FAST)
    assert "float64" not in {out.dtype for node in nodes for out in node.outputs}
    assert not any(isinstance(n.op, T.opt.Assert) for n in mask.maker.fgraph.apply_nodes)


def test_binomial_of_several_trials():
    counts = MRG_RandomStreams(9).binomial((4000, 3), np.array([0, 2, 10]), 0.3).eval()
    assert_close([counts.mean(0), counts.var(0)], [[0, 0.6, 3], [0, 0.42, 2.1]], 0.05)


def test_parameters_have_gradients():
    def draws(a, b):
        state = MRG_RandomStreams(1)
        results = [state.uniform((3,), a, b), state.normal(None, a, b)]
        for variable, _ in state.updates():
            del variable.default_update
        return results

    check_gradient(draws, sample(3), sample(3) + 5)
    p = T.dmatrix()
    assert (
        not T.grad(MRG_RandomStreams().multinomial(pvals=p, dtype="float64").sum(), p)
        .eval({p: ROWS})
        .any()
    )


def test_draws_inside_scan_advance():
    rng = MRG_RandomStreams(4)
    rows, updates = theano.scan(lambda: rng.uniform((3,)), n_steps=4)
    looped, single = theano.function([], rows, updates=updates), MRG_RandomStreams(4).uniform((3,))
    assert_close([*looped(), *looped()], [single.eval() for _ in range(8)])


def test_dropout_step_runs_in_c():
    rng, x, w = MRG_RandomStreams(), T.fmatrix(), theano.shared(sample(4, 3, dtype="float32"))
    hidden = T.dot(x + rng.normal(x.shape, dtype="float32"), w)
    cost = (hidden * rng.binomial(hidden.shape, p=0.5, dtype="float32")).sum()
    step = theano.function([x], cost, FAST, [(w, w - T.grad(cost, w))])
    assert not python_nodes(step)
    assert step(ROWS.astype("float32")) != step(ROWS.astype("float32"))


def outcomes(p, uniforms, replace):
    rows = []
    for row, draws in zip(p, uniforms.reshape(-1, len(p)).T):
        rows.append([])
        for u in draws:
            rows[-1].append(np.searchsorted(row.cumsum() / row.sum(), u, "right"))
            row[rows[-1][-1]] *= replace
    return np.array(rows)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("odtype", ["auto", "int32"])
def test_ops_from_uniform(dtype, odtype):
    arrays = ROWS.astype(dtype), sample(15, low=0, high=1)
    for op, reference in (
        (MultinomialFromUniform(odtype), lambda p, u: np.eye(4)[outcomes(p, u, True)].sum(1)),
        (ChoiceFromUniform(odtype), lambda p, u: outcomes(p, u, False)),
        (ChoiceFromUniform(odtype, True), lambda p, u: outcomes(p, u, True)),
    ):
        check(lambda p, u, op=op: op(p, u, 3), reference, *arrays)


@each_mode
def test_rows_that_are_not_quite_distributions(mode):
    p, u, n = T.dmatrix(), T.dvector(), T.lscalar()
    count, choose = (
        theano.function([p, u, n], op("int64")(p, u, n), mode)
        for op in (MultinomialFromUniform, ChoiceFromUniform)
    )
    weights = [[0.5, 0.499, 0], [0, 0.1, 0.3], [5, 15, 0], [1, 1, 0]]
    assert count(weights, [0.9999, 0.24, 0.26, 1], 1).tolist() == [[0, 1, 0]] * 4
    assert count(np.zeros((0, 0)), [], 1).shape == (0, 0)
    for row in ([-1, 2], [1, np.nan], [np.inf, 1], [1e308, 1e308], [0, 0], []):
        for function in (count, choose):
            with pytest.raises(ValueError, match="row 0 of the probabilities|1 of 0"):
                function([row], [0.5], 1)
    for draws, given, message in ((2, 2, "too few"), (3, 3, "replacement"), (1, 2, "samples")):
        with pytest.raises(ValueError, match=message):
            choose([[1, 0]], [0.5] * given, draws)


def test_choice_and_multinomial_of_any_rank():
    rng = MRG_RandomStreams(3)
    assert (
        rng.multinomial(n=6, pvals=np.stack([ROWS, ROWS])).eval().sum(-1) == np.full((2, 5), 6)
    ).all()
    assert (np.sort(rng.multinomial_wo_replacement(n=4, pvals=ROWS).eval()) == range(4)).all()
    assert sorted(rng.choice(3, [7, 8, 9], replace=False).eval()) == [7, 8, 9]
    assert_close(np.bincount(rng.choice(4000, p=ROWS[0]).eval()) / 4000, ROWS[0], 0.03)
    with pytest.raises(ValueError, match="size"):
        rng.multinomial((2,), pvals=ROWS)
