"""OpFromGraph."""

import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import OpFromGraph, function
from theano.tests.support import check, op_names, sample


@pytest.mark.parametrize("inline", [False, True])
def test_values_shapes_and_gradients(inline):
    x, w = T.dvector(), T.dmatrix()
    op = OpFromGraph([x, w], [T.tanh(x.dot(w)), x], inline=inline)
    check(op, lambda a, b: [np.tanh(a @ b), a], sample(2), sample(2, 3))
    assert bool(op_names(function([x, w], op(x, w)))["OpFromGraph"]) != inline


def test_shared_variables_nesting_and_pickling():
    x, s = T.dscalar(), theano.shared(3.0)
    inner = OpFromGraph([x], [x * s])
    out = OpFromGraph([x], [inner(inner(x))])(x)
    f = function([x], [out, T.grad(out, s), T.Rop(out, x, x)])
    assert f(2) == pickle.loads(pickle.dumps(f))(2) == [18, 12, 18]


def test_overrides():
    x, y, g = T.dscalars(3)

    def slopes(**options):
        out = OpFromGraph([x, y], [x * y], **options)(x, y)
        return function([x, y], T.grad(out, [x, y]), on_unused_input="ignore")(2, 3)

    assert slopes(grad_overrides=lambda inputs, gs: [gs[0], 10 * gs[0]]) == [1, 10]
    assert slopes(grad_overrides=["default", lambda inputs, gs: -gs[0]]) == [3, -1]
    assert slopes(lop_overrides=lambda inputs, outs, gs: [outs[0] * gs[0]] * 2) == [6, 6]
    assert slopes(grad_overrides=OpFromGraph([x, y, g], [x * g, y * g])) == [2, 3]
    with pytest.raises(theano.gradient.NullTypeGradError):
        slopes(grad_overrides=["default", theano.gradient.NullType()()])
    out = OpFromGraph([x], [x * x], rop_overrides=lambda inputs, points: [7 * points[0]])(x)
    assert T.Rop(out, x, y).eval({y: 2}) == 14


def test_bad_arguments():
    x, y = T.dscalars("x", "y")
    with pytest.raises(theano.gof.MissingInputError, match="y"):
        OpFromGraph([x], [x + y])
    with pytest.raises(TypeError, match="updates"):
        OpFromGraph([x], [x], updates={})
    with pytest.raises(TypeError, match="takes 1 inputs"):
        OpFromGraph([x], [-x])(x, y)
