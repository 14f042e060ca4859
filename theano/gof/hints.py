"""Names for annotations that every layer uses."""

from __future__ import annotations

import os
import typing
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

__all__ = ["Array", "Cell", "DTypeLike", "FilePath", "Generic", "Thunk", "TypeVar"]

if TYPE_CHECKING:
    from typing import Generic

    from typing_extensions import TypeVar
else:
    # Type checkers understand the default of a type variable, but Python does so only from 3.13.
    def TypeVar(name: str, *, default: object = None, **options: object) -> object:
        return typing.TypeVar(name, **options)

    class Generic:
        """A base whose parameters are for type checkers alone: ``Op[Tensor]`` is ``Op``."""

        __slots__ = ()

        def __class_getitem__(cls, parameters: object) -> type:
            return cls


class HasDType(Protocol):
    """Something that names a dtype, such as the type ``scalar.uint32``."""

    @property
    def dtype(self) -> str: ...


Array: TypeAlias = np.ndarray
DTypeLike: TypeAlias = str | np.dtype | type | HasDType
FilePath: TypeAlias = str | os.PathLike[str]
#: A list of one item that holds a variable's value, or None.
Cell: TypeAlias = list[object]
#: Runs a node on its cells. A lazy one returns the positions of the inputs that it still needs.
Thunk: TypeAlias = Callable[[], Sequence[int] | None]
