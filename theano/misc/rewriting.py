"""Tools for users' rewrites of tensors, which ``theano.tensor.opt`` exports."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable
from theano.gof.hints import DTypeLike
from theano.gof.op import Op
from theano.gof.opt import LocalOptimizer
from theano.scalar.base import literal_value
from theano.scalar.operators import TensorLike
from theano.tensor.creation import alloc
from theano.tensor.rewrites.matching import fitted, literal_like, used_once
from theano.tensor.shape import patternbroadcast, shape_i
from theano.tensor.var import Tensor, as_tensor_variable


def broadcast_like(
    value: TensorLike, template: Tensor, fgraph: FunctionGraph, dtype: DTypeLike | None = None
) -> Tensor:
    """Return `value` with the shape and pattern of `template`, a variable of `fgraph`.

    The dtype is `dtype`, or else that of `template`.
    """
    if template not in fgraph.variables:
        raise ValueError(f"the template {template} is not a variable of this graph")
    value = as_tensor_variable(value).astype(dtype or template.dtype)
    lengths = [shape_i(template, axis) for axis in range(template.ndim)]
    return patternbroadcast(alloc(value, *lengths), template.broadcastable)


class Canonizer(LocalOptimizer):
    """Brings a tree of three ops to the form ``inverse(main(c, a, b), main(x, y))``.

    `main`, such as ``mul``, is commutative and takes any number of inputs; `inverse` is then
    ``true_div``, and `reciprocal` is ``inv``, which is only produced if `use_reciprocal`. What
    stands on both sides cancels. ``calculate(num, denum, aslist=True, out_type=...)`` combines
    two lists of numbers into a list of one, or into an empty list for the neutral element.
    """

    def __init__(
        self,
        main: Op[Tensor],
        inverse: Op[Tensor],
        reciprocal: Op[Tensor],
        calculate: Callable[..., Any],
        use_reciprocal: bool = True,
    ) -> None:
        self.main, self.inverse, self.reciprocal = main, inverse, reciprocal
        self.calculate, self.use_reciprocal = calculate, use_reciprocal

    def tracks(self) -> list[Op[Tensor]]:
        return [self.main, self.inverse, self.reciprocal]

    def _walk(self, root: Tensor) -> tuple[list[Tensor], list[Tensor], list[Op[Tensor]]]:
        """Return the plain leaves, the inverted ones, and the ops from the root down."""
        sides: tuple[list[Tensor], list[Tensor]] = ([], [])
        stack, ops = [(root, 0)], []
        while stack:
            var, side = stack.pop()
            is_inner = var.owner and var.owner.op in self.tracks() and var.dtype == root.dtype
            if not (var.owner and is_inner) or (
                var is not root and var.fgraph and not used_once(var)
            ):
                sides[side].append(var)
                continue
            op, inputs = var.owner.op, var.owner.inputs
            ops.append(op)
            flips = [0] * len(inputs) if op == self.main else [0, 1][-len(inputs) :]
            stack += reversed([(x, side ^ flip) for x, flip in zip(inputs, flips)])
        return *sides, ops

    def get_num_denum(self, input: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Return the leaves of the tree at `input`: the plain ones, and the inverted ones."""
        return self._walk(input)[:2]

    def merge_num_denum(self, num: list[Tensor], denum: list[Tensor]) -> Tensor:
        """Return the expression that has these leaves."""
        top, bottom = (self.main(*x) if x[1:] else x[0] if x else None for x in (num, denum))
        if top is None and bottom is not None and self.use_reciprocal:
            return self.reciprocal(bottom)
        if top is None:
            top = as_tensor_variable(self.calculate([], [], aslist=False))
        return top if bottom is None else self.inverse(top, bottom)

    def transform(self, node: Apply) -> list[Variable] | None:
        if node.op not in self.tracks():
            return None
        root = cast("Tensor", node.outputs[0])
        *sides, ops = self._walk(root)
        num, denum = ([x for x in side if literal_value(x) is None] for side in sides)
        models = [*num, *denum]
        for var in list(num):
            if var in denum:
                num.remove(var)
                denum.remove(var)
        numbers = [[v for v in map(literal_value, side) if v is not None] for side in sides]
        combined = self.calculate(*numbers, aslist=True, out_type=root.type) if any(numbers) else []
        if not np.isfinite(combined).all():
            return None
        num = [*(literal_like(root, value) for value in combined), *num]
        # A tree that has the form already is left alone, so that the rewrite comes to rest.
        inner = [self.main] * ((len(num) > 1) + (len(denum) > 1))
        if len(num) + len(denum) >= sum(map(len, sides)) and ops[bool(denum) :] == inner:
            return None
        num, denum = ([x.astype(root.dtype) for x in side] for side in (num, denum))
        return [fitted(self.merge_num_denum(num, denum), root, models)]
