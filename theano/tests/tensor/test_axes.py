import numpy as np
import pytest

import theano.tensor as T
from theano.tests.support import check, sample


@pytest.mark.parametrize("shape", [(2, 3, 4), (2, 0, 1)])
@pytest.mark.parametrize(
    "build, reference",
    [
        (lambda x: x.T, np.transpose),
        (lambda x: x.transpose(1, -1, 0), lambda x: x.transpose(1, 2, 0)),
        (lambda x: x.swapaxes(0, -1), lambda x: x.swapaxes(0, -1)),
        (lambda x: x.dimshuffle(2, "x", 0, 1), lambda x: x.transpose(2, 0, 1)[:, None]),
        (lambda x: T.shape_padleft(x, 2), lambda x: x[None, None]),
        (T.shape_padright, lambda x: x[..., None]),
        (lambda x: T.shape_padaxis(x, -2), lambda x: x[:, :, None]),
        (lambda x: T.addbroadcast(x[:1], 0).squeeze(), lambda x: x[0]),
    ],
)
def test_against_numpy(build, reference, shape):
    check(build, reference, sample(*shape))


def test_patterns():
    assert T.drow().dimshuffle(1, "x", 0).broadcastable == (False, True, True)
    assert T.dscalar().T.ndim == 0


@pytest.mark.parametrize("order", [(0,), (0, 0, 1), (0, 1, 2), (0, 1, "y"), (0, 1.0)])
def test_bad_orders(order):
    with pytest.raises((ValueError, TypeError)):
        T.dmatrix().dimshuffle(order)
