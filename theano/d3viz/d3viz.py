"""Writes the page: Graphviz lays each graph out, and ``page.html`` makes it interactive."""

from __future__ import annotations

import json
import re
from pathlib import Path

from theano.d3viz.formatting import PyDotFormatter
from theano.gof.files import write_whole
from theano.gof.graph import Apply, Variable
from theano.gof.hints import FilePath
from theano.gof.subjects import inner_subject
from theano.gof.trace import format_trace, trace_of
from theano.printing.drawing import Drawing, render


def _made_at(var: Variable) -> str:
    """A page is made to be passed on, so it names files without their folders."""
    return re.sub(
        r'(?m)^(  File ").*[/\\](?=.*", line)', r"\1", format_trace(trace_of(var), "Made at")
    )


def _details(drawing: Drawing, item: Apply | Variable) -> str:
    if not isinstance(item, Apply):
        return f"{item}\n{drawing.role(item)}: {item.type}{_made_at(item)}"
    subject, lines = drawing.subject, [str(item.op)]
    lines += [f"input {k}: {var}, {var.type}" for k, var in enumerate(item.inputs)]
    lines += [f"output {k}: {var.type}" for k, var in enumerate(item.outputs)]
    if item in subject.seconds:
        lines.append(f"time: {subject.seconds[item]:.2e}s, {subject.share(item):.1%}")
    return "\n".join(lines) + _made_at(item.outputs[0])


def _views(first: Drawing, title: str) -> list[dict[str, object]]:
    """Describe the graph and each graph inside it. A node's `inner` is a position in the list."""
    pending = [(first, title)]
    views: list[dict[str, object]] = []
    for drawing, name in pending:
        shapes: dict[str, dict[str, object]] = {}
        for item, key in drawing.names.items():
            shapes[key] = {"details": _details(drawing, item)}
            if item in drawing.subject.seconds:
                shapes[key]["share"] = drawing.subject.share(item)
            if isinstance(item, Apply) and (inner := inner_subject(item)):
                shapes[key]["inner"] = len(pending)
                pending.append((Drawing(inner, drawing.style), f"{name} > {item.op}"))
        views.append({"title": name, "svg": render(drawing, "svg").decode(), "shapes": shapes})
    return views


def d3viz(
    fct: object, outfile: FilePath, copy_deps: bool = True, *args: bool, **kwargs: bool
) -> None:
    """Write one HTML file that shows a function or variables, and needs no network.

    There is nothing for `copy_deps` to copy. Further arguments go to `PyDotFormatter`.
    """
    views = _views(
        PyDotFormatter(*args, **kwargs).drawing(fct), getattr(fct, "name", None) or "graph"
    )
    # Without a "<", no name can end the script that holds the data.
    data = json.dumps(views).replace("<", "\\u003c")
    page = Path(__file__).with_name("page.html").read_text("utf-8")
    Path(outfile).parent.mkdir(parents=True, exist_ok=True)
    write_whole(outfile, page.replace("VIEWS_AS_JSON", data).encode())


def d3write(fct: object, path: FilePath, *args: bool, **kwargs: bool) -> None:
    """Write the graph in the dot language. Further arguments go to `PyDotFormatter`."""
    write_whole(path, render(PyDotFormatter(*args, **kwargs).drawing(fct), "raw"))
