"""Small tools shared by the graph layer."""

from __future__ import annotations

import contextlib
import copy
import functools
import gc
import hashlib
import importlib
import inspect
import itertools
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, overload

from theano.gof.hints import FilePath, Generic, Pairs, TypeVar
from theano.gof.privacy import AWAITING, stored_tags

if TYPE_CHECKING:
    from theano.gof.graph import Variable

T = TypeVar("T")
U = TypeVar("U")
P = ParamSpec("P")


class MethodNotDefined(NotImplementedError):
    """An Op or Type lacks an optional method, such as ``c_code`` or ``perform``."""


class Scratchpad:
    """A bag of attributes: the ``tag`` of variables and nodes.

    A copy has them all. A pickle lacks what is private to the user: see ``gof/privacy.py``.
    """

    def __getattr__(self, name: str) -> Any:
        if name == "test_value" and AWAITING in vars(self):
            vars(self)[AWAITING]._compute_test_value_again(self)
        if name not in vars(self):
            raise AttributeError(f"this tag has no attribute {name!r}")
        return vars(self)[name]

    def __setattr__(self, name: str, value: object) -> None:
        self.__dict__[name] = value

    def __update__(self, other: Scratchpad) -> Scratchpad:
        self.__dict__.update(other.__dict__)
        return self

    def __copy__(self) -> Scratchpad:
        return Scratchpad().__update__(self)

    def __deepcopy__(self, memo: dict[int, object]) -> Scratchpad:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def __getstate__(self) -> dict[str, object]:
        return stored_tags(vars(self))

    def clear(self) -> None:
        """Forget every attribute."""
        self.__dict__.clear()

    def __repr__(self) -> str:
        return f"scratchpad{self.__dict__}"


scratchpad = Scratchpad


def on_demand(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """Return the ``__getattr__`` of a facade that imports some of its names at their first use.

    `homes` maps each name to its module, within `package`. A module's own name maps to "".
    """

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = importlib.import_module(f"{package}.{homes[name] or name}")
        return getattr(module, name) if homes[name] else module

    return find


class Hook(Generic[P, T]):
    """A function that this layer calls and a higher layer supplies."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.function: Callable[P, T] | None = None

    def fill(self, function: Callable[P, T]) -> Callable[P, T]:
        """Supply the function; usable as a decorator."""
        self.function = function
        return function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        if self.function is None:
            raise RuntimeError(f"the hook {self.name} has not been filled")
        return self.function(*args, **kwargs)


def exported_by(package: str) -> Callable[[str], Any]:
    """Return the function that looks up a name in the facade `package`, once that is imported.

    A class of variables has methods that apply ops, whose modules in turn import that class.
    """
    return vars(sys.modules[package]).__getitem__


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the cycle collector, whose full passes make building a large graph superlinear."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def overrides(obj: object, base: type, method: str) -> bool:
    """Tell whether `obj` has its own version of `base`'s `method`."""
    return method in vars(obj) or getattr(type(obj), method) is not getattr(base, method)


def accepts(function: Callable[..., object], keyword: str) -> bool:
    """Tell whether `function` can be given `keyword`."""
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def takes_graph_first(function: object, count: int, position: int = 0) -> bool:
    """Tell whether `function` needs one argument more than `count`, as in Theano-PyMC's spelling.

    That is the FunctionGraph, at `position`.
    """
    code = getattr(function, "__code__", None)
    if code is None or inspect.ismethod(function):
        return False
    needed: int = code.co_argcount - len(getattr(function, "__defaults__", None) or ())
    return needed == count + 1 or "fgraph" in code.co_varnames[position : position + 1]


def graph_optional(method: Callable[..., T], count: int) -> Callable[..., T]:
    """Return `method`, of `count` arguments from ``self, node`` on, as callable without a graph."""
    if not takes_graph_first(method, count, 1):
        return method

    @functools.wraps(method)
    def either(self: object, *args: Any, **kwargs: object) -> T:
        graph = [args[0].fgraph] if 1 + len(args) + len(kwargs) == count else []
        return method(self, *graph, *args, **kwargs)

    return either


@overload
def as_list(value: Sequence[T]) -> list[T]: ...
@overload
def as_list(value: T | Sequence[T]) -> list[T]: ...
def as_list(value: object) -> list[Any]:
    """Return a list or tuple as a list, and anything else as a list of one."""
    return list(value) if isinstance(value, (list, tuple)) else [value]


def as_pairs(pairs: Pairs[T, U] | None) -> list[tuple[T, U]]:
    """Return the items of a mapping, the pairs of an iterable, or nothing for None."""
    if pairs is None:
        return []
    items = list(pairs.items() if hasattr(pairs, "items") else pairs)
    for item in items:
        if not isinstance(item, (list, tuple)) or len(item) != 2:
            raise TypeError(f"expected a dict or a list of pairs, but one entry is {item!r}")
    return [(first, second) for first, second in items]


def flatten(a: object) -> list[object]:
    """Return the leaves of nested lists, tuples and sets."""
    if isinstance(a, (list, tuple, set)):
        return [leaf for item in a for leaf in flatten(item)]
    return [a]


def uniq(seq: Iterable[T]) -> list[T]:
    """Drop repeats and keep the order."""
    return list(dict.fromkeys(seq))


def difference(seq1: Iterable[T], seq2: Iterable[object]) -> list[T]:
    """Return the items of `seq1` that are not in `seq2`."""
    excluded = list(seq2)
    return [item for item in seq1 if item not in excluded]


def remove(predicate: Callable[[T], object], coll: Iterable[T]) -> list[T]:
    """Return the items for which `predicate` is false."""
    return [item for item in coll if not predicate(item)]


def toposort(prereqs_d: Mapping[T, Iterable[T]]) -> list[T]:
    """Return the keys, each after those that its value lists."""
    import graphlib

    for key, needed in prereqs_d.items():
        for missing in set(needed) - prereqs_d.keys():
            raise ValueError(f"{key!r} needs {missing!r}, which is not a key")
    return list(graphlib.TopologicalSorter(prereqs_d).static_order())


def give_variables_names(variables: Iterable[Variable]) -> list[Variable]:
    """Rename those of `variables` whose name is missing or not theirs alone, and return all."""
    variables = list(variables)
    taken = Counter(var.name for var in uniq(variables))
    numbers = itertools.count()
    for var in [var for var in uniq(variables) if not var.name or taken[var.name] > 1]:
        names = (f"{var.name or ''}_{number}" for number in numbers)
        var.name = next(name for name in names if name not in taken)
    return variables


def hash_from_code(msg: str | bytes) -> str:
    """Return a digest that is also a valid name in C and Python."""
    return "m" + hashlib.sha256(msg.encode() if isinstance(msg, str) else msg).hexdigest()


def hash_from_file(file_path: FilePath) -> str:
    """Return `hash_from_code` of a file's bytes."""
    return hash_from_code(Path(file_path).read_bytes())


def deprecated(filename: str, msg: str = "") -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Decorate a function of the module `filename` so that its first call warns."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        pending = [f"{filename}.{function.__name__} is deprecated. {msg}".strip()]

        @functools.wraps(function)
        def warning_first(*args: P.args, **kwargs: P.kwargs) -> T:
            if pending:
                warnings.warn(pending.pop(), FutureWarning, stacklevel=2)
            return function(*args, **kwargs)

        return warning_first

    return decorate


def memoize(f: Callable[..., T]) -> Callable[..., T]:
    """Remember the result of `f` for each set of arguments."""
    return functools.cache(f)
