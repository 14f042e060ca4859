import gc
import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import gof, scalar
from theano.gof.compiler import CompileError

pytestmark = pytest.mark.skipif(not theano.config.cxx, reason="needs a compiler")
x = T.dscalar("x")
STORE = """
Py_XSETREF({z}, (PyArrayObject*)PyArray_ZEROS(0, NULL, NPY_FLOAT64, 0));
*(double*)PyArray_DATA({z}) = {value};
"""


class Computes(gof.Op):
    """Returns the C expression `value`, in which {x} is the input and {params} the parameters."""

    def __init__(self, value, **attributes):
        vars(self).update(attributes, value=value)

    def make_node(self, x):
        return gof.Apply(self, [x], [T.dscalar()])

    def c_code(self, node, name, inputs, outputs, sub):
        return STORE.format(z=outputs[0], value=self.value.format(x=inputs[0], **sub))

    def c_code_cache_version(self):
        return (1,)


class FromFile(gof.COp):
    def make_node(self, x):
        return gof.Apply(self, [x], [T.dscalar()])


def from_file(folder, text, *main):
    (folder / "my op.c").write_text(text)
    return FromFile(folder / "my op.c", *main)


SIGN = gof.EnumList(("PLUS", "+"), ("MINUS", "-"))
RECORD = gof.ParamsType(gain=scalar.float64, offsets=T.dvector, sign=SIGN)


@pytest.mark.parametrize("linker", ["cvm", "c", "py"])
def test_parameters_reach_c_and_python(linker):
    class Affine(Computes):
        params_type = RECORD

        def perform(self, node, inputs, storage, p):
            storage[0][0] = np.array(p.gain * inputs[0] + p.offsets[1] * (1 - 2 * p.sign))

    value = (
        "{params}->gain * *(double*)PyArray_DATA({x}) + ({params}->sign == MINUS ? -1 : 1) * "
        "*(double*)PyArray_GETPTR1({params}->offsets, 1)"
    )
    first, second = (Affine(value, gain=g, offsets=[0, 5], sign=s) for g, s in [(2, "+"), (3, "-")])
    assert theano.function([x], second(first(x)), theano.Mode(linker))(1) == 16


def test_params_and_enums_as_values():
    params = RECORD.get_params(gain=1, offsets=[1], sign="-")
    twin = pickle.loads(pickle.dumps(params))
    assert twin == params and hash(twin) == hash(params) and twin.sign == RECORD.MINUS == 1
    assert params != RECORD.get_params(params, gain=2) and RECORD.enum_from_alias("+") == 0
    assert RECORD.extended(n=scalar.int32).get_field(scalar.int32) == "n"
    assert gof.EnumType(PI=("pi", 3.14)).fromalias("pi") == 3.14 and SIGN.get_aliases() == (
        "+",
        "-",
    )
    with pytest.raises(TypeError, match="not a value"):
        SIGN.filter(2)
    with pytest.raises(TypeError, match="expected values for"):
        RECORD.get_params(gain=1)
    with pytest.raises(ValueError, match="C identifier"):
        gof.ParamsType(**{'a"; b': SIGN})


def test_constants_that_c_defines():
    kind = gof.CEnumType("EXIT_SUCCESS", ("INT_MAX", "most"))
    op = Computes("{params}", params_type=kind, get_params=lambda node: "most")
    assert op(x).eval({x: 0}) == 2**31 - 1


def test_an_opaque_pointer_is_freed_once():
    support = "struct Box { double value, *freed; }; void drop(Box* b) { ++*b->freed; delete b; }"
    kind, freed = gof.CDataType("Box*", "drop", extra_support_code=support), np.zeros(())

    class Pack(gof.Op):
        itypes, otypes = [T.dscalar], [kind]

        def c_code(self, node, name, inputs, outputs, sub):
            return f"{outputs[0]} = new Box{{7, (double*)PyArray_DATA({inputs[0]})}};"

    box = kind()
    capsule = theano.function([x], Pack()(x), "FAST_RUN")(freed)
    assert (
        theano.function([box], Computes("{x}->value")(box), "FAST_RUN")(capsule) == 7 and not freed
    )
    del capsule
    gc.collect()
    assert freed == 1


def test_cop_sections_and_macros(tmp_path):
    text = """// A comment may come first.
#section support_code_struct
double APPLY_SPECIFIC(total);
#section init_code_struct
APPLY_SPECIFIC(total) = PARAMS->start + ITEMSIZE_INPUT_0;
#section support_code_struct
int APPLY_SPECIFIC(tally)(PyArrayObject* x, PyArrayObject** z, PARAMS_TYPE* params) {
    if (*(DTYPE_INPUT_0*)PyArray_DATA(x) < 0)
        return PyErr_SetString(PyExc_ValueError, "negative"), 1;
"""
    text += STORE.format(z="*z", value="++APPLY_SPECIFIC(total)") + "return 0; }"
    op = from_file(tmp_path, text, "APPLY_SPECIFIC(tally)")
    op.params_type, op.start = gof.ParamsType(start=scalar.int32), 100
    f = theano.function([x], op(x), "FAST_RUN")
    with pytest.raises(ValueError, match="negative"):
        f(-1)
    assert [f(0), f(0)] == [109, 110]


def test_errors_in_a_cop_name_its_file_and_line(tmp_path):
    with pytest.raises(CompileError, match=r"(?s)my op.c:3:.*oops.*source is kept in"):
        theano.function([x], from_file(tmp_path, "#section code\n\noops;\n")(x), "FAST_RUN")
    with pytest.raises(ValueError, match="line 2: there is no section 'kode'"):
        from_file(tmp_path, "#section code\n#section kode\n")
    with pytest.raises(ValueError, match="must follow a line"):
        from_file(tmp_path, "int a;\n#section code\n")


@pytest.mark.parametrize("openmp", [False, True])
def test_openmp(openmp):
    class Probe(Computes, gof.OpenMPOp):
        def c_support_code(self):
            return "#ifndef _OPENMP\n#define _OPENMP 0\n#endif"

    op = Probe("_OPENMP > 0", openmp=openmp)
    assert op(x).eval({x: 0}) == op.openmp


def test_c_written_for_numpy_1_and_python_2():
    value = (
        "PyArray_DESCR({x})->elsize + {x}->descr->elsize + {x}->nd + PyInt_Check(Py_True) + "
        "PyArray_CHKFLAGS({x}, NPY_C_CONTIGUOUS) + PyArray_CHKFLAGS({x}, NPY_ARRAY_UPDATEIFCOPY)"
    )
    assert Computes(value, c_headers=lambda c_compiler: ["<limits.h>"])(x).eval({x: 0}) == 18


def test_a_type_writes_its_constants_as_literals():
    class Small(gof.EnumType):
        def c_literal(self, data):
            return f"{data} * 10"

    out = Computes("{x}")(gof.Constant(Small(TWO=2), 2))
    assert theano.function([], out, theano.Mode("cvm", None))() == 20
