"""The accuracy of the library functions in generated loops, over the whole range of each dtype."""

import mpmath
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


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gammaln_and_psi(dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    steps = np.array([-1, 0, 1])[:, None] * limits.eps + 1
    edges = (steps * [0.75, 1, 1.4616321449683622, 2, 2.75, 3.75, 4.75, 5.75]).ravel()
    sizes = np.exp(rng.uniform(np.log(limits.tiny), np.log(limits.max) - 8, 300))
    points = np.concatenate([rng.uniform(0, 9, 2500), edges, sizes]).astype(dtype)
    x = T.vector(dtype=dtype)
    f = theano.function([x], [T.gammaln(x), T.psi(x)])
    with mpmath.workprec(120):
        for got, exact in zip(f(points), (mpmath.loggamma, mpmath.digamma)):
            wanted = [exact(mpmath.mpf(float(point))) for point in points]
            ulps = np.spacing(abs(np.array(wanted, float)).astype(dtype))
            assert max(abs(float(g) - w) / float(u) for g, w, u in zip(got, wanted, ulps)) <= 4
    mixed = np.array([3, -2.5, 0, -0.0, np.inf, np.nan, -3, 1e-30, -0.3], dtype)
    np.testing.assert_allclose(
        f(mixed), [scipy.special.gammaln(mixed), scipy.special.psi(mixed)], 1e-6
    )
