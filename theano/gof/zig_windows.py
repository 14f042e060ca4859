"""A program that builds a DLL with the Clang and the linker inside ``zig``, started directly.

``zig cc`` would first build MinGW's libraries from source, which takes minutes. This links against
the C library that Python has loaded, and leaves to ``zig c++`` only users' C++ that needs more.

The arguments are the words that start Zig, as a JSON list, the paths of the C library and of
zig_support.h, and then GCC's: ``-x LANGUAGE SOURCE -x none ... -o LIBRARY``.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys

_TARGET = "-target", "x86_64-windows-gnu"
# What ``zig c++`` tells Clang. The folders are those of Zig's own.
_HEADERS = "libcxx/include libcxxabi/include include libc/include/any-windows-any"
_MACROS = """
    __MSVCRT_VERSION__=0xE00 _WIN32_WINNT=0x0a00 _LIBCPP_ABI_VERSION=1 _LIBCPP_ABI_NAMESPACE=__1
    _LIBCPP_HAS_THREADS _LIBCPP_HAS_MONOTONIC_CLOCK _LIBCPP_HAS_TERMINAL _LIBCPP_HAS_FILESYSTEM
    _LIBCPP_HAS_RANDOM_DEVICE _LIBCPP_HAS_LOCALIZATION _LIBCPP_HAS_UNICODE
    _LIBCPP_HAS_WIDE_CHARACTERS _LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS _LIBCPP_PSTL_BACKEND_SERIAL
    _LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE
    _LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE
"""
# An exception that nothing catches ends the process anyway. Code that could catch one is refused.
_NO_EXCEPTIONS = "-fno-exceptions", "-D_LIBCPP_VERBOSE_ABORT(...)=__builtin_abort()"
_FOR_LINKER = re.compile(r"-s|-shared|-[lL].*|-Wl,.*|[^-].*\.(a|o|obj|lib|dll)")
#: Functions that the C library, or zig_support.h, has under another name.
_OTHER_NAMES = {name: f"_{name}" for name in "j0 j1 jn y0 y1 yn hypotf strdup".split()}
_OTHER_NAMES |= {f"{kind}printf": f"theano_{kind}printf" for kind in ("", "f", "s", "sn")}
_LIBRARIES = "lib{}.dll.a", "lib{}.a", "{}.lib", "lib{}.dll", "{}.dll"


def _compile_words(zig: str, language: str, source: str, options: list[str]) -> list[str]:
    words = [zig, "clang", *_TARGET, "-nostdinc", "-fno-sanitize=undefined"]
    for folder in _HEADERS.split()[0 if language == "c++" else 2 :]:
        words += ["-isystem", os.path.join(os.path.dirname(os.path.realpath(zig)), "lib", folder)]
    words += [f"-D{macro}" for macro in _MACROS.split()]
    words += [word for word in options if not _FOR_LINKER.fullmatch(word)]
    return [*words, "-c", "-x", language, source]


def _link_words(zig: str, options: list[str]) -> list[str]:
    """Translate `options`. A library such as ``-lm``, which is no file, drops out."""
    words = [zig, "lld-link", "-lldmingw", "-dll", "-entry:DllMainCRTStartup", "-noimplib"]
    words += ["-brepro", *["-debug:dwarf"] * ("-g" in options)]
    words += [f"-alternatename:{name}={other}" for name, other in _OTHER_NAMES.items()]
    folders = [word[2:] for word in options if word.startswith("-L")]
    for word in filter(_FOR_LINKER.fullmatch, options):
        if word.startswith("-l"):
            paths = (os.path.join(f, name.format(word[2:])) for f in folders for name in _LIBRARIES)
            words += [*filter(os.path.exists, paths)][:1]
        elif not word.startswith("-"):
            words.append(word)
    return words


def _is_built(compiling: list[str], linking: list[str], compiled: str) -> bool:
    """Try to build C++ without its library, and say nothing of a failure."""
    done = subprocess.run([*compiling, *_NO_EXCEPTIONS], capture_output=True)
    if done.returncode or subprocess.run(linking, capture_output=True).returncode:
        return False
    with open(compiled, "rb") as file:
        if b".ctors" in file.read():  # which no start-up code would run
            return False
    sys.stderr.buffer.write(done.stderr)
    return True


def main(start: str, c_library: str, support: str, *words: str) -> int:
    """Compile and link, and return the exit status."""
    (zig, *options), (_, language, source, _, _, *given, _, library) = json.loads(start), words
    options, compiled = [*options, *given], os.path.splitext(library)[0] + ".o"
    compiling = [*_compile_words(zig, language, source, options), "-o", compiled]
    linking = [*_link_words(zig, options), compiled, c_library, f"-out:{library}"]
    bare = [*compiling, "-include", support]
    if language == "c":
        return subprocess.call(bare) or subprocess.call(linking)
    is_plain = not any(word.startswith(("-Wl,", "-Xlinker")) for word in options)
    if is_plain and _is_built(bare, linking, compiled):
        return 0
    # A mistake in the source is reported without the wait.
    full = [zig, "c++", *_TARGET, "-x", language, source, "-x", "none", *options, "-o", library]
    return subprocess.call([*compiling, "-fsyntax-only"]) or subprocess.call(full)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
