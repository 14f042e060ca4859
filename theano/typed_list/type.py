"""TypedListType: Python lists whose items all have one type."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from theano.gof.type import PureType, Type

if TYPE_CHECKING:
    pass


if TYPE_CHECKING:
    from theano.typed_list.basic import TypedListVariable  # noqa: F401


class TypedListType(Type["TypedListVariable"]):
    """The type of lists of `ttype`. Each unit of `depth` nests that in one more list."""

    def __init__(self, ttype: Type, depth: int = 0) -> None:
        if not isinstance(ttype, PureType):
            raise TypeError(f"a typed list needs a type, such as fvector, but got {ttype!r}")
        if depth < 0:
            raise ValueError(f"the depth of a typed list cannot be negative, got {depth}")
        self.ttype: Type = TypedListType(ttype, depth - 1) if depth else ttype

    def get_depth(self) -> int:
        """Return how many lists lie within this one, one inside the other."""
        return self.ttype.get_depth() + 1 if isinstance(self.ttype, TypedListType) else 0

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> list[object]:
        if not isinstance(data, list) and (strict or not hasattr(data, "__iter__")):
            raise TypeError(f"{self} needs a list, got a {type(data).__name__}")
        items = []
        for position, item in enumerate(cast("Iterable[object]", data)):
            try:
                items.append(self.ttype.filter(item, strict, allow_downcast))
            except TypeError as error:
                raise TypeError(f"item {position} of the list: {error}") from None
        return data if strict and isinstance(data, list) else items

    def values_eq(self, a: list[object], b: list[object]) -> bool:
        return len(a) == len(b) and all(map(self.ttype.values_eq, a, b))

    def values_eq_approx(self, a: list[object], b: list[object]) -> bool:
        return len(a) == len(b) and all(map(self.ttype.values_eq_approx, a, b))

    def may_share_memory(self, a: object, b: object) -> bool:
        """Tell whether two values, of which either may be a list, might overlap in memory."""
        if a is b or not hasattr(self.ttype, "may_share_memory"):
            return a is b
        left, right = (x if isinstance(x, list) else [x] for x in (a, b))
        return any(self.ttype.may_share_memory(x, y) for x in left for y in right)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.ttype == other.ttype

    def __hash__(self) -> int:
        return hash((type(self), self.ttype))

    def __repr__(self) -> str:
        return f"TypedList <{self.ttype}>"
