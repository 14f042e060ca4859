"""The rows of convolutions, poolings and patches.

ONNX's own operators serve float32. Every other case gathers the *taps*: each axis of the images
becomes two, one for the place of a window and one for the item within it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from theano.gof.graph import Apply
from theano.interop.onnx import moves
from theano.interop.onnx.indexing import serials
from theano.interop.onnx.moves import count_to, cut, fixed, lengths, rank, reshape, take, where
from theano.interop.onnx.net import Value, const, op
from theano.interop.onnx.reductions import extremum, merged_last, position, total
from theano.interop.onnx.table import row
from theano.tensor.nnet import conv_ops, neighbours
from theano.tensor.nnet.conv_shapes import border_mode_to_pad
from theano.tensor.signal import pool
from theano.tensor.var import Tensor

_SINGLE = ("float16", "float32")


class Axis(NamedTuple):
    """So many `windows` of `width` taps along an axis of length `n`."""

    n: Value
    windows: Value
    width: Value
    stride: Value
    before: Value
    dilation: int = 1

    def places(self) -> Value:
        """Return where each tap of each window is, which may be outside the axis."""
        starts = count_to(self.windows) * self.stride - self.before
        return moves.unsqueeze(starts, [1]) + count_to(self.width) * self.dilation

    def or_end(self) -> Value:
        """Return the places, with `n` for those outside."""
        return where(self.places() < 0, self.n, self.places().at_most(self.n))

    def clipped(self) -> Value:
        """Return the places, with the nearest end for those outside."""
        return self.places().at_least(0).at_most(self.n - 1)


def _taps(x: Value, places: Sequence[Value]) -> Value:
    """Gather along the last axes, each of which gets a zero after its end."""
    x, first = moves.pad(x, [(0, 1)] * len(places)), rank(x) - len(places)
    for k in reversed(range(len(places))):
        x = take(x, places[k], first + k)
    return x


def _summed_back(taps: Value, places: Sequence[Value], space: Sequence[Value]) -> Value:
    """Return the transpose of `_taps`: images whose last lengths are `space`."""
    first = rank(taps) - 2 * len(places)
    for axis, (at, n) in enumerate(zip(places, space), first):
        shape = lengths(taps)
        left, right = shape[:axis], shape[axis + 2 :]
        taps = reshape(taps, [*left, shape[axis] * shape[axis + 1], *right])
        index = moves.expand(
            moves.unsqueeze(moves.flat(at), range(1, len(right) + 1)), lengths(taps)
        )
        sums = moves.put(moves.zeros([*left, n + 1, *right], taps.dtype), index, taps, axis)
        taps = cut(sums, axis, 0, n)
    return taps


class Convolution:
    """The geometry of `conv`, for images and filters with these last lengths."""

    def __init__(
        self, conv: conv_ops.BaseAbstractConv, space: Sequence[Value], kernel: Sequence[Value]
    ) -> None:
        self.conv, self.space, self.axes = conv, space, []
        spans = [(k - 1) * d + 1 for k, d in zip(kernel, conv.filter_dilation)]
        margins = border_mode_to_pad(conv.border_mode, conv.convdim, cast("list[int]", spans))
        self.margins = [[moves.integer(n) for n in pair] for pair in margins]
        for k, (before, after) in enumerate(self.margins):
            stride, dilation = const(conv.subsample[k]), conv.filter_dilation[k]
            count = (space[k] + before + after - spans[k]) // stride + 1
            self.axes.append(Axis(space[k], count, kernel[k], stride, before, dilation))
        self.options = dict(
            strides=conv.subsample, dilations=conv.filter_dilation, group=conv.num_groups
        )
        # By image, group, filter and channel; then by place and by tap along each axis.
        out, tap = "xyz"[: conv.convdim], "uvw"[: conv.convdim]
        self.of_taps = "ngc" + "".join(a + b for a, b in zip(out, tap))
        self.of_filters, self.of_result = f"gf{out * conv.unshared}c{tap}", f"ngf{out}"

    def is_native(self, x: Value) -> bool:
        """Tell whether ONNX's own operators can do the work."""
        return x.dtype in _SINGLE and not self.conv.unshared

    def flipped(self, w: Value) -> Value:
        """Turn filters into those of a correlation, or back."""
        return moves.flip(
            w, range(rank(w) - self.conv.convdim, rank(w)) if self.conv.filter_flip else ()
        )

    def grouped(self, x: Value, axis: int) -> Value:
        """Split an axis by group."""
        shape, groups = lengths(x), self.conv.num_groups
        return reshape(x, [*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :]])

    def taps(self, x: Value) -> Value:
        """Return the taps of images, by group."""
        return _taps(self.grouped(x, 1), [axis.or_end() for axis in self.axes])


