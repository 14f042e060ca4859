"""Puts the rows of the table in place, so that old code sees them and no other code does."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import sys
from types import ModuleType
from typing import Any

from theano.legacy import operations
from theano.legacy.ages import AGES, Function
from theano.legacy.names import REMOVED, REMOVED_IN_3, Changed, Decided

_MISSING = object()
_OPERATIONS = vars(operations)
#: The modules whose rows are not in place yet.
WAITING = {key.partition(":")[0] for key in REMOVED | REMOVED_IN_3}


class _Adapted(functools.partial[object]):
    """A changed function of a module. Like a built-in one it can be pickled, and does not bind."""

    def __get__(self, instance: object, owner: type | None = None) -> _Adapted:
        return self

    def __reduce__(self) -> tuple[type, tuple[Function]]:
        return functools.partial, (self.args[0],)

    def __instancecheck__(self, x: object) -> bool:
        return isinstance(x, self.args[0])

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (self.args[0],)


class _ByCaller:
    """An attribute of a class that has one value for old code, and its own for all other code."""

    def __init__(self, key: str, name: str, own: Any) -> None:
        self.name, self.own = name, own
        row = REMOVED.get(key, {}).get(name)
        self.rows = {0: None, 3: row, 2: REMOVED_IN_3.get(key, {}).get(name, row)}

    def __get__(self, instance: object, owner: type | None = None) -> object:
        frame = sys._getframe(1)
        while frame.f_globals is _OPERATIONS and frame.f_back:
            frame = frame.f_back
        row = self.rows[AGES[frame.f_code.co_filename]]
        if type(row) is Decided:
            return row.choose(frame) or self.value(None, instance, owner)
        return self.value(row, instance, owner)

    def value(self, row: Any, instance: object, owner: type | None) -> object:
        """Return the attribute as `row` has it."""
        if isinstance(row, Changed) and instance is not None:
            return functools.partial(row.call, self.own, instance)
        if self.own is _MISSING and row is None:
            raise AttributeError(self.name)
        return (row if self.own is _MISSING else self.own).__get__(instance, owner)


class _FlagByCaller(_ByCaller):
    def __set__(self, instance: object, value: object) -> None:
        self.own.__set__(instance, value)


class _InModule(_ByCaller):
    def __init__(self, key: str, name: str, own: Any) -> None:
        super().__init__(key, name, own)
        for python, row in self.rows.items():
            if isinstance(row, Changed) and own is not _MISSING:
                self.rows[python] = functools.update_wrapper(
                    _Adapted(row.call, own), own, updated=()
                )

    def value(self, row: object, module: object, owner: type | None) -> object:
        if module is None:
            return self
        own = module.__dict__.get(self.name, _MISSING)
        if self.own is _MISSING and row is not None and type(row) is not Changed:
            return pkgutil.resolve_name(row) if isinstance(row, str) else row
        if own is _MISSING:
            raise AttributeError(
                f"module {vars(module)['__name__']!r} has no attribute {self.name!r}"
            )
        return row if type(row) is _Adapted and own is self.own else own

    def __set__(self, module: ModuleType, value: object) -> None:
        module.__dict__[self.name] = value.args[0] if isinstance(value, _Adapted) else value
        # Old code may supply a lost name itself. What a current library puts there is its own.
        if self.own is _MISSING and AGES[sys._getframe(1).f_code.co_filename]:
            self.own = None

    def __delete__(self, module: ModuleType) -> None:
        del module.__dict__[self.name]


def apply_rows(module: ModuleType, name: str) -> None:
    """Put in place the rows of `module`, which has been imported to its end as `name`."""
    WAITING.discard(name)
    for key in REMOVED | REMOVED_IN_3:
        home, _, class_name = key.partition(":")
        rows = REMOVED.get(key, {}) | REMOVED_IN_3.get(key, {}) if home == name else {}
        if rows and class_name:
            owner = getattr(module, class_name)
            for row in rows:
                own = next((vars(c)[row] for c in owner.__mro__ if row in vars(c)), _MISSING)
                kind = _FlagByCaller if hasattr(own, "__set__") else _ByCaller
                setattr(owner, row, kind(key, row, own))
        elif rows:
            attributes = {row: _InModule(key, row, vars(module).get(row, _MISSING)) for row in rows}
            # Picklers know a module by its exact type.
            pickled = {"__reduce__": lambda _: (importlib.import_module, (name,))}
            module.__class__ = type("module", (type(module),), {**attributes, **pickled})
