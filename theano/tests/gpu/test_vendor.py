"""Our declarations of NVIDIA's libraries, and our calls of cuBLAS, cuDNN and cuFFT."""

import glob
import importlib.util
import re
import subprocess
from pathlib import Path

import pytest

import theano.tensor as T
from theano.gpu.drivers import vendor
from theano.gpu.drivers.base import GpuError
from theano.tests.gpu.stand_in.values import CONSTANTS, HEADER, ROUTINES
from theano.tests.gpu.support import CALLS, MODE, check, with_gradients
from theano.tests.support import sample

pytest.importorskip("cffi")


def test_the_declarations_are_nvidias(tmp_path):
    wheels = importlib.util.find_spec("nvidia")
    roots = wheels.submodule_search_locations if wheels else []
    folders = [path for root in roots for path in glob.glob(f"{glob.escape(root)}/*/include")]
    headers = [f"{name}.h" for name in ("cublas_v2", "cudnn", "cufft", "cusolverDn", "nccl")]
    if not all(any(Path(folder, name).exists() for folder in folders) for name in headers):
        pytest.skip("needs the headers in NVIDIA's wheels")
    lines = [f"#include <{name}>" for name in headers]
    lines += [f"static_assert({name} == {value});" for name, value in CONSTANTS.items()]
    lines += [f"{result} (*our_{name})({given}) = {name};" for result, name, given in ROUTINES]
    lines += [f"static_assert({x} == {n});" for x, n in re.findall(r"(CU\w+) = (\d+)", HEADER)]
    for kind in re.findall(r"(?:\w+Perf_t|(?<=} )ncclUniqueId)(?=[,;])", HEADER):
        lines += [f"static_assert(sizeof({kind}) == {vendor.ffi().sizeof(kind)});"]
        lines += [
            f"static_assert(__builtin_offsetof({kind}, {name}) == {field.offset});"
            for name, field in vendor.ffi().typeof(kind).fields
        ]
    (tmp_path / "check.cpp").write_text("\n".join(lines))
    command = ["c++", "-fsyntax-only", "-w", *(f"-I{folder}" for folder in folders), "check.cpp"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cublas_gets_every_layout(calls, dtype):
    def build(a, b, v):
        products = [a.dot(b.T), a.T.dot(b), a[:, 1:].dot(b[:3]), a.dot(v), a[:, 0].dot(b)]
        return [*products, T.batched_dot(a.reshape((5, 2, 2)), b.reshape((5, 2, 2)))]

    check(build, *(sample(*shape, dtype=dtype) for shape in [(5, 4), (5, 4), (4,)]))
    assert len(calls) == 6 * CALLS
    check(lambda a: a[::-1].dot(a.T[::-1]), sample(5, 4, dtype=dtype))
    assert len(calls) == 7 * CALLS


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
    assert sum(name.startswith("cudnnConvolution") for name in calls) == 3 * CALLS


@pytest.mark.parametrize("options", OPTIONS)
def test_conv_fft(calls, options):
    convolve(MODE.including("conv_fft"), **options)
    assert sum(name.startswith("cufftExec") for name in calls) == 3 * CALLS


def test_the_other_tags(calls):
    convolve(MODE.excluding("conv_dnn"))
    assert set(calls) == {"cublasGemmEx"}
    convolve(MODE.including("conv_meta"))
    assert "cudnnConvolutionForward" in calls
    with pytest.raises(GpuError, match="include conv_gemm"):
        convolve(MODE.excluding("conv_dnn", "conv_gemm"))
