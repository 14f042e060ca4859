"""Reverse-mode differentiation: one pass from the seeds back to the variables asked for."""

from __future__ import annotations

import functools
import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from theano.gof.graph import Apply, Variable, VariableT
from theano.gradient.markers import disconnected_type, is_disconnected, is_null
from theano.gradient.route import Route, connections

#: The gradient for each output that the seeds depend on, by position. None is zero.
Totals: TypeAlias = Mapping[int, Variable | None]


class GuardLike(Protocol):
    """The condition of a lazy branch, outside of which a gradient is zero."""

    def around(self, var: Variable, term: Variable) -> Variable:
        """Return the gradient for `var` that is `term` if the branch is taken."""

    def summed(self, var: Variable, parts: Sequence[tuple[Any, Variable]]) -> Variable:
        """Return the sum of gradients for `var`, each of which is given with its guard."""


def added(terms: Iterable[Variable]) -> Variable:
    """Return the sum of some derivatives. A type that has any knows how to add them."""
    return functools.reduce(operator.add, terms)


def is_discrete(var: Variable) -> bool:
    """Tell whether `var` holds integers or booleans."""
    return getattr(var.type, "dtype", "").startswith(("int", "uint", "bool"))


def has_holes(gradient: Variable) -> bool:
    """Tell whether `gradient` may have zeros for items that the cost does not use at all."""
    return "has_holes" in gradient.tag.__dict__


def with_holes(gradient: VariableT, marks: bool = True) -> VariableT:
    """Return `gradient`, and if `marks`, let `has_holes` say so from now on."""
    if marks:
        gradient.tag.has_holes = True
    return gradient


class Backward(Route):
    """The gradients of the `seeds`, a map from variables to their gradients, for `wrt`.

    Nothing flows back through `constants`, and nothing is added to the seeds of `known`. `terms`
    maps each variable that the seeds depend on to the parts of its gradient. No parts means exactly
    zero, which is never multiplied by anything and so cannot turn into NaN.
    """

    def __init__(
        self,
        seeds: dict[Variable, Variable],
        wrt: Sequence[Variable],
        constants: Iterable[Variable],
        known: Collection[Variable] = (),
    ) -> None:
        super().__init__(seeds, wrt, constants)
        self.known = known
        self.terms = {var: [] if is_discrete(var) else [seed] for var, seed in seeds.items()}
        self.terms.update({var: [seeds[var]] for var in wrt if var in seeds})
        for step in reversed(self.steps):
            if isinstance(step, Apply):
                self._pull_back(step)
            elif step in self.terms and self.stand_ins[step] not in known:
                self.terms.setdefault(self.stand_ins[step], []).extend(self.terms[step])

    def total(self, var: Variable) -> Variable | None:
        """Return the gradient for `var`, or None if it is zero or disconnected."""
        terms = self.terms.get(var)
        if not terms:
            return None
        terms[:] = [next(filter(is_null, terms), None) or _summed(var, terms)]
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
        totals: Totals = {
            k: None if is_discrete(node.outputs[k]) else self.total(node.outputs[k])
            for k in reached
        }
        wanted = []
        for position, (var, row) in enumerate(zip(node.inputs, connections(node))):
            incoming = [totals[k] for k in reached if row[k]]
            if var not in self.depends or not incoming or var in self.known:
                continue
            null = next((g for g in incoming if g and is_null(g)), None)
            if null or not any(incoming):
                self.terms.setdefault(var, []).extend([null] if null else [])
            else:
                wanted.append(position)
        if wanted:
            guards, totals = _unguarded(totals)
            gradients = self._ask_op(node, totals, wanted)
            holes = node.op.makes_holes or (
                node.op.keeps_holes and all(has_holes(g) for g in totals.values() if g is not None)
            )
            for position in wanted:
                var, term = node.inputs[position], _checked(node, position, gradients[position])
                if not is_disconnected(term):
                    term = with_holes(term, holes)
                    for guard in () if is_null(term) else reversed(guards):
                        term = guard.around(var, term)
                    self.terms.setdefault(var, []).append(term)

    def _ask_op(self, node: Apply, totals: Totals, wanted: list[int]) -> Sequence[Variable]:
        output_grads = []
        for k, out in enumerate(node.outputs):
            total = totals.get(k)
            if k in totals and total is None:
                total = zero_gradient(out)
            output_grads.append(disconnected_type() if total is None or is_null(total) else total)
        gradients = pulled_back(node, output_grads, wanted)
        if not isinstance(gradients, (list, tuple)) or len(gradients) != len(node.inputs):
            raise ValueError(
                f"the grad of {node.op} must return a list of {len(node.inputs)} gradients"
            )
        return gradients


