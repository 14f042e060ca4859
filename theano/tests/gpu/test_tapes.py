"""Calls that are replayed from a tape do what the first ones do."""

import gc
import os
import signal
import weakref

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gpu import GpuArray, GpuArrayType
from theano.gpu.commands import Block
from theano.gpu.machine import DeviceVM
from theano.gpu.tape import placed
from theano.ifelse import ifelse
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tests.gpu.support import MODE, using
from theano.tests.support import PYTHON, assert_close, ctrl_c_anew, sample


@pytest.fixture
def played(monkeypatch):
    """A list with an item for each call that was followed in Python."""
    calls, play = [], DeviceVM._play
    monkeypatch.setattr(DeviceVM, "_play", lambda *given: calls.append(1) or play(*given))
    return calls


def agrees(device, build, calls):
    """Compare the results and the states of a function and its shared variables with the host's."""

    def outcomes(mode):
        inputs, outputs, updates = build()
        f = theano.function(inputs, outputs, updates=updates, mode=mode)
        return [[*f(*given), *(state.get_value() for state, _ in updates)] for given in calls]

    with using(device):
        got = outcomes(MODE)
    for ours, theirs in zip(got, outcomes(PYTHON)):
        for a, b in zip(ours, theirs):
            assert_close(a, b)


def test_batches_rates_and_counters_share_one_tape(device, played):
    def build():
        data, w, t = (theano.shared(x) for x in (sample(40, 4), sample(4, 4), 0.0))
        i, rate = T.lscalar(), T.dscalar()
        cost = (data[i * 5 : (i + 1) * 5, ::-1].dot(w) ** 2).sum() + data[i].sum()
        return [i, rate], [cost], [(w, w - rate / (t + 1) * T.grad(cost, w)), (t, t + 1)]

    agrees(device, build, [(i, 0.01 / (i + 1)) for i in range(8)])
    assert len(played) == 2


def test_shapes_and_conditions_take_turns(device, played):
    def build():
        x, c, w = T.dvector(), T.bscalar(), theano.shared(sample(3))
        total = ifelse(c, (x * 2).sum(), ifelse(x.sum() > 0, x.max(), x.min()))
        return [x, c], [total], [(w, w + total)]

    cases = [
        (sign * np.arange(n), np.int8(c)) for n in (4.0, 8.0) for c in (0, 1) for sign in (1, -1)
    ]
    agrees(device, build, cases * 5)
    assert len(played) <= 10


def test_a_tape_that_gives_up_draws_once(device):
    def build():
        x, noise = T.dvector(), RandomStreams(3).uniform((4,))
        return [x], [ifelse((x + noise).sum() > 2, x * noise, x - noise)], []

    agrees(device, build, [(np.zeros(4),)] * 12)


def test_a_loop_and_its_gradient_see_the_same_draws(device):
    def build():
        x, streams = T.dvector(), RandomStreams(3)
        hs, updates = theano.scan(lambda h: T.tanh(h * streams.uniform((4,))), None, x, n_steps=3)
        slope = T.grad(hs.sum(), x)
        (state, advanced), total = *updates.items(), hs.sum()
        state.default_update = advanced
        return [x], [hs, ifelse(total > 1.1, slope, -slope)], []

    agrees(device, build, [(np.ones(4),)] * 10)


def test_updates_are_simultaneous_and_in_place(device):
    def build():
        a, b, c, d = (theano.shared(sample(4, 4, seed=k)) for k in range(4))
        return [], [a + 0], [(a, b), (b, a.T), (c, c * d + a), (d, d - d.dot(c) / 9)]

    agrees(device, build, [()] * 5)
    with using(device):
        _, _, updates = build()
        f = theano.function([], updates=updates, mode=MODE)
        arrays = [state.get_value(True, True) for state, _ in updates]
        f(), f(), f()
        assert all(x is state.get_value(True, True) for x, (state, _) in zip(arrays, updates))


def test_a_state_may_grow(device):
    def build():
        s = theano.shared(sample(2))
        return [], [s.sum()], [(s, T.concatenate([s, s[:1] * 2]))]

    agrees(device, build, [()] * 4)


def test_states_that_share_memory(gpu):
    array = GpuArray(values := sample(4, 4))
    a, b = (theano.shared(x, borrow=True) for x in (array, array.T))
    theano.function([], updates=[(a, a + b)], mode=MODE)()
    assert_close([a.get_value(), b.get_value()], [values + values.T, values.T])


@pytest.mark.parametrize("calls", [0, 1, 5])
def test_a_bad_index_changes_nothing(gpu, calls):
    i, (a, b, t) = T.lvector(), map(theano.shared, [sample(3, 4), sample(4, 4), 0])
    updates = [(b, b - b.dot(b) / 8), (a, T.inc_subtensor(a[i], 1)), (t, t + 1)]
    f = theano.function([i], updates=updates, mode=MODE)
    for _ in range(calls):
        f([0, 1])
    before = [x.get_value() for x in (a, b, t)]
    with pytest.raises(IndexError, match="(?s)index -4 is out of bounds.*size 3.*test_tapes.py"):
        f([0, -4])
    assert all(map(np.array_equal, before, [x.get_value() for x in (a, b, t)]))
    f([2, 2])
    assert_close(a.get_value(), before[0] + [[0], [0], [2]])


