"""The rows of the table in doc/compat.rst."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, PYTHON

n, m = T.ivector("n"), T.dmatrix("m")


@pytest.mark.parametrize(
    "observe, old, new",
    [
        (lambda: {z.dtype for z in (n < 0, T.isnan(m), m.all())}, {"int8"}, {"bool"}),
        (lambda: T.constant(np.array([True])).dtype, "uint8", "bool"),
        (lambda: T.iround(2.5).eval(), 3, 2),
        (lambda: T.arange(5).dtype, "int8", "int64"),
        (lambda: T.ceil(n).dtype, "int32", "float64"),
        (lambda: m.var(0, 1).ndim, 2, 1),
        (lambda: (m.mean().name, m.var().name), (None, None), ("mean", "var")),
    ],
)
def test_the_two_answers(observe, old, new):
    for compat, wanted in [("0.7", old), ("1.0", new)]:
        with theano.change_flags(compat=compat):
            assert observe() == wanted


@pytest.mark.parametrize("compat", ["0.7", "1.0"])
@pytest.mark.parametrize("mode", [PYTHON, FAST])
@pytest.mark.parametrize("shape", [(3,), (1, 3), (2, 2)])
def test_a_vector_reshaped_to_the_wrong_length(compat, mode, shape):
    v = T.dvector("v")
    with theano.change_flags(compat=compat), pytest.raises(ValueError, match="cannot reshape"):
        theano.function([v], v.reshape(shape), mode)([1, 2])
