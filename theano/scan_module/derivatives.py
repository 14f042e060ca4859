"""The derivatives of a loop, which are loops.

For the gradient, the body is differentiated once. The loop is made to stack the values that this
reads, and a second loop goes back over the steps that were taken. The caller switches test values
off meanwhile, since inner variables have none.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, cast

from theano.compile.constants import outer_pairs
from theano.compile.inner import note_sources
from theano.compile.substitute import Substitution
from theano.gof.graph import Apply, Variable, nodes_in_order, postorder
from theano.gof.laziness import Branches
from theano.gradient.backward import (
    Backward,
    added,
    has_holes,
    is_discrete,
    summed_by_key,
    with_holes,
    zero_gradient,
)
from theano.gradient.forward import Forward
from theano.gradient.markers import disconnected, is_disconnected, is_null
from theano.gradient.route import Route
from theano.ifelse import Guard
from theano.scalar import logic
from theano.scalar.casts import Second
from theano.scalar.weak import dtype_of
from theano.scan_module.body import (
    Arguments,
    Body,
    Carry,
    Emit,
    conformed_to,
    reach,
    steady_shapes,
)
from theano.tensor.axes import DimShuffle
from theano.tensor.blas import Dot
from theano.tensor.creation import zeros
from theano.tensor.elemwise import Elemwise, operands
from theano.tensor.rewrites.matching import is_literal, made_by
from theano.tensor.shape import ShapeReader
from theano.tensor.subtensor import IncSubtensor, Subtensor, inc_subtensor
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.scan_module.op import Scan


def _is_smooth(var: Variable) -> bool:
    return hasattr(var.type, "zero_gradient") and not is_discrete(var)


def _draws_anew(node: Apply) -> bool:
    return node.op.draws_anew


class Packs(Protocol):
    """What a type other than a tensor's may offer, so that a loop can stack its values."""

    def packed(self, var: Variable) -> Tensor:
        """Return the value of `var` as a tensor."""

    def unpacked(self, row: Variable) -> Variable:
        """Undo `packed`."""


def _can_stack(var: Variable) -> bool:
    return isinstance(var.type, TensorType) or hasattr(var.type, "packed")


def _varying(body: Body) -> set[Variable]:
    """Return the variables of `body` that may differ from step to step, or not be computed."""
    varying, nodes = (
        {*body.rows, *(carry.var for carry in body.carries)},
        nodes_in_order((), body.outputs()),
    )
    lazy = Branches(nodes, body.outputs()).regions
    for node in nodes:
        if node in lazy or _draws_anew(node) or not varying.isdisjoint(node.inputs):
            varying.update(node.outputs)
    return varying


def _fixed_operands(body: Body, wanted: list[Variable]) -> list[Variable]:
    """Return what the varying part of `body` takes from the rest, as far as `wanted` affect it."""
    varying, affected = _varying(body), Route(body.outputs(), wanted).depends
    used = [
        x
        for node in nodes_in_order((), body.outputs())
        if node.outputs[0] in varying
        for x in node.inputs
    ]
    return [
        x for x in dict.fromkeys([*used, *body.outputs()]) if x in affected and x not in varying
    ]


def _read_by_value(results: Sequence[Variable], saved: set[Variable]) -> set[Variable]:
    """Return the variables whose items, and not only whose shapes, may affect `results`."""

    def parents(use: tuple[Variable, bool]) -> list[tuple[Variable, bool]]:
        var, by_value = use
        if (node := var.owner) is None or var in saved:
            return []
        if isinstance(node.op, ShapeReader) or operands(var, Second):
            return [(x, by_value and k > 0) for k, x in enumerate(node.inputs)]
        # These give no error on other items, and a shape that follows from their inputs' shapes.
        is_blind = isinstance(node.op, (Subtensor, IncSubtensor, DimShuffle, Elemwise, Dot))
        return [(x, by_value or not is_blind or is_discrete(x)) for x in node.inputs]

    uses = postorder([(var, True) for var in results], parents)
    return {var for var, by_value in uses if by_value}


