"""Convolution and pooling on a device."""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, cast

import numpy as np

from theano.gof.graph import Apply
from theano.gpu.array import GpuArray
from theano.gpu.drivers.base import GpuError
from theano.gpu.launching import launch
from theano.gpu.products import multiply
from theano.gpu.settings import Settings
from theano.tensor.nnet.conv_numpy import Geometry
from theano.tensor.nnet.conv_ops import (
    BACK_TO_FILTERS,
    BACK_TO_IMAGES,
    FORWARD,
    AbstractConv_gradInputs,
    AbstractConv_gradWeights,
    BaseAbstractConv,
)
from theano.tensor.signal.pool import (
    MODES,
    AveragePoolGrad,
    BasePool,
    DownsampleFactorMaxGradGrad,
    Pool,
)
from theano.tensor.var import Tensor

_PATCH_BYTES = 1 << 27


def _windows(axes: Iterable[Sequence[int]]) -> tuple[int, ...]:
    """Lay out a kernel's ``Windows`` from each length, window, stride, dilation, pad and count."""
    rows = list(axes)
    return tuple([int(n) for row in [*[(1, 1, 1, 1, 0, 1)] * (3 - len(rows)), *rows] for n in row])


def pool(node: Apply[Tensor, BasePool], *inputs: Any) -> GpuArray:
    """Pool and its three derivatives."""
    op, windows = node.op, node.op._windows(list(inputs))
    x, *others = (array.contiguous() for array in inputs[:-3])
    pools = isinstance(op, (Pool, DownsampleFactorMaxGradGrad))
    out = GpuArray.empty(windows.shape if pools else x.shape, x.dtype, x.context)
    maxima, given = (
        [x, x]
        if isinstance(op, Pool)
        else [x, *others]
        if isinstance(op, AveragePoolGrad)
        else others
    )
    struct = _windows(
        (n, w, s, 1, p, count) for (n, w, s, p), count in zip(windows.axes, windows.counts)
    )
    numbers = math.prod(x.shape[: -op.ndim]), MODES.index(op.mode), int(bool(others))
    kernel = "windows.pool" if pools else "windows.unpool"
    launch(kernel, x.dtype, out.size, x, maxima, given, out, struct, *numbers)
    return out


def _flipped(w: GpuArray, axes: int) -> GpuArray:
    return w[(..., *[slice(None, None, -1)] * axes)]


