"""Reverse-mode differentiation: one pass from the seeds back to the variables asked for."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from theano.gof.graph import Apply, Symbolic, Variable, ancestors, postorder
from theano.gof.trace import not_recording
from theano.gof.utils import Hook
from theano.gradient.markers import disconnected_type, is_disconnected, is_null

#: Given a variable, returns an equal expression that is safer to differentiate, or None.
stable_form = Hook("stable_form")


def is_discrete(var: Symbolic) -> bool:
    """Tell whether `var` holds integers or booleans."""
    return getattr(var.type, "dtype", "").startswith(("int", "uint", "bool"))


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


class Backward:
    """The gradients of the `seeds`, a map from variables to their gradients, for `wrt`.

    Nothing flows back through `constants`. `terms` maps each variable that the seeds depend on to
    the parts of its gradient. No parts means exactly zero, which is never multiplied by anything
    and so cannot turn into NaN.
    """

    def __init__(
        self,
        seeds: dict[Symbolic, Symbolic],
        wrt: Sequence[Symbolic],
        constants: Iterable[Symbolic],
    ) -> None:
        self.constants = set(constants)
        self.terms = {var: [] if is_discrete(var) else [seed] for var, seed in seeds.items()}
        self.terms.update({var: [seeds[var]] for var in wrt if var in seeds})
        self.depends = set(wrt)
        self.pinned = {*wrt, *seeds, *self.constants}
        self.known = set(ancestors(seeds))
        self.stand_ins: dict[Symbolic, Symbolic | None] = {}
        steps = list(postorder(self._steps_of(seeds), self._earlier_steps))
        for step in steps:
            self._mark_dependence(step)
        for step in reversed(steps):
            if isinstance(step, Apply):
                self._pull_back(step)
            elif step in self.terms:
                self.terms.setdefault(self.stand_ins[step], []).extend(self.terms[step])

    def _steps_of(self, variables: Iterable[Symbolic]) -> list[Any]:
        """A step is a node, or a variable that is differentiated through its stand-in."""
        inner = [var for var in variables if var.owner and var not in self.constants]
        return [var if self._stand_in(var) else var.owner for var in inner]

    def _earlier_steps(self, step: Any) -> list[Any]:
        return self._steps_of(step.inputs if isinstance(step, Apply) else [self.stand_ins[step]])

    def _stand_in(self, var: Symbolic) -> Symbolic | None:
        """Return the stable form of `var`, unless it skips a variable that the caller named."""
        if var not in self.stand_ins:
            with not_recording():
                form = stable_form(var)
            if form is not None:
                fresh = list(
                    postorder(
                        [form],
                        lambda v: () if v in self.known else v.get_parents() and v.owner.inputs,
                    )
                )
                reused = {v for v in fresh if v in self.known}
                skipped = postorder(
                    var.owner.inputs,
                    lambda v: v.owner.inputs if v.owner and v not in reused else (),
                )
                if any(v in self.pinned and v not in reused for v in skipped):
                    form = None
                self.known.update(fresh)
            self.stand_ins[var] = form
        return self.stand_ins[var]

    def _mark_dependence(self, step: Any) -> None:
        if not isinstance(step, Apply):
            if self.stand_ins[step] in self.depends:
                self.depends.add(step)
        elif not self.depends.isdisjoint(step.inputs):
            for var, row in zip(step.inputs, connections(step)):
                if var in self.depends:
                    self.depends.update(out for out, linked in zip(step.outputs, row) if linked)

    def total(self, var: Symbolic) -> Symbolic | None:
        """Return the gradient for `var`, or None if it is zero or disconnected."""
        terms = self.terms.get(var)
        if not terms:
            return None
        terms[:] = [next(filter(is_null, terms), None) or functools.reduce(operator.add, terms)]
        return terms[0]

    def _pull_back(self, node: Apply) -> None:
        reached = [
            k
            for k, out in enumerate(node.outputs)
            if out in self.terms and out not in self.constants
        ]
        if not reached or self.depends.isdisjoint(node.inputs):
            return
        # An integer result is a step function of the inputs.
        totals = {
            k: None if is_discrete(node.outputs[k]) else self.total(node.outputs[k])
            for k in reached
        }
        wanted = []
        for position, (var, row) in enumerate(zip(node.inputs, connections(node))):
            incoming = [totals[k] for k in reached if row[k]]
            if var not in self.depends or not incoming:
                continue
            null = next((g for g in incoming if g and is_null(g)), None)
            if null or not any(incoming):
                self.terms.setdefault(var, []).extend([null] if null else [])
            else:
                wanted.append(position)
        if wanted:
            gradients = self._ask_op(node, totals)
            for position in wanted:
                term = _checked(node, position, gradients[position])
                if not is_disconnected(term):
                    self.terms.setdefault(node.inputs[position], []).append(term)

    def _ask_op(self, node: Apply, totals: dict[int, Symbolic | None]) -> Sequence[Any]:
        output_grads = []
        for k, out in enumerate(node.outputs):
            total = totals.get(k)
            if k in totals and total is None:
                total = zero_gradient(out)
            output_grads.append(disconnected_type() if total is None or is_null(total) else total)
        gradients = node.op.L_op(list(node.inputs), list(node.outputs), output_grads)
        if not isinstance(gradients, (list, tuple)) or len(gradients) != len(node.inputs):
            raise ValueError(
                f"the grad of {node.op} must return a list of {len(node.inputs)} gradients"
            )
        return gradients


def zero_gradient(var: Symbolic) -> Symbolic:
    """Return a gradient of zeros for `var`."""
    return (
        var.type.zero_gradient(var) if hasattr(var.type, "zero_gradient") else disconnected_type()
    )


def _checked(node: Apply, position: int, term: Any) -> Symbolic:
    var, source = node.inputs[position], f"the grad of {node.op} for input {position}"
    if not isinstance(term, Variable):
        raise TypeError(
            f"{source} is {term!r}; it must be a Variable, such as one from grad_undefined, "
            "grad_not_implemented or DisconnectedType"
        )
    if is_disconnected(term) or is_null(term):
        return term
    if is_discrete(term):
        raise TypeError(f"{source} has the dtype {term.dtype}, but a gradient is never an integer")
    if getattr(term, "ndim", None) != getattr(var, "ndim", None):
        raise ValueError(f"{source} has the type {term.type}, but that input is a {var.type}")
    return var.type.conform_gradient(term) if hasattr(var.type, "conform_gradient") else term
