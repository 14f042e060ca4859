"""Each family of ops keeps its meaning in onnxruntime, at any lengths."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.ifelse import ifelse
from theano.scan_module import until
from theano.tensor import extra_ops, nnet
from theano.tensor.nnet.abstract_conv import conv2d_grad_wrt_inputs
from theano.tensor.nnet.neighbours import images2neibs
from theano.tensor.signal.pool import pool_2d, pool_3d
from theano.tests.interop.onnx.support import ExportError, Served, check
from theano.tests.support import sample

NAMES = dict(T=T, nnet=nnet, extra_ops=extra_ops, theano=theano, np=np)
INDICES = """
    0; -1; n; 1:; :n; n:; ::-1; ::2; n::-1; :n:-1; -9::-1; 9:-9:-2; ::n; ::-n; 1:1; None, 0, None
    ..., 1; :, None, ::-1, n; i; :, i; i, i; i, :, i; :, i, i; 0, :, i; :, i, 0; i[:, None], i
    None, i, 1:, n; i, None, i; :, i, ..., i; i[:0]; i[:0], i[:0]; x > 0; x[:, 0, 0] > 0
    :, x[0] > 0; [2, 2, 0]; i.astype("int8"); abs(i).astype("uint64"), ::-1
"""
EXPRESSIONS = """
    x.sum(); x.sum((0, 2)); x.prod(1); x.mean(0); x.var(-1); x.max(1); x.min((1, 2)); x.any(0)
    x.all(); x.argmax(1); x.argmin(); x.argmax((0, 2)); T.max_and_argmax(x, 1); x.sum(())
    x.cumsum(1); x.cumprod(0); x.cumsum(); x.sort(0); x.argsort(1, "stable"); T.topk(x, 2)
    T.topk(x, -2, 1); x.dimshuffle(2, "x", 0, 1); x[:1].sum(0, keepdims=True).dimshuffle(2, 1)
    x.flatten(2); x.reshape((-1, 2)); T.concatenate([x, x[:, :1]], 1); T.stack([x, x], 2)
    T.split(x, [1, x.shape[1] - 1], 2, 1); T.tile(x, (2, 1, 2)); T.roll(x, 1, 2); x.repeat(2, 1)
    x.repeat(T.arange(x.shape[0]), 0); x.diagonal(1, 0, 2); x.diagonal(-9); T.diag(x[0, 0], -1)
    T.tril(x[0], 1); T.eye(x.shape[0], 4, -1); T.arange(x.shape[0], -3, -2); T.nonzero(x)
    T.arange(0.5, x.shape[1], 0.1); T.zeros_like(x); T.alloc(x[0, 0], 2, x.shape[2]); x.shape
    T.dot(x[0], x[1].T); T.dot(x[0, 0], x[1, 1]); T.dot(x, x[0, 0]); T.outer(x[0, 0], x[1, 1])
    T.batched_dot(x, x.swapaxes(1, 2)); T.tensordot(x, x, [[1], [1]]); nnet.softmax(x[0])
    nnet.logsoftmax(x[0]); extra_ops.searchsorted(x[0, 0].sort(), x, "right")
    extra_ops.searchsorted(x[0, 0].sort(), x); extra_ops.Unique(True, True, True)(x)
    extra_ops.to_one_hot(x[0].argmax(1), 9); theano.gradient.zero_grad(x); T.choose(x > 0, [x, -x])
    T.specify_shape(x, x.shape); x[:0].sum(0); x[:0].prod(0); x[:0].any(0); x[:0].cumprod(0)
    x[:, :0].reshape((0, 5)); T.dot(x[0, :, :0], x[1, :0]); x[:0].sort(0); x[:0].max(1)
    T.dot(x[0].T, x[0, :, 0]); T.dot(x[0, 0], x[1].T); x @ x.mT; x[:, None] @ x[0].T
    T.einsum("abc,adc->bd", x, x); T.einsum("aa", x[0, :3, :3])
    T.pad(x, 2); T.pad(x, (1, 3), "reflect"); T.logsumexp(x, 1); T.linspace(0, x.max(), x.shape[0])
    T.broadcast_to(x[0, 0], x.shape); nnet.gelu(x); nnet.gelu(x, True); nnet.layer_norm(x)
    nnet.attention(x, x, x, causal=True); theano.vmap(lambda m: m.dot(m[0]).cumsum())(x)
    theano.recompute(T.tanh)(x); theano.gradient.grad_clip(x, -1, 1); theano.printing.Print()(x)
