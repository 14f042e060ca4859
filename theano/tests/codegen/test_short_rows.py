"""Loops over many short rows, which get kernels of their own."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.codegen import padded_rows, short_rows
from theano.tensor.loops import op
from theano.tensor.loops.op import can_generate
from theano.tests.random_graphs import rows as random_rows
from theano.tests.support import PYTHON, assert_close, declare, same_bits, sample, strided

pytestmark = pytest.mark.skipif(not can_generate(), reason="needs a compiler")


@pytest.fixture
def written(monkeypatch):
    """The lengths of row for which kernels are written."""
    return lengths_written(monkeypatch, short_rows._RowWriter)


@pytest.fixture
def padded(monkeypatch):
    return lengths_written(monkeypatch, padded_rows.PaddedRows)


def lengths_written(monkeypatch, writer):
    lengths, write = [], writer.functions
    monkeypatch.setattr(writer, "functions", lambda w: lengths.append(w.n) or write(w))
    op._compile.cache_clear()
    return lengths


def compare(build, *arrays):
    inputs = [declare(array) for array in arrays]
    plain, tiers = theano.function(inputs, build(*inputs), mode=PYTHON), []
    for tier in ("off", "eager"):
        with theano.change_flags(second_tier=tier):
            tiers.append(theano.function(inputs, build(*inputs), mode="FAST_RUN"))
    general, fast = tiers
    with np.errstate(all="ignore"):
        for got, usual, want in zip(fast(*arrays), general(*arrays), plain(*arrays)):
            assert same_bits(got, usual)
            assert_close(got, want, 1e-4)
    return fast


def rows_and_columns(x, v):
    y = T.tanh(x + v)
    return [T.nnet.softmax(y), y.sum(0), y.sum(), y.prod(1), (y > 0).any(1)]


def pairs(x, v):
    gaps = x[:, None] - x[None, :9] * v
    return [(gaps**2).sum(2), gaps.sum(1), gaps.sum(0), gaps.max((0, 2))]


@pytest.mark.parametrize("build", [rows_and_columns, pairs])
@pytest.mark.parametrize(("n", "dtype"), [(1, "float64"), (3, "float32"), (6, "float64")])
def test_values(written, build, n, dtype):
    compare(build, sample(2101, n, dtype=dtype), sample(n, dtype=dtype))
    assert set(written) == {n} or (n == 1 and not written)


def middle_axis(x, y, a):
    z = T.exp(x - x.max(1, keepdims=True) * T.sqrt(abs(a)))
    return [T.sin(z / z.sum(1, keepdims=True)), (x * y[:, None]).sum(0), (x > y[:, None]).sum(1)]


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((700, 2, 3), "float64"), ((90, 20, 6), "float32"), ((300, 5, 13), "float32")],
)
def test_a_few_rows_at_a_time_are_padded(padded, shape, dtype):
    x, y = sample(*shape, dtype=dtype), sample(*shape[::2], dtype=dtype)
    x[1, 1, 0], x[2, 0, -1] = np.nan, np.inf  # which must not reach the neighbouring rows
    compare(middle_axis, x, y, sample(dtype=dtype))
    assert set(padded) == {shape[-1]}


@pytest.mark.parametrize(("n", "dtype"), [(3, "int8"), (4, "uint16"), (7, "uint8"), (12, "int8")])
def test_padded_rows_of_bytes_and_shorts(padded, n, dtype):
    def build(k, x, row):
        return [k * k + row[:, None], (k * k).max(1), (x > k).any(1), T.switch(k > 90, x, 0).sum(1)]

    k, row = (sample(*shape, dtype=dtype, low=0, high=120) for shape in [(300, 5, n), (300, n)])
    compare(build, k, 100 * sample(300, 5, n, dtype="float32"), row)
    assert set(padded) == {n}


@pytest.mark.parametrize("rows", [13, 54, 100, 131, 700])
@pytest.mark.parametrize("n", [1, 2, 4])
def test_pooling_over_time_and_its_gradient(rows, n):
    def build(x, y):
        cost = (T.maximum(x, 0).max(1) * y).sum()
        return [cost, T.grad(cost, x), (x * y[:, None]).sum(1), x.min((0, 1)), (x > 0).sum(1)]

    compare(build, sample(170, rows, n, dtype="float32"), sample(170, n, dtype="float32"))


def test_rows_that_are_folded_or_have_a_number_of_their_own_are_not_padded(padded, written):
    x = sample(300, 5, 6)
    compare(lambda x, y: [(x * y[:, None]).sum(2)], x, sample(300, 6))
    compare(lambda x, y: [x * y[:, :, None]], x, sample(300, 5))
    assert written and not padded


def test_extrema_keep_nan_and_infinities(written):
    x = sample(2100, 3)
    x[:4] = [[np.nan, 1, 2], [1, 2, np.nan], [np.inf, -np.inf, 0], [-np.inf] * 3]
    compare(lambda x: [x.max(1), x.min(1)], x)
    assert written


def test_what_all_rows_share_is_computed_before_them(monkeypatch):
    texts, source = [], short_rows.printer.source
    monkeypatch.setattr(
        short_rows.printer, "source", lambda f: texts.append(source(f)) or texts[-1]
    )
    op._compile.cache_clear()
    compare(lambda x, a: [x - x.mean(1, keepdims=True) * T.sqrt(a)], sample(2100, 5), sample())
    before, _, loop = texts[-1].partition("for (")
    assert "sqrt" in before and "sqrt" not in loop


def test_integers_and_mixed_dtypes(written):
    k = sample(2100, 5, dtype="int8", low=-100, high=100)
    compare(lambda k, x: [k.sum(1), k.max(1), k * k, (k * x).mean(1)], k, sample(5))
    assert written


@pytest.mark.parametrize("n", [2, 5])
def test_bytes_and_shorts_stay_out_of_vectors_of_floats(monkeypatch, n):
    def build(x, k, row):
        y = T.switch(k > row[:, None], x - x.mean(1, keepdims=True), k)
        return [y.sum(1), y.sum(), y > 0, (y > 1).any(1), (k * T.sgn(y).astype("int8"))]

    bodies, write = [], short_rows._RowWriter.functions
    monkeypatch.setattr(short_rows._RowWriter, "functions", lambda w: bodies.append(w) or write(w))
    op._compile.cache_clear()
    k, row = sample(2101, n, dtype="int8", low=-100, high=100), sample(2101, dtype="uint16", high=9)
    compare(build, sample(2101, n, dtype="float32"), k, row)
    staged = [p < w.inputs for w in bodies for p in w.stages]
    assert any(staged) and not all(staged)


def test_comparisons_of_bytes_give_ones(written):
    def build(k, flags):
        ones = (flags > 0).astype("uint8")
        return [ones.max(2), ones.max(1), T.eq(k, k.max(2, keepdims=True)).max(2)]

    for shape in [(4, 131, 7), (188, 2, 8)]:
        compare(build, sample(*shape, dtype="int8", low=-6, high=7), sample(*shape) > 0.7)
    assert written


@pytest.mark.parametrize("seed", range(20))
def test_random_loops(seed):
    random_rows.check(seed)


def test_one_function_meets_many_layouts():
    f = compare(lambda x: [x - x.mean(1, keepdims=True)], sample(2100, 3))
    wide = sample(2100, 4)
    for x in (wide, wide[:, :3], strided(wide), wide[::-1], wide[:5], sample(2100, 40), wide):
        assert_close(f(x)[0], x - x.mean(1, keepdims=True))


def test_few_rows_and_failing_ops_keep_the_usual_kernel(written):
    compare(lambda x: [x.sum(1)], sample(10, 3))
    k = sample(2100, 3, dtype="int32", low=1)
    f = compare(lambda k: [(7 // k).sum(1)], k)
    with pytest.raises(ZeroDivisionError):
        f(k * 0)
    assert not written
