"""The steps that lead from some variables to some results, in the form to differentiate."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from theano.configdefaults import config
from theano.configparser import change_flags
from theano.gof.graph import Apply, Symbolic, ancestors, nodes_in_order, postorder
from theano.gof.op import with_test_values
from theano.gof.trace import not_recording
from theano.gof.utils import Hook

#: Given a variable, returns an equal expression that is safer to differentiate, or None.
stable_form = Hook("stable_form")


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


def _stable_form(var: Symbolic) -> Symbolic | None:
    if config.compute_test_value == "off":
        return stable_form(var)
    # The search also builds on the inner variables of loops, which have no test values.
    with change_flags(compute_test_value="off"):
        form = stable_form(var)
    return with_test_values([form])[0]


class Route:
    """How `results` are computed from `wrt`, without looking past `constants`.

    Each of `steps`, which are in order, is a node, or a variable to be differentiated through its
    entry in `stand_ins`. `depends` holds the variables whose values depend on those of `wrt`.
    """

    def __init__(
        self,
        results: Iterable[Symbolic],
        wrt: Sequence[Symbolic],
        constants: Iterable[Symbolic] = (),
    ) -> None:
        results, self.constants = list(results), set(constants)
        self.depends = set(wrt)
        self._pinned = {*wrt, *results, *self.constants}
        self._known = set(ancestors(results, self.constants))
        self.stand_ins: dict[Symbolic, Symbolic] = {}
        written = set(self._known)
        self.steps = list(postorder(self._steps_of(results), self._earlier_steps))
        self._merge_twins(written)
        for step in self.steps:
            self._mark_dependence(step)

    def _merge_twins(self, written: set[Symbolic]) -> None:
        """Let one node stand in for a loop and for the twins of it that stable forms have made."""
        groups: dict[Any, list[Apply]] = {}
        for step in self.steps if any(x is not None for x in self.stand_ins.values()) else ():
            if isinstance(step, Apply) and hasattr(step.op, "twin_key"):
                groups.setdefault(step.op.twin_key(step), []).append(step)
        instead: dict[Any, list[Any]] = {}
        for first, *others in groups.values():
            if others and any(written.isdisjoint(twin.outputs) for twin in (first, *others)):
                merged = first.op.merged([first, *others])
                free = {old: new for old, new in merged.items() if old not in self.constants}
                self.stand_ins.update(free)
                nodes = dict.fromkeys(new.owner for new in merged.values())
                instead |= dict.fromkeys(others, []) | {first: [*nodes, *free]}
        if instead:
            self.steps = [new for step in self.steps for new in instead.get(step, [step])]

    def _steps_of(self, variables: Iterable[Symbolic]) -> list[Any]:
        inner = [var for var in variables if var.owner and var not in self.constants]
        return [var if self._stand_in(var) else var.owner for var in inner]

    def _earlier_steps(self, step: Any) -> list[Any]:
        return self._steps_of(step.inputs if isinstance(step, Apply) else [self.stand_ins[step]])

    def _stand_in(self, var: Symbolic) -> Symbolic | None:
        """Return the stable form of `var`, unless it skips a variable that the caller named."""
        if var not in self.stand_ins:
            with not_recording():
                form = _stable_form(var)
            self.stand_ins[var] = None if form is None or self._skips_pinned(var, form) else form
        return self.stand_ins[var]

    def _skips_pinned(self, var: Symbolic, form: Symbolic) -> bool:
        fresh = list(
            postorder([form], lambda v: v.owner.inputs if v.owner and v not in self._known else ())
        )
        reused = self._known.intersection(fresh)
        self._known.update(fresh)
        skipped = postorder(
            var.owner.inputs,
            lambda v: (
                v.owner.inputs if v.owner and v not in reused and v not in self._pinned else ()
            ),
        )
        return any(v in self._pinned and v not in reused for v in skipped)

    def _mark_dependence(self, step: Any) -> None:
        if not isinstance(step, Apply):
            if self.stand_ins[step] in self.depends:
                self.depends.add(step)
        elif not self.depends.isdisjoint(step.inputs):
            for var, row in zip(step.inputs, connections(step)):
                if var in self.depends:
                    self.depends.update(out for out, linked in zip(step.outputs, row) if linked)


def connection_pattern(inputs: Sequence[Symbolic], outputs: Sequence[Symbolic]) -> list[list[bool]]:
    """Return, for each of `inputs`, which of `outputs` depend on its values."""
    # Each variable carries a bit for each input that reaches it.
    sources = {var: 1 << k for k, var in enumerate(inputs)}
    for node in nodes_in_order(inputs, outputs):
        if any(sources.get(var) for var in node.inputs):
            for var, row in zip(node.inputs, connections(node)):
                for out in (out for out, linked in zip(node.outputs, row) if linked):
                    sources[out] = sources.get(out, 0) | sources.get(var, 0)
    return [[bool(sources.get(out, 0) >> k & 1) for out in outputs] for k in range(len(inputs))]
