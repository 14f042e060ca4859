"""Turns a graph for one item of a batch into a graph for all of them.

Each node is replaced by its op's ``batching_rule``, or else by its ``simpler`` form. What has
neither runs in a loop over the items, which takes in the following nodes until the results have one
shape for all items. A branch is computed only for the items that take it.
"""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from theano.compile.draws import is_replay, replaying
from theano.compile.recompute import Block
from theano.compile.substitute import Substitution
from theano.configparser import change_flags
from theano.gof.graph import Apply, Constant, Variable, new_nodes, postorder
from theano.gof.laziness import certain_inputs, is_conditional
from theano.gof.op import with_test_values
from theano.gof.trace import not_recording
from theano.gof.utils import as_list
from theano.gradient.matrices import for_each_index, for_each_item
from theano.ifelse import ifelse
from theano.scalar import casts, logic
from theano.scan_module.batching import traced
from theano.scan_module.body import conformed_to, row_of, stack_type
from theano.tensor.cumulative import cumsum
from theano.tensor.joining import concatenate
from theano.tensor.picking import flatnonzero
from theano.tensor.rewrites.shapes import shapes_from_outside
from theano.tensor.shape import shape_i, unbroadcast
from theano.tensor.stacks import repeated
from theano.tensor.static import uniform_value
from theano.tensor.type import is_tensor
from theano.tensor.var import Tensor, constant


