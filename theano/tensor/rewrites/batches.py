"""Rewrites of batched products."""

from __future__ import annotations

from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer
from theano.tensor.blas import BatchedDot
from theano.tensor.rewrites.matching import fitted
from theano.tensor.rewrites.stages import register_specialize
from theano.tensor.var import Tensor


@register_specialize
@local_optimizer([BatchedDot])
def local_batched_vectors(node: Apply[Tensor, BatchedDot]) -> Replacements:
    """Inner or outer products of two batches of vectors -> one loop, not a BLAS call each."""
    (x, y), (out,) = node.inputs, node.outputs
    (batch, one_row, one_term), one_column = x.broadcastable, y.broadcastable[2]
    # Axes that differ in pattern would be broadcast, where the product would have failed.
    if (batch, one_term) != y.broadcastable[:2] or out.dtype in ("bool", "float16"):
        return None
    if one_term:
        return [x * y]
    if one_row and one_column:
        return [fitted((x * y.dimshuffle(0, 2, 1)).sum(2, keepdims=True), out)]
    return None
