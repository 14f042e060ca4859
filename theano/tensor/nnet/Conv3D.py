"""Correlation of films whose channels come last, and its gradients."""

from __future__ import annotations

from types import EllipsisType
from typing import TypeAlias

from theano.scalar import logic
from theano.scalar.operators import TensorLike
from theano.tensor.creation import zeros
from theano.tensor.nnet.conv_ops import BACK_TO_FILTERS, BACK_TO_IMAGES, AbstractConv3d
from theano.tensor.nnet.conv_shapes import known_integer
from theano.tensor.shape import lengths_of, shape_vector
from theano.tensor.subtensor import set_subtensor
from theano.tensor.var import Dims, Tensor, as_tensor_variable

#: The index that applies strides.
Strided: TypeAlias = tuple[EllipsisType | slice, ...]


def _channels_first(x: TensorLike) -> Tensor:
    x = as_tensor_variable(x)
    if x.ndim != 5:
        raise TypeError(f"conv3D needs tensors with 5 axes, but {x} is a {x.type}")
    return x.dimshuffle(0, 4, 1, 2, 3)


def _channels_last(x: Tensor) -> Tensor:
    return x.dimshuffle(0, 2, 3, 4, 1)


def _correlation(d: TensorLike) -> tuple[AbstractConv3d, Strided | None]:
    """Return the op for the strides `d` and, if they are symbolic, the index that applies them."""
    steps = lengths_of(shape_vector(d, "the strides"), 3)
    if None not in map(known_integer, steps):
        return AbstractConv3d(subsample=steps, filter_flip=False), None
    return AbstractConv3d(filter_flip=False), (..., *(slice(None, None, step) for step in steps))


def _unstrided(gz: Tensor, index: Strided | None, images: Dims, filters: Dims) -> Tensor:
    """Return the gradient of a result from before `index` was applied."""
    if index is None:
        return gz
    space = [n - k + 1 for n, k in zip(images, filters)]
    return set_subtensor(zeros([gz.shape[0], gz.shape[1], *space], gz.dtype)[index], gz)


def conv3D(V: TensorLike, W: TensorLike, b: TensorLike, d: TensorLike) -> Tensor:
    """Correlate `V`, by ``(film, row, column, time, channel)``, with `W` likewise, and add `b`.

    `d` holds the three strides.
    """
    op, index = _correlation(d)
    result = op(_channels_first(V), _channels_first(W))
    return _channels_last(result if index is None else result[index]) + b


def convGrad3D(V: TensorLike, d: TensorLike, WShape: TensorLike, dCdH: TensorLike) -> Tensor:
    """Return the gradient for the filters of `conv3D`, given `dCdH`, that of its result."""
    (op, index), x = _correlation(d), _channels_first(V)
    space = lengths_of(shape_vector(WShape), 5)[1:4]
    gz = _unstrided(_channels_first(dCdH), index, list(x.shape)[2:], space)
    return _channels_last(op.sibling(BACK_TO_FILTERS)(x, gz, space))


def convTransp3D(
    W: TensorLike, b: TensorLike, d: TensorLike, H: TensorLike, RShape: TensorLike | None = None
) -> Tensor:
    """Return the transpose of `conv3D` applied to `H`, plus `b`.

    `RShape` has its rows, columns and times. By default, or where it is -1, they are the fewest.
    """
    (op, index), w, gz = _correlation(d), _channels_first(W), _channels_first(H)
    kernel, steps = list(w.shape)[2:], lengths_of(shape_vector(d), 3)
    space = [(n - 1) * step + k for n, step, k in zip(list(gz.shape)[2:], steps, kernel)]
    if RShape is not None:
        given = lengths_of(shape_vector(RShape), 3)
        space = [logic.switch(logic.lt(n, 0), least, n) for n, least in zip(given, space)]
    gz = _unstrided(gz, index, space, kernel)
    return _channels_last(op.sibling(BACK_TO_IMAGES)(w, gz, space)) + b


class Conv3D:
    """Calls `conv3D`."""

    __call__ = staticmethod(conv3D)
