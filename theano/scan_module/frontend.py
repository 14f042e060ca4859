"""``scan``: builds a loop from a Python function of one step.

Taps of a sequence become shifted slices of it. Taps of an output, and updates, become carries.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from theano.compile.constants import inner_inputs
from theano.compile.draws import Draws, is_advance, is_replay
from theano.compile.function import checked_updates
from theano.compile.inner import forget_test_values
from theano.compile.io import checked_update
from theano.compile.mode import ModeLike
from theano.compile.profiling import as_profile
from theano.compile.sharedvalue import SharedVariable
from theano.compile.substitute import Substitution
from theano.configdefaults import config
from theano.configparser import change_flags
from theano.gof.fg import MissingInputError
from theano.gof.graph import Apply, Variable, ancestors, new_nodes, nodes_in_order
from theano.gof.op import TestValueError, get_test_value
from theano.gof.trace import copy_stack_trace, not_recording
from theano.scalar import logic
from theano.scalar.dtypes import upcast
from theano.scalar.operators import TensorLike
from theano.scalar.weak import is_truth, marked, passed_on, weak_of
from theano.scan_module.arguments import (
    Tapped,
    as_variable,
    label_of,
    listed,
    read_sequences,
    read_states,
    read_step,
)
from theano.scan_module.body import Arguments, Body, Carry, Emit, conformed_to, row_of
from theano.scan_module.history import Steps
from theano.scan_module.op import Scan
from theano.scan_module.sequences import FirstRows
from theano.scan_module.with_histories import ScanWithHistories
from theano.tensor.exact import exactly
from theano.tensor.shape import as_integer, is_length, shape_i
from theano.tensor.static import uniform_value
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor, constant
from theano.tensor.widening import widened
from theano.updates import OrderedUpdates

#: The outputs of a loop, as a list unless the step returns one or none; and its updates.
Looped: TypeAlias = tuple[Any, OrderedUpdates]


class BuiltLoop(NamedTuple):
    """For each output of a loop, its `stacks` and its `lasts` value; and the `updates`."""

    stacks: list[Tensor]
    lasts: list[Tensor | None]
    updates: OrderedUpdates


def _timed(
    sequences: list[Tapped], n_steps: TensorLike | None, go_backwards: bool
) -> tuple[Tensor, list[Tensor]]:
    """Return the number of steps, and for each tap the rows that it reads, in order."""
    direction: Tensor | int = -1 if go_backwards else 1
    if n_steps is not None:
        n_steps = as_integer(n_steps, "n_steps").astype("int64")
        if (known := uniform_value(n_steps)) is not None:
            direction, n_steps = (
                -direction if known < 0 else direction,
                constant(abs(known), dtype="int64"),
            )
        elif not is_length(n_steps):
            direction, n_steps = (
                logic.switch(logic.lt(n_steps, 0), -direction, direction),
                abs(n_steps),
            )
    elif not sequences:
        raise ValueError("scan needs a sequence or n_steps, to know how many steps to take")
    slices = []
    for var, taps, label in sequences:
        for tap in taps:
            start, stop = tap - min(0, *taps), tap - max(0, *taps)
            rows = var[start : stop or None] if start or stop else var
            slices.append(
                (
                    label,
                    rows if isinstance(direction, int) and direction == 1 else rows[::direction],
                )
            )
    if n_steps is None and len(sequences) == 1:
        return shape_i(slices[0][1], 0), [rows for _, rows in slices]
    if n_steps is None:
        n_steps = functools.reduce(logic.minimum, [shape_i(rows, 0) for _, rows in slices])
    return n_steps, [FirstRows(label)(rows, n_steps) for label, rows in slices]


def stand_in(inner: Tensor, outer: Tensor, is_row: bool = False) -> Tensor:
    """Return `inner` with what is known of `outer`: whether it is weak, and its test value."""
    marked(inner, passed_on(outer))
    if config.compute_test_value != "off":
        try:
            value = get_test_value(outer)
        except TestValueError:
            return inner  # the first op that uses it reports that, as the flag asks
        if is_row:
            value = value[0, ...] if len(value) else np.zeros(value.shape[1:], value.dtype)
        inner.tag.test_value = value
    return inner


def _stand_ins(state: Tapped, values: list[Tensor]) -> list[Tensor]:
    name = state.var.name if values else None
    return [stand_in(x.type(name and f"{name}[t-{lag}]"), x) for lag, x in enumerate(values, 1)]


def _with_room(state: Tapped) -> Tapped:
    """Return `state` in a dtype that any number of steps can add to, unless the user chose one."""
    var = widened(state.var)
    var.name = state.var.name
    return state._replace(var=var)


def _past_values(state: Tapped) -> list[Tensor]:
    """Return the values of an output before the first step, the latest first."""
    depth = -min(state.taps, default=0)
    return (
        [state.var]
        if state.taps == [-1]
        else [state.var[depth - lag] for lag in range(1, depth + 1)]
    )


def _fed_back(output: Tensor, previous: Tensor, label: str) -> Tensor:
    """Return `output` with the type of the state that it replaces."""
    if isinstance(output.type, TensorType) and isinstance(previous.type, TensorType):
        if output.ndim != previous.ndim:
            raise ValueError(
                f"{label} has {output.ndim} dimensions after a step, but {previous.ndim} in its "
                "initial state"
            )
        dtype = getattr(weak_of(output), "nominal", output.dtype)
        if upcast(dtype, previous.dtype) != previous.dtype and not is_truth(output):
            raise ValueError(
                f"{label} is {output.dtype} after a step, but its initial state is "
                f"{previous.dtype}; give that the wider dtype"
            )
        output = exactly(output, previous.dtype)
    return conformed_to(previous.type, output)


def _advances(node: Apply, var: Variable) -> bool:
    """Tell whether reading `var` in `node` calls for its update. For a state, only a draw does."""
    is_draw = node.op.may_draw and not is_replay(node)
    return is_draw or not getattr(var.tag, "is_rng", False)


class Closure:
    """What the `results` of a step use besides its own variables, `inner`.

    What existed before the nodes `made` by the step is an invariant, random draws too, unless the
    step's own `updates` change it and it is not reached through one of `passed`.
    """

    def __init__(
        self,
        results: list[Variable],
        inner: list[Variable],
        passed: Sequence[Variable],
        made: set[Apply],
        updates: dict[Variable, Variable],
    ) -> None:
        self.results, self.inner, self.made = results, inner, made
        self.passed, self.explicit, self.updates = dict.fromkeys(passed), set(updates), updates

    def _roots(self) -> list[Variable]:
        return [*self.results, *self.updates.values()]

    def leaves(self) -> list[Variable]:
        """Return the variables at which the step's graph ends."""
        return [
            v for v in ancestors(self._roots(), self.passed) if v.owner is None or v in self.passed
        ]

    def add_default_updates(self) -> None:
        """Take on the default updates of the shared variables that the step itself reads."""
        while True:
            read = {x for node in self.made for x in node.inputs if _advances(node, x)}
            read.update(self._roots())
            more = [
                v
                for v in self.leaves()
                if getattr(v, "default_update", None) is not None
                and v in read
                and v not in self.updates
            ]
            if not more:
                return
            draws = Draws(n for n in nodes_in_order(self.passed, self._roots()) if n in self.made)
            for var in more:
                default = checked_update(var, cast("SharedVariable", var).default_update)
                advanced = draws.after(var) if is_advance(var, default) else None
                self.updates[var] = self._per_step(var, default) if advanced is None else advanced

    def _per_step(self, var: Variable, update: Variable) -> Variable:
        """Return the default `update` of `var` as the step's own work, on the step's values."""
        stand_ins = {
            v: v.type()
            for v in ancestors([update], self.passed)
            if v is var or (hasattr(v, "default_update") and not getattr(v.tag, "is_rng", False))
        }
        apart = Substitution(stand_ins, True, self.passed)(update)
        return Substitution(zip(stand_ins.values(), stand_ins), True)(apart)

    def invariants(self) -> list[Variable]:
        """Return the variables that are computed outside the loop, and the constants."""
        changing, inside = {*self.inner, *self.explicit}, {*self.inner, *self.updates}
        used = []
        for node in nodes_in_order(self.passed, self._roots()):
            if node in self.made or not changing.isdisjoint(node.inputs):
                changing.update(out for out in node.outputs if out not in self.passed)
                used += node.inputs
        inside |= changing
        return [v for v in dict.fromkeys([*used, *self._roots(), *self.passed]) if v not in inside]


