"""CUDA, through NVIDIA's bindings, in the device's primary context, which other libraries share.

The context is current only while we call the driver, so a thread's own stack is left as it was.
Work goes to the legacy default stream, as PyCUDA's, PyTorch's and CuPy's does.
"""

from __future__ import annotations

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from cuda.bindings import driver
from cuda.pathfinder import DynamicLibNotFoundError

from theano.gpu import steps
from theano.gpu.commands import ADDRESS, STREAM, Block, Copy, Launch, Link, Script, Span
from theano.gpu.drivers import nvrtc, vendor
from theano.gpu.drivers.base import Buffer, Context, GpuError, Memory
from theano.gpu.drivers.libraries import LIBRARIES

# The version whose signatures the tapes assume, and CU_GET_PROC_ADDRESS_LEGACY_STREAM.
_INTERFACE, _WITH_LEGACY_STREAM = 12000, 1
# CU_LAUNCH_PARAM_BUFFER_POINTER, _BUFFER_SIZE and _END.
_BUFFER_POINTER, _BUFFER_SIZE, _END = 1, 2, 0
_COPIES = dict(upload="cuMemcpyHtoDAsync", download="cuMemcpyDtoHAsync", within="cuMemcpyDtoDAsync")
_ON_STREAM = Link(STREAM, 0, ADDRESS)


def _complaint(name: str, status: int) -> Exception:
    code = driver.CUresult(status)
    kind = MemoryError if code == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY else GpuError
    text = driver.cuGetErrorString(code)[1] or b"unknown"
    return kind(f"{name} failed with {code.name}: {text.decode()}")


def call(name: str, *arguments: object) -> Any:
    """Return the first result of a function of the driver, or raise."""
    status, *results = getattr(driver, name)(*arguments)
    if status:
        raise _complaint(name, status)
    return results[0] if results else None


@functools.cache
def _address(name: str) -> int:
    address = int(call("cuGetProcAddress", name.encode(), _INTERFACE, _WITH_LEGACY_STREAM))
    if not address:
        raise GpuError(f"the driver lacks {name}")
    return address


def _write(script: Script, name: str, *arguments: int | Link) -> int:
    return script.call(name, _address(name), _complaint, *arguments)


class _Owned:
    """An object of the driver, which the function `destroy` takes back."""

    def __init__(self, context: CudaContext, handle: object, destroy: str) -> None:
        context.when_gone(self, functools.partial(context.destroy, destroy, handle))


