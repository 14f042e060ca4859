"""Products of matrices on a device."""

from __future__ import annotations

from typing import Any, SupportsFloat

from theano.codegen.device import GROUP_SIZE
from theano.gof.graph import Apply
from theano.gpu import source
from theano.gpu.array import GpuArray, arguments
from theano.tensor.blas import Product
from theano.tensor.var import Tensor

_TILE = 64  # as in kernels/product.cu


def multiply(
    x: GpuArray, y: GpuArray, z: GpuArray, alpha: SupportsFloat = 1, beta: SupportsFloat = 0
) -> None:
    """Compute ``z = alpha * x @ y + beta * z``, for three stacks of matrices with any strides."""
    (count, m, n), blas = z.shape, z.context.library("blas")
    if not z.size or (blas and blas.product(x, y, z, float(alpha), float(beta))):
        return
    operands = [part for a in (x, y, z) for part in (a, *(s // a.itemsize for s in a.strides))]
    values = arguments(*operands, m, n, x.shape[2], z.dtype.type(alpha), z.dtype.type(beta))
    threads = count * -(-m // _TILE) * -(-n // _TILE) * GROUP_SIZE
    z.context.launch(
        source.from_file("product", z.dtype.name), "product", values, threads, exact=True
    )


def _refuse(x: GpuArray, y: GpuArray) -> ValueError:
    return ValueError(
        f"Shape mismatch: shapes {x.shape} and {y.shape} are not aligned for a product"
    )


def product(node: Apply[Tensor, Product], *inputs: Any) -> GpuArray:
    """Dot, Gemm, Gemv and Ger."""
    given, is_outer = dict(zip(node.op.roles, inputs)), node.op.is_outer
    x, y, z = given["x"], given["y"], given.get("z")
    a = x if x.ndim == 2 else x[:, None] if is_outer else x[None]
    b = y if y.ndim == 2 else y[None] if is_outer else y[:, None]
    if a.shape[1] != b.shape[0]:
        raise _refuse(x, y)
    shape = x.shape + y.shape if is_outer else x.shape[:-1] + y.shape[1:]
    if z is not None and z.shape != shape:
        raise ValueError(
            f"Shape mismatch: a product of shape {shape} is added to an array of shape {z.shape}"
        )
    out = GpuArray.empty(shape, x.dtype, x.context) if z is None else z.copy()
    multiply(
        a[None],
        b[None],
        out.reshape(1, a.shape[0], b.shape[1]),
        given.get("alpha", 1),
        given.get("beta", z is not None),
    )
    return out


def batched_product(node: Apply[Tensor], x: GpuArray, y: GpuArray) -> GpuArray:
    """BatchedDot."""
    if (x.shape[0], x.shape[2]) != y.shape[:2]:
        raise _refuse(x, y)
    out = GpuArray.empty((*x.shape[:2], y.shape[2]), x.dtype, x.context)
    multiply(x, y, out)
    return out
