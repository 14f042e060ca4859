"""Function: the callable that ``theano.function`` returns."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Mapping, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from theano.compile.caller import Caller
from theano.compile.io import In, Out
from theano.compile.sharedvalue import SharedVariable
from theano.compile.substitute import Substitution
from theano.configdefaults import config
from theano.gof.container import Container
from theano.gof.failure import extend_message
from theano.gof.graph import Variable
from theano.gof.hints import Cell, Pairs
from theano.gof.nativeop import layout_of
from theano.gof.trace import creation_site
from theano.gof.utils import as_pairs
from theano.printing.notebook import function_html

if TYPE_CHECKING:
    from theano.compile.maker import FunctionMaker
    from theano.compile.profiling import ProfileStats

#: Whether to profile a function, or under which title, or where.
ProfileLike: TypeAlias = "bool | str | ProfileStats | None"
_ABSENT, _AMBIGUOUS = object(), -1


class _Lookup:
    """An input's container, or its value, by position, name or variable."""

    def __init__(
        self, containers: list[Container], positions: dict[Hashable, int], values: bool
    ) -> None:
        self._containers, self._positions, self._values = containers, positions, values

    def position(self, key: Hashable) -> int:
        """Return the position of the input that `key` stands for."""
        position = self._positions.get(key)
        if position is None:
            raise TypeError(f"this function has no input {key!r}")
        if position == _AMBIGUOUS:
            raise TypeError(f"this function has several inputs named {key!r}")
        return position

    def __getitem__(self, key: Hashable) -> Any:
        container = self._containers[self.position(key)]
        return container.value if self._values else container

    def __setitem__(self, key: Hashable, value: object) -> None:
        if not self._values:
            raise TypeError("a function's containers cannot be replaced; set their values")
        self._containers[self.position(key)].value = value

    def __contains__(self, key: Hashable) -> bool:
        return key in self._positions


def _positions(inputs: list[In]) -> dict[Hashable, int]:
    positions: dict[Hashable, int] = {}
    # The name of an input that can be given in a call hides that of a shared variable.
    for implicit in (True, False):
        names: dict[Hashable, int] = {}
        for position, spec in enumerate(inputs):
            if bool(spec.implicit) == implicit:
                positions[position] = positions[spec.variable] = position
                if spec.name is not None:
                    names[spec.name] = _AMBIGUOUS if spec.name in names else position
        positions.update(names)
    return positions


