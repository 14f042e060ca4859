"""``pp``: a graph as one formula."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, TypeAlias

from theano.gof.graph import Apply, Variable
from theano.gof.op import Op

#: How a node is written: texts, and the variables that stand between them.
Pieces: TypeAlias = Sequence[str | Variable]


def separated(items: Pieces, separator: str) -> list[str | Variable]:
    """Return `items` with `separator` between them."""
    return [piece for item in items for piece in (separator, item)][1:]


class FunctionPrinter:
    """Writes a node as a call. There is a name for each output."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def pieces(self, node: Apply, index: int) -> Pieces:
        """Return the strings and variables that stand for output `index` of `node`."""
        return [f"{self.names[index]}(", *separated(node.inputs, ", "), ")"]


class OperatorPrinter:
    """Writes a node with an operator, always in parentheses, whatever its `precedence`."""

    def __init__(self, operator: str, precedence: float = 0, assoc: str = "left") -> None:
        self.operator = operator

    def pieces(self, node: Apply, index: int) -> Pieces:
        """Return the strings and variables that stand for output `index` of `node`."""
        prefix = self.operator * (node.nin == 1)
        return [f"({prefix}", *separated(node.inputs, f" {self.operator} "), ")"]


class PatternPrinter:
    """Writes each output by a text, in which ``%(0)s`` stands for the first input."""

    def __init__(self, *patterns: str | Sequence[str]) -> None:
        self.patterns = [p if isinstance(p, str) else p[0] for p in patterns]

    def pieces(self, node: Apply, index: int) -> Pieces:
        """Return the strings and variables that stand for output `index` of `node`."""
        parts = re.split(r"%\((\d+)\)s", self.patterns[index])
        return [node.inputs[int(part)] if k % 2 else part for k, part in enumerate(parts)]


class PPrinter:
    """Called with a variable, returns it as a formula.

    An op chooses its notation with a method ``notation(node)``, which returns a list of strings
    and variables. Without one, it is written as a call. `assign` overrides both.
    """

    def __init__(self) -> None:
        self.printers: list[tuple[Any, Any]] = []

    def assign(
        self, condition: Op | Callable[[SimpleNamespace, Variable], object], printer: object
    ) -> None:
        """Use `printer` for an op, or for the variables of which ``condition(state, var)`` holds.

        It is one of the printers here, or has a method ``process(var, state)`` that returns text.
        """
        self.printers.insert(0, (condition, printer))

    def clone(self) -> PPrinter:
        """Return a printer to which others can be assigned without changing this one."""
        twin = PPrinter()
        twin.printers += self.printers
        return twin

    def _pieces(self, var: Variable, node: Apply) -> Pieces:
        state = SimpleNamespace(pprinter=self)
        for condition, printer in self.printers:
            if node.op == condition if hasattr(condition, "make_node") else condition(state, var):
                is_ours = hasattr(printer, "pieces")
                return list(
                    printer.pieces(node, var.index) if is_ours else [printer.process(var, state)]
                )
        return list(node.op.notation(node) or [f"{node.op}(", *separated(node.inputs, ", "), ")"])

    def process(self, variable: Variable, pstate: object = None) -> str:
        """Return `variable` as a formula."""
        if not isinstance(variable, Variable):
            raise TypeError(f"pp prints one variable, got {variable!r}")
        pieces = []
        stack: list[str | Variable] = [variable]
        while stack:
            item = stack.pop()
            if isinstance(item, str) or item.owner is None or (item.name and item is not variable):
                pieces.append(str(item))
            else:
                stack += reversed(self._pieces(item, item.owner))
        return "".join(pieces)

    __call__ = process


pp = pprint = PPrinter()
