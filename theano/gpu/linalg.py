"""Linear systems and factorisations on a device, of matrices or of stacks of them.

The libraries read by columns, so they work on transposed copies, and results are views of those.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.linalg import LinAlgError

from theano.gof.graph import Apply
from theano.gpu import contexts, source
from theano.gpu.array import GpuArray
from theano.gpu.drivers.cusolver import Solver
from theano.gpu.launching import launch, launch_groups, shape_struct
from theano.gpu.queue import checked
from theano.tensor.linalg.base import NOT_FINITE
from theano.tensor.linalg.factors import QR, SVD, Cholesky
from theano.tensor.linalg.reuse import WithFactors
from theano.tensor.linalg.spectra import Eigh, Eigvalsh
from theano.tensor.linalg.systems import Det, SLogDet, Solve
from theano.tensor.var import Tensor

Kernel: TypeAlias = Callable[..., list[GpuArray]]


def has_libraries() -> bool:
    """Tell whether the default device has what the `KERNELS` call."""
    return all(map(contexts.get_context().library, ["blas", "solver"]))


def _solver(x: GpuArray) -> Solver:
    return cast("Solver", x.context.library("solver"))


def _flipped(stack: GpuArray) -> GpuArray:
    return stack.transpose(0, 2, 1)


def _by_columns(stack: GpuArray) -> GpuArray:
    return _flipped(stack).copy()


def _check(kernel: str, error: Callable[[int], Exception], x: GpuArray, *sizes: int) -> None:
    # The kernels of either dtype can check integers.
    dtype = x.dtype if x.dtype.kind == "f" else "float32"
    name, count = f"linalg.check_{kernel}", math.prod(sizes)
    checked(x.context, error, lambda *status: launch(name, dtype, count, x, *sizes, *status))


def _refuse_singular(triangles: GpuArray) -> None:
    _check("diagonal", lambda _: LinAlgError("Singular matrix"), triangles, *triangles.shape[:2])


class Factors(NamedTuple):
    """LAPACK's LU factors of a stack of matrices or, if it `transposes`, of their transposes."""

    lu: GpuArray
    pivots: GpuArray
    transposes: bool = False

    @classmethod
    def overwriting(cls, columns: GpuArray) -> Factors:
        """Return the factors of the matrices that are stored by `columns`."""
        return cls(columns, _solver(columns).lu(columns))

    def solved(self, columns: GpuArray) -> GpuArray:
        """Overwrite right sides with their solutions, and return those."""
        _solver(columns).solve_lu(self.lu, self.pivots, columns, self.transposes)
        return columns

    def inverse(self) -> GpuArray:
        """Return the inverses, by columns."""
        unit = GpuArray.empty(self.lu.shape, self.lu.dtype, self.lu.context)
        launch("linalg.identity", unit.dtype, unit.size, unit, *unit.shape[:2])
        return self.solved(unit)

    def determinant(self) -> GpuArray:
        """Return the determinants, their signs and their logarithms, as three rows."""
        count, n, _ = self.lu.shape
        out = GpuArray.empty([3, count], self.lu.dtype, self.lu.context)
        launch("linalg.determinant", out.dtype, count, self.lu, self.pivots, out, count, n)
        return out


def _factors(a: GpuArray, known: Factors | None) -> Factors:
    return known or Factors.overwriting(_by_columns(a))


def _solve(op: Solve, a: GpuArray, b: GpuArray, known: Factors | None = None) -> list[GpuArray]:
    columns, lower = _by_columns(b if b.ndim == 3 else b[..., None]), "lower" in op.structure
    if op.structure in ("lower", "upper"):
        transposes = not _flipped(a).is_c_contiguous()
        stored = a.contiguous() if transposes else _flipped(a)
        _refuse_singular(stored)
        _solver(a).solve_triangular(stored, lower != transposes, columns, transposes)
    else:
        if "mirrored" in op.structure:
            launch("linalg.mirror", a.dtype, a.size, whole := _by_columns(a), *a.shape[:2], +lower)
            known = Factors.overwriting(whole)
        # Also for a definite matrix: to learn that Cholesky's method breaks down would be a wait.
        factors = _factors(a, known)
        _refuse_singular(factors.lu)
        factors.solved(columns)
    return [_flipped(columns) if b.ndim == 3 else columns[:, 0]]


def _invert(op: object, a: GpuArray, known: Factors | None = None) -> list[GpuArray]:
    factors = _factors(a, known)
    _refuse_singular(factors.lu)
    return [_flipped(factors.inverse())]


def _determinant(op: Det | SLogDet, a: GpuArray, known: Factors | None = None) -> list[GpuArray]:
    rows = _factors(a, known).determinant()
    return [rows[1].copy(), rows[2].copy()] if isinstance(op, SLogDet) else [rows[0]]


def _cofactors(op: object, a: GpuArray, known: Factors | None = None) -> list[GpuArray]:
    factors, (count, n, _) = _factors(a, known), a.shape
    out, tiny = factors.inverse(), float(np.finfo(a.dtype).tiny)
    space = GpuArray.empty(a.shape, "float64", a.context)
    orders = GpuArray.empty([count, 2, n], "int32", a.context)
    values = out, factors.determinant(), a, shape_struct(a), space, orders, n, tiny
    launch_groups(a.context, source.from_file("linalg", a.dtype.name), "cofactors", values, count)
    return [out]


