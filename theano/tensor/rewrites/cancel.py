"""Simplifies sums and products of floats without regrouping them.

Two levels of a tree are replaced only if what is left is one operation. That rounds the exact value
once, and so is as accurate as anything that the tree could give. The rewrites carry the
canonizers' names as tags, since programs exclude them by those.
"""

from __future__ import annotations

import functools
import math as real
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from theano.gof.graph import Apply
from theano.gof.hints import Array
from theano.gof.opt import Replacements, local_optimizer
from theano.scalar.arithmetic import Abs, Add, Mul, Neg, TrueDiv
from theano.scalar.base import literal_value
from theano.scalar.dtypes import KIND
from theano.tensor import math
from theano.tensor.elemwise import operands
from theano.tensor.rewrites.canonizer import PRODUCTS, SUMS, Flips, Tree, is_inner
from theano.tensor.rewrites.matching import fitted, is_literal, literal_like, used_once
from theano.tensor.rewrites.stages import register_canonicalize
from theano.tensor.var import Tensor


def _trees(root: Tensor, flips: Flips) -> list[Tree]:
    """Return the trees of one and two levels under `root` in which something could be saved."""
    if KIND[root.dtype] not in "fc" or not is_inner(root, flips):
        return []
    inputs = root.owner.inputs
    is_deep = any(x.dtype == root.dtype and used_once(x) and is_inner(x, flips) for x in inputs)
    if not is_deep and len(set(inputs)) == len(inputs) and all(x.owner for x in inputs):
        if all(literal_value(x) is None for x in inputs):
            return []
    trees = [Tree(root, flips, depth) for depth in ((2, 1) if is_deep else (1,))]
    return [t for t in trees if all(x.imag == 0 and np.isfinite(x) for s in t.numbers for x in s)]


def _exact(numbers: list[Array]) -> list[Fraction]:
    return [Fraction(float(x.real)) for x in numbers]


def _held(number: Fraction, root: Tensor) -> Tensor | None:
    """Return `number` as a constant like `root`, or None if that would round it."""
    if abs(number) > float(np.finfo(root.dtype).max):
        return None
    value = literal_like(root, float(number))
    return value if Fraction(float(value.data.real.item())) == number else None


def _replacement(tree: Tree, size: int, build: Callable[[], Tensor | None]) -> Replacements:
    """Return what `build` gives, unless its `size`, in ops and operands, is no smaller."""
    if size >= len(tree.models) + tree.count + tree.ops.total():
        return None
    result = build()
    return None if result is None else [fitted(result, tree.root, tree.models)]


def _without_units(node: Apply[Tensor], kind: type[Add | Mul]) -> Replacements:
    """Drop the zeros of a sum or the ones of a product, and keep the order of the rest."""
    (out,) = node.outputs
    rest = [x for x in operands(out, kind) or () if not is_literal(x, kind.identity)]
    if not 1 < len(rest) < node.nin or KIND[out.dtype] not in "fc":
        return None
    return [fitted(node.op(*[x.astype(out.dtype) for x in rest]), out)]


@register_canonicalize("local_add_canonizer")
@local_optimizer(list(SUMS))
def local_add_canonizer_of_floats(node: Apply[Tensor]) -> Replacements:
    """(x + y) - y -> x, (x + 2) - (y + 2) -> x - y, x + 0 -> x, -(-x) -> x."""
    (root,) = node.outputs
    for tree in _trees(root, SUMS):
        tree.cancel()
        plus, minus = tree.leaves
        if len(plus) + len(minus) > 2:
            continue
        number = Fraction(sum(_exact(tree.numbers[0])) - sum(_exact(tree.numbers[1])))
        count = len(plus) + len(minus) + bool(number)
        ops = max(count - 1, 0) + (bool(minus) and not (plus or number))
        if count <= 2 and (result := _replacement(tree, count + ops, lambda: _sum(tree, number))):  # noqa: B023
            return result
    return _without_units(node, Add)


def _sum(tree: Tree, number: Fraction) -> Tensor | None:
    plus, minus = ([x.astype(tree.root.dtype) for x in side] for side in tree.leaves)
    if number or not (plus or minus):
        if (value := _held(number, tree.root)) is None:
            return None
        plus.insert(0, value)
    if plus and minus:
        return plus[0] - minus[0]
    total = functools.reduce(math.add, plus or minus)
    return total if plus else -total


@register_canonicalize("local_mul_canonizer")
@local_optimizer(list(PRODUCTS))
def local_mul_canonizer_of_floats(node: Apply[Tensor]) -> Replacements:
    """(x * y) / y -> x, (2 * x) / (2 * y) -> x / y, x * 1 -> x, x * 0 -> 0, -x / -y -> x / y."""
    (root,) = node.outputs
    for tree in _trees(root, PRODUCTS):
        if not all(tree.numbers[1]):
            continue
        if not all(tree.numbers[0]):
            return [fitted(literal_like(root, 0), root, tree.models)]
        tree.cancel()
        above, below = tree.leaves
        if len(above) + len(below) > 2 or len(below) > 1:
            continue
        top, bottom = (real.prod(_exact(side), start=Fraction(1)) for side in tree.numbers)
        number = top / bottom * (-1) ** tree.ops[Neg]
        count = len(above) + len(below) + (abs(number) != 1)
        ops = max(count - 1, len(below)) + (number == -1 and count > 0)
        size = max(count, 1) + ops
        if count <= 2 and (result := _replacement(tree, size, lambda: _product(tree, number))):  # noqa: B023
            return result
    return _without_units(node, Mul)


def _product(tree: Tree, number: Fraction) -> Tensor | None:
    above, below = ([x.astype(tree.root.dtype) for x in side] for side in tree.leaves)
    if abs(number) != 1 or not (above or below):
        if (factor := _held(number, tree.root)) is not None:
            above.insert(0, factor)
        elif above and (divisor := _held(1 / number, tree.root)) is not None:
            below.append(divisor)
        else:
            return None
        number = Fraction(1)
    if below:
        result = above[0] / below[0] if above else math.inv(below[0])
    else:
        result = math.mul(*above) if above[1:] else above[0]
    return result if number == 1 else -result


@register_canonicalize
@local_optimizer([TrueDiv])
def local_sign_of_quotient(node: Apply[Tensor]) -> Replacements:
    """x / abs(x) -> sgn(x), which is 0 at 0."""
    (out,) = node.outputs
    if not (pair := operands(out, TrueDiv)):
        return None
    x, size = pair
    if KIND[x.dtype] != "f" or not (inner := operands(size, Abs)) or inner[0] is not x:
        return None
    return [fitted(math.sgn(x), out)]
