"""The product of two tensors whose axes have labels, as one product of matrices or of stacks."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

from theano.scalar import arithmetic, logic
from theano.scalar.operators import TensorLike
from theano.tensor.axes import DimShuffle
from theano.tensor.blas import BatchedDot
from theano.tensor.products import dot, grouped
from theano.tensor.shape import require, reshape, shape_i
from theano.tensor.var import Tensor, as_tensor_variable

Labels = Sequence[Hashable]


class Labelled(NamedTuple):
    """A tensor with a label for each axis."""

    var: Tensor
    labels: Labels

    def axes(self, labels: Labels) -> list[int]:
        """Return where `labels` are."""
        return [self.labels.index(label) for label in labels]

    def length(self, label: Hashable) -> Tensor:
        """Return the length of an axis."""
        return shape_i(self.var, self.labels.index(label))

    def single(self) -> list[Hashable]:
        """Return the labels of the broadcastable axes."""
        return [label for label, flag in zip(self.labels, self.var.broadcastable) if flag]

    def arranged(self, labels: Labels) -> Labelled:
        """Return a view with these axes. Those that come or go are broadcastable."""
        if list(labels) == list(self.labels):
            return self
        order = [self.labels.index(label) if label in self.labels else "x" for label in labels]
        return Labelled(self.var.dimshuffle(order), labels)

    def without(self, labels: Collection[Hashable]) -> Labelled:
        """Return a view without some broadcastable axes."""
        return self.arranged([label for label in self.labels if label not in labels])

    def as_stored(self) -> Labelled:
        """Undo transpositions, so that the axes are likely to be in the order of memory."""
        var, order = self.var, list(self.labels)
        while var.owner and isinstance(op := var.owner.op, DimShuffle):
            if op.drop or "x" in op.new_order:
                break
            var, order = var.owner.inputs[0], [order[op.shuffle.index(a)] for a in range(var.ndim)]
        return self.arranged(order)


def _matrices(x: Labelled, stack: Labels, rows: Labels, columns: Labels) -> Tensor:
    """Return `x` as a matrix or a stack. If that takes a copy, its last axis stays the last."""
    front = [x.axes(stack)] if stack else []
    if x.labels[-1] in rows:
        return grouped(x.var, *front, x.axes(columns), x.axes(rows)).swapaxes(-1, -2)
    return grouped(x.var, *front, x.axes(rows), x.axes(columns))


def _product(a: Labelled, b: Labelled, result: Labels, checked: Collection[Hashable]) -> Tensor:
    summed = [label for label in a.labels if label not in result]
    stack = [label for label in a.labels if label in b.labels and label in result]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    # The product compares only the totals of the lengths that are merged.
    merged = [n for group in (stack, summed) if len(group) > 1 for n in group if n not in checked]
    fits = [logic.eq(a.length(label), b.length(label)) for label in merged]
    left = _matrices(a, stack, rows, summed)
    left = require(left, ValueError, "axes that are paired in a product differ in length", *fits)
    product = (BatchedDot() if stack else dot)(left, _matrices(b, stack, summed, columns))
    if not len(rows) == len(columns) == 1 or len(stack) > 1:
        lengths = [*map(a.length, [*stack, *rows]), *map(b.length, columns)]
        product = reshape(product, lengths)
    return Labelled(product, [*stack, *rows, *columns]).arranged(result).var


def _factored(x: Labelled, factors: dict[Hashable, dict[Hashable, Tensor]]) -> Labelled:
    """Return `x` with some axes replaced by several, which have these labels and lengths."""
    parts = [factors.get(label) or {label: x.length(label)} for label in x.labels]
    lengths = {label: n for part in parts for label, n in part.items()}
    return Labelled(reshape(x.var, list(lengths.values())), list(lengths))


def contract(
    a: Labelled, b: Labelled, result: Labels, stretching: Collection[Hashable] = ()
) -> Tensor:
    """Multiply `a` and `b`, and sum over the labels, which both have, that are not in `result`.

    A broadcastable axis is stretched, and so is one in `stretching` whose length turns out to be 1.
    """
    b = b.without([label for label in b.single() if label in a.labels and label in result])
    a = a.without([label for label in a.single() if label in b.labels and label in result])
    a, b = a.as_stored(), b.as_stored()
    shared = [label for label in result if label in a.labels and label in b.labels]
    # Such an axis is factored into a part of the stack, rows of `a`, and columns of `b`. Two of the
    # three lengths are 1, so where nothing is stretched, each reshape is a view.
    left: dict[Hashable, dict[Hashable, Tensor]] = {}
    right: dict[Hashable, dict[Hashable, Tensor]] = {}
    lengths = {label: (a if label in a.labels else b).length(label) for label in result}
    for label in filter(stretching.__contains__, shared):
        n, m = a.length(label), b.length(label)
        is_same = logic.eq(n, m)
        fits = is_same | logic.eq(n, 1) | logic.eq(m, 1)
        message = "the stacks of a product cannot be broadcast together"
        common = require(logic.switch(is_same, n, 1), ValueError, message, fits)
        rows, columns = logic.switch(is_same, 1, n), logic.switch(is_same, 1, m)
        left[label] = {label: common, (label, "rows"): rows}
        right[label] = {label: common, (label, "columns"): columns}
        lengths[label] = arithmetic.mul(common, rows, columns)
    if not left:
        return _product(a, b, result, ())
    wide = [part for n in result for part in ({**left[n], **right[n]} if n in left else [n])]
    product = _product(_factored(a, left), _factored(b, right), wide, left)
    return reshape(product, list(lengths.values()))


def stacked_product(a: Tensor, b: Tensor, stretches: bool) -> Tensor:
    """Return ``a @ b`` for stacks of matrices. If it `stretches`, any axis of length 1 does."""
    stack = range(2 - max(a.ndim, b.ndim), 0)
    return contract(
        Labelled(a, [*range(2 - a.ndim, 0), "row", "term"]),
        Labelled(b, [*range(2 - b.ndim, 0), "term", "column"]),
        [*stack, "row", "column"],
        stack if stretches else (),
    )


def matmul(a: TensorLike, b: TensorLike) -> Tensor:
    """Return ``a @ b``: the products of the last two axes, for which the others are broadcast.

    A vector counts as a row on the left and as a column on the right, and adds no axis.

    >>> T.matmul(np.ones((5, 2, 3)), np.ones((4, 1, 3, 7))).eval().shape
    (4, 5, 2, 7)
    """
    a, b = as_tensor_variable(a), as_tensor_variable(b)
    if a.ndim == 0 or b.ndim == 0:
        raise TypeError(f"@ cannot multiply a {a.type} by a {b.type}; use * for a scalar")
    return dot(a, b) if a.ndim == 1 or b.ndim <= 2 else stacked_product(a, b, True)
