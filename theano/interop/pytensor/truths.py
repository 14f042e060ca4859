"""Computes truth values as integers that are as wide as the floats beside them.

A density is full of comparisons and switches. One byte in a loop over doubles makes the C compiler
unroll that loop eight times, and take ten times as long. The results of the function keep their
dtypes.
"""

from __future__ import annotations

from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, applies
from theano.gof.opt import optimizer
from theano.interop.pytensor.checks import Raises
from theano.interop.pytensor.types import in_dtype
from theano.scalar import arithmetic, casts, logic
from theano.scalar.types import get_scalar_type, specific_out
from theano.scalar.weak import dtype_of
from theano.tensor.axes import DimShuffle
from theano.tensor.elemwise import Elemwise, elemwise_of
from theano.tensor.reduce import CAReduce, Quantifier, Sum
from theano.tensor.var import Tensor, constant

#: For 0 and 1, these give the same in any dtype.
_CONNECTIVES = logic.AND, logic.OR, logic.XOR, logic.Not, logic.Extremum, arithmetic.Mul


class _Widening:
    """Knows the twin, of `dtype`, of each bool that has one."""

    def __init__(self, dtype: str) -> None:
        self.dtype, self.out = dtype, specific_out(get_scalar_type(dtype))
        self.twins: dict[Tensor, Tensor] = {}

    def wide(self, x: Tensor) -> Tensor:
        """Return `x`, or its twin if it is a bool."""
        if x.dtype == "bool" and x not in self.twins:
            self.twins[x] = in_dtype(x, self.dtype)
        return self.twins.get(x, x)

    def _predicate(self, kind: type[logic.Predicate], name: str | None, *inputs: Tensor) -> Tensor:
        return elemwise_of(kind(self.out, name))(*inputs)

    def _elementwise(self, node: Apply[Tensor, Elemwise]) -> Tensor | None:
        op, inputs, dtype = node.op.scalar_op, list(map(self.wide, node.inputs)), node.out.dtype
        if isinstance(op, logic.Predicate):
            return self._predicate(type(op), op.name, *inputs)
        if isinstance(op, casts.Cast) and dtype == "bool":
            return self._predicate(logic.NEQ, "neq", *inputs, constant(0, dtype=inputs[0].dtype))
        if isinstance(op, logic.Switch):
            return node.op(inputs[0], *(inputs if dtype == "bool" else node.inputs)[1:])
        if dtype != "bool":
            converts = isinstance(op, (casts.Cast, arithmetic.Variadic, arithmetic.Sub))
            return node.op(*(in_dtype(x, dtype) for x in inputs)) if converts else None
        if isinstance(op, logic.Invert):
            return logic.not_(*inputs)
        return node.op(*inputs) if isinstance(op, (*_CONNECTIVES, casts.Second)) else None

    def result(self, node: Apply[Tensor]) -> Tensor | None:
        """Return the output of `node`, or its twin, from the twins of its inputs."""
        if type(node.op) is Elemwise and applies(node, Elemwise):
            return self._elementwise(node)
        if applies(node, Raises):
            return node.op(node.inputs[0], self.wide(node.inputs[1]))
        if dtype_of(x := node.inputs[0]) != "bool" or x not in self.twins:
            return None
        if applies(node, Quantifier):
            folded = CAReduce(node.op.scalar_op, node.op.axis)(self.wide(x))
            return folded & constant(1, dtype=self.dtype)  # that of no items has all bits set
        if applies(node, Sum):
            return Sum(node.op.axis, node.out.dtype)(self.wide(x))
        return node.op(self.wide(x)) if applies(node, DimShuffle) else None


@optimizer
def wide_truths(fgraph: FunctionGraph) -> None:
    """bool -> an integer, between the nodes that can take either."""
    nodes: list[Apply[Tensor]] = fgraph.toposort()  # type: ignore[assignment]
    has_doubles = any(dtype_of(x) == "float64" for node in nodes for x in node.outputs)
    widening = _Widening("int64" if has_doubles else "int32")
    for node in nodes:
        has_truths = any(dtype_of(x) == "bool" for x in (*node.inputs, *node.outputs))
        if not has_truths or len(node.outputs) > 1 or node not in fgraph.apply_nodes:
            continue
        if (result := widening.result(node)) is None:
            continue
        if dtype_of(result) != dtype_of(node.out):
            twin, result = result, result.astype(node.out.dtype)
            if result.dtype == "bool":
                widening.twins[result] = twin
        fgraph.replace(node.out, result, "wide_truths")
