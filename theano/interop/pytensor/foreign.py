"""Ops of ours that stand for what has no row, and that run PyTensor's own Python code."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from pytensor.graph import basic as theirs
from pytensor.graph.op import Op as TheirOp
from pytensor.graph.type import Type as TheirType
from pytensor.tensor.random.op import RandomVariable

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Cell
from theano.gof.op import Op
from theano.gof.type import generic
from theano.interop.pytensor.types import their_value, type_for
from theano.scalar.base import ScalarOp
from theano.scalar.types import Scalar, get_scalar_type
from theano.tensor.type import is_tensor


class Performed(Op):
    """Runs the ``perform`` of the op of PyTensor's `node`."""

    def __init__(self, node: theirs.Apply, advances_in_place: bool = False) -> None:
        self.node, self.name = node, str(node.op)
        self.view_map = dict(node.op.view_map)
        self.destroy_map = {0: [0]} if advances_in_place else {}
        #: Our optimizer does not know that the op overwrites these, so it gets copies.
        self.copied = [
            k for ks in node.op.destroy_map.values() for k in ks if not advances_in_place
        ]
        self.kinds = [x.type for x in node.inputs]
        node.op.prepare_node(node, None, None, "py")

    def make_node(self, *inputs: Variable) -> Apply:
        return Apply(self, inputs, [type_for(x.type).make_variable() for x in self.node.outputs])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        values = list(map(their_value, self.kinds, inputs))
        for position in self.copied:
            values[position] = copy.deepcopy(values[position])
        self.node.op.perform(self.node, values, output_storage)
        for cell, out in zip(output_storage, node.outputs):
            if is_tensor(out):
                cell[0] = np.asarray(cell[0], out.dtype)

    def do_constant_folding(self, node: Apply) -> bool:
        has_opinion = type(self.node.op).do_constant_folding is not TheirOp.do_constant_folding
        return not has_opinion

    def inplace_pairs(self, node: Apply) -> Sequence[tuple[int, int]]:
        """Copying a generator takes longer than most draws do."""
        is_draw = isinstance(self.node.op, RandomVariable) and not self.destroy_map
        return [(0, 0)] if is_draw else []

    def with_inplace(self, pairs: dict[int, int]) -> Performed:
        op = copy.copy(self.node.op)
        op.inplace, op.destroy_map = True, {0: [0]}
        outputs = [x.type() for x in self.node.outputs]
        return Performed(theirs.Apply(op, self.node.inputs, outputs), True)

    def __str__(self) -> str:
        return self.name


class PerformedOnItems(ScalarOp):
    """Runs the ``impl`` of the scalar `op`, or its NumPy function, for results of `dtypes`."""

    __props__ = ("op", "dtypes")

    def __init__(self, op: TheirOp, dtypes: Sequence[str]) -> None:
        super().__init__(name=str(op))
        self.op, self.dtypes, self.nout = op, tuple(dtypes), len(dtypes)
        self.nfunc_spec = vars(type(op)).get("nfunc_spec")

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        return [get_scalar_type(dtype) for dtype in self.dtypes]

    def impl(self, *inputs: Any) -> Any:
        results = self.op.impl(*inputs)
        return results if self.nout == 1 else tuple(results)


class Exported(Op):
    """Turns a tensor without axes into the number that PyTensor's type `kind` holds."""

    __props__ = ("kind",)

    def __init__(self, kind: TheirType) -> None:
        self.kind = kind

    def make_node(self, x: Variable) -> Apply:
        return Apply(self, [x], [generic()])

    def perform(self, node: Apply, inputs: list[object], output_storage: list[Cell]) -> None:
        output_storage[0][0] = their_value(self.kind, inputs[0])
