import copy

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import In, Out, Param, function, shared
from theano.compile import UnusedInputError
from theano.gof import MissingInputError

x, y = T.dscalars("x", "y")
v = T.dvector("v")


@pytest.fixture(autouse=True, params=["FAST_RUN", "FAST_COMPILE"])
def mode(request):
    with theano.change_flags(mode=request.param):
        yield


def test_the_result_has_the_form_of_the_outputs():
    assert function([x], x)(1) == 1
    assert function([x], [x])(1) == [1]
    assert function([x], {"b": x, "a": -x})(1) == {"b": 1, "a": -1}
    assert function([], [])() == []
    assert function([])() is None


def test_names_and_defaults():
    f = function([x, Param(y, default=10, name="by")], x - y)
    assert [f(1), f(1, 2), f(by=3, x=1), f(1)] == [-9, -1, -2, -9]
    f["by"] = 5
    assert (f(1), f[y], f.container[1].value) == (-4, 5, 5)


@pytest.mark.parametrize(
    "args, kwargs, message",
    [
        ((1,), {}, "Missing required input: y"),
        ((1, 2, 3), {}, "takes 2 arguments"),
        ((1, 2), {"x": 1}, "two values"),
        ((1, 2), {"z": 1}, "no input 'z'"),
        ((1, [2]), {}, '"y" at index 1 of the function "minus".*dimensions'),
        ((1, "2"), {}, "needs numbers"),
        ((1, None), {}, '"y"'),
        ((1, x), {}, "symbolic"),
    ],
)
def test_bad_calls(args, kwargs, message):
    f = function([x, y], x - y, name="minus")
    with pytest.raises(TypeError, match=message):
        f(*args, **kwargs)
    assert f(3, 1) == 2


@pytest.mark.parametrize(
    "build, error, message",
    [
        (lambda s: function(x, x), TypeError, "list"),
        (lambda s: function([s], s), TypeError, "givens"),
        (lambda s: function([T.constant(1)], x), TypeError, "constant"),
        (lambda s: function([x], 3), TypeError, "Variable"),
        (lambda s: function([x], x + y), MissingInputError, "y"),
        (lambda s: function([x, y], x), UnusedInputError, "y"),
        (lambda s: function([x, x], x), UnusedInputError, "twice"),
        (lambda s: function([x], updates={x: x}), TypeError, "shared"),
        (lambda s: function([v], updates={s: v}), TypeError, "update"),
        (lambda s: function([], updates=[(s, s), (s, -s)]), ValueError, "two updates"),
        (lambda s: function([v], x, givens={x: v}), TypeError, "replace x"),
        (lambda s: function([x], x, mode="FAST"), ValueError, "FAST_RUN"),
        (lambda s: function([v], T.inc_subtensor(v[0], 1, True)), TypeError, "accept_inplace"),
    ],
)
def test_bad_definitions(build, error, message):
    with pytest.raises(error, match=message):
        build(shared(0.0))


def test_unused_inputs():
    with pytest.warns(UserWarning, match="y"):
        assert function([x, y], x, on_unused_input="warn")(1, 2) == 1


def test_strictness_and_downcasts():
    narrow = T.fvector()
    with pytest.raises(TypeError, match="precision"):
        function([narrow], narrow)(np.ones(1))
    assert function([narrow], narrow, allow_input_downcast=True)(np.ones(1)).dtype == "float32"
    with pytest.raises(TypeError, match="strict"):
        function([In(v, strict=True)], v)(np.ones(1, "float32"))


def test_an_input_with_state():
    f = function([x, In(y, value=0, update=x + y)], y)
    g = function([In(y, value=f.container[y])], -y)
    assert [f(1), f(2), g(), f(1, 10), f[y]] == [0, 1, -3, 10, 11]


def test_an_inner_variable_as_input():
    inner = T.exp(x)
    assert function([inner], -inner)(2) == -2


def test_updates_are_simultaneous():
    a, b = shared(np.array([1.0])), shared(np.array([2.0]))
    f = function([], a, updates=[(a, b), (b, a + b)])
    assert [r.item() for r in [f(), f(), f(), a.get_value()]] == [1, 2, 3, 5]
    f.fn(n_calls=3)
    assert a.get_value() == 21


def test_default_updates():
    a, b = shared(0), shared(10)
    a.default_update, b.default_update = a + b, b + 1
    for options, wanted in [
        ({}, (10, 11)),
        ({"no_default_updates": True}, (10, 11)),
        ({"no_default_updates": [b]}, (21, 11)),
        ({"updates": {a: -a}}, (-21, 11)),
    ]:
        function([], a, **options)()
        assert (a.get_value(), b.get_value()) == wanted


def test_givens_are_simultaneous_and_reach_updates():
    s = shared(0.0)
    assert function([x, y], x - y, updates={s: x}, givens={x: y, y: x})(1, 3) == 2
    assert s.get_value() == 3
    assert function([v], -x, givens={x: v}, rebuild_strict=False)([1, 2]).tolist() == [-1, -2]


def test_clone():
    assert theano.clone(x - y, {x: y * 2}).eval({y: 3}) == 3
    assert theano.clone([-x], share_inputs=False)[0].owner.inputs[0] is not x


def test_results_share_memory_with_nothing():
    s, t, doubled, given = shared(np.ones(2)), shared(np.ones(2)), v * 2, np.ones(2)
    outputs = [v, v[::-1], s, doubled, doubled, doubled[1:], T.constant([1.0, 2.0])]
    f = function([v], outputs, updates={s: doubled, t: v})
    arrays = [given, *f(given), *f(given), s.get_value(borrow=True), t.get_value(borrow=True)]
    for k, array in enumerate(arrays):
        assert not any(np.shares_memory(array, other) for other in arrays[:k]), k
    assert given.tolist() == [1, 1]


def test_borrowing():
    given = np.ones(2)
    assert function([In(v, borrow=True)], Out(v, borrow=True))(given) is given
    assert function([v], Out(v, borrow=True))(given) is not given


def test_mutable_inputs_that_overlap_or_are_read_only():
    u, given = T.dvector(), np.array([1.0, 2.0, 3.0])
    f = function([In(u, mutable=True), In(v, mutable=True)], u - v)
    assert f(given, given[::-1]).tolist() == [-2, 0, 2]
    frozen = np.broadcast_to(5.0, 3)
    assert f(frozen, np.ones(3)).tolist() == [4, 4, 4] and frozen[0] == 5


def test_trust_input_skips_conversion():
    f = function([v], -v)
    f.trust_input = True
    assert f(np.ones(1)) == -1


def test_copy():
    a, b = shared(1.0), shared(10.0)
    f = function([x], a, updates={a: a + x})
    assert [copy.copy(f)(1), f.copy(swap={a: b})(5), f.copy(delete_updates=True)(7)] == [1, 10, 2]
    assert (a.get_value(), b.get_value()) == (2, 15)
    with pytest.raises(ValueError, match="swap"):
        f.copy(swap={b: a})
