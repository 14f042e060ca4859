"""Turns a loop of at least one step into work before it, a smaller loop, and work after it.

What depends on the invariants alone is computed once. Products of sequences with invariants are
done for all steps before the loop. Products that no later step needs, and sums of products over
the steps, are done after it, on stacks of their operands.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import cast

from theano.compile.mode import Mode
from theano.gof.fg import FunctionGraph
from theano.gof.graph import (
    Apply,
    Constant,
    Variable,
    VariableT,
    ancestors,
    nodes_in_order,
)
from theano.gof.laziness import Branches, is_conditional
from theano.scalar.arithmetic import Add
from theano.scalar.weak import dtype_of
from theano.scan_module.batching import Stacked, batched, summed_products, traced
from theano.scan_module.body import (
    Arguments,
    Body,
    Carry,
    Emit,
    Results,
    row_of,
    stack_type,
    steady_shapes,
)
from theano.scan_module.stepping import Loop
from theano.tensor import math
from theano.tensor.blas import Dot
from theano.tensor.elemwise import Elemwise, operands
from theano.tensor.rewrites.matching import fitted, made_by
from theano.tensor.shape import Shape_i
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor

# Products are found by their plain form, and fusion must wait until the work has been moved.
_BEFORE_FUSION = 4


def simplified(body: Body, mode: Mode) -> Body:
    """Return `body` after the algebraic stages of `mode`."""
    fgraph = FunctionGraph(body.inputs(), body.outputs())
    mode.stopping_at(_BEFORE_FUSION).excluding("BlasOpt").optimizer.optimize(fgraph)
    result = body.with_graph(fgraph.inputs, fgraph.outputs)
    fgraph.disown()
    return result


class Lowering:
    """Moves work out of `body`, whose arguments are `given`."""

    def __init__(self, body: Body, given: Arguments) -> None:
        self.body, self.given = body, given
        self.nodes = nodes = nodes_in_order((), body.outputs())
        lazy = Branches(nodes, body.outputs()).regions
        self.movable = [node for node in nodes if node not in lazy and not is_conditional(node)]
        self.uses = Counter([*body.outputs(), *(x for node in nodes for x in node.inputs)])
        #: What inner variables are outside: before the loop, once or for every step.
        self.fixed: dict[Variable, Variable] = dict(zip(body.invariants, given.invariants))
        self.stacked: dict[Variable, Variable] = dict(zip(body.rows, given.sequences))
        # Stacking is not worth making the memory grow with the steps, nor work that may not be due.
        self.may_stack = body.stop is None and bool(
            body.rows or any(not e.kept for e in body.emits)
        )
        self.emitted = {emit.value for emit in body.emits if not emit.kept}
        self._find_outer_forms()

    def _outer(self, var: Variable, stacks: dict[Variable, Variable]) -> Variable | Stacked | None:
        if isinstance(var, Constant):
            return var
        return (
            self.fixed[var]
            if var in self.fixed
            else Stacked(stacks[var])
            if var in stacks
            else None
        )

    def _batched(self, node: Apply, stacks: dict[Variable, Variable]) -> Variable | None:
        """Return the stack of the results of `node`, whose inputs are fixed or have `stacks`."""
        inputs = [self._outer(x, stacks) for x in node.inputs]
        return batched(node, [x for x in inputs if x is not None])

    def _find_outer_forms(self) -> None:
        steady = {c.var: x for c, x in zip(self.body.carries, self.given.initials) if c.label}
        for node in self.movable:
            inputs = [self._outer(x, self.stacked) for x in node.inputs]
            fixed = [x for x in inputs if isinstance(x, Variable)]
            if isinstance(node.op, Shape_i) and node.inputs[0] in self.body.rows:
                self.fixed[node.out] = Shape_i(node.op.i + 1)(self.stacked[node.inputs[0]])
            elif isinstance(node.op, Shape_i) and node.inputs[0] in steady:
                self.fixed[node.out] = node.op(steady[node.inputs[0]])
            elif any(x is None for x in inputs) or not _is_pure(node):
                continue
            elif len(fixed) == len(inputs):
                self.fixed.update(zip(node.outputs, node.clone_with_new_inputs(fixed).outputs))
            elif self.may_stack and (result := self._batched(node, self.stacked)) is not None:
                self.stacked[node.out] = traced(result, node.out)

    def _split_sums(self) -> tuple[list[Carry], list[list[Tensor]]]:
        """Return the carries without the products that they merely add up, and those products."""
        carries, deferred = [], []
        for carry in self.body.carries:
            terms = (
                self._terms(cast("Tensor", carry.next))
                if self.may_stack and self.uses[carry.var] == 1
                else []
            )
            products = [
                x
                for x in terms
                if carry.var in terms and x.type == carry.var.type and self._is_product_of_steps(x)
            ]
            rest = [x.astype(dtype_of(carry.var)) for x in terms if products and x not in products]
            carries.append(
                carry._replace(next=math.add(*rest) if len(rest) > 1 else rest[0])
                if products
                else carry
            )
            deferred.append(products)
        return carries, deferred

    def _terms(self, total: Tensor) -> list[Tensor]:
        terms: list[Tensor] = []
        stack = [total]
        while stack:
            var = stack.pop()
            inner = var.type == total.type and self.uses[var] == 1 and operands(var, Add)
            stack += inner or []
            terms += [] if inner else [var]
        return terms

    def _is_product_of_steps(self, var: Tensor) -> bool:
        if not (made_by(var, Dot) and var.ndim and self.uses[var] == 1):
            return False
        return all(self._outer(x, {}) is None for x in _operands(var)) and self._are_steady(
            _operands(var)
        )

    def _are_steady(self, variables: Sequence[Variable]) -> bool:
        return self._steady.issuperset(variables)

    @functools.cached_property
    def _steady(self) -> set[Variable]:
        """The variables whose shapes are the same in each step."""
        variables = list(self.uses)
        shapes = steady_shapes(self.body, self.given, variables)
        return {var for var, shape in zip(variables, shapes) if shape is not None}

    def _late_nodes(self, carries: list[Carry], wanted: list[Variable]) -> list[Apply]:
        """Return the nodes to batch after the loop: those that only the stacks `wanted` need."""
        in_loop = set(
            ancestors([*(c.next for c in carries), *(e.value for e in self.body.emits if e.kept)])
        )
        late, needed, multiplied = [], set(wanted), self._after_products(in_loop)
        for node in reversed(self.movable) if self.may_stack else ():
            out = node.outputs[0]
            if out not in needed or out in in_loop or out in self.stacked or out in self.fixed:
                continue
            varying = [x for x in node.inputs if self._outer(x, {}) is None]
            if not all(isinstance(x.type, TensorType) for x in varying):
                continue
            stand_ins: dict[Variable, Variable] = {x: stack_type(x)() for x in varying}
            trial = self._batched(node, stand_ins)
            # Other work is as fast in the loop, where it fuses, as in a second pass over memory.
            is_worthwhile = out in multiplied or node.op.only_moves_axes
            if trial is not None and is_worthwhile and self._are_steady(varying):
                late.append(node)
                needed.update(varying)
        return late[::-1]

    def _after_products(self, in_loop: set[Variable]) -> set[Variable]:
        """Return what is, or needs, a product that neither `in_loop` nor the work before holds."""
        found: set[Variable] = set()
        for node in self.nodes:
            out = node.outputs[0]
            is_product = made_by(out, Dot) and out not in self.fixed and out not in self.stacked
            if is_product or not found.isdisjoint(node.inputs):
                found.update(var for var in node.outputs if var not in in_loop)
        return found

    def _early(self, outputs: Iterable[Variable]) -> set[Variable]:
        """Return the variables that the loop had better read from a stack than compute."""

        def is_worthwhile(var: Variable) -> bool:
            is_cheap = cast("Tensor", var).ndim or made_by(var, Elemwise)
            return var in self.emitted or made_by(var, Dot) or not is_cheap

        return {
            var
            for var in ancestors(outputs)
            if var in self.stacked and (var.owner is None or is_worthwhile(var))
        }

    def results(self) -> Results:
        """Return the results of the whole, as expressions of the arguments."""
        body = self.body
        carries, deferred = self._split_sums()
        wanted = [e.value for e in body.emits if not e.kept]
        wanted += [x for products in deferred for product in products for x in _operands(product)]
        late = self._late_nodes(carries, wanted)
        elsewhere = {*(self.stacked if self.may_stack else ()), *(node.out for node in late)}
        labels = {emit.value: emit.label for emit in body.emits}
        needed = [*wanted, *(x for node in late for x in node.inputs if self._outer(x, {}) is None)]
        emits = [
            Emit(x, labels.get(x, "an operand of a product"))
            for x in dict.fromkeys(needed)
            if x not in elsewhere
        ]
        emits += [emit for emit in body.emits if emit.kept]
        active = [
            carry for carry in carries if carry.next is not carry.var or self.uses[carry.var] > 1
        ]
        initials = dict(zip(carries, self.given.initials))
        loop = self._loop(
            body._replace(carries=tuple(active), emits=tuple(emits)),
            [initials[c] for c in active],
        )
        by_emit = {(emit.value, emit.kept): stack for emit, stack in zip(emits, loop.stacks)}
        stacks = {
            **self.stacked,
            **{value: stack for (value, kept), stack in by_emit.items() if not kept},
        }
        for node in late:
            stacks[node.out] = traced(cast("Variable", self._batched(node, stacks)), node.out)
        finals = {**initials, **dict(zip(active, loop.finals))}
        totals: list[Variable] = []
        for carry, products in zip(carries, deferred):
            factors = [cast("list[Tensor]", [stacks[x] for x in _operands(p)]) for p in products]
            sums = [traced(summed_products(*pair), p) for pair, p in zip(factors, products)]
            final, state = cast("tuple[Tensor, Tensor]", (finals[carry], carry.var))
            totals.append(fitted(sum(sums, final), state) if sums else final)
        return Results(
            loop.steps,
            totals,
            [by_emit[e.value, e.kept] if e.kept else stacks[e.value] for e in body.emits],
        )

    def _loop(self, body: Body, initials: list[Variable]) -> Results:
        """Return the results of what is left of the loop, fed with the work done before it."""
        if not body.outputs():
            return Results(self.given.n_steps, [], [])
        early = self._early(body.outputs())
        leaves = ancestors(body.outputs(), {*early, *self.fixed})
        rows = {var: row_of(self.stacked[var]) for var in leaves if var in early}
        invariants = {var: var.type(var.name) for var in leaves if var in self.fixed}
        body = body.substituted({**rows, **invariants})._replace(
            rows=tuple(rows.values()), invariants=tuple(invariants.values())
        )
        given = Arguments(
            self.given.n_steps,
            [self.stacked[var] for var in rows],
            initials,
            [self.fixed[var] for var in invariants],
        )
        return Loop(body).run(given)


def _operands(var: VariableT) -> list[VariableT]:
    return cast("list[VariableT]", var.owner.inputs) if var.owner else []


def _is_pure(node: Apply) -> bool:
    """An op without inputs is there for its effect, and some others need their place."""
    is_bound = getattr(node.op, "destroy_map", None) or node.op.draws_anew
    return bool(node.inputs) and not is_bound


def lowered(body: Body, given: Arguments, mode: Mode) -> Results:
    """Return the results of a loop of at least one step, in the form that `mode` should run."""
    if not mode.selects("fast_run", "scan", "scan_lowering"):
        return Loop(body).run(given)
    return Lowering(simplified(body, mode), given).results()
