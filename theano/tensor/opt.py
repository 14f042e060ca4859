"""What users' rewrites need, gathered under the name that programs import."""

from theano.gof.opt import in2out, out2in
from theano.misc.rewriting import Canonizer, broadcast_like
from theano.tensor.rewrites.canonizer import local_add_canonizer, local_mul_canonizer
from theano.tensor.rewrites.folding import constant_folding
from theano.tensor.rewrites.shapes import ShapeError, ShapeFeature
from theano.tensor.rewrites.stages import (
    register_canonicalize,
    register_specialize,
    register_stabilize,
    register_uncanonicalize,
    register_useless,
)
from theano.tensor.shape import Assert, MakeVector, Shape_i, assert_op, make_vector
from theano.tensor.static import NotScalarConstantError, get_scalar_constant_value
