"""The docstrings of the elementwise functions, made from those of their scalar ops."""

from __future__ import annotations

from theano.gof.texts import describe
from theano.tensor.elemwise import Elemwise

#: The arguments that are not called x, or x and y.
_ARGUMENTS = {
    "add": "x, y, ...",
    "arctan2": "y, x",
    "chi2sf": "x, k",
    "clip": "x, low, high",
    "gammainc": "k, x",
    "gammaincc": "k, x",
    "iv": "v, x",
    "jv": "v, x",
    "mul": "x, y, ...",
    "switch": "condition, x, y",
}
#: The arguments of a call, and its result to three places.
_EXAMPLES = {
    "add": ("[1, 2], 10, 100", "[111, 112]"),
    "arctan2": ("1.0, [1.0, -1.0]", "[0.785, 2.356]"),
    "chi2sf": ("[0.0, 3.841], 1", "[1.0, 0.05]"),
    "clip": ("[-5, 1, 5], 0, 2", "[0, 1, 2]"),
    "eq": ("[1, 2], 2", "[0, 1]"),
    "exp": ("[0.0, 1.0]", "[1.0, 2.718]"),
    "gamma": ("[0.5, 5.0]", "[1.772, 24.0]"),
    "gammainc": ("1.0, [0.0, 1.0]", "[0.0, 0.632]"),
    "int_div": ("[7, -7], 2", "[3, -4]"),
    "inv": ("[2.0, 4.0]", "[0.5, 0.25]"),
    "log": ("[1.0, 10.0]", "[0.0, 2.303]"),
    "maximum": ("[-1, 3], 0", "[0, 3]"),
    "mod": ("[7, -7], 3", "[1, 2]"),
    "round_half_away_from_zero": ("[0.5, 1.5, -2.5]", "[1.0, 2.0, -3.0]"),
    "round_half_to_even": ("[0.5, 1.5, -2.5]", "[0.0, 2.0, -2.0]"),
    "second": ("[1, 2, 3], 7", "[7, 7, 7]"),
    "sigmoid": ("[0.0, 2.0]", "[0.5, 0.881]"),
    "softplus": ("[0.0, 1000.0]", "[0.693, 1000.0]"),
    "switch": ("[1, 0], [10, 20], -1", "[10, -1]"),
}


def describe_elementwise(name: str, op: Elemwise) -> None:
    """Give `op`, which users know as `name`, its call, its meaning and perhaps an example."""
    is_unary = op.scalar_op.nin == 1
    arguments = _ARGUMENTS.get(name, "x" if is_unary else "x, y")
    text = f"{name}({arguments})\n\n{op.scalar_op.__doc__}\n\nIt applies to each item"
    text += " of a tensor." if is_unary else " of tensors that are broadcast together."
    if name in _EXAMPLES:
        given, result = _EXAMPLES[name]
        text += f"\n\n>>> T.{name}({given}).eval().round(3).tolist()\n{result}"
    describe(op, text)
