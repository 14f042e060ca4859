"""The order in which every schedule for the CPU folds a row, so that all give the same bits.

A row is cut into pieces of `PIECE` items. In a piece, item i goes to lane ``i % LANES`` as long as
every lane gets one, and the remaining items go to the last lanes. The lanes are then combined by
halves. A piece that is shorter than `LANES` is folded from left to right.
"""

from __future__ import annotations

import numpy as np

from theano.codegen import ir
from theano.codegen.program import Fold
from theano.scalar.arithmetic import Add, Mul
from theano.scalar.base import C_TYPES
from theano.scalar.dtypes import KIND
from theano.scalar.logic import AND, OR, XOR, Maximum, Minimum

#: Enough to fill the widest vectors, and a piece of them stays in the nearest cache.
LANES, PIECE = 16, 512
#: How ``folds.h`` combines the vectors of each op.
_KINDS: dict[type, str] = dict.fromkeys([Add, Mul, AND, OR, XOR], "VECTORS")
_KINDS |= {Maximum: "EXTREMES", Minimum: "EXTREMES"}


def start_of(fold: Fold) -> ir.Expr:
    """Return the value that an accumulator of `fold` starts from."""
    identity = np.real(fold.identity())
    return ir.cast(ir.constant(identity, identity.dtype.name), fold.acc_dtype)


def combined(w: ir.Writer, fold: Fold, total: ir.Expr, item: ir.Expr, label: str = "") -> ir.Var:
    """Return `total` with `item` folded into it."""
    operands = [w.let(total), w.let(ir.cast(item, fold.acc_dtype))]
    return w.compute(fold.op, operands, fold.acc_dtype, label)


def accumulate(w: ir.Writer, fold: Fold, total: ir.Expr, item: ir.Expr, label: str = "") -> None:
    """Fold `item` into the variable or the item `total`."""
    w.set(total, combined(w, fold, total, item, label))


def accumulate_alone(w: ir.Writer, fold: Fold, total: ir.Expr, item: ir.Expr) -> None:
    """The same as `accumulate`, in a form that suits code outside vectors."""
    if _KINDS.get(type(fold.op)) == "EXTREMES" and KIND[fold.acc_dtype] == "f":
        operands = [total, w.let(ir.cast(item, fold.acc_dtype))]
        w.set(total, ir.Call(f"FOLD_{type(fold.op).__name__}", operands, fold.acc_dtype))
    else:
        accumulate(w, fold, total, item)


def has_lanes(fold: Fold, dtype: str) -> bool:
    """Tell whether items of `dtype` are folded in lanes. Any others go from left to right."""
    kinds = KIND[dtype] + KIND[fold.acc_dtype]
    # For these, C converts as NumPy does, and a vector's arithmetic is that of its items.
    is_plain = kinds in ("ff", "if", "uf", "bf") or (kinds[0] in "biu" and kinds[1] in "iu")
    is_logic = kinds == "bb" and not isinstance(fold.op, Add)
    rounds_to_half = fold.acc_dtype == "float16" and _KINDS.get(type(fold.op)) != "EXTREMES"
    return type(fold.op) in _KINDS and (is_plain or is_logic) and not rounds_to_half


def lane_dtype(dtype: str) -> str:
    """Return the dtype in which a piece of items lies while it is folded."""
    return "float32" if dtype == "float16" else dtype


def piece_total(w: ir.Writer, fold: Fold, items: ir.Expr, count: ir.Value) -> ir.Expr:
    """Return the fold of so many `items`, at most `PIECE`, which `has_lanes`."""
    op, dtype = type(fold.op), items.dtype[:-1]
    if op is Add and KIND[dtype] in "biu" and np.dtype(dtype).itemsize <= 2:
        name = f"count_{dtype}"
        w.helpers[name] = ir.Helper(name, "DEFINE_COUNT", [name, C_TYPES[dtype]])
        return ir.cast(ir.Call(name, [items, count], "int32"), fold.acc_dtype)
    total = lane_dtype(fold.acc_dtype)
    name = f"fold_{op.__name__}_{dtype}_{total}"
    words = [name, op.__name__, _KINDS[op], C_TYPES[dtype], C_TYPES[total]]
    w.helpers[name] = ir.Helper(name, "DEFINE_FOLD", [*words, start_of(fold)])
    return ir.Call(name, [items, count], total)
