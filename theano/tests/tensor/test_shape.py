import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor.opt import Assert
from theano.tests.support import AS_WRITTEN_IN_C, FAST, PYTHON, check, sample


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3, 4)])
def test_shape_and_size(shape):
    check(lambda x: [x.shape, x.size], lambda x: [x.shape, x.size], sample(*shape), gradient=False)


@pytest.mark.parametrize(
    "old, new",
    [((2, 3), (3, 2)), ((2, 3), (-1, 1, 2)), ((), (1, 1)), ((1,), ()), ((0, 3), (2, -1))],
)
def test_reshape(old, new):
    check(lambda x: x.reshape(new), lambda x: x.reshape(new), sample(*old))


def test_reshape_to_a_symbolic_shape():
    check(lambda x, s: x.reshape(s, 2), np.reshape, sample(6), np.array([-1, 2], "int8"))
    with pytest.raises(ValueError, match="ndim"):
        T.dvector().reshape(T.lvector())


@pytest.mark.parametrize(
    "old, new", [((), (1,)), ((2, 3, 4), (24,)), ((2, 3, 4), (2, 12)), ((0, 3, 4), (0, 12))]
)
def test_flatten(old, new):
    check(lambda x: x.flatten(len(new)), lambda x: x.reshape(new), sample(*old))


def test_checks_that_pass():
    def build(x):
        return Assert()(T.specify_shape(T.addbroadcast(x, 0), (1, 3)), x.size > 0)

    check(build, np.copy, sample(1, 3))


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C, FAST])
@pytest.mark.parametrize(
    "build, error, message",
    [
        (lambda x: x.reshape((4, -1)), ValueError, "reshape"),
        (lambda x: x.reshape((x.size - 7, -1)), ValueError, None),
        (lambda x: x.reshape((0, -1)), ValueError, None),
        (lambda x: x.reshape((2**62, 4, 6)), ValueError, None),
        (lambda x: T.addbroadcast(x, 0), ValueError, "broadcastable"),
        (lambda x: T.unbroadcast(T.addbroadcast(x, 0), 0), ValueError, "broadcastable"),
        (lambda x: T.specify_shape(x, (2, 4)), AssertionError, "specified"),
        (lambda x: Assert('"é%s')(x, x.size > 6), AssertionError, '"é%s'),
    ],
)
def test_checks_that_fail(mode, build, error, message):
    x = T.dmatrix()
    f = theano.function([x], build(x), mode)
    with pytest.raises(error, match=message):
        f(np.ones((2, 3)))


@pytest.mark.parametrize(
    "build",
    [
        lambda x: x.reshape((1.5, 2)),
        lambda x: x.flatten(3),
        lambda x: T.specify_shape(x, (1,)),
        lambda x: T.addbroadcast(x, 2),
        lambda x: T.patternbroadcast(x, [True]),
        lambda x: Assert()(x, x),
    ],
)
def test_bad_arguments(build):
    with pytest.raises((TypeError, ValueError)):
        build(T.dmatrix())
