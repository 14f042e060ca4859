#!/usr/bin/env python3
"""Save and load a model of 1 GB with ``pkl_utils`` and with ``pickle``: ``saving.py [FOLDER]``.

Each step runs in a new process. The figures are the least time and the least peak of resident
memory in three runs. ``pkl_utils`` may take twice the time of ``pickle``, and 1.2 times its memory.
"""

from __future__ import annotations

import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy as np

import theano
from theano.misc import pkl_utils

BYTES, MOST_TIME, MOST_MEMORY = 10**9, 2.0, 1.2


def pickle_dump(model: Any, path: str) -> None:
    """Write `model` as a plain pickle."""
    with open(path, "wb") as file:
        pickle.dump(model, file)


def pickle_load(path: str) -> Any:
    """Read a plain pickle."""
    with open(path, "rb") as file:
        return pickle.load(file)


SYSTEMS: dict[str, Any] = {
    "pickle": (pickle_dump, pickle_load),
    "pkl_utils": (pkl_utils.dump, pkl_utils.load),
}


def step(system: str, action: str, count: int, path: str) -> None:
    """Print the seconds that the action takes, and the peak memory of this process."""
    dump, load = SYSTEMS[system]
    rng = np.random.default_rng(0)
    model = [
        theano.shared(rng.random(BYTES // 4 // count, "float32"), f"W{k}", borrow=True)
        for k in range(count if action == "dump" else 0)
    ]
    start = time.perf_counter()
    model = dump(model, path) if action == "dump" else load(path)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def measure(system: str, count: int, folder: str) -> np.ndarray:
    """Return the seconds and the memory: a row for dumping, and one for loading."""
    path = os.path.join(folder, system)
    commands = [[sys.executable, __file__, system, a, str(count), path] for a in ("dump", "load")]
    figures = [subprocess.check_output(command).split() for command in commands]
    os.unlink(path)
    return np.array(figures, float)


def main(parent: str | None = None) -> bool:
    """Print the comparison, and tell whether any ratio is too large."""
    failed = False
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        for count in (1, 200):
            runs = [[measure(system, count, folder) for system in SYSTEMS] for _ in range(3)]
            theirs, ours = np.min(runs, axis=0)
            for action, (seconds, _), ratios in zip(("dump", "load"), ours, ours / theirs):
                print(
                    f"{action} {count:3} arrays: {seconds:.2f} s, {ratios[0]:.2f} times pickle's "
                    f"time and {ratios[1]:.2f} times its memory"
                )
                failed |= bool(ratios[0] > MOST_TIME or ratios[1] > MOST_MEMORY)
    return failed


if __name__ == "__main__":
    if len(sys.argv) == 5:
        step(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4])
    else:
        sys.exit(main(*sys.argv[1:]))
