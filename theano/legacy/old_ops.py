"""How each op of the original Theano is expressed in ours, from the attributes that it saved."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable, Iterator
from typing import Any

from theano import gradient
from theano import tensor as T
from theano.compile.substitute import Substitution
from theano.gof.graph import Apply, Constant, Symbolic
from theano.gof.op import Op
from theano.gof.type import generic
from theano.ifelse import IfElse
from theano.sandbox.multinomial import MultinomialFromUniform
from theano.sandbox.rng_mrg import mrg_uniform
from theano.scalar.base import ScalarOp
from theano.scalar.operators import ops
from theano.scan_module.arguments import until
from theano.scan_module.frontend import build_loop
from theano.tensor.indices import described, filled
from theano.tensor.shape import Assert, MakeVector, Shape_i


class MakeSlice(Op):
    """Holds the bounds of a slice until the op that indexes by it is restored."""

    def make_node(self, *bounds: Any) -> Apply:
        return Apply(self, bounds, [generic()])


def _unknown(op: Any, why: str = "") -> pickle.UnpicklingError:
    return pickle.UnpicklingError(
        f"cannot restore the op {op.origin} saved by the original Theano{why}"
    )


def _scalar_function(op: Any) -> Any:
    if isinstance(op, ScalarOp):
        return op
    name = type(op).__name__
    if name == "Cast":
        return lambda x: x.astype(op.o_type.dtype)
    known = {type(each).__name__: each for each in vars(ops).values()} | {
        "UltraFastScalarSigmoid": T.nnet.ultra_fast_sigmoid
    }
    if name not in known:
        raise _unknown(op)
    return known[name]


def _plain(var: Symbolic) -> Any:
    """Return a part of an index as Python would have it."""
    op = var.owner and var.owner.op
    if isinstance(op, MakeSlice):
        return slice(*map(_plain, var.owner.inputs))
    if isinstance(var, Constant) and not isinstance(var.type, T.TensorType):
        return var.data
    return var.owner.inputs[0] if isinstance(op, T.ScalarFromTensor) else T.as_tensor_variable(var)


def _part(op: Any, x: Symbolic, *index: Symbolic) -> Symbolic:
    parts = tuple(map(_plain, index))
    return x[filled(described(op.idx_list), parts) if "idx_list" in vars(op) else parts]


def _updated(op: Any, x: Symbolic, y: Symbolic, *index: Symbolic) -> Symbolic:
    return T.inc_subtensor(_part(op, x, *index), y, set_instead_of_inc=op.set_instead_of_inc)


def _axis(op: Any, given: tuple[Symbolic, ...]) -> Any:
    """An axis was an input in one release, and an attribute in the other."""
    return given[0].data if given else op.axis


def _reduced(name: str, *options: str) -> Callable[..., Symbolic]:
    return lambda op, x: getattr(T, name)(
        x, op.axis, **{option: vars(op).get(option) for option in options}
    )


def _random(op: Any, *inputs: Symbolic) -> Any:
    fn, outtype, _, added = vars(op).get("state") or (op.fn, op.outtype, False, op.ndim_added)
    if isinstance(fn, type):
        fn = getattr(T.raw_random, fn.__name__, None)
    if fn is None:
        raise _unknown(op, ": it draws by a function that we lack")
    return T.raw_random.RandomFunction(fn, outtype, False, added)(*inputs)


def _convolved(op: Any, images: Symbolic, filters: Symbolic) -> Symbolic:
    names = ("border_mode", "subsample", "filter_flip", "filter_dilation", "num_groups")
    convolve = T.nnet.conv2d if images.ndim == 4 else T.nnet.conv3d
    return convolve(images, filters, **{name: vars(op)[name] for name in names if name in vars(op)})


def _pooled(op: Any, x: Symbolic, *sizes: Symbolic) -> Symbolic:
    saved = vars(op)
    window, stride, padding = [tuple(v.eval().tolist()) for v in sizes] or (
        op.ds,
        saved.get("st"),
        saved.get("padding", (0, 0)),
    )
    pool = T.signal.pool.pool_2d if len(window) == 2 else T.signal.pool.pool_3d
    return pool(x, window, op.ignore_border, stride, padding, saved.get("mode", "max"))


def _taken(items: Iterator[Any], count: int) -> list[Any]:
    return [next(items) for _ in range(count)]


def _loop(op: Any, n_steps: Symbolic, *inputs: Symbolic) -> list[Symbolic]:
    """The original passed each state as a buffer that begins with its initial rows."""
    if op.n_mit_mot:
        raise _unknown(op, ": it is the gradient of a loop; save the cost, and differentiate again")
    given, count = iter(inputs), op.n_mit_sot + op.n_sit_sot
    sequences, buffers, shared, _ = (
        _taken(given, n) for n in (op.n_seqs, count, op.n_shared_outs, op.n_nit_sot)
    )
    pasts = [x[: -min(taps)] for x, taps in zip(buffers, op.tap_array)]
    states = [
        {"initial": x[0] if list(t) == [-1] else x, "taps": list(t)}
        for x, t in zip(pasts, op.tap_array)
    ]
    if not all(isinstance(x.type, T.TensorType) for x in shared):
        raise _unknown(op, ": it updates a variable that is not a tensor")

    def step(*values: Symbolic) -> Any:
        results = list(map(Substitution(zip(op.inputs, values, strict=True), False), op.outputs))
        return (results[:-1], until(results[-1])) if op.as_while else results

    info = [*states, *[None] * op.n_nit_sot, *shared]
    loop = build_loop(
        step,
        sequences,
        info,
        list(given),
        n_steps,
        default_updates=False,
        truncate_gradient=op.truncate_gradient,
        name=op.name,
    )
    histories = [T.concatenate([past, stack]) for past, stack in zip(pasts, loop.stacks)]
    return [
        *histories,
        *loop.stacks[count : count + op.n_nit_sot],
        *loop.lasts[count + op.n_nit_sot :],
    ]


def _one_hot_gradient(op: Any, gz: Symbolic, p: Symbolic, labels: Symbolic) -> Symbolic:
    index = T.arange(p.shape[0]), labels
    return T.inc_subtensor(p.zeros_like()[index], -gz / p[index])


#: Ops without attributes, and the function of ``theano.tensor`` that takes the same inputs.
_FUNCTIONS = """
    Alloc=alloc BatchedDot=batched_dot Det=nlinalg.det Dot=dot Join=join LogSoftmax=nnet.logsoftmax
    CrossentropyCategorical1Hot=nnet.categorical_crossentropy MatrixInverse=nlinalg.matrix_inverse
    Shape=shape Softmax=nnet.softmax SpecifyShape=specify_shape ScalarFromTensor=scalar_from_tensor
    TensorFromScalar=tensor_from_scalar SortOp=sort ArgSortOp=argsort Diag=diag
