"""Scalar ops that are made of other scalar ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from theano.configparser import change_flags
from theano.gof import graph
from theano.gof.compare import equal_computations
from theano.gof.graph import Apply, Constant, Variable, VariableT
from theano.gof.hints import Array, TypeVar
from theano.gof.op import outputs_of
from theano.gof.trace import not_recording
from theano.gradient.backward import Backward, summed_by_key
from theano.gradient.markers import disconnected_type, is_disconnected, is_null
from theano.gradient.route import connection_pattern
from theano.scalar import logic
from theano.scalar.base import ScalarOp
from theano.scalar.operators import Numeric
from theano.scalar.types import Scalar

Value = TypeVar("Value")


def _carried_out(
    inputs: Sequence[Variable],
    outputs: Sequence[Variable],
    values: Sequence[Value],
    step: Callable[[Apply[Numeric, ScalarOp], list[Value]], Sequence[Value]],
    literal: Callable[[Constant], Value],
) -> list[Value]:
    """Return the `outputs` for these `values` of the `inputs`, with `step` for each node."""
    known = dict(zip(inputs, values, strict=True))

    def of(var: Variable) -> Value:
        return known[var] if var in known else literal(cast("Constant", var))

    for node in cast("list[Apply[Numeric, ScalarOp]]", graph.nodes_in_order(inputs, outputs)):
        known.update(zip(node.outputs, step(node, [of(x) for x in node.inputs])))
    return [of(var) for var in outputs]


def _inlined(
    inputs: Sequence[Variable], outputs: Sequence[Variable], given: Sequence[VariableT]
) -> list[VariableT]:
    with not_recording():
        results: list[Variable] = _carried_out(
            inputs, outputs, given, lambda node, xs: outputs_of(node.op, *xs), Constant.clone
        )
    return cast("list[VariableT]", results)


class Composite(ScalarOp):
    """The scalar graph from `inputs` to `outputs`, as one op.

    The optimizer takes it apart again, so that it fuses with its neighbours.
    """

    item_operands = None

    def __init__(self, inputs: Sequence[Numeric], outputs: Sequence[Numeric]) -> None:
        for var in graph.variables(inputs, outputs):
            if not isinstance(var.type, Scalar):
                raise TypeError(f"a Composite is made of scalars, but {var} is a {var.type}")
        for var in graph.orphans(inputs, outputs):
            if not isinstance(var, Constant):
                raise ValueError(f"this Composite needs {var}, which is not among its inputs")
        self.inputs, self.outputs = graph.clone(inputs, outputs)
        self.nin, self.nout = len(inputs), len(outputs)

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        with change_flags(compute_test_value="off"):
            return [out.type for out in self.inlined([kind() for kind in types])]

    def inlined(self, given: Sequence[VariableT]) -> list[VariableT]:
        """Return the outputs as expressions of `given`, which are scalars or tensors."""
        return _inlined(self.inputs, self.outputs, given)

    def compute(self, arrays: Sequence[Array], dtypes: Sequence[str]) -> list[np.ndarray]:
        def step(node: Apply[Numeric, ScalarOp], xs: list[Array]) -> list[Array]:
            kinds = node.op.output_types([Scalar(x.dtype) for x in xs])
            return node.op.compute(xs, [kind.dtype for kind in kinds])

        given = np.broadcast_arrays(*arrays)
        results = _carried_out(self.inputs, self.outputs, given, step, lambda c: np.asarray(c.data))
        return [np.array(np.broadcast_to(r, given[0].shape), d) for r, d in zip(results, dtypes)]

    def impl(self, *inputs: Any) -> Any:
        kinds = self.output_types([Scalar(np.asarray(x).dtype) for x in inputs])
        results = [r[()] for r in self.compute(inputs, [kind.dtype for kind in kinds])]
        return results[0] if self.nout == 1 else results

    def connection_pattern(self, node: Apply[Numeric]) -> list[list[bool]]:
        """Return the pattern of the graph inside."""
        return connection_pattern(self.inputs, self.outputs)

    def grad(self, inputs: list[Numeric], output_grads: list[Numeric]) -> Sequence[Variable]:
        # Differentiated as scalars, since tensors would have their broadcast axes summed.
        given = {k: g for k, g in enumerate(output_grads) if not is_disconnected(g)}
        with change_flags(compute_test_value="off"):
            xs, gzs = ([Scalar(v.dtype)() for v in side] for side in (inputs, given.values()))
            results = self.inlined(xs)
            backward = Backward(summed_by_key(zip([results[k] for k in given], gzs)), xs, ())
            terms = [backward.total(x) for x in xs]
        values = [*inputs, *given.values()]
        return [
            disconnected_type()
            if term is None
            else term
            if is_null(term)
            else _inlined([*xs, *gzs], [term], values)[0]
            for term in terms
        ]

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is type(self)
            and (self.nin, self.nout) == (other.nin, other.nout)
            and equal_computations(self.outputs, other.outputs, self.inputs, other.inputs)
        )

    __hash__ = ScalarOp.__hash__

    def __str__(self) -> str:
        names = {var: f"i{k}" for k, var in enumerate(self.inputs)}
        texts = graph.as_string(self.inputs, self.outputs, lambda var: names.get(var, str(var)))
        return self.name or f"Composite{{{', '.join(texts)}}}"


class InRange(Composite):
    """Whether x lies between low and hi. An end that is open does not belong to the range."""

    gives_truth = True

    def __init__(self, openlow: bool, openhi: bool) -> None:
        self.openlow, self.openhi = openlow, openhi
        with change_flags(compute_test_value="off", warn_float64="ignore"):
            x, low, hi = inputs = [Scalar("float64")() for _ in range(3)]
            above = (logic.gt if openlow else logic.ge).in_dialect()(x, low)
            below = (logic.lt if openhi else logic.le).in_dialect()(x, hi)
            super().__init__(inputs, [logic.and_(above, below)])
