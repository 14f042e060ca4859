"""The tests here run on the device that THEANO_TEST_DEVICE names.

Without that variable they try the first OpenCL device, and are skipped if there is none.
"""

import os
import shutil

import pytest

from theano.gpu import GpuError, open_device
from theano.gpu.drivers import nvcc
from theano.gpu.source import preamble
from theano.tests.gpu.support import using


def compile_for_cuda(sources):
    """Compile the CUDA form of `sources`. Generated kernels go together, to save time."""
    bodies = [source.removeprefix(preamble()) for source in sources]
    generated = [body for body in bodies if body.startswith("KERNEL run(")]
    joined = "".join(body.replace(" run(", f" run{k}(", 1) for k, body in enumerate(generated))
    for body in [joined, *(body for body in bodies if body not in generated)]:
        assert nvcc.compile_cubin(preamble() + body, "sm_90").startswith(b"\x7fELF")


@pytest.fixture(scope="session")
def compiled():
    """A list for the sources of kernels, all of which nvcc must accept in the end."""
    yield (sources := [])
    if shutil.which("nvcc"):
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
