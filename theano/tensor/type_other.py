"""Slices and None as symbolic values."""

from __future__ import annotations

import operator
from collections.abc import Hashable
from typing import Any

import numpy as np

from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Array, Cell
from theano.gof.op import Op
from theano.gof.texts import describe
from theano.gof.type import Generic, SingletonType
from theano.tensor.shape import as_integer
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor

_FARTHEST = 2**63 - 1


class NoneTypeT(Generic):
    """The type whose only value is None."""

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> None:
        if data is not None:
            raise TypeError(f"expected None, got {data!r}")


class SliceConstant(Constant):
    """A fixed slice."""

    def signature(self) -> Hashable:
        return self.type, self.data.start, self.data.stop, self.data.step


class SliceType(SingletonType):
    """The type of slices of integers."""

    Constant = SliceConstant

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> slice:
        if not isinstance(data, slice):
            raise TypeError(f"expected a slice, got {data!r}")
        return data

    def __str__(self) -> str:
        return "slice"


none_type_t, slicetype = NoneTypeT(), SliceType()
NoneConst = Constant(none_type_t, None, "NoneConst")
describe(NoneConst, "None as a constant, for an input of an op that may be left out.")


def is_none(value: object) -> bool:
    """Tell whether `value` is None, or a constant that holds it."""
    return (value.data if isinstance(value, Constant) else value) is None


class MakeSlice(Op):
    """A slice, from a Python slice or from its bounds, each an integer scalar or None."""

    __props__ = ()

    def make_node(self, slc: object, stop: object = None, step: object = None) -> Apply:
        bounds = (slc.start, slc.stop, slc.step) if isinstance(slc, slice) else (slc, stop, step)
        inputs = [NoneConst if is_none(b) else as_integer(b, "a bound of a slice") for b in bounds]
        return Apply(self, inputs, [slicetype()])

    def perform(self, node: Apply, inputs: list[Array | None], output_storage: list[Cell]) -> None:
        output_storage[0][0] = slice(*(None if x is None else int(x) for x in inputs))

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Bounds have no gradient."""
        return [[False]] * 3


class SliceBounds(Op[Variable, Tensor]):
    """The start, stop and step of a slice, with a bound beyond any axis where it has None."""

    __props__ = ()

    def make_node(self, part: Variable) -> Apply:
        return Apply(self, [part], [TensorType("int64", ())() for _ in range(3)])

    def perform(self, node: Apply, inputs: list[slice], output_storage: list[Cell]) -> None:
        (part,) = inputs
        step = 1 if part.step is None else part.step
        ends = (0, _FARTHEST, 1) if step > 0 else (_FARTHEST, -_FARTHEST, 1)
        for cell, bound, end in zip(output_storage, (part.start, part.stop, part.step), ends):
            number = end if bound is None else operator.index(bound)
            cell[0] = np.array(max(-_FARTHEST, min(number, _FARTHEST)), "int64")

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Bounds have no gradient."""
        return [[False] * 3]


make_slice = MakeSlice()


def as_python(part: object) -> Any:
    """Return a part of an index that is a symbolic slice or None as a Python slice or None."""
    if not (isinstance(part, Variable) and isinstance(part.type, (SliceType, NoneTypeT))):
        return part
    if isinstance(part.type, NoneTypeT):
        return None
    if isinstance(part, Constant):
        return part.data
    if part.owner is not None and part.owner.op == make_slice:
        return slice(*map(as_python, part.owner.inputs))
    return slice(*SliceBounds()(part))