def pulled_back(node: Apply, output_grads: list[Variable], wanted: list[int]) -> Sequence[Variable]:
    """Return the op's gradients. One that holds a graph is told which inputs are `wanted`."""
    op = node.op
    pull = functools.partial(op.L_op_for, wanted) if hasattr(op, "L_op_for") else op.L_op
    gradients: Sequence[Variable] = pull(list(node.inputs), list(node.outputs), output_grads)
    return gradients


def _guard_of(term: Variable) -> tuple[GuardLike | None, Variable]:
    """Split a gradient that is zero unless a lazy branch is taken into its guard and its value.

    The value is differentiated further inside the guard, so that a branch which is not taken is
    not run for its gradient either.
    """
    split = getattr(term.owner and term.owner.op, "split_guard", None)
    return split(term.owner) if split else (None, term)


def _unguarded(totals: Totals) -> tuple[list[GuardLike], Totals]:
    """Return the guards that all of `totals` share, outermost first, and what is inside them."""
    guards: list[GuardLike] = []
    while True:
        parts = {k: _guard_of(total) for k, total in totals.items() if total is not None}
        guard, *others = {guard for guard, _ in parts.values()}
        if guard is None or others:
            return guards, totals
        guards.append(guard)
        totals = {**totals, **{k: value for k, (_, value) in parts.items()}}


def _summed(var: Variable, terms: list[Variable]) -> Variable:
    if len(terms) == 1:
        return terms[0]
    parts = [_guard_of(term) for term in terms]
    guard = next((guard for guard, _ in parts if guard), None)
    total = guard.summed(var, parts) if guard else added(terms)
    return with_holes(total, all(map(has_holes, terms)))


def summed_by_key(pairs: Iterable[tuple[Variable, Variable]]) -> dict[Variable, Variable]:
    """Return, for each variable that comes first in some of `pairs`, the sum of their seconds."""
    totals: dict[Variable, Variable] = {}
    for var, term in pairs:
        totals[var] = added([totals[var], term]) if var in totals else term
    return totals


def zero_gradient(var: Variable) -> Variable:
    """Return a gradient of zeros for `var`."""
    return (
        var.type.zero_gradient(var) if hasattr(var.type, "zero_gradient") else disconnected_type()
    )


def _checked(node: Apply, position: int, term: object) -> Variable:
    var, source = node.inputs[position], f"the grad of {node.op} for input {position}"
    if not isinstance(term, Variable):
        raise TypeError(
            f"{source} is {term!r}; it must be a Variable, such as one from grad_undefined, "
            "grad_not_implemented or DisconnectedType"
        )
    if is_disconnected(term) or is_null(term):
        return term
    if is_discrete(term):
        raise TypeError(f"{source} is a {term.type}, but a gradient is never an integer")
    if getattr(term, "ndim", None) != getattr(var, "ndim", None):
        raise ValueError(f"{source} has the type {term.type}, but that input is a {var.type}")
    return conformed(var, term)


def conformed(var: Variable, term: Variable) -> Variable:
    """Return `term` with the type that a derivative for `var` has."""
    return var.type.conform_gradient(term) if hasattr(var.type, "conform_gradient") else term
