"""Reading ``x[index]``, and making a copy of x in which that part is set or incremented."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from theano.codegen.routine import Routine, View
from theano.gof.facts import DEVICE, EITHER, HOST, DeviceCall
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.texts import describe
from theano.gof.trace import is_recording
from theano.gradient.markers import disconnected
from theano.scalar import arithmetic, casts, logic, spans
from theano.scalar.base import literal_value
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.scalar.weak import as_truth, dtype_of, is_truth, weak_of
from theano.tensor import indices, stacks
from theano.tensor.axes import DimShuffle, insert_axes, one_axis
from theano.tensor.creation import arange, sum_over_copies
from theano.tensor.exact import exactly
from theano.tensor.indices import ARRAY, Slice
from theano.tensor.inline_index import InlineIndex
from theano.tensor.methods import Axis, Index
from theano.tensor.shape import FirstInputOnly, Reshape, as_integer, flatten, reshape, shape_i
from theano.tensor.stacked_index import stacked_index
from theano.tensor.static import known_items, uniform_value
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant
from theano.tensor.widening import Copies, SpanRule, Views


def _is_fixed(part: slice) -> bool:
    return not any(isinstance(bound, Variable) for bound in (part.start, part.stop, part.step))


def _places(description: indices.Description) -> list[str]:
    """Say where a device needs each input of an index. A slice decides a shape, on the host."""
    parts = [
        (p, isinstance(e, Slice)) for e in description for p in (e if isinstance(e, Slice) else [e])
    ]
    return [
        HOST if is_bound else DEVICE if p == ARRAY else EITHER
        for p, is_bound in parts
        if isinstance(p, str)
    ]


def _result_pattern(
    description: indices.Description, x: Tensor, inputs: Sequence[Tensor]
) -> list[bool]:
    return [
        x.broadcastable[axis[0]] and _is_fixed(axis[1]) and np.ones(1)[axis[1]].size == 1
        if isinstance(axis, tuple)
        else not axis
        for axis in indices.result_axes(description, x.ndim, inputs)
    ]


def slice_length(part: slice, length: Tensor) -> Tensor:
    """Return how many items `part`, whose bounds may be symbolic, takes from so many."""
    if (part.start in (None, 0) and part.stop is None and part.step in (None, 1)) or part == slice(
        None, None, -1
    ):
        return length
    step = as_integer(1 if part.step is None else part.step, "a step").astype("int64")
    known = uniform_value(step)

    def by_direction(forward: Tensor | int, backward: Tensor | int) -> Tensor | int:
        return (
            logic.switch(logic.gt(step, 0), forward, backward)
            if known is None
            else forward
            if known > 0
            else backward
        )

    lowest, highest = by_direction(0, -1), by_direction(length, length - 1)

    def bound(value: TensorLike | None, default: Tensor | int) -> Tensor | int:
        if value is None:
            return default
        value = as_integer(value, "a bound").astype("int64")
        return logic.clip(logic.switch(logic.lt(value, 0), value + length, value), lowest, highest)

    span = bound(part.stop, by_direction(highest, lowest)) - bound(
        part.start, by_direction(lowest, highest)
    )
    return logic.maximum(span if known == 1 else -(-span // step), 0)


class Indexing(NativeOp[Tensor]):
    """The base of the ops here. `idx_list` describes the index, as `indices` explains."""

    def __init__(self, idx_list: Iterable[object]) -> None:
        self.idx_list = indices.described(idx_list)

    def _index_inputs(self, x: Tensor, values: Sequence[TensorLike]) -> list[Tensor]:
        parts = [
            p
            for entry in self.idx_list
            for p in (entry if isinstance(entry, Slice) else [entry])
            if isinstance(p, str)
        ]
        if sum(entry not in (None, ...) for entry in self.idx_list) > x.ndim or len(parts) != len(
            values
        ):
            raise IndexError(
                f"{self} does not fit {x}, a {x.type}, with {len(values)} index inputs"
            )
        inputs = [as_tensor_variable(value) for value in values]
        for var, part in zip(inputs, parts):
            if KIND[var.dtype] not in "iu" or bool(var.ndim) != (part == ARRAY):
                raise TypeError(f"{self} needs an integer {part} where it got {var}, a {var.type}")
        return inputs

    def _index_name(self) -> str:
        return "".join(map(str, indices.index_text(self.idx_list, itertools.repeat("?"))))


class Selection(FirstInputOnly, Indexing):
    """x[index]."""

    __props__ = ("idx_list",)
    kind: str
    makes_holes = True

    def make_node(self, x: TensorLike, *inputs: TensorLike) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        index = self._index_inputs(x, inputs)
        return Apply(
            self,
            [x, *index],
            [x.type.clone(broadcastable=_result_pattern(self.idx_list, x, index)).make_variable()],
        )

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, index = np.asarray(inputs[0]), indices.for_numpy(self.idx_list, inputs[1:])
        if ARRAY in self.idx_list:
            indices.check_bounds(x, index)
        output_storage[0][0] = x[index]

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall(self.kind, **indices.native_params(self.idx_list))

    def inline(self, node: Apply[Tensor], code: Routine, x: View, *index: View) -> View:
        part = InlineIndex(code, self.idx_list, x, node.inputs[1:])
        if ARRAY not in self.idx_list:
            return part.rest
        result = code.result(node.out)
        for picked, fellow in part.pairs(result):
            code.assign(fellow, picked)
        return result

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("read", [DEVICE, *_places(self.idx_list)])

    def leaves_loops(self, node: Apply[Tensor], stacked: Sequence[bool]) -> bool:
        if stacked[0]:
            return not any(stacked[1:]) and ARRAY not in self.idx_list
        return node.nin == 2 and all(entry == Slice() for entry in self.idx_list[:-1])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        x, *given = inputs
        count = shape_i(x, 0) if stacked[0] else None
        index = stacked_index(self.idx_list, given, stacked[1:], count, node.out.ndim)
        if index is None:
            return None
        return _in_order(_reader(index.description)(x, *index.inputs), index.order)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        dims: list[Tensor | int] = []
        for axis in indices.result_axes(self.idx_list, node.inputs[0].ndim, node.inputs[1:]):
            if isinstance(axis, tuple):
                dims.append(slice_length(axis[1], shapes[0][axis[0]]))
                continue
            # Index arrays are broadcast by their lengths at run time, as in NumPy.
            given: Lengths = [shapes[1 + k][own] for k, own in axis or ()]
            length, *others = dict.fromkeys(given or [1])
            for other in others:
                length = logic.switch(logic.eq(length, 1), other, length)
            dims.append(length)
        return [dims]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (x, *index), (gz,) = inputs, output_grads
        return [
            _writer(self.idx_list)(x.zeros_like(gz.dtype), gz, *index),
            *disconnected(len(index)),
        ]

    def notation(self, node: Apply[Tensor]) -> Sequence[str | Variable]:
        """Write brackets."""
        return [node.inputs[0], "[", *indices.index_text(self.idx_list, node.inputs[1:]), "]"]

    def __str__(self) -> str:
        return f"{type(self).__name__}{{{self._index_name()}}}"


class Subtensor(Views, Selection):
    """x[index] for an index without arrays. The result is a view."""

    kind, view_map = "subtensor", {0: [0]}

    def picked(self, node: Apply[Tensor]) -> Any:
        """Return what a constant index picks from the known items of a vector, or None."""
        if (
            node.inputs[0].ndim != 1
            or len(node.inputs) > 1
            or len(self.idx_list) != 1
            or self.idx_list == (None,)
        ):
            return None
        items, (part,) = known_items(node.inputs[0]), indices.filled(self.idx_list, ())
        return (
            None
            if items is None or (isinstance(part, int) and not -len(items) <= part < len(items))
            else items[part]
        )

    def same_items_as(self, node: Apply[Tensor]) -> Tensor | Array | None:
        """Return the item that is picked, if it is known."""
        x = node.inputs[0]
        if isinstance(x, Constant) and x.ndim > 1 and node.nin == 1 and not node.outputs[0].ndim:
            fits = all(-n <= k < n for k, n in zip(self.idx_list, x.data.shape))
            return x.data[self.idx_list] if fits else None
        return self.picked(node) if node.outputs[0].ndim == 0 else None

    def known_items(self, node: Apply[Tensor]) -> Sequence[Tensor | None] | None:
        """Return the items that are picked, if they are known."""
        return cast("Sequence[Tensor | None] | None", self.picked(node))


class AdvancedSubtensor(Copies, Selection):
    """x[index] for an index with integer arrays. The result is a copy."""

    kind = "gather"


class AdvancedSubtensor1(AdvancedSubtensor):
    """x[rows], for one array of integers. `sparse_grad` has no effect."""

    def __init__(self, sparse_grad: bool = False) -> None:
        super().__init__([ARRAY])

    def __str__(self) -> str:
        return "AdvancedSubtensor1"


def _may_widen(x: object) -> bool:
    """Tell whether a write gives `x` the dtype that it needs, rather than keeping that of `x`."""
    return isinstance(x, Variable) and is_recording() and dtype_of(x) != "bool" and bool(weak_of(x))


def _incremented(x: spans.Span, y: spans.Span) -> spans.Span:
    return spans.total(x, spans.or_zero(y))


class Update(Indexing):
    """A copy of x in which y is added to x[index] or, if `set_instead_of_inc`, stored there.

    A repeated index adds repeatedly, or stores the last value. `inplace` spares the copy.
    """

    __props__ = ("idx_list", "inplace", "set_instead_of_inc")

    def __init__(
        self,
        idx_list: Iterable[object],
        inplace: bool = False,
        set_instead_of_inc: bool = False,
        destroyhandler_tolerate_aliased: Sequence[tuple[int, int]] | None = None,
    ) -> None:
        super().__init__(idx_list)
        self.inplace, self.set_instead_of_inc = inplace, set_instead_of_inc
        self.destroy_map = {0: [0]} if inplace else {}
        self.destroyhandler_tolerate_aliased = destroyhandler_tolerate_aliased or ()

    def make_node(self, x: TensorLike, y: TensorLike, *inputs: TensorLike) -> Apply[Tensor]:
        x, y = as_tensor_variable(x), as_tensor_variable(y)
        index = self._index_inputs(x, inputs)
        ndim = len(_result_pattern(self.idx_list, x, index))
        if y.ndim > ndim:
            raise TypeError(
                f"cannot write {y}, a {y.type}, into a part of {x} that has {ndim} dimensions"
            )
        if _may_widen(x) and not self.inplace:
            x = x.astype(upcast(x.dtype, y.dtype))
        return Apply(self, [x, exactly(y, x.dtype), *index], [x.type.make_variable()])

    keeps_truth = makes_holes = property(lambda self: self.set_instead_of_inc)

    def operands(self, inputs: Sequence[object]) -> slice | None:
        return slice(2) if _may_widen(inputs[0]) and not self.inplace else None

    def copied_inputs(self, node: Apply[Tensor], index: int) -> dict[int, Tensor]:
        is_copy = self.set_instead_of_inc and not self.inplace
        return dict(enumerate(node.inputs[:2])) if is_copy else {}

    @property
    def span(self) -> SpanRule:
        """The rule for the result. An array of indices may add to one item any number of times."""
        if self.set_instead_of_inc:
            return spans.union
        return spans.unknown if ARRAY in self.idx_list else _incremented

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, y, index = (
            inputs[0] if self.inplace else np.array(inputs[0]),
            inputs[1],
            indices.for_numpy(self.idx_list, inputs[2:]),
        )
        if ARRAY in self.idx_list:
            indices.check_bounds(x, index)
        if self.set_instead_of_inc:
            x[index] = y
        elif ARRAY in self.idx_list:
            np.add.at(x, index, np.broadcast_to(y, x[index].shape))
        else:
            x[index] += y
        output_storage[0][0] = x

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        if node.inputs[0].dtype == "float16" and not self.set_instead_of_inc:
            return None
        return NativeCall(
            "scatter", **indices.native_params(self.idx_list, self.set_instead_of_inc)
        )

    def inline(self, node: Apply[Tensor], code: Routine, x: View, y: View, *index: View) -> View:
        whole = code.writable(node, x)
        y = code.copy(y) if y.buffer is whole.buffer else y
        part = InlineIndex(code, self.idx_list, whole, node.inputs[2:])
        for picked, fellow in part.pairs(y.stretched(part.shape)):
            code.assign(picked, fellow, None if self.set_instead_of_inc else arithmetic.add)
        return whole

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        if node.outputs[0].dtype in ("float16", "bool") and not self.set_instead_of_inc:
            return None
        return DeviceCall("update", [DEVICE, EITHER, *_places(self.idx_list)])

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        (x, y, *given), count = inputs, stacks.count_of(inputs, stacked)
        ndim = len(_result_pattern(self.idx_list, node.inputs[0], node.inputs[2:]))
        index = stacked_index(self.idx_list, given, stacked[2:], count, ndim)
        if index is None:
            return None
        x = x if stacked[0] else stacks.repeated(x, count)
        if y.ndim:
            y = insert_axes(y, range(stacked[1], stacked[1] + ndim + 1 - y.ndim))
            y = _in_order(y, np.argsort(index.order).tolist())
        writer = _writer(index.description, set_instead_of_inc=self.set_instead_of_inc)
        return writer(x, y, *index.inputs)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return shapes[:1]

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The index only says where values go."""
        return [[k < 2] for k in range(len(node.inputs))]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (x, y, *index), (gz,) = inputs, output_grads
        gx, gy = gz, _reader(self.idx_list)(gz, *index)
        if self.set_instead_of_inc:
            gx = _writer(self.idx_list, set_instead_of_inc=True)(
                gz, constant(0, dtype=gz.dtype), *index
            )
            if ARRAY in self.idx_list:
                gy = logic.switch(self._survives(x, gy, index), gy, 0)
        return [gx, sum_over_copies(gy, y), *disconnected(len(index))]

    def _survives(self, x: Tensor, part: Tensor, index: Sequence[Tensor]) -> Tensor:
        """Tell, for each item of the selected `part`, whether no later one is stored over it."""
        serials = reshape(arange(part.size, dtype="int64"), part.shape, part.ndim)
        stored = _writer(self.idx_list, set_instead_of_inc=True)(
            x.zeros_like("int64"), serials, *index
        )
        return logic.eq(_reader(self.idx_list)(stored, *index), serials)

    def inplace_pairs(self, node: Apply[Tensor]) -> Sequence[tuple[int, int]]:
        return [(0, 0)]

    def with_inplace(self, pairs: dict[int, int]) -> Update:
        return _writer(self.idx_list, inplace=True, set_instead_of_inc=self.set_instead_of_inc)

    def __str__(self) -> str:
        how = "Inplace" * self.inplace + ("Set" if self.set_instead_of_inc else "Inc")
        return f"{type(self).__name__}{{{how};{self._index_name()}}}"


