"""What a loop does in one step, and the base of the ops that repeat that."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from theano.compile.constants import inner_connections, unfixed
from theano.compile.substitute import Substitution
from theano.gof.graph import Apply, Variable, VariableT, ancestors
from theano.gof.hints import Generic, Pairs, TypeVar
from theano.gof.op import Op, outputs_of
from theano.gof.type import Type
from theano.scalar.operators import TensorLike
from theano.tensor.rewrites.shapes import shapes_from_outside
from theano.tensor.shape import as_integer, patternbroadcast, shape_i
from theano.tensor.type import TensorType, is_tensor
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable

#: What a list has for each input or output of a loop: a variable, a shape, a cell or a value.
Entry = TypeVar("Entry", default=Variable)


class Carry(NamedTuple):
    """A state: `var` holds, in each step, the `next` of the step before.

    If it has a `label` for errors, its shape must not change.
    """

    var: Variable
    next: Variable
    label: str | None


class Emit(NamedTuple):
    """A `value` that is stacked over the steps; only over the last ones, if `kept` counts those."""

    value: Variable
    label: str
    kept: int = 0


class Body(NamedTuple):
    """One step: a graph over a row of each sequence, the carries and the invariants.

    The loop ends after a step in which `stop` holds. With `reverse`, it reads and writes rows from
    the last to the first; it then has no `stop`, and keeps every row.
    """

    rows: tuple[Variable, ...]
    carries: tuple[Carry, ...]
    invariants: tuple[Variable, ...]
    emits: tuple[Emit, ...]
    stop: Variable | None = None
    reverse: bool = False

    def inputs(self) -> list[Variable]:
        """Return the rows, the carries and the invariants."""
        return [*self.rows, *(carry.var for carry in self.carries), *self.invariants]

    def outputs(self) -> list[Variable]:
        """Return the next carries, the emitted values and the condition, if there is one."""
        results = [*(carry.next for carry in self.carries), *(emit.value for emit in self.emits)]
        return results if self.stop is None else [*results, self.stop]

    def with_graph(self, inputs: Iterable[Variable], outputs: Iterable[Variable]) -> Body:
        """Return the same loop over other variables, in the order of `inputs` and `outputs`."""
        ins, outs = iter(inputs), iter(outputs)
        return self._replace(
            rows=tuple([next(ins) for _ in self.rows]),
            carries=tuple([Carry(next(ins), next(outs), carry.label) for carry in self.carries]),
            invariants=tuple(ins),
            emits=tuple([emit._replace(value=next(outs)) for emit in self.emits]),
            stop=next(outs, None),
        )

    def substituted(self, pairs: Pairs[Variable, object]) -> Body:
        """Return the body with the `pairs` replaced in what it computes."""
        return self.with_graph(self.inputs(), map(Substitution(pairs, True), self.outputs()))

    def bound(self, inputs: Sequence[Variable], varied: Iterable[int] = ()) -> Body:
        """Return the body without the constants that a node's `inputs` replace, or are `varied`."""
        pairs = unfixed(self.inputs(), inputs[1:], {k - 1 for k in varied})
        return self.substituted(pairs) if pairs else self

    def arguments(self, inputs: Sequence[Entry]) -> Arguments[Entry]:
        """Name the parts of a list that has an entry for each input of a loop's node."""
        first, second = 1 + len(self.rows), 1 + len(self.rows) + len(self.carries)
        return Arguments(
            inputs[0], list(inputs[1:first]), list(inputs[first:second]), list(inputs[second:])
        )

    def results(self, outputs: Sequence[Entry]) -> Results[Entry]:
        """Name the parts of a list that has an entry for each output of a loop's node."""
        middle = 1 + len(self.carries)
        return Results(outputs[0], list(outputs[1:middle]), list(outputs[middle:]))


@dataclass
class Arguments(Generic[Entry]):
    """What a loop is given. Each sequence has `n_steps` rows."""

    n_steps: Entry
    sequences: list[Entry]
    initials: list[Entry]
    invariants: list[Entry]

    def flat(self) -> list[Entry]:
        """Return the inputs of the node."""
        return [self.n_steps, *self.sequences, *self.initials, *self.invariants]


@dataclass
class Results(Generic[Entry]):
    """What a loop gives: how many `steps` it took, the last carries, and a stack for each emit."""

    steps: Entry
    finals: list[Entry]
    stacks: list[Entry]

    def flat(self) -> list[Entry]:
        """Return the outputs of the node."""
        return [self.steps, *self.finals, *self.stacks]


def stack_type(row: Variable) -> TensorType:
    """Return the type of values like `row`, stacked."""
    kind = cast("TensorType", row.type)
    return kind.clone(broadcastable=(False, *kind.broadcastable))


