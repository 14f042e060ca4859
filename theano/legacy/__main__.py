"""Run a program that was written for the original Theano, in Python 2 or 3, as it is."""

from __future__ import annotations

import argparse
import os
import runpy
import sys
import traceback
from types import TracebackType

from theano import system
from theano.dialect import DIALECTS
from theano.legacy import hook, libraries
from theano.version import version


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("theano-run", description=__doc__)
    add, rest = parser.add_argument, argparse.REMAINDER
    add("--version", action="version", version=f"Theano {version}")
    add("--check", action="store_true", help="show what Theano runs on, and cures for slowness")
    add("--compat", choices=DIALECTS, help="the release that it was written for")
    add("--python", type=int, choices=(2, 3), help="the Python that it was written for")
    add("--install", metavar="NAME==VERSION", help="install " + ", ".join(libraries.RECIPES))
    add("-m", dest="module", nargs=rest, help="a module to run, and its arguments")
    add("script", nargs=rest, help="a script to run, and its arguments")
    return parser


def _report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Print a traceback without the launcher's own frames."""
    report = traceback.TracebackException(kind, error, trace)
    if report.stack and report.stack[0].filename.endswith(("theano-run", "<string>")):
        del report.stack[0]
    ours, parts = (os.path.dirname(__file__), "<frozen "), [report]
    for part in parts:
        part.stack[:] = [frame for frame in part.stack if not frame.filename.startswith(ours)]
        parts += filter(None, [part.__cause__ or part.__context__])
    sys.stderr.writelines(report.format())


def main() -> int:
    """Run the script or the module that the command line names, as ``python`` would."""
    system.print_any_text()
    parser = _parser()
    args = parser.parse_args()
    command = (args.module or []) + args.script
    if args.check:
        if command or args.install:
            parser.error("--check runs alone")
        from theano.misc import checkup  # which loads the GPU's modules

        return 0 if checkup.report() else 1
    if args.install:
        try:
            status = libraries.install(args.install)
        except ValueError as error:
            parser.error(str(error))
        if status or not command:
            return status
    if not command:
        parser.error("name a script, or a module with -m")
    if not args.module and not os.path.isfile(command[0]):
        parser.error(f"there is no file {command[0]}")
    sys.argv, sys.excepthook = command, _report
    home = os.getcwd() if args.module else os.path.dirname(os.path.realpath(command[0]))
    sys.path.insert(0, home)
    # pytest would load test files past the hook, in order to rewrite their assertions.
    os.environ["PYTEST_ADDOPTS"] = f"--assert=plain {os.environ.get('PYTEST_ADDOPTS', '')}"
    script = command[0].replace(".", os.sep) + ".py" if args.module else command[0]
    chosen = hook.choose(script if os.path.isfile(script) else None, args.compat, args.python)
    print(f"theano-run: {chosen}", file=sys.stderr)
    if args.module:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)
    else:
        hook.run_script(script)
    return 0


if __name__ == "__main__":
    sys.exit(main())
