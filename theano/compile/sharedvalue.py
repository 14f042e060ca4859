"""Shared variables: symbolic variables that keep a value between calls."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from theano.gof.container import Container
from theano.gof.failure import extend_message
from theano.gof.graph import Variable
from theano.gof.hints import Generic, TypeVar
from theano.gof.trace import add_tag_trace
from theano.gof.type import Type, generic

if TYPE_CHECKING:
    from typing_extensions import Self

Value = TypeVar("Value", default=Any)
Constructor = TypeVar("Constructor", bound=Callable[..., "SharedVariable"])


class SharedVariable(Variable, Generic[Value]):
    """A variable whose value lives in `container`, for every function that uses it.

    If it has a ``default_update``, such functions apply that unless told otherwise.
    """

    default_update: Variable | None

    def __init__(
        self,
        name: str | None,
        type: Type,
        value: object,
        strict: bool,
        allow_downcast: bool | None = None,
        container: Container | None = None,
    ) -> None:
        super().__init__(type, None, None, name)
        if container is None:
            container = Container(self, [None], False, strict, allow_downcast)
            container.value = value
        elif value is not None:
            raise TypeError("a shared variable takes a value or a container, not both")
        self.container = container

    def get_value(self, borrow: bool = False, return_internal_type: bool = False) -> Value:
        """Return a copy of the value or, with `borrow`, the value itself."""
        value: Value = self.container.value
        return value if borrow else copy.deepcopy(value)

    def set_value(self, new_value: object, borrow: bool = False) -> None:
        """Store a copy of `new_value` or, with `borrow`, the object itself if its type fits."""
        self.container.type = self.type  # some libraries assign another broadcast pattern
        try:
            self.container.value = new_value if borrow else copy.deepcopy(new_value)
        except TypeError as error:
            extend_message(error, "", f"Cannot set the shared variable {self}: ")
            raise

    value = property(get_value, set_value, doc="A copy of the value; assigning calls set_value.")

    def zero(self, borrow: bool = False) -> None:
        """Set the value to zeros, in its present memory if `borrow`."""
        value: Any = self.get_value(borrow)
        value[...] = 0
        self.container.value = value

    def clone(self) -> Self:
        """Return another variable for the same container."""
        twin = object.__new__(type(self))
        SharedVariable.__init__(twin, self.name, self.type, None, False, container=self.container)
        twin.tag.__update__(self.tag)
        return twin


_constructors: list[Callable[..., SharedVariable]] = []


def shared_constructor(ctor: Constructor, remove: bool = False) -> Constructor:
    """Let `shared` try `ctor` before the earlier constructors. It declines by raising TypeError."""
    if remove:
        _constructors.remove(ctor)
    else:
        _constructors.append(ctor)
    return ctor


def shared(
    value: object,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    **kwargs: object,
) -> SharedVariable:
    """Return a shared variable that holds a copy of `value`, or `value` itself if ``borrow=True``.

    Arrays also take ``broadcastable``; by default no axis is.

    >>> count = theano.shared(0)
    >>> _ = theano.function([], updates={count: count + 1})()
    >>> count.get_value()
    array(1)
    """
    if isinstance(value, Variable):
        raise TypeError(f"a shared variable needs a value, but {value} is symbolic")
    refusals = []
    for constructor in _constructors[::-1]:
        try:
            var = constructor(
                value, name=name, strict=strict, allow_downcast=allow_downcast, **kwargs
            )
            return add_tag_trace(var)
        except TypeError as error:
            refusals.append(str(error))
    raise TypeError(f"cannot share a {type(value).__name__}: {'; '.join(refusals)}")


shared.constructors = _constructors  # type: ignore[attr-defined]


@shared_constructor
def generic_constructor(
    value: object,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    borrow: bool = False,
) -> SharedVariable:
    """Share any Python object."""
    return SharedVariable(
        name, generic, value if borrow else copy.deepcopy(value), strict, allow_downcast
    )
