import pytest

import theano
import theano.tensor as T
from theano.tensor.opt import Assert
from theano.tests.support import rewritten, sample


def shared_sum(x):
    columns = x.sum(0)
    return columns / columns.sum()


@pytest.mark.parametrize(
    "build, op, left",
    [
        (lambda x: x.T.T, "DimShuffle", 0),
        (lambda x: x.T.dimshuffle(0, "x", 1), "DimShuffle", 1),
        (lambda x: T.addbroadcast(T.unbroadcast(x[None], 0), 0), "Rebroadcast", 0),
        (theano.gradient.zero_grad, "ZeroGrad", 0),
        (lambda x: T.tensor_from_scalar(T.scalar_from_tensor(x[0, 0])), "TensorFromScalar", 0),
        (lambda x: x.reshape((6,)).reshape((3, 2)), "Reshape", 1),
        (lambda x: x.reshape((3, 2)).T.reshape((6,)), "Reshape", 2),
        (lambda x: T.stack(x.sum(), x.max())[1], "Sum", 0),
        (lambda x: x[:, None, 0:], "Subtensor", 0),
        (lambda x: x[:, ::-1], "Subtensor", 1),
        (lambda x: T.Join()(0, x), "Join", 0),
        (lambda x: x[None].sum(0), "Sum", 0),
        (lambda x: x[None].all(0), "All", 0),
        (lambda x: x.sum(1).sum(0), "Sum", 1),
        (lambda x: x.sum(1).max(0), "Sum", 1),
        (lambda x: x.sum(1, dtype="float32").sum(0), "Sum", 2),
        (shared_sum, "Sum", 2),
        (lambda x: Assert()(x, 1, 2), "Assert", 0),
        (lambda x: Assert()(x, 1, x.size), "Assert", 1),
    ],
)
def test_what_is_left(build, op, left):
    assert rewritten(build, sample(2, 3))[op] == left
