"""The steps that lead from some variables to some results, in the form to differentiate."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, TypeAlias, cast

from theano.configdefaults import config
from theano.configparser import change_flags
from theano.gof.graph import Apply, Variable, ancestors, nodes_in_order, postorder
from theano.gof.op import with_test_values
from theano.gof.trace import not_recording
from theano.gof.utils import Hook

#: Given a variable, returns an equal expression that is safer to differentiate, or None.
stable_form: Hook[[Variable], Variable | None] = Hook("stable_form")
Step: TypeAlias = Apply | Variable


def connections(node: Apply) -> Sequence[Sequence[bool]]:
    """Return, for each input of `node`, which outputs depend on its values."""
    if not hasattr(node.op, "connection_pattern"):
        return [[True] * len(node.outputs)] * len(node.inputs)
    pattern = node.op.connection_pattern(node)
    if [len(row) for row in pattern] != [len(node.outputs)] * len(node.inputs):
        raise ValueError(
            f"the connection_pattern of {node.op} must have a row per input and a column per output"
        )
    return pattern


def _stable_form(var: Variable) -> Variable | None:
    if config.compute_test_value == "off":
        return stable_form(var)
    # The search also builds on the inner variables of loops, which have no test values.
    with change_flags(compute_test_value="off"):
        form = stable_form(var)
    return None if form is None else with_test_values([form])[0]


class Route:
    """How `results` are computed from `wrt`, without looking past `constants`.

    Each of `steps`, which are in order, is a node, or a variable to be differentiated through its
    entry in `stand_ins`. `depends` holds the variables whose values depend on those of `wrt`.
    """

    def __init__(
        self,
        results: Iterable[Variable],
        wrt: Sequence[Variable],
        constants: Iterable[Variable] = (),
    ) -> None:
        results, self.constants = list(results), set(constants)
        self.depends = set(wrt)
        self._pinned = {*wrt, *results, *self.constants}
        self._known = set(ancestors(results, self.constants))
        self.stand_ins: dict[Variable, Variable] = {}
        self._examined: set[Variable] = set()
        written = set(self._known)
        self.steps = list(postorder(self._steps_of(results), self._earlier_steps))
        self._merge_twins(written)
        for step in self.steps:
            self._mark_dependence(step)

    def _merge_twins(self, written: set[Variable]) -> None:
        """Let one node stand in for a loop and for the twins of it that stable forms have made."""
        groups: dict[Hashable, list[Apply]] = {}
        for step in self.steps if self.stand_ins else ():
            if isinstance(step, Apply) and (key := step.op.twin_key(step)) is not None:
                groups.setdefault(key, []).append(step)
        instead: dict[Step, list[Step]] = {}
        for first, *others in groups.values():
            if others and any(written.isdisjoint(twin.outputs) for twin in (first, *others)):
                merged = cast("Any", first.op).merged([first, *others])
                free = {old: new for old, new in merged.items() if old not in self.constants}
                self.stand_ins.update(free)
                nodes = dict.fromkeys(new.owner for new in merged.values())
                instead.update(dict.fromkeys(others, []))
                instead[first] = [*nodes, *free]
        if instead:
            self.steps = [new for step in self.steps for new in instead.get(step, [step])]

    def _steps_of(self, variables: Iterable[Variable]) -> list[Step]:
        return [
            var if self._has_stand_in(var) else var.owner
            for var in variables
            if var.owner and var not in self.constants
        ]

    def _earlier_steps(self, step: Step) -> list[Step]:
        return self._steps_of(step.inputs if isinstance(step, Apply) else [self.stand_ins[step]])

    def _has_stand_in(self, var: Variable) -> bool:
        """Look for a stable form of `var` that skips no variable which the caller named."""
        if var not in self._examined:
            self._examined.add(var)
            with not_recording():
                form = _stable_form(var)
            if form is not None and not self._skips_pinned(var, form):
                self.stand_ins[var] = form
        return var in self.stand_ins

    def _skips_pinned(self, var: Variable, form: Variable) -> bool:
        fresh = list(
            postorder([form], lambda v: v.owner.inputs if v.owner and v not in self._known else ())
        )
        reused = self._known.intersection(fresh)
        self._known.update(fresh)
        skipped = postorder(
            var.owner.inputs if var.owner else (),
            lambda v: (
                v.owner.inputs if v.owner and v not in reused and v not in self._pinned else ()
            ),
        )
        return any(v in self._pinned and v not in reused for v in skipped)

    def _mark_dependence(self, step: Step) -> None:
        if not isinstance(step, Apply):
            if self.stand_ins[step] in self.depends:
                self.depends.add(step)
        elif not self.depends.isdisjoint(step.inputs):
            for var, row in zip(step.inputs, connections(step)):
                if var in self.depends:
                    self.depends.update(out for out, linked in zip(step.outputs, row) if linked)


def connection_pattern(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[list[bool]]:
    """Return, for each of `inputs`, which of `outputs` depend on its values."""
    # Each variable carries a bit for each input that reaches it.
    sources = {var: 1 << k for k, var in enumerate(inputs)}
    for node in nodes_in_order(inputs, outputs):
        if any(sources.get(var) for var in node.inputs):
            for var, row in zip(node.inputs, connections(node)):
                for out in (out for out, linked in zip(node.outputs, row) if linked):
                    sources[out] = sources.get(out, 0) | sources.get(var, 0)
    return [[bool(sources.get(out, 0) >> k & 1) for out in outputs] for k in range(len(inputs))]
