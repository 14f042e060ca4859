"""Container: a storage cell that only takes values of one type."""

from __future__ import annotations

from typing import Any

from theano.gof.graph import Variable
from theano.gof.hints import Cell
from theano.gof.pickling import Versioned
from theano.gof.type import Type


class Container(Versioned):
    """Holds, in the list `storage`, a value for `r`, which is a variable or a type."""

    def __init__(
        self,
        r: Variable | Type,
        storage: Cell,
        readonly: bool = False,
        strict: bool = False,
        allow_downcast: bool | None = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(storage, list) or len(storage) != 1:
            raise TypeError(f"the storage of a Container must be a list of one item: {storage!r}")
        self.type = r.type if isinstance(r, Variable) else r
        self.name = name or (r.name if isinstance(r, Variable) else None)
        self.storage, self.readonly = storage, readonly
        self.strict, self.allow_downcast = strict, allow_downcast

    def convert(self, value: object) -> object:
        """Return `value` as this container would store it, or raise TypeError."""
        options: dict[str, bool] = {"strict": True} if self.strict else {}
        if self.allow_downcast is not None:
            options["allow_downcast"] = self.allow_downcast
        return self.type.filter(value, **options)

    @property
    def value(self) -> Any:
        """The value itself. Assigning converts it to the type."""
        return self.storage[0]

    @value.setter
    def value(self, value: object) -> None:
        if self.readonly:
            raise AttributeError(f"the container {self.name or ''} is read-only")
        self.storage[0] = None if value is None else self.convert(value)

    data = value

    def __repr__(self) -> str:
        return f"<{self.storage[0]!r}>"
