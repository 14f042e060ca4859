"""NVIDIA's bindings and NVRTC, over a stand-in for the driver that checks every call."""

import ctypes
import functools
import gc
import os
import sys
import threading
import types

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.configsources import ConfigWarning
from theano.gpu import GpuArray, GpuArrayType, GpuError, open_device
from theano.tests.gpu import stand_in
from theano.tests.gpu.support import MODE, using

nvrtc = pytest.importorskip("theano.gpu.drivers.nvrtc")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or os.environ.get("THEANO_TEST_DEVICE", "").startswith(("cuda", "gpu")),
    reason="the stand-in needs Linux, and a process without the real driver",
)


@pytest.fixture(scope="module")
def context():
    return stand_in.loaded().open()


@pytest.fixture
def cuda(context):
    driver = stand_in.loaded()
    breaches = driver.counts()["breaches"]
    with using(context):
        yield driver
    assert driver.counts()["breaches"] == breaches, driver.text("last_breach").value
    assert driver.lib.context_depth() == 0


def training(**flags):
    x, y, rate = T.ftensor4(), T.lvector(), T.fscalar()
    params = [theano.shared(np.ones(shape, "float32")) for shape in [(4, 1, 3, 3), (64, 8), (8,)]]
    h = T.tanh(T.nnet.conv2d(x, params[0])).flatten(2)
    cost = -T.log(T.nnet.softmax(h.dot(params[1]) + params[2]))[T.arange(y.shape[0]), y].mean()
    updates = [(p, p - rate * g) for p, g in zip(params, T.grad(cost, params))]
    with theano.change_flags(flags):
        f = theano.function([x, y, rate], cost, updates=updates, mode=MODE)
    rates = iter(np.linspace(1, 2, 10**4, dtype="float32")[:, None])
    arrays = np.ones((6, 1, 6, 6), "float32"), np.arange(6)
    return (lambda: f(*arrays, next(rates).reshape(()))), params


def warmed(step):
    for _ in range(6):
        step()
    return step


def test_a_step_is_one_graph_and_one_wait(cuda):
    assert cuda.counted(warmed(training()[0])) == dict(graph_launches=1, uploads=4, waits=1)


def test_without_graphs_a_step_runs_no_python(cuda):
    step, frames = warmed(training(**{"cuda.graphs": False})[0]), []
    counts = cuda.counted(step)
    assert (counts["waits"], counts["library_calls"]) == (1, 5) and "allocations" not in counts
    sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
    step()
    sys.setprofile(None)
    assert [frame.f_code.co_name for frame in frames] == ["<lambda>"]


def test_a_step_without_results_or_checks_does_not_wait(cuda):
    w = [theano.shared(np.ones(8 * n, "float32")) for n in range(1, 11)]
    f = warmed(theano.function([], updates=[(p, T.tanh(p)) for p in w], mode=MODE))
    assert cuda.counted(f) == dict(launches=1)


def test_a_graph_follows_new_arrays(cuda, context):
    step, params = training()
    warmed(step)
    params[1].set_value(np.zeros((64, 8), "float32"))
    context.free_unused()  # so that the old address is no longer good
    assert "launches" in cuda.counted(step)
    for _ in range(10):
        step()
    assert "launches" not in cuda.counted(step)


def test_a_graph_that_cannot_be_made_is_one_warning(cuda):
    cuda.fail("cuGraphInstantiate", 900)
    with pytest.warns(UserWarning, match="one by one.*cuGraphInstantiate") as warnings:
        step = warmed(training()[0])
    assert len(warnings) == 1 and "launches" in cuda.counted(step)


def test_ctrl_c_leaves_no_capture_open(cuda, context, monkeypatch):
    from theano.gpu.drivers import cuda as module

    def interrupted(name, *arguments, call=module.call):
        result = call(name, *arguments)
        if name == "cuStreamBeginCapture":
            raise KeyboardInterrupt
        return result

    step = training()[0]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(module, "call", interrupted)
        warmed(step)
    assert "graph_launches" in cuda.counted(warmed(step))


@pytest.mark.parametrize("calls", [0, 3])
@pytest.mark.parametrize(
    ("function", "status", "message"),
    [
        ("cuLaunchKernel", 700, "cuLaunchKernel.*ILLEGAL_ADDRESS: an illegal memory access"),
        ("cublasGemm", 13, "cublasGemmEx.*EXECUTION_FAILED: the function failed"),
        ("cudnnConvolution", 2000, "cudnnConvolutionForward.*BAD_PARAM"),
    ],
)
def test_an_error_names_the_call_the_status_and_the_line(cuda, calls, function, status, message):
    step = training(**{"cuda.graphs": False})[0]
    for _ in range(calls):
        step()
    cuda.fail(function, status)
    with pytest.raises(GpuError, match=f"(?s){message}.*test_cuda.py"):
        step()
    step()


def test_memory_comes_back(cuda, context):
    gc.collect()
    context.free_unused()
    before = cuda.counts()["live_bytes"]
    warmed(training()[0])
    with pytest.raises(MemoryError, match="cuMemAlloc.*out of memory"):
        GpuArray.empty([2**40])
    assert cuda.counts()["live_bytes"] == before


def test_threads_share_the_device(cuda):
    steps, errors = [training()[0] for _ in range(3)], []

    def work(step):
        try:
            for _ in range(200):
                step()
            assert cuda.lib.context_depth() == 0
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=work, args=[step]) for step in [*steps, steps[0]]]
    for method in ("start", "join"):
        for thread in threads:
            getattr(thread, method)()
    assert not errors


