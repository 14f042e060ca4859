"""What the wrappers of NVIDIA's libraries share: cffi, errors, and how they are found."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from theano.configdefaults import config
from theano.gof.trace import warn_user
from theano.gpu.array import GpuArray
from theano.gpu.commands import CallArgument, LibraryCall
from theano.gpu.drivers.base import Context, GpuError

LARGEST_INT = 2**31 - 1


@functools.cache
def ffi() -> Any:
    """Return cffi's interface, with our declarations."""
    import cffi

    interface = cffi.FFI()
    interface.cdef(Path(__file__).with_name("vendor.h").read_text())
    return interface


def number(handle: object) -> int:
    """Return a pointer or a function of cffi as an integer."""
    return int(ffi().cast("intptr_t", handle))


class Library:
    """The base of the wrappers of a loaded library, `lib`, for the device `context`."""

    #: Its name for ``cuda-pathfinder``, and what happens without it.
    file_name: str
    otherwise: str
    #: Whether its calls may be part of a CUDA graph, once `use_stream` has been called.
    can_be_captured = False

    def __init__(self, lib: Any, context: Context) -> None:
        self.lib, self.context = lib, context

    def status_text(self, status: int) -> str:
        """Return NVIDIA's words for `status`."""
        raise NotImplementedError

    def use_stream(self, stream: int) -> None:
        """Queue further work on `stream`."""

    def complaint(self, name: str, status: int) -> Exception:
        """Return the exception for a call that failed."""
        text = self.status_text(status)
        return (MemoryError if "ALLOC" in text else GpuError)(f"{name} failed with {text}")

    def call(self, name: str, *arguments: object) -> None:
        """Call a function that queues no work. One thread at a time does, as they share handles."""
        with self.context.current():
            if status := getattr(self.lib, name)(*arguments):
                raise self.complaint(name, status)

    def new(self, maker: str, kind: str) -> object:
        """Return the object of the type `kind` that the function `maker` creates."""
        self.call(maker, cell := ffi().new(f"{kind} *"))
        return cell[0]

    def queue(
        self, name: str, *arguments: object, keeps: object = None, uses: Sequence[GpuArray] = ()
    ) -> None:
        """Queue a call. An argument is an array, an integer, a handle, or the bytes pointed to.

        It also `uses` arrays whose addresses it gets in another way.
        """
        function = getattr(self.lib, name)
        assert len(ffi().typeof(function).args) == len(arguments), name
        words: list[CallArgument] = [
            x.span if isinstance(x, GpuArray) else x if isinstance(x, (int, bytes)) else number(x)
            for x in arguments
        ]
        spans = [x.span for x in uses]
        self.context.submit(
            LibraryCall(
                name, number(function), words, self.complaint, keeps, self.can_be_captured, spans
            ),
            [x.buffer for x in (*arguments, *uses) if isinstance(x, GpuArray)],
        )


def _path(name: str) -> str:
    """Return the file of a library: the one under the flags, or else in NVIDIA's usual places."""
    roots = [Path(root, "lib64") for root in (config.dnn.base_path, config.cuda.root) if root]
    for folder in filter(None, [config.dnn.library_path, *roots]):
        for path in sorted(Path(folder).glob(f"lib{name}.so*")):
            return str(path)
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return str(load_nvidia_dynamic_lib(name).abs_path)


def load(wrapper: type[Library], context: Context) -> Library | None:
    """Return a library, or None after a warning that says why it cannot be used."""
    wanted = str(config.dnn.enabled) if wrapper.file_name == "cudnn" else "auto"
    if wanted == "False":
        return None
    try:
        return wrapper(ffi().dlopen(_path(wrapper.file_name)), context)
    except (ImportError, OSError, RuntimeError, AttributeError) as error:
        problem = f"{wrapper.file_name} cannot be used ({str(error).splitlines()[0]})"
    if wanted != "auto":
        raise GpuError(f"dnn.enabled is True, but {problem}; see dnn.library_path")
    warn_user(f'{problem}, so {wrapper.otherwise}. `pip install ".[cuda]"` brings it.')
    return None
