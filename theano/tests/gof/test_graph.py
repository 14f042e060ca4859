import pytest

import theano
import theano.tensor as T
from theano.gof import Apply, Constant, generic, graph
from theano.tests.gof.toys import Toy, f, g, h, variables


def test_apply_owns_its_outputs():
    x, y, z = variables()
    node = Apply(f, [x], [y, z])
    assert (z.owner, z.index, node.nin, node.nout) == (node, 1, 1, 2)
    with pytest.raises(ValueError, match="another node"):
        Apply(g, [x], [y])
    with pytest.raises(TypeError, match="Variables"):
        Apply(g, [1], [])
    with pytest.raises(AttributeError, match="default_output"):
        node.default_output()


def test_walks():
    x, y, z = variables()
    inner = g(x, y)
    out = f(inner, h(inner), z)
    assert graph.inputs([out]) == [x, y, z]
    assert graph.inputs([x, y, z]) == [z, y, x] and graph.inputs([inner, z]) == [z, x, y]
    assert graph.orphans([x, y], [out]) == [z]
    assert x not in graph.ancestors([out], blockers=[inner])
    assert [node.op for node in graph.io_toposort([], [out])] == [g, h, f]
    assert [node.op for node in graph.io_toposort([inner], [out])] == [h, f]
    assert graph.as_string([], [out]) == ["f(*1 -> g(x, y), h(*1), z)"]


def test_orderings_and_cycles():
    (x,) = variables("x")
    a, b = f(x).owner, g(x).owner
    assert graph.io_toposort([x], [a.out, b.out], {a: [b]}) == [b, a]
    with pytest.raises(ValueError, match="cycle"):
        graph.io_toposort([x], [a.out], {a: [b], b: [a]})


@pytest.mark.parametrize("copy_inputs", [True, False])
def test_clone(copy_inputs):
    x, y = variables("xy")
    out = f(g(x), y)
    (new_x, _), (new,) = graph.clone([x, y], [out], copy_inputs)
    assert (new_x is not x) == copy_inputs and new.owner is not out.owner
    assert graph.as_string([], [new]) == ["f(g(x), y)"]


def test_props_give_equality():
    assert Toy("f") == f != g and hash(Toy("f")) == hash(f)


def test_constants_are_equal_by_type_and_value():
    assert Constant(generic, 1).equals(Constant(generic, 1))
    assert not Constant(generic, 1).equals(Constant(generic, 1.0))
    assert not T.constant(0.0).equals(T.constant(-0.0))
    assert T.constant(float("nan")).equals(T.constant(float("nan")))


def test_eval():
    x, y = T.dscalars("x", "y")
    z = x - y
    assert (z.eval({x: 3, y: 1}), z.eval({y: 3, x: 1})) == (2, -2)
    with pytest.raises(theano.gof.MissingInputError, match="y"):
        z.eval({x: 1})
