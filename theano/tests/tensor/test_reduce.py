import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import AS_WRITTEN_IN_C, PYTHON, assert_close, check, sample

NAMES = ["sum", "prod", "max", "min", "mean", "var", "std", "all", "any"]


def check_methods(names, array, gradient=False, **options):
    def build(x):
        return [getattr(x, name)(**options) for name in names]

    check(build, build, array, gradient=gradient)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
def test_axes(axis):
    names = [name for name in NAMES if axis != () or name != "std"]
    check_methods(names, sample(2, 3, 2), True, axis=axis, keepdims=axis == (0, 2))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "float16", "float32", "complex64"])
def test_dtypes(dtype):
    names = ["sum", "prod", "any"] + ["max", "min", "argmax"] * (dtype != "complex64")
    check_methods(names, sample(3, 5, dtype=dtype), axis=1)


@pytest.mark.parametrize("shape", [(300_001, 1), (701, 403), (3, 100_003), (100_003, 3)])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_sizes_that_are_split(shape, axis):
    check_methods(["sum", "max", "argmin"], sample(*shape), axis=axis)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_empty(axis):
    check_methods(["sum", "prod", "all", "any"], sample(0, 3), axis=axis)


def test_no_axes_at_all():
    check_methods([*NAMES, "argmax"], sample())


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C])
@pytest.mark.parametrize("reduce", [T.max, T.argmin])
def test_an_empty_axis_has_no_extreme(mode, reduce):
    x = T.dmatrix()
    f = theano.function([x], reduce(x, 1), mode)
    assert f(np.ones((0, 3))).shape == (0,)
    with pytest.raises(ValueError):
        f(np.ones((3, 0)))


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_nan_infinity_and_ties(axis):
    array = np.ones((4, 37))
    array[0, 20], array[1], array[2, 5:7] = np.nan, -np.inf, np.inf
    check_methods(["max", "min", "argmax", "argmin"], array, axis=axis)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float32", "float64"])
def test_the_first_extreme_is_found_in_any_block(dtype):
    once = np.eye(101, dtype=dtype)
    lines = [once, np.triu(np.ones_like(once)), np.tril(np.ones_like(once)), once == 0]
    if dtype.startswith("float"):
        lines.append(np.where(once + np.roll(once, 40, 1), np.nan, 2))
    array = np.tile(np.stack(lines).astype(dtype), (2, 1, 1))
    for axis in (1, 2):
        check_methods(["argmax", "argmin"], array, axis=axis)


def test_narrow_integers():
    array = np.array([[127, -128, 127, 127, 127]], "int8")
    check_methods(["sum", "prod", "min", "argmin", "mean", "var"], array, axis=1)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int16", "uint16"])
@pytest.mark.parametrize("total", ["int32", "int64", "float64"])
def test_long_sums_of_extreme_narrow_integers(dtype, total):
    limits = [False, True] if dtype == "bool" else [np.iinfo(dtype).min, np.iinfo(dtype).max]
    x = np.repeat(np.array(limits, dtype)[:, None], 1531, 1)
    var = T.matrix(dtype=dtype)
    got = var.sum(1, dtype=total, acc_dtype=total).eval({var: x})
    np.testing.assert_array_equal(got, x.sum(1, dtype=total))


@pytest.mark.parametrize("name", ["sum", "max", "min"])
def test_long_rows_of_float16(name):
    x, var = sample(3, 1100, dtype="float16"), T.matrix(dtype="float16")
    x[0, 700], x[1, 3] = np.nan, np.inf
    want = getattr(x.astype("float64"), name)(1).astype("float16")
    np.testing.assert_array_equal(getattr(var, name)(1).eval({var: x}), want)


def test_floats_accumulate_widely():
    x = T.fvector()
    assert x.sum().eval({x: np.array([2**30, *[1] * 99, -(2**30)], "float32")}) == 99
    assert (x.sum().dtype, x.sum(dtype="float64").dtype) == ("float32", "float64")


def test_the_gradient_of_a_product_with_zeros():
    array = np.array([[2.0, 3, 4], [0, 3, 4], [0, 0, 4]])
    T.verify_grad(lambda x: x.prod(1), [array], mode=PYTHON)
    T.verify_grad(lambda x: T.grad(x.prod(1).sum(), x), [array], mode=PYTHON)


def test_ddof_over_several_axes():
    x, array = T.dtensor3(), sample(2, 3, 4)
    assert_close(x.var((0, 2), ddof=1).eval({x: array}), array.var((0, 2), ddof=1))


def test_argmax_over_several_axes():
    def reference(x):
        return [x.max((0, 2)), x.transpose(1, 0, 2).reshape(3, -1).argmax(1)]

    check(lambda x: T.max_and_argmax(x, [0, 2]), reference, sample(2, 3, 4))


@pytest.mark.parametrize(
    "build, error",
    [
        (lambda x: x.sum(2), ValueError),
        (lambda x: x.max(-3), ValueError),
        (lambda x: x.sum((0, -2)), ValueError),
        (lambda x: x.sum(0.5), TypeError),
        (lambda x: x.sum(acc_dtype="float32"), TypeError),
        (lambda x: x.var(dof=1), TypeError),
    ],
)
def test_bad_arguments(build, error):
    with pytest.raises(error):
        build(T.dmatrix())
