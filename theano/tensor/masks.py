"""Where a gradient is zero because a branch was not selected.

The chain rule would multiply that zero by the branch's derivative, which may be infinite or NaN.
So an elementwise gradient keeps the mask of the gradient that it is made from. A gradient
that came through an index has no mask, but its zeros are kept all the same.
"""

from __future__ import annotations

import functools
from typing import TypeAlias

from theano.scalar import arithmetic, casts, logic
from theano.scalar.base import ScalarOp, literal_value
from theano.tensor.axes import DimShuffle
from theano.tensor.var import Tensor

#: A gradient is zero unless the truth of each condition is the flag that goes with it.
Mask: TypeAlias = tuple[tuple[Tensor, bool], ...]
_DEPTH = 8


def masked(term: Tensor, mask: Mask) -> Tensor:
    """Return `term` where `mask` holds, and zero elsewhere."""
    for condition, flag in reversed(mask):
        term = logic.switch(condition, term, 0) if flag else logic.switch(condition, 0, term)
    return term


def with_zeros_kept(term: Tensor, gradient: Tensor) -> Tensor:
    """Return `term`, an elementwise multiple of `gradient`, such that no zero turns into NaN."""
    op = _scalar_op(term)
    if (
        op is None
        or term.owner is None
        or term is gradient
        or isinstance(op, (logic.Switch, casts.Second))
        or all(x is gradient or literal_value(x) is not None for x in term.owner.inputs)
    ):
        return term
    return logic.zero_stays(gradient, term)


def _scalar_op(var: Tensor) -> ScalarOp | None:
    op = var.owner.op if var.owner else None
    return getattr(op, "scalar_op", None) if op and op.is_elementwise else None


def _peeled(gradient: Tensor) -> tuple[Tensor, Mask]:
    mask: Mask = ()
    while gradient.owner and isinstance(_scalar_op(gradient), logic.Switch) and len(mask) < _DEPTH:
        condition, *branches = gradient.owner.inputs
        zero = next((k for k in (1, 0) if literal_value(branches[k]) == 0), None)
        if zero is None:
            break
        gradient, mask = branches[1 - zero], (*mask, (condition, zero == 1))
    return gradient, mask


def _truth(mask: Mask) -> Tensor:
    return functools.reduce(
        logic.and_, [(logic.neq if flag else logic.eq)(c, 0) for c, flag in mask]
    )


def joined(mask: Mask) -> Mask:
    """Return the same mask with a single condition."""
    return ((_truth(mask), True),)


def chosen_or_zero(var: Tensor) -> tuple[Tensor, Mask]:
    """Return a value and a mask that `masked` makes into `var`, which may have been broadcast."""
    if var.owner is None or not isinstance(var.owner.op, DimShuffle):
        return _peeled(var)
    value, mask = _peeled(var.owner.inputs[0])
    moved = var.owner.op
    return (moved(value), tuple((moved(c), flag) for c, flag in mask)) if mask else (var, ())


def _mask_of(gradient: Tensor, depth: int) -> Mask:
    inner, mask = _peeled(gradient)
    if not depth or inner.owner is None:
        return mask
    op, scalar_op, inputs = inner.owner.op, _scalar_op(inner), inner.owner.inputs
    if isinstance(scalar_op, (casts.Identity, casts.Second)):
        return mask + _mask_of(inputs[-1], depth - 1)
    if isinstance(op, DimShuffle):
        return mask + tuple((op(c), flag) for c, flag in _mask_of(inputs[0], depth - 1))
    if not isinstance(getattr(op, "scalar_op", None), arithmetic.Add):
        return mask
    parts: dict[Mask, None] = {}
    for term in reversed(inputs):
        if not (part := _mask_of(term, depth - 1)):
            return mask
        parts[part] = None
    if scalar_op is not None and len(parts) == 1:
        return mask + part
    anywhere = functools.reduce(logic.or_, map(_truth, parts))
    return (*mask, (anywhere if scalar_op else anywhere.any(vars(op)["axis"]), True))


def split_mask(gradient: Tensor) -> tuple[Tensor, Mask]:
    """Return a gradient and a mask, which `masked` makes into the value of `gradient`."""
    inner, _ = _peeled(gradient)
    return inner if inner.type == gradient.type else gradient, tuple(
        dict.fromkeys(_mask_of(gradient, _DEPTH))
    )[: 2 * _DEPTH]
