"""Elemwise: a scalar op applied to each item of tensors that are broadcast together."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TypeGuard, cast

import numpy as np

from theano.codegen.program import (
    Axes,
    Builder,
    Load,
    Map,
    Program,
    Store,
    loop_lengths,
    varying_axes,
)
from theano.configdefaults import config
from theano.gof.graph import Apply, Variable, VariableT
from theano.gof.hints import Array, Cell
from theano.gof.op import outputs_of
from theano.gof.utils import overrides
from theano.gradient.backward import has_holes, with_holes
from theano.gradient.markers import is_disconnected, is_null
from theano.gradient.route import connections
from theano.printing.formula import separated
from theano.scalar import base as scalar_base
from theano.scalar.base import ScalarOp
from theano.scalar.casts import second
from theano.scalar.operators import Numeric, TensorLike
from theano.scalar.types import get_scalar_type
from theano.tensor.axes import shape_padleft
from theano.tensor.loops.op import LoopOp
from theano.tensor.masks import masked, split_mask, with_zeros_kept
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


@functools.lru_cache(maxsize=4096)
def _scalar_node(
    op: ScalarOp, dtypes: tuple[str, ...], settings: tuple[str, str]
) -> Apply[Numeric]:
    return op.make_node(*[get_scalar_type(dtype).make_variable() for dtype in dtypes])


def scalar_node(op: ScalarOp, inputs: Sequence[Tensor]) -> Apply[Numeric]:
    """Return a node that applies `op` to one item of each of `inputs`."""
    return _scalar_node(
        op, tuple([x.type.dtype for x in inputs]), (config.floatX, config.cast_policy)
    )


class Elemwise(LoopOp):
    """Applies `scalar_op` to each item. Inputs of lower rank are padded on the left.

    `inplace_pattern` maps an output to the input that it overwrites. `nfunc_spec` has no effect;
    the scalar op's own is used.
    """

    is_elementwise = True

    def __init__(
        self,
        scalar_op: ScalarOp,
        inplace_pattern: Mapping[int, int] | None = None,
        name: str | None = None,
        nfunc_spec: object = None,
        openmp: bool | None = None,
    ) -> None:
        self.scalar_op, self.inplace_pattern = scalar_op, dict(inplace_pattern or {})
        self.openmp = openmp
        self.destroy_map = {out: [position] for out, position in self.inplace_pattern.items()}
        how = (
            f"}}{sorted(self.inplace_pattern.items())}" if self.inplace_pattern else ",no_inplace}"
        )
        self.name = name or f"Elemwise{{{scalar_op}{how}"

    gives_truth = property(lambda self: self.scalar_op.gives_truth)
    keeps_truth = property(lambda self: self.scalar_op.keeps_truth)
    makes_holes = property(lambda self: self.scalar_op.makes_holes)
    span = property(lambda self: type(self.scalar_op).span)

    def operands(self, inputs: Sequence[object]) -> slice | None:
        return None if self.inplace_pattern else self.scalar_op.item_operands

    def copied_inputs(self, node: Apply[Tensor], index: int) -> dict[int, Tensor]:
        part = self.operands(node.inputs) if self.scalar_op.only_copies else None
        return dict(list(enumerate(node.inputs))[part]) if part else {}

    def for_truths(self) -> Elemwise:
        other = self.scalar_op.for_truths()
        return self if other is self.scalar_op else elemwise_of(other)

    def make_node(self, *inputs: TensorLike) -> Apply[Tensor]:
        variables = [as_tensor_variable(x) for x in inputs]
        types = [out.type for out in scalar_node(self.scalar_op, variables).outputs]
        ndim = max([len(x.type.broadcastable) for x in variables])
        variables = [
            x if x.type.ndim == ndim else shape_padleft(x, ndim - x.type.ndim) for x in variables
        ]
        pattern = [all(flags) for flags in zip(*[x.type.broadcastable for x in variables])]
        outputs = [TensorType(each.dtype, pattern).make_variable() for each in types]
        for out, position in self.inplace_pattern.items():
            if outputs[out].type != variables[position].type:
                raise TypeError(
                    f"{self} cannot write a {outputs[out].type} over a {variables[position].type}"
                )
        return Apply(self, variables, outputs)

    @staticmethod
    def operand_axes(node: Apply[Tensor]) -> list[Axes]:
        """Return where each input of `node` lies in its loop."""
        loop = varying_axes(node.outputs[0].type.broadcastable)
        return [tuple([-1 if x.type.broadcastable[a] else a for a in loop]) for x in node.inputs]

    def program(self, node: Apply[Tensor]) -> Program | None:
        if len(node.outputs) != 1:
            return None
        loop = tuple(varying_axes(node.outputs[0].type.broadcastable))
        builder = Builder(len(loop))
        args = [
            builder.add(Load(x.type.dtype, k, axes))
            for k, (x, axes) in enumerate(zip(node.inputs, self.operand_axes(node)))
        ]
        return builder.program([Store(self.add_steps(node, builder, args), loop)])

    def add_steps(self, node: Apply[Tensor], builder: Builder, args: Sequence[int]) -> int:
        """Add what computes `node` from the steps `args`, and return the position of the result."""
        return builder.add(Map(node.outputs[0].type.dtype, self.scalar_op, tuple(args)))

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        if len(inputs) > 1:
            loop_lengths(self.operand_axes(node), inputs)
        results = self.scalar_op.compute(inputs, [out.type.dtype for out in node.outputs])
        results = [
            r.copy() if r.base is not None or any(r is x for x in inputs) else r for r in results
        ]
        for out, (cell, result) in enumerate(zip(output_storage, results)):
            target = inputs[self.inplace_pattern[out]] if out in self.inplace_pattern else None
            if isinstance(target, np.ndarray) and target.flags.writeable:
                target[...] = result
                result = target
            cell[0] = result

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        dims = []
        for axis in range(node.outputs[0].ndim):
            given = [
                shape[axis]
                for x, shape in zip(node.inputs, shapes)
                if not x.type.broadcastable[axis]
            ]
            dims.append(
                next(
                    (n for n in given if scalar_base.literal_value(n) is not None),
                    given[0] if given else 1,
                )
            )
        return [dims] * len(node.outputs)

    def connection_pattern(self, node: Apply[Tensor]) -> Sequence[Sequence[bool]]:
        """Return the scalar op's pattern."""
        return connections(scalar_node(self.scalar_op, node.inputs))

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return self.L_op(inputs, outputs_of(self, *inputs), output_grads)

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> Sequence[Variable]:
        if self.inplace_pattern:
            outputs = outputs_of(Elemwise(self.scalar_op), *inputs)
        gz, mask = split_mask(output_grads[0]) if len(outputs) == 1 else (output_grads[0], ())
        terms = self.scalar_op.L_op([*inputs], [*outputs], [gz, *output_grads[1:]])
        if len(outputs) == 1 and has_holes(gz):
            # Marked here too, so that they are still known under a mask.
            terms = [with_holes(with_zeros_kept(t, gz)) if _is_value(t) else t for t in terms]
        if mask:
            terms = [
                output_grads[0] if term is gz else masked(term, mask) if _is_value(term) else term
                for term in terms
            ]
        return [_sum_to_input(term, x, outputs[0]) for term, x in zip(terms, inputs, strict=True)]

    def leaves_loops(self, node: Apply[Tensor], stacked: Sequence[bool]) -> bool:
        return not self.inplace_pattern

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Sequence[Tensor] | None:
        results = outputs_of(self.with_inplace({}) if self.inplace_pattern else self, *inputs)
        return [
            x if x.dtype == o.dtype else x.astype(o.dtype) for x, o in zip(results, node.outputs)
        ]

    def inplace_pairs(self, node: Apply[Tensor]) -> Sequence[tuple[int, int]]:
        return [(0, k) for k, x in enumerate(node.inputs) if x.type == node.outputs[0].type]

    def with_inplace(self, pairs: dict[int, int]) -> Elemwise:
        return Elemwise(self.scalar_op, pairs, openmp=self.openmp)

    def notation(self, node: Apply[Tensor]) -> list[str | Variable]:
        """Write an operator, or else a call."""
        symbol = getattr(self.scalar_op, "symbol", None)
        if symbol is None:
            name = "fill" if self.scalar_op == second else self.scalar_op
            return [f"{name}(", *separated(node.inputs, ", "), ")"]
        return [
            "(" + symbol * (self.scalar_op.nin == 1),
            *separated(node.inputs, f" {symbol} "),
            ")",
        ]

    def __eq__(self, other: object) -> bool:
        return self is other or (
            type(other) is type(self)
            and self.scalar_op == other.scalar_op
            and self.inplace_pattern == other.inplace_pattern
        )

    def __hash__(self) -> int:
        return hash(self.scalar_op)

    def __str__(self) -> str:
        return self.name


