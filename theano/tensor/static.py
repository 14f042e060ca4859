"""What is known of a tensor before it is computed: its constant value, or its length."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Constant, Symbolic, Variable
from theano.gof.op import evaluate
from theano.scalar.casts import Second
from theano.tensor.elemwise import Elemwise
from theano.tensor.var import as_tensor_variable


class NotScalarConstantError(Exception):
    """A variable is not known to hold one and the same number throughout."""


def uniform_value(var: Symbolic, depth: int = 10, elemwise: bool = True) -> np.ndarray | None:
    """Return the number that every item of `var` is known to be, as an array; otherwise None."""
    for remaining in range(depth, 0, -1):
        if not isinstance(var, Variable):
            return None if var is None else np.asarray(var)
        if isinstance(var, Constant):
            data = np.asarray(var.data)
            if (
                data.size == 0
                or data.dtype == object
                or (data.size > 1 and not (data == data[(0,) * data.ndim]).all())
            ):
                return None
            return np.asarray(data[(0,) * data.ndim])
        node = var.owner
        op = node and node.op
        if isinstance(op, Elemwise) and isinstance(op.scalar_op, Second):
            var = node.inputs[1]
        elif isinstance(op, Elemwise):
            return _computed_value(var, remaining - 1) if elemwise else None
        elif op and op.only_moves_axes:
            var = node.inputs[0]
        else:
            var = op and op.same_items_as(node)
    return None


def _computed_value(var: Symbolic, depth: int) -> np.ndarray | None:
    values = []
    for x in var.owner.inputs:
        if (value := uniform_value(x, depth)) is None:
            return None
        values.append(value.reshape((1,) * x.ndim))
    try:
        return evaluate(var.owner, values)[var.index].reshape(())
    except (ZeroDivisionError, ValueError):
        return None


def get_scalar_constant_value(
    orig_v: Any, elemwise: bool = True, only_process_constants: bool = False, max_recur: int = 10
) -> np.ndarray:
    """Return the one number that `orig_v` is known to hold, or raise NotScalarConstantError."""
    var = orig_v if isinstance(orig_v, Variable) or orig_v is None else as_tensor_variable(orig_v)
    value = uniform_value(var, 1 if only_process_constants else max_recur, elemwise)
    if value is None:
        raise NotScalarConstantError(f"{orig_v} is not a constant")
    return value


def extract_constant(x: Any, elemwise: bool = True, only_process_constants: bool = False) -> Any:
    """Return what `get_scalar_constant_value` finds, or else `x`."""
    try:
        return get_scalar_constant_value(x, elemwise, only_process_constants)
    except NotScalarConstantError:
        return x


def known_items(vector: Symbolic) -> list[Any] | None:
    """Return a scalar variable for each item of `vector`, or None for one that cannot be named.

    If even the length is unknown, return None.
    """
    if isinstance(vector, Constant):
        return [
            as_tensor_variable(item) if vector.dtype != "bool" else None for item in vector.data
        ]
    op = vector.owner and vector.owner.op
    items = op and op.known_items(vector.owner)
    if items is None and isinstance(op, Elemwise):
        inner = (
            known_items(x)
            for x in vector.owner.inputs
            if x.broadcastable == vector.broadcastable and _is_shallow(x)
        )
        items = next(([None] * len(found) for found in inner if found is not None), None)
    return [None] if items is None and vector.broadcastable[0] else items


def _is_shallow(var: Symbolic) -> bool:
    """Tell whether `var` tops a short run of elementwise ops, so that searching it is cheap."""
    level = [var]
    for _ in range(8):
        level = [
            x for v in level if v.owner and isinstance(v.owner.op, Elemwise) for x in v.owner.inputs
        ]
    return not level


def get_vector_length(v: Any) -> int:
    """Return the length of the vector `v`, or raise ValueError if it is not known yet."""
    v = as_tensor_variable(v)
    if v.ndim != 1:
        raise TypeError(f"expected a vector, but {v} is a {v.type}")
    items = known_items(v)
    if items is None:
        raise ValueError(f"the length of {v} is not known until it is computed")
    return len(items)


def is_one(length: Symbolic) -> bool:
    """Tell whether the scalar `length`, which may be None, is known to be 1."""
    return bool(uniform_value(length) == 1)
