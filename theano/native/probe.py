"""Asks the compiler what it is and what it can link, by building and loading a small library."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from pathlib import Path
from typing import NamedTuple

from theano.gof import cmodule, compiler

# Leaving out the standard start files and libraries saves a third of the time to link.
_BARE = ("-nostdlib", "-lm", "-lc", "-lgcc")
#: Best first: the minor version of a glibc with a libmvec, and the arguments that link it.
_CHOICES = [(35, ("-lmvec", *_BARE)), (22, ("-lmvec", *_BARE)), (0, _BARE), (0, ("-lm",))]


class Facts(NamedTuple):
    """What the compiler turned out to be."""

    is_clang: bool
    #: The minor version of the glibc whose vector functions it can call, or 0.
    vector_math: int
    #: The arguments that link a kernel.
    libraries: tuple[str, ...]


@functools.cache
def _facts(program: str, arguments: tuple[str, ...]) -> Facts:
    source = Path(__file__).with_name("probe.h").read_text()
    key = cmodule.digest(source, _CHOICES, program, arguments, compiler.platform_name())
    for choice, (version, libraries) in enumerate(_CHOICES):
        if cmodule.find(key) is None and (sys.platform == "linux" or libraries == ("-lm",)):
            words = ["-shared", "-fPIC", f"-DCHOICE={choice}", f"-DVERSION={version}", *arguments]
            words += [*libraries, *["-Wl,--no-undefined"] * bool(version)]
            with contextlib.suppress(compiler.CompileError):
                cmodule.build([cmodule.Job(source, "c", words, [key])], may_fail=True)
    if (library := cmodule.find(key)) is None:  # the first kernel will say what is wrong
        return Facts(False, *_CHOICES[-1])
    is_clang, choice = (ctypes.c_int * 2).in_dll(library, "answers")
    return Facts(True, *_CHOICES[max(choice, 2)]) if is_clang else Facts(False, *_CHOICES[choice])


def facts() -> Facts:
    """Return the facts about the compiler in use. They are kept in the cache."""
    return _facts(compiler.program(), tuple(compiler.user_arguments()))
