"""TensorType: arrays of one dtype and rank, some of whose axes are known to have length one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, TypeGuard, cast

import numpy as np

from theano.configdefaults import config
from theano.gof.graph import Variable
from theano.gof.hints import Array, DTypeLike
from theano.scalar.dtypes import KIND, dtype_name
from theano.scalar.operators import Numeric, NumericType
from theano.scalar.types import Scalar
from theano.scalar.weak import weak_of
from theano.tensor.dlpack import unpacked
from theano.tensor.numpy_calls import tensor_function

if TYPE_CHECKING:
    from theano.tensor.var import TensorVariable


_MAX_RANK = 64  # NumPy's
_PATTERN_NAMES = {
    (): "scalar",
    (False,): "vector",
    (False, True): "col",
    (True, False): "row",
    (False, False): "matrix",
}
_TOLERANCES = {"float16": (1e-2, 1e-2), "float32": (1e-5, 1e-5), "complex64": (1e-5, 1e-5)}


class TensorType(NumericType["TensorVariable"]):
    """The type of arrays of `dtype`, with a flag in `broadcastable` for each axis.

    A flagged axis always has length one, and only such an axis is ever stretched to match another.
    """

    filter_checks_isfinite = False

    def __init__(
        self,
        dtype: DTypeLike,
        broadcastable: Iterable[object],
        name: str | None = None,
        sparse_grad: bool = False,
    ) -> None:
        self.dtype, self.broadcastable = dtype_name(dtype), tuple(map(bool, broadcastable))
        self.name, self.sparse_grad = name, sparse_grad
        if len(self.broadcastable) > _MAX_RANK:
            raise ValueError(f"a tensor has at most {_MAX_RANK} axes, not {self.ndim}")

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.broadcastable)

    @property
    def numpy_dtype(self) -> np.dtype:
        """The dtype, as NumPy's object."""
        return np.dtype(self.dtype)

    def clone(
        self, dtype: DTypeLike | None = None, broadcastable: Iterable[object] | None = None
    ) -> TensorType:
        """Return this type with another dtype or pattern."""
        pattern = self.broadcastable if broadcastable is None else broadcastable
        return type(self)(self.dtype if dtype is None else dtype, pattern)

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> Array:
        if isinstance(data, Variable):
            raise TypeError(f"expected an array, but {data} is a symbolic variable")
        if not (type(data) is np.ndarray and data.dtype == self.dtype and data.flags.aligned):
            data = unpacked(data)
            if strict and not (isinstance(data, np.ndarray) and data.dtype == self.dtype):
                given = getattr(data, "dtype", "no dtype")
                raise TypeError(
                    f"{self} is strict: it needs an array of {self.dtype}, got a "
                    f"{type(data).__name__} of {given}"
                )
            data = self._convert(data, allow_downcast)
        if data.ndim != len(self.broadcastable):
            raise TypeError(
                f"Wrong number of dimensions: expected {self.ndim}, got {data.ndim} with shape "
                f"{data.shape}."
            )
        if True in self.broadcastable:
            for axis, length in enumerate(data.shape):
                if self.broadcastable[axis] and length != 1:
                    raise TypeError(
                        f"axis {axis} of {self} is broadcastable, so its length must be 1; got "
                        f"shape {data.shape}"
                    )
        if self.filter_checks_isfinite and not np.isfinite(data).all():
            raise ValueError("non-finite elements are not allowed")
        return data

    def _convert(self, data: object, allow_downcast: bool | None) -> np.ndarray:
        if isinstance(data, np.ndarray) and np.any(getattr(data, "mask", False)):
            raise TypeError("a masked array would lose its mask; fill it first")
        try:
            given = np.asarray(data)
        except ValueError as error:
            raise TypeError(
                f"cannot make an array of this {type(data).__name__}: {error}"
            ) from None
        if given.dtype.kind not in "biufc" and not (
            given.dtype == object and all(isinstance(v, (int, float)) for v in given.flat)
        ):
            raise TypeError(f"{self} needs numbers, got a {type(data).__name__} of {given.dtype}")
        try:
            with np.errstate(all="ignore"):
                real = given.real if KIND[self.dtype] != "c" else given
                converted = np.require(real, self.dtype, "A")
        except OverflowError:
            raise TypeError(f"{self} cannot store an integer this large") from None
        if allow_downcast or np.can_cast(given.dtype, self.dtype) and isinstance(data, np.ndarray):
            return converted
        if not isinstance(data, np.ndarray):
            # Python's numbers have no dtype, so they are judged by their values.
            if allow_downcast is None and type(data) is float and self.dtype == config.floatX:
                return converted
            if np.all((converted == given) | ((converted != converted) & (given != given))):
                return converted
        raise TypeError(
            f"{self} cannot store a value of dtype {given.dtype} without risking loss of "
            "precision. "
            f"Convert it to {self.dtype}, or pass allow_input_downcast=True to theano.function."
        )

    def filter_variable(self, other: object, allow_convert: bool = True) -> TensorVariable:
        if hasattr(other, "_as_TensorVariable"):
            other = other._as_TensorVariable()
        if not isinstance(other, Variable):
            other = np.array(self.filter(other))
        return super().filter_variable(other, allow_convert)

    def convert_variable(self, var: Variable) -> TensorVariable | None:
        """Return `var` with this type if that only takes forgetting broadcastable axes.

        A variable that was widened from this dtype is taken back to it.
        """
        if not is_tensor(var):
            return None
        if (record := weak_of(var)) and record.nominal == self.dtype != var.dtype:
            var = tensor_function("_exactly")(var, self.dtype)
        given = var.type
        if type(given) is type(self) and (given.dtype, given.ndim) == (self.dtype, self.ndim):
            if all(
                theirs or not ours for ours, theirs in zip(self.broadcastable, given.broadcastable)
            ):
                return tensor_function("patternbroadcast")(var, self.broadcastable)
        return None

    def conform_gradient(self, term: Numeric) -> Numeric:
        if not is_tensor(term):
            return term
        converted = cast("TensorVariable", super().conform_gradient(term))
        return tensor_function("patternbroadcast")(converted, self.broadcastable)

    def array_layout(self) -> tuple[int, tuple[bool, ...]] | None:
        return np.dtype(self.dtype).num, self.broadcastable

    @staticmethod
    def may_share_memory(a: object, b: object) -> bool:
        """Tell whether two values might overlap in memory."""
        return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.may_share_memory(a, b)

    @staticmethod
    def values_eq(a: Array, b: Array, force_same_dtype: bool = True) -> bool:
        """Tell whether two arrays have the same shape and items, NaN counting as equal to NaN."""
        return (a.dtype == b.dtype or not force_same_dtype) and np.array_equal(a, b, equal_nan=True)

    @staticmethod
    def values_eq_approx(
        a: Array, b: Array, rtol: float | None = None, atol: float | None = None
    ) -> bool:
        """The same as `values_eq`, up to the rounding errors to be expected of the dtype."""
        if a.shape != b.shape or a.dtype != b.dtype or a.dtype.kind in "biu":
            return TensorType.values_eq(a, b)
        relative, absolute = _TOLERANCES.get(a.dtype.name, (1e-5, 1e-8))
        return np.allclose(
            a, b, relative if rtol is None else rtol, absolute if atol is None else atol, True
        )

    def dtype_specs(self) -> tuple[type, str, str]:
        """Return the Python type of an item, its C type, and the C name of its type number."""
        python_type = {"b": bool, "f": float, "c": complex}.get(KIND[self.dtype], int)
        return python_type, f"npy_{self.dtype}", f"NPY_{self.dtype.upper()}"

    def to_scalar_type(self) -> Scalar:
        """Return the type of one item."""
        return Scalar(self.dtype)

    def value_zeros(self, shape: int | Sequence[int]) -> np.ndarray:
        """Return an array of zeros of this dtype."""
        return np.zeros(shape, self.dtype)

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is type(self)
            and self.dtype == other.dtype
            and self.broadcastable == other.broadcastable
        )

    def __hash__(self) -> int:
        return hash((self.dtype, self.broadcastable))

    def __repr__(self) -> str:
        pattern = self.broadcastable
        shape = _PATTERN_NAMES.get(pattern) or (pattern if any(pattern) else f"{len(pattern)}D")
        return self.name or f"TensorType({self.dtype}, {shape})"

    def c_declare(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return f"PyArrayObject* {name}; typedef npy_{self.dtype} dtype_{name};"

    def c_init(self, name: str, sub: dict[str, str]) -> str:
        return f"{name} = NULL;"

    def c_extract(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        if not check_input:
            return f"{name} = (PyArrayObject*)Py_NewRef(py_{name});"
        # This returns the array itself if it is aligned and has the dtype.
        number = self.numpy_dtype.num
        return (
            f"{name} = (PyArrayObject*)PyArray_FROMANY(py_{name}, {number}, 0, 0, "
            "NPY_ARRAY_ALIGNED);\n"
            f"if ({name} && PyArray_NDIM({name}) != {self.ndim})\n"
            f'    PyErr_Format(PyExc_TypeError, "expected {self.ndim} dimensions, got %d", '
            f"PyArray_NDIM({name}));\n"
            f"if (!{name} || PyArray_NDIM({name}) != {self.ndim}) {sub['fail']}"
        )

    def c_sync(self, name: str, sub: dict[str, str]) -> str:
        return f"Py_XSETREF(py_{name}, Py_NewRef({name} ? (PyObject*){name} : Py_None));"

    def c_cleanup(self, name: str, sub: dict[str, str]) -> str:
        return f"Py_XDECREF({name});"

    def c_code_cache_version(self) -> tuple[object, ...]:
        return (1,)


def is_tensor(x: object) -> TypeGuard[TensorVariable]:
    """Tell whether `x` is a variable, a constant or a shared variable of a TensorType."""
    return isinstance(getattr(x, "type", None), TensorType)


Tensor = TensorType


def _ignoring(*tests: np.ufunc) -> Callable[[Array, Array], bool]:
    def compare(a: Array, b: Array) -> bool:
        """``values_eq_approx``, without the items at which `a` is NaN or infinite, as named."""
        if a.shape != b.shape:
            return False
        kept = ~np.any([test(a) for test in tests], 0)
        return TensorType.values_eq_approx(a[kept], b[kept])

    return compare


values_eq_approx = TensorType.values_eq_approx
values_eq_approx_remove_nan, values_eq_approx_remove_inf = _ignoring(np.isnan), _ignoring(np.isinf)
values_eq_approx_remove_inf_nan = _ignoring(np.isinf, np.isnan)
