"""Finds a BLAS, SciPy's or the one that ``blas.ldflags`` names, and hands it to the runtime."""

from __future__ import annotations

import ctypes
import functools
import importlib.machinery
import importlib.util
import os
import sys
import warnings
from types import ModuleType

from theano import system
from theano.configdefaults import config
from theano.native import runtime

_ROUTINES = [[f"{p}gemm", f"{p}gemv", f"{p}ger{'u' * (p in 'cz')}"] for p in "sdcz"]
#: What builds put around a routine's name. Those with 64-bit integers often have a suffix.
_SPELLINGS = ["{}_", "{}_64_", "scipy_{}_", "scipy_{}_64_"]
_THREAD_CONTROLS = [
    *(
        (f"{prefix}openblas_get_num_threads{suffix}", f"{prefix}openblas_set_num_threads{suffix}")
        for prefix in ("scipy_", "")
        for suffix in ("", "64_")
    ),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
    ("flexiblas_get_num_threads", "flexiblas_set_num_threads"),
]


def _address(libraries: list[ctypes.CDLL], name: str) -> int:
    found = next((getattr(lib, name) for lib in libraries if hasattr(lib, name)), None)
    return ctypes.cast(found, ctypes.c_void_p).value or 0 if found else 0


def _scipy_table(table: str) -> ModuleType:
    """Load SciPy's table of routines without ``scipy.linalg``, which takes five times as long."""
    name = f"scipy.linalg.cython_{table}"
    if name in sys.modules:
        return sys.modules[name]
    scipy = importlib.import_module("scipy")
    spec = importlib.machinery.PathFinder.find_spec(
        name, [os.path.join(p, "linalg") for p in scipy.__path__]
    )
    if spec is None or spec.loader is None:
        return importlib.import_module(name)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if "scipy.linalg" not in sys.modules:
        # A later, ordinary import must still bind the module to its package.
        sys.modules.pop(name, None)
    return module


def _exported(module: ModuleType, name: str) -> tuple[int, bytes]:
    """Return the address and the signature of a function of a Cython module."""
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
        ("PyCapsule_GetName", ctypes.pythonapi)
    )
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    signature = name_of(capsule := module.__pyx_capi__[name])
    return pointer_of(capsule, signature), signature


def _from_scipy() -> tuple[list[list[int]], list[ctypes.CDLL]]:
    module = _scipy_table("blas")
    routines = [[_exported(module, name)[0] for name in names] for names in _ROUTINES]
    return routines, [ctypes.CDLL(path) for path in (module.__file__, *_loaded_for_scipy())]


def _loaded_for_scipy() -> list[str]:
    """Return the files that SciPy's BLAS may be in, if a module does not show their symbols."""
    if not system.IS_WINDOWS:
        return []
    import threadpoolctl

    found = threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
    return [each.filepath for each in found if "numpy.libs" not in each.filepath]


def _library_path(name: str, folders: list[str]) -> str:
    """Return what to load for ``-lname``."""
    files = [form.format(name) for form in system.LIBRARY_NAMES]
    folders = [*folders, *(os.get_exec_path() if system.IS_WINDOWS else ())]
    paths = (os.path.abspath(os.path.join(folder, file)) for folder in folders for file in files)
    return next(filter(os.path.exists, paths), files[0])


def _from_flags(ldflags: str) -> tuple[list[list[int]], list[ctypes.CDLL]]:
    words = system.split_words(ldflags)
    folders = [word[2:] for word in words if word.startswith("-L")]
    libraries = []
    for path in (_library_path(word[2:], folders) for word in words[::-1] if word.startswith("-l")):
        try:
            libraries.append(ctypes.CDLL(path))
        except OSError:
            continue  # such as -lm, which is a linker script; the routines are checked below
        # Another library may need this one. But routines that everyone could see might reach
        # NumPy or SciPy, whose integers may have another size.
        if not hasattr(libraries[-1], "dgemm_"):
            ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
    form = next((s for s in _SPELLINGS if _address(libraries, s.format("dgemm"))), _SPELLINGS[0])
    return [[_address(libraries, form.format(n)) for n in names] for names in _ROUTINES], libraries


def names_a_blas(ldflags: str) -> bool:
    """Tell whether the libraries in `ldflags` have all the routines."""
    return all(map(all, _from_flags(ldflags)[0]))


@functools.lru_cache(maxsize=1)
def _install(ldflags: str) -> None:
    routines, libraries = _from_flags(ldflags) if ldflags else _from_scipy()
    if not all(map(all, routines)):
        warnings.warn(f"blas.ldflags={ldflags!r} names no shared BLAS; using SciPy's", stacklevel=2)
        routines, libraries = _from_scipy()
    controls = ([_address(libraries, name) for name in pair] for pair in _THREAD_CONTROLS)
    runtime.set_blas(routines, *next(filter(all, controls), (0, 0)))


def install_blas() -> None:
    """Make sure that the runtime has the BLAS that the configuration asks for."""
    _install(config.blas.ldflags)


@functools.cache
def install_lapack() -> bool:
    """Give the runtime SciPy's LAPACK, and tell whether that has the 32-bit integers it needs."""
    install_blas()  # for the control of threads
    blas, lapack = _scipy_table("blas"), _scipy_table("lapack")
    wanted = (lapack, "potrf"), (lapack, "getrf"), (blas, "trsv"), (blas, "trsm")
    found = [[_exported(module, prefix + name) for module, name in wanted] for prefix in "sd"]
    runtime.set_lapack(*([address for address, _ in row] for row in found))
    return all(b", int *" in signature for row in found for _, signature in row)