class IncSubtensor(Update):
    """An `Update` through an index without arrays."""


class AdvancedIncSubtensor(Update):
    """An `Update` through an index with integer arrays."""


class AdvancedIncSubtensor1(AdvancedIncSubtensor):
    """An `Update` of x[rows], for one array of integers."""

    def __init__(
        self, inplace: bool = False, set_instead_of_inc: bool = False, **options: Any
    ) -> None:
        super().__init__([ARRAY], inplace, set_instead_of_inc, **options)


def _in_order(x: Tensor, order: list[int]) -> Tensor:
    return x if order == sorted(order) else x.dimshuffle(order)


def _reader(description: indices.Description) -> Selection:
    if description == (ARRAY,):
        return AdvancedSubtensor1()
    return (AdvancedSubtensor if ARRAY in description else Subtensor)(description)


def _writer(description: indices.Description, **options: Any) -> Update:
    if description == (ARRAY,):
        return AdvancedIncSubtensor1(**options)
    return (AdvancedIncSubtensor if ARRAY in description else IncSubtensor)(description, **options)


def getitem(x: TensorLike, index: Index) -> Tensor:
    """Return ``x[index]``, as NumPy defines it."""
    x = as_tensor_variable(x)
    description, inputs = indices.split_index(x, index)
    return _reader(description)(x, *inputs)


