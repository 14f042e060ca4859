"""Times the PyMC models of ``pymc_zoo.py`` on Theano, beside PyTensor's Numba back end.

    python benchmarks/pymc_models.py [--only NAME ...] [--keep FILE] [--cpu-time] [--sample]

Each model and back end gets a new process with empty caches. The first figure runs from the built
model to the first value of its density and gradient, and includes importing the back end. The
second is the best of several batches of calls, after some seconds of calling.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SAMPLED = "eight_schools", "varying_slopes", "garch_by_scan"
SAMPLERS = "default", "theano", "nutpie", "nutpie-theano"
WARM_SECONDS, BATCH_SECONDS, BATCHES = 3, 0.005, 100


def cpu_time() -> float:
    """Return the time of this process and of the compilers that it has run."""
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def mode_of(system: str) -> object:
    if system == "numba":
        return "NUMBA"
    from theano.interop.pytensor import mode

    return mode


def time_gradient(name: str, system: str, in_cpu_time: bool) -> dict[str, object]:
    import pytensor
    from pymc_zoo import MODELS

    clock = cpu_time if in_cpu_time else time.perf_counter
    model = MODELS[name]()
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        point = model.initial_point(0)
    x = np.concatenate([value.ravel() for value in point.values()])
    x += 0.1 * np.random.default_rng(0).normal(size=x.size)

    start = clock()
    options = dict(ravel_inputs=True, initial_point=point, mode=mode_of(system))
    # As PyMC's NUTS calls it.
    function = model.logp_dlogp_function(**options)._pytensor_function
    function.trust_input = True
    function(x)
    first = clock() - start

    start, calls = time.process_time(), 0
    while time.process_time() - start < (WARM_SECONDS if system == "theano" else 0.2):
        for _ in range(100):
            function(x)
        calls += 100
    count = max(1, round(calls * BATCH_SECONDS / (time.process_time() - start)))
    clock, best = time.process_time if in_cpu_time else time.perf_counter, np.inf
    for _ in range(BATCHES):
        start = clock()
        for _ in range(count):
            function(x)
        best = min(best, (clock() - start) / count)
    logp, gradient = function(x)
    return dict(first=first, call=best, logp=float(logp), gradient=gradient.tolist())


def time_sampling(name: str, sampler: str, in_cpu_time: bool) -> dict[str, object]:
    import pymc as pm
    from pymc_zoo import MODELS

    clock = cpu_time if in_cpu_time else time.perf_counter
    model = MODELS[name]()
    sizes = dict(draws=1000, tune=1000, chains=2, cores=2)
    options = dict(**sizes, model=model, random_seed=0, progressbar=False)
    options["compute_convergence_checks"] = False
    start = clock()
    if sampler == "nutpie-theano":
        import nutpie

        from theano.interop.pytensor import compile_for_nutpie

        nutpie.sample(compile_for_nutpie(model), **sizes, seed=0, progress_bar=False)
    elif sampler == "nutpie":
        pm.sample(**options, nuts_sampler="nutpie")
    elif sampler == "default":  # PyMC 6 would take nutpie, since that is installed
        pm.sample(**options, nuts_sampler="pymc")
    else:
        pm.sample(**options, nuts_sampler="pymc", compile_kwargs={"mode": mode_of(sampler)})
    return dict(whole=clock() - start)


JOBS = {"gradient": time_gradient, "sample": time_sampling}


class Runs:
    """Runs jobs. Those of the peers are read from the file `kept`, or added to it."""

    def __init__(self, kept: Path | None, in_cpu_time: bool) -> None:
        self.kept, self.flags = kept, ["--cpu-time"] * in_cpu_time
        self.results = json.loads(kept.read_text()) if kept and kept.exists() else {}

    def __call__(self, *job: str) -> dict:
        key = " ".join([*job, *self.flags])
        if key not in self.results or "theano" in job[-1]:
            with tempfile.TemporaryDirectory() as folder:
                caches = {"NUMBA_CACHE_DIR": folder}
                for library in "theano", "pytensor":
                    caches[f"{library.upper()}_FLAGS"] = f"base_compiledir={folder}/{library}"
                command = [sys.executable, __file__, *self.flags, "--job", *job]
                done = subprocess.run(command, env=os.environ | caches, capture_output=True)
            if done.returncode:
                sys.exit(f"{key} failed:\n{done.stderr.decode()}")
            self.results[key] = json.loads(done.stdout.splitlines()[-1])
            if self.kept:
                self.kept.write_text(json.dumps(self.results))
        return self.results[key]


def compare_gradients(run: Runs, names: list[str]) -> None:
    print(f"{'':22}{'first gradient (s)':>24}{'call (us)':>26}")
    print(f"{'':22}{'theano   numba   ratio':>24}{'theano    numba   ratio':>26}  difference")
    ratios, worst = [], 0.0
    for name in names:
        ours, peer = (run("gradient", name, system) for system in ("theano", "numba"))
        ratios.append([ours[key] / peer[key] for key in ("first", "call")])
        difference = max(
            np.abs(np.subtract(ours[key], peer[key])).max() / np.abs(peer[key]).max()
            for key in ("logp", "gradient")
        )
        worst = np.maximum(worst, difference)
        print(
            f"{name:22}{ours['first']:8.2f}{peer['first']:8.2f}{ratios[-1][0]:8.3f}"
            f"{ours['call'] * 1e6:9.1f}{peer['call'] * 1e6:9.1f}{ratios[-1][1]:8.2f}"
            f"{difference:12.0e}",
            flush=True,
        )
    first, call = map(statistics.geometric_mean, zip(*ratios))
    print(f"{'geometric mean':22}{first:24.3f}{call:26.2f}")
    if not worst <= 1e-7:
        sys.exit("the values do not agree")


def compare_sampling(run: Runs, names: list[str]) -> None:
    print(f"{'whole sampling (s)':22}" + "".join(f"{sampler:>15}" for sampler in SAMPLERS))
    for name in names:
        times = [run("sample", name, sampler)["whole"] for sampler in SAMPLERS]
        print(f"{name:22}" + "".join(f"{seconds:15.1f}" for seconds in times), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", help="the models to run")
    parser.add_argument("--keep", type=Path, help="a file that keeps the peers' results")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    parser.add_argument("--sample", action="store_true", help="time whole runs of the samplers")
    parser.add_argument("--job", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        kind, name, system = options.job
        print(json.dumps(JOBS[kind](name, system, options.cpu_time)))
    elif options.sample:
        compare_sampling(Runs(options.keep, options.cpu_time), options.only or list(SAMPLED))
    else:
        from pymc_zoo import MODELS

        compare_gradients(Runs(options.keep, options.cpu_time), options.only or list(MODELS))


if __name__ == "__main__":
    main()
