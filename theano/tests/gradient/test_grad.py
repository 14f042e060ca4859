import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import gradient
from theano.tests.support import PYTHON, assert_close

x, y = T.dscalars("x", "y")
v = T.dvector("v")


def at(output, value=3.0, var=x):
    return theano.function([var], output, PYTHON, on_unused_input="ignore")(value)


class Given(theano.Op):
    """The identity, with the gradient that `rule` gives."""

    itypes = otypes = [T.dscalar]

    def __init__(self, rule):
        self.rule = rule

    def perform(self, node, inputs, output_storage):
        output_storage[0][0] = inputs[0].copy()

    def grad(self, inputs, output_grads):
        return self.rule(self, *output_grads)


def test_the_result_has_the_form_of_wrt():
    assert [type(T.grad(x * y, wrt)) for wrt in ([x], (x, y))] == [list, tuple]
    cost = x * y
    cost.name = "cost"
    assert T.grad(cost, x).name == "(dcost/dx)"


def test_higher_orders_and_inner_variables():
    square = x * x
    first, by_square = T.grad(square * square, [x, square])
    assert at([first, T.grad(first, x), by_square, T.grad(x, x)]) == [108, 108, 18, 1]


def test_the_gradient_has_the_type_of_its_variable():
    row, matrix = T.frow(), T.dmatrix()
    g = T.grad((row * matrix).sum(), row)
    assert g.type == row.type
    assert g.eval({row: [[0, 0]], matrix: [[1, 2], [3, 4]]}).tolist() == [[4, 6]]


def test_integers():
    n = T.lscalar()
    assert at(T.grad(x.astype("int64") * x, x)) == 3
    assert at(T.grad(n * 2, n), 3, n) == 0
    assert at(T.grad(n * 2.5, n), 3, n) == 2.5


def test_disconnected_inputs():
    with pytest.raises(gradient.DisconnectedInputError, match="y"):
        T.grad(x, y)
    with pytest.raises(gradient.DisconnectedInputError):
        T.grad(x * v.shape[0], v)
    with pytest.warns(UserWarning):
        assert at(T.grad(x, v, disconnected_inputs="warn"), [1, 2], v).tolist() == [0, 0]
    assert T.grad(x, y, disconnected_inputs="ignore", return_disconnected="None") is None


def test_consider_constant_and_known_grads():
    square = x * x
    assert at(T.grad(square * x, x, consider_constant=[square])) == 9
    assert at(T.grad(None, x, known_grads={square: x})) == 18
    assert at(T.grad(x, x, known_grads={square: x})) == 19


@pytest.mark.parametrize(
    "barrier, wanted",
    [
        (gradient.zero_grad, 3),
        (gradient.disconnected_grad, 3),
        (lambda z: gradient.grad_clip(z, -1, 1), 4),
        (lambda z: gradient.grad_scale(z, -2), -3),
    ],
)
def test_barriers(barrier, wanted):
    assert at([barrier(x), T.grad(barrier(x) * x, x)]) == [3, wanted]


@pytest.mark.parametrize(
    "build, point, wanted",
    [
        (lambda z: T.log(1 + T.exp(z)), 800, 1),
        (lambda z: T.log(T.nnet.sigmoid(z)), -800, 1),
        (lambda z: 1 / (1 + T.exp(-z)), -800, 0),
        (lambda z: T.log(T.exp(T.stack(z, z)).sum()), 800, 1),
        (abs, 0, 0),
        (lambda z: z**2, 0, 0),
        (lambda z: z**0, 0, 0),
    ],
)
def test_hard_points_without_the_optimizer(build, point, wanted):
    assert_close(at(T.grad(build(x), x), point), wanted)


@pytest.mark.parametrize(
    "rule, error",
    [
        (lambda op, gz: [gradient.grad_undefined(op, 0, gz)], gradient.NullTypeGradError),
        (lambda op, gz: [gradient.grad_not_implemented(op, 0, gz)], gradient.NullTypeGradError),
        (lambda op, gz: [None], TypeError),
        (lambda op, gz: [gz.astype("int8")], TypeError),
        (lambda op, gz: [gz, gz], ValueError),
        (lambda op, gz: [gz * v], ValueError),
    ],
)
def test_bad_gradients_name_their_op(rule, error):
    cost = Given(rule)(x) * y
    with pytest.raises(error, match="Given"):
        T.grad(cost, x)
    assert T.grad(cost, y).eval({x: 3, y: 1}) == 3


@pytest.mark.parametrize("cost, wrt", [(v, v), (3.0, x), (x, 3.0), (None, x)])
def test_bad_arguments(cost, wrt):
    with pytest.raises(TypeError):
        T.grad(cost, wrt)


@pytest.mark.parametrize("factor", [1.01, np.nan])
def test_verify_grad_notices(factor):
    with pytest.raises(gradient.GradientError):
        gradient.verify_grad(Given(lambda op, gz: [gz * factor]), [np.array(1.0)], mode=PYTHON)
