import json
import os
import re
import shutil
from xml.etree import ElementTree

import pytest

import theano
import theano.tensor as T
from theano import d3viz
from theano.ifelse import ifelse
from theano.printing import Print, debugprint, pydotprint, pydotprint_variables

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
AWKWARD = 'a"b\\N </script> &amp; %s {é} \\'
x = T.dvector("x")


def texts(svg):
    return [e.text for e in ElementTree.fromstring(svg).iter() if e.tag.endswith("}text")]


def loop():
    return theano.scan(T.tanh, outputs_info=x, n_steps=3, name="steps")[0]


def test_print_shows_attributes_and_passes_gradients(capsys):
    out = Print("%s {}", ["shape", "max"])(x) * 5
    assert theano.function([x], [out, T.grad(out.sum(), x)], "FAST_RUN")([2]) == [10, 5]
    assert capsys.readouterr().out == "%s {} shape = (1,)\n%s {} max = 2.0\n"


def test_debugprint_shows_inner_graphs():
    for subject in (loop(), theano.function([x], loop()), theano.OpFromGraph([x], [T.tanh(x)])(x)):
        outer, inner = debugprint(subject, file="str").split("Inner graphs:")
        assert "tanh" in inner and "tanh" not in outer


def test_debugprint_remembers_across_calls():
    e, done, used = T.exp(x), {}, {}
    debugprint(e, file="str", done=done, used_ids=used)
    lines = debugprint(-e, file="str", done=done, used_ids=used).splitlines()
    assert len(lines) == 2 and used[e.owner] in lines[1] and used[e.owner] not in lines[0]


def test_debugprint_shows_storage_and_clients():
    s = theano.shared(7.5, "s")
    text = debugprint(
        theano.function([], [-s, T.exp(s)], "FAST_COMPILE"),
        -1,
        False,
        "str",
        print_storage=True,
        print_clients=True,
    )
    assert re.search(r"s \[.*\] \[array\(7.5\)\] clients: \[.*\], \[.*\]", text)


@needs_graphviz
def test_names_stay_text():
    v = T.dvector(AWKWARD)
    image = pydotprint([-v, -T.dvector(AWKWARD)], format="svg", return_image=True)
    assert texts(image._repr_svg_()).count(AWKWARD) == 2 and image._repr_png_() is None


@needs_graphviz
def test_files_branches_and_depth(tmp_path):
    c = T.iscalar()
    f = theano.function([c, x], ifelse(c, loop()[0], -x), "FAST_COMPILE")
    pydotprint(f, tmp_path / "f", format="svg", cond_highlight=True, scan_graphs=True)
    assert {"then", "else"} <= set(texts((tmp_path / "f.svg").read_bytes()))
    assert any("tanh" in path.read_text() for path in tmp_path.glob("f_scan_*.svg"))
    pydotprint_variables(-T.exp(x), tmp_path / "near.svg", "svg", depth=1)
    assert "x" not in texts((tmp_path / "near.svg").read_bytes())
    with pytest.raises(RuntimeError, match="Graphviz failed.*nonsense"):
        pydotprint(x, format="nonsense", return_image=True)


def test_without_graphviz(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="needs Graphviz"):
        pydotprint(x, tmp_path / "x")
    d3viz.d3write(-x, tmp_path / "x.dot")
    assert (tmp_path / "x.dot").read_text().count("->") == 2


@needs_graphviz
def test_the_page_holds_everything(tmp_path):
    d3viz.d3viz(loop() + T.dscalar(AWKWARD), tmp_path / "new" / "page.html")
    (path,) = (tmp_path / "new").iterdir()
    page = path.read_text("utf-8")
    assert page.count("</script>") == 2 and not re.search(
        r"<(script|link|img)[^>]*(src|href)=", page
    )
    outer, inner = json.loads(re.search(r'json">(.*?)</script>', page)[1])
    assert AWKWARD in texts(outer["svg"]) and "tanh" in inner["svg"]


def test_pydot_objects():
    pytest.importorskip("pydot")
    formatter = d3viz.formatting.PyDotFormatter()
    assert len({node.get_name() for node in formatter(-x, formatter(-x)).get_nodes()}) == 6


@needs_graphviz
def test_a_page_names_no_folder(tmp_path):
    d3viz.d3viz(T.exp(T.dvector("x")), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "test_pictures.py" in page and os.path.dirname(__file__) not in page
