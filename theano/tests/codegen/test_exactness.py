"""Values stay exact where a C compiler would simplify them, or is kept from unrolling a loop."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import PYTHON, assert_close, same_bits, sample


@pytest.mark.parametrize("length", [1, 40])
def test_an_integer_has_no_negative_zero(length):
    x, i = T.dvector(), T.ivector()
    outputs = [x.astype("int32").astype("float64"), x.astype("int8") * x * x, np.float64(0) - i]
    with theano.change_flags(second_tier="eager"):
        f = theano.function([x, i], outputs, theano.Mode("cvm", None).including("fusion"))
    for _ in range(4):
        for result in f(np.full(length, -0.25), np.zeros(length, "int32")):
            assert same_bits(result, np.zeros(length))


def test_a_pair_of_doubles_is_rounded_on_the_way():
    x = T.dvector()
    single = x.astype("float32")
    outputs = [single, single[::-1].astype("float64")[::-1] * x]
    with theano.change_flags(second_tier="eager"):
        f = theano.function([x], outputs, theano.Mode("cvm", None))
    values = np.array([0.1, 0.7])
    for _ in range(4):
        assert same_bits(f(values)[1], np.float32(values) * values)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16"])
@pytest.mark.parametrize("length", [3, 1100])
def test_narrow_items_beside_heavy_arithmetic(dtype, length):
    x, m = T.dmatrix(), T.matrix(dtype=dtype)
    y = T.switch(m, T.exp(x), T.tanh(x) * m) + T.log1p(x * x)
    outputs = [y, y > 1, (y * 9).astype("int8") + m, (y > m).sum(1), m.sum(1)]
    given = sample(2, length), sample(2, length, dtype=dtype)
    got, wanted = (theano.function([x, m], outputs, mode)(*given) for mode in ("FAST_RUN", PYTHON))
    for a, b in zip(got, wanted):
        assert_close(a, b)
