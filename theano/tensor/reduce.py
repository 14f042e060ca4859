"""Reductions: ops that combine the items along some axes."""

from __future__ import annotations

import copy
import typing
from collections.abc import Sequence

import numpy as np

from theano.codegen import ir
from theano.codegen.program import (
    Builder,
    Fold,
    Load,
    Program,
    Store,
    fold_array,
    varying_axes,
)
from theano.codegen.routine import Routine, View
from theano.gof.facts import DEVICE, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.backward import has_holes
from theano.native import runtime
from theano.scalar import arithmetic, casts, elementary, logic, spans
from theano.scalar.base import ScalarOp, conjugate
from theano.scalar.dtypes import KIND, dtype_name, upcast
from theano.scalar.operators import TensorLike
from theano.scalar.types import get_scalar_type
from theano.tensor.axes import insert_axes, one_axis, some_axes
from theano.tensor.loops.op import LoopOp
from theano.tensor.masks import with_zeros_kept
from theano.tensor.methods import Axes
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable

_WIDEST_OF_KIND = {"b": "int64", "i": "int64", "u": "uint64", "f": "float64", "c": "complex128"}


class CAReduce(LoopOp):
    """Combines items by the commutative and associative `scalar_op`, along `axis` or along all."""

    __props__: tuple[str, ...] = ("scalar_op", "axis")

    def __init__(self, scalar_op: ScalarOp, axis: Axes = None) -> None:
        if scalar_op.nin not in (-1, 2) or scalar_op.nout != 1:
            raise NotImplementedError(
                f"a reduction needs an op of two inputs and one output, not {scalar_op}"
            )
        self.scalar_op = scalar_op
        given: typing.Any = axis
        #: As given; in the op of a node, the sorted axes counted from the front, or None for all.
        self.axis: tuple[int, ...] | None = (
            tuple(given) if isinstance(given, (list, set)) or np.ndim(given) else given
        )

    #: Whether reducing an empty axis is an error.
    needs_items = property(lambda self: not hasattr(self.scalar_op, "identity"))

    keeps_truth = property(lambda self: isinstance(self.scalar_op, (logic.Extremum, logic.Bitwise)))
    span = property(lambda self: type(self.scalar_op).span if self.keeps_truth else spans.unknown)

    makes_holes = property(lambda self: isinstance(self.scalar_op, logic.Extremum))

    def operands(self, inputs: Sequence[object]) -> slice | None:
        is_chosen = getattr(self, "dtype", None) or getattr(self, "acc_dtype", None)
        return None if is_chosen else slice(1)

    def dtypes(self, dtype: str) -> tuple[str, str]:
        """Return the dtypes of the accumulator and of the result, for an input of `dtype`."""
        return dtype, dtype

    def axes(self, node: Apply[Tensor]) -> tuple[int, ...]:
        """Return the axes that `node` reduces."""
        return tuple(range(node.inputs[0].ndim)) if self.axis is None else self.axis

    def along(self, axes: tuple[int, ...] | None) -> CAReduce:
        """Return the same reduction along other axes."""
        twin = copy.copy(self)
        twin.axis = axes
        return twin

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        axes = some_axes(self.axis, x.ndim)
        op = self if self.axis is None or self.axis == axes else self.along(axes)
        accumulator, dtype = self.dtypes(x.dtype)
        item = get_scalar_type(accumulator)
        self.scalar_op.output_types([item, item])  # refuses dtypes for which it is not defined
        return Apply(
            op,
            [x],
            [
                TensorType(
                    dtype, [f for a, f in enumerate(x.broadcastable) if a not in axes]
                ).make_variable()
            ],
        )

    def output_axes(self, node: Apply[Tensor]) -> tuple[int, ...]:
        """Return where the output lies in the loop over the input."""
        kept = [a for a in range(node.inputs[0].ndim) if a not in self.axes(node)]
        return tuple(
            kept.index(a) if a in kept else -1 for a in varying_axes(node.inputs[0].broadcastable)
        )

    def add_steps(self, node: Apply[Tensor], builder: Builder, args: Sequence[int]) -> int:
        """Add what computes `node` from the steps `args`, and return the position of the result."""
        accumulator, dtype = self.dtypes(node.inputs[0].dtype)
        over = tuple(d for d, axis in enumerate(self.output_axes(node)) if axis < 0)
        if over:
            # The truth of each item is taken in lanes, where a fold could only convert.
            items = [builder.cast(args[0], "bool")] if accumulator == "bool" else args
            return builder.add(
                Fold(dtype, self.scalar_op, tuple(items), over, accumulator, self.needs_items)
            )
        return builder.copy(builder.cast(builder.cast(args[0], accumulator), dtype))

    def program(self, node: Apply[Tensor]) -> Program | None:
        loop = tuple(varying_axes(node.inputs[0].broadcastable))
        builder = Builder(len(loop))
        result = self.add_steps(node, builder, [builder.add(Load(node.inputs[0].dtype, 0, loop))])
        return builder.program([Store(result, self.output_axes(node))])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        (accumulator, dtype), axes = self.dtypes(node.inputs[0].dtype), self.axes(node)
        total = fold_array(
            self.scalar_op, np.asarray(inputs[0]), axes, accumulator, self.needs_items
        )
        output_storage[0][0] = total.squeeze(axes).astype(dtype)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[n for axis, n in enumerate(shapes[0]) if axis not in self.axes(node)]]

    def leaves_loops(self, node: Apply[Tensor], stacked: Sequence[bool]) -> bool:
        return True

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return self.along(tuple(axis + 1 for axis in self.axes(node)))(inputs[0])

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> Sequence[Variable]:
        (x,), axes = inputs, some_axes(self.axis, inputs[0].ndim)
        gz = insert_axes(output_grads[0], axes)
        if isinstance(self.scalar_op, arithmetic.Add):
            return [casts.second(x, gz)]
        if isinstance(self.scalar_op, logic.Extremum):
            # Items that tie share the gradient.
            wins = logic.eq(insert_axes(outputs[0], axes), x)
            # Before AVX-512, no vector converts from int64.
            dtype = upcast(abs(gz).dtype, "float32")
            count = wins.sum(axes, dtype, keepdims=True, acc_dtype="float64")
            term = logic.switch(wins, (gz / count).astype(gz.dtype), 0)
            # As a bare switch, it would tell only of the losers, and not of the earlier zeros.
            return [logic.zero_stays(gz, term) if has_holes(output_grads[0]) else term]
        if isinstance(self.scalar_op, arithmetic.Mul):
            x = x.astype(gz.dtype) if KIND[x.dtype] in "biu" else conjugate(x)
            term = gz * _product_of_others(x, axes)
            return [with_zeros_kept(term, gz) if has_holes(output_grads[0]) else term]
        return super().L_op(inputs, outputs, output_grads)

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        if not isinstance(self.scalar_op, (arithmetic.Variadic, logic.Extremum)):
            return super().grad(inputs, output_grads)
        return self.L_op(inputs, [self(*inputs)], output_grads)

    def __str__(self) -> str:
        name = (
            f"Reduce{{{self.scalar_op}}}"
            if type(self) in (CAReduce, CAReduceDtype)
            else type(self).__name__
        )
        return (
            name
            if self.axis is None
            else f"{name}{{{', '.join(map(str, np.atleast_1d(self.axis)))}}}"
        )


