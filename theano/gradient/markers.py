"""What an op's ``grad`` returns where there is no gradient, and the errors that follow."""

from __future__ import annotations

from typing import NoReturn

from theano.gof.graph import Variable
from theano.gof.type import SingletonType, Type


class DisconnectedInputError(ValueError):
    """A gradient was asked for a variable on which the cost does not depend."""


class NullTypeGradError(TypeError):
    """A gradient that was asked for is undefined or not implemented."""


class GradNotImplementedError(NullTypeGradError, NotImplementedError):
    """A gradient that was asked for exists, but its op does not supply it."""


class DisconnectedType(SingletonType):
    """The type of the gradient for an input whose values do not affect the outputs."""

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> NoReturn:
        raise TypeError("a disconnected gradient is a marker, and cannot have a value")


class NullType(Type):
    """The type of a gradient that cannot be computed, for the reason `why_null`."""

    def __init__(
        self, why_null: str = "(no explanation given)", error: type[Exception] = NullTypeGradError
    ) -> None:
        self.why_null, self.error = why_null, error

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> NoReturn:
        raise TypeError(f"a null gradient cannot have a value: {self.why_null}")

    def __str__(self) -> str:
        return "NullType"


disconnected_type = DisconnectedType()


def disconnected(count: int) -> list[Variable]:
    """Return `count` disconnected gradients."""
    return [disconnected_type.make_variable() for _ in range(count)]


def is_disconnected(gradient: Variable) -> bool:
    """Tell whether `gradient` is the marker of a disconnected one."""
    return isinstance(gradient.type, DisconnectedType)


def is_null(gradient: Variable) -> bool:
    """Tell whether `gradient` is the marker of one that cannot be computed."""
    return isinstance(gradient.type, NullType)


def refuse_null(gradient: Variable | None, attempt: str, subject: object) -> None:
    """Raise the error that `gradient` stands for, if it is the marker of one."""
    if gradient is not None and isinstance(kind := gradient.type, NullType):
        raise kind.error(f"Cannot differentiate {attempt.format(subject)}: {kind.why_null}")


def grad_undefined(op: object, x_pos: int, x: Variable, comment: str = "") -> Variable:
    """Return a marker: the gradient of `op` for its input `x`, at `x_pos`, does not exist."""
    return NullType(f"the gradient of {op} for input {x_pos} ({x}) is undefined. {comment}")()


def grad_not_implemented(op: object, x_pos: int, x: Variable, comment: str = "") -> Variable:
    """Return a marker: nobody has written the gradient of `op` for its input `x`, at `x_pos`."""
    why = f"the gradient of {op} for input {x_pos} ({x}) is not implemented. {comment}"
    return NullType(why, GradNotImplementedError)()
