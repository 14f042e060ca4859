"""``einsum``: NumPy orders the products, and each becomes one product of matrices."""

from __future__ import annotations

import operator
import re
import string
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from theano.gof.hints import DTypeLike
from theano.scalar import logic
from theano.scalar.weak import weak_of
from theano.tensor.contraction import Labelled, Labels, contract
from theano.tensor.diagonals import diagonal
from theano.tensor.shape import require, shape_i
from theano.tensor.sharedvar import TensorSharedVariable
from theano.tensor.standard.lengths import known_shape
from theano.tensor.var import Tensor, as_tensor_variable
from theano.tensor.widening import together

_LETTERS = string.ascii_uppercase + string.ascii_lowercase
_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")
#: Up to this many operands, every order is tried.
_MOST_FOR_SEARCH = 5
#: What an unknown length is taken for, unless the sizes would then overflow.
_USUAL_LENGTH = 64


def _spelled(sublist: Iterable[Any]) -> str:
    """Return a list of numbers and ``...`` as subscripts."""
    items = list(sublist)
    if not all(n is ... or 0 <= operator.index(n) < len(_LETTERS) for n in items):
        raise ValueError(f"the subscripts of einsum must be from 0 to 51, got {items}")
    return "".join("..." if n is ... else _LETTERS[n] for n in items)


def _labels(term: str, ndim: int | None, dots: int = 0) -> list[Hashable]:
    """Return the labels of an operand's `ndim` axes, or of a result in which ``...`` has `dots`.

    The axes of an ellipsis are numbered from its end, with negative integers.
    """
    match = _TERM.fullmatch(term)
    if match is None:
        raise ValueError(f"the subscripts {term!r} may hold only letters and one ellipsis")
    before, ellipsis, after = match.groups()
    dots = dots if ndim is None else ndim - len(before + after)
    if dots < 0 or (dots and not ellipsis):
        fault = "lack the ellipsis" if ndim is None else f"do not fit a tensor of {ndim} dimensions"
        raise ValueError(f"the subscripts {term!r} {fault}")
    return [*before, *range(-dots, 0), *after]


def _parsed(subscripts: str, operands: Sequence[Tensor]) -> tuple[list[Labelled], list[Hashable]]:
    """Return the operands with their labels, and the labels of the result."""
    given, arrow, wanted = subscripts.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(operands):
        raise ValueError(f"{subscripts!r} is for {len(terms)} operands, got {len(operands)}")
    factors = [Labelled(x, _labels(term, x.ndim)) for x, term in zip(operands, terms)]
    counts = Counter(label for x in factors for label in x.labels)
    if not arrow:
        wanted = "..." + "".join(sorted(n for n in counts if isinstance(n, str) and counts[n] == 1))
    result = _labels(wanted, None, sum(isinstance(label, int) for label in counts))
    if len(set(result)) < len(result) or not counts.keys() >= set(result):
        raise ValueError(
            f"in {subscripts!r}, the result must have distinct letters of the operands"
        )
    return factors, result


def _distinct(x: Labelled) -> Labelled:
    """Return the diagonal of each pair of axes that have one label."""
    var, labels = x.var, list(x.labels)
    while repeated := [label for label in labels if labels.count(label) > 1]:
        i, j, *_ = (k for k, label in enumerate(labels) if label == repeated[0])
        message = f"the axes {repeated[0]!r} of one operand of einsum differ in length"
        var = require(var, ValueError, message, logic.eq(shape_i(var, i), shape_i(var, j)))
        var = diagonal(var, 0, i, j)
        labels = [*(label for k, label in enumerate(labels) if k not in (i, j)), repeated[0]]
    return Labelled(var, labels)


def _summed(x: Labelled, kept: Labels) -> Labelled:
    gone = [label for label in x.labels if label not in kept]
    if not gone:
        return x
    total = x.var.sum(x.axes(gone), None if weak_of(x.var) else x.var.dtype)
    return Labelled(total, [label for label in x.labels if label in kept])


