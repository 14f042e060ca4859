"""Copies and comparisons of values of any type."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from theano.gof.graph import Variable
from theano.gof.hints import Array

# An algorithm's error may be this many times what disturbing its inputs does in so many tries.
_NOISE_MARGIN, _NOISY_RUNS = 300, 4


def snapshot(value: object) -> object:
    """Return a copy of `value`, or the value itself if it cannot be copied."""
    try:
        return copy.deepcopy(value)
    except TypeError:
        return value


def agree(var: Variable, a: object, b: object, exactly: bool = False) -> bool:
    """Tell whether two values of `var` are equal, by default up to rounding.

    A type under which a value differs from its own copy cannot tell, and is believed.
    """
    test = var.type.values_eq
    if not exactly:
        test = vars(var.tag).get("values_eq_approx") or var.type.values_eq_approx
    try:
        return a is b or bool(np.all(test(a, b))) or not np.all(test(a, snapshot(a)))
    except ValueError:  # the default comparison, on a container of arrays
        return True


def is_inexact(value: Any) -> bool:
    """Tell whether `value` is a dense or sparse array of floating-point or complex numbers."""
    return (isinstance(value, np.ndarray) or hasattr(value, "tocsr")) and value.dtype.kind in "fc"


def disturbed(value: Any, rng: np.random.Generator) -> Any:
    """Return `value`, with noise the size of rounding errors if it is inexact."""
    if not is_inexact(value):
        return value
    result = value.copy()
    items = result if isinstance(result, np.ndarray) else result.data
    items += items * rng.uniform(-2, 2, items.shape) * np.finfo(items.dtype).eps
    return result


def agree_but_for_noise(
    var: Variable,
    a: Any,
    b: Any,
    noisy_a: Callable[[np.random.Generator], Any],
    limit: float = np.inf,
    a_may_overflow: bool = False,
) -> bool:
    """Tell whether `a` and `b` differ only where rounding explains it, and by less than `limit`.

    `noisy_a`, given a random generator, computes `a` again from disturbed values.
    """
    if not (is_inexact(a) and is_inexact(b) and (a.shape, a.dtype) == (b.shape, b.dtype)):
        return False
    shape, rng = a.shape, np.random.default_rng(0)
    places = None if isinstance(a, np.ndarray) else (abs(a) + abs(b)).nonzero()

    def items(value: Any) -> Array:
        return value if places is None else np.asarray(value.tocsr()[places]).ravel()

    def agree_outside(excused: Array) -> bool:
        rest = np.where(excused, b, a)
        return agree(var, rest, b) if places is None else np.allclose(rest, b, equal_nan=True)

    a, b = items(a), items(b)
    excused = ~np.isfinite(a) & a_may_overflow
    with np.errstate(all="ignore"):
        for _ in range(_NOISY_RUNS):
            if agree_outside(excused):
                return True
            if is_inexact(other := noisy_a(rng)) and other.shape == shape:
                allowed = np.minimum(_NOISE_MARGIN * abs(a - items(other)), limit)
                excused = excused | (abs(a - b) < allowed)
    return agree_outside(excused)


def share_memory(var: Variable, a: object, b: object) -> bool:
    """Tell whether `a`, a value of `var`, overlaps `b`."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return np.shares_memory(a, b)
    test = getattr(var.type, "may_share_memory", None)
    return bool(test and b is not None and test(a, b))


def _summary(value: object) -> str:
    if not isinstance(value, np.ndarray):
        return repr(value)[:500]
    items = np.array2string(value, threshold=20, edgeitems=2)
    return f"{value.dtype} {value.shape} {' '.join(items.split())}"


def contrast(first: str, a: Any, second: str, b: Any) -> str:
    """Return lines that show two labelled values, and where they differ most."""
    text = f"\n  {first}: {_summary(a)}\n  {second}: {_summary(b)}"
    if all(isinstance(x, np.ndarray) and x.size for x in (a, b)) and a.shape == b.shape:
        with np.errstate(all="ignore"):
            gaps = np.where((a == b) | ((a != a) & (b != b)), 0, abs(a.astype(complex) - b))
        worst = tuple(map(int, np.unravel_index(np.argmax(gaps), gaps.shape)))
        text += f"\n  They differ most at {worst}: {a[worst]} and {b[worst]}"
    return text
