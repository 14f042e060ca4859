"""Python's operators for symbolic scalars and tensors, and the registry of ops that they use."""

from __future__ import annotations

import types
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast, overload

import numpy as np

from theano.configdefaults import config
from theano.gof.graph import Apply, Variable
from theano.gof.hints import DTypeLike, Generic, TypeVar
from theano.gof.type import Type
from theano.scalar.dtypes import discrete_dtypes
from theano.scalar.sameness import DIFFERENT, SAME
from theano.scalar.weak import COUNT, TRUTH, weak_of

#: The class of the results of arithmetic.
R = TypeVar("R", bound="Numeric", default="Numeric", covariant=True)
#: What converts to a tensor.
TensorLike: TypeAlias = (
    Variable | Apply | np.ndarray | np.generic | complex | Sequence["TensorLike"]
)

#: The built-in scalar ops, by name. Their gradients refer to one another through it.
ops: Any = types.SimpleNamespace()


class IntegerDivisionError(Exception):
    """Two integers were divided by Python 2's ``/`` while ``config.int_division`` is "raise"."""


class NotConvertible(TypeError):
    """A value cannot be made into a symbolic variable."""


def _unary(x: Operators[R], name: str) -> R:
    result: R = getattr(ops, name).in_dialect()(x)
    return result


def _binary(model: Operators[R], name: str, *operands: object) -> R:
    """Apply the op `name`. Its result is a tensor or a scalar, as `model` is."""
    try:
        result: R = getattr(ops, name).in_dialect()(*operands)
    except NotConvertible:
        return NotImplemented  # type: ignore[no-any-return]
    return result


@overload
def div_proxy(x: Operators[R], y: object) -> R: ...
@overload
def div_proxy(x: object, y: Operators[R]) -> R: ...
def div_proxy(x: object, y: object) -> object:
    """Divide as Python 2 did, for which integers obey ``config.int_division``."""
    quotient = ops.true_div(x, y)
    if config.int_division == "floatX" or any(
        v.dtype not in discrete_dtypes for v in quotient.owner.inputs
    ):
        return quotient
    if config.int_division == "raise":
        raise IntegerDivisionError("dividing integers with / is ambiguous here: use // or true_div")
    return ops.int_div(x, y)


def _is_no_value(x: object) -> bool:
    return x is None or isinstance(x, str)


class Conditions:
    """A mixin. Variables compare by identity, so ``==`` is not symbolic; use ``eq``."""

    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return SAME if self is other else False if _is_no_value(other) else DIFFERENT  # type: ignore[return-value]

    def __ne__(self, other: object) -> bool:
        return DIFFERENT if self is other else True if _is_no_value(other) else SAME  # type: ignore[return-value]

    def __bool__(self) -> bool:
        if (record := weak_of(cast("Variable", self))) and record.role in (TRUTH, COUNT):
            raise TypeError(
                "a symbolic condition has no truth value yet, so it cannot steer `if`, `and`, "
                "`or`, `not`, `min` or `max`; use switch, ifelse, &, |, ~, minimum or maximum"
            )
        return True


