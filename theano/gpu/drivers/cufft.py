"""cuFFT."""

from __future__ import annotations

import functools
import math
from typing import Any

from theano.gpu.array import GpuArray
from theano.gpu.drivers.base import Context
from theano.gpu.drivers.vendor import Library, ffi

_MOST_PLANS = 32


class _Plan:
    """A plan, which lasts as long as the cache or a tape holds it."""

    def __init__(self, library: Fft, kind: str, shape: tuple[int, ...], axes: int) -> None:
        cell, layout = ffi().new("cufftHandle *"), (ffi().NULL, 1, 0)
        code, count = getattr(library.lib, f"CUFFT_{kind}"), math.prod(shape[:-axes])
        library.call("cufftPlanMany", cell, axes, shape[-axes:], *layout, *layout, code, count)
        self.handle = cell[0]
        destroy = functools.partial(library.call, "cufftDestroy", self.handle)
        library.context.when_gone(self, destroy)


class Fft(Library):
    """Fourier transforms of real arrays."""

    file_name, otherwise = "cufft", "conv_fft is not used"

    def __init__(self, lib: Any, context: Context) -> None:
        super().__init__(lib, context)
        self._plan = functools.lru_cache(_MOST_PLANS)(functools.partial(_Plan, self))

    def status_text(self, status: int) -> str:
        return str(ffi().string(ffi().cast("cufftResult", status)))

    def transform(self, real: GpuArray, spectrum: GpuArray, axes: int, inverse: bool) -> None:
        """Transform the last `axes` of `real` to or, spoiling it, from `spectrum`, without scaling.

        Both are contiguous. `spectrum` has a last axis for the real and the imaginary part.
        """
        kind = (("R2C", "C2R") if real.dtype == "float32" else ("D2Z", "Z2D"))[inverse]
        plan, pair = self._plan(kind, real.shape, axes), (real, spectrum)
        self.queue(f"cufftExec{kind}", plan.handle, *pair[:: -1 if inverse else 1], keeps=plan)
