import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import (
    FAST,
    rewritten,
    sample,
)


@pytest.mark.parametrize(
    "build, ops",
    [
        (lambda x: T.fill(T.exp(x), -x), {"Neg"}),
        (lambda x: T.ones_like(T.exp(x)) + x, {"Add"}),
        (lambda x: T.ones_like(T.exp(x)), {"Alloc", "Shape_i"}),
    ],
)
def test_the_model_is_not_computed(build, ops):
    assert rewritten(build, sample(2, 3)).keys() == ops


def test_a_model_that_decides_the_shape_stays():
    assert "Alloc" in rewritten(lambda x, s: T.ones_like(x) + s, sample(2, 3), sample())


@pytest.mark.parametrize("build", [T.fill, lambda x, y: T.fill(x, y[0])])
def test_a_fill_does_not_stretch_an_ordinary_axis(build):
    x, y = T.dmatrices("x", "y")
    with pytest.raises(ValueError):
        theano.function([x, y], build(x, y), FAST)(np.ones((2, 3)), np.ones((2, 1)))
