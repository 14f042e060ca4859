"""The part of the ``six`` library that programs imported from here, as it is under Python 3."""

from __future__ import annotations

import builtins
import configparser
import copyreg
import functools
import io
import itertools
import pickle
import queue
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

PY2, PY3 = False, True
string_types, integer_types, class_types = (str,), (int,), (type,)
text_type, binary_type = str, bytes
StringIO, BytesIO = io.StringIO, io.BytesIO
MAXSIZE = sys.maxsize
next = advance_iterator = builtins.next
callable, print_, exec_ = builtins.callable, builtins.print, builtins.exec

moves = sys.modules[f"{__name__}.moves"] = types.ModuleType(f"{__name__}.moves")
vars(moves).update(
    builtins=builtins,
    configparser=configparser,
    copyreg=copyreg,
    cPickle=pickle,
    cStringIO=io.StringIO,
    filter=filter,
    input=input,
    map=map,
    queue=queue,
    range=range,
    reduce=functools.reduce,
    StringIO=io.StringIO,
    xrange=range,
    zip=zip,
    zip_longest=itertools.zip_longest,
)


def b(s: str) -> bytes:
    """Return the bytes that the literal `s` would be in Python 2."""
    return s.encode("latin-1")


def u(s: str) -> str:
    """Return `s`, which is text already."""
    return s


def iterkeys(d: Mapping[Any, Any]) -> Iterator[Any]:
    """Iterate over the keys."""
    return iter(d.keys())


def itervalues(d: Mapping[Any, Any]) -> Iterator[Any]:
    """Iterate over the values."""
    return iter(d.values())


def iteritems(d: Mapping[Any, Any]) -> Iterator[Any]:
    """Iterate over the pairs."""
    return iter(d.items())


def reraise(tp: type[BaseException], value: BaseException | None, tb: Any = None) -> None:
    """Raise `value`, or else a new `tp`, with the traceback `tb`."""
    raise (tp() if value is None else value).with_traceback(tb)


def with_metaclass(meta: type, *bases: type) -> Any:
    """Return a base class that gives its subclasses `bases` and the metaclass `meta`."""
    return meta("WithMetaclass", bases, {})
