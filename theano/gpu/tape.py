"""A recorded call, made ready to be repeated by the runtime: one arena, and a list of C calls."""

from __future__ import annotations

import bisect
import contextlib
import functools
import itertools
import weakref
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from theano.gof.failure import blame_node
from theano.gof.hints import Cell
from theano.gof.trace import warn_user
from theano.gpu import steps
from theano.gpu.array import GpuArray
from theano.gpu.commands import (
    ADDRESS,
    START,
    STREAM,
    Block,
    Command,
    Copy,
    LibraryCall,
    Link,
    Script,
    Span,
    Wait,
    blocks_of,
)
from theano.gpu.drivers.base import Buffer, GpuError, Memory, blamed
from theano.gpu.recording import HostRun, Phase, Recording, Transferred
from theano.gpu.steps import TapeStep
from theano.native import runtime

_ALIGNMENT = 256  # that of the driver's own allocations, by which libraries may choose a kernel
# Fewer launches gain nothing from being a graph.
_FEWEST_IN_GRAPH = 4
# A graph is captured after so many calls with the same arrays; after each in vain, four times more.
_CALLS_BEFORE_GRAPH, _NEVER = 2, 2**62

Commands: TypeAlias = list[tuple[Command, object]]


def placed(sequence: Sequence[Iterable[Block]]) -> tuple[dict[Block, int], int]:
    """Give each block an offset, apart from those in use at the same time. Also return the end."""
    uses = [dict.fromkeys(blocks) for blocks in sequence]
    last = {block: time for time, blocks in enumerate(uses) for block in blocks}
    offsets, taken, size = dict[Block, int](), list[tuple[int, int]](), 0
    for time, blocks in enumerate(uses):
        for block in (block for block in blocks if block not in offsets):
            start, length = 0, -(-block.size // _ALIGNMENT) * _ALIGNMENT
            for begin, end in taken:
                if begin - start >= length:
                    break
                start = end
            offsets[block], size = start, max(size, start + length)
            bisect.insort(taken, (start, start + length))
        for block in (block for block in blocks if last[block] == time):
            del taken[bisect.bisect_left(taken, (offsets[block], 0))]
    return offsets, size


class Boundary(NamedTuple):
    """A call takes its `inputs` from `homes`, and stores `results` in `targets`.

    An input is the cell in which the tape holds it, with its value. A result is a cell, or an array
    of which each call makes a copy.
    """

    homes: Sequence[Cell]
    inputs: Sequence[tuple[Cell, object]]
    targets: Sequence[Cell]
    results: Sequence[Cell | GpuArray]


class Segment(NamedTuple):
    """A tape's `step` may be `with_graph`, which launches `graph` in place of the calls `body`."""

    step: int
    body: TapeStep
    with_graph: TapeStep
    graph: Block


class Words:
    """The assembled `script`, whose blocks can be given other memory."""

    def __init__(self, script: Script, homes: dict[Block, tuple[Block, int]]) -> None:
        """`homes` moves blocks into others, at an offset."""
        rows: dict[Block, list[tuple[int, int, int, int]]] = {}
        for number, (word, (block, offset, parts)) in enumerate(script.links):
            block, shift = homes.get(block, (block, 0))
            offset += shift * bool(parts & START)
            script.links[number] = word, Link(block, offset, parts)
            rows.setdefault(block, []).append((word, offset, parts & ADDRESS, bool(parts & START)))
        self._columns = {block: np.array(found).T for block, found in rows.items()}
        self._places: dict[Block, tuple[int, int]] = {}
        self.array = script.assembled()

    def point(self, block: Block, address: int, start: int = 0) -> bool:
        """Let `block` be the memory at `address`, from `start` on. Tell if that is new."""
        is_new = block in self._columns and self._places.get(block) != (address, start)
        if is_new:
            words, offsets, has_address, has_start = self._columns[block]
            self.array[words] = offsets + has_address * address + has_start * start
            self._places[block] = address, start
        return is_new


class _NewArray:
    """The thunk that makes an array like `model` for each call, as the memory of `block`."""

    words: Words

    def __init__(self, model: GpuArray) -> None:
        self.like, self.block = (model.shape, model.dtype, model.context), Block(0)
        self.cell: Cell = [None]

    def __call__(self) -> None:
        self.cell[0] = array = GpuArray.empty(*self.like)
        self.words.point(self.block, array.buffer.block.address)


class _Writer:
    """Turns a recording into the steps of a tape, and the words of its calls."""

    def __init__(self, recording: Recording, boundary: Boundary) -> None:
        self.queue, self.context, self.script = recording.queue, recording.queue.context, Script()
        self.steps = [steps.move([cell for cell, _ in boundary.inputs], boundary.homes)]
        self.steps += [
            steps.same(c, lambda: None) for c, x in boundary.inputs if isinstance(x, GpuArray)
        ]
        self.steps += [steps.shaped(c, x) for c, x in boundary.inputs if type(x) is np.ndarray]
        self.entry = len(self.steps)
        self.runs: dict[int, HostRun] = {}
        self.verdicts: dict[int, Cell] = {}
        self.segments: list[Segment] = []
        self.commands: Commands = []
        self.downloads: list[Block] = []
        self.new_arrays: list[_NewArray] = []
        self._receive(recording.constants)
        last: Commands = []
        results = [
            self._new_array(x, last) if isinstance(x, GpuArray) else x for x in boundary.results
        ]
        self.cells = [
            *recording.cells,
            *(c for c, x in zip(results, boundary.results) if c is not x),
        ]
        phases = [*recording.phases, Phase(len(self.queue.log), len(self.queue.checks))]
        for phase, later in itertools.pairwise(phases):
            self._write_phase(phase, later, last if later is phases[-1] else [])
        self.steps += [steps.move(boundary.targets, results), steps.clear(self.cells)]

    def _receive(self, arrays: Iterable[Transferred]) -> None:
        for cell, model, block in arrays:
            self.steps.append(steps.receive(cell, model, self.script.put([Span(block).link()])))

    def _new_array(self, source: GpuArray, copies: Commands) -> Cell:
        self.new_arrays.append(thunk := _NewArray(source))
        cell: Cell = [None]
        self.steps.append(steps.run(thunk, (), (), [thunk.cell], [cell]))
        copies.append((Copy("within", Span(thunk.block), source.span, source.nbytes), None))
        return cell

    def _calls(self, commands: Commands) -> list[int]:
        self.commands += commands
        return self.context.write(self.script, commands)

    def _upload(self, x: Transferred, target: Span) -> list[int]:
        links, known = self.script.links, len(self.script.links)
        calls = self._calls([(Copy("upload", target, Span(x.block), x.model.nbytes), None)])
        self.steps += [steps.send(x.cell, k) for k, link in links[known:] if link.block is x.block]
        return calls

    def _write_phase(self, phase: Phase, later: Phase, last: Commands) -> None:
        script, context = self.script, self.context
        for step, run in phase.steps:
            self.runs.update({len(self.steps): run} if run else {})
            self.steps.append(step)
        work, downloads = self.queue.log[phase.first : later.first], list(phase.downloads)
        if has_checks := later.checks_before > phase.checks_before:
            downloads.append(verdict := Transferred([None], np.zeros(2, "int64"), Block(0, 16)))
            work.append(
                (Copy("download", Span(verdict.block), Span(self.queue.status.block), 16), None)
            )
        before = [call for upload in phase.uploads for call in self._upload(*upload)]
        # The caller's array may be pinned, and is then read only as the device gets there.
        waits = bool(downloads) or any(x.model.size > 1 for x, _ in phase.uploads)
        body, after = self._calls(work), self._calls([*last, *[(Wait(), None)] * waits])
        is_worthwhile = len(work) >= _FEWEST_IN_GRAPH and all(
            getattr(c, "can_be_captured", True) for c, _ in work
        )
        if is_worthwhile and (launch := context.write_graph_launch(script, graph := Block(0))):
            parts = (context.calls(script, calls) for calls in (body, [*before, launch, *after]))
            self.segments.append(Segment(len(self.steps), next(parts), next(parts), graph))
        if before or body or after:
            self.steps.append(context.calls(script, [*before, *body, *after]))
        self._receive(downloads)
        self.downloads += [x.block for x in downloads]
        if has_checks:
            self.verdicts[len(self.steps)] = verdict.cell
            self.steps.append(steps.equal(verdict.cell, verdict.model))


class Tape:
    """Repeats a `recording`, for arguments of the same shapes and layouts.

    `native` does that, once the tape is bound to arguments and to memory of so many `sizes`: on the
    device and on the host. It has given up midway in so many calls, its `misses`.
    """

    def __init__(self, recording: Recording, boundary: Boundary) -> None:
        queue, written = recording.queue, _Writer(recording, boundary)
        self.context, self.misses = queue.context, 0
        self._inputs = {
            k: x.span for k, (_, x) in enumerate(boundary.inputs) if isinstance(x, GpuArray)
        }
        self._arenas = arena, pinned = Block(0), Block(0)
        uses = [
            [b for b in blocks_of(command) if b in queue.born] for command, _ in written.commands
        ]
        (there, size), (here, host_size) = placed(uses), placed([written.downloads])
        homes = {block: (arena, offset) for block, offset in there.items()}
        homes |= {block: (pinned, offset) for block, offset in here.items()}
        homes |= {block: (block, -start) for block, start in self._inputs.values()}
        self.sizes, self._words = (size, host_size), Words(written.script, homes)
        for thunk in written.new_arrays:
            thunk.words = self._words
        self._kept = (
            [buffer for block, buffer in queue.kept.items() if block not in homes],
            [command.keeps for command, _ in written.commands if isinstance(command, LibraryCall)],
            recording.constants,
        )
        self._checks, self._status = queue.checks, queue.status if queue.checks else None
        self._script, self._steps, self._cells = written.script, written.steps, written.cells
        self._entry, self._runs, self._verdicts = written.entry, written.runs, written.verdicts
        self._segments, self._graphs = written.segments, list[Memory]()
        self._calls_before_graph = _CALLS_BEFORE_GRAPH
        self._script.words, self._script.links = [], []
        self.native = runtime.Tape(self._words.array, tuple(self._steps))
        self.native.patience = _CALLS_BEFORE_GRAPH

    def bind(self, values: Sequence[object], arenas: Sequence[Buffer], may_capture: bool) -> None:
        """Prepare for a call with these `values` of the inputs."""
        # Set aside, so that Ctrl-C cannot leave graphs whose addresses are no longer the tape's.
        graphs, self._graphs = self._graphs, []
        changes = [self._words.point(b, x.block.address) for b, x in zip(self._arenas, arenas)]
        for number, (k, span) in enumerate(self._inputs.items(), 1):
            x = values[k]
            assert isinstance(x, GpuArray)
            changes.append(self._words.point(span.block, x.buffer.block.address, x.start))
            self._steps[number] = steps.same(self._steps[number][1], weakref.ref(x))  # type: ignore[arg-type]
        if any(changes):
            self._calls_before_graph *= 4 if graphs else 1
            graphs, self.native.patience = [], self._calls_before_graph
        if self.native.patience <= 0:
            graphs, self.native.patience = self._captured() if may_capture else [], _NEVER
        self._words.point(STREAM, 0)
        self._graphs, current = graphs, list(self._steps)
        for segment, _ in zip(self._segments, self._graphs):
            current[segment.step] = segment.with_graph
        self.native.steps = tuple(current)

    def _captured(self) -> list[Memory]:
        def queue_work(step: TapeStep, stream: int) -> None:
            self._words.point(STREAM, stream)
            if not (tape := runtime.Tape(self._words.array, (step,)))():
                raise self._script.failure(tape.failed_call, tape.status)[0]

        try:
            graphs = [
                self.context.capture(functools.partial(queue_work, x.body)) for x in self._segments
            ]
        except (GpuError, MemoryError) as error:
            warn_user(f"This function's kernels are launched one by one, not as a graph: {error}")
            return []
        for segment, graph in zip(self._segments, graphs):
            self._words.point(segment.graph, graph.address)
        return graphs

    def abandon(self, error: BaseException) -> None:
        """Give up a call in which a step has raised `error`."""
        run = self._runs.get(self.native.position)
        if run and run.node and isinstance(error, Exception):
            blame_node(error, run.node, [cell[0] for cell in run.sources])
        self._clear()

    def _clear(self) -> None:
        for cell in self._cells:
            cell[0] = None

    def stopped(self) -> list[list[object]] | None:
        """Raise if the tape has stopped at an error, and else return the results of impure nodes.

        That is None if it has done nothing, since the arguments are others.
        """
        native, runs = self.native, self._runs.items()
        done = [[c[0] for c in x.targets] for k, x in runs if k < native.position and not x.is_pure]
        self._clear()
        if self._status and (native.status or native.position in self._verdicts):
            with contextlib.suppress(GpuError):  # after a fault, which is raised below
                self.context.upload(self._status, np.zeros(2, "int64"))
        if native.status:
            raise blamed(*self._script.failure(native.failed_call, native.status))
        if self._status and native.position in self._verdicts:
            number, value = map(int, self._verdicts[native.position][0])  # type: ignore[call-overload]
            raise self._checks[number - 1].exception(value)
        self.misses += native.position >= self._entry
        return done if native.position >= self._entry else None
