"""The Clang inside the Zig project's ``zig``, which the extra ``compiler`` installs.

Left alone, it builds a run-time library and stubs of the C library on first use, and keeps every
object in a cache of its own. Generated C needs neither, and so compiles as quickly as with GCC.
"""

from __future__ import annotations

import functools
import json
import os
import re
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

from theano import system
from theano.configdefaults import config

#: How to get it.
INSTALL = 'run pip install ".[compiler]" in the folder of Theano\'s source'
#: The folders where Zig keeps its files: in that of one build, and in the cache.
SCRATCH, KEPT = "zig", "theano-zig"
#: For each system, the further arguments for generated C, and for users' C++. A target that is
#: spelled out keeps Zig from looking for an SDK.
_ARGUMENTS = {
    "linux": ("", ""),
    "darwin": ("-target native-macos", ""),
}
# Zig's defaults, unlike those of Clang, check for undefined behaviour and keep frame pointers.
_AS_CLANG = "-fno-sanitize=undefined", "-fomit-frame-pointer"
_SUPPORT, _FOR_CXX = map(Path(__file__).with_name, ("zig_support.h", "zig_cxx.py"))
_FOR_WINDOWS = Path(__file__).with_name("zig_windows.py")


def is_zig(command: Sequence[str]) -> bool:
    """Tell whether `command` starts Zig."""
    return bool(command) and Path(command[0]).stem.lower() == "zig"


@functools.cache
def system_library(name: str) -> str | None:
    """Return the path of a part of the C library that this process runs on, such as libm.so.6."""
    try:
        mapped = os.fsdecode(Path("/proc/self/maps").read_bytes())
    except OSError:
        return None
    libc = re.search(r" (/.*/)libc(\.so\.6|-2\.\d+\.so)$", mapped, re.MULTILINE)
    return libc[1] + name if libc and os.path.exists(libc[1] + name) else None


@functools.cache
def version_of_support() -> int:
    """Return a number that changes with what `start` adds to the source of a library."""
    text = _SUPPORT.read_bytes() + _FOR_WINDOWS.read_bytes() * system.IS_WINDOWS
    return zlib.crc32(text + repr((_ARGUMENTS, _AS_CLANG)).encode())


def start(command: Sequence[str], language: str) -> list[str]:
    """Return the words that make `command` act as a compiler of `language`."""
    for_c, for_cxx = _ARGUMENTS.get(sys.platform, ("", ""))
    words = [word for word in command[1:] if word not in ("cc", "c++")]
    words += [*_AS_CLANG, *([] if config.cmodule.debug else ["-s"])]
    if sys.platform == "win32":
        given = json.dumps([command[0], *words]), system.c_library(), str(_SUPPORT)
        return [sys.executable, "-I", "-S", str(_FOR_WINDOWS), *given]
    bare = [command[0], "cc", *words, "-nostdlib", "-rtlib=none", *for_c.split()]
    bare += filter(None, map(system_library, ("libm.so.6", "libc.so.6")))
    if language == "c":
        return [*bare, "-include", str(_SUPPORT)]
    full = [command[0], "c++", *words, *for_cxx.split()]
    bare += ["-x", "c++", str(_SUPPORT), "-x", "none"]
    return [sys.executable, "-I", "-S", str(_FOR_CXX), json.dumps(full), json.dumps(bare)]


def respelled(word: str) -> str:
    """Return an argument for GCC as Zig wants it: its processors have no hyphens in their names."""
    option, equals, value = word.partition("=")
    is_processor = option in ("-march", "-mtune", "-mcpu") and not system.IS_WINDOWS
    return option + equals + value.replace("-", "_") if is_processor else word


def environment(language: str, folder: Path) -> dict[str, str]:
    """Return the variables that keep Zig's files in `folder`, where a library is being built.

    Only the C++ library, which it builds once, is kept in our cache.
    """
    is_kept = language != "c" and os.access(config.compiledir, os.W_OK)
    lasting = Path(config.compiledir, KEPT) if is_kept else folder / SCRATCH
    return {"ZIG_LOCAL_CACHE_DIR": str(folder / SCRATCH), "ZIG_GLOBAL_CACHE_DIR": str(lasting)}