def row_of(stack: Variable) -> Tensor:
    """Return a new variable for a row of `stack`."""
    sequence = cast("Tensor", stack)
    return TensorType(sequence.dtype, sequence.broadcastable[1:])(
        sequence.name and f"{sequence.name}[t]"
    )


def conformed_to(kind: Type[VariableT], value: TensorLike) -> VariableT:
    """Return `value` with the type `kind`, from which it may differ in its broadcast pattern."""
    if isinstance(kind, TensorType) and (value := as_tensor_variable(value)).ndim == kind.ndim:
        value = patternbroadcast(value, kind.broadcastable)
    return kind.filter_variable(value)


def steady_shapes(
    body: Body,
    given: Arguments,
    variables: Sequence[Variable],
    shapes: Arguments[Dims | None] | None = None,
) -> list[Dims | None]:
    """Return the shapes of inner `variables`, seen from outside; None for one that may vary."""

    def own_shape(var: Variable) -> Dims | None:
        return tuple(shape_i(var, a) for a in range(var.ndim)) if is_tensor(var) else None

    shapes = shapes or body.arguments([own_shape(var) for var in given.flat()])
    steady = [shape and shape[1:] for shape in shapes.sequences]
    steady += [
        shape if carry.label else None for carry, shape in zip(body.carries, shapes.initials)
    ]
    values = [None] * len(steady) + given.invariants
    found = shapes_from_outside(body.inputs(), variables, values, steady + shapes.invariants)
    return cast("list[Dims | None]", found)


@functools.lru_cache(maxsize=64)
def reach(body: Body) -> list[list[bool]]:
    """Return, for each input of `body`, the outputs that it affects in this step or a later one."""
    direct = inner_connections(body.inputs(), body.outputs())
    reached = []
    for row in direct:
        pending, row = [k for k in range(len(body.carries)) if row[k]], list(row)
        while pending:
            for k, linked in enumerate(direct[len(body.rows) + pending.pop()]):
                if linked and not row[k]:
                    row[k] = True
                    pending += [k] * (k < len(body.carries))
        reached.append(row)
    return reached


class Iteration(Op):
    """The base of ops that repeat `body`. Their inputs are `Arguments`, their outputs `Results`."""

    __props__: tuple[str, ...] = ("body",)

    def __init__(self, body: Body) -> None:
        self.body = body

    @property
    def inputs(self) -> list[Variable]:
        """The inputs of the step: rows of sequences, states, updated variables and the rest."""
        read = set(ancestors(self.body.outputs()))
        # A constant is written into the step, and its input is only kept in case it is replaced.
        return [x for x in self.body.inputs() if x in read or "stands_for" not in vars(x.tag)]

    @property
    def outputs(self) -> list[Variable]:
        """The results of the step: its outputs, its updates, and its condition if it has one."""
        body = self.body
        updates = [carry.next for carry in body.carries if carry.label is None]
        return [
            *(emit.value for emit in body.emits),
            *updates,
            *body.outputs()[-1:] * self.as_while,
        ]

    as_while = property(lambda self: self.body.stop is not None, doc="Whether it may stop early.")
    n_seqs = property(lambda self: len(self.body.rows), doc="The number of sequences.")

    def make_node(self, n_steps: TensorLike, *values: TensorLike) -> Apply:
        body = self.body
        types = [
            *map(stack_type, body.rows),
            *(var.type for var in body.inputs()[len(body.rows) :]),
        ]
        inputs = [conformed_to(kind, value) for kind, value in zip(types, values, strict=True)]
        finals, stacks = (
            [c.var.type() for c in body.carries],
            [stack_type(e.value)() for e in body.emits],
        )
        count = as_integer(n_steps, "n_steps").astype("int64")
        return Apply(self, [count, *inputs], [count.type(), *finals, *stacks])

    def run(self, given: Arguments) -> Results:
        """Apply the op."""
        return self.body.results(outputs_of(self, *given.flat()))

    def infer_shape(self, node: Apply, shapes: Sequence[Dims | None]) -> list[Lengths | None]:
        body = self.body.bound(node.inputs)
        given, known = body.arguments(node.inputs), body.arguments(shapes)
        steps = cast("Tensor", given.n_steps if body.stop is None else node.outputs[0])
        of_carry = {c.next: shape for c, shape in zip(body.carries, known.initials) if c.label}
        stacks: list[Lengths | None] = []
        for emit, row in zip(
            body.emits, steady_shapes(body, given, [e.value for e in body.emits], known)
        ):
            row = of_carry.get(emit.value, row)
            stacks.append(None if row is None or emit.kept else [steps, *row])
        finals = [of_carry.get(c.next) if c.label else None for c in body.carries]
        return [[], *finals, *stacks]

    def do_constant_folding(self, node: Apply) -> bool:
        return False

    def __str__(self) -> str:
        return type(self).__name__
