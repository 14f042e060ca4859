"""The tests here run on the device that THEANO_TEST_DEVICE names.

Without that variable they try the first OpenCL device, and are skipped if there is none.
"""

import importlib.util
import os

import pytest

from theano.gpu import GpuError, open_device
from theano.gpu.source import preamble
from theano.tests.gpu.stand_in.values import sharing_memory
from theano.tests.gpu.support import using


def compile_for_cuda(sources, architecture="sm_90"):
    """Compile the CUDA form of `sources`. Generated kernels go together, to save time."""
    from theano.gpu.drivers import nvrtc

    bodies = [source.removeprefix(preamble()) for source in sources]
    generated = [body for body in bodies if "KERNEL run(" in body]
    joined = "".join(body.replace(" run(", f" run{k}(", 1) for k, body in enumerate(generated))
    for body in [joined, *(body for body in bodies if body not in generated)]:
        binary = nvrtc.compile_cubin(preamble() + body, nvrtc.options(architecture))
        assert binary.startswith(b"\x7fELF")


@pytest.fixture(scope="session")
def compiled():
    """A list for the sources of kernels, all of which NVRTC must accept in the end."""
    yield (sources := [])
    if importlib.util.find_spec("cuda"):
        compile_for_cuda(dict.fromkeys(sources))


@pytest.fixture(scope="session")
def device(compiled):
    """An open device, which is not yet in use."""
    name = os.environ.get("THEANO_TEST_DEVICE")
    try:
        context = open_device(name or "opencl0:0")
    except GpuError as error:
        if name:
            raise
        pytest.skip(f"no device: {error}")
    yield context
    compiled += context.sources()


@pytest.fixture
def gpu(device):
    """The device, in use as with the flag ``device``."""
    with using(device):
        yield device


@pytest.fixture(scope="session")
def shared_memory(device, compiled):
    """A device whose memory is the host's, with NumPy's stand-ins for its libraries."""
    cl, _ = map(pytest.importorskip, ["pyopencl", "cffi"])
    if device.kind != "OpenCL" or device.device.type & cl.device_type.CPU == 0:
        pytest.skip("needs a device that is the CPU")
    yield (context := sharing_memory(device))
    compiled += context.sources()


@pytest.fixture
def calls(shared_memory):
    """The names of the routines that are called while that device is in use."""
    shared_memory.stand_in.calls.clear()
    with using(shared_memory):
        yield shared_memory.stand_in.calls
