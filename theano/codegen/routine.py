"""The values of the second tier, whose lengths are constants, and what ops write themselves with.

A small value lives in variables for as long as it is only reached by constant indices, and from
then on in a local array. A view is an index map. A routine never reports an error: it gives up
before it has changed anything, and the general path meets the error in its turn.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from theano.codegen import ir
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array
from theano.gof.op import evaluate
from theano.native import runtime
from theano.scalar.base import ScalarOp

#: Loops are spelled out up to so many items and additions. Vectors would be no faster, and would
#: wait for the items that single instructions have stored.
UNROLLED_ITEMS, _UNROLLED_COST = 16, 128
#: Shorter rows cannot fill a vector, which then goes across rows.
FEWEST_LANES = 4
GIVE_UP = "give_up"

Index: TypeAlias = tuple[ir.Value, ...]


class Declined(Exception):
    """A node cannot be written inline for these shapes."""


class Sample(NamedTuple):
    """What the general path showed of a variable. `strides` count items."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    #: The items, if they are a few integers.
    integers: Array | None


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    """Return the strides of a contiguous array. Along an axis of one item, a stride is zero."""
    return tuple(math.prod(shape[d + 1 :]) * (n != 1) for d, n in enumerate(shape))


class Memory:
    """Memory of `size` items: where it is, if anywhere yet, and the items that variables hold."""

    def __init__(self, dtype: str, size: int, pointer: ir.Expr | None = None) -> None:
        self.dtype, self.size, self.pointer = dtype, size, pointer
        self.is_ours = pointer is None
        self.held: dict[int, ir.Expr] = {}


class View(NamedTuple):
    """The items of `buffer` at ``offset + dot(index, strides)``."""

    buffer: Memory
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: ir.Value = 0

    @property
    def dtype(self) -> str:
        """The dtype of the items."""
        return self.buffer.dtype

    @property
    def size(self) -> int:
        """The number of items."""
        return math.prod(self.shape)

    def is_dense(self) -> bool:
        """Tell whether the items lie side by side, in C order."""
        return all(
            n == 1 or a == b for n, a, b in zip(self.shape, self.strides, dense_strides(self.shape))
        )

    def at(self, index: Sequence[ir.Value]) -> View:
        """Return the part at `index` along the first axes. An axis of one item is repeated."""
        count, offset = len(index), self.offset
        for i, n, stride in zip(index, self.shape, self.strides):
            offset = offset + i * (stride * (n != 1))
        return View(self.buffer, self.shape[count:], self.strides[count:], offset)

    def shuffled(self, order: Sequence[int | str]) -> View:
        """Return these axes, where "x" is a new one. Those left out are taken at zero."""
        axes = [(1, 0) if isinstance(a, str) else (self.shape[a], self.strides[a]) for a in order]
        return self._replace(shape=tuple(n for n, _ in axes), strides=tuple(s for _, s in axes))

    def sliced(self, axis: int, start: ir.Value, length: int, step: int = 1) -> View:
        """Return `length` items along `axis`, from `start` on."""
        shape, strides = list(self.shape), list(self.strides)
        offset = self.offset + start * strides[axis]
        shape[axis], strides[axis] = length, strides[axis] * step
        return View(self.buffer, tuple(shape), tuple(strides), offset)

    def stretched(self, shape: Sequence[int]) -> View:
        """Return this broadcast to `shape`."""
        own = [stride * (n != 1) for n, stride in zip(self.shape, self.strides)]
        return self._replace(shape=tuple(shape), strides=(*[0] * (len(shape) - len(own)), *own))


def merged(views: Sequence[View]) -> list[View]:
    """Return `views`, which have one shape, with the axes merged that all can walk as one."""
    shape: list[int] = []
    columns: list[tuple[int, ...]] = []
    for n, strides in zip(views[0].shape, zip(*(view.strides for view in views))):
        if columns and columns[-1] == tuple(stride * n for stride in strides):
            shape[-1], columns[-1] = shape[-1] * n, strides
        elif n != 1:
            shape.append(n)
            columns.append(strides)
    return [
        view._replace(shape=tuple(shape), strides=tuple(column[k] for column in columns))
        for k, view in enumerate(views)
    ]


