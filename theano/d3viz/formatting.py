"""A graph as an object of the ``pydot`` library, for programs that go on to edit it."""

from __future__ import annotations

from typing import Any

from theano.gof.subjects import subject_of
from theano.printing.drawing import Drawing, Style, quoted


class PyDotFormatter:
    """Makes ``pydot.Dot`` graphs. With `compact`, nameless intermediate variables are left out."""

    def __init__(self, compact: bool = True) -> None:
        self.compact = compact

    def drawing(self, fct: object, prefix: str = "n") -> Drawing:
        """Return the drawing of a function, a node, a variable or a list of them."""
        return Drawing(subject_of(fct, "d3viz"), Style(self.compact, names_alone=True), prefix)

    def __call__(self, fct: object, graph: Any = None) -> Any:
        """Add the shapes and arrows of `fct` to `graph`, by default a new one, and return it."""
        try:
            import pydot
        except ImportError:
            raise ImportError("PyDotFormatter needs the package pydot") from None
        graph = pydot.Dot(graph_type="digraph") if graph is None else graph
        drawing = self.drawing(fct, f"g{len(graph.get_nodes())}n")

        def escaped(attributes: dict[str, str]) -> dict[str, Any]:
            return {key: quoted(value) for key, value in attributes.items()}

        for name, attributes in drawing.shapes.items():
            graph.add_node(pydot.Node(name, **escaped(attributes)))
        for source, target, attributes in drawing.arrows:
            graph.add_edge(pydot.Edge(source, target, **escaped(attributes)))
        return graph
