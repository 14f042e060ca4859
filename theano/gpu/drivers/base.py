"""Context: a device, its memory, its compiled kernels, and the one way in which it gets work."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from theano.configdefaults import thread_count
from theano.gof.failure import blame_node
from theano.gof.graph import Apply
from theano.gpu import steps
from theano.gpu.commands import Block, Command, Copy, Launch, LibraryCall, Script, Span, Wait
from theano.gpu.source import preamble
from theano.native import problem, runtime

if TYPE_CHECKING:
    from theano.gpu.queue import Queue

# Arrays of other libraries that are no longer needed wait for the device in batches of this size.
_MOST_RELEASED = 16
_T = TypeVar("_T")


class GpuError(RuntimeError):
    """The device, or its driver, has failed."""


class Memory(NamedTuple):
    """What is at `address` for as long as `owner` lives."""

    address: int
    owner: object


class Buffer:
    """Memory of a device, which is in use for as long as an array holds this."""

    #: Another library may lend memory only to be read.
    is_writable = True

    def __init__(self, memory: Memory, size: int) -> None:
        self.memory, self.block = memory, Block(memory.address, size)


class _PerThread(threading.local):
    queue: Queue | None = None

    def with_queue(self, queue: Queue | None, work: Callable[[], _T]) -> _T:
        """Return ``work()``, whose commands go to `queue`, or else straight to the device."""
        # Not a context manager, since Ctrl-C can come before its `__exit__` has begun.
        outer = self.queue
        try:
            self.queue = queue
            return work()
        finally:
            self.queue = outer


class Context:
    """The base of the drivers. Launches return before they are done."""

    kind: str
    name: str
    #: The most bytes of a kernel's arguments.
    argument_bytes = 4000

    def __init__(self) -> None:
        if runtime is None:
            raise GpuError(f"a GPU needs Theano's C runtime, which is not built ({problem})")
        self._pools: dict[tuple[int, bool], list[Memory]] = {}
        # Memory that other libraries have had, and that our work or theirs may still be using.
        self._released: list[Memory] = []
        self._chores: dict[weakref.ref[object], Callable[[], object]] = {}
        self._gone: deque[weakref.ref[object]] = deque()
        self._modules: dict[str, object] = {}
        self._kernels: dict[tuple[str, str], object] = {}
        self._process, self.lock, self.thread = os.getpid(), threading.RLock(), _PerThread()

    def allocate(self, size: int, on_host: bool = False) -> Buffer:
        """Return at least `size` bytes, or raise MemoryError. Those `on_host` are for downloads."""
        granule = max(256, 1 << max(size.bit_length() - 4, 0))
        size = max(1, -(-size // granule)) * granule
        self.check_process()
        with self.lock:
            self._do_chores()
            if len(self._released) >= _MOST_RELEASED:
                self._drop_released()
            pool = self._pools.setdefault((size, on_host), [])
            if not pool:
                try:
                    pool.append(self._allocate(size, on_host))
                except MemoryError:
                    gc.collect()
                    self.free_unused()
                    pool.append(self._allocate(size, on_host))
            buffer = Buffer(pool.pop(), size)
            # The next array can have it at once, since all work runs in the order of its queueing.
            self.when_gone(buffer, functools.partial(pool.append, buffer.memory))
        if queue := self.thread.queue:
            queue.born.add(buffer.block)
        return buffer

    def when_gone(self, owner: object, chore: Callable[[], object]) -> None:
        """Have `chore` done by the first allocation after `owner` is gone, in place of any other.

        It is no finalizer, since Python ignores a Ctrl-C that arrives during one.
        """
        self._chores[weakref.ref(owner, self._gone.append)] = chore

    def share(self, buffer: Buffer) -> None:
        """Once `buffer` is gone, keep its memory until the work of all streams is done."""
        self.when_gone(buffer, functools.partial(self._released.append, buffer.memory))

    def _do_chores(self) -> None:
        while self._gone:
            # In this order, Ctrl-C leaves no memory in the hands of a chore that is never done.
            chore = self._chores.pop(self._gone[0], None)
            self._gone.popleft()
            if chore:
                chore()

    def _drop_released(self) -> None:
        self.wait_for_all_streams()
        self._released.clear()

    def free_unused(self) -> None:
        """Give the memory that no array uses back to the device."""
        if queue := self.thread.queue:
            queue.flush()
        with self.lock:
            self._do_chores()
            self._drop_released()
            for pool in self._pools.values():
                pool.clear()
            self._do_chores()

    def check_process(self) -> None:
        """Raise in the child of a fork."""
        if os.getpid() != self._process:
            raise GpuError("a GPU cannot be used after a fork; start the process with 'spawn'")

    def compile(self, commands: Iterable[Command]) -> None:
        """Build the kernels that `commands` need and that are missing, side by side."""
        wanted = dict.fromkeys((c.source, c.name) for c in commands if isinstance(c, Launch))
        missing = [key for key in wanted if key not in self._kernels]
        sources = [*dict.fromkeys(source for source, _ in missing if source not in self._modules)]
        if sources:
            with ThreadPoolExecutor(thread_count()) as pool:
                built = pool.map(self._build, [preamble() + source for source in sources])
                self._modules.update(zip(sources, built))
        for source, name in missing:
            self._kernels[source, name] = self._find(self._modules[source], name)

    def sources(self) -> list[str]:
        """Return the whole text of each module that has been compiled."""
        return [preamble() + source for source in self._modules]

    def write(self, script: Script, work: Sequence[tuple[Command, object]]) -> list[int]:
        """Add the commands of `work`, each with its node. Return where their calls are."""
        self.compile(command for command, _ in work)
        positions = []
        for command, script.site in work:
            if isinstance(command, Launch):
                kernel = self._kernels[command.source, command.name]
                positions += self._write_launch(script, kernel, command)
            elif isinstance(command, LibraryCall):
                positions.append(script.library_call(command))
            elif isinstance(command, Wait):
                positions.append(self._write_wait(script))
            elif command.size:
                positions.append(self._write_copy(script, command))
        script.site = None
        return positions

    def calls(self, script: Script, positions: Sequence[int]) -> steps.TapeStep:
        """Return the step of a tape that makes these calls, with the device current meanwhile."""
        return steps.calls(positions, -1, self.lock)

    def run(self, work: Sequence[tuple[Command, object]], *then: steps.TapeStep) -> None:
        """Queue `work` on the device and `then` take some steps, with no Python in between."""
        self.check_process()
        script = Script()
        step = self.calls(script, self.write(script, work))
        if not (tape := runtime.Tape(script.assembled(), (step, *then)))():
            raise blamed(*script.failure(tape.failed_call, tape.status))

    def submit(self, command: Command, buffers: Sequence[Buffer]) -> None:
        """Queue `command`, which uses `buffers`: on the device, or first in this thread's queue."""
        if queue := self.thread.queue:
            queue.add(command, buffers)
        else:
            self.run([(command, None)])

    def upload(self, buffer: Buffer, values: np.ndarray) -> None:
        """Copy the contiguous `values` to the new `buffer`."""
        if queue := self.thread.queue:
            queue.born.discard(buffer.block)  # a tape keeps it as a constant
        self.send(Span(buffer.block), values)

    def send(self, target: Span, values: np.ndarray, node: object = None) -> None:
        """Copy the contiguous `values` at once. They may be pinned, so this waits."""
        self.run([(Copy("upload", target, host_span(values), values.nbytes), node), (Wait(), None)])

    def download(self, source: Span, values: np.ndarray) -> None:
        """Fill the contiguous `values` from `source`, once all queued work is done."""
        self.expose()
        self.run(
            [(Copy("download", host_span(values), source, values.nbytes), None), (Wait(), None)]
        )

    def synchronize(self) -> None:
        """Wait for all queued work."""
        if queue := self.thread.queue:
            queue.flush()
        self.run([(Wait(), None)])

    def expose(self) -> None:
        """Send this thread's work to the device, since code that no tape can repeat will follow."""
        if queue := self.thread.queue:
            queue.flush()
            queue.is_repeatable = False

    @contextlib.contextmanager
    def current(self) -> Iterator[None]:
        """Have the device to oneself meanwhile, and current in this thread."""
        self.check_process()
        with self.lock:
            yield

    def for_users(self) -> contextlib.AbstractContextManager[None]:
        """Return the surroundings in which a user's own op runs."""
        return contextlib.nullcontext()

    def library(self, name: str) -> Any:
        """Return the vendor's library of this name in ``libraries.py``, or None."""
        return None

    def identity(self) -> bytes:
        """Return what tells this device from all others, on any machine."""
        raise NotImplementedError

    def capture(self, queue_work: Callable[[int], None]) -> Memory:
        """Return, as a graph, the work that `queue_work` puts on the stream that it is given."""
        raise NotImplementedError

    def write_graph_launch(self, script: Script, graph: Block) -> int | None:
        """Add the call that launches the result of `capture`, if the driver has graphs."""
        return None

    def wait_for_all_streams(self) -> None:
        """Wait for the work of other libraries too."""
        self.run([(Wait(), None)])

    def alignment(self, span: Span) -> int:
        """Return the place of `span` modulo the alignment of allocations."""
        return span.start % 256

    def pointer(self, buffer: Buffer) -> int:
        """Return the address of `buffer`, for other CUDA libraries."""
        raise AttributeError(f"the memory of an {self.kind} device has no address")

    def extent(self, block: Block) -> tuple[int, int]:
        """Return a range of numbers that meets that of another block if their memory overlaps."""
        return block.address, block.address + 1

    def _allocate(self, size: int, on_host: bool) -> Memory:
        raise NotImplementedError

    def _build(self, source: str) -> object:
        raise NotImplementedError

    def _find(self, module: Any, name: str) -> object:
        raise NotImplementedError

    def _write_launch(self, script: Script, kernel: Any, launch: Launch) -> list[int]:
        raise NotImplementedError

    def _write_copy(self, script: Script, copy: Copy) -> int:
        raise NotImplementedError

    def _write_wait(self, script: Script) -> int:
        raise NotImplementedError


def host_span(values: np.ndarray) -> Span:
    """Return the memory of the contiguous `values`, which must outlive its use."""
    return Span(Block(values.ctypes.data))


def blamed(error: Exception, node: object) -> Exception:
    """Return `error`, which describes `node` if that is one."""
    if isinstance(node, Apply):
        blame_node(error, node, [None] * len(node.inputs))
    return error
