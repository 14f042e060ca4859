"""FunctionGraph: a graph that knows the uses of each variable and can be edited in place."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, cast

from theano.configdefaults import config
from theano.gof import graph
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.pickling import FORMAT_VERSION, check_version
from theano.gof.toolbox import AlreadyThere, Feature, InconsistencyError, ReplaceValidate
from theano.gof.trace import Stack, creation_site, trace_of

#: A use of a variable: which input of which node it is, or which output of the graph.
Client: TypeAlias = tuple[Apply | Literal["output"], int]


class Planned(Protocol):
    """What this layer sees of a Plan."""

    fgraph: FunctionGraph

    @property
    def inner(self) -> Mapping[Apply, Planned]:
        """The plan of the graph inside each node that has one."""


class MissingInputError(Exception):
    """The graph needs a variable that is not among its inputs."""


class _Clients(Mapping[Variable, list[Client]]):
    def __init__(self, fgraph: FunctionGraph) -> None:
        self.fgraph = fgraph

    def __call__(self, r: Variable) -> list[Client]:
        return self.fgraph.get_clients(r)

    def __getitem__(self, r: Variable) -> list[Client]:
        return list(self.fgraph.uses[r])

    def __iter__(self) -> Iterator[Variable]:
        return iter(self.fgraph.uses)

    def __len__(self) -> int:
        return len(self.fgraph.uses)


class _ClientsAttribute:
    """On the class it is a method, which subclasses call as ``FunctionGraph.clients(self, r)``."""

    def __get__(self, fgraph: FunctionGraph | None, owner: type[FunctionGraph]) -> _Clients:
        return cast("_Clients", owner.get_clients) if fgraph is None else _Clients(fgraph)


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
    #: Makes the VM from a Binding in place of the runtime's, if the graph is partly on a device.
    device_vm: Callable[..., Any] | None = None
    #: The Plan, once the graph has been linked.
    plan: Planned | None = None

    # Supplied by the ReplaceValidate feature, which every graph has.
    validate: Callable[[], None]
    consistent: Callable[[], bool]
    checkpoint: Callable[[], object]
    revert: Callable[[object], None]
    replace_validate: Callable[..., None]
    replace_all_validate: Callable[..., None]
    # Supplied by a DestroyHandler.
    destroy_handler: Feature
    destroyers: Callable[[Variable], list[Apply]]

    def __init__(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        features: Iterable[object] | None = None,
        clone: bool = True,
        update_mapping: dict[int, int] | None = None,
    ) -> None:
        if clone:
            inputs, outputs = graph.clone(inputs, outputs)
        self.inputs: list[Variable] = []
        self.outputs = list(outputs)
        self.update_mapping = update_mapping or {}
        self.apply_nodes: dict[Apply, None] = {}
        #: For each variable, its clients, as an ordered set.
        self.uses: dict[Variable, dict[Client, None]] = {}
        #: The rewrites that failed on a node. Undoing one brings the node back as if it were new.
        self.refused: set[tuple[object, Apply]] = set()
        self._inputs: set[Variable] = set()
        self._features: list[object] = []
        self._listeners: dict[str, list[Callable[..., object]]] = {}
        for var in inputs:
            self.add_input(var)
        for position, var in enumerate(self.outputs):
            self._import(var, "init")
            self.uses[var]["output", position] = None
        for feature in [*(features or ()), ReplaceValidate()]:
            self.attach_feature(feature)

    @property
    def variables(self) -> KeysView[Variable]:
        """Every variable of the graph, as a set-like view."""
        return self.uses.keys()

    def add_input(self, input: Variable) -> None:
        """Make `input` an input of the graph."""
        if input.owner is not None:
            raise ValueError(f"{input} cannot be an input: it is computed by {input.owner.op}")
        self.inputs.append(input)
        self._inputs.add(input)
        self._add_variable(input)

    #: `get_clients`, as ``clients(r)`` or, in Theano-PyMC's spelling, ``clients[r]``.
    clients = _ClientsAttribute()

    def get_clients(self, r: Variable) -> list[Client]:
        """Return the uses of `r`, each ``(node, position)`` or ``("output", position)``."""
        return list(self.uses.get(r, ()))

    def _add_variable(self, var: Variable) -> None:
        self.uses.setdefault(var, {})
        var.fgraph = self

    def _import(self, root: Variable, reason: object, trace: list[Stack] | None = None) -> None:
        """Add `root` and what it needs; those that have no trace get `trace`."""
        if root in self.uses:
            return
        known = self.uses

        def parents(var: Variable) -> list[Variable]:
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

    def _prune(self, root: Variable, reason: object) -> None:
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

    def change_input(
        self, node: Apply | Literal["output"], i: int, new_r: Variable, reason: object = None
    ) -> None:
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
        self, r: Variable, new_r: Variable, reason: object = None, verbose: bool | None = None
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

    def replace_all(
        self, pairs: Iterable[tuple[Variable, Variable]], reason: object = None
    ) -> None:
        """Make several replacements."""
        for old, new in pairs:
            self.replace(old, new, reason)

    def attach_feature(self, feature: object) -> None:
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

    def remove_feature(self, feature: object) -> None:
        """Remove `feature`, if it is attached."""
        if feature in self._features:
            self._features.remove(feature)
            self._listeners = {}
            if hasattr(feature, "on_detach"):
                feature.on_detach(self)

    def execute_callbacks(self, name: str, *args: object, **kwargs: object) -> None:
        """Call the method `name` of each feature that has it."""
        if name not in self._listeners:
            self._listeners[name] = [getattr(f, name) for f in self._features if hasattr(f, name)]
        for listener in self._listeners[name]:
            listener(self, *args, **kwargs)

    def collect_callbacks(self, name: str, *args: object) -> dict[object, Any]:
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
        expected: set[object] = {(var, "output", i) for i, var in enumerate(self.outputs)}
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

    def _lasting_features(self) -> list[object]:
        """Return new features of the kinds that a copy needs in order to mean the same."""
        return [type(f)() for f in self._features if getattr(f, "follows_copies", False)]

    def disown(self) -> None:
        """Detach every feature and release the variables and nodes."""
        for feature in list(self._features):
            self.remove_feature(feature)
        for part in [*self.uses, *self.apply_nodes]:
            part.fgraph = None
        self.inputs, self.outputs, self.uses, self.apply_nodes = [], [], {}, {}

    def __getstate__(self) -> tuple[object, ...]:
        features = self._lasting_features()
        return FORMAT_VERSION, self.inputs, self.outputs, features, self.update_mapping

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(state[0], "FunctionGraph")
        inputs, outputs, features, update_mapping = state[1:]
        FunctionGraph.__init__(self, inputs, outputs, features, False, update_mapping)

    def __repr__(self) -> str:
        return f"[{', '.join(graph.as_string(self.inputs, self.outputs))}]"
