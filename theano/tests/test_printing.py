import io

import pytest

import theano
import theano.tensor as T
from theano.printing import debugprint
from theano.tests.support import PYTHON

x, y = T.dvector("x"), T.dvector("y")


def lines(obj, **options):
    return debugprint(obj, file="str", **options).splitlines()


@pytest.mark.parametrize(
    "variable, text",
    [
        (x, "x"),
        (x + y * x, "(x + (y * x))"),
        (-T.exp(x), "(-exp(x))"),
        (T.dot(x, y), "(x \\dot y)"),
    ],
)
def test_pp(variable, text):
    assert theano.pp(variable) == text


def test_pp_names_an_indexed_variable():
    assert theano.pp(x[1:]).startswith("x[")


def test_a_node_is_expanded_once():
    e = T.exp(x)
    assert lines(e + e) == [
        "Elemwise{add,no_inplace} [@A] ''",
        " |Elemwise{exp,no_inplace} [@B] ''",
        " | |x [@C]",
        " |Elemwise{exp,no_inplace} [@B] ''",
    ]


def test_options():
    e = T.exp(x)
    e.name = "e"
    assert len(lines(-e, depth=1)) == 1
    assert len(lines(-e, stop_on_name=True)) == 2
    assert lines([x, y], ids="int") == ["x [@0]", "y [@1]"]
    assert lines(x, ids="", print_type=True) == ["x <TensorType(float64, vector)>"]
    with theano.change_flags(compat="1.0"):
        assert lines(x) == ["x [id A]"]


def test_a_function_shows_its_order():
    f = theano.function([x], -T.exp(x), mode=PYTHON)
    assert [line.split()[-1] for line in lines(f)[:2]] == ["1", "0"]
    assert lines(f.maker.fgraph) == lines(f)


def test_destinations(capsys):
    file = io.StringIO()
    debugprint(x, file=file)
    debugprint(x)
    assert file.getvalue() == capsys.readouterr().out == "x [@A]\n"


def test_bad_arguments():
    with pytest.raises(TypeError, match="one variable"):
        theano.pp([x])
    with pytest.raises(TypeError, match="int"):
        debugprint(3)
    with pytest.raises(ValueError, match="ids"):
        debugprint(x, ids="roman")


def test_deep_graph():
    z = x
    for _ in range(1500):
        z = T.exp(z)
    assert theano.pp(z).count("exp") == len(lines(z)) - 1 == 1500