class Batch:
    """The values of variables for `count` items, given the `stacks` of some of them.

    A batch may be some of the items of an `outer` one, which `chosen` takes from a stack.
    """

    def __init__(
        self,
        count: Tensor,
        stacks: Iterable[tuple[Variable, Variable]] = (),
        outer: Batch | None = None,
        chosen: Callable[[Tensor], Tensor] = lambda stack: stack,
    ) -> None:
        self.count, self.outer, self.chosen = count, outer, chosen
        #: The stack of a variable, or what stands for it if that is the same for all items.
        self.values: dict[Variable, Any] = dict(stacks)
        #: Variables whose shapes may differ between items, so that they exist only in a loop.
        self.ragged: set[Variable] = set()

    def __call__(self, outputs: Sequence[Variable]) -> list[Any]:
        """Return the stack of each of `outputs`, or a plain value if it is the same for all."""
        # The graph has its dtypes, and they must stay.
        with not_recording(), change_flags(compute_test_value="off"):
            self._walk(outputs)
            self._loop([var for var in dict.fromkeys(outputs) if var in self.ragged])
        return with_test_values([self._value(var) for var in outputs])

    def stacks(self, outputs: Sequence[Variable]) -> list[Tensor]:
        """Return the stack of each of `outputs`."""
        return [
            value if _is_stack(value, var) else repeated(value, self.count)
            for var, value in zip(outputs, self(outputs))
        ]

    def _unless_ragged(self, outputs: Sequence[Variable]) -> list[Any] | None:
        self._walk(outputs)
        return [*map(self._value, outputs)] if self.ragged.isdisjoint(outputs) else None

    def _is_known(self, var: Variable) -> bool:
        """Tell whether `var` has been dealt with, here or in a batch around this one."""
        if var in self.values or var in self.ragged:
            return True
        outer = self.outer
        if outer is None or not outer._is_known(var) or var in outer.ragged:
            return var.owner is None  # what is ragged out there is computed again
        value = outer._value(var)
        self.values[var] = self.chosen(value) if _is_stack(value, var) else value
        return True

    def _value(self, var: Variable) -> Any:
        return self.values.get(var, var)

    def _varies(self, var: Variable) -> bool:
        return var in self.ragged or _is_stack(self._value(var), var)

    def _owners(self, variables: Iterable[Variable]) -> list[Apply]:
        return [cast("Apply", var.owner) for var in variables if not self._is_known(var)]

    def _certain(self, node: Apply) -> list[Apply]:
        """Return the nodes that `node` needs whichever branch is taken."""
        sides = [
            list(postorder(self._owners(side), lambda n: self._owners(certain_inputs(n))))
            for side in node.op.branch_inputs(node) or ()
        ]
        in_both = set(sides[0]).intersection(sides[1]) if sides else ()  # their order is not used
        return [*self._owners(certain_inputs(node)), *in_both]

    def _walk(self, outputs: Sequence[Variable]) -> None:
        roots = self._owners(outputs)
        needed = set(postorder(roots, self._certain))
        for node in list(postorder(roots, lambda node: self._owners(node.inputs))):
            if node in needed and not self._is_known(node.outputs[0]):
                self._lift(node)

    def _lift(self, node: Apply) -> None:
        """Find the values of the outputs of `node`."""
        if is_conditional(node):
            results = self._branches(node)
        elif not any(map(self._varies, node.inputs)):
            results = self._with_inputs(node, [self._value(x) for x in node.inputs])
        elif not self.ragged.isdisjoint(node.inputs):
            results = None
        elif (rule := self._by_rule(node)) is not None:
            results = as_list(rule)
        else:
            results = self._by_parts(node)
        if results is None:
            self.ragged.update(node.outputs)
            self._loop(self._steady(node.outputs))
            return
        for var, result in zip(node.outputs, results, strict=True):
            kind = stack_type(var) if _is_stack(result, var) else var.type
            self.values[var] = var if result is var else traced(conformed_to(kind, result), var)

    def _by_rule(self, node: Apply) -> Variable | Sequence[Variable] | None:
        inputs = [self._value(x) for x in node.inputs]
        return node.op.batching_rule(node, inputs, [self._varies(x) for x in node.inputs])

    def _by_parts(self, node: Apply) -> Sequence[Variable] | None:
        with new_nodes() as made:
            simpler = node.op.simpler(node)
            results = None if simpler is None else self._unless_ragged(simpler)
        if results is None or not isinstance(node.op, Block):
            return results
        with replaying() if is_replay(node) else contextlib.nullcontext():
            return node.op.enclosing(results, made)

    @staticmethod
    def _with_inputs(node: Apply, inputs: list[Variable]) -> Sequence[Variable]:
        is_same = all(new is old for new, old in zip(inputs, node.inputs))
        return (node if is_same else node.clone_with_new_inputs(inputs)).outputs

    def _branches(self, node: Apply) -> Sequence[Variable] | None:
        otherwise, then = node.op.branch_inputs(node) or ((), ())
        condition = self([node.inputs[0]])[0]
        if self._varies(node.inputs[0]):
            rows = [flatnonzero(test(condition, 0)) for test in (logic.neq, logic.eq)]
            yes, no = (Batch(shape_i(r, 0), (), self, operator.itemgetter(r)) for r in rows)
        else:
            yes, no = (Batch(self.count, (), self) for _ in range(2))
        first, second = yes._unless_ragged(then), no._unless_ragged(otherwise)
        if first is None or second is None:
            return None
        if not self._varies(node.inputs[0]):
            varied = [
                k for k, _ in enumerate(then) if yes._varies(then[k]) or no._varies(otherwise[k])
            ]
            for k in varied:
                (first[k],), (second[k],) = yes.stacks([then[k]]), no.stacks([otherwise[k]])
            if varied:
                return ifelse(condition, first, second)
            return self._with_inputs(node, [condition, *first, *second])
        if not all(map(is_tensor, node.outputs)):
            return None
        first, second = yes.stacks(then), no.stacks(otherwise)
        ones = logic.neq(condition, 0).astype("int64")
        places = logic.switch(ones, cumsum(ones), yes.count + cumsum(1 - ones)) - 1
        mixed = [concatenate(pair)[places] for pair in zip(first, second)]
        return ifelse(no.count, ifelse(yes.count, mixed, second), first)

    def _region(self, outputs: Sequence[Variable]) -> tuple[list[Variable], list[Variable]]:
        """Return where the ragged part above `outputs` starts, and then what it reads there."""

        def parents(var: Variable) -> Sequence[Variable]:
            is_inside = var in self.ragged or not self._is_known(var)
            return var.owner.inputs if var.owner and is_inside else ()

        edge = [v for v in postorder(outputs, parents) if v not in self.ragged]
        edge = [var for var in edge if self._is_known(var) and not isinstance(var, Constant)]
        return edge, [self._value(var) for var in edge]

    def _steady(self, outputs: Sequence[Variable]) -> list[Variable]:
        """Return those of the ragged `outputs` whose shapes are the same for all items."""
        edge, values = self._region(outputs)
        inputs = [var.type() for var in edge]
        copies = [*map(Substitution(zip(edge, inputs), True), outputs)]
        shapes = [
            tuple(shape_i(value, value.ndim - var.ndim + a) for a in range(var.ndim))
            if is_tensor(var) and is_tensor(value)
            else None
            for var, value in zip(edge, values)
        ]
        fixed = [None if _is_stack(value, var) else value for var, value in zip(edge, values)]
        found = shapes_from_outside(inputs, copies, fixed, shapes)
        return [var for var, shape in zip(outputs, found) if is_tensor(var) and shape is not None]

    def _loop(self, outputs: Sequence[Variable]) -> None:
        """Stack the ragged `outputs`, item by item."""
        if not outputs:
            return
        edge, values = self._region(outputs)

        def step(k: Variable) -> list[Variable]:
            items = [x[k] if _is_stack(x, var) else x for var, x in zip(edge, cast("Any", values))]
            return [*map(Substitution(zip(edge, items), True, copy_nodes=True), outputs)]

        self.values.update(zip(outputs, for_each_index(step, self.count)))
        self.ragged.difference_update(outputs)


def _is_stack(value: Variable, var: Variable) -> bool:
    return is_tensor(var) and is_tensor(value) and value.ndim > var.ndim


@for_each_item.fill
def _for_each_item(fn: Callable[..., Sequence[Variable]], stacks: Sequence[Tensor]) -> list[Any]:
    def item_of(stack: Tensor) -> Tensor:
        row, value = row_of(stack), uniform_value(stack)
        return row if value is None else casts.second(row, constant(value, dtype=stack.dtype))

    with change_flags(compute_test_value="off"):
        stacks = [unbroadcast(stack, 0) for stack in stacks]
        items = [*map(item_of, stacks)]
        results, batch = fn(*items), Batch(shape_i(stacks[0], 0), zip(items, stacks))
        tensors = batch.stacks([*filter(is_tensor, results)])
    found = iter(with_test_values(tensors))
    return [next(found) if is_tensor(result) else result for result in results]