def _check_strict(closure: Closure) -> None:
    for var in closure.leaves():
        if (
            isinstance(var, SharedVariable)
            and not getattr(var.tag, "is_rng", False)
            and var not in closure.passed
            and var not in closure.updates
        ):
            raise MissingInputError(
                f"With strict=True, the shared variable {var} must be among the non_sequences of "
                "scan."
            )


def build_loop(
    fn: Callable[..., object],
    sequences: object,
    outputs_info: object,
    non_sequences: object,
    n_steps: TensorLike | None = None,
    go_backwards: bool = False,
    strict: bool = False,
    default_updates: bool = True,
    with_histories: bool = False,
    **options: Any,
) -> BuiltLoop:
    """Build the loop that `scan` describes. `options` are those of the op."""
    count, outer_rows = _timed(read_sequences(sequences), n_steps, go_backwards)
    states, passed = read_states(outputs_info), [as_variable(x) for x in listed(non_sequences)]
    rows = [stand_in(row_of(x), x, True) for x in outer_rows]
    states = [s if not s.taps or is_truth(s.var) else _with_room(s) for s in states]
    while True:
        initials = [_past_values(state) for state in states]
        pasts = [_stand_ins(state, values) for state, values in zip(states, initials)]
        with new_nodes() as made:
            taps = [past[-1 - tap] for state, past in zip(states, pasts) for tap in state.taps]
            outputs, updates, stop = read_step(fn(*rows, *taps, *passed))
        # A state that starts as a truth value may turn out to be a count.
        counts = [s.taps and is_truth(s.var) and not is_truth(x) for s, x in zip(states, outputs)]
        if not any(counts) or len(states) != len(outputs):
            break
        states = [_with_room(s) if is_count else s for s, is_count in zip(states, counts)]
    with new_nodes(made):
        carries, emits = _carries_and_emits(outputs, states, pasts)
        body = Body(tuple(rows), tuple(carries), (), tuple(emits), stop)
        closure = Closure(body.outputs(), body.inputs(), passed, made, checked_updates(updates))
        if default_updates:
            closure.add_default_updates()
    if strict:
        _check_strict(closure)
    invariants, shared = closure.invariants(), closure.updates
    body = body._replace(
        carries=(*carries, *(Carry(var, new, None) for var, new in shared.items())),
        invariants=tuple(invariants),
    )
    given = Arguments[Variable](
        count, [*outer_rows], [*(x for values in initials for x in values), *shared], invariants
    )
    body_alone, depths = _detached(body), [len(past) for past in pasts]
    if with_histories and any(depths):
        loop = ScanWithHistories(body_alone, depths, **options).run(given)
    else:
        loop = Scan(body_alone, **options).run(given)
    final = dict(zip([carry.var for carry in body.carries], loop.finals))
    updated = cast("list[SharedVariable]", list(shared))
    for var in updated:
        # A default update that the step wrote has a meaning only inside the loop.
        if getattr(getattr(var, "default_update", None), "owner", None) in made:
            var.default_update = final[var]
    lasts, stacked = [], cast("list[Tensor]", loop.stacks)
    for output, stack, past in zip(outputs, stacked, pasts or [[]] * len(emits)):
        record = weak_of(output) and passed_on(past[0] if past else output)
        marked(stack, record)
        last = exactly(cast("Tensor", final[past[0]]), stack.dtype) if past else None
        lasts.append(None if last is None else marked(last, record))
    changes = OrderedUpdates([(var, final[var]) for var in updated])
    stacks, histories = stacked[: len(emits)], iter(stacked[len(emits) :])
    for k, depth in enumerate(depths if with_histories else ()):
        stacks[k] = _as_slice(stacks[k], next(histories), depth) if depth else stacks[k]
    return BuiltLoop(stacks, lasts, changes)


