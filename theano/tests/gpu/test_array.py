"""GpuArray, its memory, and shared variables on a device."""

import copy
import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gpu import GpuArray, GpuArraySharedVariable, GpuArrayType, host_from_gpu
from theano.tests.gpu.support import MODE, using
from theano.tests.support import assert_close, sample, strided

DTYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64".split()
VIEWS = [
    "a[1]",
    "a[::-1, 1:]",
    "a[..., None, -1]",
    "a.T",
    "a[:0]",
    "a[1, 2, 3]",
    "a.reshape(6, -1)",
]


@pytest.mark.parametrize("dtype", DTYPES)
def test_values_go_there_and_back(gpu, dtype):
    values = sample(3, 4, dtype=dtype)
    array = GpuArray(strided(values))
    assert (array.shape, array.dtype) == (values.shape, values.dtype)
    np.testing.assert_array_equal(array.T, values.T)


@pytest.mark.parametrize("view", VIEWS)
def test_views_are_numpys(gpu, view):
    values = sample(2, 3, 4)
    array = GpuArray(values)
    np.testing.assert_array_equal(eval(view, {"a": array}), eval(view, {"a": values}))
    assert eval(view, {"a": array}).buffer is array.buffer


def test_assignment_broadcasts_and_survives_overlap(gpu):
    values = sample(4, 3)
    array = GpuArray(values)
    for a in (array, values):
        a[1:] = a[:-1]
        a[0] = 7
        a[2:, ::2] = [1, 2]
    np.testing.assert_array_equal(array, values)
    with pytest.raises(ValueError):
        array[0] = [1, 2]
    with pytest.raises(IndexError):
        array[4]
    with pytest.raises(TypeError, match="real numbers"):
        GpuArray([1j])


def test_freed_memory_is_used_again(gpu):
    memory = GpuArray.empty([12345]).buffer.memory
    kept = GpuArray.empty([12345])
    assert kept.buffer.memory is memory is not GpuArray.empty([12345]).buffer.memory


def test_a_shared_array_lives_on_the_device(gpu):
    values = sample(2, 3)
    w = theano.shared(values)
    assert isinstance(w, GpuArraySharedVariable)
    assert isinstance(w.get_value(borrow=True, return_internal_type=True), GpuArray)
    twin = copy.deepcopy(w)
    theano.function([], updates=[(w, w * 2)], mode=MODE)()
    assert_close(w.get_value(), values * 2)
    assert_close(twin.get_value(), values)
    w.set_value(values[:1])
    assert_close((w + 1).eval(), values[:1] + 1)
    assert not isinstance(theano.shared(1.5), GpuArraySharedVariable)


def test_a_result_can_stay_on_the_device(gpu):
    x, values = GpuArrayType("float64", [False])(), sample(5)
    f = theano.function([x], T.exp(x).transfer("gpu"), mode=MODE)
    assert [type(node.op).__name__ for node in f.fn.nodes] == ["GpuElemwise"]
    result = f(GpuArray(values))
    assert isinstance(result, GpuArray)
    assert_close(result, np.exp(values))


def test_what_a_gpu_stored_opens_without_one(device):
    values, x = sample(3), T.dvector()
    with using(device):
        w = theano.shared(values, "w")
        f = theano.function([x], (w * x).sum(), updates=[(w, w + x)], mode=MODE)
        stored = pickle.dumps((w, f, GpuArray(values)))
        assert isinstance(pickle.loads(stored)[2], GpuArray)
    w, f, array = pickle.loads(stored)
    assert_close(array, values)
    assert_close(f(values), values @ values)
    assert_close(w.get_value(), 2 * values)


@pytest.mark.parametrize(
    ("failure", "arguments"), [(IndexError, ([0, 3], 1)), (MemoryError, ([0], 2**42))]
)
def test_a_failed_call_leaves_shared_variables_alone(gpu, failure, arguments):
    values, i, n = sample(3, 2), T.lvector(), T.lscalar()
    a, b = theano.shared(values), theano.shared(values)
    updates = [(a, T.inc_subtensor(a[0], 1)), (b, T.inc_subtensor(b[i], 1))]
    f = theano.function([i, n], T.alloc(a[0, 0], n), updates=updates, mode=MODE)
    with pytest.raises(failure, match="test_array.py"):
        f(*arguments)
    assert_close([a.get_value(), b.get_value()], [values, values])
    f([0], 1)
    assert_close(b.get_value(), values + [[1], [0], [0]])


def test_c_code_for_the_old_api_is_refused(gpu):
    class Old(theano.Op):
        def make_node(self, x):
            return theano.Apply(self, [x], [x.type()])

        def c_code(self, node, name, inputs, outputs, sub):
            return f"{outputs[0]} = (CudaNdarray *)CudaNdarray_Copy({inputs[0]});"

    x = GpuArrayType("float32", [False])()
    with pytest.raises(TypeError, match="PyCUDA"):
        theano.function([x], host_from_gpu(Old()(x)), mode=MODE)
