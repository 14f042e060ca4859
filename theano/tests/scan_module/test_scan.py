"""The forms of scan, what it compiles to, and its errors."""

import pickle
import tracemalloc

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import function, scan, shared
from theano.compile.inner import HasInnerGraph
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.scan_module import Scan, until
from theano.scan_module.stepping import Loop
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tests.support import (
    FAST,
    PYTHON,
    assert_close,
    check_gradient,
    ctrl_c_after,
    python_nodes,
    routines_of,
    sample,
)

both_modes = pytest.mark.parametrize("mode", [FAST, PYTHON], ids=["fast", "python"])
ZERO = np.zeros(())


def nested_nodes(nodes, inside=None):
    """Yield each node at any depth, with the op whose graph holds it."""
    for node in nodes:
        yield node, inside
        if isinstance(node.op, HasInnerGraph):
            yield from nested_nodes(node.fgraph.plan.inner[node].fgraph.apply_nodes, node.op)


def names_in_steps(f):
    return [
        type(node.op).__name__
        for node, inside in nested_nodes(f.fn.nodes)
        if isinstance(inside, Loop)
    ]


def test_a_recurrent_step_keeps_one_product_each_way():
    x, h0, w, u, v = T.dtensor3(), *T.dmatrices(4)

    def step(row, h):
        h = T.tanh(row.dot(w) + h.dot(u.T))
        return h, h.dot(T.exp(v))

    cost = (scan(step, x, [h0, None])[0][1] ** 2).sum()
    f = function([x, h0, w, u, v], T.grad(cost, [w, u, v]))
    assert sum(name in ("Dot22", "Gemm") for name in names_in_steps(f)) == 2
    assert sum(isinstance(node.op, Scan) for node in f.fn.nodes) == 2
    assert not python_nodes(f)


def test_gates_cut_from_one_product_defer_its_weights_gradient():
    x, h0, u = T.dtensor3(), *T.dmatrices(2)

    def step(row, h):
        z = h.dot(u) + row
        return T.tanh(z[:, :2]) * z[:, 2:]

    f = function([x, h0, u], T.grad(scan(step, x, h0)[0].sum(), [x, u]))
    assert sum(name in ("Dot22", "Gemm") for name in names_in_steps(f)) == 2


def test_a_body_of_scalars_and_its_gradient_are_generated_whole():
    x, p = T.dvectors("x", "p")
    states = scan(lambda v, s: p[0] * v + p[1] * s, x, ZERO)[0]
    with theano.change_flags(second_tier="eager"):
        f = theano.function([x, p], T.grad(states.sum(), p), "FAST_RUN")
    for _ in range(3):
        assert_close(f([1, 2], [3, 0.5]), [3.5, 3])
    assert routines_of(f)[1] == 2


@pytest.mark.parametrize("shape", [(), (64,)])
def test_keeping_the_last_step_takes_constant_memory(shape):
    start, n = T.TensorType("float64", [False] * len(shape))(), T.lscalar()
    f = function([start, n], scan(lambda h: h + 1, outputs_info=start, n_steps=n)[0][-1])
    tracemalloc.start()
    result, peak = f(np.zeros(shape), 10**6), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result == 10**6).all() and peak < 10**6


@both_modes
@pytest.mark.parametrize("shape", [(), (2,)])
def test_until_needs_no_memory_for_steps_that_are_not_taken(mode, shape):
    out, _ = scan(
        lambda s: (s + 1, until(s.sum() >= 299 * s.size)),
        outputs_info=np.zeros(shape),
        n_steps=10**15,
    )
    assert_close(function([], out, mode)().T, np.broadcast_to(np.arange(1.0, 301), (*shape, 300)))


@both_modes
def test_zero_steps_run_nothing_of_the_body(mode):
    x, w, p = T.dmatrix(), T.dmatrix(), T.dvector()
    out, _ = scan(lambda row: row.dot(w) * p[5], x)
    got = function([x, w, p], [out, *T.grad(out.sum(), [x, w, p])], mode)(
        np.zeros((0, 3)), sample(3, 4), [1.0]
    )
    assert [g.shape for g in got] == [(0, 4), (0, 3), (3, 4), (1,)] and not any(
        g.any() for g in got
    )
    with pytest.raises(IndexError):
        function([x, w, p], out[-1], mode)(np.zeros((0, 3)), sample(3, 4), [1.0])