def _restrided(view: View, shape: Sequence[int]) -> tuple[int, ...] | None:
    """Return the strides with which the items of `view` have `shape`, if there are any."""
    (whole,), strides = merged([view]), []
    runs, left, stride = list(zip(whole.shape, whole.strides)), 1, 0
    for length in reversed(shape):
        while length > 1 and left == 1:
            left, stride = runs.pop()
        if left % length:
            return None
        strides.append(stride * (length > 1))
        left, stride = left // length, stride * length
    return tuple(reversed(strides))


class Routine(ir.Writer):
    """Writes nodes whose variables will be as their `samples` were.

    It may be told that it `unrolls` every loop, in order to become the body of a loop in lanes.
    """

    def __init__(self, samples: Mapping[Variable, Sample], unrolls: bool = False) -> None:
        super().__init__()
        self.samples, self.unrolls = samples, unrolls
        self.values: dict[Variable, View] = {}
        #: The bytes of local arrays, and an estimate of the items that one run touches.
        self.bytes = self.work = 0
        self._depth = 1  # of the block that holds the nodes

    @contextlib.contextmanager
    def repeated(
        self, stop: ir.Value, start: ir.Value = 0, step: ir.Value = 1, in_lanes: bool = False
    ) -> Iterator[ir.Var]:
        """The same as `loop`, for a body that holds whole nodes."""
        with self.loop(stop, start, step, in_lanes) as counter:
            self._depth += 1
            yield counter
            self._depth -= 1

    def new(self, dtype: str, shape: Sequence[int]) -> View:
        """Return contiguous memory, whose items must be stored before they are loaded."""
        size = math.prod(shape)
        if not 0 < size <= runtime.SMALL_ITEMS:
            raise Declined
        return View(Memory(dtype, size), tuple(shape), dense_strides(shape))

    def result(self, var: Variable) -> View:
        """Return `new` memory for the output `var`."""
        return self.new(getattr(var.type, "dtype", ""), self.samples[var].shape)

    def constant(self, value: Array) -> View:
        """Return a view of these real items."""
        view = self.new(value.dtype.name, value.shape)
        if value.dtype.kind == "c" or value.size > UNROLLED_ITEMS**2:
            raise Declined
        view.buffer.held = {k: ir.Const(item, view.dtype) for k, item in enumerate(value.flat)}
        return view

    def pointer(self, view: View) -> ir.Expr:
        """Return the address of the first item of `view`, which is given memory if it has none."""
        buffer = view.buffer
        if buffer.pointer is None:
            # Before the loops that are open, which have not joined this block yet.
            buffer.pointer = array = self.fresh("a", f"{buffer.dtype}*")
            stores = [ir.Set(ir.Item(array, k), value) for k, value in buffer.held.items()]
            self.blocks[self._depth - 1] += [ir.Local(array, buffer.size), *stores]
            self.size += len(stores)
            self.bytes += buffer.size * np.dtype(buffer.dtype).itemsize
        moved = ir.Binary("+", buffer.pointer, view.offset, buffer.pointer.dtype)
        return buffer.pointer if view.offset == 0 else moved

    def written_by_call(self, view: View) -> ir.Expr:
        """Return the `pointer` of `view`, for a function that changes its items."""
        pointer = self.pointer(view)
        view.buffer.held.clear()
        return pointer

    def _place(self, view: View) -> int | None:
        """Return the position of the first item, if variables may stand for it here."""
        is_fixed = isinstance(view.offset, int) and len(self.blocks) == self._depth
        return view.offset if is_fixed else None  # type: ignore[return-value]

    def load(self, view: View, index: Index = ()) -> ir.Expr:
        """Return the item of `view` at `index`."""
        item = view.at(index)
        place = self._place(item)
        if place is not None and place in view.buffer.held:
            return view.buffer.held[place]
        return self.let(ir.Item(self.pointer(item._replace(offset=0)), item.offset))

    def store(self, view: View, index: Index, value: ir.Expr) -> None:
        """Make `value` the item of `view` at `index`."""
        item, buffer, value = view.at(index), view.buffer, ir.cast(value, view.dtype)
        value = value if isinstance(value, (ir.Var, ir.Const)) else self.let(value)
        place = self._place(item)
        if place is None or buffer.pointer is not None:
            self.set(ir.Item(self.pointer(item._replace(offset=0)), item.offset), value)
        if place is None:
            buffer.held.clear()
        elif buffer.is_ours:
            buffer.held[place] = value

    def each(self, shape: Sequence[int], cost: int = 1, in_lanes: bool = False) -> Iterator[Index]:
        """Yield indices that cover `shape` in C order: each in turn, or those of new loops.

        `cost` is that of the body, in additions. If `in_lanes`, the order does not matter.
        """
        size = math.prod(shape)
        self.work += size * cost
        is_brief = size <= UNROLLED_ITEMS and size * cost <= _UNROLLED_COST
        looped = 0 if self.unrolls or is_brief else len(shape)
        while looped and math.prod(shape[looped - 1 :]) < FEWEST_LANES:
            looped -= 1
        with contextlib.ExitStack() as loops:
            outer = [
                loops.enter_context(self.loop(n, in_lanes=in_lanes and axis == looped - 1))
                for axis, n in enumerate(shape[:looped])
            ]
            for inner in itertools.product(*map(range, shape[looped:])):
                yield (*outer, *inner)

    def assign(self, target: View, source: View, op: ScalarOp | None = None) -> None:
        """Store `source`, broadcast, in `target`; or what `op` makes of the items of both."""
        target, source = merged([target, source.stretched(target.shape)])
        for index in self.each(target.shape, in_lanes=True):
            value = self.load(source, index)
            if op is not None:
                value = self.compute(op, [self.load(target, index), value], target.dtype)
            self.store(target, index, value)

    def copy(self, view: View) -> View:
        """Return the items of `view` in new, contiguous memory."""
        self.assign(twin := self.new(view.dtype, view.shape), view)
        return twin

    def reshaped(self, view: View, shape: Sequence[int]) -> View:
        """Return the items of `view` in another shape.

        That is a view wherever NumPy's is, since a layout decides the order of a product's terms.
        """
        if not view.is_dense() and (strides := _restrided(view, shape)) is not None:
            return view._replace(shape=tuple(shape), strides=strides)
        dense = view if view.is_dense() else self.copy(view)
        return dense._replace(shape=tuple(shape), strides=dense_strides(shape))

    def writable(self, node: Apply, view: View) -> View:
        """Return the first input of `node`, or a copy unless the node may overwrite it here."""
        may_overwrite = getattr(node.op, "destroy_map", None) and view.buffer.is_ours
        return view if may_overwrite and view.is_dense() else self.copy(view)

    def require(self, condition: ir.Value) -> None:
        """Give up if `condition` is zero."""
        with self.when(ir.Binary("==", condition, 0)):
            self.add(ir.Jump(GIVE_UP))

    def sampled(self, var: Variable) -> Array:
        """Return the integers that `var` has been seen to hold."""
        integers = self.samples[var].integers
        if integers is None:
            raise Declined
        return integers

    def known(self, var: Variable) -> Array:
        """Return the `sampled` integers of `var`, and give up whenever it holds others."""
        integers, view = self.sampled(var), self.values[var]
        for index in np.ndindex(view.shape):
            if not isinstance(item := self.load(view, index), ir.Const):
                self.require(ir.Binary("==", item, ir.constant(integers[index], view.dtype)))
        return integers

    def folded(self, node: Apply) -> View:
        """Return the result of `node` as a constant. Its inputs must be `known` integers."""
        self.result(node.out)  # which declines a large one
        (value,) = evaluate(node, [self.known(var) for var in node.inputs])
        return self.constant(np.asarray(value))

    def position(self, item: ir.Expr, length: int) -> ir.Value:
        """Return the index `item`, counted from the front of `length`. Give up if out of range."""
        if item.dtype == "uint64":
            raise Declined
        if isinstance(item, ir.Const):
            return int(item.value.item()) % length
        position = self.let(ir.cast(item, ir.INDEX), "at")
        self.set(position, position + ir.Binary("&", ir.Binary(">>", position, 63), length))
        self.require(ir.Binary("<", ir.Converted(position, "uint64"), length))
        return position