def sliced(x: Tensor, axis: int, index: Index) -> Tensor:
    """Return `x` indexed along `axis` alone."""
    return getitem(x, (*[slice(None)] * axis, index))


def as_indices(value: TensorLike) -> Tensor:
    """Return `value` as a tensor of integers. Truth values count as 0 and 1."""
    is_empty = isinstance(value, (list, tuple)) and not value
    var = constant(value, dtype="int64") if is_empty else as_tensor_variable(value)
    if KIND[var.dtype] not in "biu":
        raise TypeError(f"indices must be integers, but {var} is a {var.type}")
    return var.astype("int64") if is_truth(var) else var


def in_range(index: Tensor, length: Tensor, mode: str) -> Tensor:
    """Bring `index` below `length` if `mode` is "clip" or "wrap"; leave it for "raise"."""
    if mode not in ("raise", "clip", "wrap"):
        raise ValueError(f'mode must be "raise", "clip" or "wrap", got {mode!r}')
    if mode == "raise":
        return index
    length = logic.maximum(length, 1).astype("uint64" if index.dtype == "uint64" else "int64")
    zero, one = (constant(n, dtype=length.dtype) for n in (0, 1))
    return index % length if mode == "wrap" else logic.clip(index, zero, length - one)


def take(
    a: TensorLike, indices: TensorLike, axis: Axis | None = None, mode: str = "raise"
) -> Tensor:
    """Return the slices of `a` at `indices` along `axis`, or those items of the flattened `a`.

    An index out of range is an error, or by `mode` is wrapped ("wrap") or clipped ("clip").
    """
    a = as_tensor_variable(a)
    if axis is None:
        a, axis = a if a.ndim == 1 else flatten(a), 0
    axis = one_axis(axis, a.ndim)
    return sliced(a, axis, in_range(as_indices(indices), shape_i(a, axis), mode))


