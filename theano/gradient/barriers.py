"""Identities that change the gradient which flows back through them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.compile.copies import ViewOp
from theano.gof.graph import Apply, V, Variable
from theano.gof.op import KeepsType
from theano.gof.type import Typed
from theano.gradient.backward import zero_gradient
from theano.gradient.markers import disconnected, grad_undefined


class ZeroGrad(KeepsType, ViewOp):
    """The identity, with a gradient of zero."""

    def grad(self, inputs: list[Variable], output_grads: list[Variable]) -> list[Variable]:
        return [zero_gradient(inputs[0])]


class DisconnectedGrad(KeepsType, ViewOp):
    """The identity, through which no gradient flows."""

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """The input counts as having no effect."""
        return [[False]]

    def grad(self, inputs: list[Variable], output_grads: list[Variable]) -> list[Variable]:
        return disconnected(1)


class UndefinedGrad(KeepsType, ViewOp):
    """The identity, through which it is an error to differentiate."""

    def grad(self, inputs: list[Variable], output_grads: list[Variable]) -> list[Variable]:
        return [grad_undefined(self, 0, inputs[0])]


class Steering(KeepsType, ViewOp):
    """The identity, with numbers, arrays or variables in its ``__props__``."""

    def _props(self) -> tuple[object, ...]:
        def key(x: object) -> object:
            return x if np.isscalar(x) else id(x)

        return tuple(map(key, super()._props()))


class GradClip(Steering):
    """The identity, whose gradient is limited to a range."""

    __props__ = ("clip_lower_bound", "clip_upper_bound")

    def __init__(self, clip_lower_bound: Any, clip_upper_bound: Any) -> None:
        bounds = clip_lower_bound, clip_upper_bound
        if not any(isinstance(x, Variable) for x in bounds) and np.greater(*bounds).any():
            raise ValueError(
                f"the lower bound {clip_lower_bound} is above the upper, {clip_upper_bound}"
            )
        self.clip_lower_bound, self.clip_upper_bound = bounds

    def grad(self, inputs: list[Variable], output_grads: list[Any]) -> list[Variable]:
        return [output_grads[0].clip(self.clip_lower_bound, self.clip_upper_bound)]

    def R_op(
        self, inputs: list[Variable], eval_points: list[Variable | None]
    ) -> Sequence[Variable | None]:
        return list(eval_points)


class GradScale(Steering):
    """The identity, whose gradient is multiplied."""

    __props__ = ("multiplier",)

    def __init__(self, multiplier: object) -> None:
        self.multiplier = multiplier

    def grad(self, inputs: list[Variable], output_grads: list[Any]) -> list[Variable]:
        return [output_grads[0] * self.multiplier]


ConsiderConstant = ZeroGrad
zero_grad = consider_constant = ZeroGrad()
disconnected_grad, undefined_grad = DisconnectedGrad(), UndefinedGrad()


def grad_clip(x: Typed[V], lower_bound: float, upper_bound: float) -> V:
    """Return `x`; the gradient that flows back through it is limited to this range."""
    return GradClip(lower_bound, upper_bound)(x)


def grad_scale(x: Typed[V], multiplier: float) -> V:
    """Return `x`; the gradient that flows back through it is multiplied."""
    return GradScale(multiplier)(x)
