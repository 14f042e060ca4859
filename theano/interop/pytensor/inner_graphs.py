"""The rows of OpFromGraph, Blockwise and IfElse."""

from __future__ import annotations

from collections.abc import Sequence

from pytensor.graph import basic as theirs

from theano.gof.graph import Variable
from theano.ifelse import ifelse
from theano.interop.pytensor.table import by_row, row, row_of, translated
from theano.interop.pytensor.types import conformed
from theano.scan_module.mapped import vmap
from theano.tensor.axes import shape_padleft
from theano.tensor.var import Tensor


class _NoRow(Exception):
    """The row of a core op has declined."""


@row("OpFromGraph")
def _inlined(node: theirs.Apply, *inputs: Variable) -> list[Variable]:
    return translated(node.op.inner_inputs, node.op.inner_outputs, inputs)


@row("IfElse")
def _choice(node: theirs.Apply, condition: Tensor, *values: Variable) -> list[Variable]:
    count = len(node.outputs)
    sides = [conformed(x, out.type) for x, out in zip(values, node.outputs * 2)]
    return ifelse(condition, sides[:count], sides[count:])


def _over_axes(core: theirs.Apply, inputs: Sequence[Tensor], depth: int) -> list[Tensor]:
    """Map `core` over the first `depth` axes, along which the inputs are broadcast together."""
    if not depth:
        results = by_row(core, [conformed(x, var.type) for x, var in zip(inputs, core.inputs)])
        if results is None:
            raise _NoRow
        return results  # type: ignore[return-value]
    axes = [None if x.broadcastable[0] else 0 for x in inputs]
    given = [x if axis == 0 else x.dimshuffle(range(1, x.ndim)) for x, axis in zip(inputs, axes)]
    if 0 not in axes:
        return [shape_padleft(x) for x in _over_axes(core, given, depth - 1)]
    return list(vmap(lambda *rows: _over_axes(core, rows, depth - 1), tuple(axes))(*given))


@row("Blockwise")
def _blockwise(node: theirs.Apply, *inputs: Tensor) -> list[Tensor] | None:
    if row_of(node.op.core_op) is None:
        return None
    depth = node.op.batch_ndim(node)
    given, made = (
        [x.type.clone(shape=x.type.shape[depth:])() for x in side]
        for side in (node.inputs, node.outputs)
    )
    try:
        return _over_axes(theirs.Apply(node.op.core_op, given, made), inputs, depth)
    except _NoRow:
        return None