def _no_factor(info: int) -> Exception:
    if info < 0:
        return ValueError("the matrix must not contain infs or NaNs")
    return LinAlgError(f"the leading minor of order {info} is not positive definite")


def _cholesky(op: Cholesky, a: GpuArray) -> list[GpuArray]:
    x, (count, n, _) = _by_columns(a) if op.lower else a.copy(), a.shape
    info, raises = _solver(a).cholesky(x), op.on_error == "raise"
    launch("linalg.judge_factor", x.dtype, count, x, info, count, n, a, shape_struct(a), +raises)
    launch("linalg.finish_factor", x.dtype, x.size, x, info, count, n)
    if raises:
        _check("info", _no_factor, info, count)
    return [_flipped(x) if op.lower else x]


def _eigh(op: Eigh | Eigvalsh, a: GpuArray) -> list[GpuArray]:
    x, has_vectors = _by_columns(a), isinstance(op, Eigh)
    if not has_vectors:
        _check("finite", lambda _: ValueError("array must not contain infs or NaNs"), x, x.size)
    lower = op.UPLO == "L" if isinstance(op, Eigh) else op.lower
    values, info = _solver(a).eigh(x, lower, has_vectors)
    _check("info", lambda _: LinAlgError("Eigenvalues did not converge"), info, len(info))
    return [values, _flipped(x)] if has_vectors else [values]


def _qr(op: QR, a: GpuArray) -> list[GpuArray]:
    x, (count, m, n) = _by_columns(a), a.shape
    scales = _solver(a).reflect(x)
    if op.mode in ("raw", "economic"):
        return [x, scales] if op.mode == "raw" else [_flipped(x)]
    k = m if op.mode == "complete" else min(m, n)
    r = x[:, :, :k].copy()
    launch("linalg.clear_below", r.dtype, r.size, r, r.size, k, n)
    if op.mode == "r":
        return [_flipped(r)]
    q = GpuArray.zeros([count, k, m], a.dtype, a.context)
    q[:, :n] = x[:, :k]
    _solver(a).orthogonal(q, scales)
    return [_flipped(q), _flipped(r)]


def _svd(op: SVD, a: GpuArray) -> list[GpuArray]:
    is_wide = a.shape[1] < a.shape[2]
    x = a.copy() if is_wide else _by_columns(a)
    _check("finite", lambda _: LinAlgError(NOT_FINITE), x, x.size)
    columns = x.shape[2 if op.full_matrices else 1] if op.compute_uv else 0
    u, values, vt, info = _solver(a).svd(x, columns)
    _check("info", lambda _: LinAlgError("SVD did not converge"), info, len(info))
    if not op.compute_uv:
        return [values]
    return [vt, values, u] if is_wide else [_flipped(u), values, _flipped(vt)]


def pivoted(node: Apply[Tensor], a: GpuArray) -> GpuArray:
    """Pivoted. Small and singular matrices have their factors too."""
    n, columns = a.shape
    if n != columns or not n:
        return GpuArray.zeros([1, 1], a.dtype, a.context)
    out = GpuArray.empty([n + 1, n], a.dtype, a.context)
    out[:n] = a.T
    out[n:] = Factors.overwriting(out[None, :n]).pivots
    return out


def _on_stacks(compute: Kernel, is_square: bool, node: Apply[Tensor], *inputs: GpuArray) -> object:
    """Give `compute` the op, and inputs that fit, with one axis for the stack and none empty."""
    op: Any = node.op
    options = {}
    if isinstance(op, WithFactors):
        inputs, shared = inputs[:-1], inputs[-1]
        if len(shared) > 1:
            lu, pivots = shared[None, :-1].contiguous(), shared[-1:].astype("int32")
            options["known"] = Factors(lu, pivots, op.owner == "transpose")
        op = op.op
    a, depth = inputs[0], inputs[0].ndim - 2
    fits = all(x.size and x.shape[: depth + 1] == a.shape[:-1] for x in inputs)
    if not fits or (is_square and a.shape[-2] != a.shape[-1]):
        # The shapes alone decide the host's error, or its results.
        results = op.results(*(np.broadcast_to(x.dtype.type(0), x.shape) for x in inputs))
        return [GpuArray(x, a.dtype, a.context).copy() for x in results]
    stacks = [x.reshape(-1, *x.shape[depth:]) if depth > 1 else x for x in inputs]
    results = compute(op, *(x if depth else x[None] for x in stacks), **options)
    return [
        x.reshape(*a.shape[:-2], *x.shape[1:]) if depth > 1 else x if depth else x[0]
        for x in results
    ]


_OF_SQUARES: dict[str, Kernel] = {
    "solve": _solve,
    "invert": _invert,
    "determinant": _determinant,
    "cofactors": _cofactors,
    "factor": _cholesky,
    "eigh": _eigh,
}
KERNELS: dict[str, Callable[..., object]] = {
    "pivoted": pivoted,
    "qr": functools.partial(_on_stacks, _qr, False),
    "svd": functools.partial(_on_stacks, _svd, False),
    **{name: functools.partial(_on_stacks, f, True) for name, f in _OF_SQUARES.items()},
}
