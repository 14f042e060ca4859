"""The operations on typed lists. None of them changes its argument."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import NoReturn, SupportsIndex, cast

import numpy as np

from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Array, Cell, TypeVar
from theano.gof.op import Op
from theano.gof.type import Type, generic
from theano.scalar.operators import TensorLike
from theano.tensor.shape import as_integer
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor, as_tensor_variable
from theano.typed_list.type import TypedListType

#: The class of what calling an op on a list returns.
Result = TypeVar("Result", bound=Variable, default="TypedListVariable", covariant=True)


def _as_list(x: object) -> TypedListVariable:
    if not isinstance(getattr(x, "type", None), TypedListType):
        raise TypeError(f"expected a typed list, got {getattr(x, 'type', x)!r}")
    return cast("TypedListVariable", x)


class ListOp(Op[Variable, Result]):
    """An op on a list and on further `arguments`, each an "index", an "item" or a "list".

    A result may hold the list's own items. It holds copies of the other arguments.
    """

    __props__ = ()
    arguments: tuple[str, ...] = ()
    #: Given the type of the items, the list and the arguments, returns the result.
    compute: Callable[..., object]

    def result_type(self, x: TypedListVariable) -> Type:
        """Return the type of the result."""
        return x.type

    def make_node(self, *inputs: object) -> Apply:
        if len(inputs) != 1 + len(self.arguments):
            raise TypeError(f"{self} takes {('list', *self.arguments)}, got {len(inputs)} inputs")
        x = _as_list(inputs[0])
        converters: dict[str, Callable[[object], Variable]] = {
            "index": lambda index: as_integer(index, "the index of a list"),
            "item": x.type.ttype.filter_variable,
            "list": x.type.filter_variable,
        }
        others = [converters[kind](value) for kind, value in zip(self.arguments, inputs[1:])]
        return Apply(self, [x, *others], [self.result_type(x)()])

    def perform(self, node: Apply, inputs: list[object], output_storage: list[Cell]) -> None:
        output_storage[0][0] = self.compute(
            cast("TypedListType", node.inputs[0].type).ttype, *inputs
        )


class Edit(ListOp):
    """The base of ops that give a changed list. `inplace` has no effect: no item is copied."""

    view_map = {0: [0]}

    def __init__(self, inplace: bool = False) -> None:
        pass


class Append(Edit):
    """The list with an item added at its end."""

    arguments = ("item",)

    def compute(self, ttype: Type, x: list[object], item: object) -> list[object]:
        return [*x, copy.deepcopy(item)]


class Extend(Edit):
    """The list followed by the items of another."""

    arguments = ("list",)

    def compute(self, ttype: Type, x: list[object], other: list[object]) -> list[object]:
        return x + copy.deepcopy(other)


class Insert(Edit):
    """The list with an item put before an index."""

    arguments = ("index", "item")

    def compute(
        self, ttype: Type, x: list[object], index: SupportsIndex, item: object
    ) -> list[object]:
        return [*x[:index], copy.deepcopy(item), *x[index:]]


def _position(ttype: Type, x: list[object], item: object) -> int:
    for position, candidate in enumerate(x):
        if ttype.values_eq(candidate, item):
            return position
    raise ValueError("the item is not in the list")


class Remove(Edit):
    """The list without the first item that equals a given one. There must be such an item."""

    arguments = ("item",)

    def compute(self, ttype: Type, x: list[object], item: object) -> list[object]:
        position = _position(ttype, x, item)
        return x[:position] + x[position + 1 :]


class Reverse(Edit):
    """The list backwards."""

    def compute(self, ttype: Type, x: list[object]) -> list[object]:
        return x[::-1]


class Query(ListOp[Tensor]):
    """The base of ops that give an int64 scalar."""

    def result_type(self, x: TypedListVariable) -> Type:
        return TensorType("int64", ())


class Length(Query):
    """The number of items."""

    def compute(self, ttype: Type, x: list[object]) -> Array:
        return np.array(len(x), "int64")


class Count(Query):
    """The number of items that equal a given one."""

    arguments = ("item",)

    def compute(self, ttype: Type, x: list[object], item: object) -> Array:
        return np.array(sum(bool(ttype.values_eq(each, item)) for each in x), "int64")


class Index(Query):
    """The position of the first item that equals a given one. There must be such an item."""

    arguments = ("item",)

    def compute(self, ttype: Type, x: list[object], item: object) -> Array:
        return np.array(_position(ttype, x, item), "int64")


class GetItem(ListOp[Variable]):
    """x[index], for an integer or a slice. A slice's node has its three bounds as inputs."""

    view_map = {0: [0]}

    def make_node(self, x: object, *index: object) -> Apply:  # type: ignore[override]
        x = _as_list(x)
        if len(index) == 1:
            if not isinstance(part := index[0], slice):
                return Apply(self, [x, as_integer(part, "the index of a list")], [x.type.ttype()])
            index = part.start, part.stop, part.step
        bounds = [
            Constant(generic, None)
            if n is None or (isinstance(n, Constant) and n.data is None)
            else as_integer(n, "a bound")
            for n in index
        ]
        return Apply(self, [x, *bounds], [x.type()])

    def compute(self, ttype: Type, x: list[object], *index: SupportsIndex) -> object:
        return x[index[0] if len(index) == 1 else slice(*index)]


