"""Merging slices and moving them towards the inputs."""

import itertools

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor.rewrites.slices import _composed
from theano.tests.support import FAST, UNFUSED, rewritten, sample


def largest_result(build, *arrays):
    """Return the most items that a node of the optimized graph, other than a view, computes."""
    rewritten(build, *arrays)
    inputs = [T.TensorType(a.dtype.name, [False] * a.ndim)() for a in arrays]
    graph = theano.function(inputs, build(*inputs), mode=UNFUSED.excluding("inplace")).maker.fgraph
    made = [n.outputs[0] for n in graph.apply_nodes if not getattr(n.op, "view_map", None)]
    sizes = theano.function(graph.inputs, made, mode=theano.Mode("py", None), accept_inplace=True)
    return max(result.size for result in sizes(*arrays))


def test_composition_keeps_values_and_errors():
    def outcome(items, *indices):
        try:
            for index in indices:
                items = items[index]
        except IndexError:
            return "error"
        return items

    bounds = [None, 0, 1, 3, -1]
    slices = [slice(*s) for s in itertools.product(bounds, bounds, [None, 2, -1])]
    pairs = itertools.product(slices, [*slices, -2, -1, 0, 1, 2])
    merged = [(a, b, c) for a, b in pairs if (c := _composed(a, b)) is not None]
    assert len(merged) > 1000
    for (first, second, both), n in itertools.product(merged, range(8)):
        assert outcome(range(n), first, second) == outcome(range(n), both)


@pytest.mark.parametrize(
    "build, count",
    [
        (lambda x, i: x[1:][2:4], 1),
        (lambda x, i: x[i][::2], 1),
        (lambda x, i: x[:, i:][1], 1),
        (lambda x, i: x[::-1][::-1], 0),
        (lambda x, i: x[1:][-1], 2),
        (lambda x, i: x[i:][1:], 2),
    ],
)
def test_merge(build, count):
    assert rewritten(build, sample(6, 5), 2)["Subtensor"] == count


@pytest.mark.parametrize(
    "build",
    [
        lambda x, v: T.exp(x)[2],
        lambda x, v: (T.tanh(x) * x + v)[-1:],
        lambda x, v: T.tanh(T.dot(x, x.T) + 1)[1],
        lambda x, v: T.dot(x.T, x)[:, 0],
        lambda x, v: T.dot(x, v)[:2].sum() + T.dot(v, x.T)[0],
        lambda x, v: T.alloc(v[0], *[x.shape[0]] * 2)[1:3, ::2],
    ],
)
def test_only_the_part_is_computed(build):
    assert largest_result(lambda x, v: build(x, v) + v[0], sample(6, 5), sample(5)) <= 6


def test_what_is_needed_anyway_is_computed_once():
    assert rewritten(lambda x: T.exp(x)[0] + T.exp(x).sum(), sample(4))["Exp"] == 1


@pytest.mark.parametrize(
    "build, error",
    [
        (lambda x, y: (x + y)[:2], ValueError),
        (lambda x, y: (1 // x)[1:], ZeroDivisionError),
        (lambda x, y: T.exp(x)[3], IndexError),
        (lambda x, y: x[3:][-1], IndexError),
        (lambda x, y: T.zeros(x.shape)[3], IndexError),
        (lambda x, y: T.zeros([x[0] - 1])[:2], ValueError),
        (lambda x, y: T.dot(T.outer(x, x), y)[0], ValueError),
    ],
)
def test_errors_stay(build, error):
    x, y = T.lvectors(2)
    with pytest.raises(error):
        theano.function([x, y], build(x, y), mode=FAST, on_unused_input="ignore")([0, 1, 2], [1, 2])


def test_a_slice_does_not_hide_an_unstable_pattern():
    x = T.dmatrix()
    f = theano.function([x], T.log(T.nnet.softmax(x))[0, 0], mode=FAST)
    assert f(np.array([[-1000.0, 0]])) == -1000


def test_a_long_chain_of_slices_becomes_one():
    def chain(x):
        for _ in range(300):
            x = T.tanh(x)[1:]
        return x

    assert rewritten(chain, sample(305))["Subtensor"] == 1
