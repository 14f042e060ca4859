"""What a notebook shows, and the page of d3viz, also as a browser sees them.

Without Chromium the browser's tests are skipped, unless THEANO_TEST_BROWSER names one.
"""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.d3viz import d3viz

NAMES = [
    "<script>window.ran=1</script>",
    "</svg></pre><img src=x onerror=window.ran=1>",
    'a&lt;b &amp; "c" \\N --> é',
]
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def model():
    a, b, c = (T.fvector(name) for name in NAMES)
    steps = theano.scan(lambda r, h: T.tanh(r + h), a, T.zeros((), "float32"), name=NAMES[1])[0]
    result = steps * b + c + T.arange(3, dtype="int64").astype("int64")
    result.name = NAMES[1]
    f = theano.function([a, b, c], result, name=NAMES[0], profile=theano.ProfileStats(False))
    f(*np.ones((3, 3), "float32"))
    return result, f


@pytest.fixture
def browse(tmp_path):
    """Return a function that opens a page, and gives what a script then returns in it."""
    browser = os.environ.get("THEANO_TEST_BROWSER") or shutil.which("chromium")
    if not browser:
        pytest.skip("needs Chromium")

    def opened(page, script):
        probe = (
            "<script>window.onerror = message => { window.ran = message; };"
            "addEventListener('load', () => { const out = document.createElement('output');"
            f"out.textContent = JSON.stringify((() => {{ {script} }})());"
            "document.body.append(out); });</script>"
        )
        (path := tmp_path / "page.html").write_text(page + probe, "utf-8")
        flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
        flags += "disable-component-update disable-sync dump-dom" + " no-sandbox" * is_root
        command = [browser, *(f"--{flag}" for flag in flags.split()), path.as_uri()]
        command += [
            f"--user-data-dir={tmp_path / 'browser'}",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
        found = re.search("<output>(.*)</output>", done.stdout, re.S)
        assert found, done.stderr
        return json.loads(html.unescape(found[1]))

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    return opened


@needs_graphviz
def test_names_stay_text_in_a_notebook(browse, monkeypatch):
    var, f = model()
    cells = [var._repr_html_(), f._repr_html_()]
    with monkeypatch.context() as without_graphviz:
        without_graphviz.setenv("PATH", "")
        cells.append(var._repr_html_())
    seen = browse(
        "<meta charset=utf-8>" + "".join(f"<section>{cell}</section>" for cell in cells),
        """const all = (where, what) => [...where.querySelectorAll(what)];
        return {ran: window.ran ?? null, cells: all(document, "body > section").map(cell => ({
            text: cell.textContent, live: all(cell, "script, img, a, link, [href], [id]").length,
            widths: all(cell, "details[open] svg").map(svg => svg.getBoundingClientRect().width),
            titles: all(cell, "summary").map(title => title.textContent)}))};""",
    )
    variable, function, text = seen["cells"]
    assert seen["ran"] is None
    for cell in seen["cells"]:
        assert all(name in cell["text"] for name in NAMES) and not cell["live"]
    assert variable["widths"][0] > 100 and function["widths"][0] > 100 and not text["widths"]
    assert function["titles"][0] == f"{NAMES[0]}: optimized graph"
    assert function["titles"][1].startswith("Inside") and function["titles"][-1] == "Profile"
    assert "Time in 1 calls" in function["text"]


@needs_graphviz
def test_the_page_of_d3viz_works_and_its_names_stay_text(browse, tmp_path):
    d3viz(model()[1], tmp_path / "graph.html")
    seen = browse(
        (tmp_path / "graph.html").read_text("utf-8"),
        """const all = what => [...document.querySelectorAll(what)], seen = {};
        const fire = (target, kind) => target.dispatchEvent(new MouseEvent(kind, {bubbles: true}));
        const labelled = text => all(".node").find(node => node.textContent.includes(text));
        seen.labels = all(".node").map(node => node.textContent.trim());
        fire(labelled("onerror"), "click");
        [seen.details, seen.faded] = [all("#details")[0].textContent, all(".node.faded").length];
        all("#search")[0].value = "window.ran=1</scr";
        fire(all("#search")[0], "input");
        seen.found = all(".node:not(.faded)").map(node => node.textContent.trim());
        all("#heat")[0].click();
        seen.hot = all("ellipse").filter(shape => shape.style.fill).length;
        fire(labelled("for{"), "dblclick");
        seen.view = all("#views")[0].selectedOptions[0].text;
        return {...seen, images: all("img").length, ran: window.ran ?? null};""",
    )
    assert seen["ran"] is None and not seen["images"] and set(NAMES) <= set(seen["labels"])
    assert NAMES[1] in seen["details"] and 0 < seen["faded"] < len(seen["labels"])
    assert seen["found"] == [NAMES[0]] and seen["hot"]
    assert seen["view"].startswith(f"{NAMES[0]} > for{{")


def test_a_notebook_gets_no_folder_names():
    page = model()[1]._repr_html_()
    assert "test_notebook.py, line" in page and os.path.dirname(__file__) not in page


@needs_graphviz
def test_a_huge_graph_is_cut():
    x = deep = T.vector("x" * 100_000)
    for _ in range(5000):
        deep = T.tanh(deep)
    wide = T.add(*(T.vector() for _ in range(5000)))
    assert "of 5000 nodes" in deep._repr_html_() and "...</pre>" in wide._repr_html_()
    assert all(len(var._repr_html_()) < 300_000 for var in (deep, wide, x))


def test_every_kind_of_variable_shows():
    kinds = [theano.shared(np.ones(3), "w\0\ud800"), T.constant(2), theano.scalar.float64() * 2]
    assert all(var._repr_html_().encode().startswith(b"<details open>") for var in kinds)
    assert "Profile" not in theano.function([], kinds[0])._repr_html_()
