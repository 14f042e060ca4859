"""The import hook, which translates old modules, patches current ones, and supplies lost ones."""

from __future__ import annotations

import builtins
import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.util
import marshal
import multiprocessing.spawn
import os
import pkgutil
import runpy
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np

from theano import configparser
from theano.configdefaults import config
from theano.configsources import read_settings
from theano.gof.files import write_whole
from theano.legacy import ages, habits, libraries, names, operations, patches, python2

_settings = {setting.key.lower(): setting.value for setting in read_settings()}
_state = types.SimpleNamespace(compat_is_fixed="compat" in _settings, flags_are_read=False)


@functools.cache
def _translator() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))


class OldLoader(importlib.machinery.SourceFileLoader):
    """Loads a file of old code. Its translation is kept in Theano's cache, never beside it."""

    def get_code(self, fullname: str | None) -> types.CodeType:
        python, source, siblings = ages.age(self.path) or 3, self.get_data(self.path), []
        if python == 2 and ("." in self.name or self.is_package(self.name)):
            siblings = [m.name for m in pkgutil.iter_modules([os.path.dirname(self.path)])]
        facts = repr((sys.version, sys.flags.optimize, self.path, python, siblings)).encode()
        key = hashlib.sha256(facts + source + _translator()).hexdigest()
        kept = Path(config.compiledir, "translated", key)
        with contextlib.suppress(OSError):
            data = kept.read_bytes()
            if hashlib.sha256(data[32:]).digest() == data[:32]:
                return marshal.loads(data[32:])
        from theano.legacy.translate import translated

        code = translated(source, self.path, python, siblings)
        with contextlib.suppress(OSError):  # the cache only saves time
            kept.parent.mkdir(0o700, parents=True, exist_ok=True)
            write_whole(kept, hashlib.sha256(data := marshal.dumps(code)).digest() + data)
        return code

    def exec_module(self, module: types.ModuleType) -> None:
        if (
            self.name in libraries.NEED_1_0
            and not _state.compat_is_fixed
            and config.compat != "1.0"
        ):
            config.compat = "1.0"
            habits.say(f"compat=1.0, since {self.name} is imported")
        try:
            super().exec_module(module)
        except ImportError as error:
            if self.name in libraries.KNOWN:
                error.msg = f"{error.msg}. {libraries.advice(self.name)}"
            raise


class _ThenPatch:
    """Stands for the loader of a module that has rows in the table, until the module is run."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        spec = module.__spec__
        module.__loader__ = spec.loader = self._loader
        spec._is_running = True
        self._loader.exec_module(module)
        spec._is_running = False
        patches.apply_rows()


class _Hook:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        others = [f for f in sys.meta_path if f is not self and hasattr(f, "find_spec")]
        spec: Any = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is None:
            return self._lost(name)
        if patches.is_waiting(name) and spec.loader:
            spec.loader = _ThenPatch(spec.loader)
        elif spec.has_location and str(spec.origin).endswith(".py") and os.path.isfile(spec.origin):
            if ages.age(spec.origin):
                spec.loader = OldLoader(name, spec.origin)
        return spec

    def _lost(self, name: str) -> Any:
        frame: Any = sys._getframe(2)
        while frame.f_code.co_filename.startswith("<frozen importlib._bootstrap"):
            frame = frame.f_back
        if not ages.age(frame.f_code.co_filename):
            return None
        if name in libraries.KNOWN:
            raise ModuleNotFoundError(
                f"No module named {name!r}. {libraries.advice(name)}", name=name
            )
        loader: Any = _ThenPatch(self)
        spec = importlib.machinery.ModuleSpec(name, loader, is_package=True)
        return spec if name in names.MODULES else None

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        if source := names.MODULES[module.__name__]:
            found = vars(importlib.import_module(source))
            rows = names.REMOVED.get(module.__name__, ())
            vars(module).update({k: v for k, v in found.items() if k[0] != "_" and k not in rows})


def follow_flags() -> None:
    """Take up the flags that the program has put in the environment before it imports Theano."""
    if _state.flags_are_read:
        return
    _state.flags_are_read = True
    flags = {flag.fullname.lower(): flag for flag in configparser._config_var_list}
    for key, setting in {setting.key.lower(): setting for setting in read_settings()}.items():
        if setting.value != _settings.get(key) and key in flags:
            flags[key].val = flags[key].convert(setting.value, setting.origin)
            _state.compat_is_fixed |= key == "compat"
            if key == "device" and setting.value != "cpu":
                importlib.import_module("theano.gpu").use(setting.value)


def run_script(path: str, run_name: str = "__main__") -> dict[str, Any]:
    """Run the file `path` as the module `run_name`, and return its variables."""
    module = sys.modules[run_name] = types.ModuleType(run_name)
    loader = OldLoader(run_name, os.path.abspath(path))
    vars(module).update(__file__=loader.path, __loader__=loader, __builtins__=builtins)
    earlier, sys.modules["__main__"] = sys.modules["__main__"], module
    _state.earlier_main = earlier  # whose variables its running code still needs
    exec(loader.get_code(run_name), vars(module))
    return vars(module)


class _Operations(types.SimpleNamespace):
    """``__old__`` in translated code. A process that unpickles it starts the launcher too."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _enable_in_child, (config.compat, ages.SETTLED)


