"""A state's steps as a slice of its history, which begins with the initial values.

Libraries undo that slice to get the history. Where they do not, these ops reach neither a gradient
nor an optimized graph.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.gradient.markers import disconnected
from theano.tensor.axes import shape_padleft
from theano.tensor.creation import zeros
from theano.tensor.indices import Slice
from theano.tensor.joining import concatenate
from theano.tensor.shape import patternbroadcast, shape_i
from theano.tensor.subtensor import Subtensor
from theano.tensor.var import Dims, Lengths, Tensor


class History(Op[Tensor]):
    """A row for each value before the first step, oldest first, and then the last input's rows."""

    __props__ = ()

    def make_node(self, *inputs: Tensor) -> Apply[Tensor]:
        return Apply(self, inputs, [inputs[-1].type.make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        *pasts, steps = inputs
        output_storage[0][0] = np.concatenate([np.array(pasts, steps.dtype), steps])

    def simpler(self, node: Apply[Tensor]) -> list[Tensor]:
        return [self.expand(node)]

    def expand(self, node: Apply[Tensor]) -> Tensor:
        """Return the same in ordinary ops."""
        *pasts, steps = node.inputs
        rows = [shape_padleft(past.astype(steps.dtype)) for past in pasts]
        return patternbroadcast(concatenate([*rows, steps]), steps.broadcastable)

    def steps_in(self, history: Tensor, depth: int) -> Tensor | None:
        """Return the rows after the first `depth`, if those are the initial ones."""
        return (
            history.owner.inputs[-1] if history.owner and history.owner.nin == depth + 1 else None
        )

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[-1][0] + (len(shapes) - 1), *shapes[0]]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (gz,), depth = output_grads, len(inputs) - 1
        if gz.owner is not None and gz.owner.op == AfterZeros(depth):
            return [*disconnected(depth), gz.owner.inputs[0]]
        return [*(gz[k] for k in range(depth)), gz[depth:]]


class AfterZeros(Op[Tensor]):
    """The rows of the input, after `depth` rows of zeros."""

    __props__ = ("depth",)

    def __init__(self, depth: int) -> None:
        self.depth = depth

    def make_node(self, x: Tensor) -> Apply[Tensor]:
        return Apply(self, [x], [x.type.make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        (x,) = inputs
        output_storage[0][0] = np.concatenate([np.zeros((self.depth, *x.shape[1:]), x.dtype), x])

    def simpler(self, node: Apply[Tensor]) -> list[Tensor]:
        return [self.expand(node)]

    def expand(self, node: Apply[Tensor]) -> Tensor:
        """Return the same in ordinary ops."""
        (x,) = node.inputs
        rows = zeros([self.depth, *(shape_i(x, k) for k in range(1, x.ndim))], x.dtype)
        return patternbroadcast(concatenate([rows, x]), x.broadcastable)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[0][0] + self.depth, *shapes[0][1:]]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [output_grads[0][self.depth :]]


class Steps(Subtensor):
    """A `History` without its first `depth` rows."""

    makes_holes = False  # the rows that it leaves out get no gradient at all

    def __init__(self, depth: int) -> None:
        super().__init__([Slice(depth)])

    @property
    def depth(self) -> int:
        """The number of the rows that it leaves out."""
        return cast("int", cast("Slice", self.idx_list[0]).start)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> None:
        return None

    def _stack(self, whole: Tensor) -> Tensor | None:
        """Return the rows that the loop stacked, or None if `whole` is not their history."""
        return whole.owner.op.steps_in(whole, self.depth) if whole.owner else None

    def simpler(self, node: Apply[Tensor]) -> list[Tensor]:
        return [self.expand(node)]

    def expand(self, node: Apply[Tensor]) -> Tensor:
        """Return the same in ordinary ops."""
        stack = self._stack(node.inputs[0])
        return node.inputs[0][self.depth :] if stack is None else stack

    def copied_inputs(self, node: Apply[Tensor], index: int) -> dict[int, Tensor]:
        stack = self._stack(node.inputs[0])
        return {} if stack is None else {0: stack}

    def with_copied(self, node: Apply[Tensor], index: int, inputs: Mapping[int, Tensor]) -> Tensor:
        return inputs[0]

    def R_op(
        self, inputs: list[Tensor], eval_points: list[Tensor | None]
    ) -> Sequence[Variable | None]:
        return [self.expand(self.make_node(*cast("list[Tensor]", eval_points)))]

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[0][0] - self.depth, *shapes[0][1:]]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [AfterZeros(self.depth)(output_grads[0])]
