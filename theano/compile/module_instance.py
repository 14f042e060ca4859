"""What making a `Module` gives: its structure again, with values and functions in it."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from theano.gof.container import Container
from theano.gof.pickling import Versioned


class MethodInstance(Versioned):
    """A Method, made: a `function` that is called once the `members` that it reads have values."""

    def __init__(self, function: Callable[..., object], members: list[Container]) -> None:
        self.function, self.members = function, members

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        for member in self.members:
            if member.storage[0] is None:
                raise ValueError(f"the member {member.name or member.type} has no value yet")
        return self.function(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name == "function" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.function, name)


class ComponentInstance(Versioned):
    """What was built from each part of `component`, by key. A member shows as its value."""

    _items: dict[Hashable, object]

    def __init__(self, component: object, items: dict[Hashable, object]) -> None:
        vars(self).update(component=component, _items=items)

    def __getitem__(self, key: Hashable) -> Any:
        item = self._items[key]
        return item.value if isinstance(item, Container) else item

    def __setitem__(self, key: Hashable, value: object) -> None:
        if key not in self._items:
            raise KeyError(f"there is no {key!r} to set; choose from {list(self._items)}")
        item = self._items[key]
        if isinstance(item, Container):
            item.value = copy.deepcopy(value)
        elif isinstance(item, ModuleInstance) and isinstance(value, Mapping):
            item.initialize(**value)
        elif isinstance(item, ComponentInstance):
            item.initialize(value)
        else:
            self._items[key] = value

    def initialize(self, init: Any = None, **values: object) -> Any:
        """Set the items that the mapping `init` and the keywords name."""
        for key, value in {**(init or {}), **values}.items():
            self[key] = value


class ComponentDictInstance(ComponentInstance, Mapping[Hashable, Any]):
    """A dict of components, made."""

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)


class ComponentListInstance(ComponentInstance):
    """A list or tuple of components, made."""

    def __getitem__(self, key: Any) -> Any:
        found = range(len(self))[key]
        return [self[k] for k in found] if isinstance(key, slice) else super().__getitem__(found)

    def __setitem__(self, key: Any, value: object) -> None:
        super().__setitem__(range(len(self))[key], value)

    def __len__(self) -> int:
        return len(self._items)

    def initialize(self, init: Sequence[object] | None = None) -> None:  # type: ignore[override]
        """Set each item to its value in the sequence `init`."""
        if init is not None and len(init) != len(self):
            raise ValueError(f"got {len(init)} values for a list of {len(self)} components")
        super().initialize(init is not None and dict(enumerate(init)))


class ModuleInstance(ComponentInstance):
    """A Module, made. Its items are also its attributes."""

    component: Any

    def initialize(self, *args: object, **kwargs: object) -> Any:
        """Call the module's ``_instance_initialize``."""
        return self.component._instance_initialize(self, *args, **kwargs)

    def __contains__(self, name: str) -> bool:
        return name in self._items

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_items", ()):
            return self[name]
        method = getattr(vars(self).get("component"), f"_instance_{name}", None)
        if method is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return functools.partial(method, self)

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self).get("_items", ()):
            self[name] = value
        else:
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *map(str, self._items)]
