import itertools
import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import gof
from theano.compile import DebugMode, NanGuardMode, debugmode
from theano.ifelse import ifelse

x = T.dvector("x")
needs_compiler = pytest.mark.skipif(not theano.config.cxx, reason="needs a compiler")


class Does(theano.Op):
    """Stores ``action(input, old output)``, and declares neither a view nor an overwrite."""

    def __init__(self, action=lambda x, old: x.copy(), c=None):
        self.action, self.c, self.runs = action, c, 0

    def make_node(self, x):
        return theano.Apply(self, [x], [x.type()])

    def perform(self, node, inputs, storage):
        self.runs += 1
        storage[0][0] = self.action(inputs[0], storage[0][0])

    def c_code(self, node, name, inputs, outputs, sub):
        if self.c is None:
            raise NotImplementedError
        return f"Py_XSETREF({outputs[0]}, (PyArrayObject*){self.c.format(inputs[0])});"


def checking(rule=None, **options):
    mode = DebugMode(**{"stability_patience": 2, "check_isfinite": True, **options})
    return (
        mode.register((gof.TopoOptimizer(gof.local_optimizer(None)(rule)), 0.5)) if rule else mode
    )


@pytest.mark.parametrize(
    "action, error",
    [
        (lambda x, old: np.add(x, 1, out=x).copy(), debugmode.BadDestroyMap),
        (lambda x, old: x[::-1], debugmode.BadViewMap),
        (lambda x, old: x.astype("float32"), debugmode.InvalidValueError),
        (lambda x, old: x * np.inf, debugmode.InvalidValueError),
    ],
)
@pytest.mark.parametrize("place", ["plain", "scan", "OpFromGraph"])
def test_a_faulty_op_is_found_anywhere_and_nothing_is_lost(action, error, place):
    op, given, state = Does(action), np.array([1.0, 2.0]), theano.shared(0.0)
    out = {
        "plain": lambda: op(x),
        "scan": lambda: theano.scan(op, outputs_info=x, n_steps=2)[0],
        "OpFromGraph": lambda: theano.OpFromGraph([x], [op(x)])(x),
    }[place]()
    f = theano.function([x], out, checking(), [(state, state + 1)])
    with pytest.raises(error, match="(?s)Does.*test_debugmode.py"):
        f(given)
    assert given.tolist() == [1, 2] and state.get_value() == 0


@needs_compiler
def test_c_is_compared_with_python():
    out = Does(lambda x, old: abs(x), "PyArray_NewCopy({}, NPY_CORDER)")(x)
    f = theano.function([x], out, checking())
    assert f([1]) == 1
    with pytest.raises(debugmode.BadThunkOutput, match=r"differ most at \(1,\)") as caught:
        f([1, -2])
    assert caught.value.offending_op() is Does
    assert theano.function([x], out, checking(check_c_code=False))([-1]) == 1
    assert theano.function([x], out, checking(check_py_code=False))([-1]) == -1


@needs_compiler
def test_strides():
    m = T.dmatrix()
    out = Does(c="PyArray_NewCopy({}, NPY_FORTRANORDER)")(m)
    with pytest.warns(UserWarning, match="strides"):
        theano.function([m], out, checking())(np.eye(2))
    with pytest.raises(debugmode.BadThunkOutput, match="strides"):
        theano.function([m], out, checking(require_matching_strides=2))(np.eye(2))


@pytest.mark.parametrize(
    "kind, trips",
    [
        ("previous", lambda old: True),
        ("initial", lambda old: True),
        ("c_contiguous", lambda old: True),
        ("f_contiguous", lambda old: old.flags.fnc),
        ("strided", lambda old: min(old.strides) < 0),
        ("wrong_size", lambda old: old.shape != (2, 2)),
    ],
)
def test_old_output_memory(kind, trips):
    m = T.dmatrix()
    out = Does(lambda x, old: x + (old is not None and trips(old)))(m).sum()
    clean, offered = (
        theano.function([m], out, checking(check_preallocated_output=k)) for k in ("", kind)
    )
    assert [clean(np.eye(2)), clean(np.eye(2))] == [2, 2]
    with pytest.raises(debugmode.BadThunkOutput, match=kind):
        offered(np.eye(2)), offered(np.eye(2))


def test_an_unused_promise_of_a_view_warns():
    op = Does()
    op.view_map = {0: [0]}
    with pytest.warns(UserWarning, match="declared to reuse"):
        theano.function([x], op(x), checking())([1])


