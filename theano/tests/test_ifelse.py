"""ifelse computes one branch only, whatever the optimizer does."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import function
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
