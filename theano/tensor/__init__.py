"""Symbolic arrays and the operations on them."""

from theano.configdefaults import config as config
from theano.gof.graph import Apply as Apply, Constant as Constant, Variable as Variable
from theano.gof.op import Op as Op
from theano.gof.type import Generic as Generic, Type as Type
from theano.gradient import (
    Lop as Lop,
    Rop as Rop,
    consider_constant as consider_constant,
    grad as grad,
    hessian as hessian,
    jacobian as jacobian,
    numeric_grad as numeric_grad,
    verify_grad as verify_grad,
)
from theano.gradient.markers import (
    DisconnectedType as DisconnectedType,
    grad_not_implemented as grad_not_implemented,
    grad_undefined as grad_undefined,
)
from theano.printing import pprint as pprint
from theano.scalar.dtypes import (
    NumpyAutocaster as NumpyAutocaster,
    all_dtypes as all_dtypes,
    autocast_float as autocast_float,
    autocast_float_as as autocast_float_as,
    autocast_int as autocast_int,
    complex_dtypes as complex_dtypes,
    continuous_dtypes as continuous_dtypes,
    discrete_dtypes as discrete_dtypes,
    float_dtypes as float_dtypes,
    int_dtypes as int_dtypes,
    integer_dtypes as integer_dtypes,
    uint_dtypes as uint_dtypes,
)
from theano.scalar.operators import div_proxy as div_proxy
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
    DimShuffle as DimShuffle,
    shape_padaxis as shape_padaxis,
    shape_padleft as shape_padleft,
    shape_padright as shape_padright,
    squeeze as squeeze,
    swapaxes as swapaxes,
    transpose as transpose,
)
from theano.tensor.blas import BatchedDot as BatchedDot, Dot as Dot
from theano.tensor.constructors import *
from theano.tensor.contraction import matmul as matmul
from theano.tensor.creation import (
    Alloc as Alloc,
    AllocEmpty as AllocEmpty,
    ARange as ARange,
    alloc as alloc,
    arange as arange,
    full as full,
    mgrid as mgrid,
    ogrid as ogrid,
    ones as ones,
    zeros as zeros,
)
from theano.tensor.cumulative import cumprod as cumprod, cumsum as cumsum, diff as diff
from theano.tensor.diagonals import (
    AllocDiag as AllocDiag,
    ExtractDiag as ExtractDiag,
    Eye as Eye,
    Tri as Tri,
    diag as diag,
    diagonal as diagonal,
    eye as eye,
    fill_diagonal as fill_diagonal,
    fill_diagonal_offset as fill_diagonal_offset,
    identity_like as identity_like,
    trace as trace,
    tri as tri,
    tril as tril,
    triu as triu,
)
from theano.tensor.elemwise import Elemwise as Elemwise
from theano.tensor.exact import exactly as _exactly
from theano.tensor.extra_ops import (
    bartlett as bartlett,
    bincount as bincount,
    ravel_multi_index as ravel_multi_index,
    searchsorted as searchsorted,
    unravel_index as unravel_index,
)
from theano.tensor.io import (
    LoadFromDisk as LoadFromDisk,
    irecv as irecv,
    isend as isend,
    load as load,
    recv as recv,
    send as send,
)
from theano.tensor.joining import (
    Join as Join,
    Split as Split,
    concatenate as concatenate,
    horizontal_stack as horizontal_stack,
    join as join,
    roll as roll,
    split as split,
    stack as stack,
    stacklists as stacklists,
    vertical_stack as vertical_stack,
)
from theano.tensor.functions import *  # type: ignore[no-redef]  # xlogx stays the module
from theano.tensor.methods import _tensor_py_operators as _tensor_py_operators
from theano.tensor.math import (
    allclose as allclose,
    bitwise_and as bitwise_and,
    bitwise_not as bitwise_not,
    bitwise_or as bitwise_or,
    bitwise_xor as bitwise_xor,
    cast as cast,
    ceil_intdiv as ceil_intdiv,
    complex_from_polar as complex_from_polar,
    divmod as divmod,
    fill as fill,
    floor_div as floor_div,
    gammal as gammal,
    gammau as gammau,
    iround as iround,
    isclose as isclose,
    largest as largest,
    ones_like as ones_like,
    power as power,
    round as round,
    second as second,
    smallest as smallest,
    square as square,
    tensor_copy as tensor_copy,
    where as where,
    zeros_like as zeros_like,
)
from theano.tensor.picking import (
    Nonzero as Nonzero,
    choose as choose,
    compress as compress,
    flatnonzero as flatnonzero,
    inverse_permutation as inverse_permutation,
    nonzero as nonzero,
    nonzero_values as nonzero_values,
    permute_row_elements as permute_row_elements,
    take_along_axis as take_along_axis,
)
from theano.tensor.products import (
    batched_dot as batched_dot,
    batched_tensordot as batched_tensordot,
    cov as cov,
    dot as dot,
    outer as outer,
    tensordot as tensordot,
)
from theano.tensor.recipes import (
    Choose as Choose,
    DiffOp as DiffOp,
    Flatten as Flatten,
    Mean as Mean,
    PermuteRowElements as PermuteRowElements,
    Tile as Tile,
)
from theano.tensor.reduce import (
    Argmax as Argmax,
    CAReduce as CAReduce,
    Max as Max,
    Min as Min,
    Prod as Prod,
    Sum as Sum,
)
from theano.tensor.repeating import repeat as repeat, tile as tile
from theano.tensor.rewrites.shapes import ShapeError as ShapeError
from theano.tensor.scalars import (
    ScalarFromTensor as ScalarFromTensor,
    TensorFromScalar as TensorFromScalar,
    scalar_from_tensor as scalar_from_tensor,
    tensor_from_scalar as tensor_from_scalar,
)
from theano.tensor.shape import (
    Rebroadcast as Rebroadcast,
    Reshape as Reshape,
    Shape as Shape,
    SpecifyShape as SpecifyShape,
    addbroadcast as addbroadcast,
    flatten as flatten,
    is_flat as is_flat,
    patternbroadcast as patternbroadcast,
    reshape as reshape,
    shape as shape,
    specify_shape as specify_shape,
    unbroadcast as unbroadcast,
)
from theano.tensor.sharedvar import tensor_constructor as _shared
from theano.tensor.sort import (
    argsort as argsort,
    argtopk as argtopk,
    sort as sort,
    topk as topk,
    topk_and_argtopk as topk_and_argtopk,
)
from theano.tensor.sources import (
    Default as Default,
    default as default,
    register_transfer as register_transfer,
    setdefault as setdefault,
    transfer as transfer,
)
from theano.tensor.static import (
    NotScalarConstantError as NotScalarConstantError,
    extract_constant as extract_constant,
    get_scalar_constant_value as get_scalar_constant_value,
    get_vector_length as get_vector_length,
)
from theano.tensor.statistics import (
    MaxAndArgmax as MaxAndArgmax,
    all as all,
    any as any,
    argmax as argmax,
    argmin as argmin,
    makeKeepDims as makeKeepDims,
    max as max,
    max_and_argmax as max_and_argmax,
    mean as mean,
    min as min,
    norm as norm,
    prod as prod,
    ptp as ptp,
    std as std,
    sum as sum,
    var as var,
)
from theano.tensor.subtensor import (
    AdvancedIncSubtensor as AdvancedIncSubtensor,
    AdvancedIncSubtensor1 as AdvancedIncSubtensor1,
    AdvancedSubtensor as AdvancedSubtensor,
    AdvancedSubtensor1 as AdvancedSubtensor1,
    IncSubtensor as IncSubtensor,
    Subtensor as Subtensor,
    advanced_inc_subtensor1 as advanced_inc_subtensor1,
    advanced_set_subtensor1 as advanced_set_subtensor1,
    advanced_subtensor1 as advanced_subtensor1,
    getitem as getitem,
    inc_subtensor as inc_subtensor,
    set_subtensor as set_subtensor,
    take as take,
)
from theano.tensor.type import Tensor as Tensor, TensorType as TensorType
from theano.tensor.var import (
    AsTensorError as AsTensorError,
    TensorConstant as TensorConstant,
    TensorVariable as TensorVariable,
    as_tensor as as_tensor,
    as_tensor_variable as as_tensor_variable,
    constant as constant,
)
from theano.tensor.star import names as __all__

