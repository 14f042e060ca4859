"""Our types for PyTensor's. A number is a tensor without axes; what we do not know is an object."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
from pytensor.graph import basic as theirs
from pytensor.graph.type import Type as TheirType
from pytensor.scalar import ScalarType
from pytensor.tensor.type import DenseTensorType

from theano.gof.graph import Constant, Variable
from theano.gof.type import Type, generic
from theano.tensor.shape import patternbroadcast, shape_i, specify_shape
from theano.tensor.type import TensorType, is_tensor
from theano.tensor.var import Tensor, TensorConstant, constant


def type_for(kind: TheirType) -> Type:
    """Return the type in which we hold values of `kind`."""
    if isinstance(kind, ScalarType):
        return TensorType(kind.dtype, ())
    # Importing the sparse types of either side takes as long as compiling a small model.
    if getattr(kind, "format", None) in ("csr", "csc"):
        from theano.sparse.type import SparseType

        return SparseType(kind.format, kind.dtype)
    if isinstance(kind, DenseTensorType):
        return TensorType(kind.dtype, [n == 1 for n in kind.shape])
    return generic


def their_value(kind: TheirType, value: Any) -> object:
    """Return our `value` as PyTensor holds it."""
    return np.asarray(value)[()] if isinstance(kind, ScalarType) else value


def constant_for(var: theirs.Constant) -> Constant:
    """Return the constant with the value of `var`, which is not copied."""
    kind = type_for(var.type)
    if isinstance(kind, TensorType):
        return TensorConstant(kind, np.asarray(var.data, kind.dtype))
    return kind.Constant(kind, var.data)


def in_dtype(x: Tensor, dtype: str) -> Tensor:
    """Return `x` in `dtype`, and as a constant if it is one."""
    if x.dtype == dtype:
        return x
    if isinstance(x, Constant) and np.can_cast(x.dtype, dtype, "same_kind"):
        return TensorConstant(x.type.clone(dtype=dtype), x.data.astype(dtype))
    return x.astype(dtype)


def conformed(x: Variable, kind: TheirType) -> Variable:
    """Return `x` with exactly the dtype and the axes of length one that `kind` has."""
    if not is_tensor(x):
        return x
    # Within an elementwise op, a number stands for a whole tensor.
    if isinstance(kind, ScalarType):
        return in_dtype(x, kind.dtype)
    return patternbroadcast(in_dtype(x, kind.dtype), [n == 1 for n in kind.shape])


def lengths(x: Variable, kind: TheirType) -> list[Tensor]:
    """Return the lengths of `x`: constants, where `kind` has them."""
    return [
        shape_i(x, axis) if n is None else constant(n, dtype="int64")
        for axis, n in enumerate(kind.shape)
    ]


def with_lengths(x: Variable, kind: TheirType) -> Variable:
    """Return `x`, with the lengths that `kind` has made known to our optimizer."""
    if not is_tensor(x) or all(n in (None, 1) for n in getattr(kind, "shape", ())):
        return x
    return cast("Variable", specify_shape(x, lengths(x, kind)))
