"""The type of arrays on a device, its variables, and the ops that move values there and back.

Where no device is in use, the values of this type are NumPy's arrays. So a graph or a pickle that
mentions the GPU still runs.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from theano.gof.graph import Apply, Constant, V, Variable
from theano.gof.hints import Cell, DTypeLike
from theano.gof.op import Op
from theano.gof.type import SingletonType, Type
from theano.gpu import contexts
from theano.gpu.array import GpuArray, Value
from theano.gpu.arrays import concatenate
from theano.gpu.drivers.base import Context
from theano.gpu.exchange import is_on_cuda
from theano.scalar.dtypes import KIND
from theano.scalar.operators import TensorLike
from theano.tensor.methods import _tensor_py_operators
from theano.tensor.sharedvar import TensorSharedVariable
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable


class GpuArrayType(Type["GpuArrayVariable"]):
    """Like TensorType, for the real dtypes, in the memory of the device `context_name`."""

    def __init__(
        self,
        dtype: DTypeLike,
        broadcastable: Iterable[object],
        context_name: str | None = None,
        name: str | None = None,
    ) -> None:
        self.host, self.context_name, self.name = (
            TensorType(dtype, broadcastable),
            context_name,
            name,
        )
        if KIND[self.dtype] == "c":
            raise TypeError(f"a GPU holds real numbers, not {self.dtype}")

    @property
    def dtype(self) -> str:
        """The name of the dtype."""
        return self.host.dtype

    @property
    def broadcastable(self) -> tuple[bool, ...]:
        """The broadcast pattern."""
        return self.host.broadcastable

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self.host.ndim

    def clone(
        self, dtype: DTypeLike | None = None, broadcastable: Iterable[object] | None = None
    ) -> GpuArrayType:
        """Return this type with another dtype or pattern."""
        host = self.host.clone(dtype, broadcastable)
        return GpuArrayType(host.dtype, host.broadcastable, self.context_name)

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> Value:
        is_here = self.context_name in contexts.list_contexts()
        context = contexts.get_context(self.context_name) if is_here else None
        if is_here and is_on_cuda(data):
            data = GpuArray.borrowing(data, context)
        if (
            isinstance(data, GpuArray)
            and data.context is context
            and data.dtype == self.dtype
            and data.ndim == self.ndim
        ):
            if all(n == 1 for n, flag in zip(data.shape, self.broadcastable) if flag):
                return data
        values = self.host.filter(
            np.asarray(data) if isinstance(data, GpuArray) else data, strict, allow_downcast
        )
        return GpuArray(values, context=context) if is_here else values

    def filter_variable(self, other: object, allow_convert: bool = True) -> GpuArrayVariable:
        if getattr(other, "type", None) == self:
            return cast("GpuArrayVariable", other)
        return GpuFromHost(self.context_name)(self.host.filter_variable(other, allow_convert))

    def zero_gradient(self, var: Variable) -> GpuArrayVariable:
        """Return a gradient of zeros for `var`."""
        return GpuFromHost(self.context_name)(self.host.zero_gradient(host_from_gpu(var)))

    def unit_gradient(self, var: Variable) -> GpuArrayVariable:
        """Return a gradient of ones for `var`."""
        return GpuFromHost(self.context_name)(self.host.unit_gradient(host_from_gpu(var)))

    def conform_gradient(self, term: Variable) -> Variable:
        """Return `term` with the type that a gradient for a variable of this type has."""
        if term.type == self or not isinstance(term.type, (TensorType, GpuArrayType)):
            return term
        return GpuFromHost(self.context_name)(self.host.conform_gradient(as_tensor_variable(term)))

    def stacked(self, rows: Sequence[Value]) -> Value:
        """Return values of this type as the rows of one array, for a loop."""
        return (
            concatenate([row[None] for row in cast("Sequence[GpuArray]", rows)], 0)
            if isinstance(rows[0], GpuArray)
            else np.array(rows)
        )

    def values_eq(self, a: Value, b: Value) -> bool:
        return self.host.values_eq(np.asarray(a), np.asarray(b))

    def values_eq_approx(self, a: Value, b: Value) -> bool:
        return self.host.values_eq_approx(np.asarray(a), np.asarray(b))

    @staticmethod
    def may_share_memory(a: object, b: object) -> bool:
        """Tell whether two values might overlap in memory."""
        return isinstance(a, GpuArray) and isinstance(b, GpuArray) and a.buffer is b.buffer

    def c_declare(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        raise TypeError(
            "c_code cannot work on arrays of a GPU: the C API of CudaNdarray and of libgpuarray is "
            "gone. "
            "Write make_thunk with PyCUDA instead, as the manual's page on GPUs shows."
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GpuArrayType) and (self.host, self.context_name) == (
            other.host,
            other.context_name,
        )

    def __hash__(self) -> int:
        return hash((self.host, self.context_name))

    def __repr__(self) -> str:
        return self.name or str(self.host).replace("TensorType", "GpuArrayType")


class _operators(_tensor_py_operators):
    """Expressions are built on the host's copy. The optimizer moves them back."""

    def _as_TensorVariable(self) -> Tensor:
        return host_from_gpu(self)


class GpuArrayVariable(_operators, Variable):
    """A symbolic array on a device."""

    type: GpuArrayType  # type: ignore[assignment]


class GpuArrayConstant(_operators, Constant):
    """A fixed array on a device."""

    type: GpuArrayType  # type: ignore[assignment]


