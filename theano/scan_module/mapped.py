"""`vmap`: a function of variables, applied to each item along an axis."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from theano.compile.draws import is_replay
from theano.gof.graph import Apply, Variable, new_nodes
from theano.scalar import logic
from theano.scalar.weak import marked, passed_on, weak_of
from theano.scan_module.body import row_of
from theano.scan_module.frontend import build_loop, stand_in
from theano.scan_module.stacking import Batch
from theano.tensor.axes import one_axis
from theano.tensor.shape import require, shape_i, unbroadcast
from theano.tensor.type import is_tensor
from theano.tensor.var import Tensor, as_tensor_variable

#: An axis, or None for no axis; or a list, tuple or dict of these, shaped like the values.
Axes: TypeAlias = "int | None | Sequence[Axes] | Mapping[Any, Axes]"


def _each(visit: Callable[[Any, int | None], object], tree: object, axes: Axes, role: str) -> Any:
    """Return `tree`, a nest of lists, tuples and dicts, with `visit` applied to its leaves."""
    is_nested = isinstance(axes, (list, tuple, dict))
    if isinstance(tree, dict):
        if is_nested and not (isinstance(axes, dict) and axes.keys() == tree.keys()):
            raise ValueError(f"{role} has {axes!r} for a dict with the keys {list(tree)}")
        own: Any = axes if is_nested else dict.fromkeys(tree, axes)
        return {key: _each(visit, value, own[key], role) for key, value in tree.items()}
    if isinstance(tree, (list, tuple)):
        own = axes if is_nested else [axes] * len(tree)
        if isinstance(own, dict) or len(own) != len(tree):
            raise ValueError(f"{role} has {axes!r} for {len(tree)} values")
        parts = [_each(visit, value, axis, role) for value, axis in zip(tree, own)]
        return getattr(type(tree), "_make", type(tree))(parts)
    if is_nested:
        raise ValueError(f"{role} has {axes!r} for the single value {tree}")
    return visit(tree, None if axes is None else operator.index(axes))  # type: ignore[arg-type]


def _moved(x: Tensor, source: int, target: int) -> Tensor:
    order = list(range(x.ndim))
    order.insert(one_axis(target, x.ndim), order.pop(one_axis(source, x.ndim)))
    return x if order == sorted(order) else x.dimshuffle(order)


def _draws(node: Apply) -> bool:
    has_state = any(getattr(x.tag, "is_rng", False) for x in node.inputs)
    return (node.op.may_draw and has_state and not is_replay(node)) or node.op.draws_anew


class _Call:
    """One application of a mapped function."""

    def __init__(self, fn: Callable[..., object], args: object, in_axes: Axes) -> None:
        self.fn, self.args, self.in_axes = fn, args, in_axes
        self.stacks: list[Tensor] = []
        _each(self._collect, args, in_axes, "in_axes")
        if not self.stacks:
            raise ValueError("vmap needs an argument to map over, but in_axes names none")
        count, *others = (shape_i(stack, 0) for stack in self.stacks)
        same = [logic.eq(count, other) for other in others]
        message = "the arguments of vmap differ in the length of their mapped axes"
        self.stacks = [require(stack, ValueError, message, *same) for stack in self.stacks]
        self.count = shape_i(self.stacks[0], 0)

    def _collect(self, value: Any, axis: int | None) -> None:
        if axis is not None:
            x = as_tensor_variable(value)
            if not x.ndim:
                raise ValueError(f"vmap cannot map over {x}, a scalar; give None in in_axes")
            stack = unbroadcast(_moved(x, axis, 0), 0)
            self.stacks.append(stack if stack is x else marked(stack, passed_on(x)))

    def results(self, *rows: Variable) -> list[Tensor]:
        """Return the leaves of what the function gives for `rows`, and keep its `tree`."""
        given, leaves = iter(rows), []
        args = _each(lambda x, a: x if a is None else next(given), self.args, self.in_axes, "")
        self.tree = self.fn(*args)

        def collect(value: Any, axis: object) -> None:
            var = value if isinstance(value, Variable) else as_tensor_variable(value)
            if not is_tensor(var):
                raise TypeError(f"vmap can only stack tensors, but {var} is a {var.type}")
            leaves.append(var)

        _each(collect, self.tree, None, "")
        return leaves


def vmap(fn: Callable[..., object], in_axes: Axes = 0, out_axes: Axes = 0) -> Callable[..., Any]:
    """Return a function that applies `fn` to each item along an axis, and stacks the results.

    It gives what a Python loop would, but whole ops work on the whole batch.

    :param fn: takes variables, or lists, tuples and dicts of them, and returns the like.
    :param in_axes: the axis to map over, for all arguments or for each. None passes an argument
        on as it is, as are keyword arguments.
    :param out_axes: where the results get their new axis. None is for a result that is the same
        for all items.

    >>> import theano, theano.tensor as T
    >>> rows = T.dmatrix()
    >>> theano.vmap(lambda row: T.dot(row, row))(rows).eval({rows: [[1, 2], [3, 4]]}).tolist()
    [5.0, 25.0]
    """

    @functools.wraps(fn)
    def mapped(*args: object, **keywords: object) -> Any:
        call = _Call(functools.partial(fn, **keywords), args, in_axes)
        rows = [stand_in(row_of(stack), stack, True) for stack in call.stacks]
        with new_nodes() as made:
            leaves = call.results(*rows)
        batch = Batch(call.count, zip(rows, call.stacks))
        if any(map(_draws, made)):  # each item has a draw of its own, as each step of a loop has
            values = stacks = build_loop(call.results, call.stacks, None, None).stacks
        else:
            values, stacks = batch(leaves), batch.stacks(leaves)
        found: Iterator[tuple[Tensor, Tensor, Tensor]] = zip(leaves, values, stacks)

        def place(_: object, axis: int | None) -> Tensor:
            leaf, value, stack = next(found)
            if axis is None and value.ndim > leaf.ndim:
                raise ValueError(f"out_axes has None for {leaf}, which differs between the items")
            return value if axis is None else marked(_moved(stack, 0, axis), weak_of(leaf))

        return _each(place, call.tree, out_axes, "out_axes")

    return mapped
