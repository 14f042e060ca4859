"""What DebugMode can find."""

from __future__ import annotations

from theano.gof.graph import Variable


class DebugModeError(Exception):
    """The base class of DebugMode's findings. The keywords become attributes."""

    def __init__(self, message: str = "", **facts: object) -> None:
        super().__init__(message)
        vars(self).update(facts)

    def str_diagnostic(self) -> str:
        """Return the message."""
        return str(self)


class BadThunkOutput(DebugModeError):
    """Two runs of a node on equal inputs gave the output `r` the values `val1` and `val2`."""

    r: Variable

    def offending_op(self) -> type:
        """Return the class of the op."""
        return type(self.r.owner and self.r.owner.op)


class BadOptimization(DebugModeError):
    """The rewrite `reason` replaced `old_r` by `new_r`, but `old_r_val` is not `new_r_val`."""


class BadDestroyMap(DebugModeError):
    """`node` changed its input number `idx`, which its ``destroy_map`` does not list."""


class BadViewMap(DebugModeError):
    """Output `output_idx` of `node` shares memory that its ``view_map`` does not mention."""


class StochasticOrder(DebugModeError):
    """Optimizing the same graph twice took different steps."""


class InvalidValueError(DebugModeError):
    """The value `v` does not fit the type of the variable `r`, or is not finite."""
