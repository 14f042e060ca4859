"""Signals, threads and memory in a process that lives long."""

import gc
import signal
import threading
import time
import weakref

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.printing import Print
from theano.tests.support import DEBUGGING, ctrl_c_after

pytestmark = pytest.mark.skipif(DEBUGGING, reason="tests the VMs")
linkers = pytest.mark.parametrize("linker", ["cvm", "py"])


@linkers
@pytest.mark.parametrize("new_rows", [8, 1])
def test_a_call_sees_one_value_of_a_variable_that_another_thread_replaces(new_rows, linker):
    width = 5_000_000 if linker == "cvm" else 5  # so that a freed array goes back to the system
    data = theano.shared(np.ones((8, width), "int64"))

    def replace(op, value):
        thread = threading.Thread(target=data.set_value, args=(np.zeros((new_rows, width), int), 1))
        thread.start()
        thread.join()

    def step(row, k):
        return (row * Print(global_fn=replace)(k)).max() + data[-1, -1]

    tops, _ = theano.scan(step, data, T.constant(0, dtype="int64"))
    f = theano.function([], [tops, data[tops[0]].max()], theano.Mode(linker, "fast_run"))
    assert [x.tolist() for x in f()] == [list(range(1, 9)), 1]
    assert data.get_value(borrow=True)[0, 0] == 0


@linkers
def test_a_function_does_not_keep_a_value_that_was_replaced(linker):
    data = theano.shared(np.ones(3))
    f = theano.function([], data.sum(), theano.Mode(linker, "fast_run"))
    f()
    old = weakref.ref(data.get_value(borrow=True))
    data.set_value([])
    assert old() is None and f.fn.storage_map[f.maker.fgraph.inputs[0]][0].size == 0


@linkers
def test_updates_of_variables_that_share_memory_are_simultaneous(linker):
    rng = np.random.default_rng(0)
    variables = [theano.shared(np.ones(1)) for _ in range(30)]
    updated, read = variables[:20], variables[20:]
    mode = theano.Mode(linker, "fast_run")
    f = theano.function([], [x.sum() for x in read], mode, [(x, x + 1) for x in updated])
    for longest in rng.integers(1, 40, 100):
        memory = np.arange(300.0)
        for x in variables:
            part = memory[(start := rng.integers(300)) : start + rng.integers(longest + 1)]
            x.set_value(part[:: rng.choice([1, 2, -1])], borrow=True)
        wanted = [x.get_value() + (x in updated) for x in variables]
        f()
        assert all(np.array_equal(x.get_value(), want) for x, want in zip(variables, wanted))


def test_ctrl_c_is_not_lost_in_a_scan_of_few_small_steps():
    rows, w = T.dtensor3(), T.dmatrix()
    states, _ = theano.scan(lambda row, h: T.tanh(row + T.dot(h, w)), rows, T.zeros_like(rows[0]))
    step = theano.function([rows, w], T.grad(states.sum(), w))
    arguments = np.ones((100, 8, 32)), 0.1 * np.eye(32)
    presses = []

    def press(*_):
        presses.append(1)
        raise KeyboardInterrupt

    for trial in range(20):
        with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.01 + 0.0003 * trial, press):
            while len(presses) == trial:
                step(*arguments)


@pytest.mark.parametrize(
    "step",
    [lambda h: T.sin(h) + 1, lambda h: T.cumsum(h) / 9],
    ids=["in a routine", "step by step"],
)
def test_other_threads_run_during_a_long_scan(step):
    x = T.dvector()
    f = theano.function([x], theano.scan(step, outputs_info=x, n_steps=10**10)[0][-1])

    def interrupt():
        for _ in range(10):
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt).start()
            f(np.ones(8))
    finally:
        signal.signal(signal.SIGINT, previous)


class Twice(theano.Op):
    """Its way of using an old result again is wrong, as that of many users' ops is."""

    __props__ = ()
    itypes = otypes = [T.dscalar]

    def perform(self, node, inputs, output_storage):
        assert output_storage[0][0] is None
        output_storage[0][0] = np.array(2 * inputs[0])


def test_a_python_op_finds_its_output_cell_empty_when_allow_gc_is_on():
    x = T.dscalar()
    doubled, _ = theano.scan(Twice(), outputs_info=x, n_steps=3)
    f = theano.function([x], [Twice()(x) > 3, doubled[-1]], "FAST_RUN")
    assert [f(1.0), f(2.0)] == [[0, 8], [1, 16]]


def test_the_linkers_keep_no_value_alive():
    x, w, c = T.dvector(), theano.shared(np.ones(3)), T.constant(np.full(3, 0.3125))
    inner = theano.OpFromGraph([x], [T.exp(x) * c])
    theano.function([x], T.tanh(x * w + c).sum(), updates={w: w + inner(x)})(np.ones(3))
    references = [weakref.ref(w.get_value(borrow=True)), weakref.ref(w)]
    del w, c, inner
    gc.collect()
    assert [reference() for reference in references] == [None, None]
