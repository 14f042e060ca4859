"""Products of matrices on a device."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from theano.codegen.program import Builder, Load, Map, Step
from theano.gof.graph import Apply
from theano.gpu import maps, source
from theano.gpu.array import GpuArray, Value
from theano.gpu.launching import launch_groups
from theano.gpu.queue import before_commits
from theano.gpu.settings import Settings
from theano.scalar import arithmetic, logic
from theano.tensor.blas import Product
from theano.tensor.var import Tensor

_TILE = 64  # as in kernels/product.cu


def multiply(
    x: GpuArray, y: GpuArray, z: GpuArray, how: Settings, alpha: float = 1, beta: float = 0
) -> None:
    """Compute ``z = alpha * x @ y + beta * z``, for three stacks of matrices with any strides."""
    (count, m, n), is_real = z.shape, z.dtype.kind == "f"
    blas = z.context.library("blas") if is_real and z.size else None
    if blas and blas.product(x, y, z, alpha, beta, how.tf32):
        return
    operands = [part for a in (x, y, z) for part in (a, *(s // a.itemsize for s in a.strides))]
    factors = [float(f) if is_real else int(z.dtype.type(f).astype("int64")) for f in (alpha, beta)]
    text, groups = (
        source.from_file("product", z.dtype.name),
        count * -(-m // _TILE) * -(-n // _TILE),
    )
    launch_groups(z.context, text, "product", [*operands, m, n, x.shape[2], *factors], groups)


def _refuse(x: GpuArray, y: GpuArray) -> ValueError:
    return ValueError(
        f"Shape mismatch: shapes {x.shape} and {y.shape} are not aligned for a product"
    )


@functools.cache
def _weighted_sum(dtype: str) -> tuple[Step, ...]:
    """alpha * p + beta * z, of loads in that order. With a beta of zero, z may hold anything."""
    builder = Builder(0)
    alpha, p, beta, z = (builder.add(Load(dtype, k, ())) for k in range(4))
    new, old = (builder.add(Map(dtype, arithmetic.mul, pair)) for pair in ((alpha, p), (beta, z)))
    total = builder.add(Map(dtype, arithmetic.add, (new, old)))
    builder.add(Map(dtype, logic.switch, (beta, total, new)))
    return tuple(builder.steps)


def _add_weighted(out: GpuArray, *parts: Value) -> None:
    known = {
        k: x.broadcast_to(out.shape) if isinstance(x, GpuArray) else maps.as_number(x)
        for k, x in enumerate(parts)
    }
    steps = _weighted_sum(out.dtype.name)
    maps.launch_jobs(out.context, [maps.map_job(steps, known, [(len(steps) - 1, out)])])


def product(
    node: Apply[Tensor, Product], *inputs: Any, how: Settings, into: Sequence[GpuArray | None]
) -> GpuArray:
    """Dot, Gemm, Gemv and Ger."""
    given, is_outer = dict(zip(node.op.roles, inputs)), node.op.is_outer
    x, y, z, (place,) = given["x"], given["y"], given.get("z"), into
    a = x if x.ndim == 2 else x[:, None] if is_outer else x[None]
    b = y if y.ndim == 2 else y[None] if is_outer else y[:, None]
    if a.shape[1] != b.shape[0]:
        raise _refuse(x, y)
    shape = x.shape + y.shape if is_outer else x.shape[:-1] + y.shape[1:]
    if z is not None and z.shape != shape:
        raise ValueError(
            f"Shape mismatch: a product of shape {shape} is added to an array of shape {z.shape}"
        )
    context, queue, stacked = x.context, x.context.thread.queue, (1, a.shape[0], b.shape[1])
    alpha, beta = (given.get(role, x.dtype.type(1)) for role in ("alpha", "beta"))
    out = (
        place
        if place is not None and place.shape == shape
        else GpuArray.empty(shape, x.dtype, context)
    )
    if z is None:
        multiply(a[None], b[None], out.reshape(stacked), how)
        return out
    # A library can take no factor from the device, and no status can stop it.
    is_plain = not (isinstance(alpha, GpuArray) or isinstance(beta, GpuArray))
    if is_plain and out is z and z.is_c_contiguous() and not (queue and queue.commits is not None):
        multiply(a[None], b[None], z.reshape(stacked), how, alpha.item(), beta.item())
        return z
    with before_commits(context):
        multiply(a[None], b[None], plain := GpuArray.empty(stacked, x.dtype, context), how)
    _add_weighted(out, alpha, plain.reshape(shape), beta, z)
    return out


def batched_product(node: Apply[Tensor], x: GpuArray, y: GpuArray, how: Settings) -> GpuArray:
    """BatchedDot."""
    if (x.shape[0], x.shape[2]) != y.shape[:2]:
        raise _refuse(x, y)
    out = GpuArray.empty((*x.shape[:2], y.shape[2]), x.dtype, x.context)
    multiply(x, y, out, how)
    return out
