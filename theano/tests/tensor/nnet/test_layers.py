"""Activations, losses, batch normalisation, block-sparse products and CTC."""

import itertools

import numpy as np
import pytest
from scipy import special

import theano
import theano.tensor as T
from theano.tensor import nnet
from theano.tensor.nnet import blocksparse, bn
from theano.tests.support import (
    FAST,
    PYTHON,
    assert_close,
    check,
    check_gradient,
    rewritten,
    sample,
)

X, B, LABELS = sample(3, 4), sample(4), np.array([3, 0, 3], "int32")
P = special.softmax(X + B, 1)


@pytest.mark.parametrize(
    "build, reference",
    [
        (nnet.relu, lambda x: np.maximum(x, 0)),
        (lambda x: nnet.relu(x, 0.25), lambda x: np.maximum(x, x / 4)),
        (lambda x: nnet.elu(x, 2), lambda x: np.where(x > 0, x, 2 * np.expm1(x))),
        (
            nnet.selu,
            lambda x: 1.05070098735548 * np.where(x > 0, x, 1.67326324235438 * np.expm1(x)),
        ),
        (nnet.softsign, lambda x: x / (1 + abs(x))),
        (nnet.hard_sigmoid, lambda x: np.clip(x / 5 + 0.5, 0, 1)),
        (nnet.softmax_graph, lambda x: special.softmax(x, 1)),
        (nnet.logsoftmax, lambda x: special.log_softmax(x, 1)),
        (nnet.prepend_1_to_each_row, lambda x: np.c_[np.ones(3), x]),
        (lambda x: nnet.sigmoid_binary_crossentropy(x, 0.25), lambda x: np.logaddexp(0, x) - x / 4),
    ],
)
def test_functions_of_a_matrix(build, reference):
    check(build, reference, 2 * X)


def test_activations_at_the_extremes():
    x, values = T.dvector(), [-np.inf, -1000, 0, 1000, np.inf]
    assert_close(nnet.relu(x).eval({x: [*values, np.nan]}), [0, 0, 0, 1000, np.inf, np.nan])
    assert_close(T.grad(nnet.relu(x).sum(), x).eval({x: values}), [0, 0, 0.5, 1, 1])
    assert_close(T.grad(nnet.elu(x).sum(), x).eval({x: values}), [0, 0, 1, 1, 1])


def test_ultra_fast_sigmoid_has_the_values_of_release_1_0_5():
    x = np.array([-7, -5, -3.4, -1, 0, 0.3, 3.39, 3.41, 6])
    want = [0.00247262315663499, 0.01394294682656394, 0.032295464698450516, 0.25, 0.5]
    want += [0.5978260869565217, 0.9717068645640073, 0.9678192385382488, 0.997527376843365]
    check(nnet.ultra_fast_sigmoid, lambda x: want, x, gradient=False)


def test_crossentropies():
    cost, best = -np.log(P[np.arange(3), LABELS]), P.argmax(1)
    check(nnet.crossentropy_softmax_argmax_1hot_with_bias, lambda *_: (cost, P, best), X, B, LABELS)
    check(
        nnet.crossentropy_softmax_max_and_argmax_1hot,
        lambda *_: (cost, P, P.max(1), best),
        X + B,
        LABELS,
    )


@pytest.mark.parametrize("softmax", [nnet.softmax, nnet.softmax_graph])
def test_a_saturated_softmax_has_a_finite_cost(softmax):
    x = T.dmatrix()
    cost = nnet.categorical_crossentropy(softmax(x), np.array([0, 1]))
    assert_close(cost.eval({x: [[0, 1000], [0, 1000]]}), [1000.0, 0])


@pytest.mark.parametrize("label", [-1, 4])
def test_a_label_out_of_range(label):
    x, y = T.dmatrix(), T.ivector()
    function = theano.function([x, y], nnet.crossentropy_softmax_1hot(x, y))
    with pytest.raises(IndexError, match=r"(?s)\(3, 4\).*crossentropy_softmax_1hot\(x, y\)"):
        function(X, [0, label, 0])


def test_a_spelled_out_softmax_is_recognised():
    def spelled(x, axis=1):
        return T.exp(x) / T.exp(x).sum(axis, keepdims=True)

    assert rewritten(spelled, X) == {"Softmax": 1}
    assert rewritten(lambda x: spelled(x - x.max(1, keepdims=True)), X) == {"Softmax": 1}
    assert rewritten(lambda x: spelled(x - x.max(0, keepdims=True)), X)["Max"] == 1
    assert "Softmax" not in rewritten(lambda x: spelled(x, 0), X)
    assert "Softmax" not in rewritten(lambda x: T.exp(x) / T.exp(2 * x).sum(1, keepdims=True), X)


