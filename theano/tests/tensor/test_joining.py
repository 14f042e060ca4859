import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import AS_WRITTEN_IN_C, PYTHON, check, sample


@pytest.mark.parametrize(
    "axis, shapes",
    [(0, [(2,)]), (0, [(2, 3), (0, 3), (1, 3)]), (-1, [(2, 1), (2, 3)]), (1, [(0, 2), (0, 3)])],
)
def test_join(axis, shapes):
    arrays = [sample(*shape) for shape in shapes]
    check(lambda *x: T.concatenate(x, axis), lambda *x: np.concatenate(x, axis), *arrays)
    check(T.join, lambda a, *x: np.concatenate(x, a), axis, *arrays)


def test_mixed_dtypes():
    arrays = [sample(2, dtype=dtype) for dtype in ("int8", "bool", "float32")]
    check(lambda *x: T.join(0, *x), lambda *x: np.concatenate(x), *arrays)


@pytest.mark.parametrize("shape, axis", [((), 0), ((3,), 0), ((3, 2), 1), ((3, 2), -1)])
def test_stack(shape, axis):
    arrays = sample(*shape), sample(*shape, seed=1)
    check(lambda *x: T.stack(x, axis), lambda *x: np.stack(x, axis), *arrays)


def test_other_spellings():
    check(
        lambda a, b: [T.stack(a, b), T.stacklists([[a, b], [b, a]]), T.horizontal_stack(a, b)],
        lambda a, b: [[a, b], [[a, b], [b, a]], np.hstack([a, b])],
        sample(2, 3),
        sample(2, 3, seed=1),
    )


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C])
@pytest.mark.parametrize("axis", [1, 2, -3])
def test_parts_that_do_not_fit(mode, axis):
    a, x, y = T.lscalar(), T.dmatrix(), T.dmatrix()
    with pytest.raises((ValueError, IndexError)):
        theano.function([a, x, y], T.join(a, x, y), mode)(axis, np.ones((2, 3)), np.ones((1, 3)))


@pytest.mark.parametrize(
    "build",
    [
        lambda x: T.concatenate([]),
        lambda x: T.concatenate(x),
        lambda x: T.join(0, x, x[0]),
        lambda x: T.join(1, x, x),
        lambda x: T.vertical_stack(x, x),
    ],
)
def test_bad_arguments(build):
    with pytest.raises((TypeError, ValueError)):
        build(T.dvector())
