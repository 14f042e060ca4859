"""Time whole programs of Theano's clients from an empty cache, here and on the original Theano.

    python benchmarks/old_programs/run.py --original "ENV/bin/python -I"

Both interpreters need Keras 2.2.4 and pymc3 3.9.3 (see doc/legacy.rst).
"""

from __future__ import annotations

import argparse
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAMS = ["keras_lstm", "eight_schools"]


def cpu_seconds() -> float:
    """Return the CPU time of all the children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str], label: str, folder: str) -> float:
    """Run `command` with its cache in `folder`, print a row and return the seconds it took."""
    flags = filter(None, [os.environ.get("THEANO_FLAGS"), f"base_compiledir={folder}"])
    env = dict(os.environ, THEANO_FLAGS=",".join(flags), KERAS_BACKEND="theano", KERAS_HOME=folder)
    load, cpu, start = os.getloadavg()[0], cpu_seconds(), time.perf_counter()
    done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
    wall, cpu = time.perf_counter() - start, cpu_seconds() - cpu
    if done.returncode:
        sys.exit(f"{shlex.join(command)} failed:\n{done.stderr[-3000:]}")
    answer = done.stdout.splitlines()[-1]
    print(
        f"  {label:22} {wall:7.1f} s {cpu:7.1f} s of CPU   load {load:4.1f}   {answer}", flush=True
    )
    return wall


def main() -> None:
    """Run each program on both sides, first with an empty cache and then with that cache."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--original", help="the command that runs a script on the original Theano")
    parser.add_argument("--only", choices=PROGRAMS)
    args = parser.parse_args()
    sides = {"ours": [sys.executable, "-m", "theano.legacy", "--compat", "1.0"]}
    if args.original:
        sides["original"] = shlex.split(args.original)
    for name in [args.only] if args.only else PROGRAMS:
        print(name, flush=True)
        script, times = str(Path(__file__).resolve().with_name(f"{name}.py")), {}
        for side, command in sides.items():
            with tempfile.TemporaryDirectory() as folder:
                for cache in ("empty", "full"):
                    times[side, cache] = measure(
                        [*command, script], f"{side}, {cache} cache", folder
                    )
        for cache in ("empty", "full") if args.original else ():
            ratio = times["original", cache] / times["ours", cache]
            print(f"  original / ours, {cache} cache: {ratio:.1f}")


if __name__ == "__main__":
    main()
