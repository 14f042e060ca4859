"""What old code is told when it asks whether there is a GPU, or cuDNN."""

from __future__ import annotations

import functools
import sys

from theano.gpu import contexts
from theano.gpu.drivers.base import GpuError

_stands_in = False


def stand_in() -> None:
    """From now on, tell old code that a GPU and cuDNN are there, and let the CPU do their work."""
    global _stands_in
    _stands_in = True


def cpu_stands_in() -> bool:
    """Tell whether the CPU does the work of a GPU that is missing, and say so the first time."""
    if _stands_in and not contexts.is_active():
        _announce()
        return True
    return False


@functools.cache
def _announce() -> None:
    print("theano: no GPU is in use, so code written for one runs on the CPU", file=sys.stderr)


def has_dnn(context_name: str | None = None) -> bool:
    """Tell whether a CUDA device is in use and cuDNN can be loaded."""
    return (
        context_name in contexts.list_contexts()
        and contexts.get_context(context_name).library("dnn") is not None
    )


def dnn_available(context_name: str | None = None) -> bool:
    """Tell whether cuDNN is there, or something stands in for it."""
    return cpu_stands_in() or _stands_in or has_dnn(context_name)


dnn_available.msg = "no CUDA device with cuDNN is in use"  # type: ignore[attr-defined]


def version(raises: bool = True) -> int:
    """Return the version of cuDNN; without it raise or, unless `raises`, return -1."""
    if has_dnn():
        return int(contexts.get_context().library("dnn").version)
    if raises and not _stands_in:
        raise GpuError("cuDNN is not available")
    return 7605 if _stands_in else -1  # the last that the original supported


def __getattr__(name: str) -> bool:
    if name != "is_there":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return contexts.is_active() or cpu_stands_in()
