"""``debugprint``: a graph as an indented tree."""

from __future__ import annotations

import sys
from typing import Literal, TextIO

from theano.dialect import dialect
from theano.gof.graph import Apply, Node, Variable
from theano.gof.subjects import Subject, inner_subject, subjects_of


def letters(number: int) -> str:
    """Return A for 0, Z for 25, BA for 26 and so on."""
    text = ""
    while True:
        number, last = divmod(number, 26)
        text = chr(ord("A") + last) + text
        if not number:
            return text


class _Tree:
    """Writes lines. `labels` and `expanded` have the nodes that were named and that were opened."""

    def __init__(
        self, ids: str, details: set[str], labels: dict[Node, str], expanded: dict[Node, str]
    ) -> None:
        if ids not in ("CHAR", "int", "id", ""):
            raise ValueError(f"ids must be 'CHAR', 'int', 'id' or '', got {ids!r}")
        self.ids, self.details, self.labels, self.expanded = ids, details, labels, expanded
        self.lines: list[str] = []
        #: The nodes met so far that hold a graph, and that graph.
        self.holders: list[tuple[Apply, Subject]] = []

    def label(self, item: Node) -> str:
        """Return the identifier of a node or a leaf, after a space."""
        if item not in self.labels:
            number = len(self.labels)
            name = {"CHAR": letters(number), "int": number, "id": id(item), "": None}[self.ids]
            self.labels[item] = "" if name is None else dialect().node_id.format(name)
        return f" {self.labels[item]}".rstrip()

    def _describe(self, var: Variable, subject: Subject) -> str:
        node, kind = var.owner, f" <{var.type}>" if "type" in self.details else ""
        if node is None:
            text = f"{var}{self.label(var)}{kind}"
        else:
            index = f".{var.index}" if len(node.outputs) > 1 else ""
            position = f"   {subject.order[node]}" if node in subject.order else ""
            text = f"{node.op}{index}{self.label(node)}{kind} '{var.name or ''}'{position}"
        if "storage" in self.details and var in subject.storage:
            text += " " + " ".join(str(subject.storage[var]).split())
        if "clients" in self.details and var.fgraph is not None and len(var.clients) > 1:
            names = (c if c == "output" else self.label(c).strip() for c, _ in var.clients)
            text += f" clients: {', '.join(names)}"
        if node in subject.seconds:
            text += f" --> {subject.seconds[node]:.2e}s {subject.share(node):.1%}"
        return text

    def add(self, subject: Subject, depth: int, margin: str = "") -> None:
        """Write each output and, `depth` levels deep in all, what it is computed from."""
        stack = [(root, margin, margin, depth) for root in reversed(subject.outputs)]
        while stack:
            var, lead, indent, levels = stack.pop()
            if levels == 0:
                continue
            self.lines.append(lead + self._describe(var, subject))
            node = var.owner
            if node is None or node in self.expanded or ("stop" in self.details and var.name):
                continue
            self.expanded[node] = self.labels[node]
            if inner := inner_subject(node):
                self.holders.append((node, inner))
            for position, parent in reversed(list(enumerate(node.inputs))):
                below = indent + ("  " if position == len(node.inputs) - 1 else " |")
                stack.append((parent, indent + " |", below, levels - 1))


def debugprint(
    obj: object,
    depth: int = -1,
    print_type: bool = False,
    file: TextIO | Literal["str"] | None = None,
    ids: str = "CHAR",
    stop_on_name: bool = False,
    done: dict[Node, str] | None = None,
    print_storage: bool = False,
    print_clients: bool = False,
    used_ids: dict[Node, str] | None = None,
) -> TextIO | str | None:
    """Print the graph of a variable, node, FunctionGraph or function, or of a list of them.

    A node that recurs is expanded once, and the graphs inside loops follow at the end. For a
    function, the number after a node is its turn to run, and its time follows if it is profiled.

    :param file: where to write. With "str", the text is returned instead.
    :param ids: the identifiers: "CHAR", "int", "id" for addresses, or "" for none.
    :param stop_on_name: do not expand variables that have a name.
    :param done: a dict to pass to several calls, so that they expand a node once in all.
    :param print_storage: show what a function holds in each variable's cell.
    :param print_clients: name the users of each variable that has several.
    :param used_ids: a dict to pass to several calls, so that they agree on the identifiers.
    """
    asked = dict(type=print_type, stop=stop_on_name, storage=print_storage, clients=print_clients)
    expanded = {} if done is None else done
    labels = {} if used_ids is None else used_ids
    labels.update((node, label) for node, label in expanded.items() if node not in labels)
    tree = _Tree(ids, {name for name in asked if asked[name]}, labels, expanded)
    for subject in subjects_of(obj, "debugprint"):
        tree.add(subject, depth)
    if tree.holders:
        tree.lines += ["", "Inner graphs:"]
    for node, inner in tree.holders:  # grows with the graphs inside these
        tree.lines += ["", f"{node.op}{tree.label(node)}"]
        tree.add(inner, depth, " >")
    text = "".join(line + "\n" for line in tree.lines)
    if file == "str":
        return text
    (file or sys.stdout).write(text)
    return file