def _pair(a: Labelled, b: Labelled, kept: Labels) -> Labelled:
    """Return the product of `a` and `b`, summed over the labels that are not `kept`."""
    a, b = _summed(a, [*kept, *b.labels]), _summed(b, [*kept, *a.labels])
    labels = list(dict.fromkeys([*a.labels, *b.labels]))
    result = [label for label in labels if label in kept]
    if result == labels or set(a.labels) == set(b.labels):  # no item is used in two sums
        return _summed(Labelled(a.arranged(labels).var * b.arranged(labels).var, labels), kept)
    return Labelled(contract(a, b, result, [n for n in result if isinstance(n, int)]), result)


def _path(factors: list[Labelled], result: Labels, optimize: object) -> Sequence[Sequence[int]]:
    """Return the positions of the factors of each step. Its product goes to the end of the list."""
    if len(factors) < 3 or optimize is False:
        return [range(len(factors))]
    lengths: dict[Hashable, int] = {}
    for x in factors:
        shape = known_shape(x.var)
        if isinstance(x.var, TensorSharedVariable):
            shape = list(x.var.get_value(borrow=True, return_internal_type=True).shape)
        lengths.update((label, n) for label, n in zip(x.labels, shape) if n)
    usual = min(_USUAL_LENGTH, int(2 ** (48 / max(1, *(len(x.labels) for x in factors)))))
    numbers = {n: k for k, n in enumerate(dict.fromkeys(n for x in factors for n in x.labels))}
    arguments: list[Any] = []
    for x in factors:
        blank = np.broadcast_to(False, [lengths.get(label, usual) for label in x.labels])
        arguments += [blank, [numbers[label] for label in x.labels]]
    if optimize is True:
        optimize = "optimal" if len(factors) <= _MOST_FOR_SEARCH else "greedy"
    # NumPy's bound on memory would leave several factors to one loop, which we do not have.
    how: Any = (optimize, 2**62) if isinstance(optimize, str) else optimize
    path: list[Any] = np.einsum_path(
        *arguments, [numbers[label] for label in result if label in numbers], optimize=how
    )[0]
    return path[1:]


def einsum(*operands: Any, dtype: DTypeLike | None = None, optimize: object = True) -> Tensor:
    """Return the sum of products that Einstein's convention describes, as ``numpy.einsum`` does.

    The arguments are the subscripts and then the operands, or operands that alternate with lists
    of numbers. `optimize` is a method or a path of ``numpy.einsum_path``, or False to multiply from
    left to right. The order goes by the lengths of constants and of shared variables' present
    values, and takes all other lengths to be equal.

    >>> T.einsum("bij,bkj->bik", np.ones((5, 2, 3)), np.ones((5, 4, 3))).eval().shape
    (5, 2, 4)
    >>> T.einsum("ii", np.eye(3)).eval()
    array(3.)
    """
    if len(operands) < 2:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(operands[0], str):
        subscripts, *given = operands
    else:
        given, lists = list(operands[:-1:2]), operands[1::2]
        subscripts = ",".join(map(_spelled, lists))
        subscripts += f"->{_spelled(operands[-1])}" if len(operands) % 2 else ""
    variables = [as_tensor_variable(x) for x in given]
    variables = together(variables)[0] if dtype is None else [x.astype(dtype) for x in variables]
    factors, result = _parsed(subscripts, variables)
    factors = [x.without(x.single()) for x in map(_distinct, factors)]
    for step in _path(factors, result, optimize):
        product, *waiting = (factors[k] for k in step)
        factors = [x for k, x in enumerate(factors) if k not in step]
        while waiting:
            other = waiting.pop(0)
            needed = [label for x in (*factors, *waiting) for label in x.labels]
            product = _pair(product, other, [*result, *needed])
        factors.append(product)
    (product,) = factors
    return _summed(product, result).arranged(result).var