"""


def each(text):
    return [part.strip() for line in text.strip().split("\n") for part in line.split(";")]


@pytest.mark.parametrize("index", each(INDICES))
def test_reading_and_writing_through_an_index(index):
    def build(x, i, n):
        part = eval(f"x[{index}]")
        return [part, T.inc_subtensor(part, part * 2), T.set_subtensor(part, 7)]

    i = np.array([1, -1, 1, 0])
    check(build, sample(3, 4, 5), i, np.array(2), also=[(sample(6, 3, 3), i[:2], np.array(-1))])


@pytest.mark.parametrize("dtype", ["float64", "float32", "int8", "uint64"])
@pytest.mark.parametrize("text", each(EXPRESSIONS))
def test_expression(text, dtype):
    x, other = (sample(*shape, dtype=dtype, high=9) for shape in [(3, 4, 5), (2, 6, 3)])
    check(lambda x: eval(text, NAMES, dict(x=x)), x, also=[[other]])


def test_nan_wins_a_maximum_and_sorts_last():
    x = np.array(
        [[1, np.nan, 3, np.inf, np.nan] * 4, [np.nan, 2, -1, 0, 0] * 4, [5, 1, 1, 5, 0] * 4]
    )
    check(lambda x: [x.max(1), x.min(0), x.argmax(1), x.argmin(1), x.argsort(1, "stable")], x)


def test_large_integers_are_not_rounded():
    x = np.array([[2**62 + 1, 3, 2**31, -(2**40)], [2**53 + 1, 5, -(2**62), 2**32 - 1]] * 3)
    check(lambda x: [x.sum(0), x.prod(1), x.max(0), x.min(1), x.argmax(1), T.dot(x, x.T)], x)


def test_a_stable_form_is_what_is_exported():
    x = T.fmatrix("x")
    outputs = [T.log(nnet.sigmoid(x)), T.log(1 + T.exp(-x)), T.log(nnet.softmax(x))]
    found = Served([x], outputs)(np.float32([[-200, 0]]))
    assert [out[0, 0] for out in found] == [-200, 200, -200]


def test_an_assertion_stays():
    x = T.vector("x")
    served = Served([x], T.opt.Assert("positive")(x, (x > 0).all()) * 2)
    assert served([1.0])[0] == 2
    with pytest.raises(Exception, match="out of data bounds"):
        served([-1.0])


def with_gradients(build):
    def built(*inputs):
        result = build(*inputs)
        return [result, *T.grad(T.sin(result).sum(), list(inputs))]

    return built


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        dict(filter_flip=False, border_mode="full", subsample=(2, 3)),
        dict(border_mode="half", filter_dilation=(2, 1)),
        dict(border_mode=((1, 0), (2, 4)), subsample=(3, 2), filter_dilation=(1, 2)),
        dict(border_mode=(1, 2), num_groups=2, subsample=(2, 2)),
    ],
    ids=str,
)
def test_convolution(options, dtype):
    x, w = sample(2, 4, 7, 8, dtype=dtype), sample(6, 4 // options.get("num_groups", 1), 3, 2)
    w, other = w.astype(dtype), sample(3, 4, 9, 6, dtype=dtype)
    build = with_gradients(lambda x, w: nnet.conv2d(x, w, **options))
    check(
        build,
        x,
        w,
        also=[(other, w[:, :, :2])] + [(x[:0], w)] * (dtype == "float64"),
        atol=1e-3 if dtype == "float32" else 1e-10,
    )
    served = check(lambda x: nnet.conv2d(x, theano.shared(w), **options), x, also=[[other]])
    assert dtype == "float64" or set(served.operators) <= {"Conv", "Slice", "Identity"}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_other_convolutions(dtype):
    def some(*shape):
        return sample(*shape, dtype=dtype)

    def transposed(y, w):
        return conv2d_grad_wrt_inputs(y, w, (None, 2, 8, 7), None, "half", (2, 2))

    check(transposed, some(2, 3, 4, 4), some(3, 2, 3, 3))
    check(
        lambda x, w: nnet.conv3d(x, w, border_mode="half"), some(2, 2, 4, 5, 3), some(3, 2, 3, 1, 2)
    )
    unshared = with_gradients(lambda x, w: nnet.conv2d(x, w, unshared=True))
    check(unshared, some(2, 2, 4, 5), some(3, 3, 3, 2, 2, 3), atol=1e-4)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("mode", ["max", "sum", "average_inc_pad", "average_exc_pad"])
@pytest.mark.parametrize(
    "settings",
    [((2, 2), True), ((2, 3), False), ((3, 3), True, (2, 1), (1, 2)), ((2, 4), False, (3, 1))],
    ids=str,
)
def test_pooling(settings, mode, dtype):
    shapes = [(2, 3, 7, 8), (1, 2, 6, 3), (1, 2, 1, 2), (0, 2, 4, 4)]
    x, *others = (sample(*shape, dtype=dtype, high=0) for shape in shapes)
    build = with_gradients(lambda x: pool_2d(x, *settings, mode=mode))
    check(build, x, also=[[other] for other in others])


def test_other_poolings():
    check(lambda x: pool_3d(x, (2, 2, 3), True), sample(2, 2, 4, 5, 7, dtype="float32"))
    check(lambda x, ws: pool_2d(x, ws, False), sample(5, 7, dtype="int32"), np.array([2, 3]))


@pytest.mark.parametrize("mode", ["valid", "ignore_borders", "wrap_centered", "half", "full"])
def test_patches(mode):
    check(with_gradients(lambda x: images2neibs(x, (3, 3), (2, 1), mode)), sample(2, 2, 5, 4))


def test_batch_normalization_and_hierarchical_softmax():
    def normalized(x, a, b):
        tested = nnet.bn.batch_normalization_test(x, a[0], b[0], b[1], a[1] ** 2)
        return [tested, *nnet.bn.batch_normalization_train(x, a[0], b[0])]

    check(normalized, sample(4, 3), sample(2, 3), sample(2, 3, seed=1))
    weights = sample(3, 2), sample(2), sample(2, 3, 4), sample(2, 4)
    check(lambda x: nnet.h_softmax(x, 4, 8, 2, 4, *weights, np.array([0, 7, 3, 5])), sample(4, 3))


W = sample(3, 3, seed=5)
LOOPS = {
    "map": lambda x: theano.map(lambda r: T.tanh(r.dot(theano.shared(W))), x)[0],
    "state": lambda x: theano.scan(lambda r, h: T.tanh(r + h.dot(W)), x, T.zeros(3))[0],
    "backwards": lambda x: theano.scan(lambda r, h: r - h / 2, x, T.ones(3), go_backwards=True)[0],
    "taps": lambda x: theano.scan(
        lambda r, p, q: r + p - q / 2, x, dict(initial=T.as_tensor(W), taps=[-3, -1])
    )[0],
    "until": lambda x: theano.scan(lambda r, h: (h + abs(r), until(h[0] > 1)), x, T.zeros(3))[0],
    "nested": lambda x: theano.map(lambda r: theano.scan(T.add, r, r.sum())[0] * x.sum(), x)[0],
    "tail": lambda x: theano.scan(lambda h: h * 2 + x.sum(), None, T.ones(3), n_steps=x.shape[0])[
        0
    ][-2:],
    "last": lambda x: theano.scan(T.add, x, T.ones(3))[0][-1:],
    "condition": lambda x: theano.map(lambda r: ifelse(r[0] > 0, r, -2 * r), x)[0],
    "gradient": lambda x: T.grad(LOOPS["state"](x).sum(), x),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loop(name):
    served = check(LOOPS[name], sample(6, 3), also=[[sample(n, 3)] for n in (1, 0, 9)])
    assert "Loop" in served.operators


def test_taps_of_sequences_and_updates_within_a_loop():
    def build(x):
        count = theano.shared(2.0)
        pairs = dict(input=x, taps=[-1, 1])
        result, updates = theano.scan(lambda a, b: (a * b + count, {count: count + 1}), pairs)
        return [result, updates[count]]

    check(build, sample(6, 3), also=[[sample(3, 2)]])


def test_only_the_chosen_branch_runs():
    x, k = T.vector("x"), T.lscalar("k")
    served = Served([x, k], ifelse(k < x.shape[0], x[k], -x.sum()))
    assert "If" in served.operators
    assert [served([1.0, 2.0], k)[0] for k in (1, 5)] == [2, -3]


def test_a_chain_of_conditions_stays_flat():
    def build(x):
        switches = x
        for k in range(50):
            x = ifelse(switches[k % 3] > 0, T.tanh(x), x + 1)
        return x

    assert check(build, sample(3)).operators.count("If") == 50


def test_conditions_nested_deeper_than_a_file_allows():
    def nested(depth):
        result = T.zeros_like(x)
        for k in range(depth):
            result = ifelse(T.eq(x, k), x * 2, result + 1)
        return result

    x = T.dscalar("x")
    assert Served([x], nested(30))(0.0) == [29]
    with pytest.raises(ExportError, match="nest only 30"):
        Served([x], nested(31))


@pytest.mark.parametrize("inline", [False, True])
def test_an_op_from_a_graph(inline):
    a = T.dmatrix()
    block = theano.OpFromGraph([a], [T.tanh(a.dot(theano.shared(W))) + 0.5, a], inline=inline)
    check(lambda x: block(block(x)[0]), sample(2, 3))
