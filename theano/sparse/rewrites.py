"""Rewrites that keep sparse graphs sparse, and that move their products to the runtime."""

from __future__ import annotations

from collections.abc import Sequence

from theano.compile.mode import optdb
from theano.gof.graph import Apply, Variable
from theano.gof.op import outputs_of
from theano.gof.opt import in2out, local_optimizer
from theano.scalar.arithmetic import Add, Sub
from theano.sparse.elemwise import MulSD, MulSS, Neg, OfEntries, Spread, spread_over
from theano.sparse.native import NATIVE_DTYPES, CompressedProduct, SampledProduct
from theano.sparse.products import Dot, RowProducts, SamplingDot, StructuredDot, Usmm
from theano.sparse.structure import (
    CSM,
    CSMProperties,
    Data,
    Merged,
    Positions,
    Reformat,
    SparseFromDense,
    Structured,
    Transpose,
    ValuesAt,
    WithData,
    csm_data,
    csm_properties,
    merged,
    values_at,
    with_data,
)
from theano.sparse.type import Operand, _is_sparse_variable, as_sparse_variable
from theano.tensor import blas, math
from theano.tensor.elemwise import operands
from theano.tensor.rewrites.blas import Scaled, _peeled
from theano.tensor.rewrites.matching import fitted, made_by, used_once
from theano.tensor.rewrites.stages import register_canonicalize, register_specialize
from theano.tensor.var import Tensor, as_tensor_variable


@register_canonicalize("sparse", "fast_compile")
@local_optimizer([OfEntries, Structured])
def local_remove_gradient_marks(node: Apply[Operand]) -> Sequence[Variable] | None:
    """mark(x) -> x, for the ops that only shape the gradient."""
    return node.inputs[:1]


@register_canonicalize("sparse")
@local_optimizer([Transpose, Reformat, Neg])
def local_sparse_inverse_pair(node: Apply[Operand]) -> Sequence[Variable] | None:
    """x.T.T -> x, and the same for two negations or changes of format."""
    inner = node.inputs[0].owner
    return inner.inputs if inner and inner.op == node.op else None


@register_canonicalize("sparse")
@local_optimizer([Merged])
def local_already_merged(node: Apply[Operand]) -> Sequence[Variable] | None:
    """merged(x) -> x, if x has the positions of a merged matrix."""
    source = node.inputs[0]
    while made_by(source, (WithData, Transpose)):
        source = source.owner.inputs[-1]
    return node.inputs if made_by(source, Merged) else None


@register_canonicalize("sparse")
@local_optimizer([Data, Positions, WithData, ValuesAt, RowProducts])
def local_skip_with_data(node: Apply[Operand]) -> Sequence[Variable] | None:
    """Read the data or the positions of with_data(data, pattern) from where they came."""
    *others, x = node.inputs
    if not made_by(x, WithData) or isinstance(node.op, CSMProperties):
        return None
    data, pattern = x.owner.inputs
    if isinstance(node.op, Data):
        return [fitted(data, as_tensor_variable(node.outputs[0]))]
    return outputs_of(node.op, *others, pattern)


