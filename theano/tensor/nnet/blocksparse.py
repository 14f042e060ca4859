"""Products with a matrix of blocks, of which each example uses only some."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.markers import disconnected
from theano.scalar import logic
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.axes import shape_padleft, shape_padright
from theano.tensor.picking import coordinates
from theano.tensor.shape import require, shape_i
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant


def _pairs(
    w: Array, x: Array, y: Array, x_blocks: Array, y_blocks: Array
) -> list[tuple[int, int, tuple[Array, Array]]]:
    """Check the shapes. Return, for each pair of chosen blocks, their places and w's index."""
    found = len(x), w.shape[2:], x_blocks.shape, y_blocks.shape
    if found != (len(y), (x.shape[2], y.shape[2]), x.shape[:2], y.shape[:2]):
        raise ValueError("the shapes of a block-sparse product do not fit each other")
    for blocks, count in zip((x_blocks, y_blocks), w.shape):
        for block in blocks[(blocks < -count) | (blocks >= count)]:
            raise IndexError(f"there is no block {block} among {count}")
    places = np.ndindex(x.shape[1], y.shape[1])
    return [(i, j, (x_blocks[:, i], y_blocks[:, j])) for i, j in places]


def _own_blocks(rows: Tensor, w: Tensor) -> Tensor:
    """Return where the `rows` of blocks of each item of the stack `w` are, once that is merged."""
    n = shape_i(w, 1)
    is_valid = (logic.ge(rows, -n) & logic.lt(rows, n)).all()
    rows = require(rows, IndexError, "there is no such block", is_valid)
    return logic.switch(logic.lt(rows, 0), rows + n, rows) + n * coordinates(rows, 0)


class SparseBlockOp(NativeOp[Tensor]):
    """The base of ops that add to their first input. Inputs 3 and 4 hold the chosen blocks."""

    __props__ = ("inplace",)
    is_outer: ClassVar[bool]

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = bool(inplace)
        self.destroy_map = {0: [0]} if inplace else {}

    def _node(self, given: list[TensorLike], ranks: list[int]) -> Apply[Tensor]:
        inputs = [as_tensor_variable(x) for x in given]
        if [x.ndim for x in inputs] != ranks or any(KIND[x.dtype] not in "iu" for x in inputs[3:5]):
            raise TypeError(
                f"{self} needs inputs of the ranks {ranks}, and integers for the blocks; got "
                f"{[x.type for x in inputs]}"
            )
        dtype = upcast(*[x.dtype for x in inputs[:3]])
        # A factor does not widen floats, and is not truncated by integers.
        dtype = upcast(dtype, *[x.dtype for x in inputs[5:] if KIND[dtype] in "biu"])
        inputs = [x.astype("int64" if k in (3, 4) else dtype) for k, x in enumerate(inputs)]
        return Apply(self, inputs, [inputs[0].type()])

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        is_real = node.outputs[0].dtype in ("float32", "float64")
        return NativeCall("blocksparse", is_outer=self.is_outer) if is_real else None

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[:1]

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The choice of blocks is not connected."""
        return [[k not in (3, 4)] for k in range(len(node.inputs))]

    def inplace_pairs(self, node: Apply[Tensor]) -> list[tuple[int, int]]:
        return [(0, 0)]

    def with_inplace(self, pairs: dict[int, int]) -> SparseBlockOp:
        return type(self)(inplace=True)


class SparseBlockGemv(SparseBlockOp):
    """``o[b, j] += dot(h[b, i], W[inputIdx[b, i], outputIdx[b, j]])``, for all b, i and j."""

    is_outer = False

    def make_node(
        self,
        o: TensorLike,
        W: TensorLike,
        h: TensorLike,
        inputIdx: TensorLike,
        outputIdx: TensorLike,
    ) -> Apply[Tensor]:
        return self._node([o, W, h, inputIdx, outputIdx], [3, 4, 3, 2, 2])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        y, w, x, *blocks = inputs
        y = y if self.inplace else y.copy()
        for i, j, index in _pairs(w, x, y, *blocks):
            y[:, j] += np.einsum("br,brc->bc", x[:, i], w[index])
        output_storage[0][0] = y

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        o, w, h, rows, columns = stacks.all_stacked(inputs, stacked)
        w, rows = (stacks.merged(w), _own_blocks(rows, w)) if stacked[1] else (inputs[1], rows)
        return stacks.by_batch(sparse_block_gemv, o, w, *map(stacks.merged, (h, rows, columns)))

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (_, w, x, rows, columns), (gy,) = inputs, output_grads
        w, x = conjugate(w), conjugate(x)
        gw = sparse_block_outer(w.zeros_like(), x, gy, rows, columns)
        gx = sparse_block_gemv(x.zeros_like(), w.dimshuffle(1, 0, 3, 2), gy, columns, rows)
        return [gy, gw, gx, *disconnected(2)]


class SparseBlockOuter(SparseBlockOp):
    """``o[xIdx[b, i], yIdx[b, j]] += alpha * outer(x[b, i], y[b, j])``, for all b, i and j."""

    is_outer = True

    def make_node(
        self,
        o: TensorLike,
        x: TensorLike,
        y: TensorLike,
        xIdx: TensorLike,
        yIdx: TensorLike,
        alpha: TensorLike | None = None,
    ) -> Apply[Tensor]:
        if alpha is None or isinstance(alpha, float):
            alpha = constant(1, dtype="int8") if alpha is None else constant(alpha, dtype="float64")
        return self._node([o, x, y, xIdx, yIdx, alpha], [4, 3, 3, 2, 2, 0])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        w, x, y, *blocks, alpha = inputs
        w = w if self.inplace else w.copy()
        for i, j, index in _pairs(w, x, y, *blocks):
            np.add.at(w, index, alpha * x[:, i, :, None] * y[:, j, None])
        output_storage[0][0] = w

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        o, x, y, rows, columns, alpha = stacks.all_stacked(inputs, stacked)
        others = shape_padright(alpha, 3) * x, y, _own_blocks(rows, o), columns
        return stacks.by_batch(sparse_block_outer, o, *map(stacks.merged, others))

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (_, x, y, rows, columns, alpha), (gw,) = inputs, output_grads
        x, y, alpha = map(conjugate, (x, y, alpha))
        gx = sparse_block_gemv(x.zeros_like(), gw.dimshuffle(1, 0, 3, 2), y, columns, rows)
        gy = sparse_block_gemv(y.zeros_like(), gw, x, rows, columns)
        return [gw, alpha * gx, alpha * gy, *disconnected(2), (gy * y).sum()]


sparse_block_gemv, sparse_block_gemv_inplace = SparseBlockGemv(), SparseBlockGemv(True)
sparse_block_outer, sparse_block_outer_inplace = SparseBlockOuter(), SparseBlockOuter(True)


def sparse_block_dot(
    W: TensorLike, h: TensorLike, inputIdx: TensorLike, b: TensorLike, outputIdx: TensorLike
) -> Tensor:
    """Return the blocks `outputIdx` of ``dot(x, W) + b``, where `h` holds x's blocks `inputIdx`.

    `W` has the axes ``(input block, output block, row, column)``, and `h` the axes
    ``([example,] chosen block, item)``. The result has an axis of examples in any case.
    """
    h, rows, columns = map(as_tensor_variable, (h, inputIdx, outputIdx))
    if h.ndim == 2:
        h, rows, columns = map(shape_padleft, (h, rows, columns))
    return sparse_block_gemv(as_tensor_variable(b).take(columns, axis=0), W, h, rows, columns)
