"""Shared variables: symbolic variables that keep a value between calls."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from theano.gof.container import Container
from theano.gof.failure import extend_message
from theano.gof.graph import Symbolic, Variable
from theano.gof.trace import add_tag_trace
from theano.gof.type import generic


class SharedVariable(Variable):
    """A variable whose value lives in `container`, for every function that uses it.

    If it has a ``default_update``, such functions apply that unless told otherwise.
    """

    def __init__(
        self,
        name: str | None,
        type: Any,
        value: Any,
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

    def get_value(self, borrow: bool = False, return_internal_type: bool = False) -> Any:
        """Return a copy of the value or, with `borrow`, the value itself."""
        return self.container.value if borrow else copy.deepcopy(self.container.value)

    def set_value(self, new_value: Any, borrow: bool = False) -> None:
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
        value = self.get_value(borrow)
        value[...] = 0
        self.container.value = value

    def clone(self) -> Symbolic:
        """Return another variable for the same container."""
        twin = object.__new__(type(self))
        SharedVariable.__init__(twin, self.name, self.type, None, False, container=self.container)
        twin.tag.__update__(self.tag)
        return twin


_constructors: list[Callable[..., Symbolic]] = []


def shared_constructor(
    ctor: Callable[..., Symbolic], remove: bool = False
) -> Callable[..., Symbolic]:
    """Let `shared` try `ctor` before the earlier constructors. It declines by raising TypeError."""
    if remove:
        _constructors.remove(ctor)
    else:
        _constructors.append(ctor)
    return ctor


def shared(
    value: Any,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    **kwargs: Any,
) -> Symbolic:
    """Return a shared variable that holds a copy of `value`, or `value` itself if ``borrow=True``.

    Arrays also take ``broadcastable``; by default no axis is.
    """
    if isinstance(value, Variable):
        raise TypeError(f"a shared variable needs a value, but {value} is symbolic")
    refusals = []
    for constructor in reversed(_constructors):
        try:
            return add_tag_trace(
                constructor(
                    value, name=name, strict=strict, allow_downcast=allow_downcast, **kwargs
                )
            )
        except TypeError as error:
            refusals.append(str(error))
    raise TypeError(f"cannot share a {type(value).__name__}: {'; '.join(refusals)}")


shared.constructors = _constructors  # type: ignore[attr-defined]


@shared_constructor
def generic_constructor(
    value: Any,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    borrow: bool = False,
) -> Symbolic:
    """Share any Python object."""
    return SharedVariable(
        name, generic, value if borrow else copy.deepcopy(value), strict, allow_downcast
    )
