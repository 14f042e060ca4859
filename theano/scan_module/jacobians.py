"""The loop over the rows of a Jacobian. It takes many rows a step where that saves time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import cast

from theano.configparser import change_flags
from theano.gof.graph import Apply, Variable, nodes_in_order
from theano.gof.laziness import is_conditional
from theano.gof.op import with_test_values
from theano.gradient.matrices import for_each_index, for_each_row
from theano.scalar import arithmetic, logic
from theano.scan_module.op import Scan
from theano.scan_module.stacking import Batch
from theano.tensor.blas import BatchedDot, Dot
from theano.tensor.creation import arange
from theano.tensor.linalg.base import LapackOp
from theano.tensor.nnet.conv_ops import BaseAbstractConv
from theano.tensor.shape import make_vector, patternbroadcast, shape_i
from theano.tensor.stacks import lengths
from theano.tensor.type import is_tensor
from theano.tensor.var import Tensor, constant

# The largest array of a step may have so many items, a share of the Jacobian's, or those of a
# matrix that the step reads anyway. Beyond so many rows, products get no faster.
_ITEMS, _SHARE, _MOST_ROWS = 1 << 18, 16, 128


def _dependent_nodes(result: Tensor, depends: set[Variable]) -> list[Apply]:
    """Return the nodes between `depends` and `result`, and add their outputs to `depends`."""
    nodes = []
    for node in nodes_in_order((), [result]):
        if not (depends.isdisjoint(node.inputs) or node.op.reads_only_shape):
            depends.update(node.outputs)
            nodes.append(node)
    return nodes


def _gains(node: Apply, depends: set[Variable]) -> bool:
    """Tell whether the gradient of `node` has work that rows can share."""
    if isinstance(node.op, Dot):  # outer products have none
        x, y = cast("list[Tensor]", node.inputs)
        return (x in depends and y.ndim == 2) or (y in depends and x.ndim == 2)
    return isinstance(node.op, (BatchedDot, BaseAbstractConv, LapackOp, Scan))


def _largest(variables: Iterable[Variable]) -> Tensor:
    one = constant(1, dtype="int64")
    sizes = [arithmetic.mul(one, *lengths(x)) for x in dict.fromkeys(variables) if is_tensor(x)]
    return make_vector(one, *sizes).max()


def _most_rows(result: Tensor, wrt: Sequence[Tensor]) -> Tensor | None:
    """Return how many rows a step has room for, or None if they had better go one by one."""
    depends: set[Variable] = set(wrt)
    nodes = _dependent_nodes(result, depends)
    shared = [x for node in nodes if _gains(node, depends) for x in node.inputs]
    # To ask for the size of a branch would compute it.
    if not shared or any(map(is_conditional, nodes)) or not all(map(is_tensor, depends)):
        return None
    # Each row has a gradient for each of these. Those of the other nodes are of the same sizes.
    bulky = [node for node in nodes if not (node.op.is_elementwise or node.op.only_moves_axes)]
    arrays = [x for node in bulky for x in (*node.inputs, *node.outputs) if x in depends]
    room = logic.maximum(shape_i(result, 0) * _largest(wrt) // _SHARE, _largest(shared))
    rows = logic.maximum(room, _ITEMS) // _largest([result, *wrt, *arrays])
    return logic.clip(rows, 1, _MOST_ROWS)


@for_each_row.fill
def _for_each_row(
    fn: Callable[[Variable], Sequence[Variable]], result: Tensor, wrt: Sequence[Tensor]
) -> list[Tensor]:
    with change_flags(compute_test_value="off"):  # copied nodes have none yet
        most = _most_rows(result, wrt)
    count, (most,) = shape_i(result, 0), with_test_values([most])
    if most is None:
        return for_each_index(fn, count)
    steps = -(-count // most)
    width = -(-count // logic.maximum(steps, 1))

    def step(k: Variable) -> list[Tensor]:
        first = cast("Tensor", k) * width
        # The last step repeats the last row, so that all are of one shape.
        rows = logic.minimum(first + arange(width, dtype="int64"), count - 1)
        # Behind a reshape, the loop does not save up the operands of products for all steps.
        return [part.flatten() for part in Batch(width, [(first, rows)]).stacks(fn(first))]

    parts = zip(for_each_index(step, steps), wrt)
    shaped = [(part.reshape([steps * width, *lengths(x)])[:count], x) for part, x in parts]
    return [patternbroadcast(part, (False, *x.broadcastable)) for part, x in shaped]
