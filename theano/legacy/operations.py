"""The operators of old code. Each does what Python does, and turns to the old way if that fails."""

from __future__ import annotations

import importlib
import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from theano.legacy import evaluation, habits, names, python2
from theano.tensor.methods import _tensor_py_operators as Tensor

_REAL = (np.floating, np.integer)
_METHODS = {3: names.METHODS, 2: names.METHODS | python2.METHODS}


def _old_index(index: object) -> Any:
    """Take a list of slices for a tuple, and a float for an integer."""
    if isinstance(index, slice):
        ends = (index.start, index.stop, index.step)
        return slice(*[int(n) if isinstance(n, (float, np.floating)) else n for n in ends])
    if isinstance(index, list) and any(n is None or n is ... or type(n) is slice for n in index):
        index = tuple(index)
    return tuple(map(_old_index, index)) if isinstance(index, tuple) else habits.whole(index)


def item(x: Any, index: object) -> object:
    """``x[index]``."""
    try:
        return x[index]
    except (IndexError, TypeError):
        if not isinstance(x, ndarray):
            raise
    return x[_old_index(index)]


def store(value: object, x: Any, index: object) -> None:
    """``x[index] = value``. An array of one item went into the place of a number."""
    try:
        x[index] = value
        return
    except (IndexError, TypeError, ValueError):
        if not isinstance(x, ndarray):
            raise
    x[_old_index(index)] = number(float, value)


class _Target:
    __slots__ = ("array",)

    def __init__(self, array: object) -> None:
        self.array = array

    def __getitem__(self, index: object) -> object:
        return item(self.array, index)

    def __setitem__(self, index: object, value: object) -> None:
        store(value, self.array, index)


def target(x: object) -> object:
    """What stands for `x` in ``x[index] += value`` and other assignments."""
    return _Target(x) if isinstance(x, ndarray) else x


def attribute(x: object, name: str, python: int) -> object:
    """``x.name``, for the methods of built-in types, which cannot be patched."""
    kind, old = _METHODS[python][name]
    return old(x) if isinstance(x, kind) else getattr(x, name)


def _narrow(operation: Callable[[Any, Any], object]) -> Callable[[object, object], object]:
    """A float64 scalar did not widen a float32 array before NumPy 2."""

    def old(a: object, b: object) -> object:
        result = operation(a, b)
        if type(result) is ndarray:
            array, scalar = (a, b) if type(a) is ndarray else (b, a)
            if isinstance(scalar, _REAL) and type(array) is ndarray:
                if array.ndim and array.dtype.kind == "f":
                    return result.astype(array.dtype, copy=False)
        return result

    return old


times, over = _narrow(operator.mul), _narrow(operator.truediv)


def _is_integer(x: Any) -> bool:
    if isinstance(x, (list, tuple)):
        x = x[0] if x and all(map(_is_integer, x)) else None
    # Sparse matrices and pandas never floored.
    has_dtype = isinstance(x, (ndarray, np.generic, Tensor))
    return np.dtype(x.dtype).kind in "biu" if has_dtype else isinstance(x, int)


def divide(a: Any, b: object, in_place: bool = False) -> object:
    """``a / b`` or ``a /= b`` of Python 2."""
    if type(a) is int and type(b) is int:
        return a // b
    floors = type(b) is not float and _is_integer(a) and _is_integer(b)
    if not in_place:
        return a // b if floors else over(a, b)
    update: Callable[[Any, Any], object] = operator.ifloordiv if floors else operator.itruediv
    return update(a, b)


def divide_in(owner: Any, key: str, is_item: bool, b: object) -> None:
    """``owner[key] /= b`` or ``owner.key /= b`` of Python 2."""
    if is_item:
        owner[key] = divide(owner[key], b, True)
    else:
        setattr(owner, key, divide(getattr(owner, key), b, True))


def number(kind: object, x: object) -> object:
    """The argument of ``float`` or ``int``, which took any array of one item."""
    return x.reshape(()) if isinstance(x, ndarray) and x.size == 1 and kind in (float, int) else x


def formatted(text: str, values: object) -> str:
    """``text % values``."""
    try:
        return text % values
    except TypeError:
        if not isinstance(values, (tuple, ndarray)):
            raise
    return text % tuple(number(float, v) for v in (values if type(values) is tuple else [values]))


def truth(x: Any) -> bool:
    """``if x``: an empty array is false, and a symbolic mask is true since it has been given."""
    try:
        return True if x else False
    except (TypeError, ValueError):
        if (isinstance(x, ndarray) and not x.size) or (isinstance(x, Tensor) and x.ndim):
            return isinstance(x, Tensor)
        raise


def whole(x: object) -> object:
    """What stands for `x` in ``if x == None``: an array of numbers was unequal as a whole."""
    return (object() if x.size else []) if isinstance(x, ndarray) and x.dtype.kind in "biufc" else x


def execute(source: str) -> None:
    """``exec(source)``. Until Python 3.13, a later ``eval`` in the function saw what it defined."""
    frame = sys._getframe(1)
    if isinstance(frame.f_locals, dict):
        return exec(source, frame.f_globals, frame.f_locals)
    exec(source, frame.f_globals, after := dict(frame.f_locals))
    evaluation.keep_new(frame, after)


def import_all(name: str, namespace: dict[str, object]) -> None:
    """``from numpy import *``, which brought the lost names, and left ``max`` and its kin alone."""
    module = importlib.import_module(name)
    offered = {*getattr(module, "__all__", dir(module)), *names.REMOVED["numpy"]}
    offered |= set(np.__all__) if name == "scipy" else set()
    kept = "abs bool complex float int long max min object pow round str unicode".split()
    for key in offered.difference(kept):
        if not key.startswith("_"):
            namespace[key] = getattr(module if hasattr(module, key) else np, key)


def builtin(value: object, name: str) -> object:
    """Return Python 2's function `name` if `value` is Python 3's, and not one of the program's."""
    return evaluation.CHANGED[name] if value is python2.BUILTINS[name] else value


def provide(gone: list[str]) -> None:
    """Give the calling module these built-in names of Python 2, and the operations."""
    namespace = sys._getframe(1).f_globals
    namespace["__old__"] = python2.BUILTINS["__old__"]  # so that cloudpickle takes it along
    for name in gone:
        namespace.setdefault(name, evaluation.GONE[name])
