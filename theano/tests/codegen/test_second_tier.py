"""The second tier gives the general path's bits, and steps aside for whatever it cannot do."""

import gc
import multiprocessing
import time

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.codegen import heat
from theano.gof import cmodule
from theano.tensor.loops.op import can_generate
from theano.tests.random_graphs import tiers
from theano.tests.support import (
    ctrl_c_after,
    declare,
    needs_fork,
    routines_of,
    same_bits,
    sample,
    strided,
)

pytestmark = pytest.mark.skipif(not can_generate(), reason="needs a compiler")


def compiled(tier, inputs, outputs, **options):
    with theano.change_flags(second_tier=tier):
        return theano.function(inputs, outputs, mode="FAST_RUN", **options)


class Pair:
    """A function in both tiers, which agree on every call."""

    def __init__(self, build, *arrays):
        inputs = [declare(array) for array in arrays]
        outputs = build(*inputs)
        self.general, self.second = (compiled(t, inputs, outputs) for t in ("off", "eager"))
        for _ in range(4):
            self(*arrays)

    def __call__(self, *arrays):
        results = self.second(*arrays)
        for got, want in zip(results, self.general(*arrays), strict=True):
            assert same_bits(got, want), (got, want)
            assert got.flags.c_contiguous == want.flags.c_contiguous
        return results

    def is_one_routine(self):
        (first, *rest) = self.second.fn.bound.shortcuts
        return len(first) == 1 and not any(rest) and routines_of(self.general) == (0, 0)


def rough(*shape, dtype="float64"):
    """Numbers of many sizes, whose sum depends on its order."""
    return (sample(*shape) * np.exp(12 * sample(*shape)[::-1])).astype(dtype)


def folds(x, v):
    y = x * v
    shifted = T.nnet.softmax(x.reshape((-1, x.shape[-1])))
    return [
        y.sum(),
        y.sum(0),
        y.sum(-1),
        x.T.sum(),
        (x * x).mean(),
        x.max(-1),
        x.argmin(0),
        shifted,
    ]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((3, 2), "float32"), ((5, 17), "float64"), ((40, 1), "float64"), ((2, 3, 100), "float64")],
)
def test_folds(shape, dtype):
    x, v = rough(*shape, dtype=dtype), rough(shape[-1], dtype=dtype)
    pair = Pair(folds, x, v)
    assert pair.is_one_routine()
    for _ in range(4):
        pair(strided(x), v)
    x[0], x[1] = np.nan, -0.0
    pair(x, v)


@pytest.mark.parametrize(("n", "is_inline"), [(100, True), (5000, False)])
def test_a_long_search_keeps_its_kernel(n, is_inline):
    pair = Pair(
        lambda x, v: [T.cumsum(T.concatenate([x.argmax(1) * v, v]))], sample(3, n), sample(3)
    )
    assert pair.is_one_routine() == is_inline


