"""The flags that choose a device, and the old packages' names."""

import os
import subprocess
import sys

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import gpuarray
from theano.sandbox import cuda
from theano.tensor.signal.pool import pool_2d
from theano.tests.gpu.support import MODE
from theano.tests.support import PYTHON, assert_close, sample

SCRIPT = """
import numpy, theano
w = theano.shared(numpy.ones(3, "float32"))
f = theano.function([], (w * 2).sum(), mode="FAST_RUN")
print(f(), "Gpu" in str(f.fn.nodes))
"""


def run(flags):
    flags = ",".join(filter(None, [os.environ.get("THEANO_FLAGS"), flags]))
    environment = {**os.environ, "THEANO_FLAGS": flags}
    return subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, text=True, capture_output=True
    )


@pytest.mark.parametrize("name", ["gpu99", "opencl9:9"])
def test_a_missing_device_is_one_warning_unless_forced(name):
    done = run(f"device={name}")
    assert (done.stdout, done.stderr.count("computing on the CPU")) == ("6.0 False\n", 1)
    done = run(f"device={name},force_device=True")
    assert done.returncode and "force_device is set" in done.stderr


@pytest.mark.parametrize(("flag", "moves"), [("device", True), ("init_gpu_device", False)])
def test_the_flag_starts_the_device(device, flag, moves):
    done = run(f"{flag}={os.environ.get('THEANO_TEST_DEVICE', 'opencl0:0')}")
    assert done.stdout == f"6.0 {moves}\n" and device.name in done.stderr


def test_the_old_names_work_without_a_device():
    assert not cuda.cuda_available and not cuda.dnn.dnn_available()
    x = T.fvector()
    assert_close(cuda.host_from_gpu(cuda.gpu_from_host(x * 2)).eval({x: [1]}), [2.0])


@pytest.mark.parametrize("package", [cuda, gpuarray])
def test_the_old_names_are_views_of_the_ops(gpu, package):
    x, w = T.ftensor4(), T.ftensor4()
    old = package.dnn.dnn_pool(
        package.dnn.dnn_conv(x, w, "full", conv_mode="cross"), (2, 2), (2, 2)
    )
    new = pool_2d(T.nnet.conv2d(x, w, border_mode="full", filter_flip=False), (2, 2), True)
    values = sample(2, 3, 5, 5, dtype="float32"), sample(4, 3, 2, 2, dtype="float32")
    got, want = (
        theano.function([x, w], [y, T.grad(y.sum(), w)], mode=mode)(*values)
        for y, mode in [(old, MODE), (new, PYTHON)]
    )
    for ours, theirs in zip(got, want):
        assert_close(ours, theirs)


def test_curand_streams(gpu):
    streams = cuda.rng_curand.CURAND_RandomStreams(3)
    f = theano.function([], [streams.uniform((50, 40)), streams.normal((50, 40))], mode=MODE)
    (uniform, normal), again = map(np.asarray, f()), f()
    assert abs(uniform.mean() - 0.5) < 0.05 and abs(normal.std() - 1) < 0.1
    assert (uniform != np.asarray(again[0])).any()


class Doubled(theano.Op):
    """An op as users write them for a GPU. On CUDA its kernel is PyCUDA's."""

    __props__ = ()

    def make_node(self, x):
        x = cuda.basic_ops.gpu_contiguous(cuda.basic_ops.as_cuda_ndarray_variable(x))
        return theano.Apply(self, [x], [x.type()])

    def make_thunk(self, node, storage_map, _, _2):
        (source,), (target,) = ([storage_map[v] for v in s] for s in (node.inputs, node.outputs))

        def thunk():
            target[0] = cuda.CudaNdarray.zeros(source[0].shape)
            if source[0].context.kind != "CUDA":
                target[0][...] = 2 * np.asarray(source[0])
                return
            from pycuda.compiler import SourceModule

            code = "__global__ void f(float *x, float *z) { z[threadIdx.x] = 2 * x[threadIdx.x]; }"
            kernel = SourceModule(code).get_function("f")
            kernel(source[0], target[0], block=(source[0].size, 1, 1), grid=(1, 1))

        return thunk


def test_a_users_op(gpu):
    x, values = T.fmatrix(), sample(4, 5, dtype="float32")
    assert_close(theano.function([x], Doubled()(x.T), mode=MODE)(values), 2 * values.T)


def test_a_convolution_sums_in_float64_on_request(gpu):
    x, w = T.ftensor4(), T.ftensor4()
    values = np.float32([1e8, 1, -1e8]).reshape(1, 3, 1, 1), np.ones((1, 3, 1, 1), "float32")
    asked = T.as_tensor(cuda.dnn.dnn_conv(x, w, precision="float64"))
    assert asked.dtype == "float32" and theano.function([x, w], asked, MODE)(*values) == 1
    with theano.change_flags({"dnn.conv.precision": "float64"}):
        result = theano.function([x, w], T.nnet.conv2d(x, w), MODE)(*values)
    assert result.dtype == "float32" and result == 1


def test_nothing_is_timed_for_a_deterministic_program(gpu, monkeypatch):
    monkeypatch.setattr("theano.gpu.windows._by_speed", None)
    x = T.ftensor4()
    with theano.change_flags(deterministic="more"):
        f = theano.function([x], T.nnet.conv2d(x, x), MODE.including("conv_meta"))
        assert f(np.ones((1, 1, 2, 2), "float32")) == 4


def test_several_contexts_are_refused():
    done = run("contexts=dev0->cuda0;dev1->cuda1")
    assert done.returncode and "one device" in done.stderr


def test_nanguardmode_sees_values_on_the_device(gpu):
    x = T.fvector()
    f = theano.function([x], T.log(x).transfer("gpu"), mode="NanGuardMode")
    with pytest.raises(AssertionError, match="NaN detected in output 0 of Gpu"):
        f([-1, 1])
