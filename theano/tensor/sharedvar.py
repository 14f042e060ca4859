"""Shared variables that hold arrays or numbers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from theano.compile.sharedvalue import SharedVariable, shared_constructor
from theano.gof.container import Container
from theano.gof.hints import Array
from theano.tensor.dlpack import unpacked
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor


class TensorSharedVariable(Tensor, SharedVariable[Array]):
    """A shared array."""

    if TYPE_CHECKING:

        def __init__(
            self,
            name: str | None,
            type: TensorType,
            value: object,
            strict: bool,
            allow_downcast: bool | None = None,
            container: Container | None = None,
        ) -> None: ...

    def set_value(self, new_value: object, borrow: bool = False) -> None:
        """Store a copy of `new_value` or, with `borrow`, the object itself if its type fits."""
        super().set_value(unpacked(new_value), borrow)


class ScalarSharedVariable(TensorSharedVariable):
    """A shared number, held as an array with no axes."""


@shared_constructor
def tensor_constructor(
    value: object,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    borrow: bool = False,
    broadcastable: Iterable[object] | None = None,
    target: str = "cpu",
) -> TensorSharedVariable:
    """Share an array or a number. Its shape may change later, so no axis is broadcastable."""
    value = unpacked(value)
    if (
        not isinstance(value, (np.ndarray, np.number, np.bool_, int, float, complex))
        or target != "cpu"
    ):
        raise TypeError("it is not an array for the CPU")
    if np.any(getattr(value, "mask", False)):
        # After a TypeError, it would be shared as a generic object.
        raise NotImplementedError("a masked array would lose its mask; fill it first")
    array = np.asarray(value)
    kind = TensorType(
        array.dtype, (False,) * array.ndim if broadcastable is None else broadcastable
    )
    cls = TensorSharedVariable if isinstance(value, np.ndarray) else ScalarSharedVariable
    array = kind.filter(value if isinstance(value, np.ndarray) else array)
    return cls(name, kind, array if borrow else array.copy(), strict, allow_downcast)
