"""One LU factorisation for all the systems, inverses and determinants of a matrix."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.codegen.routine import Routine, View
from theano.gof.facts import DEVICE, DeviceCall
from theano.gof.graph import Apply, Variable, graph_of
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.opt import local_optimizer
from theano.native import runtime
from theano.native.find_blas import install_lapack
from theano.tensor.linalg.base import MATRIX, lapack
from theano.tensor.linalg.kernels import NativeLapackOp
from theano.tensor.linalg.systems import Cofactors, Det, MatrixInverse, SLogDet, Solve
from theano.tensor.rewrites.matching import untransposed
from theano.tensor.rewrites.stages import register_uncanonicalize
from theano.tensor.type import is_tensor
from theano.tensor.var import Dims, Lengths, Tensor


class Pivoted(NativeOp[Tensor]):
    """The transposed LU factors of a matrix, and then a row of LAPACK's pivots.

    A matrix that is small, singular or not square has a single zero instead.
    """

    __props__ = ()

    def make_node(self, a: Tensor) -> Apply[Tensor]:
        return Apply(self, [a], [a.type.clone(broadcastable=MATRIX).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        (a,) = inputs
        output_storage[0][0] = np.zeros((1, 1), a.dtype)
        if a.shape[0] == a.shape[1] > runtime.SMALL_ORDER:
            factors, pivots, info = lapack("getrf", a.dtype)(a)
            if not info:
                output_storage[0][0] = np.vstack([factors.T, pivots + 1], dtype=a.dtype)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("pivot") if install_lapack() else None

    def device_call(self, node: Apply[Tensor]) -> DeviceCall:
        return DeviceCall("pivoted", [DEVICE])

    def inline(self, node: Apply[Tensor], code: Routine, a: View) -> View | None:
        is_small = a.shape[0] <= runtime.SMALL_ORDER
        return code.constant(np.zeros((1, 1), a.dtype)) if is_small else None


class WithFactors(NativeOp[Tensor]):
    """`op`, with a last input more: the `Pivoted` factors of its "matrix" or of its "transpose"."""

    __props__ = ("op", "owner")

    def __init__(self, op: NativeLapackOp, owner: str) -> None:
        self.op, self.owner = op, owner

    def make_node(self, *inputs: Tensor) -> Apply[Tensor]:
        results = self.op.make_node(*inputs[:-1]).outputs
        return Apply(self, inputs, [var.type.make_variable() for var in results])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        self.op.perform(node, inputs[:-1], output_storage)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return self.op.native_call(node, self.owner)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return self.op.device_call(node)

    def may_fail_midway(self, node: Apply[Tensor]) -> bool:
        return True

    def inline(self, node: Apply[Tensor], code: Routine, *inputs: View) -> list[View] | None:
        return self.op.inline(node, code, *inputs[:-1])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return self.op.infer_shape(node, shapes[:-1])

    def __str__(self) -> str:
        return f"{self.op}{{with factors}}"


def _eliminates(node: Apply[Any]) -> bool:
    op = node.op
    return isinstance(op, NativeLapackOp) and op.structure == "general" and node.inputs[0].ndim == 2


@register_uncanonicalize
@local_optimizer([Solve, MatrixInverse, Det, SLogDet, Cofactors])
def local_share_factors(node: Apply[Tensor, NativeLapackOp]) -> Sequence[Variable] | None:
    """solve(a, b) -> the same from the factors of a, if another node would factor a or a.T too."""
    matrix = untransposed(node.inputs[0])
    if runtime is None or not _eliminates(node) or matrix.dtype not in ("float32", "float64"):
        return None
    uses = graph_of(matrix).uses
    readers = [user for user, _ in uses[matrix] if isinstance(user, Apply)]
    views = [x for user in readers for x in user.outputs if is_tensor(x)]
    forms = [matrix, *(x for x in views if untransposed(x) is matrix)]
    users = [user for x in forms for user, k in uses[x] if k == 0 and isinstance(user, Apply)]
    if sum(_eliminates(user) or isinstance(user.op, Pivoted) for user in users) < 2:
        return None
    owner = "matrix" if matrix is node.inputs[0] else "transpose"
    return WithFactors(node.op, owner).make_node(*node.inputs, Pivoted()(matrix)).outputs
