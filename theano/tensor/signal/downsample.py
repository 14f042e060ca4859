"""Pooling, as release 0.7 spells it."""

from __future__ import annotations

from dataclasses import dataclass

from theano.scalar.operators import TensorLike
from theano.tensor.signal.pool import MaxPoolGrad, PerAxis, Pool, max_pool_2d_same_size, pool_2d
from theano.tensor.var import Tensor

__all__ = [
    "DownsampleFactorMax",
    "DownsampleFactorMaxGrad",
    "max_pool_2d",
    "max_pool_2d_same_size",
]


def max_pool_2d(
    input: TensorLike,
    ds: PerAxis,
    ignore_border: bool | None = False,
    st: PerAxis | None = None,
    padding: PerAxis | None = (0, 0),
    mode: str = "max",
) -> Tensor:
    """Return `pool_2d` with the window `ds` and the stride `st`."""
    return pool_2d(input, ds, ignore_border, st, padding, mode)


@dataclass(frozen=True)
class DownsampleFactorMax:
    """Calls `max_pool_2d`."""

    ds: PerAxis
    ignore_border: bool = False
    st: PerAxis | None = None
    padding: PerAxis | None = (0, 0)
    mode: str = "max"

    def __call__(self, x: TensorLike) -> Tensor:
        return max_pool_2d(x, **vars(self))

    @staticmethod
    def out_shape(
        imgshape: PerAxis,
        ds: PerAxis,
        ignore_border: bool = False,
        st: PerAxis | None = None,
        padding: PerAxis | None = (0, 0),
    ) -> list[int | Tensor]:
        """Return the shape of the result for images of the shape `imgshape`."""
        return Pool.out_shape(imgshape, ds, ignore_border, st, padding)


@dataclass(frozen=True)
class DownsampleFactorMaxGrad:
    """Calls `MaxPoolGrad`."""

    ds: PerAxis
    ignore_border: bool
    st: PerAxis | None = None
    padding: PerAxis | None = (0, 0)

    def __call__(self, x: TensorLike, maxout: TensorLike, gz: TensorLike) -> Tensor:
        return MaxPoolGrad(self.ignore_border)(x, maxout, gz, self.ds, self.st, self.padding)
