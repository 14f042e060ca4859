"""Python's operators for symbolic scalars and tensors, and the registry of ops that they use."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any

from theano.configdefaults import config
from theano.gof.graph import Symbolic
from theano.scalar.dtypes import discrete_dtypes
from theano.scalar.sameness import DIFFERENT, SAME
from theano.scalar.weak import COUNT, TRUTH, weak_of

#: The built-in scalar ops, by name. Their gradients refer to one another through it.
ops: Any = types.SimpleNamespace()


class IntegerDivisionError(Exception):
    """Two integers were divided by Python 2's ``/`` while ``config.int_division`` is "raise"."""


class NotConvertible(TypeError):
    """A value cannot be made into a symbolic variable."""


def _binary(name: str, reflected: bool = False) -> Callable[[Symbolic, Any], Symbolic]:
    def method(self: Symbolic, other: Any) -> Symbolic:
        op = getattr(ops, name).in_dialect()
        try:
            return op(other, self) if reflected else op(self, other)
        except NotConvertible:
            return NotImplemented

    return method


def _pair(name: str) -> tuple[Callable[[Symbolic, Any], Symbolic], ...]:
    return _binary(name), _binary(name, reflected=True)


def _unary(name: str) -> Callable[[Symbolic], Symbolic]:
    return lambda self: getattr(ops, name).in_dialect()(self)


def div_proxy(x: Symbolic, y: Symbolic) -> Symbolic:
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

    def __eq__(self, other: object) -> Any:
        return SAME if self is other else False if _is_no_value(other) else DIFFERENT

    def __ne__(self, other: object) -> Any:
        return DIFFERENT if self is other else True if _is_no_value(other) else SAME

    def __bool__(self) -> bool:
        if (record := weak_of(self)) and record.role in (TRUTH, COUNT):
            raise TypeError(
                "a symbolic condition has no truth value yet, so it cannot steer `if`, `and`, "
                "`or`, `not`, `min` or `max`; use switch, ifelse, &, |, ~, minimum or maximum"
            )
        return True


class Operators(Conditions):
    """A mixin for arithmetic."""

    type: Any
    # NumPy's arrays and scalars then leave mixed operations to us.
    __array_priority__ = 1000

    __add__, __radd__ = _pair("add")
    __sub__, __rsub__ = _pair("sub")
    __mul__, __rmul__ = _pair("mul")
    __truediv__, __rtruediv__ = _pair("true_div")
    __floordiv__, __rfloordiv__ = _pair("int_div")
    __mod__, __rmod__ = _pair("mod")
    __pow__, __rpow__ = _pair("pow")
    __and__, __rand__ = _pair("and_")
    __or__, __ror__ = _pair("or_")
    __xor__, __rxor__ = _pair("xor")
    __lt__, __le__, __gt__, __ge__ = map(_binary, ("lt", "le", "gt", "ge"))
    __neg__, __abs__, __invert__ = map(_unary, ("neg", "abs_", "invert"))
    __ceil__, __floor__, __trunc__ = map(_unary, ("ceil", "floor", "trunc"))

    def __pos__(self) -> Symbolic:
        return self

    def __div__(self, other: Any) -> Symbolic:
        return div_proxy(self, other)

    def __rdiv__(self, other: Any) -> Symbolic:
        return div_proxy(other, self)

    def __divmod__(self, other: Any) -> tuple[Symbolic, Symbolic]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Symbolic, Symbolic]:
        return other // self, other % self

    @property
    def dtype(self) -> str:
        """The name of the dtype."""
        return self.type.dtype

    def astype(self, dtype: Any) -> Symbolic:
        """Return this converted to `dtype`."""
        return ops.cast(self, dtype)

    def zeros_like(self, dtype: Any = None) -> Symbolic:
        """Return zeros of this shape."""
        return ops.filled(self, 0, dtype)

    def ones_like(self, dtype: Any = None) -> Symbolic:
        """Return ones of this shape."""
        return ops.filled(self, 1, dtype)


class NumericType:
    """A mixin for types with a dtype: what the differentiation engine asks of them."""

    dtype: str

    def _gradient_dtype(self) -> str:
        return config.floatX if self.dtype in discrete_dtypes else self.dtype

    def zero_gradient(self, var: Symbolic) -> Symbolic:
        """Return a gradient of zeros for `var`."""
        return var.zeros_like(self._gradient_dtype())

    def unit_gradient(self, var: Symbolic) -> Symbolic:
        """Return a gradient of ones for `var`."""
        return var.ones_like(self._gradient_dtype())

    def after(self, first: Symbolic, var: Symbolic) -> Symbolic:
        """Return `var`, such that a walk of its graph meets the scalar `first` before the rest."""
        return ops.second(first, var)

    def conform_gradient(self, term: Symbolic) -> Symbolic:
        """Return `term` with the type that a gradient for a variable of this type has."""
        if self.dtype in discrete_dtypes:
            return term
        if term.dtype.startswith("complex") and not self.dtype.startswith("complex"):
            term = ops.real(term)
        return term.astype(self.dtype)