def get_idx_list(inputs: Sequence[object], idx_list: Iterable[object]) -> tuple[object, ...]:
    """Return the index of a `Subtensor`, given its `idx_list` and all the inputs of its node."""
    return indices.filled(indices.described(idx_list), inputs[1:])


def inc_subtensor(
    x: Tensor,
    y: TensorLike,
    inplace: bool = False,
    set_instead_of_inc: bool = False,
    tolerate_inplace_aliasing: bool = False,
) -> Tensor:
    """Given ``x = whole[index]``, return a copy of `whole` in which `y` is added to that part.

    >>> T.inc_subtensor(T.zeros(3)[[0, 0, 2]], 1).eval()
    array([2., 0., 1.])
    """
    x, y = as_tensor_variable(x), as_tensor_variable(y)
    op, inputs = (x.owner.op, x.owner.inputs) if x.owner else (None, [])
    if y.ndim > x.ndim:
        raise TypeError(f"cannot write {y}, a {y.type}, into {x}, a {x.type}")
    if set_instead_of_inc and is_truth(x) and (flag := literal_value(y)) in (0, 1):
        y = as_truth(constant(flag, dtype=x.dtype))
    if isinstance(op, Selection):
        whole, *index = inputs
        aliased = [(0, 1)] if tolerate_inplace_aliasing else None
        writer = _writer(
            op.idx_list,
            inplace=inplace,
            set_instead_of_inc=set_instead_of_inc,
            destroyhandler_tolerate_aliased=aliased,
        )
        return writer(whole, y, *index)
    if not isinstance(op, (DimShuffle, Reshape)):
        raise TypeError(
            f"the first argument must be a part of a tensor, such as x[1:], but {x} is not"
        )
    # The part was rearranged, as `take` does: rearrange y the other way, as its gradient would be.
    spread = op.grad(inputs, [casts.second(x, y)])[0]
    return inc_subtensor(inputs[0], spread, inplace, set_instead_of_inc, tolerate_inplace_aliasing)


