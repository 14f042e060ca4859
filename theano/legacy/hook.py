"""The import hook, which translates old modules, patches current ones, and supplies lost ones."""

from __future__ import annotations

import builtins
import contextlib
import functools
import hashlib
import importlib
import marshal
import multiprocessing.spawn
import os
import pkgutil
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace

import numpy as np

from theano import configparser, system
from theano.configdefaults import config
from theano.configsources import read_settings
from theano.gof.files import write_whole
from theano.legacy import ages, children, libraries, names, operations, patches, python2
from theano.legacy.finder import Then

_settings = {setting.key.lower(): setting.value for setting in read_settings()}
_state = SimpleNamespace(compat_is_fixed="compat" in _settings)
_current_code = SourceFileLoader.get_code


@functools.cache
def _translator() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


def _old_code(name: str, path: str) -> CodeType:
    """Return the code of an old file. It is kept in Theano's cache, never beside the file."""
    python, source, siblings = ages.AGES[path] or 3, Path(path).read_bytes(), []
    if python == 2 and ("." in name or Path(path).stem == "__init__"):
        siblings = [m.name for m in pkgutil.iter_modules([os.path.dirname(path)])]
    facts = repr((sys.version, sys.flags.optimize, path, python, siblings)).encode()
    key = hashlib.sha256(facts + source + _translator()).hexdigest()
    kept = Path(config.compiledir, "translated", key)
    with contextlib.suppress(OSError):
        data = kept.read_bytes()
        if hashlib.sha256(data[32:]).digest() == data[:32]:
            code: CodeType = marshal.loads(data[32:])
            return code
    from theano.legacy.translate import translated

    code = translated(source, path, python, siblings)
    with contextlib.suppress(OSError):  # the cache only saves time
        kept.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_whole(kept, hashlib.sha256(data := marshal.dumps(code)).digest() + data)
    return code


def _get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
    """Every source file comes this way, also one that is loaded by its path, as nose's are."""
    path = os.fspath(self.path)
    return _old_code(self.name, path) if ages.AGES[path] else _current_code(self, fullname)


class _LibraryLoader(SourceFileLoader):
    """Loads one of the libraries that ``--install`` knows."""

    def exec_module(self, module: ModuleType) -> None:
        if (
            self.name in libraries.NEED_1_0
            and not _state.compat_is_fixed
            and config.compat != "1.0"
        ):
            config.compat = "1.0"
            print(f"theano-run: compat=1.0, since {self.name} is imported", file=sys.stderr)
        try:
            super().exec_module(module)
        except ImportError as error:
            error.msg = f"{error.msg}. {libraries.advice(self.name)}"
            raise


