"""The softmax as programs call it, and its hierarchical form."""

from __future__ import annotations

from theano.scalar import logic
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.axes import one_axis, shape_padleft, shape_padright
from theano.tensor.creation import arange, zeros
from theano.tensor.nnet.blocksparse import sparse_block_dot
from theano.tensor.nnet.rows import RowFunction, logsoftmax_op, row_sum, softmax_op
from theano.tensor.products import dot, tensordot
from theano.tensor.shape import as_integer, require
from theano.tensor.var import Tensor, as_tensor_variable


def _along(op: RowFunction, c: TensorLike, axis: int | None) -> Tensor:
    c = as_tensor_variable(c)
    if axis is None and c.ndim > 2:  # which axis holds the classes is anybody's guess
        raise ValueError(f"expected a vector or a matrix, but {c} is a {c.type}; give the axis")
    if axis is None:
        return op(c)
    axis = one_axis(axis, c.ndim)
    if axis < c.ndim - 1:
        return op(c.swapaxes(axis, -1)).swapaxes(axis, -1)
    return op(c) if c.ndim > 1 else op(c).dimshuffle(1)


def softmax(c: TensorLike, axis: int | None = None) -> Tensor:
    """Return ``exp(c)``, scaled so that it sums to one along `axis`.

    Without an axis, `c` is a matrix, whose rows are scaled; or a vector, which counts as one row.

    >>> T.nnet.softmax(np.log([[1.0, 3.0]])).eval()
    array([[0.25, 0.75]])
    """
    return _along(softmax_op, c, axis)


def logsoftmax(c: TensorLike, axis: int | None = None) -> Tensor:
    """Return the logarithm of `softmax`, without its underflow."""
    return _along(logsoftmax_op, c, axis)


def softmax_graph(c: TensorLike) -> Tensor:
    """Return the softmax as a quotient, which the optimizer recognises."""
    powers = math.exp(as_tensor_variable(c))
    return powers / row_sum(powers)


def softmax_with_bias(x: TensorLike, b: TensorLike) -> Tensor:
    """Return ``softmax(x + b)``, for a matrix and a vector, in the precision of `x`."""
    x, b = as_tensor_variable(x), as_tensor_variable(b)
    if (x.ndim, b.ndim) != (2, 1):
        raise ValueError(f"expected a matrix and a vector, got a {x.type} and a {b.type}")
    return softmax((x + b).astype(math.exp(x).dtype))


def softmax_grad(dy: TensorLike, sm: TensorLike) -> Tensor:
    """Return the gradient for the input of the softmax `sm`, given `dy`, that of its result."""
    return softmax_op.L_op([], [as_tensor_variable(sm)], [as_tensor_variable(dy)])[0]


def h_softmax(
    x: TensorLike,
    batch_size: int | Tensor,
    n_outputs: int | Tensor,
    n_classes: int | Tensor,
    n_outputs_per_class: int | Tensor,
    W1: TensorLike,
    b1: TensorLike,
    W2: TensorLike,
    b2: TensorLike,
    target: TensorLike | None = None,
) -> Tensor:
    """Return the probabilities of a softmax over classes, times those of one within each class.

    `W1` and `b1` score the classes; `W2`, by ``(class, feature, output)``, and `b2` score their
    outputs. Given a `target` for each row of `x`, only its probability is computed.
    """
    x, W2 = as_tensor_variable(x), as_tensor_variable(W2)
    of_classes = softmax(dot(x, W1) + b1)
    if target is None:
        joint = shape_padright(of_classes) * softmax_op(tensordot(x, W2, (1, 1)) + b2)
        return joint.reshape((batch_size, n_classes * n_outputs_per_class))[:, :n_outputs]
    target = as_integer(as_tensor_variable(target).flatten(), "the target", 1).astype("int64")
    is_valid = (logic.ge(target, 0) & logic.lt(target, n_outputs)).all()
    target = require(
        target, IndexError, "a target of h_softmax is not one of the outputs", is_valid
    )
    classes, rows = target // n_outputs_per_class, arange(batch_size, dtype="int64")
    only_block = zeros((batch_size, 1), "int64")
    scores = sparse_block_dot(
        shape_padleft(W2), x.dimshuffle(0, "x", 1), only_block, b2, shape_padright(classes)
    )
    return of_classes[rows, classes] * softmax(scores[:, 0])[rows, target % n_outputs_per_class]
