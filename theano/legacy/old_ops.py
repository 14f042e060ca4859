"""How each op of the original Theano is expressed in ours, from the attributes that it saved."""

from __future__ import annotations

import inspect
import operator
import pickle
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from theano import gradient, sparse
from theano import tensor as T
from theano.compile.substitute import Substitution
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.op import Op
from theano.gof.type import generic
from theano.ifelse import IfElse
from theano.legacy.ages import Function
from theano.legacy.old_loops import restored_loop
from theano.printing.op import Print
from theano.sandbox.multinomial import MultinomialFromUniform
from theano.scalar.base import ScalarOp
from theano.scalar.composite import Composite
from theano.scalar.operators import ops
from theano.tensor.indices import described, filled
from theano.tensor.random.mrg_uniform import mrg_uniform
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.legacy.records import Record

_Shape = tuple[int, ...] | None


class HeldSlice(Op):
    """Holds the bounds of a slice until the op that indexes by it is restored."""

    def make_node(self, *bounds: Variable) -> Apply:
        return Apply(self, bounds, [generic()])


def _unknown(op: Record, why: str = "") -> pickle.UnpicklingError:
    return pickle.UnpicklingError(
        f"cannot restore the op {op.origin} saved by the original Theano{why}"
    )


#: Scalar ops of the original that are functions of tensors here.
SCALAR_FUNCTIONS: dict[str, Function] = {
    "GammaL": T.gammal,
    "GammaU": T.gammau,
    "UltraFastScalarSigmoid": T.nnet.ultra_fast_sigmoid,
    "ScalarSoftsign": T.nnet.softsign,
}
_SCALAR_OPS = {type(each).__name__: each for each in vars(ops).values()} | SCALAR_FUNCTIONS


def _scalar_function(op: Record | ScalarOp) -> Function:
    if isinstance(op, ScalarOp):
        return op
    name = type(op).__name__
    if name == "Cast":
        return lambda x: x.astype(op.o_type.dtype)
    if name in ("Composite", "BNComposite"):
        return lambda *inputs: Composite(op.inputs, op.outputs).inlined(inputs)
    if name not in _SCALAR_OPS:
        raise _unknown(op)
    return _SCALAR_OPS[name]


def _plain(var: Any) -> Any:
    """Return a part of an index as Python would have it."""
    op = var.owner and var.owner.op
    if isinstance(op, HeldSlice):
        return slice(*map(_plain, var.owner.inputs))
    if isinstance(var, Constant) and not isinstance(var.type, T.TensorType):
        return var.data
    return var.owner.inputs[0] if isinstance(op, T.ScalarFromTensor) else T.as_tensor_variable(var)


def _part(op: Record, x: Tensor, *index: Tensor) -> Tensor:
    parts = tuple(map(_plain, index))
    return x[filled(described(op.idx_list), parts) if "idx_list" in vars(op) else parts]


def _updated(op: Record, x: Tensor, y: Tensor, *index: Tensor) -> Tensor:
    return T.inc_subtensor(_part(op, x, *index), y, set_instead_of_inc=op.set_instead_of_inc)


def _random(op: Record, *inputs: Tensor) -> object:
    fn, outtype, _, added = vars(op).get("state") or (op.fn, op.outtype, False, op.ndim_added)
    if isinstance(fn, type):
        fn = getattr(T.raw_random, fn.__name__, None)
    if fn is None:
        raise _unknown(op, ": it draws by a function that we lack")
    return T.raw_random.RandomFunction(fn, outtype, False, added)(*inputs)


