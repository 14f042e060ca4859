#!/usr/bin/env python3
"""The GPU back end: its tests, and then training steps beside the peers that are installed.

    gpu.py [--peers PYTHON]     on a card; needs no network, and ends within eight minutes
    gpu.py --host-only          over a stand-in for the driver: the host's time, and the launches
    gpu.py --values DEVICE      each model's results there beside the CPU's, and its transfers

The data waits on the device, and each step returns its loss. No system may use TF32.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import models
import numpy as np
import workloads
from systems import SYSTEMS, symbolic

JOBS = {job.__name__: job for job in [*workloads.ALL, *models.ALL]}
TRAINING = (
    "logreg mlp lenet conv256 lstm resnet20 dcgan vae transformer translate sentences".split()
)
# The most seconds for the tests and for each system, of which a job that is cut off gets a dash.
TEST_SECONDS = 150
SECONDS = {
    "theano-gpu": 50,
    "torch-gpu": 30,
    "jax": 70,
    "torch-compile-gpu": 100,
    "torch-graphs-gpu": 60,
}
SAME_PRECISION = {"NVIDIA_TF32_OVERRIDE": "0", "JAX_DEFAULT_MATMUL_PRECISION": "highest"}


def seconds_of(step: Callable[[], object]) -> float:
    for _ in range(6):
        step()
    times, end = [], time.perf_counter() + 0.4
    while time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def results_of(step: Callable[[], object]) -> list[np.ndarray]:
    """Those of the fourth call, which is replayed, and shows the updates of three."""
    last = [step() for _ in range(4)][-1]
    return [np.asarray(x) for x in (last if isinstance(last, list) else [last])]


def measure(system: str, names: list[str]) -> None:
    build = SYSTEMS[system]()
    if system == "jax" and sys.modules["jax"].default_backend() != "gpu":
        sys.exit("JAX has no GPU")
    for name in names:
        step = build(job := JOBS[name]())
        checksum = sum(float(np.square(x, dtype="float64").sum()) for x in results_of(step))
        print(json.dumps([name, seconds_of(step), checksum * (not job.random)]), flush=True)


def bounded(command: list[str], seconds: int, **variables: str) -> tuple[bool, str]:
    """Return whether `command` has passed in time, and what it has printed."""
    try:
        done = subprocess.run(
            command, env=os.environ | variables, stdout=subprocess.PIPE, timeout=seconds
        )
    except subprocess.TimeoutExpired as cut:
        print(f"{' '.join(command[1:4])} was cut off after {seconds} s", file=sys.stderr)
        return False, (cut.stdout or b"").decode()
    return not done.returncode, done.stdout.decode()


def on_a_card(names: list[str], peers: str) -> bool:
    device = os.environ.get("THEANO_TEST_DEVICE", "cuda")
    tests = [sys.executable, "-m", "pytest", "-q", "-n", "4", "--pyargs", "theano.tests.gpu"]
    is_right, report = bounded(tests, TEST_SECONDS, THEANO_TEST_DEVICE=device)
    print(*report.splitlines()[-40:], sep="\n")
    found = {}
    for system, seconds in SECONDS.items():
        python = sys.executable if system == "theano-gpu" else peers
        lines = bounded(
            [python, __file__, "--measure", system, "--only", *names], seconds, **SAME_PRECISION
        )[1]
        found[system] = {row[0]: row[1:] for row in map(json.loads, lines.splitlines())}
    print(f"\n{'step (us)':14}", *(f"{system:>18}" for system in found), "  over fastest")
    for name in names:
        ours, *others = rows = [each.get(name) for each in found.values()]
        rivals = [row for row in others if row]
        agrees = bool(ours) and np.allclose([row[1] for row in rivals], ours[1], 1e-3)
        ratio = f"{ours[0] / min(rivals)[0]:14.2f}" if ours and rivals else ""
        cells = (f"{row[0] * 1e6:18.1f}" if row else f"{'-':>18}" for row in rows)
        print(f"{name:14}", *cells, ratio, "the results differ" * bool(ours and not agrees))
        is_right &= agrees
    return is_right


def host_only(names: list[str], architecture: int) -> bool:
    import theano
    from theano.tests.gpu import stand_in

    driver, shown = stand_in.loaded(), "launches library_calls uploads downloads waits".split()
    theano.gpu.reg_context(None, driver.open(architecture))
    build = symbolic("theano", device="cuda")
    print(f"{'':18}{'host (us)':>10}", *(f"{x:>14}" for x in shown), f"{'as a graph (us)':>16}")
    for name in names:
        with theano.change_flags({"cuda.graphs": False}):
            step = build(JOBS[name]())
        try:
            seconds, counts = seconds_of(step), driver.counted(step)
        except np.linalg.LinAlgError:
            print(f"{name:18}stops, since the stand-in gives the host a matrix of zeros")
            continue
        cells = (f"{counts.get(x, 0):14}" for x in shown)
        print(
            f"{name:18}{seconds * 1e6:10.1f}",
            *cells,
            f"{seconds_of(build(JOBS[name]())) * 1e6:16.1f}",
        )
    return not driver.counts()["breaches"]


def values(names: list[str], device: str) -> bool:
    import theano
    from theano.tests.gpu.support import inner_transfers

    jobs, compile_function, functions = {name: JOBS[name]() for name in names}, theano.function, []
    wanted = {name: results_of(SYSTEMS["theano"]()(job)) for name, job in jobs.items()}
    theano.function = lambda *a, **k: functions.append(compile_function(*a, **k)) or functions[-1]
    is_right = True
    print(f"{'':18}{'dtype':>8}{'error':>10}{'transfers':>10}")
    for name, job in jobs.items():
        pairs = list(
            zip(results_of(symbolic("theano", device=device)(job)), wanted[name], strict=True)
        )
        error = max(abs(a - b).max() / (abs(b).max() or 1) for a, b in pairs)
        dtype, transfers = (job.params or job.data)[0].dtype, len(inner_transfers(functions[-1]))
        print(f"{name:18}{dtype.name:>8}{error:10.1e}{transfers:10}", flush=True)
        is_right &= error < 1e-4 and not transfers if dtype == "float32" else error < 1e-9
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--peers", default=sys.executable, help="the Python that has them")
    parser.add_argument("--host-only", action="store_true")
    parser.add_argument("--architecture", type=int, default=90, help="that of the stand-in")
    parser.add_argument("--values", metavar="DEVICE")
    parser.add_argument("--only", nargs="+", choices=JOBS, metavar="JOB")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure(args.measure, args.only)
        return 0
    if args.values:
        return not values(args.only or [job.__name__ for job in models.ALL], args.values)
    if args.host_only:
        return not host_only(args.only or TRAINING, args.architecture)
    return not on_a_card(args.only or TRAINING, args.peers)


if __name__ == "__main__":
    sys.exit(main())
