"""Rop, subgraph_grad, the ops that steer gradients, and branches that are not selected."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import function, gradient
from theano.tests.support import PYTHON, assert_close, check_gradient, sample

EXPRESSIONS = """
    T.tanh(x) * x[0]; x.dot(x.T); x.prod(0); x.max(1); x.var(); x[[1, 1], ::-1]; T.nnet.softmax(x)
    T.log(T.nnet.sigmoid(x)); T.set_subtensor(x[0], x[1] ** 2); T.concatenate([x, x**3], 1)
    T.maximum(x, 0); T.log(T.exp(x).sum(1)); T.cumprod(x, 1); T.sort(x); T.repeat(x, 2, 0) ** 2
    T.nlinalg.det(x[:, :2]); T.nlinalg.matrix_inverse(x[:, :2]); T.alloc(x[0, 0], 2)
    x.reshape((3, 2)); gradient.grad_clip(x, 1, 2); x * x.argmax()
"""


@pytest.mark.parametrize(
    "text", [t.strip() for t in EXPRESSIONS.replace("\n", ";").split(";") if t.strip()]
)
def test_rop_is_the_directional_derivative(text):
    x, v = T.dmatrices("x", "v")
    y, (a, b) = eval(text, dict(T=T, gradient=gradient, x=x)), (sample(2, 3), sample(2, 3, seed=1))
    f = function([x], y, PYTHON)
    slope = function([x, v], T.Rop(y, x, v), PYTHON, on_unused_input="ignore")(a, b)
    assert_close(slope, (f(a + 1e-6 * b) - f(a - 1e-6 * b)) / 2e-6, 1e-6)


def test_rop_of_an_unrelated_result():
    x, y = T.dscalars("x", "y")
    with pytest.raises(gradient.DisconnectedInputError):
        T.Rop(y * 2, x, x)
    assert T.Rop(y * 2, x, x, "ignore", "none") is None
    with pytest.raises(ValueError, match="eval_point 0"):
        T.Rop(x * 2, x, T.dvector())


def test_subgraph_grad_continues_where_it_stopped():
    x, w = T.dscalars("x", "w")
    hidden = x * w
    (first,), (carried,) = theano.subgraph_grad([w], [hidden], cost=hidden**2 + w)
    (second,), _ = theano.subgraph_grad([w], [x], start={hidden: carried})
    assert function([x, w], [first, second])(2, 3) == [1, 24]


@pytest.mark.parametrize(
    "barrier, slope",
    [
        (gradient.zero_grad, 9),
        (gradient.disconnected_grad, 9),
        (lambda v: gradient.grad_scale(v, 2), 45),
        (lambda v: gradient.grad_clip(v, -1, 1), 15),
    ],
)
def test_barriers(barrier, slope):
    x = T.dscalar()
    y = barrier(x * x) * x
    assert function([x], [y, T.grad(y, x)])(3) == [27, slope]


@pytest.mark.parametrize(
    "branch",
    [
        T.log,
        lambda x: T.sqrt(x) * T.sqrt(x),
        lambda x: 1 / x + T.log(x.astype("float32")),
        lambda x: T.switch(x > 1, T.log(x), x**0.5),
    ],
)
@pytest.mark.parametrize("mode", [None, PYTHON])
def test_a_branch_that_is_not_selected_adds_nothing(branch, mode):
    x = T.dvector()
    slope = T.grad(T.switch(x > 0, branch(x), 3 * x).sum(), x)
    with np.errstate(all="ignore"):
        first, second = function([x], [slope, T.grad(slope.sum(), x)], mode)([-1, 0, 2])
    assert first[:2].tolist() == [3, 3] and second[:2].tolist() == [0, 0]
    assert_close(first[2:], T.grad(branch(x).sum(), x).eval({x: [2]}), 1e-6)


def test_masks_go_through_sums_and_broadcasts():
    s, v = T.dscalar(), T.dvector()
    costs = [T.switch(s > 0, T.log(s * v).sum(), s), T.switch(v > 9, T.sqrt(s) * v, s).sum()]
    assert function([s, v], [T.grad(cost, s) for cost in costs])(0, [1, 2]) == [1, 2]


def test_a_selected_branch_keeps_its_second_derivative_where_the_first_is_zero():
    def build(x, w):
        return T.grad((T.switch(x > 0, T.exp(x), 0) * w).sum(), x)

    check_gradient(build, np.array([-1.0, 1.0]), np.zeros(2))
