"""The accuracy of the library functions in generated loops, over the whole range of each dtype."""

import numpy as np
import pytest
import scipy.special

import theano
import theano.tensor as T
from theano.tests.scalar import accuracy

pytestmark = pytest.mark.skipif(not theano.config.cxx, reason="there are no generated loops")
IN_WIDER_FLOATS = {name: getattr(np, name, None) for name in accuracy.FUNCTIONS} | {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softplus": lambda x: np.logaddexp(0, x),
    "erf": scipy.special.erf,
    "erfc": scipy.special.erfc,
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", accuracy.FUNCTIONS)
def test_against_wider_floats(name, dtype):
    wide, count = np.dtype("d" if dtype == "float32" else "g"), 1 + (name in ("pow", "arctan2"))
    if np.finfo(wide).eps == np.finfo(dtype).eps or (wide != "d" and name.startswith("erf")):
        pytest.skip("there is no wider float to compare with")
    x, y, values = T.vector(dtype=dtype), T.vector(dtype=dtype), accuracy.arguments(dtype, 300_000)
    f = theano.function([x, y][:count], accuracy.apply(name, x, y))
    with np.errstate(all="ignore"):
        got = f(*values[:count])
        exact = IN_WIDER_FLOATS[name](*(v.astype(wide) for v in values[:count]))
        rounded = exact.astype(dtype)
        errors = abs(got - exact) / np.spacing(abs(rounded))
    finite = np.isfinite(rounded)
    judged = finite & ((name != "sigmoid") | (rounded >= np.finfo(dtype).tiny))
    assert errors[judged].max() <= accuracy.FUNCTIONS[name][1]
    np.testing.assert_array_equal(got[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(got[finite]), np.signbit(rounded[finite]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("variant", accuracy.VARIANTS)
def test_against_mpmath(variant, dtype):
    errors = accuracy.errors(dtype, 600, accuracy.VARIANTS[variant])
    assert not {name: e for name, e in errors.items() if not e <= accuracy.FUNCTIONS[name][1]}