def test_nothing_is_hoisted_out_of_a_lazy_branch():
    x, p = T.dvectors("x", "p")
    out, _ = scan(lambda v: theano.ifelse.ifelse(v > 9, p[5] * v, v), x)
    got = function([x, p], [out, T.grad(out.sum(), p)])([1, 2], [7])
    assert [g.tolist() for g in got] == [[1, 2], [0]]


@both_modes
def test_symbolic_negative_steps_reverse_time(mode):
    x, n = T.dvector(), T.iscalar()
    f = function([x, n], scan(lambda v, s: 10 * s + v, x, ZERO, n_steps=n)[0], mode)
    assert [f([1, 2, 3], k).tolist() for k in (2, -2, 0)] == [[1, 12], [3, 32], []]


@both_modes
def test_arguments_are_never_overwritten(mode):
    x, start = T.dmatrix(), T.dvector()
    outs, _ = scan(lambda row, a, b: [row, T.inc_subtensor(a[0], 1) + b], x, [start, start])
    arrays = sample(12, 2), sample(2)
    function([x, start], [out[-1] for out in outs], mode)(*arrays)
    assert_close(arrays[0], sample(12, 2))
    assert_close(arrays[1], sample(2))


@both_modes
def test_an_updated_shared_variable_may_change_its_shape(mode):
    log = shared(np.zeros(0))
    _, updates = scan(lambda v: {log: T.concatenate([log, v[None]])}, np.arange(12.0))
    function([], [], mode, updates)()
    assert_close(log.get_value(), np.arange(12.0))


@both_modes
@pytest.mark.parametrize("streams", [RandomStreams, MRG_RandomStreams])
def test_the_gradient_sees_the_draws_of_the_forward_pass(mode, streams):
    rng, x = streams(1), T.dmatrix()
    out, updates = scan(lambda row: row * rng.uniform(row.shape, dtype="float64"), x)
    f = function([x], [out, T.grad(out.sum(), x)], mode, updates)
    (first, slope), (second, _) = f(np.ones((3, 2))), f(np.ones((3, 2)))
    assert_close(slope, first)
    assert len(np.unique([first, second])) == 12


def test_gradient_through_values_whose_shape_varies():
    def build(x):
        return scan(lambda k, s: s * T.tanh(x[:k] ** 2).sum(), T.arange(1, 4), np.ones(()))[0]

    check_gradient(build, sample(3))


def test_gradient_through_updates_and_nested_loops():
    total = shared(sample(2))

    def build(x):
        _, updates = scan(
            lambda row: {total: theano.foldl(lambda v, s: T.sin(s * v), row, total)[0]}, x
        )
        return updates[total]

    check_gradient(build, sample(2, 3))


def test_an_op_without_a_gradient_matters_only_on_the_way():
    x, w = T.dvector(), T.dscalar()
    out, _ = scan(lambda v: theano.gradient.undefined_grad(v) * w, x)
    assert T.grad(out.sum(), w).eval({x: [1, 2], w: 5}) == 3
    with pytest.raises(theano.gradient.NullTypeGradError):
        T.grad(out.sum(), x)


@pytest.mark.parametrize(
    "depth, slopes", [(2, [[0, 2, 1], 0]), (3, [[4, 2, 1], 8]), (9, [[4, 2, 1], 8])]
)
def test_truncated_gradient(depth, slopes):
    x, start = T.dvector(), T.dscalar()
    out, _ = scan(lambda v, s: 2 * s + v, x, start, truncate_gradient=depth)
    assert [
        g.tolist() for g in function([x, start], T.grad(out[-1], [x, start]))([1, 1, 1], 1)
    ] == slopes


