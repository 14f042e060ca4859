import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import gof
from theano.gof import graph, utils

x, y = T.dvectors("x", "y")


def after(rewrite, *outputs):
    fgraph = gof.FunctionGraph([x, y], list(outputs))
    gof.EquilibriumOptimizer([rewrite]).optimize(fgraph)
    return ", ".join(map(theano.pp, fgraph.outputs))


def test_names_numbers_and_constraints():
    cancel = gof.PatternSub((T.sub, (T.add, "a", "b"), "b"), "a")
    assert after(cancel, (x + y) - y, (x + y) - x) == "x, ((x + y) - x)"
    square = gof.PatternSub((T.pow, "a", 2), (T.mul, "a", "a"))
    assert after(square, x**2, x**3) == f"(x * x), {theano.pp(x**3)}"
    only_x = {"pattern": "a", "constraint": lambda var: var.name == "x"}
    assert after(gof.PatternSub((T.neg, only_x), "a"), -x, -y) == "x, (-y)"


def test_shared_results_and_skipped_identities():
    pattern, e = (T.log, (T.exp, "a")), T.exp(x)
    assert after(gof.PatternSub(pattern, "a"), T.log(e), e) == "log(exp(x)), exp(x)"
    assert after(gof.PatternSub(pattern, "a", True), T.log(e), e) == "x, exp(x)"

    def skip(var):
        return var.owner.inputs[0] if var.owner and var.owner.op == T.abs_ else None

    assert after(gof.PatternSub(pattern, "a", skip_identities_fn=skip), T.log(abs(e))) == "x"


def test_a_result_of_another_type_is_not_taken():
    assert after(gof.PatternSub((T.neg, "a"), (T.sum, "a")), -x) == "(-x)"
    with pytest.raises(ValueError, match="uses b"):
        gof.PatternSub((T.neg, "a"), "b")


def test_op_sub_and_op_remove():
    assert after(gof.OpSub(T.add, T.mul), x + y - x) == "((x * y) - x)"
    assert after(gof.OpRemove(T.neg), -x + y) == "(x + y)"


def test_a_canonizer_of_ones_own():
    def calculate(num, denum, aslist=False, out_type=None):
        value = np.prod(num) / np.prod(denum)
        return [value] * int(value != 1) if aslist else value

    rule = T.opt.Canonizer(T.mul, T.true_div, T.inv, calculate)
    assert after(rule, (2 * x * y) / (y * 2), x / y) == "x, (x / y)"
    assert after(rule, (x / y) / y) == "(x / (y * y))"


def test_broadcast_like():
    fgraph = gof.FunctionGraph([x], [-x])
    filled = T.opt.broadcast_like(2, fgraph.inputs[0], fgraph)
    assert filled.type == x.type and filled.eval({fgraph.inputs[0]: [0, 0]}).tolist() == [2, 2]


def test_comparing_graphs():
    assert graph.is_same_graph(x * 2 + y, x * 2 + y) and not graph.is_same_graph(x * 2, x * 3)
    assert not graph.is_same_graph(x - y, y - x) and graph.is_same_graph(-x, -y, {x: y})
    assert not graph.is_same_graph(*T.max_and_argmax(x))
    assert graph.equal_computations([x - y], [y - x], [x, y], [y, x])
    assert not graph.equal_computations([-x], [-y])
    a = b = x
    for _ in range(3000):
        a, b = a + a, b + b
    assert graph.is_same_graph(a, b)


def test_walks():
    e, clients = T.exp(x), {}
    out = e + y
    assert graph.io_toposort([], [out], clients=clients) == graph.list_of_nodes([], [out])[::-1]
    assert clients[e] == [out.owner] and graph.ops([e], [out]) == {out.owner}
    assert graph.is_in_ancestors(out.owner, e.owner) > graph.is_in_ancestors(e.owner, out.owner)
    assert graph.general_toposort([3], lambda n: range(n)) == [0, 1, 2, 3]
    assert graph.as_string([], [out], lambda v: v.name * 2, lambda n, a: "|".join(a)) == ["xx|yy"]


def test_utilities():
    assert utils.toposort({"b": {"a"}, "a": set()}) == ["a", "b"]
    variables = utils.give_variables_names([T.scalar(name) for name in ("a", "a", "a_0", None)])
    assert len({var.name for var in variables}) == 4 and variables[2].name == "a_0"
    with pytest.warns(FutureWarning, match="m.abs is deprecated"):
        assert utils.deprecated("m")(abs)(-1) == 1


def test_linkers_side_by_side():
    seen = []

    def run(position, node, *thunks):
        for thunk in thunks:
            thunk()

    def note(position, node, *thunks):
        seen.append([float(thunk.outputs[0][0][0]) for thunk in thunks])

    linker = gof.link.WrapLinkerMany([gof.OpWiseCLinker(), gof.PerformLinker()], [run, note])
    assert theano.function([x], -(x + x), theano.Mode(linker, None))([1]) == -2
    assert seen == [[2, 2], [-2, -2]]
