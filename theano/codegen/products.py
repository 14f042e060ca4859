"""The second tier's schedule of a product of matrices."""

from __future__ import annotations

import numpy as np

from theano.codegen import ir
from theano.codegen.routine import FEWEST_LANES, Declined, Routine, View
from theano.native import runtime
from theano.scalar import arithmetic, logic


def multiply_add(code: Routine, a: ir.Expr, b: ir.Expr, c: ir.Expr) -> ir.Expr:
    """Return ``a * b + c``, rounded as the runtime's function of this name rounds it."""
    name = "multiply_addf" if c.dtype == "float32" else "multiply_add"
    return code.let(ir.Call(name, [runtime.HAS_FMA, a, b, c], c.dtype))


def _is_for_blas(x: View) -> bool:
    """Tell whether the runtime reads `x` where it lies, as ``read_matrix`` decides."""
    return any(
        (columns == 1 or right == 1) and (rows == 1 or down >= columns)
        for (rows, columns), (down, right) in (
            (x.shape, x.strides),
            (x.shape[::-1], x.strides[::-1]),
        )
    )


def product(
    code: Routine,
    a: View,
    b: View,
    z: View | None = None,
    alpha: View | None = None,
    beta: View | None = None,
) -> View:
    """Return ``beta * z + alpha * dot(a, b)``, for matrices, with the bits of the general path."""
    (m, k), n, dtype = a.shape, b.shape[1], a.dtype
    if dtype not in ("float32", "float64"):
        raise Declined
    c, z = code.new(dtype, (m, n)), z and code.reshaped(z, (m, n))
    scale = code.load(alpha) if alpha else ir.constant(1, dtype)
    share = code.load(beta) if beta else ir.constant(z is not None, dtype)
    if k > runtime.TINY_TERMS or m * n * k > runtime.TINY_WORK:
        code.assign(c, z or code.constant(np.zeros((), dtype)))
        _call_runtime(code, a, b, c, scale, share)
        return c
    # As in ``native/products/tiny.c``.
    for i, j in code.each((m, n), k, in_lanes=n >= FEWEST_LANES):
        total: ir.Expr = ir.constant(0, dtype)
        for t in range(k):
            total = multiply_add(code, code.load(a, (i, t)), code.load(b, (t, j)), total)
        total = code.compute(arithmetic.mul, [scale, total], dtype) if alpha else total
        if z:
            both = multiply_add(code, share, code.load(z, (i, j)), total)
            total = code.compute(logic.switch, [share, both, total], dtype)
        code.store(c, (i, j), total)
    return c


def _call_runtime(code: Routine, a: View, b: View, c: View, alpha: ir.Expr, beta: ir.Expr) -> None:
    arguments: list[ir.Value] = [np.dtype(c.dtype).itemsize, *c.shape, a.shape[1]]
    for x in (a, b):
        x = x if _is_for_blas(x) else code.copy(x)
        arguments += [code.pointer(x), *(stride or 1 for stride in x.strides)]
    threads, out = ir.Var("services->threads", "int"), code.written_by_call(c)
    code.add(ir.Call("services->product", [threads, *arguments, alpha, beta, out]))
    code.work += c.size * a.shape[1]
