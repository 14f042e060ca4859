"""Short descriptions of graphs, for messages and for logs that are compared between runs."""

from __future__ import annotations

import hashlib
import importlib.util
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array
from theano.gof.tree import letters

pydot_imported = importlib.util.find_spec("pydot") is not None


def __getattr__(name: str) -> object:
    if name == "Node" and pydot_imported:
        return importlib.import_module("pydot").Node
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


class _TagGenerator:
    """Gives the labels A, B and so on."""

    def __init__(self) -> None:
        self._numbers = itertools.count()

    def get_tag(self) -> str:
        return letters(next(self._numbers))


def hex_digest(x: np.ndarray) -> str:
    """Return a digest of the items of an array, followed by its strides and shape."""
    return f"{hashlib.sha256(x.tobytes()).hexdigest()}|strides={x.strides}|shape={x.shape}"


def position_independent_str(obj: object) -> str:
    """Describe `obj` without its address."""
    return f"theano_var{{type={obj.type}}}" if isinstance(obj, Variable) else str(type(obj))


def _visits(
    obj: object, seen: dict[int, str] | None, tags: _TagGenerator | None
) -> Iterator[tuple[int, str, object, bool]]:
    """Yield the depth, label and object of each line, and whether it is met for the first time."""
    seen, tags, stack = {} if seen is None else seen, tags or _TagGenerator(), [(0, obj)]
    while stack:
        depth, item = stack.pop()
        is_new = id(item) not in seen
        if is_new:
            seen[id(item)] = tags.get_tag()
            if node := _opened(item):
                stack += [(depth + 1, x) for x in reversed(node.inputs)]
        yield depth, seen[id(item)], item, is_new


def _opened(obj: object) -> Apply | None:
    """Return the node that computes `obj`, if that is a variable without a name."""
    return obj.owner if isinstance(obj, Variable) and obj.name is None else None


def _title(obj: object, of_array: Callable[[Array], str], of_other: Callable[[object], str]) -> str:
    if isinstance(obj, np.ndarray):
        return of_array(obj)
    node = _opened(obj)
    return getattr(obj, "name", None) or str(node.op if node and node.inputs else of_other(obj))


def min_informative_str(
    obj: object,
    indent_level: int = 0,
    _prev_obs: dict[int, str] | None = None,
    _tag_generator: _TagGenerator | None = None,
) -> str:
    """Describe `obj` as a tree that ends at named variables. A repeat is shown by its label."""
    return "\n".join(
        " " * (indent_level + depth)
        + (f"{tag}. {_title(item, lambda a: '<ndarray>', str)}" if is_new else f"<{tag}>")
        for depth, tag, item, is_new in _visits(obj, _prev_obs, _tag_generator)
    )


def var_descriptor(
    obj: object,
    _prev_obs: dict[int, str] | None = None,
    _tag_generator: _TagGenerator | None = None,
) -> str:
    """Describe `obj` in one line, without addresses, and arrays by their digests."""
    text, level = "", -1
    for depth, tag, item, is_new in _visits(obj, _prev_obs, _tag_generator):
        text += "(" * (depth > 0) if depth > level else ")" * (level - depth) + ","
        title = _title(item, lambda a: f"<ndarray:{hex_digest(a)}>", position_independent_str)
        text, level = text + (f"{tag}={title}" if is_new else f"<{tag}>"), depth
    return text + ")" * level