@register_canonicalize("sparse")
@local_optimizer([ValuesAt])
def local_values_at(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """values_at(f(x), pattern) -> those items alone of f(x), which may be a full matrix."""
    x, pattern = node.inputs
    inputs = x.owner.inputs if x.owner else []
    if made_by(x, WithData) and inputs[1] is pattern and made_by(pattern, Merged):
        result = inputs[0]
    elif made_by(x, (SparseFromDense, Reformat)):
        result = values_at(inputs[0], pattern)
    elif made_by(x, Transpose):
        result = values_at(inputs[0], pattern.T)
    elif made_by(x, Neg):
        result = -values_at(inputs[0], pattern)
    elif made_by(x, MulSD) and all(inputs[1].broadcastable):
        # What is not stored stays zero, even if the factor is infinite.
        items = values_at(inputs[0], pattern)
        result = math.switch(math.eq(items, 0), 0, items * inputs[1].dimshuffle(()))
    elif made_by(x, Spread):
        result = spread_over(inputs[0], pattern, x.owner.op.axis)
    elif made_by(x, blas.Dot) and used_once(x):
        result = RowProducts()(inputs[0], inputs[1].T, pattern)
    else:
        return None
    return [fitted(result, node.outputs[0])]


@register_canonicalize("sparse")
@local_optimizer([MulSS])
def local_mul_spread(node: Apply[Operand]) -> Sequence[Variable] | None:
    """x * spread(g) -> x, scaled by g."""
    for x, spread in (node.inputs, node.inputs[::-1]):
        if made_by(spread, Spread):
            g, axis = spread.owner.inputs[0], spread.owner.op.axis
            return [node.outputs[0].type.filter_variable(x * (g[:, None] if axis == 1 else g))]
    return None


@register_canonicalize("sparse")
@local_optimizer([SamplingDot])
def local_sampling_dot(node: Apply[Operand]) -> Sequence[Variable] | None:
    """sampling_dot(x, y, p) -> p, with its data times the products of the rows."""
    x, y, p = *node.inputs[:2], merged(node.inputs[2])
    return [with_data(csm_data(p) * RowProducts()(x, y, p), p)]


@register_canonicalize("sparse")
@local_optimizer([Usmm])
def local_usmm(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """usmm(alpha, x, y, z) -> the expression that it stands for, which ends as one node again."""
    alpha, x, y, z = node.inputs
    return [fitted(z + alpha * Dot()(x, y), node.outputs[0])]


def _arrays(x: Operand) -> list[Tensor]:
    """Return the indices, indptr, shape and data of `x`, without building it if that can be."""
    if made_by(x, Transpose):
        indices, indptr, shape, data = _arrays(x.owner.inputs[0])
        return [indices, indptr, shape[::-1], data]
    if made_by(x, WithData):
        data, pattern = x.owner.inputs
        return [*_arrays(pattern)[:3], data]
    if made_by(x, CSM) and all(v.dtype == "int32" for v in x.owner.inputs[1:3]):
        data, *structure = x.owner.inputs
    else:
        data, *structure = csm_properties(x)
    return [*structure, data]


@register_specialize("sparse")
@local_optimizer([Dot, StructuredDot])
def local_structured_dot(node: Apply[Operand]) -> Sequence[Variable] | None:
    """dot(x, y) -> CompressedProduct, for one sparse and one dense matrix of real numbers."""
    (x, y), (out,) = node.inputs, node.outputs
    if out.dtype not in NATIVE_DTYPES or all(map(_is_sparse_variable, node.inputs)):
        return None
    if _is_sparse_variable(x):
        return [CompressedProduct(x.format)(*_arrays(x), y)]
    flipped = as_sparse_variable(y).T
    return [CompressedProduct(flipped.format)(*_arrays(flipped), x.T).T]


@register_specialize("sparse")
@local_optimizer([RowProducts])
def local_row_products(node: Apply[Operand]) -> Sequence[Variable] | None:
    """RowProducts -> SampledProduct, for real numbers."""
    x, y, pattern = node.inputs
    if x.dtype not in NATIVE_DTYPES:
        return None
    return [SampledProduct(as_sparse_variable(pattern).format)(*_arrays(pattern)[:3], x, y)]


@local_optimizer([Add, Sub])
def local_accumulate_sparse_product(node: Apply[Tensor]) -> Sequence[Variable] | None:
    """z + alpha * dot(x, y) -> one CompressedProduct, which in place touches few rows of z."""
    (out,) = node.outputs
    is_sum = bool(operands(out, Add))
    if not (is_sum or operands(out, Sub)) or out.ndim != 2:
        return None
    # Of three or more terms, only the last can be split off without regrouping the sum.
    for k in range(2) if is_sum and node.nin == 2 else [node.nin - 1]:
        term = _peeled(Scaled(node.inputs[k], 1 if is_sum else -1))
        product, rest = term.core, node.inputs[:k] + node.inputs[k + 1 :]
        if (
            made_by(product, CompressedProduct)
            and product.owner.nin == 5
            and product.type == out.type
            and used_once(product)
            and any(x.type == out.type for x in rest)
        ):
            z = math.add(*rest) if len(rest) > 1 else rest[0]
            return [product.owner.op(*product.owner.inputs, term.scale(), z)]
    return None


optdb.register("UsmmOpt", in2out(local_accumulate_sparse_product), 2.4, "fast_run", "sparse")
