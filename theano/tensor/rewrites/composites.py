"""The rewrite that takes a user's Composite apart."""

from __future__ import annotations

from theano.compile.mode import optdb
from theano.gof.graph import Apply
from theano.gof.opt import Replacements, local_optimizer
from theano.scalar.composite import Composite
from theano.tensor.elemwise import Elemwise
from theano.tensor.rewrites.matching import fitted
from theano.tensor.var import Tensor, as_tensor_variable


@local_optimizer([Composite])
def local_inline_composite(node: Apply[Tensor, Elemwise]) -> Replacements:
    """Elemwise(Composite(graph)) -> the graph, on tensors."""
    composite = getattr(node.op, "scalar_op", None)
    if not isinstance(composite, Composite) or node.op.destroy_map:
        return None
    results = map(as_tensor_variable, composite.inlined(node.inputs))
    return [fitted(new, old, node.inputs) for new, old in zip(results, node.outputs)]


optdb["canonicalize"].register(
    "local_inline_composite", local_inline_composite, "fast_run", "fast_compile"
)
