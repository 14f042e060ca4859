"""The types, ops and functions of tensors, gathered under the name that programs import."""

from theano.gof.graph import Apply, Constant, Variable
from theano.gof.op import Op
from theano.scalar.dtypes import (
    NumpyAutocaster, all_dtypes, autocast_float, autocast_float_as, autocast_int, complex_dtypes, continuous_dtypes, discrete_dtypes, float_dtypes, int_dtypes, integer_dtypes, uint_dtypes,
)
from theano.tensor.axes import DimShuffle, shape_padaxis, shape_padleft, shape_padright, squeeze, swapaxes, transpose
from theano.tensor.blas import Dot
from theano.tensor.constructors import *
from theano.tensor.creation import Alloc, ARange, alloc, arange, full, ones, zeros
from theano.tensor.elemwise import Elemwise
from theano.tensor.joining import Join, concatenate, horizontal_stack, join, stack, stacklists, vertical_stack
from theano.tensor.math import (
    abs_, add, allclose, and_, angle, arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, bitwise_and, bitwise_not, bitwise_or, bitwise_xor, cast, ceil, ceil_intdiv, chi2sf, clip, complex, complex_from_polar, conj, cos, cosh, deg2rad, divmod, eq, erf, erfc, erfcinv, erfcx, erfinv, exp, exp2, expm1, fill, floor, floor_div, gamma, gammainc, gammaincc, gammal, gammaln, gammau, ge, gt, i0, i1, imag, int_div, inv, invert, iround, isclose, isinf, isnan, iv, j0, j1, jv, largest, le, log, log1p, log2, log10, lt, maximum, minimum, mod, mul, neg, neq, ones_like, or_, pow, power, psi, rad2deg, real, round, round_half_away_from_zero, round_half_to_even, second, sgn, sin, sinh, smallest, sqr, sqrt, square, sub, switch, tan, tanh, tensor_copy, tri_gamma, true_div, trunc, where, xor, zeros_like,
)
from theano.tensor.products import dot, matmul, outer, tensordot
from theano.tensor.reduce import Argmax, CAReduce, Max, Min, Prod, Sum
from theano.tensor.scalars import ScalarFromTensor, TensorFromScalar, scalar_from_tensor, tensor_from_scalar
from theano.tensor.shape import (
    Rebroadcast, Reshape, Shape, SpecifyShape, addbroadcast, flatten, patternbroadcast, reshape, shape, specify_shape, unbroadcast,
)
from theano.tensor.static import NotScalarConstantError, get_scalar_constant_value, get_vector_length
from theano.tensor.statistics import all, any, argmax, argmin, max, max_and_argmax, mean, min, norm, prod, ptp, std, sum, var
from theano.tensor.subtensor import (
    AdvancedIncSubtensor, AdvancedSubtensor, IncSubtensor, Subtensor, advanced_inc_subtensor1, advanced_set_subtensor1, advanced_subtensor1, getitem, inc_subtensor, set_subtensor,
)
from theano.tensor.type import Tensor, TensorType
from theano.tensor.var import AsTensorError, TensorConstant, TensorVariable, _tensor_py_operators, as_tensor, as_tensor_variable, constant
