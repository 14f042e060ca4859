"""Scalar ops that pass a value on: as it is, converted, or in the place of another."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import DTypeLike
from theano.gof.trace import is_recording
from theano.gradient.markers import disconnected_type
from theano.scalar import spans
from theano.scalar.base import Items, Slopes, TableOp, register
from theano.scalar.dtypes import KIND, dtype_name
from theano.scalar.operators import Numeric, Operators, R, TensorLike, ops
from theano.scalar.types import (
    Scalar,
    as_scalar,
    constant,
    get_scalar_type,
    same_out,
    transfer_type,
)
from theano.scalar.weak import marked, passed_on, weak_of


class Identity(TableOp):
    """x."""

    nin, c_expr = 1, "{0}"
    ufunc, span, keeps_truth = np.asarray, spans.union, True
    only_copies = True

    def pullback(self, gz: Numeric, z: Numeric, *inputs: Numeric) -> Slopes:
        return gz


class Cast(Identity):
    """x, converted to the type `o_type`."""

    __props__ = ("o_type",)
    item_operands = None

    def __init__(self, o_type: Scalar, name: str | None = None) -> None:
        super().__init__(name=name or f"Cast{{{o_type}}}")
        self.o_type = o_type

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        if KIND[types[0].dtype] == "c" and KIND[self.o_type.dtype] not in "cb":
            raise TypeError(
                f"casting {types[0]} to {self.o_type} is ambiguous: use real, imag, angle or abs"
            )
        return [self.o_type]

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return [out]


class Second(TableOp):
    """y, whatever x is. On tensors, that broadcasts y to the shape of x."""

    nin, c_expr = 2, "{1}"
    item_operands, span, keeps_truth = slice(1, None), spans.union, True
    only_copies = True

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return [dtypes[0], out]

    def on_arrays(self, *arrays: np.ndarray) -> Items:
        return np.broadcast_arrays(*arrays)[1].copy()

    def connection_pattern(self, node: Apply[Numeric]) -> list[list[bool]]:
        return [[False], [True]]

    def pullback(self, gz: Numeric, z: Numeric, *inputs: Numeric) -> Slopes:
        return disconnected_type(), gz


identity = register(Identity(same_out, "identity"), is_public=False)
second = register(Second(transfer_type(1), "second"), is_public=False)


@functools.cache
def cast_op(dtype: str) -> Cast:
    """Return the op that converts to the dtype with this name."""
    return Cast(get_scalar_type(dtype))


@overload
def cast(x: Operators[R], dtype: DTypeLike) -> R: ...
@overload
def cast(x: TensorLike, dtype: DTypeLike) -> Numeric: ...
def cast(x: Any, dtype: DTypeLike) -> object:
    """Return `x` converted to `dtype`; `x` itself if the user already chose that dtype for it."""
    x, dtype = x if isinstance(x, Variable) else as_scalar(x), dtype_name(dtype)
    record = weak_of(x) if is_recording() and dtype != "bool" else None
    if record is not None and record.unrounded is not None:
        kind = x.type.clone(dtype=dtype)
        return kind.Constant(kind, np.asarray(record.unrounded).astype(dtype))
    return x if x.type.dtype == dtype and record is None else cast_op(dtype)(x)


def filled(model: Numeric, value: int, dtype: DTypeLike | None = None) -> Numeric:
    """Return `value` in the shape of `model`, with `dtype` or else as weak as `model` is."""
    result = second(model, constant(value, dtype=model.dtype if dtype is None else dtype))
    record = passed_on(model) if dtype is None else None
    return marked(
        result, record and record._replace(span=spans.union(record.span, spans.Span(0, 1)))
    )


ops.cast, ops.filled = cast, filled
