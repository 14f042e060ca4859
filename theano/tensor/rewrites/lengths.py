"""What rewrites may conclude about the lengths of axes. They must require `track_shapes`."""

from __future__ import annotations

from collections.abc import Sequence

from theano.gof.graph import Constant
from theano.tensor.rewrites.matching import made_by
from theano.tensor.shape import Shape_i
from theano.tensor.var import Tensor


def same_length(a: Tensor, b: Tensor) -> bool:
    """Tell whether two integer scalars are known to be equal."""
    if isinstance(a, Constant) and isinstance(b, Constant):
        return bool(a.data == b.data)
    if made_by(a, Shape_i) and made_by(b, Shape_i):
        return bool(a.owner.op == b.owner.op and a.owner.inputs[0] is b.owner.inputs[0])
    return a is b


def same_lengths(first: Sequence[Tensor], second: Sequence[Tensor]) -> bool:
    """Tell whether two shapes are known to be equal."""
    return len(first) == len(second) and all(map(same_length, first, second))
