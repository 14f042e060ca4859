"""Launches kernels on arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from theano.codegen.device import GROUP_SIZE
from theano.gpu import source
from theano.gpu.array import GpuArray
from theano.gpu.commands import KernelArgument, Launch, Span
from theano.gpu.drivers.base import Buffer, Context
from theano.gpu.layout import MAX_RANK

_MOST_GROUPS = 1 << 16


def launch_groups(
    context: Context, text: str, name: str, values: Iterable[object], groups: int
) -> None:
    """Queue the kernel `name` of `text` in so many `groups`.

    A value is an array or a buffer, for ``ARRAY``; an int, for an int64; a float, for a double; or
    a tuple of ints, for a struct of int64.
    """
    arguments: list[KernelArgument] = []
    buffers = []
    for x in values:
        if isinstance(x, (GpuArray, Buffer)):
            buffers.append(x if isinstance(x, Buffer) else x.buffer)
            x = Span(x.block) if isinstance(x, Buffer) else x.span
        arguments.append(x)  # type: ignore[arg-type]
    if groups:
        context.submit(Launch(text, name, arguments, groups, GROUP_SIZE), buffers)


def launch(kernel: str, dtype: np.dtype | str, count: int, *values: object) -> None:
    """Queue a `kernel` such as "indexing.gather", for items of `dtype`, that loops over `count`."""
    file, name = kernel.split(".")
    context = next(x.context for x in values if isinstance(x, GpuArray))
    groups = min(-(-count // GROUP_SIZE), _MOST_GROUPS)
    launch_groups(context, source.from_file(file, np.dtype(dtype).name), name, values, groups)


def merged_axes(
    lengths: Sequence[int], axes: Iterable[int], strides: Sequence[Sequence[int]]
) -> list[tuple[int, int]]:
    """Return a length and its last axis for each run of `axes` that all `strides` walk as one."""
    found: list[tuple[int, int]] = []
    for axis in axes:
        n = lengths[axis]
        if n != 1 and found and all(s[found[-1][1]] == s[axis] * n for s in strides):
            found[-1] = found[-1][0] * n, axis
        elif n != 1:
            found.append((n, axis))
    return found


def shape_struct(array: GpuArray) -> tuple[int, ...]:
    """Return the lengths and the strides of `array` as a kernel's ``Shape``."""
    axes = merged_axes(array.shape, range(array.ndim), [array.strides])
    padding = [0] * (MAX_RANK - len(axes))
    return (
        len(axes),
        *(n for n, _ in axes),
        *padding,
        *(array.strides[a] for _, a in axes),
        *padding,
    )


def power_of_two(n: int) -> int:
    """Return the least power of two that is at least `n`."""
    return 1 << max(n - 1, 0).bit_length()
