"""Adds to an exception raised at run time the node, its inputs and the user's line."""

from __future__ import annotations

from collections.abc import Sequence

from theano.configdefaults import config
from theano.gof.graph import Apply
from theano.gof.trace import format_trace, trace_of
from theano.gof.tree import debugprint

_SHOWN_ITEMS = 5


def extend_message(error: BaseException, text: str, before: str = "") -> None:
    """Put `text` after the message of `error` and `before` ahead of it, keeping its class."""
    if type(error).__str__ is BaseException.__str__ and len(error.args) <= 1:
        error.args = (f"{before}{error}{text}",)
    else:
        vars(error)["__notes__"] = [*getattr(error, "__notes__", ()), (before + text).strip()]


def _shown(value: object) -> object:
    return value if getattr(value, "size", _SHOWN_ITEMS + 1) <= _SHOWN_ITEMS else "not shown"


def blame_node(error: BaseException, node: Apply, values: Sequence[object]) -> None:
    """Describe in `error` the node that raised it, whose inputs were `values`."""
    lines = [
        f"\nApply node that caused the error: {node}",
        f"Inputs types: {[var.type for var in node.inputs]}",
        f"Inputs shapes: {[getattr(value, 'shape', 'No shapes') for value in values]}",
        f"Inputs strides: {[getattr(value, 'strides', 'No strides') for value in values]}",
        f"Inputs values: {[_shown(value) for value in values]}",
    ]
    trace = node.op.locate_failure(node, values) or trace_of(node.outputs[0])
    lines.append(format_trace(trace))
    if config.exception_verbosity == "high":
        tree = debugprint(node, print_type=True, file="str", stop_on_name=True)
        lines.append(f"\nDebugprint of the apply node:\n{tree}")
    else:
        lines.append("\nHINT: the flag exception_verbosity=high also prints this node's graph.")
    extend_message(error, "\n".join(lines))