def _spread(x: Tensor, logical: _Shape, actual: _Shape, is_top: bool = True) -> Tensor:
    """Return images of the `actual` shape with zeros between their items, in the `logical` one."""
    if logical is None or actual is None or tuple(logical[-2:]) == tuple(actual[-2:]):
        return x
    index = []
    for wide, n in zip(logical[-2:], actual[-2:]):
        step = -(-wide // n)
        index.append(slice(0 if is_top else (wide - n * step - 1 + step) % step, None, step))
    blank = T.zeros([x.shape[0], x.shape[1], *logical[-2:]], x.dtype)
    return T.set_subtensor(blank[(..., *index)], x)


def _old_convolution(op: Record, x: Tensor, w: Tensor) -> Tensor:
    x = _spread(x, op.imshp_logical, op.imshp)
    w = _spread(w, op.kshp_logical, op.kshp, op.kshp_logical_top_aligned)
    maps: Tensor = T.nnet.conv2d(x, w, border_mode=op.out_mode, subsample=(op.dx, op.dy))
    return maps


def _pooling(name: str) -> Function:
    """The window was an attribute before release 0.9, and an input since."""

    def build(op: Record, *inputs: Tensor) -> Tensor:
        saved = vars(op)
        sizes = [op.ds, saved.get("st"), saved.get("padding")] if "ds" in saved else []
        options: dict[str, object] = {key: saved[key] for key in ("mode", "ndim") if key in saved}
        kind: Callable[..., Op[Tensor]] = getattr(T.signal.pool, name)
        return kind(op.ignore_border, **_accepted(kind, options))(*inputs, *sizes)

    return build


def _normalized(op: Record, x: Tensor, scale: Tensor, bias: Tensor, *rest: Tensor) -> object:
    if type(op).__name__.endswith("Train"):
        return T.nnet.bn.batch_normalization_train(x, scale, bias, op.axes, *rest)
    return T.nnet.bn.batch_normalization_test(x, scale, bias, rest[0], rest[1], op.axes, rest[2])


def _normalization_gradient(op: Record, *inputs: Tensor) -> list[Tensor]:
    x, gz, scale, mean, invstd, _ = inputs
    unit = (x - mean) * invstd
    centred = gz - gz.mean(op.axes, keepdims=True) - unit * (gz * unit).mean(op.axes, keepdims=True)
    return [scale * invstd * centred, *(g.sum(op.axes, keepdims=True) for g in (gz * unit, gz))]


def _inner_graph(op: Record, *inputs: Tensor) -> list[Variable]:
    inner = inner_graph(op)
    return list(map(Substitution(zip(inner[0], inputs, strict=True), False), inner[1]))


def inner_graph(op: Record) -> tuple[list[Variable], list[Variable]]:
    """Return the inputs and outputs of the graph that the saved `op` holds, if any."""
    saved = vars(op)
    prefix = next((p for p in ("local_", "new_") if f"{p}outputs" in saved), "")
    return saved.get(f"{prefix}inputs", []), saved.get(f"{prefix}outputs", [])


def _lines(indptr: Tensor) -> Tensor:
    return T.repeat(T.arange(indptr.shape[0] - 1), T.diff(indptr))


def _sparse_product_gradient(op: Record, *inputs: Tensor) -> Tensor:
    indices, indptr, b, gz = inputs
    step = 1 if type(op).__name__.endswith("CSR") else -1
    rows, columns = (_lines(indptr), indices)[::step]
    return (gz[rows] * b[columns]).sum(1)


def _gradient_of_entries(op: Record, *parts: Tensor) -> Tensor:
    """Both matrices have one format, whichever it is, so both can be read as CSR."""
    (_, indices, indptr, shape), gz = parts[:4], parts[4:7]
    as_rows = sparse.CSR(*gz, T.stack([indptr.shape[0] - 1, shape.max()]))
    entries: Tensor = sparse.get_item_2lists(as_rows, _lines(indptr), indices)
    return entries


def _printed(op: Record, x: Tensor) -> Tensor:
    is_users = not str(op.global_fn.__module__).startswith("theano.")
    return Print(op.message, op.attrs, *[op.global_fn] * is_users)(x)


#: The sparse package has ops of the same names as the dense one.
_SPARSE_RULES: dict[str, Function] = {
    "CSMGrad": _gradient_of_entries,
    "GetItemListGrad": lambda op, *xs: sparse.get_item_list.grad(list(xs[:-1]), [xs[-1]])[0],
    "GetItem2ListsGrad": lambda op, *xs: sparse.get_item_2lists.grad(list(xs[:-1]), [xs[-1]])[0],
    **dict.fromkeys(["StructuredDotGradCSC", "StructuredDotGradCSR"], _sparse_product_gradient),
}
#: Ops, the function of ``theano.tensor`` that takes the same inputs, and the options they saved.
_FUNCTIONS = """
    Alloc=alloc BatchedDot=batched_dot Det=nlinalg.det Dot=dot Join=join LogSoftmax=nnet.logsoftmax
    CrossentropyCategorical1Hot=nnet.categorical_crossentropy MatrixInverse=nlinalg.matrix_inverse
    Shape=shape Softmax=nnet.softmax SpecifyShape=specify_shape ScalarFromTensor=scalar_from_tensor
    TensorFromScalar=tensor_from_scalar SortOp=sort ArgSortOp=argsort Diag=diag Eye=eye,dtype
    Sum=sum,axis,dtype,acc_dtype Prod=prod,axis,dtype,acc_dtype All=all,axis Any=any,axis
    Argmax=argmax,axis Reshape=reshape,ndim Flatten=flatten,outdim ARange=arange,dtype Tri=tri,dtype
    ExtractDiag=diagonal,offset,axis1,axis2 CumsumOp=cumsum,axis CumprodOp=cumprod,axis
    RepeatOp=repeat,axis
"""
_RULES: dict[str, Any] = {
    "Elemwise": lambda op, *inputs: _scalar_function(op.scalar_op)(*inputs),
    "DimShuffle": lambda op, x: x.dimshuffle(op.new_order),
    "CAReduce": lambda op, x: T.CAReduce(cast("ScalarOp", _scalar_function(op.scalar_op)), op.axis)(
        x
    ),
    # The axis was an input in one release, and an attribute in the other.
    "MaxAndArgmax": lambda op, x, *axis: T.max_and_argmax(x, axis[0].data if axis else op.axis),
    "Subtensor AdvancedSubtensor AdvancedSubtensor1 AdvancedBooleanSubtensor": _part,
    "IncSubtensor AdvancedIncSubtensor AdvancedIncSubtensor1 AdvancedBooleanIncSubtensor": _updated,
    "MakeSlice": lambda op, *bounds: HeldSlice()(*bounds),
    "Rebroadcast": lambda op, x: T.Rebroadcast(*op.axis.items())(x),
    "AllocEmpty": lambda op, *lengths: T.zeros(lengths, op.dtype),
    "Split": lambda op, x, axis, sizes: T.split(x, sizes, op.len_splits, axis),
    "Nonzero": lambda op, x: T.nonzero(x, return_matrix=True),
    "AllocDiag": lambda op, x: T.diag(x, vars(op).get("offset", 0)),
    "Cholesky": lambda op, x: T.slinalg.Cholesky(op.lower)(x),
    "Solve": lambda op, a, b: T.slinalg.Solve(op.A_structure, op.lower)(a, b),
    "ProdWithoutZeros": lambda op, x: T.elemwise.ProdWithoutZeros(op.axis, op.dtype)(x),  # type: ignore[attr-defined]
    "ConvOp": _old_convolution,
    "Pool DownsampleFactorMax": _pooling("Pool"),
    "MaxPoolGrad DownsampleFactorMaxGrad": _pooling("MaxPoolGrad"),
    "AveragePoolGrad": _pooling("AveragePoolGrad"),
    "DownsampleFactorMaxGradGrad": _pooling("DownsampleFactorMaxGradGrad"),
    "AbstractBatchNormTrain AbstractBatchNormInference": _normalized,
    "AbstractBatchNormTrainGrad": _normalization_gradient,
    "RFFTOp": lambda op, x, s: T.fft.RFFTOp()(T.specify_shape(x, T.join(0, x.shape[:1], s))),
    "IRFFTOp": lambda op, x, s: T.fft.IRFFTOp()(x, s[-1]),
    "OpFromGraph": _inner_graph,
    "Print": _printed,
    "RandomFunction": _random,
    "mrg_uniform": lambda op, state, size: mrg_uniform(op.output_type)(state, size),
    "MultinomialFromUniform": lambda op, *inputs: MultinomialFromUniform(op.odtype)(*inputs),
    "IfElse": lambda op, *inputs: IfElse(op.n_outs)(*inputs),
    "Scan": restored_loop,
    "GradClip": lambda op, x: gradient.grad_clip(x, op.clip_lower_bound, op.clip_upper_bound),
    "GradScale": lambda op, x: gradient.grad_scale(x, op.multiplier),
    "ZeroGrad ConsiderConstant": lambda op, x: gradient.zero_grad(x),
    "DisconnectedGrad": lambda op, x: gradient.disconnected_grad(x),
    "UndefinedGrad": lambda op, x: gradient.undefined_grad(x),
    "ViewOp DeepCopyOp HostFromGpu GpuFromHost CpuContiguous": lambda op, x: x,
}
_RULE_OF = {name: rule for names, rule in _RULES.items() for name in names.split()}
_FUNCTION_OF = dict(entry.split("=") for entry in _FUNCTIONS.split())


#: Attributes that say nothing of what an op computes.
_INCIDENTAL = """
    openmp destroy_map view_map inplace destructive name _op_use_c_code _hashval __doc__
    default_output func_files func_codes func_name code_sections overwrite_A overwrite_b _numop
    convdim ndim blas_type _direction tri0 tri1 sparse_grad structured props
    scalar_op augment drop shuffle
""".split()


def _accepted(kind: Callable[..., object], options: dict[str, object]) -> dict[str, object]:
    names = inspect.signature(kind).parameters.keys() | getattr(kind, "defaults", {}).keys()
    return {name: value for name, value in options.items() if name in names}


def own_op(op: Record) -> Any:
    """Return our op of the same path, made from the saved one's attributes if they all fit."""
    name = type(op).__name__
    if name == "Elemwise" and not vars(op).get("destroy_map"):
        return T.Elemwise(own_op(op.scalar_op))
    if isinstance(op, Op):
        return op
    if ".scalar." in op.origin or name in _SCALAR_OPS:
        if isinstance(found := _scalar_function(op), ScalarOp):
            return found
        raise _unknown(op)
    try:
        kind = pkgutil.resolve_name(":".join(op.origin.rsplit(".", 1)))
    except (ImportError, AttributeError):
        raise _unknown(op) from None
    saved = {key: value for key, value in vars(op).items() if value is not None}
    options = _accepted(kind, saved)
    if unknown := sorted(saved.keys() - options.keys() - {*_INCIDENTAL}):
        raise _unknown(op, f": its attributes {unknown} mean nothing here")
    return kind(**{k: v for k, v in options.items() if k not in ("inplace", "destructive")})


def applied(node: Apply[Variable, Any]) -> object:
    """Return what the old `node` computes, given that its inputs have been restored."""
    op, name = node.op, type(node.op).__name__
    if isinstance(op, Op):  # the user's own, or one that the user holds too
        return op(*node.inputs, return_list=True)
    is_sparse = ".sparse." in op.origin
    if rule := (_SPARSE_RULES if is_sparse else _RULE_OF).get(name):
        return rule(op, *node.inputs)
    if name in _FUNCTION_OF and not is_sparse:
        function, *keys = _FUNCTION_OF[name].split(",")
        options = {key: vars(op)[key] for key in keys if key in vars(op)}
        return operator.attrgetter(function)(T)(*node.inputs, **options)
    return (_scalar_function(op) if ".scalar." in op.origin else own_op(op))(*node.inputs)