def _product_of_others(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """For each item, the product of the others, without dividing by zero, right to second order."""
    is_zero = logic.eq(x, 0)
    nonzero, zero = logic.switch(is_zero, 1, x), logic.switch(is_zero, x, 0)
    other_zeros = is_zero.sum(axes, keepdims=True) - is_zero
    the_other_zero = logic.switch(logic.eq(other_zeros, 1), zero.sum(axes, keepdims=True) - zero, 0)
    others = _quotients(nonzero, axes)
    return logic.switch(logic.eq(other_zeros, 0), others, others * the_other_zero)


def _quotients(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """The product of `x` over each item. If it is out of range, that of the roots is not."""
    total, limits = x.prod(axes, keepdims=True), np.finfo(x.dtype)
    in_range = logic.ge(abs(total), limits.tiny) & logic.le(abs(total), limits.max)
    roots, signs = elementary.sqrt(abs(x)), x / abs(x)
    half = roots.prod(axes, keepdims=True) / roots
    sign = signs.prod(axes, keepdims=True) * conjugate(signs)
    slopes: Tensor = logic.switch(in_range, total / x, sign * half * half)
    return slopes


class CAReduceDtype(CAReduce):
    """A reduction that accumulates in `acc_dtype` and returns `dtype`.

    By default it accumulates in the widest dtype of the input's kind, and integers stay that wide.
    """

    __props__ = ("scalar_op", "axis", "dtype", "acc_dtype")

    def __init__(
        self,
        scalar_op: ScalarOp,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        acc_dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(scalar_op, axis)
        self.dtype, self.acc_dtype = (
            None if d is None else dtype_name(d) for d in (dtype, acc_dtype)
        )

    def dtypes(self, dtype: str) -> tuple[str, str]:
        widest = "float32" if dtype == "float16" else _WIDEST_OF_KIND[KIND[dtype]]
        if self.acc_dtype and np.promote_types(dtype, self.acc_dtype) != self.acc_dtype:
            raise TypeError(
                f"accumulating {dtype} in acc_dtype={self.acc_dtype} would lose precision"
            )
        if KIND[dtype] == "c" and self.dtype and KIND[self.dtype] != "c":
            raise TypeError(f"a reduction of {dtype} cannot return {self.dtype}")
        return self.acc_dtype or widest, self.dtype or (dtype if KIND[dtype] in "fc" else widest)


class Sum(CAReduceDtype):
    """The sum along `axis`."""

    def __init__(
        self, axis: Axes = None, dtype: DTypeLike | None = None, acc_dtype: DTypeLike | None = None
    ) -> None:
        super().__init__(arithmetic.add, axis, dtype, acc_dtype)


class Prod(CAReduceDtype):
    """The product along `axis`. `no_zeros_in_input` has no effect: zeros are always handled."""

    def __init__(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        acc_dtype: DTypeLike | None = None,
        no_zeros_in_input: bool = False,
    ) -> None:
        super().__init__(arithmetic.mul, axis, dtype, acc_dtype)


class Max(CAReduce):
    """The largest item along `axis`; NaN if there is one."""

    def __init__(self, axis: Axes = None) -> None:
        super().__init__(logic.maximum, axis)


class MaxOrMinusInfinity(Max):
    """The largest item, and minus infinity if there is none."""

    needs_items = False


class Min(CAReduce):
    """The smallest item along `axis`; NaN if there is one."""

    def __init__(self, axis: Axes = None) -> None:
        super().__init__(logic.minimum, axis)


class Quantifier(CAReduce):
    """A reduction of truth values, whose result has `dtype`."""

    __props__ = ("scalar_op", "axis", "dtype")
    connective: ScalarOp
    gives_truth = True

    def __init__(self, axis: Axes = None, dtype: str = "bool") -> None:
        super().__init__(self.connective, axis)
        self.dtype = dtype

    def dtypes(self, dtype: str) -> tuple[str, str]:
        return "bool", self.dtype


class All(Quantifier):
    """Whether no item along `axis` is zero."""

    connective = logic.and_


class Any(Quantifier):
    """Whether some item along `axis` is not zero."""

    connective = logic.or_


class Argmax(NativeOp[Tensor]):
    """The position of the first largest item along `axis`, or of the first smallest."""

    __props__ = ("axis", "smallest")

    def __init__(self, axis: int, smallest: bool = False) -> None:
        self.axis, self.smallest = axis, smallest

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        axis = one_axis(self.axis, x.ndim)
        pattern = x.broadcastable[:axis] + x.broadcastable[axis + 1 :]
        x = x.astype("float32") if x.dtype == "float16" else x
        return Apply(
            Argmax(axis, self.smallest), [x], [TensorType("int64", pattern).make_variable()]
        )

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        search = np.argmin if self.smallest else np.argmax
        output_storage[0][0] = np.asarray(search(inputs[0], self.axis), "int64")

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        is_real = KIND[node.inputs[0].dtype] != "c"
        return (
            NativeCall("argmax", axis=self.axis, wants_smallest=self.smallest) if is_real else None
        )

    def inline(self, node: Apply[Tensor], code: Routine, x: View) -> View | None:
        if x.size > runtime.SMALL_ITEMS:
            return None  # the kernel has vectors and threads
        result = code.result(node.out)
        rows = x.shuffled([*(a for a in range(len(x.shape)) if a != self.axis), self.axis])
        beats = logic.lt if self.smallest else logic.gt
        for index in code.each(result.shape, rows.shape[-1]):
            row = rows.at(index)
            best, place = code.let(code.load(row, (0,))), code.let(ir.constant(0, "int64"))
            for (k,) in code.each(row.shape):
                item = code.load(row, (k,))
                # As in NumPy, the first NaN wins.
                wins = ir.Binary(
                    "|", code.compute(beats, [item, best], "bool"), ir.Binary("!=", item, item)
                )
                with code.when(ir.Binary("&", wins, ir.Binary("==", best, best))):
                    code.set(best, item)
                    code.set(place, k)
            code.store(result, index, place)
        return result

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("argmax", [DEVICE])

    def leaves_loops(self, node: Apply[Tensor], stacked: Sequence[bool]) -> bool:
        return True

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return Argmax(self.axis + 1, self.smallest)(inputs[0])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[n for axis, n in enumerate(shapes[0]) if axis != self.axis]]

    def __str__(self) -> str:
        return f"Arg{'min' if self.smallest else 'max'}{{{self.axis}}}"
