import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, rewritten, sample


@pytest.mark.parametrize(
    "build",
    [
        lambda x: T.dot(x, x.T),
        lambda x: T.exp(x).sum(0),
        lambda x: T.concatenate([x, T.exp(x)], 1),
        lambda x: T.exp(x)[1:, ::2],
        lambda x: T.exp(x).reshape((-1, 2)),
        lambda x: T.nnet.softmax(x).argmax(1),
    ],
)
def test_a_shape_needs_no_values(build):
    ops = rewritten(lambda x: build(x).shape, sample(3, 4))
    assert not ops.keys() & {"Dot22", "Exp", "Sum", "Join", "Reshape", "Softmax", "Argmax"}


class Silent(theano.Op):
    itypes = otypes = [T.dvector]

    def perform(self, node, inputs, output_storage):
        output_storage[0][0] = inputs[0][1:].copy()


class Broken(Silent):
    def infer_shape(self, node, shapes):
        return [()]


def test_an_op_that_cannot_tell_is_run():
    assert "Silent" in rewritten(lambda x: Silent()(x).shape, sample(3))


def test_a_faulty_infer_shape_warns():
    with theano.change_flags(on_shape_error="warn"), pytest.warns(UserWarning, match="Broken"):
        assert "Broken" in rewritten(lambda x: Broken()(x).shape, sample(3))


def test_it_can_be_excluded():
    assert "Exp" in rewritten(lambda x: T.exp(x).shape, sample(3), mode=FAST.excluding("ShapeOpt"))
