"""``ifelse``: a choice between two expressions, of which only the chosen one is computed."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, cast, overload
from weakref import WeakKeyDictionary, WeakValueDictionary, ref

import numpy as np

from theano.compile.copies import deep_copy_op
from theano.compile.inner import described
from theano.configdefaults import config
from theano.gof.facts import DEVICE, HOST, DeviceCall
from theano.gof.graph import Apply, V, Variable, applies, graph_of
from theano.gof.hints import Array, Cell, Thunk
from theano.gof.op import CellMap, Op, TestValueError, get_test_value, outputs_of
from theano.gof.opt import Replacements, local_optimizer
from theano.gof.type import Typed
from theano.gof.utils import as_list
from theano.gof.vm import either
from theano.gradient.backward import added, zero_gradient
from theano.gradient.derivatives import like
from theano.gradient.markers import disconnected, is_disconnected
from theano.scalar import logic
from theano.scalar.base import literal_value
from theano.scalar.operators import TensorLike
from theano.scalar.weak import marked, weak_of
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.shape import patternbroadcast
from theano.tensor.type import TensorType, is_tensor
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant
from theano.tensor.widening import together


class Guard(NamedTuple):
    """Says that a gradient is zero unless the truth of `condition` is `holds`.

    A guard within another is one guard, whose condition is computed from theirs. So a gradient
    passes through one node, however deep its branch lies.
    """

    condition: Variable
    holds: bool

    def around(self, var: Variable, term: Variable) -> Variable:
        """Return the gradient for `var`, which is `term` under this guard."""
        if applies(term.owner, GuardedGradient):
            inner, value = term.owner.op.split_guard(term.owner)
            return self._enclosing(inner)._node(var, value)
        return self._node(var, term)

    def _node(self, var: Variable, term: Variable) -> Variable:
        zero = (
            cast("Tensor", zero_gradient(var)).astype(term.dtype)
            if is_tensor(term)
            else cast("Any", term).zeros_like()
        )
        return GuardedGradient(self.holds)(
            self.condition, *([term, zero] if self.holds else [zero, term])
        )

    def _truth(self) -> Tensor:
        return (logic.neq if self.holds else logic.eq)(as_tensor_variable(self.condition), 0)

    def _weak(self) -> WeakGuard:
        return ref(self.condition), self.holds

    def _enclosing(self, inner: Guard) -> Guard:
        """Return the guard of `inner` within this one, which decides whether `inner` is tested."""
        key = self._weak(), inner._weak()
        if (both := _joint_conditions.get(key)) is None:
            sides = [truth := inner._truth(), constant(0, dtype=truth.dtype)]
            then, otherwise = sides if self.holds else sides[::-1]
            both = ifelse(self.condition, then, otherwise)
            _joint_conditions[key] = both
            _nestings[both] = (*key, _nesting(self).depth + 1)
        return Guard(both, True)

    @staticmethod
    def summed(var: Variable, terms: Sequence[Term]) -> Variable:
        """Return the gradient for `var` from its `terms`, each under its guard or under none.

        Terms are added within the innermost guard that they share. If all of them may be absent
        even there, the sum is guarded by that too, so that what computes `var` stays lazy.
        """
        found: dict[Guard | None, list[Term]] = {}
        for guard, value in terms:
            found.setdefault(guard, []).append((guard, value))
        given, covered = list(found), set(found)
        levels: dict[int, list[Guard]] = {}
        for guard in filter(None, found):
            levels.setdefault(_nesting(guard).depth, []).append(guard)
        depth, sides = max(levels, default=0), set()
        while len(found) > 1:
            while not levels.get(depth):
                depth -= 1
            guard = levels[depth].pop()
            parts, (outer, own, _) = found.pop(guard), _nesting(guard)
            if outer is not None and outer not in found:
                levels.setdefault(depth - 1, []).append(outer)
            found.setdefault(outer, []).extend(
                parts if len(parts) == 1 else [(guard, _added_within(guard, var, parts))]
            )
            if guard in covered:
                sides.add((outer, own))
                if (outer, own._replace(holds=not own.holds)) in sides:
                    covered.add(outer)
        ((shared, parts),) = found.items()
        total = _added_within(shared, var, parts)
        if shared not in covered and var.owner is not None:
            either_holds = functools.reduce(
                operator.or_, [guard._truth() for guard in given if guard]
            )
            total = Guard(either_holds, True)._node(var, total)
        return total if shared is None else shared.around(var, total)


#: A part of a gradient, under its guard or under none.
Term: TypeAlias = tuple[Guard | None, Variable]


class Nesting(NamedTuple):
    """A guard as its `own` test within the guard `outer`, if any, at some `depth`."""

    outer: Guard | None
    own: Guard
    depth: int


# These hold guards weakly, and keep no graph alive. A copy of a joint condition is a plain one.
WeakGuard: TypeAlias = "tuple[ref[Variable], bool]"
_joint_conditions: WeakValueDictionary[tuple[WeakGuard, WeakGuard], Variable] = (
    WeakValueDictionary()
)
_nestings: WeakKeyDictionary[Variable, tuple[WeakGuard, WeakGuard, int]] = WeakKeyDictionary()


def _nesting(guard: Guard) -> Nesting:
    if not guard.holds or (known := _nestings.get(guard.condition)) is None:
        return Nesting(None, guard, 1)
    outer, own = (Guard(cast("Variable", condition()), holds) for condition, holds in known[:2])
    return Nesting(outer, own, known[2])


def _added_within(outer: Guard | None, var: Variable, parts: list[Term]) -> Variable:
    """Return the sum of `parts`, each under its guard, for use where the guard `outer` holds."""

    def term(guard: Guard | None, value: Variable) -> Variable:
        if guard is None or guard == outer:
            return value
        nesting = _nesting(guard)
        return (nesting.own if nesting.outer == outer else guard)._node(var, value)

    return added([term(*part) for part in parts])


def _for_branch(guard: Guard, var: Variable, g: Variable) -> Variable:
    """Return the gradient for the branch `var`, given the gradient `g` for the result."""
    if config.compute_test_value != "off":
        # Test values are not lazy, so the branch that is not taken needs one of its own shape.
        with contextlib.suppress(TestValueError):
            if np.shape(get_test_value(var)) != np.shape(get_test_value(g)):
                g = IfElse(1)(*cast("Apply", guard._node(var, g).owner).inputs)
    return guard.around(var, g)


def _are_weak(pair: Sequence[Variable]) -> bool:
    return all(isinstance(v.type, TensorType) and weak_of(v) for v in pair)


def _alike(x: object, y: object) -> list[Variable]:
    pair = [v if isinstance(v, Variable) else as_tensor_variable(v) for v in (x, y)]
    if pair[0].type != pair[1].type:
        pair = [as_tensor_variable(v) if hasattr(v, "_as_TensorVariable") else v for v in pair]
    first, second = (v.type for v in pair)
    if (
        isinstance(first, TensorType)
        and isinstance(second, TensorType)
        and first.ndim == second.ndim
    ):
        pattern = [a and b for a, b in zip(first.broadcastable, second.broadcastable)]
        if first.dtype != second.dtype and any(map(weak_of, pair)):
            pair = [*together(cast("list[Tensor]", pair))[0]]
        pair = [patternbroadcast(v, pattern) for v in pair]
    if pair[0].type != pair[1].type:
        raise TypeError(
            f"the branches of ifelse must have one type, but {pair[0]} is a {first} and {pair[1]} "
            f"is a {second}"
        )
    return pair


class IfElse(Op):
    """Given a condition and twice `n_outs` values, the first half if it holds and else the second.

    `as_view` and `gpu` have no effect.
    """

    __props__: tuple[str, ...] = ("n_outs",)

    def __init__(
        self, n_outs: int, as_view: bool = False, gpu: bool = False, name: str | None = None
    ) -> None:
        self.n_outs, self.name = n_outs, name

    def make_node(self, condition: TensorLike, *values: object) -> Apply:
        condition = as_tensor_variable(condition)
        if condition.ndim:
            raise TypeError(
                f"the condition of ifelse must be a scalar, but {condition} is a {condition.type}; "
                "to choose item by item, use switch"
            )
        if len(values) != 2 * self.n_outs:
            raise ValueError(f"{self} takes {2 * self.n_outs} values, got {len(values)}")
        then, otherwise = zip(*map(_alike, values[: self.n_outs], values[self.n_outs :]))
        records = [together(pair)[1] if _are_weak(pair) else None for pair in zip(then, otherwise)]
        outputs = [marked(var.type(), record) for var, record in zip(then, records)]
        return Apply(self, [condition, *then, *otherwise], outputs)

    def branch_inputs(self, node: Apply) -> tuple[Sequence[Variable], Sequence[Variable]]:
        """Return what is needed if the condition is zero, and what if it is not."""
        return node.inputs[1 + self.n_outs :], node.inputs[1 : 1 + self.n_outs]

    def device_call(self, node: Apply) -> DeviceCall | None:
        return DeviceCall("branches", [HOST, DEVICE])

    def copied_inputs(self, node: Apply, index: int) -> dict[int, Variable]:
        return {k: node.inputs[k] for k in (1 + index, 1 + index + self.n_outs)}

    def with_copied(self, node: Apply, index: int, inputs: Mapping[int, Variable]) -> Variable:
        return IfElse(1)(node.inputs[0], *inputs.values())

    def make_thunk(
        self,
        node: Apply,
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        def copier(source: Variable, target: Variable) -> Thunk:
            copy = deep_copy_op.make_node(source)
            cells: dict[Variable, Cell] = {
                source: storage_map[source],
                copy.out: storage_map[target],
            }
            return deep_copy_op.make_thunk(copy, cells, {copy.out: compute_map[target]}, [], impl)

        no, yes = ([*map(copier, side, node.outputs)] for side in self.branch_inputs(node))
        thunk = cast("Thunk", either(storage_map[node.inputs[0]], no, yes))
        described(thunk, node, storage_map, no + yes)
        return thunk

    def infer_shape(self, node: Apply, shapes: list[Dims | None]) -> Sequence[Lengths | None]:
        def chosen(a: Tensor, b: Tensor) -> Tensor:
            return a if a is b else ifelse(node.inputs[0], a, b)

        pairs = zip(shapes[1 : 1 + self.n_outs], shapes[1 + self.n_outs :])
        return [
            None if then is None or otherwise is None else [*map(chosen, then, otherwise)]
            for then, otherwise in pairs
        ]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """A value reaches its own output alone. The condition has a gradient of zero."""
        own = [[j == k for j in range(self.n_outs)] for k in range(self.n_outs)]
        return [[True] * self.n_outs, *own, *own]

    def grad(self, inputs: list[Variable], output_grads: list[Variable]) -> Sequence[Variable]:
        condition, *values = inputs
        return [zero_gradient(condition)] + [
            disconnected(1)[0]
            if is_disconnected(g)
            else _for_branch(Guard(condition, k < self.n_outs), var, g)
            for k, (var, g) in enumerate(zip(values, output_grads * 2))
        ]

    def R_op(
        self, inputs: list[Variable], eval_points: list[Variable | None]
    ) -> Sequence[Variable | None]:
        pairs = zip(eval_points[1 : 1 + self.n_outs], eval_points[1 + self.n_outs :])
        return [None if a is None or b is None else ifelse(inputs[0], a, b) for a, b in pairs]

    def __str__(self) -> str:
        return f"if{{{self.name or ''}}}"


class GuardedGradient(IfElse):
    """A gradient if the truth of the condition is `holds`, and otherwise zeros."""

    __props__ = ("holds",)

    def __init__(self, holds: bool) -> None:
        super().__init__(1)
        self.holds = holds

    def split_guard(self, node: Apply) -> tuple[Guard, Variable]:
        """Return the guard, and the gradient that it guards."""
        return Guard(node.inputs[0], self.holds), node.inputs[1 if self.holds else 2]


@overload
def ifelse(
    condition: TensorLike, then_branch: Typed[V], else_branch: object, name: str | None = None
) -> V: ...
@overload
def ifelse(
    condition: TensorLike,
    then_branch: Sequence[Typed[V]],
    else_branch: Sequence[object],
    name: str | None = None,
) -> list[V]: ...
@overload
def ifelse(
    condition: TensorLike,
    then_branch: complex | Array,
    else_branch: TensorLike,
    name: str | None = None,
) -> Tensor: ...
def ifelse(
    condition: TensorLike, then_branch: object, else_branch: object, name: str | None = None
) -> object:
    """Return `then_branch` if the scalar `condition` is not zero, and otherwise `else_branch`.

    They are variables, or lists of them, of the same types; their shapes may differ.

    >>> x = T.dscalar("x")
    >>> theano.ifelse.ifelse(x > 0, x, -2 * x).eval({x: -1})
    array(2.)
    """
    then, otherwise = as_list(then_branch), as_list(else_branch)
    if len(then) != len(otherwise):
        raise ValueError(f"the branches of ifelse have {len(then)} and {len(otherwise)} values")
    return like(then_branch, outputs_of(IfElse(len(then), name=name), condition, *then, *otherwise))


@register_canonicalize
@local_optimizer([IfElse])
def local_useless_ifelse(node: Apply[Variable, IfElse]) -> Replacements:
    """ifelse(constant, x, y) -> x or y, ifelse(c, x, x) -> x, and unused results are dropped."""
    condition, (otherwise, then) = node.inputs[0], node.op.branch_inputs(node)
    if (known := literal_value(condition)) is not None:
        return then if known else otherwise
    rows = [row for row in zip(node.outputs, then, otherwise) if graph_of(node).uses[row[0]]]
    same = {out: x for out, x, y in rows if x is y}
    if same or len(rows) == len(node.outputs):
        return same
    outputs, then, otherwise = zip(*rows)
    return dict(zip(outputs, ifelse(condition, then, otherwise, node.op.name)))
