"""Elementwise ops that write their result over their first input, whose dtype it gets.

``add_inplace`` stands beside ``add``, and so on. A function that holds one needs
``accept_inplace=True``; the optimizer finds these savings by itself.
"""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Symbolic
from theano.scalar.types import transfer_type
from theano.tensor import math
from theano.tensor.axes import transpose
from theano.tensor.elemwise import Elemwise

_NAMES = """
    abs_ add and_ arccos arccosh arcsin arcsinh arctan arctan2 arctanh ceil chi2sf conj cos cosh
    deg2rad eq erf erfc erfcx exp exp2 expm1 fill floor gamma gammaln ge gt i0 i1 int_div inv invert
    iv j0 j1 jv le log log10 log1p log2 lt maximum minimum mod mul neg neq or_ pow psi rad2deg
    round_half_away_from_zero round_half_to_even second sgn sigmoid sin sinh sqr sqrt sub tan tanh
    tri_gamma true_div trunc xor
""".split()


def _overwriting(name: str) -> Elemwise:
    plain = getattr(math, name).scalar_op
    scalar_op = type(plain)(transfer_type(0), plain.name)
    return Elemwise(scalar_op, {0: 0}, name=f"Elemwise{{{name}_inplace,inplace}}")


def transpose_inplace(x: Any) -> Symbolic:
    """Return a view of `x` with its axes reversed."""
    return transpose(x)


globals().update({f"{name}_inplace": _overwriting(name) for name in _NAMES})
