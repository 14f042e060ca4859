"""The named types, such as ``dmatrix``, and the functions that make input variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from theano.configdefaults import config
from theano.gof.graph import Symbolic
from theano.tensor.type import TensorType

_PREFIXES = {
    "b": "int8",
    "w": "int16",
    "i": "int32",
    "l": "int64",
    "f": "float32",
    "d": "float64",
    "c": "complex64",
    "z": "complex128",
}
_PATTERNS = {
    "scalar": (),
    "vector": (False,),
    "row": (True, False),
    "col": (False, True),
    "matrix": (False, False),
    **{f"tensor{rank}": (False,) * rank for rank in range(3, 8)},
}


def tensor(*args: Any, **kwargs: Any) -> Symbolic:
    """Return a variable of ``TensorType(*args, **kwargs)``, called `name`."""
    name = kwargs.pop("name", None)
    return TensorType(*args, **kwargs)(name)


def _one(shape: str) -> Callable[..., Symbolic]:
    def make(name: str | None = None, dtype: Any = None) -> Symbolic:
        return TensorType(config.floatX if dtype is None else dtype, _PATTERNS[shape])(name)

    make.__name__ = make.__qualname__ = shape
    make.__doc__ = f"Return a symbolic {shape} of `dtype`, by default ``config.floatX``."
    return make


def _several(make: Callable[..., Symbolic]) -> Callable[..., Any]:
    def make_several(*names: Any) -> Any:
        """Return a variable per name, per letter of one name, or so many nameless ones."""
        if len(names) == 1 and isinstance(names[0], int):
            return [make() for _ in range(names[0])]
        variables = [make(name) for name in (names[0] if len(names) == 1 else names)]
        return variables[0] if len(variables) == 1 else variables

    return make_several


def _constructors() -> dict[str, Any]:
    made: dict[str, Any] = {}
    for shape, pattern in _PATTERNS.items():
        makers = {"": _one(shape)} | {
            p: TensorType(dtype, pattern) for p, dtype in _PREFIXES.items()
        }
        for prefix, make in makers.items():
            made[prefix + shape] = make
            made[prefix + ("matrices" if shape == "matrix" else shape + "s")] = _several(make)  # type: ignore[arg-type]
    return made


CONSTRUCTORS = _constructors()
globals().update(CONSTRUCTORS)
__all__ = ["tensor", *CONSTRUCTORS]
