import pickle
import sys

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.compile import ops
from theano.gof.cc import runs_in_c
from theano.misc.doubleop import DoubleOp
from theano.tensor.tests.test_basic import makeBroadcastTester, makeTester
from theano.tests.breakpoint import PdbBreakpoint
from theano.tests.support import sample

x = T.dvector("x")


@ops.as_op([T.dvector], [T.dvector], lambda node, shapes: shapes)
def backwards(v):
    return v[::-1]


def test_as_op_never_lets_its_input_be_overwritten():
    given, f = np.array([0.0, 1.0]), theano.function([x], T.exp(backwards(x)))
    np.testing.assert_allclose(f(given), [np.e, 1])
    assert given.tolist() == [0, 1]


def test_as_op_pickles_as_a_decorator_and_as_a_call():
    assert pickle.loads(pickle.dumps(backwards)) is backwards
    assert (
        pickle.loads(pickle.dumps(ops.as_op(T.dvector, T.dscalar)(np.sum)))(x).eval({x: [1, 2]})
        == 3
    )


def test_as_op_checks_types_and_results():
    with pytest.raises(TypeError, match="list of types"):
        ops.as_op([x], [T.dvector])
    with pytest.raises(TypeError, match="result 0 of FromFunctionOp{sum}"):
        ops.as_op([T.dvector], [T.dvector])(np.sum)(x).eval({x: [1]})
    with pytest.raises(ValueError, match="returned 1 values"):
        ops.as_op([T.dvector], [T.dscalar] * 2)(np.sum)(x)[0].eval({x: [1]})


@pytest.mark.skipif(not theano.config.cxx, reason="needs a compiler")
def test_a_type_brings_its_own_code_for_built_in_ops():
    class Marked(T.TensorType):
        pass

    refuse = 'PyErr_SetString(PyExc_KeyError, "%s"); %%(fail)s'
    ops.register_view_op_c_code(Marked, refuse % "view")
    ops.register_shape_c_code(Marked, refuse % "shape")
    ops.register_shape_i_c_code(Marked, "", refuse % "length %(i)s")
    ops.register_rebroadcast_c_code(Marked, refuse % "axis %(axis)s")
    ops.register_specify_shape_c_code(Marked, "(void)%(shape)s;" + refuse % "specify")
    ops.register_deep_copy_op_c_code(
        Marked, "Py_XSETREF(%(oname)s, (PyArrayObject*)PyNumber_Negative((PyObject*)%(iname)s));"
    )
    v, mode = Marked("float64", [False])(), theano.Mode("cvm", None)
    copy = theano.function([v], v, mode)
    assert copy([1]) == -1 and all(map(runs_in_c, copy.fn.thunks))
    outputs = [ops.view_op(v), ops.shape(v), ops.Shape_i(0)(v), ops.Rebroadcast((0, True))(v)]
    words = ["view", "shape", "length 0", "axis 0", "specify"]
    for out, word in zip([*outputs, ops.specify_shape(v, [1])], words):
        with pytest.raises(KeyError, match=word):
            theano.function([v], out, mode)([1])


def test_function_dump(tmp_path):
    v, s, path = T.dscalar(), theano.shared(3.0), tmp_path / "dump.pkl"
    v.tag.test_value = 1.0
    theano.function_dump(
        path, [v], v * s, updates={s: s + 1}.items(), extra_tag_to_remove="test_value"
    )
    arguments = pickle.loads(path.read_bytes())
    f = theano.function(**arguments)
    assert [f(2), f(2), v.tag.test_value] == [6, 8, 1]
    assert not hasattr(arguments["inputs"][0].tag, "test_value")


def test_breakpoint_stops_when_asked_and_passes_changes_on(monkeypatch):
    monkeypatch.setattr(
        sys, "breakpointhook", lambda: sys._getframe(1).f_locals["monitored"][0].fill(7)
    )
    seen = PdbBreakpoint("negative")(x.min() < 0, x)
    f = theano.function([x], [seen, T.grad((3 * seen).sum(), x)], "FAST_RUN")
    assert f([1]) == [1, 3] and f([-1]) == [7, 3]


TestDot = makeTester(
    "TestDot",
    T.dot,
    np.dot,
    good={"matrices": (sample(2, 3), sample(3, 4))},
    bad_runtime={"mismatch": (sample(2, 3), sample(2, 3))},
    bad_build={"one operand": (sample(2),)},
    grad=True,
)
TestDouble = makeBroadcastTester(
    DoubleOp(), lambda v: 2 * v, name="TestDouble", good={"row": (sample(1, 3),)}, grad=True
)


@pytest.mark.parametrize("test", ["test_good", "test_bad_build", "test_bad_runtime"])
def test_a_made_tester_can_fail(test):
    cases = {"one": (sample(2),)}
    tester = makeTester("Wrong", DoubleOp(), lambda v: v, {}, cases, cases, cases)
    with pytest.raises(AssertionError):
        getattr(tester(test), test)()
