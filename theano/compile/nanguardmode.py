"""NanGuardMode: stops at the first node that meets a NaN, an infinity or a huge value."""

from __future__ import annotations

import numpy as np

from theano.compile.mode import LinkerLike, Mode, OptimizerLike
from theano.compile.monitormode import MonitoringLinker, is_uninitialised, numbers_in
from theano.configdefaults import config
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Thunk
from theano.gof.laziness import certain_inputs
from theano.gof.trace import format_trace, trace_of, warn_user

BIG = 1e10


class _Guard:
    """The two callbacks of the linker."""

    def __init__(self, nan: bool, inf: bool, big: bool) -> None:
        self.nan, self.inf, self.big = nan, inf, big

    def before(self, position: int, node: Apply, thunk: Thunk) -> None:
        """Check the inputs that no node has computed, but for the constants."""
        for var, cell in zip(certain_inputs(node), getattr(thunk, "inputs", ())):
            if var.owner is None and not isinstance(var, Constant):
                self._check(var, cell[0], f"the input {var} of {node}", node)

    def after(self, position: int, node: Apply, thunk: Thunk) -> None:
        """Check the outputs."""
        for k, (var, cell) in enumerate(zip(node.outputs, getattr(thunk, "outputs", ()))):
            if not is_uninitialised(var):
                self._check(var, cell[0], f"output {k} of {node}", node)

    def _check(self, var: Variable, value: object, where: str, node: Apply) -> None:
        if not vars(var.tag).get("nan_guard_mode_check", True):
            return
        found: dict[str, None] = {}
        for array in numbers_in(value):
            tests = {
                "NaN": self.nan and np.isnan(array).any(),
                "Inf": self.inf and np.isinf(array).any(),
                "Big value": self.big and (abs(array[np.isfinite(array)]) > np.float64(BIG)).any(),
            }
            found.update({name: None for name, holds in tests.items() if holds})
        if not found:
            return
        message = f"NanGuardMode: {' and '.join(found)} detected in {where}"
        if config.NanGuardMode.action == "raise":
            raise AssertionError(message)
        warn_user(message + format_trace(trace_of(node.outputs[0])))
        if config.NanGuardMode.action == "pdb":
            breakpoint()


class NanGuardMode(Mode):
    """Checks the floating-point values of each node, as ``config.NanGuardMode`` says by default.

    A variable with ``tag.nan_guard_mode_check = False`` is left alone. `linker` has no effect.
    """

    def __init__(
        self,
        nan_is_error: bool | None = None,
        inf_is_error: bool | None = None,
        big_is_error: bool | None = None,
        optimizer: OptimizerLike = "default",
        linker: LinkerLike = None,
    ) -> None:
        given = {"nan": nan_is_error, "inf": inf_is_error, "big": big_is_error}
        guard = _Guard(
            *(
                getattr(config.NanGuardMode, f"{name}_is_error") if value is None else value
                for name, value in given.items()
            )
        )
        super().__init__(MonitoringLinker(guard.before, guard.after), optimizer)
