"""vmap against a Python loop."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.compile.recompute import Rerun
from theano.gof.graph import nodes_in_order
from theano.ifelse import ifelse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.scan_module import Scan, until

QUICK = theano.Mode("py", "fast_run")
rng = np.random.default_rng(0)
ROWS, W = rng.normal(size=(5, 3)), rng.normal(size=(3, 3))


def loops_in(*outputs):
    return sum(isinstance(node.op, Scan) for node in nodes_in_order((), outputs))


def agrees(fn, *values, slopes=True):
    """Check the values and gradients of vmap(fn), and return its graph."""
    stacks = [T.TensorType(v.dtype.name, [False] * v.ndim)() for v in values]
    items = [T.TensorType(v.dtype.name, [False] * (v.ndim - 1))() for v in values]
    whole, one = theano.vmap(fn)(*stacks), fn(*items)

    def compiled(inputs, out):
        more = [T.grad((out**2).sum(), inputs[0])] if slopes else []
        return theano.function(inputs, [out, *more], QUICK, on_unused_input="ignore")

    each = compiled(items, one)
    for got, wanted in zip(compiled(stacks, whole)(*values), zip(*map(each, *values))):
        assert got.dtype == wanted[0].dtype
        np.testing.assert_allclose(got, np.stack(wanted), rtol=1e-10, atol=1e-12)
    return whole


def test_rules_need_no_loop():
    assert not loops_in(agrees(lambda x: T.tanh(T.dot(x, W)).sum() / x.shape[0], ROWS))


def test_an_op_without_a_rule_runs_in_a_loop():
    twice = theano.as_op([T.dvector], [T.dvector])(np.cumprod)
    assert loops_in(agrees(lambda x: twice(x) + x, ROWS, slopes=False)) == 1


def test_shapes_may_differ_between_items_on_the_way():
    agrees(lambda x: T.exp(x[x > 0]).sum() * x, ROWS)
    agrees(lambda x: ifelse(x[0] > 0, x[x > 0], x[x < 0]).sum(), ROWS)
    agrees(lambda x, n: (x[:n] * 2).sum(), ROWS, np.array([0, 3, 1, 2, 2]))


def test_a_gradient_for_each_item():
    w = theano.shared(W)
    agrees(lambda x: T.grad(T.tanh(T.dot(x, w)).sum(), w), ROWS)


def test_nesting_and_axes():
    a, b = T.dmatrices("ab")
    inner = theano.vmap(lambda x, y: ((x - y) ** 2).sum(), (None, 1))
    table = theano.vmap(inner, (0, None), out_axes=-1)(a, b)
    wanted = ((ROWS[None] - W.T[:, None]) ** 2).sum(-1)
    np.testing.assert_allclose(table.eval({a: ROWS, b: W}), wanted)


def test_nests_of_arguments_and_results():
    a = T.dmatrix()
    mapped = theano.vmap(
        lambda p, by: {"sum": p["x"].sum() * by, "rest": (p["k"], 7)},
        ({"x": 1, "k": None},),
        {"sum": 0, "rest": (None, 0)},
    )
    found = mapped({"x": a, "k": T.constant(3)}, by=2)
    np.testing.assert_allclose(found["sum"].eval({a: ROWS}), 2 * ROWS.sum(0))
    assert found["rest"][0].eval() == 3
    assert found["rest"][1].eval({a: ROWS}).tolist() == [7, 7, 7]


def test_a_loop_stays_one_loop():
    def recurrent(xs):
        step = lambda x, h2, h1: T.tanh(T.dot(h1, W) + x - h2)  # noqa: E731
        return theano.scan(step, xs, dict(initial=T.zeros((2, 3), "float64"), taps=[-2, -1]))[0]

    xs = rng.normal(size=(4, 6, 3))
    assert loops_in(agrees(recurrent, xs)) == 1
    agrees(lambda xs: T.grad(recurrent(xs)[-1].sum(), xs), xs)


def test_items_stop_at_their_own_steps():
    def doubled(x):
        return theano.scan(lambda v: (2 * v, until(abs(v) > 2)), None, x, n_steps=20)[0][-1]

    agrees(doubled, ROWS[:, 0])


@pytest.mark.parametrize("indices", [[0, 7, 2, 9, 1], [8] * 5, [1] * 5])
def test_a_branch_runs_only_for_its_items(indices):
    agrees(lambda x, i: ifelse(i < 3, x[i] ** 2, x.sum()), ROWS, np.array(indices))


def test_a_long_chain_of_conditions():
    def chain(x):
        for k in range(30):
            x = ifelse(x.sum() > k / 10, x * 0.9, x + 0.1)
        return x

    agrees(chain, ROWS, slopes=False)


def test_a_shared_condition_stays_lazy():
    c, a = T.iscalar(), T.dmatrix()
    picked = theano.vmap(lambda x: ifelse(c, x[5], T.constant(1.0, dtype="float64")))(a)
    assert picked.eval({c: 0, a: ROWS}).tolist() == [1] * 5


def test_graphs_as_ops_keep_their_overrides():
    x = T.dvector()
    assert not loops_in(agrees(theano.OpFromGraph([x], [x**3]), ROWS))
    agrees(theano.OpFromGraph([x], [x**3], grad_overrides=lambda _, g: [-g[0]]), ROWS)


def test_a_recomputed_block_stays_one():
    block, a = theano.recompute(lambda x: T.tanh(T.tanh(T.dot(x, W)))), T.dmatrix()
    inside = theano.vmap(lambda x: T.grad(block(x).sum(), x))(a)
    for slope in inside, T.grad(theano.vmap(block)(a).sum(), a):
        f = theano.function([a], slope, QUICK)
        assert sum(isinstance(node.op, Rerun) for node in f.maker.fgraph.apply_nodes) == 1
        np.testing.assert_allclose(f(ROWS), T.grad(block(a).sum(), a).eval({a: ROWS}))


def test_each_item_has_its_own_draw():
    streams, a = MRG_RandomStreams(1), T.dmatrix()
    draw = theano.function([a], theano.vmap(lambda x: x + streams.uniform(x.shape))(a), QUICK)
    assert len(np.unique([draw(np.zeros((4, 3))) for _ in range(2)])) == 24


def test_an_empty_batch():
    a = T.dmatrix()
    assert theano.vmap(lambda x: T.sort(x)[1:] * 2)(a).eval({a: ROWS[:0]}).shape == (0, 2)


def test_truth_values_stay():
    a = T.dmatrix()
    positive = theano.vmap(lambda x: x.sum() > 0)(a)
    np.testing.assert_array_equal(a[positive].eval({a: ROWS}), ROWS[ROWS.sum(1) > 0])


def test_errors():
    a, b = T.dmatrices("ab")
    with pytest.raises(ValueError, match="differ in the length"):
        theano.vmap(lambda x, y: x)(a, b).eval({a: ROWS, b: W})
    for options, args, message in [
        (dict(in_axes=(0,)), (a, b), "for 2 values"),
        (dict(in_axes=None), (a, b), "names none"),
        (dict(out_axes=None), (a, b), "differs between the items"),
        ({}, (a, 1.0), "a scalar"),
    ]:
        with pytest.raises(ValueError, match=message):
            theano.vmap(lambda x, y: x + y, **options)(*args)


def test_value_and_grad():
    x = T.dscalar()
    assert theano.function([x], theano.value_and_grad(x**2, x), QUICK)(3) == [9, 6]
