"""The ops of linear algebra that the runtime computes, and that routines write inline."""

from __future__ import annotations

import numpy as np

from theano.codegen import ir
from theano.codegen.routine import Routine, View
from theano.gof.graph import Apply
from theano.gof.hints import Array
from theano.gof.nativeop import NativeCall, NativeOp
from theano.native import runtime
from theano.native.find_blas import install_lapack
from theano.tensor.linalg.base import LapackOp
from theano.tensor.var import Tensor

#: What is read of a matrix, in the order of ``native/linalg/small.h``.
STRUCTURES = "general", "lower", "upper", "mirrored lower", "mirrored upper", "definite"


class NativeLapackOp(LapackOp, NativeOp[Tensor]):
    """An op that is one `job` of ``native/linalg/lapack.c``, for real matrices."""

    job: str

    @property
    def structure(self) -> str:
        """One of the `STRUCTURES`."""
        return "general"

    def _results(self, *inputs: Array) -> list[Array]:
        return [np.array(result, inputs[0].dtype, order="C") for result in self.results(*inputs)]

    def native_call(self, node: Apply[Tensor], factors: str = "none") -> NativeCall | None:
        if node.inputs[0].dtype not in ("float32", "float64") or not install_lapack():
            return None
        structure = STRUCTURES.index(self.structure)
        return NativeCall(
            "linalg", job=self.job, structure=structure, factors=factors, compute=self._results
        )

    def may_fail_midway(self, node: Apply[Tensor]) -> bool:
        return True

    def inline(self, node: Apply[Tensor], code: Routine, a: View, *b: View) -> list[View] | None:
        n, right = a.shape[0], b[0] if b else a
        if n > runtime.SMALL_ORDER or len(a.shape) > 2:
            return None
        a, m = code.copy(a), right.size // n
        if self.job == "factor":
            results, name, numbers = [], "small_cholesky", [self.structure == "lower", n]
        elif self.job == "determinant":
            results, name, numbers = [*map(code.result, node.outputs)], "small_det", [n]
        elif self.job == "cofactors":
            results = [code.copy(code.constant(np.eye(n, dtype=a.dtype)))]
            name, numbers = "small_cofactors", [n]
        else:
            results = [code.copy(right if b else code.constant(np.eye(n, dtype=a.dtype)))]
            name, numbers = "small_solve", [STRUCTURES.index(self.structure), n, m]
        arguments: list[ir.Value] = [runtime.HAS_FMA, *map(int, numbers)]
        arguments += map(code.written_by_call, [a, *results])
        arguments += [0] * (self.job == "determinant" and len(results) == 1)
        code.require(ir.Call(name + "f" * (a.dtype == "float32"), arguments, "int"))
        code.size += min(n, 4) ** 2 * (min(n, 4) + min(m, 4))  # as its loops are unrolled
        code.work += n * n * (n + m)
        return results or [a]
