"""The Cholesky, QR and singular value decompositions, and least squares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, cast, overload

import numpy as np

from theano.dialect import dialect
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array
from theano.gradient.markers import grad_not_implemented, grad_undefined
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor.creation import zeros
from theano.tensor.diagonals import eye
from theano.tensor.joining import concatenate
from theano.tensor.linalg.base import (
    MATRIX,
    VECTOR,
    Composed,
    LapackOp,
    ResultTypes,
    adjoint,
    as_columns,
    as_matrix,
    check_square,
    folded,
    half_triangle,
    lapack,
    mirrored,
    real_dtype,
)
from theano.tensor.linalg.kernels import NativeLapackOp
from theano.tensor.linalg.systems import pinv, solve_upper_triangular
from theano.tensor.math import eq, minimum, switch
from theano.tensor.products import dot
from theano.tensor.shape import require, shape_i
from theano.tensor.static import uniform_value
from theano.tensor.var import Dims, Lengths, Tensor

# NumPy and SciPy do not declare what most of their functions return.
# mypy: disable-error-code="no-any-return"


class Cholesky(NativeLapackOp):
    """The triangular L for which ``dot(L, L.T)`` is a positive definite matrix, or else `L.T`.

    Only the `lower` triangle is read, or else the upper. Any other matrix raises LinAlgError or,
    with ``on_error="nan"``, gives NaN.
    """

    __props__ = ("lower", "on_error")
    job = "factor"

    def __init__(self, lower: bool = True, on_error: str = "raise") -> None:
        if on_error not in ("raise", "nan"):
            raise ValueError(f"on_error must be 'raise' or 'nan', got {on_error!r}")
        self.lower, self.on_error = bool(lower), on_error

    @property
    def structure(self) -> str:
        return "lower" if self.lower else "upper"

    def compute(self, x: np.ndarray) -> np.ndarray:
        check_square(x)
        if x.size == 0:
            return x.copy()
        factor, info = lapack("potrf", x.dtype)(x, self.lower)
        # Whatever is not finite in the triangle reaches the diagonal.
        if not info and np.isfinite(factor.diagonal()).all():
            return factor
        if self.on_error == "nan":
            return np.full_like(x, np.nan)
        if not np.isfinite(x).all():
            raise ValueError("the matrix must not contain infs or NaNs")
        raise np.linalg.LinAlgError(f"the leading minor of order {info} is not positive definite")

    def pullback(self, x: Tensor, factor: Tensor, gz: Tensor) -> list[Tensor]:
        return [CholeskyGrad(self.lower).expression(x, factor, gz)]


cholesky = Cholesky()


class CholeskyGrad(Composed):
    """The gradient of `Cholesky`, given the matrix, its factor and the factor's gradient."""

    __props__ = ("lower",)

    def __init__(self, lower: bool = True) -> None:
        self.lower = bool(lower)

    def expression(self, x: Tensor, factor: Tensor, gz: Tensor) -> Tensor:
        # Murray, "Differentiation of the Cholesky decomposition", 2016.
        upper, gz = (adjoint(factor), gz) if self.lower else (factor, adjoint(gz))
        inner = solve_upper_triangular(upper, half_triangle(dot(upper, gz)))
        return folded(solve_upper_triangular(upper, adjoint(inner)), self.lower)


def _leading(basis: Tensor, gradient: Tensor, k: Tensor) -> Tensor:
    """Return the gradient for the first `k` columns of an orthogonal matrix.

    The input decides only the space that the other columns span, so a cost that changes when they
    turn within that space is refused.
    """
    rest = gradient[:, k:]
    within = dot(adjoint(basis[:, k:]), rest)
    tolerance = float(np.finfo(basis.dtype).eps) ** (1 / 3) * abs(rest).sum()
    why = "the cost depends on the arbitrary last vectors that this one decomposition chose"
    is_turned = abs(within - adjoint(within)).sum() > tolerance
    rest = require(rest, ValueError, why, eq(is_turned, 0))
    return gradient[:, :k] - dot(basis[:, k:], dot(adjoint(rest), basis[:, :k]))


def _qr_gradient(a: Tensor, q: Tensor, r: Tensor, gq: Tensor | None, gr: Tensor | None) -> Tensor:
    """Differentiate the reduced QR. Of a wide matrix, the leading square decides `q`."""
    k = shape_i(r, 0)
    gq, gr = q.zeros_like() if gq is None else gq, r.zeros_like() if gr is None else gr
    gq = gq + dot(a[:, k:], adjoint(gr[:, k:]))
    inner = mirrored(dot(r[:, :k], adjoint(gr[:, :k])) - dot(adjoint(gq), q))
    square = adjoint(solve_upper_triangular(r[:, :k], adjoint(gq + dot(q, inner))))
    return concatenate([square, dot(q, gr[:, k:])], axis=1)


