"""The operations on typed lists. None of them changes its argument."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from theano.gof.graph import Apply, Constant, Symbolic, Variable
from theano.gof.op import Cell, Op
from theano.gof.type import generic
from theano.tensor.shape import as_integer
from theano.tensor.type import TensorType
from theano.tensor.var import as_tensor_variable
from theano.typed_list.type import TypedListType


def _as_list(x: Any) -> Symbolic:
    if not isinstance(getattr(x, "type", None), TypedListType):
        raise TypeError(f"expected a typed list, got {getattr(x, 'type', x)!r}")
    return x


class ListOp(Op):
    """An op on a list and on further `arguments`, each an "index", an "item" or a "list".

    A result may hold the list's own items. It holds copies of the other arguments.
    """

    __props__ = ()
    arguments: tuple[str, ...] = ()

    def result_type(self, x: Symbolic) -> Any:
        """Return the type of the result."""
        return x.type

    def compute(self, ttype: Any, x: list[Any], *arguments: Any) -> Any:
        """Return the result for a list of `ttype`."""
        raise NotImplementedError

    def make_node(self, *inputs: Any) -> Apply:
        if len(inputs) != 1 + len(self.arguments):
            raise TypeError(f"{self} takes {('list', *self.arguments)}, got {len(inputs)} inputs")
        x = _as_list(inputs[0])
        converters = {
            "index": lambda index: as_integer(index, "the index of a list"),
            "item": x.type.ttype.filter_variable,
            "list": x.type.filter_variable,
        }
        others = [converters[kind](value) for kind, value in zip(self.arguments, inputs[1:])]
        return Apply(self, [x, *others], [self.result_type(x)()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        output_storage[0][0] = self.compute(node.inputs[0].type.ttype, *inputs)


class Edit(ListOp):
    """The base of ops that give a changed list. `inplace` has no effect: no item is copied."""

    view_map = {0: [0]}

    def __init__(self, inplace: bool = False) -> None:
        pass


class Append(Edit):
    """The list with an item added at its end."""

    arguments = ("item",)

    def compute(self, ttype: Any, x: list[Any], item: Any) -> Any:
        return [*x, copy.deepcopy(item)]


class Extend(Edit):
    """The list followed by the items of another."""

    arguments = ("list",)

    def compute(self, ttype: Any, x: list[Any], other: list[Any]) -> Any:
        return x + copy.deepcopy(other)


class Insert(Edit):
    """The list with an item put before an index."""

    arguments = ("index", "item")

    def compute(self, ttype: Any, x: list[Any], index: Any, item: Any) -> Any:
        return [*x[:index], copy.deepcopy(item), *x[index:]]


def _position(ttype: Any, x: list[Any], item: Any) -> int:
    for position, candidate in enumerate(x):
        if ttype.values_eq(candidate, item):
            return position
    raise ValueError("the item is not in the list")


class Remove(Edit):
    """The list without the first item that equals a given one. There must be such an item."""

    arguments = ("item",)

    def compute(self, ttype: Any, x: list[Any], item: Any) -> Any:
        position = _position(ttype, x, item)
        return x[:position] + x[position + 1 :]


class Reverse(Edit):
    """The list backwards."""

    def compute(self, ttype: Any, x: list[Any]) -> Any:
        return x[::-1]


class Query(ListOp):
    """The base of ops that give an int64 scalar."""

    def result_type(self, x: Symbolic) -> Any:
        return TensorType("int64", ())


class Length(Query):
    """The number of items."""

    def compute(self, ttype: Any, x: list[Any]) -> Any:
        return np.array(len(x), "int64")


class Count(Query):
    """The number of items that equal a given one."""

    arguments = ("item",)

    def compute(self, ttype: Any, x: list[Any], item: Any) -> Any:
        return np.array(sum(bool(ttype.values_eq(each, item)) for each in x), "int64")


class Index(Query):
    """The position of the first item that equals a given one. There must be such an item."""

    arguments = ("item",)

    def compute(self, ttype: Any, x: list[Any], item: Any) -> Any:
        return np.array(_position(ttype, x, item), "int64")


class GetItem(ListOp):
    """x[index], for an integer or a slice. A slice's node has its three bounds as inputs."""

    view_map = {0: [0]}

    def make_node(self, x: Any, *index: Any) -> Apply:  # type: ignore[override]
        x = _as_list(x)
        if len(index) == 1 and not isinstance(index[0], slice):
            return Apply(self, [x, as_integer(index[0], "the index of a list")], [x.type.ttype()])
        given = (index[0].start, index[0].stop, index[0].step) if len(index) == 1 else index
        bounds = [
            Constant(generic, None)
            if n is None or (isinstance(n, Constant) and n.data is None)
            else as_integer(n, "a bound")
            for n in given
        ]
        return Apply(self, [x, *bounds], [x.type()])

    def compute(self, ttype: Any, x: list[Any], *index: Any) -> Any:
        return x[index[0] if len(index) == 1 else slice(*index)]


class MakeList(Op):
    """The list of some variables of one type, given as one list or tuple."""

    __props__ = ()

    def make_node(self, *a: Any) -> Apply:
        given = a[0] if len(a) == 1 and isinstance(a[0], (list, tuple)) else a
        items = [x if isinstance(x, Variable) else as_tensor_variable(x) for x in given]
        if len({x.type for x in items}) != 1:
            raise TypeError(f"a typed list needs items of one type, got {[x.type for x in items]}")
        return Apply(self, items, [TypedListType(items[0].type)()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        output_storage[0][0] = [copy.deepcopy(item) for item in inputs]


append, extend, insert, remove, reverse = Append(), Extend(), Insert(), Remove(), Reverse()
length, count, index_, getitem, make_list = Length(), Count(), Index(), GetItem(), MakeList()


def _method(op: Op) -> Any:
    return lambda self, *arguments: op(self, *arguments)


class _typed_list_py_operators:
    """The methods of a list, which here return their result. `ind` is ``index``."""

    type: Any
    ttype = property(lambda self: self.type.ttype, doc="The type of the items.")
    append, extend, insert, remove = map(_method, (append, extend, insert, remove))
    reverse, count, ind, __getitem__ = map(_method, (reverse, count, index_, getitem))

    def __iter__(self) -> Any:
        raise TypeError(f"cannot iterate over {self}: its length is not known; use scan")


class TypedListVariable(_typed_list_py_operators, Variable):
    """A symbolic list."""


class TypedListConstant(_typed_list_py_operators, Constant):
    """A symbolic list whose value is fixed."""


TypedListType.Variable, TypedListType.Constant = TypedListVariable, TypedListConstant
