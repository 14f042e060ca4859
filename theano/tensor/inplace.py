"""Elementwise ops that write their result over their first input, whose dtype it gets.

``add_inplace`` stands beside ``add``, and so on. A function that holds one needs
``accept_inplace=True``; the optimizer finds these savings by itself.
"""

from __future__ import annotations

from theano.gof.texts import describe
from theano.scalar.base import public_ops
from theano.scalar.operators import TensorLike
from theano.scalar.types import transfer_type
from theano.tensor import math
from theano.tensor.axes import transpose
from theano.tensor.elemwise import Elemwise
from theano.tensor.var import Tensor

# These change the kind of their first input, or read it as a condition.
_NOT_IN_PLACE = "angle clip complex imag isinf isnan real switch".split()
_NAMES = ["fill", "second", *(name for name in public_ops if name not in _NOT_IN_PLACE)]


def _overwriting(name: str) -> Elemwise:
    plain = getattr(math, name).scalar_op
    scalar_op = type(plain)(transfer_type(0), plain.name)
    op = Elemwise(scalar_op, {0: 0}, name=f"Elemwise{{{name}_inplace,inplace}}")
    describe(op, f"The same as `{name}`, but it writes its result over its first input.")
    return op


def transpose_inplace(x: TensorLike) -> Tensor:
    """Return a view of `x` with its axes reversed."""
    return transpose(x)


globals().update({f"{name}_inplace": _overwriting(name) for name in _NAMES})