"""
_RULES: dict[str, Any] = {
    "Elemwise": lambda op, *inputs: _scalar_function(op.scalar_op)(*inputs),
    "DimShuffle": lambda op, x: x.dimshuffle(op.new_order),
    "Sum": _reduced("sum", "dtype", "acc_dtype"),
    "Prod": _reduced("prod", "dtype", "acc_dtype"),
    "All": _reduced("all"),
    "Any": _reduced("any"),
    "Argmax": _reduced("argmax"),
    "CAReduce": lambda op, x: T.CAReduce(_scalar_function(op.scalar_op), op.axis)(x),
    "MaxAndArgmax": lambda op, x, *axis: T.max_and_argmax(x, _axis(op, axis)),
    "Subtensor AdvancedSubtensor AdvancedSubtensor1 AdvancedBooleanSubtensor": _part,
    "IncSubtensor AdvancedIncSubtensor AdvancedIncSubtensor1 AdvancedBooleanIncSubtensor": _updated,
    "MakeSlice": lambda op, *bounds: MakeSlice()(*bounds),
    "MakeVector": lambda op, *items: MakeVector(op.dtype)(*items),
    "Shape_i": lambda op, x: Shape_i(op.i)(x),
    "Reshape": lambda op, x, shape: x.reshape(shape, op.ndim),
    "Flatten": lambda op, x: x.flatten(op.outdim),
    "Rebroadcast": lambda op, x: T.Rebroadcast(*op.axis.items())(x),
    "AllocEmpty": lambda op, *lengths: T.zeros(lengths, op.dtype),
    "ARange": lambda op, start, stop, step: T.arange(start, stop, step, op.dtype),
    "Eye": lambda op, n, m, k: T.eye(n, m, k, op.dtype),
    "Tri": lambda op, n, m, k: T.tri(n, m, k, op.dtype),
    "Split": lambda op, x, axis, sizes: T.split(x, sizes, op.len_splits, axis),
    "Nonzero": lambda op, x: T.nonzero(x, return_matrix=True),
    "ExtractDiag": lambda op, x: x.diagonal(
        *(vars(op).get(name, n) for name, n in (("offset", 0), ("axis1", 0), ("axis2", 1)))
    ),
    "AllocDiag": lambda op, x: T.diag(x, vars(op).get("offset", 0)),
    "CumOp": lambda op, x: (T.cumsum if op.mode == "add" else T.cumprod)(x, op.axis),
    "CumsumOp": lambda op, x: T.cumsum(x, op.axis),
    "CumprodOp": lambda op, x: T.cumprod(x, op.axis),
    "RepeatOp": lambda op, x, repeats: T.repeat(x, repeats, op.axis),
    "Assert": lambda op, *inputs: Assert(vars(op).get("msg", "Theano Assert failed!"))(*inputs),
    "Cholesky": lambda op, x: T.slinalg.Cholesky(op.lower)(x),
    "Solve": lambda op, a, b: T.slinalg.Solve(op.A_structure, op.lower)(a, b),
    "SoftmaxGrad": lambda op, gz, p: (gz - (gz * p).sum(-1, keepdims=True)) * p,
    "SoftmaxWithBias": lambda op, x, b: T.nnet.softmax(x + b),
    "CrossentropyCategorical1HotGrad": _one_hot_gradient,
    "AbstractConv2d AbstractConv3d": _convolved,
    "ConvOp": lambda op, x, w: T.nnet.conv2d(
        x, w, border_mode=op.out_mode, subsample=(op.dx, op.dy)
    ),
    "Pool DownsampleFactorMax": _pooled,
    "RandomFunction": _random,
    "mrg_uniform": lambda op, state, size: mrg_uniform(op.output_type)(state, size),
    "MultinomialFromUniform": lambda op, *inputs: MultinomialFromUniform(op.odtype)(*inputs),
    "IfElse": lambda op, *inputs: IfElse(op.n_outs)(*inputs),
    "Scan": _loop,
    "GradClip": lambda op, x: gradient.grad_clip(x, op.clip_lower_bound, op.clip_upper_bound),
    "GradScale": lambda op, x: gradient.grad_scale(x, op.multiplier),
    "ZeroGrad ConsiderConstant": lambda op, x: gradient.zero_grad(x),
    "DisconnectedGrad": lambda op, x: gradient.disconnected_grad(x),
    "UndefinedGrad": lambda op, x: gradient.undefined_grad(x),
    "ViewOp DeepCopyOp HostFromGpu GpuFromHost CpuContiguous": lambda op, x: x,
}
_RULE_OF = {name: rule for names, rule in _RULES.items() for name in names.split()}
_FUNCTION_OF = dict(entry.split("=") for entry in _FUNCTIONS.split())


def applied(node: Apply) -> Any:
    """Return what the old `node` computes, given that its inputs have been restored."""
    op, name = node.op, type(node.op).__name__
    if isinstance(op, Op):  # the user's own
        return op(*node.inputs, return_list=True)
    if name in _RULE_OF:
        return _RULE_OF[name](op, *node.inputs)
    if name in _FUNCTION_OF:
        return functools.reduce(getattr, _FUNCTION_OF[name].split("."), T)(*node.inputs)  # type: ignore[operator]
    return _scalar_function(op)(*node.inputs)
