import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import (
    FAST,
    assert_close,
    rewritten,
    sample,
)

COPY = {"DeepCopyOp": 1}


@pytest.mark.parametrize(
    "build, ops",
    [
        (lambda x, y: x + y - y, COPY),
        (lambda x, y: x * y / y, COPY),
        (lambda x, y: (x + 0) * 1, COPY),
        (lambda x, y: T.neg(-x), COPY),
        (lambda x, y: T.inv(T.inv(x)), COPY),
        (lambda x, y: (x + 2) - (y + 2), {"Sub": 1}),
        (lambda x, y: (2 * x) / (2 * y), {"TrueDiv": 1}),
        (lambda x, y: (-x) / (-y), {"TrueDiv": 1}),
        (lambda x, y: 2 * x * 3, {"Mul": 1}),
        (lambda x, y: x / 2 / 5, {"TrueDiv": 1}),
        (lambda x, y: x / abs(x), {"Sgn": 1}),
        (lambda x, y: T.mul(x, 1, y, y), {"Mul": 1}),
        (lambda x, y: x * -1, {"Neg": 1}),
        (lambda x, y: x * 0, {"Alloc": 1, "Shape_i": 1}),
        # These gain nothing, or would overflow or underflow.
        (lambda x, y: x + (y + x), {"Add": 2}),
        (lambda x, y: x / 3, {"TrueDiv": 1}),
        (lambda x, y: x / y / y, {"TrueDiv": 2}),
        (lambda x, y: x * 7.0 / 10, {"Mul": 1, "TrueDiv": 1}),
        (lambda x, y: 1 - x + 1e-20, {"Sub": 1, "Add": 1}),
        (lambda x, y: (x - y + 1e-20) + y, {"Sub": 1, "Add": 2}),
    ],
)
def test_what_is_left(build, ops):
    assert rewritten(build, sample(3), sample(3, seed=1)) == ops


@pytest.mark.parametrize("factor", [1e200, 1e-200])
def test_constants_that_would_leave_the_range_stay_apart(factor):
    x = T.dscalar()
    assert_close(theano.function([x], x * factor * factor, FAST)(1 / factor) / factor, 1)


def test_what_cancels_still_gives_its_shape_and_dtype():
    assert "Mul" not in rewritten(lambda s, y: s * y / y, sample(dtype="float32"), sample(3))


@pytest.mark.parametrize(
    "build",
    [lambda x: x * x / x, lambda x: (x + x) * 0.5, lambda x: x // 3 * 3, lambda x: x * 2 * 100],
)
@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_integers_wrap_as_written(build, dtype):
    assert rewritten(build, np.array([100, 127, 1], dtype)) != COPY


@pytest.mark.parametrize("dtype", ["int64", "float64"])
def test_one_name_excludes_a_canonizer_for_every_dtype(dtype):
    x, y = T.vector(dtype=dtype), T.vector(dtype=dtype)
    mode = FAST.excluding("local_add_canonizer", "fusion")
    assert len(theano.function([x, y], x + y - y, mode).maker.fgraph.apply_nodes) == 2


def test_booleans_do_not_cancel():
    array = np.array([True, False])
    assert "Add" in rewritten(lambda p, q: (p + q) - q.astype("int8"), array, array)
