"""OpenCL. PyOpenCL makes the objects, and the runtime calls the library that it has loaded."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pyopencl as cl

from theano.codegen.device import GROUP_SIZE
from theano.gpu.commands import ADDRESS, START, Copy, Launch, Link, Script
from theano.gpu.drivers.base import Context, GpuError, Memory


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except cl.MemoryError as error:
        raise MemoryError(f"the device is out of memory: {error}") from None
    except cl.Error as error:
        raise GpuError(str(error)) from None


def _complaint(name: str, status: int) -> Exception:
    kind = MemoryError if status == cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE else GpuError
    return kind(f"{name} failed: {cast('Any', cl.status_code).to_string(status, 'the status %d')}")


@functools.cache
def _address(name: str) -> int:
    # Elsewhere a symbol is also sought in what a library depends on.
    library = ctypes.CDLL("OpenCL" if sys.platform == "win32" else cl._cl.__file__)
    return ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0


def _call(script: Script, name: str, *arguments: int | Link) -> int:
    return script.call(name, _address(name), _complaint, *arguments)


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
            self.argument_bytes = min(self.argument_bytes, self.device.max_parameter_size)
            self.context = cl.Context([self.device])
            self.queue = cl.CommandQueue(self.context)

    def _allocate(self, size: int, on_host: bool) -> Memory:
        if on_host:
            return Memory((array := np.empty(size, "uint8")).ctypes.data, array)
        if size > self.device.max_mem_alloc_size:
            raise MemoryError(f"the device cannot hold an array of {size} bytes")
        with _translated():
            buffer = cl.Buffer(self.context, cl.mem_flags.READ_WRITE, size)
        return Memory(buffer.int_ptr, buffer)

    def _build(self, source: str) -> object:
        exact = self.device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
        with _translated():
            return cl.Program(self.context, source).build(
                ["-w", *["-cl-fp32-correctly-rounded-divide-sqrt"] * bool(exact)]
            )

    def _find(self, module: Any, name: str) -> object:
        with _translated():
            return cl.Kernel(module, name)

    def _write_launch(self, script: Script, kernel: Any, launch: Launch) -> list[int]:
        (word, widths), handle, calls = (
            script.kernel_arguments(launch.arguments),
            kernel.int_ptr,
            [],
        )
        for k, width in enumerate(widths):
            calls.append(
                _call(script, "clSetKernelArg", handle, k, 8 * width, script.pointer(word))
            )
            word += width
        sizes = script.data(launch.groups * launch.threads), script.data(launch.threads)
        queue = self.queue.int_ptr
        return [
            *calls,
            _call(script, "clEnqueueNDRangeKernel", queue, handle, 1, 0, *sizes, 0, 0, 0),
        ]

    def _write_copy(self, script: Script, copy: Copy) -> int:
        direction, target, source, size = copy
        if direction == "within":
            ends = [x.link(parts) for parts in (ADDRESS, START) for x in (source, target)]
            return _call(script, "clEnqueueCopyBuffer", self.queue.int_ptr, *ends, size, 0, 0, 0)
        # An upload blocks, since its source may change once the function has returned.
        blocks = direction == "upload"
        there, here = (target, source) if blocks else (source, target)
        name = "clEnqueueWriteBuffer" if blocks else "clEnqueueReadBuffer"
        arguments = there.link(ADDRESS), int(blocks), there.link(START), size, here.link()
        return _call(script, name, self.queue.int_ptr, *arguments, 0, 0, 0)

    def _write_wait(self, script: Script) -> int:
        return _call(script, "clFinish", self.queue.int_ptr)
