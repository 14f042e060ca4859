"""Loops that are split at their calls."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import theano
import theano.tensor as T
from theano.codegen import passes
from theano.tests.scalar import accuracy
from theano.tests.support import python_nodes

needs_a_compiler = pytest.mark.skipif(not theano.config.cxx, reason="there are no generated loops")
# GCC splits loops only where it has no libmvec.
variants = pytest.mark.parametrize(
    "variant", [v for v in ("no libmvec", "Zig") if v in accuracy.VARIANTS]
)


def test_a_step_is_made_once_and_as_late_as_possible():
    codes = {"a": "x[i]", "b": "exp(a)", "c": "a * 3", "d": "pow(sin(b), (a)) + asinf(2) * b + c"}
    steps = [passes.Step(v, "double", f"{v} = {code};", v == "a") for v, code in codes.items()]
    arrays, found = passes.split(steps, "y[i] = d;")
    assert [[call.function for call in p.calls] for p in found] == [["asinf", "sin"], ["pow"], []]
    texts = [" ".join(each.lines) for each in found]
    assert [(text.count("exp("), text.count("a * 3")) for text in texts] == [(1, 0), (0, 0), (0, 1)]
    assert [name for name in arrays if "call" not in name] == ["b_kept"]
    assert not passes.has_calls("exp(x) + __builtin_sin(x) + log1pf(y)")


@needs_a_compiler
@variants
def test_any_length_and_mixed_dtypes_in_place(variant):
    x, y, k = T.dvector(), T.fvector(), T.bvector()
    grown, sign = T.exp(x), x > y
    inner = T.gammaln(T.cos(y) ** k * grown) + T.arctan2(T.psi(y * 9), grown) * sign
    results = [T.switch(sign, T.erf(inner), grown) + 100 // k, sign, T.sin(inner).sum()]
    with theano.change_flags(accuracy.VARIANTS[variant]):
        f = theano.function([theano.In(x, mutable=True), y, k], results, "FAST_RUN")
        assert not python_nodes(f)
    rng, plain = (
        np.random.default_rng(0),
        theano.function([x, y, k], results, theano.Mode("py", None)),
    )
    a, b, c = (
        rng.normal(size=700),
        rng.uniform(-1, 1, 700).astype("f"),
        rng.integers(1, 4, 700, "b"),
    )
    whole = f(a.copy(), b, c)[0].copy()
    for n in (0, 1, 7, 127, 128, 129, 513, 700):
        found = f(a[:n].copy(), b[:n], c[:n])
        assert_array_equal(found[0], whole[:n])
        for got, wanted in zip(found, plain(a[:n], b[:n], c[:n])):
            assert_allclose(got, wanted, 1e-3)
    c[300] = 0
    with pytest.raises(ZeroDivisionError):
        f(a, b, c)
