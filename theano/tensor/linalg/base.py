"""What the ops of linear algebra share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from theano.compile.copies import view_op
from theano.compile.function import function
from theano.configdefaults import config
from theano.configparser import change_flags
from theano.gof.facts import DEVICE, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op, outputs_of
from theano.gof.utils import as_list
from theano.gradient.derivatives import Lop
from theano.gradient.markers import is_disconnected
from theano.gradient.matrices import for_each_item
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.scalar.weak import weak_of
from theano.tensor.diagonals import eye, tril, triu
from theano.tensor.products import dot
from theano.tensor.shape import shape_i
from theano.tensor.stacks import all_stacked
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable

NOT_FINITE = "the matrix has an infinity or a NaN"
VECTOR, MATRIX = (False,), (False, False)
ResultTypes = list[tuple[str, Sequence[bool]]]


def as_matrix(x: TensorLike, user: object) -> Tensor:
    """Return `x` as a variable, after checking that it is the matrix that `user` needs."""
    x = as_tensor_variable(x)
    if x.ndim != 2:
        raise TypeError(f"{user} needs a matrix, but {x} is a {x.type}")
    return x


def stack_depth(x: Tensor) -> int:
    """Return the number of the axes of `x` that come before its matrices."""
    return max(x.ndim - 2, 0)


def real_dtype(dtype: str) -> str:
    """Return the dtype of the real part of a floating-point `dtype`."""
    return np.finfo(dtype).dtype.name


def inexact_dtype(*variables: Tensor) -> str:
    """Return the dtype to compute with `variables` in: at least floatX, unless one was chosen."""
    chosen = [x.dtype for x in variables if KIND[x.dtype] in "fc" and not weak_of(x)]
    dtypes = [getattr(weak_of(x), "nominal", x.dtype) for x in variables]
    return upcast(*dtypes, "float32", *([] if chosen else [config.floatX]))


def adjoint(x: Tensor) -> Tensor:
    """Return the conjugate transpose."""
    return conjugate(x).T


def check_square(a: np.ndarray) -> None:
    """Raise what NumPy raises for a matrix that is not square."""
    if a.shape[0] != a.shape[1]:
        raise np.linalg.LinAlgError(f"expected a square matrix, got the shape {a.shape}")


@functools.cache
def lapack(name: str, dtype: np.dtype) -> Callable[..., tuple[Any, ...]]:
    """Return a routine of LAPACK. SciPy's checked functions cost more than a small matrix does."""
    import scipy.linalg

    return cast("Callable[..., tuple[Any, ...]]", scipy.linalg.get_lapack_funcs(name, dtype=dtype))


def _like_last_input(op: Op, *inputs: Tensor) -> ResultTypes:
    return [(inputs[-1].dtype, inputs[-1].broadcastable)]


