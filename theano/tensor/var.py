"""Tensor variables and constants, with the methods that make them resemble arrays."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from theano.configdefaults import config
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Array, DTypeLike
from theano.gof.trace import add_tag_trace, warn_user
from theano.scalar import spans
from theano.scalar.dtypes import KIND, convert, is_literal
from theano.scalar.operators import NotConvertible, Numeric
from theano.scalar.types import Scalar, ScalarConstant
from theano.scalar.weak import LITERAL, Weak, as_truth, marked, weak_of
from theano.tensor.methods import _tensor_py_operators
from theano.tensor.numpy_calls import tensor_function
from theano.tensor.type import TensorType


class TensorVariable(_tensor_py_operators, Numeric):
    """A symbolic array."""

    type: TensorType
    owner: Apply[TensorVariable] | None

    def __init__(
        self,
        type: TensorType,
        owner: Apply | None = None,
        index: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(type, owner, index, name)
        if config.warn_float64 != "ignore" and type.dtype == "float64":
            _report_float64()


# `Tensor` is any tensor: a variable, a constant or a shared variable. A type checker takes the last
# two for kinds of TensorVariable, the name that users write; ``isinstance`` does not, as programs
# rely on that to tell them apart.
if TYPE_CHECKING:
    Tensor = TensorVariable
else:
    Tensor = _tensor_py_operators

#: The shape of a tensor, as ``infer_shape`` is given it and as it may return it.
Dims: TypeAlias = Sequence[Tensor]
Lengths: TypeAlias = Sequence[Tensor | int]


def _report_float64() -> None:
    message = "a float64 tensor variable was created while the flag warn_float64 is set"
    if config.warn_float64 == "raise":
        raise TypeError(message)
    warn_user(message)
    if config.warn_float64 == "pdb":
        breakpoint()


class TensorConstant(Tensor, Constant):
    """A symbolic array whose value is fixed."""

    data: Array

    if TYPE_CHECKING:

        def __init__(self, type: TensorType, data: object, name: str | None = None) -> None: ...

    def signature(self) -> Hashable:
        data = self.data
        content = (
            data.tobytes()
            if data.nbytes <= 256
            else hashlib.sha256(np.ascontiguousarray(data).data).digest()
        )
        return self.type, data.shape, content

    def __str__(self) -> str:
        if (
            self.name is None
            and self.data.ndim
            and self.data.size
            and (self.data == (first := self.data[(0,) * self.ndim])).all()
        ):
            return f"TensorConstant{{{self.data.shape} of {first}}}"
        return super().__str__()


TensorType.Variable, TensorType.Constant = TensorVariable, TensorConstant
AsTensorError = NotConvertible


@functools.lru_cache(64)
def _name_of(dtype: np.dtype) -> str:
    return dtype.name  # which NumPy puts together anew each time


def constant(
    x: object, name: str | None = None, ndim: int | None = None, dtype: DTypeLike | None = None
) -> TensorConstant:
    """Return a copy of `x` as a constant. Its axes of length one are broadcastable."""
    if isinstance(x, Variable) and not isinstance(x, Constant):
        raise TypeError(f"a constant needs a value, but {x} is symbolic")
    try:
        value = convert(x.data if isinstance(x, Constant) else x, dtype)
    except ValueError as error:
        raise NotConvertible(
            f"cannot convert this {type(x).__name__} to a tensor: {error}"
        ) from None
    if (kind := _name_of(value.dtype)) not in KIND:
        raise NotConvertible(f"cannot convert {x!r:.80} to a tensor")
    if ndim is not None:
        if value.shape[: max(value.ndim - ndim, 0)].count(1) < value.ndim - ndim:
            raise ValueError(f"a value of shape {value.shape} cannot be given {ndim} dimensions")
        value = value.reshape(((1,) * ndim + value.shape)[value.ndim :])
    result = add_tag_trace(
        TensorConstant(TensorType(kind, [n == 1 for n in value.shape]), value, name)
    )
    if dtype is not None:
        return result
    if is_literal(x):
        return marked(result, Weak(LITERAL, result.dtype, spans.of_number(value.item())))
    if isinstance(x, Constant):
        return marked(result, weak_of(x))
    return as_truth(result) if result.dtype == "uint8" and np.asarray(x).dtype == bool else result


def _implicit_constant(x: object, name: str | None, ndim: int | None) -> TensorConstant:
    """Nobody holds this constant, so a float that it rounds can be made anew in a wider dtype."""
    result = constant(x, name, ndim)
    if name is None and is_literal(x) and result.dtype == "float32" and result.data.item() != x:
        result.tag.weak = result.tag.weak._replace(unrounded=float(x))
    return result


def holds_variables(x: object) -> bool:
    """Tell whether `x` is a list or tuple with a variable somewhere in it."""
    return isinstance(x, (list, tuple)) and any(
        isinstance(v, Variable) or holds_variables(v) for v in x
    )


def as_tensor_variable(x: object, name: str | None = None, ndim: int | None = None) -> Tensor:
    """Return `x` as a tensor variable, with `ndim` axes if that is given."""
    given: Any = x.default_output() if isinstance(x, Apply) else x
    if isinstance(getattr(given, "type", None), TensorType):
        var: Tensor = given
    elif hasattr(given, "_as_TensorVariable"):
        var = given._as_TensorVariable()
    elif holds_variables(given):
        var = tensor_function("stack")(list(given))
    elif not isinstance(given, Variable) or isinstance(given, ScalarConstant):
        return _implicit_constant(given, name, ndim)
    elif isinstance(given.type, Scalar):
        var = tensor_function("tensor_from_scalar")(given)
    else:
        raise NotConvertible(f"cannot convert {given}, a {given.type}, to a tensor")
    if ndim is None or ndim == var.type.ndim:
        return var
    if not all(var.broadcastable[: max(var.ndim - ndim, 0)]):
        raise ValueError(f"{var}, a {var.type}, cannot be given {ndim} dimensions")
    return var.dimshuffle([*["x"] * ndim, *range(var.ndim)][var.ndim :])


as_tensor = as_tensor_variable
