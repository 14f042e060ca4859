"""Times the forward passes of two small models beside the plain C of ``by_hand.c``."""

from __future__ import annotations

import ctypes
import functools
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import models
import numpy as np
from systems import SYSTEMS
from workloads import Job

import theano


def best(step: Callable[[], object]) -> float:
    return min(timeit.repeat(step, number=100, repeat=50)) / 100


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, source = Path(folder, "by_hand.so"), Path(__file__).with_suffix(".c")
        flags = ["-O3", "-march=native", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, source, "-o", path, "-lm"], check=True)
        library = ctypes.CDLL(str(path))
    theano.config.second_tier = "eager"
    for model in (models.kalman, models.predator_prey):
        job, function = model(), getattr(library, model.__name__)
        arrays, function.restype = [*job.params, *job.data], ctypes.c_double
        plain = functools.partial(function, *(ctypes.c_void_p(x.ctypes.data) for x in arrays[:4]))
        ours = SYSTEMS["theano"]()(Job("eval", job.fn, arrays))
        np.testing.assert_allclose([ours() for _ in range(5)], plain())
        times = best(ours), best(plain)
        print(
            f"{model.__name__:14} {times[0] * 1e6:7.1f} us, by hand {times[1] * 1e6:7.1f} us: "
            f"{times[0] / times[1]:.1f}x"
        )


if __name__ == "__main__":
    main()
