"""A check that raises an exception of any class."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from theano.codegen.routine import Routine, View
from theano.compile.copies import view_op
from theano.compile.inner import described
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, Thunk
from theano.gof.op import CellMap, Op
from theano.gof.opt import Replacements, local_optimizer
from theano.gof.vm import either
from theano.tensor.rewrites.stages import register_everywhere
from theano.tensor.static import uniform_value
from theano.tensor.var import Dims, Lengths, Tensor


class Raises(Op[Tensor]):
    """Returns its first input if the second is true, and else raises `error` with `message`."""

    __props__ = ("error", "message")
    view_map = {0: [0]}

    def __init__(self, error: type[Exception], message: str) -> None:
        self.error, self.message = error, message

    def make_node(self, x: Variable, holds: Tensor) -> Apply[Tensor]:
        return Apply(self, [x, holds], [x.type.make_variable()])

    def _raise(self) -> None:
        raise self.error(self.message)

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        if not inputs[1]:
            self._raise()
        output_storage[0][0] = inputs[0]

    def make_thunk(
        self,
        node: Apply[Tensor],
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        """Python runs only if the check fails."""
        view = view_op.make_node(node.inputs[0])
        cells = {node.inputs[0]: storage_map[node.inputs[0]], view.out: storage_map[node.out]}
        passing = view_op.native_thunk(view, cells)
        if passing is None:
            return super().make_thunk(node, storage_map, compute_map, no_recycling, impl)
        thunk = either(storage_map[node.inputs[1]], [self._raise], [passing])
        return described(thunk, node, storage_map, [passing])

    def inline(self, node: Apply[Tensor], code: Routine, x: View, holds: View) -> View:
        code.require(code.load(holds))
        return x

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[:1]

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return self(inputs[0], inputs[1].all()) if stacked[0] else None


@local_optimizer([Raises])
def local_check_that_holds(node: Apply[Tensor]) -> Replacements:
    """Raises(x, true) -> x."""
    return node.inputs[:1] if uniform_value(node.inputs[1]) else None


register_everywhere(local_check_that_holds)
