"""This process's place among the ranks of a job: joining, sharing cores, and keeping in step."""

from __future__ import annotations

import atexit
import functools
import hashlib
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from theano.configdefaults import thread_count
from theano.gof.hints import Array, TypeVar
from theano.tensor.messages import is_launched, mpi
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

Rows = TypeVar("Rows", bound=Tensor | Array | Sequence[object])

_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")


@functools.cache
def communicator() -> Intracomm | None:
    """Return the communicator of our collectives, or None if this is the only rank."""
    if "mpi4py.MPI" not in sys.modules and not is_launched():
        return None
    world: Intracomm = mpi().COMM_WORLD
    if world.size == 1:
        if any(os.environ.get(name, "1") != "1" for name in _SIZE_VARIABLES):
            raise RuntimeError(
                "mpiexec started several processes, but MPI sees only this one: mpiexec belongs "
                "to another MPI library than the one that mpi4py loads"
            )
        return None
    _share_cores(world)
    atexit.register(_leave, os.getpid())
    return world.Dup()


def peers() -> Intracomm:
    """Return the `communicator` of a job that is known to have several ranks."""
    return cast("Intracomm", communicator())


def rank() -> int:
    """Return the number of this process, from 0."""
    return 0 if communicator() is None else peers().rank


def size() -> int:
    """Return the number of ranks: 1 without ``mpiexec``."""
    return 1 if communicator() is None else peers().size


def shard(data: Rows) -> Rows:
    """Return this rank's rows of an array or a variable. Shards differ by one row at most."""
    rows: Any = data  # its length, and so each bound, is symbolic if it is
    length = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    return cast("Rows", rows[length * rank() // size() : length * (rank() + 1) // size()])


def _share_cores(world: Intracomm) -> None:
    """Divide the cores among the ranks that may run on them, unless the user has chosen."""
    is_known = hasattr(os, "sched_getaffinity")
    cores = os.sched_getaffinity(0) if is_known else set(range(os.cpu_count() or 1))
    machine = world.Split_type(mpi().COMM_TYPE_SHARED)
    rivals = sum(bool(cores & others) for others in machine.allgather(cores))
    machine.Free()
    if os.environ.get("OMP_NUM_THREADS"):
        return
    # A BLAS that is loaded later reads this too. The others have to be told.
    os.environ["OMP_NUM_THREADS"] = str(max(thread_count() // rivals, 1))
    if not any(os.environ.get(f"{name}_NUM_THREADS") for name in ("OPENBLAS", "MKL")):
        threadpool_limits(thread_count(), user_api="blas")


@functools.lru_cache(maxsize=256)
def _digest(step: str, on_device: bool) -> np.ndarray:
    number = int.from_bytes(hashlib.sha256(step.encode()).digest()[:7], "little")
    return np.array([number, -number, not on_device], "int64")


def agree(step: str, on_device: bool = False) -> bool:
    """Raise RuntimeError on every rank unless all of them are about to take the same `step`.

    Tell whether all of them would take it `on_device`.
    """
    extremes = np.empty(3, "int64")
    peers().Allreduce(_digest(step, on_device), extremes, mpi().MAX)
    if extremes[0] != -extremes[1]:
        first: dict[str, int] = {}
        for number, theirs in enumerate(peers().allgather(step)):
            first.setdefault(theirs, number)
        lines = "".join(f"\n  rank {number}: {theirs}" for theirs, number in first.items())
        raise RuntimeError(f"the ranks are out of step. They have reached:{lines}")
    return not extremes[2]


def _leave(pid: int) -> None:
    """Let a rank that waits in a collective learn that this one will never come."""
    if pid == os.getpid() and not mpi().Is_finalized():
        try:
            agree("the end of the program")
        except RuntimeError:
            sys.excepthook(*sys.exc_info())


communicator()  # joins at once, so that the cores are shared before anything is compiled