def test_checkpoints_keep_every_nth_step_and_the_whole_gradient():
    x, w = T.dmatrix(), T.dvector()
    arguments = lambda row, h, w: T.tanh(h * w + row), x, T.zeros_like(w), w
    whole, some = scan(*arguments)[0], theano.scan_checkpoints(*arguments, save_every_N=3)[0]
    f = function(
        [x, w], [whole, some, *T.grad(whole[-1].sum(), [x, w]), *T.grad(some[-1].sum(), [x, w])]
    )
    got = f(sample(7, 2), sample(2))
    for a, b in [(got[0][[2, 5, 6]], got[1]), *zip(got[2:4], got[4:])]:
        assert_close(a, b)


def test_reduce_of_nothing_is_the_initial_state():
    x = T.dvector()
    assert theano.reduce(lambda v, s: s + v, x, np.array(7.0))[0].eval({x: []}) == 7


def test_jacobian_and_hessian():
    x, a = T.dmatrix(), sample(2, 3)
    assert_close(
        theano.gradient.jacobian(x**2, x).eval({x: a}), np.diag(2 * a.ravel()).reshape(2, 3, 2, 3)
    )
    v = T.dvector()
    assert_close(theano.gradient.hessian(v.prod(), v).eval({v: [2, 3]}), [[0, 1], [1, 0]])


def test_test_values_go_through_a_loop_and_its_gradient():
    with theano.change_flags(compute_test_value="raise"):
        x, w = T.dvector(), T.dscalar()
        x.tag.test_value, w.tag.test_value = np.array([1.0, 2.0]), 3.0
        out, _ = scan(lambda v, s: s * w**2 + v, x, ZERO)
        slope = T.grad(out[-1], w)
    assert out.tag.test_value.tolist() == [1, 11] and slope.tag.test_value == 6


def test_a_loop_and_its_gradient_pickle():
    x = T.dvector()
    out, _ = scan(lambda v, s: s * v, x, np.ones(()))
    f = pickle.loads(pickle.dumps(function([x], T.grad(out[-1], x))))
    assert f([2, 3]).tolist() == [3, 2]


@both_modes
@pytest.mark.parametrize("pick", [slice(None), -1])
def test_a_state_that_changes_shape_is_named(mode, pick):
    start = T.dvector("level")
    out, _ = scan(lambda s: s[1:], outputs_info=start, n_steps=3)
    with pytest.raises(
        ValueError, match=r"(?s)output 0 \(level\).*step 0.*\(4,\) to \(3,\).*s\[1:\]"
    ):
        function([start], out[pick], mode)(np.ones(4))


@both_modes
def test_a_short_sequence_is_named(mode):
    x, y = T.dvectors("x", "y")
    out, _ = scan(lambda a, b: a + b, [x, y], n_steps=3)
    with pytest.raises(ValueError, match=r"(?s)sequence 1 \(y\).*2 steps.*n_steps=3"):
        function([x, y], out, mode)([1, 2, 3], [1, 2])


