"""``as_op``: an op made from a Python function of arrays."""

from __future__ import annotations

import functools
import importlib
import pickle
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from theano.gof.graph import Apply
from theano.gof.hints import Cell
from theano.gof.op import Op
from theano.gof.type import PureType, Type
from theano.gof.utils import as_list, takes_graph_first

Types: TypeAlias = Type | Sequence[Type]


class FromFunctionOp(Op):
    """Calls `fn` on values of `itypes`, for results of `otypes`. It has no gradient.

    `infer_shape`, if not None, is called with the node and the shapes of its inputs.
    """

    def __init__(
        self,
        fn: Callable[..., object],
        itypes: Types,
        otypes: Types,
        infer_shape: Callable[..., object] | None,
    ) -> None:
        self.fn, self.itypes, self.otypes = fn, _types("itypes", itypes), _types("otypes", otypes)
        self.__doc__ = fn.__doc__
        if infer_shape is not None:
            if not callable(infer_shape):
                raise TypeError(f"infer_shape must be a function or None, got {infer_shape!r}")
            if takes_graph_first(infer_shape, 2):
                infer_shape = functools.partial(_with_graph, infer_shape)
            self.infer_shape = infer_shape  # type: ignore[assignment, method-assign]

    def perform(self, node: Apply, inputs: list[object], output_storage: list[Cell]) -> None:
        results = as_list(self.fn(*inputs))
        if len(results) != len(output_storage):
            raise ValueError(
                f"{self} returned {len(results)} values, but its otypes list {len(output_storage)}"
            )
        others = list(inputs)
        for k, (cell, kind, value) in enumerate(zip(output_storage, self.otypes, results)):
            try:
                value = kind.filter(value)
            except TypeError as error:
                raise TypeError(f"result {k} of {self} does not fit its type: {error}") from None
            # A later node may overwrite the result, which therefore must have its own memory.
            if isinstance(value, np.ndarray) and (
                not value.flags.writeable
                or any(isinstance(x, np.ndarray) and np.may_share_memory(value, x) for x in others)
            ):
                value = value.copy()
            cell[0] = value
            others.append(value)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (self.fn, self.otypes) == (other.fn, other.otypes)

    def __hash__(self) -> int:
        return hash((type(self), self.fn))

    def __str__(self) -> str:
        return f"FromFunctionOp{{{getattr(self.fn, '__name__', type(self.fn).__name__)}}}"

    def __deepcopy__(self, memo: dict[int, object]) -> FromFunctionOp:
        return self

    def __reduce__(self) -> tuple[object, ...]:
        # As a decorator, the op has taken the function's place in its module.
        place = getattr(self.fn, "__module__", ""), getattr(self.fn, "__qualname__", "")
        try:
            if load_back(*place) is self:
                return load_back, place
        except pickle.UnpicklingError:
            pass
        return type(self), (self.fn, self.itypes, self.otypes, vars(self).get("infer_shape"))


def _with_graph(infer_shape: Callable[..., object], node: Apply, shapes: list[object]) -> object:
    return infer_shape(node.fgraph, node, shapes)


def load_back(mod: str, name: str) -> object:
    """Return the op `name` of the module `mod`. Stored graphs name this function."""
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(mod))
    except (ImportError, AttributeError, ValueError) as error:
        raise pickle.UnpicklingError(f"cannot find the op {mod}.{name}: {error}") from None


def _types(role: str, given: Types) -> list[Type]:
    for kind in as_list(given):
        if not isinstance(kind, PureType):
            raise TypeError(f"{role} must be a list of types, such as T.dmatrix; got {kind!r}")
    return as_list(given)


def as_op(
    itypes: Types, otypes: Types, infer_shape: Callable[..., object] | None = None
) -> Callable[[Callable[..., object]], FromFunctionOp]:
    """Decorate a function of arrays to make it an op from `itypes` to `otypes`."""
    itypes, otypes = _types("itypes", itypes), _types("otypes", otypes)
    return lambda fn: FromFunctionOp(fn, itypes, otypes, infer_shape)
