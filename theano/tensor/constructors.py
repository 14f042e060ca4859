"""The named types, such as ``dmatrix``, and the functions that make input variables."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from theano.configdefaults import config
from theano.gof.hints import DTypeLike
from theano.gof.texts import describe
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor

#: The dtype for which each prefix stands.
_DTYPES = dict(
    zip("bwilfdcz", "int8 int16 int32 int64 float32 float64 complex64 complex128".split())
)
_PATTERNS = {
    "scalar": (),
    "vector": (False,),
    "row": (True, False),
    "col": (False, True),
    "matrix": (False, False),
    **{f"tensor{rank}": (False,) * rank for rank in range(3, 8)},
}


class _One(Protocol):
    def __call__(self, name: str | None = None, dtype: DTypeLike | None = None) -> Tensor: ...


class _Several(Protocol):
    def __call__(self, *names: str | int | Sequence[str]) -> list[Tensor]: ...


def tensor(*args: Any, **kwargs: Any) -> Tensor:
    """Return a variable of ``TensorType(*args, **kwargs)``, called `name`."""
    name = kwargs.pop("name", None)
    return TensorType(*args, **kwargs)(name)


def _several(make: Callable[[str | None], Tensor], one: str) -> _Several:
    """Return the plural of `make`, which users know as `one`."""

    def make_several(*names: Any) -> Any:
        if len(names) == 1 and isinstance(names[0], int):
            return [make(None) for _ in range(names[0])]
        variables = [make(name) for name in (names[0] if len(names) == 1 else names)]
        return variables[0] if len(variables) == 1 else variables

    name = one.replace("matrix", "matrice") + "s"
    make_several.__name__ = make_several.__qualname__ = name
    make_several.__doc__ = (
        f"Return a `{one}` for each name, for each letter of one name, or so many nameless ones."
        f"\n\n>>> T.{name}('x', 'y')\n[x, y]"
    )
    return make_several


def _untyped(shape: str) -> tuple[_One, _Several]:
    def make(name: str | None = None, dtype: DTypeLike | None = None) -> Tensor:
        return TensorType(config.floatX if dtype is None else dtype, _PATTERNS[shape])(name)

    make.__name__ = make.__qualname__ = shape
    make.__doc__ = f"Return a symbolic {shape} of `dtype`, by default ``config.floatX``."
    return make, _several(make, shape)


def _kinds(shape: str) -> list[TensorType]:
    return [TensorType(dtype, _PATTERNS[shape]) for dtype in _DTYPES.values()]


def _types(shape: str) -> list[TensorType]:
    kinds = _kinds(shape)
    for prefix, kind in zip(_DTYPES, kinds):
        describe(
            kind,
            f"{prefix}{shape}(name=None)\n\nReturn a symbolic {shape} of {kind.dtype}. "
            f"This is also its type, which has the broadcast pattern ``{kind.broadcastable}``.",
        )
    return kinds


def _plurals(shape: str) -> list[_Several]:
    return [_several(kind, prefix + shape) for prefix, kind in zip(_DTYPES, _kinds(shape))]


# Each name is written out, so that editors and type checkers know it.
scalar, scalars = _untyped("scalar")
bscalar, wscalar, iscalar, lscalar, fscalar, dscalar, cscalar, zscalar = _types("scalar")
bscalars, wscalars, iscalars, lscalars, fscalars, dscalars, cscalars, zscalars = _plurals("scalar")
vector, vectors = _untyped("vector")
bvector, wvector, ivector, lvector, fvector, dvector, cvector, zvector = _types("vector")
bvectors, wvectors, ivectors, lvectors, fvectors, dvectors, cvectors, zvectors = _plurals("vector")
row, rows = _untyped("row")
brow, wrow, irow, lrow, frow, drow, crow, zrow = _types("row")
brows, wrows, irows, lrows, frows, drows, crows, zrows = _plurals("row")
col, cols = _untyped("col")
bcol, wcol, icol, lcol, fcol, dcol, ccol, zcol = _types("col")
bcols, wcols, icols, lcols, fcols, dcols, ccols, zcols = _plurals("col")
matrix, matrices = _untyped("matrix")
bmatrix, wmatrix, imatrix, lmatrix, fmatrix, dmatrix, cmatrix, zmatrix = _types("matrix")
bmatrices, wmatrices, imatrices, lmatrices, fmatrices, dmatrices, cmatrices, zmatrices = _plurals(
    "matrix"
)
tensor3, tensor3s = _untyped("tensor3")
btensor3, wtensor3, itensor3, ltensor3, ftensor3, dtensor3, ctensor3, ztensor3 = _types("tensor3")
btensor3s, wtensor3s, itensor3s, ltensor3s, ftensor3s, dtensor3s, ctensor3s, ztensor3s = _plurals(
    "tensor3"
)
tensor4, tensor4s = _untyped("tensor4")
btensor4, wtensor4, itensor4, ltensor4, ftensor4, dtensor4, ctensor4, ztensor4 = _types("tensor4")
btensor4s, wtensor4s, itensor4s, ltensor4s, ftensor4s, dtensor4s, ctensor4s, ztensor4s = _plurals(
    "tensor4"
)
tensor5, tensor5s = _untyped("tensor5")
btensor5, wtensor5, itensor5, ltensor5, ftensor5, dtensor5, ctensor5, ztensor5 = _types("tensor5")
btensor5s, wtensor5s, itensor5s, ltensor5s, ftensor5s, dtensor5s, ctensor5s, ztensor5s = _plurals(
    "tensor5"
)
tensor6, tensor6s = _untyped("tensor6")
btensor6, wtensor6, itensor6, ltensor6, ftensor6, dtensor6, ctensor6, ztensor6 = _types("tensor6")
btensor6s, wtensor6s, itensor6s, ltensor6s, ftensor6s, dtensor6s, ctensor6s, ztensor6s = _plurals(
    "tensor6"
)
tensor7, tensor7s = _untyped("tensor7")
btensor7, wtensor7, itensor7, ltensor7, ftensor7, dtensor7, ctensor7, ztensor7 = _types("tensor7")
btensor7s, wtensor7s, itensor7s, ltensor7s, ftensor7s, dtensor7s, ctensor7s, ztensor7s = _plurals(
    "tensor7"
)

if not TYPE_CHECKING:  # which export a module's own names unless they can read this list
    _WORDS = [*_PATTERNS, "matrices", "tensor"]
    __all__ = [name for name in dir() if name.islower() and any(word in name for word in _WORDS)]
