"""Runs programs under the launcher, which is never started in the process of the tests."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import theano

RUNNER = """
import contextlib, io, json, runpy, sys, traceback
printed = {}
for name in sys.argv[1:]:
    with contextlib.redirect_stdout(io.StringIO()) as out:
        try:
            __import__("case_" + name)
        except Exception:
            traceback.print_exc(file=out)
    printed[name] = out.getvalue().strip().encode("utf-8", "surrogateescape").decode()
sys.stdout.write(json.dumps(printed))
"""


def launch(folder, *arguments, **options):
    """Run ``theano-run`` in `folder`."""
    paths = [str(Path(theano.__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
    return subprocess.run(
        [sys.executable, "-m", "theano.legacy", *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )


def run_cases(folder, cases, python, preamble=""):
    """Import each case as a module, all in one process, and return what each printed."""
    for name, (source, _) in cases.items():
        text = preamble + textwrap.dedent(source).lstrip()
        (folder / f"case_{name}.py").write_text(text + "\n2L" * (python == 2), "utf-8")
    (folder / "runner.py").write_text(RUNNER + "f''")
    done = launch(folder, "runner.py", *cases)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
