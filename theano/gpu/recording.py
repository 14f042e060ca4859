"""What a call has done, in the order in which a tape will do it again.

A *phase* is the host's steps, then uploads, the device's work and downloads, and one wait. The next
begins when the host needs something that this one downloads.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from theano.gof.graph import Apply
from theano.gof.hints import Cell
from theano.gpu import steps
from theano.gpu.array import GpuArray
from theano.gpu.commands import Block, Copy, Span
from theano.gpu.drivers.base import host_span
from theano.gpu.queue import Queue
from theano.gpu.steps import TapeStep


class Live:
    """A value of the host that may differ between calls. Any other follows from the shapes."""

    def __init__(self, value: object, phase: int = -1) -> None:
        self.value: Any = value
        #: Where a tape keeps it, and the phase that downloads it.
        self.cell: Cell = [None]
        self.phase = phase
        #: Whether the tape goes on only with this shape, and only with this value.
        self.has_shape = self.has_value = False
        self.on_device: GpuArray | None = None
        #: The number of which it is a view with other axes, so that one upload serves both.
        self.number: Live | None = None


def value_of(x: Any) -> Any:
    """Return the value that `x` has in this call."""
    return x.value if isinstance(x, Live) else x


class Transferred(NamedTuple):
    """The array in `cell`, which is like `model`, has the memory `block` on the host."""

    cell: Cell
    model: np.ndarray
    block: Block


class HostRun(NamedTuple):
    """The thunk of `node`, with its cells. Unless it `is_pure`, it must not run twice in a call."""

    node: Apply | None
    sources: Sequence[Cell]
    targets: Sequence[Cell]
    is_pure: bool


class Phase:
    """The parts of a phase. Its work is the log of the queue from `first` on."""

    def __init__(self, first: int, checks: int) -> None:
        self.first, self.checks_before = first, checks
        self.steps: list[tuple[TapeStep, HostRun | None]] = []
        self.uploads: list[tuple[Transferred, Span]] = []
        self.downloads: list[Transferred] = []


class Recording:
    """Takes note of the host's part of a call, while `queue` logs the device's.

    `done` has the results of the impure steps that a tape took in this call, before it gave up.
    """

    def __init__(self, queue: Queue, done: Iterable[Sequence[object]]) -> None:
        self.queue, self.phases, self._done = queue, [Phase(0, 0)], deque(done)
        #: All the cells that a tape fills, and the arrays of the host that it only reads.
        self.cells: list[Cell] = []
        self.constants: list[Transferred] = []

    def live(self, value: object, phase: int = -1) -> Live:
        """Return a new `Live`."""
        self.cells.append((found := Live(value, phase)).cell)
        return found

    def _needs(self, *values: object) -> Phase:
        """Return the phase in which the host can have `values`."""
        if any(isinstance(x, Live) and x.phase == len(self.phases) - 1 for x in values):
            self.phases.append(Phase(len(self.queue.log), len(self.queue.checks)))
        return self.phases[-1]

    def _guard(self, x: Live, step: Callable[[Cell, np.ndarray], TapeStep]) -> None:
        if type(x.value) is np.ndarray and x.value.dtype != object:
            (phase := self._needs(x)).steps.append((step(x.cell, x.value), None))
            self.queue.is_repeatable &= phase.first <= self.queue.first_exchange
        else:
            self.queue.is_repeatable = False

    def with_shape(self, x: Any) -> Any:
        """Return the value of `x`, on whose shape the rest of the call may rely."""
        if isinstance(x, Live) and not x.has_shape:
            self._guard(x, steps.shaped)
            x.has_shape = True
        return value_of(x)

    def known(self, x: Any) -> Any:
        """Return the value of `x`, on which the rest of the call may rely."""
        if isinstance(x, Live) and not x.has_value:
            self._guard(x, steps.equal)
            x.has_value = x.has_shape = True
        return value_of(x)

    def cell_of(self, x: Any, is_exposed: bool = True) -> Cell:
        """Return the cell in which a tape has `x`: a copy, if it `is_exposed` and a constant."""
        if isinstance(x, Live):
            return x.cell
        if not is_exposed:
            return [x]
        if type(x) is not np.ndarray or x.dtype == object:
            self.queue.is_repeatable = False
            return [x]
        kept = np.array(x, order="C")
        self.constants.append(Transferred(self.live(None).cell, kept, host_span(kept).block))
        return self.constants[-1].cell

    def run(
        self,
        compute: Callable[[], Sequence[object]],
        thunk: Callable[[], object],
        cells: tuple[Sequence[Cell], Sequence[Cell]],
        inputs: Sequence[object],
        node: Apply | None = None,
        is_pure: bool = True,
    ) -> list[Live]:
        """Return what `compute` makes of `inputs`. A tape will call `thunk`, on these `cells`."""
        op = node and node.op
        # Anything but an array, such as a random state, may since have been advanced in place.
        is_pure &= all(isinstance(value_of(x), np.ndarray) for x in inputs)
        if self._done and not is_pure:
            compute = self._done.popleft
        results = self.queue.context.thread.with_queue(None, compute)
        is_exposed = bool(getattr(op, "view_map", None) or getattr(op, "destroy_map", None))
        sources, made = [self.cell_of(x, is_exposed) for x in inputs], [*map(self.live, results)]
        targets = [x.cell for x in made]
        step = steps.run(thunk, cells[0], sources, cells[1], targets)
        self._needs(*inputs).steps.append((step, HostRun(node, sources, targets, is_pure)))
        return made

    def derived(self, function: Callable[..., object], *inputs: object) -> Any:
        """Return what the pure `function` makes of the values of `inputs`."""
        if not any(isinstance(x, Live) for x in inputs):
            return function(*inputs)
        given: list[Cell] = [[None] for _ in inputs]
        out: Cell = [None]

        def thunk() -> None:
            out[0] = function(*[cell[0] for cell in given])

        return self.run(lambda: [function(*map(value_of, inputs))], thunk, (given, [out]), inputs)[
            0
        ]

    def upload(self, x: Live, dtype: str, is_shared: bool) -> GpuArray:
        """Return `x` on the device. If it `is_shared`, nothing will write to it."""
        if is_shared and x.number:
            return self.upload(x.number, dtype, True).reshape(np.shape(x.value))
        if is_shared and x.on_device is not None:
            return x.on_device
        context, values = self.queue.context, np.asarray(self.with_shape(x), dtype, "C")
        self.queue.is_repeatable &= values.dtype == getattr(x.value, "dtype", None)
        array = GpuArray.empty(values.shape, dtype, context)
        context.send(array.span, values, self.queue.node)
        self._needs(x).uploads.append((Transferred(x.cell, values, Block(0)), array.span))
        x.on_device = array if is_shared else x.on_device
        return array

    def download(self, array: GpuArray) -> Live:
        """Return `array` on the host. This raises if a check has failed."""
        dense, values = array.contiguous(), np.empty(array.shape, array.dtype)
        self.queue.read(dense.span, values)
        x, block = self.live(values, len(self.phases) - 1), Block(0, values.nbytes)
        self.queue.note(Copy("download", Span(block), dense.span, values.nbytes), [dense.buffer])
        self.phases[-1].downloads.append(Transferred(x.cell, values, block))
        x.has_shape = True
        return x