def _enable_in_child(compat: str, settled: dict[Any, int]) -> Any:
    if not hasattr(builtins, "__old__"):
        ages.SETTLED.update(settled)
        enable(compat)
    return python2.BUILTINS["__old__"]


def _pass_to_children() -> None:
    """A child that is not forked unpickles this data before it runs the program again."""
    spawn: Any = multiprocessing.spawn
    data_for, old = spawn.get_preparation_data, python2.BUILTINS["__old__"]
    spawn.get_preparation_data = lambda name: {**data_for(name), __name__: old}
    spawn.runpy = types.SimpleNamespace(run_path=run_script, run_module=runpy.run_module)
    # The fork server is not given that data, so it must leave the import to its children.
    multiprocessing.set_forkserver_preload([])


def _catch_direct_loads() -> None:
    """Translate also the files that are loaded by their paths, as nose loads tests."""
    kind: Any = importlib.machinery.SourceFileLoader
    plain = kind.get_code
    kind.get_code = lambda self, name: (
        OldLoader(self.name, self.path).get_code(name) if ages.age(self.path) else plain(self, name)
    )


def enable(compat: str | None = None, python: int | None = None) -> None:
    """Start the launcher in this process. See `theano.legacy.enable`."""
    if compat:
        config.compat, _state.compat_is_fixed = compat, True
    if python:
        ages.SETTLED[None] = python
    if hasattr(builtins, "__old__"):
        return
    public = {name: value for name, value in vars(operations).items() if name[0] != "_"}
    public |= {f.__name__: f for f in (python2.print_, python2.exception, python2.old_class)}
    python2.BUILTINS["__old__"] = _Operations(**public, follow_flags=follow_flags)
    os.environ.setdefault("KERAS_BACKEND", "theano")
    if hasattr(sys.stdout, "reconfigure") and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="surrogateescape")
    # Old code writes the repr of numbers to its data files, and "np.float64(1.0)" is no number.
    np.set_printoptions(legacy="1.25")
    sys.meta_path.insert(0, _Hook())
    patches.apply_rows()
    _catch_direct_loads()
    _pass_to_children()


def choose(script: str | None, compat: str | None, python: int | None) -> str:
    """Start the launcher for the program `script`, and return what was chosen and why."""
    enable(compat, python)
    path = os.path.abspath(script or "")
    if script and (needed := ages.evidence(ages.source_of(path))[0]):
        ages.SETTLED[ages.project_of(Path(path).parent)] = needed
    reason = "that was asked for"
    if not _state.compat_is_fixed:
        config.compat, reason = libraries.compat_for(script)
    language = f"Python {python or ages.age(path) or 3}, " if script or python else ""
    return f"{language}compat={config.compat}, since {reason} (--python and --compat override this)"
