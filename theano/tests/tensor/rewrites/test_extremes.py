"""Rewrites at saturated values, and stable forms behind ops that move values."""

import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import theano
import theano.tensor as T
from theano.tests.support import FAST

cases = pytest.mark.parametrize

close, f32 = assert_allclose, np.float32


VIEWS = {
    "flatten": lambda p: p.flatten(),
    "reshape": lambda p: p.reshape((-1,)),
    "transpose": lambda p: p.T[0],
    "column": lambda p: p[:, 0],
}


def test_a_switched_zero_times_a_logarithm_of_zero_is_zero():
    p = T.dvector()
    close((T.switch(p > 0, p, 0) * T.log(p)).eval({p: [1.0, 0.0]}), [0, 0])


def test_a_value_over_its_magnitude_is_its_sign():
    x = T.dvector()
    close((x / abs(x)).eval({x: [-3.0, 0.0, 2.0]}), [-1, 0, 1])


@cases("view", VIEWS)
def test_crossentropy_of_a_reshaped_sigmoid_stays_finite(view):
    z, y = T.fmatrix("z"), T.fvector("y")
    loss = T.nnet.binary_crossentropy(VIEWS[view](T.nnet.sigmoid(z)), y)
    result = theano.function([z, y], loss)(f32([[20], [20], [-120]]), f32([1, 0, 0]))
    assert_allclose(result, [0, 20, 0], atol=1e-5)


@cases("view", VIEWS)
def test_gradient_of_the_crossentropy_of_a_reshaped_sigmoid_stays_finite(view):
    z, y = T.fmatrix("z"), T.fvector("y")
    loss = T.nnet.binary_crossentropy(VIEWS[view](T.nnet.sigmoid(z)), y).sum()
    result = theano.function([z, y], T.grad(loss, z))(f32([[20], [20], [-120]]), f32([1, 0, 0]))
    assert_allclose(result, [[0], [1], [0]], atol=1e-5)


def test_log_of_a_softmax_reshaped_to_three_axes_stays_finite():
    z = T.ftensor3("z")
    p = T.nnet.softmax(z.reshape((-1, z.shape[2]))).reshape(z.shape, ndim=3)
    loss = -T.log(p)[0, 0, 0]
    value, gradient = theano.function([z], [loss, T.grad(loss, z)])(f32([[[0, 120]]]))
    assert_allclose([value, *gradient.ravel()], [120, -1, 1], 1e-5)


@cases("dtype, tiny", [("float32", 1e-8), ("float64", 1e-20)])
def test_epsilon_added_after_one_minus_p_is_kept(dtype, tiny):
    p, tiny = T.vector("p", dtype), np.array(tiny, dtype)
    values = np.array([0.5, 1], dtype)
    assert_allclose(T.log(1 - p + tiny).eval({p: values}), np.log(1 - values + tiny), 1e-5)


def test_epsilon_bounds_the_loss_of_a_saturated_sigmoid():
    z, y, tiny = T.fvector("z"), T.fvector("y"), f32(1e-8)
    p = T.nnet.sigmoid(z)
    loss = -(y * T.log(p + tiny) + (1 - y) * T.log(1 - p + tiny))
    assert_allclose(loss.eval({z: f32([60]), y: f32([0])}), [-np.log(1e-8)], 1e-5)


def test_logsumexp_of_constants_is_stable():
    values = np.array([1000.0, 2000.0])
    assert_allclose(T.log(T.exp(T.constant(values)).sum()).eval(), 2000)


def test_exact_division_by_a_constant_stays_exact():
    x = T.dvector()
    f = theano.function([x], [T.cast(x * 7.0 / 10, "int32"), T.ceil(-x / 49.0)])
    values = np.array([49.0, 90.0])
    np.testing.assert_array_equal(
        f(values), [(values * 7.0 / 10).astype(int), np.ceil(-values / 49)]
    )