def set_subtensor(
    x: Tensor, y: TensorLike, inplace: bool = False, tolerate_inplace_aliasing: bool = False
) -> Tensor:
    """Given ``x = whole[index]``, return a copy of `whole` in which that part is `y`.

    >>> T.set_subtensor(T.zeros(3)[1:], 5).eval()
    array([0., 5., 5.])
    """
    return inc_subtensor(x, y, inplace, True, tolerate_inplace_aliasing)


def advanced_subtensor(x: TensorLike, *index: Index) -> Tensor:
    """Return ``x[index]``."""
    return getitem(x, index)


def advanced_inc_subtensor(x: TensorLike, y: TensorLike, *index: Index) -> Tensor:
    """Return a copy of `x` in which `y` is added to ``x[index]``."""
    return inc_subtensor(getitem(x, index), y)


def advanced_set_subtensor(x: TensorLike, y: TensorLike, *index: Index) -> Tensor:
    """Return a copy of `x` in which ``x[index]`` is `y`."""
    return set_subtensor(getitem(x, index), y)


def get_canonical_form_slice(
    theslice: slice | TensorLike, length: TensorLike
) -> tuple[slice | Tensor, Tensor | int]:
    """Return a slice with ``0 <= start <= stop <= length`` and a positive step, and a direction.

    ``x[theslice]`` is ``x[canonical][::direction]``. An integer is counted from the front.
    """
    length = as_integer(length, "the length").astype("int64")
    if not isinstance(theslice, slice):
        position = as_integer(theslice, "an index")
        return logic.switch(logic.lt(position, 0), position + length, position), 1
    step = as_integer(1 if theslice.step is None else theslice.step, "a step").astype("int64")
    count, is_forward = slice_length(theslice, length), logic.gt(step, 0)
    # So many items come before the first that is taken, in the direction of the slice.
    skipped = length - slice_length(
        slice(theslice.start, None, logic.switch(is_forward, 1, -1)), length
    )
    span = logic.maximum((count - 1) * abs(step) + 1, 0)
    start = logic.switch(is_forward, skipped, length - skipped - span)
    known = uniform_value(step)
    direction = logic.switch(is_forward, 1, -1) if known is None else int(np.sign(known))
    return slice(start, start + span, abs(step)), direction


advanced_subtensor1 = AdvancedSubtensor1()
advanced_inc_subtensor1 = AdvancedIncSubtensor1()
advanced_set_subtensor1 = AdvancedIncSubtensor1(set_instead_of_inc=True)
describe(advanced_inc_subtensor1, "A copy of x with y added to x[rows]. It takes x, y and rows.")
describe(advanced_set_subtensor1, "A copy of x with y in place of x[rows]. It takes x, y and rows.")
