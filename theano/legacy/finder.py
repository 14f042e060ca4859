"""Serves the table of old import paths. A name is looked up only when a program asks for it."""

from __future__ import annotations

import contextlib
import functools
import importlib
import opcode
import re
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType, SimpleNamespace
from typing import Any, cast

from theano.legacy.paths import HIDDEN, PATHS, REFUSALS, UNKNOWN


@functools.cache
def _row(path: str) -> tuple[dict[str, tuple[str, str]], list[str]]:
    """Return the home and the present name of each listed name, and the homes taken whole."""
    listed, whole = {}, []
    for source in filter(str.strip, PATHS[path].split(";")):
        home, colon, names = (part.strip() for part in source.partition(":"))
        whole += [] if colon else [home]
        for entry in names.split():
            listed[entry.partition("=")[0]] = home, entry.rpartition("=")[2]
    return listed, whole


def _full(path: str) -> str:
    return f"theano.{path}".rstrip(".")


def _home(text: str) -> object:
    name, _, part = text.partition("/")
    module = importlib.import_module(name[1:] if name.startswith("^") else _full(name))
    return SimpleNamespace(**module.MODULES[part]) if part else module


def _reason(path: str) -> str | None:
    return next((why for pattern, why in REFUSALS.items() if re.search(pattern, path)), None)


def _find(path: str, own: Callable[[str], object] | None, name: str) -> object:
    """The ``__getattr__`` of the module `path`, which may have had one of its `own`."""
    if name == "__all__" and getattr(sys.modules[_full(path)].__spec__, "origin", "") == "old path":
        children = [row.rpartition(".") for row in PATHS if row not in HIDDEN]
        return sorted({*_names(path), *(leaf for parent, _, leaf in children if parent == path)})
    listed, whole = _row(path)
    if name in listed:
        home, present = listed[name]
        return _home(home) if present == "*" else getattr(_home(home), present)
    if name == "config":  # nearly every module of the original had imported it
        return sys.modules["theano"].config
    child = f"{path}.{name}".lstrip(".")
    if not name.startswith("__"):
        with contextlib.suppress(AttributeError):
            if own:
                return own(name)
        if child in PATHS and child not in HIDDEN:
            return importlib.import_module(_full(child))
        for source in map(_home, whole):
            with contextlib.suppress(AttributeError):
                return getattr(source, name)
    message, caller = f"module {_full(path)!r} has no attribute {name!r}", sys._getframe(1)
    if name.startswith("__") or _full(child) in sys.modules:  # a module that is still loading
        raise AttributeError(message)
    # `from ... import` would replace an AttributeError by a message without the reason.
    is_import = caller.f_code.co_code[caller.f_lasti] == opcode.opmap["IMPORT_FROM"]
    raise (ImportError if is_import else AttributeError)(f"{message}: {_reason(child) or UNKNOWN}")


def _names(path: str) -> list[str]:
    listed, whole = _row(path)
    found = [getattr(home, "__all__", None) or dir(home) for home in map(_home, whole)]
    return sorted({name for names in (listed, *found) for name in names if name[0] != "_"})


def _serve(module: ModuleType) -> None:
    path, names = module.__name__[len("theano.") :], vars(module)
    names["__getattr__"] = functools.partial(_find, path, names.get("__getattr__"))
    names["__dir__"] = lambda: sorted({*names, *_names(path)})


class Then:
    """Stands for the loader in `spec`, if it has one, and calls `finish` on the module."""

    def __init__(self, spec: ModuleSpec, finish: Callable[[ModuleType], None]) -> None:
        self._spec, self._loader, self._finish = spec, spec.loader, finish
        spec.loader = cast(Any, self)

    def __getattr__(self, name: str) -> object:
        return getattr(self._loader, name)

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec) if self._loader else None

    def exec_module(self, module: ModuleType) -> None:
        if self._loader:
            module.__loader__ = self._spec.loader = self._loader
            self._loader.exec_module(module)
        self._finish(module)


def _old_path(name: str) -> ModuleSpec:
    return ModuleSpec(name, None, origin="old path", is_package=True)


class _Finder:
    """Makes the modules that are only rows, and gives the others their rows as they are loaded."""

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        top, _, short = name.partition(".")
        if top != "theano" or not short or short not in PATHS:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:  # a folder without source is left by an upgrade
            spec = _old_path(name)
        Then(spec, _serve)
        return spec


class _Refuser:
    """Asked last, it says why a module of the original is not here."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        top, _, short = name.partition(".")
        if top == "theano" and (why := _reason(short)):
            raise ModuleNotFoundError(f"No module named {name!r}: {why}", name=name)


def install() -> None:
    """Let the old paths be imported. Nothing outside the package ``theano`` is affected."""
    sys.meta_path[:] = [_Finder(), *sys.meta_path, _Refuser()]
    for name in map(_full, HIDDEN):
        module = sys.modules[name] = ModuleType(name)
        module.__path__, module.__spec__ = [], _old_path(name)
    for name in sys.modules.keys() & map(_full, PATHS):
        _serve(sys.modules[name])
