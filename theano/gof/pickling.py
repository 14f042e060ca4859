"""Versioned pickling of graphs of any depth.

Pickle recurses into attributes, so a long chain of nodes would exhaust the stack. A variable's
state therefore starts with the ancestors that this dump has not met, in topological order: by the
time pickle follows ``owner.inputs``, all of them are in its memo.
"""

from __future__ import annotations

import contextlib
import pickle
import threading
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from theano.gof.trace import without_folders
from theano.gof.utils import Hook, stored_tags

FORMAT_VERSION = 1
#: Gives an object the state that the original Theano saved for it, or refuses.
adopt_unversioned = Hook("adopt_unversioned")

_local = threading.local()


def check_version(version: Any, what: str) -> None:
    """Refuse state written in a format that this release does not know."""
    if not isinstance(version, int):
        raise pickle.UnpicklingError(
            f"this {what} has no format version, so it was probably saved by the original Theano. "
            "Save its arrays there, and build the graph again here."
        )
    if version > FORMAT_VERSION:
        raise pickle.UnpicklingError(
            f"this {what} was saved in format {version} by a later release of Theano; "
            f"this one reads formats up to {FORMAT_VERSION}"
        )


class _Dump:
    """The nodes met by one pickler, whose memo keeps this object alive."""

    def __init__(self) -> None:
        self.seen: set[Any] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        # Each pickler gets here once, before it writes any node.
        self.seen = set()
        return list, ()


class _Ancestors:
    """Pickles as the list of a node's unseen ancestors, found when its turn comes."""

    def __init__(self, dump: _Dump, node: Any) -> None:
        self.dump, self.node = dump, node

    def __reduce__(self) -> tuple[Any, ...]:
        seen, order = self.dump.seen, []
        stack = [(self.node, False)]
        while stack:
            node, expanded = stack.pop()
            if expanded:
                order.append(node)
            elif node is not None and node not in seen:
                seen.add(node)
                stack.append((node, True))
                stack.extend((var.owner, False) for var in node.inputs)
        return list, (order[:-1],)


@contextlib.contextmanager
def omitting_tags(names: Sequence[str]) -> Iterator[None]:
    """Leave the tags `names` out of the graphs that this thread pickles meanwhile."""
    before, _local.omitted = getattr(_local, "omitted", ()), names
    try:
        yield
    finally:
        _local.omitted = before


@stored_tags.fill
def _stored_tags(tags: dict[str, Any]) -> dict[str, Any]:
    """A stored graph holds the model, and neither the user's data nor the names of folders."""
    omitted = [*getattr(_local, "omitted", ()), "test_value"]
    return {
        name: without_folders(value) if name in ("trace", "step_traces") else value
        for name, value in tags.items()
        if name not in omitted
    }


def graph_state(obj: Any, node: Any) -> tuple[Any, ...]:
    """Return the state of a variable or node `obj`, whose ancestry starts at `node`."""
    dump = getattr(_local, "dump", lambda: None)()
    if dump is None:
        dump = _Dump()
        _local.dump = weakref.ref(dump)
    attributes = {k: v for k, v in vars(obj).items() if k not in ("fgraph", "_fn_cache")}
    return FORMAT_VERSION, dump, node and _Ancestors(dump, node), attributes


def restore_graph_state(obj: Any, state: tuple[Any, ...]) -> None:
    """Undo `graph_state`."""
    if not isinstance(state, tuple):
        adopt_unversioned(obj, state)
        return
    check_version(state[0], type(obj).__name__)
    obj.__dict__.update(state[-1])


class Versioned:
    """A base class whose attributes are pickled with the format version."""

    def __getstate__(self) -> tuple[Any, ...]:
        return FORMAT_VERSION, vars(self)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        restore_graph_state(self, state)
