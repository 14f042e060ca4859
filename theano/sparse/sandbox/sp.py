"""Convolution and local filters of flattened images, by sparse products; and their pooling.

An image is a row of pixels in raster order, one channel after the other. Every shape is a tuple of
numbers.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from theano.gof.hints import Array
from theano.scalar.operators import TensorLike
from theano.sparse.op import as_dense
from theano.sparse.products import structured_dot
from theano.sparse.structure import CSC
from theano.sparse.type import SparseType
from theano.tensor.products import tensordot
from theano.tensor.signal.pool import pool_2d
from theano.tensor.var import Tensor, as_tensor_variable, constant

Shape = Sequence[int]


def _taps(inshp: Shape, kshp: Shape, strides: Shape, mode: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixel under each tap of each patch, or -1 in the padding, and the result's shape.

    The axes are patch, channel and tap. Taps run backwards, since a convolution flips its kernel.
    """
    if mode not in ("valid", "full"):
        raise ValueError(f'mode must be "valid" or "full", got {mode!r}')
    if len(inshp) not in (2, 3) or len(kshp) != 2 or min(*strides, *kshp) < 1:
        raise ValueError(f"cannot filter images of shape {inshp} by {kshp} in steps of {strides}")
    pixels: Array = np.arange(np.prod(inshp)).reshape(-1, *inshp[-2:])
    if mode == "full":
        pixels = np.pad(pixels, [(0, 0), *((k - 1, k - 1) for k in kshp)], constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (1, *kshp))[:, :, :, 0]
    windows = windows[:, :: strides[0], :: strides[1], ::-1, ::-1].transpose(1, 2, 0, 3, 4)
    return windows.reshape(-1, len(pixels), np.prod(kshp)), np.array(windows.shape[:2])


class ConvolutionIndices:
    """Builds the structure of the CSC matrices that cut an image into patches, or filter it."""

    @staticmethod
    def evaluate(
        inshp: Shape,
        kshp: Shape,
        strides: Shape = (1, 1),
        nkern: int = 1,
        mode: str = "valid",
        ws: bool = True,
    ) -> tuple[Any, ...]:
        """Return the matrix's indices, indptr, shape and type, and the shape of a filtered image.

        With shared weights (`ws`), it has a row for each tap of each patch. Without, it has one
        for each patch of each of `nkern` maps, and a sixth result says which weight each entry is.
        """
        taps, outshp = _taps(inshp, kshp, strides, mode)
        width = 1 if ws else taps[0].size
        pixels = np.tile(taps.ravel(), 1 if ws else nkern)
        shape, inside = (len(pixels) // width, int(np.prod(inshp))), np.flatnonzero(pixels >= 0)
        x = scipy.sparse.csc_matrix((inside, (inside // width, pixels[inside])), shape)
        results = x.indices, x.indptr, shape, SparseType("csc", "floatX"), outshp
        return results if ws else (*results, x.data)

    @staticmethod
    def conv_eval(
        inshp: Shape, kshp: Shape, strides: Shape = (1, 1), mode: str = "valid"
    ) -> tuple[Any, ...]:
        """Return `evaluate` with shared weights."""
        return ConvolutionIndices.evaluate(inshp, kshp, strides, 1, mode)


convolution_indices = ConvolutionIndices()


def _filtered(images: Tensor, weights: TensorLike, *structure: Array | Shape) -> Tensor:
    parts = (constant(part, dtype="int32") for part in structure)
    return structured_dot(images, CSC(weights, *parts).T)


def _patches(
    images: TensorLike, imgshp: Shape, kshp: Shape, step: Shape, mode: str
) -> tuple[Tensor, Array]:
    """Return the patches, by image, position, channel and tap, and the shape of the positions."""
    images = as_dense(images, "images", 2)
    indices, indptr, shape, _, outshp = ConvolutionIndices.conv_eval(imgshp, kshp, step, mode)
    patches = _filtered(images, np.ones(len(indices), images.dtype), indices, indptr, shape)
    count, taps = int(np.prod(outshp)), int(np.prod(kshp))
    return patches.reshape((images.shape[0], count, shape[0] // (count * taps), taps)), outshp


def convolve(
    kerns: TensorLike,
    kshp: Shape,
    nkern: int,
    images: TensorLike,
    imgshp: Shape,
    step: Shape = (1, 1),
    bias: TensorLike | None = None,
    mode: str = "valid",
    flatten: bool = True,
) -> tuple[Tensor, Array]:
    """Convolve each image with each of the `nkern` rows of `kerns`, and add a `bias` for each.

    Return the maps, by image, kernel and position (the last two merged if `flatten`), and the
    shape (nkern, height, width).
    """
    patches, outshp = _patches(images, imgshp, kshp, step, mode)
    maps = tensordot(patches.flatten(3), as_dense(kerns, "kerns", 2), [[2], [1]])
    maps = (maps if bias is None else maps + bias).dimshuffle(0, 2, 1)
    return maps.flatten(2) if flatten else maps, np.array([nkern, *outshp])


def applySparseFilter(
    kerns: TensorLike,
    kshp: Shape,
    nkern: int,
    images: TensorLike,
    imgshp: Shape,
    step: Shape = (1, 1),
    bias: TensorLike | None = None,
    mode: str = "valid",
) -> tuple[Tensor, Array]:
    """The same as `convolve`, with a kernel of its own for each position of each map.

    `kerns` is a vector, ordered by map, position, channel and tap. `bias` is added to each row.
    """
    *structure, _, outshp, order = ConvolutionIndices.evaluate(
        imgshp, kshp, step, nkern, mode, ws=False
    )
    weights = as_tensor_variable(kerns).flatten()[order]
    maps = _filtered(as_dense(images, "images", 2), weights, *structure)
    return maps if bias is None else maps + bias, np.array([nkern, *outshp])


def max_pool(images: TensorLike, imgshp: Shape, maxpoolshp: Shape) -> tuple[Tensor, Array]:
    """Return the largest pixel of each whole block of each channel, and the shape of a channel."""
    images = as_dense(images, "images", 2)
    if len(imgshp) not in (2, 3) or len(maxpoolshp) != 2:
        raise ValueError(f"cannot pool images of shape {imgshp} in blocks of {maxpoolshp}")
    channels = images.reshape((images.shape[0], *(1, *imgshp)[-3:]))
    return pool_2d(channels, maxpoolshp, True).flatten(2), np.array(imgshp[-2:]) // maxpoolshp
