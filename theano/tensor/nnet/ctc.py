"""Connectionist temporal classification: the cost of labels whose times are not known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.markers import disconnected, grad_not_implemented, is_disconnected
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.shape import FirstInputOnly
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


def _arriving(log_p: np.ndarray, states: np.ndarray) -> np.ndarray:
    """Return the logarithm of the weight that reaches each state, at each time and at the end."""
    weights = np.full((len(log_p) + 1, len(states) + 2), -np.inf)
    weights[0, 2:4] = 0
    may_skip = states != np.r_[0, 0, states][:-2]
    for t, row in enumerate(log_p[:, states]):
        past = weights[t] + np.r_[0, 0, row]
        ways = past[2:], past[1:-1], np.where(may_skip, past[:-2], -np.inf)
        weights[t + 1, 2:] = np.logaddexp.reduce(ways)
    return weights[:, 2:]


def _cost_and_gradient(scores: np.ndarray, labels: np.ndarray) -> tuple[float, Array]:
    log_p = scores - np.logaddexp.reduce(scores, 1, keepdims=True)
    states = np.zeros(2 * len(labels) + 1, "int64")
    states[1::2] = labels
    before, after = _arriving(log_p, states), _arriving(log_p[::-1], states[::-1])[-2::-1, ::-1]
    total = before[-1, -1]
    if total == -np.inf:
        return np.inf, np.zeros_like(scores)
    gradient = np.exp(log_p)
    np.subtract.at(gradient.T, states, np.exp(before[:-1] + log_p[:, states] + after - total).T)
    return -total, gradient


class ConnectionistTemporalClassification(FirstInputOnly, NativeOp[Tensor]):
    """The op of `ctc`. If `compute_grad`, a second output is the gradient of the costs."""

    __props__ = ("compute_grad",)
    default_output = 0

    def __init__(self, compute_grad: bool = True, openmp: bool | None = None) -> None:
        self.compute_grad, self.openmp = bool(compute_grad), openmp

    def make_node(
        self, activations: TensorLike, labels: TensorLike, input_lengths: TensorLike
    ) -> Apply[Tensor]:
        x, *targets = inputs = [as_tensor_variable(v) for v in (activations, labels, input_lengths)]
        kinds = [(v.ndim, KIND[v.dtype].replace("u", "i")) for v in inputs]
        if kinds != [(3, "f"), (2, "i"), (1, "i")]:
            raise TypeError(
                "CTC needs a real tensor with 3 axes, a matrix of integers and a vector of "
                f"integers; got {[v.type for v in inputs]}"
            )
        outputs = [TensorType(x.dtype, [False])(), TensorType(x.dtype, [False] * 3)()]
        inputs = [x, *(v.astype("int64") for v in targets)]
        return Apply(self, inputs, outputs[: 1 + self.compute_grad])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        scores, labels, lengths = inputs
        times, batch, symbols = scores.shape
        if not symbols or len(labels) != batch or len(lengths) != batch:
            raise ValueError("CTC needs a blank, and labels and a length for each sequence")
        for label in labels[(labels == 0) | (labels >= symbols)]:
            raise ValueError(
                f"the label {label} is not between 1 and {symbols - 1}; 0 is the blank"
            )
        for length in lengths[(lengths < 0) | (lengths > times)]:
            raise ValueError(f"the length {length} is not between 0 and {times}")
        costs, gradient = np.zeros(batch, scores.dtype), np.zeros(scores.shape, scores.dtype)
        for b, (row, n) in enumerate(zip(labels, lengths)):
            costs[b], gradient[:n, b] = _cost_and_gradient(
                scores[:n, b].astype(float), row[row >= 0]
            )
        for cell, value in zip(output_storage, (costs, gradient)):
            cell[0] = value

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return None if node.outputs[0].dtype == "float16" else NativeCall("ctc")

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Sequence[Tensor] | None:
        x, labels, lengths = stacks.all_stacked(inputs, stacked)
        count, _, batch, _ = stacks.lengths(x)
        costs = self(stacks.merged(x, 1), stacks.merged(labels), stacks.merged(lengths))
        results = cast("Apply[Tensor]", costs.owner).outputs
        return [stacks.parted(result, count, batch, axis) for axis, result in enumerate(results)]

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[0][1:2], shapes[0]][: len(node.outputs)]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        if not all(map(is_disconnected, output_grads[1:])):
            why = "CTC has no second derivative."
            return [grad_not_implemented(self, 0, inputs[0], why), *disconnected(2)]
        costs = ConnectionistTemporalClassification(True, self.openmp)(*inputs)
        return [
            cast("Apply[Tensor]", costs.owner).outputs[1] * output_grads[0].dimshuffle("x", 0, "x"),
            *disconnected(2),
        ]


def ctc(activations: TensorLike, labels: TensorLike, input_lengths: TensorLike) -> Tensor:
    """Return minus the log-probability of the labels of each sequence, over all alignments.

    `activations` are the scores before the softmax, by ``(time, sequence, symbol)``; symbol 0 is
    the blank. `labels` has a row for each sequence, padded with negative numbers. Labels that do
    not fit into `input_lengths` steps have an infinite cost, and a gradient of zero.
    """
    return ConnectionistTemporalClassification()(activations, labels, input_lengths)


def ctc_available() -> bool:
    """Return True: no other library is needed."""
    return True


ctc_present = ctc_available