class LapackOp(Op[Tensor]):
    """An op that a library computes, from inputs of one of LAPACK's four dtypes.

    The inputs may be stacks, which all have the same first axes: those before the last two of the
    first input. What a subclass defines speaks of one item.
    """

    __props__: tuple[str, ...] = ()
    #: The ranks allowed for each input.
    ranks: tuple[tuple[int, ...], ...] = ((2,),)
    #: Given the inputs, returns the dtype and broadcast pattern of each output.
    result_types: Callable[..., ResultTypes] = _like_last_input
    #: Given arrays, returns the result or a tuple of them.
    compute: Callable[..., Any]
    #: Whether `compute` takes stacks as well.
    computes_stacks = False
    #: Whether the first input must be finite. LAPACK's SVD never returns from some infinities.
    needs_finite = False
    #: Given the inputs, the outputs and each output's gradient or None, returns the gradients.
    pullback: Callable[..., Sequence[Variable]]
    #: The name of its kernel in ``gpu/linalg.py``, if it has one.
    job = ""

    def make_node(self, *inputs: TensorLike) -> Apply[Tensor]:
        variables = [as_tensor_variable(x) for x in inputs]
        if len(variables) != len(self.ranks):
            raise TypeError(f"{self} takes {len(self.ranks)} inputs, got {len(inputs)}")
        depth = stack_depth(variables[0])
        for var, ranks in zip(variables, self.ranks):
            if var.ndim - depth not in ranks:
                wanted = " or a ".join(("scalar", "vector", "matrix")[rank] for rank in ranks)
                each = f" for each matrix of a {variables[0].type}" if depth else ""
                raise TypeError(f"{self} needs a {wanted}{each}, but {var} is a {var.type}")
        dtype = inexact_dtype(*(var for var in variables if var.ndim))
        variables = [var.astype(dtype) if var.ndim else var for var in variables]
        items = [TensorType(var.dtype, var.broadcastable[depth:])() for var in variables]
        stack = variables[-1].broadcastable[:depth]
        types = [TensorType(kind, (*stack, *flags)) for kind, flags in self.result_types(*items)]
        return Apply(self, variables, [kind.make_variable() for kind in types])

    def results(self, *inputs: Array) -> Sequence[Any]:
        """Return the value of each output, for single matrices or for stacks."""
        stack = inputs[0].shape[:-2]
        if any(x.shape[: len(stack)] != stack for x in inputs):
            raise ValueError(f"the stacks differ in length: {[x.shape for x in inputs]}")
        if self.needs_finite and not np.isfinite(inputs[0]).all():
            raise np.linalg.LinAlgError(NOT_FINITE)
        if not stack or self.computes_stacks:
            found = self.compute(*inputs)
            return found if isinstance(found, tuple) else [found]
        if 0 in stack:  # only the shapes are wanted
            shapes = [x.shape[len(stack) :] for x in inputs]
            units = [np.eye(*s) if len(s) == 2 else np.ones(s) for s in shapes]
            return [np.empty((*stack, *np.shape(x))) for x in self.results(*units)]
        items = [self.results(*(x[index] for x in inputs)) for index in np.ndindex(stack)]
        return [np.reshape(parts, (*stack, *np.shape(parts[0]))) for parts in zip(*items)]

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        for cell, result, out in zip(output_storage, self.results(*inputs), node.outputs):
            cell[0] = np.asarray(result, out.dtype)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        is_real = node.inputs[0].dtype in ("float32", "float64")
        return DeviceCall(self.job, [DEVICE]) if self.job and is_real else None

    def result_shapes(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        """Return the shapes of the results for one item, given those of its inputs."""
        return shapes[-1:]

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        depth = stack_depth(node.inputs[0])
        results = self.result_shapes(node, [shape[depth:] for shape in shapes])
        return [[*shapes[-1][:depth], *shape] for shape in results]

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Sequence[Tensor] | None:
        return outputs_of(self, *all_stacked(inputs, stacked))

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> Sequence[Variable]:
        given = [None if is_disconnected(g) else g for g in output_grads]
        return self._pullbacks(*inputs, *outputs, *given)

    def _pullbacks(self, *given: Any) -> Sequence[Variable]:
        """Return `pullback` for each item of the stacks."""
        if not stack_depth(given[0]):
            return self.pullback(*given)

        def of_items(*items: Tensor) -> Sequence[Variable]:
            rest = iter(items)
            return self._pullbacks(*(None if x is None else next(rest) for x in given))

        return for_each_item(of_items, [x for x in given if x is not None])

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return self.L_op(inputs, outputs_of(self, *inputs), output_grads)


class Composed(Op[Tensor]):
    """An op that stands for the `expression` of other ops, from which all else follows."""

    __props__: tuple[str, ...] = ()
    #: Given the inputs, returns the result or a list of them.
    expression: Callable[..., Tensor | list[Tensor]]

    def make_node(self, *inputs: TensorLike) -> Apply[Tensor]:
        variables = [as_tensor_variable(x) for x in inputs]
        results = as_list(self.expression(*variables))
        return Apply(self, variables, [result.type.make_variable() for result in results])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        results = _evaluator(self, *(var.type for var in node.inputs))(*inputs)
        for cell, result in zip(output_storage, results):
            cell[0] = result

    def simpler(self, node: Apply[Tensor]) -> Sequence[Tensor] | None:
        return as_list(self.expression(*node.inputs))

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[: len(node.outputs)]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        # Fresh views keep out the paths by which one input may depend on another.
        views = [view_op(x) for x in inputs]
        pairs = zip(as_list(self.expression(*views)), output_grads)
        results, known = zip(*[(result, g) for result, g in pairs if not is_disconnected(g)])
        return Lop(results, views, known, disconnected_inputs="ignore")


@functools.lru_cache(64)
def _evaluator(op: Composed, *types: TensorType) -> Callable[..., list[Array]]:
    with change_flags(compute_test_value="off"):
        inputs = [kind() for kind in types]
        results = as_list(op.expression(*inputs))
        return function(inputs, results, "FAST_COMPILE", on_unused_input="ignore")


def matrix_dot(*args: TensorLike) -> Tensor:
    """Return the product of the matrices, multiplied from left to right."""
    return functools.reduce(dot, map(as_tensor_variable, args))


def as_columns(b: Tensor) -> Tensor:
    """Return a matrix as it is, and a vector as a matrix of one column."""
    return b if b.ndim == 2 else b.dimshuffle(0, "x")


def half_triangle(x: Tensor, lower: bool = True) -> Tensor:
    """Return one triangle of the square `x`, with the diagonal halved."""
    weights = 1 - eye(shape_i(x, 0), dtype=real_dtype(x.dtype)) / 2
    return (tril if lower else triu)(x) * weights


def mirrored(x: Tensor, lower: bool = True) -> Tensor:
    """Return the Hermitian matrix that has one triangle of `x`."""
    half = half_triangle(x, lower)
    return half + adjoint(half)


def folded(gradient: Tensor, lower: bool) -> Tensor:
    """Turn the gradient for a Hermitian matrix into that for the triangle from which it is read."""
    return half_triangle(gradient + adjoint(gradient), lower)