def test_the_wrong_rewrite_is_blamed_and_not_an_earlier_right_one():
    op = Does()

    def drops_the_sign(node):
        return node.op is op and [abs(node.inputs[0])]

    late = checking().register((gof.TopoOptimizer(gof.local_optimizer(None)(drops_the_sign)), 2.5))
    state = theano.shared(np.zeros(1))
    f = theano.function([x], [], late, [(state, T.exp(op(x) * 2 * 3))])
    f([0])
    with pytest.raises(debugmode.BadOptimization, match="drops_the_sign") as caught:
        f([-1])
    assert (caught.value.old_r_val, caught.value.new_r_val, state.get_value()) == (-1, 1, 1)


def test_a_wrong_rewrite_inside_a_loop():
    op = Does()
    rule = gof.local_optimizer(None)(lambda node: node.op is op and [-node.inputs[0]])
    mode = checking().register((gof.TopoOptimizer(rule), 0.5))
    with pytest.raises(debugmode.BadOptimization):
        theano.function([x], theano.scan(op, x)[0], mode)([1, 2])


def test_more_accurate_rewrites_are_accepted():
    outputs = [T.log(1 + T.exp(x)), T.log(1 - T.nnet.sigmoid(x)), T.log(1 + x * 1e-17) * 1e17]
    values = theano.function([x], outputs, checking())([1, 30, 800])
    np.testing.assert_allclose([v[1] for v in values], [30, -30, 30])


def test_cancellation_and_a_shortened_history_are_accepted():
    a, b = T.fmatrices(2)
    values = np.random.default_rng(0).uniform(-100, 100, (2, 30, 2000)).astype("float32")
    theano.function([a, b], a.dot(b.T), checking())(*values)
    last = theano.scan(lambda v: v * 2, outputs_info=x, n_steps=5)[0][-1]
    assert theano.function([x], last, checking())([1]) == 32


def test_a_rewrite_that_loses_items():
    op = Does()
    f = theano.function([x], op(x).sum(), checking(lambda n: n.op is op and [n.inputs[0][1:]]))
    with pytest.raises(debugmode.BadOptimization):
        f([1, 2])


def test_the_branch_not_taken_is_not_run():
    c, op = T.iscalar(), Does(lambda x, old: x * np.nan)
    f = theano.function([c, x], ifelse(c, x * 2 * 2, op(x) * 3 * 3), checking())
    assert f(1, [1]) == 4 and op.runs == 0
    with pytest.raises(debugmode.InvalidValueError):
        f(0, [1])


def test_merged_nodes_run_once():
    op = Does()
    theano.function([x], op(x + 1) * op(x + 1), checking())([1])
    assert op.runs == 1


def test_an_unsteady_rewrite():
    op, turns = Does(), itertools.count()
    mode = checking(lambda node: node.op is op and next(turns) % 2 == 0 and node.inputs)
    with pytest.raises(debugmode.StochasticOrder):
        theano.function([x], op(x) + 1, mode)


def test_training_with_random_numbers_and_pickling():
    w, rng = theano.shared(np.ones(3)), T.shared_randomstreams.RandomStreams(1)
    cost = (T.tanh(w * x) * rng.uniform((3,))).sum()
    mode = checking(check_preallocated_output="ALL")
    checked, plain = (
        pickle.loads(pickle.dumps(theano.function([x], cost, m, [(w, w - T.grad(cost, w))])))
        for m in (mode, "FAST_RUN")
    )
    np.testing.assert_allclose(*([f([1, 2, 3]) for _ in range(3)] for f in (checked, plain)))


def test_bad_settings():
    with pytest.raises(ValueError, match="'fortran' is not one of"):
        DebugMode(check_preallocated_output="fortran")
    with pytest.raises(ValueError, match="at least one"):
        DebugMode(check_c_code=False, check_py_code=False)


@pytest.mark.parametrize(
    "value, word, flag", [(np.nan, "NaN", "nan"), (np.inf, "Inf", "inf"), (1e11, "Big", "big")]
)
def test_nanguard(value, word, flag):
    with pytest.raises(AssertionError, match=f"{word}.* in the input x"):
        theano.function([x], -x, "NanGuardMode")([value])
    theano.function([x], -x, NanGuardMode(**{f"{flag}_is_error": False}))([value])


def test_nanguard_looks_into_loops_and_can_warn():
    f = theano.function([x], theano.scan(T.log, outputs_info=x, n_steps=3)[0], NanGuardMode())
    with pytest.raises(AssertionError, match="(?s)NaN.*step 2"):
        f([2])
    with theano.change_flags({"NanGuardMode.action": "warn"}), pytest.warns(match="NaN"):
        f([2])
