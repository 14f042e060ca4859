"""Symbolic arrays and the operations on them."""

from theano.configdefaults import config
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.op import Op
from theano.gof.type import Generic, Type
from theano.gradient import (
    Lop,
    Rop,
    consider_constant,
    grad,
    hessian,
    jacobian,
    numeric_grad,
    verify_grad,
)
from theano.gradient.markers import DisconnectedType, grad_not_implemented, grad_undefined
from theano.printing import pprint
from theano.scalar.dtypes import (
    NumpyAutocaster,
    all_dtypes,
    autocast_float,
    autocast_float_as,
    autocast_int,
    complex_dtypes,
    continuous_dtypes,
    discrete_dtypes,
    float_dtypes,
    int_dtypes,
    integer_dtypes,
    uint_dtypes,
)
from theano.scalar.operators import div_proxy
from theano.tensor import (
    blas,
    blas_c,
    elemwise,
    extra_ops,
    fft,
    inplace,
    io,
    nlinalg,
    nnet,
    raw_random,
    reduce,
    rewrites,
    shared_randomstreams,
    sharedvar,
    signal,
    slinalg,
    subtensor,
    utils,
    widening,
    xlogx,
)
from theano.tensor.axes import (
    DimShuffle,
    shape_padaxis,
    shape_padleft,
    shape_padright,
    squeeze,
    swapaxes,
    transpose,
)
from theano.tensor.blas import BatchedDot, Dot
from theano.tensor.constructors import *
from theano.tensor.creation import (
    Alloc,
    AllocEmpty,
    ARange,
    alloc,
    arange,
    full,
    mgrid,
    ogrid,
    ones,
    zeros,
)
from theano.tensor.cumulative import cumprod, cumsum, diff
from theano.tensor.diagonals import (
    AllocDiag,
    ExtractDiag,
    Eye,
    Tri,
    diag,
    diagonal,
    eye,
    fill_diagonal,
    fill_diagonal_offset,
    identity_like,
    trace,
    tri,
    tril,
    triu,
)
from theano.tensor.elemwise import Elemwise
from theano.tensor.exact import exactly as _exactly
from theano.tensor.extra_ops import (
    bartlett,
    bincount,
    ravel_multi_index,
    searchsorted,
    unravel_index,
)
from theano.tensor.io import LoadFromDisk, irecv, isend, load, recv, send
from theano.tensor.joining import (
    Join,
    Split,
    concatenate,
    horizontal_stack,
    join,
    roll,
    split,
    stack,
    stacklists,
    vertical_stack,
)
from theano.tensor.functions import *
from theano.tensor.math import (
    allclose,
    bitwise_and,
    bitwise_not,
    bitwise_or,
    bitwise_xor,
    cast,
    ceil_intdiv,
    complex_from_polar,
    divmod,
    fill,
    floor_div,
    gammal,
    gammau,
    iround,
    isclose,
    largest,
    ones_like,
    power,
    round,
    second,
    smallest,
    square,
    tensor_copy,
    where,
    zeros_like,
)
from theano.tensor.picking import (
    Nonzero,
    choose,
    compress,
    flatnonzero,
    inverse_permutation,
    nonzero,
    nonzero_values,
    permute_row_elements,
    take_along_axis,
)
from theano.tensor.products import (
    batched_dot,
    batched_tensordot,
    cov,
    dot,
    matmul,
    outer,
    tensordot,
)
from theano.tensor.recipes import Choose, DiffOp, Flatten, Mean, PermuteRowElements, Tile
from theano.tensor.reduce import Argmax, CAReduce, Max, Min, Prod, Sum
from theano.tensor.repeating import repeat, tile
from theano.tensor.rewrites.shapes import ShapeError
from theano.tensor.scalars import (
    ScalarFromTensor,
    TensorFromScalar,
    scalar_from_tensor,
    tensor_from_scalar,
)
from theano.tensor.shape import (
    Rebroadcast,
    Reshape,
    Shape,
    SpecifyShape,
    addbroadcast,
    flatten,
    is_flat,
    patternbroadcast,
    reshape,
    shape,
    specify_shape,
    unbroadcast,
)
from theano.tensor.sharedvar import tensor_constructor as _shared
from theano.tensor.sort import argsort, argtopk, sort, topk, topk_and_argtopk
from theano.tensor.sources import Default, default, register_transfer, setdefault, transfer
from theano.tensor.static import (
    NotScalarConstantError,
    extract_constant,
    get_scalar_constant_value,
    get_vector_length,
)
from theano.tensor.statistics import (
    MaxAndArgmax,
    all,
    any,
    argmax,
    argmin,
    makeKeepDims,
    max,
    max_and_argmax,
    mean,
    min,
    norm,
    prod,
    ptp,
    std,
    sum,
    var,
)
from theano.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedIncSubtensor1,
    AdvancedSubtensor,
    AdvancedSubtensor1,
    IncSubtensor,
    Subtensor,
    advanced_inc_subtensor1,
    advanced_set_subtensor1,
    advanced_subtensor1,
    getitem,
    inc_subtensor,
    set_subtensor,
    take,
)
from theano.tensor.type import Tensor, TensorType
from theano.tensor.var import (
    AsTensorError,
    TensorConstant,
    TensorVariable,
    _tensor_py_operators,
    as_tensor,
    as_tensor_variable,
    constant,
)
