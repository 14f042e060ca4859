import numpy as np
import pytest

import theano
import theano.tensor as T


@pytest.mark.parametrize(
    "kind, value",
    [
        (T.bscalar, 127),
        (T.fscalar, 0.5),
        (T.fscalar, float("nan")),
        (T.dscalar, True),
        (T.dscalar, 2**70),
        (T.lvector, [1.0, 2.0]),
        (T.lvector, []),
        (T.dvector, range(3)),
        (T.dvector, np.ones(2, "int32")),
        (T.dvector, np.ones(2, ">f8")),
        (T.dvector, np.frombuffer(bytes(17), offset=1)),
        (T.drow, np.ma.ones((1, 2))),
    ],
)
def test_values_that_convert(kind, value):
    array = kind.filter(value)
    assert type(array) is np.ndarray and array.dtype == kind.dtype and array.flags.aligned
    np.testing.assert_array_equal(array, value)


@pytest.mark.parametrize(
    "kind, value",
    [
        (T.bscalar, 128),
        (T.TensorType("uint64", []), -1),
        (T.lscalar, 2**63),
        (T.lscalar, 2**70),
        (T.dscalar, 10**400),
        (T.lscalar, 0.5),
        (T.lscalar, float("nan")),
        (T.fscalar, 0.1),
        (T.dscalar, 1j),
        (T.dscalar, None),
        (T.fvector, np.ones(2)),
        (T.dvector, 1.0),
        (T.dvector, ["1"]),
        (T.dvector, np.ma.masked_equal([0.0, 1], 0)),
        (T.dmatrix, [[1], [1, 2]]),
        (T.drow, np.ones((2, 2))),
    ],
    ids=lambda item: str(item)[:30],
)
def test_values_that_are_refused(kind, value):
    with pytest.raises(TypeError):
        kind.filter(value)


def test_downcasts():
    assert T.bvector.filter(np.array([1.9]), allow_downcast=True) == 1
    with theano.change_flags(floatX="float32"):
        assert T.fscalar.filter(0.1) == np.float32(0.1)
        with pytest.raises(TypeError):
            T.fscalar.filter(0.1, allow_downcast=False)


def test_equality():
    assert T.TensorType(np.float32, [0, 1]) == T.fcol != T.frow
    assert hash(T.dcol.clone(dtype="float32")) == hash(T.fcol)
    with pytest.raises(TypeError, match="Unsupported"):
        T.TensorType("object", [])


def test_variables_may_forget_that_an_axis_is_broadcastable():
    assert T.dmatrix.filter_variable(T.drow()).type == T.dmatrix
    with pytest.raises(TypeError):
        T.drow.filter_variable(T.dmatrix())


def test_comparing_values():
    a = np.array([1, np.nan, np.inf])
    assert T.dvector.values_eq(a, a.copy()) and not T.dvector.values_eq(a, a + 1e-9)
    assert T.dvector.values_eq_approx(a, a + 1e-9) and not T.dvector.values_eq_approx(a, a[:1])


@pytest.mark.parametrize(
    "value, dtype",
    [(127, "int8"), (128, "int16"), (2**63, "uint64"), (0.5, "float32"), (0.1, "float64")],
)
def test_python_numbers_take_the_smallest_dtype(value, dtype):
    assert T.constant(value).dtype == dtype


def test_a_constant_keeps_its_own_copy():
    array = np.ones((1, 2))
    constant = T.constant(array)
    array += 1
    assert constant.broadcastable == (True, False) and constant.data.tolist() == [[1, 1]]
