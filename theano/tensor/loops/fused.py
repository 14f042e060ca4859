"""Fused: several elementwise steps and reductions as one node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from theano.codegen.program import Fold, Load, Map, Number, Program, fold_array, loop_lengths
from theano.gof.graph import Apply
from theano.gof.hints import Array, Cell
from theano.gof.trace import Stack
from theano.tensor.loops.op import LoopOp
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor

_NAMED_STEPS = 12


class Fused(LoopOp):
    """Runs `loop`, whose outputs have `types`, writing some over inputs as `inplace_pattern` says.

    The node's ``tag.step_traces`` maps a step to the user's line that it came from.
    """

    __props__ = ("loop", "types", "inplace_pattern")

    def __init__(
        self,
        loop: Program,
        types: Sequence[TensorType],
        inplace_pattern: Mapping[int, int] | Iterable[tuple[int, int]] = (),
    ) -> None:
        self.loop, self.types = loop, tuple(types)
        self.inplace_pattern = tuple(sorted(dict(inplace_pattern).items()))
        self.destroy_map = {out: [position] for out, position in self.inplace_pattern}

    def make_node(self, *inputs: Tensor) -> Apply[Tensor]:
        return Apply(self, inputs, [each.make_variable() for each in self.types])

    def program(self, node: Apply[Tensor]) -> Program | None:
        return self.loop

    def _evaluate(self, inputs: Sequence[object], values: list[np.ndarray]) -> None:
        """Append the value of each step to `values`, with an axis for each axis of the loop."""
        for step in self.loop.steps:
            if isinstance(step, Load):
                x = np.asarray(inputs[step.position])
                values.append(x.reshape([1 if axis < 0 else x.shape[axis] for axis in step.axes]))
            elif isinstance(step, Number):
                values.append(np.full((1,) * self.loop.depth, step.value()))
            elif isinstance(step, Map):
                values += step.op.compute([values[arg] for arg in step.args], [step.dtype])
            else:
                total = fold_array(
                    step.op, values[step.args[0]], step.over, step.acc_dtype, step.needs_items
                )
                values.append(total.astype(step.dtype))

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        lengths = loop_lengths([load.axes for load in self.loop.loads()], inputs)
        values: list[np.ndarray] = []
        self._evaluate(inputs, values)
        for cell, store, kind in zip(output_storage, self.loop.stores, self.types):
            shape = dict(zip(store.axes, lengths))
            cell[0] = np.array(values[store.step]).reshape(
                [shape.get(axis, 1) for axis in range(kind.ndim)]
            )

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        loads = self.loop.loads()
        lengths = [
            next(shapes[x.position][x.axes[d]] for x in loads if x.axes[d] >= 0)
            for d in range(self.loop.depth)
        ]
        by_axis = [dict(zip(store.axes, lengths)) for store in self.loop.stores]
        return [
            [known.get(axis, 1) for axis in range(kind.ndim)]
            for known, kind in zip(by_axis, self.types)
        ]

    def locate_failure(self, node: Apply[Tensor], inputs: Sequence[Any]) -> list[Stack] | None:
        """Return the trace of the first step that cannot take `inputs`, if one is found."""
        traces: dict[int, list[Stack]] = getattr(node.tag, "step_traces", {})
        lengths: list[set[tuple[int, int]]] = []
        if not all(
            isinstance(x, np.ndarray) and x.ndim == var.ndim for x, var in zip(inputs, node.inputs)
        ):
            return None
        for k, step in enumerate(self.loop.steps):
            known = {pair for arg in getattr(step, "args", ()) for pair in lengths[arg]}
            if isinstance(step, Load):
                known = {
                    (d, inputs[step.position].shape[a]) for d, a in enumerate(step.axes) if a >= 0
                }
            over = getattr(step, "over", ())
            if len(dict(known)) < len(known) or (
                isinstance(step, Fold) and step.needs_items and any((d, 0) in known for d in over)
            ):
                return traces.get(k)
            lengths.append({pair for pair in known if pair[0] not in over})
        values: list[np.ndarray] = []
        try:
            if self.may_fail_midway(node):
                self._evaluate(inputs, values)
        except (ZeroDivisionError, ValueError):
            return traces.get(len(values))
        return None

    def inplace_pairs(self, node: Apply[Tensor]) -> Sequence[tuple[int, int]]:
        # An output that is written in the last pass cannot spoil what a later one reads.
        steps, stages = self.loop.steps, self.loop.stages()
        last = max(stage - isinstance(step, Fold) for step, stage in zip(steps, stages))
        return [
            (out, load.position)
            for out, store in enumerate(self.loop.stores)
            for load in self.loop.loads()
            if isinstance(steps[store.step], Map)
            and stages[store.step] == last
            and -1 not in store.axes
            and load.axes == store.axes
            and node.inputs[load.position].type == self.types[out]
        ]

    def with_inplace(self, pairs: dict[int, int]) -> Fused:
        return Fused(self.loop, self.types, pairs)

    def __str__(self) -> str:
        names = [
            f"reduce {s.op}" if isinstance(s, Fold) else str(s.op)
            for s in self.loop.steps
            if isinstance(s, (Map, Fold))
        ]
        shown = (
            names
            if len(names) <= _NAMED_STEPS
            else [*names[:_NAMED_STEPS], f"and {len(names) - _NAMED_STEPS} more"]
        )
        return f"Fused{{{', '.join(shown)}}}{list(self.inplace_pattern) or ''}"
