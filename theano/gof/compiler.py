"""The C compiler: where it is, what it is told, and how its complaints are reported."""

from __future__ import annotations

import contextlib
import functools
import os
import platform
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from theano import system
from theano.configdefaults import config, find_program
from theano.gof import zig
from theano.gof.trace import warn_user

_SHOWN_LINES = 30


class CompileError(Exception):
    """The compiler refused some code, or could not be run."""


class NoRoomError(CompileError):
    """No folder has room for the compiler's files."""


@functools.cache
def warn_once(message: str) -> None:
    """Warn, unless this process has already said the same."""
    warn_user(message, RuntimeWarning)


@functools.cache
def _locate(cxx: str) -> tuple[str, ...]:
    words = [cxx] if shutil.which(cxx) else system.split_words(cxx)
    path = find_program(words[0]) if words else None
    if path is None:
        warn_once(f"the compiler {cxx!r} (config.cxx) does not exist; loops will run in NumPy")
        return ()
    return (path, *words[1:])


def command() -> tuple[str, ...]:
    """Return the words that start the compiler, or none if there is no compiler."""
    return _locate(config.cxx) if config.cxx else ()


def invocation(
    words: Sequence[str], language: str, folder: Path
) -> tuple[list[str], dict[str, str]]:
    """Return the first words and the environment for a build in `folder` by the compiler `words`.

    With its own files in that folder too, the compiler needs room in one place only.
    """
    environment = os.environ | dict.fromkeys(("TMPDIR", "TMP"), str(folder))
    if zig.is_zig(words):
        return zig.start(words, language), environment | zig.environment(language, folder)
    return list(words), environment


@functools.cache
def _processor() -> str:
    if sys.platform == "linux":
        with contextlib.suppress(OSError), open("/proc/cpuinfo") as file:
            lines = file.read(8192).split("\n\n")[0].splitlines()
            return " ".join(x for x in lines if x.startswith(("model", "flags", "Features")))
    return f"{platform.machine()} {platform.processor()} {platform.node()}"


def program() -> str:
    """Return a text that changes with the compiler, or with a launcher such as ccache."""
    paths = [command()[0], *filter(None, map(shutil.which, command()[1:2]))]
    try:
        return repr((command(), [(s.st_size, s.st_mtime_ns) for s in map(os.stat, paths)]))
    except OSError:  # it has been removed, which running it will report
        return repr(command())


@functools.cache
def platform_name() -> str:
    """Return a text that changes with the kind of machine and its C library."""
    return repr((platform.machine(), platform.libc_ver()))


def identity() -> str:
    """Return a text that changes with the compiler, the processor or the binary interface."""
    abi = sysconfig.get_config_var("SOABI"), np.__version__, platform_name()
    support = zig.is_zig(command()) and zig.version_of_support()
    return repr((program(), _processor(), abi, support))


def base_arguments() -> list[str]:
    """Return the arguments that every library is built with."""
    native = "-march=native" if system.IS_X86_64 else "-mcpu=native"
    return [
        *("-shared", "-fPIC", "-pipe", "-fno-math-errno", "-fwrapv", native),
        "-O0" if config.cmodule.remove_gxx_opt else "-O2",
        *(["-g"] if config.cmodule.debug else []),
        *([] if config.cmodule.compilation_warning else ["-w"]),
        *(["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []),
    ]


def python_arguments() -> list[str]:
    """Return the further arguments for C++ that uses the Python and NumPy headers."""
    folders = [sysconfig.get_paths()["include"], np.get_include()]
    return ["-fvisibility=hidden", *(f"-I{folder}" for folder in folders), *system.PYTHON_ARGUMENTS]


def user_arguments() -> list[str]:
    """Return ``gcc.cxxflags``, split into words."""
    words = system.split_words(config.gcc.cxxflags)
    return [*map(zig.respelled, words)] if zig.is_zig(command()) else words


def complaint(output: str, source_path: str, arguments: Sequence[str]) -> CompileError:
    """Return the error for a failed run: its first errors, and how to see the rest."""
    lines = output.splitlines()
    first = next((i for i, line in enumerate(lines) if "error" in line), 0)
    shown = "\n".join(lines[max(first - 1, 0) :][:_SHOWN_LINES])
    return CompileError(
        f"Compilation failed:\n{shown}\nThe source is kept in {source_path}\n"
        f"The command was: {system.join_words(arguments)}"
    )
