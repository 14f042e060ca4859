"""A state as a slice of its history, and replacements that reach into a loop."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gof import graph

close = np.testing.assert_allclose


def products(x, start):
    return theano.scan(lambda item, a, b: item * a + b, x, [dict(initial=start, taps=[-2, -1])])[0]


@pytest.mark.parametrize("optimizer", [None, "fast_run"])
def test_the_history_begins_with_the_initial_rows(optimizer):
    x, start = T.dvectors(2)
    history = products(x, start).owner.inputs[0]
    assert isinstance(history.owner.op, theano.scan_module.Scan)
    f = theano.function([x, start], [history, history.shape], theano.Mode(optimizer=optimizer))
    assert [a.tolist() for a in f([2, 3], [1, 2])] == [[1, 2, 4, 10], [4]]
    assert f([], [1, 2])[0].tolist() == [1, 2]


def test_gradients_pass_through_the_history_and_its_slice_together():
    def both(x, start):
        steps = products(x, start)
        return T.concatenate([steps, steps.owner.inputs[0]])

    theano.gradient.verify_grad(both, [np.array([0.5, 0.3]), np.array([1.0, 2.0])])


def test_the_slice_leaves_no_trace_in_a_gradient_or_an_optimized_graph():
    x, start = T.dvectors(2)
    slopes = T.grad(products(x, start).sum(), [x, start])
    assert not any("AfterZeros" in str(var) for var in graph.ancestors(slopes))
    f = theano.function([x, start], products(x, start), "FAST_RUN")
    assert f.maker.fgraph.outputs[0].owner.op.__class__ is theano.scan_module.Scan


def test_map_variables_reaches_into_a_step_and_may_wrap_a_variable():
    x, scale = T.dvector(), T.dscalar()

    def step(item):
        doubled = 2 * item
        doubled.name = "inner"
        return doubled + 1

    (mapped,) = theano.scan_module.scan_utils.map_variables(
        lambda var: var * scale if var.name == "inner" else var, [theano.map(step, x)[0]]
    )
    assert mapped.eval({x: [1, 2], scale: 10}).tolist() == [21, 41]


def test_the_tangent_of_a_history_begins_with_that_of_the_initial_rows():
    x, start = T.dvectors(2)
    tangent = T.Rop(products(x, start).owner.inputs[0], start, T.ones(2, "float64"))
    assert tangent.eval({x: [2, 3], start: [1, 2]}).tolist() == [1, 1, 3, 6]


def test_a_stable_form_is_found_through_the_slice():
    x = T.dvector()
    states, _ = theano.scan(lambda item, _: T.nnet.sigmoid(item), x, np.float64(0))
    cost = T.log(states).sum()
    assert theano.function([x], [cost, T.grad(cost, x)[0]], "FAST_RUN")([-800]) == [-800, 1]


def test_a_loop_that_is_merged_with_its_stable_twin_keeps_its_histories():
    def cost(x):
        states, _ = theano.scan(lambda item, s: T.nnet.sigmoid(item + s), x, x[0])
        return T.log(states).sum() + states.sum() + states.owner.inputs[0].sum()

    theano.gradient.verify_grad(cost, [np.array([0.5, -0.3])])


def stacks_for_the_gradient(cost, *inputs):
    f = theano.function(inputs, T.grad(cost, inputs), "FAST_RUN")
    (back,) = [n for n in f.maker.fgraph.toposort() if str(n.op).startswith("for{grad")]
    return sum(x.ndim == 3 for x in back.inputs)


def spread(u, speed, change=lambda u: u):
    def step(u):
        return T.set_subtensor(u[1:-1], speed * (change(u)[2:] + u[:-2]))

    return theano.scan(step, outputs_info=u, n_steps=4)[0]


@pytest.mark.parametrize(
    ("build", "stacks"),
    [
        (lambda u, speed: spread(u, speed)[-1], 1),  # the sums that meet `speed`
        (lambda u, speed: spread(u, speed)[-2], 2),  # and the gradient of each row
        (lambda u, speed: spread(u, speed, T.sqr)[-1], 2),  # and the state
    ],
)
def test_only_what_the_gradient_reads_is_stacked(build, stacks):
    u, speed = T.dmatrices(2)
    assert stacks_for_the_gradient((build(u, speed) ** 2).sum(), u, speed) == stacks
    rng = np.random.default_rng(0)
    values = [rng.random((5, 2)), rng.random((3, 2))]
    theano.gradient.verify_grad(build, values)
    theano.gradient.verify_grad(lambda u, s: T.grad((build(u, s) ** 2).sum(), s), values)


def test_a_state_that_decides_a_shape_keeps_its_history():
    def build(x):
        def step(count, total):
            return count + 1, total + x[: count.astype("int64")].sum()

        return theano.scan(step, outputs_info=[np.float64(1), np.float64(0)], n_steps=3)[0][1][-1]

    x = T.dvector()
    close(T.grad(build(x), x).eval({x: np.ones(4)}), [3, 2, 1, 0])
