"""CUDA, through PyCUDA, in the device's primary context, which other libraries share."""

from __future__ import annotations

import atexit
import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import pycuda.driver as cuda

from theano.gpu.drivers import nvcc, vendor
from theano.gpu.drivers.base import Buffer, Context, GpuError


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except cuda.MemoryError as error:
        raise MemoryError(f"the device is out of memory: {error}") from None
    except cuda.Error as error:
        raise GpuError(str(error)) from None


class _Entered:
    """Keeps a context current in one thread. PyCUDA aborts if a thread ends without leaving it."""

    def __init__(self, context: Any) -> None:
        context.push()
        self.is_inside = True

    def leave(self) -> None:
        """Leave the context, once."""
        if self.is_inside:
            self.is_inside = False
            cuda.Context.pop()

    __del__ = leave


class CudaContext(Context):
    """CUDA device number `number`."""

    kind = "CUDA"

    def __init__(self, number: int) -> None:
        super().__init__()
        self._threads, self._libraries = threading.local(), dict[str, vendor.Library | None]()
        with _translated():
            cuda.init()
            if number >= cuda.Device.count():
                raise GpuError(f"there are only {cuda.Device.count()} CUDA devices")
            nvcc.find()
            device = cuda.Device(number)
            self.name, self._architecture = (
                device.name(),
                "sm_{}{}".format(*device.compute_capability()),
            )
            self.context = device.retain_primary_context()
            self.enter()
        atexit.register(self._threads.entered.leave)

    def enter(self) -> None:
        super().enter()
        if not hasattr(self._threads, "entered"):
            self._threads.entered = _Entered(self.context)

    def library(self, name: str) -> vendor.Library | None:
        if name not in self._libraries:
            self.enter()
            self._libraries[name] = vendor.load(name)
        return self._libraries[name]

    def pointer(self, buffer: Buffer) -> int:
        return int(buffer.handle)

    def upload(self, buffer: Buffer, start: int, values: np.ndarray) -> None:
        self.enter()
        with _translated():
            cuda.memcpy_htod(int(buffer.handle) + start, values)

    def download(self, buffer: Buffer, start: int, values: np.ndarray) -> None:
        self.enter()
        with _translated():
            cuda.memcpy_dtoh(values, int(buffer.handle) + start)

    def synchronize(self) -> None:
        self.enter()
        with _translated():
            cuda.Context.synchronize()

    def _allocate(self, size: int) -> object:
        with _translated():
            return cuda.mem_alloc(size)

    def _build(self, source: str) -> object:
        with _translated():
            return cuda.module_from_buffer(nvcc.compile_cubin(source, self._architecture))

    def _find(self, module: Any, name: str) -> object:
        with _translated():
            return module.get_function(name)

    def _launch(self, kernel: Any, arguments: list[object], groups: int, group: int) -> None:
        with _translated():
            kernel(*arguments, grid=(groups, 1), block=(group, 1, 1))
