import pytest

from theano import gof
from theano.tests.gof.toys import Toy, destroy, f, g, graph_of, view

tolerant = Toy("tolerant", destroy_map={0: [0]}, destroyhandler_tolerate_same=[(0, 1)])


@pytest.mark.parametrize(
    "build, safe",
    [
        (lambda x, y: [destroy(x), f(x)], True),
        (lambda x, y: destroy(destroy(view(x)), y), True),
        (lambda x, y: tolerant(x, x), True),
        (lambda x, y: tolerant(x, view(x)), False),
        (lambda x, y: destroy(x, x), False),
        (lambda x, y: f(destroy(x), x), False),
        (lambda x, y: f(destroy(view(x)), view(x)), False),
        (lambda x, y: [destroy(x), destroy(view(x))], False),
        (lambda x, y: [destroy(x), view(x)], False),
        (lambda x, y: [destroy(x, y), destroy(y, x)], False),
        (lambda x, y: destroy(view(gof.Constant(gof.generic, 1))), False),
    ],
)
def test_consistency(build, safe):
    assert graph_of(build, gof.DestroyHandler()).consistent() == safe


def test_readers_of_any_view_run_first():
    fgraph = graph_of(lambda x, y: [destroy(x), f(view(x)), g(x)], gof.DestroyHandler())
    assert fgraph.toposort()[-1].op == fgraph.clone().toposort()[-1].op == destroy
    assert [node.op for node in fgraph.destroyers(fgraph.inputs[0])] == [destroy]


def test_an_unsafe_replacement_is_undone():
    fgraph = graph_of(lambda x, y: f(g(x), x), gof.DestroyHandler())
    inner, x = fgraph.outputs[0].owner.inputs
    with pytest.raises(gof.InconsistencyError):
        fgraph.replace_validate(inner, destroy(x))
    assert fgraph.consistent() and str(fgraph) == "[f(g(x), x)]"
