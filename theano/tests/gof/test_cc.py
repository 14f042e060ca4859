"""Users' ops and types that are written in C."""

import sys

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import gof
from theano.tests.support import python_nodes, strided


class AddCallCount(theano.Op):
    """Adds to a vector the number of times that this function has run; refuses an empty one."""

    __props__ = ()
    itypes = otypes = [T.dvector]

    def c_support_code_struct(self, node, name):
        return f"int calls_{name};"

    def c_init_code_struct(self, node, name, sub):
        return f"calls_{name} = 0;"

    def c_code(self, node, name, inputs, outputs, sub):
        (x,), (z,) = inputs, outputs
        return f"""
        if (!PyArray_SIZE({x})) {{ PyErr_SetString(PyExc_ValueError, "empty"); {sub["fail"]} }}
        Py_XSETREF({z}, (PyArrayObject*)PyArray_NewCopy({x}, NPY_CORDER));
        if (!{z}) {sub["fail"]}
        calls_{name}++;
        for (npy_intp i = 0; i < PyArray_SIZE({z}); i++)
            ((dtype_{z}*)PyArray_DATA({z}))[i] += calls_{name};
        """

    def c_code_cache_version(self):
        return (1,)


class Double(gof.type.SingletonType):
    def filter(self, data, strict=False, allow_downcast=None):
        return float(data)

    def c_declare(self, name, sub):
        return f"double {name};"

    def c_init(self, name, sub):
        return f"{name} = 0;"

    def c_extract(self, name, sub):
        return f"{name} = PyFloat_AsDouble(py_{name});"

    def c_sync(self, name, sub):
        return f"Py_XSETREF(py_{name}, PyFloat_FromDouble({name}));"


class Formula(theano.Op):
    __props__ = ("code",)
    itypes = otypes = [Double()]

    def __init__(self, code):
        self.code = code

    def perform(self, node, inputs, output_storage):
        output_storage[0][0] = "python"

    def c_code(self, node, name, inputs, outputs, sub):
        if self.code is None:
            raise NotImplementedError
        return f"{outputs[0]} = {self.code.format(*inputs)};"


@pytest.mark.parametrize("linker", ["cvm", "c|py_nogc", "c"])
def test_state_failure_and_references(linker):
    x, value = T.dvector(), strided([1.0, 2.0])
    f, g = (theano.function([x], AddCallCount()(x), theano.Mode(linker)) for _ in "fg")
    references = sys.getrefcount(value)
    results = [f(value), f(value), g(value)]
    assert np.array(results).tolist() == [[2, 3], [3, 4], [2, 3]]
    with pytest.raises(ValueError, match=r"(?s)empty.*AddCallCount\(\)\(x\)"):
        f([])
    assert f(value).tolist() == [4, 5] and sys.getrefcount(value) == references
    assert not python_nodes(f)


def test_a_type_of_ones_own():
    x = Double()()
    assert theano.function([x], Formula("{} / 2")(x), "FAST_RUN")("3") == 1.5


def test_c_code_may_decline():
    x = Double()()
    assert theano.function([x], Formula(None)(x), "FAST_RUN")(1) == "python"


def test_code_that_does_not_compile():
    x = Double()()
    with pytest.raises(gof.compiler.CompileError, match="no_such_name"):
        theano.function([x], Formula("no_such_name")(x), "FAST_RUN")


def test_a_scalar_op_of_ones_own_is_fused():
    class Cube(theano.scalar.UnaryScalarOp):
        def c_code(self, node, name, inputs, outputs, sub):
            return f"{outputs[0]} = {inputs[0]} * {inputs[0]} * {inputs[0]};"

    x = T.dvector()
    f = theano.function([x], T.Elemwise(Cube(theano.scalar.same_out))(x + 1).sum(), "FAST_RUN")
    assert f([1, 2]) == 35 and len(f.fn.nodes) == 1