def by_gemm(geometry: Geometry, how: Settings, x: GpuArray, w: GpuArray, y: GpuArray) -> bool:
    """Multiply the filters by patches of the images, of so many at a time as fit a fixed space."""
    op, groups, places = geometry.op, geometry.op.num_groups, geometry.places
    channels = x.shape[1]
    rows = channels * math.prod(geometry.kernel)
    struct = _windows(
        zip(
            x.shape[2:],
            geometry.kernel,
            op.subsample,
            op.filter_dilation,
            (p for p, _ in geometry.pads),
            y.shape[2:],
        )
    )
    is_gradient = op.direction == BACK_TO_FILTERS
    stored = _flipped(w, op.convdim) if op.filter_flip else w
    matrices = (GpuArray.zeros(w.shape, w.dtype) if is_gradient else stored).reshape(
        groups, len(w) // groups, rows // groups
    )
    batch = max(1, _PATCH_BYTES // max(rows * places * x.itemsize, 1))
    for start in range(0, len(x), batch):
        images, maps = (
            x[start : start + batch],
            y[start : start + batch].transpose(1, 0, *range(2, y.ndim)),
        )
        patches = GpuArray.empty((groups, rows // groups, len(images) * places), x.dtype)
        values, shape = (
            (images, patches, struct, len(images), channels),
            (*matrices.shape[:2], patches.shape[2]),
        )
        if op.direction == BACK_TO_IMAGES:
            multiply(matrices.transpose(0, 2, 1), maps.reshape(shape), patches, how)
            launch("windows.from_patches", x.dtype, images.size, *values)
            continue
        launch("windows.to_patches", x.dtype, patches.size, *values)
        if is_gradient:
            multiply(maps.reshape(shape), patches.transpose(0, 2, 1), matrices, how, 1, 1)
        else:
            multiply(matrices, patches, result := GpuArray.empty(shape, x.dtype), how)
            maps[...] = result.reshape(maps.shape)
    if is_gradient:
        stored[...] = matrices.reshape(w.shape)
    return True


def by_dnn(geometry: Geometry, how: Settings, x: GpuArray, w: GpuArray, y: GpuArray) -> bool:
    """Leave it to cuDNN, which pads both ends of an axis alike."""
    library, op = x.context.library("dnn"), geometry.op
    if (
        not library
        or op.convdim == 1
        or not (x.size and w.size)
        or any(a != b for a, b in geometry.pads)
    ):
        return False
    return bool(library.convolve(op, [p for p, _ in geometry.pads], how, x=x, w=w, y=y))


def by_fft(geometry: Geometry, how: Settings, x: GpuArray, w: GpuArray, y: GpuArray) -> bool:
    """Multiply the spectra of the padded images and the filters: a product per frequency."""
    library, op = x.context.library("fft"), geometry.op
    if not library or op.direction != FORWARD or op.num_groups > 1 or not (x.size and w.size):
        return False
    lengths = [n + sum(pads) for n, pads in zip(x.shape[2:], geometry.pads)]
    spans = [(k - 1) * d + 1 for k, d in zip(geometry.kernel, op.filter_dilation)]
    halved = [*lengths[:-1], lengths[-1] // 2 + 1, 2]

    def parts(spectrum: GpuArray) -> GpuArray:
        return spectrum.reshape(*spectrum.shape[:2], -1, 2).transpose(3, 2, 0, 1)

    def transformed(array: GpuArray, where: list[slice]) -> GpuArray:
        padded, spectrum = (
            GpuArray.zeros([*array.shape[:2], *lengths], x.dtype),
            GpuArray.empty([*array.shape[:2], *halved], x.dtype),
        )
        padded[(..., *where)] = array
        library.transform(padded, spectrum, op.convdim, False)
        return parts(spectrum)

    a = transformed(x, [slice(p, p + n) for (p, _), n in zip(geometry.pads, x.shape[2:])])
    b = transformed(
        w if op.filter_flip else _flipped(w, op.convdim),
        [slice(0, n, d) for n, d in zip(spans, op.filter_dilation)],
    )
    spectrum, whole = (
        GpuArray.empty([*y.shape[:2], *halved], x.dtype),
        GpuArray.empty([*y.shape[:2], *lengths], x.dtype),
    )
    for i, j, sign in [(0, 0, 1), (0, 1, 1), (1, 1, -1), (1, 0, 1)]:
        multiply(
            a[i],
            b[j].transpose(0, 2, 1),
            parts(spectrum)[(i + j) % 2],
            how,
            sign / math.prod(lengths),
            i,
        )
    library.transform(whole, spectrum, op.convdim, True)
    y[...] = whole[(..., *(slice(n - 1, None, s) for n, s in zip(spans, op.subsample)))]
    return True


#: Each fills the array of its direction from the others and returns True, or declines.
METHODS = {"conv_fft": by_fft, "conv_dnn": by_dnn, "conv_gemm": by_gemm}
_fastest: dict[Hashable, list[str]] = {}


def _by_speed(
    names: Sequence[str], geometry: Geometry, how: Settings, *arrays: GpuArray
) -> list[str]:
    def seconds(name: str) -> float:
        if not METHODS[name](geometry, how, *arrays):  # this also compiles what it needs
            return math.inf
        arrays[0].context.synchronize()
        start = time.perf_counter()
        METHODS[name](geometry, how, *arrays)
        arrays[0].context.synchronize()
        return time.perf_counter() - start

    key = geometry.op, geometry.images, geometry.filters, arrays[0].dtype, how
    if key not in _fastest:
        arrays[0].context.expose()
        _fastest[key] = sorted(names, key=seconds)
    return _fastest[key]


def convolve(
    node: Apply[Tensor, BaseAbstractConv],
    first: GpuArray,
    second: GpuArray,
    *space: np.ndarray,
    how: Settings,
) -> GpuArray:
    """The convolution and its gradients, by the first method that can, or the fastest."""
    if how.precision == "float64" and first.dtype != "float64":
        wide = first.astype("float64"), second.astype("float64")
        return convolve(node, *wide, *space, how=how).astype(first.dtype)
    op, a, b = node.op, first.contiguous(), second.contiguous()
    if op.direction == FORWARD:
        geometry = Geometry(op, a.shape, b.shape)
        arrays = [a, b, out := GpuArray.empty(geometry.result, a.dtype)]
    else:
        gradient = cast("AbstractConv_gradInputs | AbstractConv_gradWeights", op)
        shape = gradient._shape(a.shape, b.shape, space[0].tolist())
        images, filters = (shape, a.shape) if op.direction == BACK_TO_IMAGES else (a.shape, shape)
        geometry = Geometry(op, images, filters, b.shape)
        out = GpuArray.empty(shape, a.dtype)
        arrays = [out, a, b] if op.direction == BACK_TO_IMAGES else [a, out, b]
    names = [name for name in METHODS if name in how.methods]
    is_timed = "conv_meta" in how.methods and how.determinism != "more"
    for name in _by_speed(names, geometry, how, *arrays) if is_timed else names:
        if METHODS[name](geometry, how, *arrays):
            return out
    raise GpuError(f"none of {names} can compute this convolution; include conv_gemm")
