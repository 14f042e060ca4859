"""The constants of an inner graph, which are arguments of its node as well.

Such a constant stays written into the graph, where rewrites and derivatives see its value. An
inner input *stands for* it, and takes its place if the argument is replaced or differentiated for.
"""

from __future__ import annotations

from collections.abc import Container, Sequence

from theano.gof.compare import is_same_graph
from theano.gof.graph import Constant, Variable
from theano.gradient.backward import zero_gradient
from theano.gradient.route import connection_pattern


def inner_inputs(
    outer: Sequence[Variable],
) -> tuple[list[Variable], list[tuple[Variable, Variable]]]:
    """Return an input for each of `outer`, and the pairs that turn its graph into the inner one."""
    inputs = [var.type(var.name) for var in outer]
    for var, inner in zip(outer, inputs):
        if isinstance(var, Constant):
            inner.tag.stands_for = var.clone()
    return inputs, [(var, vars(x.tag).get("stands_for", x)) for var, x in zip(outer, inputs)]


def _constants(inputs: Sequence[Variable]) -> dict[int, Constant]:
    return {k: x.tag.stands_for for k, x in enumerate(inputs) if "stands_for" in vars(x.tag)}


def unfixed(
    inputs: Sequence[Variable], given: Sequence[Variable], varied: Container[int] = ()
) -> list[tuple[Variable, Variable]]:
    """Pair with its inner input each constant that is not what is `given`, or that is `varied`."""

    def holds(var: Variable, constant: Constant) -> bool:
        return isinstance(var, Constant) and (var.data is constant.data or var.equals(constant))

    return [
        (constant, inputs[k])
        for k, constant in _constants(inputs).items()
        if k in varied or not holds(given[k], constant)
    ]


def outer_pairs(
    inputs: Sequence[Variable], given: Sequence[Variable]
) -> list[tuple[Variable, Variable]]:
    """Return the pairs that turn an expression of `inputs` into one of what they are `given`."""
    return [*zip(inputs, given), *((c, given[k]) for k, c in _constants(inputs).items())]


def inner_connections(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> list[list[bool]]:
    """Return which `outputs` each of `inputs` affects, itself or as the constant it stands for."""
    constants = _constants(inputs)
    rows = connection_pattern([*inputs, *constants.values()], outputs)
    for k, row in zip(constants, rows[len(inputs) :]):
        rows[k] = [a or b for a, b in zip(rows[k], row)]
    return rows[: len(inputs)]


def without_idle_tangents(
    given: Sequence[Variable], points: Sequence[Variable | None]
) -> list[Variable | None]:
    """Return `points`, with None in place of the zeros that ``Rop`` supplies for constants."""
    return [
        None
        if isinstance(x, Constant) and point is not None and is_same_graph(point, zero_gradient(x))
        else point
        for x, point in zip(given, points)
    ]
