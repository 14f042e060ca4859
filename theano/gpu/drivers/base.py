"""Context: a device, its memory pool, and its compiled kernels."""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from theano.codegen.device import GROUP_SIZE
from theano.gpu.source import preamble

_MOST_GROUPS = 1 << 16


class GpuError(RuntimeError):
    """The device, or its driver, has failed."""


class Buffer:
    """Memory of a device, which goes back to its pool with the last array that uses it.

    That is safe at once, since all work runs in the order in which it was queued.
    """

    def __init__(self, handle: Any, pool: list[object]) -> None:
        self.handle, self._pool = handle, pool

    def __del__(self) -> None:
        self._pool.append(self.handle)


class Context:
    """The base of the drivers. Launches and uploads return before they are done."""

    kind: str
    name: str

    def __init__(self) -> None:
        self._pools: dict[int, list[object]] = {}
        self._modules: dict[str, object] = {}
        self._kernels: dict[tuple[str, str], object] = {}
        self._process, self.lock = os.getpid(), threading.RLock()

    def allocate(self, size: int) -> Buffer:
        """Return at least `size` bytes, or raise MemoryError."""
        self.enter()
        granule = max(256, 1 << max(size.bit_length() - 4, 0))
        size = max(1, -(-size // granule)) * granule
        with self.lock:
            pool = self._pools.setdefault(size, [])
            if not pool:
                try:
                    pool.append(self._allocate(size))
                except MemoryError:
                    gc.collect()
                    self.free_unused()
                    pool.append(self._allocate(size))
            return Buffer(pool.pop(), pool)

    def free_unused(self) -> None:
        """Give the memory that no array uses back to the device."""
        self.synchronize()
        for pool in self._pools.values():
            pool.clear()

    def launch(
        self,
        source: str,
        name: str,
        arguments: Sequence[object],
        count: int,
        group: int = GROUP_SIZE,
        exact: bool = False,
    ) -> None:
        """Queue the kernel `name` of `source` for `count` threads, in groups of `group`.

        Unless `exact`, the kernel loops over its work, and may get fewer. An argument is a Buffer,
        a NumPy scalar, or an array of int64 that stands for a struct.
        """
        if not count:
            return
        self.enter()
        groups = -(-count // group)
        with self.lock:
            if (source, name) not in self._kernels:
                if source not in self._modules:
                    self._modules[source] = self._build(preamble() + source)
                self._kernels[source, name] = self._find(self._modules[source], name)
            values = [x.handle if isinstance(x, Buffer) else x for x in arguments]
            self._launch(
                self._kernels[source, name],
                values,
                groups if exact else min(groups, _MOST_GROUPS),
                group,
            )

    def sources(self) -> list[str]:
        """Return the whole text of each module that has been compiled."""
        return [preamble() + source for source in self._modules]

    def enter(self) -> None:
        """Make the device usable by this thread."""
        if os.getpid() != self._process:
            raise GpuError("a GPU cannot be used after a fork; start the process with 'spawn'")

    def library(self, name: str) -> Any:
        """Return the vendor's "blas", "dnn" or "fft" library, or None."""
        return None

    def pointer(self, buffer: Buffer) -> int:
        """Return the address of `buffer`, for other CUDA libraries."""
        raise AttributeError(f"the memory of an {self.kind} device has no address")

    def upload(self, buffer: Buffer, start: int, values: np.ndarray) -> None:
        """Copy the contiguous `values` to `buffer`, from the byte `start` on."""
        raise NotImplementedError

    def download(self, buffer: Buffer, start: int, values: np.ndarray) -> None:
        """Fill the contiguous `values` from `buffer`, once all queued work is done."""
        raise NotImplementedError

    def synchronize(self) -> None:
        """Wait for all queued work."""
        raise NotImplementedError

    def _allocate(self, size: int) -> object:
        raise NotImplementedError

    def _build(self, source: str) -> object:
        raise NotImplementedError

    def _find(self, module: Any, name: str) -> object:
        raise NotImplementedError

    def _launch(self, kernel: Any, arguments: list[object], groups: int, group: int) -> None:
        raise NotImplementedError