def test_confusion_matrix():
    counts, classes = nnet.confusion_matrix(np.array([2, 0, 2, 5]), np.array([0, 0, 2, 2]))
    assert counts.eval().tolist() == [[1, 0, 0], [1, 1, 0], [0, 1, 0]]
    assert classes.eval().tolist() == [0, 2, 5]


def test_h_softmax():
    weights, target = [sample(4, 2), sample(2), sample(2, 4, 3), sample(2, 3)], np.array([4, 0, 2])
    within = special.softmax(np.einsum("bi,cio->bco", X, weights[2]) + weights[3], 2)
    want = (special.softmax(X @ weights[0] + weights[1], 1)[..., None] * within).reshape(3, 6)
    check(lambda x, *w: nnet.h_softmax(x, 3, 5, 2, 3, *w), lambda *_: want[:, :5], X, *weights)
    chosen = want[np.arange(3), target]
    check(
        lambda x, *w: nnet.h_softmax(x, x.shape[0], 5, 2, 3, *w),
        lambda *_: chosen,
        X,
        *weights,
        target,
    )
    y = T.lvector()
    with pytest.raises(IndexError, match="not one of the outputs"):
        nnet.h_softmax(X, 3, 5, 2, 3, *weights, y).eval({y: [5, 0, 0]})


@pytest.mark.parametrize(
    "axes, numbers", [("per-activation", (0,)), ("spatial", (0, 2)), ([-1], (2,))]
)
@pytest.mark.parametrize("keepdims", [False, True])
def test_batch_normalization(axes, numbers, keepdims):
    x = sample(3, 2, 4)
    mean, var = x.mean(numbers, keepdims=True), x.var(numbers, keepdims=True)
    gamma, beta, old = (sample(*mean.shape, low=0.5, seed=k) for k in range(3))
    inverse, unbiased = (var + 1e-3) ** -0.5, x.var(numbers, keepdims=True, ddof=1)
    out = (x - mean) * inverse * gamma + beta

    def shaped(*arrays):
        return [a if keepdims else a.squeeze(numbers) for a in arrays]

    def train(x, gamma, beta, old):
        return bn.batch_normalization_train(x, gamma, beta, axes, 1e-3, 0.25, old, old)

    statistics = shaped(mean, inverse, 0.75 * old + mean / 4, 0.75 * old + unbiased / 4)
    check(train, lambda *_: [out, *statistics], x, *shaped(gamma, beta, old))
    check(
        lambda *v: bn.batch_normalization_test(*v, axes, 1e-3),
        lambda *_: out,
        x,
        *shaped(gamma, beta, mean, var),
    )
    assert_close(nnet.batch_normalization(x, gamma, beta, mean, 1 / inverse).eval(), out)


def test_batch_normalization_to_second_order():
    check_gradient(
        lambda x, g: T.grad(T.sin(bn.batch_normalization_train(x, g, g)[0]).sum(), x), X, B
    )


def test_batch_normalization_far_from_zero_in_float32():
    x, ones = (sample(50, 4) + 1000).astype("float32"), np.ones(4, "float32")
    got = bn.batch_normalization_train(theano.shared(x), ones, 0 * ones)[0].eval()
    assert got.dtype == "float32"
    assert_close(got, (x - x.mean(0, float)) / x.std(0, float), 1e-3)


@pytest.mark.parametrize(
    "options",
    [{"axes": "rows"}, {"axes": ()}, {"axes": (0, 1)}, {"epsilon": 0}, {"running_mean": B}],
)
def test_bad_batch_normalization(options):
    with pytest.raises(ValueError):
        bn.batch_normalization_train(X, B, B, **options)


ROWS, COLUMNS = np.array([[0, 2], [2, 2]], "int32"), np.array([[1, 0, -1], [3, 1, 0]])


