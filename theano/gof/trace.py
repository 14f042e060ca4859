"""Where in the user's code a variable was made."""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from theano.configdefaults import config
from theano.gof.hints import TypeVar
from theano.gof.utils import as_list

if TYPE_CHECKING:
    from types import FrameType

    from theano.gof.graph import Apply, Node, Variable

Targets = TypeVar("Targets", bound="Variable | Sequence[Variable]")
NodeT = TypeVar("NodeT", bound="Node")
#: Each frame has a file, a line, a function and the source, which is None until it is shown.
Stack = list[tuple[str, int, str, str | None]]
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_TESTS = _PACKAGE + "tests"


class _State(threading.local):
    recording = True


_state = _State()


@functools.lru_cache(4096)
def _is_ours(path: str) -> bool:
    return path.startswith(_PACKAGE) and not path.startswith(_TESTS)


def simple_extract_stack(
    f: FrameType | None = None, limit: int | None = None, skips: Sequence[str] = ()
) -> Stack:
    """Return up to `limit` frames of user code, outermost first, without reading any source."""
    stack: Stack = []
    frame: FrameType | None = f or sys._getframe(1)
    while frame is not None and len(stack) != limit:
        path = frame.f_code.co_filename
        if not _is_ours(path) and not (skips and any(skip in path for skip in skips)):
            stack.append((path, frame.f_lineno, frame.f_code.co_name, None))
        frame = frame.f_back
    return stack[::-1]


def current_trace() -> list[Stack]:
    """Return the value of ``tag.trace`` for something made now."""
    if not _state.recording:
        return []
    stack = simple_extract_stack(limit=config.traceback.limit)
    return [stack] if stack else []


def add_tag_trace(thing: NodeT, user_line: int | None = None) -> NodeT:
    """Record the user's current line, or `user_line` frames, in ``thing.tag.trace``."""
    trace = current_trace() if user_line is None else [simple_extract_stack(limit=user_line)]
    thing.tag.trace = trace
    return thing


@contextlib.contextmanager
def not_recording() -> Iterator[None]:
    """Leave new variables without a trace, so that they inherit that of what they replace."""
    before, _state.recording = _state.recording, False
    try:
        yield
    finally:
        _state.recording = before


def is_recording() -> bool:
    """Tell whether a program is building the graph, and not the optimizer rewriting it."""
    return _state.recording


def trace_of(variable: Node) -> list[Stack]:
    """Return the stacks recorded for `variable`, if any."""
    return variable.tag.__dict__.get("trace") or []


def copy_stack_trace(from_var: Variable | Sequence[Variable], to_var: Targets) -> Targets:
    """Add the creation sites of `from_var` to those of `to_var`. Each may be a list."""
    sources: list[Variable] = as_list(from_var)
    targets: list[Variable] = as_list(to_var)
    stacks = [stack for var in sources for stack in trace_of(var)]
    for var in targets:
        var.tag.trace = [*trace_of(var), *(s for s in stacks if s not in trace_of(var))]
    return to_var


def format_trace(trace: list[Stack], heading: str = "Backtrace when the node is created") -> str:
    """Return `trace` as a paragraph for an error message; empty if nothing was recorded."""
    lines = []
    for stack in trace:
        lines.append(f"\n{heading}:")
        for path, number, function, text in stack:
            lines.append(f'  File "{path}", line {number}, in {function}')
            if source := linecache.getline(path, number).strip() if text is None else text:
                lines.append(f"    {source}")
    return "\n".join(lines)


def creation_site(variable: Node) -> str:
    """Return the paragraph of an error message that says where `variable` was made."""
    return format_trace(trace_of(variable), "Backtrace when that variable is created")


def warn_user(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning that points at the nearest line of user code."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and _is_ours(frame.f_code.co_filename):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def check_stack_trace(
    f_or_fgraph: Any, ops_to_check: object = "last", bug_print: str = "raise"
) -> bool:
    """Tell whether some nodes of a function or graph still know the user's line.

    `ops_to_check` is "last", "all", ops or op classes, or a predicate of a node. If it selects no
    node, `bug_print` says whether to "raise", "warn" or "ignore".
    """
    fgraph = f_or_fgraph.maker.fgraph if hasattr(f_or_fgraph, "maker") else f_or_fgraph
    if bug_print not in ("raise", "warn", "ignore"):
        raise ValueError(f"bug_print must be 'raise', 'warn' or 'ignore', got {bug_print!r}")

    def is_selected(node: Apply, by: Any) -> bool:
        if isinstance(by, str):
            if by not in ("last", "all"):
                raise ValueError(f"ops_to_check must be 'last' or 'all', got {by!r}")
            return by == "all" or any(out in fgraph.outputs for out in node.outputs)
        if isinstance(by, type):
            return isinstance(node.op, by)
        return bool(node.op == by if hasattr(by, "make_node") else by(node))

    wanted = ops_to_check if isinstance(ops_to_check, (list, tuple)) else [ops_to_check]
    nodes = [node for node in fgraph.apply_nodes if any(is_selected(node, by) for by in wanted)]
    if not nodes and bug_print == "raise":
        raise ValueError(f"no node of the graph matches {ops_to_check!r}")
    if not nodes and bug_print == "warn":
        warn_user(f"no node of the graph matches {ops_to_check!r}")
    return all(trace_of(out) for node in nodes for out in node.outputs)