def _worth_saving(body: Body, given: Arguments, results: Sequence[Variable]) -> list[Variable]:
    """Return the variables of `body` to stack, from which `results` can be computed cheaply.

    Views, values of a lazy branch and those whose shape may vary are computed again instead.
    A draw is saved even for its shape, since it is smaller than the state that would repeat it.
    """
    nodes = nodes_in_order((), body.outputs())
    varying, lazy = _varying(body), Branches(nodes, body.outputs()).regions
    candidates = [
        out
        for node in nodes
        if node not in lazy and not getattr(node.op, "view_map", None)
        for out in node.outputs
    ]
    candidates = [var for var in candidates if var in varying and isinstance(var.type, TensorType)]
    steady = {
        var
        for var, shape in zip(candidates, steady_shapes(body, given, candidates))
        if shape is not None
    }
    always = {carry.var for carry in body.carries}
    always.update(var for var in steady if var.owner and var.owner.op.advances_state)
    always.update(
        var
        for var in candidates
        if var.owner and any(x in varying and not _can_stack(x) for x in var.owner.inputs)
    )
    always.update(out for node in nodes if _draws_anew(node) for out in node.outputs)
    saved: dict[Variable, None] = {}

    def parents(use: tuple[Variable, bool]) -> list[tuple[Variable, bool]]:
        var, by_value = use
        if var in always or (by_value and var in steady):
            saved[var] = None
            return []
        if var.owner is None:
            return []
        reads_shape = isinstance(var.owner.op, ShapeReader) or bool(operands(var, Second))
        return [
            (x, by_value and not (k == 0 and reads_shape)) for k, x in enumerate(var.owner.inputs)
        ]

    list(postorder([(var, True) for var in results], parents))
    for var in saved:
        if not _can_stack(var):
            raise NotImplementedError(
                f"the gradient of this loop needs the history of {var}, a {var.type}"
            )
    return list(saved)


class Pullback:
    """The gradient of one step of `body`, for its inputs `wanted`, from `seeded` outputs."""

    def __init__(self, body: Body, wanted: list[int], seeded: dict[int, Variable]) -> None:
        inputs, reached, offset = body.inputs(), reach(body), len(body.rows)
        #: The carries that lie between what is wanted and what has a gradient.
        self.active = [
            k
            for k, carry in enumerate(body.carries)
            if _is_smooth(carry.var)
            and (offset + k in wanted or any(reached[i][k] for i in wanted))
            and (k in seeded or any(reached[offset + k][j] for j in seeded))
        ]
        self.emitted = [
            j for j in seeded if j >= len(body.carries) and _is_smooth(body.outputs()[j])
        ]
        self.seeds = {j: body.outputs()[j].type() for j in self.active + self.emitted}
        for j in self.seeds.keys() & seeded.keys():
            with_holes(self.seeds[j], has_holes(seeded[j]))
        # What leads from the invariants to these is differentiated once, after the loop.
        self.invariants = [inputs[i] for i in wanted if i >= offset + len(body.carries)]
        self.fixed = _fixed_operands(body, self.invariants)
        variables = [
            *(inputs[i] for i in wanted if i < offset),
            *(body.carries[k].var for k in self.active),
            *self.fixed,
        ]
        seeds = summed_by_key((body.outputs()[j], seed) for j, seed in self.seeds.items())
        backward = Backward(seeds, variables, self.fixed)
        self.totals = {var: total for var in variables if (total := backward.total(var))}


def _note_sources(body: Body, given: Arguments) -> None:
    note_sources(body.invariants, given.invariants)
    carried = [carry.var for carry in body.carries]
    note_sources(carried, given.initials)
    note_sources(carried, [carry.next for carry in body.carries])


def _with_last_rows_as_finals(body: Body, incoming: Sequence[Variable]) -> list[Variable]:
    """Give a state the gradient of ``stack[-1]``, which spares a stack of zeros."""
    incoming = list(incoming)
    states = {carry.next: k for k, carry in enumerate(body.carries) if not body.reverse}
    for j, emit in enumerate(body.emits, len(body.carries)):
        k, stack = states.get(emit.value), incoming[j]
        if k is None or not has_holes(stack) or not made_by(stack, IncSubtensor):
            continue
        base, row = stack.owner.inputs[:2]
        filled = operands(base, Second)
        if filled and is_literal(filled[1], 0) and tuple(stack.owner.op.idx_list) == (-1,):
            if row.type == body.carries[k].var.type and is_disconnected(incoming[k]):
                incoming[k], incoming[j] = with_holes(row.copy()), incoming[k]
    return incoming


