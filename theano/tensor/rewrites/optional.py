"""Rewrites that change results or drop checks, and so run only when included by name."""

from __future__ import annotations

from theano.compile.mode import optdb
from theano.gof.graph import Apply
from theano.gof.opt import Replacements, in2out, local_optimizer
from theano.scalar.activations import ScalarSigmoid
from theano.tensor.elemwise import operands
from theano.tensor.nnet.activations import hard_sigmoid, ultra_fast_sigmoid
from theano.tensor.shape import Assert
from theano.tensor.var import Tensor


@local_optimizer([ScalarSigmoid])
def local_ultra_fast_sigmoid(node: Apply[Tensor]) -> Replacements:
    """sigmoid(x) -> ultra_fast_sigmoid(x)."""
    return operands(node.outputs[0], ScalarSigmoid) and [ultra_fast_sigmoid(*node.inputs)]


@local_optimizer([ScalarSigmoid])
def local_hard_sigmoid(node: Apply[Tensor]) -> Replacements:
    """sigmoid(x) -> hard_sigmoid(x)."""
    return operands(node.outputs[0], ScalarSigmoid) and [hard_sigmoid(*node.inputs)]


@local_optimizer([Assert])
def local_remove_all_assert(node: Apply[Tensor, Assert]) -> Replacements:
    """Assert(x, conditions) -> x."""
    return node.inputs[:1]


optdb.register("local_remove_all_assert", in2out(local_remove_all_assert), 0.5, "unsafe")
# These follow stabilization, which needs the exact sigmoid.
for _rewrite in (local_ultra_fast_sigmoid, local_hard_sigmoid):
    _rewrite.is_approximate = True
    optdb.register(_rewrite.__name__, in2out(_rewrite), 1.9)