class GpuArraySharedVariable(_operators, TensorSharedVariable):
    """A shared array that lives on a device."""

    def get_value(self, borrow: bool = False, return_internal_type: bool = False) -> Any:
        """Return the value on the host or, with `return_internal_type`, on the device."""
        return super().get_value(borrow) if return_internal_type else np.array(self.container.value)

    def set_value(self, value: object, borrow: bool = False) -> None:
        """Copy `value` to the device. With `borrow`, one that is there already is used as it is."""
        value = GpuArray.borrowing(value) if is_on_cuda(value) else value
        super().set_value(
            value, borrow or (contexts.is_active() and not isinstance(value, GpuArray))
        )

    def zero(self, borrow: bool = False) -> None:
        self.set_value(np.zeros(self.container.value.shape, self.dtype))


GpuArrayType.Variable, GpuArrayType.Constant = GpuArrayVariable, GpuArrayConstant


class GpuContextType(SingletonType):
    """The type of a device, for ops that take one as a parameter."""

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> Context:
        if not isinstance(data, Context):
            raise TypeError(f"expected the context of a device, got {data!r}")
        return data


gpu_context_type = GpuContextType()


class GpuOp(Op):
    """The base class of ops that compute on a device."""


class Transfer(Op[Variable, V]):
    """The base of the two ops that copy between the host and a device."""

    def infer_shape(self, node: Apply, shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes

    def grad(self, inputs: list[Variable], output_grads: list[Variable]) -> Sequence[Variable]:
        return [as_tensor_variable(output_grads[0])]

    def __str__(self) -> str:
        return type(self).__name__


class HostFromGpu(Transfer[Tensor]):
    """Copies an array to the host."""

    __props__ = ()

    def make_node(self, x: Variable) -> Apply:
        if not isinstance(kind := getattr(x, "type", None), GpuArrayType):
            raise TypeError(f"{x} is not on a GPU")
        return Apply(self, [x], [kind.host.clone()()])

    def perform(self, node: Apply, inputs: list[Value], output_storage: list[Cell]) -> None:
        output_storage[0][0] = np.array(inputs[0])


class GpuFromHost(Transfer[GpuArrayVariable]):
    """Copies an array to the device `context_name`."""

    __props__ = ("context_name",)

    def __init__(self, context_name: str | None = None) -> None:
        self.context_name = context_name

    def make_node(self, x: TensorLike) -> Apply:
        x = as_tensor_variable(x)
        return Apply(self, [x], [GpuArrayType(x.dtype, x.broadcastable, self.context_name)()])

    def perform(self, node: Apply, inputs: list[Value], output_storage: list[Cell]) -> None:
        value = node.outputs[0].type.filter(np.asarray(inputs[0]))
        output_storage[0][0] = value if isinstance(value, GpuArray) else value.copy()

    def do_constant_folding(self, node: Apply) -> bool:
        # Until the graph has been moved, the rewrites must be able to see a constant.
        return False


class GpuContiguous(GpuOp):
    """The same array on a device, copied if its items do not lie side by side in C order."""

    __props__ = ()
    view_map = {0: [0]}

    def make_node(self, x: TensorLike) -> Apply:
        x = as_gpuarray_variable(x)
        return Apply(self, [x], [x.type()])

    def perform(self, node: Apply, inputs: list[Value], output_storage: list[Cell]) -> None:
        (x,) = inputs
        output_storage[0][0] = (
            x.contiguous() if isinstance(x, GpuArray) else np.asarray(x, order="C")
        )

    def infer_shape(self, node: Apply, shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes

    def grad(self, inputs: list[Variable], output_grads: list[Variable]) -> Sequence[Variable]:
        return list(output_grads)


host_from_gpu, gpu_from_host, gpu_contiguous = HostFromGpu(), GpuFromHost(), GpuContiguous()


def as_gpuarray_variable(x: object, context_name: str | None = None) -> GpuArrayVariable:
    """Return `x` as a variable on the device `context_name`."""
    kind = getattr(x, "type", None)
    is_there = isinstance(kind, GpuArrayType) and kind.context_name == context_name
    return cast("GpuArrayVariable", x) if is_there else GpuFromHost(context_name)(x)


def infer_context_name(*variables: Variable) -> str | None:
    """Return the name of the device on which some of `variables` are, or just were."""
    for var in variables:
        for candidate in (var, *(var.owner.inputs if var.owner else ())):
            if isinstance(candidate.type, GpuArrayType):
                return candidate.type.context_name
    return None


def gpu_shared(
    value: object,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    borrow: bool = False,
    broadcastable: Iterable[object] | None = None,
    target: str | None = None,
) -> GpuArraySharedVariable:
    """Share an array on a device. Numbers stay on the host, and reach kernels as arguments."""
    name_there = None if target == "gpu" else target
    if name_there in contexts.list_contexts() and is_on_cuda(value):
        value = GpuArray.borrowing(value, contexts.get_context(name_there))
    if (
        not isinstance(value, (np.ndarray, GpuArray))
        or name_there not in contexts.list_contexts()
        or (isinstance(value, np.ndarray) and not value.ndim)
    ):
        raise TypeError("it is not an array for a GPU")
    kind = GpuArrayType(
        value.dtype, [False] * value.ndim if broadcastable is None else broadcastable, name_there
    )
    return GpuArraySharedVariable(
        name,
        kind,  # type: ignore[arg-type]
        copy.copy(value) if isinstance(value, GpuArray) and not borrow else value,
        strict,
        allow_downcast,
    )