def gradients(
    op: Scan, wanted: list[int], inputs: list[Variable], output_grads: list[Variable]
) -> list[Variable]:
    """Return the gradients for the inputs of the Scan `op` at the positions `wanted`."""
    body, given = op.body, op.body.arguments(inputs)
    incoming = _with_last_rows_as_finals(body, output_grads[1:])
    _note_sources(body, given)
    if any(emit.kept for emit in body.emits):
        raise NotImplementedError(
            "an optimized loop, which has dropped its history, has no gradient"
        )
    inner = [given.n_steps, *body.inputs()]  # the count is no key of what is found
    step = Pullback(
        body,
        [k - 1 for k in wanted if k],
        {j: g for j, g in enumerate(incoming) if not is_disconnected(g)},
    )
    nulls = {var: g for var, g in step.totals.items() if is_null(g)}
    if spoiled := next((nulls[c.var] for c in body.carries if c.var in nulls), None):
        return [spoiled] * len(inputs)
    step.totals = {var: g for var, g in step.totals.items() if var not in nulls}
    found = {**nulls, **(_backward_loop(op, given, step, incoming) if step.seeds else {})}
    found.update(
        _for_invariants(body, given, step, {x: found[x] for x in step.fixed if x in found})
    )
    return [
        found.get(inner[k]) or (zero_gradient(x) if k in wanted else disconnected(1)[0])
        for k, x in enumerate(inputs)
    ]


def _outside(
    body: Body,
    given: Arguments,
    variables: Iterable[Variable],
    more: Iterable[tuple[Variable, Variable]] = (),
) -> list[Variable]:
    """Return expressions of the invariants of `body` as expressions of its arguments."""
    pairs = outer_pairs(body.invariants, given.invariants)
    rebuild = Substitution([*pairs, *more], True, copy_nodes=True)
    return [rebuild(var) for var in variables]


def _for_invariants(
    body: Body, given: Arguments, step: Pullback, sums: dict[Variable, Variable]
) -> dict[Variable, Variable]:
    """Return the gradients for the invariants, from the `sums` for what is computed from them."""
    seeds = {var: total.type() for var, total in sums.items()}
    backward = Backward(seeds, step.invariants, ())
    inner = {var: total for var in step.invariants if (total := backward.total(var))}
    outer = dict(
        zip(inner, _outside(body, given, inner.values(), [(seeds[x], sums[x]) for x in sums]))
    )
    # What the body computes is not due if there is no step.
    guard, argument = Guard(given.n_steps, True), dict(zip(body.invariants, given.invariants))
    return {
        x: g if inner[x].owner is None or is_null(g) else guard.around(argument[x], g)
        for x, g in outer.items()
    }


def _backward_loop(
    op: Scan, given: Arguments, step: Pullback, incoming: list[Variable]
) -> dict[Variable, Variable]:
    """Return the gradient of the whole loop for each inner input that has one in `step`."""
    body, totals = op.body, step.totals
    rows = [var for var in body.rows if var in totals]
    summed = [var for var in step.fixed if var in totals]
    carries = []
    for k in step.active:
        seed, carry = step.seeds[k], body.carries[k]
        carries.append(
            Carry(
                seed,
                totals.get(carry.var) or cast("Tensor", seed).zeros_like(),
                carry.label and f"the gradient of {carry.label}",
            )
        )
    for var in summed:
        total = totals[var].type()
        carries.append(Carry(total, added([total, totals[var]]), "the gradient of a non-sequence"))
    emits = tuple(Emit(totals[var], "the gradient of a sequence") for var in rows)
    back = Body((), tuple(carries), body.invariants, emits, None, not body.reverse)
    saved = _worth_saving(body, given, back.outputs())
    # A state of which only the shape is read needs no history: its initial value has that shape.
    idle = {*saved} - _read_by_value(back.outputs(), {*saved})
    models = {c.var: x for c, x in zip(body.carries, given.initials) if c.label and c.var in idle}
    saved, fixed = [var for var in saved if var not in models], {var: var.type() for var in models}
    stored = [
        x if isinstance(x.type, TensorType) else cast("Packs", x.type).packed(x) for x in saved
    ]
    stand_ins = [var.type(var.name) for var in stored]
    restored = {
        var: row if var.type == row.type else cast("Packs", var.type).unpacked(row)
        for var, row in zip(saved, stand_ins)
    }
    back = back.substituted(restored | fixed)._replace(
        rows=(*body.rows, *stand_ins, *(step.seeds[j] for j in step.emitted)),
        invariants=(*body.invariants, *fixed.values()),
    )
    history = tuple(Emit(var, "a value that the gradient needs") for var in stored)
    forward = op.with_body(body._replace(emits=history)).run(given)
    steps, part = _steps_back(op, given.n_steps if body.stop is None else forward.steps)
    sequences = [
        x if part is None else cast("Tensor", x)[part]
        for x in (*given.sequences, *forward.stacks, *(incoming[j] for j in step.emitted))
    ]
    initials = [
        zero_gradient(given.initials[k]) if is_disconnected(incoming[k]) else incoming[k]
        for k in step.active
    ]
    for var, shape in zip(summed, steady_shapes(body, given, summed)):
        dtype = dtype_of(totals[var])
        initials.append(
            cast("Tensor", _outside(body, given, [var])[0]).zeros_like(dtype)
            if shape is None or not isinstance(totals[var].type, TensorType)
            else zeros(shape, dtype)
        )
    arguments = Arguments(steps, sequences, initials, [*given.invariants, *models.values()])
    loop = type(op)(back, -1, f"grad_of_{op.name or 'scan_fn'}", op.mode).run(arguments)
    found = dict(zip([*(body.carries[k].var for k in step.active), *summed], loop.finals))
    for k in step.active if op.truncate_gradient >= 0 else ():
        var = body.carries[k].var
        found[var] = logic.switch(logic.eq(steps, forward.steps), found[var], 0)
    sequence_of = dict(zip(body.rows, cast("list[Tensor]", given.sequences)))
    shapes = steady_shapes(back, arguments, [emit.value for emit in emits])
    for var, stack, shape in zip(rows, cast("list[Tensor]", loop.stacks), shapes):
        found[var] = _for_sequence(sequence_of[var], part, stack, shape is not None)
    return found


