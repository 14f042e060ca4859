"""Small helpers that programs imported from the original, most to bridge Python 2 and 3."""

from __future__ import annotations

import collections
import functools
import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, MutableSet, Sequence
from types import TracebackType
from typing import Any

import numpy as np

PY2, PY3 = False, True
string_types, integer_types, class_types = (str,), (int,), (type,)


def _iterator_of(view: str) -> Callable[[object], Iterator[object]]:
    return lambda d: iter(getattr(d, view)())


iterkeys, itervalues, iteritems = map(_iterator_of, ("keys", "values", "items"))
DefaultOrderedDict = collections.defaultdict


def b(s: str) -> bytes:
    """Return the bytes that a literal would be in Python 2."""
    return s.encode("latin-1")


decode, render_string = bytes.decode, operator.mod
decode_iter = functools.partial(map, decode)


def cmp(x: Any, y: object) -> int:
    """Return -1, 0 or 1, as `x` is less than, equal to or greater than `y`."""
    return int(x > y) - int(x < y)


def exc_message(e: BaseException) -> object:
    """Return the first argument of an exception."""
    return exc_message(e.args[0]) if isinstance(e.args[0], Exception) else e.args[0]


def get_unbound_function(unbound: object) -> object:
    """Return the function of a method."""
    return getattr(unbound, "__func__", unbound)


def reraise(
    tp: type[BaseException], value: BaseException | None, tb: TracebackType | None = None
) -> None:
    """Raise `value`, or else a new `tp`, with the traceback `tb`."""
    raise (tp() if value is None else value).with_traceback(tb)


def with_metaclass(meta: type, *bases: type) -> object:
    """Return a base class that gives its subclasses `bases` and the metaclass `meta`."""
    return meta("WithMetaclass", bases, {})


def hashtype(self: object) -> int:
    """Return a hash of the class of `self`."""
    return hash(type(self))


def unique(x: Sequence[Hashable]) -> bool:
    """Tell whether no item is repeated."""
    return len(set(x)) == len(x)


def get_lib_extension() -> str:
    """Return the ending of an extension module's file."""
    return {"win32": "pyd", "cygwin": "dll"}.get(sys.platform, "so")


def may_share_memory(a: Any, b: Any, raise_other_type: bool = True) -> bool:
    """Tell whether two arrays or sparse matrices might overlap in memory."""
    left, right = ((x.data, x.indices, x.indptr) if hasattr(x, "indptr") else (x,) for x in (a, b))
    if all(isinstance(x, np.ndarray) for x in (*left, *right)):
        return any(np.may_share_memory(x, y) for x in left for y in right)
    if raise_other_type:
        raise TypeError("may_share_memory takes arrays and compressed sparse matrices")
    return False


class frozendict(collections.UserDict[Hashable, object]):
    """A mapping that cannot change, and so can be hashed."""

    def __init__(self, *args: Any, **kwargs: object) -> None:
        self.data = dict(*args, **kwargs)

    __setitem__ = __delitem__ = None  # type: ignore[assignment]

    def __hash__(self) -> int:
        return hash(frozenset(self.items()))


class OrderedSet(MutableSet[object]):
    """A set that keeps the order in which its items came."""

    def __init__(self, iterable: Iterable[object] | None = None) -> None:
        self._items = dict.fromkeys(() if iterable is None else iterable)

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[object]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def add(self, value: object) -> None:
        self._items[value] = None

    def discard(self, value: object) -> None:
        self._items.pop(value, None)

    def update(self, items: Iterable[object]) -> None:
        """Add several items."""
        self._items.update(dict.fromkeys(items))
