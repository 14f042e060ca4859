"""What the tests share: modes, sample arrays, and the checks that every op goes through."""

import contextlib
import inspect
import os
import signal
import sys
import threading
from collections import Counter

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gof.cc import runs_in_c
from theano.tensor.loops.op import LoopOp
from theano.tensor.nnet.rows import RowFunction
from theano.tensor.rewrites.shapes import ShapeFeature

# With the flag mode=DebugMode, the modes that run C check every node and every rewrite as well.
DEBUGGING = theano.config.mode in ("DebugMode", "DEBUG_MODE")
if DEBUGGING:
    theano.config.DebugMode.check_finite = False  # many tests are about NaN and infinities
PYTHON = theano.Mode("py", None)
AS_WRITTEN_IN_C = theano.compile.DebugMode(None) if DEBUGGING else theano.Mode("cvm", None)
FAST = theano.compile.DebugMode() if DEBUGGING else theano.compile.FAST_RUN
UNFUSED = FAST.excluding("fusion")

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")


@contextlib.contextmanager
def ctrl_c_after(seconds, handler=signal.default_int_handler):
    """Have a signal arrive during the block. Without an alarm clock, a thread must send it."""
    number = getattr(signal, "SIGALRM", signal.SIGINT)
    before = signal.signal(number, handler)
    timer = threading.Timer(seconds, signal.raise_signal, [number])
    try:
        if number == signal.SIGINT:
            timer.start()
        else:
            signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        if number == signal.SIGINT:
            timer.cancel()
        else:
            signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(number, before)


def ctrl_c_anew(work, seen):
    """Interrupt `work` at its first place that is not in `seen`. Tell whether there was one.

    The places are those where Python looks for signals: a function starts, or one in C returns.
    """
    known = len(seen)

    def press(frame, event, _):
        starts = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
        place = frame.f_code, frame.f_lasti, frame.f_back.f_code
        if (starts or event == "c_return") and place not in seen:
            seen.add(place)
            raise KeyboardInterrupt

    try:
        sys.setprofile(press)
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    assert len(seen) == known, "Ctrl-C was lost"
    return False


def sample(*shape, dtype="float64", low=-2, high=2, seed=0):
    """Return a seeded array of numbers between `low` and `high`."""
    rng, kind = np.random.default_rng([seed, *shape]), np.dtype(dtype).kind
    if kind in "biu":
        return rng.integers(max(low, 0) if kind != "i" else low, high + 1, shape).astype(dtype)
    values = rng.uniform(low, high, shape)
    return np.asarray(values + 1j * rng.uniform(low, high, shape) if kind == "c" else values, dtype)


def strided(array):
    """Return the values of `array` with gaps between them, and every stride negative."""
    array = np.asarray(array)
    view = np.zeros([2 * n for n in array.shape], array.dtype)[
        (*[slice(None, None, -2)] * array.ndim, ...)
    ]
    view[...] = array
    return view


def declare(array, name=None):
    """Return an input variable for `array`, none of whose axes is broadcastable."""
    return T.TensorType(np.asarray(array).dtype.name, [False] * np.ndim(array))(name)


def assert_close(got, want, tolerance=None):
    """Compare shapes, and values up to the rounding to be expected of the dtype of `got`."""
    got, want = np.asarray(got), np.asarray(want)
    assert got.shape == want.shape
    if got.dtype.kind in "biu":
        np.testing.assert_array_equal(got, want)
    else:
        tolerance = tolerance or np.finfo(got.dtype).eps ** 0.7
        np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)


def op_names(function):
    """Count the ops of a compiled function by class; an Elemwise counts as its scalar op."""
    ops = (node.op for node in function.maker.fgraph.apply_nodes)
    return Counter(type(op.scalar_op if isinstance(op, T.Elemwise) else op).__name__ for op in ops)


def python_nodes(function):
    """Return the nodes of a compiled function that do not run in C."""
    steps = zip(function.fn.nodes, function.fn.thunks)
    found = [node for node, thunk in steps if not runs_in_c(thunk)]
    if not theano.config.cxx:
        found = [n for n in found if not isinstance(n.op, (LoopOp, RowFunction))]
        found = [n for n in found if not hasattr(n.op, "inner_graph")]
    # DebugMode steps through loops in Python.
    return [node for node in found if not (DEBUGGING and hasattr(node.op, "inner_graph"))]


