"""RandomStreams against NumPy, and what both families of streams promise."""

import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor import raw_random
from theano.tensor.rewrites.shapes import ShapeFeature
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tests.support import FAST, PYTHON, assert_close, sample

both = pytest.mark.parametrize("streams", [RandomStreams, MRG_RandomStreams])
LOW, ROWS = np.arange(3), np.array([[0.2, 0.8], [0.9, 0.1]])
DRAWS = {
    "uniform": (lambda s: s.uniform((2, 3), -1, 4), lambda g: g.uniform(-1, 4, (2, 3))),
    "scalar": (lambda s: s.normal(), lambda g: g.normal()),
    "empty": (lambda s: s.normal((0, 2)), lambda g: g.normal(size=(0, 2))),
    "broadcast": (
        lambda s: s.normal(avg=LOW[:, None], std=LOW),
        lambda g: g.normal(LOW[:, None], LOW),
    ),
    "partly_given": (lambda s: s.normal((2, -1), LOW), lambda g: g.normal(LOW, size=(2, 3))),
    "binomial": (lambda s: s.binomial(n=9, p=ROWS), lambda g: g.binomial(9, ROWS)),
    "poisson": (lambda s: s.poisson(4, 3), lambda g: g.poisson(3, 4)),
    "integers": (
        lambda s: s.random_integers(low=LOW, high=127),
        lambda g: [g.randint(low, 128) for low in LOW],
    ),
    "choice": (lambda s: s.choice((4,), 5, False), lambda g: g.choice(5, 4, False)),
    "weighted": (
        lambda s: s.choice((9,), [4, 7], p=ROWS[0]),
        lambda g: g.choice([4, 7], 9, p=ROWS[0]),
    ),
    "permutation": (lambda s: s.permutation((2,), 5), lambda g: [g.permutation(5) for _ in "ab"]),
    "multinomial": (
        lambda s: s.multinomial(n=7, pvals=ROWS),
        lambda g: [g.multinomial(7, row) for row in ROWS],
    ),
    "shuffle": (
        lambda s: s.shuffle_row_elements(sample(2, 5)),
        lambda g: [g.permutation(row) for row in sample(2, 5)],
    ),
}


@pytest.mark.parametrize("mode", [PYTHON, FAST])
@pytest.mark.parametrize("name", DRAWS)
def test_follows_numpy(name, mode):
    draw, want = DRAWS[name]
    variable = draw(RandomStreams(42))
    generator = np.random.RandomState(np.random.RandomState(42).randint(2**30))
    function = pickle.loads(pickle.dumps(theano.function([], variable, mode=mode)))
    for _ in range(2):
        assert_close(got := function(), want(generator))
    assert got.dtype == variable.dtype
    assert tuple(n.eval() for n in ShapeFeature()[variable]) == got.shape


def test_multinomial_tolerates_rounding():
    pvals = np.array([0.1] * 10 + [0], "float32")
    assert RandomStreams(1).multinomial(n=5, pvals=pvals).eval().sum() == 5


def test_only_an_updated_state_is_overwritten():
    state, start = raw_random.random_state_type(), np.random.RandomState(5)
    function = theano.function([state], raw_random.uniform(state, (2,)), FAST)
    (advanced, first), (_, again) = function(start), function(start)
    assert_close(first, again)
    assert state.type.values_eq(start, np.random.RandomState(5))
    assert not state.type.values_eq(start, advanced)
    shared = theano.function([], RandomStreams(1).uniform((2,)), FAST)
    assert [node.op.inplace for node in shared.maker.fgraph.apply_nodes] == [True]


def test_parameters_of_a_numpy_draw_have_no_gradient():
    avg = T.dscalar()
    with pytest.raises(theano.gradient.NullTypeGradError):
        T.grad(RandomStreams(1).normal((2,), avg).sum(), avg)


@both
def test_seed_restarts_and_frozen_function_repeats(streams):
    rng = streams(3)
    draws = [rng.uniform((3,)), rng.normal((3,))]
    moving, frozen = (theano.function([], draws, no_default_updates=flag) for flag in (False, True))
    first = frozen()
    assert_close([frozen(), moving()], [first, first])
    assert (np.array(moving()) != first).all()
    rng.seed()
    assert_close(moving(), first)


@both
def test_pickled_streams_continue(streams):
    rng = streams(3)
    draw = rng.uniform((3,))
    draw.eval()
    twin, copied = pickle.loads(pickle.dumps((rng, draw)))
    assert copied.rng is twin.updates()[0][0]
    assert_close([copied.eval(), twin.normal((3,)).eval()], [draw.eval(), rng.normal((3,)).eval()])