# The names below are not in `__all__`: they would hide NumPy's and Python's in old programs.
from theano.tensor import array_api as array_api, linalg as linalg
from theano.tensor.picking import broadcast_to as broadcast_to
from theano.tensor.standard.einstein import einsum as einsum
from theano.tensor.standard.kinds import (
    can_cast as can_cast,
    finfo as finfo,
    iinfo as iinfo,
    isdtype as isdtype,
    result_type as result_type,
)
from theano.tensor.standard.lengths import unstack as unstack
from theano.tensor.standard.making import (
    asarray as asarray,
    empty as empty,
    empty_like as empty_like,
    from_dlpack as from_dlpack,
    full_like as full_like,
    linspace as linspace,
)
from theano.tensor.standard.manipulation import (
    append as append,
    atleast_1d as atleast_1d,
    atleast_2d as atleast_2d,
    broadcast_arrays as broadcast_arrays,
    broadcast_shapes as broadcast_shapes,
    concat as concat,
    expand_dims as expand_dims,
    flip as flip,
    hstack as hstack,
    matrix_transpose as matrix_transpose,
    meshgrid as meshgrid,
    moveaxis as moveaxis,
    permute_dims as permute_dims,
    ravel as ravel,
    vstack as vstack,
)
from theano.tensor.standard.padding import pad as pad
from theano.tensor.standard.pointwise import (  # type: ignore[assignment]
    abs as abs,
    acos as acos,
    acosh as acosh,
    asin as asin,
    asinh as asinh,
    astype as astype,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    bitwise_invert as bitwise_invert,
    bitwise_left_shift as bitwise_left_shift,
    bitwise_right_shift as bitwise_right_shift,
    clip as clip,
    copysign as copysign,
    divide as divide,
    e as e,
    equal as equal,
    floor_divide as floor_divide,
    greater as greater,
    greater_equal as greater_equal,
    inf as inf,
    isfinite as isfinite,
    less as less,
    less_equal as less_equal,
    logaddexp as logaddexp,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    logical_xor as logical_xor,
    multiply as multiply,
    nan as nan,
    nan_to_num as nan_to_num,
    negative as negative,
    newaxis as newaxis,
    nextafter as nextafter,
    not_equal as not_equal,
    pi as pi,
    positive as positive,
    reciprocal as reciprocal,
    remainder as remainder,
    rint as rint,
    sign as sign,
    signbit as signbit,
    subtract as subtract,
)
from theano.tensor.standard.sets import (
    isin as isin,
    unique as unique,
    unique_all as unique_all,
    unique_counts as unique_counts,
    unique_inverse as unique_inverse,
    unique_values as unique_values,
)
from theano.tensor.standard.summaries import (
    count_nonzero as count_nonzero,
    cross as cross,
    cumulative_prod as cumulative_prod,
    cumulative_sum as cumulative_sum,
    logsumexp as logsumexp,
    median as median,
    vecdot as vecdot,
)
