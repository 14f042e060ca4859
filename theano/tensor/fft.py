"""Fourier transforms. All but `rfft` and `irfft` are NumPy's.

Those two transform real data over every axis but the first. Their spectrum is real too: a last axis
of length 2 holds its real and imaginary parts.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.gradient.markers import disconnected
from theano.scalar import arithmetic, elementary, logic
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.axes import shape_padright
from theano.tensor.creation import arange
from theano.tensor.shape import FirstInputOnly, as_integer, shape_i
from theano.tensor.standard.transforms import *  # noqa: F403
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Computes

# The power of the number of items by which each norm divides, forwards and backwards.
_NORMS = {None: (0, 1), "ortho": (0.5, 0.5), "no_norm": (0, 0)}


def _batch(a: TensorLike, least: int) -> Tensor:
    a = as_tensor_variable(a)
    if a.ndim < least or KIND[a.dtype] == "c":
        raise TypeError(
            f"expected a real tensor of at least {least} dimensions, the first for the batch, "
            f"but {a} is a {a.type}"
        )
    return a if KIND[a.dtype] == "f" else a.astype("float64")


def _multiplicity(n: Tensor, dtype: str) -> Tensor:
    """Return how often each frequency that is kept for `n` samples occurs in the full spectrum."""
    frequencies = arange(n // 2 + 1, dtype="int64")
    is_single = logic.eq(frequencies, 0) | logic.eq(2 * frequencies, n)
    return shape_padright(logic.switch(is_single, 1, 2).astype(dtype))


class RFFTOp(Computes, Op[Tensor]):
    """The spectrum, not scaled, without the redundant half of its last axis."""

    __props__ = ()

    def make_node(self, a: TensorLike) -> Apply[Tensor]:
        a = _batch(a, 2)
        return Apply(self, [a], [TensorType(a.dtype, [False] * (a.ndim + 1))()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        (a,) = inputs
        spectrum = np.ascontiguousarray(np.fft.rfftn(a, axes=range(1, a.ndim)))
        parts = spectrum[..., None].view(spectrum.real.dtype)
        output_storage[0][0] = parts.astype(a.dtype, copy=False)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return stacks.by_batch(self, inputs[0])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[*shapes[0][:-1], shapes[0][-1] // 2 + 1, 2]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (a,), (gz,) = inputs, output_grads
        n = shape_i(a, a.ndim - 1)
        return [irfft_op(gz / _multiplicity(n, gz.dtype), n)]


class IRFFTOp(FirstInputOnly, Op[Tensor]):
    """The signal, not scaled, of a half spectrum. The second input is its last length."""

    __props__ = ()

    def make_node(self, a: TensorLike, n: TensorLike | None = None) -> Apply[Tensor]:
        a = _batch(a, 3)
        n = as_integer(2 * (shape_i(a, a.ndim - 2) - 1) if n is None else n, "the last length")
        return Apply(self, [a, n.astype("int64")], [TensorType(a.dtype, [False] * (a.ndim - 1))()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        a, n = inputs[0], int(inputs[1])
        if a.shape[-2:] != (n // 2 + 1, 2):
            raise ValueError(
                f"the spectrum of {n} samples ends in axes of lengths {(n // 2 + 1, 2)}, but its "
                f"shape is {a.shape}"
            )
        spectrum, axes = a[..., 0] + 1j * a[..., 1], range(1, a.ndim - 1)
        signal = np.fft.irfftn(spectrum, (*a.shape[1:-2], n), axes, norm="forward")
        output_storage[0][0] = signal.astype(a.dtype, copy=False)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return None if stacked[1] else stacks.by_batch(self, *inputs)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[*shapes[0][:-2], node.inputs[1]]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (gz,) = output_grads
        return [rfft_op(gz) * _multiplicity(inputs[1], gz.dtype), *disconnected(1)]


rfft_op, irfft_op = RFFTOp(), IRFFTOp()


def _wide(a: Tensor) -> Tensor:
    """In float16, the sums would overflow before they are scaled."""
    return a.astype("float32") if a.dtype == "float16" else a


def _scaled(result: Tensor, signal: Tensor, norm: str | None, is_inverse: bool) -> Tensor:
    if norm not in _NORMS:
        raise ValueError(f"norm must be one of {list(_NORMS)}, got {norm!r}")
    power = _NORMS[norm][is_inverse]
    size = arithmetic.mul(*[shape_i(signal, k) for k in range(1, signal.ndim)]).astype("float64")
    divisor = size if power == 1 else elementary.sqrt(size)
    return result / divisor.astype(result.dtype) if power else result


def rfft(inp: TensorLike, norm: str | None = None) -> Tensor:  # type: ignore[no-redef]
    """Return the spectrum of shape (batch, ..., n // 2 + 1, 2). `norm` "ortho" keeps energy."""
    inp = _batch(inp, 2)
    return _scaled(rfft_op(_wide(inp)), inp, norm, False).astype(inp.dtype)


def irfft(inp: TensorLike, norm: str | None = None, is_odd: bool = False) -> Tensor:  # type: ignore[no-redef]
    """Invert `rfft`. `is_odd` says whether the last length was; "no_norm" leaves out scaling."""
    if is_odd not in (True, False):
        raise ValueError(f"is_odd must be True or False, got {is_odd!r}")
    inp = _batch(inp, 3)
    signal = irfft_op(_wide(inp), 2 * (shape_i(inp, inp.ndim - 2) - 1) + int(is_odd))
    return _scaled(signal, signal, norm, True).astype(inp.dtype)