class Function(Caller):
    """A compiled graph. Call it with a value for each input, by position or by name.

    ``f[key]`` is the stored value of an input, and ``f.container[key]`` its container. Setting
    ``trust_input`` skips the conversion of arguments. ``f.fn`` is the VM, and ``f.maker.fgraph``
    the optimized graph. Calls from several threads take turns. With the keyword
    ``output_subset``, a list of positions or keys, a call computes those outputs and the updates.

    A FunctionMaker builds it. The keywords override what `maker` says: `defaults` has, for each
    input, whether it is required, whether it is restored after a call, and its value.
    """

    def __init__(
        self,
        fn: Any,
        input_storage: list[Container],
        output_storage: list[Container],
        maker: FunctionMaker,
        *,
        indices: Sequence[object] | None = None,
        outputs: list[Out] | None = None,
        defaults: Sequence[tuple[bool, bool, object]] | None = None,
        unpack_single: bool | None = None,
        return_none: bool | None = None,
        output_keys: list[Hashable] | None = None,
        name: str | None = None,
    ) -> None:
        positions = _positions(maker.inputs)
        self.fn, self.maker, self.name, self.profile = fn, maker, name or maker.name, maker.profile
        self.input_storage, self.output_storage = input_storage, output_storage
        self.outputs, self.output_keys = outputs or maker.outputs, output_keys or maker.output_keys
        self._indices = indices
        rules = defaults or [(s.value is None, s.update is None, None) for s in maker.inputs]
        self._required = [required for required, _, _ in rules]
        for container, (_, _, value) in zip(input_storage, rules):
            if value is not None:
                container.value = value
        self.container = _Lookup(input_storage, positions, False)
        self.value = _Lookup(input_storage, positions, True)
        self._explicit = [i for i, spec in enumerate(maker.inputs) if not spec.implicit]
        self._slots = {position: slot for slot, position in enumerate(self._explicit)}
        specs = [(maker.inputs[i], rules[i][1]) for i in self._explicit]
        self._link(
            [input_storage[i].storage for i in self._explicit],
            [(layout_of(s.variable), not s.strict, restores) for s, restores in specs],
            [container.storage for container in output_storage],
            isinstance(maker.orig_outputs, Out) if unpack_single is None else unpack_single,
            self._packer(maker.orig_outputs is None if return_none is None else return_none),
            _ABSENT,
        )
        self._named = {k for k in positions if isinstance(k, str) and not hasattr(self, k)}

    @property
    def indices(self) -> Sequence[object]:
        """For each input, its In, None, and a list of that In: the form of earlier releases."""
        return self._indices or [(spec, None, [spec]) for spec in self.maker.inputs]

    @property
    def defaults(self) -> list[tuple[bool, bool, object]]:
        """For each input: whether it is required, whether a call restores it, and to what."""
        restored = [
            spec.value is not None and spec.update is None and not isinstance(spec.value, Container)
            for spec in self.maker.inputs
        ]
        return [
            (required, restores, container.value if restores else None)
            for required, restores, container in zip(self._required, restored, self.input_storage)
        ]

    @property
    def finder(self) -> _Lookup:
        """The same as ``container``."""
        return self.container

    def _packer(self, returns_none: bool) -> Callable[[list[object]], object] | None:
        keys = self.output_keys
        if keys is not None:
            return lambda results: dict(zip(keys, results))
        return (lambda results: None) if returns_none else None

    def _bind(
        self, args: tuple[object, ...], kwargs: Mapping[str, object] | None
    ) -> tuple[object, ...]:
        """Return a value, or `_ABSENT`, for each input that can be given."""
        count = len(self._explicit)
        if len(args) > count:
            raise TypeError(f"{self._title()} takes {count} arguments, but {len(args)} were given")
        values = [*args, *[_ABSENT] * (count - len(args))]
        for name, value in (kwargs or {}).items():
            slot = self._slots.get(self.container.position(name))
            if slot is None:
                raise TypeError(f"the input {name} is implicit, so it cannot be given in a call")
            if values[slot] is not _ABSENT:
                raise TypeError(f"{self._title()} got two values for the input {name}")
            values[slot] = value
        for value, position in zip(values, self._explicit):
            if value is _ABSENT and self._required[position]:
                raise TypeError(f"Missing required input: {self.maker.inputs[position].variable}")
        return tuple(values)

    def _call_for_subset(self, args: tuple[object, ...], kwargs: Mapping[str, Any]) -> object:
        """Call a function, compiled at its first use, that has the updates and some outputs."""
        named = dict(kwargs)
        subset, maker, keys = named.pop("output_subset"), self.maker, self.output_keys
        if subset is None:
            return self(*args, **named)
        parts = self.__dict__.setdefault("_parts", {})
        if (subset := tuple(subset)) not in parts:
            outputs = dict(zip(keys or range(len(self.outputs)), self.outputs))
            for key in (key for key in subset if key not in outputs):
                raise ValueError(f"output_subset names {key!r}; the outputs are {list(outputs)}")
            options = maker.mode, maker.accept_inplace, "ignore", keys and list(subset), self.name
            part = type(maker)(maker.inputs, [outputs[key] for key in subset], *options, False)
            stored = zip(self._required, self.input_storage)
            parts[subset] = part.create([[None] if own else c.storage for own, c in stored])
        parts[subset].trust_input = self.trust_input
        return parts[subset](*args, **named)

    def _filter(self, slot: int, value: object) -> object:
        position = self._explicit[slot]
        fgraph = self.maker.fgraph
        users = () if value is not None else fgraph.uses[fgraph.inputs[position]]
        if users and all(i == 0 and n != "output" and n.op.takes_none for n, i in users):
            return None
        try:
            return self.input_storage[position].convert(value)
        except Exception as error:
            variable = self.maker.inputs[position].variable
            where = f'Bad input argument "{variable}" at index {slot} of {self._title()}: '
            extend_message(error, creation_site(variable), where)
            raise

    def _title(self) -> str:
        return f'the function "{self.name}"' if self.name else "the function"

    def __getitem__(self, key: Hashable) -> Any:
        return self.value[key]

    def __setitem__(self, key: Hashable, value: object) -> None:
        self.value[key] = value

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_named", ()):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self.value[name]

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self).get("_named", ()):
            self.value[name] = value
        else:
            super().__setattr__(name, value)

    def _repr_html_(self) -> str:
        return function_html(self, self.name, self.profile._repr_html_() if self.profile else "")

    def free(self) -> None:
        """Release the memory that is kept for intermediate results."""
        self.fn.bound.release()

    def get_shared(self) -> list[SharedVariable]:
        """Return the shared variables that the function uses."""
        return [cast("SharedVariable", spec.variable) for spec in self.maker.inputs if spec.shared]

    def copy(
        self,
        share_memory: bool = False,
        swap: Pairs[SharedVariable, SharedVariable] | None = None,
        delete_updates: bool = False,
        name: str | None = None,
        profile: ProfileLike = None,
    ) -> Function:
        """Return a function on the same shared variables, but for those that `swap` replaces.

        Large buffers come from one pool anyway, so `share_memory` has no effect.
        """
        maker = self.maker
        swapped: dict[Variable, SharedVariable] = dict(as_pairs(swap))
        for variable in swapped.keys() - set(self.get_shared()):
            raise ValueError(
                f"cannot swap {variable}: it is not a shared variable of this function"
            )
        rebuild = Substitution(swapped, True, [spec.variable for spec in maker.inputs])
        inputs, cells = [copy.copy(spec) for spec in maker.inputs], []
        for spec, container in zip(inputs, self.input_storage):
            if (other := swapped.get(spec.variable)) is not None:
                spec.variable, spec.value = other, other.container
            spec.update = None if delete_updates or spec.update is None else rebuild(spec.update)
            value = spec.value
            cells.append(
                value.storage if isinstance(value, Container) else copy.deepcopy(container.storage)
            )
        outputs = [Out(rebuild(out.variable), out.borrow) for out in maker.outputs]
        form = outputs if isinstance(maker.orig_outputs, list) else next(iter(outputs), None)
        options = maker.mode, maker.accept_inplace, "ignore", maker.output_keys, name or self.name
        return _restore(
            type(maker)(inputs, form, *options, profile), cells, name or self.name, self.trust_input
        )

    __copy__ = copy

    def __reduce__(self) -> tuple[object, ...]:
        cells = [container.storage for container in self.input_storage]
        return _unpickle, (self.maker, cells, self.name, self.trust_input)


class ProfiledFunction(Function):
    """A Function that counts and times its calls in ``profile``."""

    _is_warm = False

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        start = perf_counter()
        results = super().__call__(*args, **kwargs)
        if profile := self.profile:
            profile.fct_call_time += perf_counter() - start
            profile.fct_callcount += 1
            if profile.ignore_first_call and not self._is_warm:
                self._is_warm = True
                profile.reset()
        return results


def _restore(
    maker: FunctionMaker, cells: list[Cell], name: str | None, trust_input: bool
) -> Function:
    function = maker.create(cells)
    function.name, function.trust_input = name, trust_input
    return function


def _unpickle(*state: Any) -> Function | None:
    """Stored functions name this, so it must keep its name and its arguments."""
    return _restore(*state) if config.unpickle_function else None
