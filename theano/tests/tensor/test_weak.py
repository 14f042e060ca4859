"""Dtypes that the user did not choose, and writes that do not fit."""

import pickle

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import theano
import theano.sparse as S
import theano.tensor as T
from theano.ifelse import ifelse
from theano.tensor import inplace
from theano.tests.support import FAST, PYTHON

cases = pytest.mark.parametrize

LITERALS = {
    "power": (lambda x: T.pow(2, 9), 512),
    "squares": (lambda x: (T.arange(20) ** 2).sum(), 2470),
    "scaled comparison": (lambda x: (x > 0) * 100 * 2, [0, 200, 200]),
    "matches": (lambda x: T.dot(T.tile(x, (100,)) > 0, T.tile(x, (100,)) > 1), 200),
    "counter": (
        lambda x: theano.scan(lambda i: i + 1, None, T.constant(0), n_steps=200)[0][-1],
        200,
    ),
    "logarithm": (lambda x: x * T.log(2), np.log(2) * np.array([-1, 2, 3])),
    "root": (lambda x: x / T.sqrt(2.0), np.array([-1, 2, 3]) / np.sqrt(2)),
}


@cases("name", LITERALS)
def test_a_dtype_that_the_user_did_not_choose_loses_nothing(name):
    x, (build, expected) = T.dvector("x"), LITERALS[name]
    result = theano.function([x], build(x), on_unused_input="ignore")([-1, 2, 3])
    assert_allclose(result, expected, rtol=1e-14)


def test_a_float32_equals_the_literal_that_it_was_made_from():
    x, data = T.fvector("x"), np.float32([0.1])
    assert_array_equal(theano.function([x], [T.eq(x, 0.1), x > 0.1])(data), [[1], [0]])


def test_an_empty_list_has_the_dtype_floatx():
    with theano.change_flags(floatX="float32"):
        assert T.concatenate([T.as_tensor_variable([]), T.fvector()]).dtype == "float32"


def test_python_integer_beyond_64_bits_in_a_float_expression():
    x = T.dscalar("x")
    assert_allclose((2**64 / x).eval({x: 1}), 2.0**64)


def test_adding_floats_in_place_to_integers_casts_the_sum():
    i, x = T.lvector(), T.dvector()
    inputs = [theano.In(i, mutable=True), x]
    f = theano.function(inputs, inplace.add_inplace(i, x), accept_inplace=True)
    assert f(np.array([2, 3]), [-0.5, -0.5]).tolist() == [1, 2]


@cases(
    "build",
    [
        lambda x: x * T.arange(3),
        lambda x: x * ((x > 0) * 2 - 1),
        lambda x: x * T.log(2),
        lambda x: T.switch(x > 0, 1, 0) * x,
        lambda x: x * (T.arange(300) ** 2)[:3],
        lambda x: T.sqrt(T.arange(300) ** 3),
        lambda x: x / T.dot(x > 0, x > 1),
        lambda x: T.stack([x[0], T.pow(3, 12)]),
        lambda x: ifelse(x[0] > 0, x[1], T.pow(3, 12)),
        lambda x: theano.scan(lambda v, i: [v * i, i + 1], x, [None, T.constant(0)])[0][0],
        lambda x: T.grad(x.max() + T.exp(x)[0], x),
    ],
)
def test_float32_programs_stay_in_float32(build):
    with theano.change_flags(floatX="float32", warn_float64="raise"):
        assert build(T.vector("x")).dtype == "float32"


@cases(
    "build, dtype",
    [
        (lambda x: x > 0, "int8"),
        (lambda x: (x > 0) + (x > 1), "int8"),
        (lambda x: (x > 0) * 127, "int8"),
        (lambda x: (x > 0) * 64 * 2, "int16"),
        (lambda x: T.arange(12) ** 2, "int8"),
        (lambda x: T.arange(13) ** 2, "int16"),
        (lambda x: -T.constant(-128), "int16"),
        (lambda x: (x > 0) * 0.5, "float32"),
        (lambda x: (x > 0) / 3.0, "float64"),
        (lambda x: T.arange(0, 1, 0.25) * 4, "float32"),
        (lambda x: T.arange(3.0).sum(), "float64"),
        (lambda x: T.fvector() * T.log(2), "float32"),
        (lambda x: T.bvector() + 100, "int8"),
        (lambda x: T.bvector() * T.arange(100), "int16"),
        (lambda x: T.vector(dtype="uint64") + 1, "uint64"),
        (lambda x: T.vector(dtype="uint64") + T.alloc(1, 2), "uint64"),
        (lambda x: T.arange(20).astype("int8") ** 2, "int8"),
        (lambda x: T.nlinalg.matrix_inverse(T.arange(4.0).reshape(2, 2)), "float64"),
    ],
)
def test_the_dtype_is_the_manuals_where_that_holds_every_result(build, dtype):
    assert build(T.dvector()).dtype == dtype


