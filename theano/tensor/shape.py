"""Ops that read, change or check the shape of a tensor."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

import numpy as np

from theano.codegen.routine import Routine, View
from theano.compile.copies import Identity
from theano.gof.facts import DEVICE, EITHER, HOST, DeviceCall
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.markers import disconnected
from theano.scalar import arithmetic, casts, logic
from theano.scalar.dtypes import KIND, dtype_name, upcast
from theano.scalar.operators import TensorLike
from theano.tensor.axes import one_axis
from theano.tensor.numpy_calls import tensor_function
from theano.tensor.static import is_one, known_items, uniform_value, unnamed_items
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant
from theano.tensor.widening import Views


class FirstInputOnly:
    """A mixin for ops whose other inputs decide the shape of the result, but not its values."""

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Only the first input is connected."""
        return [[k == 0] * len(node.outputs) for k in range(len(node.inputs))]


def as_integer(value: object, role: str, ndim: int = 0) -> Tensor:
    """Return `value` as an integer tensor of rank `ndim`. `role` says what it is for."""
    is_empty = isinstance(value, (list, tuple)) and not value
    var = (
        constant(value, dtype="int64")
        if isinstance(value, int) or is_empty
        else as_tensor_variable(value)
    )
    if KIND[var.dtype] not in "iu" or var.ndim != ndim:
        raise TypeError(
            f"{role} must be an integer {'vector' if ndim else 'scalar'}, but {var} is a {var.type}"
        )
    return var