def _contracted(a: Value, b: Value, equation: str, group_axis: int) -> Value:
    """Return an einsum, with the axis of the groups merged into the next.

    It is one MatMul, since onnxruntime's Einsum crashes on some empty operands.
    """
    of_a, of_b, wanted = re.split(",|->", equation)
    size = dict(zip(of_a + of_b, lengths(a) + lengths(b)))
    stacked = [k for k in of_a if k in of_b and k in wanted]
    summed = [k for k in of_a if k not in wanted]
    rows, columns = [k for k in of_a if k not in of_b], [k for k in of_b if k not in of_a]

    def matrices(x: Value, names: str, *groups: list[str]) -> Value:
        x = moves.transpose(x, (names.index(k) for group in groups for k in group))
        return reshape(x, [moves.product(size[k] for k in group) for group in groups])

    a, b = matrices(a, of_a, stacked, rows, summed), matrices(b, of_b, stacked, summed, columns)
    made = stacked + rows + columns
    x = reshape(op("MatMul", a, b), [size[k] for k in made])
    x = moves.transpose(x, map(made.index, wanted))
    shape, k = lengths(x), group_axis
    return reshape(x, [*shape[:k], shape[k] * shape[k + 1], *shape[k + 2 :]])


@row(conv_ops.AbstractConv)
def _convolve(node: Apply[Tensor, conv_ops.AbstractConv], x: Value, w: Value) -> Value:
    c = Convolution(node.op, lengths(x)[2:], lengths(w)[-node.op.convdim :])
    if not c.is_native(x):
        equation = f"{c.of_taps},{c.of_filters}->{c.of_result}"
        return _contracted(c.taps(x), c.grouped(c.flipped(w), 0), equation, 1)
    options = dict(c.options)
    if kernel := fixed(lengths(w)[2:]):
        options["kernel_shape"] = kernel
    if pads := fixed(pair[side] for side in (0, 1) for pair in c.margins):
        return op("Conv", x, c.flipped(w), pads=pads, **options)
    return op("Conv", moves.pad(x, c.margins), c.flipped(w), **options)


@row(conv_ops.AbstractConv_gradInputs)
def _transposed(
    node: Apply[Tensor, conv_ops.BaseAbstractConv], w: Value, y: Value, space: Value
) -> Value:
    conv = node.op
    c = Convolution(conv, moves.items(space, conv.convdim), lengths(w)[-conv.convdim :])
    if not c.is_native(y):
        equation = f"{c.of_result},{c.of_filters}->{c.of_taps}"
        taps = _contracted(c.grouped(y, 1), c.grouped(c.flipped(w), 0), equation, 1)
        return _summed_back(taps, [axis.or_end() for axis in c.axes], c.space)
    # The longest images that give such a result, from which those asked for are cut.
    spare = [stride - 1 for stride in conv.subsample]
    x = moves.ranked(
        op("ConvTranspose", y, c.flipped(w), output_padding=spare, **c.options), rank(y)
    )
    for k, axis in enumerate(c.axes, 2):
        x = cut(x, k, axis.before, axis.before + axis.n)
    return x


@row(conv_ops.AbstractConv_gradWeights)
def _filters(
    node: Apply[Tensor, conv_ops.BaseAbstractConv], x: Value, y: Value, kernel: Value
) -> Value:
    c = Convolution(node.op, lengths(x)[2:], moves.items(kernel, node.op.convdim))
    equation = f"{c.of_taps},{c.of_result}->{c.of_filters}"
    return c.flipped(_contracted(c.taps(x), c.grouped(y, 1), equation, 0))


