"""The namespace of the array API standard, which ``x.__array_namespace__()`` returns.

It serves the functions of ``theano.tensor``, and replaces those whose names the original gave
another meaning or other keywords. A dtype is its name, as in ``x.dtype``. The flag ``device``
places a whole function, so the only device of a variable is None.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from theano.configdefaults import config
from theano.scalar.dtypes import all_dtypes
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.numpy_calls import API_VERSION, check_device, tensor_function
from theano.tensor.standard import kinds, matrices, transforms
from theano.tensor.var import Tensor

__array_api_version__ = API_VERSION
_DTYPES = [name for name in all_dtypes if name != "float16"]
_MAX_RANK = 64
_SAME = """
    abs acos acosh add all any argmax argmin asin asinh atan atan2 atanh bitwise_and bitwise_invert
    bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor broadcast_arrays broadcast_shapes
    broadcast_to can_cast ceil clip concat conj copysign cos cosh count_nonzero cumulative_prod
    cumulative_sum diff divide e equal exp expand_dims expm1 finfo flip floor floor_divide greater
    greater_equal hypot iinfo imag inf isdtype isfinite isin isinf isnan less less_equal log log10
    log1p log2 logaddexp logical_and logical_not logical_or logical_xor matmul matrix_transpose max
    maximum mean meshgrid min minimum moveaxis multiply nan negative newaxis nextafter nonzero
    not_equal permute_dims pi positive pow prod real reciprocal remainder repeat result_type roll
    searchsorted sign signbit sin sinh sort sqrt square squeeze stack std subtract sum take
    take_along_axis tan tanh tensordot tile tril triu trunc unique_all unique_counts unique_inverse
    unique_values unstack var vecdot where
""".split()
_WITH_DEVICE = """
    arange asarray astype empty empty_like eye from_dlpack full full_like linspace ones ones_like
    zeros zeros_like
""".split()


def _with_device(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(function)
    def placed(*args: object, device: None = None, **options: object) -> Tensor:
        check_device(device)
        return function(*args, **options)

    return placed


def round(x: TensorLike, /) -> Tensor:
    """Return the nearest integer; of two, the even one."""
    return math.round(x, "half_to_even")


def reshape(x: TensorLike, /, shape: TensorLike, *, copy: bool | None = None) -> Tensor:
    """Return the items of `x` in `shape`. A variable never changes, so `copy` has no effect."""
    return tensor_function("reshape")(x, shape)


def argsort(
    x: TensorLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Tensor:
    """Return the positions along `axis` that would sort `x`; by default, stably."""
    return tensor_function("argsort")(x, axis, descending=descending, stable=stable)


class __array_namespace_info__:
    """What this namespace offers."""

    def capabilities(self) -> dict[str, int]:
        """Return the optional features."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": _MAX_RANK,
        }

    def default_device(self) -> None:
        """Return the only device."""

    def devices(self) -> Sequence[None]:
        """Return the devices."""
        return (None,)

    def default_dtypes(self, *, device: None = None) -> dict[str, str]:
        """Return the dtype that each kind has unless one is given."""
        check_device(device)
        return {
            "real floating": config.floatX,
            "complex floating": kinds.result_type(config.floatX, 1j),
            "integral": "int64",
            "indexing": "int64",
        }

    def dtypes(self, *, device: None = None, kind: object = None) -> dict[str, str]:
        """Return the dtypes of the standard, or those of one `kind`, by name."""
        check_device(device)
        return {name: name for name in _DTYPES if kind is None or kinds.isdtype(name, kind)}


linalg = matrices
fft = SimpleNamespace(
    __all__=transforms.__all__,
    **{
        name: _with_device(function) if name.endswith("freq") else function
        for name in transforms.__all__
        for function in [getattr(transforms, name)]
    },
)
__all__ = [*_SAME, *_WITH_DEVICE, *_DTYPES, "argsort", "fft", "linalg", "reshape", "round"]


def __getattr__(name: str) -> Any:
    if name in _DTYPES:
        return name
    if name in _WITH_DEVICE:
        return _with_device(tensor_function(name))
    if name in _SAME:
        return tensor_function(name)
    raise AttributeError(f"the array API standard has no {name!r}")


def __dir__() -> list[str]:
    return __all__
