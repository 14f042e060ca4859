"""cuBLAS."""

from __future__ import annotations

from typing import Any, NamedTuple

from theano.gpu.array import GpuArray
from theano.gpu.drivers.base import Context
from theano.gpu.drivers.vendor import LARGEST_INT, Library, ffi

# What NVIDIA recommends for Hopper. With one of our own, a CUDA graph has nothing to allocate.
_WORKSPACE_BYTES = 32 << 20


class ColumnMajor(NamedTuple):
    """How cuBLAS reads the transposes of a stack of matrices, in items."""

    transposes: bool
    leading: int
    step: int


def as_column_major(matrices: GpuArray) -> ColumnMajor | None:
    """Return the layout of a stack of matrices, or None if cuBLAS cannot read it."""
    _, rows, columns = matrices.shape
    step, down, right = (n // matrices.itemsize for n in matrices.strides)
    for transposes, (count, gap), (length, unit) in [
        (False, (rows, down), (columns, right)),
        (True, (columns, right), (rows, down)),
    ]:
        leading = gap if count > 1 else length
        if (length <= 1 or unit == 1) and max(length, 1) <= leading <= LARGEST_INT and step >= 0:
            return ColumnMajor(transposes, leading, step)
    return None


class Blas(Library):
    """Products of matrices."""

    file_name, otherwise, can_be_captured = "cublas", "products of matrices are far slower", True

    def __init__(self, lib: Any, context: Context) -> None:
        super().__init__(lib, context)
        self.handle = self.new("cublasCreate_v2", "cublasHandle_t")
        self._workspace = context.allocate(_WORKSPACE_BYTES)
        self.use_stream(0)

    def status_text(self, status: int) -> str:
        parts = self.lib.cublasGetStatusName(status), self.lib.cublasGetStatusString(status)
        return ": ".join(ffi().string(part).decode() for part in parts)

    def use_stream(self, stream: int) -> None:
        self.call("cublasSetStream_v2", self.handle, ffi().cast("cudaStream_t", stream))
        space = ffi().cast("void *", self.context.pointer(self._workspace))  # which that forgets
        self.call("cublasSetWorkspace_v2", self.handle, space, _WORKSPACE_BYTES)

    def product(
        self, x: GpuArray, y: GpuArray, z: GpuArray, alpha: float, beta: float, tf32: bool
    ) -> bool:
        """Compute ``z = alpha * x @ y + beta * z`` for stacks of matrices, or return False."""
        lib, (count, m, n), k, c = self.lib, z.shape, x.shape[2], as_column_major(z)
        if z.dtype.char not in "fd" or not (c and k) or c.transposes:
            return False
        x, y = (part if as_column_major(part) else part.copy() for part in (x, y))
        a, b = as_column_major(x), as_column_major(y)
        if not (a and b) or max(count, m, n, k) > LARGEST_INT:
            return False
        kind, arithmetic = (
            (lib.CUDA_R_64F, lib.CUBLAS_COMPUTE_64F)
            if z.dtype.char == "d"
            else (
                lib.CUDA_R_32F,
                lib.CUBLAS_COMPUTE_32F_FAST_TF32 if tf32 else lib.CUBLAS_COMPUTE_32F,
            )
        )

        def operand(array: GpuArray, layout: ColumnMajor) -> list[object]:
            return [array, kind, layout.leading, *[layout.step] * (count > 1)]

        # A column-major library sees the transposes, and so gets the factors in the other order.
        self.queue(
            "cublasGemmStridedBatchedEx" if count > 1 else "cublasGemmEx",
            self.handle,
            *(lib.CUBLAS_OP_T if layout.transposes else lib.CUBLAS_OP_N for layout in (b, a)),
            *(n, m, k, z.dtype.type(alpha).tobytes(), *operand(y, b), *operand(x, a)),
            *(z.dtype.type(beta).tobytes(), *operand(z, c), *[count] * (count > 1)),
            *(arithmetic, lib.CUBLAS_GEMM_DEFAULT),
        )
        return True
