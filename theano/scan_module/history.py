"""A state's steps as a slice of its history, which begins with the initial values.

Libraries undo that slice to get the history. Where they do not, these ops reach neither a gradient
nor an optimized graph.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Symbolic
from theano.gof.op import Cell, Op
from theano.gof.trace import not_recording, trace_of
from theano.gradient.markers import disconnected
from theano.scalar.weak import marked, weak_of
from theano.tensor.axes import shape_padleft
from theano.tensor.creation import zeros
from theano.tensor.indices import Slice
from theano.tensor.joining import concatenate
from theano.tensor.shape import patternbroadcast, shape_i
from theano.tensor.subtensor import Subtensor


class History(Op):
    """A row for each value before the first step, oldest first, and then the last input's rows."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, inputs, [inputs[-1].type.make_variable()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        *pasts, steps = inputs
        output_storage[0][0] = np.concatenate([np.array(pasts, steps.dtype), steps])

    def expand(self, node: Apply) -> Symbolic:
        """Return the same in ordinary ops."""
        *pasts, steps = node.inputs
        rows = [shape_padleft(past.astype(steps.dtype)) for past in pasts]
        return patternbroadcast(concatenate([*rows, steps]), steps.broadcastable)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[shapes[-1][0] + (len(shapes) - 1), *shapes[0]]]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        (gz,), depth = output_grads, len(inputs) - 1
        if gz.owner is not None and gz.owner.op == AfterZeros(depth):
            return [*disconnected(depth), gz.owner.inputs[0]]
        return [*(gz[k] for k in range(depth)), gz[depth:]]


class AfterZeros(Op):
    """The rows of the input, after `depth` rows of zeros."""

    __props__ = ("depth",)

    def __init__(self, depth: int) -> None:
        self.depth = depth

    def make_node(self, x: Any) -> Apply:  # type: ignore[override]
        return Apply(self, [x], [x.type.make_variable()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        (x,) = inputs
        output_storage[0][0] = np.concatenate([np.zeros((self.depth, *x.shape[1:]), x.dtype), x])

    def expand(self, node: Apply) -> Symbolic:
        """Return the same in ordinary ops."""
        (x,) = node.inputs
        rows = zeros([self.depth, *(shape_i(x, k) for k in range(1, x.ndim))], x.dtype)
        return patternbroadcast(concatenate([rows, x]), x.broadcastable)

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[shapes[0][0] + self.depth, *shapes[0][1:]]]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        return [output_grads[0][self.depth :]]


class Steps(Subtensor):
    """A `History` without its first `depth` rows."""

    makes_holes = False  # the rows that it leaves out get no gradient at all

    def __init__(self, depth: int) -> None:
        super().__init__([Slice(depth)])

    def expand(self, node: Apply) -> Symbolic:
        """Return the rows that the loop stacked, or the plain slice if the history was replaced."""
        (whole,), depth = node.inputs, self.idx_list[0].start
        is_intact = whole.owner and whole.owner.op == History() and whole.owner.nin == depth + 1
        return whole.owner.inputs[-1] if is_intact else whole[depth:]

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[shapes[0][0] - self.idx_list[0].start, *shapes[0][1:]]]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        return [AfterZeros(self.idx_list[0].start)(output_grads[0])]


def after_history(pasts: list[Symbolic], steps: Symbolic) -> Symbolic:
    """Return `steps` as a slice of the history that begins with `pasts`."""
    with not_recording():
        result = Steps(len(pasts))(History()(*pasts, steps))
    for var in (result, *result.owner.inputs):
        var.tag.trace = trace_of(steps)
        marked(var, weak_of(steps))
    return result
