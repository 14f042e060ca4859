"""The shapes that the values of a profiled graph had, noted in runs 1, 2, 4, 8 and so on."""

from __future__ import annotations

from collections.abc import Iterable

from theano.gof.graph import Apply, Constant, Variable
from theano.gof.vm import Action, Binding
from theano.native import runtime


class SeenShapes:
    """The `shapes` of the variables of `bound`, where they were largest.

    The C VM reports to it as to the second tier, which a profiled graph does not have, so its
    thunks stay as they are. For a VM in Python, they are wrapped.
    """

    def __init__(self, bound: Binding) -> None:
        self.bound, self._runs = bound, 0
        self.shapes: dict[Variable, tuple[int, ...]] = {}
        self._sizes: dict[Variable, int] = {}
        #: A loop asks its tier for routines.
        self.loops: list[object] = []
        linker = getattr(bound.plan.fgraph.mode, "linker", None)
        is_watched = getattr(linker, "callback", None) or getattr(linker, "callback_input", None)
        if runtime and getattr(linker, "use_cloop", False) and not is_watched:
            bound.tier = self
        elif None not in bound.nodes:
            bound.thunks[:] = [self._noting(*step) for step in enumerate(bound.thunks)]

    def _noting(self, position: int, thunk: Action) -> Action:
        runs = 0

        def run() -> None:
            nonlocal runs
            thunk()
            runs += 1
            if runs & (runs - 1) == 0:
                self.observe(position)

        run.__dict__.update(getattr(thunk, "__dict__", {}), __wrapped__=thunk, parts=[thunk])
        return run

    def _note(self, variables: Iterable[Variable]) -> None:
        for var in variables:
            value = self.bound.storage_map[var][0]
            shape, size = getattr(value, "shape", None), getattr(value, "size", 0)
            if isinstance(shape, tuple) and isinstance(size, int):
                if size >= self._sizes.get(var, 0):
                    self.shapes[var], self._sizes[var] = shape, size

    def look(self) -> int:
        """Return after how many runs to be asked again; or 0, to `observe` this one."""
        self._runs += 1
        if self._runs & (self._runs - 1):
            skipped = (1 << self._runs.bit_length()) - self._runs
            self._runs += skipped - 1
            return skipped
        self._note(self.bound.plan.fgraph.inputs)
        return 0

    def observe(self, position: int) -> None:
        """Note the operands and the results of the step at `position`."""
        if node := self.bound.nodes[position]:
            self._note([*node.inputs, *node.outputs])

    def shape_of(self, var: Variable) -> tuple[int, ...] | None:
        """Return the shape, if it was seen. A commit is not, but has that of what it overwrites."""
        while var not in self.shapes and var.owner:
            overwritten = getattr(var.owner.op, "destroy_map", {}).get(var.index)
            if not overwritten:
                return None
            var = var.owner.inputs[overwritten[0]]
        return self.shapes.get(
            var, getattr(var.data, "shape", None) if isinstance(var, Constant) else None
        )

    def text(self, node: Apply) -> str:
        """Return the shapes of the operands that are not single numbers, and of the results."""

        def written(var: Variable) -> str:
            shape = self.shape_of(var)
            return "?" if shape is None else "x".join(map(str, shape)) or "()"

        operands = [
            written(x) for x in node.inputs if not all(getattr(x.type, "broadcastable", [0]))
        ]
        sides = operands, [written(out) for out in node.outputs]
        return " -> ".join(" ".join(side[:4] + ["..."] * (len(side) > 4)) for side in sides).strip()
