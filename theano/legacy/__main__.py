"""Run an old program with the names that Python, NumPy and SciPy have since removed."""

from __future__ import annotations

import argparse
import os
import runpy
import sys

from theano.configdefaults import config
from theano.dialect import DIALECTS
from theano.legacy.names import enable


def main() -> None:
    """Run the script or the module that the command line names, as ``python`` would."""
    parser = argparse.ArgumentParser("python -m theano.legacy", description=__doc__)
    parser.add_argument("--compat", choices=DIALECTS, help="the release that it was written for")
    parser.add_argument(
        "-m", dest="module", nargs=argparse.REMAINDER, help="a module to run, and its arguments"
    )
    parser.add_argument(
        "script", nargs=argparse.REMAINDER, help="a script to run, and its arguments"
    )
    args = parser.parse_args()
    command = (args.module or []) + args.script
    if not command:
        parser.error("name a script, or a module with -m")
    if not args.module and not os.path.exists(command[0]):
        parser.error(f"there is no file {command[0]}")
    config.compat = args.compat or config.compat
    enable()
    sys.argv = command
    if args.module:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.abspath(command[0]))
        runpy.run_path(command[0], run_name="__main__")


if __name__ == "__main__":
    main()
