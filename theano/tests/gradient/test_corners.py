"""Gradients at ties, through complex values, of items left out, and their order."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import theano
import theano.tensor as T

cases = pytest.mark.parametrize

close = assert_allclose


@cases("largest", [lambda v: v.max(), lambda v: T.maximum(v[0], v[1])], ids=["max", "maximum"])
def test_a_tie_does_not_multiply_the_gradient(largest):
    shift = T.dscalar("shift")
    assert_allclose(T.grad(largest(np.zeros(4) + shift), shift).eval({shift: 1}), 1)


THROUGH_COMPLEX = {
    "imag of a product": lambda s: T.imag(s * 1j),
    "squared magnitude": lambda s: abs(1 + s * 1j) ** 2,
    "imag of exp": lambda s: T.imag(T.exp(1j * s)),
}


@cases("name", THROUGH_COMPLEX)
def test_gradient_of_a_real_cost_through_complex_values(name):
    s = T.dscalar("s")
    cost = THROUGH_COMPLEX[name](s)
    f = theano.function([s], cost)
    slope = (f(2 + 1e-6) - f(2 - 1e-6)) / 2e-6
    assert_allclose(T.grad(cost, s).eval({s: 2.0}), slope, rtol=1e-6)


@cases("pick", [lambda y, x: y[1], lambda y, x: y[(x > 0).nonzero()].sum()], ids=["item", "mask"])
def test_items_that_an_index_leaves_out_have_a_gradient_of_zero(pick):
    x = T.dvector("x")
    assert_allclose(T.grad(pick(T.log(x), x), x).eval({x: [0, 4]}), [0, 0.25])


def test_known_grads_replace_what_the_cost_would_give():
    x = T.dvector()
    hidden = 2 * x
    gradient = theano.grad(hidden.sum(), x, known_grads={hidden: 10 * T.ones_like(x)})
    close(gradient.eval({x: [1.0, 2.0]}), [20, 20])


def test_hessian_times_a_vector_is_zero_for_a_linear_cost():
    w = theano.shared(np.ones(3))
    cost = T.dot(T.arange(3.0).reshape((1, 3)), w).sum()
    close(T.Rop(T.grad(cost, w), w, w).eval(), np.zeros(3))


def test_gradient_of_a_quotient_does_not_square_the_divisor():
    x, y = T.fvectors("xy")
    f = theano.function([x, y], T.grad((x / y).sum(), y))
    result = f(np.float32([0, 1e-25, 1e20]), np.float32([1e-25, 1e-25, 1e20]))
    np.testing.assert_allclose(result, [0, -1e25, -1e-20], rtol=1e-6)


def free_inputs(variable):
    found = theano.gof.graph.inputs([variable])
    return [v for v in found if not isinstance(v, theano.gof.graph.Constant)]


def test_a_gradient_lists_its_inputs_in_the_order_of_its_cost():
    """pymc3's find_hessian orders rows by the cost's inputs, and columns by the gradient's."""
    mean, log_scale = T.dscalars("mean", "log_scale")
    data = np.array([1.0, 2.0, 4.0])
    cost = mean**2 / 2 + 3 * log_scale + (T.exp(-2 * log_scale) * (data - mean) ** 2).sum() / 2
    slopes = T.stack(T.grad(cost, free_inputs(cost)))
    rows = [T.stack(T.grad(slopes[k], free_inputs(slopes))) for k in range(2)]
    hessian = T.stack(rows).eval({mean: 2.0, log_scale: 0.0})
    np.testing.assert_allclose(hessian, [[4, 2], [2, 10]])


def test_gradient_of_a_repeated_stencil_is_optimized_without_error():
    x = h = T.dvector()
    for _ in range(40):
        h = 0.5 * (h[1:] + h[:-1])
    with theano.change_flags(on_opt_error="raise"):
        f = theano.function([x], T.grad((h**2).sum(), x))
    np.testing.assert_allclose(f(np.ones(43)).sum(), 6)


def test_grad_scale_by_an_array_leaves_the_optimizer_working():
    x = T.dscalar("x")
    scaled = theano.gradient.grad_scale(x, np.array(0.5))
    f = theano.function([x], T.log(1 + T.exp(scaled)), mode="FAST_RUN")
    assert f(800.0) == 800.0


@cases(
    "pick",
    [
        lambda y: (y * y).reshape(2, 1).sum(1)[1],
        lambda y: T.dot(y[:, None], np.ones((1, 1)))[1, 0] ** 2,
        lambda y: T.set_subtensor(y[0], 0).sum() ** 2,
        lambda y: T.split(y, [1, 1], 2)[1].sum() ** 2,
        lambda y: T.switch(np.array([False, True]), y[::-1][::-1], 0).sum() ** 2,
        lambda y: theano.map(lambda item: item * item, y)[0][1],
    ],
)
def test_zeros_for_items_left_out_pass_through_other_ops(pick):
    x = T.dvector("x")
    assert_allclose(T.grad(pick(T.sqrt(x)), x).eval({x: [0, 4]}), [0, 1])


def test_a_zero_that_a_picked_item_happens_to_get_keeps_its_second_derivative():
    x = T.dvector("x")
    hessian = theano.gradient.hessian(T.log(x)[1] ** 2, x)
    assert_allclose(hessian.eval({x: [0, 1]}), [[0, 0], [0, 2]])


def test_lop_adds_where_one_result_is_computed_from_another():
    x = T.dvector()
    y, ones = 2 * x, T.ones_like(x)
    assert_allclose(T.Lop([y, 3 * y], x, [ones, ones]).eval({x: [1.0]}), [8])


def test_a_complex_cost_is_refused():
    z = T.zscalar()
    with pytest.raises(TypeError, match="must be real"):
        T.grad(z * z, z)
