"""What rewrites share: questions about a variable, and making a replacement fit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, cast

from theano.gof.graph import Apply, Variable, graph_of
from theano.gof.hints import Generic, TypeVar
from theano.gof.op import Op
from theano.scalar import arithmetic
from theano.scalar.base import literal_value
from theano.tensor import math
from theano.tensor.axes import DimShuffle
from theano.tensor.elemwise import Elemwise, operands, scalar_op_of
from theano.tensor.shape import patternbroadcast
from theano.tensor.var import Tensor, TensorConstant, constant

OpT = TypeVar("OpT", bound=Op, covariant=True)

if TYPE_CHECKING:

    class Made(Tensor, Generic[OpT]):
        """What a type checker knows of a tensor once `made_by` holds."""

        owner: Apply[Tensor, OpT]  # type: ignore[assignment]
        index: int

    Mapped: TypeAlias = Made[Elemwise]


def made_by(var: Variable, kind: type[OpT] | tuple[type[OpT], ...]) -> TypeGuard[Made[OpT]]:
    """Tell whether an op of the class `kind` computes `var`."""
    return var.owner is not None and isinstance(var.owner.op, kind)


def mapped_by(var: Tensor, *kinds: type) -> TypeGuard[Mapped]:
    """Tell whether a scalar op computes `var` into fresh memory: one of these classes, if given."""
    op = scalar_op_of(var)
    return type(op) in kinds if kinds else op is not None


def used_once(var: Variable) -> bool:
    """Tell whether `var` has exactly one client in its graph."""
    return var.fgraph is not None and len(var.fgraph.uses[var]) == 1


def only_client(var: Tensor) -> Apply[Tensor] | None:
    """Return the node that alone uses `var`, or None."""
    client = next(iter(graph_of(var).uses[var]))[0] if used_once(var) else "output"
    return None if client == "output" else cast("Apply[Tensor]", client)


def is_literal(var: Tensor, value: object) -> bool:
    """Tell whether `var` is the constant `value`, broadcastable along every axis."""
    found = literal_value(var)
    return found is not None and bool(found == value)


def literal_like(model: Tensor, value: object) -> TensorConstant:
    """Return the constant `value` with the dtype and rank of `model`."""
    return constant(value, ndim=model.ndim, dtype=model.dtype)


def negated(x: Tensor) -> Tensor:
    """Return -x, without a double negation."""
    inner = operands(x, arithmetic.Neg)
    return inner[0] if inner else -x


def unshuffled(var: Tensor) -> Tensor:
    """Return the variable of which `var` is a rearrangement, or else `var`."""
    while made_by(var, DimShuffle):
        var = var.owner.inputs[0]
    return var


def fitted(new: Tensor, old: Tensor, models: Iterable[Tensor] = ()) -> Tensor:
    """Return `new` with the type of `old`, broadcast to those of `models` that it takes."""
    new = new.astype(old.dtype)
    for model in models:
        if any(ours and not theirs for ours, theirs in zip(new.broadcastable, model.broadcastable)):
            new = math.second(model, new)
    return patternbroadcast(new, old.broadcastable)


def untransposed(var: Tensor) -> Tensor:
    """Return the matrix of which `var` is the transpose, or else `var`."""
    if made_by(var, DimShuffle) and var.owner.op.new_order == (1, 0):
        return var.owner.inputs[0] if var.owner.inputs[0].ndim == 2 else var
    return var
