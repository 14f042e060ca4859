"""A draw is made once in each call, or once in each step if the step made it."""

import pickle

import numpy as np
import pytest
import scipy.sparse

import theano
import theano.sparse as S
import theano.tensor as T
from theano import function, scan
from theano.ifelse import ifelse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.sparse.sandbox import sp2
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tests.support import FAST, PYTHON, assert_close

each_mode = pytest.mark.parametrize("mode", [PYTHON, FAST, theano.Mode("py", None)])
ONES = np.ones((3, 2))


@pytest.fixture(params=[MRG_RandomStreams, RandomStreams])
def rng(request):
    return request.param(1)


def noisy(rng, x):
    return x * rng.uniform([x.shape[k] for k in range(x.ndim)], dtype="float64")


def count_distinct(*arrays):
    return len(np.unique(np.concatenate([np.ravel(a) for a in arrays])))


def folded(fold, step, x):
    def fill(i, out):
        return T.set_subtensor(out[i], step(x[i]))

    return fold(fill, T.arange(x.shape[0]), T.zeros_like(x))


def checkpointed(fill, indices, initial):
    kept, updates = theano.scan_checkpoints(fill, indices, initial, save_every_N=2)
    return kept[-1], updates


def through_op(step, x, inline):
    row = T.dvector()
    return scan(theano.OpFromGraph([row], [step(row)], inline), x)


def through_clone(step, x):
    row = T.dvector()
    template = step(row)
    return scan(lambda new: theano.clone(template, {row: new}), x)


def inside_op(step, x):
    inner = x.type()
    return theano.OpFromGraph([inner], [scan(step, inner)[0]])(x), {}


#: Each applies `step` to the rows of x.
LOOPS = {
    "scan": scan,
    "map": theano.map,
    "strict": lambda step, x: scan(step, x, strict=True),
    "until": lambda step, x: scan(lambda r: (step(r), theano.scan_module.until(r[0] < 0)), x),
    "foldl": lambda step, x: folded(theano.foldl, step, x),
    "foldr": lambda step, x: folded(theano.foldr, step, x),
    "checkpoints": lambda step, x: folded(checkpointed, step, x),
    "nested": lambda step, x: scan(lambda row: scan(step, row), x),
    "nested without updates": lambda step, x: scan(lambda row: scan(step, row)[0], x),
    "branch": lambda step, x: scan(lambda row: ifelse(row[0] > 0, step(row), row), x),
    "op": lambda step, x: through_op(step, x, False),
    "inline op": lambda step, x: through_op(step, x, True),
    "clone": through_clone,
    "inside an op": inside_op,
}


@each_mode
@pytest.mark.parametrize("name", LOOPS)
def test_a_step_draws_anew_and_the_gradient_sees_that(rng, name, mode):
    x = T.dmatrix()
    out, updates = LOOPS[name](lambda row: noisy(rng, row), x)
    seen = []
    for given in (None, updates, rng.updates()):
        f = function([x], [out, T.grad(out.sum(), x)], mode, given)
        for _ in range(2):
            value, slope = f(ONES)
            assert_close(slope, value)
            seen.append(value)
    alone = function([x], T.grad(out.sum(), x), mode)
    assert count_distinct(*seen, alone(ONES), alone(ONES)) == 8 * ONES.size


def test_passing_the_updates_changes_nothing_and_they_can_be_switched_off(rng):
    rows, updates = scan(lambda: rng.uniform((2,)), n_steps=3)
    frozen = function([], rows, no_default_updates=True)
    assert_close(frozen(), frozen())
    histories = []
    for given in (None, updates):
        rng.seed()
        f = function([], rows, updates=given)
        histories.append([f(), pickle.loads(pickle.dumps(f))(), f(), f()])
    assert_close(*histories)


def test_the_loop_runs_once_for_its_values_its_gradient_and_its_state(rng):
    x = T.dmatrix()
    out, _ = scan(lambda row: T.tanh(noisy(rng, row)), x)
    nodes = function([x], [out, T.grad(out.sum(), x)], FAST).maker.fgraph.apply_nodes
    assert sum(isinstance(node.op, theano.scan_module.op.Scan) for node in nodes) == 2


@each_mode
@pytest.mark.parametrize("name", ["scan", "foldl", "checkpoints", "nested"])
def test_a_draw_from_before_the_loop_serves_every_step(rng, name, mode):
    x, mask = T.dmatrix(), rng.uniform((), dtype="float64")
    out, updates = LOOPS[name](lambda row: row * mask, x)
    assert not updates
    f = function([x], [mask, out, T.grad(out.sum(), x)], mode)
    drawn, value, slope = f(ONES)
    assert_close([value, slope], [drawn * ONES] * 2)
    assert f(ONES)[0] != drawn


def test_a_draw_of_the_outer_step_serves_every_inner_one(rng):
    def outer(row):
        mask = rng.uniform((), dtype="float64")
        return scan(lambda item: item * mask, row)[0]

    x = T.dmatrix()
    f = function([x], scan(outer, x)[0])
    first, second = f(ONES), f(ONES)
    assert_close(first[:, 0], first[:, 1])
    assert count_distinct(first, second) == 6


