"""Which ops of a compiled function run in Python."""

from __future__ import annotations

from collections import Counter

from theano.compile.function_module import Function
from theano.gof.graph import nodes_in_order
from theano.interop.pytensor.foreign import Performed, PerformedOnItems
from theano.scan_module.body import Iteration


def fallbacks(function: object) -> dict[str, int]:
    """Return the ops of `function` that run through their own ``perform``, and how many of each.

    It is a function of PyTensor's that was compiled with our mode, or one of PyMC's around that.
    """
    for attribute in "_pytensor_function", "f", "vm":
        if not isinstance(function, Function):
            function = getattr(function, attribute, function)
    if not isinstance(function, Function):
        raise TypeError(f"{function} was not compiled with theano.interop.pytensor.mode")
    found: Counter[str] = Counter()
    graphs = [function.maker.fgraph.outputs]
    while graphs:
        for node in nodes_in_order((), graphs.pop()):
            if isinstance(node.op, Iteration):
                graphs.append(node.op.body.outputs())
            op = getattr(node.op, "scalar_op", node.op)
            if isinstance(op, (Performed, PerformedOnItems)):
                found[str(op)] += 1
    return dict(found)