def _as_slice(stack: Tensor, history: Tensor, depth: int) -> Tensor:
    with not_recording():
        steps = Steps(depth)(marked(history, weak_of(stack)))
    return copy_stack_trace(stack, marked(steps, weak_of(stack)))


def _carries_and_emits(
    outputs: list[Tensor], states: list[Tapped], pasts: list[list[Tensor]]
) -> tuple[list[Carry], list[Emit]]:
    if states and len(states) != len(outputs):
        raise ValueError(
            f"the step of scan returns {len(outputs)} outputs, but outputs_info has "
            f"{len(states)} entries; give None for each that is not fed back"
        )
    carries, emits = [], []
    for k, output in enumerate(outputs):
        past = pasts[k] if states else []
        label = states[k].label if past and states[k].var.name else label_of("output", k, output)
        fed = _fed_back(output, past[0], label) if past else output
        if not isinstance(output.type, TensorType):
            raise TypeError(f"{label} is a {output.type}, but only tensors can be stacked")
        carries += [Carry(var, newer, label) for var, newer in zip(past, [fed, *past])]
        # Beside the dtype that the user chose for the step, that of a weak state does not count.
        nominal = getattr(past and weak_of(past[0]), "nominal", None)
        is_narrower = nominal == output.dtype != fed.dtype and weak_of(output) is None
        emits.append(Emit(fed.astype(output.dtype) if is_narrower else fed, label))
    return carries, emits