def test_checks_on_the_device_and_on_the_host(gpu):
    x, n, w = T.dvector(), T.lscalar(), theano.shared(sample(4))
    checked = T.opt.Assert("too large")(x, x.sum() < 9)
    f = theano.function([x, n], updates=[(w, w + checked * (6 // n))], mode=MODE)
    for _ in range(3):
        f(np.zeros(4), 1)
    for given, error in [
        ((np.full(4, 3.0), 1), AssertionError),
        ((np.ones(4), 0), ZeroDivisionError),
    ]:
        with pytest.raises(error, match="test_tapes.py"):
            f(*given)
    assert_close(w.get_value(), sample(4))


def test_results_are_the_callers_own(gpu):
    x = GpuArrayType("float64", [False])()
    f = theano.function([x], [(x * 2).transfer("gpu"), x * 3, x.shape], mode=MODE)
    results = [f(GpuArray(np.full(8, k, "float64"))[k:][:4]) for k in (0, 0, 0, 1, 1, 1, 0)]
    results[2][2][0] = -1
    assert [np.asarray(r[0])[0] for r in results] == [0, 0, 0, 2, 2, 2, 0]
    assert [r[1][0] for r in results] == [0, 0, 0, 3, 3, 3, 0] and results[-1][2] == [4]


def test_new_values_are_seen_and_old_ones_let_go(gpu, played):
    w = theano.shared(sample(4))
    f = theano.function([], w.sum(), mode=MODE)
    for k in range(5):
        old = weakref.ref(w.get_value(True, True).buffer)
        w.set_value(np.full(4, k, "float64"))
        assert f() == 4 * k
        gc.collect()
        assert old() is None
    assert len(played) == 2


def test_loops_with_states_that_are_overwritten(device, played):
    def build():
        rows, e = T.lvector(), theano.shared(sample(5, 4))

        def step(i, h, table):
            return T.tanh(h + table[i]), T.inc_subtensor(table[i], h)

        (hs, tables), _ = theano.scan(step, rows, [e[0], e])
        cost = hs.sum() + (tables[-1] ** 2).sum()
        return [rows], [hs], [(e, e - T.grad(cost, e) / 99)]

    agrees(device, build, [(np.array([k, 1, 1, 3]),) for k in range(5)])
    assert len(played) == 2


def counting():
    gc.collect()  # the finalizers of other tests' garbage would swallow Ctrl-C
    states = [*map(theano.shared, [np.zeros(4), np.zeros((4, 4)), 0.0])]
    f = theano.function([], states[0].sum(), updates=[(x, x + 1) for x in states], mode=MODE)
    return f, lambda: {*np.concatenate([np.ravel(x.get_value()) for x in states])}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer")
def test_ctrl_c_leaves_all_or_nothing(gpu):
    (f, counts), presses = counting(), []

    def press(*_):
        presses.append(1)
        raise KeyboardInterrupt

    f()
    previous = signal.signal(signal.SIGALRM, press)
    try:
        for trial, seconds in enumerate(np.linspace(1e-4, 3e-3, 40)):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, seconds)
                while len(presses) == trial:
                    f()
            assert len(counts()) == 1
    finally:
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("calls", [1, 2], ids=["recording", "replaying"])
def test_ctrl_c_is_lost_nowhere(gpu, calls):
    (f, counts), seen, was_pressed = counting(), set(), True
    while was_pressed:
        f.fn._variants, f.fn._tape, f.fn._latest = {}, None, None  # as before the first call
        for _ in range(calls):
            f()
        was_pressed = ctrl_c_anew(f, seen)
        (count,) = counts()
        assert gpu.thread.queue is None and f() == 4 * count and counts() == {count + 1}
    assert seen


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_fork_is_refused(gpu):
    f = theano.function([], theano.shared(sample(4)).sum(), mode=MODE)
    f(), f(), f()
    if not (child := os.fork()):
        try:
            f()
        except theano.gpu.GpuError:
            os._exit(7)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def test_blocks_that_are_in_use_together_lie_apart():
    rng = np.random.default_rng(0)
    blocks = [Block(0, int(size)) for size in rng.integers(1, 5000, 200)]
    uses = [[blocks[k], blocks[max(k - rng.integers(1, 9), 0)]] for k in range(200)]
    offsets, size = placed(uses)
    times = {b: [t for t, pair in enumerate(uses) if b in pair] for b in blocks}
    for time in range(200):
        alive = sorted((offsets[b], b.size) for b in blocks if times[b][0] <= time <= times[b][-1])
        assert all(a + n <= b for (a, n), (b, _) in zip(alive, [*alive[1:], (size, 0)]))
    assert size < sum(b.size for b in blocks) / 10
