"""cuSOLVER, and the routines of cuBLAS that solve systems.

A *stack* is a contiguous array of three axes, whose rows the libraries read as columns.
"""

from __future__ import annotations

from typing import Any

from theano.gpu.array import GpuArray
from theano.gpu.drivers.base import Context
from theano.gpu.drivers.vendor import Library, ffi
from theano.gpu.launching import launch

# The batched routines are meant for small matrices.
_LARGEST_BATCHED = 256


def _letter(x: GpuArray) -> str:
    return "D" if x.dtype.char == "d" else "S"


def _is_batched(stack: GpuArray) -> bool:
    return len(stack) > 1 and stack.shape[2] <= _LARGEST_BATCHED


def _addresses(stack: GpuArray) -> GpuArray:
    found = GpuArray.empty([len(stack)], "uint64", stack.context)
    launch("linalg.addresses", stack.dtype, len(stack), found, stack, len(stack), stack[0].nbytes)
    return found


def _new(like: GpuArray, *shape: int, dtype: str | None = None) -> GpuArray:
    return GpuArray.empty([len(like), *shape], dtype or like.dtype, like.context)


class Solver(Library):
    """Factorisations, in place. Some routines wait for the device, so none is part of a graph."""

    file_name, otherwise = "cusolver", "linear algebra runs on the CPU"

    def __init__(self, lib: Any, context: Context) -> None:
        super().__init__(lib, context)
        self.handle = self.new("cusolverDnCreate", "cusolverDnHandle_t")
        self.call("cusolverDnSetDeterministicMode", self.handle, lib.CUSOLVER_DETERMINISTIC_RESULTS)

    def status_text(self, status: int) -> str:
        return str(ffi().string(ffi().cast("cusolverStatus_t", status)))

    def _run(self, routine: str, like: GpuArray, *arguments: object, **options: Any) -> None:
        self.queue(f"cusolverDn{_letter(like)}{routine}", self.handle, *arguments, **options)

    def _run_blas(self, routine: str, like: GpuArray, *arguments: object, **options: Any) -> None:
        blas = self.context.library("blas")
        blas.queue(f"cublas{_letter(like)}{routine}", blas.handle, *arguments, **options)

    def _workspace(self, routine: str, like: GpuArray, *arguments: int | None) -> GpuArray:
        """Return what `routine` needs. Among the `arguments` of its query, None is an array."""
        given, items = [ffi().NULL if x is None else x for x in arguments], ffi().new("int *")
        self.call(f"cusolverDn{_letter(like)}{routine}_bufferSize", self.handle, *given, items)
        return GpuArray.empty([items[0]], like.dtype, self.context)

    def _triangle(self, lower: bool) -> int:
        return int(self.lib.CUBLAS_FILL_MODE_LOWER if lower else self.lib.CUBLAS_FILL_MODE_UPPER)

    def _operation(self, transposes: bool) -> int:
        return int(self.lib.CUBLAS_OP_T if transposes else self.lib.CUBLAS_OP_N)

    def lu(self, a: GpuArray) -> GpuArray:
        """Factor `a`, to its end even if it is singular, and return the pivots."""
        count, n, _ = a.shape
        pivots, info = _new(a, n, dtype="int32"), _new(a, dtype="int32")
        if _is_batched(a):
            self._run_blas("getrfBatched", a, n, _addresses(a), n, pivots, info, count, uses=[a])
            return pivots
        space = self._workspace("getrf", a, n, n, None, n)
        for k in range(count):
            self._run("getrf", a, n, n, a[k], n, space, pivots[k], info[k])
        return pivots

    def solve_lu(self, a: GpuArray, pivots: GpuArray, b: GpuArray, transposes: bool) -> None:
        """Overwrite `b` with the solutions, given the results of `lu`."""
        count, columns, n = b.shape
        sizes = self._operation(transposes), n, columns
        if _is_batched(a):
            # Its `info` is on the host, and only repeats the status.
            given = _addresses(a), n, pivots, _addresses(b), n, bytes(4), count
            self._run_blas("getrsBatched", a, *sizes, *given, uses=[a, b])
            return
        info = _new(a, dtype="int32")
        for k in range(count):
            self._run("getrs", a, *sizes, a[k], n, pivots[k], b[k], n, info[k])

    def solve_triangular(self, a: GpuArray, lower: bool, b: GpuArray, transposes: bool) -> None:
        """Overwrite `b` with the solutions for one triangle of `a`, or for its transpose."""
        lib, (count, columns, n) = self.lib, b.shape
        how = lib.CUBLAS_SIDE_LEFT, self._triangle(lower), self._operation(transposes)
        first = *how, lib.CUBLAS_DIAG_NON_UNIT, n, columns, a.dtype.type(1).tobytes()
        if _is_batched(a):
            given = _addresses(a), n, _addresses(b), n, count
            self._run_blas("trsmBatched", a, *first, *given, uses=[a, b])
            return
        for k in range(count):
            self._run_blas("trsm_v2", a, *first, a[k], n, b[k], n)

    def cholesky(self, a: GpuArray) -> GpuArray:
        """Factor the lower triangles of `a`, spoiling the upper, and return LAPACK's `info`."""
        (count, n, _), lower, info = a.shape, self._triangle(True), _new(a, dtype="int32")
        if _is_batched(a):
            self._run("potrfBatched", a, lower, n, _addresses(a), n, info, count, uses=[a])
            return info
        space = self._workspace("potrf", a, lower, n, None, n)
        for k in range(count):
            self._run("potrf", a, lower, n, a[k], n, space, space.size, info[k])
        return info

    def eigh(self, a: GpuArray, lower: bool, has_vectors: bool) -> tuple[GpuArray, GpuArray]:
        """Return the eigenvalues and `info`. The vectors take the place of `a`."""
        lib, (count, n, _) = self.lib, a.shape
        job = lib.CUSOLVER_EIG_MODE_VECTOR if has_vectors else lib.CUSOLVER_EIG_MODE_NOVECTOR
        first, values, info = (job, self._triangle(lower), n), _new(a, n), _new(a, dtype="int32")
        space = self._workspace("syevd", a, *first, None, n, None)
        for k in range(count):
            self._run("syevd", a, *first, a[k], n, values[k], space, space.size, info[k])
        return values, info

    def reflect(self, a: GpuArray) -> GpuArray:
        """Overwrite `a` with the R and the reflectors of its QR, and return their scales."""
        count, n, m = a.shape
        scales, info = _new(a, min(m, n)), _new(a, dtype="int32")
        space = self._workspace("geqrf", a, m, n, None, m)
        for k in range(count):
            self._run("geqrf", a, m, n, a[k], m, scales[k], space, space.size, info[k])
        return scales

    def orthogonal(self, q: GpuArray, scales: GpuArray) -> None:
        """Overwrite `q`, whose first columns are reflectors, with their product."""
        (count, n, m), info = q.shape, _new(q, dtype="int32")
        sizes = m, n, scales.shape[1]
        space = self._workspace("orgqr", q, *sizes, None, m, None)
        for k in range(count):
            self._run("orgqr", q, *sizes, q[k], m, scales[k], space, space.size, info[k])

    def svd(self, a: GpuArray, columns: int) -> tuple[GpuArray, GpuArray, GpuArray, GpuArray]:
        """Spoil `a`, which is not wide. Return so many `columns` of U, and S, V.T and `info`."""
        count, n, m = a.shape
        u, vt = _new(a, columns, m), _new(a, n if columns else 0, n)
        values, info = _new(a, n), _new(a, dtype="int32")
        jobs = b"NN" if not columns else b"AA" if columns == m else b"SA"
        space, left_over = self._workspace("gesvd", a, m, n), _new(a, n)
        for k in range(count):
            results = values[k], u[k], m, vt[k], n, space, space.size, left_over[k], info[k]
            self._run("gesvd", a, *jobs, m, n, a[k], m, *results)
        return u, values, vt, info
