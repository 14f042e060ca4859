"""Pooling, as release 0.7 spells it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from theano.gof.graph import Symbolic
from theano.tensor.signal.pool import MaxPoolGrad, Pool, max_pool_2d_same_size, pool_2d

__all__ = [
    "DownsampleFactorMax",
    "DownsampleFactorMaxGrad",
    "max_pool_2d",
    "max_pool_2d_same_size",
]


def max_pool_2d(
    input: Any,
    ds: Any,
    ignore_border: bool | None = False,
    st: Any = None,
    padding: Any = (0, 0),
    mode: str = "max",
) -> Symbolic:
    """Return `pool_2d` with the window `ds` and the stride `st`."""
    return pool_2d(input, ds, ignore_border, st, padding, mode)


@dataclass(frozen=True)
class DownsampleFactorMax:
    """Calls `max_pool_2d`."""

    ds: Any
    ignore_border: bool = False
    st: Any = None
    padding: Any = (0, 0)
    mode: str = "max"

    def __call__(self, x: Any) -> Symbolic:
        return max_pool_2d(x, **vars(self))

    @staticmethod
    def out_shape(
        imgshape: Any, ds: Any, ignore_border: bool = False, st: Any = None, padding: Any = (0, 0)
    ) -> list[Any]:
        """Return the shape of the result for images of the shape `imgshape`."""
        return Pool.out_shape(imgshape, ds, ignore_border, st, padding)


@dataclass(frozen=True)
class DownsampleFactorMaxGrad:
    """Calls `MaxPoolGrad`."""

    ds: Any
    ignore_border: bool
    st: Any = None
    padding: Any = (0, 0)

    def __call__(self, x: Any, maxout: Any, gz: Any) -> Symbolic:
        return MaxPoolGrad(self.ignore_border)(x, maxout, gz, self.ds, self.st, self.padding)
