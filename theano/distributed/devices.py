"""Collectives between the GPUs of a job, through NCCL."""

from __future__ import annotations

import atexit
import functools
import os
from collections.abc import Callable, Sequence
from typing import cast

from theano.distributed.job import agree, peers, rank, size
from theano.gof.trace import warn_user
from theano.gpu import contexts
from theano.gpu.array import GpuArray
from theano.gpu.commands import LibraryCall
from theano.gpu.drivers.base import Context
from theano.gpu.drivers.nccl import Nccl
from theano.gpu.drivers.vendor import ffi, number


def can_exchange() -> bool:
    """Tell whether this rank could keep a collective on its device."""
    return size() == 1 or (contexts.is_active() and bool(contexts.get_context().library("nccl")))


def _finish(context: Context, pid: int) -> None:
    """The others need our part of the last exchange, for which no call may have waited."""
    if pid == os.getpid():
        context.synchronize()


@functools.cache
def _communicator(context: Context) -> object | None:
    """Return NCCL's, if each rank has a device of its own. All ranks must ask at once."""
    if len(set(peers().allgather(context.identity()))) < size():
        warn_user(
            "Some ranks share a GPU, which NCCL refuses, so collectives go through the host, "
            "slowly. Give each rank a device of its own."
        )
        return None
    nccl = cast("Nccl", context.library("nccl"))
    unique_id = peers().bcast(nccl.new_id() if rank() == 0 else None)
    atexit.register(_finish, context, os.getpid())
    return nccl.join(unique_id, rank(), size())


def _as_command(action: Callable[[], None]) -> LibraryCall:
    errors: list[Exception] = []

    def run() -> int:
        action()
        return 0

    callback = ffi().callback("int(void)", run, 1, lambda _, error, __: errors.append(error))
    return LibraryCall("agree", number(callback), [], lambda *_: errors.pop(), callback, False)


def exchanged(step: str, arrays: Sequence[GpuArray], source: int | None) -> list[GpuArray] | None:
    """Agree on `step`. Return the sums of `arrays`, or their values on the rank `source`.

    That is None if the ranks must now exchange them on the host.
    """
    context = arrays[0].context
    communicator = _communicator(context) if agree(step, on_device=True) else None
    if communicator is None:
        return None

    def agree_again() -> None:
        if not agree(step, on_device=True):
            raise RuntimeError(f"another rank no longer uses its GPU for {step}")

    if queue := context.thread.queue:
        queue.note(_as_command(agree_again), [])
        queue.first_exchange = min(queue.first_exchange, len(queue.log) - 1)
    results = cast("Nccl", context.library("nccl")).exchange(communicator, arrays, source)
    if queue:
        queue.flush()  # NCCL may keep another rank from the next agreement until we have called it
    return results
