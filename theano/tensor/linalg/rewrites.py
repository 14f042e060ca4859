"""Rewrites that choose a cheaper or more accurate way to a result of linear algebra."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from theano.gof.graph import Apply, Variable, applies, graph_of
from theano.gof.opt import local_optimizer
from theano.scalar.arithmetic import Abs
from theano.scalar.dtypes import KIND
from theano.scalar.elementary import Log
from theano.tensor import math
from theano.tensor.axes import DimShuffle
from theano.tensor.blas import BatchedDot, Dot
from theano.tensor.diagonals import diagonal
from theano.tensor.elemwise import operands
from theano.tensor.linalg.factors import Cholesky
from theano.tensor.linalg.hints import Hint, HintsOptimizer, is_psd, is_symmetric
from theano.tensor.linalg.systems import (
    MIRRORED,
    TRIANGLES,
    Det,
    MatrixInverse,
    SLogDet,
    Solve,
    SolveDefinite,
    matrix_inverse,
    slogdet,
    solve,
    solve_lower_triangular,
    solve_upper_triangular,
)
from theano.tensor.rewrites.forms import form
from theano.tensor.rewrites.matching import fitted, made_by, used_once
from theano.tensor.rewrites.stages import (
    register_canonicalize,
    register_specialize,
    register_stabilize,
)
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.tensor.rewrites.matching import Made, Mapped


def _is_real(var: Tensor) -> bool:
    return KIND[var.dtype] == "f"


def _untransposed(var: Tensor) -> Tensor:
    """Return the matrix or stack of which `var` has the transposes, or else `var`."""
    if not made_by(var, DimShuffle) or var.owner.inputs[0].ndim != var.ndim:
        return var
    order = (*range(var.ndim - 2), var.ndim - 1, var.ndim - 2)
    return var.owner.inputs[0] if var.owner.op.new_order == order else var


@register_canonicalize("fast_compile")
@local_optimizer([Hint])
def remove_hint_nodes(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """hint(x) -> x, of which the graph remembers the hint."""
    # Graphs without hints are spared the feature, which follows every edit.
    HintsOptimizer().apply(graph_of(node.outputs[0]))
    return node.inputs


@register_canonicalize
@local_optimizer([MatrixInverse])
def transinv_to_invtrans(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """inverse(x.T) -> inverse(x).T, so that one inverse serves both."""
    x = _untransposed(node.inputs[0])
    return None if x is node.inputs[0] else [matrix_inverse(x).mT]


@register_stabilize
@local_optimizer([DimShuffle])
def no_transpose_symmetric(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """x.T -> x, for a real symmetric x."""
    (out,), (x,) = node.outputs, node.inputs
    return [fitted(x, out)] if _untransposed(out) is x and _is_real(x) and is_symmetric(x) else None


def _inverted(var: Tensor) -> Tensor | None:
    """Return the matrix whose inverse `var` is, if nothing else needs that inverse."""
    inverse = _untransposed(var)
    if not (made_by(inverse, MatrixInverse) and used_once(inverse) and used_once(var)):
        return None
    return inverse.owner.inputs[0] if inverse is var else inverse.owner.inputs[0].mT


@register_stabilize
@local_optimizer([Dot(), BatchedDot()])
def inv_as_solve(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """dot(inverse(a), b) -> solve(a, b), and dot(b, inverse(a)) -> solve(a.T, b.T).T."""
    (out,), (left, right) = node.outputs, node.inputs
    if (a := _inverted(left)) is not None:
        return [fitted(solve(a, right), out)]
    if (a := _inverted(right)) is not None:
        x = solve(a.mT, left.mT).mT if left.ndim > 1 else solve(a.T, left)
        return [fitted(x, out)]
    return None


@register_specialize
@local_optimizer([Solve])
def tag_solve_triangular(node: Apply[Tensor, Solve]) -> Sequence[Variable] | None:
    """solve(a, b) -> a triangular solve, where a is a Cholesky factor or its transpose."""
    a, b = node.inputs
    factor = _untransposed(a)
    if node.op.A_structure in (*TRIANGLES, *MIRRORED) or not made_by(factor, Cholesky):
        return None
    is_lower = factor.owner.op.lower == (factor is a)
    return [(solve_lower_triangular if is_lower else solve_upper_triangular)(a, b)]


@register_stabilize
@local_optimizer([Solve])
def psd_solve_with_chol(node: Apply[Tensor, Solve]) -> Sequence[Variable] | None:
    """solve(a, b) -> Cholesky's method, for an a that is hinted psd."""
    a, b = node.inputs
    if node.op.A_structure in TRIANGLES or not (_is_real(a) and is_psd(a)):
        return None
    if (factor := _known_factor(a)) is None:
        return None if isinstance(node.op, SolveDefinite) else [SolveDefinite()(a, b)]
    lower = factor if factor.owner.op.lower else factor.mT
    return [solve_upper_triangular(lower.mT, solve_lower_triangular(lower, b))]


def _known_factor(x: Tensor) -> Made[Cholesky] | None:
    """Return the Cholesky factor of the symmetric `x`, if the graph insists on it anyway."""
    for client, _ in graph_of(x).uses[x] if _is_real(x) and is_symmetric(x) else ():
        if applies(client, Cholesky) and client.op.on_error == "raise":
            return cast("Made[Cholesky]", client.outputs[0])
    return None


@register_specialize
@local_optimizer([Det, SLogDet])
def local_det_chol(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """det(x) -> exp(2 * sum(log(diagonal(cholesky(x))))), and likewise its logarithm."""
    factor = _known_factor(node.inputs[0])
    if factor is None:
        return None
    size = 2 * math.log(diagonal(factor, 0, -2, -1)).sum(-1)
    # A running product could overflow on the way to a finite determinant.
    return [math.exp(size)] if isinstance(node.op, Det) else [size.ones_like(), size]


@form(Log)
def local_log_det(var: Mapped) -> Tensor | None:
    """log(det(x)) and log(abs(det(x))) -> a sum of logarithms, which does not overflow."""
    (argument,) = var.owner.inputs
    unsigned = operands(argument, Abs)
    determinant = unsigned[0] if unsigned else argument
    if not (made_by(determinant, Det) and KIND[determinant.dtype] in "fc"):
        return None
    sign, size = slogdet(*determinant.owner.inputs)
    return size if unsigned else size + math.log(sign)
