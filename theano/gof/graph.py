"""Variables, the Apply nodes that connect them, and walks over both. Nothing here recurses."""

from __future__ import annotations

import contextlib
import copy
import functools
import itertools
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, cast, overload

from theano.configdefaults import config
from theano.gof.hints import Generic, TypeVar
from theano.gof.pickling import graph_state, restore_graph_state
from theano.gof.privacy import AWAITING
from theano.gof.trace import creation_site
from theano.gof.utils import Hook, Scratchpad

if TYPE_CHECKING:
    from typing_extensions import Self

    from theano.gof.fg import Client, FunctionGraph
    from theano.gof.op import Op
    from theano.gof.type import Type

T = TypeVar("T")
#: The class of the variables that a node, an op or a type deals in, and the class of a node's op.
V = TypeVar("V", bound="Variable", default="Variable", covariant=True)
OpT = TypeVar("OpT", bound="Op", default="Op[V]", covariant=True)
VariableT = TypeVar("VariableT", bound="Variable")
#: For some nodes, further nodes that must run before them.
Orderings: TypeAlias = Mapping["Apply", Iterable["Apply"]]

compile_for_eval: Hook[[list[Variable], Variable], Callable[..., object]] = Hook("compile_for_eval")
as_html: Hook[[Variable], str] = Hook("as_html")
_serial_numbers = itertools.count()

#: What ``Apply.run_params`` returns for an op without parameters.
NoParams = object()

_watchers: dict[object, set[Apply]] = {}


@contextlib.contextmanager
def new_nodes(found: set[Apply] | None = None) -> Iterator[set[Apply]]:
    """Collect the nodes that are made within a ``with`` block, in a new set or in `found`."""
    key = object()
    try:
        yield _watchers.setdefault(key, set() if found is None else found)
    finally:
        del _watchers[key]


def params_type_of(op: Op) -> Type | None:
    """Return the op's ``params_type``, whose older name is ``context_type``, or None."""
    kind = getattr(op, "params_type", None)
    return getattr(op, "context_type", None) if kind is None else kind


class Node:
    """A variable or an Apply node. Both hash and compare by identity."""

    #: The FunctionGraph that owns this object, if any.
    fgraph: FunctionGraph | None = None
    tag: Scratchpad

    def get_parents(self) -> Sequence[Node]:
        """Return the nodes that this one is computed from."""
        raise NotImplementedError

    def __setstate__(self, state: tuple[object, ...]) -> None:
        restore_graph_state(self, state)

    def __repr__(self) -> str:
        if config.print_test_value and "test_value" in vars(self.tag):
            return f"{self}\n{self.tag.test_value!r}"
        return str(self)


