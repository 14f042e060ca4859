"""The runtime checks the parameters of an operation when it binds them."""

import numpy as np
import pytest

import theano.tensor as T
from theano.gof.graph import Apply
from theano.gof.nativeop import NativeCall, NativeOp
from theano.native import runtime

pytestmark = pytest.mark.skipif(runtime is None, reason="needs the runtime")


class Calling(NativeOp):
    def __init__(self, call):
        self.call = call

    def native_call(self, node):
        return self.call


def bind(kind, **params):
    op = Calling(NativeCall(kind, **params))
    node = Apply(op, [T.dmatrix()], [T.dmatrix()])
    return op.native_thunk(node, {var: [None] for var in node.inputs + node.outputs})


def test_parameters_reach_the_operation_and_are_copied():
    order, x = [1, np.int8(0)], np.arange(6.0).reshape(2, 3)
    thunk = bind("dimshuffle", order=order)
    order.clear()
    assert np.array_equal(thunk.apply(x)[0], x.T)
    assert np.array_equal(bind("cumulative", sweep="mul", axis=1).apply(x)[0], x.cumprod(1))


@pytest.mark.parametrize(
    "kind, params, error, message",
    [
        ("view", dict(axis=0), TypeError, "'view' has no parameter 'axis'"),
        ("shape_i", dict(axis=0, axes=0), TypeError, "'shape_i' has no parameter 'axes'"),
        ("shape_i", dict(), TypeError, "'axis' of the native operation 'shape_i' is missing"),
        ("shape_i", dict(axis=0.0), TypeError, "'axis' .* takes an integer, not 0.0"),
        ("shape_i", dict(axis=2), ValueError, "takes an integer from 0 to 1, not 2"),
        ("shape_i", dict(axis=2**70), ValueError, "takes an integer from 0 to 1"),
        ("dimshuffle", dict(order=0), TypeError, "'order' .* takes a list, not 0"),
        ("dimshuffle", dict(order=[0]), ValueError, "takes 2 items, not 1"),
        ("dimshuffle", dict(order=[0, -2]), ValueError, "from -1 to 1, not -2"),
        ("cumulative", dict(axis=0, sweep=1), ValueError, "one of 'add', 'mul', 'recurrence', not"),
        ("argmax", dict(axis=0, wants_smallest="no"), TypeError, "takes True or False"),
        ("assert", dict(error="ValueError", message=b""), TypeError, "takes a string"),
        ("band", dict(fills_below=True, one=1), TypeError, "takes bytes"),
        ("band", dict(fills_below=np.True_, one=b"1"), ValueError, "takes 8 bytes, not 1"),
        ("nothing", dict(), ValueError, "no operation named nothing"),
    ],
)
def test_bad_parameters_are_refused(kind, params, error, message):
    with pytest.raises(error, match=message):
        bind(kind, **params)
