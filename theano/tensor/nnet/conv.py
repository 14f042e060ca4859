"""`conv2d` as release 0.7 spells it, and the one that serves both releases."""

from __future__ import annotations

from typing import Any

from theano.dialect import dialect
from theano.gof.graph import Symbolic
from theano.tensor.nnet.conv_ops import AbstractConv2d
from theano.tensor.nnet.conv_shapes import get_conv_output_shape
from theano.tensor.shape import addbroadcast

# These chose between the loops of the original, and have nothing left to control.
_TUNING = {"unroll_batch", "unroll_kern", "unroll_patch", "verbose", "version", "direction_hint"}


def _apply(
    op: AbstractConv2d, x: Any, w: Any, tuning: dict[str, Any], trust_hints: bool
) -> Symbolic:
    """With `trust_hints`, a row or column that the hints show to be alone is broadcastable."""
    if unknown := sorted(set(tuning) - _TUNING - {"openmp"}):
        raise TypeError(f"conv2d does not take the arguments {unknown}")
    op.openmp = tuning.get("openmp")  # type: ignore[attr-defined]
    shape = get_conv_output_shape(
        op.imshp, op.kshp, op.border_mode, op.subsample, op.filter_dilation
    )
    return addbroadcast(op(x, w), *[axis for axis in (2, 3) if trust_hints and shape[axis] == 1])


def conv2d(
    input: Any,
    filters: Any,
    image_shape: Any = None,
    filter_shape: Any = None,
    border_mode: Any = "valid",
    subsample: Any = (1, 1),
    **kargs: Any,
) -> Symbolic:
    """The same as `nnet.conv2d`, with the arguments of release 0.7 only."""
    op = AbstractConv2d(image_shape, filter_shape, border_mode, subsample)
    return _apply(op, input, filters, kargs, True)


def conv2d_of_both_releases(
    input: Any,
    filters: Any,
    input_shape: Any = None,
    filter_shape: Any = None,
    border_mode: Any = "valid",
    subsample: Any = (1, 1),
    filter_flip: bool = True,
    image_shape: Any = None,
    filter_dilation: Any = (1, 1),
    num_groups: int = 1,
    unshared: bool = False,
    **kwargs: Any,
) -> Symbolic:
    """Convolve images with filters, and sum over the channels.

    The axes of `input` are ``(image, channel, row, column)``, and those of `filters`
    ``(filter, channel, row, column)``. `input_shape`, or `image_shape`, and `filter_shape` are
    optional hints, which may hold None. `border_mode` is "valid", "full", "half", a padding, or for
    each axis a padding or a pair of them. `subsample` is the stride. Without `filter_flip`, this
    is a correlation. With `num_groups`, each run of filters sees only its own run of channels.
    Filters that are `unshared` have a row and a column of the result after their first axis.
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
        imshp: Any = None,
        kshp: Any = None,
        nkern: Any = None,
        bsize: Any = None,
        dx: int = 1,
        dy: int = 1,
        output_mode: str = "valid",
        **tuning: Any,
    ) -> None:
        self.imshp = (None,) * 3 if imshp is None else (1, *imshp)[-3:]
        self.kshp = (None,) * 2 if kshp is None else tuple(kshp)
        self.nkern, self.bsize, self.dx, self.dy, self.out_mode = nkern, bsize, dx, dy, output_mode
        self.tuning = tuning

    def __call__(self, inputs: Any, kerns: Any) -> Symbolic:
        hints = (self.bsize, *self.imshp), (self.nkern, self.imshp[0], *self.kshp)
        return conv2d(inputs, kerns, *hints, self.out_mode, (self.dx, self.dy), **self.tuning)

    @staticmethod
    def getOutputShape(inshp: Any, kshp: Any, stride: Any = (1, 1), mode: str = "valid") -> Any:
        """Return the rows and columns of the result, from those of an image and a filter."""
        return get_conv_output_shape((0, 0, *inshp), (0, 0, *kshp), mode, stride)[2:]
