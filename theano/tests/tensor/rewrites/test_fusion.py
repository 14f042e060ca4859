import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor.loops.op import LoopOp
from theano.tests.support import (
    FAST,
    PYTHON,
    assert_close,
    declare,
    python_nodes,
    rewritten,
    sample,
    strided,
)


def loops(build, *arrays):
    """Check the fused graph against the plain one, and return how many loops it has."""
    inputs = [declare(array) for array in arrays]
    outputs = build(*inputs)
    plain, fused = (theano.function(inputs, outputs, mode) for mode in (PYTHON, FAST))
    in_numpy = theano.function(inputs, outputs, theano.Mode("py", "fast_run"))
    for results in (fused(*arrays), fused(*map(strided, arrays)), in_numpy(*arrays)):
        for got, wanted in zip(results, plain(*arrays), strict=True):
            assert got.dtype == wanted.dtype
            assert_close(got, wanted)
    assert not python_nodes(fused)
    return sum(isinstance(n.op, LoopOp) for n in fused.fn.nodes)


def normalised(x, v):
    centred = x - x.sum(1, keepdims=True)
    return [centred / T.sqrt(T.sqr(centred).sum(1, keepdims=True)) * v]


@pytest.mark.parametrize("shape", [(3, 5), (0, 5), (1, 1), (601, 503), (2, 150_001)])
@pytest.mark.parametrize(
    "build, count",
    [
        (lambda x, v: [T.tanh(x * v) + x], 1),
        (lambda x, v: [T.exp(x + v), T.sin(x + v), x - v], 1),
        (lambda x, v: [(x * v).sum(), (x * v).sum(0), (x * v).max(1)], 1),
        (lambda x, v: [T.nnet.softmax(x + v)], 1),
        (normalised, 1),
        (lambda x, v: [x - (x * v).sum(0)], 2),
        (lambda x, v: [x - (x * v).sum()], 2),
        (lambda x, v: [T.exp(x) * T.dot(T.exp(x), v)[:, None]], 2),
    ],
)
def test_groups(build, count, shape):
    assert loops(build, sample(*shape) / shape[1] ** 0.5, sample(shape[1])) == count


@pytest.mark.parametrize(
    "value, extra, is_stored",
    [
        (lambda x, v: x - v, lambda y: [], False),
        (lambda x, v: x - v, lambda y: [y / (y / T.sqr(y).sum(0)).max(0)], False),
        (lambda x, v: x - v, lambda y: [y], True),
        (lambda x, v: x - v, lambda y: [y.cumsum(0)[0]], True),
        (lambda x, v: x / v, lambda y: [], True),
        (lambda x, v: x.T - v, lambda y: [], True),
        (lambda x, v: x - T.diag(v), lambda y: [], True),
        (lambda x, v: T.exp(x) - v, lambda y: [], True),
    ],
)
def test_a_cheap_value_is_computed_again_instead_of_stored(value, extra, is_stored):
    def build(x, v):
        y = value(x, v)
        return [y / T.sqr(y).sum(0), *extra(y)]

    loops(build, sample(4, 4), sample(4))
    x, v = T.dmatrix(), T.dvector()
    first = next(
        n for n in theano.function([x, v], build(x, v), FAST).fn.nodes if isinstance(n.op, LoopOp)
    )
    assert any(out.ndim == 2 and not any(out.broadcastable) for out in first.outputs) == is_stored


def test_costly_loops_use_threads_sooner_unless_the_flag_is_set():
    x = T.fvector()
    cheap, costly = (x + x).owner, T.tanh(x).owner
    assert cheap.op.parallel_size(cheap) == 200_000
    assert costly.op.parallel_size(costly) < 50_000
    with theano.change_flags(openmp_elemwise_minsize=123_456):
        assert costly.op.parallel_size(costly) == 123_456


def test_a_transposed_result_is_stored_first():
    assert loops(lambda x: [T.exp(x) - T.exp(x).T], sample(3, 3)) == 2


def test_each_step_keeps_its_dtype():
    def build(n, x):
        return [(n * n) / 2 + x.astype("float16") + (x > 0)]

    assert loops(build, np.array([100, -128], "int8"), np.array([0.1, 2049])) == 1


def test_a_long_chain_is_cut():
    def build(x):
        for _ in range(100):
            x = abs(x - 1)
        return [x]

    assert loops(build, sample(3)) == 5


def test_unrelated_lengths_stay_apart():
    assert loops(lambda u, v: [T.exp(u) + 1, T.exp(v) + 1], sample(3), sample(4)) == 2


def test_an_op_without_c_splits_a_group():
    class InPython(theano.scalar.UnaryScalarOp):
        def impl(self, x):
            return -x

    op = T.Elemwise(InPython(theano.scalar.same_out))
    ops = rewritten(lambda x: T.exp(op(T.exp(x) + 1)) + 1, sample(3), mode=FAST)
    assert ops == {"Fused": 2, "InPython": 1}


def test_the_flag():
    with theano.change_flags({"tensor.local_elemwise_fusion": False}):
        assert rewritten(lambda x: -T.exp(x), sample(3), mode=FAST) == {"Neg": 1, "Exp": 1}
