"""The C for one step of a loop."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TypeGuard

import numpy as np

from theano.gof.graph import Apply
from theano.gof.op import CLinkerOp
from theano.gof.utils import overrides
from theano.scalar.base import C_TYPES, ScalarOp, TableOp
from theano.scalar.dtypes import KIND
from theano.scalar.operators import Numeric
from theano.scalar.types import get_scalar_type

_RAISED = 2  # the runtime's status for a Python exception


def is_builtin(op: object) -> TypeGuard[TableOp]:
    """Tell whether the C of the scalar op `op` is one of our own expressions."""
    return isinstance(op, TableOp) and not overrides(op, TableOp, "c_code")


def may_fail(op: ScalarOp, dtype: str) -> bool:
    """Tell whether `op` may find that some operands have no result of `dtype`."""
    return not is_builtin(op) or bool(op.c_failure(["x", "y"], dtype))


def c_literal(value: np.generic) -> str:
    """Return a real NumPy scalar as a C expression of its type."""
    number, ctype = value.item(), C_TYPES[value.dtype.name]
    if value.dtype.kind != "f":
        return f"({ctype}){int(number) % 2**64}ULL"
    if math.isfinite(number):
        return f"({ctype}){number.hex()}"
    return f"({ctype})" + (
        '__builtin_nan("")' if math.isnan(number) else f"{'-' * (number < 0)}__builtin_inf()"
    )


def _scalar_node(op: ScalarOp, dtypes: Sequence[str], out: str) -> Apply[Numeric]:
    return Apply(
        op,
        [get_scalar_type(d).make_variable() for d in dtypes],
        [get_scalar_type(out).make_variable()],
    )


def assignment(
    op: ScalarOp, target: str, names: Sequence[str], dtypes: Sequence[str], out: str, label: str
) -> str | None:
    """Return statements that store the result of `op` in `target`, or None if it has no C.

    `label` is the name of the step for the op's support code. They may set or return `failed`.
    """
    if is_builtin(op):
        expression = None if overrides(op, TableOp, "impl") else op.c_expression(names, dtypes, out)
        failure = op.c_failure(names, out)
        check = f"failed |= ({failure}) * {op.failure.status}; " if failure else ""
        return expression and f"{check}{target} = {expression};"
    if not overrides(op, CLinkerOp, "c_code") or any(
        KIND[d] == "c" or d == "float16" for d in (*dtypes, out)
    ):
        return None
    try:
        code = op.c_code(
            _scalar_node(op, dtypes, out),
            label,
            list(names),
            [target],
            {"fail": f"{{ return {_RAISED}; }}"},
        )
    except NotImplementedError:  # how c_code declines some dtypes
        return None
    return f"{{\n{code}\n}}"


def support_code(op: ScalarOp, dtypes: Sequence[str], out: str, label: str) -> str:
    """Return the global definitions that a user's scalar op needs for the step `label`."""
    return op.c_support_code_apply(_scalar_node(op, dtypes, out), label) or ""


@functools.lru_cache(maxsize=4096)
def has_c_code(op: ScalarOp, dtypes: tuple[str, ...], out: str) -> bool:
    """Tell whether `op` can be part of a generated loop."""
    return (
        op.nout == 1
        and assignment(op, "z", [f"x{k}" for k in range(len(dtypes))], dtypes, out, "step")
        is not None
    )