class DialectElemwise(Elemwise):
    """Stands for the Elemwise of each dialect's variant of `scalar_op`, and equals them all."""

    def make_node(self, *inputs: TensorLike) -> Apply[Tensor]:
        return elemwise_of(self.scalar_op.in_dialect()).make_node(*inputs)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Elemwise)
            and type(other.scalar_op) is type(self.scalar_op)
            and not other.inplace_pattern
        )

    __hash__ = Elemwise.__hash__


def _is_value(term: object) -> TypeGuard[Tensor]:
    if isinstance(term, Variable):
        return not (is_disconnected(term) or is_null(term))
    return term is not None


def _sum_to_input(term: Variable, x: Tensor, out: Tensor) -> Variable:
    """Sum a gradient in the shape of `out` over the axes along which `x` was broadcast."""
    if not _is_value(term):
        return term
    term = as_tensor_variable(term)
    if term.type.broadcastable != out.type.broadcastable:
        term = second(out, term)
    axes = [
        a
        for a, (narrow, wide) in enumerate(zip(x.type.broadcastable, out.type.broadcastable))
        if narrow and not wide
    ]
    return term.sum(axes, keepdims=True) if axes else term


@functools.lru_cache(maxsize=1024)
def elemwise_of(scalar_op: ScalarOp) -> Elemwise:
    """Return the Elemwise of `scalar_op`."""
    return Elemwise(scalar_op)


def tensor_op(scalar_op: ScalarOp) -> Elemwise:
    """Return the Elemwise of `scalar_op`, or of each dialect's variant if it has variants."""
    has_variants = overrides(scalar_op, ScalarOp, "in_dialect")
    return DialectElemwise(scalar_op) if has_variants else elemwise_of(scalar_op)


@scalar_base.elementwise.fill
def _apply_elementwise(scalar_op: ScalarOp, *inputs: object, **kwargs: object) -> Tensor:
    return elemwise_of(scalar_op)(*inputs, **kwargs)


def scalar_op_of(var: Variable) -> ScalarOp | None:
    """Return the scalar op that computes `var` item by item into fresh memory, or None."""
    op = var.owner and var.owner.op
    return op.scalar_op if isinstance(op, Elemwise) and not op.inplace_pattern else None


def operands(var: VariableT, kind: type[ScalarOp]) -> list[VariableT] | None:
    """Return the inputs from which a scalar op of the class `kind` computes `var`, or None."""
    found = var.owner.inputs if var.owner and type(scalar_op_of(var)) is kind else None
    return cast("list[VariableT] | None", found)