class QR(LapackOp):
    """The base of the QR ops. `modes` maps each name that a subclass takes to the usual one."""

    __props__ = ("mode",)
    modes: dict[str, str]
    job, computes_stacks = "qr", True

    def __init__(self, mode: str) -> None:
        if mode not in self.modes:
            raise ValueError(f"the mode must be one of {list(self.modes)}, got {mode!r}")
        self.mode = self.modes[mode]

    def _no_gradient(self, a: Tensor) -> Sequence[Variable]:
        return [grad_not_implemented(self, 0, a, "The modes reduced, complete and r have one.")]


class QRFull(QR):
    """The QR decomposition, in the modes that give two results."""

    modes = dict(reduced="reduced", full="reduced", f="reduced", complete="complete", raw="raw")

    def result_types(self, a: Tensor) -> ResultTypes:
        return [(a.dtype, MATRIX), (a.dtype, VECTOR if self.mode == "raw" else MATRIX)]

    def compute(self, a: np.ndarray) -> tuple[Array, Array]:
        return np.linalg.qr(a, cast("Literal['reduced', 'complete']", self.mode))

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        ((m, n),) = shapes
        k = m if self.mode == "complete" else minimum(m, n)
        return [[n, m], [k]] if self.mode == "raw" else [[m, k], [k, n]]

    def pullback(
        self, a: Tensor, q: Tensor, r: Tensor, gq: Tensor | None, gr: Tensor | None
    ) -> Sequence[Variable]:
        if self.mode == "raw":
            return self._no_gradient(a)
        if self.mode == "complete":
            k = minimum(shape_i(a, 0), shape_i(a, 1))
            gq, gr = None if gq is None else _leading(q, gq, k), None if gr is None else gr[:k]
            q, r = q[:, :k], r[:k]
        return [_qr_gradient(a, q, r, gq, gr)]


class QRIncomplete(QR):
    """The QR decomposition, in the modes that give one result."""

    modes = {"r": "r", "economic": "economic", "e": "economic"}

    def result_types(self, a: Tensor) -> ResultTypes:
        return [(a.dtype, MATRIX)]

    def compute(self, a: np.ndarray) -> Array | tuple[Array, ...]:
        return (
            np.linalg.qr(a, "r") if self.mode == "r" else np.linalg.qr(a, "raw")[0].swapaxes(-1, -2)
        )

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        ((m, n),) = shapes
        return [[minimum(m, n) if self.mode == "r" else m, n]]

    def pullback(self, a: Tensor, r: Tensor, gr: Tensor) -> Sequence[Variable]:
        if self.mode != "r":
            return self._no_gradient(a)
        q, r = qr(a)
        return [_qr_gradient(a, q, r, None, gr)]


@overload
def qr(
    a: TensorLike, mode: Literal["reduced", "full", "complete", "raw"] = ...
) -> list[Tensor]: ...
@overload
def qr(a: TensorLike, mode: Literal["r", "economic"]) -> Tensor: ...
@overload
def qr(a: TensorLike, mode: str) -> Tensor | list[Tensor]: ...
def qr(a: TensorLike, mode: str = "reduced") -> Tensor | list[Tensor]:
    """Return orthonormal columns `q` and an upper triangular `r` whose product is `a`.

    The modes are NumPy's: "reduced" (or "full"), "complete", "r", "raw" and "economic".
    """
    return (QRIncomplete if mode in QRIncomplete.modes else QRFull)(mode)(a)


def no_phase(op: LapackOp, a: Tensor) -> Sequence[Variable]:
    """Refuse the gradient of complex eigenvectors or singular vectors."""
    return [grad_not_implemented(op, 0, a, "The phases of its complex vectors are arbitrary.")]


def over_gaps(x: Tensor, values: Tensor, gradient: Tensor, is_actual: bool) -> Tensor:
    """Return ``x[i, j] / (values[j] - values[i])``, with zeros on the diagonal.

    Values may repeat among the vectors that the cost leaves out: the zero columns of `gradient`,
    if that `is_actual`. `Rop` passes constant zeros, which stand for any gradient.
    """
    gaps = values - as_columns(values)
    is_skipped = eye(shape_i(values, 0), dtype="bool")
    if is_actual:
        is_unused = eq(gradient, 0).all(0)
        is_skipped = is_skipped | (eq(gaps, 0) & is_unused & as_columns(is_unused))
    return switch(is_skipped, 0, x / switch(is_skipped, 1, gaps))


def _left_vectors_gradient(u: Tensor, s: Tensor, vt: Tensor, given: Tensor) -> Tensor:
    k = shape_i(s, 0)
    gu, u, vt = _leading(u, given, k), u[:, :k], vt[:k]
    along = dot(u.T, gu)
    is_actual, sums = uniform_value(given) is None, s + as_columns(s)
    turning = over_gaps(along - along.T, s, gu, is_actual) * (s / switch(eq(sums, 0), 1, sums))
    # A square u spans everything. What rounding leaves must not be divided by a tiny value.
    is_inside = eq(shape_i(u, 0), k)
    is_inside = is_inside | eq(gu, 0).all(0) & eq(s, 0) if is_actual else is_inside
    outside = switch(is_inside, 0, (gu - dot(u, along)) / switch(is_inside, 1, s))
    return dot(dot(u, turning) + outside, vt)


