"""Further rules for the types of results, which users' scalar ops name."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from theano.scalar import types
from theano.scalar.casts import Cast
from theano.scalar.dtypes import KIND
from theano.scalar.types import Scalar, ScalarVariable

Rule = Callable[..., list[Scalar]]


class ComplexError(NotImplementedError, TypeError):
    """An operation is not defined for complex numbers."""


def _limited(name: str, rule: Rule, kinds: str) -> Rule:
    def limited(*given: Scalar) -> list[Scalar]:
        for each in given:
            if KIND[each.dtype] not in kinds:
                error = ComplexError if KIND[each.dtype] == "c" else TypeError
                raise error(f"this operation is not defined for {each.dtype}")
        return rule(*given)

    limited.__name__ = limited.__qualname__ = name
    limited.__doc__ = f"`{rule.__name__}`, for the kinds of dtype {kinds!r} only."
    return limited


same_out_nocomplex = _limited("same_out_nocomplex", types.same_out, "biuf")
same_out_nobool = _limited("same_out_nobool", types.same_out, "iufc")
same_out_float_only = _limited("same_out_float_only", types.same_out, "f")
upcast_out_no_complex = _limited("upcast_out_no_complex", types.upcast_out, "biuf")
int_out_nocomplex = _limited("int_out_nocomplex", types.int_out, "biuf")
float_out_nocomplex = _limited("float_out_nocomplex", types.float_out, "biuf")


def upcast_out_nobool(*given: Scalar) -> list[Scalar]:
    """The same as ``upcast_out``, refusing a result that is a bool."""
    return same_out_nobool(*types.upcast_out(*given))


def upcast_out_min8(*given: Scalar) -> list[Scalar]:
    """The same as ``upcast_out``, with int8 for bool."""
    (out,) = types.upcast_out(*given)
    return [types.int8 if out.dtype == "bool" else out]


def upgrade_to_float64(*given: Scalar) -> list[Scalar]:
    """The output is a float64, or a complex128 if an input is complex."""
    return types.upcast_out(*given, types.float64)


def _several(kind: Scalar) -> Callable[..., ScalarVariable | list[ScalarVariable]]:
    def declare(*names: Any) -> ScalarVariable | list[ScalarVariable]:
        """Return a variable for each name, for each letter of one name, or so many unnamed."""
        if len(names) == 1:
            names = (None,) * names[0] if isinstance(names[0], int) else tuple(names[0])
        return kind(names[0]) if len(names) == 1 else [kind(name) for name in names]

    return declare


ints, floats, complexs = map(_several, (types.int64, types.float64, types.complex128))


globals().update({f"convert_to_{name}": Cast(Scalar(name), f"convert_to_{name}") for name in KIND})
