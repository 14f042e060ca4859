"""A state's steps as a slice of its history, which begins with the initial values.

Libraries undo that slice to get the history. Where they do not, these ops reach neither a gradient
nor an optimized graph.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Symbolic
from theano.gof.hints import Cell
from theano.gof.op import Op
from theano.gradient.markers import disconnected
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

    def steps_in(self, history: Symbolic, depth: int) -> Symbolic:
        """Return the rows after the first `depth`, if those are the initial ones."""
        return history.owner.inputs[-1] if history.owner.nin == depth + 1 else None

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

    def _stack(self, whole: Symbolic) -> Symbolic:
        """Return the rows that the loop stacked, or None if `whole` is not their history."""
        op = whole.owner and whole.owner.op
        return op and op.steps_in(whole, self.idx_list[0].start)

    def expand(self, node: Apply) -> Symbolic:
        """Return the same in ordinary ops."""
        stack = self._stack(node.inputs[0])
        return node.inputs[0][self.idx_list[0].start :] if stack is None else stack

    def copied_inputs(self, node: Apply, index: int) -> dict[int, Symbolic]:
        stack = self._stack(node.inputs[0])
        return {} if stack is None else {0: stack}

    def with_copied(self, node: Apply, index: int, inputs: dict[int, Symbolic]) -> Symbolic:
        return inputs[0]

    def R_op(self, inputs: list[Symbolic], eval_points: list[Symbolic]) -> list[Symbolic]:
        return [self.expand(self.make_node(*eval_points))]

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [[shapes[0][0] - self.idx_list[0].start, *shapes[0][1:]]]

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        return [AfterZeros(self.idx_list[0].start)(output_grads[0])]
