"""What is known of a tensor before it is computed: its constant value, or its length."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Array, TypeVar
from theano.gof.op import evaluate
from theano.scalar.casts import Second
from theano.scalar.operators import TensorLike
from theano.tensor.elemwise import Elemwise
from theano.tensor.var import Tensor, as_tensor_variable

T = TypeVar("T")


class NotScalarConstantError(Exception):
    """A variable is not known to hold one and the same number throughout."""


def uniform_value(var: object, depth: int = 10, elemwise: bool = True) -> np.ndarray | None:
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
        if (node := var.owner) is None:
            return None
        op = node.op
        if isinstance(op, Elemwise) and isinstance(op.scalar_op, Second):
            var = node.inputs[1]
        elif isinstance(op, Elemwise):
            return _computed_value(node, var, remaining - 1) if elemwise else None
        elif op.only_moves_axes:
            var = node.inputs[0]
        else:
            var = op.same_items_as(node)
    return None


def _computed_value(node: Apply, var: Variable, depth: int) -> np.ndarray | None:
    values = []
    for x in cast("list[Tensor]", node.inputs):
        if (value := uniform_value(x, depth)) is None:
            return None
        values.append(value.reshape((1,) * x.ndim))
    try:
        return np.reshape(evaluate(node, values)[var.index or 0], ())
    except (ZeroDivisionError, ValueError):
        return None


def get_scalar_constant_value(
    orig_v: object,
    elemwise: bool = True,
    only_process_constants: bool = False,
    max_recur: int = 10,
) -> np.ndarray:
    """Return the one number that `orig_v` is known to hold, or raise NotScalarConstantError."""
    var = orig_v if isinstance(orig_v, Variable) or orig_v is None else as_tensor_variable(orig_v)
    value = uniform_value(var, 1 if only_process_constants else max_recur, elemwise)
    if value is None:
        raise NotScalarConstantError(f"{orig_v} is not a constant")
    return value


def extract_constant(
    x: T, elemwise: bool = True, only_process_constants: bool = False
) -> Array | T:
    """Return what `get_scalar_constant_value` finds, or else `x`."""
    try:
        return get_scalar_constant_value(x, elemwise, only_process_constants)
    except NotScalarConstantError:
        return x


def known_items(vector: Tensor) -> Sequence[Tensor | None] | None:
    """Return a scalar variable for each item of `vector`, or None for one that cannot be named.

    If even the length is unknown, return None.
    """
    if isinstance(vector, Constant):
        return [
            as_tensor_variable(item) if vector.dtype != "bool" else None for item in vector.data
        ]
    node = vector.owner
    items = node.op.known_items(node) if node else None
    if items is None and node and isinstance(node.op, Elemwise):
        inner = (
            known_items(x)
            for x in node.inputs
            if x.broadcastable == vector.broadcastable and _is_shallow(x)
        )
        items = next(([None] * len(found) for found in inner if found is not None), None)
    return [None] if items is None and vector.broadcastable[0] else items


def unnamed_items(length: Tensor | int) -> list[None] | None:
    """Return what `known_items` says of a vector of which only the `length` may be known."""
    count = uniform_value(length)
    return None if count is None else [None] * int(count)


def _is_shallow(var: Tensor) -> bool:
    """Tell whether `var` tops a short run of elementwise ops, so that searching it is cheap."""
    level = [var]
    for _ in range(8):
        level = [
            x for v in level if v.owner and isinstance(v.owner.op, Elemwise) for x in v.owner.inputs
        ]
    return not level


def get_vector_length(v: TensorLike) -> int:
    """Return the length of the vector `v`, or raise ValueError if it is not known yet."""
    v = as_tensor_variable(v)
    if v.ndim != 1:
        raise TypeError(f"expected a vector, but {v} is a {v.type}")
    items = known_items(v)
    if items is None:
        raise ValueError(f"the length of {v} is not known until it is computed")
    return len(items)


def is_one(length: object) -> bool:
    """Tell whether the scalar `length`, which may be None, is known to be 1."""
    return bool(uniform_value(length) == 1)
