"""FunctionGraph: a graph that knows the uses of each variable and can be edited in place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from theano.configdefaults import config
from theano.gof import graph
from theano.gof.graph import Apply, Constant, Symbolic
from theano.gof.pickling import FORMAT_VERSION, check_version
from theano.gof.toolbox import AlreadyThere, InconsistencyError, ReplaceValidate
from theano.gof.trace import creation_site, trace_of

Client = tuple[Any, int]


class MissingInputError(Exception):
    """The graph needs a variable that is not among its inputs."""


class _Clients(Mapping):
    def __init__(self, fgraph: Any = None) -> None:
        self.fgraph = fgraph

    def __get__(self, fgraph: Any, owner: Any) -> Any:
        return owner.get_clients if fgraph is None else _Clients(fgraph)

    def __call__(self, r: Symbolic) -> list[Client]:
        return self.fgraph.get_clients(r)

    def __getitem__(self, r: Symbolic) -> list[Client]:
        return list(self.fgraph.uses[r])

    def __iter__(self) -> Iterator[Symbolic]:
        return iter(self.fgraph.uses)

    def __len__(self) -> int:
        return len(self.fgraph.uses)


class FunctionGraph:
    """The graph between `inputs` and `outputs`, copied unless `clone` is false.

    An edit costs work in proportion to what it adds and removes. `features` are told of each one.
    `update_mapping` maps the position of an output to that of the input whose next value it is.
    """

    #: The Mode in which the graph is being compiled, which the graphs inside its ops follow.
    mode: Any = None
    #: The ProfileStats in which its optimization and its calls are measured, if any.
    profile: Any = None
    #: The name of the function whose graph it is.
    name: str | None = None
    #: Whether it is the graph inside an op.
    is_inner = False

    # Supplied by the ReplaceValidate feature, which every graph has.
    validate: Callable[[], None]
    replace_validate: Callable[..., None]
    replace_all_validate: Callable[..., None]

    def __init__(
        self,
        inputs: Sequence[Symbolic],
        outputs: Sequence[Symbolic],
        features: Iterable[Any] | None = None,
        clone: bool = True,
        update_mapping: dict[int, int] | None = None,
    ) -> None:
        if clone:
            inputs, outputs = graph.clone(inputs, outputs)
        self.inputs: list[Symbolic] = []
        self.outputs = list(outputs)
        self.update_mapping = update_mapping or {}
        self.apply_nodes: dict[Apply, None] = {}
        #: For each variable, its clients, as an ordered set.
        self.uses: dict[Symbolic, dict[Client, None]] = {}
        #: The rewrites that failed on a node. Undoing one brings the node back as if it were new.
        self.refused: set[tuple[Any, Apply]] = set()
        self._inputs: set[Symbolic] = set()
        self._features: list[Any] = []
        self._listeners: dict[str, list[Callable[..., Any]]] = {}
        for var in inputs:
            self.add_input(var)
        for position, var in enumerate(self.outputs):
            self._import(var, "init")
            self.uses[var]["output", position] = None
        for feature in [*(features or ()), ReplaceValidate()]:
            self.attach_feature(feature)

    @property
    def variables(self) -> Any:
        """Every variable of the graph, as a set-like view."""
        return self.uses.keys()

    def add_input(self, input: Symbolic) -> None:
        """Make `input` an input of the graph."""
        if input.owner is not None:
            raise ValueError(f"{input} cannot be an input: it is computed by {input.owner.op}")
        self.inputs.append(input)
        self._inputs.add(input)
        self._add_variable(input)

    #: `get_clients`, as ``clients(r)`` or, in Theano-PyMC's spelling, ``clients[r]``.
    clients = _Clients()

    def get_clients(self, r: Symbolic) -> list[Client]:
        """Return the uses of `r`, each ``(node, position)`` or ``("output", position)``."""
        return list(self.uses.get(r, ()))

    def _add_variable(self, var: Symbolic) -> None:
        self.uses.setdefault(var, {})
        var.fgraph = self

    def _import(self, root: Symbolic, reason: Any, trace: Any = None) -> None:
        """Add `root` and what it needs; those that have no trace get `trace`."""
        if root in self.uses:
            return
        known = self.uses

        def parents(var: Symbolic) -> list[Symbolic]:
            if var.owner is not None:
                return [parent for parent in var.owner.inputs if parent not in known]
            if not isinstance(var, Constant):
                raise MissingInputError(
                    f"The graph needs a value for {var}, which is not one of its inputs."
                    + creation_site(var)
                )
            return []

        for var in list(graph.postorder([root], parents)):
            node = var.owner
            if node is None:
                self._add_variable(var)
            elif node not in self.apply_nodes:
                self.apply_nodes[node] = None
                node.fgraph = self
                for out in node.outputs:
                    self._add_variable(out)
                    if trace and not trace_of(out):
                        out.tag.trace = trace
                for position, parent in enumerate(node.inputs):
                    known[parent][node, position] = None
                self.execute_callbacks("on_import", node, reason)

    def _prune(self, root: Symbolic, reason: Any) -> None:
        """Remove `root` if nothing uses it, and then whatever only it used."""
        stack, uses = [root], self.uses
        while stack:
            var = stack.pop()
            if uses.get(var, True) or var in self._inputs:
                continue
            node = var.owner
            if node is None:
                del uses[var]
                var.fgraph = None
            elif not any(uses[out] for out in node.outputs):
                del self.apply_nodes[node]
                for position, parent in enumerate(node.inputs):
                    del uses[parent][node, position]
                self.execute_callbacks("on_prune", node, reason)
                node.fgraph = None
                for out in node.outputs:
                    del uses[out]
                    out.fgraph = None
                stack += node.inputs

    def change_input(self, node: Any, i: int, new_r: Symbolic, reason: Any = None) -> None:
        """Make `new_r` input `i` of `node`, or output `i` of the graph if `node` is "output"."""
        slots = self.outputs if node == "output" else node.inputs
        old = slots[i]
        if old is new_r:
            return
        if old.type is not new_r.type and old.type != new_r.type:
            raise TypeError(f"cannot put a {new_r.type} in the place of {old}, a {old.type}")
        self._import(new_r, reason, trace_of(old))
        slots[i] = new_r
        self.uses[new_r][node, i] = None
        del self.uses[old][node, i]
        self._prune(old, reason)
        self.execute_callbacks("on_change_input", node, i, old, new_r, reason)

    def replace(
        self, r: Symbolic, new_r: Symbolic, reason: Any = None, verbose: bool | None = None
    ) -> None:
        """Make every user of `r` use `new_r`."""
        if config.optimizer_verbose if verbose is None else verbose:
            print(reason, r, new_r)
        if r.type is not new_r.type and r.type != new_r.type:
            converted = r.type.convert_variable(new_r)
            if converted is None:
                raise TypeError(
                    f"{reason or 'replace'}: cannot replace {r}, a {r.type}, "
                    f"with {new_r}, a {new_r.type}"
                )
            new_r = converted
        for node, position in self.get_clients(r):
            if (node, position) in self.uses.get(r, ()):
                self.change_input(node, position, new_r, reason)

    def replace_all(self, pairs: Iterable[tuple[Symbolic, Symbolic]], reason: Any = None) -> None:
        """Make several replacements."""
        for old, new in pairs:
            self.replace(old, new, reason)

    def attach_feature(self, feature: Any) -> None:
        """Add `feature`, unless it says that its like is already there."""
        if feature in self._features:
            return
        try:
            if hasattr(feature, "on_attach"):
                feature.on_attach(self)
        except AlreadyThere:
            return
        self._features.append(feature)
        self._listeners = {}

    extend = attach_feature

    def remove_feature(self, feature: Any) -> None:
        """Remove `feature`, if it is attached."""
        if feature in self._features:
            self._features.remove(feature)
            self._listeners = {}
            if hasattr(feature, "on_detach"):
                feature.on_detach(self)

    def execute_callbacks(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Call the method `name` of each feature that has it."""
        if name not in self._listeners:
            self._listeners[name] = [getattr(f, name) for f in self._features if hasattr(f, name)]
        for listener in self._listeners[name]:
            listener(self, *args, **kwargs)

    def collect_callbacks(self, name: str, *args: Any) -> dict[Any, Any]:
        """Return the result of the method `name` of each feature that has it."""
        return {f: getattr(f, name)(*args) for f in self._features if hasattr(f, name)}

    def orderings(self) -> dict[Apply, list[Apply]]:
        """Return, for some nodes, the nodes that features require to run first."""
        merged: dict[Apply, list[Apply]] = {}
        for ordering in self.collect_callbacks("orderings", self).values():
            for node, before in ordering.items():
                merged.setdefault(node, []).extend(before)
        return merged

    def toposort(self) -> list[Apply]:
        """Return the nodes in an order in which they can run."""
        return graph.nodes_in_order((), self.outputs, self.orderings())

    def check_integrity(self) -> None:
        """Raise InconsistencyError if the records of nodes and clients are wrong."""
        nodes = graph.nodes_in_order((), self.outputs)
        expected: set[Any] = {(var, "output", i) for i, var in enumerate(self.outputs)}
        expected.update((var, node, i) for node in nodes for i, var in enumerate(node.inputs))
        recorded = {(var, *client) for var, clients in self.uses.items() for client in clients}
        if set(nodes) != set(self.apply_nodes) or expected != recorded:
            raise InconsistencyError("the graph's records do not match its nodes")

    def clone(self, check_integrity: bool = True) -> FunctionGraph:
        """Return a copy of the graph."""
        return self.clone_get_equiv(check_integrity)[0]

    def clone_get_equiv(
        self, check_integrity: bool = True, attach_feature: bool = True
    ) -> tuple[FunctionGraph, dict[Any, Any]]:
        """Return a copy of the graph, and the map from its parts to theirs."""
        if check_integrity:
            self.check_integrity()
        equiv = graph.clone_get_equiv(self.inputs, self.outputs)
        inputs, outputs = ([equiv[var] for var in side] for side in (self.inputs, self.outputs))
        features = self._lasting_features() if attach_feature else []
        return FunctionGraph(inputs, outputs, features, False, dict(self.update_mapping)), equiv

    def _lasting_features(self) -> list[Any]:
        """Return new features of the kinds that a copy needs in order to mean the same."""
        return [type(f)() for f in self._features if getattr(f, "follows_copies", False)]

    def disown(self) -> None:
        """Detach every feature and release the variables and nodes."""
        for feature in list(self._features):
            self.remove_feature(feature)
        for part in [*self.uses, *self.apply_nodes]:
            part.fgraph = None
        self.inputs, self.outputs, self.uses, self.apply_nodes = [], [], {}, {}

    def __getstate__(self) -> tuple[Any, ...]:
        features = self._lasting_features()
        return FORMAT_VERSION, self.inputs, self.outputs, features, self.update_mapping

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(state[0], "FunctionGraph")
        inputs, outputs, features, update_mapping = state[1:]
        FunctionGraph.__init__(self, inputs, outputs, features, False, update_mapping)

    def __repr__(self) -> str:
        return f"[{', '.join(graph.as_string(self.inputs, self.outputs))}]"
