"""What a notebook shows for a variable or a function: HTML without scripts or links."""

from __future__ import annotations

import re

from theano.gof.graph import Apply, Variable, as_html
from theano.gof.subjects import Subject, inner_subject, subject_of
from theano.gof.tree import debugprint

#: Graphviz lays out so many shapes and arrows in well under a second.
_MOST_PARTS = 500
_MOST_INNER_GRAPHS = 4
_MOST_LINES, _MOST_COLUMNS, _MOST_LEVELS = 200, 200, 30
_FRAME = "overflow:auto;max-height:40em"


def _escaped(text: object) -> str:
    from html import escape

    return escape("".join(c if c.isprintable() else "?" for c in str(text)[:_MOST_COLUMNS]))


def text_block(lines: list[str]) -> str:
    """Return the first of `lines`, as text."""
    shown = lines[:_MOST_LINES] + ["..."] * (len(lines) > _MOST_LINES)
    return f'<pre style="{_FRAME};white-space:pre">' + "\n".join(map(_escaped, shown)) + "</pre>"


def _section(title: object, content: str, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}><summary>{_escaped(title)}</summary>{content}</details>"


def _near(subject: Subject) -> tuple[int, dict[Apply, None]]:
    """Return how many steps back from the outputs can be drawn, and the nodes within them."""
    near: dict[Apply, None] = {}
    level, depth, parts = dict.fromkeys(x.owner for x in subject.outputs if x.owner), 0, 0
    while level and (parts := parts + sum(2 + len(node.inputs) for node in level)) <= _MOST_PARTS:
        near.update(level)
        owners = (var.owner for node in level for var in node.inputs)
        level, depth = dict.fromkeys(n for n in owners if n and n not in near), depth + 1
    return depth, near


def _picture(subject: Subject) -> str:
    """Draw the graph, or its last steps. Without Graphviz, or if it is too wide, write it."""
    import shutil

    from theano.printing.drawing import Drawing, Style, render

    (depth, near), count = _near(subject), len(subject.nodes())
    drawing = Drawing(subject, Style(max_label_size=50, depth=depth))
    fits = len(drawing.shapes) + len(drawing.arrows) <= 2 * _MOST_PARTS and (near or not count)
    if not (fits and shutil.which("dot")):
        tree = debugprint(subject.outputs, _MOST_LEVELS, print_type=True, file="str")
        return text_block(str(tree).splitlines())
    svg = render(drawing, "svg").decode()
    # Identifiers would clash between the cells of a notebook, and would show as tips.
    svg = re.sub(
        r'(?s)<!--.*?-->|<title>.*?</title>|(?<=<g) id="\w+"', "", svg[svg.index("<svg") :]
    )
    note = f"<p>The last {len(near)} of {count} nodes.</p>" if len(near) < count else ""
    return f'{note}<div style="{_FRAME}">{svg}</div>'


def _graphs(subject: Subject, title: str) -> str:
    parts, pending = [_section(title, _picture(subject), True)], [(subject, "Inside")]
    for outer, place in pending:
        for node in outer.nodes():
            if len(pending) <= _MOST_INNER_GRAPHS and (inner := inner_subject(node)):
                pending.append((inner, f"{place} {node.op} >"))
                parts.append(_section(f"{place} {node.op}", _picture(inner)))
    return "".join(parts)


@as_html.fill
def variable_html(var: Variable) -> str:
    """Return the graph of `var`."""
    return _graphs(Subject([var]), f"{var}: {var.type}")


def function_html(function: object, name: str | None, profile: str) -> str:
    """Return the optimized graph of `function`, and the HTML of its `profile` if it has one."""
    graphs = _graphs(subject_of(function, "a notebook"), f"{name or 'Function'}: optimized graph")
    return graphs + (profile and _section("Profile", profile, True))
