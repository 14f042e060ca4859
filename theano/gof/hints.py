"""Names for annotations that every layer uses."""

from __future__ import annotations

import os
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

__all__ = ["Array", "Cell", "DTypeLike", "FilePath", "Generic", "Pairs", "Thunk", "TypeVar"]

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


First = TypeVar("First", covariant=True)
Second = TypeVar("Second", covariant=True)


class HasItems(Protocol[First, Second]):
    """A mapping that is only read, so that its keys may be of any subclass."""

    def items(self) -> Iterable[tuple[First, Second]]: ...


class HasDType(Protocol):
    """Something that names a dtype, such as the type ``scalar.uint32``."""

    @property
    def dtype(self) -> str: ...


Array: TypeAlias = np.ndarray
DTypeLike: TypeAlias = str | np.dtype | type | HasDType
FilePath: TypeAlias = str | os.PathLike[str]
#: A dict, or a list of pairs.
Pairs: TypeAlias = HasItems[First, Second] | Iterable[tuple[First, Second]]
#: A list of one item that holds a variable's value, or None.
Cell: TypeAlias = list[object]
#: Runs a node on its cells. A lazy one returns the positions of the inputs that it still needs.
Thunk: TypeAlias = Callable[[], Sequence[int] | None]
