"""cuSOLVER, NCCL, CUDAMat and Gnumpy, over the stand-in that holds each call to its contract."""

import ctypes
import gc
import importlib
import sys
import types
import weakref

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gpu import GpuArray, GpuError
from theano.misc import cudamat_utils, gnumpy_utils
from theano.tensor import nlinalg, slinalg
from theano.tests.gpu import test_cuda
from theano.tests.gpu.support import MODE
from theano.tests.support import declare

context, cuda, pytestmark = test_cuda.context, test_cuda.cuda, test_cuda.pytestmark


def step_of(build, *arrays):
    inputs = [*map(declare, arrays)]
    f = theano.function(inputs, build(*inputs), mode=MODE)
    return test_cuda.warmed(lambda: f(*arrays))


@pytest.mark.parametrize("stack, dtype", [((), "float32"), ((3,), "float64")])
def test_factorisations_wait_once_and_are_not_captured(cuda, stack, dtype):
    def build(a, b):
        results = [slinalg.solve(a, b), slinalg.solve_lower_triangular(slinalg.cholesky(a), b)]
        return [*results, *nlinalg.eigh(a), *nlinalg.qr(b, "complete"), *nlinalg.svd(b, False)]

    counts = cuda.counted(step_of(build, *(np.ones((*stack, 5, n), dtype) for n in (5, 2))))
    assert counts["waits"] == 1 and not {"graph_launches", "allocations"} & set(counts)
    assert counts["library_calls"] == 4 + 4 * np.prod(stack)


def test_a_triangular_system_is_part_of_a_graph(cuda):
    step = step_of(slinalg.solve_lower_triangular, np.eye(3), np.ones((3, 2)))
    assert cuda.counted(step)["graph_launches"] == 1


def test_an_error_names_the_routine_and_the_status(cuda):
    step = step_of(slinalg.cholesky, np.eye(3))
    cuda.fail("cusolverDnDpotrf", 6)
    with pytest.raises(GpuError, match="cusolverDnDpotrf failed with CUSOLVER_STATUS_EXECUTION"):
        step()


def test_nccl(cuda, context):
    nccl, arrays = context.library("nccl"), [GpuArray.empty([n], "float64") for n in (5, 0, 2)]
    communicator = nccl.join(nccl.new_id(), 1, 2)
    for source in (None, 1):
        assert cuda.counted(nccl.exchange, communicator, arrays, source)["library_calls"] == 2
    assert context.identity() == b"\7" * 16
    cuda.fail("ncclGroupEnd", 1)
    with pytest.raises(GpuError, match="ncclGroupEnd failed with unhandled cuda error: a planted"):
        nccl.exchange(communicator, arrays, None)


def test_a_single_rank_keeps_its_gradients_on_the_device(cuda):
    allreduce = importlib.import_module("theano.distributed").allreduce
    w = theano.shared(np.ones(8))
    f = theano.function([], updates={w: w - allreduce(T.tanh(w))}, mode=MODE)
    assert not {"waits", "uploads", "downloads"} & set(cuda.counted(test_cuda.warmed(f)))


class Record(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.POINTER(ctypes.c_float)) for name in ("data_host", "data_device")),
        *((name, ctypes.c_int) for name in ("on_device", "on_host", "is_trans", "owns_data")),
        ("size", ctypes.c_int * 2),
    ]


class Matrix:
    def __init__(self, record):
        self.mat, self.shape = record, tuple(record.size)


class Garray:
    def __init__(self, base, shape, alias_of):
        self._base, self.shape, self._is_alias_of = base, shape, alias_of


def test_cudamat_and_gnumpy_share_our_memory(cuda, context, monkeypatch):
    cudamat = types.SimpleNamespace(cudamat=Record, CUDAMatrix=Matrix)
    gnumpy = types.SimpleNamespace(garray=Garray, zeros=lambda n: Garray(None, (n,), None))
    monkeypatch.setitem(sys.modules, "cudamat", cudamat)
    monkeypatch.setitem(sys.modules, "gnumpy", gnumpy)
    for there, back, shape in [
        (cudamat_utils.cudandarray_to_cudamat, cudamat_utils.cudamat_to_cudandarray, (2, 3)),
        (gnumpy_utils.cudandarray_to_garray, gnumpy_utils.garray_to_cudandarray, (2, 3, 4)),
    ]:
        address, theirs = (x := GpuArray.empty(shape)).gpudata, there(x)
        assert theirs.shape == shape and not getattr(theirs, "_base", theirs).mat.owns_data
        assert getattr(theirs, "_is_alias_of", True)
        assert back(there(x.T, copyif=True)).gpudata != address
        for bad in (x.T, GpuArray.empty(shape, "float64"), np.ones(shape, "float32")):
            with pytest.raises(ValueError, match="CUDAMat needs"):
                there(bad)
        with pytest.raises(ValueError, match="needs a"):
            back(x)
        ours = back(theirs)
        del x, theirs
        gc.collect()
        context.free_unused()
        assert (ours.gpudata, ours.shape) == (address, shape)
        ours.copy()  # the stand-in refuses memory that has been freed


def test_no_context_of_pycuda_dies(cuda, context, monkeypatch):
    made, stack = weakref.WeakSet(), []

    class Primary:
        def push(self):
            made.add(self)
            stack.append(id(self))

    pycuda = types.SimpleNamespace(
        init=lambda: None,
        Device=lambda number: types.SimpleNamespace(retain_primary_context=Primary),
        Context=types.SimpleNamespace(pop=stack.pop),
    )
    monkeypatch.setitem(sys.modules, "pycuda.driver", pycuda)
    monkeypatch.setattr(context, "_in_pycuda", {})
    for _ in range(3):
        with context.for_users():
            assert len(stack) == 1
        assert len(made) == 1 and not stack