@both
def test_noise_is_a_constant_of_the_gradient(streams):
    x = T.dvector()
    noise = streams(1).normal(x.shape)
    assert_close(*theano.function([x], [noise, T.grad((x * noise).sum(), x)])(sample(5)))


@both
def test_test_values_leave_the_state_alone(streams):
    with theano.change_flags(compute_test_value="raise"):
        draw = streams(1).normal((4,))
    assert_close(draw.tag.test_value, draw.eval())


@both
@pytest.mark.parametrize("mode", [PYTHON, FAST])
def test_bad_size(streams, mode):
    rng, size = streams(1), T.lvector()
    for bad, error in ((size, ValueError), ((-2,), ValueError), ((2.5,), TypeError)):
        with pytest.raises(error):
            rng.uniform(bad)
    with pytest.raises(TypeError):
        rng.uniform((2,), scale=3)
    function = theano.function([size], rng.uniform(size, ndim=2), mode)
    for bad in ([3], [3, -2], [2**40, 2**40]):
        with pytest.raises((ValueError, IndexError, MemoryError)):
            function(bad)


@both
def test_any_integer_is_a_seed_of_its_own(streams):
    seeds = [0, 1, 2, 3, -1, 12345, 24690, np.uint8(4), np.int64(-5), 2**31, 2**32 + 1, 2**70]
    draws = [streams(seed).uniform((4000,)) for seed in [*seeds, np.uint64(2**63), None, None]]
    samples = theano.function([], draws, PYTHON)()
    assert abs(np.corrcoef(samples) - np.eye(len(draws))).max() < 0.08
    assert_close(streams(4).uniform((4000,)).eval(), samples[7])


@both
def test_seed_decides_later_variables_too(streams):
    rng, fresh = streams(None), streams(5)
    before = rng.uniform((3,))
    rng.seed(5)
    assert_close(
        [before.eval(), rng.uniform((3,)).eval()], [fresh.uniform((3,)).eval() for _ in "ab"]
    )


@both
@pytest.mark.parametrize(
    "items", [np.float32([0.5, 1.5]), np.uint64([2**63, 1]), np.array([1j, 2])]
)
def test_choice_returns_items_of_its_population(streams, items):
    chosen = streams(1).choice(40, a=items).eval()
    assert chosen.dtype == items.dtype and set(chosen) == set(items)


BAD_PARAMETERS = {
    "p above 1": (lambda r, x: r.binomial((2,), p=x), [0.5, 1.5]),
    "negative p": (lambda r, x: r.binomial((2,), n=3, p=x), [0.5, -0.5]),
    "p of NaN": (lambda r, x: r.binomial((2,), p=x), [0.5, np.nan]),
    "negative n": (lambda r, x: r.binomial((2,), n=x), [3, -1]),
    "negative std": (lambda r, x: r.normal((2,), std=x), [1.0, -1.0]),
    "infinite bound": (lambda r, x: r.uniform((2,), high=x), [1.0, np.inf]),
    "bound of NaN": (lambda r, x: r.uniform((2,), low=x), [0.0, np.nan]),
    "negative weight": (lambda r, x: r.multinomial(pvals=x), [[1.5, -0.5]]),
    "last weight NaN": (lambda r, x: r.multinomial(pvals=x), [[0.5, np.nan]]),
    "no weight": (lambda r, x: r.multinomial(pvals=x), [[0.0, 0.0]]),
    "negative trials": (lambda r, x: r.multinomial(n=x, pvals=[[0.5, 0.5]]), -1),
    "negative choice": (lambda r, x: r.choice(2, a=2, p=x), [1.5, -0.5]),
    "empty population": (lambda r, x: r.choice(2, a=x), 0),
}


@both
@pytest.mark.parametrize("name", BAD_PARAMETERS)
def test_bad_parameters_are_refused(streams, name):
    draw, value = BAD_PARAMETERS[name]
    for parameter in (np.array(value), theano.shared(np.array(value))):
        with pytest.raises((ValueError, OverflowError)):
            draw(streams(1), parameter).eval()


@pytest.mark.parametrize("pvals", [[0.1, 0.1, 0.2], [0.2, 0.2, 0.9]])
def test_multinomial_does_not_give_the_last_outcome_what_is_left(pvals):
    with pytest.raises(ValueError, match="add up to 1"):
        RandomStreams(1).multinomial(n=5, pvals=pvals).eval()
    assert RandomStreams(1).multinomial(n=10**6, pvals=[0.33] * 3 + [0]).eval()[-1] == 0


def test_a_narrow_dtype_neither_wraps_nor_reaches_the_upper_bound():
    with pytest.raises(ValueError, match="does not fit the dtype int8"):
        RandomStreams(1).random_integers((9,), 200, 300, dtype="int8").eval()
    assert RandomStreams(1).uniform((10**5,), dtype="float16").eval().max() < 1
