"""Dtypes for arithmetic on truth values, which a sparse matrix holds as uint8 and must not wrap."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from theano.gof.graph import Constant, Symbolic, postorder
from theano.scalar.casts import Cast
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.logic import Predicate
from theano.tensor.axes import DimShuffle
from theano.tensor.elemwise import scalar_op_of

Bounds = tuple[int, int]


def same(*items: int) -> Any:
    """The arithmetic of an op whose items are among those of its inputs."""
    return items


def _arithmetic(var: Symbolic) -> Callable[..., Any] | None:
    if var.owner is None or KIND[var.dtype] not in "iu":
        return None
    if isinstance(var.owner.op, DimShuffle) or isinstance(scalar_op_of(var), Cast):
        return same
    return getattr(var.owner.op, "arithmetic", None)


def _sources(var: Symbolic) -> list[Symbolic]:
    if _arithmetic(var) is None:
        return []
    return var.owner.inputs[: getattr(var.owner.op, "operand_count", None)]


def _applied(arithmetic: Callable[..., Any], given: list[Any]) -> Bounds | None:
    if None in given:
        return None
    if arithmetic is same:
        return min(low for low, _ in given), max(high for _, high in given)
    corners = [0, *itertools.starmap(arithmetic, itertools.product(*given))]
    return min(corners), max(corners)


def _bounds(x: Symbolic) -> Bounds | None:
    """Return the least and the largest item, if `x` is made of truth values and literals alone."""
    found: dict[Symbolic, Bounds | None] = {}
    for var in postorder([x], _sources):
        is_marked = getattr(var.tag, "holds_truths", False)
        if var.dtype == "bool" or is_marked or isinstance(scalar_op_of(var), Predicate):
            found[var] = 0, 1
        elif isinstance(var, Constant) and var.ndim == 0 and KIND[var.dtype] in "iu":
            found[var] = int(var.data), int(var.data)
        else:
            arithmetic = _arithmetic(var)
            found[var] = arithmetic and _applied(arithmetic, [found[v] for v in _sources(var)])
    return found[x]


def dtype_for(arithmetic: Callable[..., Any], *operands: Symbolic) -> str:
    """Return the dtype of `arithmetic` on `operands`, item by item."""
    dtype = upcast(*(x.dtype for x in operands))
    bounds = KIND[dtype] in "iu" and _applied(arithmetic, list(map(_bounds, operands)))
    if not bounds:
        return dtype
    for wider in (dtype, upcast(dtype, "int16"), upcast(dtype, "int32")):
        if (
            KIND[wider] in "iu"
            and np.iinfo(wider).min <= bounds[0] <= bounds[1] <= np.iinfo(wider).max
        ):
            return wider
    return "int64"


def dtype_for_sums(*operands: Symbolic) -> str:
    """Return the dtype in which to add up any number of products of `operands`."""
    dtype = upcast(*(x.dtype for x in operands))
    return upcast(dtype, "int64") if KIND[dtype] in "iu" and any(map(_bounds, operands)) else dtype
