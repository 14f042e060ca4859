"""``pp``: a graph as one formula."""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Symbolic, Variable


def separated(items: list[Any], separator: str) -> list[Any]:
    """Return `items` with `separator` between them."""
    return [piece for item in items for piece in (separator, item)][1:]


def pprint(variable: Symbolic) -> str:
    """Return `variable` as a formula.

    An op chooses its notation with a method ``notation(node)``, which returns a list of strings
    and variables. Without one, it is written as a call.
    """
    if not isinstance(variable, Variable):
        raise TypeError(f"pp prints one variable, got {variable!r}")
    pieces = []
    stack: list[Any] = [variable]
    while stack:
        item = stack.pop()
        if isinstance(item, str) or item.owner is None or (item.name and item is not variable):
            pieces.append(str(item))
        elif hasattr(item.owner.op, "notation"):
            stack += reversed(item.owner.op.notation(item.owner))
        else:
            stack += reversed([f"{item.owner.op}(", *separated(item.owner.inputs, ", "), ")"])
    return "".join(pieces)


pp = pprint
