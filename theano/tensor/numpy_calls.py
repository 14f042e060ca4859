"""What NumPy's functions do with a variable: build the same expression here, or refuse.

Left alone, NumPy would take a whole tensor for one item of an array of objects.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from theano.gof.graph import Variable
from theano.gof.utils import exported_by
from theano.scalar.operators import ops

if TYPE_CHECKING:
    from theano.tensor.var import Tensor

#: Returns the function of ``theano.tensor`` that has a given name.
tensor_function: Callable[[str], Callable[..., Tensor]] = exported_by("theano.tensor")

# Our function of each name takes NumPy's first so many arguments, and these options of its.
_SAME_MEANING = {
    name: (count, options.split())
    for names, count, options in [
        ("sum prod mean", 1, "axis dtype keepdims"),
        ("max min argmax argmin all any", 1, "axis keepdims"),
        ("var std", 1, "axis ddof keepdims"),
        ("cumsum cumprod ptp concatenate stack", 1, "axis"),
        ("zeros_like ones_like", 1, "dtype"),
        ("nonzero flatnonzero real imag angle", 1, ""),
        ("transpose", 1, "axes"),
        ("diag tril triu", 1, "k"),
        ("diff", 1, "n axis"),
        ("dot outer tile reshape", 2, ""),
        ("take repeat roll", 2, "axis"),
        ("tensordot", 2, "axes"),
        ("isclose allclose", 2, "rtol atol equal_nan"),
        ("where clip swapaxes", 3, ""),
    ]
    for name in names.split()
}
_OTHER_NAMES = {"amax": "max", "amin": "min"}
#: These would answer False when the variable refuses to become an array.
_SWALLOW_ERRORS = ("array_equal", "array_equiv")
#: A vector of a known length up to this, such as a shape, can be listed item by item.
_MOST_ITEMS = 64


@functools.cache
def _ops_by_ufunc() -> dict[str, Any]:
    """Return the built-in scalar ops by the names of their functions in NumPy and SciPy."""
    table = {"power": ops.pow, "sign": ops.sgn, "expit": ops.sigmoid, "fabs": ops.abs_}
    for op in vars(ops).values():
        ufunc = getattr(type(op), "ufunc", None)
        if isinstance(ufunc, (str, np.ufunc)):
            table[ufunc.rpartition(".")[2] if isinstance(ufunc, str) else ufunc.__name__] = op
    return table


def _refusal(name: str) -> TypeError:
    return TypeError(
        f"NumPy's {name} needs values here, but it was given a symbolic variable; "
        "use the functions of theano.tensor"
    )


def _few_items(x: Any) -> list[Tensor]:
    with contextlib.suppress(TypeError, ValueError):
        if tensor_function("get_vector_length")(x) <= _MOST_ITEMS:
            return list(x)
    raise _refusal("array")


def _arguments(
    function: Callable[..., object], args: Sequence[object], options: Mapping[str, object]
) -> dict[str, object]:
    """Return the arguments of a call by name, in order. Older NumPy hides some signatures."""
    try:
        return dict(inspect.signature(function).bind(*args, **options).arguments)
    except ValueError:
        names = ["arrays", "axis"] if function is np.concatenate else "abcdefgh"
        return {**dict(zip(names, args)), **options}


class _OnlyOnTheClass:
    """A method that is None on an instance.

    NumPy looks for its hooks on the class. Masked arrays ask the instance, and given None leave an
    operator to us, instead of taking the variable for an array.
    """

    def __init__(self, method: Callable[..., object]) -> None:
        self.method = method

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., object] | None:
        return self.method if instance is None else None


class NumpyCalls:
    """A mixin for tensor variables."""

    if TYPE_CHECKING:

        @property
        def ndim(self) -> int: ...

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        """Return an array of objects: this one, if asked to or if it is a scalar, or its items."""
        if dtype is not None and np.dtype(dtype) != object:
            raise _refusal("array")
        is_item = dtype is not None or self.ndim == 0
        result = np.fromiter([self] if is_item else _few_items(self), object)
        return result.reshape(()) if is_item else result

    @_OnlyOnTheClass
    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *inputs: object, **options: Any
    ) -> object:
        name, (out, *_) = ufunc.__name__, options.pop("out", [None])
        # ``array += variable`` binds the name to the sum.
        if method != "__call__" or options or not (out is None or out is inputs[0]):
            raise _refusal(name)
        if name in ("equal", "not_equal"):  # also for ``array == variable``
            return _by_identity(name, *inputs)
        if name == "matmul":
            return tensor_function("matmul")(*inputs)
        if name not in _ops_by_ufunc():
            raise _refusal(name)
        return _ops_by_ufunc()[name].in_dialect()(*inputs)

    def __array_function__(
        self,
        function: Any,
        types: Collection[type],
        args: Sequence[object],
        options: Mapping[str, object],
    ) -> object:
        name = _OTHER_NAMES.get(function.__name__, function.__name__)
        if name in _SAME_MEANING and function.__module__ == "numpy":
            count, allowed = _SAME_MEANING[name]
            given = list(_arguments(function, args, options).items())
            rest = {
                key: value for key, value in given[count:] if value is not None or key in allowed
            }
            if len(given) >= count and set(rest) <= set(allowed):
                return tensor_function(name)(*[value for _, value in given[:count]], **rest)
            raise _refusal(name)
        if name in _SWALLOW_ERRORS:
            raise _refusal(name)
        return function._implementation(*args, **options)


def _by_identity(name: str, a: object, b: object) -> object:
    a, b = (a, b) if isinstance(a, Variable) else (b, a)
    return a == b if name == "equal" else a != b
