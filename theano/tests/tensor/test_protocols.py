"""NumPy's protocols, the namespace of the array API standard, DLPack, and the star import."""

import builtins
import inspect
import math
import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, PYTHON, assert_close, sample

cases = pytest.mark.parametrize


@cases(
    "function",
    [
        np.add.reduce,
        np.multiply.accumulate,
        np.argsort,
        np.around,
        np.cov,
        lambda x: np.logaddexp.reduce(x, axis=1, keepdims=True),
        lambda x: np.subtract.outer(x, x[0]),
        lambda x: np.equal(x, 1.5),
        lambda x: np.divmod(x, 2)[1],
        lambda x: np.einsum("ij,jk", np.eye(2), x, out=None),
        lambda x: np.take_along_axis(x, np.argsort(x, axis=0), 0),
        lambda x: np.diagonal(x, offset=1),
        lambda x: np.searchsorted(x[0], 2, side="right"),
    ],
)
def test_numpy_builds_a_graph(function):
    x, data = T.dmatrix("x"), np.array([[1.5, 2.5], [4.0, 3.0]])
    assert_close(theano.function([x], function(x), PYTHON)(data), function(data))


def test_what_old_programs_ask_numpy():
    x = T.dmatrix()
    assert (np.ndim(x), np.isscalar(x), np.iterable(x), np.iterable(x.shape)) == (2, 0, 0, 1)
    assert "T" in dict(inspect.getmembers(x[0]))
    x.device = "gpu1"
    assert x.device == "gpu1"
    assert np.shape(x).owner.inputs == [x]
    assert not np.ones(2) == x and np.float64(1) != x
    for lengths in (np.append(x.shape, 1), np.hstack([x.shape, 1])):
        assert lengths.dtype == object
        assert x.reshape(tuple(lengths)).eval({x: np.ones((2, 3))}).shape == (2, 3, 1)


def test_an_option_of_numpy_is_not_swallowed():
    x = T.dmatrix()
    for call in (lambda: np.ravel(x, order="F"), lambda: np.add.reduce(x, initial=1)):
        with pytest.raises(TypeError, match="order|initial"):
            call()


def test_the_namespace_has_the_meanings_of_the_standard():
    x = T.fvector()
    xp = x.__array_namespace__(api_version="2023.12")
    assert all(getattr(xp, name) is not None for name in dir(xp) if name != "newaxis")
    assert x.dtype == xp.float32 == xp.result_type(x, xp.int8, 1.0)
    assert xp.isdtype(x.dtype, ("integral", xp.float32)) and not xp.isdtype(x.dtype, "bool")
    assert xp.can_cast(x, xp.float64) and xp.finfo(x).bits == xp.iinfo(xp.int32).bits
    assert list(xp.__array_namespace_info__().dtypes(kind="real floating")) == [
        "float32",
        "float64",
    ]
    assert xp.broadcast_shapes((2, 1), (3,)) == (2, 3)
    results = [
        xp.round(x),
        xp.reshape(x, shape=(1, -1)),
        xp.ones(2, dtype=x.dtype, device=x.device),
    ]
    results = theano.function([x], results, PYTHON)([0.5, 2.5])
    assert [r.tolist() for r in results] == [[0, 2], [[0.5, 2.5]], [1, 1]]
    with pytest.raises(ValueError, match="flag device"):
        xp.zeros(2, device="gpu")
    with pytest.raises(ValueError, match="1999"):
        x.__array_namespace__(api_version="1999.12")


@cases("module", ["theano.tensor", "theano.tensor.basic"])
def test_the_star_hides_nothing_that_the_original_did_not(module):
    names = {}
    exec(f"import math\nfrom numpy import *\nfrom {module} import *", names)
    assert names["math"] is math and names["dot"] is T.dot and names["nnet"] is T.nnet
    for name in ("linspace", "asarray", "linalg", "random", "indices", "abs", "einsum", "equal"):
        assert names[name] is getattr(np, name)
    assert set(T.__all__) & set(dir(builtins)) == set(
        "all any complex divmod max min pow round sum type".split()
    )


def test_new_functions_survive_pickling():
    x = T.dvector()
    y = T.logaddexp(x, T.copysign(1, x)) + T.isfinite(x) + T.clip(x, 0, None)
    twin, result, clip = pickle.loads(pickle.dumps((x, y, T.clip)))
    assert result.eval({twin: [2.0]}) == y.eval({x: [2.0]}) and clip == T.clip


class Foreign:
    """An array that offers nothing but DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()

    def __deepcopy__(self, memo):
        raise AssertionError("only DLPack may be used")


@cases("mode", [PYTHON, FAST])
def test_a_function_takes_dlpack(mode):
    x, data = T.dmatrix("x"), sample(3, 4)
    f = theano.function([theano.In(x, strict=True)], x * 2, mode)
    assert_close(f(Foreign(data.T)), 2 * data.T)
    assert_close(
        theano.function([x], x + 1, mode)(x=Foreign(np.eye(2, dtype="int8"))), np.eye(2) + 1
    )
    y = T.fmatrix()
    with pytest.raises(TypeError, match="loss of precision"):
        theano.function([y], y + 1, mode)(Foreign(data))


def test_shared_variables_and_constants_take_dlpack():
    data = np.ones(3, "float32")
    copied, borrowed = (theano.shared(Foreign(data), borrow=flag) for flag in (False, True))
    fixed, later = T.asarray(Foreign(data)), theano.shared(np.zeros(1, "float32"))
    later.set_value(Foreign(data))
    data[0] = 5
    assert copied.type == T.fvector == T.from_dlpack(Foreign(data)).type
    assert [x.eval()[0] for x in (copied, borrowed, fixed, later)] == [1, 5, 1, 1]


def test_an_array_that_cannot_be_exported_says_why():
    with pytest.raises(ValueError, match="Foreign by DLPack: .*byte order"):
        theano.shared(Foreign(np.ones(2, np.dtype("f8").newbyteorder())))
