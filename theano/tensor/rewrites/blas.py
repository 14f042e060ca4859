"""Finds the sums of scaled products that one call of the BLAS computes."""

from __future__ import annotations

from typing import Any, NamedTuple

from theano.compile.mode import optdb
from theano.gof.graph import Apply, Symbolic
from theano.gof.opt import in2out, local_optimizer
from theano.scalar.arithmetic import Add, Mul, Neg, Sub, TrueDiv
from theano.tensor import math
from theano.tensor.axes import DimShuffle
from theano.tensor.blas import BLAS_DTYPES, Dot, Dot22, Gemm, Gemv, Ger
from theano.tensor.elemwise import operands
from theano.tensor.rewrites.matching import made_by, used_once
from theano.tensor.rewrites.stages import register_uncanonicalize
from theano.tensor.var import constant


class Scaled(NamedTuple):
    """`core`, times `sign` and the scalars `factors`, over the scalars `divisors`."""

    core: Symbolic
    sign: int = 1
    factors: tuple[Symbolic, ...] = ()
    divisors: tuple[Symbolic, ...] = ()

    def scale(self) -> Symbolic:
        """Return the scalar by which `core` is multiplied."""
        dtype = self.core.dtype
        factors = [x.dimshuffle(()).astype(dtype) for x in self.factors]
        factors += [constant(self.sign, dtype=dtype)] * (self.sign < 0 or not factors)
        result = math.mul(*factors) if len(factors) > 1 else factors[0]
        for divisor in self.divisors:
            result = result / divisor.dimshuffle(()).astype(dtype)
        return result


def _peeled(term: Scaled) -> Scaled:
    """Move into `term` every scalar by which its core is scaled."""
    while used_once(term.core):
        var = term.core
        arrays = (
            [x for x in var.owner.inputs if not all(x.broadcastable)]
            if var.owner and any(operands(var, k) for k in (Neg, Mul, TrueDiv))
            else []
        )
        if len(arrays) != 1 or arrays[0].type != var.type:
            break
        scalars = tuple(x for x in var.owner.inputs if x is not arrays[0])
        if operands(var, Neg):
            term = term._replace(sign=-term.sign)
        elif operands(var, Mul):
            term = term._replace(factors=term.factors + scalars)
        elif var.owner.inputs[0] is arrays[0]:
            term = term._replace(divisors=term.divisors + scalars)
        else:
            break
        term = term._replace(core=arrays[0])
    return term


def _operands_of_product(var: Symbolic) -> list[Symbolic] | None:
    """Return x and y if nothing but one sum needs `var`, which is dot(x, y)."""
    if (
        made_by(var, DimShuffle)
        and var.owner.op.new_order == (1, 0)
        and var.owner.inputs[0].ndim == 2
    ):
        inner = used_once(var) and _operands_of_product(var.owner.inputs[0])
        return [inner[1].T, inner[0].T] if inner else None
    return var.owner.inputs if made_by(var, Dot) and used_once(var) else None


def _accumulated(z: Scaled, product: Scaled, x: Symbolic, y: Symbolic) -> Symbolic:
    if z.core.ndim == 1:
        matrix, vector = (x, y) if x.ndim == 2 else (y.T, x)
        return Gemv()(z.core, product.scale(), matrix, vector, z.scale())
    if x.broadcastable[1] and y.broadcastable[0] and z == Scaled(z.core):
        return Ger()(z.core, product.scale(), x.dimshuffle(0), y.dimshuffle(1))
    return Gemm()(z.core, product.scale(), x, y, z.scale())


@local_optimizer([Add, Sub])
def local_gemm(node: Apply) -> Any:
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
    for k in reversed(range(node.nin)):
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
def local_dot_to_dot22(node: Apply) -> Any:
    """dot(x, y) -> Dot22, for matrices that the BLAS can multiply."""
    x, y = node.inputs
    return [Dot22()(x, y)] if x.ndim == y.ndim == 2 and x.dtype in BLAS_DTYPES else None


optdb.register("BlasOpt", in2out(local_gemm), 2.5, "fast_run", "gemm_optimizer")