def _for_sequence(x: Tensor, part: slice | None, stack: Tensor, has_shape: bool) -> Tensor:
    """Return the gradient for the sequence `x`, given the `stack` of those for its `part`."""
    if not has_shape and x.ndim > 1:
        # A loop of no steps cannot tell how long its rows would have been.
        lengths = [stack.shape[0], *(x.shape[axis] for axis in range(1, x.ndim))]
        stack = conformed_to(stack.type, stack.reshape(lengths))
    return stack if part is None else inc_subtensor(x.zeros_like(stack.dtype)[part], stack)


def _steps_back(op: Scan, taken: Variable) -> tuple[Variable, slice | None]:
    """Return how many steps the gradient goes through, and their rows unless those are all."""
    if op.truncate_gradient < 0:
        return taken, None if op.body.stop is None else slice(taken)
    steps = logic.minimum(taken, op.truncate_gradient)
    return steps, slice(taken - steps, taken)


def tangents(
    op: Scan, inputs: list[Variable], points: Sequence[Variable | None]
) -> list[Variable | None]:
    """Return the tangents of the outputs of the Scan `op`, from a loop that carries them along."""
    body, given, moved = op.body, op.body.arguments(inputs), op.body.arguments(points)
    _note_sources(body, given)
    rows = {var: point for var, point in zip(body.rows, moved.sequences) if point is not None}
    fixed = {
        var: point for var, point in zip(body.invariants, moved.invariants) if point is not None
    }
    states = {
        carry: point or zero_gradient(x)
        for carry, x, point in zip(body.carries, given.initials, moved.initials)
        if _is_smooth(x)
    }
    emits = [emit for emit in body.emits if _is_smooth(emit.value)]
    inner = {
        var: zero_gradient(var).type() for var in (*rows, *(carry.var for carry in states), *fixed)
    }
    found = Forward(
        [*(carry.next for carry in states), *(emit.value for emit in emits)], inner
    ).tangents
    carries = [
        Carry(inner[c.var], found.get(c.next) or zero_gradient(c.next), c.label) for c in states
    ]
    more = [
        emit._replace(value=found.get(emit.value) or zero_gradient(emit.value)) for emit in emits
    ]
    both = body._replace(
        rows=(*body.rows, *(inner[var] for var in rows)),
        carries=(*body.carries, *carries),
        invariants=(*body.invariants, *(inner[var] for var in fixed)),
        emits=tuple(more),
    )
    arguments = Arguments(
        given.n_steps,
        [*given.sequences, *rows.values()],
        [*given.initials, *states.values()],
        [*given.invariants, *fixed.values()],
    )
    loop = op.with_body(both).run(arguments)
    finals, stacks = (
        dict(zip(states, loop.finals[len(body.carries) :])),
        dict(zip(emits, loop.stacks)),
    )
    return [None, *map(finals.get, body.carries), *map(stacks.get, body.emits)]
