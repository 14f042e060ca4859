"""The built-in functions, methods and files of Python 2.

Its byte strings are `str` here, each byte past ASCII as the surrogate that ``surrogateescape``
gives it. They then have their old lengths, split where they did, and are written back unchanged.
"""

from __future__ import annotations

import builtins
import codecs
import decimal
import functools
import importlib
import io
import itertools
import operator
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from typing import IO, Any

from theano.legacy import bridges
from theano.legacy.ages import AGES, Function

BUILTINS = vars(builtins)


def as_bytes(x: object) -> Any:
    """Return the bytes of a string, and anything else as it is."""
    return x.encode("utf-8", "surrogateescape") if isinstance(x, str) else x


def as_string(x: object) -> object:
    """Return bytes as a string of Python 2, and anything else as it is."""
    return x.decode("ascii", "surrogateescape") if isinstance(x, bytes) else x


class File:
    """A binary file that takes strings too, and gives them to Python 2, whatever its `mode`."""

    def __init__(self, raw: IO[bytes], mode: str = "b") -> None:
        self.buffer, self._mode = raw, mode

    def _given(self, data: bytes) -> object:
        caller = sys._getframe(2)
        python = AGES[caller.f_code.co_filename]
        if python == 2 or caller.f_globals.get("__name__") in ("csv", "configparser"):
            return as_string(data.replace(b"\r\n", b"\n") if "U" in self._mode else data)
        # The mode made no difference, so the readers of archives and images were given any.
        return data.decode("utf-8", "surrogateescape") if python and "b" not in self._mode else data

    def read(self, *size: int) -> object:
        return self._given(self.buffer.read(*size))

    def readline(self, *size: int) -> object:
        return self._given(self.buffer.readline(*size))

    def readlines(self, *hint: int) -> object:
        return list(map(self._given, self.buffer.readlines(*hint)))

    def getvalue(self) -> object:
        return self._given(self.__getattr__("getvalue")())

    def __next__(self) -> object:
        return self._given(next(iter(self.buffer)))  # a named temporary file is no iterator

    def write(self, data: str | bytes) -> int:
        return self.buffer.write(as_bytes(data))

    def writelines(self, lines: Iterable[str | bytes]) -> None:
        self.buffer.writelines(map(as_bytes, lines))

    def __enter__(self) -> File:
        return self

    def __exit__(self, *exception: object) -> None:
        self.buffer.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "buffer"), name)

    __iter__ = xreadlines = __enter__


def opened(
    opener: Callable[..., Any], name: object, mode: str = "r", *args: object, **options: object
) -> object:
    """Call `opener` as Python 2 called ``open``, ``gzip.open`` and their kin."""
    if options.keys() & {"encoding", "newline"}:  # only Python 3 has these
        return opener(name, mode, *args, **options)
    plain = (mode.strip("Utb")[:1] or "r") + "+" * ("+" in mode) + "b"
    return File(opener(name, plain, *[n for n in args if n != 1], **options), mode)


class _AnyFile(type):
    def __instancecheck__(cls, x: object) -> bool:
        return isinstance(x, (File, io.IOBase))

    def __call__(cls, name: str, mode: str = "r", buffering: int = -1) -> object:
        return opened(open, name, mode, buffering)


class _AnyText(type):
    def __instancecheck__(cls, x: object) -> bool:
        return isinstance(x, str) and x == x.encode("utf-8", "ignore").decode()

    def __call__(cls, x: object = "", *codec: str, **options: str) -> object:
        return _decode(x, *codec, **options) if codec or options else str(x)


def _decode(x: object, encoding: str = "utf-8", errors: str = "strict") -> object:
    return as_string(codecs.decode(as_bytes(x), encoding, errors))


def _encode(x: str, encoding: str = "utf-8", errors: str = "surrogateescape") -> object:
    return as_string(x.encode(encoding, errors))


def _translate(x: str, table: dict[int, str] | None, deleted: str = "") -> str:
    return x.translate({**(table or {}), **dict.fromkeys(map(ord, deleted))})


_after_comma: set[int] = set()


def print_(newline: bool, file: IO[str] | None, *values: object) -> None:
    """The print statement. After a final comma, the next one continues the line."""
    file = sys.stdout if file is None else file
    for value in values:
        text = repr(float(f"{value:.12g}")) if isinstance(value, float) else str(value)
        file.write(" " * (id(file) in _after_comma) + text)
        (_after_comma.discard if text[-1:] in ("\n", "\t", "\r") else _after_comma.add)(id(file))
    if newline:
        file.write("\n")
        _after_comma.discard(id(file))


def exception(
    kind: type[BaseException], value: object, traceback: types.TracebackType | None = None
) -> BaseException:
    """What ``raise kind, value, traceback`` raised."""
    if not isinstance(value, BaseException):
        value = kind(*(value if isinstance(value, tuple) else () if value is None else [value]))
    return value.with_traceback(traceback)


