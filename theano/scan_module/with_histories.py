"""The loop that `scan` builds: beside its stacks, it gives the history of each state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.compile.io import In, Out
from theano.compile.mode import Mode
from theano.configparser import change_flags
from theano.gof.graph import Apply, Symbolic
from theano.gradient.markers import is_disconnected, is_null
from theano.scan_module.body import Body
from theano.scan_module.history import History
from theano.scan_module.op import NoSteps, Scan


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

    def steps_in(self, history: Symbolic, depth: int) -> Symbolic:
        """Return the stack that follows `depth` initial rows in this output, or None."""
        pasts, stack = dict(enumerate(self.parts(), self._count)).get(history.index, ([], 0))
        return history.owner.outputs[stack] if len(pasts) == depth else None

    def histories(self, inputs: Sequence[Symbolic], outputs: Sequence[Symbolic]) -> list[Symbolic]:
        """Return the histories, given the inputs and the outputs of the plain loop."""
        return [History()(*(inputs[k] for k in pasts), outputs[s]) for pasts, s in self.parts()]

    def make_node(self, n_steps: Any, *values: Any) -> Apply:  # type: ignore[override]
        node = super().make_node(n_steps, *values)
        models = [*node.outputs, *(node.outputs[stack] for _, stack in self.parts())]
        return Apply(self, node.inputs, [var.type() for var in models])

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        found = super().infer_shape(node, shapes)
        for pasts, stack in self.parts():
            found.append(found[stack] and [found[stack][0] + len(pasts), *found[stack][1:]])
        return found

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        rows = super().connection_pattern(node)
        return [
            [*row[: self._count], *(k in pasts or row[stack] for pasts, stack in self.parts())]
            for k, row in enumerate(rows)
        ]

    def copied_inputs(self, node: Apply, index: int) -> dict[int, Symbolic]:
        return super().copied_inputs(node, index) if index < self._count else {}

    def inner_graph(self, node: Apply, mode: Mode) -> tuple[Sequence[In], Sequence[Out]]:
        inputs, outputs = super().inner_graph(node, mode)
        sides = ([spec.variable for spec in side] for side in (inputs, outputs))  # type: ignore[attr-defined]
        with change_flags(compute_test_value="off"):
            return inputs, [*outputs, *map(Out, self.histories(*sides))]

    def without_steps(self, node: Apply, storage_map: Any) -> Any:
        plain = NoSteps(node, storage_map)

        def thunk() -> None:
            plain()
            for out, (pasts, _) in zip(node.outputs[self._count :], self.parts()):
                storage_map[out][0] = np.array([plain.inputs[k][0] for k in pasts], out.dtype)

        return thunk

    def L_op_for(
        self,
        wanted: list[int],
        inputs: list[Symbolic],
        outputs: list[Symbolic],
        output_grads: list[Symbolic],
    ) -> list[Symbolic]:
        grads = output_grads[: self._count]
        direct: dict[int, Symbolic] = {}
        for (pasts, stack), gz in zip(self.parts(), output_grads[self._count :]):
            if not is_disconnected(gz):
                *first, rest = History().grad([*(inputs[k] for k in pasts), outputs[stack]], [gz])
                grads[stack] = _sum(grads[stack], rest)
                direct.update(zip(pasts, first))
        found = self.plain.L_op_for(wanted, inputs, outputs[: self._count], grads)
        return [_sum(term, direct[k]) if k in direct else term for k, term in enumerate(found)]

    def R_op(self, inputs: list[Symbolic], eval_points: list[Symbolic]) -> list[Symbolic]:
        found = self.plain.R_op(inputs, eval_points)
        for pasts, stack in self.parts():
            rows = [
                inputs[k].zeros_like() if eval_points[k] is None else eval_points[k] for k in pasts
            ]
            found.append(None if found[stack] is None else History()(*rows, found[stack]))
        return found


def _sum(a: Symbolic, b: Symbolic) -> Symbolic:
    return a if is_disconnected(b) or is_null(a) else b if is_disconnected(a) else a + b
