"""A program that builds users' C++ with Zig, and links the C++ library only if the code needs it.

Zig builds that library from source on first use, which takes a minute or two of one core, and most
ops need only its headers. The arguments are the words that start ``zig c++`` and those for a bare
link, as two JSON lists, and then GCC's: ``-x c++ SOURCE -x none ... -o LIBRARY``.
"""

from __future__ import annotations

import contextlib
import ctypes
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

# An exception that nothing catches ends the process anyway. Code that could catch one is refused.
_NO_EXCEPTIONS = "-fno-exceptions", "-D_LIBCPP_VERBOSE_ABORT(...)=__builtin_abort()"
_FOR_LINKER = re.compile(r"-shared|-[lL].*|-Wl,.*|[^-].*\.(a|o|lib|dylib|so[.\d]*)")
_BEFORE_ONE_FOR_LINKER = "-Xlinker", "-undefined", "-framework"


def _for_compiler(arguments: Sequence[str]) -> Iterator[str]:
    for word in (words := iter(arguments)):
        if word in _BEFORE_ONE_FOR_LINKER:
            next(words)
        elif not _FOR_LINKER.fullmatch(word):
            yield word


def _is_whole(library: str) -> bool:
    """Tell whether a library that was linked bare lacks nothing."""
    try:
        ctypes.PyDLL(library)
    except OSError:
        return False
    return True


def build(full: list[str], bare: list[str], source: str, arguments: list[str], library: str) -> int:
    """Compile and link, and return the exit status."""
    compiled = Path(library).with_suffix(".o")
    first = [*full, "-c", "-x", "c++", source, *_for_compiler(arguments), "-o", str(compiled)]
    rest = [str(compiled), *arguments, "-o", library]
    try:
        with contextlib.suppress(subprocess.CalledProcessError):
            done = subprocess.run([*first, *_NO_EXCEPTIONS], capture_output=True, check=True)
            subprocess.run([*bare, *rest], capture_output=True, check=True)
            if _is_whole(library):
                sys.stderr.buffer.write(done.stderr)
                return 0
        # In two steps, so that a mistake in the source is reported without the wait.
        return subprocess.call(first) or subprocess.call([*full, *rest])
    finally:
        compiled.unlink(missing_ok=True)


if __name__ == "__main__":
    _, full, bare, _, _, source, _, _, *arguments, _, library = sys.argv
    sys.exit(build(json.loads(full), json.loads(bare), source, arguments, library))
