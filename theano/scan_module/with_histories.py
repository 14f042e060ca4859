"""The loop that `scan` builds: beside its stacks, it gives the history of each state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from theano.compile.io import In, Out
from theano.compile.mode import Mode
from theano.configparser import change_flags
from theano.gof.graph import Apply, Variable
from theano.gof.op import CellMap
from theano.gof.vm import Action
from theano.gradient.backward import added
from theano.gradient.markers import is_disconnected, is_null
from theano.scalar.operators import TensorLike
from theano.scalar.weak import dtype_of
from theano.scan_module.body import Body
from theano.scan_module.history import History
from theano.scan_module.op import NoSteps, Scan
from theano.tensor.var import Dims, Lengths, Tensor


class ScanWithHistories(Scan):
    """A `Scan` with a further output, a `History`, for each emit that has a nonzero depth.

    The carries of such an emit are as many as its entry in `depths`, the latest first. Each method
    defers to the plain loop, by which the optimizer replaces this one at once.
    """

    __props__ = (*Scan.__props__, "depths")  # type: ignore[assignment]

    def __init__(self, body: Body, depths: Sequence[int], **options: Any) -> None:
        super().__init__(body, **options)
        self.depths = tuple(depths)

    @property
    def plain(self) -> Scan:
        """The loop without the histories."""
        return self.with_body(self.body)

    @property
    def _count(self) -> int:
        return 1 + len(self.body.carries) + len(self.body.emits)

    def parts(self) -> list[tuple[list[int], int]]:
        """Return, for each history, the positions of its initial values and that of its stack."""
        found, start = [], 1 + len(self.body.rows)
        for stack, depth in enumerate(self.depths, 1 + len(self.body.carries)):
            found += [([*range(start, start + depth)][::-1], stack)] * (depth > 0)
            start += depth
        return found

    def steps_in(self, history: Variable, depth: int) -> Variable | None:
        """Return the stack that follows `depth` initial rows in this output, or None."""
        pasts, stack = dict(enumerate(self.parts(), self._count)).get(history.index or 0, ([], 0))
        return history.owner.outputs[stack] if history.owner and len(pasts) == depth else None

    def histories(self, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[Variable]:
        """Return the histories, given the inputs and the outputs of the plain loop."""
        return [History()(*(inputs[k] for k in pasts), outputs[s]) for pasts, s in self.parts()]

    def make_node(self, n_steps: TensorLike, *values: TensorLike) -> Apply:
        node = super().make_node(n_steps, *values)
        models = [*node.outputs, *(node.outputs[stack] for _, stack in self.parts())]
        return Apply(self, node.inputs, [var.type() for var in models])

    def infer_shape(self, node: Apply, shapes: Sequence[Dims | None]) -> list[Lengths | None]:
        found = super().infer_shape(node, shapes)
        for pasts, stack in self.parts():
            shape = found[stack]
            found.append(shape and [shape[0] + len(pasts), *shape[1:]])
        return found

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        rows = super().connection_pattern(node)
        return [
            [*row[: self._count], *(k in pasts or row[stack] for pasts, stack in self.parts())]
            for k, row in enumerate(rows)
        ]

    def copied_inputs(self, node: Apply, index: int) -> dict[int, Variable]:
        return super().copied_inputs(node, index) if index < self._count else {}

    def batching_rule(
        self, node: Apply, inputs: Sequence[Variable], stacked: Sequence[bool]
    ) -> None:
        return None

    def simpler(self, node: Apply) -> list[Variable]:
        plain = self.plain.run(self.body.arguments(node.inputs)).flat()
        return [*plain, *self.histories(node.inputs, plain)]

    def inner_graph(self, node: Apply, mode: Mode) -> tuple[Sequence[In], Sequence[Out]]:
        inputs, outputs = super().inner_graph(node, mode)
        sides = ([spec.variable for spec in side] for side in (inputs, outputs))
        with change_flags(compute_test_value="off"):
            return inputs, [*outputs, *map(Out, self.histories(*sides))]

    def without_steps(self, node: Apply, storage_map: CellMap) -> Action:
        plain = NoSteps(self, node, storage_map)

        def thunk() -> None:
            plain()
            for out, (pasts, _) in zip(node.outputs[self._count :], self.parts()):
                storage_map[out][0] = np.array([plain.inputs[k][0] for k in pasts], dtype_of(out))

        return thunk

    def L_op_for(
        self,
        wanted: list[int],
        inputs: list[Variable],
        outputs: list[Variable],
        output_grads: list[Variable],
    ) -> list[Variable]:
        grads = output_grads[: self._count]
        direct: dict[int, Variable] = {}
        for (pasts, stack), gz in zip(self.parts(), output_grads[self._count :]):
            if not is_disconnected(gz):
                *parts, seed = cast(
                    "list[Tensor]", [*(inputs[k] for k in pasts), outputs[stack], gz]
                )
                *first, rest = History().grad(parts, [seed])
                grads[stack] = _sum(grads[stack], rest)
                direct.update(zip(pasts, first))
        found = self.plain.L_op_for(wanted, inputs, outputs[: self._count], grads)
        return [_sum(term, direct[k]) if k in direct else term for k, term in enumerate(found)]

    def R_op(
        self, inputs: list[Variable], eval_points: list[Variable | None]
    ) -> list[Variable | None]:
        found = self.plain.R_op(inputs, eval_points)
        for pasts, stack in self.parts():
            rows = [
                cast("Tensor", inputs[k]).zeros_like() if eval_points[k] is None else eval_points[k]
                for k in pasts
            ]
            found.append(None if found[stack] is None else History()(*rows, found[stack]))
        return found


def _sum(a: Variable, b: Variable) -> Variable:
    return a if is_disconnected(b) or is_null(a) else b if is_disconnected(a) else added([a, b])
