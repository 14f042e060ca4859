"""Each op that a device computes, against the host's ``perform``."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gof.facts import DEVICE, DeviceCall
from theano.gpu import GpuArrayType
from theano.ifelse import ifelse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.scalar.base import public_ops
from theano.tensor.signal.pool import pool_2d, pool_3d
from theano.tests.gpu.support import MODE, check, inner_transfers, using, with_gradients
from theano.tests.support import assert_close, sample

NAMES = dict(T=T, theano=theano, ifelse=ifelse)
# In these, a and b are matrices of one shape, v fits their rows, and i indexes either axis.
DIFFERENTIABLE = [
    "T.tanh(a) * T.exp(-b * b) + v",
    "(a - a.mean(0)) / b.std(1, keepdims=True)",
    "a.max(1) + a.prod(1)",
    "T.nnet.softmax(a + v)",
    "T.nnet.categorical_crossentropy(T.nnet.softmax(a), T.arange(a.shape[0]) % 3)",
    "a.T.reshape((2, -1))[::-1, 1:]",
    "T.concatenate([a, b, v[None]])",
    "a[i] * b[i, i][:, None]",
    "a[:, i]",
    "T.inc_subtensor(a[i], v)",
    "T.set_subtensor(a[1:3], v)",
    "a.dot(b.T)",
    "a.dot(v) + v.dot(b.T)",
    "a - 0.5 * T.outer(b[:, 0], v)",
    "T.batched_dot(a[:, None], b[:, :, None])",
    "T.sort(a, 0) * T.cumsum(b, 1)",
    "T.topk(a, 2) * T.topk(b, -2)",
    "a[i[0], None, ..., i]",
    "T.tril(a) + T.eye(a.shape[0], a.shape[1], 1)",
    "theano.scan(lambda r, h: T.tanh(h * v + r), a, b[0])[0]",
    "theano.scan(lambda r, s, h: (h.reshape((2, -1)) * r[:2]).flatten() + s, [a, b[1:]], v)[0]",
    "T.diag(a.diagonal(1) * 2, -1)",
    "theano.OpFromGraph([a], [T.sin(a)])(a * b)",
]


def build_from(text):
    """Return the variables that `text` uses, as arrays, and the function of them that it is."""
    values = dict(a=sample(5, 4), b=sample(5, 4, seed=1), v=sample(4), i=np.array([3, 0, -1, 0]))
    names = [
        name for name in values if name in text.translate(dict.fromkeys(b"()[],.*-", " ")).split()
    ]
    return (lambda *given: eval(text, {**NAMES, **dict(zip(names, given))})), *map(
        values.get, names
    )


@pytest.mark.parametrize("text", DIFFERENTIABLE)
def test_values_and_gradients(gpu, text):
    build, *arrays = build_from(text)
    check(with_gradients(build), *arrays)


@pytest.mark.parametrize("dtype", ["int8", "uint32", "float16", "float32"])
def test_dtypes_mix_as_on_the_host(gpu, dtype):
    def build(x, k):
        y = (x * 3).astype(dtype)
        return [y + k, y // 2, y.sum(0), y.argmax(1), T.switch(y > k, x, y)]

    check(build, sample(3, 4, low=0), sample(4, dtype="int16"))


UNARY = [
    name
    for name, op in public_ops.items()
    if op.nin == 1
    and "f" in op.kinds
    and name not in ("arccosh", "isnan")
    and op.c_expression(["x"], ["float32"], "float32")
    and op.runs_on_device(["float32"])
]
BINARY = "arctan2 int_div le maximum minimum mod neq pow true_div"


@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_every_function(gpu, dtype):
    def build(x, y):
        results = [getattr(T, name)(x) for name in UNARY]
        results += [getattr(T, name)(y, x) for name in BINARY.split()]
        return [*results, T.nnet.sigmoid(y), T.nnet.softplus(y), T.arccosh(x + 1)]

    positive = np.ones(9, dtype) if dtype == "int16" else sample(9, dtype=dtype, low=0.2, high=0.9)
    check(build, positive, sample(9, dtype=dtype))


def test_special_values_are_kept(gpu):
    values = np.array([[np.nan, 1], [np.inf, -0.0], [-np.inf, 0]], "float32")
    check(lambda x: [1 / x, x.max(1), x.argmax(1), T.nnet.softplus(x), T.isnan(x)], values)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (70, 130), (2, 40000)])
def test_any_size(gpu, shape):
    check(lambda x: [x.sum(1), x.sum(), x.dot(x.T), T.exp(x)], sample(*shape))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (5, 1), (70, 130), (3, 20000), (20000, 3)])
def test_every_way_to_share_a_row(gpu, shape):
    def build(x):
        centred = x - x.mean(1, keepdims=True)
        results = [centred, centred.sum(0), T.cumsum(x, 0), T.cumsum(x, 1), T.sort(x, 1)]
        ranks = [x.argmax(0), x.argmin(1), T.argsort(x, 0, "stable")] if all(shape) else []
        return results + ranks

    check(build, sample(*shape).round(1))


@pytest.mark.parametrize("dtype", ["int8", "uint64", "float32"])
def test_sorting_extremes(gpu, dtype):
    odd = [np.nan, -0.0, 0, -np.inf, np.inf, -1] if "f" in dtype else np.array([-1, 0, -128, 127])
    values = np.resize(np.array(odd).astype(dtype), (2, 11))
    x = GpuArrayType(dtype, [False, False])()
    f = theano.function([x], T.argsort(x), MODE)
    assert "GpuArgSort" in str(f.fn.nodes)
    np.testing.assert_array_equal(f(values), values.argsort(kind="stable"))


@pytest.mark.parametrize("count", [0, 100, 3000])
def test_repeated_indices_are_taken_in_order(gpu, count):
    def build(x, y, i):
        return T.inc_subtensor(x[i], y), T.set_subtensor(x[i], y)

    check(build, sample(7, 3), sample(count, 3), np.arange(count, dtype="int16") ** 2 % 13 - 6)


def test_errors_are_the_hosts(gpu):
    x, y = T.dmatrices(2)
    cases = [
        (x + y, ValueError),
        (x.dot(y), ValueError),
        (x[:0].max(0) + y[0, 0], ValueError),
        (x.astype("int32") // y.astype("int32")[0, 0], ZeroDivisionError),
    ]
    for output, error in cases:
        with pytest.raises(error):
            theano.function([x, y], output, mode=MODE)(np.ones((2, 3)), np.zeros((2, 2)))


@pytest.mark.parametrize(
    ("filters", "options"),
    [
        ((3, 4, 3, 2), {}),
        ((3, 4, 3, 3), dict(border_mode="half", subsample=(2, 1), filter_flip=False)),
        ((6, 2, 2, 2), dict(border_mode="full", filter_dilation=(2, 1), num_groups=2)),
        ((3, 4, 2, 2), dict(border_mode=((0, 2), (1, 0)))),
    ],
)
def test_convolution(gpu, filters, options):
    build = with_gradients(lambda x, w: T.nnet.conv2d(x, w, **options))
    check(build, sample(2, 4, 6, 5), sample(*filters))


def test_windows_in_three_dimensions(gpu):
    build = with_gradients(lambda x, w: pool_3d(T.nnet.conv3d(x, w), (2, 2, 1), True))
    check(build, sample(2, 2, 5, 5, 4), sample(3, 2, 2, 2, 3))


@pytest.mark.parametrize("mode", ["max", "sum", "average_inc_pad", "average_exc_pad"])
def test_pooling_to_second_order(gpu, mode):
    once = with_gradients(lambda x: pool_2d(x, (3, 2), True, (2, 1), (1, 1), mode))
    for x in (sample(2, 3, 6, 5), sample(2, 3, 6, 5).round()):  # the second is full of ties
        check(with_gradients(lambda x: once(x)[1]), x)


def test_a_branch_that_is_not_taken_is_not_computed(gpu):
    f = check(lambda c, x: ifelse(c, x * 2, x[7] + x), np.int8(1), sample(3, 2))
    with pytest.raises(IndexError):
        f(0, sample(3, 2))


def test_loops_that_stop_early_or_take_no_step(gpu):
    def build(x, n):
        def step(h):
            return h * 2, theano.scan_module.until(abs(h).sum() > 20)

        return theano.scan(step, None, x, n_steps=n)[0]

    for n in (0, 2, 50):
        check(build, sample(3), np.int64(n), stays=False)


def test_other_ops_run_on_the_host(gpu):
    f = check(lambda x: T.nlinalg.pinv(x * 2) + 1, sample(3, 4), stays=False)
    assert len(inner_transfers(f)) == 2
    with theano.change_flags(assert_no_cpu_op="raise"):
        check(lambda x: x * 2, sample(3))
        with pytest.raises(AssertionError, match="Pinv.*runs on the CPU"):
            check(T.nlinalg.pinv, sample(3, 3))


def test_excluding_gpu_keeps_a_graph_on_the_host(gpu):
    x = T.dvector()
    f = theano.function([x], x * 2, mode=MODE.excluding("gpu"))
    assert "Gpu" not in str(f.fn.nodes)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_mrg_gives_the_hosts_samples(device, dtype):
    def draws():
        sampled = MRG_RandomStreams(7).uniform((30, 11), dtype=dtype, nstreams=60)
        f = theano.function([], sampled, mode=MODE)
        return f, [f(), f()]

    with using(device):
        f, got = draws()
        assert not inner_transfers(f) and "Gpumrg" in str(f.fn.nodes)
    np.testing.assert_array_equal(got, draws()[1])


def perceptron(x, new):
    return T.tanh(x.flatten(2).dot(new(144, 20)) + new(20)).dot(new(20, 10))


def lenet(x, new):
    for filters in (new(4, 1, 3, 3), new(6, 4, 2, 2)):
        x = T.tanh(pool_2d(T.nnet.conv2d(x, filters), (2, 2), True))
    return x.flatten(2).dot(new(24, 10))


def lstm(x, new):
    w, u, b = new(12, 32), new(8, 32), new(32)

    def step(row, h, c):
        z = row.dot(w) + h.dot(u) + b
        i, f, o = (T.nnet.sigmoid(z[:, 8 * k : 8 * k + 8]) for k in range(3))
        c = f * c + i * T.tanh(z[:, 24:])
        return o * T.tanh(c), c

    zeros = T.zeros((x.shape[0], 8), "float32")
    return theano.scan(step, x[:, 0].dimshuffle(1, 0, 2), [zeros, zeros])[0][0][-1].dot(new(8, 10))


@pytest.mark.parametrize("model", [perceptron, lenet, lstm])
def test_training_stays_on_the_device_and_matches_the_host(device, model):
    def train():
        x, y, params = T.ftensor4(), T.lvector(), []

        def new(*shape):
            params.append(theano.shared(sample(*shape, dtype="float32") / 8))
            return params[-1]

        cost = T.nnet.categorical_crossentropy(T.nnet.softmax(model(x, new)), y).mean()
        updates = [(p, p - g / 4) for p, g in zip(params, T.grad(cost, params))]
        f = theano.function([x, y], cost, updates=updates, mode=MODE)
        costs = [f(sample(6, 1, 12, 12, dtype="float32"), np.arange(6)) for _ in range(5)]
        return f, [np.array(costs), *(p.get_value() for p in params)]

    with using(device), theano.change_flags(assert_no_cpu_op="raise"):
        f, got = train()
        assert not inner_transfers(f)
    assert got[0][-1] < got[0][0]
    for ours, theirs in zip(got, train()[1]):
        assert_close(ours, theirs, 1e-4)


class Backwards(theano.Op):
    __props__ = ()

    def make_node(self, x):
        return theano.Apply(self, [x], [x.type()])

    def perform(self, node, inputs, output_storage):
        output_storage[0][0] = inputs[0][..., ::-1].copy()

    def device_call(self, node):
        return DeviceCall(lambda node, x: x[..., ::-1].copy(), [DEVICE])


def test_a_users_op_stays_on_the_device_by_its_own_answer(gpu):
    check(lambda x: [Backwards()(x * 2) + x], sample(3, 4))
