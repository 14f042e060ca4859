"""Each scalar op keeps its meaning in onnxruntime."""

import itertools

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import scalar
from theano.scalar.base import TableOp
from theano.scalar.operators import ops
from theano.tensor.elemwise import Elemwise
from theano.tests.interop.onnx.support import ExportError, Served, check

from theano.interop.onnx.scalars import REASONS, SCALARS  # isort: skip
from theano.interop.onnx.table import entry_for  # isort: skip

INTEGERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
MODERATE = [0, 1e-9, 1e-3, 0.3, 0.5, 0.75, 0.999, 1, 1.001, 1.5, 2, 2.5, 3.7, 9.5, 12.25, 25.5]
# In float32, runtimes approximate these to an absolute error. The others have zeros of their own.
ABSOLUTE = {"Tanh", "ScalarSigmoid", "Erf", "Sin", "Cos", "GammaLn", "Psi", "LogAddExp"}


def built_in():
    """Return an instance of each class of built-in scalar op."""
    found = {type(op): op for op in vars(ops).values() if isinstance(op, TableOp)}
    pending = [TableOp]
    for kind in pending:
        pending += [k for k in kind.__subclasses__() if k.__module__.startswith("theano.")]
        if ".tests." not in kind.__module__ and not kind.__subclasses__() and kind not in found:
            is_cast = kind is scalar.Cast
            found[kind] = kind(scalar.int16 if is_cast else scalar.upgrade_to_float)
    return list(found.values())


OPS = built_in()
EXPORTED = [op for op in OPS if entry_for(op, SCALARS)]


def numbers(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        few = [low, low + 1, high, high - 1, high // 2 + 1, high // 3, 0, 1, 2, 7, -1, -2, -7]
        return np.array([n for n in few if n >= low], dtype)
    sizes = [*MODERATE, np.inf]
    return np.array([*sizes, *(-n for n in sizes[1:]), np.nan], dtype)


def operands(op, *dtypes):
    columns = zip(*itertools.product(*map(numbers, dtypes)))
    arrays = [np.array(column, dtype) for column, dtype in zip(columns, dtypes)]
    if isinstance(op, (scalar.IntDiv, scalar.Mod)) and arrays[1].dtype.kind != "f":
        return [x[arrays[1] != 0] for x in arrays]
    if isinstance(op, scalar.Pow) and arrays[0].dtype.kind == "i":
        return [x[(arrays[1] >= 0) | (abs(arrays[0]) == 1)] for x in arrays]
    return arrays


def accepts(op, dtypes):
    try:
        return op.output_types([scalar.Scalar(dtype) for dtype in dtypes])[0].dtype
    except TypeError:
        return None


@pytest.mark.parametrize("op", OPS, ids=lambda op: type(op).__name__)
def test_a_built_in_op_has_a_row_or_a_reason(op):
    assert (entry_for(op, SCALARS) is None) != (entry_for(op, REASONS) is None)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("op", EXPORTED, ids=lambda op: type(op).__name__)
def test_floats(op, dtype):
    dtypes = [dtype] * (2 if op.nin < 0 else op.nin)
    if accepts(op, dtypes) and not isinstance(op, scalar.Cast):
        atol = np.finfo(dtype).eps * 64 if type(op).__name__ in ABSOLUTE else np.finfo(dtype).tiny
        rtol = 3e-6 if dtype == "float32" else 2e-13
        check(Elemwise(op), *operands(op, *dtypes), rtol=rtol, atol=atol)


@pytest.mark.parametrize("op", EXPORTED, ids=lambda op: type(op).__name__)
def test_integers_to_their_limits(op):
    for dtype in INTEGERS:
        dtypes = [dtype] * (2 if op.nin < 0 else op.nin)
        if accepts(op, dtypes) in INTEGERS:
            check(Elemwise(op), *operands(op, *dtypes))


@pytest.mark.parametrize(
    "dtypes",
    [("int8", "uint64"), ("uint64", "int64"), ("uint8", "int8"), ("bool", "float32")]
    + [("int64", "float32"), ("float16", "float16")],
)
def test_mixed_dtypes(dtypes):
    def build(x, y):
        return [x < y, x >= y, T.eq(x, y), T.neq(x, y), x + y, T.maximum(x, y), T.switch(x, x, y)]

    check(build, *operands(None, *dtypes))


def test_a_float64_result_is_not_computed_in_float32():
    x = np.concatenate([np.geomspace(1e-300, 1e300, 201), np.linspace(0.01, 26, 300)])
    functions = [T.arctan, T.arcsinh, T.arccosh, T.sinh, T.cosh, T.erf, T.erfc, T.erfcx, T.cbrt]
    functions += [T.log1p, T.expm1, T.nnet.softplus, T.nnet.sigmoid, T.erfinv, T.erfcinv]
    check(lambda x: [f(x) for f in functions], np.concatenate([x, -x]), rtol=3e-13, atol=1e-300)


@pytest.mark.parametrize("compat", ["0.7", "1.0"])
def test_truth_values_and_rounding_follow_the_dialect(compat):
    with theano.change_flags(compat=compat):
        x = np.array([-2.5, -0.5, 0.5, 1.5, 2.5, 3.2])
        check(lambda x: [x > 0, ~(x > 0), (x > 0) + (x > 1), x[x > 0], T.round(x), x // 2], x)


@pytest.mark.parametrize("dtype", [*INTEGERS, "float16", "float32"])
def test_casts(dtype):
    check(lambda x: x.astype(dtype), np.array([0, 0.4, 1.9, 100.7]))
    check(lambda x: x.astype(dtype), np.array([0, -1, 300, -129, 65504]))


def test_composites_and_plain_scalars():
    a, b = scalar.float64("a"), scalar.float64("b")
    composite = Elemwise(scalar.Composite([a, b], [a * b + 1, scalar.exp(a)]))
    check(lambda x, y: composite(x, y), np.array(0.5), np.array([1.0, 2.0]))
    assert Served([a, b], a * b + 2)(3.0, 4.0) == [14]


@pytest.mark.parametrize("build", [T.int_div, T.mod, lambda x, y: x ** (y - 1)])
def test_an_integer_that_has_no_result_is_an_error(build):
    x, y = T.lvectors("x", "y")
    with pytest.raises(Exception, match="out of data bounds"):
        Served([x, y], build(x, y))([3, 3], [1, 0])


def test_the_reason_is_given():
    x = T.vector("x")
    with pytest.raises(ExportError, match="j0 cannot be exported to ONNX: ONNX has no Bessel"):
        Served([x], T.j0(x))