class Apply(Node, Generic[V, OpT]):
    """The application of `op` to `inputs`. It becomes the owner of `outputs`.

    To a type checker, ``Apply[Tensor, Sum]`` is a node of tensors whose op is a Sum.
    """

    op: OpT
    inputs: list[V]
    outputs: list[V]

    def __init__(self, op: OpT, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        for role, variables in (("inputs", inputs), ("outputs", outputs)):
            if not isinstance(variables, (list, tuple)):
                raise TypeError(f"the {role} of an Apply must be a list, got {variables!r}")
            for var in variables:
                if not isinstance(var, Variable):
                    raise TypeError(f"the {role} of {op} must be Variables, got {var!r}")
        # An op's class speaks for its operands: an index among tensors is not singled out.
        self.op, self.inputs, self.outputs = op, list(inputs), list(outputs)  # type: ignore[arg-type]
        self.tag = Scratchpad()
        for index, var in enumerate(outputs):
            if var.owner is not None:
                raise ValueError(f"{var} cannot be an output of {op}: another node computes it")
            var.owner, var.index = self, index
        for made in list(_watchers.values()) if _watchers else ():
            made.add(self)

    @property
    def nin(self) -> int:
        """The number of inputs."""
        return len(self.inputs)

    @property
    def nout(self) -> int:
        """The number of outputs."""
        return len(self.outputs)

    @property
    def out(self) -> V:
        """The default output."""
        return self.default_output()

    def default_output(self) -> V:
        """Return the only output, or the one that ``op.default_output`` selects."""
        index = getattr(self.op, "default_output", None)
        if index is None and len(self.outputs) != 1:
            raise AttributeError(f"{self.op} has several outputs and no default_output")
        return self.outputs[index or 0]

    def get_parents(self) -> list[V]:
        """Return the inputs."""
        return list(self.inputs)

    def run_params(self) -> object:
        """Return the op's parameters for this node as its ``params_type`` has them, or NoParams."""
        kind = params_type_of(self.op)
        if kind is None:
            return NoParams
        return kind.filter(getattr(self.op, "get_context", self.op.get_params)(self))

    def clone(self) -> Apply[V, OpT]:
        """Return a node with the same op and inputs, and new outputs."""
        return self.clone_with_new_inputs(self.inputs)

    def clone_with_new_inputs(
        self, inputs: Sequence[Variable], strict: bool = True
    ) -> Apply[V, OpT]:
        """Apply the same op to `inputs`. Unless `strict`, their types may differ."""
        inputs = list(inputs)
        for i, (old, new) in enumerate(zip(self.inputs, inputs, strict=True)):
            if old.type is not new.type and old.type != new.type:
                if not strict:
                    return cast("Apply[V, OpT]", self.op.make_node(*inputs))
                inputs[i] = old.type.filter_variable(new)
        twin = type(self)(self.op, inputs, [out.clone() for out in self.outputs])
        twin.tag.__update__(self.tag)
        return twin

    def __str__(self) -> str:
        return f"{self.op}({', '.join(map(str, self.inputs))})"

    def __getstate__(self) -> tuple[object, ...]:
        return graph_state(self, self)


class Variable(Node):
    """A symbolic value of some `type`: an input, or output number `index` of the node `owner`."""

    type: Type
    owner: Apply | None
    index: int | None
    name: str | None

    def __init__(
        self,
        type: Type,
        owner: Apply | None = None,
        index: int | None = None,
        name: str | None = None,
    ) -> None:
        if name is not None and not isinstance(name, str):
            raise TypeError(f"a variable's name must be a string, got {name!r}")
        if owner is not None and not isinstance(owner, Apply):
            raise TypeError(f"a variable's owner must be an Apply, got {owner!r}")
        self.owner = owner
        self.type, self.index, self.name = type, index, name
        self.tag = Scratchpad()

    @property
    def clients(self) -> list[Client]:
        """The uses of this variable in its FunctionGraph: ``(node or "output", position)``."""
        if self.fgraph is None:
            raise AttributeError(f"{self} has no clients: it is not part of a FunctionGraph")
        return self.fgraph.get_clients(self)

    def get_parents(self) -> list[Apply]:
        """Return the owner, if there is one."""
        return [self.owner] if self.owner else []

    def clone(self) -> Self:
        """Return a variable with this type, name and tag, and no owner."""
        twin = type(self)(self.type, None, None, self.name)
        twin.tag.__update__(self.tag)
        return twin

    @functools.cached_property
    def auto_name(self) -> str:
        """A name that no other variable of this process has. It is chosen when first read."""
        return f"auto_{next(_serial_numbers)}"

    def get_test_value(self) -> Any:
        """Return the value that stands for this variable while the graph is built."""
        return get_test_value(self)

    def _compute_test_value_again(self, tag: Scratchpad) -> None:
        """Give this loaded variable its test value, and `tag`, which is its own or a clone's."""

        def awaits(x: Variable) -> bool:
            return AWAITING in vars(x.tag) and "test_value" not in vars(x.tag)

        def owners(variables: Iterable[Variable]) -> list[Apply]:
            return [x.owner for x in variables if x.owner is not None and awaits(x)]

        for node in postorder(owners([self]), lambda node: owners(node.inputs)):
            values = node.op._run_once(node, [get_test_value(x) for x in node.inputs])
            for out, value in zip(node.outputs, values):
                if awaits(out):
                    out.tag.test_value = value
                    del vars(out.tag)[AWAITING]
        if "test_value" in vars(self.tag):
            tag.test_value = self.tag.test_value

    def eval(self, inputs_to_values: Mapping[VariableT, object] | None = None) -> Any:
        """Compute this variable. The function is compiled once for each set of inputs."""
        given = dict(inputs_to_values or {})
        inputs = tuple(sorted(given, key=id))
        cache = self.__dict__.setdefault("_fn_cache", {})
        if inputs not in cache:
            cache[inputs] = compile_for_eval(list(inputs), self)
        return cache[inputs](*[given[var] for var in inputs])

    def _repr_html_(self) -> str:
        return as_html(self)

    def __str__(self) -> str:
        if self.name is not None:
            return self.name
        if self.owner is None:
            return f"<{self.type}>"
        op = self.owner.op
        return f"{op}.{'out' if self.index == getattr(op, 'default_output', None) else self.index}"

    def __getstate__(self) -> tuple[object, ...]:
        return graph_state(self, self.owner)


class Constant(Variable):
    """A variable whose value, `data`, is fixed."""

    def __init__(self, type: Type, data: object, name: str | None = None) -> None:
        super().__init__(type, None, None, name)
        self.data = type.filter(data)

    @property
    def value(self) -> Any:
        """The same as ``data``."""
        return self.data

    def signature(self) -> Hashable:
        """Return a hashable key that is equal for constants that can stand for one another."""
        if type(self.data) in (bool, int, float, complex, str, bytes, type(None)):
            return self.type, repr(self.data)
        return self.type, id(self.data)

    def equals(self, other: object) -> bool:
        """Tell whether `other` is a constant with this type and value."""
        return isinstance(other, Constant) and self.signature() == other.signature()

    def clone(self) -> Self:
        """Return another constant that shares this one's data."""
        twin = object.__new__(type(self))
        twin.__dict__.update(type=self.type, owner=None, index=None, name=self.name, data=self.data)
        twin.tag = copy.copy(self.tag)
        return twin

    def __str__(self) -> str:
        if self.name is not None:
            return self.name
        text = " ".join(str(self.data).split())
        return (
            f"{type(self).__name__}{{{text if len(text) <= 20 else text[:10] + '..' + text[-10:]}}}"
        )


class TestValueError(ValueError, AttributeError):
    """A variable has no test value."""

    __test__ = False


def get_test_value(v: object) -> Any:
    """Return the value that stands for `v` while the graph is built."""
    if not isinstance(v, Variable):
        return v
    if isinstance(v, Constant):
        return v.data
    if hasattr(v, "container"):
        return v.container.storage[0]
    if not hasattr(v.tag, "test_value"):
        raise TestValueError(f"{v} has no test value (tag.test_value){creation_site(v)}")
    try:
        return v.type.filter(v.tag.test_value)
    except TypeError as error:
        message = f"the test value of {v} does not fit its type: {error}{creation_site(v)}"
        raise TypeError(message) from None


def graph_of(part: Node) -> FunctionGraph:
    """Return the FunctionGraph of a variable or a node that must be part of one."""
    if part.fgraph is None:
        raise ValueError(f"{part} is not part of a FunctionGraph")
    return part.fgraph


def applies(
    node: Apply[V] | str | None, kind: type[OpT] | tuple[type[OpT], ...]
) -> TypeGuard[Apply[V, OpT]]:
    """Tell whether `node`, which may be an owner or a client, applies an op of the class `kind`."""
    return isinstance(node, Apply) and isinstance(node.op, kind)


@overload
def stack_search(
    start: Iterable[T], expand: Callable[[T], Iterable[T] | None], mode: str = ...
) -> list[T]: ...
@overload
def stack_search(
    start: Iterable[T],
    expand: Callable[[T], Iterable[T] | None],
    mode: str = ...,
    build_inv: bool = ...,
) -> list[T] | tuple[list[T], dict[T, list[T]]]: ...
def stack_search(
    start: Iterable[T],
    expand: Callable[[T], Iterable[T] | None],
    mode: str = "bfs",
    build_inv: bool = False,
) -> list[T] | tuple[list[T], dict[T, list[T]]]:
    """Return everything reachable from `start` through `expand`, breadth or depth first."""
    if mode not in ("bfs", "dfs"):
        raise ValueError(f"mode must be 'bfs' or 'dfs', got {mode!r}")
    pending, found = deque(start), {}
    reached_from: dict[T, list[T]] = {}
    while pending:
        item = pending.popleft() if mode == "bfs" else pending.pop()
        if id(item) not in found:
            found[id(item)] = item
            for successor in expand(item) or ():
                pending.append(successor)
                if build_inv:
                    reached_from.setdefault(successor, []).append(item)
    return (list(found.values()), reached_from) if build_inv else list(found.values())


def ancestors(
    variable_list: Iterable[Variable], blockers: Iterable[Variable] | None = None
) -> list[Variable]:
    """Return the variables and all they are computed from, without looking past `blockers`.

    The walk starts at the last variable, as the original's did: programs number their parameters
    by this order, so seeded results depend on it.
    """
    stop = set(blockers or ())
    return stack_search(
        variable_list,
        lambda var: reversed(var.owner.inputs) if var.owner and var not in stop else None,
        "dfs",
    )


def inputs(
    variable_list: Iterable[Variable], blockers: Iterable[Variable] | None = None
) -> list[Variable]:
    """Return the ancestors that have no owner."""
    return [var for var in ancestors(variable_list, blockers) if var.owner is None]


def postorder(roots: Iterable[T], parents: Callable[[T], Iterable[T]]) -> Iterator[T]:
    """Yield each item reachable from `roots` once, after its `parents`; refuse a cycle."""
    finished: dict[T, bool] = {}
    stack = [(cast("T", None), iter(roots))]  # the first entry is never yielded
    while stack:
        item, remaining = stack[-1]
        for parent in remaining:
            state = finished.get(parent)
            if state is None:
                finished[parent] = False
                stack.append((parent, iter(parents(parent))))
                break
            if not state:
                raise ValueError("the graph contains a cycle")
        else:
            stack.pop()
            if stack:
                finished[item] = True
                yield item


def general_toposort(
    outputs: Iterable[T],
    deps: Callable[[T], Iterable[T] | None] | None,
    debug_print: bool = False,
    compute_deps_cache: Callable[[T], Iterable[T] | None] | None = None,
    deps_cache: dict[T, list[T]] | None = None,
    clients: dict[T, list[T]] | None = None,
) -> list[T]:
    """Return `outputs` and all they depend on, each item after those that `deps` gives for it.

    `compute_deps_cache` may stand in for `deps`. The dicts `deps_cache` and `clients` are filled
    with what each item needs and with what needs it. `debug_print` shows the former on a cycle.
    """
    find = compute_deps_cache or deps
    needs = {} if deps_cache is None else deps_cache

    def parents(item: T) -> Iterable[T]:
        if item not in needs:
            if find is None:
                raise TypeError("general_toposort needs deps or compute_deps_cache")
            needs[item] = list(find(item) or ())
        if clients is not None:
            for parent in needs[item] or ():
                clients.setdefault(parent, []).append(item)
        return needs[item] or ()

    try:
        return list(postorder(outputs, parents))
    except ValueError:
        if debug_print:
            print(needs)
        raise


def nodes_in_order(
    inputs: Iterable[Variable],
    outputs: Iterable[Variable],
    orderings: Orderings | None = None,
    step: int = 1,
) -> list[Apply]:
    """Return the nodes between `inputs` and `outputs`, each after those it depends on.

    `orderings` maps a node to further nodes that must come before it. A node's operands are
    visited from the first, or with a `step` of -1 from the last.
    """
    stop = set(inputs)

    def parents(node: Apply) -> list[Apply]:
        operands = node.inputs if step == 1 else reversed(node.inputs)
        before = [var.owner for var in operands if var.owner is not None and var not in stop]
        return [*before, *orderings.get(node, ())] if orderings else before

    roots = [var.owner for var in outputs if var.owner is not None and var not in stop]
    return list(postorder(roots, parents))


def io_toposort(
    inputs: Iterable[Variable],
    outputs: Iterable[Variable],
    orderings: Orderings | None = None,
    clients: dict[Node, list[Node]] | None = None,
) -> list[Apply]:
    """`nodes_in_order` from the last operand, as in the original: weights are saved in this order.

    The dict `clients` is filled with the nodes that read each variable, and with the outputs of
    each node.
    """
    order = nodes_in_order(inputs, outputs, orderings, -1)
    if clients is not None:
        for node in order:
            clients[node] = list(node.outputs)
            for var in node.inputs:
                clients.setdefault(var, []).append(node)
    return order


def ops(i: Sequence[Variable], o: Sequence[Variable]) -> set[Apply]:
    """Return the set of nodes between the inputs `i` and the outputs `o`."""
    return set(nodes_in_order(i, o))


def list_of_nodes(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Apply]:
    """Return the nodes between `inputs` and `outputs`, each before those it depends on."""
    return nodes_in_order(inputs, outputs)[::-1]


def is_in_ancestors(l_node: Apply, f_node: Apply) -> bool:
    """Tell whether `l_node` is `f_node` or depends on it."""
    return f_node in postorder([l_node], lambda node: [x.owner for x in node.inputs if x.owner])


def variables(i: Sequence[Variable], o: Sequence[Variable]) -> list[Variable]:
    """Return every variable between the inputs `i` and the outputs `o`."""
    computed = [out for node in nodes_in_order(i, o) for out in node.outputs]
    return list(dict.fromkeys([*ancestors(o, i), *computed]))


def orphans(i: Sequence[Variable], o: Sequence[Variable]) -> list[Variable]:
    """Return the variables without an owner that `o` needs and `i` does not list."""
    given = set(i)
    return [var for var in inputs(o, i) if var not in given]


def variables_and_orphans(
    i: Sequence[Variable], o: Sequence[Variable]
) -> tuple[list[Variable], list[Variable]]:
    """Return the results of `variables` and of `orphans`."""
    return variables(i, o), orphans(i, o)


def clone_get_equiv(
    inputs: Sequence[Variable],
    outputs: Sequence[Variable],
    copy_inputs: bool = True,
    copy_orphans: bool = True,
    memo: dict[Any, Any] | None = None,
) -> dict[Any, Any]:
    """Copy a graph, and return the map from its variables and nodes to their copies."""
    memo = {} if memo is None else memo

    def twin_of(var: Variable, copied: bool) -> Variable:
        if var not in memo:
            memo[var] = var.clone() if copied else var
        return cast("Variable", memo[var])

    for var in inputs:
        twin_of(var, copy_inputs)
    for node in nodes_in_order(inputs, outputs):
        twin = memo[node] = node.clone_with_new_inputs(
            [twin_of(var, copy_orphans) for var in node.inputs]
        )
        for old, new in zip(node.outputs, twin.outputs):
            memo.setdefault(old, new)
    for var in outputs:
        twin_of(var, copy_orphans)
    return memo


def clone(
    i: Sequence[Variable],
    o: Sequence[Variable],
    copy_inputs: bool = True,
    copy_orphans: bool | None = None,
) -> tuple[list[Variable], list[Variable]]:
    """Copy the graph between `i` and `o`, and return the new inputs and outputs."""
    equiv = clone_get_equiv(
        i, o, copy_inputs, copy_inputs if copy_orphans is None else copy_orphans
    )
    return [equiv[var] for var in i], [equiv[var] for var in o]


def as_string(
    i: Sequence[Variable],
    o: Sequence[Variable],
    leaf_formatter: Callable[[Variable], str] = str,
    node_formatter: Callable[[Apply, list[str]], str] | None = None,
) -> list[str]:
    """Write each of `o` as nested calls. A node used twice is labelled ``*1 ->``, then ``*1``.

    `node_formatter` is given a node and the texts of its inputs.
    """
    stop, uses = set(i), {}
    for var in [*o, *(var for node in nodes_in_order(i, o) for var in node.inputs)]:
        uses[var.owner] = var.owner in uses
    labels: dict[Apply, str] = {}
    texts: list[str] = []
    stack = [(root, False) for root in reversed(o)]
    while stack:
        var, has_arguments = stack.pop()
        node = var.owner
        if node is None or var in stop:
            texts.append(leaf_formatter(var))
            continue
        suffix = f"::{var.index}" if len(node.outputs) > 1 else ""
        if has_arguments:
            given = [texts.pop() for _ in node.inputs][::-1]
            call = (
                node_formatter(node, given) if node_formatter else f"{node.op}({', '.join(given)})"
            )
            texts.append((f"{labels[node]} -> " if uses[node] else "") + call + suffix)
        elif node in labels:
            texts.append(labels[node] + suffix)
        else:
            if uses[node]:
                labels[node] = f"*{len(labels) + 1}"
            stack += [(var, True), *((x, False) for x in reversed(node.inputs))]
    return texts