class MakeList(Op[Variable, "TypedListVariable"]):
    """The list of some variables of one type, given as one list or tuple."""

    __props__ = ()

    def make_node(self, *a: object) -> Apply:
        given = a[0] if len(a) == 1 and isinstance(a[0], (list, tuple)) else a
        items = [x if isinstance(x, Variable) else as_tensor_variable(x) for x in given]
        if len({x.type for x in items}) != 1:
            raise TypeError(f"a typed list needs items of one type, got {[x.type for x in items]}")
        return Apply(self, items, [TypedListType(items[0].type)()])

    def perform(self, node: Apply, inputs: list[object], output_storage: list[Cell]) -> None:
        output_storage[0][0] = [copy.deepcopy(item) for item in inputs]


append, extend, insert, remove, reverse = Append(), Extend(), Insert(), Remove(), Reverse()
length, count, index_, getitem, make_list = Length(), Count(), Index(), GetItem(), MakeList()


class _typed_list_py_operators:
    """The methods of a list, which here return their result. `ind` is ``index``."""

    type: TypedListType

    @property
    def ttype(self) -> Type:
        """The type of the items."""
        return self.type.ttype

    def append(self, item: object) -> TypedListVariable:
        """Return this list with `item` at its end."""
        return append(self, item)

    def extend(self, other: object) -> TypedListVariable:
        """Return this list, followed by the items of `other`."""
        return extend(self, other)

    def insert(self, index: TensorLike, item: object) -> TypedListVariable:
        """Return this list with `item` put before `index`."""
        return insert(self, index, item)

    def remove(self, item: object) -> TypedListVariable:
        """Return this list without the first item that equals `item`."""
        return remove(self, item)

    def reverse(self) -> TypedListVariable:
        """Return this list backwards."""
        return reverse(self)

    def count(self, item: object) -> Tensor:
        """Return the number of items that equal `item`."""
        return count(self, item)

    def ind(self, item: object) -> Tensor:
        """Return the position of the first item that equals `item`."""
        return index_(self, item)

    def __getitem__(self, index: TensorLike | slice) -> Variable:
        return getitem(self, index)

    def __iter__(self) -> NoReturn:
        raise TypeError(f"cannot iterate over {self}: its length is not known; use scan")


class TypedListVariable(_typed_list_py_operators, Variable):
    """A symbolic list."""

    type: TypedListType


class TypedListConstant(_typed_list_py_operators, Constant):
    """A symbolic list whose value is fixed."""

    type: TypedListType


TypedListType.Variable, TypedListType.Constant = TypedListVariable, TypedListConstant
