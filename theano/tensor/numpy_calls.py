"""What NumPy's functions do with a variable: build the same expression here, or refuse.

Left alone, NumPy would take a whole tensor for one item of an array of objects.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from theano.gof.utils import exported_by
from theano.scalar.operators import ops

if TYPE_CHECKING:
    from theano.tensor.var import Tensor

#: Returns the function of ``theano.tensor`` that has a given name.
tensor_function: Callable[[str], Callable[..., Tensor]] = exported_by("theano.tensor")

API_VERSION = "2025.12"
_EARLIER_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")

# Our function of each name takes NumPy's first so many arguments, and these options of its.
_SAME_MEANING = {
    name: (count, options.split())
    for names, count, options in [
        ("sum prod mean", 1, "axis dtype keepdims"),
        ("max min argmax argmin all any", 1, "axis keepdims"),
        ("var std", 1, "axis ddof keepdims correction"),
        ("cumsum cumprod concatenate stack squeeze", 1, "axis"),
        ("ptp median count_nonzero", 1, "axis keepdims"),
        ("sort argsort", 1, "axis kind stable"),
        ("trace", 1, "offset axis1 axis2 dtype"),
        ("diagonal", 1, "offset axis1 axis2"),
        ("bincount", 1, "weights minlength"),
        ("cov", 1, "y rowvar bias ddof fweights aweights"),
        ("searchsorted", 2, "side sorter"),
        ("round", 1, "decimals"),
        ("zeros_like ones_like", 1, "dtype"),
        ("nonzero flatnonzero real imag angle", 1, ""),
        ("transpose", 1, "axes"),
        ("diag tril triu", 1, "k"),
        ("diff", 1, "n axis prepend append"),
        ("dot outer tile reshape broadcast_to", 2, ""),
        ("take repeat roll split take_along_axis", 2, "axis"),
        ("tensordot", 2, "axes"),
        ("isclose allclose", 2, "rtol atol equal_nan"),
        ("where swapaxes", 3, ""),
    ]
    for name in names.split()
}
#: These take NumPy's arguments as they are.
_SAME_SIGNATURE = """
    append astype atleast_1d atleast_2d broadcast_arrays clip cross cumulative_prod cumulative_sum
    einsum empty_like expand_dims flip full_like hstack isin linspace matrix_transpose meshgrid
    moveaxis nan_to_num pad ravel unique unique_all unique_counts unique_inverse unique_values
    unstack vstack
""".split()
#: Old programs put shapes together with these, and expect an array of symbolic lengths.
_LISTING = "append atleast_1d atleast_2d flip hstack ravel vstack".split()
#: For a method of a ufunc, our function.
_UFUNC_METHODS = {
    ("add", "reduce"): "sum",
    ("multiply", "reduce"): "prod",
    ("maximum", "reduce"): "max",
    ("minimum", "reduce"): "min",
    ("logical_and", "reduce"): "all",
    ("logical_or", "reduce"): "any",
    ("logaddexp", "reduce"): "logsumexp",
    ("add", "accumulate"): "cumsum",
    ("multiply", "accumulate"): "cumprod",
}
#: The ufuncs that are not one scalar op.
_COMPOSED_UFUNCS = (
    "divmod logical_and logical_not logical_or logical_xor matmul positive sign vecdot".split()
)
_OTHER_NAMES = {"amax": "max", "amin": "min", "around": "round"}
#: These would answer False when the variable refuses to become an array.
_SWALLOW_ERRORS = ("array_equal", "array_equiv")
#: A vector of a known length up to this, such as a shape, can be listed item by item.
_MOST_ITEMS = 64


@functools.cache
def _ops_by_ufunc() -> dict[str, Any]:
    """Return the built-in scalar ops by the names of their functions in NumPy and SciPy."""
    table = {"power": ops.pow, "expit": ops.sigmoid, "fabs": ops.abs_}
    for op in vars(ops).values():
        ufunc = getattr(type(op), "ufunc", None)
        if isinstance(ufunc, (str, np.ufunc)):
            table[ufunc.rpartition(".")[2] if isinstance(ufunc, str) else ufunc.__name__] = op
    return table


def _namespace() -> ModuleType:
    return cast("ModuleType", tensor_function("array_api"))


def _refusal(name: str) -> TypeError:
    return TypeError(
        f"NumPy's {name} needs values here, but it was given a symbolic variable; "
        "use the functions of theano.tensor"
    )


def check_device(device: object) -> None:
    """Refuse any device but None, which is that of every variable."""
    if device is not None:
        raise ValueError(f"a variable cannot be placed on {device!r}; set the flag device instead")


def _is_listable(x: Any) -> bool:
    """Tell whether NumPy can take each variable in `x` for one item or for a few."""
    if isinstance(x, (list, tuple)):
        return all(map(_is_listable, x))
    try:
        return not isinstance(x, NumpyCalls) or np.asarray(x) is not None
    except TypeError:
        return False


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

    @property
    def device(self) -> object:
        """None, since the flag of this name places a whole function."""
        return vars(self).get("device")

    @device.setter
    def device(self, value: object) -> None:
        vars(self)["device"] = value  # old programs keep notes of their own on variables

    def to_device(self, device: None, /, *, stream: None = None) -> NumpyCalls:
        """Return this, since None is the only device that a variable has."""
        check_device(device)
        return self

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, API_VERSION, *_EARLIER_VERSIONS):
            raise ValueError(f"version {api_version!r} of the array API standard is not supported")
        return _namespace()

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
        if (name, method) in _UFUNC_METHODS and out is None:
            return tensor_function(_UFUNC_METHODS[name, method])(*inputs, **{"axis": 0, **options})
        if method == "outer":
            first, second = map(tensor_function("as_tensor_variable"), inputs)
            method, inputs = "__call__", (first[(..., *[None] * second.ndim)], second)
        # ``array += variable`` binds the name to the sum.
        if method != "__call__" or not (out is None or out is inputs[0]):
            raise _refusal(name)
        if name in _COMPOSED_UFUNCS:
            return tensor_function(name)(*inputs, **options)
        if options:
            raise _refusal(name)
        # This is also how ``array == variable`` arrives.
        if name in ("equal", "not_equal") and isinstance(inputs[0], (np.ndarray, np.generic)):
            return inputs[1] == inputs[0] if name == "equal" else inputs[1] != inputs[0]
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
        home = function.__module__
        if home in ("numpy.linalg", "numpy.fft"):
            module = getattr(_namespace(), home.removeprefix("numpy."))
            if name in module.__all__:
                return getattr(module, name)(*args, **options)
        elif home == "numpy" and name in _SAME_MEANING:
            return _with_same_meaning(name, _arguments(function, args, options))
        elif home == "numpy" and name in _SAME_SIGNATURE:
            if not (name in _LISTING and _is_listable(args)):
                given = {k: v for k, v in options.items() if k != "out" or v is not None}
                return tensor_function(name)(*args, **given)
        if name in _SWALLOW_ERRORS:
            raise _refusal(name)
        return function._implementation(*args, **options)


def _with_same_meaning(name: str, arguments: Mapping[str, object]) -> Tensor:
    (count, allowed), given = _SAME_MEANING[name], list(arguments.items())
    rest = {key: value for key, value in given[count:] if value is not None or key in allowed}
    if len(given) < count:
        raise _refusal(name)
    if unknown := [key for key in rest if key not in allowed]:
        raise TypeError(f"for a symbolic variable, NumPy's {name} does not take {unknown[0]}")
    mode = ["half_to_even"] * (name == "round")
    return tensor_function(name)(*[value for _, value in given[:count]], *mode, **rest)
