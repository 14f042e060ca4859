"""Rewrites of the ops that find the largest item."""

from __future__ import annotations

from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer
from theano.tensor import statistics
from theano.tensor.rewrites.matching import fitted
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.var import Tensor


@register_canonicalize
@local_optimizer([statistics.MaxAndArgmax])
def local_max_and_argmax(node: Apply[Tensor, statistics.MaxAndArgmax]) -> Replacements:
    """max_and_argmax(x) -> max(x), argmax(x), of which only what is used is then computed."""
    (x,), axes = node.inputs, node.op.axis
    results = statistics.max(x, axes), statistics.argmax(x, axes)
    return [fitted(new, old) for new, old in zip(results, node.outputs)]
