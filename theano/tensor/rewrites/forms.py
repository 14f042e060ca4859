"""The register of stable forms, and finding them behind ops that only move values.

A form is a function of a variable that returns an equal expression, or None. Forms serve as
rewrites, and `grad` differentiates some of them in the place of what the user wrote.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias, cast

from theano.gof.graph import Apply, Variable
from theano.gof.opt import Replacements, local_optimizer
from theano.gradient.route import stable_form
from theano.scalar.arithmetic import Add, Inv, Sub, TrueDiv
from theano.scalar.base import literal_value
from theano.scalar.dtypes import KIND
from theano.scalar.elementary import Log, Log1p
from theano.tensor.elemwise import scalar_op_of
from theano.tensor.rewrites.matching import fitted, mapped_by
from theano.tensor.rewrites.stages import register_stable_form
from theano.tensor.var import Tensor, constant

if TYPE_CHECKING:
    from theano.tensor.rewrites.matching import Mapped

Form: TypeAlias = Callable[["Mapped"], Tensor | None]
Forms: TypeAlias = dict[type, list[Form]]
_for_values: Forms = {}
_for_gradients: Forms = {}
#: A form is looked for through so many moves, under so many steps of arithmetic with literals.
_MOST_MOVES, _MOST_STEPS = 12, 4
_ROOTS = (Log, Log1p, Add, Sub, TrueDiv, Inv)


def _as_rewrite(find: Form, kinds: tuple[type, ...], tags: tuple[str, ...]) -> None:
    @functools.wraps(find)
    def rewrite(node: Apply[Tensor]) -> Replacements:
        (out,) = node.outputs
        result = find(out) if mapped_by(out, *kinds) and KIND[out.dtype] == "f" else None
        return None if result is None else [fitted(result, out)]

    register_stable_form(local_optimizer(kinds)(rewrite), *tags)


def form(
    *kinds: type, gradients: bool = True, tags: tuple[str, ...] = ()
) -> Callable[[Form], Form]:
    """Register a form of the real results of the scalar ops `kinds`."""

    def register(find: Form) -> Form:
        _as_rewrite(find, kinds, tags)
        for table in (_for_values, _for_gradients)[: 1 + gradients]:
            for kind in kinds:
                table.setdefault(kind, []).append(find)
        return find

    return register


def gradient_form(*kinds: type) -> Callable[[Form], Form]:
    """Register a form that computes the same as what it matches, but differentiates better."""

    def register(find: Form) -> Form:
        for kind in kinds:
            _for_gradients.setdefault(kind, []).append(find)
        return find

    return register


def _found(var: Tensor, forms: Forms, moves: int) -> Tensor | None:
    kind = type(scalar_op_of(var))
    if kind not in forms or KIND[var.dtype] != "f":
        return None
    for find in forms[kind]:
        if (result := find(cast("Mapped", var))) is not None:
            return fitted(result, var)
    return _behind_moves(var, forms, moves) if kind in _ROOTS else None


def _function_of_one(var: Tensor) -> tuple[list[Apply[Tensor]], Tensor]:
    """Return the steps, last first, by which `var` is a function of one array, and that array."""
    steps: list[Apply[Tensor]] = []
    while len(steps) < _MOST_STEPS and mapped_by(var) and len(var.owner.outputs) == 1:
        arrays = [x for x in var.owner.inputs if literal_value(x) is None]
        if len(arrays) != 1 or var.owner.op.copied_inputs(var.owner, 0):
            break
        steps.append(var.owner)
        (var,) = arrays
    return steps, var


def _applied(steps: list[Apply[Tensor]], x: Tensor) -> Tensor:
    for node in reversed(steps):
        values = map(literal_value, node.inputs)
        x = node.op(*[x if value is None else constant(value) for value in values])
    return x


def _behind_moves(var: Tensor, forms: Forms, moves: int) -> Tensor | None:
    """f(move(x)) -> move(f(x)), if f(x) has a stable form."""
    steps, moved = _function_of_one(var)
    node, index = moved.owner, moved.index or 0
    if not (steps and node and moves):
        return None
    sources = node.op.copied_inputs(node, index)
    if all(x.owner is None for x in sources.values()) or KIND[moved.dtype] != "f":
        return None
    plain = {k: _applied(steps, x.astype(moved.dtype)) for k, x in sources.items()}
    # The parts of a join share what is left, so the search stays short where they repeat.
    left = moves - 1 if len(plain) == 1 else moves // 2
    stable = {k: x for k in plain if (x := _found(plain[k], forms, left)) is not None}
    return fitted(node.op.with_copied(node, index, plain | stable), var) if stable else None


def local_stable_form_behind_moves(var: Tensor) -> Tensor | None:
    """log(sigmoid(x).reshape(s)) -> -softplus(-x).reshape(s), for any form and any move."""
    return _behind_moves(var, _for_values, _MOST_MOVES)


def register_moves() -> None:
    """Enter the search behind moves. It comes after the forms, which are cheaper to try."""
    _as_rewrite(local_stable_form_behind_moves, _ROOTS, ("fast_compile",))


@stable_form.fill
def _stable_form(var: Variable) -> Tensor | None:
    return _found(cast("Tensor", var), _for_gradients, _MOST_MOVES)
