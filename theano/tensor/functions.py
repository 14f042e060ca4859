"""Each public row of ``theano.scalar``, as the op that applies it to the items of tensors."""

from typing import TYPE_CHECKING

from theano.scalar.base import public_ops
from theano.tensor.elemwise import tensor_op
from theano.tensor.texts import describe_elementwise

if TYPE_CHECKING:
    # These are called in the same way, so a new row needs no line here.
    from theano.scalar.activations import *  # noqa: F403
    from theano.scalar.arithmetic import *  # noqa: F403
    from theano.scalar.complex_parts import *  # noqa: F403
    from theano.scalar.elementary import *  # noqa: F403
    from theano.scalar.logic import *  # noqa: F403
    from theano.scalar.special import *  # noqa: F403
else:
    __all__ = list(public_ops)
    globals().update({name: tensor_op(op) for name, op in public_ops.items()})
    for _name in public_ops:
        describe_elementwise(_name, globals()[_name])
