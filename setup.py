"""Builds the native runtime. The rest of the packaging is in pyproject.toml.

The runtime is GNU C. The machine's compiler builds it, or else Zig's Clang, which pip then fetches.
``THEANO_TARGET`` makes Zig build it for a target such as ``aarch64-linux-gnu.2.17``. If that is not
this machine, ``THEANO_TARGET_PYTHON`` is a folder with its Python and NumPy; see .ci/wheels.py.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from glob import glob
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

# .ci/wheels.py and cibuildwheel build for other people, who must get a runtime.
TARGET = os.environ.get("THEANO_TARGET", "")
IS_FOR_OTHERS = bool(TARGET or os.environ.get("CIBUILDWHEEL"))
ZIG = "ziglang>=0.17,<0.18"

RUNTIME = Extension(
    "theano.native._runtime",
    sources=sorted(glob("theano/native/**/*.c", recursive=True)),
    depends=glob("theano/native/**/*.h", recursive=True),
    include_dirs=["theano/native", numpy.get_include()],
    extra_compile_args=[
        "-O3",
        "-g0",
        "-std=gnu11",
        "-pthread",
        "-fwrapv",
        "-fno-strict-aliasing",
        "-fvisibility=hidden",
        *os.environ.get("THEANO_CFLAGS", "").split(),  # unlike CFLAGS, these override ours
    ],
    extra_link_args=["-pthread"],
    # If it cannot be built the package still installs, and computes through NumPy after a warning.
    optional=not IS_FOR_OTHERS,
)


def needs_zig() -> bool:
    if TARGET or sys.platform == "win32":  # setuptools would take MSVC
        return True
    if "CC" in os.environ or sys.platform not in ("linux", "darwin"):
        return False
    # On macOS the program exists even if the compiler does not.
    command = f"{sysconfig.get_config_var('CC')} --version"
    return subprocess.run(command, shell=True, capture_output=True).returncode != 0


def python_flags(system: str) -> list[str]:
    """Return the flags with which Zig finds the target's Python and NumPy, and links to them."""
    if folder := os.environ.get("THEANO_TARGET_PYTHON"):
        prefix = Path(folder)
        python = next((prefix / "include").rglob("Python.h")).parent
        arrays = prefix / "numpy/_core/include"
    else:
        prefix = Path(sys.base_prefix)
        python = Path(sysconfig.get_path("include"))
        arrays = Path(numpy.get_include())
    # Debian's pyconfig.h includes another, from the folder above.
    flags = [f"-I{python}", f"-I{arrays}", "-idirafter", str(python.parent)]
    if system in ("windows", "win32"):
        library = prefix / "libs" / f"python{sysconfig.get_config_var('py_version_nodot')}.lib"
        return [*flags, "-DMS_WIN64=", str(library)]  # pyconfig.h defines that for MSVC alone
    if system in ("macos", "darwin"):
        return [*flags, "-undefined", "dynamic_lookup"]
    return flags


class BuildWithZig(build_ext):
    def build_extension(self, extension: Extension) -> None:
        system = TARGET.split("-")[1].split(".")[0] if TARGET else sys.platform
        result = Path(self.get_ext_fullpath(extension.name))
        built = Path(self.build_temp, result.name)  # on Windows, other files appear beside it
        for path in result, built:
            path.parent.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", "ziglang", "cc", "-target", TARGET or "native"]
        # Left to itself, Zig would need this very processor, and give up a register.
        command += ["-mcpu=baseline", "-fomit-frame-pointer"]
        # A call of __muldc3 would link Zig's own library, with a slower memcpy, exp and log.
        command += ["-fcx-limited-range"]
        command += ["-shared", "-fPIC", "-s", "-DNDEBUG", "-Itheano/native"]
        command += [*extension.extra_compile_args, *extension.sources, *python_flags(system)]
        if subprocess.run([*command, "-o", built]).returncode:
            raise CompileError("Zig could not build the runtime")
        shutil.copy(built, result)


if needs_zig():
    setup(ext_modules=[RUNTIME], cmdclass={"build_ext": BuildWithZig}, setup_requires=[ZIG])
else:
    setup(ext_modules=[RUNTIME])
