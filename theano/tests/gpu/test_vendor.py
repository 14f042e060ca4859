"""Our calls of cuBLAS, cuDNN and cuFFT, without a GPU.

NumPy stands in for the libraries, as their manuals describe them, behind the declared C signatures.
"""

import glob
import importlib.util
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gpu.drivers import nvcc, vendor
from theano.gpu.drivers.base import GpuError
from theano.tensor.nnet import abstract_conv
from theano.tests.gpu.support import MODE, check, using, with_gradients
from theano.tests.support import PYTHON, sample

pytest.importorskip("cffi")
HEADER = Path(vendor.__file__).with_name("vendor.h").read_text().split("/* CHECKED */")[1]
CONSTANTS = {name: int(value, 0) for name, value in re.findall(r"#define (\w+) (\w+)", HEADER)}
ROUTINES = re.findall(r"^(\w+) (\w+)\((.*?)\);", HEADER, re.M | re.S)


def test_the_declarations_are_nvidias(tmp_path):
    wheels = importlib.util.find_spec("nvidia")
    roots = wheels.submodule_search_locations if wheels else []
    folders = [path for root in roots for path in glob.glob(f"{glob.escape(root)}/*/include")]
    try:
        compiler = nvcc.find()[0]
    except GpuError as error:
        pytest.skip(str(error))
    if not any(Path(folder, "cudnn.h").exists() for folder in folders):
        pytest.skip("needs the headers in NVIDIA's wheels")
    lines = [f"#include <{name}.h>" for name in ("cublas_v2", "cudnn", "cufft")]
    lines += [f"static_assert({name} == {value});" for name, value in CONSTANTS.items()]
    lines += [f"{result} (*our_{name})({given}) = {name};" for result, name, given in ROUTINES]
    (tmp_path / "check.cu").write_text("\n".join(lines))
    command = [compiler, "-cubin", "-w", *(f"-I{folder}" for folder in folders), "check.cu"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def number(pointer):
    return int(vendor.ffi().cast("size_t", pointer))


def at(pointer, dtype, shape, steps=None):
    """Return the memory at `pointer` as an array, with `steps` in items."""
    dtype = np.dtype(dtype)
    strides = steps and tuple(step * dtype.itemsize for step in steps)
    interface = dict(shape=tuple(shape), strides=strides, typestr=dtype.str, version=3)
    holder = type("Memory", (), {"__array_interface__": dict(interface, data=(number(pointer), 0))})
    return np.asarray(holder())


class StandIn:
    """All three libraries. `calls` lists the routines that were used."""

    def __init__(self, context):
        self.context, self.calls, self.objects = context, [], [None]
        vars(self).update(CONSTANTS)
        for result, name, given in ROUTINES:
            routine = vendor.ffi().callback(f"{result}({given})", self.routine(name), error=1)
            setattr(self, name, routine)

    def routine(self, name):
        def run(*arguments):
            self.context.synchronize()
            self.calls.append(name)
            for part in ("Create", "Set", "Workspace", "gemm", "Convolution", "Plan", "Exec"):
                if part in name:
                    getattr(self, part.lower())(name, *arguments)
                    break
            return 0

        return run

    def create(self, name, cell):
        self.objects.append({})
        cell[0] = vendor.ffi().cast("void *", len(self.objects) - 1)

    def set(self, name, descriptor, *values):
        described = self.objects[number(descriptor)]
        if "Tensor" in name or "Filter" in name:
            kind = values[1] if "Tensor" in name else values[0]
            described.update(dtype="fd"[kind], shape=list(values[3][0 : values[2]]))
        elif "Nd" in name:
            pads, steps, gaps = (tuple(array[0 : values[0]]) for array in values[1:4])
            described.update(border_mode=pads, subsample=steps, filter_dilation=gaps)
            described.update(filter_flip=values[4] == self.CUDNN_CONVOLUTION)
        elif "Group" in name:
            described.update(num_groups=values[0])

    def workspace(self, name, *arguments):
        arguments[-1][0] = 64

    def gemm(self, name, _, flip_a, flip_b, m, n, k, alpha, *rest):
        def matrices(pointer, leading, step, rows, columns, flip=0):
            stored = (columns, rows) if flip else (rows, columns)
            assert leading >= max(stored[0], 1)
            array = at(
                pointer, "d" if "Dgemm" in name else "f", (count, *stored), (step, 1, leading)
            )
            return array.transpose(0, 2, 1) if flip else array

        count, beta = rest[-1], rest[6][0]
        a, b = matrices(*rest[0:3], m, k, flip_a), matrices(*rest[3:6], k, n, flip_b)
        c = matrices(*rest[7:10], m, n)
        c[...] = alpha[0] * (a @ b) + (beta * c if beta else 0)

    def convolution(self, name, _, alpha, d1, p1, d2, p2, how, algo, space, size, beta, d3, p3):
        a, b, out = (at(p, **self.objects[number(d)]) for d, p in [(d1, p1), (d2, p2), (d3, p3)])
        assert (at(alpha, out.dtype, [1]), at(beta, out.dtype, [1]), size) == (1, 0, 64)
        suffix = {"Forward": "", "BackwardData": "_gradInputs", "BackwardFilter": "_gradWeights"}
        kind = getattr(abstract_conv, "AbstractConv2d" + suffix[name.split("Convolution")[1]])
        more = [] if "Forward" in name else [out.shape[2:]]
        result = kind(**self.objects[number(how)])(a.copy(), b.copy(), *more)
        out[...] = theano.function([], result, mode=PYTHON)()

    def plan(self, name, cell, rank, lengths, *rest):
        self.objects.append([rest[-1], *lengths[0:rank]])
        cell[0] = len(self.objects) - 1

    def exec(self, name, plan, source, target):
        shape, real = self.objects[plan], "d" if "Z" in name else "f"
        halved, axes = [*shape[:-1], shape[-1] // 2 + 1], range(1, len(shape))
        if name.endswith(("R2C", "D2Z")):
            at(target, real.upper(), halved)[...] = np.fft.rfftn(at(source, real, shape), axes=axes)
        else:
            spectrum = at(source, real.upper(), halved)
            at(target, real, shape)[...] = np.fft.irfftn(spectrum, shape[1:], axes, "forward")


@pytest.fixture(scope="module")
def shared_memory(device, compiled):
    """A device whose memory is the host's, with the stand-ins for its libraries."""
    cl = pytest.importorskip("pyopencl")
    if device.kind != "OpenCL" or device.device.type & cl.device_type.CPU == 0:
        pytest.skip("needs a device that is the CPU")

    class Context(type(device)):
        def _allocate(self, size):
            memory = np.empty(size + 4096, "uint8")
            memory = memory[-memory.ctypes.data % 4096 :][:size]
            return cl.Buffer(self.context, cl.mem_flags.USE_HOST_PTR, hostbuf=memory)

        def pointer(self, buffer):
            return buffer.handle.hostbuf.ctypes.data

        def library(self, name):
            return wrappers[name]

    platform = device.device.platform
    context = Context(
        cl.get_platforms().index(platform), platform.get_devices().index(device.device)
    )
    context.stand_in = StandIn(context)
    wrappers = {name: wrapper(context.stand_in) for name, wrapper in vendor.WRAPPERS.items()}
    yield context
    compiled += context.sources()


@pytest.fixture
def calls(shared_memory):
    shared_memory.stand_in.calls.clear()
    with using(shared_memory):
        yield shared_memory.stand_in.calls


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cublas_gets_every_layout(calls, dtype):
    def build(a, b, v):
        products = [a.dot(b.T), a.T.dot(b), a[:, 1:].dot(b[:3]), a.dot(v), a[:, 0].dot(b)]
        return [*products, T.batched_dot(a.reshape((5, 2, 2)), b.reshape((5, 2, 2)))]

    check(build, *(sample(*shape, dtype=dtype) for shape in [(5, 4), (5, 4), (4,)]))
    assert len(calls) == 6
    check(lambda a: a[::-1].dot(a.T[::-1]), sample(5, 4, dtype=dtype))
    assert len(calls) == 6


def convolve(mode, **options):
    build = with_gradients(lambda x, w: T.nnet.conv2d(x, w, **options))
    check(build, sample(2, 4, 6, 5), sample(6, 4 // options.get("num_groups", 1), 3, 2), mode=mode)


OPTIONS = [
    {},
    dict(border_mode=(1, 2), subsample=(2, 1), filter_dilation=(1, 2), filter_flip=False),
]


@pytest.mark.parametrize("options", [*OPTIONS, dict(num_groups=2)])
def test_cudnn_is_the_default(calls, options):
    convolve(MODE, **options)
    assert sum(name.startswith("cudnnConvolution") for name in calls) == 3


@pytest.mark.parametrize("options", OPTIONS)
def test_conv_fft(calls, options):
    convolve(MODE.including("conv_fft"), **options)
    assert sum(name.startswith("cufftExec") for name in calls) == 3


def test_the_other_tags(calls):
    convolve(MODE.excluding("conv_dnn"))
    assert set(calls) == {"cublasDgemmStridedBatched"}
    convolve(MODE.including("conv_meta"))
    assert "cudnnConvolutionForward" in calls
    with pytest.raises(GpuError, match="include conv_gemm"):
        convolve(MODE.excluding("conv_dnn", "conv_gemm"))