@both_modes
def test_an_error_in_the_body_gives_the_step_and_the_line(mode):
    table, moves = T.lvectors(2)
    out, _ = scan(lambda move, at: table[at + move], moves, np.int64(0))
    f = function([table, moves], out, mode)
    with pytest.raises(IndexError, match=r"(?s)table\[at \+ move\].*in step 2"):
        f([0, 1, 2], [1, 1, 5])
    assert f([0, 1, 2], [1, 1]).tolist() == [1, 2]
    with pytest.raises(ZeroDivisionError, match="in step 1"):
        function([moves], scan(lambda v, s: s // v, moves, np.int64(8))[0], mode)([2, 0])


@pytest.mark.parametrize(
    "options, error, text",
    [
        (dict(outputs_info=T.fscalar("h")), ValueError, r"output 0 \(h\).*float64"),
        (dict(outputs_info=[dict(initial=T.dvector(), taps=[0])]), ValueError, "negative"),
        (dict(outputs_info=[dict(intial=ZERO)]), TypeError, "intial"),
        (dict(outputs_info=[ZERO, None]), ValueError, "2 entries"),
        (dict(outputs_info=ZERO, n_steps=1.5), TypeError, "n_steps"),
    ],
)
def test_bad_arguments(options, error, text):
    with pytest.raises(error, match=text):
        scan(lambda v, s: s + v, T.dvector(), **options)


@pytest.mark.parametrize("shape", [(), (2,), (5000,)])
def test_a_signal_stops_a_long_loop_and_the_function_survives(shape):
    n = T.lscalar()
    f = function([n], scan(lambda s: s + 1, outputs_info=np.zeros(shape), n_steps=n)[0][-1])
    with pytest.raises(KeyboardInterrupt), ctrl_c_after(0.05):
        f(10**14)
    assert (f(20) == 20).all()


@pytest.mark.parametrize("steps", [0, 2])
@pytest.mark.parametrize("truncate", [-1, 5])
def test_a_gradient_has_the_shape_of_its_sequence_when_the_body_hides_it(steps, truncate):
    x = T.dmatrix()
    y, _ = theano.map(
        lambda row: theano.ifelse.ifelse(row.sum() > 0, 3 * row, -row),
        x,
        truncate_gradient=truncate,
    )
    for mode in (PYTHON, FAST):
        slopes = theano.function([x], T.grad(y.sum(), x), mode)(np.ones((steps, 4)))
        assert slopes.shape == (steps, 4) and (slopes == 3).all()


def test_two_updates_of_one_variable_are_refused():
    w = shared(0)
    for step in (lambda: [(w, w + 1), (w, w + 10)], lambda: ({w: w + 1}, {w: w + 10})):
        with pytest.raises(ValueError, match="two updates"):
            scan(step, n_steps=3)


def test_a_non_sequence_that_the_step_ignores_is_still_a_used_input():
    x, spare = T.dvector(), T.dscalar()
    doubled, _ = scan(lambda item, spare: 2 * item, x, non_sequences=spare)
    assert_close(function([x, spare], doubled)([1, 2], 0), [2, 4])


def wrapped(x, c, inline):
    listed = [x] if isinstance(c, theano.Constant) else [x, c]
    return theano.OpFromGraph(listed, [T.sin(x * c)], inline)(*listed)


USES_OF_A_CONSTANT = {
    "passed": lambda x, c: scan(lambda v, c: v * c**2, x, non_sequences=c)[0],
    "found": lambda x, c: scan(lambda v, s: T.sin(s * c + v), x, c)[0],
    "derived": lambda x, c: scan(lambda v: v * T.exp(c), x)[0],
    "returned": lambda x, c: scan(lambda v: c, x)[0] * x,
    "nested": lambda x, c: scan(lambda u: scan(lambda v: T.sin(u * v * c), x)[0], x)[0],
    "op": lambda x, c: wrapped(x, c, False),
    "inline op": lambda x, c: wrapped(x, c, True),
}


@pytest.mark.parametrize("name", USES_OF_A_CONSTANT)
def test_a_constant_of_an_inner_graph_can_be_differentiated_for_and_replaced(name):
    x, c, free = T.dvector(), T.constant(2.0, dtype="float64"), T.dscalar()

    def results(c):
        cost = USES_OF_A_CONSTANT[name](x, c).sum() + c
        mixed = T.grad(T.grad(cost, x).sum(), c)
        slope = T.grad(cost, c)
        return [cost, slope, T.grad(slope, x).sum(), mixed, T.Rop(cost, c, x[0])]

    wanted = function([x, free], results(free))
    assert_close(function([x], results(c))([1, 3]), wanted([1, 3], 2))
    for mode in (FAST, theano.Mode("py", None)):
        replaced = function([x, free], results(c)[0], mode, givens={c: free})
        assert_close(replaced([1, 3], 5), wanted([1, 3], 5)[0])


def test_compiling_a_hessian_takes_memory_in_step_with_its_depth():
    def peak(depth):
        x = h = T.dvector()
        for _ in range(depth):
            h = T.tanh(T.dot(h, shared(np.eye(4))))
        tracemalloc.start()
        try:
            function([x], theano.gradient.hessian((h**2).sum(), x), theano.Mode("py", "fast_run"))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2)
    assert peak(32) < 6 * peak(8)


def test_checkpoints_refuse_a_negative_number_of_steps():
    with pytest.raises(ValueError, match="backwards"):
        theano.scan_checkpoints(lambda s: s + 1, None, ZERO, n_steps=-3)[0].eval()
