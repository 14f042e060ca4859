"""`map_variables`: a replacement that also reaches the steps of loops."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence

from theano.compile.builders import OpFromGraph
from theano.compile.substitute import Substitution
from theano.gof.graph import Apply, Constant, Variable, inputs, postorder
from theano.gof.op import outputs_of
from theano.scan_module.op import Scan

Replacer = Callable[[Variable], Variable]


def map_variables(
    replacer: Replacer, graphs: Sequence[Variable], additional_inputs: object = ()
) -> list[Variable]:
    """Return `graphs` with each variable, also inside loops, replaced by what `replacer` gives.

    The walk goes from the results to the inputs, and on into each replacement. Variables that a
    replacement brings in are found by themselves, so `additional_inputs` has no effect.
    """
    chosen: dict[Variable, Variable] = {}
    brought_in: set[Variable] = set()

    def parents(var: Variable) -> list[Variable]:
        new = chosen[var] = replacer(var)
        if new is not var and var in postorder([new], lambda v: v.owner.inputs if v.owner else ()):
            brought_in.add(var)  # the replacement wraps the variable, which is not replaced again
            return var.owner.inputs if var.owner else []
        return new.owner.inputs if new.owner else []

    built: dict[Variable, Variable] = {}
    twins: dict[Apply, list[Variable]] = {}

    def rebuilt(var: Variable) -> Variable:
        node = var.owner
        if node is not None and node not in twins:
            twins[node] = _applied(replacer, node, [built[x] for x in node.inputs])
        return var if node is None else twins[node][var.index or 0]

    for var in postorder(graphs, parents):
        if var in brought_in:
            built[var] = Substitution({var: rebuilt(var)}, True)(chosen[var])
        else:
            built[var] = rebuilt(chosen[var])
    return [built[var] for var in graphs]


def _applied(replacer: Replacer, node: Apply, given: list[Variable]) -> list[Variable]:
    if isinstance(node.op, OpFromGraph):
        raise NotImplementedError("map_variables cannot enter an OpFromGraph; map its graph first")
    if not isinstance(node.op, Scan):
        is_same = all(a is b for a, b in zip(given, node.inputs))
        return (node if is_same else node.clone_with_new_inputs(given)).outputs
    body, own = node.op.body, set(node.op.body.inputs())
    results = map_variables(lambda v: v if v in own else replacer(v), body.outputs())
    outer = [v for v in inputs(results) if v not in own and not isinstance(v, Constant)]
    inner = [var.type(var.name) for var in outer]
    results = list(map(Substitution(zip(outer, inner), True), results))
    body = body.with_graph([*body.inputs(), *inner], results)
    op = copy.copy(node.op)
    op.body = body
    return list(outputs_of(op, *given, *outer))
