"""Versioned pickling of graphs of any depth.

Pickle recurses into attributes, so a long chain of nodes would exhaust the stack. A variable's
state therefore starts with the ancestors that this dump has not met, in topological order: by the
time pickle follows ``owner.inputs``, all of them are in its memo.
"""

from __future__ import annotations

import pickle
import re
import threading
import weakref
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar

from theano.gof.privacy import AWAITING, omitted
from theano.gof.utils import Hook

if TYPE_CHECKING:
    from theano.gof.graph import Apply, Node

FORMAT_VERSION = 1
Instance = TypeVar("Instance")
#: Gives an object the state that the original Theano saved for it, or refuses.
adopt_unversioned: Hook[[object, object], None] = Hook("adopt_unversioned")

_local = threading.local()
#: Keys in the state of a variable: its test value, or that it had one which can be computed again.
_STARTING_POINT, _HAD_TEST_VALUE = "starting point", "had test value"


def check_version(version: object, what: str) -> None:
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
        self.seen: set[Apply] = set()

    def __reduce__(self) -> tuple[object, ...]:
        # Each pickler gets here once, before it writes any node.
        self.seen = set()
        return list, ()


class _Ancestors:
    """Pickles as the list of a node's unseen ancestors, found when its turn comes."""

    def __init__(self, dump: _Dump, node: Apply) -> None:
        self.dump, self.node = dump, node

    def __reduce__(self) -> tuple[object, ...]:
        seen, order = self.dump.seen, []
        stack: list[tuple[Apply | None, bool]] = [(self.node, False)]
        while stack:
            node, expanded = stack.pop()
            if expanded:
                order.append(node)
            elif node is not None and node not in seen:
                seen.add(node)
                stack.append((node, True))
                stack.extend((var.owner, False) for var in node.inputs)
        return list, (order[:-1],)


def _of_test_value(obj: Node) -> dict[str, object]:
    """Return what the state of `obj` says of its test value.

    Only an input of a library's own class keeps it, since there it is part of the model: pymc3 has
    no other record of where a random variable starts.
    """
    tags = vars(obj.tag)
    if tags.keys().isdisjoint(("test_value", AWAITING)):
        return {}
    if "test_value" in omitted.names:
        return {}
    if getattr(obj, "owner", None) is not None:
        return {_HAD_TEST_VALUE: True}
    is_ours = re.match(r"theano\.(?!tests)", type(obj).__module__) or hasattr(obj, "container")
    return {} if is_ours or "test_value" not in tags else {_STARTING_POINT: tags["test_value"]}


def graph_state(obj: Node, node: Apply | None) -> tuple[object, ...]:
    """Return the state of a variable or node `obj`, whose ancestry starts at `node`."""
    dump = getattr(_local, "dump", lambda: None)()
    if dump is None:
        dump = _Dump()
        _local.dump = weakref.ref(dump)
    transient = ("fgraph", "_fn_cache", "auto_name")
    attributes = {k: v for k, v in vars(obj).items() if k not in transient}
    return FORMAT_VERSION, dump, node and _Ancestors(dump, node), attributes | _of_test_value(obj)


def restore_graph_state(obj: Any, state: tuple[Any, ...]) -> None:
    """Undo `graph_state`."""
    if not isinstance(state, tuple):
        adopt_unversioned(obj, state)
        return
    check_version(state[0], type(obj).__name__)
    obj.__dict__.update(state[-1])
    if _STARTING_POINT in state[-1]:
        obj.tag.test_value = obj.__dict__.pop(_STARTING_POINT)
    if obj.__dict__.pop(_HAD_TEST_VALUE, False) and "test_value" not in vars(obj.tag):
        vars(obj.tag)[AWAITING] = obj


def new_instance(cls: type[Instance], version: int) -> Instance:
    """Stored ops and types name this, so it must keep its name and its arguments."""
    check_version(version, cls.__name__)
    return object.__new__(cls)


class Stored:
    """A base class that is pickled with the format version, beside whatever its state is."""

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        cls, reduced = type(self), super().__reduce_ex__(max(int(protocol), 2))
        if isinstance(reduced, str) or reduced[1] != (cls,) or cls.__new__ is not object.__new__:
            return reduced  # the class has its own way to be made
        return new_instance, (cls, FORMAT_VERSION), *reduced[2:]


class Versioned:
    """A base class whose attributes are pickled with the format version."""

    def __getstate__(self) -> tuple[object, ...]:
        return FORMAT_VERSION, vars(self)

    def __setstate__(self, state: tuple[object, ...]) -> None:
        restore_graph_state(self, state)
