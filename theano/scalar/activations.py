"""The scalar sigmoid and softplus, and products with a logarithm that vanish at zero."""

from __future__ import annotations

import numpy as np

from theano.scalar.base import Items, Slopes, register
from theano.scalar.elementary import FloatFunction, RealFunction, log
from theano.scalar.logic import eq, isinf, isnan, switch
from theano.scalar.operators import Numeric, ops
from theano.scalar.types import upgrade_to_float

# Each pullback takes its own number of inputs, and NumPy does not declare what its ufuncs return.
# mypy: disable-error-code="override, no-any-return"


class ScalarSigmoid(RealFunction):
    """1 / (1 + exp(-x))."""

    c_expr = "1 / (1 + exp{f}(-{0}))"

    def on_arrays(self, x: np.ndarray) -> Items:
        with np.errstate(over="ignore"):
            return 1 / (1 + np.exp(-x))

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * z * (1 - z)


class ScalarSoftplus(RealFunction):
    """log(1 + exp(x)), accurate in both tails."""

    c_expr = "({0} > 0 ? {0} : 0) + log1p{f}(exp{f}(-__builtin_fabs{f}({0})))"

    def on_arrays(self, x: np.ndarray) -> Items:
        return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * sigmoid(x)


class Log1mexp(RealFunction):
    """log(1 - exp(x)), accurate near zero and far below it."""

    c_expr = "either_of{f}({0} < -0.693{f}, log1p{f}(-exp{f}({0})), log{f}(-expm1{f}({0})))"

    def on_arrays(self, x: np.ndarray) -> Items:
        with np.errstate(all="ignore"):
            return np.where(x < -0.693, np.log1p(-np.exp(x)), np.log(-np.expm1(x)))

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * (ops.exp(x) / -abs(ops.expm1(x)))


class LogAddExp(RealFunction):
    """log(exp(x) + exp(y)), without overflow."""

    nin, ufunc, cost = 2, np.logaddexp, 32
    # Equal infinities have no difference.
    c_expr = (
        "({0} > {1} ? {0} : {1}) + log1p{f}(exp{f}({0} == {1} ? 0 : -__builtin_fabs{f}({0} - {1})))"
    )

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        lead = switch(eq(x, y) & isinf(x), 0, x - y)
        return gz * sigmoid(lead), gz * sigmoid(-lead)


class XlogY0(FloatFunction):
    """x * log(y), and 0 where x is 0."""

    nin, c_expr = 2, "{0} * log{f}({0} == 0 ? 1 : {1})"

    def on_arrays(self, x: np.ndarray, y: np.ndarray) -> Items:
        return x * np.log(np.where(x == 0, 1, y))

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric, y: Numeric) -> Slopes:
        is_void = eq(x, 0) & (eq(y, 0) | isnan(y))
        return gz * log(y), gz * x / switch(is_void, 1, y).astype(z.dtype)


class XlogX(FloatFunction):
    """x * log(x), and 0 where x is 0."""

    c_expr = "{0} * log{f}({0} == 0 ? 1 : {0})"

    def on_arrays(self, x: np.ndarray) -> Items:
        return xlogy0.on_arrays(x, x)

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return gz * (1 + log(x))


sigmoid = register(ScalarSigmoid(upgrade_to_float, "sigmoid"))
softplus = register(ScalarSoftplus(upgrade_to_float, "softplus"))
log1mexp = register(Log1mexp(upgrade_to_float, "log1mexp"), is_public=False)
logaddexp = register(LogAddExp(upgrade_to_float, "logaddexp"), is_public=False)
xlogy0 = register(XlogY0(upgrade_to_float, "xlogy0"), is_public=False)
xlogx = register(XlogX(upgrade_to_float, "xlogx"), is_public=False)
