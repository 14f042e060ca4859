"""What Theano does differently on Windows. The runtime has the like in native/core/system.c."""

from __future__ import annotations

import contextlib
import ctypes
import io
import os
import platform
import shlex
import signal
import subprocess
import sys
import sysconfig
import time
import weakref
from collections.abc import Sequence
from typing import Any

IS_WINDOWS = sys.platform == "win32"
#: Of this Python, also where Windows runs it on another kind of processor.
IS_X86_64 = sysconfig.get_platform() == "win-amd64" or platform.machine() == "x86_64"
#: How long a file may stay open elsewhere before `replace` gives up.
PATIENCE_SECONDS = 5.0

if sys.platform == "win32":
    # Notepad adds the suffix unasked.
    CONFIG_FILES = "~/.theanorc;~/.theanorc.txt"
    _LOCAL = os.environ.get("LOCALAPPDATA")
    CACHE_FOLDER = os.path.join(_LOCAL, "Theano") if _LOCAL else "~/.theano"
    #: The files that the linker's ``-l`` may stand for.
    LIBRARY_NAMES = ["lib{}.dll", "{}.dll", "{}.2.dll"]
    #: For building against this Python. Its headers define MS_WIN64 for MSVC alone.
    PYTHON_ARGUMENTS = [
        "-DMS_WIN64=",
        f"-L{os.path.join(sys.base_prefix, 'libs')}",
        f"-lpython{sysconfig.get_config_var('py_version_nodot')}",
    ]

    def _kernel(name: str, *arguments: int | None) -> int | None:
        """Call a function of kernel32 whose arguments and result are no larger than handles."""
        kind = ctypes.WINFUNCTYPE(ctypes.c_void_p, *[ctypes.c_void_p] * len(arguments))
        result: int | None = kind((name, ctypes.windll.kernel32))(*arguments)
        return result

    class Family(subprocess.Popen[str]):
        """A process whose own children end with it. If it `is_apart`, it does not hear Ctrl-C."""

        def __init__(self, words: Sequence[str], is_apart: bool, **options: Any) -> None:
            # From a program without a console, it would open a window.
            hidden = subprocess.STARTUPINFO(dwFlags=subprocess.STARTF_USESHOWWINDOW)
            flags = subprocess.CREATE_NEW_PROCESS_GROUP if is_apart else 0
            super().__init__(words, startupinfo=hidden, creationflags=flags, **options)
            self._job = _kernel("CreateJobObjectW", None, None)
            weakref.finalize(self, _kernel, "CloseHandle", self._job).atexit = False
            _kernel("AssignProcessToJobObject", self._job, int(vars(self)["_handle"]))

        def kill(self) -> None:
            _kernel("TerminateJobObject", self._job, 1)
            super().kill()

    def join_words(words: Sequence[str]) -> str:
        """Return a command as the user would type it."""
        return subprocess.list2cmdline(words)

    def search_at_load(folder: str) -> list[str]:
        """Let compiled code load libraries from `folder`, and return the linker's part in that."""
        if os.path.isdir(folder) and folder not in _searched:
            _searched[folder] = os.add_dll_directory(os.path.abspath(folder))
        return []

    _searched: dict[str, object] = {}

    def c_library() -> str:
        """Return the path of the C library that Python has loaded. Conda has one of its own."""
        path = ctypes.create_unicode_buffer(1 << 15)
        handle = ctypes.CDLL("ucrtbase")._handle
        _kernel("GetModuleFileNameW", handle, ctypes.addressof(path), len(path))
        return path.value

else:
    CONFIG_FILES = "~/.theanorc"
    CACHE_FOLDER = "~/.theano"
    LIBRARY_NAMES = ["lib{}.dylib" if sys.platform == "darwin" else "lib{}.so"]
    PYTHON_ARGUMENTS: list[str] = []

    class Family(subprocess.Popen[str]):
        """A process. If it `is_apart`, it does not hear Ctrl-C, and its children end with it."""

        def __init__(self, words: Sequence[str], is_apart: bool, **options: Any) -> None:
            super().__init__(words, start_new_session=is_apart, **options)
            self._is_apart = is_apart

        def kill(self) -> None:
            if self._is_apart and self.poll() is None:
                os.killpg(self.pid, signal.SIGKILL)
            super().kill()

    def join_words(words: Sequence[str]) -> str:
        """Return a command as the user would type it."""
        return shlex.join(words)

    def search_at_load(folder: str) -> list[str]:
        """Let compiled code load libraries from `folder`, and return the linker's part in that."""
        return ["-Xlinker", "-rpath", "-Xlinker", folder]


def split_words(text: str) -> list[str]:
    """Split a flag's value as a shell would. On Windows, a backslash is part of a path."""
    reader = shlex.shlex(text, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    if IS_WINDOWS:
        reader.escape, reader.quotes = "", '"'
    return list(reader)


def print_any_text() -> None:
    """Write redirected output as UTF-8. Windows would use a code page, which lacks most letters."""
    if IS_WINDOWS and "PYTHONIOENCODING" not in os.environ:
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)


def copy_owner(status: os.stat_result, path: str) -> None:
    """Give `path` the group and the owner in `status`, as far as that is allowed."""
    if sys.platform != "win32":
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(path, *owner)


def replace(source: str, target: str) -> None:
    """Rename a file over another. Windows refuses while either is open, so wait a little."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while IS_WINDOWS and time.monotonic() < deadline:
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.01)
    os.replace(source, target)
