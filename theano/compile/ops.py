"""The ops that work on any type, and ``as_op``, gathered under the name that programs import."""

from theano.compile.copies import DeepCopyOp, OutputGuard, ViewOp, deep_copy_op, view_op
from theano.compile.from_function import FromFunctionOp, as_op, load_back
from theano.compile.type_code import (
    register_deep_copy_op_c_code,
    register_rebroadcast_c_code,
    register_shape_c_code,
    register_shape_i_c_code,
    register_specify_shape_c_code,
    register_view_op_c_code,
)
from theano.tensor.shape import (
    Rebroadcast,
    Shape,
    Shape_i,
    SpecifyShape,
    shape,
    shape_i,
    specify_shape,
)