class _Hook:
    """Finds the libraries and the modules that have rows, and makes those that are lost."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not (name in patches.WAITING or name in libraries.KNOWN or name in names.MODULES):
            return None
        others = [f for f in sys.meta_path if f is not self and hasattr(f, "find_spec")]
        spec = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is None:
            return _lost(name)
        if name in libraries.KNOWN and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _LibraryLoader(name, spec.loader.path)
        elif name in patches.WAITING and spec.loader:
            Then(spec, lambda module: patches.apply_rows(module, name))
        return spec


def _lost(name: str) -> ModuleSpec | None:
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
        frame = frame.f_back
    if not ages.AGES[frame.f_code.co_filename]:
        return None
    if name in libraries.KNOWN:
        raise ModuleNotFoundError(f"No module named {name!r}. {libraries.advice(name)}", name=name)

    def fill(module: ModuleType) -> None:
        found = vars(importlib.import_module(home)) if (home := names.MODULES[name]) else {}
        vars(module).update({key: value for key, value in found.items() if key[0] != "_"})
        # Current code can import the module too from now on, so its names are there for all.
        for key, row in names.REMOVED.get(name, {}).items():
            setattr(module, key, pkgutil.resolve_name(row) if isinstance(row, str) else row)

    Then(spec := ModuleSpec(name, None, is_package=True), fill)
    return spec if name in names.MODULES else None


@functools.cache
def follow_flags() -> None:
    """Take up the flags that the program has put in the environment before it imports Theano."""
    flags = {flag.fullname.lower(): flag for flag in configparser._config_var_list}
    for key, setting in {setting.key.lower(): setting for setting in read_settings()}.items():
        if setting.value != _settings.get(key) and key in flags:
            flags[key].val = flags[key].convert(setting.value, setting.origin)
            _state.compat_is_fixed |= key == "compat"
            if key == "device" and setting.value != "cpu":
                importlib.import_module("theano.gpu").use(setting.value)


def run_script(path: str, run_name: str = "__main__") -> dict[str, object]:
    """Run the file `path` as the module `run_name`, and return its variables."""
    _state.earlier_main = sys.modules["__main__"]  # whose variables its running code still needs
    module = sys.modules["__main__"] = sys.modules[run_name] = ModuleType(run_name)
    loader = SourceFileLoader(run_name, os.path.abspath(path))
    vars(module).update(__file__=loader.path, __loader__=loader, __builtins__=builtins)
    exec(_old_code(run_name, loader.path), vars(module))
    return vars(module)


class _Operations(SimpleNamespace):
    """``__old__`` in translated code. A process that unpickles it starts the launcher too."""

    def __reduce__(self) -> tuple[ages.Function, tuple[object, ...]]:
        return _enable_in_child, (config.compat, ages.SETTLED)


def _enable_in_child(compat: str, settled: dict[Path | None, int]) -> object:
    if not hasattr(builtins, "__old__"):
        ages.SETTLED.update(settled)
        enable(compat)
    return python2.BUILTINS["__old__"]


def enable(compat: str | None = None, python: int | None = None) -> None:
    """Do what ``theano-run`` does, here and in the children that ``multiprocessing`` starts.

    Call it before old code is imported. `compat` and `python` override what would be chosen.
    """
    if compat:
        config.compat, _state.compat_is_fixed = compat, True
    if python:
        ages.SETTLED[None] = python
    if hasattr(builtins, "__old__"):
        return
    public = {name: value for name, value in vars(operations).items() if name[0] != "_"}
    public |= {f.__name__: f for f in (python2.print_, python2.exception, python2.old_class)}
    old = python2.BUILTINS["__old__"] = _Operations(**public, follow_flags=follow_flags)
    os.environ.setdefault("KERAS_BACKEND", "theano")
    system.print_any_text()
    if hasattr(sys.stdout, "reconfigure") and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="surrogateescape")
    # Old code writes the repr of numbers to its data files, and "np.float64(1.0)" is no number.
    np.set_printoptions(legacy="1.25")
    sys.meta_path.insert(0, _Hook())
    SourceFileLoader.get_code = _get_code  # type: ignore[method-assign, assignment]
    for name in patches.WAITING & sys.modules.keys():
        patches.apply_rows(sys.modules[name], name)
    # A child that is not forked unpickles this data before it runs the program again.
    data_for = multiprocessing.spawn.get_preparation_data
    vars(multiprocessing.spawn).update(
        get_preparation_data=lambda name: {**data_for(name), __name__: old},
        runpy=SimpleNamespace(run_path=run_script, run_module=runpy.run_module),
    )
    # The fork server is not given that data, so it must leave the import to its children.
    multiprocessing.set_forkserver_preload([])
    asked = {"compat": compat, "python": python}
    children.stand_for_python([f"--{key}={value}" for key, value in asked.items() if value])


def choose(script: str | None, compat: str | None, python: int | None) -> str:
    """Start the launcher for the program `script`, and return what was chosen and why."""
    enable(compat, python)
    path = os.path.abspath(script or "")
    if script and (needed := ages.evidence(ages.source_of(path))[0]):
        ages.SETTLED[ages.project_of(Path(path).parent)] = needed
    reason = "that was asked for"
    if not _state.compat_is_fixed:
        config.compat, reason = libraries.compat_for(script)
    language = f"Python {python or ages.AGES[path] or 3}, " if script or python else ""
    return f"{language}compat={config.compat}, since {reason} (--python and --compat override this)"
