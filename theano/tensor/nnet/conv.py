"""`conv2d` as release 0.7 spells it, and the one that serves both releases."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import cast

from theano.dialect import dialect
from theano.scalar.operators import TensorLike
from theano.tensor.nnet.conv_ops import AbstractConv2d
from theano.tensor.nnet.conv_shapes import (
    BorderMode,
    Length,
    ShapeHint,
    Steps,
    get_conv_output_shape,
)
from theano.tensor.shape import addbroadcast
from theano.tensor.var import Tensor

# These chose between the loops of the original, and have nothing left to control.
_TUNING = {"unroll_batch", "unroll_kern", "unroll_patch", "verbose", "version", "direction_hint"}


def _apply(
    op: AbstractConv2d, x: TensorLike, w: TensorLike, tuning: dict[str, object], trust_hints: bool
) -> Tensor:
    """With `trust_hints`, a row or column that the hints show to be alone is broadcastable."""
    if unknown := sorted(set(tuning) - _TUNING - {"openmp"}):
        raise TypeError(f"conv2d does not take the arguments {unknown}")
    op.openmp = cast("bool | None", tuning.get("openmp"))
    shape = get_conv_output_shape(
        op.imshp, op.kshp, op.border_mode, op.subsample, op.filter_dilation
    )
    return addbroadcast(op(x, w), *[axis for axis in (2, 3) if trust_hints and shape[axis] == 1])


def conv2d(
    input: TensorLike,
    filters: TensorLike,
    image_shape: ShapeHint | None = None,
    filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1),
    **kargs: object,
) -> Tensor:
    """The same as `nnet.conv2d`, with the arguments of release 0.7 only."""
    op = AbstractConv2d(image_shape, filter_shape, border_mode, subsample)
    return _apply(op, input, filters, kargs, True)


def conv2d_of_both_releases(
    input: TensorLike,
    filters: TensorLike,
    input_shape: ShapeHint | None = None,
    filter_shape: ShapeHint | None = None,
    border_mode: BorderMode = "valid",
    subsample: Steps = (1, 1),
    filter_flip: bool = True,
    image_shape: ShapeHint | None = None,
    filter_dilation: Steps = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
    **kwargs: object,
) -> Tensor:
    """Convolve images with filters, and sum over the channels.

    The axes of `input` are ``(image, channel, row, column)``, and those of `filters`
    ``(filter, channel, row, column)``. `input_shape`, or `image_shape`, and `filter_shape` are
    optional hints, which may hold None. `border_mode` is "valid", "full", "half", a padding, or for
    each axis a padding or a pair of them. `subsample` is the stride. Without `filter_flip`, this
    is a correlation. With `num_groups`, each run of filters sees only its own run of channels.
    Filters that are `unshared` have a row and a column of the result after their first axis.

    >>> T.nnet.conv2d(np.ones((8, 3, 6, 6)), np.ones((4, 3, 3, 3))).eval().shape
    (8, 4, 4, 4)
    """
    if input_shape is not None and image_shape is not None:
        raise ValueError("give either input_shape or image_shape, not both")
    options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
    op = AbstractConv2d(image_shape if input_shape is None else input_shape, filter_shape, *options)
    return _apply(op, input, filters, kwargs, dialect().conv_hints_broadcast)


class ConvOp:
    """Calls `conv2d`. `imshp` is the shape of one image, and `kshp` ends that of a filter."""

    def __init__(
        self,
        imshp: Sequence[Length | None] | None = None,
        kshp: Sequence[Length | None] | None = None,
        nkern: Length | None = None,
        bsize: Length | None = None,
        dx: int = 1,
        dy: int = 1,
        output_mode: str = "valid",
        **tuning: object,
    ) -> None:
        self.imshp = (None,) * 3 if imshp is None else (1, *imshp)[-3:]
        self.kshp = (None,) * 2 if kshp is None else tuple(kshp)
        self.nkern, self.bsize, self.dx, self.dy, self.out_mode = nkern, bsize, dx, dy, output_mode
        self.tuning = tuning

    def __call__(self, inputs: TensorLike, kerns: TensorLike) -> Tensor:
        images, filters = (self.bsize, *self.imshp), (self.nkern, self.imshp[0], *self.kshp)
        return conv2d(
            inputs, kerns, images, filters, self.out_mode, (self.dx, self.dy), **self.tuning
        )

    @staticmethod
    def getOutputShape(
        inshp: Iterable[Length | None],
        kshp: Iterable[Length | None],
        stride: Steps = (1, 1),
        mode: str = "valid",
    ) -> tuple[Length | None, ...]:
        """Return the rows and columns of the result, from those of an image and a filter."""
        return get_conv_output_shape((0, 0, *inshp), (0, 0, *kshp), mode, stride)[2:]
