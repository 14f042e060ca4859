"""The canonical forms ``(c * a * b) / (x * y)`` and ``(c + a + b) - (x + y)``.

Integers may be regrouped freely. Floats can lose a result that way, so they need the tag
``regroup``. A tree is rebuilt only when that makes it smaller.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, cast

import numpy as np

from theano.compile.mode import optdb
from theano.gof.graph import Apply
from theano.gof.hints import Array
from theano.gof.opt import LocalOptimizer, Replacements
from theano.scalar import arithmetic
from theano.scalar.base import literal_value
from theano.scalar.dtypes import KIND
from theano.tensor import math
from theano.tensor.elemwise import scalar_op_of
from theano.tensor.rewrites.matching import fitted, literal_like, only_client, used_once
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.tensor.rewrites.matching import Mapped

#: For each class of scalar op in a tree, which inputs it inverts.
Flips: TypeAlias = dict[type, tuple[int, ...]]
SUMS: Flips = {arithmetic.Add: (), arithmetic.Sub: (0, 1), arithmetic.Neg: (1,)}
PRODUCTS: Flips = {
    arithmetic.Mul: (),
    arithmetic.TrueDiv: (0, 1),
    arithmetic.Inv: (1,),
    arithmetic.Neg: (0,),
}


def is_inner(var: Tensor, flips: Flips) -> TypeGuard[Mapped]:
    """Tell whether the op that computes `var` can be a part of a tree."""
    kind = type(scalar_op_of(var))
    if (
        kind is arithmetic.TrueDiv
        and var.owner
        and all(KIND[x.dtype] in "biu" for x in var.owner.inputs)
    ):
        return False  # it is computed in a wider dtype than that of its result
    return kind in flips and var.dtype not in ("bool", "float16")


class Tree:
    """The leaves within `depth` ops of `root`, each on side 0 or on side 1, which is inverted."""

    def __init__(self, root: Tensor, flips: Flips, depth: int = -1) -> None:
        self.root = root
        self.leaves: tuple[list[Tensor], list[Tensor]] = ([], [])
        self.numbers: tuple[list[Array], list[Array]] = ([], [])
        self.ops: Counter[type] = Counter()
        stack = [(root, 0, depth)]
        while stack:
            var, side, left = stack.pop()
            may_open = var is root or (left and var.dtype == root.dtype and used_once(var))
            if may_open and is_inner(var, flips):
                kind, inputs = type(var.owner.op.scalar_op), var.owner.inputs
                self.ops[kind] += 1
                sides = flips[kind] or [0] * len(inputs)
                stack += reversed([(x, side ^ flip, left - 1) for x, flip in zip(inputs, sides)])
            elif (value := literal_value(var)) is not None:
                self.numbers[side].append(np.asarray(value).astype(root.dtype))
            else:
                self.leaves[side].append(var)
        self.models = [*self.leaves[0], *self.leaves[1]]
        self.count = len(self.numbers[0]) + len(self.numbers[1])

    def cancel(self) -> bool:
        """Remove the leaves that stand on both sides, and tell whether there were any."""
        common = Counter(self.leaves[0]) & Counter(self.leaves[1]) if self.leaves[1] else None
        for side in self.leaves if common else ():
            left, kept = Counter(common), []
            for leaf in side:
                left[leaf] -= 1
                kept += [leaf] * (left[leaf] < 0)
            side[:] = kept
        return bool(common)

    def totals(self, ufunc: np.ufunc) -> list[Any]:
        """Return the constants of each side, combined."""
        dtype = self.root.dtype
        return [ufunc.reduce(np.array(side, dtype), dtype=dtype) for side in self.numbers]

    def joined(self, op: Callable[..., Tensor], side: int, number: object = None) -> Tensor | None:
        """Return `number`, if any, and the leaves of `side`, combined by `op`; None for nothing."""
        parts: list[Tensor] = [] if number is None else [literal_like(self.root, number)]
        parts += [leaf.astype(self.root.dtype) for leaf in self.leaves[side]]
        return op(*parts) if len(parts) > 1 else parts[0] if parts else None


class TreeSimplifier(LocalOptimizer):
    """Simplifies a tree of one operator and its inverse, whose dtype is of one of `kinds`."""

    flips: Flips

    def __init__(self, kinds: str) -> None:
        self.kinds = kinds

    def tracks(self) -> Sequence[type]:
        return list(self.flips)

    def transform(self, node: Apply) -> Replacements:
        root = cast("Tensor", node.outputs[0])
        if KIND[root.dtype] not in self.kinds or not is_inner(root, self.flips):
            return None
        parent = only_client(root)
        if parent and is_inner(parent.outputs[0], self.flips):
            if parent.outputs[0].dtype == root.dtype:
                return None
        tree = Tree(root, self.flips)
        with np.errstate(all="ignore"):
            result = self.simplified(tree)
        return None if result is None else [fitted(result, root, tree.models)]

    def simplified(self, tree: Tree) -> Tensor | None:
        """Return a smaller expression for `tree`, or None."""
        raise NotImplementedError


class AddCanonizer(TreeSimplifier):
    """(x + 2) - (y + 2) -> x - y, (x + y) - y -> x, x + 0 -> x."""

    flips = SUMS

    def simplified(self, tree: Tree) -> Tensor | None:
        number = np.subtract(*tree.totals(np.add))
        if not np.isfinite(number):
            return None
        is_trivial = len(tree.models) + tree.count == 1 and tree.ops[arithmetic.Add]
        if not (
            tree.cancel()
            or tree.count > (number != 0)
            or tree.ops[arithmetic.Neg] + tree.ops[arithmetic.Sub] > 1
            or is_trivial
        ):
            return None
        plus, minus = tree.joined(math.add, 0, number or None), tree.joined(math.add, 1)
        if minus is None:
            return literal_like(tree.root, 0) if plus is None else plus
        return -minus if plus is None else plus - minus


class MulCanonizer(TreeSimplifier):
    """(2 * x) / (2 * y) -> x / y, (x * y) / y -> x, x * 0 -> 0, (-x) / (-y) -> x / y."""

    flips = PRODUCTS

    def simplified(self, tree: Tree) -> Tensor | None:
        above, below = tree.totals(np.multiply)
        number = above / below if tree.numbers[1] else above
        negations = tree.ops[arithmetic.Neg]
        number = np.negative(number) if negations % 2 else number
        if not np.isfinite([number, above, below]).all():
            return None
        if any(value == 0 for value in tree.numbers[0]):
            return literal_like(tree.root, 0)
        if (
            KIND[tree.root.dtype] in "fc"
            and min(map(abs, (number, above, below))) < np.finfo(number).tiny
        ):
            return None
        is_unit = number == 1 or np.negative(number) == 1
        divisions = tree.ops[arithmetic.TrueDiv] + tree.ops[arithmetic.Inv]
        is_trivial = len(tree.models) + tree.count == 1 and tree.ops[arithmetic.Mul]
        if not (
            tree.cancel()
            or tree.count + negations > 1
            or (tree.count and is_unit)
            or divisions > 1
            or is_trivial
        ):
            return None
        top, bottom = (
            tree.joined(math.mul, 0, None if is_unit else number),
            tree.joined(math.mul, 1),
        )
        if bottom is not None:
            result = math.inv(bottom) if top is None else top / bottom
        elif top is not None:
            result = top
        else:
            return literal_like(tree.root, number)
        return -result if is_unit and number != 1 else result


local_mul_canonizer = register_canonicalize(MulCanonizer("iu"), name="local_mul_canonizer")
local_add_canonizer = register_canonicalize(AddCanonizer("iu"), name="local_add_canonizer")
optdb["canonicalize"].register("local_mul_regroup", MulCanonizer("fc"), "regroup")
optdb["canonicalize"].register("local_add_regroup", AddCanonizer("fc"), "regroup")
