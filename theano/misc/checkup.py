"""``theano-run --check``: what Theano runs on, and the cure for whatever makes it slow."""

from __future__ import annotations

import ctypes.util
import os
import subprocess
import tempfile
import textwrap
from typing import NamedTuple

import scipy

from theano import native, system
from theano.configdefaults import CXX, config, thread_count, usable_cores
from theano.configsources import config_paths
from theano.gof import cmodule, compiler, zig
from theano.gpu import contexts
from theano.native import find_blas, probe
from theano.version import version

_GET_A_COMPILER = "install a C++ compiler (on Debian and Ubuntu, g++ and python3-dev)"
_FAST_MODES = "Mode", "FAST_RUN"


class Finding(NamedTuple):
    """What is in use and, if something else would be faster, how to get that."""

    fact: str
    cure: str = ""


def _runtime() -> Finding:
    if native.runtime:
        return Finding("built")
    return Finding(f"not built ({native.problem})", f"{_GET_A_COMPILER}, and then Theano again")


def _compiler() -> Finding:
    if not compiler.command():
        cure = f"{zig.INSTALL}, or {_GET_A_COMPILER}"
        cure += "" if CXX.is_missing else "; and unset the flag cxx or let it name that"
        return Finding("none, so loops run in NumPy", cure)
    command = system.join_words(compiler.command())
    try:
        source = "int answer(void) { return 1; }"
        words = [*compiler.base_arguments(), *compiler.user_arguments()]
        key = cmodule.digest(source, compiler.identity(), words)
        cmodule.build([cmodule.Job(source, "c", words, [key])], may_fail=True)
    except compiler.CompileError as error:
        said = " ".join(str(error).partition("\nThe source")[0].splitlines()[:2])
        cure = "correct the flags cxx and gcc.cxxflags, or repair the compiler"
        return Finding(f"{command}, which does not work. {said}", cure)
    is_zig = zig.is_zig(compiler.command())
    words = [compiler.command()[0], "clang"] if is_zig else [*compiler.command()]
    answer = subprocess.run([*words, "--version"], capture_output=True, text=True)
    name = next(iter(answer.stdout.splitlines()), "?")
    return Finding(f"{command} (Zig's {name})" if is_zig else f"{command} ({name})")


def _vector_math() -> Finding:
    if not compiler.command():
        return Finding("NumPy's")
    ours = "built-in exp, log, log1p, tanh, gammaln and psi"
    if version := probe.facts().vector_math:
        return Finding(f"{ours}; libmvec of glibc 2.{version} for the rest")
    return Finding(f"{ours}; no libmvec, so scalar calls for the rest")


def blas_in_use() -> str:
    """Say which BLAS computes the products."""
    if config.blas.ldflags and find_blas.names_a_blas(config.blas.ldflags):
        return f"that of blas.ldflags={config.blas.ldflags!r}"
    built_with = scipy.show_config("dicts").get("Build Dependencies", {}).get("blas", {})
    return f"SciPy {scipy.__version__}'s: {built_with.get('name')} {built_with.get('version')}"


def _blas() -> Finding:
    if config.blas.ldflags and not find_blas.names_a_blas(config.blas.ldflags):
        return Finding(blas_in_use(), "correct or unset blas.ldflags, which names no shared BLAS")
    return Finding(blas_in_use())


def _threads() -> Finding:
    cores, count = usable_cores(), thread_count() if config.openmp else 1
    fact = f"{count}, on {cores} usable {'core' if cores == 1 else 'cores'}"
    if count == cores:
        return Finding(fact)
    setting = "OMP_NUM_THREADS" if config.openmp else "the flag openmp"
    return Finding(fact, f"unset {setting}" + ", unless other jobs need the rest" * (count < cores))


def _gpu() -> Finding:
    if contexts.is_active():
        return Finding(f"{contexts.get_context().name} (device={config.device})")
    fact = f"none in use (device={config.device})"
    if config.device not in ("cpu", ""):
        extra = "opencl" if config.device.startswith("opencl") else "cuda"
        return Finding(fact, f"it did not start: install its driver, and the extra '{extra}'")
    if ctypes.util.find_library("cuda"):
        cure = "install the extra 'cuda', and set the flags device=cuda,floatX=float32"
        return Finding(f"{fact}, but NVIDIA's driver is installed", cure)
    return Finding(fact)


def _mode() -> Finding:
    slow = {
        "mode": config.mode not in _FAST_MODES,
        "optimizer": config.optimizer in ("None", "merge", "fast_compile", "o1"),
        "linker": config.linker == "py",
        "profile": config.profile,
    }
    fact = ", ".join(f"{flag}={getattr(config, flag)}" for flag in [*slow, "floatX"])
    flags = " and ".join(flag for flag in slow if slow[flag])
    return Finding(fact, flags and f"unset {flags} when you are not debugging")


def _cache() -> Finding:
    try:
        tempfile.TemporaryFile(dir=cmodule.make_compiledir()).close()
    except OSError as error:
        fact = f"{config.compiledir} cannot be written ({error.strerror}), so no code is kept"
        return Finding(
            fact, "name a folder of your own with the flag base_compiledir or compiledir"
        )
    size = sum(entry.stat().st_size for entry in os.scandir(config.compiledir) if entry.is_file())
    return Finding(f"{config.compiledir} ({size / 2**20:.1f} MiB of compiled code)")


def findings() -> dict[str, Finding]:
    """Look at each thing that speed depends on."""
    return {
        "Theano": Finding(f"{version}, in {os.path.dirname(os.path.dirname(native.__file__))}"),
        "C runtime": _runtime(),
        "compiler": _compiler(),
        "vector math": _vector_math(),
        "BLAS": _blas(),
        "threads": _threads(),
        "GPU": _gpu(),
        "settings": _mode(),
        "config files": Finding(", ".join(filter(os.path.isfile, config_paths())) or "none"),
        "THEANO_FLAGS": Finding(os.environ.get("THEANO_FLAGS") or "not set"),
        "cache": _cache(),
    }


def report() -> bool:
    """Print the findings, and tell whether none needs a cure."""
    found = findings()
    for name, (fact, cure) in found.items():
        print(f"{name + ':':<14}{fact}")
        if cure:
            print(
                textwrap.fill(
                    cure, 100, initial_indent="  cure:".ljust(14), subsequent_indent=" " * 14
                )
            )
    slow = [name for name, finding in found.items() if finding.cure]
    print(f"\nCould be faster: {', '.join(slow)}." if slow else "\nNothing here slows Theano down.")
    return not slow
