"""Features: objects that follow the edits of a FunctionGraph and add abilities to it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

from theano.gof.graph import Apply, Orderings, Variable, nodes_in_order

if TYPE_CHECKING:
    from theano.gof.fg import FunctionGraph
    from theano.gof.op import Op

#: The node that has changed, the position in it, and the variable that was there.
Edit: TypeAlias = tuple[Apply | Literal["output"], int, Variable]


class AlreadyThere(Exception):
    """Raised by ``on_attach`` when the graph already has such a feature."""


class InconsistencyError(Exception):
    """A feature refuses the graph as it stands."""


class Feature:
    """The base class of features. Override the events that you need."""

    #: Methods that are bound to the graph and become its attributes.
    provides: tuple[str, ...] = ()

    def on_attach(self, function_graph: FunctionGraph) -> None:
        """Called when the feature is attached."""
        if self.provides and all(hasattr(function_graph, name) for name in self.provides):
            raise AlreadyThere(type(self).__name__)
        for name in self.provides:
            setattr(function_graph, name, partial(getattr(self, name), function_graph))

    def on_detach(self, function_graph: FunctionGraph) -> None:
        """Called when the feature is removed."""
        for name in self.provides:
            function_graph.__dict__.pop(name, None)

    def on_import(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        """Called when `node` has joined the graph."""

    def on_prune(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        """Called when `node` leaves the graph."""

    def on_change_input(
        self,
        function_graph: FunctionGraph,
        node: Apply | Literal["output"],
        i: int,
        r: Variable,
        new_r: Variable,
        reason: object = None,
    ) -> None:
        """Called when input `i` of `node` has changed from `r` to `new_r`."""

    def orderings(self, function_graph: FunctionGraph) -> Orderings:
        """Return, for some nodes, the nodes that must run before them."""
        return {}


class Bookkeeper(Feature):
    """A feature that is also told of the nodes present when it is attached or removed."""

    def on_attach(self, function_graph: FunctionGraph) -> None:
        super().on_attach(function_graph)
        for node in nodes_in_order((), function_graph.outputs):
            self.on_import(function_graph, node, "on_attach")

    def on_detach(self, function_graph: FunctionGraph) -> None:
        for node in nodes_in_order((), function_graph.outputs):
            self.on_prune(function_graph, node, "on_detach")
        super().on_detach(function_graph)


class History(Feature):
    """Adds ``fgraph.checkpoint()`` and ``fgraph.revert(checkpoint)``.

    Only the edits since the latest checkpoint are kept.
    """

    provides: tuple[str, ...] = ("checkpoint", "revert")
    _edits: list[Edit] | None = None

    def checkpoint(self, fgraph: FunctionGraph) -> list[Edit]:
        """Return a token for the present state."""
        self._edits = []
        return self._edits

    def revert(self, fgraph: FunctionGraph, checkpoint: list[Edit]) -> None:
        """Undo every edit made since `checkpoint`."""
        if checkpoint is not self._edits:
            raise ValueError("only the latest checkpoint can be restored")
        self._edits = None
        while checkpoint:
            fgraph.change_input(*checkpoint.pop(), "revert")
        self._edits = checkpoint

    def on_change_input(
        self,
        function_graph: FunctionGraph,
        node: Apply | Literal["output"],
        i: int,
        r: Variable,
        new_r: Variable,
        reason: object = None,
    ) -> None:
        if self._edits is not None:
            self._edits.append((node, i, r))


class Validator(Feature):
    """Adds ``fgraph.validate()``, which asks every feature, and ``fgraph.consistent()``."""

    def on_attach(self, function_graph: FunctionGraph) -> None:
        super().on_attach(function_graph)
        function_graph.validate = partial(function_graph.execute_callbacks, "validate")
        function_graph.consistent = partial(self.consistent, function_graph)

    def consistent(self, fgraph: FunctionGraph) -> bool:
        """Tell whether every feature accepts the graph."""
        try:
            fgraph.validate()
        except InconsistencyError:
            return False
        return True


class ReplaceValidate(History, Validator):
    """Adds replacements that are undone if any feature refuses the result."""

    provides = (*History.provides, "replace_validate", "replace_all_validate")

    def replace_validate(
        self, fgraph: FunctionGraph, r: Variable, new_r: Variable, reason: object = None
    ) -> None:
        """Replace `r` by `new_r`, or change nothing and raise."""
        self.replace_all_validate(fgraph, [(r, new_r)], reason)

    def replace_all_validate(
        self,
        fgraph: FunctionGraph,
        replacements: Iterable[tuple[Variable, Variable]],
        reason: object = None,
        verbose: bool | None = None,
    ) -> None:
        """Make all the replacements, or none of them and raise."""
        checkpoint = self.checkpoint(fgraph)
        try:
            for old, new in replacements:
                fgraph.replace(old, new, reason, verbose)
            fgraph.validate()
        except Exception:
            self.revert(fgraph, checkpoint)
            raise


class NodeFinder(Bookkeeper):
    """Adds ``fgraph.get_nodes(op)``."""

    provides = ("get_nodes",)

    def __init__(self) -> None:
        self._nodes: dict[Op, dict[Apply, None]] = {}

    def on_import(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        self._nodes.setdefault(node.op, {})[node] = None

    def on_prune(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        del self._nodes[node.op][node]

    def get_nodes(self, fgraph: FunctionGraph, op: Op) -> list[Apply]:
        """Return the nodes that apply `op`."""
        return list(self._nodes.get(op, ()))


class PrintListener(Feature):
    """Prints every edit while `active`."""

    def __init__(self, active: bool = True) -> None:
        self.active = active

    def _say(self, text: str, reason: object) -> None:
        if self.active:
            print(f"-- {text} ({reason})")

    def on_import(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        self._say(f"importing {node}", reason)

    def on_prune(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        self._say(f"pruning {node}", reason)

    def on_change_input(
        self,
        function_graph: FunctionGraph,
        node: Apply | Literal["output"],
        i: int,
        r: Variable,
        new_r: Variable,
        reason: object = None,
    ) -> None:
        self._say(f"input {i} of {node} changes from {r} to {new_r}", reason)


class PreserveNames(Feature):
    """Passes a variable's name on to a nameless replacement."""

    def on_change_input(
        self,
        function_graph: FunctionGraph,
        node: Apply | Literal["output"],
        i: int,
        r: Variable,
        new_r: Variable,
        reason: object = None,
    ) -> None:
        if new_r.name is None and new_r.owner is not None:
            new_r.name = r.name


class NoOutputFromInplace(Feature):
    """Refuses a graph in which one of a range of outputs is written over an input of its node."""

    def __init__(self, first_output_idx: int = 0, last_output_idx: int | None = None) -> None:
        self.first_idx, self.last_idx = first_output_idx, last_output_idx

    def validate(self, fgraph: FunctionGraph) -> None:
        """Raise InconsistencyError if one is."""
        for out in fgraph.outputs[self.first_idx : self.last_idx]:
            if out.owner is not None and out.index in getattr(out.owner.op, "destroy_map", {}):
                raise InconsistencyError(f"the output {out} must not be computed in place")