class SVD(LapackOp):
    """The singular value decomposition ``u, s, vt``, or without `compute_uv` only `s`."""

    __props__ = ("full_matrices", "compute_uv")
    job, computes_stacks, needs_finite = "svd", True, True

    def __init__(self, full_matrices: int = True, compute_uv: int = True) -> None:
        self.full_matrices, self.compute_uv = bool(full_matrices), bool(compute_uv)

    def result_types(self, a: Tensor) -> ResultTypes:
        values, vectors = (real_dtype(a.dtype), VECTOR), (a.dtype, MATRIX)
        return [vectors, values, vectors] if self.compute_uv else [values]

    def compute(self, a: np.ndarray) -> Array | tuple[Array, ...]:
        return np.linalg.svd(a, self.full_matrices, self.compute_uv)  # type: ignore[call-overload]

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        ((m, n),) = shapes
        k = minimum(m, n)
        if not self.compute_uv:
            return [[k]]
        return [[m, m], [k], [n, n]] if self.full_matrices else [[m, k], [k], [k, n]]

    def pullback(self, a: Tensor, *others: Any) -> Sequence[Variable]:
        if not self.compute_uv:
            thin = SVD(full_matrices=False)
            return thin.pullback(a, *thin(a), None, others[-1], None)
        u, s, vt, gu, gs, gvt = others
        if KIND[a.dtype] == "c" and not (gu is None and gvt is None):
            return no_phase(self, a)
        k = shape_i(s, 0)
        terms = [] if gs is None else [dot(u[:, :k] * gs, vt[:k])]
        terms += [] if gu is None else [_left_vectors_gradient(u, s, vt, gu)]
        terms += [] if gvt is None else [_left_vectors_gradient(vt.T, s, u.T, gvt.T).T]
        return [sum(terms[1:], terms[0])]


@overload
def svd(
    a: TensorLike, full_matrices: int = ..., compute_uv: Literal[True, 1] = ...
) -> list[Tensor]: ...
@overload
def svd(
    a: TensorLike, full_matrices: int = ..., compute_uv: int = ...
) -> Tensor | list[Tensor]: ...
def svd(a: TensorLike, full_matrices: int = True, compute_uv: int = True) -> Tensor | list[Tensor]:
    """Return ``u, s, vt``: `a` is the product of `u`, the falling diagonal `s`, and `vt`.

    Without `compute_uv` the result is `s` alone, inside a list under ``compat="0.7"``.
    """
    return SVD(full_matrices, compute_uv)(a, return_list=dialect().svd_always_lists)


class lstsq(LapackOp):
    """Least squares, as in NumPy.

    ``lstsq()(a, b, rcond)`` gives the solution, the sums of its squared residuals, the rank of `a`
    and its singular values.
    """

    ranks, needs_finite = ((2,), (1, 2), (0,)), True

    def make_node(self, a: TensorLike, *others: TensorLike) -> Apply[Tensor]:  # type: ignore[override]
        return super().make_node(as_matrix(a, self), *others)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> None:
        """The rank of each matrix decides whether it has residuals."""

    def result_types(self, a: Tensor, b: Tensor, rcond: Tensor) -> ResultTypes:
        reals = (real_dtype(a.dtype), VECTOR)
        return [(a.dtype, (False,) * b.ndim), reals, ("int64", ()), reals]

    compute = staticmethod(np.linalg.lstsq)

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        (m, n), (_, *columns), _ = shapes
        return [[n, *columns], [shape_i(node.outputs[1], 0)], [], [minimum(m, n)]]

    def pullback(self, a: Tensor, b: Tensor, rcond: Tensor, *others: Any) -> Sequence[Variable]:
        x, _, rank, s, gx, gresiduals, _, gs = others
        # `pinv` drops the singular values below 1e-15 times the largest.
        is_exact = eq((s > 1e-15 * s[:1].sum()).sum(), rank)
        why = "lstsq has no gradient where rcond, and not the matrix, decides the rank"
        a = require(a, ValueError, why, is_exact)
        inverse, x, targets = pinv(a), as_columns(x), as_columns(b)
        gx = x.zeros_like() if gx is None else as_columns(gx)
        (ga,), gb = pinv.pullback(a, inverse, dot(gx, adjoint(targets))), dot(adjoint(inverse), gx)
        if gresiduals is not None:
            # There are no residuals unless the system is overdetermined.
            count = shape_i(targets, 1)
            weights = concatenate([gresiduals, zeros([count], s.dtype)])[:count]
            errors = 2 * (targets - dot(a, x)) * weights
            ga, gb = ga - dot(errors, adjoint(x)), gb + errors
        if gs is not None:
            ga = ga + SVD(compute_uv=False).pullback(a, s, gs)[0]
        return [ga, gb if b.ndim == 2 else gb[:, 0], grad_undefined(self, 2, rcond)]
