"""Products of vectors and matrices, as ops. They run on the BLAS for the dtypes that it has."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.codegen.products import product
from theano.codegen.routine import Routine, View
from theano.gof.facts import DEVICE, EITHER, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.native.find_blas import install_blas
from theano.scalar import logic
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.axes import insert_axes
from theano.tensor.shape import shape_i
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Computes

BLAS_DTYPES = ("float32", "float64", "complex64", "complex128")
_ROLES = ("z", "alpha", "x", "y", "beta")


def _on_device(kernel: str, node: Apply[Tensor]) -> DeviceCall | None:
    dtype = node.outputs[0].dtype
    is_wide = KIND[dtype] in "iuf" and np.dtype(dtype).itemsize >= 4
    return (
        DeviceCall(kernel, [DEVICE if x.ndim else EITHER for x in node.inputs]) if is_wide else None
    )


def as_rows(x: Tensor) -> Tensor:
    """Return a stack of matrices as one matrix."""
    return x.reshape([shape_i(x, 0) * shape_i(x, 1), shape_i(x, 2)])


def _stack_times(x: Tensor, y: Tensor) -> Tensor:
    if x.ndim == 2:
        return Dot()(x, y)
    columns = [shape_i(y, 1)] if y.ndim == 2 else []
    return Dot()(as_rows(x), y).reshape([shape_i(x, 0), shape_i(x, 1), *columns])


class Product(NativeOp[Tensor]):
    """beta * z + alpha * dot(x, y). `roles` names the inputs, and gives the ranks they may have."""

    roles: dict[str, tuple[int, ...]]
    is_outer = False

    def make_node(self, *inputs: TensorLike) -> Apply[Tensor]:
        variables = [as_tensor_variable(x) for x in inputs]
        if len(variables) != len(self.roles):
            raise TypeError(f"{self} takes the inputs {', '.join(self.roles)}; got {len(inputs)}")
        for var, (role, ranks) in zip(variables, self.roles.items()):
            if var.ndim not in ranks:
                raise TypeError(
                    f"{self} needs {role} to have a rank in {ranks}, but {var} is a {var.type}"
                )
        given = dict(zip(self.roles, variables))
        dtype = upcast(*(var.dtype for var in given.values() if var.ndim))
        pattern = (
            given["z"].broadcastable
            if "z" in given
            else given["x"].broadcastable[:-1] + given["y"].broadcastable[1:]
        )
        return Apply(
            self,
            [var.astype(dtype) for var in variables],
            [TensorType(dtype, pattern).make_variable()],
        )

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        given = dict(zip(self.roles, inputs))
        result = np.asarray((np.outer if self.is_outer else np.dot)(given["x"], given["y"]))
        if "z" in given:
            z = given["z"]
            if z.shape != result.shape:
                raise ValueError(
                    f"Shape mismatch: a product of shape {result.shape} is added to an array of "
                    f"shape {z.shape}"
                )
            result *= given["alpha"]
            if given.get("beta", 1) != 0:  # as in the BLAS, z is then not even read
                result += given.get("beta", 1) * z
            if getattr(self, "inplace", False):
                z[...] = result
                result = z
        output_storage[0][0] = result

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        if node.outputs[0].dtype not in BLAS_DTYPES:
            return None
        install_blas()
        roles = list(self.roles)
        positions = {role: roles.index(role) if role in roles else -1 for role in _ROLES}
        return NativeCall("product", is_outer=self.is_outer, **positions)

    def inline(self, node: Apply[Tensor], code: Routine, *inputs: View) -> View:
        given = dict(zip(self.roles, inputs))
        x, y = given.pop("x"), given.pop("y")
        left = x if len(x.shape) == 2 else x.shuffled([0, "x"] if self.is_outer else ["x", 0])
        right = y if len(y.shape) == 2 else y.shuffled(["x", 0] if self.is_outer else [0, "x"])
        return code.reshaped(product(code, left, right, **given), code.samples[node.out].shape)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return _on_device("product", node)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        given = dict(zip(self.roles, shapes))
        return [given["z"] if "z" in given else [*given["x"][:-1], *given["y"][1:]]]


class Dot(Computes, Product):
    """The product of two vectors or matrices."""

    __props__ = ()
    roles = {"x": (1, 2), "y": (1, 2)}

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (x, y), (gz,), dot = map(conjugate, inputs), output_grads, Dot()
        if gz.ndim == 0:
            return [gz * y, gz * x]
        if x.ndim == 1:
            return [dot(y, gz), dot(x.dimshuffle(0, "x"), gz.dimshuffle("x", 0))]
        if y.ndim == 1:
            return [dot(gz.dimshuffle(0, "x"), y.dimshuffle("x", 0)), dot(gz, x)]
        return [dot(gz, y.T), dot(x.T, gz)]

    def leaves_loops(self, node: Apply[Tensor], stacked: Sequence[bool]) -> bool:
        return not all(stacked) or all(x.ndim == 1 for x in node.inputs)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        x, y = inputs
        if all(stacked) and x.ndim == y.ndim == 2:
            return (x * y).sum(1, x.dtype)
        if all(stacked):
            left, right = insert_axes(x, [1] * (x.ndim == 2)), insert_axes(y, [2] * (y.ndim == 2))
            return BatchedDot()(left, right).dimshuffle(
                [0, *[1] * (x.ndim - 2), *[2] * (y.ndim - 2)]
            )
        if stacked[0]:
            return _stack_times(x, y)
        if y.ndim == 2:
            return Dot()(y, x.T)
        flipped = _stack_times(y.dimshuffle(0, 2, 1), x.T)
        return flipped.dimshuffle(0, 2, 1) if x.ndim == 2 else flipped

    def notation(self, node: Apply[Tensor]) -> Sequence[str | Variable]:
        """Write an operator."""
        return ["(", node.inputs[0], " \\dot ", node.inputs[1], ")"]

    def __str__(self) -> str:
        return "dot" if type(self) is Dot else type(self).__name__


class Dot22(Dot):
    """The product of two matrices that the BLAS can multiply."""

    roles = {"x": (2,), "y": (2,)}


class Accumulation(Product):
    """A product that is added to z, which it overwrites if `inplace`."""

    __props__ = ("inplace",)

    def __init__(self, inplace: bool = False) -> None:
        self.inplace = inplace
        self.destroy_map = {0: [0]} if inplace else {}

    def simpler(self, node: Apply[Tensor]) -> Sequence[Tensor] | None:
        given = dict(zip(self.roles, node.inputs))
        x, y, z = given["x"], given["y"], given["z"]
        if self.is_outer:
            x, y = x.dimshuffle(0, "x"), y.dimshuffle("x", 0)
        if "beta" in given:
            z = logic.switch(logic.eq(given["beta"], 0), z.zeros_like(), given["beta"] * z)
        return [z + given["alpha"] * Dot()(x, y)]

    def inplace_pairs(self, node: Apply[Tensor]) -> Sequence[tuple[int, int]]:
        return [(0, 0)]

    def with_inplace(self, pairs: dict[int, int]) -> Accumulation:
        return type(self)(True)

    def __str__(self) -> str:
        return f"{type(self).__name__}{{{'inplace' if self.inplace else 'no_inplace'}}}"


class Gemm(Accumulation):
    """beta * z + alpha * dot(x, y), for matrices."""

    roles = {"z": (2,), "alpha": (0,), "x": (2,), "y": (2,), "beta": (0,)}


class Gemv(Accumulation):
    """beta * z + alpha * dot(x, y), for a matrix x and vectors y and z."""

    roles = {"z": (1,), "alpha": (0,), "x": (2,), "y": (1,), "beta": (0,)}


class Ger(Accumulation):
    """z + alpha * outer(x, y)."""

    roles, is_outer = {"z": (2,), "alpha": (0,), "x": (1,), "y": (1,)}, True

    def __init__(self, inplace: bool = False, destructive: bool = False) -> None:
        super().__init__(inplace or destructive)


class BatchedDot(Computes, NativeOp[Tensor]):
    """The product of two matrices for each index of the first axis."""

    __props__ = ()

    def make_node(self, x: TensorLike, y: TensorLike) -> Apply[Tensor]:
        x, y = as_tensor_variable(x), as_tensor_variable(y)
        if (x.ndim, y.ndim) != (3, 3):
            raise TypeError(
                f"{self} needs two tensors of rank 3, got a {x.type} and a {y.type}; "
                "batched_dot takes any rank"
            )
        dtype = upcast(x.dtype, y.dtype)
        pattern = [x.broadcastable[0] or y.broadcastable[0], x.broadcastable[1], y.broadcastable[2]]
        return Apply(self, [x.astype(dtype), y.astype(dtype)], [TensorType(dtype, pattern)()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, y = inputs
        if (x.shape[0], x.shape[2]) != y.shape[:2]:
            raise ValueError(
                f"Shape mismatch: shapes {x.shape} and {y.shape} are not aligned for a batched "
                "product"
            )
        output_storage[0][0] = np.matmul(x, y)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        if node.outputs[0].dtype not in BLAS_DTYPES:
            return None
        install_blas()
        return NativeCall("batched_product")

    def inline(self, node: Apply[Tensor], code: Routine, x: View, y: View) -> View:
        result = code.result(node.out)
        for index in code.each(x.shape[:1], result.size // x.shape[0] * x.shape[2]):
            code.assign(result.at(index), product(code, x.at(index), y.at(index)))
        return result

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return _on_device("batched_product", node)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        (x, y), count = inputs, stacks.count_of(inputs, stacked)
        if all(stacked):
            return stacks.by_batch(self, x, stacks.merged(y))
        if stacked[0]:
            return stacks.parted(self(stacks.merged(x, 1), y), count, shape_i(x, 2), 1)
        return stacks.parted(self(x, stacks.merged(y, 2)), count, shape_i(y, 3), 2)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[*shapes[0][:2], shapes[1][2]]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (x, y), (gz,) = map(conjugate, inputs), output_grads
        return [self(gz, y.dimshuffle(0, 2, 1)), self(x.dimshuffle(0, 2, 1), gz)]


gemm, gemv, ger, _dot22 = Gemm(), Gemv(), Ger(), Dot22()
gemm_no_inplace, gemv_no_inplace = gemm, gemv
gemm_inplace, gemv_inplace, ger_destructive = Gemm(True), Gemv(True), Ger(True)
