"""The lengths that follow from an expression, and `unstack`, which needs one."""

from __future__ import annotations

from theano.scalar.operators import TensorLike
from theano.tensor.axes import one_axis
from theano.tensor.methods import Axis
from theano.tensor.rewrites.shapes import ShapeFeature
from theano.tensor.shape import shape_i, specify_shape
from theano.tensor.static import uniform_value
from theano.tensor.subtensor import sliced
from theano.tensor.var import Tensor, as_tensor_variable


def known_shape(x: Tensor) -> list[int | None]:
    """Return the lengths of `x` that follow from its expression, and None for the others."""
    return [None if n is None else int(n) for n in map(uniform_value, ShapeFeature()[x])]


def unstack(x: TensorLike, /, *, axis: Axis = 0, num: int | None = None) -> tuple[Tensor, ...]:
    """Return the slices along `axis`. `num` is their number, if that is not known yet.

    >>> len(T.unstack(T.matrix().reshape((3, -1))))
    3
    """
    x = as_tensor_variable(x)
    axis = one_axis(axis, x.ndim)
    if num is not None:
        x = specify_shape(x, [num if a == axis else shape_i(x, a) for a in range(x.ndim)])
    elif (num := known_shape(x)[axis]) is None:
        raise ValueError(f"the length of axis {axis} of {x} is not known yet; give it as num")
    return tuple(sliced(x, axis, k) for k in range(num))
