"""Forward-mode differentiation, which needs nothing of an op but its gradient."""

from __future__ import annotations

from collections.abc import Sequence

from theano.gof.graph import Apply, Variable
from theano.gof.hints import TypeVar
from theano.gof.op import PureOp, derived_R_op
from theano.gof.utils import overrides
from theano.gradient.backward import (
    Backward,
    added,
    conformed,
    is_discrete,
    pulled_back,
    summed_by_key,
    zero_gradient,
)
from theano.gradient.markers import is_disconnected, refuse_null
from theano.gradient.route import Route

Term = TypeVar("Term", bound=Variable | None)


def _defined(term: Term, node: Apply) -> Term:
    refuse_null(term, "{} forwards", node.op)
    return term


@derived_R_op.fill
def transposed_gradient(node: Apply, tangents: Sequence[Variable | None]) -> list[Variable | None]:
    """Return the tangent of each output of `node`, or None for zero.

    The gradient is linear in the gradients of the outputs, and its own gradient for those is the
    transposed map. Their values play no part, so zeros serve.
    """
    probes = [zero_gradient(out) for out in node.outputs]
    live = [
        probe
        for probe, out in zip(probes, node.outputs)
        if not (is_discrete(out) or is_disconnected(probe))
    ]
    if not live:
        return [None] * len(probes)
    gradients = pulled_back(node, probes, [k for k, t in enumerate(tangents) if t is not None])
    pairs = [
        (_defined(g, node), t) for g, t in zip(gradients, tangents, strict=True) if t is not None
    ]
    seeds = summed_by_key((g, conformed(g, t)) for g, t in pairs if not is_disconnected(g))
    backward = Backward(seeds, live, [*node.inputs, *node.outputs])
    return [_defined(backward.total(probe), node) for probe in probes]


class Forward(Route):
    """The derivatives of `results` along `directions`, a map from variables to their tangents.

    `tangents` lacks the variables whose tangent is zero.
    """

    def __init__(self, results: Sequence[Variable], directions: dict[Variable, Variable]) -> None:
        super().__init__(results, list(directions))
        self.tangents = dict(directions)
        for step in self.steps:
            if isinstance(step, Apply):
                self._push_forward(step)
            else:
                self._add(step, self.tangents.get(self.stand_ins[step]))

    def _add(self, var: Variable, tangent: Variable | None) -> None:
        if tangent is not None and not is_disconnected(tangent) and not is_discrete(var):
            tangent = conformed(var, tangent)
            self.tangents[var] = (
                added([self.tangents[var], tangent]) if var in self.tangents else tangent
            )

    def _push_forward(self, node: Apply) -> None:
        tangents = [self.tangents.get(var) for var in node.inputs]
        if self.depends.isdisjoint(node.outputs) or all(tangent is None for tangent in tangents):
            return
        if overrides(node.op, PureOp, "R_op"):
            # An op's own R_op may count on a tangent for each input that can have one.
            tangents = [_zero_or_none(x) if t is None else t for x, t in zip(node.inputs, tangents)]
            results = node.op.R_op(list(node.inputs), tangents)
        else:
            results = transposed_gradient(node, tangents)
        if not isinstance(results, (list, tuple)) or len(results) != len(node.outputs):
            raise ValueError(
                f"the R_op of {node.op} must return a list of {len(node.outputs)} results"
            )
        for out, tangent in zip(node.outputs, results):
            self._add(out, _defined(tangent, node))


def _zero_or_none(var: Variable) -> Variable | None:
    return None if is_discrete(var) or is_disconnected(zero := zero_gradient(var)) else zero
