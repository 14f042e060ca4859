"""Gives the launcher to the programs that old code starts with ``python`` or ``sys.executable``."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from theano import system
from theano.configdefaults import config
from theano.gof.files import write_whole

#: Set to the script that stands for Python, once there is one.
python: str | None = None

_MAIN = (
    "import sys; sys.path[0] = {!r}; import theano.legacy.__main__ as m; del sys.path[0]; m.main()"
)
_SCRIPT = """#!/bin/sh
if [ "$1" = -u ]; then export PYTHONUNBUFFERED=1; shift; fi
case "$1" in -m | [!-]*) exec {launcher} "$@";; esac
exec {python} "$@"
"""
# A batch file is read in the console's code page, so the path of Python comes from elsewhere.
_BATCH = '@"%THEANO_PYTHON%" "%~dp0python.py" %*\r\n'
_PROGRAM = """import os, subprocess, sys
words = sys.argv[1:]
if words[:1] == ["-u"]:
    os.environ["PYTHONUNBUFFERED"] = "1"
    del words[0]
if words and (words[0] == "-m" or not words[0].startswith("-")):
    sys.argv[1:] = {options!a} + words
    exec({main!a})
else:
    sys.exit(subprocess.call([sys.executable, *words]))
"""
_NAMES = "python", "python2", "python2.7", "python3"


def _files(options: list[str]) -> dict[str, str]:
    """Return the scripts that stand for Python, by name. The first is ``python`` itself."""
    main = _MAIN.format(str(Path(__file__).parents[2]))
    if system.IS_WINDOWS:
        program = _PROGRAM.format(options=options, main=main)
        return {f"{name}.cmd": _BATCH for name in _NAMES} | {"python.py": program}
    command = shlex.join([sys.executable, "-c", main, *options])
    script = _SCRIPT.format(launcher=command, python=shlex.quote(sys.executable))
    return dict.fromkeys(_NAMES, script)


def _serve_without_a_shell(program: Path) -> None:
    """On Windows only a shell finds batch files, and it would change some arguments."""
    start: Callable[..., None] = subprocess.Popen.__init__

    @functools.wraps(start)
    def redirected(self: object, args: object, *rest: object, **options: object) -> None:
        if isinstance(args, (list, tuple)) and args and args[0] in (python, *_NAMES):
            args = [sys.executable, str(program), *args[1:]]
        start(self, args, *rest, **options)

    setattr(subprocess.Popen, "__init__", redirected)  # noqa: B010
    os.environ["THEANO_PYTHON"] = sys.executable


def stand_for_python(options: list[str]) -> None:
    """Put first on the PATH a ``python`` that is ``theano-run`` with these `options`."""
    global python
    files = _files(options)
    folder = Path(config.compiledir, "launchers", hashlib.sha256(ascii(files).encode()).hexdigest())
    with contextlib.suppress(OSError):  # most programs start no child
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for name, text in files.items():
            if not os.access(folder / name, os.X_OK):
                write_whole(folder / name, os.fsencode(text))
                (folder / name).chmod(0o700)
        os.environ["PATH"] = os.pathsep.join([str(folder), *os.get_exec_path()])
        python = str(folder / next(iter(files)))
        if system.IS_WINDOWS:
            _serve_without_a_shell(folder / "python.py")
