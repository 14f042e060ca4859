"""SciPy's special functions, called from generated loops through ``cython_special``."""

from __future__ import annotations

import ctypes
import functools
import re
from collections.abc import Sequence

import numpy as np

from theano.compile.sharedvalue import shared
from theano.scalar.base import Items, TableOp, function_named
from theano.scalar.types import Scalar, float64
from theano.tensor.elemwise import elemwise_of
from theano.tensor.var import Tensor, as_tensor_variable


class CallOfSciPy(TableOp):
    """The function `name` of doubles. The last operand is its address.

    That differs between processes; as an operand, it stays out of the code, which can be cached.
    """

    __props__ = ("name",)
    kinds, cost = "fi", 200

    def output_types(self, types: object) -> list[Scalar]:
        return [float64]

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return list(dtypes)

    def on_arrays(self, *arrays: np.ndarray) -> Items:
        results: Items = function_named(f"scipy.special.{self.name}")(*arrays[:-1])
        return results

    def c_template(self, count: int) -> str:
        arguments = "".join(f"{{{k}}}, " for k in range(count - 1))
        return f"((double (*)({'double, ' * (count - 1)}int)){{{count - 1}}})({arguments}0)"

    def runs_on_device(self, dtypes: object) -> bool:
        return False


@functools.cache
def _address(name: str, count: int) -> Tensor | None:
    from scipy.special import cython_special

    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    # Cython names each capsule by its function's signature.
    signature = f"double ({'double, ' * count}int __pyx_skip_dispatch)".encode()
    for key, capsule in cython_special.__pyx_capi__.items():
        if re.fullmatch(rf"(__pyx_fuse_[\d_]+)?{name}", key):
            if name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule) == signature:
                address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)
                return as_tensor_variable(shared(np.array(address, "int64"), name))
    return None


def special(name: str, *inputs: Tensor) -> Tensor | None:
    """Return ``scipy.special.<name>`` of real `inputs`, or None if SciPy does not export it."""
    address = _address(name, len(inputs))
    if address is None or any(x.dtype.startswith("complex") for x in inputs):
        return None
    return elemwise_of(CallOfSciPy(name=name))(*(x.astype("float64") for x in inputs), address)
