"""Constant folding."""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.graph import Apply, Constant
from theano.gof.op import evaluate
from theano.gof.opt import local_optimizer
from theano.tensor.rewrites.stages import register_everywhere


@register_everywhere("fast_compile")
@local_optimizer(None)
def constant_folding(node: Apply) -> Any:
    """f(constants) -> the constant that it gives."""
    for var in node.inputs:
        if not isinstance(var, Constant):
            return None
    if not node.op.do_constant_folding(node):
        return None
    try:
        with np.errstate(all="ignore"):
            values = evaluate(node, [var.data for var in node.inputs])
        return [out.type.Constant(out.type, value) for out, value in zip(node.outputs, values)]
    except Exception:
        # The node stays. If it is ever run, it reports the error with the user's line.
        return None
