"""Activation functions."""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Symbolic
from theano.scalar import logic
from theano.scalar.base import like
from theano.tensor import math
from theano.tensor.var import as_tensor_variable


def _as_float(x: Any) -> Symbolic:
    x = as_tensor_variable(x)
    return x.astype(math.sigmoid(x).dtype)


def hard_sigmoid(x: Any) -> Symbolic:
    """Return ``0.2 * x + 0.5``, limited to [0, 1]."""
    x = _as_float(x)
    return math.clip(x * like(x, 0.2) + like(x, 0.5), 0, 1)


def ultra_fast_sigmoid(x: Any) -> Symbolic:
    """Return a piecewise approximation of the sigmoid, which stays within [0.00247, 0.99753]."""
    x = _as_float(x)
    half = abs(x) / 2
    middle = like(x, 0.935409070603099) + like(x, 0.0458812946797165) * (half - like(x, 1.7))
    outer = math.switch(logic.lt(half, 3), middle, like(x, 0.99505475368673))
    tanh = math.switch(logic.lt(half, like(x, 1.7)), like(x, 1.5) * half / (1 + half), outer)
    return (math.sgn(x) * tanh + 1) / 2
