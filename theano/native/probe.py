"""Asks the compiler what it is and what it can link, by building and loading a small library."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import platform
import sys
from pathlib import Path
from typing import NamedTuple

from theano.gof import cmodule, compiler, zig

# Leaving out the standard start files and libraries saves a third of the time to link.
_BARE = ("-nostdlib", "-lm", "-lc", "-lgcc")
#: Best first: the minor version of a glibc with a libmvec, and the arguments that link it.
_CHOICES = [(35, ("-lmvec", *_BARE)), (22, ("-lmvec", *_BARE)), (0, _BARE), (0, ("-lm",))]


class CompilerFacts(NamedTuple):
    """What the compiler turned out to be."""

    is_clang: bool
    #: The minor version of the glibc whose vector functions it can call, or 0.
    vector_math: int
    #: The arguments that link a kernel.
    libraries: tuple[str, ...]


def likely_facts() -> CompilerFacts:
    """Return the facts of a GCC that links the C library which this process runs on."""
    library, version = platform.libc_ver()
    has_libmvec = library == "glibc" and platform.machine() == "x86_64"
    minor = int(version.split(".")[1]) if has_libmvec else 0
    return CompilerFacts(False, *next(choice for choice in _CHOICES if choice[0] <= minor))


@functools.cache
def _source() -> str:
    return Path(__file__).with_name("probe.h").read_text()


def _key(identity: str, arguments: tuple[str, ...]) -> str:
    return cmodule.digest(_source(), _CHOICES, identity, arguments)


def was_asked(identity: str, arguments: tuple[str, ...]) -> bool:
    """Tell whether the cache has the answer of the compiler with this ``compiler.identity()``."""
    return cmodule.find(_key(identity, arguments)) is not None


@functools.cache
def facts_of(command: tuple[str, ...], identity: str, arguments: tuple[str, ...]) -> CompilerFacts:
    """Return the facts about the compiler `command`. They are kept in the cache."""
    if zig.is_zig(command):
        libmvec = zig.system_library("libmvec.so.1")
        version = likely_facts().vector_math if libmvec else 0
        return CompilerFacts(True, version, (libmvec,) if libmvec and version else ())
    key = _key(identity, arguments)
    for choice, (version, libraries) in enumerate(_CHOICES):
        if cmodule.find(key) is None and (sys.platform == "linux" or libraries == ("-lm",)):
            words = ["-shared", "-fPIC", f"-DCHOICE={choice}", f"-DVERSION={version}", *arguments]
            words += [*libraries, *["-Wl,--no-undefined"] * bool(version)]
            with contextlib.suppress(compiler.CompileError):
                job = cmodule.Job(_source(), "c", words, [key], command=command)
                cmodule.build([job], may_fail=True)
    if (library := cmodule.find(key)) is None:  # the first kernel will say what is wrong
        return CompilerFacts(False, *_CHOICES[-1])
    is_clang, choice = (ctypes.c_int * 2).in_dll(library, "answers")
    return CompilerFacts(bool(is_clang), *_CHOICES[choice])


def facts() -> CompilerFacts:
    """Return the facts about the compiler in use."""
    return facts_of(compiler.command(), compiler.identity(), tuple(compiler.user_arguments()))
