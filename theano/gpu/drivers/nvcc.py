"""Compiles kernels with nvcc, and keeps the results in the compile cache."""

from __future__ import annotations

import functools
import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from theano.configdefaults import config
from theano.gof import cmodule
from theano.gpu.drivers.base import GpuError

_SHOWN_LINES = 20


@functools.cache
def find() -> tuple[str, str]:
    """Return the path and the version of nvcc."""
    roots = [config.cuda.root, os.environ.get("CUDA_ROOT"), os.environ.get("CUDA_HOME")]
    folders = [os.path.join(root, "bin") for root in roots if root]
    path = shutil.which("nvcc", path=os.pathsep.join([*folders, os.environ.get("PATH", "")]))
    if path is None:
        raise GpuError("nvcc is neither on the PATH nor under the flag cuda.root")
    return path, subprocess.run([path, "--version"], capture_output=True, text=True).stdout


def compile_cubin(source: str, architecture: str) -> bytes:
    """Return the binary of `source` for an `architecture` such as "sm_90"."""
    path, version = find()
    # A fused a * b - a * b would not be zero.
    flags = [
        "--use_fast_math" if config.nvcc.fastmath else "--fmad=false",
        *shlex.split(config.nvcc.flags),
    ]
    key = cmodule.digest(source, architecture, version, flags)
    return cmodule.cached_binary(key, lambda: _run(path, source, architecture, flags))


def _run(path: str, source: str, architecture: str, flags: list[str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernels.cu").write_text(source)
        command = [path, "-cubin", "-w", f"-arch={architecture}", *flags, "kernels.cu"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise GpuError(
                "nvcc failed:\n"
                + "\n".join((done.stdout + done.stderr).splitlines()[:_SHOWN_LINES])
            )
        return Path(folder, "kernels.cubin").read_bytes()
