"""Puts the rows of the table in place, so that old code sees them and no other code does."""

from __future__ import annotations

import functools
import importlib
import operator
import sys
from typing import Any

from theano.legacy import demands, operations
from theano.legacy.ages import AGES, age
from theano.legacy.names import REMOVED, REMOVED_IN_3, Changed, Claimed

_MISSING: Any = object()
_OPERATIONS = vars(operations)
_waiting = {*REMOVED, *REMOVED_IN_3}


class _Adapted(functools.partial):
    """A changed function of a module. Like a built-in one it can be pickled, and does not bind."""

    def __get__(self, instance: Any, owner: Any = None) -> _Adapted:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (self.args[0],)

    def __instancecheck__(self, x: Any) -> bool:
        return isinstance(x, self.args[0])

    def __mro_entries__(self, bases: Any) -> tuple[type]:
        return (self.args[0],)


@functools.cache
def _adapted(call: Any, function: Any) -> Any:
    return functools.update_wrapper(_Adapted(call, function), function, updated=())


def _resolved(row: Any) -> Any:
    if not isinstance(row, str):
        return row
    source, _, name = row.partition(":")
    module = importlib.import_module(source)
    return operator.attrgetter(name)(module) if name else module


class _ByCaller:
    """An attribute of a class that has one value for old code, and its own for all other code."""

    def __init__(self, key: str, name: str, own: Any) -> None:
        self.name, self.own = name, own
        row = REMOVED.get(key, {}).get(name)
        self.rows = {0: None, 3: row, 2: REMOVED_IN_3.get(key, {}).get(name, row)}

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        frame: Any = sys._getframe(1)
        while frame.f_globals is _OPERATIONS:
            frame = frame.f_back
        filename = frame.f_code.co_filename
        row = self.rows[AGES[filename] if filename in AGES else age(filename)]
        if type(row) is Claimed:
            return row.value if demands.demands_gpu(frame) else self.value(None, instance, owner)
        return self.value(row, instance, owner)

    def value(self, row: Any, instance: Any, owner: Any) -> Any:
        """Return the attribute as `row` has it."""
        if isinstance(row, Changed) and instance is not None:
            return functools.partial(row.call, self.own, instance)
        if self.own is _MISSING and row is None:
            raise AttributeError(self.name)
        return (row if self.own is _MISSING else self.own).__get__(instance, owner)


class _FlagByCaller(_ByCaller):
    def __set__(self, instance: Any, value: Any) -> None:
        self.own.__set__(instance, value)


class _InModule(_ByCaller):
    def value(self, row: Any, module: Any, owner: Any) -> Any:
        if module is None:
            return self
        own = module.__dict__.get(self.name, _MISSING)
        if row is not None and self.own is _MISSING and type(row) is not Changed:
            return _resolved(row)
        if own is _MISSING:
            raise AttributeError(f"module {module.__name__!r} has no attribute {self.name!r}")
        return _adapted(row.call, own) if type(row) is Changed and own is self.own else own

    def __set__(self, module: Any, value: Any) -> None:
        module.__dict__[self.name] = value.args[0] if isinstance(value, _Adapted) else value
        # Old code may supply a lost name itself. What a current library puts there is its own.
        if self.own is _MISSING and age(sys._getframe(1).f_code.co_filename):
            self.own = None

    def __delete__(self, module: Any) -> None:
        del module.__dict__[self.name]


def is_waiting(module: str) -> bool:
    """Tell whether `module` has rows that are not in place yet."""
    return any(key.partition(":")[0] == module for key in _waiting)


def apply_rows() -> None:
    """Put in place the rows of each module that has been imported to its end."""
    for key in list(_waiting):
        name, _, class_name = key.partition(":")
        module: Any = sys.modules.get(name)
        if module is None or getattr(module.__spec__, "_is_running", False):
            continue
        _waiting.discard(key)
        rows = [*REMOVED.get(key, ()), *REMOVED_IN_3.get(key, ())]
        if class_name:
            owner = getattr(module, class_name)
            for row in dict.fromkeys(rows):
                own = next((vars(c)[row] for c in owner.__mro__ if row in vars(c)), _MISSING)
                kind = _FlagByCaller if hasattr(own, "__set__") else _ByCaller
                setattr(owner, row, kind(key, row, own))
        else:
            attributes = {row: _InModule(key, row, vars(module).get(row, _MISSING)) for row in rows}
            module.__class__ = type("module", (type(module),), {**attributes, **_PICKLED})


# Picklers know a module by its exact type.
_PICKLED = {"__reduce__": lambda module: (importlib.import_module, (module.__name__,))}
