"""``debugprint``: a graph as an indented tree."""

from __future__ import annotations

import sys
from typing import Any

from theano.dialect import dialect
from theano.gof.failure import describe_graph
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Symbolic, Variable


def _letters(number: int) -> str:
    text = ""
    while True:
        number, last = divmod(number, 26)
        text = chr(ord("A") + last) + text
        if not number:
            return text


class _Tree:
    """Writes lines, and remembers the nodes that have been labelled or expanded."""

    def __init__(self, ids: str, print_type: bool, stop_on_name: bool) -> None:
        if ids not in ("CHAR", "int", "id", ""):
            raise ValueError(f"ids must be 'CHAR', 'int', 'id' or '', got {ids!r}")
        self.ids, self.print_type, self.stop_on_name = ids, print_type, stop_on_name
        self.numbers: dict[Any, int] = {}
        self.expanded: set[Apply] = set()
        self.order: dict[Apply, int] = {}
        self.lines: list[str] = []

    def _label(self, item: Any) -> str:
        number = self.numbers.setdefault(item, len(self.numbers))
        label = {"CHAR": _letters(number), "int": number, "id": id(item), "": None}[self.ids]
        return "" if label is None else " " + dialect().node_id.format(label)

    def _describe(self, var: Symbolic) -> str:
        node, kind = var.owner, f" <{var.type}>" if self.print_type else ""
        if node is None:
            return f"{var}{self._label(var)}{kind}"
        index = f".{var.index}" if len(node.outputs) > 1 else ""
        position = f"   {self.order[node]}" if node in self.order else ""
        return f"{node.op}{index}{self._label(node)}{kind} '{var.name or ''}'{position}"

    def add(self, root: Symbolic, depth: int) -> None:
        """Write `root` and, `depth` levels deep in all, what it is computed from."""
        stack = [(root, "", "", depth)]
        while stack:
            var, lead, indent, levels = stack.pop()
            if levels == 0:
                continue
            self.lines.append(lead + self._describe(var))
            node = var.owner
            if node is None or node in self.expanded or (self.stop_on_name and var.name):
                continue
            self.expanded.add(node)
            for position, parent in reversed(list(enumerate(node.inputs))):
                below = indent + ("  " if position == len(node.inputs) - 1 else " |")
                stack.append((parent, indent + " |", below, levels - 1))


def debugprint(
    obj: Any,
    depth: int = -1,
    print_type: bool = False,
    file: Any = None,
    ids: str = "CHAR",
    stop_on_name: bool = False,
) -> Any:
    """Print the graph of a variable, node, FunctionGraph or function, or of a list of them.

    A node that recurs is expanded once. For a function, the last column is the order of
    execution. With ``file="str"`` the text is returned instead.
    """
    tree = _Tree(ids, print_type, stop_on_name)
    for item in obj if isinstance(obj, (list, tuple)) else [obj]:
        graph: Any = getattr(getattr(item, "maker", None), "fgraph", item)
        if isinstance(graph, FunctionGraph):
            order = graph.toposort() if graph is item or None in item.fn.nodes else item.fn.nodes
            tree.order.update((node, position) for position, node in enumerate(order))
        elif not isinstance(item, (Variable, Apply)):
            raise TypeError(f"debugprint cannot print a {type(item).__name__}")
        for root in [graph] if isinstance(graph, Variable) else graph.outputs:
            tree.add(root, depth)
    text = "".join(line + "\n" for line in tree.lines)
    if file == "str":
        return text
    (file or sys.stdout).write(text)
    return file


describe_graph.fill(lambda node: debugprint(node, print_type=True, file="str", stop_on_name=True))