class Operators(Conditions, Generic[R]):
    """A mixin for arithmetic."""

    type: NumericType[R]
    # NumPy's arrays and scalars then leave mixed operations to us.
    __array_priority__ = 1000

    def __add__(self, other: TensorLike) -> R:
        return _binary(self, "add", self, other)

    def __radd__(self, other: TensorLike) -> R:
        return _binary(self, "add", other, self)

    def __sub__(self, other: TensorLike) -> R:
        return _binary(self, "sub", self, other)

    def __rsub__(self, other: TensorLike) -> R:
        return _binary(self, "sub", other, self)

    def __mul__(self, other: TensorLike) -> R:
        return _binary(self, "mul", self, other)

    def __rmul__(self, other: TensorLike) -> R:
        return _binary(self, "mul", other, self)

    def __truediv__(self, other: TensorLike) -> R:
        return _binary(self, "true_div", self, other)

    def __rtruediv__(self, other: TensorLike) -> R:
        return _binary(self, "true_div", other, self)

    def __floordiv__(self, other: TensorLike) -> R:
        return _binary(self, "int_div", self, other)

    def __rfloordiv__(self, other: TensorLike) -> R:
        return _binary(self, "int_div", other, self)

    def __mod__(self, other: TensorLike) -> R:
        return _binary(self, "mod", self, other)

    def __rmod__(self, other: TensorLike) -> R:
        return _binary(self, "mod", other, self)

    def __pow__(self, other: TensorLike) -> R:
        return _binary(self, "pow", self, other)

    def __rpow__(self, other: TensorLike) -> R:
        return _binary(self, "pow", other, self)

    def __and__(self, other: TensorLike) -> R:
        return _binary(self, "and_", self, other)

    def __rand__(self, other: TensorLike) -> R:
        return _binary(self, "and_", other, self)

    def __or__(self, other: TensorLike) -> R:
        return _binary(self, "or_", self, other)

    def __ror__(self, other: TensorLike) -> R:
        return _binary(self, "or_", other, self)

    def __xor__(self, other: TensorLike) -> R:
        return _binary(self, "xor", self, other)

    def __rxor__(self, other: TensorLike) -> R:
        return _binary(self, "xor", other, self)

    def __lshift__(self, other: TensorLike) -> R:
        return _binary(self, "left_shift", self, other)

    def __rlshift__(self, other: TensorLike) -> R:
        return _binary(self, "left_shift", other, self)

    def __rshift__(self, other: TensorLike) -> R:
        return _binary(self, "right_shift", self, other)

    def __rrshift__(self, other: TensorLike) -> R:
        return _binary(self, "right_shift", other, self)

    def __lt__(self, other: TensorLike) -> R:
        return _binary(self, "lt", self, other)

    def __le__(self, other: TensorLike) -> R:
        return _binary(self, "le", self, other)

    def __gt__(self, other: TensorLike) -> R:
        return _binary(self, "gt", self, other)

    def __ge__(self, other: TensorLike) -> R:
        return _binary(self, "ge", self, other)

    def __neg__(self) -> R:
        return _unary(self, "neg")

    def __abs__(self) -> R:
        return _unary(self, "abs_")

    def __invert__(self) -> R:
        return _unary(self, "invert")

    def __ceil__(self) -> R:
        return _unary(self, "ceil")

    def __floor__(self) -> R:
        return _unary(self, "floor")

    def __trunc__(self) -> R:
        return _unary(self, "trunc")

    def __pos__(self) -> R:
        return cast("R", self)

    def __div__(self, other: TensorLike) -> R:
        return div_proxy(self, other)

    def __rdiv__(self, other: TensorLike) -> R:
        return div_proxy(other, self)

    def __divmod__(self, other: TensorLike) -> tuple[R, R]:
        return self // other, self % other

    def __rdivmod__(self, other: TensorLike) -> tuple[R, R]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    @property
    def dtype(self) -> str:
        """The name of the dtype."""
        return self.type.dtype

    def astype(self, dtype: DTypeLike) -> R:
        """Return this converted to `dtype`."""
        return cast("R", ops.cast(self, dtype))

    def zeros_like(self, dtype: DTypeLike | None = None) -> R:
        """Return zeros of this shape."""
        return cast("R", ops.filled(self, 0, dtype))

    def ones_like(self, dtype: DTypeLike | None = None) -> R:
        """Return ones of this shape."""
        return cast("R", ops.filled(self, 1, dtype))


class Numeric(Operators, Variable):
    """A symbolic scalar or tensor. The gradients of scalar ops are written for both."""

    type: NumericType
    owner: Apply[Numeric] | None

    if TYPE_CHECKING:

        @property
        def ndim(self) -> int: ...


class NumericType(Type[R]):
    """A type with a dtype, and what the differentiation engine asks of it."""

    dtype: str

    def _gradient_dtype(self) -> str:
        return config.floatX if self.dtype in discrete_dtypes else self.dtype

    def zero_gradient(self, var: Operators[R]) -> R:
        """Return a gradient of zeros for `var`."""
        return var.zeros_like(self._gradient_dtype())

    def unit_gradient(self, var: Operators[R]) -> R:
        """Return a gradient of ones for `var`."""
        return var.ones_like(self._gradient_dtype())

    def after(self, first: Variable, var: Operators[R]) -> R:
        """Return `var`, such that a walk of its graph meets the scalar `first` before the rest."""
        return cast("R", ops.second(first, var))

    def conform_gradient(self, term: Numeric) -> Numeric:
        """Return `term` with the type that a gradient for a variable of this type has."""
        if self.dtype in discrete_dtypes:
            return term
        if term.dtype.startswith("complex") and not self.dtype.startswith("complex"):
            term = ops.real(term)
        return term.astype(self.dtype)
