"""Work for a device, as records; and as a `Script`, the calls of C functions that queue it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np

#: What a `Link` adds to its offset: the address of its block, where an array begins there, or both.
ADDRESS, START, POINTER = 1, 2, 3
_MOST_ARGUMENTS = 24  # as in native/vm/tape.c


class Block:
    """One use of some memory. In OpenCL the `address` of a device's memory is only a handle."""

    __slots__ = "address", "size"

    def __init__(self, address: int, size: int = 0) -> None:
        self.address, self.size = address, size


class Span(NamedTuple):
    """The memory of `block` from the byte `start` on."""

    block: Block
    start: int = 0

    def link(self, parts: int = POINTER) -> Link:
        """Return the word that has these `parts` of it."""
        return Link(self.block, self.start if parts & START else 0, parts)


class Link(NamedTuple):
    """A word that is known only once `block` has its place."""

    block: Block
    offset: int
    parts: int


#: A kernel takes an array as two words, a number as one, and a struct of int64 as it is.
KernelArgument: TypeAlias = Span | int | float | tuple[int, ...]
#: A library takes pointers to arrays, integers, and pointers to constant bytes.
CallArgument: TypeAlias = Span | int | bytes
#: Returns the exception for the name of a function and its status.
Complaint: TypeAlias = Callable[[str, int], Exception]


class Launch(NamedTuple):
    """The kernel `name` of `source`, in so many `groups` of `threads`."""

    source: str
    name: str
    arguments: Sequence[KernelArgument]
    groups: int
    threads: int


class LibraryCall(NamedTuple):
    """A function that queues work. `keeps` is what its arguments refer to.

    It also `uses` memory that is not among those.
    """

    name: str
    address: int
    arguments: Sequence[CallArgument]
    complaint: Complaint
    keeps: object = None
    can_be_captured: bool = True
    uses: Sequence[Span] = ()


class Copy(NamedTuple):
    """So many bytes, in the `direction` "upload", "download" or "within"."""

    direction: str
    target: Span
    source: Span
    size: int


class Wait(NamedTuple):
    """Returns once all earlier work is done."""


Command: TypeAlias = Launch | LibraryCall | Copy | Wait
#: The stream on which work is queued. It is the default one, except while a graph is captured.
STREAM = Block(0)


def blocks_of(command: Command) -> Iterator[Block]:
    """Yield the memory that `command` reads or writes."""
    parts = command.arguments if isinstance(command, (Launch, LibraryCall)) else command
    others = command.uses if isinstance(command, LibraryCall) else ()
    return (part.block for part in (*parts, *others) if isinstance(part, Span))


class Script:
    """Calls of C functions, as words: for each its address and its arguments, with their data."""

    def __init__(self) -> None:
        self.words: list[int] = []
        self.links: list[tuple[int, Link]] = []
        #: For the first word of each call, its name, its errors, and what it was made for.
        self.calls: dict[int, tuple[str, Complaint, object]] = {}
        self.own = Block(0)
        self.site: object = None

    def put(self, values: Iterable[int | Link]) -> int:
        """Append `values`, and return the position of the first."""
        words, first = self.words, len(self.words)
        for value in values:
            if isinstance(value, Link):
                self.links.append((len(words), value))
                value = 0
            words.append(value)
        return first

    def pointer(self, position: int) -> Link:
        """Return the address of a word of this script."""
        return Link(self.own, 8 * position, ADDRESS)

    def data(self, *values: int | Link) -> Link:
        """Append `values`, and return their address."""
        return self.pointer(self.put(values))

    def call(self, name: str, address: int, complaint: Complaint, *arguments: int | Link) -> int:
        """Append a call, and return its position."""
        assert len(arguments) <= _MOST_ARGUMENTS
        position = self.put([address, *arguments])
        self.calls[position] = name, complaint, self.site
        return position

    def kernel_arguments(self, arguments: Iterable[KernelArgument]) -> tuple[int, list[int]]:
        """Append `arguments`. Return the position of the first, and the words of each parameter."""
        values: list[int | Link] = []
        widths: list[int] = []
        for x in arguments:
            if isinstance(x, Span):
                values += x.link(ADDRESS), x.link(START)
                widths += 1, 1
            elif isinstance(x, tuple):
                values += cast("tuple[int, ...]", x)
                widths.append(len(x))
            else:
                values.append(int(np.float64(x).view("int64")) if isinstance(x, float) else x)
                widths.append(1)
        return self.put(values), widths

    def library_call(self, command: LibraryCall) -> int:
        """Append `command`, and return its position."""
        arguments = [
            x.link()
            if isinstance(x, Span)
            else self.data(*np.frombuffer(x + bytes(-len(x) % 8), "int64").tolist())
            if isinstance(x, bytes)
            else x
            for x in command.arguments
        ]
        return self.call(command.name, command.address, command.complaint, *arguments)

    def assembled(self) -> np.ndarray:
        """Return the words, with each block where it is now."""
        words = np.array(self.words + [0] * _MOST_ARGUMENTS, "int64")
        self.own.address = words.ctypes.data
        words[[position for position, _ in self.links]] = [
            offset + block.address * (parts & ADDRESS) for _, (block, offset, parts) in self.links
        ]
        return words

    def failure(self, position: int, status: int) -> tuple[Exception, object]:
        """Return the exception of the call at `position`, and what that call was made for."""
        name, complaint, site = self.calls[position]
        return complaint(name, status), site
