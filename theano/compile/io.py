"""How a function treats each of its inputs and outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, cast

from theano.gof.container import Container
from theano.gof.graph import Variable
from theano.gof.pickling import Versioned


class In(Versioned):
    """An input of a function.

    `value` is its default, or a Container to share. `update` is stored in it after each call.
    The function may overwrite the argument if `mutable`, and return a view of it if `borrow`.
    `strict` forbids converting the argument, and `allow_downcast` permits a lossy conversion.
    An `implicit` input cannot be given in a call.
    """

    def __init__(
        self,
        variable: Variable,
        name: str | None = None,
        value: object = None,
        update: object = None,
        mutable: bool | None = None,
        strict: bool = False,
        allow_downcast: bool | None = None,
        autoname: bool = True,
        implicit: bool | None = None,
        borrow: bool | None = None,
        shared: bool = False,
    ) -> None:
        if not isinstance(variable, Variable):
            raise TypeError(f"an input of a function must be a Variable, got {variable!r}")
        if name is not None and not isinstance(name, str):
            raise TypeError(f"the name of an input must be a string, got {name!r}")
        if mutable and borrow is False:
            raise ValueError(f"the input {variable} cannot be mutable without being borrowed")
        value = getattr(value, "container", value)
        if isinstance(value, Variable):
            raise TypeError(f"the default of the input {variable} must be a value, not {value}")
        self.variable, self.value, self.shared = variable, value, shared
        self.name = variable.name if name is None and autoname else name
        self.update = None if update is None else checked_update(variable, update)
        self.mutable = update is not None if mutable is None else mutable
        self.borrow = bool(mutable) if borrow is None else borrow
        self.strict, self.allow_downcast = strict, allow_downcast
        self.implicit = isinstance(value, Container) if implicit is None else implicit

    def __repr__(self) -> str:
        return f"In({self.variable}{'' if self.update is None else f' -> {self.update}'})"


class Param(In):
    """The same as `In`, with the value called `default`."""

    def __init__(
        self,
        variable: Variable,
        default: object = None,
        name: str | None = None,
        mutable: bool = False,
        strict: bool = False,
        allow_downcast: bool | None = None,
        implicit: bool | None = None,
        borrow: bool | None = None,
    ) -> None:
        super().__init__(
            variable, name, default, None, mutable, strict, allow_downcast, True, implicit, borrow
        )
        self.default = default


class Out(Versioned):
    """An output of a function. With `borrow`, it may share memory with inputs and other outputs.

    `return_internal_type` has no effect on the CPU, where the internal type is the array.
    """

    def __init__(
        self, variable: Variable, borrow: bool = False, return_internal_type: bool = False
    ) -> None:
        if not isinstance(variable, Variable):
            raise TypeError(f"an output of a function must be a Variable, got {variable!r}")
        self.variable, self.borrow = variable, borrow

    def __repr__(self) -> str:
        return f"Out({self.variable}, {self.borrow})"


SymbolicInput, SymbolicOutput = In, Out


#: See `as_input`.
InputLike: TypeAlias = In | Variable | Sequence[Any]
#: The outputs of a function.
Outputs: TypeAlias = Variable | Out | Sequence[Variable | Out]


def checked_update(variable: Variable, update: object) -> Variable:
    """Return `update` as a variable with the type of `variable`."""
    try:
        return variable.type.filter_variable(update)
    except TypeError as error:
        raise TypeError(
            f"An update must have the type of the variable {variable}: {error}"
        ) from None


def as_input(spec: InputLike) -> In:
    """Return an In for a variable, or for ``([name,] variable or (variable, update)[, value])``."""
    if isinstance(spec, In):
        return spec
    if not isinstance(spec, (list, tuple)):
        return In(cast("Variable", spec))
    name, rest = (spec[0], spec[1:]) if spec and isinstance(spec[0], str) else (None, spec)
    if len(rest) not in (1, 2):
        raise TypeError(f"cannot read {spec!r} as an input: expected ([name,] variable[, value])")
    variable, update = rest[0] if isinstance(rest[0], (list, tuple)) else (rest[0], None)
    return In(variable, name, rest[1] if len(rest) == 2 else None, update)
