"""A thread's work for a device during one call: sent in batches, and written down for a tape."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from theano.gof.failure import blame_node
from theano.gof.graph import Apply
from theano.gpu.commands import Block, Command, Copy, Span, Wait
from theano.gpu.drivers.base import Buffer, Context, host_span
from theano.gpu.steps import TapeStep

#: In place of the number of a check: the kernel does nothing if any check has failed.
GUARDED = -1
# Waiting work holds its memory. Past these, it is sent, and its kernels are compiled side by side.
_MOST_HELD_BYTES, _MOST_WAITING = 256 << 20, 512
# A longer tape would take more memory than it is worth.
_MOST_LOGGED = 200_000
_T = TypeVar("_T")


class DeviceCheck(NamedTuple):
    """Something that a kernel of `node` may find wrong. `error` takes the value that it reports."""

    error: Callable[[int], Exception]
    node: Apply | None
    inputs: Sequence[object]

    def exception(self, value: int) -> Exception:
        """Return what to raise."""
        error = self.error(value)
        if self.node:
            blame_node(error, self.node, self.inputs)
        return error


class Queue:
    """During `serve`, it takes the thread's work for `context`.

    A kernel whose check fails leaves the check's number and a value in `status`. That is read only
    when the host must wait anyway, and meanwhile keeps `GUARDED` kernels from doing anything.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self._status: Buffer | None = None
        self._waiting: list[tuple[Command, object]] = []
        self._held: dict[Buffer, None] = {}
        self._held_bytes = self._verified = 0
        #: The node at work, and its inputs.
        self.node: Apply | None = None
        self.inputs: Sequence[Any] = ()
        self.checks: list[DeviceCheck] = []
        #: The exception of a check, which names its own node.
        self.failure: Exception | None = None
        #: While nodes commit, what they leave to be done once all of them have been checked.
        self.commits: list[object] | None = None
        #: All the work; the memory that was allocated for it; and the other memory that it uses.
        self.log: list[tuple[Command, object]] = []
        self.born: set[Block] = set()
        self.kept: dict[Block, Buffer] = {}
        self.is_repeatable = True
        #: Where in the log other processes first take part. From there on a tape cannot give up.
        self.first_exchange = _MOST_LOGGED

    def serve(self, work: Callable[[], _T]) -> _T:
        """Return ``work()``, and take the commands that it gives."""
        self.context.expose()
        try:
            return self.context.thread.with_queue(self, work)
        finally:
            self.inputs = ()

    @property
    def status(self) -> Buffer:
        """Two int64, which are zero unless a check has failed."""
        if self._status is None:
            self._status = self.context.allocate(16)
            self.context.upload(self._status, np.zeros(2, "int64"))
        return self._status

    def note(self, command: Command, buffers: Iterable[Buffer]) -> None:
        """Log `command`, which uses `buffers`."""
        self.is_repeatable &= len(self.log) < _MOST_LOGGED
        if self.is_repeatable:
            self.log.append((command, self.node))
            self.kept.update((x.block, x) for x in buffers if x.block not in self.born)

    def add(self, command: Command, buffers: Sequence[Buffer]) -> None:
        """Take `command`, which uses `buffers`."""
        if self.commits is not None:
            self.commits.append((command, buffers, self.node))
            return
        for buffer in buffers:
            # Back in the pool, another thread could use it before this work has been sent.
            if buffer not in self._held:
                self._held[buffer] = None
                self._held_bytes += buffer.block.size * (buffer.block in self.born)
        self._waiting.append((command, self.node))
        self.note(command, buffers)

    def relieve(self) -> None:
        """Send the waiting work if there is much."""
        if self._held_bytes > _MOST_HELD_BYTES or len(self._waiting) > _MOST_WAITING:
            self.flush()

    def flush(self, *then: TapeStep) -> None:
        """Send the waiting work to the device and `then` take some steps of a tape."""
        waiting, held = self._waiting, self._held
        self._waiting, self._held, self._held_bytes = [], {}, 0
        if waiting or then:
            self.context.run(waiting, *then)
        del held

    def read(self, source: Span | None = None, values: np.ndarray | None = None) -> None:
        """Fill `values` from `source`, if given, and raise if a check has failed. No log."""
        copies = [] if source is None or values is None else [(values, source)]
        status = np.zeros(2, "int64")
        copies += [(status, Span(self.status.block))] if self._verified < len(self.checks) else []
        if copies:
            self._waiting += [
                (Copy("download", host_span(x), at, x.nbytes), None) for x, at in copies
            ]
            self._waiting.append((Wait(), None))
            self.flush()
        self._verified = len(self.checks)
        if status[0]:
            self.failure = self.checks[status[0] - 1].exception(int(status[1]))
            raise self.failure

    def new_check(self, error: Callable[[int], Exception]) -> int:
        """Return the number of a new check of the node at work."""
        layouts = [
            types.SimpleNamespace(shape=x.shape, strides=x.strides)
            if hasattr(x, "strides")
            else None
            for x in self.inputs
        ]
        self.checks.append(DeviceCheck(error, self.node, layouts))
        return len(self.checks)


def checked(
    context: Context, error: Callable[[int], Exception], launch: Callable[[Buffer, int], None]
) -> None:
    """Give `launch` the status and a number, for a kernel whose report raises `error`."""
    if queue := context.thread.queue:
        launch(queue.status, queue.new_check(error))
    else:
        (queue := Queue(context)).serve(lambda: checked(context, error, launch))
        queue.read()


@contextlib.contextmanager
def before_commits(context: Context) -> Iterator[None]:
    """Let what is launched meanwhile, which must overwrite no state, precede all commits."""
    queue = context.thread.queue
    if queue is None:
        yield
        return
    commits, queue.commits = queue.commits, None
    try:
        yield
    finally:
        queue.commits = commits


def guard(context: Context, unused: Buffer) -> tuple[Buffer, int]:
    """Return the status and the number for a kernel that checks nothing, but may be a commit."""
    queue = context.thread.queue
    return (queue.status, GUARDED) if queue and queue.commits is not None else (unused, 0)
