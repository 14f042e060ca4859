"""ifelse computes one branch only, whatever the optimizer does."""

import gc
import random
import weakref

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import function
from theano.gof.laziness import Branches
from theano.ifelse import ifelse
from theano.tests.support import (
    FAST,
    PYTHON,
    assert_close,
    check_gradient,
    op_names,
    python_nodes,
    sample,
)

every_mode = pytest.mark.parametrize(
    "mode", [FAST, PYTHON, theano.Mode("vm"), theano.Mode("cvm_nogc")], ids=str
)


@every_mode
def test_a_branch_that_would_fail_is_not_run_nor_its_gradient(mode):
    x, y, i = T.dvector(), T.dvector(), T.lscalar()
    e = T.exp(x)
    out = ifelse(i < x.shape[0], e[i] * (e * y).sum(), (e * 2).sum()) + e.sum()
    f = function([x, y, i], [out, *T.grad(out, [x, y])], mode)
    assert [v.tolist() for v in f([0, 0], [1, 2, 3], 7)] == [6, [3, 3], [0, 0, 0]]
    assert [v.tolist() for v in f([0, 0], [1, 2], 1)] == [5, [2, 6], [1, 1]]


@every_mode
def test_a_node_that_two_conditions_share_runs_only_if_one_needs_it(mode):
    x, a, b = T.dvector(), *T.iscalars(2)
    f = function([x, a, b], ifelse(a, x[3] + 1, x[0]) * ifelse(b, x[3] + 2, x[0]), mode)
    assert f([5], 0, 0) == 25
    assert [f([1, 0, 0, 3], *c) for c in [(1, 0), (0, 1), (1, 1)]] == [4, 5, 20]


@every_mode
def test_deep_nesting(mode):
    k = out = T.lscalar()
    for value in range(1200):
        out = ifelse(T.eq(k, value), np.int64(-value), out)
    f = function([k], out, mode.excluding("fusion") if mode is FAST else mode)
    assert [f(3), f(5000)] == [-3, 5000]


def test_an_update_through_ifelse_runs_in_c():
    w, c = theano.shared(np.ones(2)), T.iscalar()
    f = function([c], [], updates=[(w, ifelse(c, w * 2, w))])
    f(1), f(0), f(1)
    assert w.get_value().tolist() == [4, 4] and not python_nodes(f)


@pytest.mark.parametrize("sign", [1, -1])
def test_derivatives(sign):
    def build(x, y):
        inner = ifelse(y[0] > 0, x * y, T.sin(x))
        return ifelse(x[0] > 0, inner * x, inner + y**2)

    arrays = sign * abs(sample(3)), sample(3, seed=1)
    check_gradient(build, *arrays)
    check_gradient(lambda x, y: T.grad((build(x, y) ** 2).sum(), x), *arrays)
    check_gradient(lambda x, y: T.Rop(build(x, y), x, y), *arrays)


def test_known_conditions_and_equal_branches_go():
    x, y, c = T.dvector(), T.dvector(), T.iscalar()
    f = function([x, y, c], [ifelse(0, x, y), ifelse(c, T.exp(x), T.exp(x))])
    assert not op_names(f)["IfElse"]
    assert_close(f([0], [2], 1), [[2], [1]])
    assert op_names(function([x, y, c], ifelse(c, x, y)))["IfElse"]


def test_the_shape_follows_the_condition():
    x, y, c = T.dvector(), T.dvector(), T.iscalar()
    f = function([x, y, c], ifelse(c, x, y).shape[0])
    assert [f([1], [1, 2], 1), f([1], [1, 2], 0)] == [1, 2]


@pytest.mark.parametrize(
    "condition, other", [(T.ivector(), T.dvector()), (T.iscalar(), T.fvector())]
)
def test_bad_types(condition, other):
    with pytest.raises(TypeError, match="ifelse"):
        ifelse(condition, T.dvector(), other)


@every_mode
def test_the_gradient_of_what_two_conditions_share_runs_only_if_one_needs_it(mode):
    x, a, b = T.dvector(), *T.iscalars(2)
    both = T.log(x[3])
    f = function([x, a, b], T.grad(ifelse(a, both, x[0]) + ifelse(b, 2 * both, x[0]), x), mode)
    assert [f(values, 0, 0)[-1] for values in ([5], [5, 0, 0, 0])] == [2, 0]
    assert [f([1, 0, 0, 1], *c)[3] for c in [(1, 0), (0, 1), (1, 1)]] == [1, 2, 3]


def chain(count, is_nested):
    x = y = T.dvector()
    case, scales = T.lscalar(), T.dscalars(count)
    for k, scale in enumerate(scales):
        y = ifelse(T.eq(case, k), T.tanh(x * scale), T.sin(y) if is_nested else y)
    return T.grad(y.sum(), [x, *scales])


@pytest.mark.parametrize("is_nested", [False, True])
def test_the_gradient_of_a_chain_grows_in_step_with_it(is_nested):
    short, long = (len(theano.gof.graph.ancestors(chain(n, is_nested))) for n in (110, 1100))
    assert long < 10.5 * short


def test_guards_keep_no_graph_alive():
    case = next(
        v
        for v in theano.gof.graph.inputs(chain(5, False))
        if v.type == T.lscalar and not hasattr(v, "data")
    )
    reference = weakref.ref(case)
    del case
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize("seed", range(40))
def test_random_conditions_have_the_derivatives_of_the_branches_that_they_take(seed):
    x, flags = T.dvector(), T.ivector()
    conditions = [flags[k] for k in range(3)]

    def derivatives(choose):
        rng, pool = random.Random(seed), [x, T.sin(x)]
        for _ in range(12):
            a, b, k = rng.choice(pool[-3:]), rng.choice(pool), rng.randrange(3)
            pair = rng.sample([a, b], 2)
            pool.append(choose(k, *pair) if rng.random() < 0.6 else T.sin(a * b))
        slope = T.grad((pool[-1] ** 2).sum(), x)
        return [slope, T.grad((slope**2).sum(), x)]

    lazy = function(
        [x, flags],
        derivatives(lambda k, a, b: ifelse(conditions[k], a, b)),
        PYTHON,
        on_unused_input="ignore",
    )
    for taken in np.ndindex(2, 2, 2):
        plain = derivatives(lambda k, a, b, taken=taken: a if taken[k] else b)
        assert_close(lazy(sample(2), taken), function([x], plain, PYTHON)(sample(2)), 1e-9)


@every_mode
def test_many_branches_share_a_lazy_chain(mode):
    x, depth = T.dvector(), T.lscalar()
    total, exits = x[0], []
    for k in range(60):
        total = 2 * total + x[k]
        exits.append(ifelse(T.eq(depth, k), total, np.float64(0)))
    f = function([x, depth], T.add(*exits), mode)
    for k in (59, 0, 30, 9):
        assert f(np.ones(k + 1), k) == 2.0 ** (k + 2) - 1
    assert f([], -1) == 0
    graph = f.maker.fgraph
    needs = Branches(graph.toposort(), graph.outputs).needs
    assert sum(len(side) for sides in needs.values() for side in sides) < 6 * len(graph.apply_nodes)