class ShapeReader(NativeOp[Tensor]):
    """The base of ops that depend on the shape of their input alone."""

    reads_only_shape = True

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The values of the input do not matter."""
        return [[False]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return disconnected(1)


class Shape(ShapeReader):
    """The lengths of the axes, as a vector."""

    __props__ = ()

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x = x if isinstance(x, Variable) else as_tensor_variable(x)
        return Apply(self, [x], [TensorType("int64", [False]).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.array(np.shape(inputs[0]), "int64")

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("shape")

    def inline(self, node: Apply[Tensor], code: Routine, x: View) -> View:
        return code.constant(np.array(x.shape, "int64"))

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return make_vector(*(shape_i(inputs[0], axis) for axis in range(1, inputs[0].ndim)))

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[node.inputs[0].type.ndim]]

    def known_items(self, node: Apply[Tensor]) -> Sequence[Tensor | None] | None:
        """Return the length of each axis."""
        return [shape_i(node.inputs[0], axis) for axis in range(node.inputs[0].type.ndim)]

    def notation(self, node: Apply[Tensor]) -> Sequence[str | Variable]:
        """Write an attribute."""
        return [node.inputs[0], ".shape"]


class Shape_i(ShapeReader):
    """The length of axis `i`."""

    __props__ = ("i",)

    def __init__(self, i: int) -> None:
        self.i = int(i)

    def make_node(self, x: Variable) -> Apply[Tensor]:
        if not 0 <= self.i < getattr(x.type, "ndim", 0):
            raise TypeError(f"{x}, a {x.type}, has no axis {self.i}")
        return Apply(self, [x], [TensorType("int64", ()).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.array(np.shape(inputs[0])[self.i], "int64")

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("shape_i", axis=self.i)

    def inline(self, node: Apply[Tensor], code: Routine, x: View) -> View:
        return code.constant(np.array(x.shape[self.i], "int64"))

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return Shape_i(self.i + 1)(inputs[0])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[]]

    def __str__(self) -> str:
        return f"Shape_i{{{self.i}}}"


shape = Shape()


def shape_i(var: Variable, i: int, fgraph: FunctionGraph | None = None) -> Tensor:
    """Return the length of axis `i` of `var`: a constant, if its type or its value says so."""
    if hasattr(var, "data") and hasattr(var.data, "shape"):
        return constant(var.data.shape[i], dtype="int64")
    if getattr(var.type, "broadcastable", (False,) * (i + 1))[i]:
        return constant(1, dtype="int64")
    return Shape_i(i)(var)


class MakeVector(NativeOp[Tensor]):
    """A vector of `dtype`, made of scalars."""

    __props__ = ("dtype",)

    def __init__(self, dtype: DTypeLike = "int64") -> None:
        self.dtype = dtype_name(dtype)

    def make_node(self, *inputs: TensorLike) -> Apply[Tensor]:
        items = [as_tensor_variable(x) for x in inputs]
        for x in items:
            if x.ndim or upcast(x.dtype, self.dtype) != self.dtype:
                raise TypeError(f"a vector of {self.dtype} cannot hold {x}, a {x.type}")
        items = [
            constant(x, dtype=self.dtype) if hasattr(x, "data") else x.astype(self.dtype)
            for x in items
        ]
        return Apply(self, items, [TensorType(self.dtype, [False]).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.array(inputs, self.dtype)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("make_vector")

    def inline(self, node: Apply[Tensor], code: Routine, *items: View) -> View:
        vector = code.result(node.out)
        for k, item in enumerate(items):
            code.store(vector, (k,), code.load(item))
        return vector

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("make_vector", [EITHER]) if KIND[self.dtype] == "f" else None

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        model = inputs[list(stacked).index(True)]
        columns = [x if flag else casts.second(model, x) for x, flag in zip(inputs, stacked)]
        return tensor_function("stack")(columns, 1)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[len(node.inputs)]]

    def known_items(self, node: Apply[Tensor]) -> Sequence[Tensor | None] | None:
        """Return the scalars."""
        return list(node.inputs)

    def copied_inputs(self, node: Apply[Tensor], index: int) -> dict[int, Tensor]:
        return dict(enumerate(node.inputs))

    def with_copied(self, node: Apply[Tensor], index: int, inputs: Mapping[int, Tensor]) -> Tensor:
        return MakeVector(upcast(*(x.dtype for x in inputs.values())))(*inputs.values())

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [output_grads[0][k] for k in range(len(inputs))]


make_vector = MakeVector()


def shape_vector(value: TensorLike, role: str = "a shape") -> Tensor:
    """Return a length, a sequence of lengths or a vector of them as an integer vector."""
    if isinstance(value, (list, tuple)):
        return make_vector(
            *(as_integer(n, f"each length in {role}").astype("int64") for n in value)
        )
    var = as_tensor_variable(value)
    return shape_vector([var], role) if var.ndim == 0 else as_integer(var, role, 1)


def lengths_of(vector: Tensor, ndim: int | None = None) -> list[Tensor]:
    """Return the items of the shape `vector`. `ndim` says how many, if that cannot be seen."""
    items = known_items(vector)
    if items is None and ndim is None:
        raise ValueError(
            f"the number of dimensions cannot be told from the shape {vector}; give ndim, or a "
            "tuple of lengths"
        )
    if items is not None and ndim not in (None, len(items)):
        raise ValueError(f"the shape {vector} has {len(items)} entries, not {ndim}")
    items = [None] * (ndim or 0) if items is None else items
    return [vector[k] if item is None else item for k, item in enumerate(items)]


def checked_lengths(vector: Tensor, ndim: int) -> list[Tensor]:
    """Return `lengths_of` the shape `vector`, which must turn out to have `ndim` items."""
    if known_items(vector) is None:
        fits = logic.eq(shape_i(vector, 0), ndim)
        vector = require(vector, ValueError, f"the shape must have {ndim} entries", fits)
    return [n.astype("int64") for n in lengths_of(vector, ndim)]


def _resolved(lengths: list[Tensor], shape: Dims) -> list[Tensor]:
    """Return `lengths` with a -1 replaced, so that they hold as many items as `shape`."""
    if all(map(is_length, lengths)):
        return lengths
    # With one length of -1, the product of all is minus that of the others.
    size, product = arithmetic.mul(constant(1, dtype="int64"), *shape), arithmetic.mul(*lengths)
    missing = size // logic.maximum(-product, 1)
    return [n if is_length(n) else logic.switch(logic.lt(n, 0), missing, n) for n in lengths]


class Reshape(Views, FirstInputOnly, NativeOp[Tensor]):
    """The same items in a shape of `ndim` lengths, one of which may be -1."""

    __props__ = ("ndim",)
    view_map = {0: [0]}

    def __init__(self, ndim: int, name: str | None = None) -> None:
        self.ndim = ndim

    def make_node(self, x: TensorLike, shp: TensorLike) -> Apply[Tensor]:
        x, shp = as_tensor_variable(x), shape_vector(shp)
        pattern = [is_one(n) for n in lengths_of(shp, self.ndim)]
        return Apply(self, [x, shp], [x.type.clone(broadcastable=pattern).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        if len(inputs[1]) != self.ndim:
            raise ValueError(
                f"the shape has {len(inputs[1])} entries, but the result has {self.ndim} axes"
            )
        x, lengths = np.asarray(inputs[0]), inputs[1].tolist()
        output_storage[0][0] = check_broadcastable(x.reshape(lengths), node.outputs[0])

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("reshape")

    def inline(self, node: Apply[Tensor], code: Routine, x: View, shape: View) -> View:
        code.known(node.inputs[1])
        return code.reshaped(x, code.samples[node.out].shape)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("reshape", [DEVICE, HOST])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        x, shape = inputs
        if stacked[1]:
            return None
        # A stack of no items could not tell what -1 stands for.
        count, *own = (shape_i(x, axis) for axis in range(x.ndim))
        return reshape(x, [count, *_resolved(checked_lengths(shape, self.ndim), own)])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        lengths = [n.astype("int64") for n in lengths_of(node.inputs[1], self.ndim)]
        return [_resolved(lengths, shapes[0])]

    def same_items_as(self, node: Apply[Tensor]) -> Tensor:
        """Return the input."""
        return node.inputs[0]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [Reshape(inputs[0].ndim)(output_grads[0], shape(inputs[0])), *disconnected(1)]

    def __str__(self) -> str:
        return f"Reshape{{{self.ndim}}}"


def is_length(n: Tensor) -> bool:
    """Tell whether the scalar `n` is known to be an integer that is not negative."""
    value = uniform_value(n) if KIND[n.dtype] in "iu" else None
    return bool(n.owner and isinstance(n.owner.op, Shape_i)) or (
        value is not None and bool(value >= 0)
    )


def reshape(
    x: TensorLike, newshape: TensorLike, ndim: int | None = None, name: str | None = None
) -> Tensor:
    """Return the items of `x` in `newshape`. `ndim` is needed if its length is not known yet."""
    x, newshape = as_tensor_variable(x), shape_vector(newshape)
    lengths = lengths_of(newshape, ndim)
    result = Reshape(len(lengths))(x, newshape)
    result.name = name
    return result


def _flat_rank(ndim: int | None, outdim: int | None) -> int:
    if None not in (ndim, outdim) and ndim != outdim:
        raise ValueError("give either ndim or outdim")
    return next((n for n in (ndim, outdim) if n is not None), 1)


def flatten(x: TensorLike, ndim: int | None = None, outdim: int | None = None) -> Tensor:
    """Keep the first ``ndim - 1`` axes of `x` and merge the rest. `outdim` means `ndim`.

    >>> T.flatten(T.zeros((2, 3, 4)), 2).eval().shape
    (2, 12)
    """
    x, ndim = as_tensor_variable(x), _flat_rank(ndim, outdim)
    if not 1 <= ndim <= max(x.ndim, 1):
        raise ValueError(f"cannot flatten {x}, a {x.type}, to {ndim} dimensions")
    if ndim == x.ndim:
        return x.dimshuffle(range(ndim))
    lengths = [shape_i(x, axis) for axis in range(x.ndim)]
    rest = (
        1
        if all(x.broadcastable[ndim - 1 :])
        else -1
        if ndim == 1
        else arithmetic.mul(*lengths[ndim - 1 :])
    )
    return reshape(x, [*lengths[: ndim - 1], rest])


def is_flat(var: Tensor, ndim: int | None = None, outdim: int | None = None) -> bool:
    """Tell whether `flatten` would leave the rank of `var` as it is."""
    return var.ndim == _flat_rank(ndim, outdim)


def check_broadcastable(value: np.ndarray, var: Tensor) -> np.ndarray:
    """Return `value`, after checking that it has length one where `var` is broadcastable."""
    for axis, (flag, length) in enumerate(zip(var.type.broadcastable, np.shape(value))):
        if flag and length != 1:
            raise ValueError(
                f"axis {axis} is declared broadcastable, so its length must be 1, not {length}"
            )
    return value


class Rebroadcast(Views, Identity[Tensor]):
    """Changes the broadcast pattern, by pairs of an axis and its new flag."""

    __props__ = ("flags",)
    view_map = {0: [0]}

    def __init__(self, *axis: tuple[int, bool]) -> None:
        self.flags = tuple(sorted((int(a), bool(flag)) for a, flag in axis))

    axis = property(lambda self: dict(self.flags), doc="The new flag of each axis that changes.")

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        flags = {one_axis(a, x.ndim): flag for a, flag in self.flags}
        pattern = [flags.get(a, flag) for a, flag in enumerate(x.broadcastable)]
        return Apply(self, [x], [x.type.clone(broadcastable=pattern).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = check_broadcastable(inputs[0], node.outputs[0])

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("view")

    def inline(self, node: Apply[Tensor], code: Routine, x: View) -> View:
        return x

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("perform", [DEVICE])

    def leaves_loops(self, node: Apply[Tensor], stacked: Sequence[bool]) -> bool:
        return True

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        return inputs[0]

    def same_items_as(self, node: Apply[Tensor]) -> Tensor:
        """Return the input."""
        return node.inputs[0]

    def known_items(self, node: Apply[Tensor]) -> Sequence[Tensor | None] | None:
        """Return those of the input."""
        return known_items(node.inputs[0])

    def __str__(self) -> str:
        return f"Rebroadcast{{{','.join(f'{a}:{int(flag)}' for a, flag in self.flags)}}}"


def patternbroadcast(x: TensorLike, broadcastable: Iterable[object]) -> Tensor:
    """Return `x` with this broadcast pattern. Axes made broadcastable must have length one."""
    x, pattern = as_tensor_variable(x), tuple(map(bool, broadcastable))
    if len(pattern) != x.ndim:
        raise ValueError(f"the pattern {pattern} does not fit {x}, a {x.type}")
    changes = [
        (axis, new) for axis, (old, new) in enumerate(zip(x.broadcastable, pattern)) if old != new
    ]
    return Rebroadcast(*changes)(x) if changes else x


def _with_flags(x: TensorLike, axes: Iterable[int], flag: bool) -> Tensor:
    x = as_tensor_variable(x)
    chosen = {one_axis(axis, x.ndim) for axis in axes}
    return patternbroadcast(
        x, [flag if a in chosen else old for a, old in enumerate(x.broadcastable)]
    )


def addbroadcast(x: TensorLike, *axes: int) -> Tensor:
    """Return `x` with `axes`, which must have length one, made broadcastable.

    >>> T.addbroadcast(T.matrix(), 0).broadcastable
    (True, False)
    """
    return _with_flags(x, axes, True)


def unbroadcast(x: TensorLike, *axes: int) -> Tensor:
    """Return `x` with `axes` no longer broadcastable."""
    return _with_flags(x, axes, False)


class Check(Views, FirstInputOnly, Identity[Tensor]):
    """The base of ops that return their first input once the others have been checked."""

    view_map = {0: [0]}

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("perform", [DEVICE, HOST])

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [output_grads[0], *disconnected(len(inputs) - 1)]


class SpecifyShape(Check):
    """Promises the optimizer that a tensor has a shape, and checks that when it is computed."""

    def make_node(self, x: TensorLike, shape: TensorLike) -> Apply[Tensor]:  # type: ignore[override]
        is_sparse = hasattr(getattr(x, "type", None), "format")
        x, shape = cast("Tensor", x) if is_sparse else as_tensor_variable(x), shape_vector(shape)
        lengths_of(shape, x.ndim)
        return Apply(self, [x, shape], [x.type.make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        if np.shape(inputs[0]) != tuple(inputs[1]):
            raise AssertionError(
                f"the shape is {np.shape(inputs[0])}, but {inputs[1].tolist()} was specified"
            )
        output_storage[0][0] = inputs[0]

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("specify_shape") if node.inputs[0].type.array_layout() else None

    def inline(self, node: Apply[Tensor], code: Routine, x: View, shape: View) -> View:
        code.known(node.inputs[1])
        return x

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        x, shape = inputs
        if stacked[1]:
            return None
        return self(x, [shape_i(x, 0), *checked_lengths(shape, x.ndim - 1)])

    def infer_shape(self, node: Apply[Tensor], shapes: Sequence[Dims]) -> Sequence[Lengths]:
        return [lengths_of(node.inputs[1], node.inputs[0].ndim)]

    def known_items(self, node: Apply[Tensor]) -> Sequence[Tensor | None] | None:
        """Return as many unnamed items as were specified."""
        return unnamed_items(node.inputs[1])


class Assert(Check):
    """Returns its first input, and raises AssertionError with `msg` unless the others are true."""

    __props__: tuple[str, ...] = ("msg",)
    error: type[Exception] = AssertionError

    def __init__(self, msg: str = "Theano Assert failed!") -> None:
        self.msg = msg

    def make_node(self, value: TensorLike, *conditions: TensorLike) -> Apply[Tensor]:
        value = value if isinstance(value, Variable) else as_tensor_variable(value)
        checks = [as_tensor_variable(condition) for condition in conditions]
        for check in checks:
            if check.ndim:
                raise TypeError(f"a condition must be a scalar, but {check} is a {check.type}")
        return Apply(self, [value, *checks], [value.type.make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        if not all(inputs[1:]):
            raise self.error(self.msg)
        output_storage[0][0] = inputs[0]

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        fits = all(x.dtype != "float16" for x in node.inputs[1:])
        return DeviceCall("require", [DEVICE, EITHER if fits else HOST])

    def inline(self, node: Apply[Tensor], code: Routine, x: View, *conditions: View) -> View:
        for condition in conditions:
            code.require(code.load(condition))
        return x

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        conditions = [x.all() if flag else x for x, flag in zip(inputs[1:], stacked[1:])]
        return self(inputs[0], *conditions)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("assert", error=self.error.__name__, message=str(self.msg))


class Require(Assert):
    """An `Assert` that raises `error`, which is ValueError or IndexError."""

    __props__ = ("msg", "error")

    def __init__(self, msg: str, error: type[Exception]) -> None:
        self.msg, self.error = msg, error

    def __str__(self) -> str:
        return f"Require{{{self.msg}}}"


def require(value: Tensor, error: type[Exception], msg: str, *conditions: TensorLike) -> Tensor:
    """Return `value`, to be computed only if the `conditions` hold, and else to raise `error`."""
    return Require(msg, error)(value, *conditions) if conditions else value


specify_shape, assert_op = SpecifyShape(), Assert()
