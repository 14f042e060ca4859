"""Truth values, Python's conditions, and NumPy's functions of variables."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from numpy.testing import assert_allclose

import theano
import theano.tensor as T
from theano import gof
from theano.ifelse import ifelse

cases = pytest.mark.parametrize

MASKS = {
    "comparison": (lambda x: x[x > 0], [2, 3]),
    "two comparisons": (lambda x: x[(x > 0) & (x < 3)], [2]),
    "array": (lambda x: x[np.array([False, True, True])], [2, 3]),
    "write": (lambda x: T.set_subtensor(x[x > 0], 0), [-1, 0, 0]),
    "not": (lambda x: x * ~(x > 0), [-1, 0, 0]),
}


@cases("name", MASKS)
def test_a_truth_value_masks_and_negates(name):
    x, (build, expected) = T.dvector("x"), MASKS[name]
    assert build(x).eval({x: [-1, 2, 3]}).tolist() == expected


def test_reshape_with_separate_lengths():
    x = T.dvector("x")
    assert x.reshape(-1, 1).eval({x: [1, 2]}).tolist() == [[1], [2]]
    assert x.reshape((-1,), 1).ndim == 1


def test_a_finite_number_is_not_close_to_infinity():
    a, b = T.dvectors("a", "b")
    result = T.isclose(a, b).eval({a: [1.0, -np.inf, np.inf], b: [np.inf, np.inf, np.inf]})
    assert result.tolist() == [False, False, True]


def test_maximum_of_complex_numbers():
    z = T.zvector()
    assert_allclose(T.maximum(z, 1).eval({z: [2 + 1j, 0j]}), [2 + 1j, 1])


def test_complex_numbers_can_be_ordered():
    z = T.zvector()
    assert (z > 1).eval({z: [2 + 1j, 0j]}).tolist() == [True, False]


@pytest.mark.parametrize("name", ["maximum", "minimum", "gt", "eq"])
def test_a_node_has_the_op_that_built_it(name):
    op, x = getattr(T, name), T.dvector("x")
    assert op(x, 0).owner.op == op


def test_a_rewrite_that_tracks_maximum_fires():
    @gof.local_optimizer([T.maximum])
    def maximum_of_twins(node):
        return node.inputs[:1] if node.inputs[0] is node.inputs[1] else None

    x = T.dvector("x")
    graph = gof.FunctionGraph([x], [T.exp(T.maximum(x, x))])
    gof.EquilibriumOptimizer([maximum_of_twins], max_use_ratio=10).optimize(graph)
    assert len(graph.apply_nodes) == 1


def test_a_pattern_over_maximum_matches():
    x = T.dvector("x")
    graph = gof.FunctionGraph([x], [T.exp(T.maximum(x, x))])
    gof.TopoOptimizer(gof.PatternSub((T.maximum, "a", "a"), "a")).optimize(graph)
    assert len(graph.apply_nodes) == 1


def test_shape_mismatch_with_a_shared_row_says_how_to_broadcast():
    x = T.dmatrix("x")
    with pytest.raises(ValueError, match="broadcastable"):
        (x + theano.shared(np.ones((1, 3)))).eval({x: np.ones((2, 3))})


@cases(
    "move",
    [
        lambda p: p[::-1][::-1],
        lambda p: p.reshape(3, 1).any(1),
        lambda p: T.concatenate([p[:1], p[1:]]),
        lambda p: T.set_subtensor(p[1], 1),
        lambda p: ifelse(p[0], ~p, p),
        lambda p: theano.map(lambda item: ~~item, p)[0],
        lambda p: theano.OpFromGraph([v := T.bvector()], [v > 0])(p),
        lambda p: p * p | T.zeros_like(p),
        lambda p: theano.printing.Print(global_fn=lambda op, value: None)(p),
    ],
)
def test_a_truth_value_stays_one_when_it_is_moved(move):
    x = T.dvector("x")
    assert x[move(x > 0)].eval({x: [-1, 2, 3]}).tolist() == [2, 3]


@cases("count", [lambda p: p.astype("int8"), lambda p: 1 * p, lambda p: T.switch(p, 1, 0)])
def test_a_truth_value_that_was_made_a_number_picks_rows(count):
    x = T.dvector("x")
    assert x[count(x > 0)].eval({x: [-1, 2, 3]}).tolist() == [-1, 2, 2]


@cases(
    "use",
    [
        lambda a, b: T.mean(a == b),
        lambda a, b: (a == b).mean(),
        lambda a, b: a * (b != 0),
        lambda a, b: (a == 1) * 2 + b,
        lambda a, b: (a == 1) * 0.5,
        lambda a, b: a[a != 0],
        lambda a, b: np.ones(2) * (np.ones(2) == a),
        lambda a, b: T.switch((a == 0) or (a == 1), a, b),
        lambda a, b: T.switch((a == 0) | (b > 1), a, b),
        lambda a, b: theano.function([a], a == 0),
    ],
)
def test_python_equality_does_not_enter_a_graph(use):
    with pytest.raises(TypeError, match="tensor.eq|must be an integer|Variable"):
        use(*T.lvectors("a", "b"))


def test_variables_work_in_containers():
    a, b = T.lvectors("a", "b")
    assert a in [1, None, "a", np.ones(2), b, a] and b not in [a] and [a, b].index(b) == 1
    assert {a: 1, b: 2}[b] == 2 and len({a, b, a}) == 2 and (a, b) == (a, b) != (b, a)
    assert sum(n == -1 for n in (a, -1, b)) == 1 and a and a != b


@cases("compat", ["0.7", "1.0"])
@cases(
    "condition",
    [
        lambda x: T.neq(x, 0),
        lambda x: T.isnan(x).any(),
        lambda x: T.isnan(x).sum(),
        lambda x: ~(x > 0)[0] & (x[1] < 1),
        lambda x: T.allclose(x, 0),
        lambda x: x.astype("bool"),
    ],
)
def test_no_symbolic_condition_counts_as_true(condition, compat):
    with theano.change_flags(compat=compat), pytest.raises(TypeError, match="no truth value"):
        bool(condition(T.dvector("x")))


@cases(
    "function",
    [
        np.argmax,
        np.exp,
        scipy.special.erf,
        lambda x: np.dot(x, x),
        lambda x: np.mean(x, axis=0),
        lambda x: np.maximum(x, 3),
        lambda x: np.concatenate([x, np.ones((1, 2))], 0),
        lambda x: np.where(x > 2, x, 0),
        lambda x: np.ones((2, 2)) @ x,
    ],
)
def test_numpy_builds_the_same_expression(function):
    x, data = T.dmatrix("x"), np.array([[1.0, 2.0], [3.0, 4.0]])
    assert_allclose(function(x).eval({x: data}), function(data))


@cases(
    "function",
    [np.asarray, np.gradient, np.subtract.reduce, np.linalg.cond, lambda x: np.sum([x, x])]
    + [lambda x: np.array_equal(x, x)],
)
def test_numpy_does_not_take_a_vector_variable_for_one_item(function):
    with pytest.raises(TypeError, match="symbolic variable"):
        function(T.dvector("x"))


def test_numpy_still_takes_lists_of_scalars_and_adds_in_place():
    x, total = T.dmatrix("x"), np.ones(2)
    total += x[0]
    results = theano.function([x], [np.prod([x.shape[0], x.shape[1]]), total])(np.ones((3, 2)))
    assert [result.tolist() for result in results] == [6, [2, 2]]


@cases("use", [lambda x, m: x + m, lambda x, m: m * x, lambda x, m: T.constant(m, dtype="float32")])
def test_a_masked_array_does_not_lose_its_mask(use):
    with pytest.raises(TypeError, match="mask"):
        use(T.dvector("x"), np.ma.array([1.0, 99.0], mask=[0, 1]))


def test_a_reshape_to_another_size_is_not_hidden_by_the_next():
    x = T.dvector("x")
    with pytest.raises(ValueError, match="cannot reshape"):
        theano.function([x], x.reshape((2, 2)).flatten())([1, 2])


def test_numpy_lists_the_items_of_a_shape():
    assert (np.atleast_1d(T.dmatrix().shape) == 1).tolist() == [False, False]
