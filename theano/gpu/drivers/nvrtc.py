"""Compiles kernels with NVRTC, and keeps the results in the compile cache."""

from __future__ import annotations

import re
import shlex
from typing import Any

from cuda.bindings import nvrtc
from cuda.pathfinder import DynamicLibNotFoundError

from theano.configdefaults import config
from theano.configsources import complain
from theano.gof import cmodule
from theano.gpu.drivers.base import GpuError

_SHOWN_LINES = 20
# Options of nvcc that NVRTC has too, but only with their values in the same word.
_JOINED = {
    **dict.fromkeys(["-D", "-U", "-I"], ""),
    **dict.fromkeys("-arch --gpu-architecture -maxrregcount --maxrregcount -Xptxas".split(), "="),
    **dict.fromkeys("-ftz --ftz -fmad --fmad -prec-div --prec-div -prec-sqrt".split(), "="),
    **dict.fromkeys("--prec-sqrt -std --std --ptxas-options".split(), "="),
}
# These are about the host's compiler, or about how nvcc itself goes to work.
_FOR_THE_HOST = ["-Xcompiler", "--compiler-options", "-ccbin", "--compiler-bindir", "-Xlinker"]
_FOR_THE_HOST += ["-gencode", "--generate-code", "-code", "--gpu-code", "--cl-version", "-L", "-l"]
_WITHOUT_MEANING = re.compile(r"-O\d|-m(32|64)|-g|-[Ll].+|(--?(allow-unsupported|Wno-depr).*)")


def _call(name: str, *arguments: object) -> Any:
    try:
        status, *results = getattr(nvrtc, name)(*arguments)
    except DynamicLibNotFoundError as error:
        raise GpuError(f"NVRTC cannot be loaded: {error}") from None
    if status:
        raise GpuError(f"{name} failed: {nvrtc.nvrtcGetErrorString(status)[1].decode()}")
    return results[0] if len(results) == 1 else results


def version() -> tuple[int, int]:
    """Return the version of NVRTC."""
    major, minor = _call("nvrtcVersion")
    return major, minor


def options(architecture: str) -> list[str]:
    """Return NVRTC's options for an `architecture` such as "sm_90", and for the flags of nvcc."""
    words, given = iter(shlex.split(config.nvcc.flags)), []
    for word in words:
        if word.split("=")[0] in _FOR_THE_HOST or (
            _WITHOUT_MEANING.fullmatch(word) and word != "-lineinfo"
        ):
            word += f" {next(words, '')}" if word in _FOR_THE_HOST else ""
            complain(f"nvcc.flags={word}", "this has no effect, as NVRTC compiles the kernels")
        else:
            given.append(word + _JOINED[word] + next(words, "") if word in _JOINED else word)
    # A fused a * b - a * b would not be zero.
    usual = {
        "arch": f"--gpu-architecture={architecture}",
        "fmad|fast_math": "--use_fast_math" if config.nvcc.fastmath else "--fmad=false",
    }
    kept = [word for name, word in usual.items() if not any(re.search(name, x) for x in given)]
    # Ours is the one cache.
    return ["-w", "--no-cache", *kept, *given]


def compile_cubin(source: str, flags: list[str]) -> bytes:
    """Return the binary of `source`, compiled with `flags` from `options`."""
    key = cmodule.digest(source, version(), flags)
    return cmodule.cached_binary(key, lambda: _compile(source, flags))


def _compile(source: str, flags: list[str]) -> bytes:
    program = _call("nvrtcCreateProgram", source.encode(), b"kernels.cu", 0, [], [])
    try:
        _call("nvrtcCompileProgram", program, len(flags), [flag.encode() for flag in flags])
        _call("nvrtcGetCUBIN", program, binary := bytearray(_call("nvrtcGetCUBINSize", program)))
        if not binary:
            raise GpuError("NVRTC made no binary: nvcc.flags must name a real architecture, sm_XX")
        return bytes(binary)
    except GpuError as error:
        log = bytearray(_call("nvrtcGetProgramLogSize", program))
        _call("nvrtcGetProgramLog", program, log)
        lines = log.rstrip(b"\0").decode(errors="replace").splitlines()[:_SHOWN_LINES]
        raise GpuError("\n".join([str(error), *lines])) from None
    finally:
        _call("nvrtcDestroyProgram", program)
