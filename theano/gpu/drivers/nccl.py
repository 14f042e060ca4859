"""NCCL."""

from __future__ import annotations

from collections.abc import Sequence

from theano.gpu.array import GpuArray
from theano.gpu.drivers.vendor import Library, ffi


class Nccl(Library):
    """Exchanges between the devices of several processes, on the stream of all our work."""

    file_name, otherwise = "nccl", "collectives go through the host"

    def status_text(self, status: int) -> str:
        parts = self.lib.ncclGetErrorString(status), self.lib.ncclGetLastError(ffi().NULL)
        return ": ".join(filter(None, (ffi().string(part).decode() for part in parts)))

    def new_id(self) -> bytes:
        """Return what all the ranks must give to `join`."""
        self.call("ncclGetUniqueId", made := ffi().new("ncclUniqueId *"))
        return bytes(ffi().buffer(made))

    def join(self, unique_id: bytes, rank: int, size: int) -> object:
        """Return a communicator, once all `size` ranks have called this."""
        cell, given = ffi().new("ncclComm_t *"), ffi().new("ncclUniqueId *")
        ffi().buffer(given)[:] = unique_id
        self.call("ncclCommInitRank", cell, size, given[0], rank)
        return cell[0]

    def exchange(
        self, communicator: object, arrays: Sequence[GpuArray], source: int | None
    ) -> list[GpuArray]:
        """Return the sum of each of `arrays` of floats, or its value on the rank `source`."""
        lib, arrays = self.lib, [x.contiguous() for x in arrays]
        results = [GpuArray.empty(x.shape, x.dtype, x.context) for x in arrays]
        pairs = [(x, out) for x, out in zip(arrays, results) if x.size]
        self.queue("ncclGroupStart")
        for x, out in pairs:
            kind = lib.ncclFloat64 if x.dtype.char == "d" else lib.ncclFloat32
            name, how = ("AllReduce", lib.ncclSum) if source is None else ("Broadcast", source)
            self.queue(f"nccl{name}", x, out, x.size, kind, how, communicator, 0)
        # Only this queues the work, so until then an arena must keep all the arrays apart.
        self.queue("ncclGroupEnd", uses=[x for pair in pairs for x in pair])
        return results