def check(build, reference, *arrays, in_c=True, gradient=True, tolerance=None):
    """Check ``build(*variables)`` against ``reference(*arrays)``.

    That covers ``perform``, the C code, the optimized graph, strided input, ``infer_shape`` and,
    for the float64 inputs, the gradient.
    """
    arrays = [np.asarray(array) for array in arrays]
    inputs = [declare(array) for array in arrays]
    outputs, wanted = build(*inputs), reference(*[array.copy() for array in arrays])
    if not isinstance(outputs, (list, tuple)):
        outputs, wanted = [outputs], [wanted]
    for mode in (PYTHON, AS_WRITTEN_IN_C, FAST):
        function = theano.function(inputs, list(outputs), mode=mode, on_unused_input="ignore")
        for layout in (np.array, strided):
            given = [layout(array) for array in arrays]
            for var, got, want in zip(outputs, function(*given), wanted, strict=True):
                assert got.dtype == var.dtype
                assert_close(got, want, tolerance)
            for after, before in zip(given, arrays):
                np.testing.assert_array_equal(after, before)
    assert not (in_c and python_nodes(function)), python_nodes(function)
    lengths = [n for var in outputs for n in ShapeFeature()[var]]
    inferred = theano.function(inputs, lengths, mode=PYTHON, on_unused_input="ignore")(*arrays)
    assert inferred == [n for want in wanted for n in np.shape(want)]
    if gradient:
        check_gradient(build, *arrays)


def check_gradient(build, *arrays):
    """Compare with finite differences the gradient of each float64 output for each such input."""
    free = [k for k, array in enumerate(arrays) if array.dtype == "float64" and array.size]

    def outputs(*variables):
        given = dict(zip(free, variables))
        fixed = [T.unbroadcast(T.constant(a, dtype=a.dtype), *range(a.ndim)) for a in arrays]
        result = build(*[given.get(k, var) for k, var in enumerate(fixed)])
        return list(result) if isinstance(result, (list, tuple)) else [result]

    for k, out in enumerate(outputs() if free else ()):
        if out.dtype == "float64":
            point, rng = [arrays[i] for i in free], np.random.RandomState(0)
            T.verify_grad(lambda *v, k=k: outputs(*v)[k], point, 1, rng, mode=PYTHON)


def rewritten(build, *arrays, mode=UNFUSED):
    """Check that optimizing keeps the value of ``build(*variables)``; return the ops it leaves."""
    inputs = [declare(array) for array in arrays]
    output = build(*inputs)
    plain, optimized = (
        theano.function(inputs, output, mode=m, on_unused_input="ignore") for m in (PYTHON, mode)
    )
    got, want = optimized(*arrays), plain(*arrays)
    assert got.dtype == want.dtype
    assert_close(got, want)
    return op_names(optimized)


def same_bits(a, b):
    """Tell whether two arrays are identical, signs of zero included. Any NaN equals any other."""
    a, b = np.asarray(a), np.asarray(b)
    if (a.dtype, a.shape) != (b.dtype, b.shape):
        return False
    if a.dtype.kind == "c":
        return same_bits(a.real, b.real) and same_bits(a.imag, b.imag)
    if a.dtype.kind != "f":
        return np.array_equal(a, b)
    return bool(((a == b) & (np.signbit(a) == np.signbit(b)) | (a != a) & (b != b)).all())


def routines_of(function):
    """Return how many routines the second tier has made for stretches, and for whole loops."""
    shortcuts, loops, pending = 0, 0, [function.fn]
    while pending:
        runner = pending.pop()
        if bound := getattr(runner, "bound", None):
            shortcuts += sum(map(len, bound.shortcuts))
            loops += len(bound.tier.loops) if bound.tier else 0
        pending += bound.thunks if bound else filter(None, [getattr(runner, "machine", None)])
    return shortcuts, loops
