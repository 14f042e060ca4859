"""Finds the sums of scaled products that one call of the BLAS computes."""

from __future__ import annotations

from math import frexp
from typing import NamedTuple

from theano.compile.mode import optdb
from theano.gof.graph import Apply
from theano.gof.opt import Replacements, in2out, local_optimizer
from theano.scalar.arithmetic import Add, Mul, Neg, Sub, TrueDiv
from theano.scalar.base import literal_value
from theano.tensor import math
from theano.tensor.axes import DimShuffle
from theano.tensor.blas import BLAS_DTYPES, Dot, Dot22, Gemm, Gemv, Ger
from theano.tensor.elemwise import operands
from theano.tensor.rewrites.matching import made_by, untransposed, used_once
from theano.tensor.rewrites.stages import register_uncanonicalize
from theano.tensor.var import Tensor, constant


class Scaled(NamedTuple):
    """`core`, times `sign` and a scalar `factor`, if there is one."""

    core: Tensor
    sign: int = 1
    factor: Tensor | None = None

    def scale(self) -> Tensor:
        """Return the scalar by which `core` is multiplied."""
        if self.factor is None:
            return constant(self.sign, dtype=self.core.dtype)
        factor = self.factor.dimshuffle(()).astype(self.core.dtype)
        return factor if self.sign > 0 else -factor


def _scaling(var: Tensor) -> tuple[Tensor, Tensor] | None:
    """Return an array and the scalar by which `var` multiplies it. A reciprocal must be exact."""
    pair = operands(var, Mul) or operands(var, TrueDiv) or []
    for array, scalar in (pair, pair[::-1]) if len(pair) == 2 else ():
        if array.type == var.type and all(scalar.broadcastable):
            if operands(var, Mul):
                return array, scalar
            value = literal_value(scalar) if array is pair[0] else None
            if value is not None and not value.imag and frexp(abs(value))[0] == 0.5:
                is_moderate = 2.0**-100 < abs(float(value.real)) < 2.0**100
                return (array, constant(1 / value.item(), dtype=var.dtype)) if is_moderate else None
    return None


def _peeled(term: Scaled) -> Scaled:
    """Move into `term` its signs and one scalar factor. Several factors would be regrouped."""
    while used_once(term.core):
        if negated := operands(term.core, Neg):
            term = term._replace(core=negated[0], sign=-term.sign)
        elif term.factor is None and (pair := _scaling(term.core)):
            term = term._replace(core=pair[0], factor=pair[1])
        else:
            break
    return term


def _operands_of_product(var: Tensor) -> list[Tensor] | None:
    """Return x and y if nothing but one node needs `var`, which is dot(x, y)."""
    return var.owner.inputs if made_by(var, Dot) and used_once(var) else None


@local_optimizer([DimShuffle])
def local_lift_transpose_through_dot(node: Apply[Tensor]) -> Replacements:
    """dot(x, y).T -> dot(y.T, x.T), which lies in the order in which it is read or overwritten."""
    (out,), (product,) = node.outputs, node.inputs
    pair = untransposed(out) is product and _operands_of_product(product)
    if not pair:
        return None
    return [Dot()(*(x.T if untransposed(x) is x else untransposed(x) for x in reversed(pair)))]


def _accumulated(z: Scaled, product: Scaled, x: Tensor, y: Tensor) -> Tensor:
    if z.core.ndim == 1:
        matrix, vector = (x, y) if x.ndim == 2 else (y.T, x)
        return Gemv()(z.core, product.scale(), matrix, vector, z.scale())
    if x.broadcastable[1] and y.broadcastable[0] and z.sign == 1 and z.factor is None:
        return Ger()(z.core, product.scale(), x.dimshuffle(0), y.dimshuffle(1))
    return Gemm()(z.core, product.scale(), x, y, z.scale())


@local_optimizer([Add, Sub])
def local_gemm(node: Apply[Tensor]) -> Replacements:
    """b * z + a * dot(x, y) -> Gemm, Gemv or Ger."""
    (out,) = node.outputs
    is_sum = bool(operands(out, Add))
    if (
        not (is_sum or operands(out, Sub))
        or out.dtype not in BLAS_DTYPES
        or out.ndim not in (1, 2)
        or node.nin < 2
    ):
        return None
    signs = [1] * node.nin if is_sum else [1, -1]
    # The terms of a longer sum are added in order, so the product must be the last.
    for k in (1, 0) if node.nin == 2 else (node.nin - 1,):
        if node.inputs[k].type != out.type:
            continue
        product = _peeled(Scaled(node.inputs[k], signs[k]))
        pair, rest = (
            _operands_of_product(product.core),
            [x for j, x in enumerate(node.inputs) if j != k],
        )
        if pair and any(x.type == out.type for x in rest):
            z = Scaled(math.add(*rest)) if len(rest) > 1 else _peeled(Scaled(rest[0], signs[1 - k]))
            return [_accumulated(z, product, *pair)]
    return None


@register_uncanonicalize("BlasOpt")
@local_optimizer([Dot()])
def local_dot_to_dot22(node: Apply[Tensor, Dot]) -> Replacements:
    """dot(x, y) -> Dot22, for matrices that the BLAS can multiply."""
    x, y = node.inputs
    return [Dot22()(x, y)] if x.ndim == y.ndim == 2 and x.dtype in BLAS_DTYPES else None


optdb.register(
    "BlasOpt",
    in2out(local_lift_transpose_through_dot, local_gemm),
    2.5,
    "fast_run",
    "gemm_optimizer",
)
