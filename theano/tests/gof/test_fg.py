import pytest

import theano.tensor as T
from theano import gof
from theano.tests.gof.toys import f, g, graph_of, h, variables


def test_the_graph_is_copied():
    x, y = variables("xy")
    out = f(x, y)
    fgraph = gof.FunctionGraph([x, y], [out])
    assert fgraph.outputs[0] is not out and out.fgraph is None and str(fgraph) == "[f(x, y)]"


def test_replace_imports_and_prunes():
    fgraph = graph_of(lambda x, y: f(g(h(x)), y), gof.NodeFinder())
    (x, y), top = fgraph.inputs, fgraph.outputs[0].owner
    fgraph.replace(top.inputs[0], h(y))
    fgraph.check_integrity()
    assert str(fgraph) == "[f(h(y), y)]"
    assert (x.clients, len(y.clients), top.out.clients) == ([], 2, [("output", 0)])
    assert (fgraph.get_nodes(g), len(fgraph.get_nodes(h))) == ([], 1)


def test_a_replacement_may_use_what_it_replaces():
    fgraph = graph_of(lambda x, y: [f(x), x])
    fgraph.replace(fgraph.inputs[0], g(fgraph.inputs[0]))
    assert str(fgraph) == "[f(*1 -> g(x)), *1]"


@pytest.mark.parametrize(
    "make, error", [(T.dscalar, TypeError), (lambda: g(gof.generic()), gof.MissingInputError)]
)
def test_a_bad_replacement_undoes_the_others(make, error):
    fgraph = graph_of(lambda x, y: f(g(x), y))
    first, y = fgraph.outputs[0].owner.inputs
    with pytest.raises(error):
        fgraph.replace_all_validate([(first, h(y)), (y, make())])
    fgraph.check_integrity()
    assert str(fgraph) == "[f(g(x), y)]"


def test_a_feature_can_refuse():
    class NoH(gof.Feature):
        def validate(self, fgraph):
            if any(node.op == h for node in fgraph.apply_nodes):
                raise gof.InconsistencyError

    feature = NoH()
    fgraph = graph_of(lambda x, y: f(x, y), feature)
    with pytest.raises(gof.InconsistencyError):
        fgraph.replace_validate(fgraph.outputs[0], h(*fgraph.inputs))
    assert str(fgraph) == "[f(x, y)]"
    fgraph.remove_feature(feature)
    fgraph.replace_validate(fgraph.outputs[0], h(*fgraph.inputs))
    assert str(fgraph) == "[h(x, y)]"


def test_features_hear_of_each_edit(capsys):
    fgraph = graph_of(lambda x, y: f(x), gof.PrintListener())
    fgraph.replace(fgraph.outputs[0], g(fgraph.inputs[1]), "why")
    said = capsys.readouterr().out
    assert "importing g(y) (why)" in said and "pruning f(x) (why)" in said


def test_a_clone_is_independent():
    fgraph = graph_of(f)
    twin = fgraph.clone()
    twin.replace(*twin.inputs)
    assert (str(fgraph), str(twin)) == ("[f(x, y)]", "[f(y, y)]")
