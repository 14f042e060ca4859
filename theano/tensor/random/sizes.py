"""Works out the shape of a draw from its ``size``, its ``ndim`` and its parameters."""

from __future__ import annotations

from collections.abc import Sequence

from theano.scalar.operators import TensorLike
from theano.tensor.shape import lengths_of, shape_i, shape_vector
from theano.tensor.static import is_one, uniform_value
from theano.tensor.var import Tensor, constant


def _broadcast_length(parameters: Sequence[Tensor], axis: int) -> Tensor:
    """Return the length of the negative `axis` when `parameters` are broadcast together."""
    for x in parameters:
        if x.ndim >= -axis and not x.broadcastable[axis]:
            return shape_i(x, x.ndim + axis)
    return constant(1, dtype="int64")


def draw_lengths(size: TensorLike | None, ndim: int | None, *parameters: Tensor) -> list[Tensor]:
    """Return the lengths of a draw. The parameters supply all if `size` is None, or any of -1."""
    rank = max((x.ndim for x in parameters), default=0)
    if size is None or (rank and isinstance(size, (list, tuple)) and not size):
        size = [-1] * (rank if ndim is None else ndim)
    elif isinstance(size, (list, tuple)):
        for n in size:
            if not hasattr(n, "type") and isinstance(n, int) and n < (-1 if rank else 0):
                raise ValueError(f"the size of a draw cannot be negative, got {size}")
    lengths = lengths_of(shape_vector(size, "the size of a draw"), ndim)
    if rank > len(lengths):
        raise ValueError(
            f"a parameter of {rank} dimensions does not fit a draw of {len(lengths)} dimensions"
        )
    return [
        _broadcast_length(parameters, axis) if uniform_value(n) == -1 else n
        for axis, n in enumerate(lengths, -len(lengths))
    ]


def widened(lengths: Sequence[Tensor], *parameters: Tensor) -> list[Tensor]:
    """Return `lengths` broadcast against `parameters`, so that no sample has to serve twice."""
    missing = max((x.ndim for x in parameters), default=0) - len(lengths)
    padded = [*[None] * missing, *lengths]
    return [
        _broadcast_length(parameters, axis) if n is None or is_one(n) else n
        for axis, n in enumerate(padded, -len(padded))
    ]
