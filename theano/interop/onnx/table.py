"""The table that has, for a class of op, the row which writes its nodes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from theano.gof.graph import Variable, ancestors
from theano.gof.hints import TypeVar
from theano.gof.trace import creation_site, trace_of
from theano.interop.onnx.net import Value

#: It is given the node and a value for each input that the node always needs.
Row: TypeAlias = Callable[..., Value | Sequence[Value]]
RowT = TypeVar("RowT", bound=Row)
Entry = TypeVar("Entry")

ROWS: dict[type, Row] = {}
# A subclass that has one of these may compute something else than its base.
_COMPUTATIONS = {"perform", "make_thunk", "impl", "compute", "on_arrays", "ufunc", "formula"}


class ExportError(ValueError):
    """A graph cannot be written as an ONNX model."""


def refusal(what: object, reason: object, var: Variable) -> ExportError:
    """Return the error for `what`, with the line that made `var`, or else one of its operands."""
    site = next((creation_site(each) for each in ancestors([var]) if trace_of(each)), "")
    return ExportError(f"{what} cannot be exported to ONNX: {reason}.{site}")


def row(*classes: type) -> Callable[[RowT], RowT]:
    """Return a decorator that enters a function as the row of `classes`."""

    def enter(function: RowT) -> RowT:
        ROWS.update(dict.fromkeys(classes, function))
        return function

    return enter


def entry_for(op: object, table: Mapping[type, Entry]) -> Entry | None:
    """Return what `table` has for the class of `op`, or for a base that computes the same."""
    for kind in type(op).__mro__:
        if kind in table or _COMPUTATIONS.intersection(vars(kind)):
            return table.get(kind)
    return None
