"""OpFromGraph: an op made from an expression."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Sequence
from typing import Literal, TypeAlias

from theano.compile.constants import (
    inner_connections,
    inner_inputs,
    outer_pairs,
    unfixed,
    without_idle_tangents,
)
from theano.compile.draws import Draws, draws_anew, replaying
from theano.compile.inner import HasInnerGraph, described, forget_test_values, note_sources
from theano.compile.io import In, Out
from theano.compile.mode import Mode, ModeLike, optdb
from theano.compile.sharedvalue import SharedVariable
from theano.compile.substitute import Substitution
from theano.configparser import change_flags
from theano.gof import graph
from theano.gof.facts import EITHER, DeviceCall
from theano.gof.fg import MissingInputError
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Thunk
from theano.gof.op import CellMap, MaybeVariable, outputs_of, with_test_values
from theano.gof.opt import in2out, local_optimizer
from theano.gof.utils import Hook, as_list
from theano.gradient.backward import is_discrete, summed_by_key, zero_gradient
from theano.gradient.derivatives import Rop, grad
from theano.gradient.markers import disconnected, is_disconnected

#: What stands for one derivative, and what stands for all of them.
Replacement: TypeAlias = Callable[..., object] | Variable | Literal["default"]
Override: TypeAlias = Replacement | Sequence[Replacement]

#: Returns the shapes of inner outputs, from the inner inputs and their outer values and shapes.
inner_shapes: Hook[..., Sequence[Sequence[Variable | int] | None]] = Hook("inner_shapes")
# Options of ``function`` that an op's graph has no use for.
_INERT_OPTIONS = {"on_unused_input", "allow_input_downcast", "accept_inplace", "rebuild_strict"}


def _is_default(override: object) -> bool:
    return isinstance(override, str) and override == "default"


class OpFromGraph(HasInnerGraph):
    """An op that computes `outputs` from `inputs`, and from the shared variables that they use.

    With `inline`, the optimizer puts the graph in the op's place. Each override replaces a
    derivative. It is a function, or an OpFromGraph, that returns all the results; or a list with,
    for each result, a function that returns it, a NullType or DisconnectedType variable, or
    "default". The functions are called with lists:

    :param lop_overrides: ``(inputs, outputs, output_grads)``, for the gradients of the inputs.
    :param grad_overrides: ``(inputs, output_grads)``, for the same.
    :param rop_overrides: ``(inputs, eval_points)``, for the tangents of the outputs.
    :param connection_pattern: which outputs each input affects, if not as in the graph.
    """

    #: The inexact constants of the graph. A node's inputs end with the shared variables and these.
    constants: Sequence[Variable] = ()
    may_draw = True

    def __init__(
        self,
        inputs: Sequence[Variable],
        outputs: Sequence[Variable],
        inline: bool = False,
        lop_overrides: Override = "default",
        grad_overrides: Override = "default",
        rop_overrides: Override = "default",
        connection_pattern: Sequence[Sequence[bool]] | None = None,
        name: str | None = None,
        mode: ModeLike = None,
        **kwargs: object,
    ) -> None:
        if unknown := sorted(kwargs.keys() - _INERT_OPTIONS):
            raise TypeError(f"OpFromGraph does not take {', '.join(unknown)}")
        for role, variables in (("inputs", inputs), ("outputs", outputs)):
            if not isinstance(variables, (list, tuple)) or not all(
                isinstance(v, Variable) for v in variables
            ):
                raise TypeError(f"the {role} of an OpFromGraph must be a list of Variables")
        if not _is_default(lop_overrides) and not _is_default(grad_overrides):
            raise ValueError("give either lop_overrides or grad_overrides, not both")
        listed = set(inputs)
        leaves = [v for v in graph.inputs(outputs, inputs) if v not in listed]
        for var in leaves:
            if not isinstance(var, (SharedVariable, Constant)):
                raise MissingInputError(
                    f"The outputs of this OpFromGraph need {var}, which is not one of its inputs."
                )
        self.shared_inputs = [var for var in leaves if isinstance(var, SharedVariable)]
        self.constants = [v for v in leaves if isinstance(v, Constant) and not is_discrete(v)]
        self.inputs, replaced = inner_inputs([*inputs, *self.shared_inputs, *self.constants])
        self.outputs = list(map(Substitution(replaced, True, copy_nodes=True), outputs))
        forget_test_values(self.inputs, self.outputs)
        self.is_inline, self.name, self.mode, self.pattern = inline, name, mode, connection_pattern
        self.lop_overrides, self.grad_overrides, self.rop_overrides = (
            lop_overrides,
            grad_overrides,
            rop_overrides,
        )

    @property
    def _count(self) -> int:
        """The number of the explicit inputs."""
        return len(self.inputs) - len(self.shared_inputs) - len(self.constants)

    def _outputs_for(
        self, inputs: Sequence[Variable], varied: Container[int] = ()
    ) -> list[Variable]:
        """Return the outputs without the constants that `inputs` replace, or that are `varied`."""
        pairs = unfixed(self.inputs, inputs, varied)
        return list(map(Substitution(pairs, True), self.outputs)) if pairs else self.outputs

    def make_node(self, *inputs: object) -> Apply:
        explicit = self._count
        if len(inputs) not in (explicit, explicit + len(self.shared_inputs), len(self.inputs)):
            raise TypeError(f"{self} takes {explicit} inputs, got {len(inputs)}")
        given = [*inputs, *[*self.shared_inputs, *self.constants][len(inputs) - explicit :]]
        return Apply(
            self,
            [x.type.filter_variable(v) for x, v in zip(self.inputs, given)],
            [out.type() for out in self.outputs],
        )

    def item_sources(self, node: Apply) -> Iterable[tuple[Variable, Variable]]:
        return zip(node.outputs, self.outputs)

    def applied_to(
        self,
        inputs: Sequence[Variable],
        results: Sequence[MaybeVariable],
        more: Iterable[tuple[Variable, Variable]] = (),
    ) -> list[MaybeVariable]:
        """Return `results`, which are expressions of the inner graph, as those of `inputs`."""
        rebuild = Substitution([*outer_pairs(self.inputs, inputs), *more], True, copy_nodes=True)
        return [result if result is None else rebuild(result) for result in results]

    def next_state(self, node: Apply, position: int) -> Variable | None:
        """Return the input at `position` after the graph's draws from it, if it makes any."""
        inner = Draws(graph.nodes_in_order((), self.outputs)).after(self.inputs[position])
        return None if inner is None else self.applied_to(node.inputs, [inner])[0]

    @property
    def draws_anew(self) -> bool:
        """Whether the graph holds a draw without a state."""
        return draws_anew(self.outputs)

    def inner_graph(self, node: Apply, mode: Mode) -> tuple[Sequence[In], Sequence[Out]]:
        return [In(var) for var in self.inputs], [
            Out(var) for var in self._outputs_for(node.inputs)
        ]

    def simpler(self, node: Apply) -> Sequence[Variable] | None:
        """Return the graph, unless a derivative is overridden."""
        overrides = self.lop_overrides, self.grad_overrides, self.rop_overrides
        is_plain = all(map(_is_default, overrides)) and self.pattern is None
        return self.applied_to(node.inputs, self.outputs) if is_plain else None

    def device_call(self, node: Apply) -> DeviceCall | None:
        return DeviceCall("graph", [EITHER])

    def make_thunk(
        self,
        node: Apply,
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        machine = self.inner_thunk(node, storage_map)
        return described(machine, node, storage_map, machine.thunks)

    def infer_shape(
        self, node: Apply, shapes: Sequence[Sequence[Variable] | None]
    ) -> Sequence[Sequence[Variable | int] | None]:
        return inner_shapes(self.inputs, self._outputs_for(node.inputs), node.inputs, shapes)

    def connection_pattern(self, node: Apply) -> Sequence[Sequence[bool]]:
        """Return the pattern that was given, or else that of the graph unless it is overridden."""
        if self.pattern is not None:
            return [
                *self.pattern,
                *[[True] * len(self.outputs)] * (len(self.inputs) - len(self.pattern)),
            ]
        if _is_default(self.lop_overrides) and _is_default(self.grad_overrides):
            return inner_connections(self.inputs, self.outputs)
        return [[True] * len(self.outputs) for _ in self.inputs]

    def _derived(
        self,
        derive: Callable[[dict[int, Variable]], Sequence[MaybeVariable]],
        inputs: list[Variable],
        given: dict[int, Variable],
    ) -> list[MaybeVariable]:
        """Apply `derive` to the inner graph and to stand-ins for the values of `given`."""
        note_sources(self.inputs, inputs)
        stand_ins = {key: value.type() for key, value in given.items()}
        with change_flags(compute_test_value="off"):
            results = derive(stand_ins)
        if not self.is_inline and draws_anew([var for var in results if var is not None]):
            raise NotImplementedError(
                f"the derivative of {self} cannot see a sparse draw that was made inside it; pass "
                "the draw as an input, or inline=True"
            )
        with replaying():
            outer = self.applied_to(inputs, results, [(stand_ins[k], given[k]) for k in given])
        return with_test_values(outer)

    def L_op_for(
        self,
        wanted: list[int],
        inputs: list[Variable],
        outputs: list[Variable],
        output_grads: list[Variable],
    ) -> list[Variable]:
        def derive(seeds: dict[int, Variable]) -> Sequence[Variable]:
            inner = self._outputs_for(inputs, set(missing))
            known = summed_by_key((inner[k], seed) for k, seed in seeds.items())
            variables = [self.inputs[k] for k in missing]
            return grad(None, variables, None, "ignore", False, known, "disconnected", "return")

        explicit = inputs[: self._count]
        filled = [
            zero_gradient(out) if is_disconnected(g) else g for out, g in zip(outputs, output_grads)
        ]
        if _is_default(self.lop_overrides):
            results = _overridden(self.grad_overrides, [explicit, filled], len(explicit))
        else:
            results = _overridden(self.lop_overrides, [explicit, outputs, filled], len(explicit))
        missing = [k for k in wanted if k not in results]
        given = {k: g for k, g in enumerate(output_grads) if not is_disconnected(g)}
        results.update(zip(missing, self._derived(derive, inputs, given)) if missing else ())
        return [results.get(k) or disconnected(1)[0] for k in range(len(inputs))]

    def R_op(
        self, inputs: list[Variable], eval_points: list[Variable | None]
    ) -> Sequence[Variable | None]:
        def derive(points: dict[int, Variable]) -> Sequence[Variable]:
            variables, inner = [self.inputs[k] for k in points], self._outputs_for(inputs, points)
            return Rop(
                [inner[k] for k in missing],
                variables,
                list(points.values()),
                "ignore",
                "none",
            )

        count = self._count
        results = _overridden(
            self.rop_overrides, [inputs[:count], eval_points[:count]], len(self.outputs)
        )
        missing = [k for k in range(len(self.outputs)) if k not in results]
        points = without_idle_tangents(inputs, eval_points)
        given = {k: point for k, point in enumerate(points) if point is not None}
        results.update(zip(missing, self._derived(derive, inputs, given)))
        return [results[k] for k in range(len(self.outputs))]

    def __str__(self) -> str:
        return f"{self.name or type(self).__name__}{{inline={self.is_inline}}}"


def _overridden(
    override: Override, arguments: Sequence[Sequence[Variable | None]], count: int
) -> dict[int, Variable]:
    """Return, by position, those of `count` derivatives that `override` supplies."""
    if _is_default(override):
        return {}
    if isinstance(override, OpFromGraph):
        given = [var for group in arguments for var in group]
        results: Sequence[object] = outputs_of(override, *given)
    elif callable(override):
        results = as_list(override(*arguments))
    else:
        entries = override if isinstance(override, (list, tuple)) else [override] * count
        results = [entry(*arguments) if callable(entry) else entry for entry in entries]
    if len(results) != count:
        raise ValueError(f"an override must supply {count} results, not {len(results)}")
    for result in results:
        if not (isinstance(result, Variable) or _is_default(result)):
            raise TypeError(f"an override must supply Variables or 'default', not {result!r}")
    return {k: result for k, result in enumerate(results) if isinstance(result, Variable)}


@local_optimizer([OpFromGraph])
def inline_ofg_expansion(node: Apply[Variable, OpFromGraph]) -> Sequence[Variable] | None:
    """An OpFromGraph that is marked `inline` -> its graph."""
    return node.op.applied_to(node.inputs, node.op.outputs) if node.op.is_inline else None


optdb.register(
    "inline_ofg_expansion", in2out(inline_ofg_expansion), -0.01, "fast_run", "fast_compile"
)
