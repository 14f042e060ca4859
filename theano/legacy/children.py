"""Gives the launcher to the programs that old code starts with ``python`` or ``sys.executable``."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shlex
import sys
from pathlib import Path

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


def stand_for_python(options: list[str]) -> None:
    """Put first on the PATH a ``python`` that is ``theano-run`` with these `options`."""
    global python
    command = [sys.executable, "-c", _MAIN.format(str(Path(__file__).parents[2])), *options]
    script = _SCRIPT.format(launcher=shlex.join(command), python=shlex.quote(sys.executable))
    folder = Path(config.compiledir, "launchers", hashlib.sha256(os.fsencode(script)).hexdigest())
    with contextlib.suppress(OSError):  # most programs start no child
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for name in ("python", "python2", "python2.7", "python3"):
            if not os.access(folder / name, os.X_OK):
                write_whole(folder / name, os.fsencode(script))
                (folder / name).chmod(0o700)
        os.environ["PATH"] = os.pathsep.join([str(folder), *os.get_exec_path()])
        python = str(folder / "python")
