"""What rewrites share: questions about a variable, and making a replacement fit."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from theano.gof.graph import Symbolic
from theano.scalar import arithmetic
from theano.scalar.base import literal_value
from theano.tensor import math
from theano.tensor.axes import DimShuffle
from theano.tensor.elemwise import operands
from theano.tensor.shape import patternbroadcast
from theano.tensor.var import constant


def made_by(var: Symbolic, kind: Any) -> bool:
    """Tell whether an op of the class `kind` computes `var`."""
    return var.owner is not None and isinstance(var.owner.op, kind)


def used_once(var: Symbolic) -> bool:
    """Tell whether `var` has exactly one client in its graph."""
    return var.fgraph is not None and len(var.fgraph.uses[var]) == 1


def only_client(var: Symbolic) -> Any:
    """Return the node that alone uses `var`, or None."""
    client = next(iter(var.fgraph.uses[var]))[0] if used_once(var) else "output"
    return None if client == "output" else client


def is_literal(var: Symbolic, value: Any) -> bool:
    """Tell whether `var` is the constant `value`, broadcastable along every axis."""
    found = literal_value(var)
    return found is not None and bool(found == value)


def literal_like(model: Symbolic, value: Any) -> Symbolic:
    """Return the constant `value` with the dtype and rank of `model`."""
    return constant(value, ndim=model.ndim, dtype=model.dtype)


def negated(x: Symbolic) -> Symbolic:
    """Return -x, without a double negation."""
    inner = operands(x, arithmetic.Neg)
    return inner[0] if inner else -x


def unshuffled(var: Symbolic) -> Symbolic:
    """Return the variable of which `var` is a rearrangement, or else `var`."""
    while made_by(var, DimShuffle):
        var = var.owner.inputs[0]
    return var


def fitted(new: Symbolic, old: Symbolic, models: Iterable[Symbolic] = ()) -> Symbolic:
    """Return `new` with the type of `old`, broadcast to those of `models` that it takes."""
    new = new.astype(old.dtype)
    for model in models:
        if any(ours and not theirs for ours, theirs in zip(new.broadcastable, model.broadcastable)):
            new = math.second(model, new)
    return patternbroadcast(new, old.broadcastable)
