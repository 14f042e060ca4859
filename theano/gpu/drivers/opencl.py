"""OpenCL, through PyOpenCL."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyopencl as cl

from theano.codegen.device import GROUP_SIZE
from theano.gpu.drivers.base import Buffer, Context, GpuError


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except cl.MemoryError as error:
        raise MemoryError(f"the device is out of memory: {error}") from None
    except cl.Error as error:
        raise GpuError(str(error)) from None


class OpenCLContext(Context):
    """Device number `device` of the OpenCL platform number `platform`."""

    kind = "OpenCL"

    def __init__(self, platform: int, device: int) -> None:
        super().__init__()
        with _translated():
            found = [each.get_devices() for each in cl.get_platforms()]
            if platform >= len(found) or device >= len(found[platform]):
                raise GpuError(f"there is no such device; the platforms have {[*map(len, found)]}")
            self.device = found[platform][device]
            self.name = self.device.name
            if not self.device.double_fp_config or self.device.max_work_group_size < GROUP_SIZE:
                raise GpuError(f"{self.name} lacks float64, or groups of {GROUP_SIZE} threads")
            self.context = cl.Context([self.device])
            self.queue = cl.CommandQueue(self.context)

    def upload(self, buffer: Buffer, start: int, values: np.ndarray) -> None:
        with _translated():
            cl.enqueue_copy(self.queue, buffer.handle, values, dst_offset=start)

    def download(self, buffer: Buffer, start: int, values: np.ndarray) -> None:
        with _translated():
            cl.enqueue_copy(self.queue, values, buffer.handle, src_offset=start)

    def synchronize(self) -> None:
        with _translated():
            self.queue.finish()

    def _allocate(self, size: int) -> object:
        if size > self.device.max_mem_alloc_size:
            raise MemoryError(f"the device cannot hold an array of {size} bytes")
        with _translated():
            return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)

    def _build(self, source: str) -> object:
        exact = self.device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        with _translated(), warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)
            return cl.Program(self.context, source).build(
                ["-w", *["-cl-fp32-correctly-rounded-divide-sqrt"] * bool(exact)]
            )

    def _find(self, module: Any, name: str) -> object:
        return cl.Kernel(module, name)

    def _launch(self, kernel: Any, arguments: list[object], groups: int, group: int) -> None:
        with _translated():
            for position, argument in enumerate(arguments):
                kernel.set_arg(position, argument)
            cl.enqueue_nd_range_kernel(self.queue, kernel, (groups * group,), (group,))
