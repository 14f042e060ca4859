"""Modules: variables and the methods that share them, compiled together by ``make``."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from theano.compile.function import function
from theano.compile.io import In, as_input
from theano.compile.mode import ModeLike
from theano.compile.module_instance import (
    ComponentDictInstance,
    ComponentInstance,
    ComponentListInstance,
    MethodInstance,
    ModuleInstance,
)
from theano.compile.sharedvalue import SharedVariable
from theano.gof import graph
from theano.gof.container import Container
from theano.gof.graph import Constant, Variable
from theano.gof.hints import Pairs
from theano.gof.pickling import Versioned
from theano.gof.utils import as_list, as_pairs

#: The Container of each variable, and the instance of each module, during one ``make``.
Memo: TypeAlias = dict[Any, Any]


class AllocationError(Exception):
    """A method needs a variable that is neither one of its inputs nor a member."""


class Component(Versioned):
    """A symbolic thing that `build` turns into one that computes."""

    def allocate(self, memo: Memo) -> None:
        """Add to `memo` a Container for each variable that this stores."""

    def build(self, mode: ModeLike, memo: Memo) -> object:
        """Return the counterpart of this that works on the containers of `memo`."""
        raise NotImplementedError(f"{type(self).__name__} must define build")

    def make_no_init(self, mode: ModeLike = None) -> Any:
        """Allocate the storage, and build."""
        memo: Memo = {}
        self.allocate(memo)
        return self.build(mode, memo)

    def make(self, *args: object, mode: ModeLike = None, **kwargs: object) -> Any:
        """Return a new instance, whose ``initialize`` has been called with these arguments."""
        made = self.make_no_init(mode)
        if hasattr(made, "initialize"):
            made.initialize(*args, **kwargs)
        elif args or kwargs:
            raise TypeError(f"what a {type(self).__name__} makes has nothing to initialize")
        return made


class External(Component):
    """A variable, `r`, for which nothing is stored. It shows as None in an instance."""

    def __init__(self, r: Variable) -> None:
        if not isinstance(r, Variable):
            raise TypeError(f"{type(self).__name__} needs a variable, got {r!r}")
        self.r = r

    def build(self, mode: ModeLike, memo: Memo) -> object:
        return memo.get(self.r)


class Member(Component):
    """A variable, `r`, for which each instance stores a value. A shared one keeps its own."""

    def __init__(self, r: Variable) -> None:
        if not isinstance(r, Variable) or r.owner or isinstance(r, Constant):
            raise TypeError(f"a Member must be a variable that nothing computes, got {r!r}")
        self.r: Variable = r

    def allocate(self, memo: Memo) -> None:
        r = self.r
        memo.setdefault(r, r.container if isinstance(r, SharedVariable) else Container(r, [None]))

    def build(self, mode: ModeLike, memo: Memo) -> object:
        return memo[self.r]


class Literal(Component):
    """Something that is not symbolic, of which each instance has a copy."""

    def __init__(self, value: object) -> None:
        self.value = value

    def build(self, mode: ModeLike, memo: Memo) -> object:
        # A copy of a random stream, say, must still reach the states that the methods use.
        return copy.deepcopy(self.value, {id(v): v for v in memo if isinstance(v, Variable)})


class Method(Component):
    """A function that also reads, and through `updates` sets, the members of its module.

    `inputs` may be a single variable. A member among them is an argument like any other, and its
    stored value is not read. `mode` overrides the one given to ``make``.
    """

    def __init__(
        self,
        inputs: Any,
        outputs: Any,
        updates: Pairs[object, object] | None = None,
        mode: ModeLike = None,
    ) -> None:
        self.inputs, self.outputs, self.mode = inputs, outputs, mode
        self.updates = {_unwrapped(var): new for var, new in as_pairs(updates)}

    def _arguments(self) -> list[In]:
        given = [] if self.inputs is None else as_list(self.inputs)
        return [as_input(_unwrapped(spec)) for spec in given]

    def _needed(self) -> list[Variable]:
        """Return the variables that are read, other than arguments and constants."""
        outputs = list(self.outputs.values()) if isinstance(self.outputs, dict) else self.outputs
        results = [getattr(x, "variable", x) for x in (*as_list(outputs), *self.updates.values())]
        arguments = [spec.variable for spec in self._arguments()]
        leaves = graph.inputs([x for x in results if isinstance(x, Variable)], arguments)
        return [x for x in leaves if x not in arguments and not isinstance(x, Constant)]

    def allocate(self, memo: Memo) -> None:
        for var in (*self._needed(), *self.updates):
            if isinstance(var, SharedVariable):
                Member(var).allocate(memo)

    def build(self, mode: ModeLike, memo: Memo) -> object:
        inputs = self._arguments()
        arguments = {spec.variable for spec in inputs}
        for var in dict.fromkeys([*self._needed(), *self.updates]):
            if var not in memo:
                raise AllocationError(
                    f"a Method uses {var}, which is neither one of its inputs nor a member of the "
                    "module that is being made"
                )
            if not isinstance(var, SharedVariable):
                state = var.type() if var in arguments else var
                # Not in place: reading a member hands out its array.
                inputs.append(In(state, None, memo[var], self.updates.get(var), mutable=False))
        shared = {v: new for v, new in self.updates.items() if isinstance(v, SharedVariable)}
        made = function(inputs, self.outputs, self.mode or mode, shared, on_unused_input="ignore")
        return MethodInstance(made, [memo[var] for var in self._needed()])

    def __call__(self, *args: object, **kwargs: object) -> object:
        raise TypeError("a Method is symbolic; call it on the instance that make() returns")


class Composite(Component):
    """The base of components that hold others."""

    InstanceType: type[ComponentInstance]

    def parts(self) -> Mapping[Hashable, Component]:
        """Return the components, by key."""
        raise NotImplementedError

    def allocate(self, memo: Memo) -> None:
        if self not in memo:  # a module may be reached twice, or hold its parent
            memo[self] = None
            for part in self.parts().values():
                part.allocate(memo)

    def build(self, mode: ModeLike, memo: Memo) -> object:
        if memo.get(self) is None:
            items: dict[Hashable, object] = {}
            memo[self] = self.InstanceType(self, items)
            items.update({key: part.build(mode, memo) for key, part in self.parts().items()})
        return memo[self]


class ComponentDict(Composite):
    """A dict that holds something symbolic."""

    InstanceType: type[ComponentInstance] = ComponentDictInstance

    def __init__(
        self, components: Mapping[Hashable, object] | Iterable[tuple[Hashable, object]] = ()
    ) -> None:
        self.components = dict(components)

    def parts(self) -> Mapping[Hashable, Component]:
        return {key: wrap(part) for key, part in self.components.items()}


class ComponentList(ComponentDict):
    """A list or tuple that holds something symbolic."""

    InstanceType = ComponentListInstance

    def __init__(self, components: Iterable[object] = ()) -> None:
        super().__init__(enumerate(components))


class Module(Composite):
    """Holds variables, methods, other modules and plain values as its attributes.

    ``make`` returns an `InstanceType`. For each method ``_instance_x(self, obj, ...)`` of the
    module, that has a method ``x``.
    """

    InstanceType: type[ComponentInstance] = ModuleInstance

    def __init__(self, **attributes: object) -> None:
        for name, value in attributes.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: object) -> None:
        if isinstance(value, External):
            vars(self).setdefault("_externals", []).append(value.r)
        value = _unwrapped(value)
        if isinstance(value, Variable) and value.name is None:
            value.name = name
        super().__setattr__(name, value)

    def parts(self) -> Mapping[Hashable, Component]:
        externals = vars(self).get("_externals", ())
        return {
            name: External(value) if any(value is x for x in externals) else wrap(value)
            for name, value in vars(self).items()
            if name not in ("_externals", "InstanceType")
        }

    def _instance_initialize(
        self, obj: ComponentInstance, init: Mapping[str, object] | None = None, **values: object
    ) -> None:
        ComponentInstance.initialize(obj, {**(init or {}), **values})


def _unwrapped(x: object) -> Any:
    return x.r if isinstance(x, (Member, External)) else x


def _leaves(x: object) -> Iterator[object]:
    if isinstance(x, (list, tuple, dict)):
        for item in x.values() if isinstance(x, dict) else x:
            yield from _leaves(item)
    else:
        yield x


def wrap(x: object) -> Component:
    """Return `x` as a Component."""
    if isinstance(x, Component):
        return x
    if isinstance(x, Constant):
        return Literal(x.data)
    if isinstance(x, Variable):
        return External(x) if x.owner else Member(x)
    if any(isinstance(leaf, (Component, Variable)) for leaf in _leaves(x)):
        return ComponentDict(x) if isinstance(x, dict) else ComponentList(as_list(x))
    return Literal(x)