@cases(
    "build",
    [
        lambda x: x * 0.1,
        lambda x: T.switch(x > 2, x, 0.1),
        lambda x: T.stack([0.1, x[0]]),
        lambda x: T.set_subtensor(x[0], 0.1),
        lambda x: T.cast(0.1, "float64")[None],
        lambda x: T.eq(x * np.float64(0.1), 0.1) * np.float64(0.1),
    ],
)
def test_a_literal_keeps_its_digits_beside_float64_under_floatx_float32(build):
    x = T.dvector()
    with theano.change_flags(floatX="float32"):
        f = theano.function([x], build(x), on_unused_input="ignore")
    assert f([1.0])[0] == 0.1


def test_an_integer_that_cannot_fit_is_refused():
    with pytest.raises(OverflowError, match="64 bits"):
        T.pow(T.constant(3), 50)
    with pytest.raises(OverflowError):
        T.constant(300, dtype="int8")
    with pytest.raises(OverflowError):
        T.full(2, 300, dtype="int8")


@cases("mode", [PYTHON, FAST])
def test_an_integer_to_a_negative_power_is_refused(mode):
    i = T.lvector("i")
    in_loop, _ = theano.scan(lambda k: 10**-k, i)
    for result in (10**-i, in_loop):
        f = theano.function([i], result, mode)
        assert f([-2, 0]).tolist() == [100, 1]
        with pytest.raises(ValueError, match="negative integer power"):
            f([1])


def test_a_write_widens_a_weak_array():
    s = T.dscalar("s")
    assert T.inc_subtensor(T.alloc(0, 2)[0], s).eval({s: 2.5}).tolist() == [2.5, 0]
    assert T.set_subtensor(T.zeros_like(T.arange(2))[0], 300).eval().tolist() == [300, 0]
    assert T.inc_subtensor(T.alloc(0, 1)[[0] * 200], 1).eval() == 200


@cases("value, fits", [(3.0, True), (2.5, False), (300, False), (np.nan, False)])
def test_a_write_to_a_chosen_dtype_is_checked(value, fits):
    x, s = T.bvector("x"), T.dscalar("s")
    f = theano.function([x, s], T.set_subtensor(x[0], s))
    if fits:
        assert f([1], value) == value
    else:
        with pytest.raises(ValueError, match="truncated or would wrap"), np.errstate(all="ignore"):
            f([1], value)


def test_a_widened_value_still_updates_a_variable_of_the_manuals_dtype():
    x, count = T.dscalar(), theano.shared(np.int8(100))
    f = theano.function([x], updates={count: count + T.switch(x > 0, 20, 0)})
    f(1)
    with pytest.raises(ValueError, match="would wrap"):
        f(1)
    assert count.get_value() == 120


def test_counts_of_sparse_comparisons_do_not_wrap():
    a = S.csr_dmatrix("a")
    above = a > a * 0.5
    results = [(above * 200 * 2).toarray(), above.toarray() * 100 * 3, S.dot(above, above.T)]
    values = theano.function([a], results)(scipy.sparse.csr_matrix(np.ones((1, 300))))
    assert [value[0, 0] for value in values] == [400, 300, 300]


def test_a_stored_graph_stays_weak():
    assert (pickle.loads(pickle.dumps(T.arange(20))) ** 2).sum().eval() == 2470


def test_widening_under_test_values():
    with theano.change_flags(compute_test_value="raise"):
        x = T.dvector()
        x.tag.test_value = np.ones(1)
        assert (x / T.sqrt(2.0)).tag.test_value == 1 / np.sqrt(2)


@cases("compat", ["0.7", "1.0"])
def test_a_state_that_starts_as_a_truth_value_may_count(compat):
    x = T.dvector()
    with theano.change_flags(compat=compat):
        counts, _ = theano.scan(lambda item, count: count + 100 * item, x > 0, x[0] > 0)
        seen, _ = theano.scan(lambda item, seen: seen | ~item, x > 0, T.as_tensor(np.False_))
    results = theano.function([x], [-counts, x[seen]])([1, -1, 1])
    assert [result.tolist() for result in results] == [[-101, -101, -201], [-1, 1]]


def test_a_count_of_constant_booleans_stays_an_integer():
    count = T.as_tensor(np.array([True, False, True])).sum()
    assert ((count**2) & 20).eval() == 4 and (count - 3).dtype == "int64"
