"""The Scalar type, its variables, and the rules that give scalar ops their output types."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any, cast

import numpy as np

from theano.configdefaults import config
from theano.gof.graph import Constant, Variable
from theano.gof.hints import DTypeLike
from theano.gof.texts import describe as _describe  # the facade imports * from here
from theano.gof.utils import MethodNotDefined
from theano.scalar import dtypes
from theano.scalar.dtypes import KIND, convert, dtype_name, upcast
from theano.scalar.operators import NotConvertible, Numeric, NumericType


class ScalarVariable(Numeric):
    """A symbolic number."""

    type: Scalar
    ndim = 0


class ScalarConstant(ScalarVariable, Constant):
    """A symbolic number whose value is fixed."""

    def signature(self) -> Hashable:
        return self.type, self.data.tobytes()


class Scalar(NumericType[ScalarVariable]):
    """The type of single numbers, held as NumPy scalars. It describes an item of a tensor."""

    Variable, Constant = ScalarVariable, ScalarConstant
    ndim = 0

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = dtype_name(dtype)

    def filter(self, data: object, strict: bool = False, allow_downcast: bool | None = None) -> Any:
        kind = np.dtype(self.dtype).type
        if isinstance(data, kind):
            return data
        given = np.asarray(data)
        if not strict and given.ndim == 0 and given.dtype.name in KIND:
            value = given.astype(self.dtype)[()]
            narrows = allow_downcast is None and type(data) is float and self.dtype == config.floatX
            if (
                allow_downcast
                or narrows
                or value.item() == given.item()
                or (value != value and given != given)
            ):
                return value
        raise TypeError(f"{data!r} cannot be stored exactly in a {self}")

    def dtype_specs(self) -> tuple[type, str, str]:
        """Return the Python type of an item, its C type, and NumPy's word for that."""
        return np.dtype(self.dtype).type, f"npy_{self.dtype}", self.dtype.capitalize()

    def values_eq_approx(self, a: Any, b: Any, tolerance: float = 1e-4) -> bool:
        return bool(np.isclose(a, b, rtol=tolerance, atol=0, equal_nan=True))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.dtype == other.dtype

    def __hash__(self) -> int:
        return hash(self.dtype)

    def __str__(self) -> str:
        return self.dtype

    def __repr__(self) -> str:
        return f"Scalar({self.dtype})"

    def c_declare(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        if KIND[self.dtype] == "c" or self.dtype == "float16":
            raise MethodNotDefined(f"a lone {self.dtype} has no C representation")
        return f"typedef npy_{self.dtype} dtype_{name}; npy_{self.dtype} {name};"

    def c_init(self, name: str, sub: dict[str, str]) -> str:
        return f"{name} = 0;"

    def _c_with_descr(self, statement: str) -> str:
        number = np.dtype(self.dtype).num
        return (
            f"PyArray_Descr* descr = PyArray_DescrFromType({number}); {statement} Py_DECREF(descr);"
        )

    def c_extract(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        pack = self._c_with_descr(f"int status = PyArray_Pack(descr, &{name}, py_{name});")
        return f"{pack} if (status < 0) {sub['fail']}"

    def c_sync(self, name: str, sub: dict[str, str]) -> str:
        return self._c_with_descr(f"Py_XSETREF(py_{name}, PyArray_Scalar(&{name}, descr, NULL));")

    def c_compile_args(self) -> list[str]:
        return ["-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION"]

    def c_code_cache_version(self) -> tuple[object, ...]:
        return (1,)


@functools.cache
def get_scalar_type(dtype: str) -> Scalar:
    """Return the Scalar type of the dtype with this name."""
    return Scalar(dtype)


class _Family(tuple[Scalar, ...]):
    """Scalar types. A tensor's type is in it by its dtype, since gradients also see tensors."""

    def __contains__(self, item: object) -> bool:
        return any(member.dtype == getattr(item, "dtype", None) for member in self)


def _family(names: list[str]) -> _Family:
    return _Family(map(get_scalar_type, names))


bool_ = get_scalar_type("bool")
int8, int16, int32, int64 = int_types = _family(dtypes.int_dtypes)
uint8, uint16, uint32, uint64 = uint_types = _family(dtypes.uint_dtypes)
float16, float32, float64 = float_types = _family(dtypes.float_dtypes)
complex64, complex128 = complex_types = _family(dtypes.complex_dtypes)
integer_types, discrete_types = _family(dtypes.integer_dtypes), _family(dtypes.discrete_dtypes)
continuous_types, all_types = _family(dtypes.continuous_dtypes), _family(dtypes.all_dtypes)
for _kind in all_types:
    _describe(_kind, f"The type of single numbers of {_kind.dtype}, as scalar ops see them.")


def constant(x: object, name: str | None = None, dtype: DTypeLike | None = None) -> ScalarConstant:
    """Return the number `x` as a scalar constant."""
    value = convert(x, dtype)
    if value.ndim != 0 or value.dtype.name not in KIND:
        raise NotConvertible(f"cannot convert {x!r} to a scalar")
    return ScalarConstant(get_scalar_type(value.dtype.name), value[()], name)


def as_scalar(x: object, name: str | None = None) -> ScalarVariable:
    """Return `x`, a number or a variable with no axes, as a scalar variable."""
    if not isinstance(x, Variable):
        return constant(x, name)
    if isinstance(x.type, Scalar):
        return cast("ScalarVariable", x)
    if hasattr(x, "_as_ScalarVariable"):
        return cast("ScalarVariable", x._as_ScalarVariable())
    raise NotConvertible(f"cannot convert {x}, a {x.type}, to a scalar")


def upcast_out(*types: Scalar) -> list[Scalar]:
    """The output has the dtype to which the inputs promote."""
    return [get_scalar_type(upcast(*(t.dtype for t in types)))]


def upgrade_to_float(*types: Scalar) -> list[Scalar]:
    """The same as `upcast_out`, after each integer type has become a float that holds it."""
    return upcast_out(*(upcast_out(t, float32)[0] if t in discrete_types else t for t in types))


def upgrade_to_float_no_complex(*types: Scalar) -> list[Scalar]:
    """The same as `upgrade_to_float`, refusing complex inputs."""
    if any(t in complex_types for t in types):
        raise TypeError("this operation is not defined for complex numbers")
    return upgrade_to_float(*types)


def same_out(type: Scalar) -> list[Scalar]:
    """The output has the input's type."""
    return [type]


def real_out(type: Scalar) -> list[Scalar]:
    """The output has the type of the input's real part."""
    return [{complex64: float32, complex128: float64}.get(type, type)]


def bool_out(*types: Scalar) -> list[Scalar]:
    """The output is a bool."""
    return [get_scalar_type("bool")]


def int8_out(*types: Scalar) -> list[Scalar]:
    """The output is an int8."""
    return [int8]


def int_out(*types: Scalar) -> list[Scalar]:
    """The output is an int64."""
    return [int64]


def float_out(*types: Scalar) -> list[Scalar]:
    """The output is a float64."""
    return [float64]


class transfer_type:
    """Output k has the type of input ``transfer[k]``, or the promoted type where that is None."""

    def __init__(self, *transfer: int | None) -> None:
        self.transfer = transfer

    def __call__(self, *types: Scalar) -> list[Scalar]:
        return [upcast_out(*types)[0] if i is None else types[i] for i in self.transfer]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, transfer_type) and self.transfer == other.transfer

    def __hash__(self) -> int:
        return hash(self.transfer)


class specific_out:
    """The outputs have the types `spec`."""

    def __init__(self, *spec: Scalar) -> None:
        self.spec = spec

    def __call__(self, *types: Scalar) -> list[Scalar]:
        return list(self.spec)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, specific_out) and self.spec == other.spec

    def __hash__(self) -> int:
        return hash(self.spec)