@pytest.mark.parametrize("batch", [2, 0])
def test_block_sparse_products(batch):
    w, x, b, y = sample(3, 4, 9, 2), sample(batch, 2, 9), sample(4, 2), sample(batch, 3, 2)
    rows, columns = ROWS[:batch], COLUMNS[:batch]
    index = rows[:, :, None], columns[:, None]
    want = np.einsum("bir,bijrc->bjc", x, w[index]) + b[columns]
    check(blocksparse.sparse_block_dot, lambda *_: want, w, x, rows, b, columns, gradient=batch)
    turned, backwards = w.transpose(1, 0, 3, 2).copy(), (1, 0, 3, 2)
    check(
        lambda w, *v: blocksparse.sparse_block_dot(w.dimshuffle(backwards), *v),
        lambda *_: want,
        turned,
        x,
        rows,
        b,
        columns,
        gradient=False,
    )
    total = w.copy()
    np.add.at(total, index, 0.3 * np.einsum("bir,bjc->bijrc", x, y))
    check(
        blocksparse.sparse_block_outer,
        lambda *_: total,
        w,
        x,
        y,
        rows,
        columns,
        0.3,
        gradient=batch,
    )


@pytest.mark.parametrize("mode", [PYTHON, FAST])
def test_a_bad_block_leaves_the_weights_alone(mode):
    w, rows = theano.shared(np.zeros((3, 4, 9, 2))), T.lmatrix()
    new = blocksparse.sparse_block_outer(w, sample(2, 2, 9), sample(2, 3, 2), rows, COLUMNS)
    step = theano.function([rows], updates={w: new}, mode=mode)
    with pytest.raises(IndexError, match="no block 3 among 3"):
        step([[0, 1], [2, 3]])
    with pytest.raises(ValueError, match="do not fit"):
        step([[0, 1]])
    assert not w.get_value().any()
    step(ROWS)
    assert w.get_value().any()


def cost_of_all_paths(scores, labels):
    p, total = special.softmax(scores, 1) if len(scores) else scores, 0.0
    for path in itertools.product(range(scores.shape[1]), repeat=len(scores)):
        if [k for k, _ in itertools.groupby(path) if k] == [k for k in labels if k >= 0]:
            total += p[np.arange(len(path)), list(path)].prod()
    return -np.log(total) if total else np.inf


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ctc(dtype):
    scores, lengths = sample(5, 6, 3, dtype=dtype), np.array([5, 3, 5, 4, 0, 1], "int32")
    labels = np.array([[1, 2, 1], [2, 2, -1], [1, 1, 2], [-1, -1, -1], [-1, -1, -1], [2, -1, -1]])
    want = [cost_of_all_paths(scores[:n, b], labels[b]) for b, n in enumerate(lengths)]
    check(nnet.ctc.ctc, lambda *_: want, scores, labels, lengths)
    x = T.tensor3(dtype=dtype)
    gradient = T.grad(
        nnet.ctc.ConnectionistTemporalClassification(False)(x, labels, lengths).sum(), x
    )
    assert_close(*(theano.function([x], gradient, mode=mode)(scores) for mode in (FAST, PYTHON)))


@pytest.mark.parametrize("mode", [PYTHON, FAST])
def test_ctc_at_the_limits(mode):
    x, labels, lengths = T.dtensor3(), T.imatrix(), T.ivector()
    cost = nnet.ctc.ctc(x, labels, lengths)
    function = theano.function([x, labels, lengths], [cost, T.grad(cost.sum(), x)], mode=mode)
    costs, gradient = function(sample(2, 1, 3), [[1, 1]], [2])
    assert costs == np.inf and not gradient.any()
    costs, gradient = function([[[0, 0, 2000]]], [[1]], [1])
    assert costs == 2000 and gradient.tolist() == [[[0, -1, 1]]]
    for targets in [([[3]], [2]), ([[0]], [2]), ([[1]], [3]), ([[1]], [-1]), ([[1]], [1, 1])]:
        with pytest.raises(ValueError):
            function(sample(2, 1, 3), *targets)


def test_the_gradient_of_relu_keeps_a_byte_for_each_item_and_no_second_array():
    x, v, w = T.fmatrices(3)
    cost = T.dot(nnet.relu(T.dot(x, v)), w).max()
    nodes = theano.function([x, v, w], T.grad(cost, [v, w]), mode=FAST).maker.fgraph.apply_nodes
    (layer,) = [n for n in nodes if "relu" in str(n.op) and "relu_grad" not in str(n.op)]
    assert sorted(out.dtype for out in layer.outputs) == ["bool", "float32"]
    (before,) = layer.inputs
    assert sum(before in n.inputs for n in nodes) == 1