def _pooled_axes(pooling: pool.BasePool, x: Value, settings: Sequence[Value]) -> list[Axis]:
    axes, ndim = [], pooling.ndim
    for n, width, stride, pad in zip(lengths(x)[-ndim:], *(moves.items(s, ndim) for s in settings)):
        room = n + 2 * pad - width
        if pooling.ignore_border:
            count = (room // stride + 1).at_least(0) * n.at_most(1)
        else:
            count = (room.at_least(0) + stride - 1) // stride + 1
            count = count.at_most((n + stride - 1) // stride)
        axes.append(Axis(n, count, width, stride, pad))
    return axes


def _averaged(pooling: pool.BasePool, sums: Value, axes: Sequence[Axis]) -> Value:
    if pooling.mode == "sum":
        return sums
    sizes = const(1)
    for axis in axes:
        margin = axis.before * int(pooling.mode == "average_inc_pad")
        start = count_to(axis.windows) * axis.stride - axis.before
        size = (start + axis.width).at_most(axis.n + margin) - start.at_least(-margin)
        sizes = moves.unsqueeze(sizes, [-1]) * size
    return sums / sizes.astype(sums.dtype)


def _native_pool(pooling: pool.Pool, x: Value, axes: Sequence[Axis]) -> Value | None:
    kernel, strides = fixed(a.width for a in axes), fixed(a.stride for a in axes)
    pads, is_max = fixed(a.before for a in axes), pooling.mode == "max"
    fits = x.kind == "f" if is_max else x.dtype in _SINGLE and pooling.ignore_border
    if not (fits and kernel and strides and pads and pooling.mode != "sum"):
        return None
    if rank(x) != len(axes) + 2 or len(axes) > 3:
        return None
    # A last window may reach past the end, and a runtime refuses images in which none fits.
    reach = [(a.windows - 1).at_least(0) * a.stride + a.width - 2 * a.before for a in axes]
    x = moves.pad(x, [(0, (n - a.n).at_least(0)) for n, a in zip(reach, axes)], -np.inf)
    options = dict(kernel_shape=kernel, strides=strides, pads=pads * 2)
    counted = {} if is_max else dict(count_include_pad=int(pooling.mode == "average_inc_pad"))
    x = op("MaxPool" if is_max else "AveragePool", x, **options, **counted)
    starts, stops = const([0] * len(axes)), moves.vector(a.windows for a in axes)
    return op("Slice", x, starts, stops, const(range(2, 2 + len(axes))))


@row(pool.Pool)
def _pool(node: Apply[Tensor, pool.Pool], x: Value, *settings: Value) -> Value:
    axes = _pooled_axes(node.op, x, settings)
    if (result := _native_pool(node.op, x, axes)) is not None:
        return result
    within = range(rank(x) - len(axes) + 1, rank(x) + len(axes), 2)
    if node.op.mode == "max":
        return extremum(_taps(x, [axis.clipped() for axis in axes]), within)
    return _averaged(node.op, total(_taps(x, [axis.or_end() for axis in axes]), within), axes)


@row(pool.AveragePoolGrad)
def _share_out(node: Apply[Tensor, pool.BasePool], x: Value, gz: Value, *settings: Value) -> Value:
    axes, first = _pooled_axes(node.op, x, settings), rank(x) - node.op.ndim
    shares = moves.unsqueeze(_averaged(node.op, gz, axes), range(first + 1, rank(x) + len(axes), 2))
    taps = moves.expand(
        shares, [*lengths(x)[:first], *(n for a in axes for n in (a.windows, a.width))]
    )
    return _summed_back(taps, [axis.or_end() for axis in axes], lengths(x)[first:])


@row(pool.MaxPoolGrad, pool.DownsampleFactorMaxGradGrad)
def _at_maxima(
    node: Apply[Tensor, pool.BasePool], x: Value, maxima: Value, gz: Value, *settings: Value
) -> Value:
    places = [axis.clipped() for axis in _pooled_axes(node.op, x, settings)]
    within = range(rank(x) - len(places) + 1, rank(x) + len(places), 2)
    values, numbers = (merged_last(_taps(each, places), within) for each in (x, serials(x)))
    firsts = moves.unsqueeze(position(values, -1), [-1])
    winners = moves.flat(op("GatherElements", numbers, firsts, axis=-1))
    if not isinstance(node.op, pool.MaxPoolGrad):
        return reshape(take(moves.flat(gz), winners), lengths(maxima))
    blank = moves.zeros([moves.product(lengths(x))], x.dtype)
    return reshape(moves.put(blank, winners, moves.flat(gz)), lengths(x))


def _patch_places(mode: str, space: Sequence[Value], patch: Value, step: Value) -> list[Value]:
    places = []
    for n, width, stride in zip(space, moves.items(patch, 2), moves.items(step, 2)):
        margins = {"full": width - 1, "half": width // 2, "wrap_centered": width // 2}
        before = margins.get(mode, const(0))
        axis = Axis(n, (n + 2 * before - width) // stride + 1, width, stride, before)
        places.append(op("Mod", axis.places(), n) if mode == "wrap_centered" else axis.or_end())
    return places


_BY_PATCH = (0, 1, 2, 4, 3, 5)


@row(neighbours.Images2Neibs)
def _patches(node: Apply[Tensor, neighbours.Patches], x: Value, patch: Value, step: Value) -> Value:
    taps = _taps(x, _patch_places(node.op.mode, lengths(x)[2:], patch, step))
    taps = moves.transpose(taps, _BY_PATCH)
    return reshape(taps, [moves.product(lengths(taps)[:4]), moves.product(lengths(taps)[4:])])


@row(neighbours.Neibs2Images)
def _from_patches(
    node: Apply[Tensor, neighbours.Patches], rows: Value, patch: Value, step: Value, images: Value
) -> Value:
    shape = moves.items(images, 4)
    places = _patch_places(node.op.mode, shape[2:], patch, step)
    taps = reshape(rows, [*shape[:2], *(moves.length(at, k) for k in (0, 1) for at in places)])
    return _summed_back(moves.transpose(taps, _BY_PATCH), places, shape[2:])