_RENAMED_METHODS = "div:truediv rdiv:rtruediv idiv:itruediv nonzero:bool"


def old_class(cls: object) -> object:
    """Give a class the special methods that Python 3 looks for."""
    if not isinstance(cls, type):
        return cls
    own = dict(vars(cls))
    pairs = [[f"__{name}__" for name in pair.split(":")] for pair in _RENAMED_METHODS.split()]
    added = {new: own[old] for old, new in [*pairs, ("next", "__next__")] if old in own}
    if "__cmp__" in own:
        for name in ("lt", "le", "gt", "ge", "eq", "ne"):
            test = getattr(operator, name)
            added[f"__{name}__"] = lambda a, b, test=test: test(a.__cmp__(b), 0)
    for name in added.keys() - own.keys():
        setattr(cls, name, added[name])
    if "__eq__" in own and own["__hash__"] is None:
        cls.__hash__ = cls.__mro__[1].__hash__  # type: ignore[method-assign]
    return cls


def _map(function: Function | None, *sequences: Iterable[object]) -> list[object]:
    rows = itertools.zip_longest(*sequences)
    return [function(*row) if function else row if len(row) > 1 else row[0] for row in rows]


def _filter(function: Function | None, items: Iterable[object]) -> object:
    kept = list(filter(function, items))
    if isinstance(items, str):
        return "".join(map(str, kept))
    return tuple(kept) if type(items) is tuple else kept


def _round(x: Any, ndigits: int = 0) -> float:
    exact = decimal.Decimal(float(x.item() if hasattr(x, "item") else x))
    if not exact.is_finite():
        return float(exact)
    unit = decimal.Decimal(1).scaleb(-ndigits)
    return float(exact.quantize(unit, decimal.ROUND_HALF_UP, decimal.Context(999)))


def _sorted(
    items: Iterable[object],
    cmp: Callable[..., int] | None = None,
    key: Any = None,
    reverse: bool = False,
) -> list[object]:
    ordered = functools.cmp_to_key(cmp) if cmp else None
    by = (lambda x: ordered(key(x))) if ordered and key else ordered or key
    return sorted(items, key=by, reverse=reverse)


def _sort(items: list[object], *args: Any, **options: Any) -> None:
    items[:] = _sorted(items, *args, **options)


def _listed(function: Callable[..., Iterable[object]]) -> Function:
    return lambda *args: list(function(*args))


def _entries(prefix: str, name: str, mapping: object) -> object:
    """Return ``keys``, ``iteritems`` or the like, unless `mapping` has its own."""
    own = getattr(mapping, prefix + name, None)
    if (prefix and own) or not callable(method := getattr(mapping, name)):
        return own

    def entries(*args: object) -> object:
        view = method(*args)
        if prefix:
            return iter(view) if prefix == "iter" else view
        return list(view) if issubclass(type(view), MappingView) else view

    return entries


#: Python 3 has these names, with another meaning. ``evaluation`` adds those that run source text.
CHANGED: dict[str, object] = {
    "range": _listed(range),
    "zip": _listed(zip),
    "map": _map,
    "filter": _filter,
    "round": _round,
    "sorted": _sorted,
    "open": functools.partial(opened, open),
    "bytes": str,
    "chr": lambda n: as_string(bytes([n])),
    "ord": lambda c: ord(c) & 255 if 0xDC80 <= ord(c) <= 0xDCFF else ord(c),
}
#: Python 3 lacks these.
GONE: dict[str, object] = {
    "xrange": range,
    "long": int,
    "basestring": str,
    "unichr": chr,
    "raw_input": input,
    "StandardError": Exception,
    "reduce": functools.reduce,
    "intern": sys.intern,
    "unicode": _AnyText("unicode", (), {}),
    "file": _AnyFile("file", (), {}),
    "cmp": bridges.cmp,
    "apply": lambda function, args=(), options=None: function(*args, **(options or {})),
    "reload": lambda module: module if module is sys else importlib.reload(module),
}
#: For each attribute, the type that had it, and what gives its value.
METHODS: dict[str, tuple[Any, Function]] = {
    **{
        prefix + name: (Mapping, functools.partial(_entries, prefix, name))
        for prefix in ("", "iter", "view")
        for name in ("keys", "values", "items")
    },
    "has_key": (Mapping, lambda d: d.__contains__),
    "next": (Iterator, lambda x: getattr(x, "next", x.__next__)),
    "sort": (list, _sort.__get__),
    "decode": (str, _decode.__get__),
    "encode": (str, _encode.__get__),
    "translate": (str, _translate.__get__),
    "message": (BaseException, lambda e: getattr(e, "message", e.args[0] if e.args else "")),
    "im_func": (types.MethodType, lambda method: method.__func__),
    "im_self": (types.MethodType, lambda method: method.__self__),
    **{
        f"func_{name}": (Callable, operator.attrgetter(f"__{name}__"))
        for name in ("name", "code", "defaults", "globals")
    },
}