@pytest.mark.parametrize(
    ("m", "k", "n"), [(2, 3, 2), (4, 4, 4), (7, 9, 6), (1, 40, 3), (20, 30, 24)]
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_products(m, k, n, dtype):
    def build(a, b, z):
        return [
            z * 0.5 - 3 * a.dot(b),
            a.dot(b[:, 0]),
            a[0].dot(b),
            a.T.dot(z),
            T.outer(z[0], a[0]),
        ]

    arrays = [rough(*shape, dtype=dtype) for shape in ((m, k), (k, n), (m, n))]
    assert Pair(build, *arrays).is_one_routine()


@pytest.mark.parametrize("shape", [(3, 4), (2, 30), (19, 2, 3)])
def test_running_totals_diagonals_and_constant_indices(shape):
    def build(x):
        rows = np.arange(30) % shape[0]
        totals = [x.cumsum(0), x.cumprod(-1), (x + 1).cumsum(1), x[rows], x[rows - shape[0]]]
        diagonals = [x.diagonal(1), x.diagonal(-1, 1, 0).sum(), x.diagonal()]
        return [*totals, *(2 * each for each in diagonals), T.inc_subtensor(x[rows], 1)]

    assert Pair(build, sample(*shape)).is_one_routine()


def indexing(x, rows, k):
    grown = T.inc_subtensor(x[rows], x[k] * 2)
    return [
        x[rows, k],
        grown,
        x[k : k + 2].sum(0),
        T.concatenate([x[::-1], T.zeros_like(x)], 1) + 1,
    ]


def test_indices_may_change_and_a_bad_one_raises_as_usual():
    x, rows = rough(5, 4), np.array([0, -1, 0])
    pair = Pair(indexing, x, rows, np.array(1))
    assert pair.is_one_routine()
    for k in (0, 2, 3, -1):
        pair(x, rows + k % 3, np.array(k))
    with pytest.raises(IndexError, match="(?s)out of bounds.*test_second_tier.py"):
        pair.second(x, rows + 5, np.array(1))
    pair(x, rows, np.array(1))


def test_a_call_that_fails_in_a_routine_changes_nothing():
    total, k = theano.shared(np.ones(3)), T.lscalar()
    new = T.concatenate([total[1:], total[:1]]) + T.arange(3) // k
    f = compiled("eager", [k], new.sum(), updates={total: new})
    for _ in range(4):
        f(1)
    assert routines_of(f) == (1, 0)
    before = total.get_value()
    with pytest.raises(ZeroDivisionError):
        f(0)
    assert same_bits(total.get_value(), before)


def filtered(xs, a, start):
    def step(x, state, older):
        return T.tanh(a.dot(state) + x * older[::-1]), state

    (states, _), _ = theano.scan(step, xs, [start, start])
    cost = (states**2).sum()
    return [states[-1], cost, *T.grad(cost, [a, start])]


@pytest.mark.parametrize("n", [2, 5, 40])
def test_a_loop_and_its_gradient_are_written_whole_for_any_number_of_steps(n):
    a, start = sample(n, n) / n, sample(n)
    pair = Pair(filtered, sample(9, n), a, start)
    assert routines_of(pair.second)[1] == 2
    for steps in (1, 2, 300):
        pair(sample(steps, n), a, start)
    assert routines_of(pair.second)[1] == 2


@pytest.mark.parametrize("last", [slice(None), slice(-1, None), slice(-3, None)], ids=str)
@pytest.mark.parametrize("stops", [False, True])
def test_loops_keep_the_rows_that_are_wanted(last, stops):
    def build(x, limit):
        def step(v):
            return (v + 1, theano.scan_module.until(v[0] > limit)) if stops else v + limit

        return [theano.scan(step, outputs_info=x, n_steps=500)[0][last]]

    pair = Pair(build, np.zeros(2), np.array(20.0))
    assert routines_of(pair.second)[1] == 1
    for limit in (-1.0, 63.0, 200.0, 1e9):
        pair(np.zeros(2), np.array(limit))


def test_an_error_in_a_late_step_names_that_step():
    def build(ks):
        return [theano.scan(lambda k, s: s + 100 // k, ks, T.constant(0, dtype="int64"))[0]]

    pair = Pair(build, np.arange(1, 50))
    assert routines_of(pair.second)[1] == 1
    with pytest.raises(ZeroDivisionError, match="step 30 of a loop"):
        pair.second(np.arange(-30, 30))


def test_a_signal_stops_a_routine():
    n, total = T.lscalar(), theano.shared(0.0)
    last = theano.scan(lambda s: T.sin(s) + 1, outputs_info=total, n_steps=n)[0][-1]
    f = compiled("eager", [n], [], updates={total: last})
    f(10)
    before = total.get_value()
    assert routines_of(f)[1] == 1
    with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.05):
        f(10**12)
    assert total.get_value() == before


def small_function(tier, scale=1.0):
    x = T.dvector()
    return compiled(tier, [x], T.concatenate([x[1:] * scale, x[:1]]).sum() * x[0])


def test_variants_are_bounded():
    f = small_function("eager")
    for n in range(2, 12):
        for _ in range(4):
            assert f(np.ones(n)) == n
    assert routines_of(f) == (heat.MOST_VARIANTS, 0)


def until(condition, action):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        action()


@pytest.fixture
def builds(monkeypatch):
    """The process and the folder of each compiler that runs in the background."""
    found, start = [], cmodule._start

    def noting(job, folder, number, is_apart=False):
        process, source = start(job, folder, number, is_apart)
        found.extend([(process, folder)] * is_apart)
        return process, source

    monkeypatch.setattr(cmodule, "_start", noting)
    return found


def never_compiled():
    return small_function("hot", scale=np.random.default_rng().random())


def test_a_few_calls_start_nothing_and_many_never_wait(builds):
    f, x = never_compiled(), np.ones(3)
    want = f(x)
    for _ in range(500):
        f(x)
    assert not builds and not f.fn.bound.tier.samples
    until(lambda: builds, lambda: f(x))
    assert routines_of(f) == (0, 0)  # a call has returned while the compiler is at work
    until(lambda: routines_of(f)[0], lambda: f(x))
    assert f(x) == want and not builds[0][1].exists()


def test_a_function_that_is_dropped_takes_its_compiler_along(builds):
    functions = [never_compiled()]
    until(lambda: builds, lambda: functions[0](np.ones(3)))
    functions.clear()
    gc.collect()
    ((process, folder),) = builds
    assert process.returncode is not None and not folder.exists()


@needs_fork
def test_a_forked_child_compiles_for_itself(builds):
    f, x = never_compiled(), np.ones(3)
    until(lambda: builds, lambda: f(x))
    child = multiprocessing.get_context("fork").Process(
        target=until, args=(lambda: routines_of(f)[0], lambda: f(x))
    )
    child.start()
    child.join()
    until(lambda: routines_of(f)[0], lambda: f(x))
    assert child.exitcode == 0


def test_a_subclass_that_computes_otherwise_is_not_written_as_its_base():
    class Negated(T.Join):
        def perform(self, node, inputs, output_storage):
            output_storage[0][0] = -np.concatenate(inputs[1:])

    node = Negated()(0, T.dvector(), T.dvector()).owner
    assert node.op.inline(node, None) is None and node.op.device_call(node) is None


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs(seed):
    tiers.check_seed(seed)


def test_a_reshaped_view_keeps_its_layout_for_a_product():
    pair = Pair(lambda v, x: [T.dot(v, x * 3)], sample(19), sample(4, 4, 19, 1))
    assert routines_of(pair.second)[0]


def test_a_corner_of_a_value_that_lies_in_wide_vectors():
    def build(x, k):
        y = T.log(T.exp(k) + T.exp(x))
        return [(k + y)[:-1, :-1], x - y * 2]

    assert Pair(build, sample(3, 4), np.int8(1)).is_one_routine()
