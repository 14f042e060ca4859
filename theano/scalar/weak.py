"""What is known of a variable whose dtype the user did not choose, which is called weak.

Literals, ranges, truth values and what is computed from them alone are weak. The record is kept in
``tag.weak``; ``tensor.widening`` reads it to give a result a dtype that loses nothing.
"""

from __future__ import annotations

from typing import NamedTuple

from theano.gof.graph import Variable, VariableT
from theano.scalar.spans import Span

#: A Python number; true or false; an integer computed from those two; and anything else.
LITERAL, TRUTH, COUNT, NUMBER = "literal", "truth", "count", "number"


class Weak(NamedTuple):
    """`nominal` is the dtype that the manual gives the variable, whose own may be wider.

    `unrounded` is the Python float that a literal stands for, if its dtype cannot hold that.
    """

    role: str
    nominal: str
    span: Span
    unrounded: float | None = None


_TRUTHS = {dtype: Weak(TRUTH, dtype, Span(0, 1)) for dtype in ("bool", "int8", "uint8")}


def dtype_of(var: Variable) -> str:
    """Return the dtype of `var`, or the empty string if its type has none."""
    return getattr(var.type, "dtype", "")


def weak_of(var: Variable) -> Weak | None:
    """Return the record of `var`, or None if its dtype was chosen."""
    record: Weak | None = var.tag.__dict__.get("weak")
    if record is None and (truth := _TRUTHS.get(getattr(var.type, "dtype", ""))):
        if truth.nominal == "bool" or (var.owner and var.owner.op.gives_truth):
            return truth
    return record


def is_truth(var: Variable) -> bool:
    """Tell whether `var` holds true or false, be it as a bool or as an integer."""
    return getattr(weak_of(var), "role", None) == TRUTH


def marked(var: VariableT, record: Weak | None) -> VariableT:
    """Return the new variable `var`, after giving it `record` if there is one."""
    if record is not None:
        var.tag.weak = record
    return var


def as_truth(var: VariableT) -> VariableT:
    """Return the new variable `var`, whose items are 0 or 1, marked as a truth value."""
    return marked(var, _TRUTHS["int8"]._replace(nominal=dtype_of(var)))


def passed_on(source: Variable) -> Weak | None:
    """Return the record of a variable that is made of items of `source`."""
    record = weak_of(source)
    if record is None or record.role != LITERAL:
        return record
    return Weak(NUMBER, record.nominal, record.span)