def test_constants_of_a_scan_are_freed_with_the_function():
    def use_once():
        x, matrix = T.dvector(), T.constant(np.full((3, 3), 0.3125))
        states, _ = theano.scan(lambda h: T.tanh(T.dot(h, matrix)), outputs_info=x, n_steps=3)
        theano.function([x], states)(np.ones(3))
        return weakref.ref(matrix.data)

    references = [use_once() for _ in range(100)]
    gc.collect()
    assert sum(reference() is not None for reference in references) < 70


def test_a_loss_outside_a_loop_is_stable_and_goes_back_through_it_once():
    x, w = T.dvector("x"), T.dscalar("w")

    def step(item, h):
        return T.tanh(h * w + item), T.nnet.sigmoid(h * w + item)

    (states, p), _ = theano.scan(step, x, [np.float64(0), None])
    cost = T.nnet.binary_crossentropy(p, 0.5).sum() + states.sum()
    f = theano.function([x, w], [cost, T.grad(cost, x)], theano.compile.FAST_RUN)
    value, slopes = f([800, -900], 0)
    assert (value, slopes.tolist()) == (850, [0.5, -0.5])
    assert sum(hasattr(node.op, "body") for node in f.maker.fgraph.apply_nodes) == 2


def test_a_gradient_for_what_a_stable_form_would_skip():
    z = T.dmatrix("z")
    p = T.nnet.sigmoid(z).flatten()
    assert_allclose(T.grad(T.log(p).sum(), p).eval({z: [[0.0]]}), [2])


def test_a_move_with_no_form_behind_it_stays_where_it_is():
    x = T.dmatrix("x")
    f = theano.function([x], T.log(T.cosh(x)[[0]]), FAST.excluding("fusion"))
    assert "log" in str(f.maker.fgraph.outputs[0].owner.op)


def test_floats_are_regrouped_only_by_the_tag():
    x, y = T.dscalars("x", "y")
    plain, regrouped = (
        theano.function([x, y], x / y / y, mode)(1e-200, 1e-200)
        for mode in (theano.Mode("py", "fast_run"), theano.Mode("py").including("regroup"))
    )
    assert (plain, regrouped) == (1e200, np.inf)


def test_an_op_that_cannot_be_hashed_leaves_the_optimizer_working():
    class Scale(theano.Op):
        __props__ = ("factors",)
        itypes = otypes = [T.dvector]
        factors = np.ones(2)

        def perform(self, node, inputs, output_storage):
            output_storage[0][0] = inputs[0] * self.factors

    x = T.dvector("x")
    assert T.log(1 + T.exp(Scale()(x))).eval({x: [800, 800]}).tolist() == [800, 800]


def _shifted(x, axis, keepdims=False):
    return T.log(T.exp(x - x.max(axis, keepdims=True)).sum(axis, keepdims=keepdims))


@cases(
    "build, cancels",
    [
        (lambda x: _shifted(x, 0) + x.max(0), True),
        (lambda x: x.max(1, keepdims=True) + _shifted(x, 1, True), True),
        (lambda x: _shifted(x, None) + x.max(), True),
        (lambda x: _shifted(x, 0) + x.max(1), False),
        (lambda x: _shifted(x, 1, True) + x.max(1), False),
        (lambda x: T.log(T.exp(x - x.max(1)).sum(1)) + x.max(1), False),
    ],
)
def test_the_maximum_of_a_logsumexp_by_hand_is_not_differentiated(build, cancels):
    x = T.dmatrix("x")
    text = theano.printing.debugprint(T.grad(build(x).sum(), x), file="str")
    assert ("eq" not in text) == cancels
    T.verify_grad(build, [np.random.default_rng(0).random((3, 3))], rng=np.random.RandomState(0))


@cases(
    "change",
    [lambda z: -z, lambda z: 2 * z / 3, lambda z: z.astype("float32")],
)
def test_a_switched_zero_stays_zero_through_signs_factors_and_casts(change):
    p = T.dvector()
    close((change(T.switch(p > 0, p, 0)) * T.log(p)).eval({p: [1.0, 0.0]}), [0, 0])