@pytest.mark.parametrize(
    ("flags", "algorithm", "timings"),
    [
        ({}, 2, 0),
        ({"deterministic": "less"}, 0, 0),
        ({"dnn.conv.algo_fwd": "small"}, 1, 0),
        ({"dnn.conv.algo_fwd": "fft_tiling"}, 2, 0),
        ({"dnn.conv.algo_fwd": "time_once"}, 1, 1),
        ({"dnn.conv.algo_fwd": "time_on_shape_change", "deterministic": "more"}, 2, 0),
    ],
)
def test_how_cudnn_chooses(cuda, flags, algorithm, timings):
    x, before = T.ftensor4(), cuda.number("timings").value
    with theano.change_flags(flags):
        f = theano.function([x], T.nnet.conv2d(x, x), MODE)
    warmed(lambda: f(np.ones((1, 1, 2, 2), "float32")))
    assert cuda.number("last_algorithm").value == algorithm
    assert cuda.number("timings").value - before == timings


@pytest.mark.parametrize(("tf32", "wanted"), [(False, [68, 3]), (True, [77, 0])])
def test_tf32_is_only_used_on_request(cuda, tf32, wanted):
    training(**{"cuda.tf32": tf32})[0]()
    assert [cuda.number(name).value for name in ("last_arithmetic", "last_math")] == wanted


def test_a_library_that_cannot_be_loaded_is_named(cuda, tmp_path):
    for name in ("cublas", "cudnn"):
        (tmp_path / f"lib{name}.so").write_text("not a library")
    with theano.change_flags({"dnn.library_path": str(tmp_path)}):
        with pytest.warns(UserWarning, match="cublas cannot be used.*far slower"):
            assert open_device("cuda").library("blas") is None
        with theano.change_flags({"dnn.enabled": "True"}), pytest.raises(GpuError, match="cudnn"):
            open_device("cuda").library("dnn")


class Lender:
    """Another library's array, which is one of ours in disguise."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream):
        self.stream = stream
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_arrays_pass_by_dlpack_without_a_copy(cuda, context):
    array = GpuArray.empty((4, 6), "float64")[1:, ::2]
    x = GpuArrayType("float64", [False, False])()
    same = GpuArray.borrowing(lender := Lender(array))
    assert (same.gpudata, same.shape, same.strides) == (array.gpudata, (3, 3), (48, 16))
    assert lender.stream == 1 and array.__dlpack_device__() == (2, 0)
    f = warmed(functools.partial(theano.function([x], T.exp(x).transfer("gpu"), MODE), lender))
    assert not {"uploads", "downloads", "waits"} & cuda.counted(f).keys()
    assert theano.shared(lender, borrow=True).get_value(True, True).gpudata == array.gpudata
    assert theano.shared(lender).get_value(True, True).gpudata != array.gpudata
    # The lender's memory outlives it, as long as anything of ours may use it.
    del array, lender, f
    gc.collect()
    context.free_unused()
    same.copy()


def test_an_array_that_is_lent_to_be_read_is_not_updated(cuda):
    interface = (array := GpuArray.empty([8])).__cuda_array_interface__
    interface["data"] = array.gpudata, True
    w = theano.shared(types.SimpleNamespace(__cuda_array_interface__=interface), borrow=True)
    with pytest.raises(ValueError, match="only to be read"):
        w.get_value(True, True)[0] = 1
    theano.function([], updates=[(w, w * 2)], mode=MODE)()
    assert w.get_value(True, True).gpudata != array.gpudata


def test_a_call_waits_until_its_arrays_have_been_read(cuda):
    x, w = T.fvector(), theano.shared(np.ones(8, "float32"))
    f = theano.function([x], updates=[(w, w + x)], mode=MODE)
    assert cuda.counted(warmed(lambda: f(np.ones(8, "float32"))))["waits"] == 1


def test_streams_are_ordered(cuda):
    array, streams = GpuArray.empty([5]), (ctypes.c_size_t * 2).in_dll(cuda.lib, "last_streams")
    array.__dlpack__(stream=77, max_version=(1, 0))
    assert list(streams) == [1, 77]
    interface = dict(array.__cuda_array_interface__, stream=88)
    same = GpuArray.borrowing(types.SimpleNamespace(__cuda_array_interface__=interface))
    assert list(streams) == [88, 1] and same.gpudata == array.gpudata
    address = array.gpudata
    del array
    assert GpuArray.empty([5]).gpudata != address  # stream 77 may still be reading it
    with pytest.raises(BufferError):
        same[::-1].__dlpack__(copy=False)


def test_the_stand_in_notices_breaches(context):
    from theano.gpu.drivers.cuda import call

    with pytest.raises(GpuError, match="has_context"):
        call("cuMemAlloc", 8)
    with using(context):
        array = GpuArray.empty([100])
        array.buffer.block.address += 4096
        with pytest.raises(GpuError, match="ILLEGAL_ADDRESS"):
            array.copy()


def test_the_flags_of_nvcc():
    given = "-O3 -Xcompiler -fPIC -D ANSWER=42 -maxrregcount 64 --fmad=true -lineinfo -arch sm_80"
    with theano.change_flags({"nvcc.flags": given}), pytest.warns(ConfigWarning) as warnings:
        options = nvrtc.options("sm_90")
    assert len(warnings) == 2 and options[2:] == [
        *("-DANSWER=42", "-maxrregcount=64", "--fmad=true", "-lineinfo", "-arch=sm_80")
    ]
    source = 'static_assert(ANSWER == 42, ""); extern "C" __global__ void f() {}'
    assert nvrtc.compile_cubin(source, options).startswith(b"\x7fELF")
    with pytest.raises(GpuError, match="(?s)NVRTC_ERROR_COMPILATION.*ANSWER"):
        nvrtc.compile_cubin(source, nvrtc.options("sm_90"))