class CudaContext(Context):
    """CUDA device number `number`."""

    kind = "CUDA"

    def __init__(self, number: int) -> None:
        super().__init__()
        self.number, self._libraries = number, dict[str, vendor.Library | None]()
        self._in_pycuda: dict[int, object] = {}
        try:
            call("cuInit", 0)
        except DynamicLibNotFoundError as error:
            raise GpuError(str(error)) from None
        if number >= (count := call("cuDeviceGetCount")):
            raise GpuError(f"there are only {count} CUDA devices")
        if (found := call("cuDriverGetVersion") // 1000) < (needed := nvrtc.version()[0]):
            raise GpuError(f"NVIDIA's driver is for CUDA {found}, but the wheels are for {needed}")
        device, attributes = call("cuDeviceGet", number), driver.CUdevice_attribute
        self.name = call("cuDeviceGetName", 256, device).split(b"\0")[0].decode()
        major, minor = (
            call("cuDeviceGetAttribute", attribute, device)
            for attribute in (
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attributes.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            )
        )
        self._options = nvrtc.options(f"sm_{major}{minor}")
        self.handle = call("cuDevicePrimaryCtxRetain", device)
        with self.current():
            flags = driver.CUstream_flags.CU_STREAM_NON_BLOCKING
            self._capturing_stream = call("cuStreamCreate", int(flags))

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        with super().current():
            call("cuCtxPushCurrent", self.handle)
            try:
                yield
            finally:
                call("cuCtxPopCurrent")

    @contextlib.contextmanager
    def for_users(self) -> Iterator[None]:
        # PyCUDA keeps a stack of its own, and aborts if a thread ends with anything on it.
        pycuda = sys.modules.get("pycuda.driver")
        if pycuda is None:
            with self.current():
                yield
            return
        self.in_pycuda(pycuda).push()
        try:
            yield
        finally:
            pycuda.Context.pop()

    def in_pycuda(self, pycuda: Any) -> Any:
        """Return this thread's object for our context, in the module ``pycuda.driver``."""
        # It is kept for good: one that dies pushes the context, and then asks to destroy it.
        if (thread := threading.get_ident()) not in self._in_pycuda:
            pycuda.init()
            self._in_pycuda[thread] = pycuda.Device(self.number).retain_primary_context()
        return self._in_pycuda[thread]

    def destroy(self, name: str, handle: object) -> None:
        """Give `handle` back by the function `name`. After a fault that fails, harmlessly."""
        with contextlib.suppress(GpuError), self.current():
            call(name, handle)

    def calls(self, script: Script, positions: Sequence[int]) -> steps.TapeStep:
        entering = _write(script, "cuCtxPushCurrent", int(self.handle))
        leaving = _write(script, "cuCtxPopCurrent", script.data(0))
        return steps.calls([entering, *positions], leaving, self.lock)

    def library(self, name: str) -> vendor.Library | None:
        with self.lock:
            if name not in self._libraries:
                self._libraries[name] = vendor.load(LIBRARIES[name], self)
            return self._libraries[name]

    def identity(self) -> bytes:
        return bytes(call("cuDeviceGetUuid", call("cuDeviceGet", self.number)).bytes)

    def capture(self, queue_work: Callable[[int], None]) -> Memory:
        stream, modes = self._capturing_stream, driver.CUstreamCaptureMode
        with self.current(), contextlib.ExitStack() as restoring:
            for library in filter(None, self._libraries.values()):
                restoring.callback(library.use_stream, 0)
                library.use_stream(int(stream))
            try:
                # Relaxed, so that what other threads do meanwhile is none of its business.
                call("cuStreamBeginCapture", stream, modes.CU_STREAM_CAPTURE_MODE_RELAXED)
                queue_work(int(stream))
            finally:
                status, graph = driver.cuStreamEndCapture(stream)  # `call` could meet Ctrl-C first
                if not status:
                    restoring.callback(call, "cuGraphDestroy", graph)
            if status:
                raise _complaint("cuStreamEndCapture", status)
            ready = call("cuGraphInstantiate", graph, 0)
        return Memory(int(ready), _Owned(self, ready, "cuGraphExecDestroy"))

    def write_graph_launch(self, script: Script, graph: Block) -> int:
        return _write(script, "cuGraphLaunch", Link(graph, 0, ADDRESS), 0)

    def order_streams(self, earlier: int, later: int) -> None:
        """Let what is queued on the stream `later` from now on wait for the work on `earlier`."""
        with self.current():
            event = call("cuEventCreate", int(driver.CUevent_flags.CU_EVENT_DISABLE_TIMING))
            try:
                call("cuEventRecord", event, driver.CUstream(earlier))
                call("cuStreamWaitEvent", driver.CUstream(later), event, 0)
            finally:
                call("cuEventDestroy", event)

    def device_of(self, address: int) -> int:
        """Return the number of the device whose memory is at `address`."""
        wanted = driver.CUpointer_attribute.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
        with self.current():
            return int(call("cuPointerGetAttribute", wanted, address))

    def wait_for_all_streams(self) -> None:
        with self.current():
            call("cuCtxSynchronize")

    def alignment(self, span: Span) -> int:
        return (span.block.address + span.start) % 256

    def pointer(self, buffer: Buffer) -> int:
        return buffer.block.address

    def extent(self, block: Block) -> tuple[int, int]:
        return block.address, block.address + block.size

    def _allocate(self, size: int, on_host: bool) -> Memory:
        with self.current():
            address = int(call("cuMemAllocHost" if on_host else "cuMemAlloc", size))
        return Memory(address, _Owned(self, address, "cuMemFreeHost" if on_host else "cuMemFree"))

    def _build(self, source: str) -> object:
        return [nvrtc.compile_cubin(source, self._options), None]

    def _find(self, module: Any, name: str) -> object:
        # Not in `_build`, whose threads could not take the lock from the one that waits for them.
        with self.current():
            if module[1] is None:
                module[1] = call("cuModuleLoadData", module[0])
            return int(call("cuModuleGetFunction", module[1], name.encode()))

    def _write_launch(self, script: Script, kernel: Any, launch: Launch) -> list[int]:
        first, widths = script.kernel_arguments(launch.arguments)
        size = script.data(8 * sum(widths))
        extra = script.data(_BUFFER_POINTER, script.pointer(first), _BUFFER_SIZE, size, _END)
        grid = launch.groups, 1, 1, launch.threads, 1, 1
        return [_write(script, "cuLaunchKernel", kernel, *grid, 0, _ON_STREAM, 0, extra)]

    def _write_copy(self, script: Script, copy: Copy) -> int:
        ends = copy.target.link(), copy.source.link()
        return _write(script, _COPIES[copy.direction], *ends, copy.size, _ON_STREAM)

    def _write_wait(self, script: Script) -> int:
        return _write(script, "cuStreamSynchronize", 0)
