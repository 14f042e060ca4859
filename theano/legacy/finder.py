"""Serves the table of old import paths. A name is looked up only when a program asks for it."""

from __future__ import annotations

import functools
import importlib
import opcode
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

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


def _home(text: str) -> Any:
    name, _, part = text.partition("/")
    module = importlib.import_module(name[1:] if name.startswith("^") else _full(name))
    return _Part(module.MODULES[part]) if part else module


class _Part:
    def __init__(self, names: dict[str, Any]) -> None:
        vars(self).update(names)


def _reason(path: str) -> str | None:
    return next((why for pattern, why in REFUSALS.items() if re.search(pattern, path)), None)


def _find(path: str, own: Any, name: str) -> Any:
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
    if child in PATHS and child not in HIDDEN:
        return importlib.import_module(_full(child))
    if not name.startswith("__"):
        for lookup in [
            *([own] if own else []),
            *(functools.partial(getattr, _home(h)) for h in whole),
        ]:
            try:
                return lookup(name)
            except AttributeError:
                continue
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


class _Finder:
    """Makes the modules that are only rows, and gives the others their rows as they are loaded."""

    def __init__(self, loader: Any = None) -> None:
        self.loader = loader

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, _, short = name.partition(".")
        if top != "theano" or not short:
            return None
        if short not in PATHS:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:  # a folder without source is left by an upgrade
            return ModuleSpec(name, self, origin="old path", is_package=True)  # type: ignore[arg-type]
        spec.loader = _Finder(spec.loader)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        if self.loader:
            module.__loader__ = module.__spec__.loader = self.loader
            self.loader.exec_module(module)
        _serve(module)


class _Refuser:
    """Asked last, it says why a module of the original is not here."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        top, _, short = name.partition(".")
        if top == "theano" and (why := _reason(short)):
            raise ModuleNotFoundError(f"No module named {name!r}: {why}", name=name)


def install() -> None:
    """Let the old paths be imported. Nothing outside the package ``theano`` is affected."""
    finder: Any = _Finder()
    sys.meta_path[:] = [finder, *sys.meta_path, _Refuser()]
    for path in HIDDEN:
        module = sys.modules[_full(path)] = ModuleType(_full(path))
        module.__path__ = []
        module.__spec__ = ModuleSpec(_full(path), finder, origin="old path", is_package=True)
    for path in PATHS:
        if _full(path) in sys.modules:
            _serve(sys.modules[_full(path)])
