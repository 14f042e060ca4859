"""The devices that are in use. Graphs are moved to the one without a name."""

from __future__ import annotations

import importlib
import re

from theano.gpu.drivers.base import Context, GpuError

_contexts: dict[str | None, Context] = {}


def open_device(device: str) -> Context:
    """Start "gpu", "gpuN", "cuda", "cudaN" or "openclP:D", or raise GpuError to say why not."""
    match = re.fullmatch(r"(?:gpu|cuda)(\d*)|opencl(\d+):(\d+)", device)
    if match is None:
        raise ValueError(f"expected gpu, gpuN, cuda, cudaN or openclP:D, got {device!r}")
    driver = "cuda" if match[2] is None else "opencl"
    try:
        module = importlib.import_module(f"theano.gpu.drivers.{driver}")
    except ImportError as error:
        raise GpuError(
            f'{error}; this needs a driver, and `pip install ".[{driver}]"` in Theano\'s source'
        ) from None
    context: Context = (
        module.CudaContext(int(match[1] or 0))
        if driver == "cuda"
        else module.OpenCLContext(int(match[2]), int(match[3]))
    )
    return context


def reg_context(name: str | None, ctx: Context) -> None:
    """Let `name` stand for the device `ctx`."""
    if not isinstance(ctx, Context):
        raise TypeError(f"expected a Context, such as open_device returns, got {ctx!r}")
    if _contexts.setdefault(name, ctx) is not ctx:
        raise ValueError(f"the context {name!r} is already registered")


def get_context(name: str | None = None) -> Context:
    """Return the device that is registered under `name`."""
    if name not in _contexts:
        raise GpuError(
            "no GPU is in use; set the flag device"
            if name is None
            else f"there is no context {name!r}"
        )
    return _contexts[name]


def list_contexts() -> list[str | None]:
    """Return the names of the devices in use."""
    return list(_contexts)


def is_active() -> bool:
    """Tell whether there is a default device."""
    return None in _contexts