@pytest.mark.parametrize("source", ["plain", "scan", "op"])
@pytest.mark.parametrize("passed", [False, True])
def test_a_step_that_differentiates_a_draw_does_not_make_it_again(rng, source, passed):
    x, inner = T.dvectors("x", "inner")
    y = {
        "plain": lambda: noisy(rng, x),
        "scan": lambda: scan(lambda item: noisy(rng, item), x)[0],
        "op": lambda: theano.OpFromGraph([inner], [noisy(rng, inner)])(x),
    }[source]()
    rows, updates = scan(lambda i, *_: T.grad(y[i], x), T.arange(3), None, [y, x] * passed)
    f = function([x], [y, rows, theano.gradient.jacobian(y, x), T.Rop(y, x, x)], updates=updates)
    drawn, by_hand, jacobian, tangent = f(np.ones(3))
    assert_close([by_hand, jacobian, np.diag(tangent)], [np.diag(drawn)] * 3)
    assert count_distinct(drawn, f(np.ones(3))[0]) == 6


def test_gradient_through_draws_whose_size_varies(rng):
    x = T.dvector()
    sums, _ = scan(lambda k: noisy(rng, x[:k]).sum(), T.arange(1, 4))
    total, slope = function([x], [sums.sum(), T.grad(sums.sum(), x)])(np.ones(3))
    assert_close(slope.sum(), total)


def test_second_derivative_through_nested_draws(rng):
    x = T.dmatrix()
    out, _ = LOOPS["nested"](lambda item: noisy(rng, item**2 / 2), x)
    curvature = T.grad(T.grad(out.sum(), x).sum(), x)
    assert_close(*function([x], [2 * out, curvature])(ONES))


@pytest.mark.parametrize("share_inputs", [True, False])
@pytest.mark.parametrize("looped", [False, True])
def test_a_clone_draws_for_its_own_inputs(rng, share_inputs, looped):
    x, y = T.dmatrices("x", "y")
    original = scan(lambda row: noisy(rng, row), x)[0] if looped else noisy(rng, x)
    copied = theano.clone(original, {x: y}, share_inputs=share_inputs)
    (new,) = [v for v in theano.gof.graph.inputs([copied]) if v.name == "y"]
    assert (new is y) == share_inputs
    f = function([new], copied)
    assert count_distinct(f(ONES), f(ONES)) == 12


def test_a_state_advances_beyond_every_copy_of_its_draw(rng):
    x, y = T.dvectors("x", "y")
    draw = x * rng.uniform(x.shape, **({"nstreams": 1} if hasattr(rng, "rstate") else {}))
    f = function([x, y], [draw, theano.clone(draw, {x: y})])
    assert count_distinct(*f(np.ones(2), np.ones(5)), *f(np.ones(5), np.ones(2))) == 10
    rng.seed()
    plain = function([x], draw)
    wanted = [plain(np.ones(2)) for _ in range(2)]
    rng.seed()
    twins = function([x], [draw, theano.clone(draw)])
    assert_close([twins(np.ones(2))[1] for _ in range(2)], wanted)


@each_mode
@pytest.mark.parametrize("inline", [False, True])
def test_an_op_from_a_graph_draws_in_each_call(rng, inline, mode):
    x, y, z = T.dvectors("x", "y", "z")
    op = theano.OpFromGraph([x], [noisy(rng, x)], inline)
    out = theano.OpFromGraph([y], [op(y)], inline)(z)
    f = function([z], [out, T.grad(out.sum(), z)], mode)
    (first, slope), (second, _) = f(np.ones(4)), f(np.ones(4))
    assert_close(slope, first)
    assert count_distinct(first, second) == 8


def test_other_default_updates_are_made_in_each_step_that_reads_them():
    count, stride = theano.shared(0), theano.shared(1)
    count.default_update, stride.default_update = count + 2 * stride, stride + 1
    rows, updates = scan(lambda: count + 0, n_steps=3)
    assert function([], rows, updates=updates)().tolist() == [0, 2, 6]
    assert [count.get_value(), stride.get_value()] == [12, 4]


def test_sparse_draws_are_apart_and_new_in_each_step():
    x, means = T.dmatrix(), S.as_sparse_variable(scipy.sparse.csr_matrix(np.full((1, 9), 1e6)))
    for draw in (
        lambda: sp2.poisson(means),
        lambda: sp2.multinomial(10**6, means * (1 / 9e6)),
        lambda: sp2.csr_dbinomial(10**6, 0.5, (1, 9)),
    ):
        rows, _ = scan(lambda row, draw=draw: row * draw().toarray()[0], x)
        nested, _ = scan(lambda draw=draw: scan(lambda: draw().toarray(), n_steps=1)[0], n_steps=2)
        outputs = [(draw() - draw()).toarray(), rows, T.grad(rows.sum(), x), nested]
        difference, value, slope, twice = function([x], outputs, FAST)(np.ones((2, 9)))
        assert difference.any() and not np.array_equal(*value) and not np.array_equal(*twice)
        assert_close(slope, value)


def test_a_stored_gradient_whose_replays_are_unmarked_advances_by_its_updates(rng):
    x = T.dmatrix()
    out, updates = scan(lambda row: T.tanh(noisy(rng, row)), x)
    results, histories = [out, T.grad(out.sum(), x)], []
    for _ in range(2):
        rng.seed()
        f = function([x], results, updates=updates)
        histories.append([f(ONES), f(ONES)])
        for node in theano.gof.graph.io_toposort([], results):
            vars(node.tag).pop("is_replay", None)
    assert_close(*histories)
