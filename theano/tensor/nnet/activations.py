"""Activation functions."""

from __future__ import annotations

from typing import cast, overload

import numpy as np

from theano.configdefaults import config
from theano.gof.graph import Variable
from theano.gof.hints import Array
from theano.scalar import logic
from theano.scalar.base import Slopes, like
from theano.scalar.dtypes import upcast
from theano.scalar.elementary import RealFunction
from theano.scalar.operators import Numeric, TensorLike
from theano.scalar.types import upgrade_to_float
from theano.tensor import math
from theano.tensor.elemwise import Elemwise
from theano.tensor.var import Tensor, as_tensor_variable

# Each pullback takes its own number of inputs, and NumPy does not declare what its ufuncs return.
# mypy: disable-error-code="override, no-any-return"

# With these, a layer keeps a mean of zero and a variance of one.
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
_GELU_SLOPE, _GELU_CUBIC = (8 / np.pi) ** 0.5, 0.044715


class ScalarRectifier(RealFunction):
    """max(x, 0). Its slope at zero is a half."""

    c_expr = "{0} < 0 ? 0 : {0}"

    def on_arrays(self, x: np.ndarray) -> Array:
        return np.where(x < 0, x.dtype.type(0), x)

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        # From z and a byte for each item, so that x need not be kept beside z.
        return logic.switch(logic.lt(x, 0), 0, _rectifier_gradient(z, gz))


class ScalarRectifierTerm(ScalarRectifier):
    """The same, where the result is only a term of a sum and so is not kept."""

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return _rectifier_gradient(x, gz)


class ScalarRectifierGrad(RealFunction):
    """The gradient for the x of a rectifier. Below zero it is zero, even if `gz` is not finite."""

    nin, cost = 2, 1
    c_expr = "{0} < 0 ? 0 : {1} * ({0} > 0 ? 1 : {0} + 0.5{f})"

    def on_arrays(self, x: np.ndarray, gz: np.ndarray) -> Array:
        return np.where(x < 0, 0, np.where(x > 0, gz, gz * (np.clip(x, 0, 0) + 0.5)))

    def pullback(self, g: Numeric, z: Numeric, x: Numeric, gz: Numeric) -> Slopes:
        return z.zeros_like(), _rectifier_gradient(x, g)


class ScalarSoftsign(RealFunction):
    """x / (1 + abs(x)). The slope of that quotient would cancel for a large x."""

    cost = 4
    c_expr = (
        "__builtin_fabs{f}({0}) > 1e30{f} ? ({0} < 0 ? -1 : 1) : {0} / (1 + __builtin_fabs{f}({0}))"
    )

    def on_arrays(self, x: np.ndarray) -> Array:
        x = np.where(np.isinf(x), np.sign(x) * np.finfo(x.dtype).max, x)
        return x / (1 + abs(x))

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        divisor = 1 + abs(x)
        return gz / divisor / divisor


_rectifier_gradient = ScalarRectifierGrad(upgrade_to_float, "relu_grad")
_rectified = Elemwise(ScalarRectifier(upgrade_to_float, "relu"))
_term = Elemwise(ScalarRectifierTerm(upgrade_to_float, "relu"))
_softsign = Elemwise(ScalarSoftsign(upgrade_to_float, "softsign"))


def _as_float(x: TensorLike) -> Tensor:
    x = as_tensor_variable(x)
    return x.astype(math.sigmoid(x).dtype)


def hard_sigmoid(x: TensorLike) -> Tensor:
    """Return ``0.2 * x + 0.5``, limited to [0, 1]."""
    x = _as_float(x)
    return math.clip(x * like(x, 0.2) + like(x, 0.5), 0, 1)


def ultra_fast_sigmoid(x: TensorLike) -> Tensor:
    """Return a piecewise approximation of the sigmoid, which stays within [0.00247, 0.99753]."""
    x = _as_float(x)
    half = abs(x) / 2
    middle = like(x, 0.935409070603099) + like(x, 0.0458812946797165) * (half - like(x, 1.7))
    outer = math.switch(logic.lt(half, 3), middle, like(x, 0.99505475368673))
    inner = like(x, 1.5) * softsign(x / 2)
    return (math.switch(logic.lt(half, like(x, 1.7)), inner, math.sgn(x) * outer) + 1) / 2


@overload
def relu(x: Array, alpha: float | Array = ...) -> Array: ...  # type: ignore[overload-overlap]
@overload
def relu(x: TensorLike, alpha: TensorLike = ...) -> Tensor: ...
def relu(x: TensorLike, alpha: TensorLike = 0) -> Tensor | Array:
    """Return `x` where it is positive, and ``alpha * x`` elsewhere. An array gives an array."""
    if isinstance(x, np.ndarray) and not isinstance(alpha, Variable):
        slope = cast("float | Array", alpha)
        return np.maximum(x, 0.0) + (slope * np.minimum(x, 0.0) if np.any(slope) else 0)
    x = _as_float(x)
    if not isinstance(alpha, Variable) and np.ndim(cast("Array", alpha)) == 0 and alpha == 0:
        return _rectified(x)
    return _term(x) - _term(-x) * alpha


def elu(x: TensorLike, alpha: TensorLike = 1) -> Tensor:
    """Return `x` where it is positive, and ``alpha * (exp(x) - 1)`` elsewhere."""
    x = _as_float(x)
    # The inner switch keeps an overflow in the other branch out of the gradient.
    is_positive = logic.gt(x, 0)
    return math.switch(is_positive, x, math.expm1(math.switch(is_positive, 0, x)) * alpha)


def selu(x: TensorLike) -> Tensor:
    """Return the scaled `elu` of self-normalising networks."""
    x = _as_float(x)
    number = np.dtype(upcast(x.dtype, config.floatX)).type
    return number(_SELU_SCALE) * elu(x, number(_SELU_ALPHA))


def gelu(x: TensorLike, approximate: bool | str = False) -> Tensor:
    """Return `x` times the normal distribution function at `x`.

    If `approximate` is True or "tanh", that function is replaced by the formula that GPT-2 uses.

    >>> T.nnet.gelu(np.array([-1.0, 1.0])).eval().round(4)
    array([-0.1587,  0.8413])
    """
    if approximate not in (False, True, "none", "tanh"):
        raise ValueError(f'approximate must be a bool, "none" or "tanh", got {approximate!r}')
    x = _as_float(x)
    if approximate in (False, "none"):
        return x * like(x, 0.5) * math.erfc(x * like(x, -(0.5**0.5)))
    # (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel for a negative u.
    slope = like(x, _GELU_SLOPE) + like(x, _GELU_SLOPE * _GELU_CUBIC) * x * x
    return x * math.sigmoid(x * slope)


def softsign(x: TensorLike) -> Tensor:
    """Return ``x / (1 + abs(x))``."""
    return _softsign(_as_float(x))
