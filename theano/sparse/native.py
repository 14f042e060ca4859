"""The products as ops on the arrays of a sparse matrix, which is what the runtime can see."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import numpy as np

from theano.gof.graph import Apply
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.sparse import values
from theano.sparse.op import tensor_type
from theano.sparse.products import multiplied, row_products
from theano.sparse.structure import CSM
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor

NATIVE_DTYPES = ("float32", "float64")


class CompressedProduct(NativeOp[Tensor]):
    """dot(x, y), or z + alpha * dot(x, y), for a sparse x of `format` and a dense y.

    The inputs are the indices, indptr, shape and data of x, then y, and perhaps alpha and z.
    """

    __props__ = ("format", "inplace")

    def __init__(self, format: str, inplace: bool = False) -> None:
        self.format, self.inplace = format, inplace
        self.destroy_map = {0: [6]} if inplace else {}

    def make_node(self, *inputs: Tensor) -> Apply[Tensor]:
        y, *accumulation = inputs[4:]
        kind = inputs[6].type if accumulation else TensorType(y.dtype, [False, y.broadcastable[1]])
        return Apply(self, inputs, [kind.make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        *structure, data, y = inputs[:5]
        result = cast("Array", multiplied(CSM(self.format).compute(data, *structure), y))
        if len(inputs) > 5:
            alpha, z = inputs[5:]
            values.check_same_shape(result, z)
            result = np.add(z, alpha * result, out=z if self.inplace else result)
        output_storage[0][0] = result

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("sparse_product", is_csc=self.format == "csc")

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[node.inputs[2][0], shapes[4][1]]]

    def inplace_pairs(self, node: Apply[Tensor]) -> Sequence[tuple[int, int]]:
        return [(0, 6)] if len(node.inputs) > 5 else []

    def with_inplace(self, pairs: dict[int, int]) -> CompressedProduct:
        return type(self)(self.format, True)


class SampledProduct(NativeOp[Tensor]):
    """`RowProducts`, from the indices, indptr and shape of the pattern, and then x and y."""

    __props__ = ("format",)

    def __init__(self, format: str) -> None:
        self.format = format

    def make_node(self, *inputs: Tensor) -> Apply[Tensor]:
        return Apply(self, inputs, [tensor_type(inputs[-1].dtype, 1).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        *structure, x, y = inputs
        pattern = CSM(self.format).compute(np.zeros(len(inputs[0]), "int8"), *structure)
        output_storage[0][0] = row_products(x, y, pattern)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("sampled_product", is_csc=self.format == "csc")

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[:1]