def _detached(body: Body) -> Body:
    """Return a copy of `body` that shares no variable with the graph around it."""
    inputs, replaced = inner_inputs(body.inputs())
    with change_flags(compute_test_value="off"):
        outputs = list(map(Substitution(replaced, True, copy_nodes=True), body.outputs()))
    forget_test_values(inputs, outputs)
    return body.with_graph(inputs, outputs)


def one_or_list(outputs: Sequence[Tensor], return_list: bool = False) -> Any:
    """Return no outputs as None, and a single one as itself, unless `return_list`."""
    return list(outputs) if return_list or len(outputs) > 1 else next(iter(outputs), None)


def scan(
    fn: Callable[..., object],
    sequences: object = None,
    outputs_info: object = None,
    non_sequences: object = None,
    n_steps: TensorLike | None = None,
    truncate_gradient: int = -1,
    go_backwards: bool = False,
    mode: ModeLike = None,
    name: str | None = None,
    profile: object = False,
    allow_gc: bool | None = None,
    strict: bool = False,
    return_list: bool = False,
) -> Looped:
    """Build a loop. Return its outputs, each with a row per step, and the updates that it makes.

    :param fn: builds one step. It is called with the taps of each sequence, those of each output
        that is fed back, and the non-sequences. It returns outputs, updates or both, and may add
        an `until` at the end.
    :param sequences: tensors to go through row by row, or ``dict(input=x, taps=[-1, 0])``.
    :param outputs_info: for each output, its initial state, None if it is not fed back, or
        ``dict(initial=x, taps=[-2, -1])``, where x has a row for each past step, oldest first.
    :param non_sequences: values that every step gets. Others that it uses are found anyway.
    :param n_steps: by default, as many as the shortest sequence allows. If negative, time reverses.
    :param truncate_gradient: how many steps the gradient goes back, or -1 for all.
    :param go_backwards: go through the sequences from their ends.
    :param mode: how to compile the step; by default, as the function that holds the loop.
    :param name: shown in graphs and errors.
    :param profile: True, a title or a ``ProfileStats``, for a report on this loop alone.
    :param allow_gc: has no effect; a step always reuses the memory of the one before.
    :param strict: refuse shared variables that are not among the non-sequences.
    :param return_list: return a list of outputs even if there is only one.

    >>> sums, updates = theano.scan(lambda x, total: total + x, np.arange(4.0), np.zeros(()))
    >>> sums.eval()
    array([0., 1., 3., 6.])
    """
    if operator.index(truncate_gradient) < -1:
        raise ValueError(
            f"truncate_gradient must be -1 or a number of steps, got {truncate_gradient}"
        )
    loop = build_loop(
        fn,
        sequences,
        outputs_info,
        non_sequences,
        n_steps,
        go_backwards,
        strict,
        with_histories=True,
        truncate_gradient=int(truncate_gradient),
        name=name,
        mode=mode,
        profile=as_profile(profile or False, None, name),
    )
    return one_or_list(loop.stacks, return_list), loop.updates
