"""Arrays on their way between two MPI ranks.

An array travels as its bare bytes, so the peer may be any MPI program. Before it goes a *label*,
with its dtype and shape, under a tag from the top of the range. A receiver checks the label if
there is one.
"""

from __future__ import annotations

import functools
import os
import sys
import time
import weakref
from collections import defaultdict, deque
from typing import TYPE_CHECKING, Any

import numpy as np

from theano.gof.hints import Array

if TYPE_CHECKING:
    from mpi4py.MPI import Request

#: Before version 4, MPI counts in a C int. A larger array goes as several messages.
MOST_BYTES = 2**31 - 1
_LABEL_BYTES = 1024

#: Sends that a failed call gave up. Their memory must last until they are over.
_unfinished: list[tuple[Request, Array]] = []
#: By source and tag, the messages that had reached a call which then failed. The next gets them.
_arrived: defaultdict[tuple[int, int], deque[np.ndarray]] = defaultdict(deque)


def is_launched() -> bool:
    """Tell whether the launcher of MPICH, Intel MPI, Open MPI or Slurm started this process."""
    return any(name in os.environ for name in ("PMI_RANK", "PMIX_RANK", "OMPI_COMM_WORLD_SIZE"))


@functools.cache
def mpi() -> Any:
    """Start MPI and return mpi4py's module. From then on, an uncaught exception ends every rank."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise ImportError(
            "this needs mpi4py and an MPI library: install the extra, Theano[mpi], and an MPI such "
            f"as the package mpich ({error})"
        ) from error
    report = sys.excepthook

    def end_job(*exception: Any) -> None:
        try:
            report(*exception)
            sys.stdout.flush()
            sys.stderr.flush()
            time.sleep(0.5)  # mpiexec drops the output that it has not passed on yet
        finally:
            if not MPI.Is_finalized():
                MPI.COMM_WORLD.Abort(1)

    if MPI.COMM_WORLD.size > 1:
        sys.excepthook = end_job
    return MPI


def _checked_peer(rank: int, role: str) -> int:
    size = mpi().COMM_WORLD.size
    if rank >= size:
        raise ValueError(f"the {role} of a message is rank {rank}, but the job has {size} ranks")
    return rank


def _label_tag(tag: int) -> int:
    largest: int = mpi().COMM_WORLD.Get_attr(mpi().TAG_UB)
    if not 0 <= tag <= largest // 2:
        raise ValueError(f"the tag of a message must be from 0 to {largest // 2}, got {tag}")
    return largest - tag


def _label(array: np.ndarray) -> str:
    return f"{array.dtype.name} of shape {array.shape}"


def _pieces(array: np.ndarray) -> list[np.ndarray]:
    data = array.reshape(-1).view("uint8")
    return [data[start : start + MOST_BYTES] for start in range(0, len(data) or 1, MOST_BYTES)]


class Sending:
    """An array, which nothing else may write to, on its way to the rank `dest`."""

    def __init__(self, array: np.ndarray, dest: int, tag: int) -> None:
        self.sends: list[tuple[Request, Array]] = []
        # Only after a failure, and so not `__del__`: Python ignores Ctrl-C during a finalizer.
        self._if_dropped = weakref.finalize(self, _unfinished.extend, self.sends)
        _unfinished[:] = [send for send in _unfinished if not send[0].Test()]
        world, dest = mpi().COMM_WORLD, _checked_peer(dest, "destination")
        label = np.frombuffer(_label(array).encode(), "uint8")
        for data, own_tag in [(label, _label_tag(tag)), *((x, tag) for x in _pieces(array))]:
            self.sends.append((world.Isend([data, mpi().BYTE], dest, own_tag), data))

    def wait(self) -> None:
        """Return once the array has left."""
        mpi().Request.Waitall([request for request, _ in self.sends])
        self._if_dropped.detach()
        self.sends = []


class _Receive:
    """One message that is awaited in `buffer`."""

    def __init__(self, buffer: np.ndarray, source: int, tag: int) -> None:
        self.buffer, self.source, self.tag, self.request = buffer, source, tag, None
        #: The length of the message once it is here; more than fits if it was cut off.
        self.count: int | None = None
        if _arrived[source, tag]:
            message = _arrived[source, tag].popleft()
            self.count, buffer[: len(message)] = len(message), message[: len(buffer)]
        else:
            self.request = mpi().COMM_WORLD.Irecv([buffer, mpi().BYTE], source, tag)

    def end(self, waits: bool) -> int | None:
        """Return the length of the message. Unless it `waits`, None if that has not come."""
        request, self.request, status = self.request, None, mpi().Status()
        try:
            if request is not None and not request.Test(status):
                if not waits:
                    request.Cancel()
                request.Wait(status)
        except mpi().Exception as error:
            if error.Get_error_class() != mpi().ERR_TRUNCATE:
                raise
            self.count = len(self.buffer) + 1
        else:
            if request is not None and not status.Is_cancelled():
                self.count, self.source = status.Get_count(), status.source
        return self.count


def _give_up(receives: list[_Receive]) -> None:
    for receive in receives:
        if not mpi().Is_finalized() and (count := receive.end(False)) is not None:
            _arrived[receive.source, receive.tag].append(receive.buffer[:count])


class Receiving:
    """An array that the rank `source` is to fill. Dropped early, it stops receiving."""

    def __init__(self, array: np.ndarray, source: int, tag: int) -> None:
        self.array, self.source, self.receives = array, source, list[_Receive]()
        self._if_dropped = weakref.finalize(self, _give_up, self.receives)
        _checked_peer(source, "source")
        self.tag = tag
        _label_tag(tag)
        # From any source, the label can be looked for only once the array has come.
        self.is_exact = source >= 0
        if self.is_exact:
            self.receives.append(self._label_from(source, tag))
        for piece in _pieces(array):
            self.receives.append(_Receive(piece, source, tag))

    @staticmethod
    def _label_from(source: int, tag: int) -> _Receive:
        return _Receive(np.empty(_LABEL_BYTES, "uint8"), source, _label_tag(tag))

    def wait(self) -> None:
        """Return once the array is filled, or raise ValueError if another kind was sent."""
        self._if_dropped.detach()
        receives, self.receives = self.receives, []
        pieces = receives[self.is_exact :]
        try:
            pieces[0].end(True)
            source = pieces[0].source
            label = receives[0] if self.is_exact else self._label_from(source, self.tag)
            count = label.end(False)
            sent = None if count is None else label.buffer[:count].tobytes().decode()
            if sent not in (None, _label(self.array)):
                self._refuse(source, f"one of {sent}")
            for piece in pieces:
                if (count := piece.end(True)) != len(piece.buffer):
                    self._refuse(source, "fewer" if (count or 0) < len(piece.buffer) else "more")
        finally:
            for receive in receives:
                receive.end(False)

    def _refuse(self, source: int, sent: str) -> None:
        raise ValueError(
            f"expected {self.array.nbytes} bytes, for an array of {_label(self.array)}, but rank "
            f"{source} sent {sent}"
        )
